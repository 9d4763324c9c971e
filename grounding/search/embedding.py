"""Sentence embeddings by an ONNX model, from a folder or from the Hugging Face hub."""

import asyncio
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.files import lock_file, user_path
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.hits import Nearest, SemanticRanker
from triplescope.grounding.sources.worker.parent import child_process

if TYPE_CHECKING:
    from triplescope.grounding.search.encoder import Encoder

OFF = "off"
WEIGHT_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_RETRY_SECONDS = 600
_DOWNLOAD_SECONDS = 1_800


def ranker_from(setting: str, cache: Path, *, waits: bool) -> SemanticRanker:
    """The ranker for a setting: `off`, a folder, or a model's name on the hub."""
    return SemanticRanker() if setting == OFF else Embedder(setting, cache / "embeddings", waits=waits)


class Embedder(SemanticRanker):
    def __init__(self, model: str, cache: Path, *, waits: bool) -> None:
        """Unless it `waits`, a search goes on without it while the model loads or reads new candidates."""
        path = user_path(model)
        self._repository = model if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model) and not path.is_dir() else ""
        self._folder = cache / digest(model) if self._repository else path
        self._cache = cache
        self._waits = waits
        self._encoder: Encoder | None = None
        self._failure = ""
        self._preparing = threading.Lock()
        self._loader: threading.Thread | None = None

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        if self._encoder is None and not find_spec("onnxruntime"):
            return Nearest(absent="embeddings need onnxruntime, which is not installed")
        weights = _weights_in(self._folder)
        if weights is None:
            return Nearest(absent=self._fetch())
        is_ready = self._encoder is not None and (not keep or self._encoder.knows(candidates))
        if not is_ready and not self._failure:
            prepare = partial(self._prepare, weights, candidates if keep else ())
            if not self._waits:
                if not (self._loader and self._loader.is_alive()):
                    # A daemon, so that quitting does not wait for it.
                    self._loader = threading.Thread(target=prepare, daemon=True)
                    self._loader.start()
                return Nearest(absent="the embedding model is loading")
            await asyncio.to_thread(prepare)
        if self._failure or self._encoder is None:
            return Nearest(absent=self._failure)
        return Nearest(await asyncio.to_thread(self._encoder.nearest, text, candidates, limit))

    async def finishes_loading(self) -> bool:
        loader = self._loader
        while loader and loader.is_alive():
            await asyncio.sleep(0.05)
        self._loader = None
        return loader is not None

    def _prepare(self, weights: Path, candidates: Sequence[str]) -> None:
        with self._preparing:
            try:
                from triplescope.grounding.search.encoder import Encoder

                self._encoder = self._encoder or Encoder(
                    weights, self._folder / "tokenizer.json", self._cache
                )
                self._encoder.learn(candidates)
            except Exception as error:  # Both libraries raise bare exceptions.
                self._failure = (
                    f"the embedding model in {self._folder} does not load ({one_line(str(error), 80)})"
                )

    def _fetch(self) -> str:
        """Start the download if it is due, and say why there is no model yet."""
        if not self._repository:
            return f"{self._folder} holds no tokenizer.json and model.onnx"
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
            return "the embedding model is not downloaded, and HF_HUB_OFFLINE is set"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            started = self._folder / "started"
            if not started.exists() or time.time() - started.stat().st_mtime > _RETRY_SECONDS:
                started.touch()
                (self._folder / "failed").unlink(missing_ok=True)
                download = child_process(__name__, self._repository, str(self._folder))
                threading.Thread(target=download.wait, daemon=True).start()
        except OSError as error:
            return f"the embedding model cannot be saved ({error.strerror})"
        has_failed = (self._folder / "failed").exists()
        return f"the embedding model {'could not be downloaded' if has_failed else 'is being downloaded'}"


def _weights_in(folder: Path) -> Path | None:
    found = (folder / name for name in WEIGHT_FILES if (folder / name).is_file())
    return next(found, None) if (folder / "tokenizer.json").is_file() else None


def _download(repository: str, folder: Path) -> None:
    """Downloads a model. It runs in a process of its own, which outlives a short command."""
    signal.alarm(_DOWNLOAD_SECONDS)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "started").open("a") as lock, suppress(Exception):
        lock_file(lock)
        hf_hub_download(repository, "tokenizer.json", local_dir=folder)
        for name in WEIGHT_FILES:
            with suppress(Exception):
                hf_hub_download(repository, name, local_dir=folder)
                return
    (folder / "failed").touch()


if __name__ == "__main__":
    _download(sys.argv[1], Path(sys.argv[2]))
