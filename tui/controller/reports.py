"""Making an audit, a validation or a comparison in the app."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.curation.model import Audit, Report
from triplescope.grounding.model.worker_messages import Progress
from triplescope.sessions.events import LinesFound, to_payload
from triplescope.tui.controller.base import Controller
from triplescope.workspace.session_state import FINDINGS_SECTION
from triplescope.workspace.workspace import Workspace

if TYPE_CHECKING:
    from triplescope.grounding.curation.service import Curator

Work = Callable[["Curator"], Awaitable[Report]]
AUDITING = "Auditing…"


def audit(curator: "Curator") -> Awaitable[Report]:
    return curator.audit()


async def make_report(
    controller: Controller,
    workspace: Workspace,
    work: Work,
    again: tuple[str, Work],
    on_progress: Callable[[Progress], None] | None = None,
) -> None:
    """Does the work, and records its report. `again` is the status and the work of “Run again”."""
    from triplescope.workspace.curation import curator_of, report_event  # It loads the YAML library.

    async with AsyncExitStack() as stack:
        if await workspace.source.changed_files():  # A curator edits the file, and then looks again.
            workspace = await stack.enter_async_context(workspace.reopened())
        curator = curator_of(workspace, on_progress=on_progress)
        report = await work(curator)
    curation = controller.state.transient.curation
    curation.whole, curation.inputs, curation.work = report, curator.inputs, again
    controller.emit(report_event(report))


async def make_patch(controller: Controller, workspace: Workspace) -> Audit:
    """The latest audit with a patch of the chosen fixes, which is recorded."""
    from triplescope.workspace.curation import curator_of, patch_event

    if not isinstance(controller.state.transient.curation.whole, Audit):  # A session keeps only part of it.
        await make_report(controller, workspace, audit, (AUDITING, audit))
    whole = controller.state.transient.curation.whole
    assert isinstance(whole, Audit)
    patched = await curator_of(workspace).patched(whole, controller.state.fix_choices)
    controller.emit(patch_event(patched))
    return patched


async def find_lines(controller: Controller, workspace: Workspace, *, reads_again: bool = False) -> bool:
    """Records where the open node's links are written. False if the user has moved on meanwhile."""
    from triplescope.workspace.curation import curator_of

    visit = controller.state.visit
    assert visit and visit.node
    node = await workspace.neighbours(visit.term) if reads_again else visit.node
    node = await curator_of(workspace).locate(node)
    if controller.state.visit is not visit:
        return False
    controller.emit(LinesFound(to_payload(node)))
    return True


async def audit_for_schema_pane(controller: Controller, workspace: Workspace) -> None:
    try:
        await make_report(controller, workspace, audit, (AUDITING, audit))
    except GroundingError as error:
        controller.on_notice(str(error), "error")
        controller.fold("schema", FINDINGS_SECTION, False)  # Unfolding it tries again.
