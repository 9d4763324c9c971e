"""Which of the workbench's actions would do something now."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from triplescope.grounding.model.terms import is_writable_iri
from triplescope.tui.debugger.availability import can_debug

if TYPE_CHECKING:
    from triplescope.tui.workbench import Workbench


def is_available(screen: "Workbench", action: str, parameters: tuple[object, ...]) -> bool:
    if action == "query":
        return screen.editor.can(str(parameters[0]))
    if action == "debug":
        return can_debug(screen.agent, str(parameters[0]), is_editing=screen.editor.editor.has_focus)
    state, in_paths = screen.controller.state, screen.pane is screen.paths

    def on_iri() -> bool:
        term = screen.pane.term
        return term is not None and term.is_iri and is_writable_iri(term.value)

    while_live: dict[str, Callable[[], object]] = {
        **dict.fromkeys(("open_term", "insert_term"), lambda: screen.pane.term),
        **dict.fromkeys(
            ("remove_source", "reload_source"),
            lambda: screen.pane is screen.sources and screen.sources.source_name,
        ),
        **dict.fromkeys(("run_query", "add_source"), lambda: True),
        "history": lambda: 0 <= state.position + int(str(parameters[0])) < len(state.visits),
        "find_routes": lambda: state.visit and state.visit.term.is_iri and on_iri(),
        "tick": lambda: in_paths and screen.paths.tickable,
        "take_path": lambda: in_paths and screen.paths.has_path,
        "pin_term": on_iri,
        "card": lambda: (
            state.selected
            and {"card": True, "card_example": screen.editor.editor.text.strip(), "card_note": on_iri()}[
                str(parameters[0])
            ]
        ),
        "new_conversation": lambda: state.conversation or state.pinned,
        "take_query": lambda: screen.agent.sparql and not screen.can("give_query"),
    }
    if action in while_live:
        return screen.controller.is_live and bool(while_live[action]())
    if action == "copy_term":
        return screen.pane.term is not None
    return True
