"""Services that answer another question than was asked. The records are made up."""

from urllib.parse import unquote

import pytest

from tests.conftest import PREFIXES
from tests.resolvers.conftest import parameters
from tests.support.http import Response
from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.common.user_agent import USER_AGENT
from triplescope.grounding.resolvers import client
from triplescope.grounding.resolvers.definitions import Resolvers
from triplescope.grounding.resolvers.names import look_up, ontology_term


@pytest.mark.parametrize(
    ("species", "ids"),
    [
        ("human", ["R-1"]),
        ("HOMO SAPIENS", ["R-1"]),
        ("Mus musculus", ["R-2"]),
        ("unicorn", []),
        ("", ["R-1", "R-2"]),
    ],
)
async def test_reactome_gives_no_other_species_than_was_asked_for(service, home, species, ids):
    entries = [{"stId": "R-1", "species": ["Homo sapiens"]}, {"stId": "R-2", "species": ["Mus musculus"]}]

    def respond(request):
        kept = [
            entry for entry in entries if parameters(request).get("species") in entry["species"]
        ] or entries
        return {"results": [{"entries": kept}], "numberOfMatches": len(kept)}

    service(respond)
    page = (await look_up(Resolvers(home), f"reactome:{species}", "sleep", 5, None)).page
    assert [match.id for match in page.matches] == ids
    assert (page.total, ["Left out: 2 records" in text for text in page.warnings]) == (
        (len(ids), []) if ids else (None, [True])
    )


@pytest.mark.parametrize(
    ("text", "iri", "ontology"),
    [
        ("GO:1", "http://purl.obolibrary.org/obo/GO_1", "go"),
        ("EFO:1", "http://www.ebi.ac.uk/efo/EFO_1", "efo"),
        ("efo_1", "http://www.ebi.ac.uk/efo/EFO_1", "efo"),
        ("NANDO:1", "http://nanbyodata.jp/ontology/NANDO_1", "nando"),
        ("http://www.orpha.net/ORDO/Orphanet_1", "http://www.orpha.net/ORDO/Orphanet_1", "ordo"),
    ],
)
def test_not_every_id_is_an_obo_iri(text, iri, ontology):
    assert ontology_term(text, "") == (iri, ontology)


def test_ols_is_asked_for_the_iri_of_an_id_that_it_does_not_know_as_obo_s(service, tool):
    def respond(request):
        if parameters(request).get("short_form") == "SEED_2":
            return {"_embedded": {"terms": [{"iri": "http://seeds.example/SEED_2"}]}}
        if "/terms/http://seeds.example/SEED_2/" in unquote(unquote(request.path)):
            return {"_embedded": {"terms": [{"iri": "http://seeds.example/SEED_1", "label": "Grain"}]}}
        return Response("{}", 404)

    service(respond)
    assert "SEED_1 | Grain" in tool("ols4_ancestors", term="SEED:2").out
    assert "answered 404" in tool("ols4_ancestors", term="SEED:3").err


CHEMBL = """@prefix c: <http://rdf.ebi.ac.uk/terms/chembl#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix m: <http://rdf.ebi.ac.uk/resource/chembl/molecule/> .
m:C1 c:chemblId "C1" ; rdfs:label "SOMNOLINE" ; skos:altLabel "Dozy" .
m:C2 c:chemblId "C2" ; rdfs:label "SOMNOLINE SODIUM" .
:t3 c:chemblId "C3" ; rdfs:label "Somnoline receptor" ; c:targetType "SINGLE PROTEIN" ;
    c:organismName "Mus musculus" ; c:hasTargetComponent [ skos:altLabel "SOMR1", "Dozy" ] .
"""


@pytest.mark.parametrize("engine", ["virtuoso", "rdflib"], indirect=True)
async def test_chembl_s_exact_names_come_from_the_source(service, home, graph_of, engine):
    server, graph = service(lambda request: Response(status=500)), await graph_of(engine(PREFIXES + CHEMBL))
    for kind, text, expected in (
        ("molecule", "somnoline", ("C1", "SOMNOLINE", "")),
        ("molecule", "dozy", ("C1", "SOMNOLINE", "")),
        ("target", "somr1", ("C3", "Somnoline receptor", "Mus musculus")),
    ):
        found = await look_up(Resolvers(home), f"chembl_{kind}", text, 5, graph)
        assert ([(m.id, m.label, m.detail) for m in found.page.matches], found.lost) == ([expected], [])
    assert server.requests == []


async def test_chembl_s_buried_exact_match_goes_first(service, home):
    targets = [{"target_chembl_id": f"C{n}", "pref_name": f"SOMR1 ligand {n}"} for n in range(40)]
    targets[31]["target_components"] = [{"target_component_synonyms": [{"component_synonym": "SOMR1"}]}]
    service(lambda r: {"targets": targets[: int(parameters(r)["limit"])], "page_meta": {"total_count": 40}})
    page = (await look_up(Resolvers(home), "chembl_target", "somr1", 3, None)).page
    assert ([match.id for match in page.matches], page.total) == (["C31", "C0", "C1"], 40)


async def test_wikidata_gets_ten_requests_a_minute_until_there_is_a_contact(service, home, monkeypatch):
    server, resolver = service(lambda request: {"search": []}), Resolvers(home).named("wikidata")
    monkeypatch.setattr(USER_AGENT, "contact", "")
    for _ in range(10):
        await client.fetch(resolver, "x", 5)
    with pytest.raises(SourceError, match="10 requests a minute, or 200 if you set contact"):
        await client.fetch(resolver, "x", 5)
    monkeypatch.setattr(USER_AGENT, "contact", "me@lab.example")
    await client.fetch(resolver, "x", 5)
    assert (len(server.requests), "me@lab.example" in server.requests[-1].headers["user-agent"]) == (11, True)
