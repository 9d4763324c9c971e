"""Tells a document's syntax from its first bytes."""

import re

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput

HEAD_BYTES = 65_536
# TriG includes Turtle and N-Triples, and allows the relative IRIs that N-Quads does not.
TEXT_SYNTAXES = (ox.RdfFormat.TRIG, ox.RdfFormat.N_QUADS, ox.RdfFormat.N3)

_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype\s+html|html)\b", re.I | re.S)
_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|[\w:.-]+\s+[\w:.-]+\s*=)")
_XML_ROOT = re.compile(rb"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?(\w[\w.-]*)([^<>]*)", re.DOTALL)
_JSON = re.compile(rb'\s*(\[\s*)*\{\s*"|\s*(\{\s*\}|\[\s*\])\s*\Z')
_NODE = rb"(?:<[^>\s]*>|_:\S+)"
_QUAD = re.compile(rb'^%s\s+%s\s+(?:%s|".*"\S*)\s+%s\s*\.\s*$' % ((_NODE,) * 4), re.MULTILINE)
_TRIPLE = re.compile(rb'%s\s+%s\s+(?:%s|".*"\S*)\s*\.\s*' % ((_NODE,) * 3))
_COMMENTS = rb"(?:\s++|[#!][^\n]*+)*+"
_OBO_START = rb"format-version|data-version|ontology|default-namespace"
# By horned-owl's names for them.
_OWL_TEXTS = {
    "ofn": re.compile(_COMMENTS + rb"(Prefix|Ontology)\s*\("),
    "omn": re.compile(_COMMENTS + rb"(Prefix:\s+[\w.-]*:\s*<|Ontology:\s+<[^>]*>\s+(<|[A-Z]\w+:\s))"),
    "obo": re.compile(
        _COMMENTS + rb"(format-version: *1\.\d|(?=(%s): |\[T)([^\n]*\n)*?\[(Term|Typedef)\]\s)" % _OBO_START
    ),
}


def syntax_of(head: bytes, name: str) -> ox.RdfFormat:
    if _WEB_PAGE.match(head[:4_096]):
        raise BadInput(f"{name} is a web page, not RDF; perhaps a login page. Download the graph again.")
    if is_trix(head):
        raise BadInput(f"{name} is TriX, which is not read. Convert it to TriG or N-Quads.")
    if _XML.match(head):
        return ox.RdfFormat.RDF_XML
    if _JSON.match(head):
        return ox.RdfFormat.JSON_LD
    # N-Quads' parser is the faster one. If a later line proves the guess wrong, reading starts again.
    lines = _first_lines(head)
    is_line_based = _QUAD.search(head) or (lines and all(map(_TRIPLE.fullmatch, lines)))
    return ox.RdfFormat.N_QUADS if is_line_based else ox.RdfFormat.TRIG


def is_trix(head: bytes) -> bool:
    return b"/2004/03/trix/" in head and _xml_root(head)[0].lower() == b"trix"


def owl_syntax_of(head: bytes) -> str:
    """Which of the ontology syntaxes that are not RDF it is in; empty if none."""
    if _XML.match(head):
        name, attributes = _xml_root(head)
        is_rdf = re.search(rb":(about|ID|nodeID)\s*=", attributes) or b":resource=" in head
        return "owx" if name == b"Ontology" and b"2002/07/owl#" in head and not is_rdf else ""
    return next((syntax for syntax, start in _OWL_TEXTS.items() if start.match(head)), "")


def looks_like_rdf(head: bytes) -> bool:
    """Whether a file with some other name starts with a triple, or as an ontology does."""
    try:
        syntax = syntax_of(head, "")
        if owl_syntax_of(head):
            return True
        if syntax == ox.RdfFormat.RDF_XML:
            # A picture may hold some RDF about itself.
            return b"22-rdf-syntax-ns#" in head and _xml_root(head)[0] not in (b"svg", b"xmpmeta")
        if syntax == ox.RdfFormat.JSON_LD:
            return b'"@id"' in head or b'"@context"' in head
        if syntax == ox.RdfFormat.N_QUADS and any(map(_QUAD.match, _first_lines(head + b"\n\n")[:1])):
            return True
        return next(ox.parse(head, ox.RdfFormat.TRIG, base_iri="file:///"), None) is not None
    except (BadInput, SyntaxError):
        return False


def is_mostly_triples(head: bytes) -> bool:
    """Whether at least half the first lines are triples, as in a dump that was split in mid-line."""
    lines = _first_lines(head + b"\n\n")
    return 2 * sum(bool(_TRIPLE.fullmatch(line) or _QUAD.match(line)) for line in lines) >= len(lines) > 0


def _first_lines(head: bytes) -> list[bytes]:
    return [line for line in head.splitlines()[:-1][:50] if line.strip() and not line.startswith(b"#")]


def _xml_root(head: bytes) -> tuple[bytes, bytes]:
    """The first element's local name, and its attributes."""
    return next(((found[1], found[2]) for found in _XML_ROOT.finditer(head) if found[1]), (b"", b""))
