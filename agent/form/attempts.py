"""The candidates that a run has so far, with their rows, and whether two of them agree."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from triplescope.agent.answers.outcome import is_empty
from triplescope.agent.evaluation.scores import values_of
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import RunState
from triplescope.agent.tools.form import RUN_FORM
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.model.results import Result, Row, as_count
from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.values import is_number
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

NONE = "none"
YES = "yes"
NO = "no"
SURE = 0.75
EVEN = 0.5
BY_CHANCE = 0.25
"""Likelihoods of a reply."""
_ROWS_SHOWN = 3


class Wanted(StrEnum):
    """The kind of answer that a question asks for."""

    LIST = "lookup"
    NUMBER = "how many"
    TOP = "most or least"
    YES_OR_NO = "yes or no"


@dataclass(eq=False)
class Attempt:
    """One reading of a form that was proposed, or a form that could not be run."""

    purpose: Purpose
    form: str
    candidate: ev.Candidate
    result: Result | None = None
    is_variant: bool = False
    """It stands beside the reading, or the list, that code took."""
    question: str = ""
    likelihood: float | None = None
    """Of the reply that proposed it, if the server said."""

    @cached_property
    def has_rows(self) -> bool:
        return self.result is not None and not is_empty(self.candidate.sparql, self.result)

    @property
    def found_nothing(self) -> bool:
        """It ran, and has no rows."""
        return self.result is not None and not self.has_rows

    @property
    def says_no(self) -> bool:
        return self.result is not None and self.result.boolean is False

    @property
    def shows_a_thing(self) -> bool:
        """And not only its values, so that the reader can go on from it."""
        rows = self.result.rows if self.result else ()
        return any(term and term.is_iri for row in rows[:1] for term in row)

    @cached_property
    def is_echo(self) -> bool:
        """Whether its one row only says again what the question said, or counts the thing that it names."""
        if self.result and self.candidate.counts_the_named:
            return as_count(self.result.rows[0][0]) == 1
        if not (self.result and self.result.row_count == 1 and self.candidate.shape == "list"):
            return False
        if self.candidate.shows_the_named:
            return True
        said = [word for cell in self.first_rows[0] for word in words(cell)]
        return bool(said) and f" {' '.join(dict.fromkeys(said))} " in f" {' '.join(words(self.question))} "

    @cached_property
    def columns(self) -> list[frozenset[Hashable]]:
        rows = map(values_of, self.result.rows) if self.result else ()
        return [frozenset(column) - {None} for column in zip(*rows, strict=True)]

    @property
    def first_rows(self) -> list[list[str]]:
        if self.result and self.result.boolean is not None:
            return [[YES if self.result.boolean else NO]]
        return [_cells(row) for row in self.result.rows[:_ROWS_SHOWN]] if self.result else []

    def is_likelier_than(self, other: "Attempt") -> bool:
        return (self.likelihood or 0) > (other.likelihood or 0)

    def is_less_likely_than(self, limit: float) -> bool:
        return self.likelihood is not None and self.likelihood < limit

    def is_of_kind(self, wanted: Wanted | None) -> bool:
        shape, rows = self.candidate.shape, self.result.rows if self.result else ()
        match wanted:
            case Wanted.LIST:
                return shape not in ("count", "yes_or_no")
            case Wanted.NUMBER:  # It may be counted, or stored.
                asked = (term for row in rows[:1] for term in row[: self.candidate.columns] if term)
                return any(is_number(term.value) for term in asked)
            case Wanted.TOP:
                return shape != "yes_or_no" and (shape != "list" or len(rows) == 1)
            case Wanted.YES_OR_NO:
                return shape == "yes_or_no" or (shape == "list" and len(rows) == 1 and _is_truth(rows[0][0]))
        return True

    def gives_the_same(self, other: "Attempt") -> bool:
        """Whether one has all the columns that the other asked for. A thing comes with its name in both."""
        if not (self.result and other.result) or self.result.boolean != other.result.boolean:
            return False
        if self.result.omitted != other.result.omitted or bool(self.result.rows) != bool(other.result.rows):
            return False
        # One column of a wide result may be the same by chance.
        return bool(self._sizes & other._sizes) and any(
            set(one.columns[: one.candidate.columns]) <= set(two.columns)
            for one, two in ((self, other), (other, self))
        )

    @property
    def _sizes(self) -> set[int]:
        """Its rows, and the values in its first column. Those are not counted if they are blank nodes."""
        assert self.result
        is_blank = any(row[0] and row[0].kind == "bnode" for row in self.result.rows)
        return {self.result.row_count, *map(len, [] if is_blank else self.columns[:1])}

    def builds_on(self, other: "Attempt") -> bool:
        """Whether it counts the other's rows, or keeps some of them by a condition or a rank."""
        if not (self.has_rows and other.has_rows and self.result and other.result and other.columns):
            return False
        if self.candidate.shape == "count" and other.candidate.shape in ("list", "some"):
            return as_count(self.result.rows[0][0]) == len(other.columns[0]) + other.result.omitted
        is_part = self.candidate.shape == "some" and other.candidate.shape == "list"
        return is_part and any(self.columns[0] <= column for column in other.columns)


def _is_truth(term: Term | None) -> bool:
    return term is not None and term.value == "true"


def _cells(row: Row) -> list[str]:
    """A thing's name stands for it, if the row has any text."""
    terms = [term for term in row if term and term.kind == "literal"] or [term for term in row if term]
    texts = (local_name(term.value) if term.is_iri else term.value for term in terms)
    return list(dict.fromkeys(one_line(text.strip(), 80) for text in texts))


def since_the_last_hint(state: RunState) -> list[ev.ModelReplied | ev.ToolFinished]:
    """What came before a hint was for another question."""
    found: list[ev.ModelReplied | ev.ToolFinished] = []
    for event in state.history:
        if isinstance(event, ev.Hinted):
            found = []
        elif not isinstance(event, ev.ModelReminded):
            found.append(event)
    return found


def _likelihood(reply: ev.ModelReplied) -> float | None:
    """A model that had to choose a test is judged among the tests, however much it wished for none."""
    if reply.likelihood is None or reply.purpose != Purpose.FILTER:
        return reply.likelihood
    wish = reply.openings.get(NONE, 0)
    return min(reply.likelihood / max(1 - wish, 0.01), 1) if wish > reply.likelihood else reply.likelihood


def attempts_of(state: RunState) -> list[Attempt]:
    """Of several forms that one reply led to, those after the first are variants."""
    found = []
    history, question = since_the_last_hint(state), f"{state.started.question} {state.english or ''}"
    outcomes = {event.call: event for event in history if isinstance(event, ev.ToolFinished)}
    for reply in (event for event in history if isinstance(event, ev.ModelReplied)):
        purpose, likelihood = reply.purpose or Purpose.FORM, _likelihood(reply)
        calls = (call for call in reply.calls if call.name == RUN_FORM.name and call.id in outcomes)
        for number, call in enumerate(calls):
            form, outcome = str((parse_arguments(call.arguments) or {}).get("form", "")), outcomes[call.id]
            for place, candidate in enumerate(outcome.candidates or [ev.Candidate("", outcome.text)]):
                rows = state.results.get(candidate.sparql)
                result = ev.from_payload(rows, Result) if rows else None
                is_variant = bool(number or place)
                # A list that code adds to a pick is no part of the reply.
                weight = 0 if number and purpose == Purpose.PICK and likelihood is not None else likelihood
                found.append(Attempt(purpose, form, candidate, result, is_variant, question, weight))
    return found
