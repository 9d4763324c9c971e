"""Traces a recorded run: the cause of a failure, the origin of each IRI, and what each step looked at."""

import re
from contextlib import suppress
from typing import Literal, NamedTuple

from triplescope.agent.debug.timeline import arguments_of, phase_of, query_key, query_of
from triplescope.agent.llm.protocol import parse_arguments
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import GroundingError, SourceError
from triplescope.grounding.graph import Graph
from triplescope.grounding.model import terms
from triplescope.grounding.model.hits import Hit, HitKind, Hits
from triplescope.grounding.model.paths import Node
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.paths.neighbours import expand, property_usage
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sparql.parser import parse
from triplescope.sessions import events as ev
from triplescope.sessions.steps import Step

Origin = Literal["model", "parser", "tool", "endpoint"]
_NAME = re.compile(r"<[^\s<>\"]+>|https?://[^\s<>\"]*[\w/]|[\w-]{0,40}:[\w%-]+(?:[./#][\w%-]+)*")
_ENDED_BY: dict[str, Origin] = {"model_failed": "model", "no_answer": "model", "source_failed": "endpoint"}


class Provenance(NamedTuple):
    """Where an IRI of the final query first appeared."""

    iri: str
    step: int | None
    """The step to look at; None if it was given before the first."""
    was_shown: bool
    """If not, the model wrote it before anything had shown it."""

    @property
    def in_words(self) -> str:
        if self.step is None:
            return "from the conversation" if self.was_shown else "no step showed it"
        where = f"step {self.step}" if self.step else "the brief"
        return f"first shown by {where}" if self.was_shown else f"no step showed it; made up in {where}"


def origin_of(step: Step, prefixes: Prefixes) -> Origin | None:
    """Where a step's failure came from; None if it did not fail."""
    end = step.outcome
    if end is None or step.call is None or not end.failed:
        return None
    if end.code == "bad_call" or parse_arguments(step.call.arguments) is None:
        return "model"
    if (
        query_key(step)
        and parse(query_of(step).strip("`").removeprefix("sparql"), prefixes.namespaces).errors
    ):
        return "parser"
    errors = [reply for reply in step.each(ev.SourceReplied) if reply.error and reply.error[:80] in end.text]
    return "endpoint" if errors else "tool"


def origin_of_ending(end: ev.RunFinished) -> Origin | None:
    return _ENDED_BY.get(end.status)


def iris_in_text(text: str, prefixes: Prefixes) -> list[str]:
    return list(dict.fromkeys(filter(None, map(prefixes.expand, _NAME.findall(text)))))


def iris_in_query(text: str, prefixes: Prefixes) -> list[str]:
    query = parse(text, prefixes.namespaces).query
    return list(dict.fromkeys(node.iri for node in query.walk() if node.iri)) if query else []


def provenance(run: AgentRun) -> list[Provenance]:
    """Where each IRI of the final query first appeared. A tool that echoes the model is no origin."""
    prefixes, started = run.prefixes, run.started
    final = (
        run.finished.sparql if run.finished else next(filter(None, map(query_of, reversed(run.steps))), "")
    )
    given = [*started.pinned, *iris_in_text(started.question, prefixes)]
    given += (iri for turn in started.conversation for iri in iris_in_query(turn.sparql, prefixes))
    first = {iri: Provenance(iri, None, True) for iri in given}
    for step in run.steps:
        hinted = iris_in_text(" ".join(hint.text for hint in step.each(ev.Hinted)), prefixes)
        written = iris_in_query(query_of(step), prefixes) or iris_in_text(
            step.call.arguments if step.call else "", prefixes
        )
        is_users = any(step.each(ev.CallEdited)) or any(reply.by_user for reply in step.each(ev.ModelReplied))
        shown = [
            *(iri for brief in step.each(ev.Briefed) for iri in brief.iris),
            *iris_in_text(step.shown, prefixes),
        ]
        for iris, was_shown in ((hinted, True), (written, is_users), (shown, True)):
            for iri in iris:
                first.setdefault(iri, Provenance(iri, step.number, was_shown))
    return [
        first.get(iri, Provenance(iri, None, False))
        for iri in iris_in_query(final, prefixes)
        if iri != RDF_TYPE and not iri.startswith(XSD)
    ]


class RecordedAnswers(Source):
    """Answers the queries that a step sent, and no other."""

    def __init__(self, run: AgentRun, step: Step) -> None:
        super().__init__(run.started.source, is_remote=run.started.is_remote)
        self._results = {reply.query: reply.result for reply in step.each(ev.SourceReplied)}

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        if (result := self._results.get(text)) is None:
            raise SourceError("The step did not ask that.")
        return ev.from_payload(result, Result)


def _texts(step: Step) -> list[str]:
    return [value for value in arguments_of(step).values() if isinstance(value, str) and value]


def hits_of(run: AgentRun, step: Step) -> Hits | None:
    """What a search or the brief listed, in its order."""
    if (
        phase_of(step) not in ("search", "brief")
        or not step.is_done
        or (step.outcome and step.outcome.failed)
    ):
        return None
    listed = [iri for brief in step.each(ev.Briefed) for iri in brief.iris] or [
        iri for line in step.shown.splitlines() for iri in iris_in_text(line, run.prefixes)[:1]
    ]
    kinds: dict[str, HitKind] = {entry.iri: "property" for entry in run.summary.properties}
    kinds |= {entry.iri: "class" for entry in run.summary.classes}
    labels, found = run.summary.labels(), dict[str, Hit]()
    for lookup in step.each(ev.LookupAnswered):
        if "entities" in lookup.request and lookup.reply:
            found |= {hit.iri: hit for hit in ev.from_payload(lookup.reply, Hits).hits}
    words = [text for text in _texts(step) if not run.prefixes.expand(text)] or _texts(step)
    return Hits(
        words[0] if words else run.started.question,
        [
            found.get(iri) or Hit(iri, labels.get(iri, ""), kinds.get(iri, "entity"), 1)
            for iri in dict.fromkeys(listed)
        ],
    )


def class_of(run: AgentRun, step: Step) -> str:
    """The first class that the call names, or else its result."""
    named = iris_in_text(" ".join([*_texts(step), step.shown]), run.prefixes)
    return next((value for value in named if run.summary.class_named(value)), "")


async def node_of(run: AgentRun, step: Step) -> Node | None:
    named = next(filter(None, map(run.prefixes.expand, _texts(step))), None)
    if named is None or phase_of(step) != "explore":
        return None
    graph = Graph(RecordedAnswers(run, step), run.summary)
    with suppress(GroundingError):
        if step.name == "explore_property_usage":
            return Node(terms.iri(named), [], {}, await property_usage(graph, named))
        return await expand(graph, terms.iri(named))
    return None
