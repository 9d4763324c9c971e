import csv
import io
import shutil
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from tests.support.http import Response, rows_json
from triplescope.grounding.completion import Completer
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import literal
from triplescope.grounding.results import formats
from triplescope.grounding.sparql.formatter import as_curl, as_python
from triplescope.grounding.sparql.links import Kinds


def offers(graph, text):
    return Completer(
        text.replace("¦", ""), text.index("¦"), graph.summary, Kinds(graph.summary), {}
    ).options()


async def test_what_comes_first(demo):
    expected = {
        "sel¦": "SELECT",
        "PREFIX se¦": "sea: <https://fleet.example/ns/>",
        "SELECT * { ?e a org:Person ; ¦": "org:fullName",
        "SELECT * { ?e ¦ . ?e a sea:Vessel }": "rdfs:label",
        "SELECT * { ?v sea:vessel ?s . ?s sea:¦ }": "sea:berths",
        "SELECT * { ?t deepest¦ }": "bio:P17",
        "SELECT * { ?s sea:depth ?d ; a ¦ }": "sea:Sample",
        "SELECT * { ?s a research¦ }": "sea:Vessel",
        "SELECT * { ?t bio:rank spec¦ }": '"species"',
        "SELECT ?v¦ { ?voyage a sea:Voyage }": "?voyage",
        "SELECT * { ?s ?p ?o opt¦ }": "OPTIONAL",
        "SELECT * { ?s ?p ?o } or¦": "ORDER BY",
        "SELECT * { ?s ?p ?o FILTER(conta¦": "CONTAINS",
    }
    assert {text: offers(demo, text)[0].text for text in expected} == expected


async def test_a_class_s_properties_come_with_their_coverage(demo):
    notes = {option.text: option.note for option in offers(demo, "SELECT * { ?e a org:Person ; ¦ }")}
    assert (notes["org:reportsTo"], notes["sea:depth"]) == ("92% → org:Person", "not on this class")
    assert offers(demo, 'SELECT * { ?s ?p "sel¦" }') == offers(demo, "# sel¦") == []


NASTY = "SELECT ?x { ?s ?p \"it's $HOME `id` \\\\ \\\"\" } # '''\n# DELETE é"


@pytest.mark.parametrize("kind", ["curl", "python"])
def test_a_copied_snippet_sends_the_query_and_holds_no_secret(serve, monkeypatch, kind):
    if kind == "curl" and not shutil.which("curl"):
        pytest.skip("needs curl")
    server = serve(lambda request: Response(rows_json("a"), headers=[("content-type", "application/json")]))
    monkeypatch.setenv("TOKEN", "open-sesame")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    spec = SourceSpec("s", server.url, auth="bearer", secret_env="TOKEN", graphs=("x:g",))
    snippet = (as_curl if kind == "curl" else as_python)(NASTY, spec)
    subprocess.run(
        ["sh" if kind == "curl" else sys.executable, "-c", snippet], check=True, capture_output=True
    )
    (request,) = server.requests
    assert (request.query, request.form["default-graph-uri"]) == (NASTY, ["x:g"])
    assert (request.headers["authorization"], "open-sesame" in snippet) == ("Bearer open-sesame", False)


def test_exported_text_stays_text():
    values = ["=1+1", " @x", "-5", "a|b <i>*c*</i> [d](e)\nf"]
    result = Result("rows", ("x",), [(literal(value),) for value in values])
    cells = [row[0] for row in csv.reader(io.StringIO(formats.write(result, "spreadsheet", Prefixes())))]
    assert cells[1:] == ["'=1+1", "' @x", "-5", values[3]]
    html = MarkdownIt().enable("table").render(formats.write(result, "markdown", Prefixes()))
    assert "<td>a|b &lt;i&gt;*c*&lt;/i&gt; [d](e)<br>f</td>" in html
