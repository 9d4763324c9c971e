"""The doctor's report: its findings, the repair as a diff, and the rows after each part."""

from collections.abc import Iterator

from triplescope.grounding.common.text import one_line, show_count
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Join, Plan
from triplescope.grounding.results import plan_text
from triplescope.workspace.rows import (
    Row,
    Span,
    cropped,
    linked_spans,
    message,
    sparql_spans,
    term_span,
    wrapped,
)
from triplescope.workspace.session_state import QueryRun, State

_MARKS = {"error": ("✗", "error"), "warning": ("⚠", "warning"), "hint": ("·", "muted")}


def report_rows(query: QueryRun, prefixes: Prefixes, apply_key: str, width: int) -> Iterator[Row]:
    if query.examining:
        yield from message("The doctor is looking…", width)
    if (diagnosis := query.diagnosis) is None:
        return
    said = [
        finding for finding in diagnosis.findings if finding.code != "rows-vanish" or not diagnosis.repaired
    ]
    for number, finding in enumerate(said):
        mark, role = _MARKS[finding.severity]
        spans = [Span(f"Line {finding.line}: ", "muted"), *linked_spans(finding.message, prefixes, "text")]
        first, *rest = wrapped(spans, width, 2, f"finding {number}")
        yield from (Row([Span(f"{mark} ", role), *first.spans], key=first.key), *rest)
    if diagnosis.repaired or diagnosis.source:
        action = f"Select {diagnosis.source} too" if diagnosis.source else "Apply the repair"
        outcome = [Span(f" gives {diagnosis.outcome}", "success")] if diagnosis.outcome else []
        button = Span(one_line(f"{action} ({apply_key})"), "key", action="screen.query('repair')")
        yield Row([button if apply_key else Span("The repair", "title"), *outcome], key="apply")
    if diagnosis.repaired:
        from triplescope.grounding.doctor.model import diff_lines

        for number, line in enumerate(diff_lines(query.text, diagnosis.repaired)):
            role = "success" if line.startswith("+") else "error"
            first, *rest = wrapped([Span(line[1:].strip(), role)], width, 2, f"diff {number}")
            yield from (Row([Span(f"{line[0]} ", role), *first.spans], key=first.key), *rest)
    if len(diagnosis.trail) > 1:
        yield Row([Span("Rows after each part", "muted")])
    for number, step in enumerate(diagnosis.trail if len(diagnosis.trail) > 1 else ()):
        count = Span(f"{show_count(step.rows, step.basis):>7}  ", "number" if step.rows else "error")
        yield Row(
            [count, *cropped(sparql_spans(step.text, prefixes), width - 9)],
            key=f"step {number}",
            hint=step.text,
        )


def plan_rows(plan: Plan, state: State, width: int, export_key: str) -> Iterator[Row]:
    """`export_key` is empty where the query cannot be opened."""
    yield Row([Span("Plan", "title"), Span(f" · {plan_text.headline(plan)}", "muted")], key="plan")
    for use in plan.sources:
        yield from message(f"{use.name}: {use.problem}", width, "error") if use.problem else ()
    for number, join in enumerate(plan.joins):
        yield from _join_rows(join, state, width, f"join {number}")
    yield Row([Span("What went where", "title")])
    for number, (pattern, steps) in enumerate(plan_text.by_pattern(plan).items()):
        yield from wrapped(sparql_spans(pattern, state.prefixes), width, 2, f"pattern {number}")
        for step in steps:
            where = [Span("→ ", "muted"), Span(one_line(step.source), "accent")]
            yield from wrapped([*where, Span(f"  {plan_text.step_in_words(step)}", "muted")], width, 4)
    yield Row([Span("Sources", "title")])
    for number, use in enumerate(plan.sources):
        figures = Span(f"  {plan_text.use_in_words(use)}", "muted")
        yield from wrapped([Span(one_line(use.name), "accent"), figures], width, 2, f"source {number}")
    for note in plan.notes:
        yield from message(note, width)
    if plan.with_services and export_key:
        button = f"Open it with SERVICE clauses ({export_key})"
        yield Row([Span(button, "key", action="screen.query('with_services')")], key="services")


def _join_rows(join: Join, state: State, width: int, key: str) -> Iterator[Row]:
    lost = join.offered - join.matched
    yield from wrapped(
        [
            Span("Join", "title"),
            Span(one_line(f" on {plan_text.join_in_words(join)}: ", 400)),
            Span(join.coverage, "warning" if lost else "success"),
        ],
        width,
        key=key,
    )
    yield from wrapped([Span("in ", "muted"), *sparql_spans(join.pattern, state.prefixes)], width, 2)
    if not lost:
        return
    is_open = state.is_open("query", key)
    yield Row([Span(f"{lost:,} unmatched", "muted")], key=key, indent=2, fold=is_open)
    for number, term in enumerate(join.unmatched if is_open else ()):
        yield Row([term_span(term, state.prefixes, state.labels)], key=f"{key} {number}", indent=4)
    if is_open and lost > len(join.unmatched):
        yield from message(f"and {lost - len(join.unmatched):,} more", width, indent=4)
