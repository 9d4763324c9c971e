"""The tables and fields that a model is shown for one question."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from triplescope.grounding.form.lists import Listing
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import DATASET_KINDS
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.query.few_values import FewValues
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.glosses import is_housekeeping
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.relevance import Relevance
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.view import Table

ALL_IF_UNDER = 2_600
"""Characters. If all the tables fit they are all offered, so that every question's prompt starts alike."""
MAX_CHARACTERS = 650
"""Otherwise this much is offered. A small model does worse with more."""
_WITH_PATHS = 4
"""How many of the first lists give their whole path as a column."""
_MAX_TABLES = 5
_FEW = 3
_MAX_FIELDS = 12
_MAX_EXAMPLE = 24
_VALUES_SHOWN = 4
_BEARS_ON_IT = 0.6
_RICH = 15
"""Fields."""


@dataclass
class OfferedTables:
    values: FewValues
    columns: dict[Table, list[Ref]] = field(default_factory=dict)
    """A column is a field, or a path through nodes that a model would not think of."""
    relevance: Relevance | None = None
    """If given, values are shown only where they bear on the question, as a model tends to use them."""

    @property
    def text(self) -> str:
        lines = (
            f"{table.name}({', '.join(map(self._described, refs))})" for table, refs in self.columns.items()
        )
        return "\n".join(lines)

    @property
    def iris(self) -> list[str]:
        fields = (step.field.iri for refs in self.columns.values() for ref in refs for step in ref.steps)
        values = (term.value for refs in self.columns.values() for ref in refs for term in self._shown(ref))
        return [*(table.iri for table in self.columns), *fields, *values]

    def _shown(self, ref: Ref) -> dict[Term, str]:
        """The values of a field that has few. Of other text, one example."""
        last = ref.steps[-1].field
        values = self.values.get((ref.parent.table, last), {})
        if (relevance := self.relevance) is not None:
            weights = {term: sum(relevance.of_text(label).values()) for term, label in values.items()}
            if max([relevance.score(last), *weights.values()]) < _BEARS_ON_IT:
                return {}
            values = dict(sorted(values.items(), key=lambda item: -weights[item[0]]))
        found = dict(list(values.items())[:_VALUES_SHOWN])
        if not found and last.kind is Kind.TEXT and not last.facts.is_unique:
            # A model copies the example of a phone number or a key into its conditions.
            found = {
                t: t.value.strip() for t in last.facts.examples[:1] if not any(map(str.isdigit, t.value))
            }
        is_short = all(0 < len(text) <= _MAX_EXAMPLE for text in found.values())
        return found if is_short and not last.is_name else {}

    def _described(self, ref: Ref) -> str:
        name, last = ".".join(step.field.name for step in ref.steps), ref.steps[-1].field
        if target := ref.start.view.covering(last.targets):
            name += f" -> {target.name}"
        elif last.kind in (Kind.NUMBER, Kind.DATE):
            return f"{name} {last.kind}"
        return f"{name} {'|'.join(map(in_quotes, self._shown(ref).values()))}".rstrip()


def offered_tables(
    relevance: Relevance, named: Sequence[Match], lists: Sequence[Listing], values: FewValues
) -> OfferedTables:
    view = relevance.view
    table_weights, weights = _weights(relevance, named, lists)
    has_data = not all(table.is_machinery for table in view.tables)
    wanted = [t for t in view.tables if table_weights[t] >= 1 or not (t.is_machinery and has_data)]
    wanted = [table for table in wanted if not is_twin(table)] or wanted
    best = without_twins(sorted(wanted, key=lambda table: -table_weights[table]))
    everything = OfferedTables(values, {table: _columns(table) for table in wanted if table in best})
    if len(everything.text) <= ALL_IF_UNDER:
        return everything

    def rank(ref: Ref) -> float:
        fields = [step.field for step in ref.steps]
        share = fields[0].facts.coverage if len(fields) == 1 else 0
        column = weights[ref] + max(map(relevance.score, fields)) + share / 3
        column -= 0.3 * any(map(is_housekeeping, fields))
        return column * (0.25 + min(table_weights[ref.start], 2) / 2)

    chief = [table for table in best if table_weights[table] >= 1][:_MAX_TABLES] or best[:2]
    offered = OfferedTables(values, {table: _name_of(table) for table in chief}, relevance)
    refs = [
        ref for ref in (*weights, *(ref for table in chief for ref in _columns(table))) if ref.start in chief
    ]
    for ref in sorted(dict.fromkeys(refs), key=rank, reverse=True):
        columns = offered.columns[ref.start]
        if ref not in columns and len(columns) < _MAX_FIELDS and len(offered.text) < MAX_CHARACTERS:
            columns.append(ref)
    return offered


def _weights(
    relevance: Relevance, named: Sequence[Match], lists: Sequence[Listing]
) -> tuple[dict[Table, float], dict[Ref, float]]:
    """Of tables and of columns. What the named things really have weighs most."""
    view = relevance.view
    tables = defaultdict[Table, float](float, {table: relevance.score(table) for table in view.tables})
    columns = defaultdict[Ref, float](float)
    for match in named:
        tables[match.table] = max(tables[match.table], 1.6 * match.score)
        if match.field and match.table in view.tables:
            columns[Ref(match.table).then(match.field)] = match.score
    for place, listing in enumerate(lists):
        weight = 1.8 / (1 + place / 6)
        for ref in listing.refs:
            if ref.start is not view.everything:
                tables[ref.start] = max(tables[ref.start], weight)
                if ref.steps and not view.is_typing(ref.steps[-1].field):
                    column = ref if place < _WITH_PATHS else ref.lineage[1]
                    columns[column] = max(columns[column], weight)
    return tables, columns


def without_twins(tables: Iterable[Table]) -> list[Table]:
    """Of those with the same instances, the first."""
    found: list[Table] = []
    for table in tables:
        if not any(map(table.is_like, found)):
            found.append(table)
    return found


def standings_of(tables: Sequence[Table]) -> dict[Table, float]:
    """From 0 to 4. People ask about what is described at length, and not about its dates or its titles."""
    sizes = {table: sum(field.facts.triples for field in table.fields.values()) for table in tables}
    largest = max([1, *sizes.values()])
    return {
        table: math.cbrt(size / largest) + bool(table.iri) + 2 * min(len(table.fields) / _RICH, 1)
        for table, size in sizes.items()
    }


def prior_of(table: Table, relevance: Relevance) -> float:
    """How much likelier than another a table is to be asked about, whatever words the question has for it."""
    if table.figures:
        return 0.7 if relevance.amounts else 0
    # Few ask about the one node that describes a whole data set.
    is_the_whole = table.count <= _FEW and not table.members.isdisjoint(DATASET_KINDS)
    is_alone = table.count == 1 and not relevance.has_a_word_for(table, _BEARS_ON_IT)
    return -0.6 if is_the_whole or is_alone else 0


def is_twin(table: Table) -> bool:
    """Many graphs give a thing both a standard class and their own of the same name."""
    first = table.view.named(table.view.name_of(table.iri)) if table.iri else None
    return first is not None and first is not table and {*table.fields.values()} <= {*first.fields.values()}


def _name_of(table: Table) -> list[Ref]:
    return [Ref(table).then(table.naming)] if table.naming else []


def _is_second_name(field: Field, table: Table) -> bool:
    """Whether it only repeats the field that names the table's things."""
    if table.naming is None or table.naming.facts.coverage < 1:
        return False
    return field.iri == RDFS + "label" or table.view.name_of(field.iri) == table.naming.name != "name"


def _columns(table: Table) -> list[Ref]:
    fields = (
        each for each in table.fields.values() if each == table.naming or not _is_second_name(each, table)
    )
    view = table.view
    return [
        Ref(table).then(each)
        for each in fields
        if not (view.is_typing(each) or each.repeats_a_claim or each.iri in view.probed.places)
    ]
