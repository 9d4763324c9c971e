"""Each service's request and reply, on loopback. The records in the replies are made up."""

import json
from itertools import pairwise

import pytest
from msgspec.structs import replace

from tests.resolvers.conftest import parameters
from tests.support.http import Response
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context, ToolServices
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.resolvers import client
from triplescope.grounding.resolvers.definitions import Resolvers
from triplescope.grounding.resolvers.names import look_up

GO = "http://purl.obolibrary.org/obo/GO_1"
TERM = {"iri": GO, "label": "One", "obo_id": "GO:1"}
ESCAPED = "/ols4/api/ontologies/go/terms/http%253A%252F%252Fpurl.obolibrary.org%252Fobo%252FGO_2/hierarchical"
SERVICES = {
    "search_uniprot_entity": (
        "/uniprotkb/search?query=a%20b&fields=accession%2Cprotein_name%2Corganism_name&format=tsv&size=10",
        'Entry\tProtein names\tOrganism\nP1\tOne\t"Mouse\n',
        "Entry\tProtein names\tOrganism\n",
        "http://purl.uniprot.org/uniprot/P1",
    ),
    "search_chembl_molecule": (
        "/chembl/api/data/molecule/search.json?q=a%20b&limit=10&offset=0",
        {
            "molecules": [{"molecule_chembl_id": "CHEMBL1", "pref_name": None}],
            "page_meta": {"total_count": 1},
        },
        {"molecules": [], "page_meta": {"total_count": 0}},
        "http://rdf.ebi.ac.uk/resource/chembl/molecule/CHEMBL1",
    ),
    "search_chembl_target": (
        "/chembl/api/data/target/search.json?q=a%20b&limit=10&offset=0",
        {"targets": [{"target_chembl_id": "CHEMBL2", "pref_name": "One"}]},
        {"targets": []},
        "http://rdf.ebi.ac.uk/resource/chembl/target/CHEMBL2",
    ),
    "get_pubchem_compound_id": (
        "/rest/pug/compound/name/a%20b/cids/JSON",
        {"IdentifierList": {"CID": [1]}},
        Response('{"Fault": {"Code": "PUGREST.NotFound"}}', 404),
        "http://rdf.ncbi.nlm.nih.gov/pubchem/compound/CID1",
    ),
    "search_pdb_entity": (
        "/rest/newweb/search/pdb?query=a%20b&limit=10&offset=0",
        {"total": 1, "results": [["1abc", "One", None]]},
        {"total": 0, "results": []},
        "http://rdf.wwpdb.org/pdb/1ABC",
    ),
    "search_mesh_descriptor": (
        "/mesh/lookup/descriptor?label=a%20b&match=contains&limit=10",
        [{"resource": "http://id.nlm.nih.gov/mesh/D1", "label": "One"}],
        [],
        "http://id.nlm.nih.gov/mesh/D1",
    ),
    "search_reactome_entity": (
        "/ContentService/search/query?query=a%20b&cluster=true&rows=10",
        {"results": [{"entries": [{"stId": "R-HSA-1", "name": '<span class="x" >One</span>'}]}]},
        Response("{}", 404),
        "http://pathways.example/1",
    ),
    "search_rhea_entity": (
        "/rhea?query=a%20b&columns=rhea-id%2Cequation&format=tsv&limit=10",
        "Reaction identifier\tEquation\r\nRHEA:1\tA <=> B\r\n",
        "",
        "http://rdf.rhea-db.org/1",
    ),
    "search_wikidata_entity": (
        "/w/api.php?action=wbsearchentities&search=a%20b&language=en&uselang=en&format=json&limit=10&continue=0",
        {"search": [{"id": "Q1", "label": "One"}]},
        {"search": []},
        "wd:Q1",
    ),
    "search_wikidata_property": (
        "/w/api.php?action=wbsearchentities&search=a%20b&type=property&language=en&uselang=en&format=json"
        "&limit=10&continue=0",
        {"search": [{"id": "P1", "label": "One"}]},
        {"search": []},
        "wd:P1",
    ),
    "ols4_search": (
        "/ols4/api/search?q=a%20b&rows=10&start=0",
        {"response": {"numFound": 1, "docs": [TERM]}},
        {"response": {"numFound": 0, "docs": []}},
        GO,
    ),
    **{
        f"ols4_{way.lower()}": (
            f"{ESCAPED}{way}?size=60&page=0",
            {"_embedded": {"terms": [TERM]}, "page": {"totalElements": 1}},
            {"page": {"totalElements": 0}},
            GO,
        )
        for way in ("Ancestors", "Descendants")
    },
}
BIOPAX = "http://www.biopax.org/release/biopax-level3.owl#"
HELD = "".join(f":it :cites <{iri}> .\n" for *_, iri in SERVICES.values() if "//" in iri) + (
    ":it :cites <http://www.wikidata.org/entity/Q1>, <http://identifiers.org/ncbigene/7> .\n"
    ":it :cites <http://www.wikidata.org/entity/P1> .\n"
    f'<http://pathways.example/1> <{BIOPAX}xref> [ a <{BIOPAX}UnificationXref> ; <{BIOPAX}id> "R-HSA-1" ] .'
)


@pytest.fixture
async def call(graph_of, turtle, home):
    context = Context(await graph_of(turtle(HELD)), services=ToolServices(folder=home))
    return lambda name, **arguments: registry.call_in_band(context, name, json.dumps(arguments))


@pytest.mark.parametrize("name", SERVICES)
async def test_the_request_and_a_full_an_empty_and_a_failing_reply(name, service, call):
    path, full, empty, iri = SERVICES[name]
    replies = iter([full, empty, Response("<html>down</html>", 500), "<html>moved</html>"])
    server = service(lambda request: next(replies))
    (definition,) = registry.definitions([name])
    taken = definition["function"]["parameters"]["properties"]
    given = {"query": "a b", "term": "GO:2", "organism": "x"}
    arguments = {key: value for key, value in given.items() if key in taken}
    said = [(await call(name, **arguments)).text for _ in range(4)]
    assert server.requests[0].path == path
    assert "lacks 0 of 1 identifier" in said[0] and iri in said[0].splitlines()[-1] and "<span" not in said[0]
    assert said[1].startswith("Nothing found")
    assert "failed (it answered 500)" in said[2] and "failed (it sent a web page)" in said[3]


async def test_virtuoso_says_which_it_holds(virtuoso, turtle, graph_of, service, home):
    graph = await graph_of(virtuoso.load(turtle(HELD)))
    entries = [{"stId": "R-HSA-1"}, {"stId": "R-HSA-2"}]
    service(
        lambda request: (
            "h\nRHEA:1\nRHEA:2\n" if "rhea" in request.path else {"results": [{"entries": entries}]}
        )
    )
    for name, lost in (("rhea", "RHEA:2"), ("reactome", "R-HSA-2")):
        assert (await look_up(Resolvers(home), name, "x", 5, graph)).lost == [lost]


async def test_pages_by_offset_and_one_that_fails(service, home):
    def respond(request):
        start = int(parameters(request)["offset"])
        return (
            Response(status=502)
            if start > 3
            else {"total": 9, "results": [[f"{n}x"] for n in (start, start + 1)]}
        )

    service(respond)
    page = await client.fetch(replace(Resolvers(home).named("pdb"), page_size=2), "x", 9)
    assert ([m.id for m in page.matches], page.total, "502" in page.partial) == (
        ["0x", "1x", "2x", "3x"],
        9,
        True,
    )


async def test_a_service_that_ignores_the_offset_is_not_asked_forever(service, home):
    server = service(lambda request: {"total": 900, "results": [["1x"]]})
    assert len((await client.fetch(Resolvers(home).named("pdb"), "x", 50)).matches) == 1
    assert len(server.requests) == 2


async def test_a_link_is_followed_on_its_own_server_only(service, serve, home):
    other = serve(lambda request: Response("h\nP3\n"))

    def respond(request):
        is_first = "cursor" not in request.path
        link = f'<{"" if is_first else other.url}/uniprotkb/search?cursor=1>; rel="next"'
        return Response(f"Entry\nP{2 - is_first}\n", headers=(("Link", link), ("X-Total-Results", "3")))

    service(respond)
    page = await client.fetch(Resolvers(home).named("uniprot"), "x", 5)
    assert ([m.id for m in page.matches], "another server" in page.partial, other.requests) == (
        ["P1", "P2"],
        True,
        [],
    )


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"error": {"info": "Bad language."}}, "it says: Bad language"),
        ({"search": [{"title": "x"}]}, "its items have no “id”"),
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        (Response('{"message": "Too long"}', 400), "400: Too long"),
    ],
    ids=range(5),
)
async def test_a_bad_reply_names_its_cause(service, home, reply, cause):
    service(lambda request: reply)
    with pytest.raises(SourceError, match=cause):
        await client.fetch(Resolvers(home).named("wikidata"), "x", 5)


async def test_text_cannot_change_the_request(service, home):
    server = service(lambda request: {})
    for text in ("..", "a/b?c=d&e#f {limit}"):
        await client.fetch(Resolvers(home).named("pubchem"), text, 5)
    assert [request.path.split("/")[5] for request in server.requests] == [
        "%2E%2E",
        "a%2Fb%3Fc%3Dd%26e%23f%20%7Blimit%7D",
    ]


def entrez(request):
    if "einfo" in request.path:
        fields = [{"name": "GENE", "fullname": "Gene Name"}, {"name": "ORGN", "fullname": "Organism"}]
        return {"einforesult": {"dbinfo": [{"fieldlist": fields}]}}
    if "esummary" in request.path:
        record = {"uid": "7", "name": "ABC1", "organism": {"scientificname": "Mus"}}
        return {"result": {"uids": ["7", "8"], "7": record, "8": {"uid": "8", "error": "cannot get it"}}}
    refused = ["Species"] * ("Species" in request.path)
    return {"esearchresult": {"count": "2", "idlist": ["7", "8"], "errorlist": {"fieldsnotfound": refused}}}


async def test_ncbi_names_its_hits_and_checks_field_tags(service, call):
    server = service(entrez)
    found = (await call("ncbi_esearch", database="gene", query="ABC1[gene name] AND mouse[Organsim]")).text
    assert (
        "<http://identifiers.org/ncbigene/7> | ABC1 | Mus" in found and "lacks 1 of 2 identifiers: 8" in found
    )
    assert "[Organsim] is not a listed field of gene. Try [Organism]" in found
    refused = await call("ncbi_esearch", query="mouse[Species]")
    assert refused.failed and "Its fields are: Gene Name, Organism" in refused.text
    assert "ABC1" in (await call("ncbi_esummary", ids=[7, 8])).text
    server.requests.clear()
    assert "unclosed" in (await call("ncbi_esearch", query="mouse[Organism")).text and not server.requests


async def test_ncbis_rate_limit_holds_and_its_key_stays_secret(service, home, monkeypatch):
    turns = []
    service(lambda request: Response(f"bad key {parameters(request).get('api_key')}", 400))
    ncbi = replace(Resolvers().named("ncbi"), server=Resolvers(home).named("ncbi").server)
    for key in ("", "", "s3cret-key"):
        monkeypatch.setenv("NCBI_API_KEY", key)
        with pytest.raises(SourceError, match=r"bad key \*\*\*" if key else "bad key None"):
            await client.fetch(ncbi, "x", 1)
        turns.append(client._last_request[ncbi.server])
    gaps = [later - earlier for earlier, later in pairwise(turns)]
    assert gaps[0] >= 1 / 3 and gaps[1] >= 1 / 10


def togoid(request):
    asked = parameters(request)
    if "relation" in request.path:
        return {"ncbigene-uniprot": [], "uniprot-pdb": [], "go-uniprot": []}
    if asked.get("route") == "pdb,go":
        return Response('{"message": "no route: pdb <> go"}', 400)
    known = [name for name in asked["ids"].split(",") if not name.endswith("9")]
    if "count" in request.path:
        return {"source": len(known), "target": 2 * len(known)}
    return {"results": [[f"GO:{name[-3:]}", f"P{n}"] for name in known for n in (1, 2)]} if known else {}


async def test_togoid_routes_counts_and_says_what_is_lost(service, call):
    server = service(togoid)
    assert (
        await call("togoid_getAllRelation", source="pdb", target="ncbigene")
    ).text == "pdb,uniprot,ncbigene"
    assert "Try: ncbigene" in (await call("togoid_getAllRelation", source="ncbi_gene")).text
    count = await call("togoid_countId", source="go", target="uniprot", ids="001,009")
    assert count.text.startswith("1 of 2 identifiers convert, to 2. 1 would be lost")
    assert server.requests[-1].path == "/count/go-uniprot?ids=001%2C009"
    done = await call("togoid_convertId", ids=["001", "GO_002", "009"], route="go,uniprot")
    assert done.text == "Lost 1 of 3 identifiers: 009.\n001 → P1 P2\nGO_002 → P1 P2"
    many = await call("togoid_convertId", ids=[f"{n:03}" for n in range(500)], route="go,uniprot")
    assert many.headline == "450 converted, 50 lost" and "489, 499." in many.text
    assert (await call("togoid_convertId", ids="9", route="go,uniprot")).text == "Lost 1 of 1 identifier: 9."
    assert "no route: pdb <> go" in (await call("togoid_convertId", ids="1", route="pdb,go")).text


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('Server = "http://x.example"', "write the key “Server” as server"),
        ('url = "http://x.example"', "“url” is not a key"),
        ('like = "mine"', "like itself"),
        ('like = "pdb"\npath = "/{name}"', "{name} is not one of"),
        ('like = "pdb"\nserver = "ftp://x.example"', "URL is not valid"),
        ('server = "http://x.example"', "missing required field `id`"),
    ],
)
def test_a_bad_definition_names_its_cause(home, table, cause):
    (home / "resolvers.toml").write_text(f"[resolvers.mine]\n{table}")
    with pytest.raises(BadInput, match=cause):
        Resolvers(home).named("mine")
