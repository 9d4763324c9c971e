"""Auditing, validating and comparing a graph. The commands, the app, the tools and the API all use this."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding import lookup
from triplescope.grounding.cards import store
from triplescope.grounding.cards.model import Card
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.curation.audit import exemptions, review
from triplescope.grounding.curation.audit.custom import read_checks
from triplescope.grounding.curation.audit.operation import CHECKS, audit, user_checks
from triplescope.grounding.curation.comparison.operation import compare
from triplescope.grounding.curation.duplicates.decisions import decisions_in
from triplescope.grounding.curation.duplicates.links import checked_link
from triplescope.grounding.curation.duplicates.operation import duplicates
from triplescope.grounding.curation.model import (
    NONE,
    VERDICTS,
    Audit,
    Choices,
    Duplicates,
    GraphDiff,
    Validation,
    Verdict,
)
from triplescope.grounding.curation.places.nodes import placed_node
from triplescope.grounding.curation.places.operation import placed_audit, placed_validation
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.curation.validation.operation import validate
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import HitKind
from triplescope.grounding.model.paths import Node
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.base import Source


@dataclass
class Curator:
    """Makes reports on one graph."""

    source: Source
    specs: Sequence[SourceSpec]
    summarised: Callable[[], Awaitable[Graph]]
    """Gives the source with its whole summary. An audit needs that, and so does a name."""
    find: Callable[[str], list[SourceSpec]]
    """Gives the shapes or the earlier version that a name stands for, or refuses it with BadInput."""
    environment: Environment
    config: Path | None = None
    """The user's folder, which has their own checks and their cards."""
    card: Path | None = None
    """The card that keeps dismissals, if it is not the one that `config` has for these sources."""
    inputs: list[SourceSpec] = field(default_factory=list)
    """All that `find` has given. No export may replace these."""
    shown: int | None = None
    """How many cases of each group will be shown, if not all. Only those get their file and line."""

    @property
    def card_path(self) -> Path | None:
        if self.card or not self.config:
            return self.card
        return store.CardStore(self.config).path_of(self.specs)

    async def audit(
        self,
        checks: Sequence[Path] = (),
        baseline: Path | None = None,
        *,
        patch: bool = False,
        only: Sequence[str] = (),
        skip: Sequence[str] = (),
        values: Mapping[str, str] = {},
    ) -> Audit:
        """`checks` are .rq files, or folders of them, besides those in the user's `checks` folder.

        `only` and `skip` choose among the fixes, by a check's code or a case's id. `values` are by id.
        """
        if patch:
            await self._files()
        known = exemptions.read_baseline(baseline) if baseline else {}
        card = await self._card()
        if self.source.is_remote:  # An earlier schema would hide an endpoint's new properties.
            graph = Graph(self.source, await self.source.summary(refresh=True))
        else:
            graph = await self.summarised()
        report = await audit(
            graph,
            [*user_checks(self.config), *checks],
            exemptions.dismissals_in(card),
            known,
            self.environment.on_progress,
            decisions_in(card),
        )
        if all(spec.graphs for spec in self.specs):
            report = replace(report, graphs=[name for spec in self.specs for name in spec.graphs])
        report = review.with_ids(report)
        choices = review.choices_for(report, only, skip, values, [check.code for check in CHECKS])
        report, folder = review.as_chosen(report, choices), Path.cwd() if patch else None
        return await placed_audit(report, self.source, self.environment, self.shown, folder)

    async def patched(self, report: Audit, choices: Choices) -> Audit:
        """The audit with a patch of the chosen fixes, for the current folder if that holds the files."""
        places = [path for name in await self._files() if (path := Path(name)).is_absolute()]
        folders = [(path if path.is_dir() else path.parent).resolve() for path in places]
        folder = Path.cwd()
        if not all(other.is_relative_to(folder) for other in folders):
            folder = Path(os.path.commonpath(folders))
        return await placed_audit(review.as_chosen(report, choices), self.source, self.environment, 0, folder)

    async def _files(self) -> list[str]:
        if files := [origin.path for part in self.source.parts for origin in await part.inputs()]:
            return files
        raise BadInput("A patch changes files, and an endpoint has none. Write the fixes to a .ru file.")

    async def locate(self, node: Node) -> Node:
        """The node, with the file and line of each of its links."""
        return await placed_node(node, self.source, self.environment)

    def require_check(self, code: str, checks: Sequence[Path], prefixes: Prefixes) -> None:
        """Raises BadInput unless an audit with these `checks` has one of that code."""
        built_in = [check.code for check in CHECKS]
        custom = read_checks([*user_checks(self.config), *checks], prefixes, built_in)
        if code not in (*built_in, *(check.code for check in custom)):
            raise BadInput(
                f"No check is named “{one_line(code, 60)}”. An audit shows each finding's code in brackets."
            )

    async def resolved(self, named: exemptions.Dismissal) -> exemptions.Dismissal:
        """The dismissal with IRIs in place of the user's names. A property or a class may be `none`."""

        async def iri_of(name: str, kind: HitKind | None) -> str:
            if not name or (kind and name == NONE):
                return name
            found = await lookup.resolve(graph := await self.summarised(), well_formed(name), kind)
            is_used = graph.summary.class_named(found) if kind == "class" else graph.uses(found)
            if kind and named.reason and not is_used:
                raise BadInput(f"Nothing has the {kind} {one_line(name)}. Name one of the audit's groups.")
            return found

        return named._replace(
            subject=await iri_of(named.subject, None),
            property=await iri_of(named.property, "property"),
            class_iri=await iri_of(named.class_iri, "class"),
        )

    async def duplicates(self, class_name: str = "", link: str = "") -> Duplicates:
        """Pairs that may be one thing, and the card's verdicts. `link` is for their export as Turtle."""
        checked_link(link)
        graph, decisions = await self.summarised(), decisions_in(await self._card())
        class_iri = await lookup.resolve(graph, well_formed(class_name), "class") if class_name else ""
        if class_iri and class_iri not in graph.summary.families():
            raise BadInput(f"Nothing has the class {one_line(class_name, 200)}. `schema` lists the classes.")
        return replace(await duplicates(graph, decisions, class_iri), link=link)

    async def pair(self, left: str, right: str, verdict: str) -> tuple[str, str, Verdict]:
        """The IRIs that two names stand for, and the verdict. Only an empty one may be on what is gone."""
        if (checked := next((one for one in VERDICTS if one == verdict), None)) is None:
            raise BadInput("The verdict must be same or different. An empty one takes it back.")
        graph = await self.summarised()
        one, other = [await lookup.resolve(graph, well_formed(name)) for name in (left, right)]
        for name in (one, other) if verdict else ():
            if not await lookup.occurs(graph, name):
                raise BadInput(f"<{one_line(name)}> is not in the graph. Check its spelling.")
        return one, other, checked

    async def _card(self) -> Card | None:
        return await asyncio.to_thread(store.load, self.card_path) if self.card_path else None

    async def validate(self, shapes: Sequence[str], *, turtle: bool = False, node: str = "") -> Validation:
        """With `turtle`, the result also has the standard's report. With `node`, only that one is checked."""
        focus = await lookup.resolve(await self.summarised(), node) if node else ""
        specs = [spec for name in shapes for spec in self._input(name)]
        # Whatever its name, a URL of shapes is a file.
        specs = [spec.changed(dump=True) if spec.is_endpoint else spec for spec in specs]
        whole_files = [spec.changed(graphs=()) for spec in specs]
        report = await validate(self.source, whole_files, self.environment, turtle=turtle, node=focus)
        return await placed_validation(report, self.source, self.environment, self.shown)

    async def compare(self, old: str, *, patch: bool = False, namespace: str = "") -> GraphDiff:
        """How the sources differ from `old`: another source, a git revision of theirs, or `REVISION:PATH`."""
        return await compare(
            old, self.source, self.specs, self._input, self.environment, patch=patch, namespace=namespace
        )

    def _input(self, name: str) -> list[SourceSpec]:
        specs = self.find(name)
        self.inputs += specs
        return specs
