"""Looking entities up in a file's index: names, IRIs, short literals and definitions, in SQLite's FTS5."""

import sqlite3
import threading
from functools import cache, lru_cache, partial
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA

from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.common.matching import (
    excerpt,
    has_typo,
    normalized_name,
    plain_words,
    similarity,
    swaps,
    words,
)
from triplescope.grounding.common.text import local_name
from triplescope.grounding.files.index_mentions import mentioned
from triplescope.grounding.files.index_tables import CLASS_MARK, MAX_VALUE_LENGTH, Tier, neighbours
from triplescope.grounding.model.hits import WEIGHTS, Field, Hit, Hits, Lookup, best_first

_CANDIDATES = 120
_MAX_WORDS = 12
_MAX_CORRECTIONS = 24
_MAX_COMPOUNDS = 200
_REMEMBERED = 256


_FIELDS: dict[int, Field] = {
    Tier.NAME: "name",
    Tier.IRI: "iri",
    Tier.VALUE: "value",
    Tier.HELD: "value",
    Tier.PART: "name",
    Tier.PROSE: "comment",
}


class Index:
    """An index that stays open, as each key that is typed needs much of what the last one read."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._words: _Words | None = None
        self._in_use = threading.RLock()

    def look_up(self, request: Lookup) -> Hits:
        with self._in_use:
            try:
                self._words = self._words or _Words(self._connect())
                if request.is_sentence:
                    terms = mentioned(self._words.db, request.text, request.limit)
                    return Hits(request.text, [], terms=terms)
                return Hits(request.text, _Search(self._words, request).hits())
            except sqlite3.DatabaseError as error:
                self.close()
                self._file.unlink(missing_ok=True)
                raise SourceError(f"The search index was damaged ({error}). Open the source again.") from None

    def close(self) -> None:
        """A later look-up opens it again."""
        with self._in_use:
            if self._words:
                self._words.db.close()
            self._words = None

    def _connect(self) -> sqlite3.Connection:
        location = f"{self._file.as_uri()}?immutable=1&mode=ro"
        return sqlite3.connect(location, uri=True, check_same_thread=False)


class _Words:
    """A connection, and what it has lately said of single words and terms."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        self.or_compounds = lru_cache(_REMEMBERED)(partial(_or_compounds, db))
        self.or_corrected = lru_cache(_REMEMBERED)(partial(_or_corrected, db))
        self.term = lru_cache(_REMEMBERED)(partial(_term, db))


class _Search:
    def __init__(self, known: _Words, request: Lookup) -> None:
        self._db, self._known, self._request = known.db, known, request
        self._best: dict[int, tuple[float, int, int | None, str]] = {}
        self._seen: set[int] = set()
        self._similarity = cache(partial(similarity, request.text))  # Many entries have one text.
        found = self._db.execute("SELECT id FROM terms WHERE iri = ?", [request.class_iri]).fetchone()
        self._scope = f"{CLASS_MARK}{found[0] if found else 'none'}" if request.class_iri else ""

    def hits(self) -> list[Hit]:
        text = self._request.text
        typed = plain_words(text)[:_MAX_WORDS]
        if not typed:
            return []
        self._by_key([normalized_name(text), *swaps(normalized_name(text))])
        for reading in dict.fromkeys((tuple(typed), tuple(words(text)[:_MAX_WORDS]))):
            self._by_words([f'"{word}"' for word in reading])
            self._by_words([f'"{word}"*' for word in reading])
        if len(self._best) < self._request.limit and not any(best[0] == 1 for best in self._best.values()):
            self._by_words([self._known.or_corrected(word) for word in typed])
        if self._request.widely and len(self._best) < self._request.limit:
            self._by_words([self._known.or_compounds(word) for word in typed])
            self._by_words([f'"{word}"*' if len(word) > 3 else f'"{word}"' for word in typed], "prose")
        ranked = sorted(self._best.items(), key=lambda item: (-item[1][0], item[1][3], item[0]))
        return best_first(self._hit(node, *best) for node, best in ranked[: self._request.limit])

    def _by_key(self, keys: list[str]) -> None:
        self._weigh(
            "SELECT entries.* FROM entries JOIN nodes ON nodes.id = node "
            f"WHERE key IN ({','.join('?' * len(keys))}) AND tier != {Tier.VALUE} "
            "AND instr(' ' || classes || ' ', ?)",
            *keys,
            f" {self._scope} " if self._scope else " ",
        )

    def _by_words(self, terms: list[str], table: str = "texts") -> None:
        match = f"words: ({' AND '.join(terms)})" + (f" AND classes: {self._scope}" if self._scope else "")
        self._weigh(
            f"SELECT entries.* FROM {table} JOIN entries ON id = {table}.rowid WHERE {table} MATCH ?", match
        )

    def _weigh(self, query: str, *parameters: str) -> None:
        limit = max(_CANDIDATES, 2 * self._request.limit)
        for entry, node, tier, property_id, text, *_ in self._db.execute(
            f"{query} LIMIT {limit}", parameters
        ):
            is_value = tier in (Tier.VALUE, Tier.HELD)
            is_wanted = self._request.all_attributes if is_value else self._scope or tier != Tier.PART
            if entry in self._seen or node is None or not is_wanted:
                continue
            self._seen.add(entry)
            score = round(self._similarity(text) * WEIGHTS[_FIELDS[tier]], 3)
            if score > self._best.get(node, (0,))[0]:
                self._best[node] = (score, tier, property_id, text)

    def _hit(self, node: int, score: float, tier: int, property_id: int | None, text: str) -> Hit:
        iri, label, classes = self._db.execute(
            "SELECT iri, label, classes FROM nodes WHERE id = ?", [node]
        ).fetchone()
        label = label[:MAX_VALUE_LENGTH] or local_name(iri)
        # Terms are numbered from the largest class down, and the rarest class says the most.
        ids = sorted((int(mark.removeprefix(CLASS_MARK)) for mark in classes.split()), reverse=True)
        return Hit(
            iri,
            label,
            "entity",
            score,
            tuple(map(self._known.term, ids)),
            _FIELDS[tier],
            "" if text == label else excerpt(text, self._request.text, MAX_VALUE_LENGTH),
            self._known.term(property_id) if property_id else "",
            has_typo(self._request.text, text),
        )


def _term(db: sqlite3.Connection, number: int) -> str:
    return str(db.execute("SELECT iri FROM terms WHERE id = ?", [number]).fetchone()[0])


def _or_compounds(db: sqlite3.Connection, word: str) -> str:
    """An FTS5 expression for the word, or any longer word that contains it."""
    query = f"SELECT word FROM words WHERE instr(word, ?) > 1 LIMIT {_MAX_COMPOUNDS}"
    longer = [f'"{other}"' for (other,) in db.execute(query, [word])] if len(word) > 3 else []
    return "(" + " OR ".join([f'"{word}"*', *longer]) + ")"


def _or_corrected(db: sqlite3.Connection, word: str) -> str:
    options = [f'"{word}"*']
    if len(word) > 3:
        options += [f'"{swapped}"*' for swapped in swaps(word[:40])]
        edits = 1 if len(word) < 8 else 2
        near = process.extract(
            word,
            neighbours(db, word),
            scorer=OSA.distance,
            score_cutoff=edits,
            limit=_MAX_CORRECTIONS,
        )
        options += [f'"{neighbour}"' for neighbour, *_ in near]
    return f"({' OR '.join(options)})"
