"""The syntax of OBO 1.0 to 1.4: stanzas of lines, each with a tag, a value and qualifiers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_WORD = r'(?:[^\s"\\]++|\\.)++'
_QUALIFIER = rf'([^\s={{}},"]++)\s*+=\s*+({_QUOTED}|[^{{}},"]*+)'
_QUALIFIERS = rf"\{{\s*+(?:{_QUALIFIER}\s*+,?\s*+)*+\}}"
_END = rf"(?P<qualifiers>{_QUALIFIERS})?\s*+(?:(?<=[\s\]}}])!.*)?"
# A quotation mark in a name or a comment is only text, and so are braces that hold no qualifiers.
_FREE_TEXT = re.compile(rf"(?P<value>(?:\\.|.)*?){_END}")
_WITH_QUOTES = re.compile(rf"(?P<value>(?>{_QUOTED}|\\.|.)*?){_END}")
_TAG = re.compile(r"([^\s:]+):\s*(.*)")
_HEADING = re.compile(r"\[(\w+)\]\s*(!.*)?")
_PIECE = re.compile(rf"{_QUOTED}|{_WORD}")
_CITING = re.compile(rf"({_QUOTED})([^\[]*+)(?:\[(.*)\])?")
_XREF = rf'\s*+(?P<id>(?:[^"\\SEPARATOR]|\\.)+?)\s*+(?P<label>{_QUOTED})?\s*+(?P<more>{_QUALIFIERS})?\s*+'
_LONE_XREF = re.compile(_XREF.replace("SEPARATOR", ""))
_LISTED_XREF = re.compile(_XREF.replace("SEPARATOR", ",") + r"(?:,[\s,]*|\Z)")
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}


class Line(NamedTuple):
    number: int
    tag: str
    """Empty if the line has none."""
    rest: str


class Stanza(NamedTuple):
    kind: str
    """Such as `Term`; empty for the header."""
    number: int
    lines: list[Line]


class Xref(NamedTuple):
    id: str
    label: str
    qualifiers: list[tuple[str, str]]


def stanzas(text: str) -> Iterator[Stanza]:
    stanza, held = Stanza("", 1, []), ""
    for number, written in enumerate(text.split("\n"), start=1):
        if (len(written) - len(written.rstrip("\\"))) % 2:  # It goes on in the next line.
            held += written[:-1]
            continue
        line, held = (held + written).strip(), ""
        if heading := _HEADING.fullmatch(line):
            yield stanza
            stanza = Stanza(heading[1], number, [])
        elif line and line[0] not in "!#":
            tagged = _TAG.fullmatch(line)
            stanza.lines.append(Line(number, tagged[1], tagged[2]) if tagged else Line(number, "", line))
    yield stanza


def value_of(line: Line, *, is_free_text: bool = False) -> tuple[str, list[tuple[str, str]]]:
    """A line's value, still escaped and without its comment, and its qualifiers."""
    if "{" not in line.rest and "!" not in line.rest:
        return line.rest, []
    found = (_FREE_TEXT if is_free_text else _WITH_QUOTES).fullmatch(" " + line.rest)
    assert found  # Any text is a value.
    return found["value"].strip(), _qualifiers(found["qualifiers"])


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), text) if "\\" in text else text


def unquoted(piece: str) -> str:
    return unescaped(piece[1:-1] if piece.startswith('"') else piece)


def pieces(value: str, fewest: int, most: int) -> list[str]:
    """The words and quoted texts of a value."""
    found = _PIECE.findall(value)
    if _PIECE.sub("", value).strip():
        raise ValueError("a quotation mark is not closed")
    # A comment may follow an identifier with no space between them.
    for place, piece in enumerate(found):
        if piece[0] != '"' and "://" not in piece and (mark := re.search(r"(?<!\\)!", piece)):
            found[place:] = filter(None, [piece[: mark.start()]])
    if not fewest <= len(found) <= most:
        raise ValueError(f"its value has {len(found)} parts, not {most if len(found) > most else fewest}")
    return found


def citing(value: str) -> tuple[str, list[str], list[Xref]]:
    """The parts of a definition or a synonym: `"text" WORD WORD [XREF, XREF]`."""
    if not (found := _CITING.fullmatch(value)):
        raise ValueError("expected a text in quotation marks, then a list in square brackets")
    xrefs, listed, position = [], (found[3] or "").strip(), 0
    while one := _LISTED_XREF.match(listed, position):
        xrefs.append(_xref(one))
        position = one.end()
    if position < len(listed):
        raise ValueError("expected identifiers between the square brackets")
    return unquoted(found[1]), found[2].split(), xrefs


def xref(value: str) -> Xref:
    if not (found := _LONE_XREF.fullmatch(value)):
        raise ValueError("expected an identifier, then perhaps a text in quotation marks")
    return _xref(found)


def _xref(found: re.Match[str]) -> Xref:
    return Xref(unescaped(found["id"]), unquoted(found["label"] or ""), _qualifiers(found["more"]))


def _qualifiers(block: str | None) -> list[tuple[str, str]]:
    return [(name, unquoted(value.strip())) for name, value in re.findall(_QUALIFIER, block)] if block else []
