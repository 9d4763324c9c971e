"""Grades a trial: its rows against the gold query's, or its answer by a model that acts as judge."""

import json
from collections.abc import Hashable, Sequence

from msgspec.structs import replace

from triplescope.agent.evaluation.measures import source_names
from triplescope.agent.evaluation.scores import Scores, is_same, score, values_of
from triplescope.agent.evaluation.store import CRITERIA, Gold, Judgement, Question, Trial, digest_of
from triplescope.agent.llm.protocol import (
    Model,
    ModelError,
    Request,
    json_constraint,
    object_schema,
    parse_arguments,
)
from triplescope.agent.prompt_files import DEFAULT
from triplescope.grounding.common.errors import GroundingError, SourceUnreachable
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Plan, Result, found_nothing
from triplescope.grounding.results import formats
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.writer import with_declarations
from triplescope.sessions.events import RunFinished

CORRECT = "correct"
UNSCORED = "unscored"
CAUSES = {
    CORRECT: "Correct",
    UNSCORED: "Not scored by rows",
    "no_query": "No query was given",
    "gave_up": "The model gave up",
    "no_tool_call": "The model called no tool",
    "limit": "Out of turns, tokens or time",
    "model_failed": "The model server failed",
    "source_failed": "The source failed",
    "invalid": "The query does not parse",
    "query_failed": "The query failed",
    "partial": "The result was cut short",
    "empty": "Found nothing",
    "wrong_form": "Rows for a yes or no, or the reverse",
    "wrong_order": "Right rows, wrong order",
    "duplicates": "Right rows, other duplicates",
    "extra_columns": "Extra columns",
    "missing_columns": "Missing columns",
    "extra_rows": "Extra rows",
    "missing_rows": "Missing rows",
    "wrong_values": "Other values",
}


def cause_of_ending(end: RunFinished) -> str:
    """The cause to report for a run that gave no answer."""
    if end.status == "no_answer":
        return "no_tool_call" if end.code == "no_tool_call" else "limit"
    return "gave_up" if end.status == "cancelled" else end.status


def cause_of_rows(ours: Result, wanted: Result, gold: Gold, scores: Scores) -> str:
    if scores.accuracy:
        return CORRECT
    if "boolean" in (ours.kind, wanted.kind):
        return "wrong_values" if ours.kind == wanted.kind else "wrong_form"
    found, expected = _distinct_rows(ours), _distinct_rows(wanted)
    wider = len(ours.columns) - len(wanted.columns)
    signs = {
        "partial": bool(ours.partial),
        "empty": found_nothing(ours) and not (ours.rows and found_nothing(wanted)),
        "wrong_order": bool(gold.order) and is_same(ours, wanted),
        "duplicates": found == expected and len(ours.rows) != len(wanted.rows),
        "extra_columns": wider > 0 and _values(expected) <= _values(found),
        "missing_columns": wider < 0 and _values(found) <= _values(expected),
        "extra_rows": found > expected,
        "missing_rows": found < expected,
    }
    return next((cause for cause, holds in signs.items() if holds), "wrong_values")


def _distinct_rows(result: Result) -> set[frozenset[Hashable]]:
    return {frozenset(values_of(row)) for row in result.rows}


def _values(rows: set[frozenset[Hashable]]) -> set[Hashable]:
    return {value for row in rows for value in row}


async def gold_of(graph: Graph, question: Question, sources: Sequence[str]) -> Gold:
    """Runs a question's gold query. Raises only if the source cannot be reached."""
    gold = Gold(question, sources=len(sources))
    if not (question.sparql or question.answers):
        return replace(gold, problem="There is no gold query.")
    try:
        result = await _whole(graph, question)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return replace(gold, problem=f"The gold query fails: {error}")
    if result.partial:
        return replace(gold, problem=f"The gold result is partial: {result.partial}.")
    return replace(
        gold,
        result=saved_copy(result),
        problem="" if result.rows or result.kind == "boolean" else "The gold query finds no rows.",
        order=_order_of(_declared(graph, question, question.sparql), result) if question.is_ordered else [],
        needed=_needed(question, result.plan, sources) if result.plan else [],
    )


def _needed(question: Question, plan: Plan, sources: Sequence[str]) -> list[str]:
    """The sources that a question needs: its shards, or else those that gave the gold query a row."""
    if question.shards and set(question.shards) <= set(sources):
        return sorted(question.shards)
    return source_names(step.source for step in plan.steps if step.rows)


def saved_copy(result: Result) -> Result:
    """What an evaluation saves of a result."""
    whole = Result(result.kind, result.columns, result.rows, result.boolean, result.partial)
    return whole.bounded()


async def grade_trial(graph: Graph, gold: Gold, trial: Trial, ours: Result | None) -> Trial:
    """Scores a trial's rows against the gold. With no rows it scores 0, and keeps its cause."""
    trial = replace(trial, result=saved_copy(ours)) if ours else trial
    if gold.problem or gold.result is None:
        return replace(trial, cause=trial.cause or UNSCORED)
    if ours is None:
        return replace(trial, scores=Scores(), cause=trial.cause or "no_query")
    wanted = gold.result
    if wanted.omitted or wanted.shortened:
        wanted = await _whole(graph, gold.question)
    scores = score(ours, wanted, gold.order)
    return replace(trial, scores=scores, cause=cause_of_rows(ours, wanted, gold, scores))


async def grade_prediction(graph: Graph, gold: Gold, condition: str, sparql: str) -> Trial:
    trial = Trial(condition, gold.question.id, 1, "predicted", "", sparql)
    if not sparql:
        return await grade_trial(graph, gold, replace(trial, cause="no_query"), None)
    text, ours = _declared(graph, gold.question, sparql), None
    try:
        ours = await graph.source.run(text)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        trial = replace(trial, cause="invalid" if parse(text).errors else "query_failed", detail=str(error))
    return await grade_trial(graph, gold, trial, ours)


async def _whole(graph: Graph, question: Question) -> Result:
    return question.answers or await graph.source.run(_declared(graph, question, question.sparql))


def _declared(graph: Graph, question: Question, sparql: str) -> str:
    return with_declarations(sparql, Prefixes(question.prefixes | graph.prefixes.namespaces), " ")


def _order_of(sparql: str, result: Result) -> list[int]:
    """If the result shows all that it is sorted by, rows that tie on that may stand in any order."""
    query = parse(sparql).query
    keys = [name for key in (query.order_by if query else ()) for name in key.variables()]
    if keys and set(keys) <= set(result.columns):
        return [result.columns.index(name) for name in keys]
    return list(range(len(result.columns)))


LOWEST, HIGHEST = 1, 5
_ROWS_SHOWN = 20
_LONGEST_ANSWER = 6_000
_ATTEMPTS = 2
_SCHEMA = object_schema(
    {name: {"type": "integer", "enum": [*range(LOWEST, HIGHEST + 1)]} for name in CRITERIA}
)


def has_reference(gold: Gold) -> bool:
    return bool(gold.question.reference or not gold.problem)


class Judge:
    """A model that marks an answer against a reference several times, as in TogoMCP's evaluation."""

    def __init__(
        self, model: Model, name: str, times: int, max_tokens: int, prompt: str = DEFAULT.judge
    ) -> None:
        # Marks that were given under another prompt are not reused.
        self.name = name if prompt == DEFAULT.judge else f"{name} (prompt {digest_of(prompt)})"
        self.times, self._prompt = times, prompt
        self._model, self._max_tokens = model, max_tokens
        self._constraint = json_constraint("marks", _SCHEMA)

    async def judged(self, gold: Gold, trial: Trial, prefixes: Prefixes) -> Judgement:
        """Has the judge mark a trial, without knowing its condition. No answer gets the lowest marks."""
        answer = (
            _in_words(trial.answer, trial.result, prefixes)
            if trial.status in ("answered", "predicted")
            else ""
        )
        if not answer:
            return Judgement(*trial.key, self.name, [[LOWEST] * len(CRITERIA)] * self.times)
        case = {
            "question": gold.question.text,
            "reference": gold.question.reference or _in_words("", gold.result, prefixes),
            "answer": answer[:_LONGEST_ANSWER],
        }
        marks, unusable = [], 0
        for _ in range(self.times):
            for _ in range(_ATTEMPTS):
                if given := marks_in(await self._reply(json.dumps(case, ensure_ascii=False))):
                    marks.append(given)
                    break
                unusable += 1
        return Judgement(*trial.key, self.name, marks, unusable)

    async def _reply(self, case: str) -> str:
        messages = [{"role": "system", "content": self._prompt}, {"role": "user", "content": case}]
        request = Request(messages, [], self._max_tokens, self._constraint)
        try:
            reply = await self._model.complete(request, lambda channel, text: None)
        except ModelError as error:
            if error.kind != "refused" or not request.more:
                raise
            self._constraint = {}  # Not every server takes a schema.
            return await self._reply(case)
        return reply.content or reply.reasoning


def marks_in(text: str) -> list[int]:
    """The four marks in a judge's reply; None if one is missing or out of range."""
    given = parse_arguments(text[text.rfind("{") : text.rfind("}") + 1]) or {}
    named = {key.lower().replace("-", "_").replace(" ", "_"): str(value) for key, value in given.items()}
    marks = [named.get(name, "").removesuffix(".0") for name in CRITERIA]
    return list(map(int, marks)) if set(marks) <= set(map(str, range(LOWEST, HIGHEST + 1))) else []


def _in_words(statement: str, result: Result | None, prefixes: Prefixes) -> str:
    if result is None:
        return statement.strip()
    table = formats.table(result, prefixes, _ROWS_SHOWN) if result.rows else []
    return "\n".join([statement, *table, result.size]).strip()
