"""Validating a source against shapes."""

import time
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput, SourceUnreachable
from triplescope.grounding.common.scratch import Scratch
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.connect import connect
from triplescope.grounding.curation import inputs
from triplescope.grounding.curation.model import Validation
from triplescope.grounding.curation.tasks import Environment, run_task
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.worker_messages import Input
from triplescope.grounding.sources.base import EngineSource, Source
from triplescope.grounding.sources.worker.child import MORE_MEMORY

MAX_RESULTS = 100_000
RUNNING_FILE = "running"
"""While a constraint's query runs, this file has the constraint's position."""
_WORKER = "validation.worker"


class ValidateTask(msgspec.Struct):
    shapes: list[Input]
    name: str
    """The name of the shapes, for messages."""
    data: list[Input] = []
    """The graph to validate. If it is empty, the worker replies with the shapes' `Targets`."""
    only: list[str] | None = None
    """The focus nodes to check, if not all."""
    languages: str = "en"
    wants_turtle: bool = False
    seconds: float = 60.0
    """The limit for each constraint's query."""
    too_costly: dict[int, str] = {}
    """The constraints to leave out, by position, with the limit that each passed."""


class Targets(msgspec.Struct):
    patterns: list[str]
    """SPARQL that binds `?node` to focus nodes."""


async def validate(
    source: Source, shapes: Sequence[SourceSpec], env: Environment, *, turtle: bool = False, node: str = ""
) -> Validation:
    """With `node`, an IRI, only that focus node is checked."""
    if not shapes or any(spec.is_endpoint for spec in shapes):
        raise BadInput("The shapes must be a file, a folder or a dump. Save them to a file.")
    name = one_line(" + ".join(spec.path.name if spec.kind == "file" else spec.name for spec in shapes))
    held = connect(shapes, env.limits, env.cache)
    try:
        with Scratch() as folder:
            task = ValidateTask(await held.parts[0].inputs(), name, only=[node] if node else None)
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
            task = replace(task, data=data, only=task.only or only, languages=str(source.languages))
            found = await _within_limits(replace(task, wants_turtle=turtle), folder, env)
    finally:
        await held.close()
    return replace(found, source=source.name, gaps=[*gaps, *found.gaps, *inputs.old_copies(source, held)])


async def _within_limits(task: ValidateTask, folder: Path, env: Environment) -> Validation:
    """A query that passes a limit ends the worker. A new one then runs all the other constraints."""
    task, running = replace(task, seconds=env.limits.seconds, too_costly={}), folder / RUNNING_FILE
    while True:
        try:
            return await run_task(_WORKER, task, Validation, folder, env)
        except SourceUnreachable:
            if not running.exists():
                raise
        is_late = time.time() - running.stat().st_mtime >= task.seconds
        task.too_costly[int(running.read_text())] = (
            f"its query took over {task.seconds:g} s. Simplify it, or raise --timeout"
            if is_late
            else f"its query needs more than {env.limits.memory_mb:,} MB. Simplify it, or {MORE_MEMORY}"
        )
        running.unlink()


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
    chosen = [f"VALUES ?node {{ {iri_ref(node)} }}" for node in task.only or ()]
    sample = await inputs.sample(endpoint, chosen or targets.patterns, env)
    gap = (
        f"This is partial: {endpoint.name} cannot be fetched whole, as {triples}. It covers "
        f"{counted(len(sample.nodes), 'focus node')} with their neighbours, so a constraint that "
        "looks further, or "
        "at incoming links, may be misjudged."
    )
    return await inputs.saved(endpoint, sample.triples, file), sample.nodes, gap
