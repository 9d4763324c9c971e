"""Turns OWL/XML, OWL's functional and Manchester syntaxes, and OBO into RDF/XML, through horned-owl."""

import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import decode
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES

_NAMES = {"owx": "OWL/XML", "ofn": "OWL functional syntax", "omn": "Manchester syntax", "obo": "OBO"}
_MAX_SKIPPED = 100
_OBO = "http://purl.obolibrary.org/obo/"
_OBO_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_NAMELESS = re.compile(r'< xmlns="([^"]*)([^"])"([^>]*)|</>')


class Converted(NamedTuple):
    rdf_xml: bytes
    prefixes: dict[str, str]
    skipped: list[int]
    """The lines that lenient reading left out."""
    remark: str


def convert_owl(data: bytes, syntax: str, name: str, *, lenient: bool) -> Converted:
    import pyhornedowl

    text, skipped = _prepared(data, syntax, name), list[int]()
    kind: Any = syntax
    while True:
        try:
            ontology = pyhornedowl.open_ontology_from_string(text, kind)
            remark = _add_owl_axioms(ontology, text, name) if syntax == "obo" else ""
            written = ontology.save_to_string("rdf")
            break
        except BaseException as error:  # A panic in the library is no Exception.
            line = _line_of(str(error), text) if syntax != "owx" else 0
            can_skip = syntax == "obo" and line and line not in skipped and len(skipped) < _MAX_SKIPPED
            if not (can_skip and lenient):
                advice = ", or skip bad lines with --lenient" if can_skip else ""
                raise BadInput(
                    f"{name}{f', line {line}' if line else ''}: this is not valid {_NAMES[syntax]} "
                    f"({_reason(str(error))}). Correct the file{advice}."
                ) from None
            lines = text.split("\n")
            text = "\n".join([*lines[: line - 1], "", *lines[line:]])
            skipped.append(line)
    prefixes = _id_spaces(text) if syntax == "obo" else {}
    mapping: Any = ontology.prefix_mapping
    prefixes |= {prefix: namespace for prefix, namespace in mapping if prefix != "xml"}
    return Converted(_with_element_names(written).encode(), prefixes, skipped, remark)


def _add_owl_axioms(ontology: Any, text: str, name: str) -> str:
    """What OBO cannot say is kept in its header, in functional syntax. Gives a remark if that is lost."""
    import pyhornedowl

    for escaped in re.findall(r"^owl-axioms:(.*)", text, re.MULTILINE):
        axioms = re.sub(r"\\(.)", lambda found: _OBO_ESCAPES.get(found[1], found[1]), escaped)
        try:
            more = pyhornedowl.open_ontology_from_string(_prepared(axioms.encode(), "ofn", name), "ofn")
        except ValueError as error:
            return f"The owl-axioms in the header of {name} were left out ({_reason(str(error))})."
        for axiom in more.get_axioms():
            ontology.add_component(axiom.component, axiom.ann)
    return ""


def _prepared(data: bytes, syntax: str, name: str) -> str:
    try:
        text = re.sub(r"\r\n?", "\n", decode(data)) + "\n"
        if syntax == "owx":  # The library expands no entities, and Protégé wrote them for years.
            return ElementTree.canonicalize(text)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name} is not in UTF-8 (see line {line}). Save it as UTF-8.") from None
    except ElementTree.ParseError as error:
        raise BadInput(f"{name} is not well-formed XML ({error}). Correct the file.") from None
    if syntax == "ofn":  # OWL predefines these prefixes, and the library does not.
        lacking = (p for p in ("rdf", "rdfs", "xsd", "owl") if not re.search(rf"Prefix\s*\(\s*{p}:", text))
        return "".join(f"Prefix({prefix}:=<{STANDARD_PREFIXES[prefix]}>)" for prefix in lacking) + text
    return text


def _line_of(error: str, text: str) -> int:
    found = re.search(r"Byte(?:Position|Span)\((\d+)", error)
    return text.encode().count(b"\n", 0, int(found[1])) + 1 if found else 0


def _reason(error: str) -> str:
    if expected := re.search(r"positives: \[(.+?)\]", error):
        return f"expected {one_line(expected[1], 80)}"
    said = re.search(r'"(.+?)"[,)]', error)
    return one_line(said[1] if said else error, 120)


def _id_spaces(text: str) -> dict[str, str]:
    """A prefix for each ID space of an OBO file, so that a term reads as it does there: GO:0008150."""
    spaces = re.findall(r"^(?:id|is_a): *([A-Za-z]\w*):(?!//)", text, re.MULTILINE)
    return {space: f"{_OBO}{space}_" for space in spaces}


def _with_element_names(xml: str) -> str:
    """Names the elements that the library writes with none: properties whose IRI ends in digits."""
    opened: list[str] = []

    def named(found: re.Match[str]) -> str:
        if found[2] is None:
            return f"</{opened.pop()}>"
        if not found[3].endswith("/"):
            opened.append(found[2])
        return f'<{found[2]} xmlns="{found[1]}"{found[3]}'

    return _NAMELESS.sub(named, xml)
