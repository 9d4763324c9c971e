"""A run's timeline, as three bars: the steps, their phases, and how full the context was."""

from collections.abc import Sequence

from agent.debugging.timeline import Moment
from tui.widgets.rows import Row, Span

PHASE_ROLES = {
    "brief": "muted",
    "search": "class",
    "explore": "property",
    "execute": "keyword",
    "none": "error",
}
_LEVELS = "▁▂▃▄▅▆▇█"
_LABEL, _WIDE_CELL, _NARROW_CELL = 8, 10, 5
_NEARLY_FULL = 0.8


def timeline_rows(moments: Sequence[Moment], current: int, width: int) -> list[Row]:
    cell = _WIDE_CELL if len(moments) * _WIDE_CELL + _LABEL <= width else _NARROW_CELL
    room = max((width - _LABEL) // cell, 1)
    first = max(min(current - room // 2, len(moments) - room), 0)
    lines = [[Span(f"{label:<{_LABEL}}", "muted")] for label in ("step", "phase", "context")]
    for place, moment in enumerate(moments[first : first + room], start=first):
        for line, (text, role) in zip(
            lines, _cells(moment, place == current, cell == _WIDE_CELL), strict=True
        ):
            line += [Span(f"{text:<{cell - 1}}"[: cell - 1], role, action=f"go({place})"), Span(" ")]
    return [Row(line) for line in lines]


def _cells(moment: Moment, is_current: bool, is_wide: bool) -> list[tuple[str, str]]:
    step, share = moment.step, moment.context_share
    failed = bool(step.outcome and step.outcome.failed)
    mark = "↺" if moment.repeats else "!" if failed else "∅" if step.found_nothing else ""
    role = "tab" if is_current else "error" if failed else "warning" if mark else "text"
    fullness = (
        ""
        if share is None
        else _LEVELS[min(int(share * len(_LEVELS)), len(_LEVELS) - 1)] + " " * is_wide + f"{share:.0%}"
    )
    return [
        (f"{step.number}{' ' * is_wide}{mark}", role),
        (moment.phase, PHASE_ROLES[moment.phase]),
        (fullness, "warning" if share and share > _NEARLY_FULL else "muted"),
    ]
