"""A worker's making of the columnar form. Only the files that have changed since the last one are read."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from triplescope.grounding.common.cache import COLUMNS_FILE
from triplescope.grounding.files.column_writer import write_columns
from triplescope.grounding.files.columns import DAMAGE, Columns
from triplescope.grounding.files.profiler import outline
from triplescope.grounding.files.staging import Staging
from triplescope.grounding.model.reading import Reading
from triplescope.grounding.model.worker_messages import Job, Progress
from triplescope.grounding.sources.worker.child import Child, work_folder
from triplescope.grounding.sources.worker.reading import note_consulted, reader_for, require_unchanged

T = TypeVar("T")


def with_columns(child: Child, jobs: Sequence[tuple[Job, str]], work: Callable[..., T]) -> T:
    """Calls `work` with the file of each job's columnar form. Each job comes with the name of its stage."""
    try:
        return work(*(_made(child, job, stage) for job, stage in jobs))
    except DAMAGE:
        for job, _ in jobs:
            Path(job.folder, COLUMNS_FILE).unlink(missing_ok=True)
            if job.latest:
                Path(job.latest).unlink(missing_ok=True)
    return work(*(_made(child, job, stage) for job, stage in jobs))


def _made(child: Child, job: Job, stage: str) -> Path:
    file = Path(job.folder, COLUMNS_FILE)
    with work_folder(file.parent, "columns") as temp_dir:
        if not file.exists():
            with closing(Columns(temp_dir, job.memory_mb)) as columns:
                _write(child, job, stage, columns)
            (temp_dir / COLUMNS_FILE).replace(file)
            with suppress(OSError):  # Without links, all files are read each time.
                if job.latest:
                    (temp_dir / "link").hardlink_to(file)
                    (temp_dir / "link").replace(job.latest)
    return file


def _write(child: Child, job: Job, stage: str, columns: Columns) -> None:
    has_earlier = job.latest and Path(job.latest).exists()
    known = columns.attach(Path(job.latest), "earlier").known if has_earlier else {}
    reader = reader_for(child, columns.temp_dir, stage, job.inputs, known)

    def show_outline() -> None:
        child.send(Progress(stage, outline=outline(columns, reader.prefixes_so_far)))

    on_growth = show_outline if job.with_outlines and not reader.kept else None
    reader.feed_parts(partial(Staging(columns).load, on_growth=on_growth))
    child.report("encoding")
    reading = Reading(
        reader.prefixes,
        reader.remarks,
        reader.files,
        reader.tags,
        sorted(reader.unselected),
        reader.ontology_sizes(),
        reader.known,
    )
    if job.fingerprint:
        require_unchanged(job)
    note_consulted(job, reader)
    write_columns(columns, columns.temp_dir / COLUMNS_FILE, reading, reader.kept)
