"""Telling an RDF syntax from a file's first bytes, whatever its name says."""

import re
from itertools import accumulate

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput

HEAD_BYTES = 65_536
MAX_ENTITY_CHARACTERS = 10_000
MAX_JSON_NESTING = 200
EXTENSIONS = ("ttl", "turtle", "trig", "nt", "nq", "n3", "rdf", "owl", "rdfs", "jsonld")
# TriG includes Turtle and N-Triples, and allows the relative IRIs that N-Quads does not.
TEXT_SYNTAXES = (ox.RdfFormat.TRIG, ox.RdfFormat.N_QUADS, ox.RdfFormat.N3)

_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype\s+html|html)\b", re.I | re.S)
_XML = re.compile(rb"\s*<(\?xml|!--|!DOCTYPE|[\w:.-]+\s+[\w:.-]+\s*=)")
_JSON = re.compile(rb'\s*(\[\s*)*\{\s*"|\s*(\{\s*\}|\[\s*\])\s*\Z')
_NODE = rb"(?:<[^>\s]*>|_:\S+)"
_QUAD = re.compile(rb'^%s\s+%s\s+(?:%s|".*"\S*)\s+%s\s*\.\s*$' % ((_NODE,) * 4), re.MULTILINE)
_TRIPLE = re.compile(rb'%s\s+%s\s+(?:%s|".*"\S*)\s*\.\s*' % ((_NODE,) * 3))
_ENTITY = re.compile(rb"""<!ENTITY\s+(?:%\s*)?(\S+)\s+("[^"]*"|'[^']*')""")


def is_web_page(head: bytes) -> bool:
    return bool(_WEB_PAGE.match(head[:4_096]))


def syntax_of(head: bytes, name: str) -> ox.RdfFormat:
    if is_web_page(head):
        raise BadInput(f"{name} is a web page, not RDF; perhaps a login page. Download the graph again.")
    if _XML.match(head):
        _refuse_swelling_entities(head, name)
        return ox.RdfFormat.RDF_XML
    if _JSON.match(head):
        _refuse_deep_json(head, name)
        return ox.RdfFormat.JSON_LD
    # N-Quads' parser is the faster one. If a later line proves the guess wrong, reading starts again.
    lines = [line for line in head.splitlines()[:-1][:50] if line.strip() and not line.startswith(b"#")]
    is_line_based = _QUAD.search(head) or (lines and all(map(_TRIPLE.fullmatch, lines)))
    return ox.RdfFormat.N_QUADS if is_line_based else ox.RdfFormat.TRIG


def looks_like_rdf(head: bytes) -> bool:
    """Whether a file with some other name starts with a triple."""
    try:
        syntax = syntax_of(head, "")
        if syntax == ox.RdfFormat.RDF_XML:
            return b"22-rdf-syntax-ns#" in head
        if syntax == ox.RdfFormat.JSON_LD:
            return b'"@id"' in head or b'"@context"' in head
        return bool(_QUAD.search(head) or next(ox.parse(head, ox.RdfFormat.TRIG, base_iri="file:///"), None))
    except (BadInput, SyntaxError):
        return False


def _refuse_swelling_entities(head: bytes, name: str) -> None:
    """Entities that are made of entities can grow to gigabytes."""
    sizes: dict[bytes, int] = {}
    for entity, text in _ENTITY.findall(head):
        sizes[entity] = len(text) + sum(sizes.get(inner, 0) for inner in re.findall(rb"&([^;&]+);", text))
        if sizes[entity] > MAX_ENTITY_CHARACTERS:
            raise BadInput(
                f"An XML entity in {name} expands past the limit of {MAX_ENTITY_CHARACTERS:,} characters. "
                "Write its text out, or convert the file to Turtle."
            )


def _refuse_deep_json(head: bytes, name: str) -> None:
    brackets = re.findall(rb"[][{}]", re.sub(rb'"(?:[^"\\]|\\.)*+"?', b"", head))
    if max(accumulate(1 if bracket in b"[{" else -1 for bracket in brackets), default=0) > MAX_JSON_NESTING:
        raise BadInput(
            f"{name} nests over the limit of {MAX_JSON_NESTING} deep. Flatten it, or convert it to N-Quads."
        )
