"""What is on offer for one question: the tables and fields that bear on it, and the values that it names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.form.tokens import in_quotes
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.linker import Match, field_score, link_question, table_scores
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.view import Table, View

MAX_CHARACTERS = 2_400
"""Of the tables. If all fit they are all offered, so that the prompt starts alike for every question."""
_MAX_TABLES = 12
_MAX_FIELDS = 16
_MAX_EXAMPLE = 24


@dataclass
class Choices:
    view: View
    question: str
    tables: dict[Table, list[Field]]
    named: list[Match]

    @property
    def text(self) -> str:
        return "\n".join(
            f"{table.name}({', '.join(_described(table, field) for field in fields)})"
            for table, fields in self.tables.items()
        )

    @property
    def iris(self) -> list[str]:
        """Of all that is on offer."""
        terms = (
            iri for t, fields in self.tables.items() for iri in (t.iri, *(field.iri for field in fields))
        )
        named = (term.value for match in self.named for term in match.terms if term.is_iri)
        return list(dict.fromkeys(filter(None, (*named, *terms))))

    @property
    def hints(self) -> str:
        """The likeliest meaning of each phrase. Code tries the others if that one finds nothing."""
        first: dict[str, Match] = {}
        for match in self.named:
            first.setdefault(match.phrase, match)
        return "; ".join(map(_condition, first.values()))

    def interest(self, field: Field) -> float:
        return field_score(self.view, self.question, field)


@dataclass
class Subject:
    """What a form is about. It keeps its choices, which take several queries to find."""

    question: str = ""
    earlier: str = ""
    """The question that this one follows up."""
    pinned: Sequence[str] = ()
    _choices: Choices | None = None

    async def choices(self, graph: Graph) -> Choices:
        if self._choices is None:
            self._choices = await choices_for(graph, f"{self.earlier} {self.question}".strip(), self.pinned)
        return self._choices


async def choices_for(graph: Graph, question: str, pinned: Sequence[str] = ()) -> Choices:
    view = await read_view(graph)
    named = await link_question(view, question, pinned) if question or pinned else []
    scores = table_scores(view, question)
    for table in view.tables:
        is_holder = any(match.table is table for match in named)
        scores[table] = scores.get(table, 0) + is_holder + 3 * (table.iri in pinned)
    has_data = not all(table.is_machinery for table in view.tables)
    wanted = [t for t in view.tables if scores[t] >= 1 or not (t.is_machinery and has_data)]
    choices = Choices(view, question, {table: _fields(table) for table in _distinct(wanted, scores)}, named)
    if len(choices.text) > MAX_CHARACTERS:
        best = sorted(choices.tables, key=lambda table: (-scores[table], -table.count))
        sure = [table for table in best if scores[table] >= 1]
        choices.tables = {table: _most_relevant(table, choices) for table in sure[:_MAX_TABLES]}
        for table in dict.fromkeys([*_neighbours(sure), *best]):
            if len(choices.text) < MAX_CHARACTERS and len(choices.tables) < _MAX_TABLES:
                choices.tables.setdefault(table, _most_relevant(table, choices))
    return choices


def _distinct(tables: Sequence[Table], scores: dict[Table, float]) -> list[Table]:
    """Of tables with the same instances, one is enough: the one that the question names, if any."""
    best: dict[frozenset[str], Table] = {}
    for table in sorted(tables, key=lambda table: -scores[table]):
        best.setdefault(table.members, table)
    return [table for table in tables if best[table.members] is table]


def _neighbours(tables: Sequence[Table]) -> Iterator[Table]:
    for table in tables:
        for field in (*_fields(table), *table.reverse.values()):
            if found := table.view.covering(field.targets):
                yield found


def _fields(table: Table) -> list[Field]:
    return [field for field in table.fields.values() if not table.view.is_typing(field)]


def _most_relevant(table: Table, choices: Choices) -> list[Field]:
    named = {match.field for match in choices.named}

    def weight(field: Field) -> float:
        return (
            2 * (field == table.naming or field in named) + choices.interest(field) + field.facts.coverage / 4
        )

    kept = sorted(_fields(table), key=weight, reverse=True)[:_MAX_FIELDS]
    return [field for field in _fields(table) if field in kept]


def _condition(match: Match) -> str:
    field = match.field or match.table.naming
    return f"{match.table.name}{f'.{field.name}' if field else ''} = {in_quotes(match.labels[0])}"


def _described(table: Table, field: Field) -> str:
    if target := table.view.covering(field.targets):
        return f"{field.name} -> {target.name}"
    if field.kind in (Kind.NUMBER, Kind.DATE):
        return f"{field.name} {field.kind}"
    facts = field.facts
    shown = [_short(term) for term in facts.examples[: 4 if facts.has_few_values else 1]]
    # A model copies the example of a phone number or a key into its conditions.
    is_example = facts.has_few_values or not (facts.is_unique or any(c.isdigit() for c in "".join(shown)))
    if field.is_name or not shown or not is_example or any(len(text) > _MAX_EXAMPLE for text in shown):
        return field.name
    return f"{field.name} {'|'.join(map(in_quotes, shown))}"


def _short(term: Term) -> str:
    return one_line(local_name(term.value).replace("_", " ") if term.is_iri else term.value.strip())
