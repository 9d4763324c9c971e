"""What a check is, and what it may ask of the graph."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from triplescope.grounding.common.closure import reachable
from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.common.text import split_iri
from triplescope.grounding.curation.model import Offender, Severity
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, is_writable_iri, to_ntriples
from triplescope.grounding.model.vocabularies import (
    DEPRECATED,
    DEPRECATED_KINDS,
    SUBCLASS_OF,
    VOCABULARIES,
    vocabulary_of,
)
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE, SKOS
from triplescope.grounding.schema.machinery import machinery
from triplescope.grounding.sources.base import Once
from triplescope.grounding.sparql.writer import QueryWriter

MAX_LISTED = 2_000
"""Offenders that a query names one by one."""
_REMOTE_ROWS, _REMOTE_SECONDS = 10_000, 20
Record = dict[str, Term]
T = TypeVar("T")
Ts = TypeVarTuple("Ts")
_XL = VOCABULARIES["skosxl"].namespaces[0]
LITERAL_FORM = _XL + "literalForm"
XL_FORMS = {SKOS + name: _XL + name for name in ("prefLabel", "altLabel", "hiddenLabel")}
"""For each of SKOS's labels, SKOS-XL's, which leads to a node that has the text."""


class Clause(NamedTuple):
    """A graph pattern that binds `?s` to offenders, and `?p`, `?value` and `?other` where they apply."""

    pattern: str
    note: str = ""
    """Said of each offender. `?other` follows it."""
    with_fix: Callable[[Offender], Offender] | None = None
    found: Sequence[Offender] | None = None
    """The offenders, if the check has them already. The pattern is then only shown, and not run."""


class Check(NamedTuple):
    code: str
    severity: Severity
    title: str
    why: str
    clauses: Callable[["Scan"], Awaitable[list[Clause]]]
    """Returns no clauses if the graph has nothing that the check applies to."""


def check(
    found: list[Check], code: str, severity: Severity, title: str, why: str
) -> Callable[[Callable[["Scan"], Awaitable[list[Clause]]]], Check]:
    """A decorator that makes a function a `Check`, and adds it to the list `found`."""

    def declare(clauses: Callable[[Scan], Awaitable[list[Clause]]]) -> Check:
        found.append(Check(code, severity, title, why, clauses))
        return found[-1]

    return declare


def id_space(iri: str) -> str:
    """The namespace; for OBO's, which all its ontologies share, with the ontology's own prefix."""
    namespace, name = split_iri(iri)
    is_obo = "_" in name and (vocabulary := vocabulary_of(iri)) and vocabulary.prefix == "obo"
    return namespace + name.partition("_")[0] + "_" if is_obo else namespace


class NeedsStore(SourceError):
    """A query cannot be answered from the files' columnar form."""


class AuditContext:
    """The statistics and query results that all checks of one audit share. No query is sent twice."""

    def __init__(self, graph: Graph, *, scans: bool = False) -> None:
        """With `scans`, all queries go to the files' columnar form, or raise NeedsStore."""
        self._scans = scans
        self.on_store = AuditContext(graph) if scans else self
        """For a check that needs the store. It has to ask there for all, as blank nodes have other labels."""
        self.graph, self.summary = graph, graph.summary
        self.writer = QueryWriter(graph.summary, graph.prefixes)
        self.counts = {p.iri: p.count for p in graph.summary.properties if is_writable_iri(p.iri)}
        self.classes = {c.iri: c for c in graph.summary.classes if is_writable_iri(c.iri)}
        self.uses: defaultdict[str, list[tuple[ClassSummary, PropertyUse]]] = defaultdict(list)
        for entry in (*self.classes.values(), *graph.summary.untyped):
            for use in entry.properties or ():
                if is_writable_iri(use.iri):
                    self.uses[use.iri].append((entry, use))
        self._results: dict[str, Once[Result]] = {}
        self.readings: dict[object, Once[tuple[Any, str]]] = {}

    @cached_property
    def machinery(self) -> set[str]:
        return machinery(self.summary)

    async def run(self, query: str) -> Result:
        source = self.graph.source

        async def ask() -> Result:
            if source.is_remote:
                return await source.run(query, seconds=_REMOTE_SECONDS, rows=_REMOTE_ROWS)
            rows = source.parts[0].limits.fetched_rows if source.parts else None
            result = await (source.scan if self._scans else source.run)(query, rows=rows)
            if result is None:
                raise NeedsStore("The query needs a store.")
            return result

        return await self._results.setdefault(query, Once(ask))()

    async def close(self) -> None:
        unfinished: list[Once[Any]] = [*self.readings.values(), *self._results.values()]
        for work in unfinished:
            await work.cancel()
        if self._scans:
            await self.on_store.close()


class Scan:
    """One check's reading of the graph. It writes and runs queries, and notes if a result was partial."""

    def __init__(self, shared: AuditContext) -> None:
        self._shared = shared
        self.summary, self.prefixes = shared.summary, shared.graph.prefixes
        self.counts, self.classes, self.uses = shared.counts, shared.classes, shared.uses
        self.iri, self.is_a = shared.writer.iri, shared.writer.is_a
        self.partial, self.is_remote = "", shared.graph.source.is_remote

    @property
    def data_classes(self) -> list[ClassSummary]:
        """The classes of the data, without those that only describe an ontology."""
        return [entry for entry in self.classes.values() if entry.iri not in self._shared.machinery]

    def used(self, *groups: Iterable[str]) -> list[str]:
        """The properties in `groups` that occur in the graph, each once."""
        return [iri for iri in dict.fromkeys(iri for group in groups for iri in group) if iri in self.counts]

    def kinds(self, iri: str) -> Counter[str]:
        """A property's values by datatype; links count under the empty one. Classes that overlap add up."""
        found = Counter[str]()
        for _, use in self.uses.get(iri, ()):
            for datatype, count in datatype_counts(use).items():
                found[datatype] += count
        return found

    def with_datatype(self, *datatypes: str) -> list[str]:
        return [iri for iri in self.counts if any(self.kinds(iri)[datatype] for datatype in datatypes)]

    # Writing SPARQL

    def listed(self, iris: Iterable[str], separator: str = ", ") -> str:
        return separator.join(map(self.iri, iris))

    def triples(self, properties: Collection[str], subject: str = "?s", value: str = "?value") -> str:
        """A pattern that matches the triples of these properties, and binds `?p` to the property."""
        return f"VALUES ?p {{ {self.listed(properties, ' ')} }} {subject} ?p {value} ."

    def labels(self, properties: Collection[str]) -> str:
        """Like `triples`, with the text of a SKOS-XL label as a plain one's. Empty if the graph has none."""
        patterns = [self.triples(plain)] if (plain := self.used(properties)) else []
        if nodes := self.used(XL_FORMS[name] for name in properties if name in XL_FORMS):
            patterns.append(f"{self.triples(nodes, value='?label')} ?label {self.iri(LITERAL_FORM)} ?value .")
        return " UNION ".join(f"{{ {p} }}" for p in patterns) if len(patterns) > 1 else "".join(patterns)

    def to_text(self, name: str) -> str:
        """The path to a property's texts, also by way of SKOS-XL. Empty if the graph has none."""
        if XL_FORMS.get(name) not in self.counts:
            return self.path([name])
        return f"({self.iri(name)}|{self.iri(XL_FORMS[name])}/{self.iri(LITERAL_FORM)})"

    def path(self, forward: Iterable[str], backward: Iterable[str] = ()) -> str:
        """A step along any of these properties that the graph has; empty if it has none."""
        steps = [*map(self.iri, self.used(forward)), *(f"^{self.iri(p)}" for p in self.used(backward))]
        return f"({'|'.join(steps)})" if len(steps) > 1 or any("^" in s for s in steps) else "".join(steps)

    def is_deprecated(self, variable: str) -> str:
        """A SPARQL expression that tests `variable`; empty if the graph deprecates nothing."""
        tests = [
            f'EXISTS {{ {variable} {self.iri(p)} ?flag FILTER(LCASE(STR(?flag)) IN ("true", "1")) }}'
            for p in self.used(DEPRECATED)
        ]
        known = {*self.classes, *(entry.iri for entry in self.summary.empty_classes)}
        if kinds := [iri for iri in DEPRECATED_KINDS if iri in known]:
            link = self.path([RDF_TYPE, *SUBCLASS_OF])
            tests.append(f"EXISTS {{ {variable} {link} ?kind FILTER(?kind IN ({self.listed(kinds)})) }}")
        return " || ".join(tests)

    def is_current(self, variable: str = "?s") -> str:
        """A filter that leaves out what is deprecated."""
        return f" FILTER(!({test}))" if (test := self.is_deprecated(variable)) else ""

    def named(self, variables: str, rows: Iterable[Sequence[Term]], pattern: str = "") -> list[str]:
        """A VALUES pattern for offenders that were found in Python. Rows with a blank node are left out."""
        lines = [
            f"({' '.join(map(self.prefixes.write, row))})"
            for row in dict.fromkeys(map(tuple, rows))
            if all(term.kind == "literal" or is_writable_iri(term.value) for term in row)
        ]
        if len(lines) > MAX_LISTED:
            self.partial = f"only the first {MAX_LISTED:,} cases are listed"
        block = "\n  ".join(sorted(lines)[:MAX_LISTED])
        return [f"VALUES ({variables}) {{\n  {block}\n}}\n{pattern}".rstrip()] if lines else []

    # Asking

    async def select(self, columns: str, pattern: str, tail: str = "") -> list[Record]:
        return list((await self.result(columns, pattern, tail)).records())

    async def rows(self, variables: str, pattern: str) -> Iterable[Any]:
        """Tuples of terms. It is quicker than `select`, for two or more variables that every row binds."""
        result, names = await self.result(variables, pattern), tuple(variables.replace("?", "").split())
        rows: Iterable[Any] = result.rows
        if rows and result.columns != names:  # An endpoint may choose another order.
            return map(itemgetter(*map(result.columns.index, names)), rows)
        return rows

    async def result(self, columns: str, pattern: str, tail: str = "") -> Result:
        query = self._shared.writer.select(columns, [pattern])
        result = await self._shared.run(f"{query} {tail}".rstrip())
        self.partial = self.partial or result.partial
        return result

    async def shared(self, read: "Callable[[Scan, *Ts], Awaitable[T]]", *given: *Ts) -> T:
        """What `read` gives. It is run once, however many checks ask for it, so none may change it."""

        async def work() -> tuple[T, str]:
            scan = Scan(self._shared)
            return await read(scan, *given), scan.partial

        reading: tuple[T, str] = await self._shared.readings.setdefault((read, given), Once(work))()
        self.partial = self.partial or reading[1]
        return reading[0]

    async def pairs(self, properties: Iterable[str]) -> list[tuple[str, str]]:
        """The IRIs that any of these properties links."""
        return await self.shared(Scan._pairs, path) if (path := self.path(properties)) else []

    async def _pairs(self, path: str) -> list[tuple[str, str]]:
        rows = await self.rows("?s ?value", f"?s {path} ?value FILTER(isIRI(?s) && isIRI(?value))")
        return [(subject.value, value.value) for subject, value in rows]

    async def texts(self, properties: Collection[str], among: str = "") -> list[Record]:
        """Rows of `s`, `p` and `value`: the literals of these properties, on IRIs that are not deprecated."""
        if not (labels := self.labels(properties)):
            return []
        pattern = f"{labels} {among} FILTER(isIRI(?s) && isLiteral(?value)){self.is_current()}"
        return [{"s": s, "p": p, "value": value} for s, p, value in await self.rows("?s ?p ?value", pattern)]

    async def hierarchy(self) -> "Ancestry":
        same = await self.pairs([OWL + "equivalentClass"])
        return Ancestry([*await self.pairs(SUBCLASS_OF), *same, *((b, a) for a, b in same)])


class Ancestry:
    def __init__(self, links: Iterable[tuple[str, str]]) -> None:
        self.parents: defaultdict[str, set[str]] = defaultdict(set)
        for child, parent in links:
            self.parents[child].add(parent)
        self._above: dict[str, set[str]] = {}

    def above(self, start: str) -> set[str]:
        """`start` and all its ancestors."""
        if start not in self._above:
            self._above[start] = set(reachable([start], self.parents))
        return self._above[start]

    @cached_property
    def on_or_between_cycles(self) -> set[str]:
        """What is left when leaves are taken away until there are none. Only these can be on a cycle."""
        children = Counter(chain.from_iterable(self.parents.values()))
        leaves = [node for node in self.parents if node not in children]
        for leaf in leaves:
            for parent in self.parents.get(leaf, ()):
                children[parent] -= 1
                if not children[parent]:
                    leaves.append(parent)
        return set(+children)


def datatype_counts(use: PropertyUse) -> Counter[str]:
    found = Counter({target.iri: target.count for target in use.targets if target.kind == "datatype"})
    # A link counts once for each class of its target.
    links = sum(target.count for target in use.targets if target.kind != "datatype")
    found[""] = min(links, use.values.triples - found.total()) if use.values else links
    return +found


def groups_of(rows: Iterable[Record], key: Callable[[Record], object]) -> Iterator[list[Record]]:
    """Groups the rows by `key`, and yields the groups with several subjects. A key of None is skipped."""
    found: defaultdict[object, list[Record]] = defaultdict(list)
    for row in rows:
        found[key(row)].append(row)
    for shared, group in found.items():
        if len(group) > 1 and shared is not None:
            firsts = {row["s"]: row for row in reversed(group)}
            if len(firsts) > 1:
                yield [firsts[subject] for subject in sorted(firsts, key=to_ntriples)]


def twins(groups: Iterable[list[Record]]) -> Iterator[tuple[Term, ...]]:
    """For each row: its `s`, `p` and `value`, and the subject of another row in its group."""
    for group in groups:
        for row in group:
            other = group[1] if row is group[0] else group[0]
            yield row["s"], row["p"], row["value"], other["s"]
