"""Explicit SERVICE clauses, consent, and an outside federation engine."""

import json
import os
from pathlib import Path

import pytest

from benchmarks.endpoints import comunica_server
from tests.conftest import EX
from tests.support.http import Response

P = f"PREFIX : <{EX}> "
PEOPLE = ":ada :in :rome . :bo :in :oslo . :cy :in :nowhere ."
TOWNS = ':rome :name "Rome" . :oslo :name "Oslo" .'


def refusing(query):
    return Response("SERVICE is off", 400) if "SERVICE" in query else None


def names(ran):
    return sorted(row["name"]["value"] for row in json.loads(ran.out)["results"]["bindings"])


def test_one_clause_is_unwrapped_and_sent_directly(cli, endpoint):
    people, towns = endpoint(PEOPLE), endpoint(TOWNS, refuse=refusing)
    query = P + f"SELECT ?name {{ SERVICE <{towns.url}> {{ ?t :name ?name }} }} ORDER BY ?name LIMIT 1"
    assert names(cli("query", "-s", people.url, "-s", towns.url, "-q", query, "--json")) == ["Oslo"]
    assert ["LIMIT 1" in request.query for request in towns.requests if "?name" in request.query] == [True]
    assert not any(":name" in request.query for request in people.requests)


def test_several_clauses_run_here_on_endpoints_that_refuse_them(cli, endpoint):
    people, towns = endpoint(PEOPLE, refuse=refusing), endpoint(TOWNS, refuse=refusing)
    query = (
        P
        + f"SELECT * {{ SERVICE <{people.url}> {{ ?p :in ?t }} SERVICE <{towns.url}> {{ ?t :name ?name }} }}"
    )
    assert names(cli("query", "-s", people.url, "-s", towns.url, "-q", query, "--json")) == ["Oslo", "Rome"]


def test_a_host_outside_the_catalog_needs_consent(cli, endpoint, turtle):
    towns = endpoint(TOWNS)
    query = P + f"SELECT * {{ ?p :in ?t SERVICE <{towns.url}> {{ ?t :name ?name }} }}"
    asked = ("query", "-s", turtle(PEOPLE), "-q", query, "--json")
    refused, host = cli(*asked), towns.url.removeprefix("http://")
    assert (refused.status, towns.requests) == (2, [])
    assert f"--allow-host {host}" in refused.err
    assert names(cli(*asked, "--allow-host", host)) == ["Oslo", "Rome"]


def test_a_silent_clause_may_fail(cli, turtle, closed_url):
    query = P + f"SELECT * {{ ?p :in ?t SERVICE SILENT <{closed_url}> {{ ?t :name ?name }} }}"
    ran = cli("query", "-s", turtle(PEOPLE), "-q", query, "--json", "--allow-host", closed_url[7:])
    assert len(json.loads(ran.out)["results"]["bindings"]) == 3


@pytest.fixture
def comunica(home):
    if not (folder := os.environ.get("TRIPLESCOPE_TEST_COMUNICA")):
        pytest.skip("needs TRIPLESCOPE_TEST_COMUNICA, a folder with @comunica/query-sparql installed")
    with comunica_server(Path(folder, "node_modules/.bin"), []) as url:
        (home / "settings.toml").write_text(f'[federation]\nendpoint = "{url}"\n')
        yield


@pytest.mark.usefixtures("comunica")
def test_a_query_is_handed_to_comunica_unless_it_needs_a_file(cli, served_texts, turtle):
    people, towns = served_texts(PEOPLE, TOWNS)
    query = ("-q", P + "SELECT * { ?p :in ?t . ?t :name ?name }", "--json", "--plan")
    handed = cli("query", "-s", people, "-s", towns, *query)
    assert names(handed) == ["Oslo", "Rome"]
    assert "handed to the federation endpoint" in handed.err
    kept = cli("query", "-s", turtle(PEOPLE), "-s", towns, *query)
    assert names(kept) == ["Oslo", "Rome"]
    assert "It ran here" in kept.err
