"""The lines around the panes: the title or tabs, the status line and the keys."""

from collections.abc import Callable, Sequence

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri
from triplescope.tui.keys import ACTIONS
from triplescope.tui.layout import ARRANGEMENTS
from triplescope.workspace.rows import Row, Span, clipped_in_middle, width_of
from triplescope.workspace.session_state import PLACES, WHOLE_GRAPH, State

_USES = {
    "overview": "what the graph is",
    "sources": "add one",
    "schema": "all classes",
    "search": "find a thing",
    "query": "write SPARQL",
    "paths": "follow links",
    "agent": "ask in words",
}


def title_row(state: State, width: int, arrangement: str, *, tabs_at: str | None) -> Row:
    """The top line. With `tabs_at`, only that pane is shown, and tabs lead to the others."""
    status = state.statuses.get(WHOLE_GRAPH)
    size = Span(status.size_in_words if status and status.state == "ready" else "", "muted")
    if status and status.state != "ready":
        size = Span("failed", "error") if status.state == "failed" else Span("loading…", "warning")
    name = Span(one_line(state.graph_name) or "no source", shrinks=True)
    if tabs_at is None:
        layouts = [
            Span(f" {one.title()} ", "tab" if one == arrangement else "muted", action=f"use_layout('{one}')")
            for one in ARRANGEMENTS
        ]
        return Row([Span("Triplescope", "key"), Span("  "), name, Span("  "), size], layouts)
    busy = {"query": bool(state.query and state.query.running), "agent": state.open_run is not None}
    tabs = [
        Span(
            f" {pane.title()}{'●' if busy.get(pane) else ' '}",
            "tab" if pane == tabs_at else "muted",
            action=f"go_to('{pane}')",
        )
        for pane in PLACES
    ]
    if any(source.kind == "demo" for source in state.selected):
        name = Span("synthetic demo", shrinks=True)
    room = width - width_of(tabs) - 1
    if width_of([name, size]) + 2 <= room:
        return Row(tabs, [name, Span("  "), size])
    is_news = status and status.state != "ready"
    return Row(tabs, [size if is_news else name] if room >= 8 else [])


def dock_row(hidden: Sequence[str], lead: str, width: int) -> Row:
    """The panes that are not shown, each with its key and what it is for. `lead` is the key before that."""
    lines = []
    for has_uses in (True, False):
        spans = [Span(f"{lead} ", "key"), Span("then  ", "muted")] if lead else []
        for pane in hidden:
            action = f"go_to('{pane}')"
            spans += [
                Span(str(PLACES.index(pane)), "key", action=action),
                Span(f" {pane.title()}", action=action),
            ]
            spans += [Span(f" {_USES[pane]}" if has_uses else "", "muted", action=action), Span("   ")]
        lines.append(spans[:-1])
    return Row(next((line for line in lines if width_of(line) <= width), lines[-1]))


def status_row(term: Term | None, hint: str, prefixes: Prefixes, width: int) -> Row:
    if term is None:
        return Row([Span(one_line(hint, 500), "muted", shrinks=True)])
    if not term.is_iri:
        kind = (
            f"@{term.language}"
            if term.language
            else prefixes.write(iri(term.datatype))
            if term.datatype
            else ""
        )
        tail = Span(
            one_line(kind or {"literal": "string", "bnode": "blank node"}.get(term.kind, term.kind)), "muted"
        )
        return Row([Span(one_line(term.value, 500), "literal", shrinks=True)], [tail])
    full, short = one_line(term.value, 2_000), one_line(prefixes.shorten(term.value), 2_000)
    full = clipped_in_middle(full, width)
    fits = short != term.value and len(full) + len(short) + 2 <= width
    return Row([Span(full, "entity", shrinks=True)], [Span(short, "muted")] if fits else [])


def keys_row(here: Sequence[str], always: Sequence[str], key_for: Callable[[str], str], width: int) -> Row:
    """As many keys as fit whole. Of `always`, the last ones are kept longest."""
    working = {name: key_for(name) for name in (*here, *always)}

    def spans(names: Sequence[str]) -> list[Span]:
        parts = []
        for name in names:
            key, shown = ACTIONS[name], working[name]
            action = f"focused.{key.command}" if name in ("choose", "toggle") else key.command
            if shown:
                parts += [Span("  "), Span(shown, "key", action=action), Span(f" {key.label}", action=action)]
        return parts[1:]

    left, right = list(here), list(always)
    while (left or right) and width_of([*spans(left), *spans(right)]) + 2 > width:
        if len(right) > 2 or not left:
            right.pop(0)
        else:
            left.pop()
    return Row(spans(left), spans(right))
