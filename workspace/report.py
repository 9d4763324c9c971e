"""A session as a report: what each run came to, then every step with its notes."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from triplescope.agent.debug import provenance
from triplescope.agent.debug.timeline import cost_of, timeline_steps
from triplescope.agent.runs import AgentRun
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.text import counted, duration
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term
from triplescope.grounding.results import formats
from triplescope.sessions import events as ev
from triplescope.workspace.documents import (
    Block,
    Code,
    Heading,
    Section,
    TableBlock,
    Text,
    as_html,
    as_markdown,
)
from triplescope.workspace.formatting import call_text, change_text, ending_notes, ending_of, result_headline
from triplescope.workspace.outputs import save_text
from triplescope.workspace.replay import Replay

ROWS_SHOWN = 50
_FORMATS = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _FORMATS:
        raise BadInput(f"{path.name} does not say its format. End it in .html or .md.")
    return _FORMATS[path.suffix.lower()]


def new_file(given: str) -> Path:
    path = user_path(given).absolute()
    format_of(path)
    if os.path.exists(path):  # noqa: PTH110
        raise BadInput(f"{path} exists. Choose another name.")
    return path


def is_report(start: bytes) -> bool:
    return bool(re.search(rb"(\A# |<h1>)Session .*\s+(<p>)?Recorded by triplescope", start))


def written(replay: Replay, format_name: str) -> str:
    return (as_html if format_name == "html" else as_markdown)(list(_blocks(replay)))


def save(replay: Replay, path: Path, format_name: str) -> None:
    save_text(path, written(replay, format_name))


def _blocks(replay: Replay) -> Iterator[Block]:
    header, transcript = replay.session.header, list(replay.transcript())
    replay.go_to(len(replay.steps))
    day = time.strftime(" on %Y-%m-%d", time.gmtime(header.at)) if 0 < header.at < 1e10 else ""
    yield Heading(1, f"Session {replay.path.stem}")
    yield Text(f"Recorded by {header.app}{day}. {header.note}".rstrip())
    yield from map(Text, replay.warnings)
    selections = (event.sources for event in replay.session.events if isinstance(event, ev.SourcesSelected))
    if sources := {(info.name, info.location): None for selected in selections for info in selected}:
        yield TableBlock(("Source", "Location"), list(sources))
    if marked := sorted({*replay.notes, *replay.bookmarks} & {line.position for line in transcript}):
        yield Heading(2, "Notes and bookmarks")
        yield TableBlock(
            ("At", "What happened", "Note"),
            [
                (
                    f"{n + 1}{' ★' if n in replay.bookmarks else ''}",
                    transcript[n].description.headline,
                    replay.notes.get(n, ""),
                )
                for n in marked
            ],
        )
    for run in replay.state.runs.values():
        yield from _run(run, replay.state.labels)
    yield Heading(2, "All that happened")
    for position, _, description in transcript:
        title = f"{position + 1}. {'★ ' if position in replay.bookmarks else ''}{description.headline}"
        yield Section(title, replay.notes.get(position, ""), "\n".join(description.details))


def _cell(term: Term | None, prefixes: Prefixes, labels: Mapping[str, str]) -> str:
    label = labels.get(term.value) if term and term.is_iri else None
    return formats.show(term, prefixes) + (f" ({label})" if label else "")


def _run(run: AgentRun, labels: Mapping[str, str]) -> Iterator[Block]:
    end, cost = run.finished, cost_of(run.steps)
    yield Heading(2, f"Run {run.name}: {run.started.question}")
    if run.fork:
        yield Text(f"Forked from run {run.fork.parent} at step {run.fork.step}.")
    yield Text(f"{ending_of(run)}. {end.answer or end.reason}" if end else "Not finished.")
    yield from (Text(note.removeprefix("- ")) for note in ending_notes(run))
    if cost.model_calls:
        tokens = counted(cost.prompt_tokens + cost.completion_tokens, "token")
        yield Text(
            f"Model: {run.current.model}; {counted(cost.model_calls, 'call')}, {tokens}, "
            f"{duration(cost.model_seconds)}."
        )
    if end and end.in_words:
        yield Code(end.in_words, "text")
    if end and end.sparql:
        yield Code(end.sparql, "sparql")
    if result := run.result:
        rows = [[_cell(term, run.prefixes, labels) for term in row] for row in result.rows[:ROWS_SHOWN]]
        notes = [result_headline(result)]
        if len(result.rows) > ROWS_SHOWN:
            notes.append(f"first {ROWS_SHOWN} shown")
        if result.partial:
            notes.append(f"partial: {result.partial}")
        yield Text(" · ".join(notes))
        yield from [TableBlock(result.columns, rows)] if rows and result.columns else []
    steps = []
    for step, phase, repeats, _ in timeline_steps(run):
        origin = provenance.origin_of(step, run.prefixes)
        outcome = f"{origin} error" if origin else step.outcome.headline if step.outcome else ""
        said = filter(None, (outcome, repeats and f"repeats step {repeats}", *map(change_text, step.events)))
        steps.append(
            (
                str(step.number),
                phase,
                step.name,
                call_text(step.call)[:200] if step.call else "",
                "; ".join(map(str, said)),
            )
        )
    yield from [TableBlock(("Step", "Phase", "Tool", "Arguments", "Outcome"), steps)] if steps else []
    if origins := [(run.prefixes.shorten(one.iri), one.in_words) for one in provenance.provenance(run)]:
        yield TableBlock(("IRI of the final query", "Where it came from"), origins)
