"""The process that parses the files and writes their summary, then their entity index."""

from functools import partial

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.cache import INDEX_FILE, SUMMARY_FILE
from triplescope.grounding.files.profiler import outline, profile
from triplescope.grounding.files.tables import MAX_GRAPHS, Tables
from triplescope.grounding.model.summary import NamedGraph
from triplescope.grounding.model.worker_messages import Progress, Written
from triplescope.grounding.sources.worker.child import Child, run
from triplescope.grounding.sources.worker.reading import note_consulted, reader_for


def analyse(child: Child) -> None:
    summary_file, index_file = map(child.job.languages.file_name, (SUMMARY_FILE, INDEX_FILE))
    wanted = [summary_file, index_file] if child.job.with_index else [summary_file]
    with child.working_on("analysis") as temp_dir:
        if all((child.folder / name).exists() for name in wanted):
            return
        reader = reader_for(child, temp_dir, "reading")
        tables = Tables(temp_dir, child.job.memory_mb)

        def show_outline() -> None:
            if child.job.with_outlines:
                child.send(Progress("reading", outline=outline(tables, reader.prefixes_so_far)))

        reader.feed_parts(partial(tables.load, on_growth=show_outline))
        child.require_unchanged()
        note_consulted(child, reader)
        child.report("profiling")
        summary = profile(tables, reader.prefixes, child.job.languages, reader.ontology_sizes)
        others = map(NamedGraph, sorted(reader.unselected)[:MAX_GRAPHS])
        summary = replace(
            summary, graphs=[*summary.graphs, *others], remarks=reader.remarks, files=reader.files
        )
        (temp_dir / summary_file).write_bytes(msgspec.json.encode(summary))
        (temp_dir / summary_file).replace(child.folder / summary_file)
        child.send(Written())
        if child.job.with_index:
            from triplescope.grounding.files.index_writer import write_index  # It imports rapidfuzz.

            child.report("indexing")
            write_index(
                tables, summary, child.job.languages, temp_dir / index_file, partial(child.report, "indexing")
            )
            (temp_dir / index_file).replace(child.folder / index_file)


def _analyse_and_tell(child: Child) -> None:
    analyse(child)
    child.send(Written(is_last=True))


if __name__ == "__main__":
    run(_analyse_and_tell)
