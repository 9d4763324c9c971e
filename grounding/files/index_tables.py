"""The tables of a file's search index, in SQLite's FTS5."""

import sqlite3
from enum import IntEnum

from triplescope.grounding.common.matching import CAMEL_BREAK, plain_words, words

MAX_VALUE_LENGTH = 200
MAX_PROSE_LENGTH = 2_000
CLASS_MARK = "c0"
SCHEMA = """
CREATE TABLE terms (id INTEGER PRIMARY KEY, iri TEXT);
CREATE TABLE nodes (id INTEGER PRIMARY KEY, iri TEXT, label TEXT, classes TEXT);
CREATE TABLE entries (id INTEGER PRIMARY KEY, node INTEGER, tier INTEGER, property INTEGER, text TEXT,
    key TEXT, suffix TEXT, is_first INTEGER);
CREATE VIRTUAL TABLE texts USING fts5(
    words, classes, content = '', tokenize = 'ascii', prefix = '1 2 3', detail = column, columnsize = 0
);
CREATE VIRTUAL TABLE prose USING fts5(
    words, classes, content = '', tokenize = 'ascii', detail = column, columnsize = 0
);
CREATE TABLE words (word TEXT PRIMARY KEY, backwards TEXT) WITHOUT ROWID;
"""
"""An entry's `suffix` is its literal's language or datatype, and `is_first` marks one entry for each term."""
_MAX_NEIGHBOURS = 4_000
_LAST = "\U0010ffff"


class Tier(IntEnum):
    """What kind of text an index entry is, best first."""

    NAME = 0
    IRI = 1
    VALUE = 2
    HELD = 3
    """A text of a blank node, under the IRI that owns the node."""
    PART = 4
    """The text of a value node, which finds its owner instead, unless the node's class is asked for."""
    PROSE = 5
    """A definition or note that is too long for a value."""
    BLANK = 6
    """A text of a blank node, owned or not, as a sentence finds it."""


def index_text(text: str) -> str:
    """What to index for `text`. SQLite itself splits plain ASCII as `plain_words` would."""
    if text.isascii() and not CAMEL_BREAK.search(text):
        return text
    return " ".join(dict.fromkeys([*plain_words(text), *words(text)]))


def neighbours(db: sqlite3.Connection, word: str) -> list[str]:
    """The indexed words that it may be a slip for. With one wrong letter, one of its halves is right."""
    size = max(2, (len(word) - 1) // 2)
    return [
        neighbour
        for column, half in (("word", word[:size]), ("backwards", word[::-1][:size]))
        for (neighbour,) in db.execute(
            f"SELECT word FROM words WHERE {column} BETWEEN ? AND ? "
            f"AND abs(length({column}) - ?) <= 3 LIMIT {_MAX_NEIGHBOURS}",
            [half, half + _LAST, len(word)],
        )
    ]
