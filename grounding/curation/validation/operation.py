"""Validating a source against shapes."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.connect import connect
from triplescope.grounding.curation import inputs
from triplescope.grounding.curation.model import Validation
from triplescope.grounding.curation.tasks import Environment, run_task, task_folder
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.worker_messages import Input
from triplescope.grounding.sources.base import EngineSource, Source

_WORKER = "validation.worker"


class ValidateTask(msgspec.Struct):
    shapes: list[Input]
    name: str
    """The name of the shapes, for messages."""
    data: list[Input] = []
    """The graph to validate. If it is empty, the worker replies with the shapes' `Targets`."""
    only: list[str] | None = None
    """The focus nodes whose results count, if the data is a sample."""
    languages: str = "en"
    wants_turtle: bool = False


class Targets(msgspec.Struct):
    patterns: list[str]
    """SPARQL that binds `?node` to focus nodes."""


async def validate(
    source: Source, shapes: Sequence[SourceSpec], env: Environment, *, turtle: bool = False
) -> Validation:
    if not shapes or any(spec.is_endpoint for spec in shapes):
        raise BadInput("The shapes must be a file, a folder or a dump. Save them to a file.")
    name = one_line(" + ".join(spec.path.name if spec.kind == "file" else spec.name for spec in shapes))
    held = connect(shapes, env.limits, env.cache)
    try:
        with task_folder() as folder:
            task = ValidateTask(await held.parts[0].inputs(), name)
            data, gaps = list[Input](), list[str]()
            only: list[str] | None = None
            for number, part in enumerate(source.parts):
                if files := await part.inputs():
                    data += files
                    continue
                file, nodes, gap = await _fetched(part, task, folder / f"fetched-{number}.nt", env)
                data.append(file)
                gaps.append(gap)
                only = only if nodes is None else [*(only or ()), *nodes]
            task = replace(task, data=data, only=only, languages=str(source.languages), wants_turtle=turtle)
            found = await run_task(_WORKER, task, Validation, folder, env)
    finally:
        await held.close()
    return replace(found, source=source.name, gaps=[*gaps, *found.gaps])


async def _fetched(
    endpoint: EngineSource, task: ValidateTask, file: Path, env: Environment
) -> tuple[Input, set[str] | None, str]:
    """Saves an endpoint's triples. Returns the file, the focus nodes if it is a sample, and a caveat."""
    targets = await run_task(_WORKER, task, Targets, file.parent, env)  # Bad shapes cost it no request.
    triples = await inputs.whole(endpoint, env)
    if not isinstance(triples, str):
        gap = (
            f"This is partial: it covers the {counted(len(triples), 'triple')} that {endpoint.name} "
            "gave, and an "
            "endpoint may hold back or infer some. Validate a dump for a full verdict."
        )
        return await inputs.saved(endpoint, triples, file), None, gap
    sample = await inputs.sample(endpoint, targets.patterns, env)
    gap = (
        f"This is partial: {endpoint.name} cannot be fetched whole, as {triples}. It covers "
        f"{counted(len(sample.nodes), 'focus node')} with their neighbours, so a constraint that "
        "looks further, or "
        "at incoming links, may be misjudged."
    )
    return await inputs.saved(endpoint, sample.triples, file), sample.nodes, gap
