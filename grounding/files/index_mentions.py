"""Finding in a file's index the stored texts that a sentence may mention."""

import sqlite3
from collections.abc import Iterator
from itertools import combinations

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.phrases import Sentence, word_fit
from triplescope.grounding.files.index_tables import Tier, neighbours
from triplescope.grounding.model.terms import Term, iri, literal

_ENTRIES_EACH = 30
_MAX_SPELLINGS = 8
_NEARBY = 4
_WEIGHTS: dict[int, float] = {Tier.IRI: 0.9, Tier.VALUE: 0.85}
_COLUMNS = "SELECT entries.id, tier, text, suffix, (SELECT iri FROM nodes WHERE nodes.id = node)"


def mentioned(db: sqlite3.Connection, text: str, limit: int) -> list[Term]:
    """Literals, and IRIs for their local names, best first."""
    sentence = Sentence(text)
    spellings = {word.plain: _spellings(db, word.plain) for word in sentence.words}
    rows: set[tuple[int, int, str, str, str]] = set()
    for keys in batches(sorted(set(_keys(sentence, spellings))), 500):
        marks = ",".join("?" * len(keys))
        rows.update(
            db.execute(f"{_COLUMNS} FROM entries WHERE key IN ({marks}) AND is_first LIMIT 2000", keys)
        )
    for group in dict.fromkeys(_word_groups(sentence)):
        choices = (" OR ".join(f'"{spelling}"' for spelling in spellings[word]) for word in group)
        rows.update(
            db.execute(
                f"{_COLUMNS} FROM texts JOIN entries ON entries.id = texts.rowid "
                f"WHERE texts MATCH ? AND is_first LIMIT {max(_ENTRIES_EACH, limit // len(spellings))}",
                [f"words: (({') AND ('.join(choices)}))"],
            )
        )
    found = (
        (iri(node) if tier == Tier.IRI else _literal(stored, suffix), stored, _WEIGHTS.get(tier, 1.0))
        for _, tier, stored, suffix, node in sorted(rows)
    )
    return sentence.best(found, limit)


def _literal(text: str, suffix: str) -> Term:
    return literal(text, language=suffix[1:]) if suffix.startswith("@") else literal(text, suffix[3:-1])


def _spellings(db: sqlite3.Connection, word: str) -> list[str]:
    """The word, and the indexed words that it may stand for."""
    near = {other for other in neighbours(db, word) if word_fit(word, other)} if len(word) > 2 else set()
    return sorted({word, *near}, key=lambda other: (-word_fit(word, other), other))[:_MAX_SPELLINGS]


def _keys(sentence: Sentence, spellings: dict[str, list[str]]) -> Iterator[str]:
    """Each run of words as a whole text, with each spelling of any one of its words."""
    for (first, last), *_ in sentence.runs.values():
        run = [word.plain for word in sentence.words[first : last + 1]]
        for place, word in enumerate(run):
            yield from ("".join([*run[:place], other, *run[place + 1 :]]) for other in spellings[word])


def _word_groups(sentence: Sentence) -> Iterator[tuple[str, ...]]:
    """Each word, alone and with some of the next few. The more words, the fewer texts have them all."""
    telling = [word.plain for word in sentence.words if not word.is_slight]
    for place, word in enumerate(telling):
        following = telling[place + 1 : place + _NEARBY]
        yield (word,)
        yield from ((word, *others) for others in combinations(following[:2], 1))
        yield from ((word, *following[:size]) for size in range(2, len(following) + 1))
    # A name may be of short words alone, in another order.
    yield from (
        (one.plain, other.plain) for one, other in zip(sentence.words, sentence.words[1:], strict=False)
    )
