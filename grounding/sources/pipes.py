"""Standard input and pipes. They can be read only once, and a graph is read several times."""

import os
import shutil
import threading
from pathlib import Path

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.scratch import Scratch
from triplescope.grounding.model.spec import STANDARD_INPUT

_FILE = "stream"
_copies: dict[tuple[int, int], Scratch] = {}
_places: dict[str, tuple[int, int]] = {}
_copying = threading.Lock()


def saved_stream(location: str) -> Path:
    """A temporary file with all that the stream held. It lasts until the process ends."""
    is_input = location == STANDARD_INPUT
    name = "standard input" if is_input else location
    with _copying:
        try:
            if not (is_input and os.isatty(0)):  # The app turns to the terminal once it has the graph.
                state = os.fstat(0) if is_input else Path(location).stat()
                _places[location] = state.st_dev, state.st_ino
            elif location not in _places:
                raise BadInput("“-” reads the graph from standard input. Pipe one in, or name a file.")
            if _places[location] not in _copies:
                _copies[_places[location]] = _copy(0 if is_input else location)
        except OSError as error:
            raise BadInput(f"Cannot read {name}: {error.strerror}. Save the graph to a file.") from None
        return _copies[_places[location]].path / _FILE


def _copy(stream: int | str) -> Scratch:
    scratch = Scratch()
    with open(stream, "rb", closefd=stream != 0) as source, (scratch.path / _FILE).open("wb") as copy:
        shutil.copyfileobj(source, copy)
    return scratch
