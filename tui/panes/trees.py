"""Draws a hierarchy in the Schema pane, from its top."""

from collections.abc import Callable, Iterator, Sequence

from triplescope.grounding.schema.hierarchy import Tree
from triplescope.workspace.rows import Row, Span
from triplescope.workspace.session_state import State

_MAX_DEPTH = 30
_SHOWN = 200
"""Of the nodes at one place, until the rest is unfolded."""


class TreeRows:
    def __init__(
        self,
        state: State,
        tree: Tree,
        key: str,
        named: Callable[[str], list[Span]],
        figure: Callable[[str], list[Span]],
        order: Callable[[str], tuple[object, ...]] | None = None,
    ) -> None:
        self._state, self._tree, self._key = state, tree, key
        self._named, self._figure, self._order = named, figure, order
        self.drawn: list[str] = []

    def all(self) -> Iterator[Row]:
        return self._level(self._tree.roots, ())

    def _level(self, nodes: Sequence[str], above: tuple[str, ...]) -> Iterator[Row]:
        indent, more = 2 * len(above) + 2, " ".join((self._key, *above, "more"))
        is_whole = len(nodes) <= _SHOWN or self._state.is_open("schema", more)
        self.drawn += (shown := nodes if is_whole else nodes[:_SHOWN])
        for node in sorted(shown, key=self._order) if above and self._order else shown:
            key, children = " ".join((self._key, *above, node)), self._tree.children.get(node, [])
            can_open = children and node not in above and len(above) < _MAX_DEPTH
            is_open = self._state.is_open("schema", key) if can_open else None
            cycle = [Span(" ↺ cycle", "warning")] if self._tree.is_on_cycle(node) else []
            marker_room = 2 if is_open is None else 0
            yield Row([*self._named(node), *cycle], self._figure(node), key, indent + marker_room, is_open)
            yield from self._level(children, (*above, node)) if is_open else ()
        if len(nodes) > _SHOWN:
            yield Row(
                [Span("fewer" if is_whole else f"{len(nodes) - _SHOWN:,} more", "muted")],
                (),
                more,
                indent,
                is_whole,
            )
