"""The plan of a query over several sources: what went where, and how well its joins matched."""

from collections.abc import Iterator

from grounding.results import plan_text
from grounding.results.plan import Join, Plan
from grounding.text import one_line
from tui.model.state import State
from tui.widgets.highlight import sparql_spans
from tui.widgets.rows import Row, Span, message, term_span, wrapped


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
