"""What a step touched, for the other panes to show. It comes from the recording, with no request."""

from contextlib import suppress

from triplescope.agent.debug.provenance import iris_in_text
from triplescope.agent.debug.timeline import arguments_of, phase_of
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import GroundingError, SourceError
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hit, HitKind, Hits
from triplescope.grounding.model.paths import Node
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri
from triplescope.grounding.paths.neighbours import expand, property_usage
from triplescope.grounding.sources.base import Source
from triplescope.sessions import events as ev
from triplescope.sessions.steps import Step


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
            return Node(iri(named), [], {}, await property_usage(graph, named))
        return await expand(graph, iri(named))
    return None
