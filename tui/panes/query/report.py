"""The doctor's report: its findings, the repair as a diff, and the rows after each part."""

from collections.abc import Iterator

from grounding.figures import show_count
from grounding.prefixes import Prefixes
from grounding.text import one_line
from tui.model.state import QueryRun
from tui.widgets.highlight import linked_spans, sparql_spans
from tui.widgets.rows import Row, Span, cropped, message, wrapped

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
        from grounding.doctor.describe import diff_lines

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
