"""A small, messy graph about books, made from a seed: as triples, and as tables in SQLite."""

import datetime
import random
import re
import sqlite3
import unicodedata
from typing import NamedTuple

EX = "http://e.example/"
XSD = "http://www.w3.org/2001/XMLSchema#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"


class Field(NamedTuple):
    kind: str  # number, text, date, or the class that a link leads to
    many: bool = False
    datatype: str = ""
    pool: tuple = ()


def words(text):
    return tuple(text.split("|"))


DAYS = words("0987-06-05|1999-12-31|2000-01-01|2020-02-29|2020-03-01|2020-12-31|2021-01-01")
# No two are the same moment, and their order as text is not their order in time.
STAMPS = words(
    "2020-12-31T23:30:00-05:00|2021-01-01T01:00:00+09:00|2021-01-01T00:00:00Z|2020-12-31T20:00:00"
    "|2020-03-01T00:15:00+02:00|2020-02-29T23:00:00Z|1999-12-31T12:00:00Z"
)
FIELDS = {
    "Book": {
        "pages": Field("number", False, "integer", words("0|9|10|85|100|100|1200")),
        "price": Field("number", False, "decimal", words("-2.5|0.25|7.5|10.75|19.25")),
        "weight": Field("number", False, "", words("5|40|300|1000|2.5|-7")),
        "score": Field("number", True, "integer", words("1|2|3|5|10")),
        "genre": Field("text", True, "", words("Drama|drama|épopée|Essay|folk tale|Zen (old)")),
        "released": Field("date", False, "date", DAYS),
        "stamped": Field("date", False, "dateTime", STAMPS),
        "author": Field("Author", True),
        "press": Field("Press"),
        "sequel": Field("Book"),
    },
    "Author": {
        "age": Field("number", False, "integer", words("9|30|30|47|101")),
        "born": Field("date", False, "gYear", words("-0384|-0043|0476|0987|1950|1999|2000")),
        "country": Field("text", False, "", words("Österreich|peru|Poland|Oman|Côte d'Or")),
        "home": Field("Town"),
    },
    "Press": {
        "staff": Field("number", False, "integer", words("2|10|10|33")),
        "motto": Field("text", True, "", words("Ad astra|école|Zeal|be 100% bold")),
        "seat": Field("Town"),
    },
    "Town": {"height": Field("number", False, "double", words("-3.5|20.0|150.25|1000.0"))},
}
SUBCLASSES = {"Saga": "Novel", "Novel": "Book", "Manual": "Book"}
SIZES = {"Book": 16, "Author": 8, "Press": 4, "Town": 4}
STRAYS = {"pages": "unknown", "weight": "n/a"}
FIRST_NAMES = words("Amber|álamo|Birch|cedar|Éclair|elm|Fjord|Ñandu|oak|Über|willow|Zinc")
LAST_NAMES = words("Bay|Crest|Dune|Field|Glen|Heath|Isle|Knoll|Marsh|Ridge|Shore|Vale")
LANGUAGES = [("en",), ("en",), ("",), ("en", "de"), ("en", "en"), ("de", "fr"), ("", "de"), ("en", ""), ()]
DATE = re.compile(r"(-?\d{4})(?:-(\d\d))?(?:-(\d\d))?(?:T(\d\d):(\d\d):(\d\d)(Z|[+-]\d\d:\d\d)?)?")


def number(value):
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def fold(text):
    return "".join(c for c in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(c))


def date_part(text, index):
    return int(DATE.fullmatch(text)[index] or 1)


def day_of(text):
    """The day as written, as a number that sorts: 20200229."""
    return date_part(text, 1) * 10_000 + date_part(text, 2) * 100 + date_part(text, 3)


def moment(text):
    year, month, day, hour, minute, second, zone = DATE.fullmatch(text).groups()
    # Python has no negative years, and the calendar repeats after 400.
    days = datetime.date(int(year) + 800, int(month or 1), int(day or 1)).toordinal()
    hours = int(hour or 0)
    if zone and zone != "Z":
        hours -= int(zone[:3])
    return ((days * 24 + hours) * 60 + int(minute or 0)) * 60 + int(second or 0)


def null_safe(function):
    return lambda *arguments: None if None in arguments else function(*arguments)


class MessyGraph:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self.types = []  # (thing, class)
        self.facts = []  # (owner, property, value, datatype or "@tag" or None for a link)
        self._names = [f"{first} {last}" for first in FIRST_NAMES for last in LAST_NAMES]
        self._random.shuffle(self._names)
        self._things = {kind: [f"{EX}{kind.lower()}{n}" for n in range(size)] for kind, size in SIZES.items()}
        self._things["Author"].append("_:ghost")
        self._things["Town"].append("_:nowhere")
        # An author who is a press too.
        self._things["Press"].append(self._things["Author"][2])
        for kind, things in self._things.items():
            for place, thing in enumerate(things):
                self._describe(kind, place, thing)
        self.database = self._tables()

    def _describe(self, kind, place, thing):
        """The first two of a class have every field, so that each graph has the same schema."""
        if kind == "Book":
            choices = [["Book"], ["Novel"], ["Manual"], ["Saga", "Book"], ["Novel", "Manual"]]
            classes = ["Saga"] if place < 2 else self._random.choice(choices)
            self.types += [(thing, name) for name in classes]
        elif place != 3 and not thing.startswith("_:"):
            self.types.append((thing, kind))
        if not any(owner == thing for owner, *_ in self.facts):
            self._add_texts(thing, "name", place)
        if kind == "Book":
            self._add_texts(thing, "blurb", place)
        for name, field in FIELDS[kind].items():
            if place == 5 and name in STRAYS:
                self.facts.append((thing, name, STRAYS[name], ""))
                continue
            datatype = field.datatype if field.pool else None
            self.facts += [(thing, name, value, datatype) for value in self._values(field, place)]

    def _values(self, field, place):
        pool = field.pool or self._things[field.kind]
        count = 2 if field.many else 1
        if place < 2:
            return self._random.sample(pool, count) if field.pool else pool[:count]
        count = self._random.choice([0, 1, 2, 3] if field.many else [0, 1, 1, 1])
        return self._random.sample(pool, count)

    def _add_texts(self, thing, name, place):
        tags = ("en", "de") if place < 2 else self._random.choice(LANGUAGES)
        if name != "name":
            tags = dict.fromkeys(tags)
        self.facts += [(thing, name, self._names.pop(), f"@{tag}" if tag else "") for tag in tags]

    def triples(self):
        def node(name):
            return name if name.startswith("_:") else f"<{name}>"

        lines = [f"<{EX}{low}> <{RDFS}subClassOf> <{EX}{high}> ." for low, high in SUBCLASSES.items()]
        lines += [f"{node(thing)} a <{EX}{name}> ." for thing, name in self.types]
        for owner, name, value, datatype in self.facts:
            if datatype is None:
                term = node(value)
            elif datatype.startswith("@") or not datatype:
                term = f'"{value}"{datatype}'
            else:
                term = f'"{value}"^^<{XSD}{datatype}>'
            predicate = f"{RDFS}label" if name == "name" else EX + name
            lines.append(f"{node(owner)} <{predicate}> {term} .")
        return lines

    def _tables(self):
        """A table (id) for each class, and a table (owner, value) for each step that a path can take."""
        database = sqlite3.connect(":memory:")
        functions = (number, fold, date_part, day_of, moment)
        by_name = {function.__name__: function for function in functions}
        for name, function in (by_name | {"lower": str.lower, "upper": str.upper}).items():
            database.create_function(name, -1, null_safe(function), deterministic=True)
        database.execute("CREATE TABLE fact (owner, property, value, tag)")
        database.executemany("INSERT INTO fact VALUES (?, ?, ?, ?)", self.facts)
        database.execute("CREATE TABLE type (owner, value)")
        database.executemany("INSERT INTO type VALUES (?, ?)", [(one, EX + name) for one, name in self.types])
        for name in [*FIELDS, *SUBCLASSES]:
            database.execute(f"CREATE TABLE [class {name}] (id PRIMARY KEY)")
        for thing, name in self.types:
            while name:
                database.execute(f"INSERT OR IGNORE INTO [class {name}] VALUES (?)", [thing])
                name = SUBCLASSES.get(name)
        for name, select in _steps().items():
            database.execute(f"CREATE TABLE [{name}] AS {select}")
            database.execute(f"CREATE INDEX [owners of {name}] ON [{name}] (owner)")
        return database


def _steps():
    steps = {}
    for fields in FIELDS.values():
        for name, field in fields.items():
            steps[name] = f"SELECT owner, value FROM fact WHERE property = '{name}'"
            if not field.pool:
                steps[f"^{name}"] = f"SELECT value AS owner, owner AS value FROM [{name}]"
    for name in ("name", "blurb"):
        texts = f"FROM fact WHERE property = '{name}'"
        steps[f"{name}@*"] = f"SELECT owner, value {texts}"
        steps[f"{name}@de"] = f"SELECT owner, value {texts} AND tag = '@de'"
        place = "ROW_NUMBER() OVER (PARTITION BY owner ORDER BY tag != '@en', tag, value) AS place"
        steps[name] = f"SELECT owner, value FROM (SELECT *, {place} {texts}) WHERE place = 1"
    steps["sequel+"] = """WITH RECURSIVE reach AS (
        SELECT * FROM sequel UNION SELECT r.owner, s.value FROM reach r JOIN sequel s ON s.owner = r.value
    ) SELECT * FROM reach"""
    steps["sequel*"] = "SELECT * FROM [sequel+] UNION SELECT id, id FROM [class Book]"
    return steps
