"""The overview of a workspace's sources."""

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.curation.worst import is_quick_to_audit, with_findings
from triplescope.grounding.model.overview import Overview
from triplescope.grounding.overview.details import read_overview
from triplescope.workspace.curation import curator_of
from triplescope.workspace.workspace import Workspace


async def overview_of(workspace: Workspace, *, audit: bool | None = None) -> Overview:
    """Unless `audit` says otherwise, only small files are audited."""
    overview = await read_overview(await workspace.finished_graph())
    return await audited(workspace, overview, audit=audit)


async def audited(workspace: Workspace, overview: Overview, *, audit: bool | None = None) -> Overview:
    """An audit that was not asked for never costs the user the overview."""
    if not (is_quick_to_audit(workspace.graph) if audit is None else audit):
        return overview
    curator = curator_of(workspace, on_progress=lambda progress: None)
    curator.shown = 0
    try:
        return with_findings(overview, await curator.audit())
    except GroundingError as error:
        if audit:
            raise
        return replace(overview, notes=[*overview.notes, f"Not audited. {error}"])
