"""The languages that a question names, as in “the term in Spanish”."""

from collections.abc import Collection
from functools import cache

from triplescope.grounding.common.phrases import Sentence


def named_languages(sentence: Sentence, tags: Collection[str]) -> dict[str, int]:
    """Of these language tags, each that the sentence names, with the place of that word."""
    found = {}
    for place, word in enumerate(sentence.words if tags else ()):
        if (tag := _tags_by_name().get(word.plain)) and tag in tags:
            found[tag] = place
    return found


@cache
def _tags_by_name() -> dict[str, str]:
    """A question in another language is also said in English, so those names are enough."""
    from babel import Locale

    return {name.lower(): tag for tag, name in Locale("en").languages.items() if len(tag) == 2}
