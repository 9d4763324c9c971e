"""Parsing all the documents of a graph, and those that they import, as one stream of quads."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, suppress
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, NamedTuple, TypeVar, cast

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.files import jsonld, xml_text
from triplescope.grounding.files.account import Account
from triplescope.grounding.files.documents import (
    CONTEXT_ALONE,
    Document,
    Finder,
)
from triplescope.grounding.files.faults import explained, first_error, lines_of_quads
from triplescope.grounding.files.language_tags import LanguageTags, usual_spellings
from triplescope.grounding.files.lenient import Cleaner, are_valid, repaired
from triplescope.grounding.files.linked import Download, Locator
from triplescope.grounding.files.parse_errors import reason_for
from triplescope.grounding.files.parser_pool import ParserPool
from triplescope.grounding.files.parser_process import Declared, declared_by
from triplescope.grounding.files.streams import UNREADABLE, watched, whole_lines
from triplescope.grounding.files.syntax import TEXT_SYNTAXES, owl_syntax_of, syntax_of
from triplescope.grounding.model.reading import BadTerm, Files, KnownFile, Skipped
from triplescope.grounding.model.vocabulary import RDF_TYPE, STANDARD_PREFIXES
from triplescope.grounding.model.worker_messages import MEMORY_MB, Input

T = TypeVar("T")
MAX_IMPORTS = 500
_BATCH = 1_000
LARGE_BYTES = 1_000_000
POOLED_BYTES = 2_000_000
"""A smaller graph is parsed before other processes would have started."""
# About how many times its size a document takes in memory, where it must be read whole.
_OWL_COST, _JSON_COST = 20, 10
_OWL = STANDARD_PREFIXES["owl"]
_IMPORTS, _VERSION, _ONTOLOGY = (ox.NamedNode(_OWL + name) for name in ("imports", "versionIRI", "Ontology"))
MENTIONS_IMPORTS = re.compile(rb"""imports(?<=[:#<"]imports)[\s>"<]""")


class Lines(NamedTuple):
    """A large document in N-Triples or N-Quads, not yet parsed, so that its lines can be shared out."""

    blocks: Iterator[bytes]
    number: int


class Quads(NamedTuple):
    """A document that is being parsed in this process."""

    quads: Iterator[ox.Quad]
    number: int


Part = Quads | Lines | Path
"""A path is that of a file which `write_numbered` wrote."""


class TooLarge(Exception):
    """The documents hold more than `Reader.max_bytes`."""


class Reader:
    """Parses all of a graph's documents as one stream of quads."""

    def __init__(
        self,
        inputs: list[Input],
        temp_dir: Path,
        on_progress: Callable[[float], None],
        memory_mb: int = MEMORY_MB,
        download: Download | None = None,
        known: Mapping[str, KnownFile] = {},
    ) -> None:
        """The files of `known` that have not changed are not read. Their numbers come into `kept`."""
        self._known = known
        self._numbers = count(max((file.number + 1 for file in known.values()), default=0))
        self.kept: set[int] = set()
        self._tags: dict[int, dict[str, int]] = {}
        self._memory = memory_mb * 1_000_000
        self._copies = (temp_dir / f"copy-{number}" for number in count())
        self._on_progress = on_progress
        self._finder = Finder(temp_dir)
        for origin in inputs:
            self._finder.add(origin)
        self.locator = Locator(self._finder.members, download)
        self.contexts = jsonld.Contexts(self.locator)
        self._account = Account(self.locator)
        self._followed: set[str] = set()
        """The documents whose imports have been looked for."""
        self._ontologies: dict[str, tuple[set[str], list[str]]] = {}
        self._first_ontologies: dict[int, str | None] = {}
        self._bytes_read = self.plain_bytes = 0
        """`plain_bytes` counts the text after decompression."""
        self._parser: ox.QuadParser | None = None
        self._declared: dict[int, Declared] = {}
        """The prefixes and base that each document declared, by the document's number."""
        self.documents = [document for document in self._finder.documents if self._prepare(document)]
        self._opened = list(self.documents)
        """Those that the user named, without their imports."""
        self.max_bytes: int | None = None
        """Reading raises TooLarge past this many bytes of decompressed text."""
        self.prefixes: dict[str, str] = {}
        self.base = ""
        """What the first document's relative IRIs were resolved against."""
        self.unselected: set[str] = set()
        """The named graphs that were left out."""

    def feed(self, consume: Callable[[Iterator[ox.Quad]], T]) -> T:
        """Passes all the quads to `consume`, and again from the start if a syntax was misjudged."""

        def quads() -> Iterator[ox.Quad]:
            return chain.from_iterable(cast(Quads, part).quads for part in self._parts(False))

        return self._fed(lambda: consume(quads()))

    def feed_parts(self, consume: Callable[[Iterator[Part]], T]) -> T:
        """As `feed`, in parts, on every core. `consume` raises SyntaxError if some `Lines` do not parse."""
        return self._fed(lambda: consume(self._parts(True)))

    @property
    def prefixes_so_far(self) -> dict[str, str]:
        prefixes = dict(self._parser.prefixes if self._parser else {})
        for document in reversed(self.documents):  # The first to declare a name keeps it.
            prefixes |= document.prefixes | self._declared.get(document.number, ({}, ""))[0]
        return dict(sorted(prefixes.items()))

    @property
    def tags(self) -> dict[str, str]:
        """The language tags that are not written in lower case, by their lower case."""
        return usual_spellings(self._tags[document.number] for document in self.documents)

    @property
    def known(self) -> dict[str, KnownFile]:
        """What a later reader needs in order to skip the files that have not changed."""
        found = {}
        for document in self.documents:
            if document.state and not (document.has_bad_terms or document.origin.graphs):
                prefixes, base = self._declared.get(document.number, ({}, document.base_iri))
                found[document.base_iri] = KnownFile(
                    document.state,
                    document.number,
                    document.syntax.media_type,
                    document.prefixes | prefixes,
                    base,
                    self._tags[document.number],
                    document.may_import,
                    self._first_ontologies.get(document.number),
                )
        return found

    def _fed(self, consume: Callable[[], T]) -> T:
        try:
            return consume()
        except (SyntaxError, MemoryError, *UNREADABLE):
            # If no document is at fault, the error is the consumer's own, and comes again below.
            for document in self._to_read():
                self._mend(document)
        return consume()

    def _to_read(self) -> list[Document]:
        return [document for document in self.documents if document.number not in self.kept]

    @property
    def files(self) -> Files:
        return self._account.files([document.path for document in self.documents], self._finder.skipped)

    @property
    def not_loaded(self) -> dict[str, str]:
        """Why each import that is missing was not loaded."""
        return self._account.not_loaded

    @property
    def remarks(self) -> list[str]:
        return [*self.reading_remarks, *self._account.import_remarks()]

    @property
    def reading_remarks(self) -> list[str]:
        """The remarks that are not about imports."""
        return self._account.reading_remarks(self.files.skipped, self.contexts.remarks)

    def places(self, numbers: Collection[int]) -> dict[int, str]:
        """The document and line of the quads that came at these positions, counted from 0."""
        found, positions = {}, count()
        for document in self.documents:
            for line, position in zip(lines_of_quads(document), positions, strict=False):
                if position in numbers:
                    found[position] = document.name + ("" if document.is_converted else f", line {line}")
        return found

    def _parts(self, in_parallel: bool) -> Iterator[Part]:
        self._bytes_read = self.plain_bytes = 0
        self._account.bad_terms.clear()  # Each pass counts their uses afresh.
        for document in self.documents:
            self._account.note_hyphenated(document.hyphenated)
        total = max(sum(document.size for document in self._to_read()), 1)

        def advance(block: bytes) -> None:
            self._bytes_read += len(block)
            self._on_progress(min(self._bytes_read / total, 1.0))

        def read(document: Document, pool: ParserPool) -> Iterator[Part]:
            may_share = in_parallel and not (document.has_bad_terms or document.origin.graphs)
            tags = LanguageTags()
            with document.opened(advance) as stream:
                text = watched(stream, self._watcher(document, tags))
                if may_share and document.syntax == ox.RdfFormat.N_QUADS and document.size >= LARGE_BYTES:
                    yield Lines(whole_lines(text), document.number)
                elif may_share and total >= POOLED_BYTES:
                    yield from pool.add(document, text)
                else:
                    yield from self._parsed_here(document, text)
            self._tags[document.number] = tags.counts

        with closing(ParserPool(self._copies, self._note_declared)) as pool:
            for document in self.documents:  # Imports are added on the way.
                if document.number not in self.kept:
                    yield from read(document, pool)
                if document.may_import and document.base_iri not in self._followed:
                    for iri in self._ontology_in(document)[1]:
                        self._import(iri, document)
                    self._followed.add(document.base_iri)
            yield from pool.finish()
        self.prefixes = self.prefixes_so_far
        for first in self.documents[:1]:
            self.base = self._declared.get(first.number, ({}, first.base_iri))[1]

    def _parsed_here(self, document: Document, text: IO[bytes]) -> Iterator[Part]:
        """Parses a document in this process. Where it can, it yields the parser itself, which is fastest."""
        parser = self._parser = document.parse(text)
        quads = self._with_valid_terms(parser, document) if document.has_bad_terms else parser
        graphs = document.origin.graphs
        yield Quads(self._selected(quads, graphs) if graphs else quads, document.number)
        self._note_declared(document, declared_by(parser, document.base_iri))

    def _note_declared(self, document: Document, declared: Declared) -> None:
        self._declared[document.number] = declared

    def _watcher(self, document: Document, tags: LanguageTags) -> Callable[[bytes], None]:
        tail = b""

        def watch(block: bytes) -> None:
            nonlocal tail
            self.plain_bytes += len(block)
            if self.max_bytes is not None and self.plain_bytes > self.max_bytes:
                raise TooLarge
            tags.watch(block, document.syntax)
            texts = (tail + block[:16], block)
            document.may_import |= any(b"imports" in text and MENTIONS_IMPORTS.search(text) for text in texts)
            tail = block[-16:]

        return watch

    def _with_valid_terms(self, quads: Iterator[ox.Quad], document: Document) -> Iterator[ox.Quad]:
        for quad in quads:
            if document.syntax != ox.RdfFormat.JSON_LD or ":" in quad.predicate.value:
                yield repaired(quad, self._account.bad_terms)

    def _selected(self, quads: Iterator[ox.Quad], graphs: tuple[str, ...]) -> Iterator[ox.Quad]:
        for quad in quads:
            name = quad.graph_name.value if isinstance(quad.graph_name, ox.NamedNode) else ""
            if name in graphs:
                yield quad
            elif name:
                self.unselected.add(name)

    # Before a document is parsed

    def _prepare(self, document: Document) -> bool:
        """Tells its syntax, checks the limits, and converts what the parser cannot read. False to skip it."""
        known = self._known.get(document.base_iri)
        if known and known.state == document.state and known.number not in self.kept:
            self._recall(document, known)
            return True
        document.number, head = next(self._numbers), document.head()
        document.syntax = syntax_of(head, document.name)
        if document.syntax == ox.RdfFormat.RDF_XML:
            with document.opened() as stream:
                document.prefixes = xml_text.inspect(stream, document.name)
        if syntax := owl_syntax_of(head):
            self._convert_ontology(document, syntax)
        elif document.syntax == ox.RdfFormat.JSON_LD:
            jsonld.refuse_deep_nesting(document)
            if not self._prepare_json(document) and jsonld.is_context_alone(document):
                self._finder.skipped.append(Skipped(document.path, CONTEXT_ALONE))
                return False
        return True

    def _recall(self, document: Document, known: KnownFile) -> None:
        document.number, document.may_import = known.number, known.may_import
        document.syntax = ox.RdfFormat.from_media_type(known.media_type) or document.syntax
        self._declared[known.number], self._tags[known.number] = (known.prefixes, known.base), known.tags
        self._first_ontologies[known.number] = known.ontology
        self.kept.add(known.number)

    def _convert_ontology(self, document: Document, syntax: str) -> None:
        from triplescope.grounding.files import obo, owl
        from triplescope.grounding.files.owl_triples import TripleWriter

        text = document.text(self._memory // _OWL_COST)
        with (copy := next(self._copies)).open("w", encoding="utf-8") as out:
            if syntax == "obo":
                converter = obo.Converter(document.name, TripleWriter(out), lenient=document.origin.lenient)
                converter.convert(text)
                document.prefixes = converter.prefixes
                self._account.notes += converter.remarks
                self._account.note_skipped(converter.skipped, "line", document.name)
            else:
                document.prefixes = owl.write_ontology(text, syntax, document.name, TripleWriter(out))
        document.use_copy(copy)
        document.syntax, document.is_converted = ox.RdfFormat.TRIG, True

    def _prepare_json(self, document: Document) -> bool:
        """Inlines a JSON-LD document's contexts if it needs them. Returns whether it has any data."""
        try:
            return self._note_dropped(document)
        except (SyntaxError, MemoryError):  # Perhaps for want of a context. If not, `_mend` explains it.
            if not self._rewrite_json(document):
                return True
        try:
            return self._note_dropped(document)
        except SyntaxError as error:
            raise BadInput(
                f"{document.name}: {reason_for(error).text}. Correct the file or its context."
            ) from None

    def _rewrite_json(self, document: Document) -> bool:
        with (copy := next(self._copies)).open("wb") as out:
            if not self.contexts.inline(document, self._memory // _JSON_COST, out):
                return False
        document.use_copy(copy)
        document.is_converted = True
        return True

    def _note_dropped(self, document: Document) -> bool:
        """Records the keys and terms that JSON-LD silently drops. Returns whether there is any data."""
        keys, bad, has_data = Counter[str](), dict[str, BadTerm](), False
        with document.opened() as stream:
            parser = document.parse(stream, lenient=True)
            while batch := list(islice(parser, _BATCH)):
                has_data = True
                if are_valid(batch):
                    continue
                for quad in batch:
                    if ":" in quad.predicate.value:
                        repaired(quad, bad)
                    else:
                        keys[quad.predicate.value] += 1
        self._account.dropped_keys += keys
        if keys or bad:
            document.state = ()
        document.has_bad_terms = bool(bad) and document.origin.lenient
        if not document.origin.lenient:
            self._account.dropped_terms |= bad
        return has_data

    # Imports

    def ontology_sizes(self) -> dict[str, int]:
        """The size of each opened file that starts by declaring an ontology, by that ontology's IRI."""
        sizes: dict[str, int] = {}
        for document in self._opened if 1 < len(self._opened) <= MAX_IMPORTS else ():
            if self._first_ontologies.get(document.number) is None:
                self._first_ontologies[document.number] = _first_ontology(document)
            if name := self._first_ontologies[document.number]:
                sizes[name] = document.size
        return sizes

    def _ontology_in(self, document: Document) -> tuple[set[str], list[str]]:
        """The IRIs by which the document's ontologies go, and those that they import."""
        if document.base_iri not in self._ontologies:
            names, imports, is_a = set[str](), list[str](), ox.NamedNode(RDF_TYPE)
            with document.opened() as stream:
                for quad in document.parse(stream):
                    predicate = quad.predicate
                    if predicate == _IMPORTS and isinstance(quad.object, ox.NamedNode):
                        imports.append(quad.object.value)
                    elif predicate == _VERSION and isinstance(quad.object, ox.NamedNode):
                        names.add(quad.object.value.rstrip("/#"))
                    elif predicate == is_a and quad.object == _ONTOLOGY:
                        names.add(str(quad.subject)[1:-1].rstrip("/#"))
            self._ontologies[document.base_iri] = names, imports
        return self._ontologies[document.base_iri]

    def _import(self, iri: str, importer: Document) -> None:
        if iri in self._account.imports:
            return
        if any(iri.rstrip("/#") in self._ontology_in(document)[0] for document in self.documents):
            self._account.imports[iri] = ""
            return
        try:
            self._account.imports[iri] = self._load(iri, importer)
        except GroundingError as error:  # The ontology itself is still worth reading.
            self._account.imports[iri] = str(error)

    def _load(self, iri: str, importer: Document) -> str:
        """Adds the imported document to those that are to be read, or says why not."""
        if len(self._account.imports) >= MAX_IMPORTS:
            return f"Imports are over the limit of {MAX_IMPORTS}."
        # The catalog beside the first file also serves the imports of its imports.
        askers = [importer] if is_url(importer.base_iri) else [importer, self.documents[0]]
        places = (self.locator.catalogued(iri, asker) for asker in askers)
        url = next(filter(None, places), iri)
        found = self.locator.local(url, importer) or self.locator.downloaded(iri, importer)
        if found is None:
            return self._account.note_missing(iri, url)
        if all(found.base_iri != other.base_iri for other in self.documents) and self._prepare(found):
            if found.number not in self.kept:
                self._mend(found)
            self.documents.append(found)
        return ""

    # After a parse has failed

    def _mend(self, document: Document) -> None:
        """Make the document parse, by its right syntax or by lenient reading, or say where it does not."""
        is_text = document.syntax in TEXT_SYNTAXES
        errors = []
        for syntax in dict.fromkeys([document.syntax, *(TEXT_SYNTAXES if is_text else ())]):
            document.syntax = syntax
            if (error := first_error(document)) is None:
                return
            errors.append((error, syntax))
        error, document.syntax = max(errors, key=lambda pair: pair[0].lineno or 0)
        may_have_type_map = "@type must be the first" in error.msg and not document.is_converted
        if may_have_type_map and self._rewrite_json(document):
            self._mend(document)
            return
        if document.origin.lenient and is_text:
            self._clean(document)
        elif document.origin.lenient:
            document.has_bad_terms = True
        if not document.origin.lenient or first_error(document):
            raise explained(document, error)

    def _clean(self, document: Document) -> None:
        with document.opened() as stream, (copy := next(self._copies)).open("wb") as out:
            cleaner = Cleaner(document.syntax, document.base_iri, out)
            cleaner.copy(stream)
        document.use_copy(copy)
        document.has_bad_terms = cleaner.has_bad_terms
        document.hyphenated += cleaner.tags
        self._account.note_hyphenated(cleaner.tags)
        self._account.note_skipped(cleaner.skipped, "statement", document.name)


def _first_ontology(document: Document) -> str:
    with suppress(SyntaxError), document.opened() as stream:
        for quad in islice(document.parse(stream), 200):
            if quad.object == _ONTOLOGY:
                return str(quad.subject)[1:-1]
    return ""
