"""What the built-in model still lacks on this machine, and getting that once the user agrees."""

import asyncio
import importlib
import os
import shutil
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.files import lock_file
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.worker_messages import Progress

NAME = "SmolLM3-3B"
FILE_NAME = f"{NAME}.gguf"
REPOSITORY = f"HuggingFaceTB/{NAME}"
DOWNLOAD_SIZE = "6.2 GB"
_SETUP_VARIABLE = "TRIPLESCOPE_SETUP"
"""`scripts/run` names its setup script here. No other installation is ours to change."""


def has_runtime() -> bool:
    return bool(find_spec("xllamacpp") and find_spec("gguf"))


def needs(file: Path) -> str:
    """What the user has to agree to; nothing if the model is ready. Raises BadInput if it cannot be had."""
    parts = []
    if not has_runtime():
        if _SETUP_VARIABLE not in os.environ:
            raise BadInput(
                "The built-in model needs its runtime. In Triplescope's clone, use scripts/run, "
                "or install it again as '.[local]'."
            )
        parts.append("Its runtime, llama.cpp, is a download of about 35 MB into .venv.")
    if not file.is_file():
        if file.name != FILE_NAME:
            raise BadInput(f"There is no model at {file}. Correct `file` in the settings.")
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
            raise BadInput(
                f"{NAME} ({DOWNLOAD_SIZE}) is not downloaded, and HF_HUB_OFFLINE is set. Unset it."
            )
        parts.append(
            f"{NAME} (Apache 2.0) is a download of {DOWNLOAD_SIZE} from Hugging Face. "
            f"It is then reduced to 1.9 GB, and kept in {file.parent}."
        )
    return " ".join(["The built-in model runs on this machine.", *reversed(parts)]) if parts else ""


async def install(file: Path, on_progress: Callable[[Progress], None]) -> None:
    """Gets what `needs` names. If it is stopped, the next call goes on with the download."""
    try:
        if not has_runtime():
            on_progress(Progress("installing the runtime"))
            await _install_runtime()
        if not file.is_file():
            await _install_weights(file, on_progress)
    except OSError as error:
        raise GroundingError(
            f"Cannot set up the model in {file.parent}: {error.strerror}. Check its space and permissions."
        ) from None


async def _install_runtime() -> None:
    pipe = asyncio.subprocess.PIPE
    setup = await asyncio.create_subprocess_exec(
        os.environ[_SETUP_VARIABLE], "local", stdin=pipe, stdout=pipe, stderr=pipe
    )
    _, said = await setup.communicate(b"")
    importlib.invalidate_caches()
    if not has_runtime():
        raise GroundingError(
            f"The runtime was not installed. {one_line(said.decode(errors='replace')[-500:], 500)}"
        )


async def _install_weights(file: Path, on_progress: Callable[[Progress], None]) -> None:
    from triplescope.agent.llm.local.convert import convert
    from triplescope.agent.llm.local.download import download

    folder = file.with_suffix(".download")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        if not lock_file(lock, wait=False):
            raise GroundingError(f"Another Triplescope is downloading {NAME}. Try again when it is done.")
        draft = folder / file.name
        draft.unlink(missing_ok=True)
        on_progress(Progress("downloading"))
        await download(REPOSITORY, folder, lambda done: on_progress(Progress("downloading", round(done, 2))))
        try:
            await convert(folder, draft, lambda done: on_progress(Progress("converting", round(done, 2))))
        except (KeyError, ValueError) as error:
            raise GroundingError(
                f"The files of {REPOSITORY} are not as expected ({error}). Delete {folder}, and try again."
            ) from None
        draft.replace(file)
        shutil.rmtree(folder)
