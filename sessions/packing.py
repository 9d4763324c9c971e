"""Holds the rows of a resumed session's old runs compressed. As objects they take six times their JSON."""

import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import msgspec

from triplescope.sessions.events import Event, Payload, RunFinished, SourceReplied

_FEW_ROWS = 20


class PackedPayload(Mapping[str, Any]):
    def __init__(self, payload: Payload) -> None:
        self._keys, self._data = tuple(payload), zlib.compress(msgspec.json.encode(payload), 1)

    def __getitem__(self, key: str) -> Any:
        return _unpacked(self._data)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)


@lru_cache(maxsize=1)
def _unpacked(data: bytes) -> Payload:
    return msgspec.json.decode(zlib.decompress(data), type=Payload)


def packed(event: Event) -> Event:
    if isinstance(event, SourceReplied | RunFinished) and event.result:
        rows = event.result.get("rows")
        if isinstance(rows, list) and len(rows) > _FEW_ROWS:
            return msgspec.structs.replace(event, result=PackedPayload(event.result))
    return event
