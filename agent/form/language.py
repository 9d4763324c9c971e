"""Whether the model should first say the question again, in English or in the graph's own language."""

import re
from collections import Counter
from functools import lru_cache

from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.model.summary import PropertyUse, Summary
from triplescope.sessions.events import RunStarted

ENGLISH = "en"
_MARGIN = 5
"""In log probability. Terms from another language give an English question less than this."""
_MARGIN_OF_A_SAMPLE = 25
"""A few stored texts may be codes or addresses, which seem to be in any language."""
_LEAD_IN = re.compile(r"(?s)(\S+\s+){2,}\S+[,.!:;]\s+(\S+\s+){4,}\S")
"""A few words, a stop or a comma, and enough more to be the question itself."""
_WORDS_TO_TELL = 3
_MOST_HAVE_IT = 0.8
_LEAST_TEXTS = 10
_LEAST_SHARE = 0.25


def needs_rewording(started: RunStarted) -> bool:
    return is_read_through_rewording(started) or bool(_LEAD_IN.match(started.question))


def is_read_through_rewording(started: RunStarted) -> bool:
    """Otherwise the rewording only tells which names are idle talk, as it may have lost a condition."""
    return bool(started.conversation) or _language_of(started.question) != ENGLISH


def needs_translating(started: RunStarted) -> bool:
    """A question on “health” finds nothing among labels that say “santé”."""
    return started.graph_language not in ("", _language_of(started.question))


def foreign_language(question: str) -> str:
    """Its name; empty for English."""
    tag = _language_of(question)
    return "" if tag == ENGLISH else name_of(tag)


def graph_language(summary: Summary) -> str:
    """The tag of the language that much of the graph's text has in place of English; empty if none."""
    votes = Counter[str]()
    for entry in summary.classes:
        for use in entry.properties or ():
            votes.update(_languages_of(use))
    others = (
        tag for tag, count in votes.most_common() if count >= max(_LEAST_SHARE * votes.total(), _LEAST_TEXTS)
    )
    return next((tag for tag in others if tag != ENGLISH and name_of(tag)), "")


def name_of(tag: str) -> str:
    from babel import Locale

    return str(Locale(ENGLISH).languages.get(tag, ""))


def _languages_of(use: PropertyUse) -> Counter[str]:
    tagged = Counter[str]()
    for tag, count in use.languages.items():
        tagged[tag.partition("-")[0].lower()] += count
    if tagged[ENGLISH] and tagged[ENGLISH] >= _MOST_HAVE_IT * use.holders:
        return Counter({ENGLISH: use.holders})
    if tagged or not use.values:
        return +tagged
    common = (term.value for term, _ in use.values.common if term.kind == "literal")
    text = ". ".join([use.values.example, *common])
    if len(_ordinary_words(text)) < _WORDS_TO_TELL or "://" in text:
        return Counter()
    return Counter({_language_of(text, _MARGIN_OF_A_SAMPLE): use.values.distinct})


def _ordinary_words(text: str) -> list[str]:
    """Names say nothing of the language, and may outweigh a short question's other words."""
    words = (text[word.start : word.end] for word in Sentence(text).words if not word.is_marked)
    return list(dict.fromkeys(words))


@lru_cache(maxsize=64)
def _language_of(text: str, margin: float = _MARGIN) -> str:
    import py3langid

    scores = dict(py3langid.rank(" ".join(_ordinary_words(text))))
    best = max(scores, key=scores.__getitem__)
    return str(best) if scores[best] - scores[ENGLISH] > margin else ENGLISH
