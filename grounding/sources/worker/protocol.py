"""Messages between the app and its worker: MessagePack, each behind its length."""

import struct

import msgspec

from grounding.results.result import Result

LENGTH = struct.Struct("!Q")


class Load(msgspec.Struct):
    paths: list[str]


class Loaded(msgspec.Struct, tag=True):
    prefixes: dict[str, str]


class Run(msgspec.Struct):
    text: str
    max_rows: int
    max_bytes: int


class Rows(msgspec.Struct, tag=True):
    """Part of a result. Small parts keep decoding from holding up the screen."""

    result: Result
    more: bool


class Failed(msgspec.Struct, tag=True):
    kind: str
    message: str


def frame(message: msgspec.Struct) -> bytes:
    body = msgspec.msgpack.encode(message)
    return LENGTH.pack(len(body)) + body
