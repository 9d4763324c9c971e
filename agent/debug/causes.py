"""Guesses the step at which a run left the way to the gold query."""

from collections.abc import Iterable
from typing import NamedTuple

from triplescope.agent.debug.provenance import iris_in_query, iris_in_text
from triplescope.agent.debug.timeline import query_of
from triplescope.agent.runs import AgentRun
from triplescope.grounding.model.vocabulary import RDF_TYPE, RDFS, XSD
from triplescope.sessions import events as ev
from triplescope.sessions.steps import Step


class Cause(NamedTuple):
    step: int
    why: str


def likely_cause(run: AgentRun, gold: str) -> Cause | None:
    """The step that most likely led a run astray, and why; None if the run has no step."""
    if not run.steps:
        return None
    final = run.finished.sparql if run.finished and run.finished.status == "answered" else ""
    wanted, used = _terms(gold, run), _terms(final, run)
    missing, stray = [iri for iri in wanted if iri not in used], [iri for iri in used if iri not in wanted]
    shown = {iri for step in run.steps for iri in _shown_by(step, run)}
    if unseen := [iri for iri in missing if iri not in shown]:
        return Cause(
            run.steps[0].number, f"No step showed the model {_some(unseen, run)}, which the gold query uses."
        )
    if not final:
        troubled = (s for s in run.steps if s.found_nothing or (s.outcome and s.outcome.failed))
        if step := next(troubled, None):
            what = "found nothing" if step.found_nothing else "failed"
            return Cause(step.number, f"This is the first step that {what}, and the run gave no answer.")
        return Cause(run.steps[-1].number, "The run ended here with no answer.")
    instead = f" The gold query uses {_some(missing, run)}." if missing else ""
    for step in run.steps if wanted else ():
        if taken := [iri for iri in _terms(query_of(step), run) if iri in stray]:
            return Cause(
                step.number, f"This step brings in {_some(taken, run)}, which the gold query lacks.{instead}"
            )
    step = next((s for s in run.steps if query_of(s).split() == final.split()), run.steps[-1])
    why = instead
    if wanted and not instead:
        why = " It has the gold query's terms, so look at its joins, filters and columns."
    return Cause(step.number, f"This step wrote the final query.{why}")


def _terms(sparql: str, run: AgentRun) -> list[str]:
    """The IRIs in a query, except those that any query may use or leave out."""
    found = iris_in_query(sparql, run.prefixes)
    return [iri for iri in found if iri not in (RDF_TYPE, RDFS + "label") and not iri.startswith(XSD)]


def _shown_by(step: Step, run: AgentRun) -> Iterable[str]:
    yield from iris_in_text(step.shown, run.prefixes)
    yield from (iri for brief in step.each(ev.Briefed) for iri in brief.iris)


def _some(iris: list[str], run: AgentRun) -> str:
    more = f" and {len(iris) - 3} more" if len(iris) > 3 else ""
    return ", ".join(map(run.prefixes.shorten, iris[:3])) + more
