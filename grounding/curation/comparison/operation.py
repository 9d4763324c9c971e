"""Comparing two sources."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.scratch import Scratch
from triplescope.grounding.common.text import one_line, well_formed
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.connect import connect
from triplescope.grounding.curation import inputs
from triplescope.grounding.curation.comparison.revisions import checked_out
from triplescope.grounding.curation.model import GraphDiff
from triplescope.grounding.curation.tasks import Environment, run_task
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.worker_messages import Input, Job
from triplescope.grounding.sources.base import Source


class CompareTask(msgspec.Struct):
    old: Job
    new: Job
    languages: str
    wants_patch: bool
    namespace: str


async def compare(
    old: str,
    new: Source,
    specs: Sequence[SourceSpec],
    resolve: Callable[[str], Sequence[SourceSpec]],
    env: Environment,
    *,
    patch: bool = False,
    namespace: str = "",
) -> GraphDiff:
    """How `new` differs from `old`, which is a source that `resolve` finds, or else a git revision."""
    with Scratch() as folder:
        earlier, is_revision = await _specs_of(old, specs, resolve, folder / "revision")
        async with _opened(earlier, env, is_kept=not is_revision) as before:
            older = await _job(before, folder / "old", env)
            if is_revision:
                older = replace(older, inputs=[replace(origin, name=old) for origin in older.inputs])
            newer = await _job(new, folder / "new", env)
            task = CompareTask(older, newer, str(new.languages), patch, well_formed(namespace))
            found = await run_task("comparison.worker", task, GraphDiff, folder, env)
    return replace(
        found,
        old=one_line(old) if is_revision else _name(earlier, specs),
        source=_name(specs, earlier),
        gaps=[*found.gaps, *inputs.old_copies(before, new)],
    )


def _name(specs: Sequence[SourceSpec], others: Sequence[SourceSpec]) -> str:
    """A name for one version. Where both versions have the same file name, it includes the folder."""

    def name(spec: SourceSpec) -> str:
        if spec.kind != "file" or spec.is_stream:
            return spec.name
        is_shared = any(other.path.name == spec.path.name for other in others if other.path.is_absolute())
        return f"{spec.path.parent.name}/{spec.path.name}" if is_shared else spec.path.name

    return one_line(" + ".join(map(name, specs)))


async def _specs_of(
    old: str, newer: Sequence[SourceSpec], resolve: Callable[[str], Sequence[SourceSpec]], folder: Path
) -> tuple[Sequence[SourceSpec], bool]:
    try:
        return resolve(old), False
    except BadInput as error:
        if is_url(old):
            raise
        is_one_file = len(newer) == 1 and newer[0].kind == "file" and not newer[0].is_stream
        if not (copy := await checked_out(old, newer[0].path if is_one_file else None, folder)):
            raise BadInput(
                f"{error} Nor is it a revision of a git repository that holds the graph."
            ) from None
    like = newer[0] if is_one_file else SourceSpec("", "")
    return [replace(like, name="revision", location=str(copy))], True


@asynccontextmanager
async def _opened(specs: Sequence[SourceSpec], env: Environment, *, is_kept: bool) -> AsyncIterator[Source]:
    source = connect(specs, env.limits, env.cache if is_kept else None)
    source.on_progress = env.on_progress
    try:
        yield source
    finally:
        await source.close()


async def _job(source: Source, folder: Path, env: Environment) -> Job:
    """The source's own job, whose columnar form may be in the cache; or else one in a new `folder`."""
    if len(source.parts) == 1 and (job := await source.parts[0].job()):
        return job
    folder.mkdir()
    return Job(await _inputs(source, folder, env), "", str(folder), "", env.limits.memory_mb)


async def _inputs(source: Source, stem: Path, env: Environment) -> list[Input]:
    found = []
    for number, part in enumerate(source.parts):
        if files := await part.inputs():
            found += files
        elif isinstance(triples := await inputs.whole(part, env), str):
            raise BadInput(
                f"{part.name} cannot be fetched whole, as {triples}. Compare a dump of it instead."
            )
        else:
            found.append(await inputs.saved(part, triples, stem.with_suffix(f".{number}.nt")))
    return found
