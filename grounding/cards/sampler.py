"""What the writers of examples and warnings share: the classes that matter, their names, and real values."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from triplescope.grounding.cards.privacy import Privacy, is_contact
from triplescope.grounding.common.english import as_noun, is_noun, plural
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, is_writable_iri
from triplescope.grounding.model.vocabularies import CONTENTS
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, OWL, RDF, RDFS, VOID
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.expressions import AS_STORED
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.patterns import Writer
from triplescope.grounding.query.selection import ANY_LANGUAGE, Call, Present, Ref, Selection, SortKey
from triplescope.grounding.query.view import Table, View, uses_of
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.schema.subject import most_central_first
from triplescope.grounding.sparql.writer import with_declarations

SECONDS_EACH = 20
"""For one example or warning. A source too slow for it does without that one."""
_ABOUT_VOCABULARY = (OWL, RDFS, RDF, VOID, "http://www.w3.org/ns/shacl#")
_IDENTIFIER_WORDS = ("id", "code", "key", "no", "zip", "phone", "isbn")
_WORD_IN_ID = re.compile(r"(paid|acid|fluid|liquid|valid|grid|solid|lipid)$")
_CLASSES_PLACED = 4
_SAMPLE = 200
_LONGEST_VALUE = 80


class Sampler:
    def __init__(self, view: View) -> None:
        self.view, self.graph, self.privacy = view, view.graph, Privacy(view.graph.summary)
        self.summary = view.graph.summary
        self.writer = Writer(view)
        self._samples: dict[Ref, list[Term]] = {}
        self._graphs: Counter[str] | None = None
        self._by_class = {table.iri: table for table in view.tables}
        ranked = most_central_first(self.summary, (entry for entry in view.entries.values() if entry.iri))
        data = [entry for entry in ranked if not entry.iri.startswith(_ABOUT_VOCABULARY)]
        is_an_ontology = 2 * sum(entry.count for entry in data) <= sum(entry.count for entry in ranked)
        self.classes = ranked if is_an_ontology else data
        """Those that the graph is about, the most central first."""
        self.groups = [*self.classes, *(e for e in self.summary.untyped if self.uses(e))]
        """With the groups of untyped nodes."""
        self.tables = [self._by_class[entry.iri] for entry in self.classes]
        """The same as tables, each class with its subclasses."""
        self.tables += (table for table in view.tables if not table.iri)
        self.featured: Counter[Table] = Counter()
        """How many examples each has had."""

    def uses(self, entry: ClassSummary) -> list[PropertyUse]:
        return sorted(
            (u for u in uses_of(entry) if u.iri not in self.summary.typing), key=lambda u: -u.coverage
        )

    def pairs(self, test: Callable[[PropertyUse], object]) -> Iterator[tuple[ClassSummary, PropertyUse]]:
        """What the summary says of each class by itself: the uses that pass `test`."""
        return ((entry, use) for entry in self.groups for use in self.uses(entry) if test(use))

    def ref(self, entry: ClassSummary, use: PropertyUse) -> Ref:
        table = self._by_class[entry.iri] if entry.iri else self.view.everything
        return Ref(table).then(table.field_for(use.iri))

    def in_turn(self) -> list[Table]:
        """Classes take turns, so that the examples cover the graph."""
        places = {table: place + 2.5 * self.featured[table] for place, table in enumerate(self.tables)}
        return sorted(self.tables, key=lambda table: (not table.iri, places[table]))

    def fields(self, table: Table) -> list[Field]:
        fields = (field for field in table.fields.values() if not self.view.is_typing(field))
        fields = (field for field in fields if not self.privacy.hides(table.iri, field.iri))
        return sorted(fields, key=lambda field: -field.facts.coverage)

    def refs(self, test: Callable[[Field], object]) -> Iterator[Ref]:
        return (
            Ref(table).then(field) for table in self.in_turn() for field in self.fields(table) if test(field)
        )

    def target(self, field: Field) -> Table | None:
        """The class that a link leads to, if the graph is about it."""
        table = self.view.covering(field.targets) if field.kind is Kind.LINK else None
        return table if table and table.iri and table in self.tables else None

    def noun(self, iri: str) -> str:
        """A term in plain words."""
        return plain_name(iri, self.view.labels.get(iri, ""))

    def is_noun(self, iri: str) -> bool:
        return is_noun(self.noun(iri))

    def attribute(self, iri: str) -> str:
        """What follows “the” in a question about a property's values."""
        return as_noun(self.noun(iri))

    def nouns(self, iri: str) -> str:
        return plural(self.noun(iri))

    def member(self, variable: str, entry: ClassSummary) -> list[str]:
        """An untyped node is known by the properties that the query goes on to ask for."""
        return Writer(self.view).instances(variable, self._by_class[entry.iri]) if entry.iri else []

    def triple(self, subject: str, use: PropertyUse, value: str) -> str:
        return f"{subject} {self.writer.iri(use.iri)} {value} ."

    def query(self, columns: str, lines: list[str], *modifiers: str) -> str:
        body = "".join(f"  {line}\n" for line in lines)
        text = "\n".join([f"SELECT {columns} WHERE {{\n{body}}}", *modifiers])
        return with_declarations(text, self.graph.prefixes)

    async def values(self, ref: Ref) -> list[Term]:
        """Some that a query can quote, in an order that does not depend on the store."""
        if self.privacy.hides(ref.start.iri, ref.steps[-1].field.iri if ref.steps else ""):
            return []
        if ref.steps:
            ref = ref.with_last(language=ANY_LANGUAGE)
        if ref not in self._samples:
            order = (SortKey(Call(AS_STORED, (ref,))),) if self._is_small else ()
            some = Selection(
                (Ref(ref.start),), (ref,), (Present(ref),), order=order, limit=_SAMPLE, is_distinct=True
            )
            self._samples[ref] = await self._quotable(await to_sparql(self.view, some))
        return self._samples[ref]

    async def sample(self, lines: list[str]) -> list[Term]:
        """As `values`, for the ?value of these patterns."""
        return await self._quotable(self.query("DISTINCT ?value", lines, *self.first(_SAMPLE, "?value")))

    async def _quotable(self, query: str) -> list[Term]:
        result = await self.graph.attempt(query)
        found = (row[0] for row in (result.rows if result else ()) if row[0] and _can_be_quoted(row[0]))
        return sorted(found, key=lambda term: (term.language not in ("", "en"), term.value, term.language))

    async def graphs(self) -> list[str]:
        """Largest first. A large endpoint cannot list them in time, but can say where a few instances are."""
        if self.summary.graphs or not self.graph.source.is_remote:
            return [g.iri for g in sorted(self.summary.graphs, key=lambda graph: -(graph.triples or 0))]
        if self._graphs is None:
            self._graphs = Counter()
            for entry in self.classes[:_CLASSES_PLACED]:
                member = " ".join(self.member("?s", entry))
                some = f"{{ SELECT ?s WHERE {{ {member} }} LIMIT 50 }}"
                found = await self.sample([some, f"GRAPH ?value {{ {member} }}"])
                self._graphs.update({term.value: entry.count for term in found})
        return [name for name, _ in self._graphs.most_common()]

    @property
    def _is_small(self) -> bool:
        """Sorting makes a card come out the same each time, but a large source cannot afford it."""
        return self.summary.basis == "exact" and self.summary.triples <= 500_000

    def first(self, rows: int, order: str) -> list[str]:
        return [f"ORDER BY {order}", f"LIMIT {rows}"] if self._is_small else [f"LIMIT {rows}"]

    def is_measure(self, field: Field) -> bool:
        """A number that it makes sense to compare and average."""
        is_wording = field.iri in CONTENTS and not field.facts.datatypes & NUMERIC_TYPES
        is_a_name = field.is_name or is_wording or self.is_identifier(field.iri)
        return field.kind is Kind.NUMBER and field.facts.distinct != 1 and not is_a_name

    def is_identifier(self, property_iri: str) -> bool:
        last = self.noun(property_iri).split()[-1]
        return last in _IDENTIFIER_WORDS or (last.endswith("id") and not _WORD_IN_ID.search(last))


def is_category(field: Field) -> bool:
    """Its values repeat."""
    return (
        1 < field.facts.distinct <= min(max(0.7 * field.facts.triples, 2), 300)
        and len(field.facts.examples) > 1
    )


def _can_be_quoted(term: Term) -> bool:
    if is_contact(term.value) and not term.datatype:
        return False
    if term.is_iri:
        return is_writable_iri(term.value)
    return term.kind == "literal" and 0 < len(term.value) <= _LONGEST_VALUE and term.value.isprintable()
