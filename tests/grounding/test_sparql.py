import json

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import EX, shared
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line, printable
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import iri, iri_ref, literal, to_ntriples
from triplescope.grounding.sparql.guard import MAX_NESTING, MAX_QUERY_CHARACTERS, check
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.writer import iri_at, with_declarations, write_into

PREFIXES = Prefixes({"e": EX})


@given(st.text(alphabet="\"'\\#<>?:._ae1 \n{}é") | st.text())
def test_tokens_cover_all_but_white_space(text):
    found = list(tokens(text))
    assert all(text[token.start : token.end] == token.text for token in found)
    assert "".join("".join(token.text for token in found).split()) == "".join(text.split())


def test_token_kinds():
    text = 'SELECT ?x { e:a.b <x:y> "#"@en-GB , 1.5e3 , _:b . FILTER(?x<3) } # done'
    kinds = {token.text: token.kind for token in tokens(text)}
    assert kinds["e:a.b"] is Kind.PREFIXED
    assert kinds['"#"'] is Kind.STRING
    assert kinds["@en-GB"] is Kind.LANGUAGE
    assert kinds["1.5e3"] is Kind.NUMBER
    assert kinds["<"] is Kind.PUNCTUATION
    assert kinds["# done"] is Kind.COMMENT


@pytest.mark.parametrize(
    "text",
    [
        '# a note\nSELECT * { ?s <x:p> "DELETE # y" }',
        "PREFIX drop: <x:> select * { ?delete drop:insert '''\nCLEAR ALL''' }",
        'DEFINE input:inference "x" SELECT * { ?s bif:contains "y" }',
    ],
)
def test_update_words_in_text_and_names_are_no_update(text):
    assert check(text).form == "SELECT"


@pytest.mark.parametrize(
    "text",
    [
        "# SELECT\nDELETE WHERE { ?s ?p ?o }",
        "SELECT * {} ; drop all",
        "WITH <x:g> INSERT { ?s ?p 1 } WHERE { ?s ?p ?o }",
        "SELECT * {} # \\u000A ; CLEAR ALL",
        "SELECT * {} ; \\u0044ROP ALL",
    ],
)
def test_updates_are_refused(text):
    with pytest.raises(BadInput, match="only reads"):
        check(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("  # nothing", "no query"),
        ("\nSELCT ?x {}", "line 2"),
        ("ASK " + "{" * (MAX_NESTING + 1), f"limit of {MAX_NESTING}"),
        ("ASK {}" + " " * MAX_QUERY_CHARACTERS, "500,000"),
    ],
    ids=["empty", "misspelt", "deep", "long"],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        check(text)


def test_the_guard_passes_published_queries_and_no_published_update():
    cases = [json.loads(line) for line in shared("data/queries/w3c-syntax.jsonl").read_text().splitlines()]
    cases += map(json.loads, shared("data/queries/sib-examples.jsonl").read_text().splitlines())
    for case in cases:
        if case.get("kind", "query") != "query":
            with pytest.raises(BadInput):
                check(case["text"])
        elif case.get("valid", True):
            assert check(case["text"]).form, case["name"]


@given(st.text())
def test_any_text_stays_text_in_a_query(text):
    query = f"SELECT ({to_ntriples(literal(text))} AS ?x) {{}}"
    assert check(query).variables == ("x",)
    assert [row["x"].value for row in ox.Store().query(query)] == [text]


@given(st.text())
def test_no_control_character_survives_for_the_screen(text):
    assert not any(ord(c) < 32 or 127 <= ord(c) < 160 for c in one_line(text))
    assert "\x1b" not in printable(text + "\x1b")


def test_an_iri_cannot_break_out_of_its_brackets():
    with pytest.raises(BadInput):
        iri_ref("http://e.example/> } #")


def test_only_known_undeclared_prefixes_are_declared():
    text = 'PREFIX rdfs: <x:own#> SELECT * { e:a rdfs:label "owl:no" ; bif:contains ?x }'
    assert with_declarations(text, PREFIXES) == f"PREFIX e: <{EX}>\n{text}"


def test_a_term_is_written_in_the_query_s_own_prefixes():
    assert write_into("", iri(EX + "a"), PREFIXES) == "e:a"
    assert write_into(f"PREFIX mine: <{EX}>", iri(EX + "a"), PREFIXES) == "mine:a"
    assert write_into("PREFIX e: <x:other#>", iri(EX + "a"), PREFIXES) == f"<{EX}a>"
    assert write_into("", iri(EX + "1.1.1.353"), PREFIXES) == f"<{EX}1.1.1.353>"


def test_the_iri_at_the_cursor():
    text = "PREFIX q: <x:q#> ASK { q:one e:two ?three }"
    assert iri_at(text, text.index("one"), PREFIXES) == "x:q#one"
    assert iri_at(text, text.index(" ?three"), PREFIXES) == EX + "two"
    assert iri_at(text, text.index("three"), PREFIXES) is None


def test_made_up_prefixes_take_no_name_that_is_in_use():
    prefixes = Prefixes().covering(["http://a.example/schema/X", "http://b.example/schema/Y"])
    assert prefixes.shorten("http://a.example/schema/X") == "schema2:X"
    assert prefixes.expand("schema3:Y") == "http://b.example/schema/Y"
    assert prefixes.expand("schema:name") == "http://schema.org/name"
