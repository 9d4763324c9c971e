"""Moving the panes to what an agent's step touched."""

from contextlib import suppress

from triplescope.agent.debug import provenance
from triplescope.agent.debug.timeline import query_of
from triplescope.sessions import events as ev
from triplescope.tui.controller.base import Controller


async def select_step(controller: Controller, name: str, number: int) -> None:
    run = controller.state.runs[name]
    if (step := run.step(number)) is None:
        return
    node = hits = None
    with suppress(ValueError):  # A damaged reply shows nothing.
        node, hits = await provenance.node_of(run, step), provenance.hits_of(run, step)
    controller.save_draft()
    state, query = controller.state, query_of(step)
    tab, shown = state.step_tab
    if tab not in state.tabs or state.tabs[tab].text != shown:  # What the user has written is never replaced.
        tab = state.tab_number if not state.editor.strip() and not state.query else max(state.tabs) + 1
    controller.change_tabs(
        ev.StepSelected(
            name,
            number,
            tab if query else 0,
            query,
            provenance.class_of(run, step),
            ev.to_payload(hits) if hits else None,
            ev.to_payload(node) if node else None,
        )
    )
