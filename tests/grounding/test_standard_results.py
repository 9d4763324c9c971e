"""On files, expressions and aggregates give the standard's result where bare Oxigraph does not."""

import random
import re
from itertools import permutations

import pyoxigraph as ox
import pytest

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sources.engine import rewrite
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sparql.graph_scope import MAX_GRAPHS

PROLOGUE = f"PREFIX xsd: <{XSD}> PREFIX : <urn:x:> "


def shown(term):
    if not isinstance(term, ox.Literal):
        return term and str(term)
    kind = term.language or term.datatype.value.removeprefix(XSD)
    return term.value if kind == "string" else f"{term.value} {kind}"


def rows(query, data=""):
    store = ox.Store()
    store.load(PROLOGUE + data, ox.RdfFormat.TRIG)
    return [tuple(map(shown, row)) for row in evaluate(store, PROLOGUE + query)]


def value(expression):
    return rows(f"SELECT ({expression} AS ?value) {{}}")[0][0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0/2.5", "0 decimal"),
        ("0.0 / 2.5", "0 decimal"),
        ("(1/3)*0.5", "0.166666666666666666 decimal"),
        ("-(1/3*0.5)", "-0.166666666666666666 decimal"),
        ("2 -0/2.5*4", "2 decimal"),
        ("10 - 0/2.5 - 3", "7 decimal"),
        ("10000000000/3.333333333333333333", "3000000000.0000000003 decimal"),
        ("ROUND(100 * ROUND(0/2.5 + 1/3*0.75 * 8))", "200 decimal"),
        ("1 + COALESCE(0/2.5, 7)", "1 decimal"),
        ("0/2.5 + 1e0", "1 double"),
        ('0/2.5 + "0.1"^^xsd:float', "0.1 float"),
        ("(0/2.5 - 1e0) / 0", "-INF double"),
        ("(0/2.5) / 0e0", "NaN double"),
        ('"0"^^xsd:int/2.5', "0 decimal"),
        (f'"0"^^<{XSD}integer> # a comment\n/2.5', "0 decimal"),
        ("9223372036854775807 + 1", "9223372036854775808 integer"),
        ("0.5000000000000000000001 * 2", "1 decimal"),
        ("1/0", None),
        ("1.5/0.0", None),
        ('"2" * 1.5', None),
        ('"two"^^xsd:integer * 1.5', None),
        (":a * 1.5", None),
        ("?unbound * 1.5", None),
        ("xsd:int(9007199254740993.5)", "9007199254740993 integer"),
    ],
)
def test_arithmetic(expression, expected):
    assert value(expression) == expected


def typed(text):
    """SPARQL for "2020-01-01 date + P1D duration"."""
    first, first_type, sign, second, second_type = text.split()
    return f'"{first}"^^xsd:{first_type} {sign} "{second}"^^xsd:{second_type}'


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("2024-02-01 date + P30D dayTimeDuration", "2024-03-02 date"),
        ("2024-03-01+02:00 date - PT1H dayTimeDuration", "2024-02-29+02:00 date"),
        ("2024-01-31 date + P1M yearMonthDuration", "2024-02-29 date"),
        ("2024-02-29 date - P1Y yearMonthDuration", "2023-02-28 date"),
        ("-0044-03-15 date + P1D dayTimeDuration", "-0044-03-16 date"),
        ("9999-12-31 date + P1D dayTimeDuration", "10000-01-01 date"),
        ("2023-12-31T23:59:59.5Z dateTime + PT0.75S dayTimeDuration", "2024-01-01T00:00:00.25Z dateTime"),
        ("P1D dayTimeDuration + 2024-02-28 date", "2024-02-29 date"),
        ("P1DT2H dayTimeDuration * 1.5 decimal", "P1DT15H dayTimeDuration"),
        ("P1Y yearMonthDuration / -4 integer", "-P3M yearMonthDuration"),
        ("P1D dayTimeDuration / PT90M dayTimeDuration", "16 decimal"),
        ("P1D dayTimeDuration / 0 integer", None),
        ("2023-02-30 date + P1D dayTimeDuration", None),
        ("2024-02-01 date + P1Y dayTimeDuration", None),
        ("2024-02-01 date + 1 integer", None),
    ],
)
def test_dates_and_durations(expression, expected):
    assert value(typed(expression)) == expected


def test_a_difference_of_moments_can_be_divided():
    difference = typed("2024-01-02T00:00:00+02:00 dateTime - 2024-01-01T00:00:00Z dateTime")
    assert value(f'({difference}) / "PT1H"^^xsd:dayTimeDuration') == "22 decimal"


def test_arithmetic_is_mended_in_every_clause():
    query = """SELECT ?key (SUM(?n/2.5) / 1.5 AS ?share) {
        { SELECT ?s (?m/2.5 AS ?n) { ?s :n ?m } } BIND(?n/2.5 AS ?b)
        FILTER(?b/2.5 = 0) FILTER EXISTS { ?s :n ?o FILTER(?o/2.5 = 0) }
    } GROUP BY (?n/2.5 AS ?key) HAVING(SUM(?n)/2.5 = 0) ORDER BY DESC(?key/2.5)"""
    assert rows(query, ":a :n 0 . :b :n 0 . :c :n 1 .") == [("0 decimal", "0 decimal")]


def test_long_and_deep_expressions_stay_small():
    assert value("0/2.5" + " + 1" * 1_500) == "1500 decimal"
    assert value("IF(" * 40 + "?unbound" + " < 1, ?a, ?b)" * 40) is None
    assert value("IF(1 * " * 60 + "0/2.5" + " < 1, 0, ?b)" * 60) == "0 integer"
    assert value("ABS(1 * " * 40 + "0/2.5" + ")" * 40) == "0 decimal"


def test_a_query_that_needs_nothing_is_not_parsed(monkeypatch):
    monkeypatch.setattr(rewrite, "parse", None)
    query = 'SELECT (COUNT(*) AS ?n) { ?s a/:P279 <http://a.example/1/2> ; :b-c "1/2" } # 1 + 2'
    assert rows(query) == [("0 integer",)]


async def test_a_file_gets_the_rewrites_and_errors_name_the_line_as_written(source_of, turtle):
    source = source_of(turtle("<urn:a> <urn:n> 0 ."))
    assert (await source.run("SELECT (?n/2.5 AS ?x) { ?s ?p ?n }")).rows[0][0].value == "0"
    with pytest.raises(BadInput, match="line 4"):
        await source.run("SELECT (ABS(\n?n\n)/2.5 AS ?x) {\n?s nowhere:p ?n }")


LONG = "9.1234567890123456789012"


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("true > false", "true boolean"),
        ("(1 < 2) <= false", "false boolean"),
        (f"{LONG} < 10", "true boolean"),
        (f"{LONG} != 10", "true boolean"),
        (f"{LONG} = {LONG}0", "true boolean"),
        ("99999999999999999999 > 1e3", "true boolean"),
        (f"ROUND(-{LONG})", "-9 decimal"),
        ("CEIL(1.0000000000000000000001)", "2 decimal"),
        ("ABS(-99999999999999999999)", "99999999999999999999 integer"),
        ("true > 0", None),
        ('"5" > 0', None),
        ("0/2.5<1&&2>1", "true boolean"),
        (typed("2024-05-01Z date != 2024-05-01 date"), None),
        (typed("2024-05-03Z date != 2024-05-01 date"), "true boolean"),
        (typed("2024-05-01+00:00 date = 2024-05-01Z date"), "true boolean"),
        (':a = "2024-05-01"^^xsd:date', "false boolean"),
    ],
)
def test_comparing_and_rounding(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    ("text", "pattern", "replacement", "flags", "expected"),
    [
        ("cab", "(a)", "$1x", "", "caxb"),
        ("cab", "(a)", "$10", "", "ca0b"),
        ("cab", "(a)", r"\$1\\$2", "", "c$1\\b"),
        ("cab", "(x)?a", "[$0$1]", "", "c[a]b"),
        ("a.b", ".", "$0\\", "q", "a$0\\b"),
        ("quiet", "[a-z-[aeiou]]", "_", "", "_uie_"),
        ("a1-B", "[^a-z-[0-9]]", "_", "", "a1__"),
        ("abcd", "[a-d-[b-d-[c]]]", "_", "", "_b_d"),
        ("bookkeeper", r"(.)\1", "$1", "", "bokeper"),
        ("ab ac", "a(?!b)", "_", "", "ab _c"),
        ("ab cb", "(?<=A)b", "_", "i", "a_ cb"),
        ("1é-x !", r"\i\c*", "_", "", "1_ !"),
        ("aé", r"\P{IsBasicLatin}", "_", "", "a_"),
        ("aé1", r"\p{IsLatin}", "_", "", "__1"),
        ("a#b c", "a # b [ ]", "_", "x", "_c"),
        ("aa\n", r"(a)\1$", "_", "", "aa\n"),
        ("aa\n", r"(a)\1$", "_", "m", "_\n"),
        ("ss ß", "ß(?!x)", "_", "i", "ss _"),
        ("aA", r"\x{41}(?!x)", "_", "", "a_"),
        ("a" * 301, r"\w{300}", "_", "", "_a"),
        ("a", "(", "_", "", None),
        ("a", "a", "_", "z", None),
    ],
)
def test_regular_expressions_written_out_and_computed(text, pattern, replacement, flags, expected):
    for form in ("{}", "STR({})"):
        subject, *rest = map(quoted, (text, pattern, replacement, flags))
        pattern_text, replacement_text, flags_text = map(form.format, rest)
        assert value(f"REPLACE({subject}, {pattern_text}, {replacement_text}, {flags_text})") == expected
        found = expected and f"{str(expected != text).lower()} boolean"
        assert value(f"REGEX({subject}, {pattern_text}, {flags_text})") == found


def test_regular_expressions_take_text_only_and_keep_its_language():
    assert value(r'REPLACE("aab"@de, "(a)\\1", "")') == "b de"
    assert value(r'REGEX(11, "(1)\\1")') is None
    assert value(r'REGEX(:aa, "(a)\\1")') is None


@pytest.mark.parametrize(
    ("aggregate", "values", "expected"),
    [
        ("GROUP_CONCAT(?v)", ":a", "urn:x:a"),
        ("GROUP_CONCAT(?v * 2; separator='+')", "1 1", "2+2"),
        ("GROUP_CONCAT(?v)", '"a"@en "a"@en', "a a"),
        ("GROUP_CONCAT(DISTINCT ?v)", '1 "1" "1"@en "1"^^:t 1', "1 1 1 1"),
        ("GROUP_CONCAT(DISTINCT?v)", ':a "urn:x:a" :a', "urn:x:a urn:x:a"),
        ("MIN(?v)", '200 "30" 4', "4 integer"),
        ("MIN(?v)", '"30" "z"', "30"),
        ("MIN(?v)", '200 :a "30"', "<urn:x:a>"),
        ("MIN(?v)", f"10 {LONG} 99999999999999999999", f"{LONG} decimal"),
        ("MAX(?v)", '200 "30" 4', "30"),
        ("MAX(?v)", "200 :a 4", "200 integer"),
        ("MAX(?v)", f"10 {LONG}", "10 integer"),
        ("MAX(?v)", "9 10000000000000000000", "10000000000000000000 integer"),
        ("MAX(?v)", ":b UNDEF :a", "<urn:x:b>"),
        ("MAX(?v)", "1 UNDEF 2", "2 integer"),
        ("MAX(STR(?v))", "1 UNDEF 2", "2"),
        ("MAX(STR(?v))", "UNDEF", None),
        ("MAX(?v)", "UNDEF", None),
        ("MAX(?v)", "", None),
        ("MIN(?v)", "", None),
        ("SUM(?v)", f"1 {LONG}", "10.123456789012345678 decimal"),
        ("AVG(DISTINCT ?v)", "1 1 2", "1.5 decimal"),
        ("SUM(?v)", "9000000000000000000 9000000000000000000 1", "18000000000000000001 integer"),
        (
            "SUM(DISTINCT ?v * 10)",
            "1000000000000000000 1000000000000000000 1",
            "10000000000000000010 integer",
        ),
        ("AVG(?v)", "20000000000000000000 2", "10000000000000000001 decimal"),
        ("SUM(?v)", "1e20 1", "100000000000000000000 double"),
        ("AVG(?v)", "", "0 integer"),
        ("AVG(?v)", "UNDEF", None),
        ("SUM(?v)", '1 "2"', None),
        # The standard has these as errors, and so does Jena.
        ("SUM(?v)", "1 UNDEF", None),
        ("MIN(?v)", "1 UNDEF", None),
    ],
)
def test_aggregates_whatever_the_order_of_the_values(aggregate, values, expected):
    for order in permutations(values.split()):
        assert rows(f"SELECT ({aggregate} AS ?x) {{ VALUES ?v {{ {' '.join(order)} }} }}") == [(expected,)]


@pytest.mark.parametrize("clause", ["?v", "(?v)", "ASC((?v))", "DESC(?v)", "?same", "COALESCE(?v)", "(0) ?v"])
def test_numbers_are_sorted_by_value_among_other_terms(clause):
    ordered = ["UNDEF", ":a", "-7", "4", LONG, "2e1", "200", "10000000000000000000", '"30"', '"5"@en', '"b"']
    pairs = [f"({term} {place})" for place, term in enumerate(ordered)]
    for seed in range(10):
        random.Random(seed).shuffle(pairs)
        query = f"SELECT ?place (?v AS ?same) {{ VALUES (?v ?place) {{ {' '.join(pairs)} }} }}"
        found = [int(row[0].split()[0]) for row in rows(f"{query} ORDER BY {clause}")]
        assert found == sorted(range(len(ordered)), reverse="DESC" in clause)


def test_groups_are_sorted_and_filtered_by_a_rewritten_aggregate():
    query = "SELECT ?s { ?s :n ?n } GROUP BY ?s HAVING(MIN(?n) < 100) ORDER BY DESC(MIN(?n))"
    data = ':a :n 200, "30", 4 . :b :n 20, "1" . :c :n 300 .'
    assert rows(query, data) == [("<urn:x:b>",), ("<urn:x:a>",)]


def test_aggregates_and_sort_keys_see_variables_that_are_set_after_the_pattern():
    query = "SELECT (SUM(?n * ?key) AS ?sum) { ?s :n ?n } GROUP BY (2 AS ?key)"
    assert rows(query, ":a :n 1, 2 .") == [("6 integer",)]
    query = "SELECT ?n (?n * 2 AS ?twice) { ?s :n ?n } ORDER BY (?twice * ?sign) VALUES ?sign { -1 }"
    assert [row[0] for row in rows(query, ":a :n 1, 3, 2 .")] == ["3 integer", "2 integer", "1 integer"]


GRAPHS = ":g { :a :p 1, 2 } :h { :a :p 2 } :a :p 3 ."


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("GRAPH ?g { SELECT (COUNT(*) AS ?x) { _:any :p ?o } }", "g 2, h 1"),
        ("GRAPH ?g { SELECT (COUNT(*) AS ?x) { ?s :p 1 } }", "g 1, h 0"),
        ("GRAPH ?g { SELECT ?x { ?s :p ?x } ORDER BY ?x LIMIT 1 }", "g 1, h 2"),
        ("GRAPH ?g { VALUES ?x { 7 } }", "g 7, h 7"),
        ("GRAPH ?g { :a :p ?x FILTER(BOUND(?g)) }", ""),
        ("GRAPH ?g { :a :p ?x MINUS { ?s :p 1 } }", "g 1, g 2, h 2"),
        ("GRAPH ?g { GRAPH :h { :a :p ?x } }", "g 2, h 2"),
        ("GRAPH ?g { 1 :q* ?x }", "g 1, h 1"),
        ("GRAPH ?g { :a :p 2 } :new :p* ?x", "g new, h new"),
        ("GRAPH ?g { :a :p 1 } ?x <urn:x:p>? :new ; :q* :new .", "g new"),
        ("GRAPH ?g { :a :p 1 } :a :p* ?x", "g 3, g a"),
        ("GRAPH ?g { :a :p ?x } :new :p* :new", "g 1, g 2, h 2"),
        ("GRAPH ?g { :a :p ?x } FILTER EXISTS { :new :p* ?x }", ""),
    ],
)
def test_patterns(pattern, expected):
    found = sorted(" ".join(row) for row in rows(f"SELECT ?g ?x {{ {pattern} }}", GRAPHS))
    assert re.sub("<urn:x:|>| integer", "", ", ".join(found)) == expected


def test_the_graphs_are_those_of_the_query_however_many():
    counts = "{ GRAPH ?g { SELECT (COUNT(*) AS ?n) { ?s ?p ?o } } }"
    assert rows(f"SELECT ?n FROM NAMED :h {counts}", GRAPHS) == [("1 integer",)]
    assert rows(f"SELECT ?n {counts}", ":a :p 1 .") == []
    many = " ".join(f":g{n} {{ :a :p 1 }}" for n in range(MAX_GRAPHS))
    assert rows(f"SELECT ?n {counts}", many) == [("1 integer",)] * MAX_GRAPHS


@pytest.mark.parametrize("ending", ["", "GROUP BY ?n"])
def test_a_blank_node_made_from_text_belongs_to_its_row(ending):
    columns = '(BNODE("a b") AS ?a) (BNODE("a b") AS ?same) (BNODE("c") AS ?other)'
    first, second = rows(f"SELECT {columns} {{ VALUES ?n {{ 1 2 }} }} {ending}")
    assert (first[0], len({*first, *second})) == (first[1], 4)
    assert len(set(rows('SELECT ?b { VALUES ?n { 1 2 } BIND(BNODE("a") AS ?b) }'))) == 2
