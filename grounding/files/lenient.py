"""Lenient reading: bad IRIs and language tags are repaired, and broken statements are left out.

The parser's own recovery will not do: after an unclosed quote it drops good lines without a word.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import IO, Any, NamedTuple
from urllib.parse import quote

import pyoxigraph as ox
from msgspec.structs import replace

from triplescope.grounding.common.text import counted, some_of
from triplescope.grounding.model.reading import BadTerm
from triplescope.grounding.model.terms import Term, iri, literal

_BATCH = 500
_MAX_STATEMENT_LINES = 10_000
_DIRECTIVE = re.compile(rb"\s*(@prefix|@base|prefix\s|base\s)", re.IGNORECASE)
_ENDS_STATEMENT = re.compile(rb"[.}]\s*(#[^\"'>]*)?\Z")
_LOCALE = re.compile(rb'(?<!\\)"@([A-Za-z]{2,3})_([A-Za-z0-9]{2,4})\b')
_OPENS_GRAPH = re.compile(rb"\s*(GRAPH\s+)?[^\s\"{]*\s*\{\s*\Z", re.IGNORECASE)


class _Statement(NamedTuple):
    line: int
    lines: list[bytes]
    graph: bytes
    """The line that opened the TriG block around it."""

    @property
    def text(self) -> bytes:
        body = b"".join(self.lines) + b"\n"
        return self.graph + body + b"}\n" if self.graph else body

    def pieces(self) -> list["_Statement"]:
        """Splits it at each line that is indented no further than the first, in case a dot is missing."""
        indents = [len(line) - len(line.lstrip()) for line in self.lines]
        starts = [n for n, indent in enumerate(indents) if indent <= indents[0] and self.lines[n].strip()]
        ends = [*starts[1:], len(self.lines)]
        return [
            _Statement(self.line + a, self.lines[a:b], self.graph) for a, b in zip(starts, ends, strict=True)
        ]


class Cleaner:
    """Copies a document without its malformed statements, for lenient reading."""

    def __init__(self, syntax: ox.RdfFormat, base_iri: str, out: IO[bytes]) -> None:
        self._syntax, self._base_iri, self._out = syntax, base_iri, out
        self._directives: dict[bytes, None] = {}
        self._has_bad_directive = False
        self.skipped: list[int] = []
        """The line on which each skipped statement starts."""
        self.has_bad_terms = False
        self.tags = Counter[str]()
        """Language tags such as pt_BR, which got a hyphen since no parser reads them as they were."""

    def copy(self, lines: Iterable[bytes]) -> None:
        statements = _statements(lines)
        while batch := list(islice(statements, _BATCH)):
            if self._keep(batch):
                continue
            for statement in batch:
                if not self._save(statement):
                    self.skipped += [piece.line for piece in statement.pieces() if not self._save(piece)]

    def _save(self, statement: _Statement) -> bool:
        """Keeps it if it is sound, or would be but for its IRIs and language tags."""
        if self._keep([statement]):
            return True
        lines = [_LOCALE.sub(rb'"@\1-\2', line) for line in statement.lines]
        if not self._keep([statement._replace(lines=lines)], lenient=True):
            return False
        self.has_bad_terms = True
        for language, region in _LOCALE.findall(statement.text):
            self.tags[f"{language.decode()}_{region.decode()}"] += 1
        return True

    def _keep(self, statements: list[_Statement], *, lenient: bool = False) -> bool:
        text = b"".join(statement.text for statement in statements)
        whole, lenient = b"".join(self._directives) + text, lenient or self._has_bad_directive
        try:
            for quad in ox.parse(whole, self._syntax, base_iri=self._base_iri, lenient=lenient):
                if lenient and not _is_one_statement(quad):
                    return False
        except SyntaxError:
            return False
        directives = {s.text: None for s in statements if _DIRECTIVE.match(s.lines[0])}
        if lenient and any(text.count(b"<") > 1 for text in directives):
            return False
        self._directives |= directives
        self._has_bad_directive |= lenient and bool(directives)
        self._out.write(text)
        return True


def _is_one_statement(quad: ox.Quad) -> bool:
    """False if an IRI lacked its ">" and ran on into the next term or line."""
    terms = (quad.subject, quad.predicate, getattr(quad.object, "datatype", quad.object), quad.graph_name)
    return not any(isinstance(term, ox.NamedNode) and re.search("[<\n]", term.value) for term in terms)


def _statements(lines: Iterable[bytes]) -> Iterator[_Statement]:
    held: list[bytes] = []
    start, graph, in_long_string = 0, b"", False
    for number, line in enumerate(lines, start=1):
        if not in_long_string and (line.strip() == b"}" or _OPENS_GRAPH.match(line)):
            if held:
                yield _Statement(start, held, graph)
            held, graph = [], b"" if line.strip() == b"}" else line
            continue
        if not held and (not line.strip() or line.lstrip().startswith(b"#")):
            continue
        start = start if held else number
        held.append(line)
        in_long_string ^= (line.count(b'"""') + line.count(b"'''")) % 2 == 1
        is_whole = not in_long_string and (_ENDS_STATEMENT.search(line) or _DIRECTIVE.match(held[0]))
        if is_whole or len(held) > _MAX_STATEMENT_LINES:
            yield _Statement(start, held, graph)
            held, in_long_string = [], False
    if held:
        yield _Statement(start, held, graph)


def are_valid(quads: list[ox.Quad]) -> bool:
    """Whether all the terms are valid. A round trip is much quicker than testing each term."""
    text = ox.serialize(quads, format=ox.RdfFormat.N_QUADS)
    try:
        return len(list(ox.parse(text, ox.RdfFormat.N_QUADS))) == len(quads)
    except SyntaxError:
        return False


def repaired(quad: ox.Quad, found: dict[str, BadTerm]) -> ox.Quad:
    """The quad with valid terms, so that queries and exports can name them. Adds the bad ones to `found`."""
    terms = (quad.subject, quad.predicate, quad.object, quad.graph_name)
    return ox.Quad(*(_repaired(term, found) for term in terms))


def _repaired(term: Any, found: dict[str, BadTerm]) -> Any:
    if isinstance(term, ox.Triple):
        return ox.Triple(*(_repaired(part, found) for part in (term.subject, term.predicate, term.object)))
    if isinstance(term, ox.NamedNode) and not _is_iri(term.value):
        note(found, BadTerm("iri", term.value, kept := _valid_iri(term.value), 1))
        return ox.NamedNode(kept)
    if not isinstance(term, ox.Literal):
        return term
    if term.language is None:
        datatype = _repaired(term.datatype, found)
        return term if datatype == term.datatype else ox.Literal(term.value, datatype=datatype)
    if is_tag(term.language):
        return term
    kept = _writable_tag(term.language)
    note(found, BadTerm("language", term.language, kept, 1))
    return term if kept == term.language else ox.Literal(term.value, language=kept, direction=term.direction)


def note(found: dict[str, BadTerm], term: BadTerm) -> None:
    """Adds the term, or its uses if it is there already."""
    key = f"{term.kind} {term.written}"
    found[key] = replace(term, uses=term.uses + found[key].uses) if key in found else term


def kept_in_words(terms: Collection[BadTerm]) -> Iterator[str]:
    for kind, noun, where, place in (
        ("language", "language tag", "on", "value"),
        ("iri", "IRI", "in", "place"),
    ):
        if bad := [term for term in terms if term.kind == kind]:
            uses = counted(sum(term.uses for term in bad), place)
            yield f"Kept {counted(len(bad), f'bad {noun}')}, {where} {uses}: {some_of(list(map(str, bad)))}."


def as_kept(term: Term) -> Term:
    """What lenient reading makes of a term as it is written."""
    if term.is_iri and not _is_iri(term.value):
        return iri(_valid_iri(term.value))
    if term.language and not is_tag(term.language):
        return literal(term.value, language=_writable_tag(term.language))
    return term


def _is_iri(text: str) -> bool:
    try:
        ox.NamedNode(text)
    except ValueError:
        return False
    return True


def is_tag(text: str) -> bool:
    try:
        ox.Literal("", language=text)
    except ValueError:
        return False
    return True


def _valid_iri(text: str) -> str:
    """Percent-encodes as little as makes it valid."""
    address, mark, fragment = text.partition("#")
    least = re.sub(
        r"%(?![0-9A-Fa-f]{2})|[^\w%#!$&'()*+,./:;=?@~-]",
        lambda found: quote(found[0], safe=""),
        address + mark + fragment.replace("#", "%23"),
    )
    scheme, _, rest = text.partition(":")
    candidates = (least, f"{scheme}:{quote(rest, safe='/')}")
    return next(filter(_is_iri, candidates), f"urn:invalid:{quote(text, safe='')}")


def _writable_tag(text: str) -> str:
    """A tag such as Wikidata's zh-classical breaks BCP 47, but every syntax can write it, so it stays."""
    if re.fullmatch(r"[A-Za-z]+(-[A-Za-z0-9]+)*", text):
        return text
    tag = "-".join(re.findall(r"[a-z0-9]+", text.lower()))
    return tag if is_tag(tag) else "und"
