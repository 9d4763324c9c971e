"""The process that finds cases in the files, and makes the patch."""

import gc
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from triplescope.grounding.curation.places.index import Index
from triplescope.grounding.curation.places.operation import Place, Places, PlacesTask
from triplescope.grounding.curation.places.patch import Patch, name_of
from triplescope.grounding.curation.task_worker import serve
from triplescope.grounding.files.layout.texts import Text, texts_of
from triplescope.grounding.sources.worker.child import Child
from triplescope.grounding.sources.worker.reading import reader_for

if TYPE_CHECKING:
    from triplescope.grounding.curation.places.contents import Contents

_STAGE = "finding the lines"


def find(task: PlacesTask, child: Child, temp_dir: Path) -> Places:
    child.report(_STAGE)
    reader = reader_for(child, temp_dir, _STAGE, task.inputs)
    if not (task.columns and len(reader.documents) > 1):
        return _found(task, child, list(texts_of(reader)), None)
    from triplescope.grounding.curation.places.contents import Contents  # It imports DuckDB.
    from triplescope.grounding.files.columns import Columns

    with closing(Columns(temp_dir, child.job.memory_mb)) as columns:
        contents = Contents(columns, Path(task.columns))
        return _found(task, child, list(texts_of(reader, contents.may_import)), contents)


def _found(task: PlacesTask, child: Child, texts: list[Text], contents: "Contents | None") -> Places:
    to_fix = [case for cases in task.fixes or () for case in cases.values()]
    index = Index(texts, [*task.cases, *to_fix], task.has_axioms and bool(to_fix), contents)
    positions = index.positions(task.cases)
    offsets: defaultdict[Text, set[int]] = defaultdict(set)
    for text, offset in filter(None, positions):
        offsets[text].add(offset)
    lines = {text: text.lines_at(wanted) for text, wanted in offsets.items()}
    names = {text: name_of(text, Path(task.folder)) for text in offsets}
    places: list[Place] = [
        (names[at.text], lines[at.text].get(at.offset)) if at else (None, None) for at in positions
    ]
    if task.fixes is None:
        return Places(places)
    child.report("checking the patch")
    patch = Patch(index, task.fixes, Path(task.folder))
    written = patch.written()
    remarks = [] if b"\n--- " in written else ["The patch is empty, so there is nothing to apply."]
    return Places(places, written, patch.left_out, remarks)


if __name__ == "__main__":
    gc.disable()  # It would go over all the statements again and again.
    sys.setrecursionlimit(10**6)  # Blank nodes nest to any depth.
    serve(PlacesTask, find)
