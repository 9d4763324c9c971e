"""Contexts, imports, the OWL syntaxes, bad terms, the account of files, and the limits on them.

Most of these read in this process, which is quicker than through a source's workers.
"""

import gzip
import io
import json
import lzma
import tarfile

import pyoxigraph as ox
import pytest

from tests.conftest import EX, shared
from tests.grounding.test_file_input import BOMB, RDF, archived
from triplescope.grounding.common.errors import BadInput, NeedsFetch, NeedsLenience
from triplescope.grounding.files import streams
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.worker_messages import Input

OWL = "http://www.w3.org/2002/07/owl#"
SUBCLASS = "<http://www.w3.org/2000/01/rdf-schema#subClassOf>"
URL = "https://contexts.example/v1/museum.json"
CONTEXT = {"@context": {"e": EX, "id": "@id", "name": "e:name", "unused": "e:unused"}}


@pytest.fixture
def read(tmp_path_factory, tmp_path):
    """Writes some files, then reads the first, or `opening`. Gives the reader, with its `triples`."""

    def run(files, opening=None, **options):
        for name, data in files.items():
            (file := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            data = json.dumps(data) if isinstance(data, dict | list) else data
            file.write_bytes(data.encode() if isinstance(data, str) else data)
        path = tmp_path / "in" / (next(iter(files)) if opening is None else opening)
        reader = Reader([Input(str(path), **options)], tmp_path_factory.mktemp("work"), lambda done: None)
        reader.triples = reader.feed(lambda quads: {str(quad.triple) for quad in quads})
        reader.said = " ".join(reader.remarks)
        top = f"{tmp_path}/in/"
        reader.read = [name.removeprefix(top) for name in reader.files.read]
        reader.skipped = {entry.path.removeprefix(top): entry.reason for entry in reader.files.skipped}
        return reader

    return run


def jug(context):
    return {"@context": context, "id": EX + "jug", "name": "Jug"}


JUG = {f'<{EX}jug> <{EX}name> "Jug"'}


@pytest.mark.parametrize(
    "files",
    [
        {"a.jsonld": jug("c/context.json"), "c/context.json": CONTEXT},
        {"a.jsonld": jug(URL), "museum.jsonld": CONTEXT},
        {"a.jsonld": [jug(["c.json", {"x": "urn:x:"}])], "c.json": {"@context": "d.json"}, "d.json": CONTEXT},
        {"a.jsonld": jug({"@version": 1.1, "@import": "c.json"}), "c.json": CONTEXT},
        {"a.zip": archived("zip", {"d/a.json": json.dumps(jug("../c.json")), "c.json": json.dumps(CONTEXT)})},
    ],
    ids=["relative", "beside", "chained", "import", "archive"],
)
def test_a_context_is_found_near_its_file(read, files):
    assert read(files).triples == JUG


def test_a_refusal_names_the_context_and_a_given_copy_has_its_prefixes(read, tmp_path):
    files = {"a.jsonld": jug(URL), "other.json": CONTEXT}
    with pytest.raises(NeedsFetch, match=f"--context {URL}=FILE.*--fetch"):
        read(files)
    given = read(files, contexts=((URL, str(tmp_path / "in/other.json")),))
    assert (given.triples, given.prefixes, given.remarks) == (JUG, {"e": EX}, [])


@pytest.mark.parametrize(
    ("context", "cause"),
    [({"@context": "c.json"}, "includes itself"), ("{", "not JSON"), ({"name": "x:"}, "no @context")],
)
def test_a_bad_context_is_named(read, context, cause):
    with pytest.raises(BadInput, match=rf"c\.json.*{cause}"):
        read({"a.jsonld": jug("c.json"), "c.json": context})


def test_a_downloaded_file_cannot_name_a_local_one(read, tmp_path):
    files = {"a.jsonld": jug((tmp_path / "in/c.json").as_uri()), "c.json": CONTEXT}
    assert read(files).triples == JUG
    with pytest.raises(BadInput, match="needs the JSON-LD context"):
        read(files, base_iri="https://dumps.example/a.jsonld")


def test_leaving_out_unused_definitions_changes_no_triple_of_real_records(read):
    context = shared("data/real/getty/linked-art-context.json")
    record = json.loads(min(shared("data/real/getty/records/Object").iterdir()).read_text())
    whole = ox.parse(json.dumps(record | json.loads(context.read_text())), ox.RdfFormat.JSON_LD)
    expected = {str(quad.triple) for quad in whole}
    triples = read({"a.json": record}, contexts=((record["@context"], str(context)),)).triples
    assert len(triples) == len(expected) > 100
    assert {text for text in triples if "_:" not in text} == {text for text in expected if "_:" not in text}


def test_what_json_ld_drops_is_reported(read):
    document = jug(CONTEXT["@context"]) | {"shelf": 4, "e:page": {"id": EX + "a b"}}
    strict, lenient = read({"a.jsonld": document}), read({"a.jsonld": document}, lenient=True)
    assert strict.triples == JUG and "defines “shelf”, so 1 value was" in strict.said and "a b" in strict.said
    assert lenient.triples == JUG | {f"<{EX}jug> <{EX}page> <{EX}a%20b>"}


def ontology(name, *imports):
    links = "".join(f" ; <{OWL}imports> <{other}>" for other in imports)
    return f"<{EX}{name}> a <{OWL}Ontology>{links} ."


def test_imports_come_through_the_catalog_once_each_and_the_rest_are_named(read):
    catalog = f"""<catalog xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog"><group xml:base="lib/">
        <uri name="{EX}b" uri="b.ttl"/><uri name="{EX}broken" uri="broken.ttl"/></group>
        <rewriteURI uriStartString="{EX}more/" rewritePrefix="lib/"/></catalog>"""
    files = {
        "a.ttl": ontology("a", EX + "b", EX + "far", EX + "broken"),
        "catalog-v001.xml": catalog,
        "lib/b.ttl": ontology("b", EX + "a", EX + "more/c.ofn"),
        "lib/c.ofn": f"Ontology(<{EX}c> Import(<{EX}b>))",
        "lib/broken.ttl": "oops",
    }
    got = read(files)
    assert (got.read, len(got.triples)) == (["a.ttl", "lib/b.ttl", "lib/c.ofn"], 9)
    assert got.files.not_fetched == [EX + "far"]
    assert f"owl:imports of {EX}far. Name a copy" in got.said and "broken.ttl, line 1" in got.said


def test_an_import_that_the_folder_holds_is_not_missed(read):
    assert read({"a.ttl": ontology("a", EX + "b"), "z.ttl": ontology("b")}, "").remarks == []


ONTOLOGIES = {
    "owx": f"""<!DOCTYPE Ontology [<!ENTITY e "{EX}">]><Ontology xmlns="{OWL}" ontologyIRI="{EX}">
        <Prefix name="e" IRI="{EX}"/>
        <SubClassOf><Class IRI="&e;Elm"/><Class abbreviatedIRI="e:Tree"/></SubClassOf></Ontology>""",
    "ofn": f"""# Trees\nPrefix(e:=<{EX}>)\nOntology(SubClassOf(e:Elm e:Tree)
        AnnotationAssertion(rdfs:label e:Elm "elm") AnnotationAssertion(<{EX}12> e:Elm "x"))""",
    "omn": f"Prefix: e: <{EX}>\nOntology: <{EX}>\nClass: e:Elm\n  SubClassOf: e:Tree\n",
    "obo": f"format-version: 1.4\r\nidspace: e {EX}\r\n\r\n[Term]\r\nid: e:Elm\r\nis_a: e:Tree ! tree",
}


@pytest.mark.parametrize("syntax", ONTOLOGIES)
def test_ontologies_that_are_not_rdf_are_read_whatever_their_name(read, syntax):
    got = read({"trees": ONTOLOGIES[syntax]}, "")
    assert f"<{EX}Elm> {SUBCLASS} <{EX}Tree>" in got.triples and got.prefixes["e"] == EX
    assert (f'<{EX}Elm> <{EX}12> "x"' in got.triples) == (syntax == "ofn")


def test_the_axioms_in_an_obo_header_are_read(read):
    header = "format-version: 1.2\rowl-axioms: Ontology(\\nSubClassOf(<x:Elm> <x:Tree>)\\n)\r"
    assert f"<x:Elm> {SUBCLASS} <x:Tree>" in read({"a.obo": header}).triples
    assert "owl-axioms in the header" in read({"a.obo": header.replace("SubClassOf", "Oops")}).said


def test_obo_has_its_own_identifiers_and_names_a_bad_line(read):
    files = {"a.obo": "[Term]\nid: TREE:1\nis_a TREE:2\nname: elm\n"}
    with pytest.raises(BadInput, match=r"line 3.*OBO.*--lenient"):
        read(files)
    got = read(files, lenient=True)
    assert f'<{got.prefixes["TREE"]}1> <http://www.w3.org/2000/01/rdf-schema#label> "elm"' in got.triples
    assert "1 bad line" in got.said


@pytest.mark.parametrize(
    ("text", "objects", "written"),
    [
        ("<x:a> <x:p> <x:b#c#d>, <x:9%>,\n 1 .", {"<x:b#c%23d>", "<x:9%25>"}, {"x:b#c#d", "x:9%"}),
        ("<x:a> <x:p> 'a'@be-taraskievica, 1 .", {'"a"@be-taraskievica'}, {"be-taraskievica"}),
        ('<x:a> <x:p> "a"@pt_BR, 1 .', {'"a"@pt-br'}, {"pt_BR"}),
        ("@prefix b: <x:a b/> .\n<x:a> <x:p> b:c, 1 .", {"<x:a%20b/c>"}, {"x:a b/c"}),
        (f'{RDF}<e:T><e:p rdf:resource="x:a b"/></e:T></rdf:RDF>', {"<x:a%20b>"}, {"x:a b"}),
    ],
    ids=["iris", "long-tag", "locale", "prefix", "xml"],
)
def test_lenient_keeps_the_triples_of_a_bad_term(read, text, objects, written):
    with pytest.raises(BadInput, match=r"line \d.*--lenient"):
        read({"a": text})
    got = read({"a": text}, lenient=True)
    assert len(got.triples) == len(objects) + 1 and objects <= {t.split(" ", 2)[2] for t in got.triples}
    assert {term.written for term in got.files.bad_terms} == written


def test_xml_has_its_line_endings_quotes_and_prefixes(read):
    body = "<e:T rdf:about='&e;a'><e:n>one\r\ntwo&#13;</e:n></e:T></rdf:RDF>"
    got = read({"a.rdf": f"<!DOCTYPE r [<!ENTITY e '{EX}'>]>\r\n{RDF}{body}"})
    assert f'<{EX}a> <{EX}n> "one\\ntwo\\r"' in got.triples and got.prefixes["e"] == EX


def test_another_encoding_is_named_as_the_cause(read):
    with pytest.raises(BadInput, match=r"not in UTF-8 \(see line 2\).*Latin-1"):
        read({"a.ttl": "<x:a> <x:p> 1 .\n<x:a> <x:p> 'Genève' .".encode("latin-1")})


def triple(name):
    return f'<x:{name}> <x:p> "1" .\n'.encode()


def test_each_file_of_a_folder_is_read_or_skipped_with_a_reason(read, tmp_path):
    inner = archived("tar", {"deep.nt": triple("deep"), "deep.nt.orig": triple("no")})
    files = {
        "top/a.nt": triple("a"),
        **dict.fromkeys(["top/a.nt~", "top/a.nt.bak", "top/#a.nt#", "top/.git/b.nt"], triple("no")),
        "top/z.nt.zst": streams.zstd.compress(triple("z")),
        "top/outer.tgz": archived(
            "tar", {"./inner.tar.gz": inner, "z.zip": archived("zip", {"y": triple("y")})}
        ),
        "top/part-1": b'cut" .\n' + triple("p") + triple("q"),
        "top/notes.txt": "Words.",
        "top/logo.svg": '<svg xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></svg>',
        "top/empty": "",
        "elsewhere/b.nt": triple("b"),
    }
    (top := tmp_path / "in/top").mkdir(parents=True)
    for name, target in {"linked": "../elsewhere", "dead.nt": "gone", "loop": ".", "same.nt": "a.nt"}.items():
        (top / name).symlink_to(target)
    got = read(files, "top")
    read_ones = ["a.nt", "linked/b.nt", "outer.tgz/inner.tar.gz/deep.nt", "outer.tgz/z.zip/y", "z.nt.zst"]
    assert (got.read, len(got.triples)) == ([f"top/{name}" for name in read_ones], 5)
    assert {name[4:]: reason.partition(" as ")[0] for name, reason in got.skipped.items()} == {
        **dict.fromkeys(["a.nt~", "a.nt.bak", "#a.nt#", "outer.tgz/inner.tar.gz/deep.nt.orig"], "a backup"),
        ".git": "hidden",
        "notes.txt": "not RDF",
        "logo.svg": "not RDF",
        "empty": "empty",
        "dead.nt": "a dead link",
        "loop": "the same folder",
        "same.nt": "the same file",
        "part-1": "its first line is not RDF; --lenient reads the rest",
    }
    assert len(read(files, "top", lenient=True).triples) == 7


TAR = gzip.decompress(archived("tar", {"a.nt": triple("a"), "b.nt": triple("b")}))


@pytest.mark.parametrize(
    "data",
    [
        *(TAR[:size] for size in (1_024, 1_100, 1_540)),
        gzip.compress(TAR)[:-4],
        archived("zip", {"a.nt": triple("a")})[:-10],
        archived("zip", {"a.nt": triple("a"), "cut.tar": TAR[:1_100]}),
        streams.zstd.compress(triple("a"))[:-2],
    ],
    ids=["between", "header", "content", "checksum", "zip", "nested", "zstd"],
)
def test_a_cut_archive_is_an_error(read, data):
    with pytest.raises(BadInput, match="whole and readable"):
        read({"a.tar": data, "b.nt": triple("b")}, "")


def test_archives_nest_only_so_deep(read):
    data = triple("deepest")
    for level in range(6):
        data = archived("zip", {"inner": data, "a.nt": triple(level)})
    got = read({"a.zip": data})
    assert len(got.triples) == 4 and "limit of 4 deep" in got.said


def test_a_compressed_tar_is_read_once_however_many_members(read, monkeypatch):
    data, opened, gunzip = io.BytesIO(), [], lzma.open
    with tarfile.open(fileobj=data, mode="w:xz") as archive:
        for number in range(50):
            (entry := tarfile.TarInfo(f"{number}.nt")).size = len(triple(number))
            archive.addfile(entry, io.BytesIO(triple(number)))
    monkeypatch.setitem(streams._DECOMPRESSORS, (b"\xfd7zXZ",), lambda s: opened.append(s) or gunzip(s))
    assert (len(read({"a.tar.xz": data.getvalue()}).triples), len(opened)) == (50, 2), "its start, then all"


PAD = "x" * 300_000
PAST_LIMITS = {
    "entities": (
        f'<!-- {PAD} --><!DOCTYPE r [<!ENTITY e0 "ha">{BOMB}]>{RDF}<e:T e:n="&e9;"/></rdf:RDF>',
        "10,000",
    ),
    "repeats": (
        f'<!DOCTYPE r [<!ENTITY e "{"y" * 9_000}">]>{RDF}<e:T e:n="{"&e;" * 9_000}"/></rdf:RDF>',
        "20",
    ),
    "xml": (RDF + "<e:T><e:p>" * 3_000 + "</e:p></e:T>" * 3_000 + "</rdf:RDF>", "5,000"),
    "json": (f'{{"x:q": "{PAD}\\"", "x:p":' + '{"x:p":' * 201 + "1" + "}" * 202, "200"),
}


@pytest.mark.parametrize("name", PAST_LIMITS)
def test_limits_hold_over_the_whole_file(read, name):
    with pytest.raises(BadInput, match=f"limit of {PAST_LIMITS[name][1]}"):
        read({"a": PAST_LIMITS[name][0]})


def test_brackets_in_a_json_string_are_not_nesting(read):
    assert len(read({"a": {"@id": "x:a", "x:p": '"[{\\' * 100_000}}).triples) == 1


@pytest.mark.parametrize(
    ("value", "said"),
    [
        ('"é"@es-a', "the language tag “es-a” is not well formed.*keep such terms"),
        ('"é"@pt_BR', "the language tag “pt_BR” is not well formed"),
        ("<x:a b>", "the IRI “x:a b” may not have a space.*keep such terms"),
        ("<x:9%>", "the IRI “x:9%” has a % that"),
        ('"a\nb"', "a text has no closing quote.*skip bad statements"),
        ('"a" <x:c>', "a dot, semicolon or comma is missing before “<x:c>”"),
        ("", "found “.” where a value should be"),
        (r'"a\q"', r"“\\q” is no escape"),
    ],
)
def test_a_parsers_error_is_in_plain_words_and_quotes_the_text(read, value, said):
    with pytest.raises(NeedsLenience, match=f"line 2: {said}"):
        read({"a.ttl": f"@prefix x: <x:> . x:s x:p 1 .\nx:é x:p {value} .\n"})


def test_a_bad_tag_in_xml_is_quoted(read):
    with pytest.raises(NeedsLenience, match="the language tag “es-a” is not well formed"):
        read({"a.rdf": f'{RDF}<e:T><e:p xml:lang="es-a">a</e:p></e:T></rdf:RDF>'})


def test_what_was_kept_is_counted_by_its_uses(cli, turtle):
    file = turtle(':a :p "x"@es-a, "y"@es-a .\n:b :p "z"@pt_BR, <x:a b> .\n:c :p <x:a b> .')
    said = cli("query", "-s", file, "--lenient", "-q", "ASK {}").err
    assert "Kept 2 bad language tags, on 3 values: “pt_BR” as pt-br, “es-a”." in said
    assert "Kept 1 bad IRI, in 2 places: “x:a b” as x:a%20b." in said
