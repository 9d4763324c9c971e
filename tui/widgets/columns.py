"""Two lists of rows, side by side."""

from collections.abc import Sequence
from itertools import zip_longest

from tui.widgets.rows import Row, Span, cropped, width_of

_RULE = " │ "


def half_of(width: int) -> int:
    return max((width - len(_RULE)) // 2, 8)


def side_by_side(left: Sequence[Row], right: Sequence[Row], width: int, key: str = "") -> list[Row]:
    half = half_of(width)

    def cell(row: Row | None) -> list[Span]:
        spans = [Span(" " * row.indent), *(span._replace(shrinks=False) for span in row.spans)] if row else []
        spans = cropped(spans, half) if width_of(spans) > half else spans
        return [*spans, Span(" " * (half - width_of(spans)))]

    return [
        Row([*cell(ours), Span(_RULE, "border"), *cell(theirs)], key=key and f"{key}:{number}")
        for number, (ours, theirs) in enumerate(zip_longest(left, right))
    ]
