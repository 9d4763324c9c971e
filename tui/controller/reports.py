"""Making an audit, a validation or a comparison in the app."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.curation.model import Report
from triplescope.grounding.model.worker_messages import Progress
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


async def audit_for_schema_pane(controller: Controller, workspace: Workspace) -> None:
    try:
        await make_report(controller, workspace, audit, (AUDITING, audit))
    except GroundingError as error:
        controller.on_notice(str(error), "error")
        controller.fold("schema", FINDINGS_SECTION, False)  # Unfolding it tries again.
