import json
import shutil

import pytest

from tests.conftest import ROOT, shared
from triplescope.grounding.cards import dictionary, mie
from triplescope.grounding.common import yamlfile
from triplescope.grounding.resolvers.definitions import Resolvers
from triplescope.grounding.sources.catalog import Catalog, presets

V2 = ROOT / "tests/formats/card-mie-v2.yaml"
TABLE = """database,endpoint_url,endpoint_name,keyword_search_api
seeds,{0}/a,garden,OLS4:searchClasses
ncbigene,{0}/a,garden,ncbi_esearch
soil,{0}/b,soil,soil_search
"""


def test_togomcps_own_files_load_and_keep_every_key(cli):
    files = sorted(shared("data/mie").glob("v*/*.yaml"))
    assert cli("card", "lint", *files).out.count(": usable") == len(files) > 0
    for file in files:
        card = mie.read(file)
        assert len(card.examples) > 5 and card.gotchas and "## Examples" in dictionary.write(card)
        changed = card.changed(examples=[*card.document["examples"][1:], {"id": "new"}])
        assert yamlfile.parse(written := mie.write(changed), "") == changed.document
        if file.parent.name == "v3":
            assert card.document == yamlfile.read(file)
            assert written.startswith(file.read_text()[:200])


def test_togomcps_own_table_imports(cli, home):
    assert cli("sources", "import", shared("data/mie/endpoints.csv"), shared("data/mie")).status == 0
    specs = {spec.name: spec for spec in Catalog(home / "catalog.toml").entries()}
    assert "schema_info" not in cli("card", "show", "-s", "uniprot").out
    assert all(Resolvers().of_source(spec.resolver) for spec in specs.values() if spec.resolver)


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        ("Discovery: {Title: T}\nExamples:\n- {ID: a, SPARQL: 'SELECT {'}\n", 0, "a: line 1"),
        ("discovery: {title: T}\ndiscovery: {title: U}\nglobal_gotchas: one\n", 0, "is repeated"),
        ("examples: [7, null, {sparql: 3}]\nshapes: [1]\nprefixes: 2\nnotes: x\n", 0, "it has no sparql"),
        ("", 1, "is empty"),
        ("- a\n", 1, "not a card"),
        ("name: something else\n", 1, "not a card"),
        ("examples: none\n", 1, "must hold a list"),
        ("mie_spec: 4\nexamples: [{}]\n", 1, "Upgrade it"),
        ("a: b: c\n", 1, "line 1"),
    ],
)
def test_lint_fails_only_on_what_cannot_be_used(cli, tmp_path, text, status, said):
    (tmp_path / "card.yaml").write_text(text)
    ran = cli("card", "lint", tmp_path / "card.yaml", V2)
    assert (ran.status, said in ran.out + ran.err, "v2.yaml: usable" in ran.out) == (status, True, True)
    assert cli("card", "show", tmp_path / "card.yaml", "--format", "markdown").status == 2 * status


def test_a_table_and_its_cards_become_a_catalog_without_a_request(cli, tmp_path, home, serve):
    server = serve(lambda request: None)
    (tmp_path / "mie").mkdir()
    shutil.copy(V2, tmp_path / "mie" / "Seeds.YAML")
    (tmp_path / "mie" / "broken.yaml").write_text("[")
    (tmp_path / "t.csv").write_text("Our databases\n\n" + TABLE.format(server.url).replace(",", ";"))
    for _ in range(2):
        ran = cli("sources", "import", tmp_path / "t.csv", tmp_path / "mie")
        assert (ran.status, len(ran.err.splitlines())) == (0, 2)
    entries = Catalog(home / "catalog.toml").entries()
    assert [(s.name, s.resolver) for s in entries] == [
        ("seeds", "ols4:seeds"),
        ("ncbigene", "ncbi:gene"),
        ("soil", ""),
    ]
    assert cli("tool", "find_databases", '{"keywords": "gardens"}', "-s", "demo").out.startswith(
        "seeds: Seeds that"
    )
    assert "Which seeds are there?" in cli("tool", "get_MIE_file", '{"db": "seeds"}', "-s", "demo").out
    assert server.requests == []


def test_a_bad_row_changes_nothing(cli, tmp_path, home, closed_url):
    (tmp_path / "t.csv").write_text(TABLE.format(closed_url) + "x,not a url\n")
    ran = cli("sources", "import", tmp_path / "t.csv")
    assert (ran.status, "line 5" in ran.err, (home / "catalog.toml").exists()) == (2, True, False)


def test_presets_that_share_an_endpoint_stay_apart(cli):
    assert all(Resolvers().of_source(spec.resolver) for spec in presets() if spec.resolver)
    assert "preset:dblp" in cli("sources", "presets").out
    for name in ("uniprot", "rhea", "rhea"):
        assert cli("sources", "add", f"preset:{name}").out == f"{name}\n"
    assert [s["resolver"] for s in json.loads(cli("sources", "list", "--json").out)["sources"]] == [
        "uniprot",
        "rhea",
    ]
    assert cli("sources", "add", "preset:none").status == 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[Sources.a]\nlocation = "x"', "write the key “Sources” as sources"),
        ('[sources.a]\nlocation = "x"\nSecret-Env = "Y"', "as secret_env"),
        ("[sources.a]\nlocation = “x”", "straight quotes"),
        ('[sources.a]\nlocation = "C:\\data"', "single quotes"),
    ],
)
def test_a_slip_in_toml_is_named(cli, home, text, said):
    (home / "catalog.toml").write_text(text)
    assert said in cli("sources", "list").err
