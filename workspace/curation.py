"""The curator of a workspace's sources, and keeping its reports."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from triplescope.agent.settings import info_of
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.curation.model import (
    KEPT_IN_GROUP,
    Audit,
    Report,
    for_record,
    kind_of,
)
from triplescope.grounding.curation.service import Curator
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.curation.worst import is_quick_to_audit
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.worker_messages import Progress
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionWriter, session_header
from triplescope.workspace.catalog import select
from triplescope.workspace.workspace import Workspace

_LONGEST_PATCH = 200_000


def curator_of(
    workspace: Workspace,
    card: Path | None = None,
    find: Callable[[str], list[SourceSpec]] | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Curator:
    """The curator of the selected sources.

    Without `find`, shapes and earlier versions are read with the same options as those sources.
    """
    source, home = workspace.selected_source(), workspace.home
    first = workspace.specs[0]

    def find_alike(name: str) -> list[SourceSpec]:
        return select(home, [name], lenient=first.lenient, contexts=first.contexts, fetch=first.fetch)

    environment = Environment(workspace.settings.limits, home.cache, on_progress or workspace.on_progress)
    return Curator(
        source, workspace.specs, workspace.finished_graph, find or find_alike, environment, home.config, card
    )


async def audit_if_quick(
    workspace: Workspace, is_wanted: bool | None, card: Path | None = None, *, notes: list[str] | None = None
) -> Audit | None:
    """An audit to go with a schema, a card or an overview, without files and lines.

    Unless asked for, it never fails. With `notes`, it is quiet, and adds a failure to them.
    """
    is_quiet = notes is not None
    if is_wanted is False:
        return None
    try:
        if not is_wanted and (
            workspace.source.is_remote or not is_quick_to_audit(await workspace.finished_graph())
        ):
            if not is_quiet:
                workspace.on_warning("Not audited. --audit adds the findings.")
            return None
        curator = curator_of(workspace, card, on_progress=(lambda _: None) if is_quiet else None)
        curator.shown = 0
        return await curator.audit()
    except GroundingError as error:
        if is_wanted:
            raise
        tell = workspace.on_warning if notes is None else notes.append
        tell(f"Not audited. {error}")
        return None


def report_event(report: Report) -> ev.ReportMade:
    return ev.ReportMade(kind_of(report), ev.to_payload(for_record(report)))


def patch_event(audit: Audit) -> ev.PatchMade:
    """For a reader. The text of a file in UTF-16 cannot be shown, but the saved patch has it."""
    text = audit.diff.decode(errors="replace")
    verdict = "Tried on a copy: exactly the intended triples change." if text else "It is empty."
    if len(text) > _LONGEST_PATCH:
        verdict += " Only its start is shown."
    return ev.PatchMade(verdict, text[:_LONGEST_PATCH], audit.left_out[:KEPT_IN_GROUP])


def record_report(workspace: Workspace, report: Report, session: Path) -> None:
    """Adds a report to a session file, which is started if there is none."""
    with closing(SessionWriter(session, session_header(kind_of(report)))) as writer:
        writer.on_failure = workspace.on_warning
        writer.append(ev.SourcesSelected(list(map(info_of, workspace.specs))))
        writer.append(report_event(report))
        if isinstance(report, Audit) and report.patch:
            writer.append(patch_event(report))
