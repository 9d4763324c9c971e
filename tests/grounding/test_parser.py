import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import shared
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.sparql.formatter import formatted
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.lexer import tokens
from triplescope.grounding.sparql.parser import parse

RICH = """PREFIX : <x:> SELECT DISTINCT ?a (COUNT(DISTINCT ?b) AS ?n) FROM :g
WHERE { ?a a :C ; :p ?b , -1.5 , "s"@en .
?b :q/^:r* [ :z ( 1 ?c ) ] OPTIONAL { ?a !(:x|a) "t"^^:d } { ?a ?p true } UNION { SELECT * { } LIMIT 1 }
FILTER ( ?b <= 2 * -?c && NOT EXISTS { ?a ?b ?c } || ?a NOT IN ( :e ) )
BIND ( STR ( ?a )
    AS ?d ) MINUS { GRAPH ?g { } }
VALUES ( ?x ?y ) { ( 1 UNDEF ) } } GROUP BY ?a HAVING ( SUM ( ?b ) > 1 )
ORDER BY DESC ( ?n ) LIMIT 5 OFFSET 1"""
WORDS = [token.text for token in tokens(RICH)]


def corpus(name):
    return [json.loads(line) for line in shared(f"data/queries/{name}.jsonl").read_text().splitlines()]


def spelling(text):
    return [token.text for token in tokens(text)]


def test_the_w3c_syntax_tests():
    cases = corpus("w3c-syntax")
    wrong = [
        c["name"] for c in cases if bool(parse(c["text"]).errors) == (c["valid"] and c["kind"] == "query")
    ]
    assert (len(cases) > 300, wrong) == (True, [])


def test_real_queries_parse_and_format_to_a_fixed_point():
    for case in corpus("sib-examples"):
        assert not parse(case["text"]).errors, case["name"]
        once = formatted(case["text"])
        assert (spelling(once), formatted(once)) == (spelling(case["text"]), once), case["name"]


@pytest.mark.parametrize(
    ("query", "code", "at"),
    [
        ("SELECT * { ?a ?b ?c ?d ?e ?f }", "syntax", "?d"),
        ("SELECT * { ?a no:p ?c }", "undeclared-prefix", "no:p"),
        ('SELECT * { ?a ?b "open\n }', "syntax", '"open'),
        ('SELECT * { FILTER(REGEX(?a, "\\d")) }', "syntax", '"\\d"'),
        ("SELECT * { FILTER(STRLEN(?a, ?b)) }", "syntax", "STRLEN"),
        ("SELECT ?b { ?a ?b ?c } GROUP BY ?a", "grouping", "?b"),
        ("SELECT * { ?a ?b ?c BIND(1 AS ?c) }", "scope", "?c"),
        ("SELECT * { _:a ?b ?c OPTIONAL { _:a ?d ?e } }", "scope", "_:a"),
        ("# SELECT\nDELETE WHERE { ?a ?b ?c }", "update", "DELETE"),
        ("ASK " + "{" * 100_000, "limit", "{"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_has_its_place(query, code, at):
    error = parse(query).errors[0]
    assert (error.code, query[error.start : error.end]) == (code, at)


def test_reading_goes_on_after_an_error():
    parsed = parse("SELECT * { ?a ?b . ?c <x:p> ?d . ?e ?f ?g ?h . OPTIONAL { ?i ?j ?k")
    assert [error.message.split(" where")[0] for error in parsed.errors] == [
        "Found “.”",
        "Found “?h”",
        "The query ends",
    ]
    assert parsed.query.variables()[:2] == ["c", "d"]


def test_nesting_at_the_limit_and_long_chains_parse():
    assert not parse("ASK { FILTER" + "(1+" * 63 + "1" + ")" * 63 + "}").errors
    assert not parse("ASK {" + "FILTER EXISTS {" * 63 + "}" * 64).errors
    assert not parse("ASK { FILTER(" + "||".join(["?a"] * 20_000) + ") }").errors


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { ?s ?p ?o . ?o bif:contains 'x' OPTION (score ?n) }",
        'DEFINE input:inference "r" ASK { }',
        (
            'VERSION "1.2" SELECT * { << ?s ?p ?o ~ ?r >> ?q <<( ?a ?b "x"@ar--rtl )>> {| ?c ?d |} '
            "FILTER(isTRIPLE(?o)) }"
        ),
        "SELECT * { ?s ?p ?o LATERAL { ?o ?q ?r } }",
    ],
)
def test_newer_and_vendor_syntax_is_a_warning_and_is_sent_unchanged(query):
    assert {(problem.severity, problem.code) for problem in parse(query).problems} == {
        ("warning", "extension")
    }
    assert check(query).text == query


@given(
    st.one_of(
        st.text(max_size=60),
        st.lists(st.sampled_from([*WORDS, "\\u0041", "<<", '"', "\\"]), max_size=30).map(" ".join),
    )
)
def test_any_text_parses_or_gives_a_positioned_error(text):
    parsed = parse(text)
    assert parsed.query or parsed.errors
    assert all(0 <= problem.start <= problem.end <= len(text) for problem in parsed.problems)


@given(st.integers(0, len(WORDS) - 1), st.integers(0, 3), st.sampled_from(WORDS))
def test_so_does_a_query_with_a_piece_changed(place, cut, word):
    text = " ".join([*WORDS[:place], word, *WORDS[place + cut :]])
    assert all(0 <= problem.start <= problem.end <= len(text) for problem in parse(text).problems)


@given(
    st.lists(st.sampled_from([" ", "\n", "\t ", " # a {note} .\n"]), min_size=len(WORDS), max_size=len(WORDS))
)
def test_formatting_keeps_the_tokens_and_comments(gaps):
    text = "".join(word + ("" if word == "-" else gap) for word, gap in zip(WORDS, gaps, strict=True))
    once = formatted(text)
    assert (spelling(once), parse(once).errors, formatted(once)) == (spelling(text), [], once)


def test_the_layout():
    text = "select ?a(count(*)as ?n){?a a<x:C>;<x:p>?b,?c.filter(?b>-1)optional{?a ?q ?c} # why\n}group by ?a"
    assert formatted(text).splitlines() == [
        "select ?a (count(*) as ?n) {",
        "  ?a a <x:C> ;",
        "    <x:p> ?b, ?c .",
        "  filter(?b > -1)",
        "  optional {",
        "    ?a ?q ?c",
        "  }  # why",
        "}",
        "group by ?a",
    ]
    with pytest.raises(BadInput, match="Line 2"):
        formatted("SELECT * {\n?a }")
