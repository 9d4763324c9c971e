"""A session in words: one headline for each step, with details for printing."""

from typing import NamedTuple

from triplescope.grounding.common.text import counted, one_line, printable, some_of
from triplescope.grounding.curation.sheet import as_lines, sheet_of
from triplescope.grounding.doctor.model import diagnosis_lines
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri
from triplescope.grounding.paths.describe import Describer
from triplescope.grounding.results import formats, plan_text
from triplescope.grounding.schema.describe import headline
from triplescope.grounding.tables import instances
from triplescope.sessions import events as ev
from triplescope.workspace.formatting import (
    call_text,
    ending_notes,
    ending_of,
    mark_text,
    mode_text,
    result_headline,
)
from triplescope.workspace.session_state import State, Tab

ROWS_PRINTED = 20
HITS_PRINTED = 8
_STEPS = {
    *(ev.SourcesSelected, ev.SchemaRead, ev.SchemaFailed, ev.ReportMade, ev.TableShown),
    *(ev.NodeOpened, ev.HistoryMoved, ev.LinksPaged, ev.RoutesFound, ev.Ticked),
    *(ev.EditorChanged, ev.QueryFinished, ev.QueryDiagnosed, ev.ResultArranged, ev.StepSelected),
    *(ev.RunStarted, ev.Briefed, ev.RunAdjusted, ev.ToolFinished, ev.ModelReminded, ev.RunFinished),
    *(ev.RunForked, ev.RunChanged, ev.CallEdited, ev.Hinted, ev.UserAsked, ev.UserReplied),
    *(ev.RunMarked, ev.PairDecided, ev.FixesChosen, ev.PatchMade, ev.LinesFound),
}


class Description(NamedTuple):
    headline: str
    details: tuple[str, ...] = ()


def describe(event: ev.Event, state: State) -> Description | None:
    """What `event` did, given the state after it; None for an event that is no step of its own."""
    if isinstance(event, ev.StepSelected):
        return Description(f"Looked at step {event.step} of run {event.run}")
    if isinstance(event, ev.RunMarked):
        return Description(f"Run {event.run}: {mark_text(event)}", _lines(event.sparql))
    if isinstance(event, ev.RunEvent):
        return _of_user(event) if ev.is_by_user(event) else _of_agent(event, state)
    return _of_graph(event, state) or _of_paths(event, state) or _of_query(event, state)


def is_step(event: ev.Event) -> bool:
    """Whether `describe` has words for it. This needs no state, so a long session is indexed at once."""
    if isinstance(event, ev.Searched):
        return bool(event.text.strip())
    if isinstance(event, ev.ModelReplied):
        return not event.wants_query
    return type(event) in _STEPS


def _lines(text: str) -> tuple[str, ...]:
    return tuple(printable(text).splitlines())


def _table(result: Result, state: State) -> tuple[str, ...]:
    lines = formats.table(result, state.prefixes, ROWS_PRINTED) if result.rows else []
    lines += [f"… {result.size} in all"] if result.row_count > ROWS_PRINTED else []
    return (*lines, *([f"Partial: {one_line(result.partial)}."] if result.partial else []))


def _of_graph(event: ev.Event, state: State) -> Description | None:
    match event:
        case ev.SourcesSelected():
            places = tuple(one_line(f"{source.name}: {source.location}", 500) for source in event.sources)
            return Description(f"Selected {state.graph_name or 'no source'}", places)
        case ev.SchemaRead() if state.summary:
            return Description(
                f"Read the schema: {headline(state.summary)}", _lines("\n".join(state.summary.notes))
            )
        case ev.TableShown() if table := state.table:
            name = state.prefixes.shorten(table.view.class_iri)
            lines = formats.table(instances.as_shown(table), state.prefixes, ROWS_PRINTED)
            return Description(f"The table of {name}: {instances.headline(table)}", tuple(lines))
        case ev.ReportMade() if state.report:
            first, *rest = as_lines(sheet_of(state.report), HITS_PRINTED)
            return Description(first, tuple(rest))
        case ev.PairDecided():
            names = one_line(" and ".join(map(state.prefixes.shorten, (event.left, event.right))), 600)
            return Description(f"Marked {names} as {event.verdict or 'undecided'}")
        case ev.FixesChosen():
            choices = state.fix_choices
            skipped = [name for name, is_taken in choices.verdicts.items() if not is_taken]
            typed = [f"{name}: {state.prefixes.write(value)}" for name, value in choices.values.items()]
            said = f"Skipped: {some_of(skipped, HITS_PRINTED)}" if skipped else "None is skipped"
            return Description("Chose among the fixes", tuple(map(one_line, (said, *typed))))
        case ev.PatchMade():
            return Description(
                f"Made a patch. {event.verdict}", _lines("\n".join([*event.left_out, event.text]))
            )
        case ev.SchemaFailed():
            return Description("Could not read the schema", _lines(event.error))
        case ev.Searched() if event.text.strip():
            hits = state.hits.hits if state.hits else []
            describer = Describer(state.prefixes, {hit.iri: hit.label for hit in hits})
            listed = [f"{hit.kind}: {describer.term(iri(hit.iri))}" for hit in hits[:HITS_PRINTED]]
            outcome = "failed" if event.error else counted(len(hits), "hit")
            return Description(f"Searched for “{event.text}”: {outcome}", (*listed, *_lines(event.error)))
    return None


def _of_paths(event: ev.Event, state: State) -> Description | None:
    visit = state.visit
    if isinstance(event, ev.Ticked):
        return Description(
            f"{'Ticked' if event.is_on else 'Unticked'} {state.prefixes.shorten(event.property)}"
        )
    if visit is None or not isinstance(
        event, ev.NodeOpened | ev.HistoryMoved | ev.LinksPaged | ev.RoutesFound | ev.LinesFound
    ):
        return None
    if isinstance(event, ev.RoutesFound):
        describer = Describer(state.prefixes, visit.routes.labels if visit.routes else {})
        ends = f"from {describer.term(iri(event.start))} to {describer.term(iri(event.end))}"
        return Description(
            f"Looked for routes {ends}",
            tuple(describer.routes(visit.routes)) if visit.routes else _lines(event.error),
        )
    describer = Describer(state.prefixes, visit.node.labels if visit.node else {})
    name = (visit.node and visit.node.labels.get(visit.term.value)) or describer.term(visit.term)
    if isinstance(event, ev.LinksPaged):
        return Description(f"Read {counted(len(event.values), 'more link')} of {name}")
    if isinstance(event, ev.HistoryMoved):
        return Description(f"Went {'back' if event.steps < 0 else 'forward'} to {name}")
    details = describer.node(visit.node, 3) if visit.node else _lines(visit.error)
    if isinstance(event, ev.LinesFound):
        return Description(f"Found the lines of {name}", tuple(details))
    return Description(f"{'Walked to' if event.via else 'Opened'} {name}", tuple(details))


def _of_query(event: ev.Event, state: State) -> Description | None:
    if isinstance(event, ev.EditorChanged):
        return Description("Edited the query", _lines(event.text))
    if not isinstance(event, ev.QueryFinished | ev.QueryDiagnosed | ev.ResultArranged):
        return None
    if (query := state.tabs.get(event.tab, Tab()).query) is None:
        return None
    if isinstance(event, ev.ResultArranged):
        how = query.arrangement
        if how.plan:
            return Description(
                "Showed the plan", tuple(plan_text.lines(query.plan, state.prefixes)) if query.plan else ()
            )
        ways = {
            f"sorted by {how.sort}": how.sort,
            f"with “{how.filter}”": how.filter,
            "as a chart": how.chart,
        }
        return Description(
            f"Showed the rows {', '.join(way for way, is_on in ways.items() if is_on) or 'as they came'}"
        )
    if isinstance(event, ev.QueryDiagnosed):
        said = diagnosis_lines(query.diagnosis) if query.diagnosis else []
        return Description(f"The doctor: {said[0]}", _lines("\n".join(said[1:]))) if said else None
    text = _lines(query.text)
    if result := query.result:
        return Description(f"Ran a query: {result_headline(result)}", (*text, "", *_table(result, state)))
    if event.cancelled:
        return Description("Cancelled a query", text)
    return Description("A query failed", (*text, "", *_lines(event.error)))


def _of_user(event: ev.RunEvent) -> Description | None:
    match event:
        case ev.RunForked():
            return Description(f"Forked run {event.parent} at step {event.step}, as run {event.run}")
        case ev.RunChanged():
            return Description(f"Changed the run: {event.what}", _lines(str(event.changes.get("prompt", ""))))
        case ev.CallEdited():
            return Description(f"Edited the call to {event.call.name}", _lines(call_text(event.call)))
        case ev.UserReplied():
            return Description(f"Replied: {event.reply.text}")
        case ev.Hinted():
            return Description(f"Gave a hint: {event.text}")
        case ev.ModelReplied():
            names = ", ".join(call.name for call in event.calls)
            return Description(
                f"Played the model, and called {names}", _lines("\n".join(map(call_text, event.calls)))
            )
        case ev.ToolFinished():
            return Description(f"The call was not run: {event.headline}", _lines(event.text))
        case ev.Briefed():
            return Description("Replaced the brief", _lines(event.text))
    return None


def _of_agent(event: ev.RunEvent, state: State) -> Description | None:
    match event:
        case ev.RunStarted():
            return Description(
                f"Asked: {event.question}",
                (one_line(f"Model: {event.model or 'none'}"), one_line(mode_text(event))),
            )
        case ev.Briefed():
            return Description(f"The brief named {counted(len(event.iris), 'term')}", _lines(event.text))
        case ev.UserAsked():
            return Description(
                f"The agent asked: {event.question}", tuple(one_line(o.text) for o in event.options)
            )
        case ev.RunAdjusted():
            return Description(event.why)
        case ev.ModelReplied() if not event.wants_query:
            names = ", ".join(call.name for call in event.calls)
            calls = "\n".join(f"{call.name}({call_text(call)})" for call in event.calls)
            said = "\n".join(filter(None, (event.reasoning, event.content, calls)))
            return Description(
                f"The model called {names}" if names else "The model called no tool", _lines(said)
            )
        case ev.ToolFinished():
            return Description(f"The tool gave: {event.headline}", _lines(event.text))
        case ev.ModelReminded():
            return Description("The model was reminded", _lines(event.text))
        case ev.RunFinished() if run := state.runs.get(event.run):
            words = event.answer or event.reason
            table = ("", *_table(run.result, state)) if run.result else ()
            said = "\n".join(filter(None, (*ending_notes(run), event.in_words, event.sparql)))
            return Description(ending_of(run) + (f": {words}" if words else ""), _lines(said) + table)
    return None
