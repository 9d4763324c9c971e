"""Ordinary SQL, as a model writes it with no grammar, gives the rows that SQLite gives on the same tables."""

import re
import sqlite3
from contextlib import closing

import pytest

from tests.form.test_forms import shown, taken
from triplescope.grounding.common.errors import BadInput

# A table's columns, and its rows. The first value is the id, and a link holds the id of what it leads to.
TABLES = {
    "Port(name, country, depth)": [
        ("oslo", "Oslo", "Norway", 11), ("bergen", "Bergen", "Norway", 14),
        ("genoa", "Genoa", "Italy", 9), ("cork", "Cork", "Ireland", None),
    ],
    "Ship(name, home, tons, built, kind, escort, active)": [
        ("s1", "Alba", "oslo", 500, "1999-04-02", "ferry", None, True),
        ("s2", "Brisk", "oslo", 1200, "2005-11-30", "tanker", "s1", False),
        ("s3", "Comet", "bergen", 1200, "2005-01-15", "ferry", "s1", True),
        ("s4", "Dawn Star", "genoa", 80, "2021-07-07", "tug", "s3", True),
        ("s5", "Eel", None, None, "2018-03-09", "tug", None, False),
    ],
    "Trip(ship, destination, fare, sailed)": [
        ("t1", "s1", "bergen", 10.5, "2023-01-05"), ("t2", "s1", "genoa", 40.25, "2023-02-11"),
        ("t3", "s2", "genoa", 40.25, "2024-02-20"), ("t4", "s3", "oslo", 7.5, "2024-06-01"),
        ("t5", "s1", "bergen", None, "2024-06-30"),
    ],
}  # fmt: skip
LINKS = {"home", "escort", "ship", "destination"}

SAME = """
select name from ship;
SELECT "name", "tons" FROM "Ship" WHERE "kind" = 'tug'
SELECT `s`.`name` FROM `Ship` AS `s` WHERE `s`.`tons` >= 500
SELECT [name] FROM [Ship]
SELECT name FROM Ship WHERE kind = "tug"
SELECT name FROM Ship WHERE kind IN ("tug", "tanker")
SELECT name FROM Ship WHERE name LIKE "%a%"
SELECT "Ship"."name" FROM Ship WHERE tons > "tons" - 1
SELECT s.name FROM Ship s JOIN Port p ON s.home = p.id WHERE p.country = 'Norway'
SELECT s.name FROM Ship s JOIN Port p ON (p.id = s.home) WHERE p.depth > 10
SELECT Ship.name, Port.name FROM Ship INNER JOIN Port ON Ship.home = Port.id
SELECT s.name, p.name FROM Ship s LEFT OUTER JOIN Port p ON s.home = p.id
SELECT s.name, p.name FROM Ship s, Port p WHERE s.home = p.id AND p.country <> 'Italy'
SELECT p.name, s.name FROM Port p LEFT JOIN Ship s ON s.home = p.id
SELECT p.name FROM Port p JOIN Ship s ON s.home = p.id AND s.kind = 'ferry'
SELECT p.name FROM Port p LEFT JOIN Ship s ON s.home = p.id WHERE s.id IS NULL
SELECT p.name FROM Port p LEFT JOIN Ship s ON s.home = p.id WHERE s.name IS NULL
SELECT DISTINCT p.name FROM Port p JOIN Ship s ON s.home = p.id WHERE s.kind != 'ferry'
SELECT DISTINCT p.name FROM Port p JOIN Ship s ON s.home = p.id WHERE s.name NOT LIKE 'A%'
SELECT DISTINCT s.name FROM Ship s JOIN Trip t ON t.ship = s.id WHERE t.fare IS NULL
SELECT p.name, COUNT(*) FROM Port p JOIN Ship s ON s.home = p.id GROUP BY p.name
SELECT p.name, COUNT(s.id) FROM Port p LEFT JOIN Ship s ON s.home = p.id GROUP BY p.id
SELECT p.name, COUNT(*) FROM Port p LEFT JOIN Ship s ON s.home = p.id GROUP BY p.id, p.name
SELECT s.name, COUNT(s.id) FROM Ship s JOIN Trip t ON t.ship = s.id GROUP BY s.name
SELECT s.name, COUNT(s.name) FROM Ship s JOIN Trip t ON t.ship = s.id GROUP BY s.name
SELECT s.name, COUNT(t.ship) FROM Ship s JOIN Trip t ON t.ship = s.id GROUP BY s.name
SELECT p.country, COUNT(t.destination) FROM Port p JOIN Trip t ON t.destination = p.id GROUP BY p.country
SELECT s.name, COUNT(t.destination) FROM Ship s JOIN Trip t ON t.ship = s.id GROUP BY s.name
SELECT s.name, COUNT(DISTINCT t.destination) FROM Ship s JOIN Trip t ON t.ship = s.id GROUP BY s.name
SELECT COUNT(*) FROM Ship s JOIN Trip t ON t.ship = s.id
SELECT s.id, p.id FROM Ship s JOIN Port p ON s.tons > p.depth * 100
SELECT DISTINCT s.name FROM Trip t JOIN Ship s ON s.id = t.ship JOIN Port p ON s.home = p.id OR t.destination = p.id WHERE p.name = 'Bergen'
SELECT a.name, b.name FROM Ship a, Ship b WHERE a.tons > b.tons
SELECT a.depth - b.depth FROM Port a, Port b WHERE a.name = 'Oslo' AND b.name = 'Genoa'
SELECT name FROM Ship WHERE EXISTS (SELECT 1 FROM Trip WHERE destination = home AND fare < 20)
SELECT name FROM Ship WHERE tons IS NOT 500
SELECT s.name FROM Ship s JOIN Trip a ON a.ship = s.id JOIN Trip b ON b.ship = s.id WHERE a.fare < 20 AND b.fare > 20
SELECT p.name, COUNT(t.id) FROM Port p LEFT JOIN Ship s ON s.home = p.id LEFT JOIN Trip t ON t.ship = s.id GROUP BY p.name
SELECT 'Ship' AS what, COUNT(*) FROM Ship UNION ALL SELECT 'Port', COUNT(*) FROM Port
SELECT COUNT(DISTINCT s.id) FROM Ship s JOIN Trip t ON t.ship = s.id
SELECT a.name, b.name FROM Ship a JOIN Ship b ON a.escort = b.id
SELECT a.name, b.name FROM Ship a JOIN Ship b ON a.home = b.home AND a.id <> b.id
SELECT a.name, b.name FROM Ship a JOIN Ship b ON a.tons > b.tons WHERE b.name = 'Alba'
SELECT a.name FROM Ship a, Ship b WHERE a.tons > b.tons AND b.name = 'Alba'
SELECT t.id, h.name, d.name FROM Trip t JOIN Ship s ON t.ship = s.id JOIN Port h ON s.home = h.id JOIN Port d ON t.destination = d.id WHERE t.fare > 20
SELECT s.name FROM Trip t JOIN Ship s ON t.ship = s.id JOIN Port p ON t.destination = p.id WHERE p.name = 'Oslo'
SELECT DISTINCT p.name FROM Port p JOIN Trip t ON t.destination = p.id JOIN Ship s ON t.ship = s.id AND s.home != p.id
SELECT COUNT(*), COUNT(tons), COUNT(DISTINCT kind), COUNT(1), COUNT(home), COUNT(DISTINCT(home)) FROM Ship
SELECT SUM(fare), MIN(fare), MAX(sailed), ROUND(AVG(fare), 1) FROM Trip
SELECT name FROM Ship WHERE home IN (SELECT id FROM Port WHERE country = 'Norway')
SELECT name FROM Ship WHERE id NOT IN (SELECT ship FROM Trip)
SELECT name FROM Ship WHERE id IN (SELECT DISTINCT ship FROM Trip WHERE fare > 20)
SELECT name FROM Ship WHERE id IN (SELECT ship FROM Trip GROUP BY ship HAVING COUNT(*) > 1)
SELECT name FROM Ship s WHERE s.id IN (SELECT t.ship FROM Trip t WHERE t.ship = s.id AND t.fare > 20)
SELECT name FROM Ship WHERE home = (SELECT id FROM Port WHERE name = 'Oslo')
SELECT name FROM Ship WHERE tons = (SELECT MAX(tons) FROM Ship)
SELECT name FROM Ship WHERE built = (SELECT MIN(built) FROM Ship)
SELECT name FROM Ship WHERE tons > (SELECT tons FROM Ship WHERE name = 'Alba')
SELECT name FROM Ship WHERE id = (SELECT ship FROM Trip GROUP BY ship ORDER BY COUNT(*) DESC LIMIT 1)
SELECT name FROM Ship s WHERE tons >= (SELECT AVG(tons) FROM Ship WHERE kind = s.kind)
SELECT name FROM Ship WHERE tons >= (SELECT MAX(tons) FROM Ship b WHERE b.kind = Ship.kind)
SELECT name FROM Ship WHERE EXISTS (SELECT 1 FROM Trip WHERE Trip.ship = Ship.id)
SELECT name FROM Ship s WHERE NOT EXISTS (SELECT * FROM Trip t WHERE t.ship = s.id AND t.fare > 20)
SELECT name FROM Port p WHERE EXISTS (SELECT 1 FROM Trip t JOIN Ship s ON t.ship = s.id WHERE t.destination = p.id AND s.kind = 'tanker')
SELECT name, (SELECT COUNT(*) FROM Trip WHERE Trip.ship = Ship.id) AS trips FROM Ship
SELECT name FROM Ship WHERE (SELECT COUNT(*) FROM Trip WHERE ship = Ship.id) = 0
SELECT (SELECT COUNT(*) FROM Ship) - (SELECT COUNT(*) FROM Port)
SELECT EXISTS (SELECT 1 FROM Ship WHERE kind = 'tug')
SELECT EXISTS (SELECT 1 FROM Ship WHERE tons > 9000) AS found
SELECT (COUNT(*) > 0) FROM Ship WHERE tons > 9000
SELECT name, tons > 100 FROM Ship
SELECT COUNT(*) > 0 FROM Ship WHERE kind = 'tug'
SELECT CASE WHEN COUNT(*) > 0 THEN 'yes' ELSE 'no' END FROM Ship WHERE tons > 9000
SELECT name FROM Ship WHERE LOWER(name) = 'dawn star'
SELECT name FROM Ship WHERE LOWER(name) = LOWER('Dawn Star')
SELECT name FROM Ship WHERE UPPER(name) LIKE UPPER('%star%')
SELECT name FROM Ship WHERE name LIKE '%' || 'star' || '%'
SELECT name || ' (' || kind || ')', LENGTH(name), SUBSTR(name, 1, 2) FROM Ship
SELECT name FROM Ship WHERE strftime('%Y', built) = '2005'
SELECT name FROM Ship WHERE strftime('%m', built) = '01'
SELECT name FROM Ship WHERE strftime('%Y', built) BETWEEN '2000' AND '2019'
SELECT name FROM Ship WHERE CAST(strftime('%Y', built) AS INTEGER) > 2010
SELECT strftime('%Y-%m', sailed) AS month, COUNT(*) FROM Trip GROUP BY month
SELECT name FROM Ship WHERE built LIKE '2005%'
SELECT name FROM Ship WHERE SUBSTR(built, 1, 4) = '2005'
SELECT name FROM Ship WHERE date(built) > date('2005-06-01')
SELECT name FROM Ship WHERE built BETWEEN '2005-01-15' AND '2018-03-09'
SELECT name FROM Ship WHERE tons NOT BETWEEN 100 AND 1000
SELECT name FROM Ship WHERE tons > '100'
SELECT name FROM Ship WHERE active = 1
SELECT name FROM Ship WHERE active = FALSE
SELECT name FROM Ship WHERE active AND NOT (kind = 'tug' OR tons > 1000)
SELECT name FROM Ship WHERE active IS NOT TRUE
SELECT name FROM Ship WHERE NOT active
SELECT name FROM Ship WHERE 1 = 1 AND (tons + 20) * 2 = 200
SELECT name, tons AS size FROM Ship WHERE tons > 0 ORDER BY size DESC, name
SELECT name, built FROM Ship ORDER BY 2 DESC LIMIT 2
SELECT name FROM Ship ORDER BY built LIMIT 1, 2
SELECT name FROM Ship ORDER BY tons DESC NULLS LAST, name ASC LIMIT 2 OFFSET 1
SELECT kind, COUNT(*) AS "How many" FROM Ship GROUP BY kind ORDER BY "How many" DESC, kind
SELECT kind, COUNT(*) count FROM Ship GROUP BY kind HAVING count > 1
SELECT kind, SUM(tons) AS tons FROM Ship GROUP BY kind HAVING SUM(tons) > 100 ORDER BY SUM(tons) DESC
SELECT kind FROM Ship GROUP BY kind ORDER BY AVG(tons) DESC LIMIT 1
SELECT kind, COUNT(*) * 100.0 / (SELECT COUNT(*) FROM Ship) FROM Ship GROUP BY kind
SELECT COUNT(CASE WHEN tons > 100 THEN 1 END), SUM(tons > 100) FROM Ship
SELECT name, MAX(built) FROM Ship
SELECT MAX(tons) - MIN(tons) FROM Ship
SELECT name, COALESCE(tons, 0), IFNULL(tons, -1) FROM Ship
SELECT name, tons * 1.0 / NULLIF(tons, 80) FROM Ship
SELECT CAST(fare AS INTEGER) FROM Trip WHERE fare > 0
SELECT name, CASE kind WHEN 'tug' THEN 'small' WHEN 'ferry' THEN 'middle' ELSE 'big' END AS size FROM Ship
SELECT name FROM Ship UNION ALL SELECT name FROM Port
SELECT name FROM Port EXCEPT SELECT p.name FROM Port p JOIN Ship s ON s.home = p.id
SELECT kind FROM Ship WHERE tons > 1000 INTERSECT SELECT kind FROM Ship WHERE tons < 1000
SELECT * FROM Port WHERE depth > 10
SELECT p.* FROM Ship s JOIN Port p ON s.home = p.id WHERE s.name = 'Comet'
SELECT * FROM Port p JOIN Ship s ON s.home = p.id WHERE s.name = 'Comet'
SELECT name /* of each */ FROM Ship -- all of them
SELECT country FROM Ship JOIN Port ON home = Port.id WHERE kind = 'tug'
SELECT fare FROM Ship JOIN Trip ON ship = Ship.id WHERE name = 'Brisk'
""".strip().splitlines()

# What other dialects and models write, and the same for SQLite.
NORWEGIAN = "SELECT s.name FROM Ship s JOIN Port p ON s.home = p.id WHERE p.country = 'Norway'"
DIALECTS = {
    NORWEGIAN.replace("p.id", "p.name"): NORWEGIAN,
    NORWEGIAN.replace("p.id", "p.iri"): NORWEGIAN,
    NORWEGIAN.replace("p.id", "p.port_id"): NORWEGIAN,
    NORWEGIAN.replace("s.home = p.id", "s.home.id = p.id"): NORWEGIAN,
    NORWEGIAN.replace("s.home = p.id", "s.home.name = p.name"): NORWEGIAN,
    f"To select these, I ask:\n```sql\n{NORWEGIAN};\n```\nThat's all.": NORWEGIAN,
    f"`{NORWEGIAN}`": NORWEGIAN,
    "SELECT name FROM Ship WHERE home->country = 'Norway'": NORWEGIAN,
    "SELECT name FROM Ship WHERE home IN (SELECT name FROM Port WHERE country = 'Norway')": NORWEGIAN,
    "SELECT name FROM Ship WHERE name IN (SELECT ship FROM Trip)": NORWEGIAN,
    "SELECT name FROM Ship s WHERE EXISTS (SELECT 1 FROM Trip t WHERE t.ship = s.name)": NORWEGIAN,
    "SELECT name FROM Ship s WHERE EXISTS (SELECT 1 FROM Port p WHERE p.name = s.home AND depth > 10)": NORWEGIAN,
    "SELECT name FROM Ship WHERE home = (SELECT name FROM Port ORDER BY depth DESC LIMIT 1)": "SELECT 'Comet'",
    "SELECT name FROM Ship WHERE LOWER(home) = 'bergen'": "SELECT 'Comet'",
    "SELECT s.name FROM Ship s JOIN Port p ON s.home = p.name JOIN Trip t ON t.ship = s.name AND t.destination != p.name WHERE fare < 8": "SELECT 'Comet'",
    "SELECT name FROM Ship WHERE name ILIKE 'co%'": "SELECT 'Comet'",
    "SELECT name FROM Ship WHERE EXTRACT(YEAR FROM built) = 2005 AND MONTH(built) = 1": "SELECT 'Comet'",
    "SELECT name FROM Ship WHERE DATE_PART('year', built) = 2021": "SELECT 'Dawn Star'",
    "SELECT TOP 1 name FROM Ship ORDER BY built DESC": "SELECT 'Dawn Star'",
    "SELECT CONCAT(name, ': ', kind) FROM Ship WHERE tons < 99": "SELECT 'Dawn Star: tug'",
}  # fmt: skip


def _term(column, value):
    if column in LINKS:
        return f":{value}"
    if isinstance(value, str):
        return f'"{value}"^^xsd:date' if value[0].isdigit() else f'"{value}"'
    return str(value).lower()


@pytest.fixture
async def harbour(graph_of, turtle):
    """The tables as a graph, and as a database."""
    lines = []
    with closing(sqlite3.connect(":memory:")) as database:
        for heading, rows in TABLES.items():
            table, columns = heading.removesuffix(")").split("(")
            typed = ", ".join(f"{column} NUMERIC" for column in columns.split(", "))
            database.execute(f"CREATE TABLE {table}(id, {typed})")
            for row in rows:
                database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)
                pairs = zip(columns.split(", "), row[1:], strict=True)
                values = "".join(f" ; :{c} {_term(c, value)}" for c, value in pairs if value is not None)
                lines.append(f":{row[0]} a :{table}{values} .")
        yield await graph_of(turtle("\n".join(lines))), database


def _cell(value):
    text = "-" if value is None else str(value).rpartition("/")[2]
    try:
        return f"{float({'true': 1, 'false': 0}.get(text, text)):g}"
    except ValueError:
        return text


async def test_sql_gives_the_rows_that_sqlite_does(harbour):
    graph, database = harbour
    for form, sql in ({sql: sql for sql in SAME} | DIALECTS).items():
        wanted = [[_cell(value) for value in row] for row in database.execute(sql)]
        found = await taken(graph, form)
        rows = [[_cell(term and term.value) for term in row[: len(wanted[0])]] for row in found.result.rows]
        if found.result.kind == "boolean":
            rows = [[_cell(int(found.result.boolean))]]
        if re.match(r"SELECT (\w\.)?\*", form):  # A graph's columns have no order.
            rows, wanted = ([sorted(row) for row in each] for each in (rows, wanted))
        if "ORDER BY" not in sql:
            rows, wanted = sorted(rows), sorted(wanted)
        assert (rows, found.warnings) == (wanted, ()), form


async def test_a_column_that_is_named_after_a_table_is_the_link_to_it(harbour):
    found = await taken(harbour[0], NORWEGIAN.replace("s.home", "s.port_id"))
    assert sorted(shown(found)) == ["Alba", "Brisk", "Comet"]
    assert found.warnings == ("Ship has no field “port_id”, so Ship.home was taken for it.",)


REFUSED = {
    "SELECT name FROM Ship; SELECT name FROM Port": "one SELECT",
    "SELECT name FROM Ship WHERE built < CURRENT_DATE": "today's date",
    "SELECT strftime('%Y', 'now') - strftime('%Y', built) FROM Ship": "today's date",
    "SELECT strftime('%w', built) FROM Ship": "STRFTIME('%w')",
    "SELECT COUNT(*) FILTER (WHERE tons > 100) FROM Ship": "cannot say FILTER",
    "SELECT name FROM Ship WHERE name LIKE '%' || kind": "LIKE takes a text",
    "SELECT name FROM Ship WHERE NOT EXISTS (SELECT 1 FROM Ship b WHERE b.tons > Ship.tons)": "only after =",
    "SELECT a.name FROM Ship a, Ship b WHERE a.home = b.home AND a.id < b.id": "cannot be compared with <",
    "SELECT s.name FROM Port p RIGHT JOIN Ship s ON s.home = p.id": "RIGHT JOIN",
    "SELECT name FROM Ship WHERE home = ANY (SELECT id FROM Port)": "cannot say ANY",
    "SELECT name FROM Ship UNION SELECT name FROM Port ORDER BY name": "result of UNION",
    "SELECT name FROM Ship WHERE tons::numeric > 1": "“::”",
    "SELECT name FROM Ship ORDER BY built FETCH FIRST 1 ROWS ONLY": "“FETCH”",
    "SELECT name": "no table “name”",
    "SELECT *": "FROM should be",
    "SELECT 1": "FROM should be",
    "ASK": "a column should be",
}


async def test_other_sql_is_refused_by_name(harbour):
    for form, message in REFUSED.items():
        with pytest.raises(BadInput, match=re.escape(message)):
            await taken(harbour[0], form)
