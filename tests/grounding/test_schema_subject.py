"""What a graph is said to be about, from summaries that are made by hand, at each threshold."""

import pytest
from msgspec.structs import replace

from tests.conftest import EX
from tests.grounding.test_schema_wording import FLEET, LINK, NAMESPACES, SKOS, TEXT, kind, to, use, used
from triplescope.grounding.common.english import plural
from triplescope.grounding.model.about import MIXED_LICENCES, About
from triplescope.grounding.model.overview import Arrow
from triplescope.grounding.model.summary import IriPattern, NamedGraph, Summary, Target, Values
from triplescope.grounding.model.terms import literal
from triplescope.grounding.model.vocabulary import DCTERMS, OWL, RDF, RDF_TYPE, RDFS, SCHEMA, XSD
from triplescope.grounding.schema import describe, exports, ontology, overview, subject
from triplescope.grounding.schema.hierarchy import Tree
from triplescope.grounding.schema.links import main_links

CLASS, CONCEPT, LABEL = OWL + "Class", SKOS + "Concept", RDFS + "label"
DATASET = SCHEMA + "Dataset"
CLAIM, XL_LABEL = "http://www.wikidata.org/prop/direct/", "http://www.w3.org/2008/05/skos-xl#Label"


def names(entries):
    return [entry.iri.removeprefix(EX) for entry in entries]


@pytest.mark.parametrize(
    ("classes", "properties", "found"),
    [
        ([], [CLAIM + "P1"], "data"),
        ([], [CLAIM + "P1", CLAIM + "P2", "p"], "data"),
        ([], [CLAIM + "P1", CLAIM + "P2"], "wikibase"),
        ([kind(CONCEPT, 8), kind("Ship", 2)], [], "thesaurus"),
        ([kind(CONCEPT, 7), kind("Ship", 2)], [], "data"),
        ([kind(SKOS + "Collection", 8)], [], "data"),
        ([kind(CONCEPT, 2), kind(CLASS, 2)], [], "thesaurus"),
        ([kind(CONCEPT, 2), kind(CLASS, 3)], [], "data"),
        ([kind(CONCEPT, 1), kind("Term", 9, use(SKOS + "inScheme", coverage=0.6))], [], "thesaurus"),
        ([kind(CONCEPT, 1), kind("Term", 9, use(SKOS + "prefLabel", coverage=0.5), use("p"))], [], "data"),
        ([kind(CLASS, 21), kind("Ship", 2)], [], "ontology"),
        ([kind(CLASS, 20), kind("Ship", 2)], [], "data"),
        ([kind(OWL + "ObjectProperty", 20)], [], "data"),
    ],
)
def test_the_kind_of_a_graph(classes, properties, found):
    summary = Summary(classes, used(*properties))
    assert (subject.kind_of(summary), subject.kind_of(replace(summary, lookups_only=True))) == (
        found,
        "wikibase",
    )


def test_the_classes_of_the_data_depend_on_the_graph_s_kind():
    topic = kind("Topic", 1, use(SKOS + "inScheme"), use(RDFS + "subClassOf"))
    no_value = kind("http://www.wikidata.org/prop/novalue/P1", 2)
    summary = Summary([topic, no_value, kind(DATASET, 3), kind("Ship", 4), kind(CLASS, 5)])
    data = ["Ship", DATASET, no_value.iri]
    found = {one: names(subject.data_classes(summary, one)) for one in subject.GraphKind}
    assert found == {"data": data, "ontology": data, "thesaurus": [*data, "Topic"], "wikibase": ["Ship"]}


def test_a_central_class_is_large_linked_and_named():
    """The weights are ln(1 + instances) × √(properties and links), twice that with names."""
    classes = [
        kind(XL_LABEL, 10**9, use("p")),
        kind("Bare", 10**6),
        kind("Unnamed", 9, use(LABEL, coverage=0.4)),  # 2.3
        kind("Larger", 20, use("p")),  # 3.0
        kind("Linked", 9, use("p")),  # 3.3
        kind("Large", 90, use("p", to("Linked"))),  # 4.5
        kind("Named", 9, use(LABEL, coverage=0.5)),  # 4.6
        kind("Huge", 110, use("p")),  # 4.7
    ]
    assert subject.most_central_first(Summary(classes), classes) == classes[::-1]


@pytest.mark.parametrize(
    ("summary", "sentence"),
    [
        (Summary(triples=1), "A graph of 1 triple with no classes, on nothing that could be read."),
        (Summary([], used(*"abcde"), triples=2), "A graph of 2 triples with no classes, on a, b, c and d."),
        (
            Summary([kind("Ship", 2), kind("x:Ship", 1)]),
            "A graph of 0 triples about ships (2) and 1 more class.",
        ),
        (
            Summary([kind(name, 1) for name in "ABCDE"]),
            "A graph of 0 triples about as (1), bs (1), cs (1), ds (1) and 1 more class.",
        ),
        (Summary([kind("Ship", 2)], lookups_only=True), "A Wikibase graph of 0 triples about ships (2)."),
        (Summary([kind(OWL + "Axiom", 2)]), "A graph of 0 triples about axioms (2)."),
        (Summary([kind(CONCEPT, 2)]), "A thesaurus of 0 triples, with concepts (2)."),
        (
            Summary(
                [kind(CLASS, 30), kind(RDF + "Property", 4), kind("Ship", 1)], empty_classes=[kind("Tug", 0)]
            ),
            "An ontology of 0 triples, with 2 classes and 4 properties.",
        ),
    ],
)
def test_a_graph_in_a_sentence(summary, sentence):
    assert subject.in_a_sentence(summary) == sentence


def test_the_period_is_that_of_the_things_described():
    def dated(name, first, last, datatype="date"):
        targets = Target("datatype", XSD + datatype, 3), TEXT
        return use(name, *targets, values=Values("exact", 3, 3, range=(first, last)))

    uses = [
        dated("built", "-0044-03-15", "1999-01-01"),
        dated(CLAIM + "P571", "1066", "12345.6"),
        dated("http://www.wikidata.org/prop/qualifier/P585", "1001", "1002"),
        dated("tons", "1003", "1004", "integer"),
        dated("lastUpdate", "1005", "1006"),
        dated(DCTERMS + "modified", "1007", "1008"),
        use("bare", values=Values("exact", 1, 1)),
    ]
    dataset = kind(DATASET, 1, dated("from", "2000", "2001"))
    summary = Summary([kind("Ship", 1, *uses), dataset], about=About(dataset.iri))
    assert subject.years_in(summary) == [-44, 1999, 1066]
    assert subject.years_in(replace(summary, classes=[replace(dataset, count=2)])) == [2000, 2001]
    assert subject.years_in(Summary([kind(CONCEPT, 9, *uses)])) == []
    periods = [[], [2201], [0, 2200, 5], [-9_999, -9_999], [-10_000, -1]]
    assert list(map(subject.period_of, periods)) == ["", "", "0 to 2200", "9999 BCE", "10,000 BCE to 1 BCE"]


OBO = "http://purl.obolibrary.org/obo/"


@pytest.mark.parametrize(("name", "own"), [(EX + "onto.owl", EX + "onto#"), (OBO + "go.owl", OBO + "GO_")])
def test_an_ontology_s_classes_are_its_own_and_their_parents(name, own):
    classes = [
        kind("A:Top", 0, parents=["x:Above"]),
        kind("x:Above", 0, parents=[OWL + "Thing"]),
        kind(own + "1", 0, parents=["A:Top", own + "1"]),
        kind(own + "2", 0, parents=[own + "1"]),
        kind(own + "3", 0),
        kind(own + "4", 0, label="obsolete thing"),
        kind(own + "5", 0, parents=[OWL + "DeprecatedClass"]),
        kind("A:Leaf", 0),
        kind(XSD + "string", 0),
    ]

    def defined(entries, about):
        return list(ontology.defined_classes(Summary(empty_classes=entries, about=about)).items())

    about = About(OWL + "Ontology", name)
    assert defined(classes, about) == [("A:Top", 2), (own + "1", 1), (own + "2", 0), (own + "3", 0)]
    assert defined(classes[:4] + classes[5:], about)[3:] == [(own + "2", 0), ("A:Leaf", 0)]
    assert len(defined(classes, About(OWL + "Ontology"))) == 6
    arrows = ontology.subclass_links(Summary(empty_classes=classes), ["A:Top", "x:Above"])
    assert arrows == [Arrow("A:Top", RDFS + "subClassOf", "x:Above", 0.5)]


def test_a_picture_takes_each_class_s_commonest_link_then_those_that_join_its_parts():
    def chosen(arrows, classes, fill):
        given = [Arrow(one[0], "p", one[1], int(one[2])) for one in arrows.split()]
        return " ".join(arrow.source + arrow.target for arrow in main_links(given, classes, fill))

    arrows = "AA9 XY9 AB8 BA8 CD7 AX6 BC5 AD4"
    assert [chosen(arrows, "ABCD", fill) for fill in (0, 5, 9)] == [
        "AB CD BC",
        "AB CD BC AA AX",
        "AB CD BC AA AX AD",
    ]
    assert (chosen("AB8 BA8", "BA", 0), chosen("XA1 AX1", "A", 0)) == ("BA", "AX")


def test_a_made_up_prefix_is_left_out_where_the_local_name_is_enough():
    spaces = {
        "boats": EX + "boats/",
        "ports": EX + "ports/",
        "mine": EX + "docks/",
        "foaf": "http://xmlns.com/foaf/0.1/",
    }
    terms = "boats/Tug boats/name ports/name boats/Q42 docks/Crane".split()  # noqa: SIM905
    summary = Summary([kind(term, 1) for term in terms], used(spaces["foaf"] + "knows"), prefixes=spaces)
    assert describe.without_made_up_prefixes(summary) == {EX + "boats/Tug": "Tug"}
    assert describe.without_made_up_prefixes(replace(summary, prefixes={})) == {}


def test_long_texts_from_a_graph_are_cut():
    def length(text):
        return text.count("x") + text.count("…")

    long = "x" * 700
    values = [
        Values("exact", 9, 9, range=(long, long)),
        Values("exact", 9, 1, [(literal(long), 9)]),
        Values("exact", 9, 9, example=long),
    ]
    assert [length(describe.values_in_brief(one, NAMESPACES)) for one in values] == [30, 24, 40]
    assert length(describe.term_name(EX + "Q42", NAMESPACES, {EX + "Q42": long})) == 40
    assert length(describe.plain_name(EX + long)) == 50
    assert length(describe.language_names(use("p", languages={long: 1}))) == 20
    assert length(describe.pattern_text(IriPattern(long, 1, "exact"))) == 300
    assert length(overview.facts_of(Summary(about=About("", version=long)))["Version"]) == 300
    summary = Summary([kind(long, 1, label=long, parents=[long])], used("p"), notes=[long])
    lines = exports.as_text(summary, "").splitlines()
    assert (max(map(len, lines)), length(exports.as_shex(summary, "").splitlines()[0])) == (600, 400)
    assert [length(part) for part in exports.as_mermaid(summary, "").splitlines()[2].split("[")] == [60, 60]


def test_common_values_and_targets_are_told_only_if_they_tell_something():
    common = [(literal("a"), 2)]
    assert [describe.telling_values(Values("exact", triples, 9, common)) for triples in (20, 21)] == [
        common,
        [],
    ]
    targets = [to(name) for name in "ABCDE"]
    assert [describe.target_names(targets[:count], NAMESPACES).count(":") for count in (4, 5)] == [4, 4]
    assert describe.term_name(EX + "Ship", NAMESPACES, {EX + "Ship": "ship"}) == ":Ship"
    nouns = ["data", "box", "staff", "series", "day", "ferry", "mp3"]
    assert list(map(plural, nouns)) == [
        "data items",
        "boxes",
        "staff",
        "series",
        "days",
        "ferries",
        "mp3",
    ]
    link = replace(LINK, kind="identifier", basis="sampled")
    assert ":home = ports :Port: both have the same identifiers (3 of 4 sampled)" in describe.in_words(
        link, NAMESPACES
    )
    assert describe.plain_name(EX + "hasOrder") == "order" and describe.plain_name(EX + "x", "?") == "node"


def test_one_dataset_among_others_speaks_only_for_itself():
    def told(count, *uses, **more):
        about = About(DATASET, **{"title": "Maps", "version": "2", "licence": "CC0"} | more)
        summary = Summary([kind(about.kind, count, *uses)], about=about)
        facts = overview.facts_of(summary)
        return overview.title_of(summary), facts.get("Version"), facts.get("Licence")

    assert told(3, use("by", to("Ship"))) == ("“Maps” and 2 more datasets", None, "CC0 (of “Maps”)")
    assert told(1) == told(3, use("part", to("Ship"), to(DATASET))) == ("Maps", "2", "CC0")
    assert told(3, title="") == ("", "2", "CC0")
    assert [told(3, licence=licence)[2] for licence in ("", MIXED_LICENCES)] == [None, MIXED_LICENCES]
    assert overview.title_of(Summary([kind(OWL + "Ontology", 3)], about=FLEET.about)) == "Fleet"


def test_vocabularies_languages_and_roles_at_their_edges():
    summary = Summary(
        [kind("http://www.boats.example/v#Tug", 99), kind("urn:x:y", 1)], used(RDF_TYPE, SKOS + "note")
    )
    assert overview.vocabularies_in(summary) == ["SKOS"]
    assert overview.vocabularies_in(summary, unknown=True) == ["boats.example/v", "SKOS"]
    for prefix, name in {"tugs": "tugs", "ns1": "boats.example/v", "": "boats.example/v"}.items():
        declared = replace(summary, prefixes={prefix: "http://www.boats.example/v#"})
        assert overview.vocabularies_in(declared, unknown=True, by_prefix=True) == [name, "SKOS"]
    assert overview.languages_in(Summary([kind("A", 4, use("p", TEXT, languages={"en": 4}))])) == ["en"]
    assert names(overview.by_role(Summary([kind(XL_LABEL, 9), kind("Ship", 1)]))[0]) == ["Ship", XL_LABEL]
    assert Tree(map(tuple, ["ab", "ba", "ca", "xy", "yx", "wx", "vx"])).roots == ["x", "a"]


def test_an_export_leaves_out_what_is_not_sure():
    unsure = Values("sampled", 7, 7)
    ship = kind(
        "Ship", 4, use("a", TEXT, values=unsure), use("b", TEXT), use("c", TEXT, coverage=0.5), use("d")
    )

    def bounds(*family):
        shape = exports.as_shacl(Summary([ship, *family], prefixes={"": EX}), "").split("\n\n")[1]
        return [("minCount" in line, "maxCount" in line) for line in shape.splitlines() if "sh:path" in line][
            :3
        ]

    tug = kind("Tug", 2, use("a", TEXT, basis="sampled"), use("c", TEXT), parents=["Ship"])
    assert bounds() == [(True, True), (True, True), (False, True)]
    assert bounds(tug) == [(False, False), (False, True), (False, True)]
    assert bounds(replace(tug, properties=None)) == [(False, False)] * 3
    assert " 7" not in exports.as_void(Summary([ship]), "")
    assert "  :d . ;" in exports.as_shex(Summary([ship], prefixes={"": EX}), "")


def test_the_text_has_findings_cycles_and_the_largest_graphs_first():
    loop = [kind("A", 1, parents=["B"], label="a" * 81), kind("B", 1, parents=["A"])]
    graphs = [NamedGraph(EX + "unknown"), NamedGraph(EX + "one", 1)]
    findings = [{"severity": "error", "message": "Bad", "code": "bad"}]
    lines = exports.as_text(
        Summary(loop, used("p"), prefixes={"": EX}, graphs=graphs), "", findings
    ).splitlines()
    assert {f"  :A ({'a' * 79}…)  1 below, on a cycle", "  error: Bad [bad]"} <= set(lines)
    assert [line for line in lines if line.startswith("Graph")] == [
        f"Graph <{EX}one>  1",
        f"Graph <{EX}unknown>",
    ]
    assert exports.as_text(Summary(), "") == "0 triples\n"
