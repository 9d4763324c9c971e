"""Correct forms that an earlier release answered wrongly. The graphs and forms are in ../shared."""

import csv
import json

import pytest

from tests.conftest import shared
from tests.form.test_forms import shown, taken
from tests.support.model import turn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.form.choices import choices_for
from triplescope.grounding.form.readings import NotInGraph

# By line, the rows of the answers that the files give in prose.
IN_PROSE = {
    "right-forms": {13: "750 40;", 17: "Apollo; Bridge", 19: "Bob Ann; Cyd Ann; Dee Cyd; Ann; Eve"},
    "lights": {4: "North Coast The cold one.;", 5: "Gull Rock; Seal Point; Phare bleu", 6: "31"},
}


@pytest.mark.parametrize(("name", "graph"), [("right-forms", "shop.ttl"), ("lights", "lights.ttl")])
def test_ask_gives_the_rows_of_a_correct_form(cli, model, name, graph):
    file = shared(f"cases/forms/{name}.tsv")
    _, *cases = csv.reader(file.read_text().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    for line, (question, form, answer) in enumerate(cases, start=2):
        model(*(turn(content=form) for _ in range(4)))
        ran = cli("ask", question, "-s", file.with_name(graph), "--mode", "form", "--json")
        assert ran.status == 0, question
        results = json.loads(ran.out)["results"]
        columns = results["head"]["vars"]
        rows = [[row[c] for c in columns if c in row] for row in results["results"]["bindings"]]
        texts = [[cell["value"] for cell in row if cell["type"] == "literal"] for row in rows]
        # What the rows are sorted by is added for the reader, after the answer.
        found = [" ".join(row[:-1] if "ORDER BY" in form else row) for row in texts]
        answer = IN_PROSE[name].get(line, answer)
        wanted = [row.strip() for row in answer.split(";" if ";" in answer else ",") if row]
        assert sorted(sorted(row.split()) for row in found) == sorted(sorted(w.split()) for w in wanted), form


async def graph_for(graph_of, name):
    return await graph_of(shared(f"data/questions/{name}/graph.ttl"))


async def test_a_link_reaches_things_of_any_class(graph_of):
    humans = await graph_for(graph_of, "humans")
    married = await humans.source.run(
        "PREFIX h: <http://www.inria.fr/2015/humans#> "
        "SELECT ?m ?s { ?m a h:Man OPTIONAL { ?m h:hasSpouse ?s } }"
    )
    found = await taken(humans, "SELECT Man, Man.hasSpouse")
    assert {row[:2] for row in found.result.rows} == set(married.rows)


async def test_a_path_starts_from_the_thing_that_a_condition_names(graph_of):
    routes = await graph_for(graph_of, "airroutes")
    found = await taken(routes, "SELECT Airport.route.city FROM Airport WHERE Airport.code = 'SAF'")
    assert sorted(shown(found)) == ["Dallas", "Denver", "Los Angeles", "Phoenix"]


async def test_a_question_names_a_thing_with_its_class_and_by_its_whole_name(graph_of):
    geo = await graph_for(graph_of, "geo")
    named = (await choices_for(geo, "Which states does the red river cross?")).named
    assert [match.table.name for match in named if "red" in match.phrase][:2] == ["River", "LoPoint"]
    assert (await choices_for(geo, "Which lakes are in New Mexico?")).hints == "State.name = 'new mexico'"


async def test_a_word_of_the_question_adds_no_condition(graph_of):
    northwind = await graph_for(graph_of, "northwind")
    found = await taken(northwind, "SELECT Product FROM Product", "Please produce a list of our products.")
    assert (len(found.result.rows), found.warnings) == (77, ())


async def test_what_is_not_linked_or_not_there_is_said(graph_of):
    routes = await graph_for(graph_of, "airroutes")
    with pytest.raises(BadInput, match="Nothing links these"):
        await taken(routes, "SELECT Version, Continent FROM Version")
    with pytest.raises(NotInGraph, match="I found nothing called “Xanadu”"):
        await taken(routes, "ASK FROM Airport WHERE Airport.city = 'Xanadu'")


async def test_a_thing_with_no_label_is_found_by_its_local_name(graph_of, turtle):
    graph = await graph_of(turtle(":x a :Tea ; :taste :smokySweet . :y a :Tea ; :taste :grassy ."))
    assert "smoky" in (await choices_for(graph, "Which tea is smoky sweet?")).hints
    found = await taken(graph, "SELECT Tea FROM Tea WHERE Tea.taste = 'smoky sweet'")
    assert (shown(found), found.warnings) == (["x"], ())
