"""The guard against Oxigraph's own parser, and passwords in queries."""

import re

import pyoxigraph as ox
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.http import Response
from triplescope.grounding.common.errors import BadInput, NeedsConsent
from triplescope.grounding.common.urls import query_without_secrets
from triplescope.grounding.sparql.guard import check
from triplescope.sessions import events as ev
from triplescope.sessions.library import QueryLibrary
from triplescope.sessions.log import SessionWriter, session_header

# No IRI here has a host, so nothing could be contacted.
PROLOGUE = "PREFIX : <urn:x:> PREFIX e: <urn:e:> PREFIX service: <urn:s:> PREFIX sxrvice: <urn:s:> "
GAPS = st.sampled_from(["", "", "", "", " ", "\n", "#>\n", "#'\n", "# '''\r"])
TERMS = [
    "?o",
    "1",
    "1.5",
    "1e5",
    "-1",
    "true",
    "e:a",
    "e:a.b.c",
    "e:a.b",
    "<urn:a#b>",
    "'>'",
    '"a"@en',
    "'''a'",
]
BEFORE = [
    "",
    "{ }",
    "?s a TERM",
    "?s a TERM .",
    "?s ?p _:b.c .",
    "?s ?p ( TERM <urn:a'> )",
    "FILTER ( TERM < TERM )",
    "FILTER ( TERM <= ( TERM ) )",
    "FILTER e:f ( TERM < TERM )",
    "?s a TERM . FILTER <urn:f> ( TERM < TERM )",
    "FILTER ( EXISTS { } < TERM )",
    "BIND ( STR ( TERM ) < TERM AS ?b )",
    "VALUES ( ?v ?w ) { ( TERM <urn:a#b> ) }",
    "VALUES ?v { TERM }",
    "{ SELECT ?s ( TERM < TERM AS ?c ) { } ORDER BY ?s ( ?s < TERM ) }",
]
UPDATES = [
    *(
        "DROP SILENT ALL",
        "CLEAR DEFAULT",
        "DROP GRAPH e:g",
        "CREATE GRAPH :g",
        "LOAD SILENT e:g INTO GRAPH :g",
    ),
    *("INSERT DATA { e:a a 1 }", "DELETE WHERE { ?s ?p ?o }", "WITH e:g DELETE { ?s ?p 1 } WHERE { }"),
    *("ADD DEFAULT TO e:g", "MOVE SILENT e:g TO DEFAULT", "COPY DEFAULT TO GRAPH :g"),
]


@st.composite
def spelt(draw, words):
    """The words in either case, with little or nothing between them."""
    text = ""
    for word in draw(words).split():
        word = draw(st.sampled_from(TERMS)) if word == "TERM" else word
        text += (word.lower() if word.isupper() and draw(st.booleans()) else word) + draw(GAPS)
    return text


SERVICES = st.builds(
    "{} SERVICE {} {} {{ }} {}".format,
    st.sampled_from(BEFORE),
    st.sampled_from(["", "SILENT"]),
    st.sampled_from(["<urn:s>", "e:s", ":s", "?s"]),
    st.sampled_from(BEFORE[:7]),
)


def parses(query):
    try:
        ox.Store().query(query, custom_functions=dict.fromkeys(map(ox.NamedNode, ["urn:f", "urn:e:f"]), str))
    except SyntaxError:
        return False
    except (OSError, RuntimeError):  # It got as far as the service.
        pass
    return True


@settings(max_examples=400)
@given(spelt(SERVICES))
@example("FILTER(1<2)SERVICEe:s#>\n{}")
@example("FILTER(1<'>')SERVICE e:s{}#'\n")
@example("VALUES ?v {'''a'} SERVICE e:s {}")
@example("?s a e:a.b.SERVICE e:s {}")
@example("?s a1SERVICESILENT:s{}")
def test_what_oxigraph_reads_as_a_service_call_the_guard_does_too(body):
    query = f"{PROLOGUE} SELECT * {{ {body} }}"
    # A word that cannot be misspelt is the keyword.
    if parses(query) and not parses(re.sub(r"(?i)(s)ervice", r"\1xrvice", query)):
        assert check(query).uses_service


@given(
    st.sampled_from(["", "ASK {};", "SELECT * { ?s ?p ?o ; ?q ?r } LIMIT 1;"]),
    spelt(st.sampled_from(UPDATES)),
)
def test_what_oxigraph_reads_as_an_update_is_refused_even_after_a_query(query, update):
    try:
        ox.Store().update(PROLOGUE + update)
    except SyntaxError:
        return
    except RuntimeError:  # The graph does not exist.
        pass
    with pytest.raises(BadInput):
        check(PROLOGUE + query + update)


@pytest.mark.parametrize(
    "body",
    [
        "?s service:name service:a . ?s e:hasService ?service { ?a ?b ?c }",
        "GRAPH service:g { ?s e:address e:a.service ; e:added ?d FILTER(?d<3) }",
        "VALUES (?a ?b) { (<http://e/a#SERVICE> <http://e/(DROP)>) } ?a ?p (1 <http://e/'LOAD'>)",
        "?s ?p '''SERVICE <urn:s> {}\n''' FILTER(?s IN (<http://e/#a>, <http://e/ADD>) && ?s < <urn:COPY>)",
    ],
)
def test_names_and_texts_that_hold_a_keyword_pass(body):
    assert not check(f"{PROLOGUE} SELECT * {{ {body} }}").uses_service


@pytest.mark.parametrize(
    ("query", "refusal"),
    [
        ("SELECT * { SERVICESILENT<URL>{ ?s ?p ?o } }", NeedsConsent),
        ("PREFIX e: <URL> SELECT * { FILTER(1<2)SERVICEe:#>\n{ ?s ?p ?o } }", NeedsConsent),
        ("PREFIX : <URL> PREFIX service: <urn:s:> SELECT * { ?s ?p ?o . service: { } }", NeedsConsent),
        ("ASK {};DROPALL", BadInput),
        ("ASK {} CLEARSILENTDEFAULT", BadInput),
    ],
)
async def test_a_keyword_with_no_space_after_it_reaches_no_endpoint(source_of, serve, query, refusal):
    endpoint = serve(lambda request: Response('{"head": {}, "boolean": true}'))
    other = serve(lambda request: Response(status=500))
    source = source_of(endpoint.url)
    await source.open()
    sent = len(endpoint.requests)
    with pytest.raises(refusal):
        await source.run(query.replace("URL", other.url))
    assert (len(endpoint.requests), other.requests) == (sent, [])


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("SERVICE <http://ann:s3@me@h.example:80/q> {}", "SERVICE <http://ann:***@h.example:80/q> {}"),
        ("PREFIX h: <https://ann:1234@h.example/>", "PREFIX h: <https://ann:***@h.example/>"),
        ("SERVICE SILENT <https://token@h.example/>", "SERVICE SILENT <https://***@h.example/>"),
        ("SERVICE <http://ann:sesam", "SERVICE <http://ann:***"),
        ("SERVICE <http://h.example/?key=k&timeout=5>", "SERVICE <http://h.example/?key=***&timeout=5>"),
        ("<http://h.example:80/a:b@c?id=1> <http://[::1]:80> <http://h.example:80>", None),
    ],
)
def test_secrets_in_a_query_are_masked(text, kept):
    assert query_without_secrets(text) == (kept or text)


def test_a_password_in_a_service_is_in_no_session_history_or_report(cli, home, tmp_path):
    query = 'SELECT * {\n  SERVICE <http://ann:sesame@h.example/sparql> { ?s ?p "o" } }'
    writer = SessionWriter(tmp_path / "s.jsonl", session_header("workbench"))
    for event in (ev.EditorChanged(query, 1), ev.QueryStarted(query, 1), ev.QueryFinished(error="no", tab=1)):
        writer.append(event)
    writer.close()
    QueryLibrary(home).remember(query, "")
    kept = [writer.path.read_text(), QueryLibrary(home).history()[0].text]
    writer.path.write_text(kept[0].replace("***", "sesame"))  # As an earlier release recorded it.
    kept += [cli("export", writer.path, "--format", name).out for name in ("markdown", "html")]
    assert all("ann:***@h.example" in text and "sesame" not in text for text in kept)
