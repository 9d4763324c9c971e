"""The process that makes the files' columnar form, and from it their summary and their entity index."""

from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.cache import INDEX_FILE, SUMMARY_FILE, read_cached
from triplescope.grounding.files.columns import Columns
from triplescope.grounding.files.profiler import MAX_GRAPHS, profile
from triplescope.grounding.model.summary import NamedGraph, Summary
from triplescope.grounding.model.worker_messages import Written
from triplescope.grounding.sources.worker.child import Child, run
from triplescope.grounding.sources.worker.columns import with_columns


def analyse(child: Child) -> None:
    with child.working_on("analysis") as temp_dir:
        with_columns(child, [(child.job, "reading")], partial(_write, child, temp_dir))


def _write(child: Child, temp_dir: Path, file: Path) -> None:
    languages = child.job.languages
    summary_file, index_file = map(languages.file_name, (SUMMARY_FILE, INDEX_FILE))
    with closing(Columns(temp_dir, child.job.memory_mb)) as columns:
        reading = columns.open(file)
        if not (summary := read_cached(child.folder / summary_file, Summary)):
            child.report("profiling")
            summary = profile(columns, reading.prefixes, languages, reading.ontology_sizes)
            graphs = [*summary.graphs, *map(NamedGraph, reading.unselected[:MAX_GRAPHS])]
            summary = replace(summary, graphs=graphs, remarks=reading.remarks, files=reading.files)
            (temp_dir / summary_file).write_bytes(msgspec.json.encode(summary))
            (temp_dir / summary_file).replace(child.folder / summary_file)
        child.send(Written())
        if child.job.with_index and not (child.folder / index_file).exists():
            from triplescope.grounding.files.index_writer import write_index

            child.report("indexing")
            write_index(columns, summary, languages, temp_dir / index_file, partial(child.report, "indexing"))
            (temp_dir / index_file).replace(child.folder / index_file)


def _analyse_and_tell(child: Child) -> None:
    analyse(child)
    child.send(Written(is_last=True))


if __name__ == "__main__":
    run(_analyse_and_tell)
