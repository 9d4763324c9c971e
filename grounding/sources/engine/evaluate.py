"""The one place where a query is given to Oxigraph."""

import re
from functools import partial
from typing import Any

import pyoxigraph as ox

from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.worker_messages import Spellings
from triplescope.grounding.sources.engine.bad_tags import without_bad_tags
from triplescope.grounding.sources.engine.functions import FUNCTIONS
from triplescope.grounding.sources.engine.rewrite import Unread, rewritten
from triplescope.grounding.sparql.respelling import relative_iri, respelt

_ESCAPED_LETTER = re.compile(r"\\(?:u00|U000000)([46][1-9A-Fa-f]|[57][0-9Aa])")
_Answer = ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples


def evaluate(store: ox.Store, text: str, spellings: Spellings | None = None, **dataset: Any) -> _Answer:
    """Give `spellings` for a store that was filled through `with_marks`. The answer then has marks too."""
    try:
        return _query(store, rewritten(text, partial(_query, store, **dataset), spellings), **dataset)
    except SyntaxError as error:
        _query(ox.Store(), text)  # Raises the error that is in the text as it was written.
        if isinstance(error, Unread):
            raise
        raise RuntimeError("it does not take the form in which Triplescope rewrote an expression") from error


def _query(store: ox.Store, text: str, **dataset: Any) -> _Answer:
    try:
        _refuse_service(text)
        return store.query(text, custom_functions=FUNCTIONS, **dataset)
    except SyntaxError:
        if (plainer := without_bad_tags(respelt(text))) != text:
            return _query(store, plainer, **dataset)
        if relative := relative_iri(text):
            raise SyntaxError(
                f"{one_line(relative, 80)} is a relative IRI, so it needs a BASE line"
            ) from None
        raise


def _refuse_service(text: str) -> None:
    """Oxigraph's SERVICE cannot be turned off, and its parser finds the keyword where ours would not.

    So its own parser is asked: with the word misspelt everywhere, only a query without the clause parses.
    """
    plain = _ESCAPED_LETTER.sub(lambda escape: chr(int(escape[1], 16)), text)
    misspelt, found = re.subn(r"(?i)(s)ervice", r"\1xrvice", plain)
    if found:
        ox.Store().query(misspelt, custom_functions=FUNCTIONS)
