"""The exports, the overview and the hierarchies of summaries that are made by hand."""

import json

import pytest
from msgspec.structs import replace

from tests.conftest import EX, PREFIXES
from tests.support.http import oxigraph_behind
from triplescope.grounding.model.about import About
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import (
    ClassSummary,
    IriPattern,
    NamedGraph,
    PropertySummary,
    PropertyUse,
    SourceLink,
    Summary,
    Target,
    Values,
)
from triplescope.grounding.model.terms import iri, literal
from triplescope.grounding.model.vocabulary import (
    LANG_STRING,
    OWL,
    RDF,
    RDF_TYPE,
    RDFS,
    STANDARD_PREFIXES,
    XSD,
)
from triplescope.grounding.schema import describe, exports, hierarchy, links, overview
from triplescope.grounding.schema.hierarchy import Axis, Tree
from triplescope.grounding.schema.machinery import defines_terms, machinery
from triplescope.grounding.schema.subject import in_a_sentence
from triplescope.grounding.sparql.writer import QueryWriter

SKOS = STANDARD_PREFIXES["skos"]
TEXT, NUMBER = Target("datatype", XSD + "string", 4), Target("datatype", XSD + "integer", 4)
NAMESPACES = Prefixes({"": EX})


def full(name):
    return name if ":" in name else EX + name


def to(name, count=4):
    return Target("class", full(name), count)


def use(name, *targets, coverage=1.0, basis="exact", most=1, **more):
    return PropertyUse(full(name), coverage, basis, list(targets), holders=4, fewest=1, most=most, **more)


def kind(name, count, *uses, parents=(), **more):
    fields = {"label": "", "basis": "exact", "properties": list(uses), "parents": tuple(map(full, parents))}
    return ClassSummary(iri=name and full(name), count=count, **fields | more)


def used(*names):
    return [PropertySummary(full(name), "", 9, "exact") for name in names]


LINK = SourceLink("reference", "ships", EX + "home", "ports", EX + "Port", 3, 4, "exact", iri(EX + "oslo"))
RIGS = Values(
    "exact", 40, 6, [(literal(rig), 9 - n) for n, rig in enumerate(["yawl", "brig", "cog", "junk"])]
)
FLEET = Summary(
    classes=[
        kind(
            "Ship",
            40,
            use(
                RDFS + "label", TEXT, Target("datatype", LANG_STRING, 3), most=3, languages={"de": 2, "en": 1}
            ),
            use("tons", NUMBER, values=Values("exact", 40, 30, range=("5", "900"))),
            use("rig", TEXT, values=RIGS),
            use("home", to("Port", 30), Target("iri", "", 2), Target("blank", "", 1), coverage=0.75),
            use("said", TEXT, Target("triple", "", 1), coverage=0.5, most=2),
            use("flag", to("Unlisted"), coverage=0.25),
            label="Ship",
            parents=["Craft"],
            pattern=IriPattern(EX + "ship{n}", 1, "exact"),
        ),
        kind("Tug", 8, use("tons", NUMBER, most=2), use("home", to("Port", 8)), parents=["Ship"]),
        kind(
            "Port", 4, use("near", to("Port"), basis="sampled"), pattern=IriPattern(EX + "{…}", 0.5, "exact")
        ),
        kind("http://o.example/Port", 3, basis="sampled", properties=None),
        kind("2nd", 2, basis="declared", error="It was refused."),
        kind(OWL + "Class", 1, use(RDFS + "subClassOf", Target("iri", "", 1))),
    ],
    properties=used(RDF_TYPE, RDFS + "label", "tons", "rig", "home", "said", "flag", "near", SKOS + "note"),
    untyped=[kind("", 2, use("visits", to("Port", 9))), kind("", 1, use(RDF + "first", TEXT))],
    empty_classes=[kind("Craft", 0, label="Craft")],
    triples=1_234,
    graphs=[NamedGraph(f"{EX}g{n}", size) for n, size in enumerate([None, 1, 2_000, 3, 4])],
    prefixes={"": EX},
    naming=(RDFS + "label", SKOS + "prefLabel"),
    links=[LINK],
    about=About(OWL + "Ontology", title="Fleet", description="Ships and ports.", version="2", licence="CC0"),
)


@pytest.mark.parametrize("name", ["text", "void", "shacl", "shex", "mermaid"])
def test_an_export_says_all_that_is_known_and_no_more(name, snapshot):
    assert getattr(exports, f"as_{name}")(FLEET, "fleet") == snapshot


@pytest.mark.parametrize("name", ["text", "void", "shacl", "shex"])
def test_an_export_of_a_partial_summary_with_a_typing_property_of_its_own(name, snapshot):
    classes = [kind("Ship", 4, use("home", to("Port"))), kind("Port", 4)]
    summary = Summary(classes, used("kind"), typing=(EX + "kind", RDF_TYPE), notes=["Some are missing."])
    assert getattr(exports, f"as_{name}")(summary, "fleet") == snapshot


def test_the_json_names_where_each_link_comes_from():
    document = json.loads(exports.as_json(FLEET, "fleet"))
    ship, _, port, *_ = document["classes"]
    sources = [(link["from"], link["count"]) for link in port["incoming"]]
    assert sources == [(EX + "Ship", 30), (None, 9), (EX + "Tug", 8), (EX + "Port", 4)]
    assert (port["label"], ship["properties"][1]["values"]["range"]) == ("Port", ["5", "900"])
    assert (document["audited"], document["findings"], document["about"]["title"]) == (False, [], "Fleet")
    assert ("iri" in document["untyped"][0], document["links"][0]["matched"]) == (False, 3)


@pytest.mark.parametrize("extra", [0, 2])
def test_a_long_list_says_how_much_it_leaves_out(extra, monkeypatch):
    monkeypatch.setattr(exports, "MAX_CLASSES", 6)
    monkeypatch.setattr(exports, "MAX_EDGES", 8)
    hub = kind("Hub", 9, *(use(f"p{n}", to("Hub", n)) for n in range(8 + extra)))
    classes = [hub, *(kind(f"C{n}", 1, parents=[f"Top{n}"]) for n in range(5 + extra))]
    summary = Summary(classes, used("p0"), graphs=[NamedGraph(f"{EX}g{n}") for n in range(4 + extra)])
    text, diagram = exports.as_text(summary, ""), exports.as_mermaid(summary, "")
    assert (text.count(" more"), text.count("and 2 more")) == ((3, 3) if extra else (0, 0))
    assert (diagram.count("-->"), " : p0" in diagram, "note" in diagram) == (8, not extra, bool(extra))
    assert ("note" in exports.as_mermaid(replace(summary, classes=[hub]), "")) == bool(extra)


@pytest.mark.parametrize(
    ("name", "label", "plain"),
    [
        ("hasOwner", "", "owner"),
        ("has", "", "has"),
        ("hasOrHadOwner", "", "has or had owner"),
        ("P2_has_type", "", "type"),
        ("x1", "Home port (former)", "home port"),
    ],
)
def test_a_term_in_plain_words(name, label, plain):
    assert describe.plain_name(EX + name, label) == plain


def test_short_descriptions():
    def brief(*figures, **more):
        return describe.values_in_brief(Values(*figures, **more), NAMESPACES)

    def group(*names):
        return describe.class_name(kind("", 1, *(use(name) for name in names)), NAMESPACES)

    def languages(count):
        return describe.language_names(use("p", languages=dict.fromkeys("abcdefg"[:count], 1)))

    twice = [(literal(text), 2) for text in "abc"]
    assert brief("exact", 60, 3, twice, range=("a", "c")) == "a ×2, b ×2, c ×2"
    assert brief("sampled", 61, 58, twice, "ash") == "such as “ash” (sampled)"
    assert (brief("sampled", 9, 9), brief("exact", 1, 1, range=("7", "7"))) == ("", "7")
    assert (group(*"abc"), group(*"abcd")) == ("untyped [a, b, c]", "untyped [a, b, c, …]")
    assert describe.class_name(kind("", 2, use("a", coverage=0.5)), NAMESPACES) == "other untyped nodes"
    assert (languages(5), languages(7)) == ("@a @b @c @d @e", "@a @b @c @d @e +2")
    assert describe.term_name(EX + "Q42", NAMESPACES, {EX + "Q42": "human"}) == ":Q42 (human)"
    assert describe.pattern_text(IriPattern("x", 1, "sampled")) == "x (~100%)"
    assert describe.cardinality(use("p", most=0)) == ""


@pytest.mark.parametrize(
    ("changes", "patterns"),
    [
        ({}, "?here :home ?there . ?there a :Port ."),
        ({"target_term": ""}, "?here :home ?there . ?there ?property ?value ."),
        ({"kind": "identifier"}, "?here :home ?shared . ?there :Port ?shared ."),
        ({"kind": "same subject"}, "?thing a :home . ?thing ?property ?value ."),
    ],
)
def test_the_query_that_joins_two_sources(changes, patterns):
    query = describe.join_query(replace(LINK, **changes), QueryWriter(FLEET, NAMESPACES))
    assert " ".join(query.split()).endswith(f"{{ {patterns} }} LIMIT 100")


def test_an_ontology_gives_its_title_only_to_a_graph_with_little_data():
    def title(ships, about=FLEET.about):
        return overview.title_of(Summary([kind(OWL + "Class", 90), kind("Ship", ships)], about=about))

    assert (title(10), title(11)) == ("Fleet", "Data with the ontology “Fleet”")
    assert (title(99, About(EX + "Dataset", title="Fleet")), title(1, About(EX))) == ("Fleet", "")


def test_the_overview_puts_first_what_is_used_most():
    def languages(**tags):
        uses = use(RDFS + "label", TEXT, languages=tags), use("code", TEXT)
        return overview.languages_in(Summary([kind("Ship", 4, *uses)]))

    assert (languages(), languages(de=1, en=3)) == ([], ["en", "de"])
    assert languages(de=1) == ["mostly untagged", "de"]
    mixed = Summary([kind(OWL + "Class", 10)], used(RDF_TYPE, SKOS + "note", SKOS + "broader"))
    assert overview.vocabularies_in(mixed) == ["SKOS", "OWL"]
    bare, small, half, most = kind("A", 99), *(kind("B", n, use("p", coverage=0.5)) for n in (9, 10, 20))
    assert overview.main_class([bare, small, half, most]) is half
    assert overview.main_class([bare]) is None
    groups = [kind("", 1), kind("", 1, use(RDF + "first"), use("p")), kind("", 1, use(RDF + "first"))]
    assert overview.untyped_data(Summary(untyped=groups)) == groups[:2]


def test_machinery_is_what_only_the_ontology_points_to():
    classes = [
        kind(OWL + "Class", 9, use("tag", to("Tag"), to("Guide"), to("Shared"))),
        kind("Tag", 1, use("next", to("Tag"), to("Ship")), use("by", to("Note")), use("text", TEXT)),
        kind("Note", 1),
        kind("Guide", 1, use("about", to("Ship"))),
        kind("Ship", 1, use("has", to("Shared"))),
        kind("Shared", 1),
        kind("Lone", 1),
        kind(OWL + "Thing", 1),
    ]
    assert machinery(Summary(classes)) == {OWL + "Class"}  # A tag links to a note, which may be data.
    classes[1] = kind("Tag", 1, use("next", to("Tag"), to("Note")), use("text", TEXT))
    assert machinery(Summary(classes)) == {OWL + "Class", EX + "Tag", EX + "Note"}
    for name in (RDFS + "subClassOf", STANDARD_PREFIXES["sh"] + "path"):
        shares = [defines_terms(kind("Kind", 2, use(name, coverage=share))) for share in (0.5, 0.6)]
        assert shares == [False, True]
    assert [entry.iri for entry in links.subclasses(FLEET)[EX + "Ship"]] == [EX + "Tug"]


def test_a_tree_starts_from_its_declared_tops_and_reaches_every_cycle():
    pairs = ["ba", "dc", "ec", "fe", "xy", "yx", "zy", "pq", "qp", "gg", "ga"]
    tree = Tree(map(tuple, pairs), tops="t")
    assert tree.roots == ["t", "c", "a", "x", "p"]
    assert tree.below("c") == set("def")
    assert {node for node in tree.nodes if tree.is_on_cycle(node)} == set("xypqg")


@pytest.mark.parametrize(
    ("within", "triples", "distinct", "most", "is_downward"),
    [
        (3, 6, 2, 1, [False]),
        (3, 7, 2, 1, []),
        (2, 2, 1, 1, []),
        (3, 3, 3, 1, []),
        (3, 3, 3, 2, [True]),
        (3, 3, 2, 2, []),
    ],
)
def test_a_property_is_a_hierarchy_if_one_end_is_never_repeated(within, triples, distinct, most, is_downward):
    shape = {"most": most, "values": Values("exact", triples, distinct)}
    uses = [use(name, to("Part", within), to("Other"), **shape) for name in ("in", OWL + "sameAs")]
    ontology = kind(OWL + "Class", 9, use("under", to(OWL + "Class", within), **shape))
    axes = hierarchy.axes_of(Summary([ontology, kind("Part", 9, *uses)]))
    assert axes == [Axis(EX + "in", way) for way in is_downward]


def test_a_known_hierarchy_stands_for_its_inverse():
    broader, narrower = SKOS + "broader", SKOS + "narrower"
    assert hierarchy.axes_of(Summary(properties=used(narrower, broader))) == [Axis(broader, False)]
    assert hierarchy.axes_of(Summary(properties=used(narrower))) == [Axis(narrower, True)]


async def test_a_hierarchy_is_read_both_ways_and_says_when_it_is_cut(graph_of, serve, monkeypatch):
    text = f"""@prefix skos: <{SKOS}> . :b skos:broader :a, [] . :a skos:narrower :b, :c ; :part :d .
        :t skos:topConceptOf :s . :s skos:hasTopConcept :t, :a, [] ."""
    graph, axis = await graph_of(serve(oxigraph_behind(PREFIXES + text)).url), Axis(SKOS + "broader", False)
    monkeypatch.setattr(hierarchy, "MAX_REMOTE_LINKS", 2)
    found = await hierarchy.read_hierarchy(graph, axis)
    assert found == hierarchy.Links([EX + name for name in "atbc"], [(2, 0), (3, 0)], [0, 1])
    assert Tree.of(found).roots == [EX + "a", EX + "t"]
    parts = await hierarchy.read_hierarchy(graph, Axis(EX + "part", True))
    assert parts == hierarchy.Links([EX + "d", EX + "a"], [(0, 1)])
    monkeypatch.setattr(hierarchy, "MAX_REMOTE_LINKS", 1)
    cut = await hierarchy.read_hierarchy(graph, axis)
    assert len(cut.pairs) == 1 and cut.partial.startswith("only 1 of its links")


@pytest.mark.parametrize(("lone", "ending"), [("ABC", "cs (1)."), ("ABCD", "ships (2) and 4 more classes.")])
async def test_a_class_of_one_is_a_topic_only_if_all_classes_fit(graph_of, turtle, lone, ending):
    text = ":x a :Ship . :y a :Ship ." + "".join(f":{name.lower()} a :Kind{name} ." for name in lone)
    assert in_a_sentence((await graph_of(turtle(text))).summary).endswith(ending)
