"""The process that finds cases in the files, and makes the patch."""

import gc
import sys
from collections import defaultdict
from pathlib import Path

from triplescope.grounding.curation.places.index import Index
from triplescope.grounding.curation.places.operation import Place, Places, PlacesTask
from triplescope.grounding.curation.places.patch import Patch, name_of
from triplescope.grounding.curation.task_worker import serve
from triplescope.grounding.files.layout.texts import Text, texts_of
from triplescope.grounding.sources.worker.child import Child
from triplescope.grounding.sources.worker.reading import reader_for

_STAGE = "finding the lines"


def find(task: PlacesTask, child: Child, temp_dir: Path) -> Places:
    child.report(_STAGE)
    texts = list(texts_of(reader_for(child, temp_dir, _STAGE, task.inputs)))
    to_fix = [case for cases in task.fixes or () for case in cases.values()]
    index = Index(texts, [*task.cases, *to_fix], with_axioms=task.has_axioms and bool(to_fix))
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
