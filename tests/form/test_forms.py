"""What a form can say, what it means, and what it is refused for."""

import re
from random import Random

import pytest

from tests.conftest import PREFIXES, ROOT
from tests.support.gbnf import sentence
from tests.support.http import oxigraph_behind
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.grammar import grammar_for
from triplescope.grounding.form.readings import NotInGraph, numbered, readings_of, take
from triplescope.grounding.sparql.guard import check


async def taken(graph, form, question="", reading=None):
    choices = await choices_for(graph, question)
    readings = await readings_of(choices.view, form, choices.named, choices.interest)
    return await take(choices.view, [numbered(readings, reading)] if reading else readings)


def shown(found):
    """The form's own columns, which come first. A thing is the end of its IRI, and NULL is a dash."""
    if found.result.kind == "boolean":
        return found.result.boolean
    width = len(found.reading.selection.names) or 1
    cells = ([term.value.rpartition("/")[2] if term else "-" for term in row] for row in found.result.rows)
    return [" ".join(row[:width]) for row in cells]


def assert_rows(found, rows):
    """A list is in order. In a text, the rows have commas between them and are in any order."""
    actual = shown(found)
    if isinstance(rows, str):
        actual, rows = sorted(actual), sorted(filter(None, rows.split(", ")))
    assert actual == rows, found.reading.sparql


ORCHARD = {
    "SELECT Grower FROM Grower WHERE Grower.country = 'Norway'": "ada, ben",
    "SELECT Plot FROM Plot WHERE Plot.area > 10": "river, old",
    "SELECT Plot FROM Plot WHERE Plot.planted = 2019": "river, old",
    "SELECT Plot FROM Plot WHERE Plot.planted BETWEEN '2011-04' AND '2019-03-11'": "north, river",
    "SELECT Plot FROM Plot WHERE Plot.grows != 'Apple'": "old",
    "SELECT Fruit FROM Fruit WHERE Fruit NOT IN (SELECT Plot.grows FROM Plot)": "plum",
    "SELECT Fruit FROM Fruit f WHERE NOT EXISTS (SELECT * FROM Plot p WHERE p.grows = f)": "plum",
    "SELECT Fruit FROM Fruit EXCEPT SELECT Plot.grows FROM Plot": "plum",
    "SELECT Plot.owner FROM Plot INTERSECT SELECT Plot.tenant FROM Plot": "ben",
    "SELECT Plot.owner FROM Plot UNION SELECT Plot.tenant FROM Plot": "ada, ben, cy",
    "SELECT Grower FROM Grower WHERE country IN ('Italy', 'Spain')": "cy, di",
    "SELECT COUNT(*) FROM Plot WHERE Fruit.name = 'Pear'": "2",
    "SELECT SUM(Plot.area) FROM Plot WHERE Fruit.name = 'Apple' OR Fruit.name = 'Pear'": "51",
    "SELECT AVG(Plot.price) FROM Plot": "260",
    "SELECT Fruit.name, COUNT(Plot) FROM Fruit GROUP BY Fruit.name": "Apple 2, Pear 2, Plum 0",
    "SELECT Plot.grows, COUNT(Plot.grows) FROM Plot GROUP BY Plot.grows": "apple 2, pear 2",
    "SELECT Plot.owner FROM Plot GROUP BY Plot.owner HAVING COUNT(Plot) >= 2": "ada",
    "SELECT Plot FROM Plot ORDER BY Plot.price ASC LIMIT 2": ["river", "old"],
    "SELECT Plot FROM Plot ORDER BY Plot.price LIMIT 1 OFFSET 1": ["old"],
    "SELECT Plot, MAX(Plot.area) FROM Plot": "river 30",
    "ASK FROM Grower WHERE Grower.name = 'Cy Marsh' AND Grower.country = 'Italy'": True,
    "ASK FROM Grower WHERE Grower.name = 'Cy Marsh' AND Grower.country = 'Spain'": False,
    "SELECT Grower FROM Grower WHERE Grower.age > (SELECT AVG(Grower.age) FROM Grower)": "ada, di",
    "SELECT TRANSITIVE(Grower.mentor) FROM Grower WHERE Grower.name = 'Cy Marsh'": "ada, ben",
    "SELECT Grower.mentor_of FROM Grower WHERE Grower = 'Ada Quill'": "ben",
    "SELECT Grower.^mentor+.age FROM Grower WHERE Grower = 'Ada Quill'": "34, 25",
    "SELECT Plot FROM Plot WHERE Plot.owner.country = 'Norway' AND Plot.tenant.country = 'Italy'": "river, old",
    "SELECT Probe FROM Probe": "m1, m2, w1",
    "SELECT Device FROM Device WHERE Device.type = 'Probe'": "m1, m2, w1",
    "select p.name from plots p join Fruit f on p.grows = f.id where f.name = 'pear';": "North Slope, Old Well",
    "SELECT g FROM Plot p, Grower g WHERE p.tenant_id = g.id AND p.name = 'North Slope'": "ben",
    "SELECT a, b FROM Grower a JOIN Grower b ON a.age = b.age WHERE a.name < b.name": "ada di",
    "SELECT a, b FROM Grower a LEFT JOIN Grower b ON b.mentor = a": "ada ben, ben cy, cy -, di -",
    "SELECT p, a, b FROM Plot p JOIN Probe a ON p.hasDevice = a JOIN DripValve b ON p.hasDevice = b": "north m1 v1",
    "SELECT p FROM Plot p JOIN Fruit a ON p.grows = a JOIN Fruit b ON p.grows = b WHERE a = 'Pear' AND b = 'Apple'": "north",
    "SELECT Plot, Plot.tenant WHERE Plot.area < 20": "north ben, old cy",
    "SELECT COUNT(*) FROM Fruit CROSS JOIN Grower": "12",
    "SELECT country, COUNT(*) AS n FROM Grower GROUP BY 1 ORDER BY n DESC, 1 LIMIT 2": ["Norway 2", "Italy 1"],
}  # fmt: skip
LIBRARY = {
    # A missing value removes no row, and each instance counts once.
    "SELECT Book FROM Book": "b1, b2, b3, b4, b5",
    "SELECT Book, Book.shelf FROM Book": "b1 east, b2 east, b3 west, b4 west, b5 -",
    "SELECT COUNT(Book), SUM(Book.fine), AVG(Book.weight), COUNT(Book.fine) FROM Book": "5 5.5 7 3",
    "SELECT Book FROM Book WHERE Book.fine > 1 OR Book.tag = 'new'": "b3, b4, b5",
    "SELECT Book FROM Book WHERE Book.fine IS NULL": "b2, b4",
    "SELECT Book FROM Book WHERE Book.shelf != 'East'": "b3, b4",
    "SELECT Book FROM Book WHERE Book.tag != 'rare'": "b2, b3, b4, b5",
    "SELECT Shelf FROM Shelf GROUP BY Shelf HAVING COUNT(Book) < 2": "attic",
    "SELECT Shelf, SUM(Shelf.metres), SUM(Book.fine) FROM Shelf GROUP BY Shelf": "east 8 0, west 8 1.5, attic 2 -",
    "SELECT SUM(Shelf.metres) FROM Book JOIN Shelf": "16",
    "SELECT Book.shelf, MIN(Book.fine), MAX(Book.year) FROM Book GROUP BY Book.shelf": "east 0 0850, west 1.5 1999, - 4 -",
    "SELECT Book.shelf.metres FROM Book": "8, 8",
    "SELECT DISTINCT Book.shelf.metres FROM Book": "8",
    "SELECT Book FROM Book ORDER BY Book.fine": ["b1", "b3", "b5", "b2", "b4"][:3],
    "SELECT Book FROM Book WHERE Book.tag IS NOT NULL ORDER BY Book.tag DESC": ["b1", "b2", "b4"],
    # A thing has one name.
    "SELECT Topic.prefLabel FROM Topic": "Sea, Tide, Reflux",
    "SELECT COUNT(DISTINCT Topic.prefLabel) FROM Topic": "3",
    "SELECT Topic.prefLabel, Topic.note FROM Topic WHERE Topic.prefLabel = 'Meer'": "Sea Salt.",
    "SELECT Topic.prefLabel@de FROM Topic": "Meer, Gezeiten",
    "SELECT COUNT(Topic.prefLabel@*) FROM Topic": "6",
    "SELECT LANG(Topic.prefLabel), COUNT(*) FROM Topic GROUP BY 1": "en 2, de 2, fr 2",
    "SELECT Topic FROM Topic WHERE Topic.prefLabel@de IS NULL": "ebb",
    "SELECT Book.name FROM Book ORDER BY Book.name": ["apple", "Éclair", "Fog", "Moss", "Zero"],
    "SELECT MIN(Book.name), MAX(Book.name) FROM Book": "apple Zero",
    "SELECT Book FROM Book WHERE Book.name LIKE 'm%S' OR Book.name LIKE '_o.'": "b5",
    # Dates go by their value.
    "SELECT Book FROM Book WHERE Book.year < 1000 ORDER BY Book.year": ["b2", "b1"],
    "SELECT Book FROM Book WHERE Book.year >= '1999-01-01'": "b3",
    "SELECT Book FROM Book WHERE Book.lent IS NOT NULL ORDER BY Book.lent": ["b2", "b1"],
    "SELECT Book FROM Book WHERE Book.lent = '2021-03-01'": "b1",
    "SELECT Book FROM Book WHERE Book.lent > '2021-03-02T03:00:00Z'": "b1",
    "SELECT DECADE(Book.year), COUNT(*) FROM Book GROUP BY 1": "-50 1, 850 1, 1990 2, - 1",
    "SELECT strftime('%Y', lent), EXTRACT(DAY FROM lent) FROM Book": "2021 1, 2021 2",
    # What real questions need.
    "SELECT Thing.type, COUNT(*) FROM Thing GROUP BY Thing.type HAVING COUNT(*) > 2": "Book 4, Shelf 3, Topic 3",
    "SELECT Topic, LIST(Topic.broader) FROM Topic": "sea -, tide Sea, ebb Tide",
    "SELECT Book FROM Book ORDER BY Book.year DESC LIMIT 1 PER Book.shelf": "b1, b3",
    "SELECT Book FROM Book ORDER BY Book.year LIMIT 1 OFFSET 1 PER Book.shelf": "b1, b3",
    "SELECT Book.shelf, Book, MIN(Book.year) FROM Book GROUP BY Book.shelf": "east b2 -0044, west b4 1991",
    "SELECT b FROM Book b WHERE b.year = (SELECT MAX(c.year) FROM Book c WHERE c.shelf = b.shelf)": "b1, b3",
    "SELECT Book, Book.fine * 2 + Book.shelf.metres FROM Book WHERE Book.fine < 2": "b1 8, b3 11",
    "SELECT SUM(CASE WHEN Book.fine > 0 THEN 1 ELSE 0 END) * 100 / COUNT(*) FROM Book": "40",
    "SELECT Book.binding.weight FROM Book": "3",
    "SELECT PROPERTY(Shelf.anything), Shelf.anything FROM Shelf WHERE Shelf.anything = Shelf.metres AND Shelf = 'Attic'": "metres 2",
}  # fmt: skip


async def test_a_form_gives_its_rows_whatever_the_question_says(orchard):
    for form, rows in ORCHARD.items():
        found = await taken(orchard, form, "I can't remember: not the longest, for a meeting in Spain")
        assert_rows(found, rows)
        assert not found.warnings, form


async def test_a_form_means_what_sql_would_on_messy_data(library):
    for form, rows in LIBRARY.items():
        found = await taken(library, form)
        if form.endswith("ORDER BY Book.fine"):  # Those with no fine come last, in any order.
            del found.result.rows[3:]
        assert_rows(found, rows)
        assert not found.warnings, form


@pytest.mark.parametrize(
    ("form", "rows", "warning"),
    [
        ("SELECT SUM(Book.pages) FROM Book", "480", "1 value of Book.pages is no number"),
        ("SELECT Shelf.metres FROM Shelf ORDER BY Shelf.metres DESC LIMIT 1", "8", "There is a tie"),
        ("SELECT Book FROM Book WHERE tag = 'old' AND tag = 'rare'", "b1", "have each of them"),
        ("SELECT Book FROM Book WHERE shelf = 'East' AND shelf = 'Attic'", "b1, b2", "are any of them"),
        ("SELECT Book.weight FROM Book WHERE Book = 'Éclair'", "11", "so Book.copy.weight was taken"),
        ("SELECT Book.metres FROM Book WHERE Book = 'Fog'", "8", "so Book.shelf.metres was taken"),
        ("SELECT Book FROM Book WHERE Book.name = 'West'", "b3, b4", "looked for in Shelf"),
        ("SELECT Topic FROM Topic WHERE prefLabel LIKE '%zeit%'", "tide", "all languages"),
        ("SELECT Topic FROM Topic WHERE prefLabel = 'Gezeitn'", "tide", "“Gezeiten” was taken"),
        ("SELECT Book FROM Book WHERE Book.name = 'Quartz'", "", "No Book.name is “Quartz”"),
    ],
)
async def test_what_is_not_just_what_the_form_says_has_a_warning(library, form, rows, warning):
    found = await taken(library, form)
    assert_rows(found, rows)
    assert warning in " ".join(found.warnings)


async def test_the_first_reading_is_the_form_as_written(library):
    found = await taken(library, "SELECT Book FROM Book WHERE tag = 'old' AND tag = 'rare'", reading=1)
    assert not found.result.rows
    with pytest.raises(BadInput, match="no reading 9"):
        await taken(library, "SELECT Book FROM Book", reading=9)


async def test_a_count_of_none_is_an_answer(library):
    assert shown(await taken(library, "SELECT COUNT(Book) FROM Book WHERE Shelf.name = 'Attic'")) == ["0"]


@pytest.mark.parametrize(("link", "plot"), [("tenant", "north"), ("owner", "old")])
async def test_the_question_chooses_between_two_links(orchard, link, plot):
    form = "SELECT Plot FROM Plot WHERE Grower.name = 'Ben Orr'"
    found = await taken(orchard, form, f"Which plots is Ben Orr the {link} of?")
    assert (shown(found), found.warnings) == ([plot], ())
    assert "read in another way" in (await taken(orchard, form, "Ben Orr's plots?")).warnings[0]


async def test_a_thing_comes_with_its_name_and_a_name_with_its_thing(library):
    for form in ("SELECT Topic FROM Topic", "SELECT Topic.prefLabel FROM Topic"):
        rows = (await taken(library, f"{form} WHERE Topic = 'Mer'")).result.rows
        assert [{term.value for term in row} for row in rows] == [{"http://example.org/sea", "Sea"}]


async def test_a_thing_with_no_name_is_told_by_its_usual_values(library):
    found = await taken(library, "SELECT Book.shelf.shelf_of.copy, Book.shelf.shelf_of.fine FROM Book")
    assert found.result.columns == ("copy", "fine", "weight")


async def test_class_is_the_class_where_a_property_is_called_type(graph_of, turtle):
    graph = await graph_of(turtle(':a a :Mill ; :type "wind" . :b a :Mill ; :type "water" .'))
    assert_rows(await taken(graph, "SELECT Mill.type, Mill.class FROM Mill"), "wind Mill, water Mill")


async def test_a_form_is_said_in_words(library):
    form = (
        "SELECT Shelf, COUNT(Book) FROM Shelf WHERE Book.topic != 'Sea' AND Book.year > 1900 GROUP BY Shelf"
    )
    assert (await taken(library, f"{form} ORDER BY 2 DESC LIMIT 3")).reading.in_words.splitlines() == [
        "Show the shelf and the count of the book whose shelf is the shelf, for each of the shelf, where:",
        "- the topic of the book whose shelf is the shelf is not “Sea”",
        "- the year of the book whose shelf is the shelf is after 1900",
        "Sort by the count of the book whose shelf is the shelf, greatest first; keep the first 3.",
    ]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("UNANSWERABLE 'colour'", "nothing on “colour”"),
        ("ASK FROM Book WHERE Book.name = 'Quartz'", "I found nothing called “Quartz”"),
    ],
)
async def test_what_the_graph_lacks_is_said(library, form, message):
    with pytest.raises(NotInGraph, match=message):
        await taken(library, form)


REFUSED = {
    "SELECT Bok FROM Bok": "no table “Bok”. Use one of: Book",
    "SELECT Book.colour FROM Book": "Book has no field “colour”",
    "SELECT Book.pages.size FROM Book": "Book.pages is a value",
    "SELECT Book, Satellite FROM Book": "Nothing links these: Book and Satellite",
    "SELECT RANK() OVER (ORDER BY pages) FROM Book": "no window functions",
    "SELECT SOUNDEX(name) FROM Book": "no function SOUNDEX",
    "WITH b AS (SELECT Book FROM Book) SELECT * FROM b": "cannot say WITH",
    "SELECT * FROM (SELECT Book FROM Book)": "SELECT within FROM",
    "SELECT Book FROM Book FULL JOIN Shelf": "cannot say FULL JOIN",
    "SELECT b FROM Book b LEFT JOIN Shelf s ON b.shelf = s AND s.metres > 2": "ON of a LEFT JOIN",
    "SELECT b FROM Book b WHERE fine > (SELECT AVG(c.fine) FROM Book c WHERE c.year < b.year)": "only after =",
    "SELECT Book FROM Book WHERE COUNT(Topic) > 1": "Use HAVING",
    "SELECT Book FROM Book WHERE Book.year > 'long ago'": "not a date",
    "SELECT Book.lent - Book.lent FROM Book": "Dates cannot be added",
    "SELECT Book FROM Book LIMIT 1 PER Book.shelf": "PER needs one sort key",
    "SELECT Book FROM Book WHERE " + "(" * 99: "12 levels",
    "DROP TABLE Book": "starts with SELECT",
}


async def test_what_a_form_cannot_say_is_refused_by_name(library):
    for form, message in REFUSED.items():
        with pytest.raises(BadInput, match=message):
            await taken(library, form)


async def test_a_foreign_key_is_one_field(graph_of, turtle):
    file = turtle(
        """@prefix t: <http://e.example/trip#> . :bus7 a :bus ; :seats 40 . :bus8 a :bus ; :seats 12 .
        :t1 a :trip ; t:bus_id 7 ; t:ref-bus_id :bus7 ; t:stop " KLM" .
        :t2 a :trip ; t:bus_id 8 ; t:ref-bus_id :bus8 ; t:stop " NOP" ."""
    )
    graph = await graph_of(file)
    tables = (await choices_for(graph, "")).tables.text
    assert "bus_id -> bus" in tables and "ref_" not in tables
    assert shown(await taken(graph, "SELECT bus.seats FROM trip WHERE trip.stop = 'KLM'")) == ["40"]
    assert shown(await taken(graph, "SELECT trip FROM trip WHERE trip.bus_id = 8")) == ["t2"]


async def test_a_shared_key_joins_tables_that_no_link_does(graph_of, turtle):
    file = turtle(
        """:a a :Port ; :portCode "AA" ; :depth 9 . :b a :Port ; :portCode "BB" ; :depth 4 .
        :s1 a :Ship ; :homePort "AA" . :s2 a :Ship ; :homePort "BB" ."""
    )
    assert shown(await taken(await graph_of(file), "SELECT Ship FROM Ship WHERE Port.depth > 5")) == ["s1"]


async def test_one_property_with_other_values_joins_no_tables(graph_of, turtle):
    file = turtle(':a a :Port ; :code "AA" . :b a :Port ; :code "BB" . :s a :Flag ; :code "NO" .')
    with pytest.raises(BadInput, match="Nothing links these"):
        await taken(await graph_of(file), "SELECT Flag, Port FROM Flag")


async def test_a_measure_sorts_by_its_amount_though_it_has_a_name(graph_of, turtle):
    file = turtle(
        """:a a :Ship ; :fee :x . :x a :Fee ; rdfs:label "90 NOK" ; :amount 90 .
        :b a :Ship ; :fee :y . :y a :Fee ; rdfs:label "200 NOK" ; :amount 200 ."""
    )
    assert shown(await taken(await graph_of(file), "SELECT Ship FROM Ship ORDER BY fee")) == ["a", "b"]


async def test_text_in_a_form_stays_text(orchard):
    text = '" } ; DROP ALL # \\'
    for test in (f"country = '{text}'", f"country LIKE '{text}'", f"country > '{text}'"):
        found = await taken(orchard, f"SELECT Grower FROM Grower WHERE {test} AND age > 99")
        assert not found.result.rows and not check(found.reading.sparql).uses_service


async def test_the_grammar_allows_the_same_clauses_whatever_the_question_says(orchard):
    questions = ("How many plots?", "Which plots grow no pears?", "Wie groß im Schnitt?")
    grammars = [grammar_for(await choices_for(orchard, text)) for text in questions]
    # The question only chooses the tables on offer, which are in the first rules.
    assert len({grammar[grammar.index("root ::=") :] for grammar in grammars}) == 1


async def test_whatever_the_grammar_allows_runs_or_is_clearly_refused(library):
    choices = await choices_for(library, "")
    grammar, ran = grammar_for(choices), 0
    for seed in range(150):
        form = sentence(grammar, Random(seed))
        try:
            readings = await readings_of(choices.view, form)
        except (BadInput, NotInGraph):
            continue
        await library.source.run(readings[0].sparql)
        ran += 1
    assert ran > 10


async def test_a_class_that_the_question_names_is_always_on_offer(graph_of, turtle):
    classes = [f"Kind{letter}{other}" for letter in "abcdefgh" for other in "klmnop"]
    fields = " ; ".join(f':aRatherLongFieldName{n} "x"' for n in range(9))
    file = turtle("".join(f":i{c} a :{c} ; {fields} . :j{c} a :{c} . " for c in classes) + ":l a :Lantern .")
    assert "Lantern(" in (await choices_for(await graph_of(file), "How many lanterns?")).tables.text


async def test_the_examples_in_the_docs_run_as_written(graph_of, turtle):
    graph = await graph_of(
        turtle(
            """:b a :Book ; :title "Up" ; :author :ann ; :genre "crime" ; :pages 9 ; :year 1999 .
            :b :editors ( :ann ) . :ann a :Author ; :name "Ann Lee" ; :country "Peru" .
            :c a :Concept ; :prefLabel "See"@de ; :broader :d . :d a :Concept ; :prefLabel "Wasser"@de ."""
        )
    )
    forms = []
    for code in re.findall(r"(?<!`)`([^`…]+)`", (ROOT / "docs/forms.md").read_text()):
        if re.match(r"SELECT .* FROM", code):
            forms.append(code)
        elif code.startswith("ORDER BY"):
            forms.append(f"SELECT Book FROM Book {code}")
        elif re.match(r"\S+ (=|>|IN) [('].", code):
            forms.append(f"SELECT Book FROM Book WHERE {code}")
        elif table := re.match(r"(?:[A-Z]+\()?(Book|Author|Concept)\b", code):
            forms.append(f"SELECT {code} FROM {table[1]}")
    assert len(forms) > 15
    for form in forms:
        found = await taken(graph, form)
        assert not found.warnings and (found.result.rows or "AVG" in form), form


@pytest.mark.parametrize("is_split", [True, False])
async def test_a_name_guessed_from_values_does_not_displace_a_label(graph_of, turtle, serve, is_split):
    ships = """:a a :Ship ; :motto "Ever onward" . :b a :Ship ; :motto "Hold fast" .
        :c a :Ship ; :motto "Fair winds" .
        :x a :Flag ; :motto "Stand firm" . :y a :Flag ; :motto "No fear" ."""
    labels = ':a rdfs:label "Auk" . :b rdfs:label "Brant" .'
    if is_split:
        graph = await graph_of(turtle(ships), serve(oxigraph_behind(PREFIXES + labels)).url)
    else:
        graph = await graph_of(turtle(ships + labels))
    assert_rows(await taken(graph, "SELECT s.name FROM Ship s"), "Auk, Brant, -")
    assert_rows(await taken(graph, "SELECT f.name FROM Flag f"), "Stand firm, No fear")
