"""Running a sentence-embedding model: the mean of its token vectors, at unit length."""

import io
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.cache import digest, file_fingerprint
from triplescope.grounding.common.files import write_atomically

_Vectors = NDArray[np.float32]
_BATCH = 32
_MAX_TOKENS = 48
_SETS_KEPT = 8
_TEXTS_KEPT = 64
_SAVED_FROM = 100


class Encoder:
    def __init__(self, weights: Path, tokenizer: Path, cache: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1  # More would spin, and take the screen's core.
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        self._cache, self._model = cache, file_fingerprint([str(weights)])
        self._known: dict[tuple[str, ...], _Vectors] = {}
        # One search asks about its text twice: for classes, and for properties.
        self._vector_of = lru_cache(maxsize=_TEXTS_KEPT)(lambda text: self._encode([text])[0])

    def knows(self, candidates: Sequence[str]) -> bool:
        return tuple(candidates) in self._known

    def learn(self, candidates: Sequence[str]) -> None:
        if not candidates or self.knows(candidates):
            return
        file = self._cache / f"{digest(self._model, *candidates)}.npy"
        try:
            vectors = np.load(file)
        except (OSError, ValueError, EOFError):
            vectors = self._encode(candidates)
            if len(candidates) >= _SAVED_FROM:
                with suppress(OSError):
                    self._cache.mkdir(parents=True, exist_ok=True)
                    np.save(saved := io.BytesIO(), vectors)
                    write_atomically(file, saved.getvalue())
        self._known = dict([*self._known.items(), (tuple(candidates), vectors)][-_SETS_KEPT:])

    def nearest(self, text: str, candidates: Sequence[str], limit: int) -> list[tuple[int, float]]:
        if not candidates:
            return []
        vectors = self._known.get(tuple(candidates))
        cosines = (self._encode(candidates) if vectors is None else vectors) @ self._vector_of(text)
        return [(int(i), round(float(cosines[i]), 3)) for i in np.argsort(-cosines, kind="stable")[:limit]]

    def _encode(self, texts: Sequence[str]) -> _Vectors:
        tokens = [
            self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS)).ids
            for text in texts
        ]
        by_length = sorted(range(len(texts)), key=lambda i: len(tokens[i]))
        vectors = np.concatenate(
            [self._run([tokens[i] for i in batch]) for batch in batches(by_length, _BATCH)]
        )
        return vectors[np.argsort(by_length)]

    def _run(self, batch: list[list[int]]) -> _Vectors:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        hidden = self._session.run(
            None, {port.name: given[port.name] for port in self._session.get_inputs()}
        )[0]
        summed = (hidden * mask[:, :, None]).sum(axis=1).astype(np.float32)
        unit: _Vectors = summed / np.maximum(np.linalg.norm(summed, axis=1, keepdims=True), 1e-9)
        return unit
