"""The Query pane's rows: its tabs, the line above the results, the doctor's report and the plan."""

from collections.abc import Iterator

from triplescope.grounding.common.text import counted, one_line, show_count
from triplescope.grounding.doctor.model import GUESS, diff_lines
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Join, Plan, Result, found_nothing
from triplescope.grounding.results import plan_text
from triplescope.grounding.sparql.limit import limit_of
from triplescope.tui.widgets.editor import Editor, editable
from triplescope.workspace.formatting import result_headline
from triplescope.workspace.rows import (
    Row,
    Span,
    cropped,
    linked_spans,
    message,
    sparql_spans,
    term_span,
    width_of,
    wrapped,
)
from triplescope.workspace.session_state import QueryRun, State

_MARKS = {"error": ("✗", "error"), "warning": ("⚠", "warning"), "hint": ("·", "muted")}
_TAB_WIDTH = 9


def tabs_row(state: State, editor: Editor, width: int, *, is_live: bool) -> Row:
    numbers = list(state.tabs)
    room = max((width - 18) // _TAB_WIDTH, 1)
    first = max(0, min(numbers.index(state.tab_number) - room // 2, len(numbers) - room))
    spans = [Span("‹", "muted", action=f"select_tab({numbers[first - 1]})")] if first else []
    for number in numbers[first : first + room]:
        tab, is_shown = state.tabs[number], number == state.tab_number
        name = one_line(tab.name or f"query {number}", 24) + ("●" if tab.query and tab.query.running else "")
        spans.append(
            Span(f" {name} ", "chosen" if is_shown else "muted", action=f"select_tab({number})", shrinks=True)
        )
        spans += (
            [Span("× ", "chosen", action="screen.do('close_tab')")]
            if is_shown and is_live and len(numbers) > 1
            else []
        )
    spans += [Span("›", "muted", action=f"select_tab({number})") for number in numbers[first + room :][:1]]
    spans += [Span(" + ", "accent", action="screen.do('new_tab')")] if is_live else []
    role = "error" if any(problem.severity == "error" for problem in editor.problems) else "warning"
    return Row(spans, [Span(counted(len(editor.problems), "problem"), role)] if editor.problems else [])


def divider_row(state: State, editor: Editor, shown: Result | None, width: int, *, is_live: bool) -> Row:
    query = state.query
    spans = [Span("Results", "title")]
    if query and (result := query.result):
        if query.arrangement.filter and shown:
            spans.append(
                Span(
                    f" · {len(shown.rows):,} with “{one_line(query.arrangement.filter, 20)}”",
                    "accent",
                    action="do('filter')",
                    shrinks=True,
                )
            )
        # The name of another source matters more than the time.
        headline = result_headline(result) if query.source == state.graph_name else result.size
        spans.append(Span(f" · {headline}", "muted", shrinks=True))
        spans.append(_extent(query, result))
        if query.plan:
            is_loose = any(join.matched < join.offered for join in query.plan.joins)
            word = "rows" if query.arrangement.plan else "plan"
            spans += [
                Span(" · ", "muted"),
                Span(word, "warning" if is_loose else "accent", action="do('plan')"),
            ]
        if query.diagnosis and not found_nothing(result):
            spans.append(Span(f" ⚠ {len(query.diagnosis.findings)}", "warning", action="do('doctor')"))
    if query and query.source != state.graph_name:
        spans.append(Span(one_line(f" · from {query.source}"), "warning", shrinks=True))
    elif query and editable(query.text) != editor.text:
        spans.append(Span(" · edited", "warning", shrinks=True))
    label, action = ("■ Cancel", "do('cancel')") if query and query.running else ("▶ Run", "do('run')")
    button = [Span(f" {label} ", "tab", action=action)] if is_live else []
    rule = "─" * (width - width_of([*spans, *button]) - 1 - len(button))
    return Row([*spans, Span(f" {rule}" if rule else "", "border")], button)


def _extent(query: QueryRun, result: Result) -> Span:
    count = query.counted
    if result.partial:
        return Span(" · partial", "warning")
    if count and count.total > result.row_count:
        return Span(
            f" · the first {result.row_count:,} of {'' if count.is_exact else '≥'}{count.total:,}", "warning"
        )
    if not count and result.row_count == limit_of(query.text):
        return Span(" · LIMIT reached", "warning")
    return Span("" if result.omitted else " · complete", "muted", shrinks=True)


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
        if diagnosis.guess:
            yield from wrapped([Span(GUESS, "warning")], width, 0, "guess")
        outcome = [Span(f" gives {diagnosis.outcome}", "success")] if diagnosis.outcome else []
        button = Span(one_line(f"{action} ({apply_key})"), "key", action="screen.do('repair')")
        yield Row([button if apply_key else Span("The repair", "title"), *outcome], key="apply")
    if diagnosis.repaired:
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
    """The rows that show a plan. `export_key` is empty if its SERVICE query cannot be opened."""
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
        yield Row([Span(button, "key", action="screen.do('with_services')")], key="services")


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
