"""Making an audit, a validation or a comparison for a model, which may name only what the user offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from triplescope.grounding.cards import store
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.curation.audit.exemptions import dismissals_in
from triplescope.grounding.curation.audit.operation import audit, user_checks
from triplescope.grounding.curation.comparison.operation import compare
from triplescope.grounding.curation.model import Audit, GraphDiff, Validation
from triplescope.grounding.curation.tasks import Environment, task_folder
from triplescope.grounding.curation.validation.operation import validate
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.spec import SourceSpec, spec_for


@dataclass(frozen=True)
class ReportMaker:
    graph: Graph
    specs: Sequence[SourceSpec]
    catalog: Mapping[str, SourceSpec]
    config: Path | None
    cache: Path | None

    async def audit(self) -> Audit:
        card = store.load(store.CardStore(self.config).path_of(self.specs)) if self.config else None
        return await audit(self.graph, user_checks(self.config), dismissals_in(card))

    async def validate(self, shapes: str) -> Validation:
        if "shacl#" not in shapes:
            return await validate(self.graph.source, self._offered(shapes), self._environment)
        with task_folder() as folder:
            (file := folder / "shapes.ttl").write_text(shapes, encoding="utf-8")
            return await validate(self.graph.source, [spec_for(str(file))], self._environment)

    async def compare(self, old: str) -> GraphDiff:
        if ":" in old and not self._listed(old):  # A URL, or REVISION:PATH, could lead anywhere.
            raise BadInput(self._refusal(old))
        return await compare(old, self.graph.source, self.specs, self._offered, self._environment)

    @property
    def _environment(self) -> Environment:
        return Environment(self.graph.source.parts[0].limits, self.cache)

    def _listed(self, name: str) -> list[SourceSpec]:
        return [spec for spec in self.catalog.values() if name in (spec.name, spec.public_location)][:1]

    def _offered(self, name: str) -> list[SourceSpec]:
        """A source of the catalog, or a file in the folder of one that is being checked."""
        if listed := self._listed(name):
            return listed
        files = (spec for spec in self.specs if spec.kind == "file" and not spec.is_stream)
        for like in files if not is_url(name) and "\0" not in name and len(name) < 1_000 else ():
            folder = like.path.resolve().parent
            for path in ((folder / name).resolve(), Path(name).resolve()):
                if path.is_relative_to(folder) and path.exists():
                    return [spec_for(str(path)).changed(lenient=like.lenient, contexts=like.contexts)]
        raise BadInput(self._refusal(name))

    def _refusal(self, name: str) -> str:
        return f"“{one_line(name, 80)}” is not in the catalog, nor a file in the graph's own folder."
