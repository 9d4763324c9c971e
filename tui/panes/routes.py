"""The routes between two terms, as rows of the Paths pane."""

from collections.abc import Iterator

from triplescope.grounding.common.text import counted, show_count
from triplescope.grounding.model.paths import Route, Routes, Tick
from triplescope.grounding.paths.describe import no_route, quantifier_of
from triplescope.workspace.rows import (
    Row,
    Span,
    iri_span,
    message,
)
from triplescope.workspace.session_state import State, Visit


def tick_box(is_ticked: bool) -> Span:
    return Span("■" if is_ticked else "□", "accent" if is_ticked else "border", action="tick")


class RouteRows:
    def __init__(self, visit: Visit, state: State, width: int) -> None:
        self._state, self._found = state, visit.routes
        self._labels = (state.summary.labels() if state.summary else {}) | (
            visit.routes.labels if visit.routes else {}
        )
        self.ticks: dict[str, Tick] = {}
        self.routes: dict[str, Route] = {}
        """The route that each row belongs to."""
        ends = [
            Span("Routes ", "title"),
            self._stop(visit.term.value),
            Span(" to ", "muted"),
            self._stop(visit.goal),
        ]
        self.rows = [Row(ends, key="ends"), *(message(visit.error, width, "error") if visit.error else ())]
        if found := visit.routes:
            self.rows += message(f"Partial: {found.partial}.", width, "warning") if found.partial else []
            self.rows += [] if found.routes else message(no_route(found), width)
            for number, route in enumerate(found.routes, start=1):
                route_rows = list(self._route(found, route, number))
                self.routes |= dict.fromkeys((row.key for row in route_rows), route)
                self.rows += route_rows

    def _stop(self, node: str) -> Span:
        if not node:
            return Span("untyped node", "muted")
        role = "class" if self._found and node in self._found.classes else "entity"
        return iri_span(node, self._state.prefixes, role, self._labels.get(node, ""))

    def _property(self, value: str) -> Span:
        return iri_span(value, self._state.prefixes, "property", self._labels.get(value, ""))

    def _route(self, found: Routes, route: Route, number: int) -> Iterator[Row]:
        key = f"route {found.start} {found.end} {number}"
        support = (
            [Span(f"{show_count(route.matches, route.basis)} in the data", "muted")] if found.classes else []
        )
        title = Span(
            f"{number}. {counted(len(route.hops), 'link')}", "title", action="screen.do('path_query')"
        )
        yield Row(
            [title],
            support,
            key,
            hint="Enter opens this route as a query; unfold a stop to tick its properties",
        )
        leads = [
            [],
            *(
                [
                    Span("← ", "warning") if h.incoming else Span("→ ", "muted"),
                    self._property(h.property),
                    Span(f" {quantifier_of(h)}" if h.restriction else "  ", "muted"),
                ]
                for h in route.hops
            ),
        ]
        for place, node in enumerate([found.start, *(hop.node for hop in route.hops)]):
            properties, stop_key = found.properties.get(node, []), f"{key} {place}"
            is_open = self._state.is_open("paths", stop_key) if properties else None
            yield Row(
                [*leads[place], self._stop(node)], key=stop_key, indent=1 if properties else 3, fold=is_open
            )
            for value in properties if is_open else ():
                tick = self.ticks[f"{stop_key} {value}"] = (node, value, False)
                box = tick_box(tick in self._state.ticks)
                yield Row([box, Span(" "), self._property(value)], key=f"{stop_key} {value}", indent=5)
