"""Where two long texts differ, so that a report can show those words."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from triplescope.grounding.common.text import counted
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term

# A script that has no spaces is cut into short pieces.
_WORD = re.compile(r"\S{1,14}\s?|\s")
_WORDS_AROUND = 6
_MOST_WORDS = 1_000
_MOST_PASSAGES = 5


def changed_parts(old: Sequence[Part], new: Sequence[Part], longest: int) -> tuple[list[Part], list[Part]]:
    """Both values, with each text that is over `longest` cut down to the passages that changed."""
    if len(old) != len(new):
        return list(old), list(new)
    before, after = list[Part](), list[Part]()
    for was, now in zip(old, new, strict=True):
        if (
            isinstance(was, Term)
            and isinstance(now, Term)
            and was.kind == now.kind == "literal"
            and was.value != now.value
            and max(len(was.value), len(now.value)) > longest
        ):
            passages = _passages(was.value, now.value)
            before += _quoted(was, [text for text, _ in passages])
            after += _quoted(now, [text for _, text in passages])
        else:
            before.append(was)
            after.append(now)
    return before, after


def _passages(old: str, new: str) -> list[tuple[str, str]]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    shared = _shared_start(before, after)
    start = max(shared - _WORDS_AROUND, 0)
    tail = max(_shared_start(before[shared:][::-1], after[shared:][::-1]) - _WORDS_AROUND, 0)
    was, now = before[start : len(before) - tail], after[start : len(after) - tail]

    def excerpt(words: list[str], first: int, end: int) -> str:
        text = "".join(words[start + first : start + end])
        return ("…" if start + first else "") + text + ("…" if start + end < len(words) else "")

    # Matching can take the square of the length, so a very long text shows only its first change.
    matcher = SequenceMatcher(None, was[:_MOST_WORDS], now[:_MOST_WORDS], autojunk=False)
    groups = list(matcher.get_grouped_opcodes(_WORDS_AROUND))
    if max(len(was), len(now)) > _MOST_WORDS:
        groups = groups[:1]
    return [(excerpt(before, g[0][1], g[-1][2]), excerpt(after, g[0][3], g[-1][4])) for g in groups]


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def _quoted(text: Term, passages: list[str]) -> list[Part]:
    parts: list[Part] = []
    for passage in passages[:_MOST_PASSAGES]:
        parts += [" ", Term("literal", passage, text.datatype, text.language)]
    if len(passages) > _MOST_PASSAGES:
        parts.append(f" and {counted(len(passages) - _MOST_PASSAGES, 'more passage')}")
    return parts[1:]
