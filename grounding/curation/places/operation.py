"""Giving a report's cases their file and line. It is done afterwards, so that loading pays nothing."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.cache import COLUMNS_FILE
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.scratch import Scratch
from triplescope.grounding.common.text import counted
from triplescope.grounding.curation.audit import fixes
from triplescope.grounding.curation.kept import Kept
from triplescope.grounding.curation.model import Audit, AuditFinding, Offender, Validation, Violation
from triplescope.grounding.curation.tasks import Environment, run_task
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.worker_messages import Input
from triplescope.grounding.sources.base import Source

Place = tuple[str | None, int | None]
"""A file and a line."""


class PlacesTask(msgspec.Struct):
    inputs: list[Input]
    folder: str
    """The user's current folder, or the one for a patch. The files within it are named from there."""
    cases: list[Offender]
    fixes: list[dict[str, Offender]] | None = None
    """If a patch is wanted: for each triple that is to change, its cases by their findings' codes."""
    has_axioms: bool = False
    columns: str = ""
    """The file of the graph's columnar form, if the graph is large enough for that to save time."""


class Places(msgspec.Struct):
    places: list[Place]
    patch: bytes = b""
    left_out: list[str] = []
    """The fixes that are not in the patch, each with the reason."""
    remarks: list[str] = []


async def placed_audit(
    audit: Audit, source: Source, env: Environment, most: int | None, patch_in: Path | None
) -> Audit:
    """`most` is how many cases of each finding will be shown, if not all. `patch_in` asks for a patch."""
    findings = [*audit.findings, *audit.dismissed]
    cases = [one for finding in findings for one in finding.offenders[:most]]
    task = PlacesTask([], "", cases)
    if patch_in:
        task = PlacesTask([], str(patch_in), cases, fixes.by_triple(audit), audit.has_axioms)
    found = await look_up(task, source, env)
    places = iter(found.places)

    def placed(finding: AuditFinding) -> AuditFinding:
        shown = [
            replace(one, file=file, line=line)
            for one, (file, line) in zip(finding.offenders[:most], places, strict=False)
        ]
        return replace(finding, offenders=shown + finding.offenders[len(shown) :])

    gaps = [f"The patch lacks {counted(len(found.left_out), 'fix', 'fixes')}, which it lists at its top."]
    return replace(
        audit,
        gaps=audit.gaps + (gaps if found.left_out else []),
        findings=list(map(placed, audit.findings)),
        dismissed=list(map(placed, audit.dismissed)),
        patch=found.patch,
        left_out=found.left_out,
        patch_folder=task.folder,
        remarks=[*audit.remarks, *found.remarks],
    )


async def placed_validation(
    report: Validation, source: Source, env: Environment, most: int | None
) -> Validation:
    seen, shown = Counter[str](), {}
    for number, result in enumerate(report.results):
        seen[result.shape] += 1
        if most is None or seen[result.shape] <= most:
            shown[number] = result
    cases = [case for result in shown.values() for case in _cases(result)]
    found = await look_up(PlacesTask([], "", cases), source, env)
    places = iter(found.places)

    def placed(result: Violation) -> Violation:
        file, line = next(places, (None, None))
        return replace(result, file=file, line=line, details=list(map(placed, result.details)))

    results = [placed(one) if number in shown else one for number, one in enumerate(report.results)]
    return replace(report, results=results, remarks=[*report.remarks, *found.remarks])


def _cases(result: Violation) -> Iterator[Offender]:
    """The triple that a result is about, and then those of its nested results."""
    path, value = result.path or "", result.value
    steps = re.findall("<([^<>]*)>", path) or [path]
    focus = Offender(result.node, owner=result.owner, node_print=result.node_print)
    if value and re.fullmatch(r"\(?\^<[^<>]*>\)?", path):
        yield Offender(value, iri(steps[0]), result.node)
    elif not path:
        yield replace(focus, value=value if value != result.node else None)
    elif value and result.node.is_iri and re.fullmatch(r"[ (]*(/[ ()]*)+", re.sub("<[^<>]*>", "", path)):
        # The value belongs to a node at the end of the path, which the result does not name.
        route = tuple(steps[:-1])
        yield Offender(Term("bnode", result.focus), iri(steps[-1]), value, owner=result.focus, route=route)
    else:
        yield replace(focus, property=iri(steps[0]), value=value)
    for detail in result.details:
        yield from _cases(detail)


async def look_up(task: PlacesTask, source: Source, env: Environment) -> Places:
    inputs = [origin for part in source.parts for origin in await part.inputs()]
    if task.fixes is None and not (inputs and task.cases):
        return Places([])
    if env.cache:  # It has all that was downloaded a moment ago.
        inputs = [replace(origin, fetch=False) for origin in inputs]
    task = replace(task, inputs=inputs, folder=task.folder or str(Path.cwd()))
    job = await source.parts[0].job() if len(source.parts) == 1 else None
    if job and job.on_disk and (columns := Path(job.folder, COLUMNS_FILE)).exists():
        task = replace(task, columns=str(columns))
    kept = Kept(source, "places", msgspec.msgpack.encode(task))
    try:
        if not (found := await kept.read(Places)):
            with Scratch() as folder:
                found = await run_task("places.worker", task, Places, folder, env)
            await kept.write(found)
        return found
    except GroundingError as error:
        if task.fixes is not None:
            raise
        return Places([], remarks=[f"The cases have no file and line. {error}"])
