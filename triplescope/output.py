"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import sys
from collections.abc import Iterable
from enum import IntEnum

from grounding.text import printable


class Exit(IntEnum):
    DONE = 0
    PROBLEM = 1
    BAD_INPUT = 2
    FAILED = 3
    PARTIAL = 4


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))


def print_json(value: object) -> None:
    print(
        json.dumps(
            value, ensure_ascii=not sys.stdout.encoding.lower().startswith("utf") or sys.stdout.isatty()
        ),
        flush=True,
    )


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def done_unless(partial: str) -> Exit:
    if not partial:
        return Exit.DONE
    warn(f"The result is partial: {partial}.")
    return Exit.PARTIAL
