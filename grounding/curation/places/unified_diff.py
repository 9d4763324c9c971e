"""A file's changes as `git apply` and `patch` read them."""

import io
import os
import re
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from rapidfuzz.distance import Levenshtein


class _Matcher(SequenceMatcher[int]):
    """difflib's own matching takes minutes on a large file whose lines repeat."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        numbers: dict[bytes, int] = {}
        self._sides = [[numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new)]

    def get_opcodes(self) -> list[Any]:
        return Levenshtein.opcodes(self._sides[0], self._sides[1], score_hint=64).as_list()


def unified_diff(name: str, before: bytes, after: bytes) -> bytes:
    # With no `diff --git` line, git takes the name from the current folder, not from the repository's top.
    out = [b"--- %s\n+++ %s\n" % (_quoted(f"a/{name}"), _quoted(f"b/{name}"))]
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    for hunk in _Matcher(old, new).get_grouped_opcodes():
        first, last = hunk[0], hunk[-1]
        out.append(b"@@ -%s +%s @@\n" % (_range(first[1], last[2]), _range(first[3], last[4])))
        for is_same, run in groupby(hunk, lambda step: step[0] == "equal"):
            steps = list(run)
            out += _marked(b" " if is_same else b"-", old[steps[0][1] : steps[-1][2]])
            out += _marked(b"+", [] if is_same else new[steps[0][3] : steps[-1][4]])
    return b"".join(out)


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _marked(sign: bytes, lines: list[bytes]) -> list[bytes]:
    return [
        sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n") for line in lines
    ]


def _quoted(name: str) -> bytes:
    plain = os.fsencode(name)
    escaped = re.sub(rb'[\x00-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], plain)
    if escaped != plain:
        return b'"%s"' % escaped
    return plain + b"\t" if b" " in plain else plain
