"""Whether the model should first say the question again: in English, and so that it stands alone."""

from functools import lru_cache

from triplescope.sessions.events import RunStarted

_MARGIN = 10
"""In log probability. Names from another language give an English question less than this."""


def needs_rewording(started: RunStarted) -> bool:
    return bool(started.conversation) or not _is_english(started.question)


@lru_cache(maxsize=64)
def _is_english(text: str) -> bool:
    import py3langid

    scores = dict(py3langid.rank(text))
    return bool(max(scores.values()) - scores["en"] <= _MARGIN)
