"""Counting the requests that a piece of work causes, however deep in paging or retrying they are made."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass
class Traffic:
    requests: int = 0
    bytes: int = 0


_METERS: ContextVar[tuple[Traffic, ...]] = ContextVar("meters", default=())


@contextmanager
def metered(traffic: Traffic) -> Iterator[Traffic]:
    token = _METERS.set((*_METERS.get(), traffic))
    try:
        yield traffic
    finally:
        _METERS.reset(token)


def count(requests: int, size: int) -> None:
    for traffic in _METERS.get():
        traffic.requests += requests
        traffic.bytes += size
