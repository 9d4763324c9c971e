"""A worker's reading of its job's files."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from triplescope.grounding.common.cache import digest, file_fingerprint, read_cached, write_cached
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.reading import KnownFile
from triplescope.grounding.model.worker_messages import CONSULTED_FILE, Input, Job
from triplescope.grounding.sources.worker.child import Child


def reader_for(
    child: Child,
    temp_dir: Path,
    stage: str,
    inputs: list[Input] | None = None,
    known: Mapping[str, KnownFile] = {},
) -> Reader:
    """A reader of `inputs`, or else of the job's files."""
    job = child.job
    report, download = partial(child.report, stage), partial(_download, Path(job.downloads))
    return Reader(inputs or job.inputs, temp_dir, report, job.memory_mb, download, known)


def _download(folder: Path, url: str, has_consent: bool, accept: str) -> Path:
    file = folder / digest(url) / "document"
    if has_consent:
        from triplescope.grounding.sources.dumps import download_linked  # It imports asyncio.

        download_linked(url, file, accept)
    return file


def require_unchanged(job: Job) -> None:
    if file_fingerprint([origin.path for origin in job.inputs]) != job.fingerprint:
        raise BadInput("The files changed after they were opened. Open them again.")


def note_consulted(job: Job, reader: Reader) -> None:
    """Records the contexts and imports that were read, as a change to one makes the cache stale."""
    if reader.locator.consulted:
        file = Path(job.folder, CONSULTED_FILE)
        write_cached(file, reader.locator.consulted | (read_cached(file, dict[str, str]) or {}))
