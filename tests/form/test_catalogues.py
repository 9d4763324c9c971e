"""The shapes of library and museum data: lists of authors, names in parts, events, and coded properties."""

import pytest

from tests.form.asking import ask_of
from tests.form.test_forms import assert_rows, taken
from tests.form.test_untidy_graphs import lines
from triplescope.agent.form.sheet import AskingOfASheet
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.sheets import sheets_for
from triplescope.grounding.model.vocabularies import are_inverses
from triplescope.grounding.query.amounts import amounts_in
from triplescope.sessions.events import OfferedColumn, OfferedSheet

PREFIXES = """
@prefix : <http://example.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
@prefix dct: <http://purl.org/dc/terms/> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix crm: <http://www.cidoc-crm.org/cidoc-crm/> . @prefix m: <http://rdaregistry.info/Elements/m/> .
"""
WORKS = {
    "salt": ("Book", ["Ann Lee", "Bo Berg"]),
    "tide": ("Book", ["Bo Berg", "Cy Diaz", "Ann Lee"]),
    "reef": ("Book", ["Tom Lee"]),
    "gull": ("Book", ["Bo Berg"]),
    "kelp": ("Article", ["Cy Diaz", "Ann Lee"]),
}


def mention(name):
    given, family = name.split()
    return f'[ a foaf:Person ; foaf:givenName "{given}" ; foaf:surname "{family}" ]'


def person(name):
    return f":{name.split()[0].lower()}"


def in_a_sequence(items):
    return f"[ a rdf:Seq ; {' ; '.join(f'rdf:_{n} {item}' for n, item in enumerate(items, start=1))} ]"


def in_a_list(items):
    return f"( {' '.join(items)} )"


def bibliography(collect, write):
    text = PREFIXES
    for key, (kind, authors) in WORKS.items():
        text += (
            f':{key} a :{kind} ; dct:title "{key.title()}" ; :authors {collect([*map(write, authors)])} ; '
        )
        text += f':keywords {collect([repr(key * 2), repr("shore")])} ; dct:rights "Open", "Free" .\n'
    if write is person:
        names = sorted({name for _, authors in WORKS.values() for name in authors})
        text += "".join(f"{person(name)} {mention(name)[1:-1]} .\n" for name in names)
    return text


SHAPES = {
    "a sequence of mentions": bibliography(in_a_sequence, mention),
    "a list of people": bibliography(in_a_list, person),
}
MUSEUM = PREFIXES + "".join(
    f"""
    :{key} a crm:E22_Human-Made_Object ; rdfs:label "{key.title()}" ; crm:P108i_was_produced_by :p{key} .
    :p{key} a crm:E12_Production ; rdfs:label "Production of {key.title()}" ; crm:P108_has_produced :{key} ;
        crm:P14_carried_out_by :{maker} ; crm:P4_has_time-span :y{year} .
    :{maker} a crm:E21_Person ; rdfs:label "{maker.title()} Holt" ; crm:P14i_performed :p{key} .
    :y{year} a crm:E52_Time-Span ; rdfs:label "{year}"^^xsd:gYear .
    """
    for key, maker, year in [("jug", "mary", 1590), ("urn", "mary", 1710), ("cup", "otto", 1650)]
)


@pytest.fixture(params=SHAPES)
async def works(request, kept_graph):
    return await kept_graph(SHAPES[request.param])


async def first_sheet(graph, question):
    return (await sheets_for(await choices_for(graph, question)))[0]


async def test_a_link_to_a_list_leads_to_all_its_members(works):
    assert_rows(
        await taken(works, "SELECT Book.authors.member.surname FROM Book WHERE Book = 'Tide'"),
        "Berg, Diaz, Lee",
    )
    assert_rows(await taken(works, "SELECT COUNT(Book.authors) FROM Book WHERE Book = 'Tide'"), "3")
    assert_rows(await taken(works, "SELECT COUNT(Book) FROM Book WHERE Book.keywords = 'shore'"), "4")


async def test_members_cannot_be_followed_to_any_depth(works):
    with pytest.raises(BadInput, match="containers or lists"):
        await taken(works, "SELECT TRANSITIVE(Book.authors.member) FROM Book")


async def test_a_full_name_finds_its_bearer_at_any_place_and_not_a_relative(works):
    form = "SELECT Book FROM Book WHERE Book.authors = 'Ann Lee'"
    assert_rows(await taken(works, form, "Which books are by Ann Lee?"), "salt, tide")
    choices = await choices_for(works, "Which books are by Lee, Ann?")
    assert [match.labels for match in choices.named] == [("Ann Lee",)]


async def test_a_book_may_be_asked_for_by_two_of_its_authors(works):
    form = "SELECT Book FROM Book WHERE Book.authors = 'Ann Lee' AND Book.authors = 'Cy Diaz'"
    assert_rows(await taken(works, form, "Which books are by both Ann Lee and Cy Diaz?"), "tide")


async def test_a_full_name_in_a_list_is_put_in_words(kept_graph):
    form = "SELECT Book FROM Book WHERE Book.authors = 'Ann Lee'"
    found = await taken(await kept_graph(SHAPES["a sequence of mentions"]), form, "What is by Ann Lee?")
    assert "the given name of one of the book's authors is “Ann”" in found.reading.in_words
    assert not found.warnings


@pytest.mark.parametrize(
    ("question", "table", "found"),
    [
        ("What do we have by Ann Lee?", "item", "kelp salt tide"),
        ("Which books are by Ann Lee?", "book", "salt tide"),
    ],
)
async def test_a_sheet_spans_the_classes_unless_one_is_asked_for(works, question, table, found):
    sql = f"SELECT name FROM {table} WHERE authors = 'Ann Lee'"
    answer, _ = await ask_of(
        works, question, "Hm.", sheet=lambda asked: sql if f" {table} (" in asked else "Hm."
    )
    assert sorted(row[0].value.rpartition("/")[2] for row in answer.result.rows) == found.split()


async def test_mentions_of_a_person_are_counted_together(kept_graph):
    many = SHAPES["a sequence of mentions"] + "".join(
        f':b{n} a :Book ; dct:title "B{n}" ; :authors {in_a_sequence([mention("Bo Berg")])} .'
        for n in range(3)
    )
    sql = "SELECT authors, COUNT(*) FROM book GROUP BY authors ORDER BY COUNT(*) DESC LIMIT 1"
    answer, _ = await ask_of(await kept_graph(many), "Which author has the most books?", "Hm.", sheet=sql)
    assert [term.value for term in answer.result.rows[0][:2]] == ["Berg", "6"]


async def test_values_that_every_record_has_get_no_column(works):
    names = [column.name for column in (await first_sheet(works, "How many books are there?")).columns]
    assert "authors" in names and "rights" not in names


@pytest.mark.parametrize("shape", SHAPES)
async def test_virtuoso_follows_members_too(graph_of, virtuoso, tmp_path, shape):
    (file := tmp_path / "graph.ttl").write_text(SHAPES[shape])
    graph, form = await graph_of(virtuoso.load(file)), "SELECT Book FROM Book WHERE Book.authors = 'Ann Lee'"
    assert_rows(await taken(graph, form, "Which books are by Ann Lee?"), "salt, tide")


async def test_an_event_is_only_the_way_between_a_thing_and_its_maker(kept_graph):
    museum, question = await kept_graph(MUSEUM), "What have we got by Mary Holt?"
    found = [line.partition(": ")[2] for line in await lines(museum, question)]
    assert "Jug; Urn" in found and "Mary Holt" not in found
    assert not any("Production of" in line for line in found)
    sheets = await sheets_for(await choices_for(museum, question))
    assert {sheet.name for sheet in sheets[:2]} == {"object", "person"}
    assert not any("Production of" in column.example for sheet in sheets[:2] for column in sheet.columns)


async def test_a_node_that_is_named_by_its_year_is_compared_as_one(kept_graph):
    sql = "SELECT name FROM object WHERE production_date < '1700'"
    answer, chats = await ask_of(
        await kept_graph(MUSEUM), "Which objects are from before 1700?", "Hm.", sheet=sql
    )
    assert "production_date DATE" in chats["sheet"]["messages"][-1]["content"]
    assert sorted(row[1].value for row in answer.result.rows) == ["Cup", "Jug"]


async def test_a_catalogue_s_coded_properties_have_words(kept_graph):
    graph = await kept_graph(
        PREFIXES
        + """:b a <http://rdaregistry.info/Elements/c/C10007> ; m:P30156 "Salt Road" ; m:P30088 "Lima" ;
            <http://id.loc.gov/vocabulary/relators/trl> :ann . :ann rdfs:label "Ann Lee" ."""
    )
    assert (await lines(graph, "Who is the translator of Salt Road?"))[
        0
    ] == "“Salt Road” → translator: Ann Lee"
    assert "“Salt Road” → place of publication: Lima" in await lines(graph, "Where is Salt Road from?")


ARCHIVE = (
    PREFIXES
    + "@prefix rico: <https://www.ica.org/standards/RiC/ontology#> ."
    + "".join(
        f"""
    :r{n} a rico:RecordSet ; rico:hasOrHadTitle :t{n} ; rico:hasBeginningDate :d{n} ; :countryCode "{code}" ;
        rico:scopeAndContent "{note}" .
    :t{n} a rico:Title ; rico:textualValue "{title}" ; rico:isOrWasTitleOf :r{n} .
    :d{n} a rico:Date ; rico:normalizedDateValue "19{n}5-01-02" ; rico:isBeginningDateOf :r{n} .
    """
        for n, (title, code, note) in enumerate(
            [
                (
                    "Harbour Board",
                    "BE",
                    f"Minutes and maps. {'Deeds and more deeds. ' * 20} Some name Ostend.",
                ),
                ("Ferry Company", "BE", f"Timetables. {'Tickets and more tickets. ' * 20} From Ostend."),
                ("Pilots", "NL", "Rolls of the pilots."),
            ]
        )
    )
)


async def test_a_record_is_called_by_its_title_node_and_no_path_comes_back_from_one(kept_graph):
    archive = await kept_graph(ARCHIVE)
    assert "every record set: Harbour Board; Ferry Company; 1 more" in await lines(
        archive, "Which record sets?"
    )
    sheet = await first_sheet(archive, "Which record sets have a beginning date before 1910?")
    columns = {column.name: (column.path, column.kind) for column in sheet.columns}
    assert columns["beginning_date"] == ("RecordSet.hasBeginningDate.normalizedDateValue", "date")
    assert [name for name in columns if name.startswith("beginning_date_")] == []


async def test_a_country_is_found_by_its_code(kept_graph):
    found = await lines(await kept_graph(ARCHIVE), "Which record sets are from Belgium?")
    assert found[0] == "record set with country code “Belgium”: Harbour Board; Ferry Company"


async def test_a_name_that_names_nothing_is_looked_for_in_descriptions(kept_graph):
    sql = "SELECT name FROM record_set WHERE scope_and_content LIKE '%Ostend%'"
    answer, chats = await ask_of(
        await kept_graph(ARCHIVE), "Which record sets mention Ostend?", "Hm.", sheet=sql
    )
    assert "scope_and_content TEXT, -- '%Ostend%'" in chats["sheet"]["messages"][-1]["content"]
    assert sorted(row[1].value for row in answer.result.rows) == ["Ferry Company", "Harbour Board"]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("hasTitle", "isTitleOf", True),
        ("hasOrHadPart", "isOrWasPartOf", True),
        ("member", "member_of", True),
        ("P4_has_time-span", "P4i_is_time-span_of", True),
        ("P4_has_time-span", "P41i_was_classified_by", False),
        ("hasTitle", "title", False),
        ("isPartOf", "partOf", False),
    ],
)
def test_inverses_are_known_by_their_names(one, other, expected):
    assert are_inverses(f"http://example.org/{one}", f"http://example.org/{other}") is expected
    assert not are_inverses(f"http://example.org/{one}", f"http://elsewhere.example/{other}")


@pytest.mark.parametrize(
    ("said", "amounts"),
    [
        ("on 27 July 1881", ["1881-07-27"]),
        ("from July 3rd, 1881 to May 1890", ["1881-07-03", "1890-05"]),
        ("the 3 that may date from 1881", ["3", "1881"]),
    ],
)
def test_a_date_in_words_is_one_amount(said, amounts):
    assert [each.text for each in amounts_in(Sentence(said))] == amounts


async def test_a_month_is_no_missing_name(kept_graph):
    sql = "SELECT name FROM record_set WHERE beginning_date = '1915-01-02'"
    question, terms = "Which record sets begin on 2 January 1915?", 'record sets; "2 January 1915"'
    answer, _ = await ask_of(await kept_graph(ARCHIVE), question, "Hm.", sheet=(sql, 0.99), terms=terms)
    assert answer.result.rows[0][1].value == "Ferry Company" and "January" not in " ".join(answer.warnings)


async def test_a_title_s_text_comes_with_its_record_and_a_year_with_its_date(kept_graph):
    form = "SELECT RecordSet.hasOrHadTitle.textualValue FROM RecordSet WHERE RecordSet.countryCode = 'NL'"
    found = await taken(await kept_graph(ARCHIVE), form)
    assert [term.value for term in found.result.rows[0]] == ["Pilots", "http://example.org/r2"]
    form = form.replace(
        "RecordSet.hasOrHadTitle.textualValue", "YEAR(RecordSet.hasBeginningDate.normalizedDateValue)"
    )
    found = await taken(await kept_graph(ARCHIVE), form)
    assert [term.value for term in found.result.rows[0]] == ["1925", "1925-01-02"]


@pytest.mark.parametrize(
    ("reply", "form"),
    [
        ("SELECT b FROM t WHERE b = 'Lima'", "SELECT T FROM T WHERE T.b = 'Lima'"),
        ("SELECT b FROM t WHERE b LIKE '%Lima%'", "SELECT T FROM T WHERE T.b LIKE '%Lima%'"),
        (
            "SELECT b FROM t WHERE name = 'Lima' AND b = 'in'",
            "SELECT T.b FROM T WHERE T = 'Lima' AND T.b = 'in'",
        ),
        ("SELECT name, b, c, d, e, f, g, b FROM t", "SELECT T FROM T"),
        ("SELECT b FROM t WHERE c = 'Lima'", "SELECT T.b FROM T WHERE T.c = 'Lima'"),
        ("SELECT name, b, c, d, e, f, g FROM t", "SELECT T FROM T"),
        ("SELECT name FROM t WHERE g = 'Lima and its…'", "SELECT T FROM T"),
    ],
)
def test_a_sheet_s_reply_means_the_things_and_not_what_it_was_shown(reply, form):
    others = (OfferedColumn(name, f"T.{name}", "text", example="Lima and its…") for name in "bcdefg")
    sheet = AskingOfASheet(OfferedSheet("t", "T", (OfferedColumn("name", "T", "link"), *others), 1))
    assert sheet.forms_for(reply, "What is in Lima?")[0] == form


async def test_a_span_of_time_is_compared_by_its_start(kept_graph):
    spans = "".join(
        f""":{key} a :Print ; :made [ a crm:E52_Time-Span ;
            crm:P82a_begin_of_the_begin "{year}-01-01"^^xsd:date ;
            crm:P82b_end_of_the_end "{year + 5}-12-31"^^xsd:date ] ."""
        for key, year in [("jug", 1590), ("urn", 1710), ("cup", 1698)]
    )
    graph = await kept_graph(PREFIXES + spans)
    assert_rows(await taken(graph, "SELECT Print FROM Print WHERE Print.made < '1700'"), "jug, cup")


async def test_a_publication_is_more_than_its_year_and_a_price_is_only_its_amount(kept_graph):
    books = "".join(
        f""":b{n} a :Book ; rdfs:label "Book {n}" ;
            :price [ a :Price ; :amount {n + 5} ; :currency :c{n % 2} ] ;
            :publication [ a :Publication ; :year {1950 + n} ; :agent :p{n} ] .
            :p{n} a :Agent ; rdfs:label "Press {n}" ."""
        for n in range(20)
    )
    sheet = await first_sheet(await kept_graph(PREFIXES + books), "Which books does each agent have?")
    paths = {column.path for column in sheet.columns}
    assert {"Book.publication.agent", "Book.publication.year", "Book.price"} <= paths
    assert not any(path.startswith("Book.price.") for path in paths)


async def test_a_value_that_several_classes_have_is_listed_for_all_unless_one_is_named(kept_graph):
    kinds = {"salt": "Book", "reef": "Book", "bay": "Map"}
    tagged = "".join(
        f':{key} a :{kind} ; rdfs:label "{key.title()}" ; :tag "shore" .' for key, kind in kinds.items()
    )
    graph = await kept_graph(f'{PREFIXES}{tagged} :hill a :Map ; rdfs:label "Hill" ; :tag "land" .')
    everything = "thing with tag “shore”: Bay; Reef; 1 more"
    assert everything in await lines(graph, "What has the tag shore?")
    assert everything not in await lines(graph, "Which books have the tag shore?")


async def test_a_hierarchy_is_followed_to_its_end_from_a_code(kept_graph):
    graph = await kept_graph(
        f"""{PREFIXES} @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
        :a a skos:Concept ; rdfs:label "Crops" ; skos:notation "A-01" ; skos:narrower :b .
        :b a skos:Concept ; rdfs:label "Grain" ; skos:notation "A-011" ; skos:narrower :c .
        :c a skos:Concept ; rdfs:label "Rice" ; skos:notation "A-0112" ."""
    )
    found = await lines(graph, "What is under A-01, at any depth?")
    assert "concept with notation “A-01” → narrower, at any depth: Grain; Rice" in found


async def test_no_list_shows_only_the_kind_of_identifier_that_is_asked_for(kept_graph):
    books = "".join(
        f""":{key} a :Book ; rdfs:label "{key.title()}" ;
            :identifiedBy [ a :Identifier ; :scheme "ISBN" ; rdf:value "978-{n}" ],
                [ a :Identifier ; :scheme "Shelf" ; rdf:value "S-{n}" ] ."""
        for n, key in enumerate(["salt", "reef", "gull"])
    )
    found = await lines(await kept_graph(PREFIXES + books), "What is the ISBN of Salt?")
    shown = [line.rpartition(": ")[2] for line in found]
    assert "978-0" in shown and "ISBN" not in shown
