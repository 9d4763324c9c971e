"""The parts of a validation, one by one: values, the rewriting of queries, and what a result says."""

import re

import pyoxigraph as ox
import pytest

from tests.conftest import EX
from tests.curation.shacl_pairs import PREFIXES, validated
from triplescope.grounding.curation.validation import library, literals, prebinding, results
from triplescope.grounding.curation.validation.joins import Joins
from triplescope.grounding.curation.validation.shapes import Unchecked
from triplescope.grounding.model.vocabulary import XSD


def typed(text):
    kind, _, written = text.partition(" ")
    return ox.Literal(written, datatype=ox.NamedNode(XSD + kind))


def test_values_are_ordered_as_xml_schema_orders_them():
    for left, order, right in [
        ("dateTime 2020-01-01T00:00:00Z", "=", "dateTime 2020-01-01T01:00:00+01:00"),
        ("dateTime 2020-01-01T00:00:00", "<", "dateTime 2020-01-01T00:00:01"),
        ("dateTime 2020-01-01T00:00:00Z", None, "dateTime 2020-01-01T14:00:00"),
        ("dateTime 2020-01-01T00:00:00Z", "<", "dateTime 2020-01-01T14:00:01"),
        ("date 2020-01-01", None, "gYear 2021"),
        ("gYear 2020+01:00", "<", "gYear 2020Z"),
        ("gMonthDay --02-29", "<", "gMonthDay --03-01"),
        ("duration P1M", ">", "duration P27DT23H"),
        ("duration P1M", None, "duration P28D"),
        ("duration P1M", None, "duration P31D"),
        ("duration P1M", "<", "duration P31DT1S"),
        ("duration P1Y", ">", "duration P364DT23H"),
        ("duration P1Y", None, "duration P365D"),
        ("duration P1Y", None, "duration P366D"),
        ("duration P1Y", "<", "duration P366DT1S"),
        ("duration P5M", ">", "duration P149D"),
        ("duration P5M", None, "duration P150D"),
        ("duration P5M", None, "duration P153D"),
        ("duration P5M", "<", "duration P154D"),
        ("duration -P1M", "<", "duration -P27D"),
        ("duration P2Y", "=", "duration P24M"),
        ("duration P1D", None, "date 2020-01-01"),
        ("string a", "=", "string a"),
        ("string B", "<", "string a"),
        ("string 1", None, "integer 1"),
        ("boolean 1", "=", "boolean true"),
        ("boolean false", "<", "boolean 1"),
        ("boolean true", None, "integer 1"),
        ("decimal 0.5", "<", "integer 1"),
        ("double INF", "=", "double INF"),
        ("double NaN", None, "double NaN"),
        ("byte 200", None, "integer 1"),
    ]:
        assert literals.order(typed(left), typed(right)) == order, (left, right)
        assert literals.order(typed(right), typed(left)) == {"<": ">", ">": "<"}.get(order, order)


def test_a_literal_is_valid_up_to_the_ends_of_its_range():
    good = (
        "byte -128|byte 127|unsignedByte 0|gDay ---31|dateTimeStamp 2020-01-01T00:00:00Z|duration P1D|own x"
    )
    bad = "byte -129|byte 128|byte x|gMonth --13|gYear 99|dateTimeStamp 2020-01-01T00:00:00|hexBinary F"
    good += "|base64Binary |base64Binary YWJj YQ==|base64Binary YWI=|positiveInteger 1|gYear 2020-05:00"
    bad += "|base64Binary Y|base64Binary YWI|base64Binary YR==|base64Binary YWJj=|positiveInteger 0"
    assert all(literals.is_valid(typed(text)) for text in good.split("|"))
    assert not any(literals.is_valid(typed(text)) for text in bad.split("|"))
    assert [literals.has_rules(XSD + name) for name in ("hexBinary", "gDay", "duration", "own")] == [
        1,
        1,
        1,
        0,
    ]


def short(query):
    return " ".join(query.replace(f"<{EX}", ":").replace("> ", " ").split())


@pytest.mark.parametrize(
    ("where", "ordered"),
    [
        ("?o :scheme ?s . ?o :code ?c . ?this :code ?c", "?this :code ?c | ?o :code ?c | ?o :scheme ?s"),
        (
            "?this :scheme ?s . ?o :scheme ?s . ?o :code ?c . ?this :code ?c",
            "?this :scheme ?s | ?this :code ?c | ?o :code ?c | ?o :scheme ?s",
        ),
        ("?this :code ?c . ?this :scheme :s", "?this :scheme :s | ?this :code ?c"),
        ("?this :code ?c . ?this :unused ?d", "?this :unused ?d | ?this :code ?c"),
        (
            "?o :code ?d . ?o :size ?d . ?this :code ?c FILTER(?c = ?d)",
            "?this :code ?c | ?o :size ?d | ?o :code ?d",
        ),
        ("?a :code ?c . ?b :size ?d", "?b :size ?d | ?a :code ?c"),
        ("?a :size ?d . ?b :size 1.5", "?b :size"),
        (
            "?o :code ?d . ?this :code ?c FILTER(?o != ?this && ?c = ?d)",
            "?this :code ?c } BIND(?c AS ?d) LATERAL { ?o :code ?d",
        ),
        ("?o :size ?d . ?this :size ?c FILTER(?c = ?d)", "?this :size ?c | ?o :size ?d"),
        ("?o :code ?d . ?this :code ?c FILTER(?c != ?d)", "?this :code ?c | ?o :code ?d"),
        ("?o :code ?d . ?this :size ?c FILTER(?c = ?d)", "?this :size ?c | ?o :code ?d"),
        ("?this :code ?c FILTER EXISTS { ?o :scheme ?s . ?o :code ?c }", "?o :code ?c | ?o :scheme ?s"),
        ("?this :code ?c", None),
        ("?this :code ?c . ?o :code+ ?c", None),
        ("?this :code ?c ; :size ?d ; :code+ ?e", None),
        ("?this :code ?c . ?o ?p ?c", None),
    ],
)
def test_joins_start_from_the_fewest_rows(where, ordered):
    store = ox.Store()
    data = "".join(f':n{n} :scheme :s ; :code "{n}" .' for n in range(6)) + ":n0 :size 1.5 . :n1 :size 2.5 ."
    store.load(PREFIXES + data, ox.RdfFormat.TURTLE)
    query = f"PREFIX : <{EX}> SELECT ?this {{ {where} }}"
    found = Joins(store).ordered(query, {"this"})
    if ordered:
        steps = short(found).replace("} LATERAL {", "|")
        assert steps.partition("LATERAL { ")[2].startswith(ordered)
    else:
        assert found == query


@pytest.mark.parametrize(
    ("where", "bound"),
    [
        ("?this <p> ?v { ?v <q> ?w }", "[this] ?this <p> ?v { [] ?v <q> ?w }"),
        ("FILTER EXISTS { ?this <p> 1 }", "[this] FILTER EXISTS { ?this <p> 1 }"),
        ("OPTIONAL { ?this <p> ?v FILTER(?v) }", "[this] OPTIONAL { ?this <p> ?v FILTER(?v) }"),
        ("OPTIONAL { ?this <p>+ ?v }", "[this] OPTIONAL { [this] ?this <p>+ ?v }"),
        ("OPTIONAL { BIND(?this AS ?v) }", "[this] OPTIONAL { [this] BIND(?this AS ?v) }"),
        ("SELECT ?this { ?a <p> 1 }", "[this] { SELECT ?this { [this] ?a <p> 1 } }"),
    ],
)
def test_each_group_that_needs_the_focus_node_gets_it(where, bound):
    found = prebinding.with_bindings(
        f"SELECT ?this {{ {where} }}", lambda names: "[this]" if "this" in names else "[]"
    )
    assert "".join(found.split()) == "".join(f"SELECT ?this {{ {bound} }}".split())


@pytest.mark.parametrize(
    ("where", "bound", "refusal"),
    [
        ("?s <p> ?o MINUS { ?s <q> ?o }", "", None),
        ("?s <p> ?o MINUS { ?s <q> ?o }", "this", "MINUS"),
        ("SERVICE <x:y> { ?s <q> ?o }", "", "SERVICE"),
        ("BIND(?this AS ?other)", "this", None),
        ("BIND(1 AS ?this)", "this", "to set $this"),
        ("GRAPH ?shapesGraph { ?s ?p ?o }", "this", None),
        ("GRAPH ?g { ?s ?p ?o }", "this", "names a graph"),
        ("{ SELECT ?s { ?s ?p ?o } }", "", None),
        ("{ SELECT ?s { ?s ?p ?o } }", "this", "select $this"),
        ("{ SELECT ?this { ?this ?p ?o } }", "this value", None),
        ("{ SELECT ?this { ?this ?p ?value } }", "this value", "select $value"),
    ],
)
def test_what_the_standard_forbids_in_a_query(where, bound, refusal):
    query = prebinding.tree_of(f"SELECT * {{ {where} }}")
    if refusal:
        with pytest.raises(Unchecked, match=re.escape(refusal)):
            prebinding.require_allowed(query, bound.split())
    else:
        assert prebinding.require_allowed(query, bound.split()) is None


def test_an_error_counts_only_where_the_values_that_it_rests_on_are_there():
    where = "?s <p> ?a, ?b BIND(?a + ?b AS ?c) BIND(?s AS ?d) FILTER(?c > ?x) "
    where += "FILTER EXISTS { ?s <q> 1 } FILTER(1)"
    found = " ".join(prebinding.with_errors_true(f"SELECT ?s {{ {where} }} GROUP BY ?s HAVING(?s)").split())
    assert "(?c > ?x), true, false), BOUND(?a) && BOUND(?b)))" in found
    assert "(1), true, false), true))" in found
    assert found.count("COALESCE") == 3


def check(data, shapes, **options):
    return validated(PREFIXES + data, PREFIXES + shapes, **options)


@pytest.mark.parametrize(
    ("constraints", "value", "share"),
    [
        ("sh:minCount 1 ; sh:class :A ; sh:datatype xsd:integer ; sh:maxInclusive 5", "1", 4),
        ('sh:pattern "^a" ; sh:flags "i" ; sh:datatype :own', "1", 2),
        ("sh:qualifiedValueShape [ sh:class :A ] ; sh:qualifiedMinCount 1", "1", 2),
        ("sh:maxInclusive 12345678901234567 ; sh:minInclusive 123456789012345678", "1", 1),
        ("sh:datatype xsd:decimal ; sh:maxInclusive 5 ; sh:minCount 1", "1.000000000000000001", 1),
        ("sh:datatype :own", "1.000000000000000001", 1),
        ('sh:datatype xsd:gYear ; sh:maxInclusive "2000"^^xsd:gYear ; sh:lessThan :q', "1", 0),
        ('sh:pattern "a b" ; sh:flags "x" ; sh:class :A, :B ; sh:closed true', "1", 0),
        (r'sh:pattern "(a)\\1"', "1", 0),
        ("sh:node :S", "1", 0),
    ],
)
def test_the_library_gets_all_that_it_judges_rightly_and_no_more(constraints, value, share, monkeypatch):
    pytest.importorskip("shacl")
    run, ran = library.run, []

    def noting(shapes, data, given, most):
        found = run(shapes, data, given, most)
        ran.extend(given)
        return found

    monkeypatch.setattr(library, "run", noting)
    check(f":a :p {value} .", f":S sh:targetNode :a ; sh:property [ sh:path :p ; {constraints} ] .")
    assert len(ran) == share


SHAPES = """
:S rdfs:label "Ships" ; sh:targetClass :Ship ; sh:closed true ; sh:ignoredProperties ( rdfs:label ) ;
  sh:property
  [ sh:path :crew ; sh:minCount 3 ; sh:node :Sailor ], [ sh:path :tons ; sh:maxCount 1 ; sh:in ( 1 "a" :b ) ],
  [ sh:path ( :crew [ sh:inversePath :crew ] ) ; sh:maxCount 0 ; sh:severity sh:Info ],
  [ sh:path [ sh:inversePath ( :flag :crew ) ] ; sh:minCount 1 ; sh:message "No {$PATH} to {$this}, {?x}" ],
  [ sh:path [ sh:zeroOrOnePath :tons ] ; sh:nodeKind sh:BlankNodeOrIRI ; sh:severity sh:Warning ],
  [ sh:path :tons ; sh:xone ( [ sh:datatype xsd:integer ] [ sh:maxInclusive 2 ] [ sh:minLength 9 ] ) ] .
:Sailor sh:property [ sh:path :name ; sh:minLength 3 ; sh:maxLength 3 ; sh:languageIn ( "EN" ) ] .
:Named sh:targetSubjectsOf :name ; sh:property [ sh:path :name ; sh:uniqueLang true ] .
"""
DATA = """:a a :Ship ; rdfs:label "Auk" ; :tons 1, 2.5 ;
  :crew [ :name "Al"@en, "Ann"@en, "Bo"@de, "Ida"@en-GB ] ."""


@pytest.mark.parametrize("has_library", [True, False])
def test_all_that_a_result_says(has_library, monkeypatch, snapshot):
    def lines(found, indent=""):
        for one in found:
            said = (one.shape, one.severity, one.focus, one.owner, one.path, one.value and one.value.value)
            yield f"{indent}{one.constraint}: {one.message} {said}".replace(EX, ":")
            yield from lines(one.details, indent + "  ")

    if not has_library:
        monkeypatch.setattr(library, "find_spec", lambda name: None)
    report = check(DATA, SHAPES)
    assert (report.conforms, report.gaps, report.labels) == (False, [], {EX + "S": "Ships", EX + "a": "Auk"})
    assert "\n".join(lines(report.results)) == snapshot


def test_nested_causes_stop_at_their_limits(monkeypatch):
    def depth(one):
        return 1 + max(map(depth, one.details), default=0)

    shapes = ":S sh:targetNode :n0 ; sh:property [ sh:path :next ; sh:node :S ; sh:nodeKind sh:IRI ] ."
    chain = "".join(f":n{n} :next :n{n + 1} ." for n in range(12)) + ":n12 :next 1 ."
    assert depth(check(chain, shapes).results[0]) == 9
    monkeypatch.setattr(results, "MAX_DETAILS", 3)
    assert depth(check(chain, shapes).results[0]) == 4


@pytest.mark.parametrize(
    ("path", "is_read"),
    [
        ("[ sh:alternativePath ( :p :q ) ]", True),
        ("[ sh:alternativePath () ]", False),
        ("( :p )", True),
        (":p, :q", False),
        ("[ sh:inversePath :p, :q ]", False),
        ('"p"', False),
    ],
)
def test_a_path_that_is_not_well_formed_is_named(path, is_read):
    report = check(":a :p 1 .", f":S sh:targetNode :a ; sh:property [ sh:path {path} ; sh:minCount 5 ] .")
    assert (len(report.results), len(report.gaps)) == ((1, 0) if is_read else (0, 1))


def test_what_is_switched_off_is_neither_run_nor_a_gap():
    off = 'sh:sparql [ sh:deactivated true ; sh:select "SELECT $this {}" ] ; sh:closed false'
    shapes = f":S sh:targetNode :a ; sh:hasValue :a ; {off} . "
    shapes += ":T sh:deactivated true ; sh:targetNode :a ; sh:in () ."
    report = check(":a :p 1 .", shapes)
    assert (report.conforms, report.results, report.gaps) == (True, [], [])
