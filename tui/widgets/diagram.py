"""A box with the links that come into it drawn above, and those that leave it below."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from triplescope.workspace.rows import Row, Span, clipped, width_of

_INDENT = 4
_MAX_WIDTH = 72


class Arrow(NamedTuple):
    label: Span
    other: Span
    figure: str


def diagram(
    centre: Span, incoming: Sequence[Arrow], outgoing: Sequence[Arrow], width: int, key: str
) -> Iterator[Row]:
    arrows = [*incoming, *outgoing]
    room = min(width, _MAX_WIDTH) - _INDENT - max(len(arrow.figure) for arrow in arrows) - 10
    label_width = min(max(width_of([arrow.label]) for arrow in arrows), room * 11 // 20)
    other_width = room - label_width

    def line(text: str) -> Span:
        return Span(text, "muted")

    def shaft(arrow: Arrow, corner: str, tip: str, number: int) -> Row:
        label = arrow.label._replace(text=clipped(arrow.label.text, label_width), shrinks=False)
        other = arrow.other._replace(text=clipped(arrow.other.text, other_width), shrinks=False)
        spans = [
            line(f" {corner}─ "),
            label,
            line(f" {'─' * (label_width - width_of([label]))}─{tip} "),
            other,
        ]
        return Row([*spans, Span(f" {arrow.figure}", "muted")], key=f"{key} {tip} {number}", indent=_INDENT)

    for number, arrow in enumerate(incoming):
        yield shaft(arrow, "├" if number else "╭", "◀", number)
    name = centre._replace(text=clipped(centre.text, max(width - _INDENT - 4, 1)), shrinks=False)
    rule = "─" * (width_of([name]) + 1)
    yield Row([Span(f"╭{'▼' if incoming else '─'}{rule}╮", "accent")], indent=_INDENT)
    yield Row([Span("│ ", "accent"), name, Span(" │", "accent")], indent=_INDENT)
    yield Row([Span(f"╰{'┬' if outgoing else '─'}{rule}╯", "accent")], indent=_INDENT)
    for number, arrow in enumerate(outgoing, start=1):
        yield shaft(arrow, "╰" if number == len(outgoing) else "├", "▶", number)
