"""The overview of a workspace's sources."""

from msgspec.structs import replace

from triplescope.grounding.curation.worst import with_findings
from triplescope.grounding.model.overview import Overview
from triplescope.grounding.overview.details import read_overview
from triplescope.workspace.curation import audit_if_quick
from triplescope.workspace.workspace import Workspace


async def overview_of(workspace: Workspace, *, audit: bool | None = None) -> Overview:
    """Unless `audit` says otherwise, only small files are audited."""
    overview = await read_overview(await workspace.finished_graph())
    return await audited(workspace, overview, audit=audit)


async def audited(workspace: Workspace, overview: Overview, *, audit: bool | None = None) -> Overview:
    """An audit that was not asked for never costs the user the overview."""
    notes = list(overview.notes)
    found = await audit_if_quick(workspace, audit, notes=notes)
    return replace(overview, notes=notes) if found is None else with_findings(overview, found)
