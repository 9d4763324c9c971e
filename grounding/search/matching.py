"""How well a name matches typed text, ignoring case, accents, word order and small typos."""

import re
import unicodedata

_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_TYPO_SIMILARITY = 0.7


def words(text: str) -> list[str]:
    """Lower-case words without accents; camelCase and snake_case are split."""
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", _WORD_BREAK.sub(" ", bare).casefold())


def similarity(text: str, name: str, *, every_word: bool = True) -> float:
    """From 0 to 1; only the same words in the same order give 1."""
    wanted, present = words(text), words(name)
    if not wanted or not present:
        return 0.5 if text.strip() and text.strip().casefold() in name.casefold() else 0.0
    if "".join(wanted) == "".join(present):
        return 1.0
    scores = [_word_score(word, present) for word in wanted]
    if every_word and not all(scores):
        return 0.0
    covered = min(1.0, sum(map(len, wanted)) / sum(map(len, present)))
    return round(sum(scores) / len(scores) * (0.7 + 0.28 * covered), 3)


def _word_score(word: str, present: list[str]) -> float:
    from rapidfuzz.distance import OSA

    if word in present:
        return 1.0
    if any(other.startswith(word) for other in present):
        return 0.9
    inside = 0.6 if word in "".join(present) else 0.0
    if len(word) < 4 or word.isdigit():
        return inside
    nearest = max(OSA.normalized_similarity(word, other) for other in present)
    return max(inside, 0.8 * nearest if nearest >= _TYPO_SIMILARITY else 0.0)
