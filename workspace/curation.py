"""Auditing, validating and comparing a workspace's sources, and keeping the results."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from triplescope.agent.settings import info_of
from triplescope.grounding.cards import store
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.audit import exemptions
from triplescope.grounding.curation.audit.custom import read_checks
from triplescope.grounding.curation.audit.operation import CHECKS, audit, user_checks
from triplescope.grounding.curation.comparison.operation import compare
from triplescope.grounding.curation.model import Audit, GraphDiff, Report, Validation, for_record, kind_of
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.curation.validation.operation import validate
from triplescope.grounding.model.spec import SourceSpec
from triplescope.sessions import events as ev
from triplescope.sessions.log import SessionWriter
from triplescope.workspace.cards import CardEditor
from triplescope.workspace.catalog import select
from triplescope.workspace.workspace import Workspace, session_header


class Curator:
    """`card` is the file that keeps dismissals; by default, the card of the workspace's sources."""

    def __init__(
        self,
        workspace: Workspace,
        card: Path | None = None,
        find: Callable[[str], list[SourceSpec]] | None = None,
    ) -> None:
        """`find` gives the source of a name. By default it is read as the workspace's own are."""
        self.workspace, self._find = workspace, find or self._like_own
        self._source = workspace.selected_source()
        self._card = card or store.CardStore(workspace.home.config).path_of(workspace.specs)
        self.on_progress = workspace.on_progress
        self.read: list[SourceSpec] = []
        """The shapes and earlier versions that were named, which no export may replace."""

    async def audit(self, checks: Sequence[Path] = (), baseline: Path | None = None) -> Audit:
        """`checks` are .rq files, or folders of them, besides those in the user's `checks` folder."""
        known = exemptions.read_baseline(baseline) if baseline else {}
        card = await asyncio.to_thread(store.load, self._card)
        graph = await self.workspace.finished_graph()
        places = [*user_checks(self.workspace.home.config), *checks]
        return await audit(graph, places, exemptions.dismissals_in(card), known, self.on_progress)

    async def dismiss(self, code: str, reason: str, subject: str = "", checks: Sequence[Path] = ()) -> None:
        """Of a whole finding, or of one subject's cases. `checks` are as for `audit`."""
        codes = [check.code for check in CHECKS]
        places = [*user_checks(self.workspace.home.config), *checks]
        codes += [
            check.code for check in read_checks(places, (await self.workspace.ready_graph()).prefixes, codes)
        ]
        if code not in codes:
            raise BadInput(
                f"No check is named “{one_line(code, 60)}”. An audit shows each finding's code in brackets."
            )
        dismissal = exemptions.Dismissal(code, reason, subject)
        await CardEditor(self.workspace, self._card).edit(
            lambda card: exemptions.with_dismissal(card, dismissal)
        )

    async def restore(self, code: str, subject: str = "") -> None:
        editor = CardEditor(self.workspace, self._card)
        await editor.edit(lambda card: exemptions.without_dismissal(card, code, subject))

    async def validate(self, shapes: Sequence[str], *, turtle: bool = False) -> Validation:
        """`shapes` are paths, URLs of files, or names in the catalog."""
        specs = [spec for name in shapes for spec in self._resolve(name)]
        # Whatever its name, a URL of shapes is a file.
        specs = [spec.changed(dump=True) if spec.is_endpoint else spec for spec in specs]
        return await validate(
            self._source, [s.changed(graphs=()) for s in specs], self._environment, turtle=turtle
        )

    async def compare(self, old: str, *, patch: bool = False) -> GraphDiff:
        """How the sources differ from `old`: another source, a git revision of theirs, or `REVISION:PATH`."""
        return await compare(
            old, self._source, self.workspace.specs, self._resolve, self._environment, patch=patch
        )

    def _resolve(self, name: str) -> list[SourceSpec]:
        self.read += (specs := self._find(name))
        return specs

    def _like_own(self, name: str) -> list[SourceSpec]:
        like = self.workspace.specs[0]
        return select(
            self.workspace.home, [name], lenient=like.lenient, contexts=like.contexts, fetch=like.fetch
        )

    def record(self, report: Report, session: Path) -> None:
        """Adds a report to a session file, which is started if there is none."""
        with closing(SessionWriter(session, session_header(kind_of(report)))) as writer:
            writer.on_failure = self.workspace.on_warning
            writer.append(ev.SourcesSelected(list(map(info_of, self.workspace.specs))))
            writer.append(ev.ReportMade(kind_of(report), ev.to_payload(for_record(report))))

    @property
    def _environment(self) -> Environment:
        return Environment(self.workspace.settings.limits, self.workspace.home.cache, self.on_progress)
