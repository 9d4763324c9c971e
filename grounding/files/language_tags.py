"""How the files spell their language tags, as in en-GB. The parser gives them in lower case."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import pyoxigraph as ox

_TAG = rb"([a-zA-Z]{2,8}(?:-[a-zA-Z0-9]{1,8})*+)"
_IN_TEXT = re.compile(rb"""@(?<=["']@)""" + _TAG)
_BY_SYNTAX = {
    ox.RdfFormat.RDF_XML: re.compile(rb"""xml:lang\s*=\s*["']""" + _TAG),
    # The key of a language map has no sign of its own, so any with a hyphen counts.
    ox.RdfFormat.JSON_LD: re.compile(rb'"(?:@?language"\s*:\s*"|(?=[a-z]{2,3}-[\w-]+"\s*:))' + _TAG),
}
_LONGEST = 64


class LanguageTags:
    def __init__(self) -> None:
        self._counts: Counter[bytes] = Counter()
        self._tail = b""

    def watch(self, block: bytes, syntax: ox.RdfFormat) -> None:
        text, seen = self._tail + block, len(self._tail)
        pattern = _BY_SYNTAX.get(syntax, _IN_TEXT)
        # The tail is read again, for a tag that the last block cut.
        self._counts.update(pattern.findall(text))
        self._counts.subtract(pattern.findall(text[:seen]))
        self._tail = text[-_LONGEST:]

    @property
    def counts(self) -> dict[str, int]:
        return {tag.decode(): count for tag, count in self._counts.items() if count > 0}


def usual_spellings(counts: Iterable[Mapping[str, int]]) -> dict[str, str]:
    """For each tag in lower case, its most common spelling, if that is another."""
    total = Counter[str]()
    for in_document in counts:
        total.update(in_document)
    usual = {tag.lower(): tag for tag, _ in reversed(total.most_common())}
    return {lower: tag for lower, tag in usual.items() if tag != lower}
