"""The line of tabs above the editor, and the line between it and the results."""

from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.tui.widgets.editor import Editor, editable
from triplescope.workspace.formatting import result_headline
from triplescope.workspace.rows import Row, Span, width_of
from triplescope.workspace.session_state import State

_TAB_WIDTH = 9


def tabs_row(state: State, editor: Editor, width: int, *, is_live: bool) -> Row:
    numbers = list(state.tabs)
    room = max((width - 18) // _TAB_WIDTH, 1)
    first = max(0, min(numbers.index(state.tab_number) - room // 2, len(numbers) - room))
    spans = [Span("‹", "muted", action=f"query('select_tab', {numbers[first - 1]})")] if first else []
    for number in numbers[first : first + room]:
        tab, is_shown = state.tabs[number], number == state.tab_number
        name = one_line(tab.name or f"query {number}", 24) + ("●" if tab.query and tab.query.running else "")
        spans.append(
            Span(
                f" {name} ",
                "chosen" if is_shown else "muted",
                action=f"query('select_tab', {number})",
                shrinks=True,
            )
        )
        spans += (
            [Span("× ", "chosen", action="query('close_tab')")]
            if is_shown and is_live and len(numbers) > 1
            else []
        )
    spans += [
        Span("›", "muted", action=f"query('select_tab', {number})") for number in numbers[first + room :][:1]
    ]
    spans += [Span(" + ", "accent", action="query('new_tab')")] if is_live else []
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
                    action="query('filter')",
                    shrinks=True,
                )
            )
        # The name of another source matters more than the time.
        headline = result_headline(result) if query.source == state.graph_name else result.size
        spans.append(Span(f" · {headline}", "muted", shrinks=True))
        spans.append(
            Span(" · partial", "warning")
            if result.partial
            else Span("" if result.omitted else " · complete", "muted", shrinks=True)
        )
        if query.plan:
            is_loose = any(join.matched < join.offered for join in query.plan.joins)
            word = "rows" if query.arrangement.plan else "plan"
            spans += [
                Span(" · ", "muted"),
                Span(word, "warning" if is_loose else "accent", action="query('plan')"),
            ]
        if query.diagnosis and not found_nothing(result):
            spans.append(Span(f" ⚠ {len(query.diagnosis.findings)}", "warning", action="query('doctor')"))
    if query and query.source != state.graph_name:
        spans.append(Span(one_line(f" · from {query.source}"), "warning", shrinks=True))
    elif query and editable(query.text) != editor.text:
        spans.append(Span(" · edited", "warning", shrinks=True))
    label, action = ("■ Cancel", "cancel") if query and query.running else ("▶ Run", "run_query")
    button = [Span(f" {label} ", "tab", action=action)] if is_live else []
    rule = "─" * (width - width_of([*spans, *button]) - 1 - len(button))
    return Row([*spans, Span(f" {rule}" if rule else "", "border")], button)
