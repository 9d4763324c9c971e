"""One version of the query under examination, and the bounded probing that all versions share."""

from functools import cached_property

from triplescope.grounding.common.errors import GroundingError, NeedsConsent, SourceTimeout, SourceUnreachable
from triplescope.grounding.common.text import one_line
from triplescope.grounding.doctor.porting.draft import Port
from triplescope.grounding.doctor.porting.extensions import extensions_in
from triplescope.grounding.doctor.porting.labels import LABEL_SERVICE
from triplescope.grounding.graph import QUICK_SECONDS, Graph
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.model.terms import Term, iri, to_ntriples
from triplescope.grounding.sparql.links import Kinds, Link, Scope, key_of, scopes_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Node, Select

MAX_REQUESTS = 60
COUNTED_ROWS = 10_000
_MAX_FAILURES = 4
_RUN_SECONDS = 20


def is_refusal(error: GroundingError) -> bool:
    """Whether the source would not take the query, as against not finishing it."""
    return not isinstance(error, SourceTimeout | SourceUnreachable | NeedsConsent)


class Prober:
    """Runs the doctor's test queries, each once, within a budget of requests."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.kinds = Kinds(graph.summary)
        self._replies: dict[str, Result | None] = {}
        self._failures = 0
        self.found_nothing = True
        """Whether the user's query found nothing. If it found rows, fewer checks are made."""
        self.unchecked: dict[str, None] = {}
        self.has_failed = False
        self.lacks_extensions = False
        """Whether the source has refused a query that uses Blazegraph's extensions."""
        self._is_refused: dict[str, bool] = {}

    def learn(self, query: str, outcome: Result | GroundingError) -> None:
        self._is_refused[query] = isinstance(outcome, GroundingError) and is_refusal(outcome)

    async def refuses(self, query: str) -> bool:
        if query not in self._is_refused:
            await self.ask(query, is_whole=True)
        return self._is_refused.get(query, False)

    def skip(self, what: str) -> None:
        """Records a check that was not made. An empty result is then not called the true answer."""
        self.unchecked[what] = None

    @property
    def is_spent(self) -> bool:
        return len(self._replies) >= MAX_REQUESTS or self._failures >= _MAX_FAILURES

    async def ask(self, query: str, *, is_whole: bool = False, about: str = "") -> Result | None:
        """The complete result, or else None. `is_whole` marks a user's query, which gets more time."""
        if query not in self._replies and not self.is_spent:
            self._replies[query] = None
            try:
                result = await self.graph.source.run(
                    query, seconds=_RUN_SECONDS if is_whole else QUICK_SECONDS
                )
                self._replies[query] = None if result.partial and not (is_whole and result.rows) else result
            except SourceUnreachable:
                raise
            except GroundingError as error:
                self._failures += error.kind == "timeout"
                self.learn(query, error)
        if self._replies.get(query) is None and not is_whole:
            self.has_failed = True
            self.skip(about or "what the source did not answer")
        return self._replies.get(query)

    async def matches(self, pattern: str) -> bool | None:
        result = await self.ask(f"SELECT (1 AS ?found) {{ {pattern} }} LIMIT 1")
        return None if result is None else bool(result.rows)

    async def count(
        self, pattern: str, most: int, *, prologue: str = "", dataset: str = "", of: str = "*"
    ) -> int | None:
        inner = f"SELECT {of} {{ {pattern} }} LIMIT {most}"
        result = await self.ask(f"{prologue} SELECT (COUNT(*) AS ?_rows) {dataset} {{ {{ {inner} }} }}")
        return None if result is None else sum(map(as_count, result.column("_rows")))


class QueryContext:
    def __init__(self, text: str, prober: Prober) -> None:
        self.text = text
        self.parsed = parse(text)
        self.prober = prober
        self.graph, self.summary, self.kinds = prober.graph, prober.graph.summary, prober.kinds

    @cached_property
    def scopes(self) -> list[Scope]:
        return scopes_of(self.parsed.query) if self.parsed.query else []

    @cached_property
    def links(self) -> list[Link]:
        return [link for scope in self.scopes for link in scope.local_links]

    @cached_property
    def selects(self) -> list[Select]:
        query = self.parsed.query
        return [node for node in query.walk(skip=["SERVICE"]) if isinstance(node, Select)] if query else []

    @cached_property
    def extensions(self) -> list[Port]:
        """What it uses of Blazegraph's own."""
        return extensions_in(self.text, self.graph.prefixes)

    @cached_property
    def calls_a_service(self) -> bool:
        """Whether some of its rows come from a SERVICE, which the rules cannot see into. Labels add none."""
        nodes = self.parsed.query.walk() if self.parsed.query else ()
        return any(node.op == "SERVICE" and node.args[0].iri != LABEL_SERVICE for node in nodes)

    @cached_property
    def definitions(self) -> dict[Select, dict[str, Node]]:
        """For each query or subquery, the expression that BIND or AS gives a variable."""
        return {
            query: {n.args[1].name: n.args[0] for n in reversed(list(query.walk())) if n.op in ("BIND", "AS")}
            for query in self.selects
        }

    @property
    def is_on_oxigraph(self) -> bool:
        source = self.graph.source
        return not source.is_remote or {part.engine.evaluates_as_local for part in source.parts} == {True}

    @property
    def is_on_bare_oxigraph(self) -> bool:
        """Whether the query goes to an Oxigraph endpoint as it is, without the rewrites that files get."""
        source = self.graph.source
        return source.is_remote and len(source.parts) == 1 and self.is_on_oxigraph

    async def count(self, pattern: str, most: int, *, of: str = "*") -> int | None:
        """The rows of a pattern that is written with this query's prefixes, in this query's dataset."""
        return await self.prober.count(pattern, most, prologue=self.prologue, dataset=self.dataset, of=of)

    @cached_property
    def prologue(self) -> str:
        return self.text[: self.parsed.query.start] if self.parsed.query else ""

    @cached_property
    def dataset(self) -> str:
        return " ".join(map(self.parsed.text_of, self.parsed.query.dataset)) if self.parsed.query else ""

    @cached_property
    def _prefixes(self) -> Prefixes:
        return Prefixes(self.parsed.prefixes)

    def write(self, term: Term | str) -> str:
        """The term in SPARQL, using only prefixes that the query declares."""
        term = iri(term) if isinstance(term, str) else term
        written = self._prefixes.write(term)
        prefix = written.rpartition("^^")[2].partition(":")[0] if term.is_iri or term.datatype else ""
        if prefix in self._prefixes.namespaces and prefix not in self.parsed.prefixes:
            return to_ntriples(term)
        return written

    def show(self, term: Term | str) -> str:
        term = iri(term) if isinstance(term, str) else term
        prefixes = self._prefixes if self._prefixes.split(term.value) else self.graph.prefixes
        return one_line(prefixes.shorten(term.value) if term.is_iri else self.graph.prefixes.write(term), 120)

    def source_of(self, node: Node) -> str:
        """The node's text in the query, or a variable for a node that has no text."""
        return self.parsed.text_of(node) if node.end > node.start and node.op != "blank" else key_of(node)

    def pattern_of(self, node: Node) -> str:
        """One element of a group, written so that it can stand alone."""
        if node.op == "triple":
            return " ".join(map(self.source_of, node.args)) + " ."
        return f"{{ {self.parsed.text_of(node)} }}" if isinstance(node, Select) else self.parsed.text_of(node)

    def quote(self, node: Node) -> str:
        return one_line(" ".join(self.parsed.text_of(node).split()), 120) or "[]"

    def replacing(self, node: Node, text: str) -> list[Edit]:
        return [Edit(node.start, node.end, text)]

    def statement_of(self, link: Link) -> list[Node] | None:
        """The triples written together with the link's, if they can be written apart."""
        links = (other for other in self.links if other.triple.start == link.triple.start)
        triples = list(dict.fromkeys(k.triple for k in links))
        return triples if all(part.end > part.start for triple in triples for part in triple.args) else None

    def reversing(self, link: Link, predicate: str) -> list[Edit]:
        """Edits that replace the link's property by `predicate`, and reverse its direction."""
        if link.step is link.triple.args[1] is link.predicate and self.statement_of(link) == [link.triple]:
            ends = (link.subject, link.object), (link.object, link.subject)
            edits = [Edit(old.start, old.end, self.parsed.text_of(new)) for old, new in ends]
            return [*edits, *self.replacing(link.predicate, predicate)]
        return self.replacing(link.step, ("^" if link.step is link.predicate else "") + predicate)
