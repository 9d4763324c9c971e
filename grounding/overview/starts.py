"""Three queries to start from. Each is a selection of the query core, and is offered only if it gave rows."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from triplescope.grounding.cards.recipes import Draft, listing
from triplescope.grounding.cards.sampler import Sampler, is_category
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.overview import GraphKind, Overview, Start
from triplescope.grounding.model.terms import iri
from triplescope.grounding.model.vocabulary import RDFS, SKOS
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.fields import ANYTHING, Field, Kind
from triplescope.grounding.query.selection import (
    Aggregate,
    Call,
    OneOf,
    Present,
    Ref,
    Selection,
    SortKey,
    Total,
)
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.schema import subject
from triplescope.grounding.tables.columns import Columns, ref_for

STARTS = 3
_ATTEMPTS = {"file": 4, "endpoint": 1}
_ROWS = 100
_COLUMNS = 4
_TABLES = 4
_DATED_FIELDS = 6
_LARGE = 100_000
"""An endpoint is not asked to add up a class with more instances."""
_COUNT = Aggregate(Total.COUNT)


async def starts_for(view: View, overview: Overview) -> list[Start]:
    writer, graph = _Writer(view, overview), view.graph
    attempts = _ATTEMPTS["endpoint" if graph.source.is_remote else "file"]
    found: list[Start] = []
    for drafts in writer.kinds_of_start():
        unused = (draft for draft in drafts if all(draft.question != start.question for start in found))
        for question, selection in islice(unused, attempts):
            try:
                sparql = selection if isinstance(selection, str) else await to_sparql(view, selection)
            except BadInput:
                continue
            result = await graph.attempt(sparql, is_quick=True)
            if result and result.rows and not result.partial:
                found.append(Start(question, sparql))
                break
        if len(found) == STARTS:
            break
    return found


async def years_in_text(view: View) -> list[int]:
    """The first and last years of the dates that the summary has no range for, as they are stored as text."""
    dates = [
        Ref(table).then(field)
        for table in view.tables
        if table.iri in table.members and not table.is_machinery and table.count > 1
        for field in table.fields.values()
        if _is_date(field, view)
    ]
    years: list[int] = []
    for ref in dates[:_DATED_FIELDS]:
        year = Call("YEAR", (ref,)) if ref.kind is Kind.DATE else ref
        ends = Selection((ref.parent,), (Aggregate(Total.MIN, year), Aggregate(Total.MAX, year)))
        result = await view.graph.attempt(await to_sparql(view, ends), is_quick=True)
        found = (term.value for row in (result.rows if result else ()) for term in row if term)
        years += (int(text) for text in found if text.isdecimal() and len(text) in (3, 4))
    return years


def _is_date(field: Field, view: View) -> bool:
    is_year = field.kind is Kind.NUMBER and view.name_of(field.iri).lower().endswith(("year", "date"))
    return (field.kind is Kind.DATE or is_year) and subject.is_about_the_subject(field.iri)


class _Writer:
    """Each method yields drafts of one kind, best first."""

    def __init__(self, view: View, overview: Overview) -> None:
        self._view, self._overview, self._sampler = view, overview, Sampler(view)
        summary = view.graph.summary
        classes = subject.data_classes(summary, overview.kind) or summary.classes
        ranked = subject.most_central_first(summary, (e for e in classes if e.iri in view.entries))
        self._tables = [view.table_for(entry.iri) for entry in ranked[:_TABLES]] or view.tables[:_TABLES]
        is_costly = view.graph.source.is_remote
        small = (table for table in self._tables if not is_costly or table.count <= _LARGE)
        self._countable = [] if summary.lookups_only else list(small)

    def kinds_of_start(self) -> Iterator[Iterable[Draft]]:
        match self._overview.kind:
            case GraphKind.ONTOLOGY:
                classes = self._tables_for(known.CLASS_KINDS)
                yield self._with(classes, known.DEFINITIONS, known.SUBCLASS_OF, "definition and parent")
                ends = ((RDFS + "domain",), (RDFS + "range",))
                yield self._with(self._tables_for(subject.PROPERTY_KINDS), *ends, "domain and range")
                yield self._most_below(classes, known.SUBCLASS_OF, "direct subclasses")
            case GraphKind.THESAURUS:
                concepts = self._tables_for([subject.CONCEPT])
                yield self._with(concepts, known.DEFINITIONS, known.BROADER, "definition and broader concept")
                yield self._with(concepts, known.SYNONYMS, known.BROADER, "synonyms and broader concept")
                yield self._most_below(concepts, (SKOS + "broader",), "narrower concepts")
            case GraphKind.WIKIBASE:
                yield self._claims()
        yield from (
            self._listings(),
            self._by_category(nouns=True),
            self._by_period(),
            self._highest(),
            self._most_linked(),
            self._by_category(nouns=False),
        )
        yield from (self._listings(), self._listings(), self._any_triples())

    def _tables_for(self, classes: Iterable[str]) -> list[Table]:
        return [self._view.table_for(name) for name in classes if name in self._view.entries]

    def _things(self, table: Table) -> str:
        return self._sampler.nouns(table.iri) if table.iri else "nodes with no class"

    def _fields(self) -> Iterator[Ref]:
        """Those that most instances of a main class have."""
        for table in self._countable:
            for field in self._sampler.fields(table):
                is_telling = not (field.is_name or field.repeats_a_claim or field.iri in known.EDITORIAL)
                if is_telling and field.facts.coverage >= 0.5:
                    yield Ref(table).then(field)

    def _listings(self) -> Iterator[Draft]:
        for table in self._tables:
            columns = [column for column in Columns(table).ranked if column.coverage >= 0.25]
            by_ref = {ref_for(table, column.path): column for column in columns}
            # A selection takes one name of several, so a name adds no rows.
            names = [ref for ref in by_ref if len(ref.steps) == 1 and ref.steps[0].field.is_name][:1]
            single = [ref for ref, column in by_ref.items() if column.is_single and ref not in names]
            refs = [*names, *single][:_COLUMNS] or list(by_ref)[:1]
            # Those with no name are often bare mentions, and would come first as empty rows.
            is_named = tuple(map(Present, names))
            selection = Selection((Ref(table),), (Ref(table), *refs), is_named, limit=_ROWS)
            yield Draft(f"A table of {self._things(table)}", selection)

    def _with(
        self, tables: Iterable[Table], first: Iterable[str], second: Iterable[str], words: str
    ) -> Iterator[Draft]:
        for table in tables:
            ones, others = (_fields_among(table, iris) for iris in (first, second))
            if ones and others:
                one, other = Ref(table).then(ones[0]), Ref(table).then(others[0])
                selection = Selection((one.parent,), (one.parent, one, other), (Present(one),), limit=_ROWS)
                yield Draft(f"The {self._things(table)}, with their {words}", selection)

    def _most_below(self, tables: Iterable[Table], upward: Iterable[str], words: str) -> Iterator[Draft]:
        for table in (
            table for table in tables if not self._view.graph.source.is_remote or table.count <= _LARGE
        ):
            for field in _fields_among(table, upward):
                parent = Ref(table).then(field).with_last(table=table)
                yield Draft(f"Which {self._things(table)} have the most {words}?", _counts_by(parent))

    def _claims(self) -> Iterator[Draft]:
        examples = (entry.example for each in self._overview.listings[:1] for entry in each.entries)
        items = [term for term in examples if term and term.is_iri and "/entity/" in term.value]
        for item in items[:1]:
            thing = Ref(self._view.everything)
            value = thing.then(ANYTHING)
            where = (OneOf(thing, (iri(item.value),)), Present(value))
            show = (Call("PROPERTY", (value,)), value)
            selection = Selection((thing,), show, where, limit=10 * _ROWS, names=("property", "value"))
            yield Draft(f"What is known of {self._overview.names[item.value]}?", selection)

    def _by_category(self, *, nouns: bool) -> Iterator[Draft]:
        """A name that is no noun makes a clumsier question. A link to a class is left to `_most_linked`."""
        for ref in self._fields():
            field = ref.steps[-1].field
            is_plain = field.kind in (Kind.TEXT, Kind.LINK) and field.iri not in known.DEFINITIONS
            is_wanted = self._sampler.is_noun(field.iri) == nouns and (
                nouns or not self._sampler.target(field)
            )
            if is_plain and is_category(field) and is_wanted:
                things, attribute = self._things(ref.start), self._sampler.attribute(field.iri)
                yield Draft(f"How many {things} per {attribute}?", _counts_by(ref))

    def _by_period(self) -> Iterator[Draft]:
        for ref in self._fields():
            field = ref.steps[-1].field
            if field.kind is Kind.DATE and field.facts.distinct > 1 and _is_date(field, self._view):
                years = [int(end[:4]) for end in field.facts.range or () if end[:4].isdecimal()]
                unit = "decade" if years and max(years) - min(years) > 30 else "year"
                period = Call(unit.upper(), (ref,))
                selection = Selection(
                    (ref.parent,), (period, _COUNT), (Present(ref),), order=(SortKey(period),), names=(unit,)
                )
                date = self._sampler.noun(field.iri)
                which = f"of {date}" if self._sampler.is_noun(field.iri) else f"(“{date}”)"
                yield Draft(f"How many {self._things(ref.start)} per {unit} {which}?", selection)

    def _highest(self) -> Iterator[Draft]:
        for ref in self._fields():
            if self._sampler.is_measure(field := ref.steps[-1].field):
                rows = listing(ref.parent, ref, where=(Present(ref),))
                things, attribute = self._things(ref.start), self._sampler.attribute(field.iri)
                selection = replace(rows, order=(SortKey(ref, is_descending=True),))
                yield Draft(f"Which {things} have the highest {attribute}?", selection)

    def _most_linked(self) -> Iterator[Draft]:
        for ref in self._fields():
            field = ref.steps[-1].field
            target, sampler = self._sampler.target(field), self._sampler
            if target and target is not ref.start and 1 < field.facts.distinct < field.facts.triples:
                each = sampler.noun(field.iri)
                if not sampler.is_noun(field.iri):
                    each = f"{sampler.noun(target.iri)} (“{each}”)"
                yield Draft(f"How many {self._things(ref.start)} per {each}?", _counts_by(ref))

    def _any_triples(self) -> Iterator[Draft]:
        thing = Ref(self._view.everything)
        value = thing.then(ANYTHING)
        show, names = (thing, Call("PROPERTY", (value,)), value), ("subject", "property", "value")
        selection = Selection((thing,), show, (Present(value),), limit=_ROWS, names=names)
        yield Draft("What do the triples look like?", selection)


def _fields_among(table: Table, iris: Iterable[str]) -> list[Field]:
    """The best filled first."""
    wanted = set(iris)
    return sorted((f for f in table.fields.values() if f.iri in wanted), key=lambda f: -f.facts.coverage)


def _counts_by(ref: Ref) -> Selection:
    most_first = (SortKey(_COUNT, is_descending=True),)
    return Selection((ref.parent,), (ref, _COUNT), (Present(ref),), order=most_first, limit=_ROWS)
