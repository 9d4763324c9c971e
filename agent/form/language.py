"""Whether the model should first say the question again, and what its words are then taken for."""

import re
from functools import lru_cache

from triplescope.grounding.common.phrases import Sentence
from triplescope.sessions.events import RunStarted

_MARGIN = 5
"""In log probability. Terms from another language give an English question less than this."""
_LEAD_IN = re.compile(r"(?s)(\S+\s+){2,}\S+[,.!:;]\s+(\S+\s+){4,}\S")
"""A few words, a stop or a comma, and enough more to be the question itself."""


def needs_rewording(started: RunStarted) -> bool:
    return is_read_through_rewording(started) or bool(_LEAD_IN.match(started.question))


def is_read_through_rewording(started: RunStarted) -> bool:
    """Otherwise the rewording only tells which names are idle talk, as it may have lost a condition."""
    return bool(started.conversation) or not _is_english(started.question)


@lru_cache(maxsize=64)
def _is_english(text: str) -> bool:
    import py3langid

    # Names say nothing of the language, and may outweigh a short question's other words.
    ordinary = (text[word.start : word.end] for word in Sentence(text).words if not word.is_marked)
    scores = dict(py3langid.rank(" ".join(ordinary)))
    return bool(max(scores.values()) - scores["en"] <= _MARGIN)
