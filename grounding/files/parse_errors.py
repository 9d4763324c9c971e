"""The parser's errors in plain words, with the text that it stopped at."""

import re
from typing import NamedTuple

from triplescope.grounding.common.text import one_line

_IN_XML = re.compile(r"error while parsing (language tag|IRI) '(.*?)': (.*)")
_TAG = re.compile(r"""(?<=["']@)[\w-]+""")
_OF_AN_IRI = re.compile("Invalid IRI|Invalid character|No scheme")
_PLACES = {"RDF object": "a value", "predicate": "a property", "subject or graph name": "a subject"}
_MISPLACED = re.compile(f"(.*) is not a valid ({'|'.join(_PLACES)})")
_REWORDED = {
    "Line jumps are not allowed": 'a text has no closing quote on its line (one of several lines needs """)',
    "A dot is expected": "a dot, semicolon or comma is missing before {}",
    "Unexpected escape character": "{} is no escape; a backslash in a text is written twice",
    "blank node property lists should end": "a [ is not closed before {}",
}


class Reason(NamedTuple):
    text: str
    is_of_a_term: bool = False
    """Only an IRI or a language tag is bad, which lenient reading keeps."""


def reason_for(error: SyntaxError, line: str = "") -> Reason:
    """`line` is the one that the error names, if that can be read."""
    said = one_line(re.sub(r"^Parser error .*?: ", "", error.msg)).rstrip(".")
    if found := _IN_XML.fullmatch(said):
        return _bad_iri(found[2], found[3]) if found[1] == "IRI" else _bad_tag(found[2])
    start = (error.offset or 1) - 1
    end = (error.end_offset or 0) - 1 if error.end_lineno == error.lineno else len(line)
    at = line[start : max(end, start + 1)].strip() if error.offset else ""
    for tag in _TAG.finditer(line if at else ""):
        if tag.start() <= start < tag.end():
            return _bad_tag(tag[0])
    if at.startswith("<") and _OF_AN_IRI.match(said):
        return _bad_iri(at[1:].removesuffix(">"), said)
    if found := _MISPLACED.fullmatch(said):
        return Reason(f"found {_quoted(at or found[1])} where {_PLACES[found[2]]} should be")
    for opening, words in _REWORDED.items():
        if said.startswith(opening) and (at or "{}" not in words):
            return Reason(words.format(_quoted(at)))
    return Reason(f"{said}, at {_quoted(at)}" if at and at not in said else said)


def _quoted(text: str) -> str:
    return f"“{one_line(text, 80)}”"


def _bad_tag(tag: str) -> Reason:
    return Reason(f"the language tag {_quoted(tag)} is not well formed (tags look like en or pt-BR)", True)


def _bad_iri(iri: str, said: str) -> Reason:
    why = "is not well formed"
    if found := re.match(r"Invalid (?:IRI code point|character) '(.+)'", said):
        why = f"may not have {'a space' if found[1] == ' ' else _quoted(found[1])} where it does"
    elif "percent encoding" in said:
        why = "has a % that two hexadecimal digits do not follow"
    elif said.startswith("No scheme"):
        why = "does not start with a scheme, such as https:"
    return Reason(f"the IRI {_quoted(iri)} {why}", True)
