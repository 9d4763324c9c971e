"""The process that validates the data against the shapes."""

import gc
import sys
from collections import Counter
from pathlib import Path

from triplescope.grounding.common.text import some_of
from triplescope.grounding.curation.model import Validation
from triplescope.grounding.curation.task_worker import serve
from triplescope.grounding.curation.validation import library
from triplescope.grounding.curation.validation.core import Core
from triplescope.grounding.curation.validation.data import Data
from triplescope.grounding.curation.validation.operation import MAX_RESULTS, Targets, ValidateTask
from triplescope.grounding.curation.validation.queries import Queries
from triplescope.grounding.curation.validation.results import Wording, as_turtle
from triplescope.grounding.curation.validation.shapes import Found, Shapes
from triplescope.grounding.curation.validation.triples import sh
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.vocabularies import vocabulary_of
from triplescope.grounding.sources.worker.child import Child
from triplescope.grounding.sources.worker.reading import reader_for


def validate(task: ValidateTask, child: Child, temp_dir: Path) -> Validation | Targets:
    for name in ("shapes", "data"):
        (temp_dir / name).mkdir()
    shapes_reader = reader_for(child, temp_dir / "shapes", "reading the shapes", task.shapes)
    shapes = Shapes(shapes_reader, task.name)
    if not task.data:
        return Targets(shapes.target_patterns)
    reader = reader_for(child, temp_dir / "data", "reading", task.data)
    data = Data(reader, temp_dir / "data.nt", shapes)
    child.report("validating")
    queries = Queries(shapes, data, task, child.folder)
    core = Core(shapes, data, queries, task.seconds)
    only = None if task.only is None else {f"<{node}>" for node in task.only}
    found = _found(shapes, data, core, only)
    gaps = [*_nothing_checked(shapes, data, core, only, found), *shapes.gaps]
    gaps += (reader.files + shapes_reader.files).gaps
    gaps += (
        f"Not checked: the shapes import {url}, which was not loaded. {why}"
        for url, why in shapes_reader.not_loaded.items()
        if not vocabulary_of(url)  # SHACL's own, or a vocabulary with no shapes.
    )
    if len(found) >= MAX_RESULTS:
        gaps.append(f"Validation stopped at the limit of {MAX_RESULTS:,} results.")
    child.report("describing")
    found = found[:MAX_RESULTS]
    conforms = all(one.constraint.shape.severity in (sh("Debug"), sh("Trace")) for one in found)
    prefixes = Prefixes(shapes_reader.prefixes | reader.prefixes)
    wording = Wording(shapes, data, core, prefixes, Languages.parse(task.languages))
    results = wording.results(found)
    return Validation(
        conforms,
        results,
        task.name,
        dict(Counter(result.shape for result in results).most_common()),
        as_turtle(found, conforms, shapes) if task.wants_turtle else "",
        source="",
        labels=wording.labels(),
        prefixes=prefixes.namespaces,
        gaps=gaps,
        remarks=reader.remarks + [f"In the shapes: {r}" for r in shapes_reader.reading_remarks],
    )


def _found(shapes: Shapes, data: Data, core: Core, only: set[str] | None) -> list[Found]:
    # The library cannot be kept to some nodes.
    share = library.share_of(shapes, data, only_drafted=only is not None)
    try:
        found = library.run(shapes, data, share, MAX_RESULTS) if share else []
    except (ValueError, KeyError):
        share, found = [], []
    found = [one for one in found if only is None or str(one.focus) in only]
    rest = {one for one in shapes.constraints if one.name != "property"}.difference(share)
    return found + core.run(rest, only, MAX_RESULTS - len(found))


def _nothing_checked(
    shapes: Shapes, data: Data, core: Core, only: set[str] | None, found: list[Found]
) -> list[str]:
    if data.is_empty:
        return ["The graph is empty, so nothing in it was checked."]
    if found or core.has_checked:
        return []
    if only is not None:
        if any(core.focus_nodes(shape, only) for shape in shapes.roots):
            return []
        return [f"No shape has {some_of(sorted(only)) or 'a node'} as a target, so nothing was checked."]
    if data.has_a_target(shapes.roots):
        return []
    return ["No constraint has a target in this graph, so nothing was checked. Compare the namespaces."]


if __name__ == "__main__":
    gc.disable()  # It would go over the whole graph again and again, and find nothing to free.
    sys.setrecursionlimit(10**7)  # A shape that names itself follows a chain of any length.
    serve(ValidateTask, validate)
