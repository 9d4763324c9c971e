"""Turns OWL/XML, and OWL's functional and Manchester syntaxes, into N-Triples.

horned-owl checks the syntax, and rewrites the other two in the functional one.
"""

import re
from typing import Any
from xml.etree import ElementTree

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.files.owl_triples import IS_A, Construct, Operand, TripleWriter, term
from triplescope.grounding.model.terms import literal, to_ntriples
from triplescope.grounding.model.vocabulary import RDF, STANDARD_PREFIXES, XSD

_NAMES = {"owx": "OWL/XML", "ofn": "OWL functional syntax", "omn": "Manchester syntax"}
_PREDEFINED = ("rdf", "rdfs", "xsd", "owl")
_NODE_ID = re.compile(r'(<[^<>]* nodeID=")([^"]*)')
_TOKEN = re.compile(
    r"""\#[^\n]*
    | Prefix\s*\(\s*(?P<prefix>[^\s:]*):\s*=\s*<(?P<namespace>[^>]*)>\s*\)
    | (?P<opened>[A-Za-z]*)\s*\( | (?P<closed>\))
    | "(?P<text>(?:[^"\\]++|\\.)*+)" (?:\s*@(?P<language>[\w-]+) | \s*\^\^\s*(?P<datatype><[^>]*>|[^\s()]+))?
    | (?P<name><[^>]*>|(?:[^\s()"<\#\\]|\\.)+)""",
    re.VERBOSE | re.DOTALL,
)


def write_ontology(text: str, syntax: str, name: str, triples: TripleWriter) -> dict[str, str]:
    """Writes the ontology's triples, and returns its prefixes."""
    try:
        ontology, prefixes = parsed(text, syntax, name)
        names = [operand for operand in ontology.operands if isinstance(operand, str)]
        write_axioms(ontology, names[0] if names else "_:ontology", triples)
    except (ValueError, LookupError, RecursionError) as error:
        raise BadInput(f"{name} cannot be read as RDF ({error}). Convert it with ROBOT.") from None
    for version in names[1:]:
        triples.add(names[0], term("versionIRI"), version)
    return prefixes


def write_axioms(ontology: Construct, subject: str, triples: TripleWriter) -> None:
    """Writes what an ontology holds. Its imports and annotations are said of `subject`."""
    constructs = dict.fromkeys(operand for operand in ontology.operands if isinstance(operand, Construct))
    if subject.startswith("<") or ontology.annotations or any(one.name == "Import" for one in constructs):
        triples.add(subject, IS_A, term("Ontology"))
    triples.annotate(subject, ontology.annotations)
    for construct in constructs:
        if construct.name == "Import":
            triples.add(subject, term("imports"), construct.operands[0])
        else:
            triples.axiom(construct)


def parsed(text: str, syntax: str, name: str) -> tuple[Construct, dict[str, str]]:
    """The ontology and its prefixes."""
    prefixes = {prefix: STANDARD_PREFIXES[prefix] for prefix in _PREDEFINED}
    opened: list[tuple[str, list[Operand], list[Construct]]] = [("", [], [])]
    for token in _TOKEN.finditer(_as_functional(text, syntax, name)):
        if token["name"]:
            opened[-1][1].append(_named(token["name"], prefixes))
        elif token["opened"] is not None:
            opened.append((token["opened"], [], []))
        elif token["closed"]:
            kind, operands, annotations = opened.pop()
            construct = Construct(kind, tuple(operands), tuple(annotations))
            if kind == "Annotation":
                opened[-1][2].append(construct)
            else:
                opened[-1][1].append(construct)
        elif token["text"] is not None:
            opened[-1][1].append(_literal(token, prefixes))
        elif token["namespace"] is not None:
            prefixes[token["prefix"]] = token["namespace"]
    prefixes.pop("xml", None)
    return construct, prefixes


def _named(name: str, prefixes: dict[str, str]) -> str:
    if name.startswith("<"):
        return name
    if name.isdigit():
        return f'"{int(name)}"^^<{XSD}nonNegativeInteger>'
    prefix, _, local = name.partition(":")
    if prefix == "_":  # Any label is made a valid one, and unlike those of the nodes that we add.
        return f"_:x{local.encode().hex()}"
    return "<" + prefixes[prefix] + local.replace("\\", "") + ">"


def _literal(token: re.Match[str], prefixes: dict[str, str]) -> str:
    text, language = re.sub(r'\\(["\\])', r"\1", token["text"]), token["language"] or ""
    datatype = _named(token["datatype"], prefixes)[1:-1] if token["datatype"] else ""
    if datatype == RDF + "PlainLiteral":  # It stands for "text@language" or "text@"; tools leave the @ out.
        datatype = ""
        if found := re.fullmatch(r"(?s)(.*)@([a-zA-Z]{2,3}(?:-[a-zA-Z0-9]{1,8})*|)", text):
            text, language = found.groups()
    return to_ntriples(literal(text, datatype, language))


def _as_functional(text: str, syntax: str, name: str) -> str:
    import pyhornedowl

    if syntax == "owx":  # The library expands no entities, and Protégé wrote them for years.
        try:
            text = ElementTree.canonicalize(text)
        except ElementTree.ParseError as error:
            raise BadInput(f"{name} is not well-formed XML ({error}). Correct the file.") from None
        # The library would write any label as it is, even with a space in it.
        text = _NODE_ID.sub(lambda found: found[1] + found[2].removeprefix("_:").encode().hex(), text)
    if syntax == "ofn":  # OWL predefines these prefixes, and the library does not.
        lacking = (prefix for prefix in _PREDEFINED if not re.search(rf"Prefix\s*\(\s*{prefix}:", text))
        text = "".join(f"Prefix({prefix}:=<{STANDARD_PREFIXES[prefix]}>)" for prefix in lacking) + text
    kind: Any = syntax
    try:
        ontology = pyhornedowl.open_ontology_from_string(text, kind)
        return text if syntax == "ofn" else ontology.save_to_string("ofn")
    except BaseException as error:  # A panic in the library is no Exception.
        line = _line_of(str(error), text) if syntax != "owx" else 0
        raise BadInput(
            f"{name}{f', line {line}' if line else ''}: this is not valid {_NAMES[syntax]} "
            f"({_reason(str(error))}). Correct the file."
        ) from None


def _line_of(error: str, text: str) -> int:
    found = re.search(r"Byte(?:Position|Span)\((\d+)", error)
    return text.encode().count(b"\n", 0, int(found[1])) + 1 if found else 0


def _reason(error: str) -> str:
    if expected := re.search(r"positives: \[(.+?)\]", error):
        return f"expected {one_line(expected[1], 80)}"
    said = re.search(r'"(.+?)"[,)]', error)
    return one_line(said[1] if said else error, 120)
