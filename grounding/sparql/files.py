"""Reading a query from a file as editors save it."""

import sys
from pathlib import Path

from grounding.errors import BadInput
from grounding.sparql.guard import MAX_QUERY_CHARACTERS
from grounding.text import decode


def read_query(name: str) -> str:
    """`-` is standard input."""
    most = MAX_QUERY_CHARACTERS * 4 + 4
    try:
        if name == "-":
            data = sys.stdin.buffer.read(most + 1)
        else:
            with Path(name).open("rb") as file:
                data = file.read(most + 1)
        if len(data) > most:
            raise BadInput(f"{name} is over the limit of {MAX_QUERY_CHARACTERS:,} characters. Split it up.")
        return decode(data)
    except OSError as error:
        raise BadInput(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise BadInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
