"""A worker's reading of its job's files."""

from functools import partial
from pathlib import Path

from triplescope.grounding.common.cache import digest, read_cached, write_cached
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.worker_messages import CONSULTED_FILE, Input
from triplescope.grounding.sources.worker.child import Child


def reader_for(child: Child, temp_dir: Path, stage: str, inputs: list[Input] | None = None) -> Reader:
    """A reader of `inputs`, or else of the job's files."""
    job = child.job
    download = partial(_download, Path(job.downloads))
    return Reader(inputs or job.inputs, temp_dir, partial(child.report, stage), job.memory_mb, download)


def _download(folder: Path, url: str, has_consent: bool, accept: str) -> Path:
    file = folder / digest(url) / "document"
    if has_consent:
        from triplescope.grounding.sources.dumps import download_linked  # It imports asyncio.

        download_linked(url, file, accept)
    return file


def note_consulted(child: Child, reader: Reader) -> None:
    """Records the contexts and imports that were read, as a change to one makes the cache stale."""
    if reader.locator.consulted:
        earlier = read_cached(child.folder / CONSULTED_FILE, dict[str, str]) or {}
        write_cached(child.folder / CONSULTED_FILE, reader.locator.consulted | earlier)
