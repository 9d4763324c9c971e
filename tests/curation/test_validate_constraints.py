"""The verdicts of single constraints, each with the `shacl` library and as on a platform that has none."""

import re
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.conftest import EX
from tests.curation.shacl_pairs import PREFIXES, validated
from triplescope.grounding.curation.validation import library, queries, worker


def failing(report):
    assert report.gaps == []
    return "".join(sorted({result.focus.removeprefix(EX) for result in report.results}))


def select(query):
    return f'sh:sparql [ sh:select """{query}""" ]'


def test_the_library_is_not_required_where_it_has_no_wheel():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [marker] = [one.marker for one in map(Requirement, project["dependencies"]) if one.name == "shacl"]
    assert not marker.evaluate({"sys_platform": "linux", "platform_machine": "aarch64"})
    assert marker.evaluate({"sys_platform": "linux", "platform_machine": "x86_64"})


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ("sh:datatype xsd:decimal", "13.4049540000000000001", '"1e3"^^xsd:decimal'),
        ("sh:maxInclusive 90", "89.99999999999999999999", "90.00000000000000000001"),
        ("sh:minExclusive 1.00000000000000000001", "2", "1"),
        ("sh:maxExclusive 1e30", "1" + "0" * 29, "1" + "0" * 31),
        ("sh:minInclusive 1", '"INF"^^xsd:double', '"NaN"^^xsd:double'),
        ("sh:minInclusive 1", "1.0", "true"),
        ("sh:maxExclusive true", "false", "0"),
        ('sh:maxExclusive "b"', '"a"', '"b"'),
        ('sh:minInclusive "1066"^^xsd:gYear', '"12000"^^xsd:gYear', '"-2000"^^xsd:gYear'),
        ('sh:minInclusive "1066"^^xsd:gYear', '"1066"^^xsd:gYear', '"1999-01-01"^^xsd:date'),
        ('sh:maxExclusive "2020-03"^^xsd:gYearMonth', '"2020-02Z"^^xsd:gYearMonth', '"2020-03"^^xsd:gYearMonth'),
        ('sh:minExclusive "2020-01-01T00:00:00Z"^^xsd:dateTime', '"2020-01-01T14:00:01"^^xsd:dateTime', '"2020-01-01T14:00:00"^^xsd:dateTime'),
        ('sh:maxInclusive "P1M"^^xsd:duration', '"P27D"^^xsd:duration', '"P30D"^^xsd:duration'),
        ('sh:minInclusive "P1Y"^^xsd:duration', '"P367D"^^xsd:duration', '"P365D"^^xsd:duration'),
        ('sh:maxInclusive "PT2H"^^xsd:duration', '"PT120M"^^xsd:duration', '"PT121M"^^xsd:duration'),
        ("sh:datatype xsd:gYear", '"0476"^^xsd:gYear', '"476"^^xsd:gYear'),
        ("sh:datatype xsd:byte", '"-128"^^xsd:byte', '"128"^^xsd:byte'),
        ("sh:datatype xsd:unsignedByte", '"255"^^xsd:unsignedByte', '"256"^^xsd:unsignedByte'),
        ("sh:datatype xsd:hexBinary", '"0F"^^xsd:hexBinary', '"0G"^^xsd:hexBinary'),
        ("sh:datatype xsd:dateTimeStamp", '"2020-01-01T00:00:00Z"^^xsd:dateTimeStamp', '"2020-01-01T00:00:00"^^xsd:dateTimeStamp'),
        ('sh:pattern "^[a-z-[aeiou]]+$"', '"myth"', '"moth"'),
        (r'sh:pattern "^\\i\\c*$"', '"x-1"', '"1-x"'),
        (r'sh:pattern "^(.)\\1$"', '"aa"', '"ab"'),
        (r'sh:pattern "^\\p{IsGreek}+$"', '"λόγος"', '"logos"'),
        ('sh:pattern "a.c" ; sh:flags "q"', '"a.c"', '"abc"'),
        ('sh:pattern "^a$"', '"a"', r'"a\n"'),
        ('sh:languageIn ("*")', '"a"@fr', '"a"'),
        ('sh:languageIn ("EN")', '"a"@en-GB', '"a"@eng'),
        ("sh:node [ sh:property [ sh:nodeKind sh:IRI ] ]", ":x", "1"),
        ("sh:closed true", "1", "[ :other 1 ]"),
        ("sh:closed false ; sh:uniqueLang false ; sh:hasValue false", 'false, [ :w 1 ], "a"@en, "b"@en', "true"),
        ('sh:not [ sh:minInclusive "1900"^^xsd:gYear ]', '"1850"^^xsd:gYear', '"1925"^^xsd:gYear'),
        ("sh:node [ " + select("SELECT $this { FILTER($this > 5) }") + " ]", "5", "06"),
        ("sh:not [ " + select("SELECT $this { $this :w 1 }") + " ]", "[ :w 1 ]", "[ :w 2 ]"),
    ],
)  # fmt: skip
def test_a_value_is_judged_as_the_standard_says(check, constraint, good, bad):
    shapes = f":S sh:targetSubjectsOf :v ; sh:property [ sh:path :v ; {constraint} ] ."
    assert failing(check(f":a :v {good} . :b :v {bad} .", shapes)) == "b"


@pytest.mark.parametrize(
    ("query", "good", "bad"),
    [
        ("$this :v ?a ; :w ?b FILTER(?a - ?b - 1 != 6)", "10 ; :w 3", "8 ; :w 3"),
        ('$this :v ?d FILTER(?d < "2020-02-01"^^xsd:date)', '"2020-03-01"^^xsd:date', '"2020-01-01+01:00"^^xsd:date'),
        ("$this :v ?n FILTER(REGEX(?n, '^(?!ok)'))", '"ok"', '"no"'),
        ("$this :v ?n FILTER(LANG(?n) = 'de-CH')", '"a"@de', '"a"@de-CH'),
        ("$this :v ?n BIND(LANG(?n) AS ?l) FILTER(?l IN ('de-CH'))", '"a"@de', '"a"@de-CH'),
        ("$this :v ?n FILTER(DATATYPE(?n) != xsd:short)", '"5"^^xsd:short', '"5"^^xsd:long'),
        ("$this :v ?n FILTER(STR(?n) = '1.50' && ?n * 2 = 3)", "1.5", "1.50"),
        ("$this :v 01", "1", "01"),
        ("{SELECT $this{$this :v 2}}", "1", "2"),
        ("$this :v ?n . ?o :w ?m FILTER(?n = ?m)", "1", "2 ; :w 2.0"),
        ("{ SELECT $this (GROUP_CONCAT(?k) AS ?all) { $this :v ?k } GROUP BY $this } FILTER(CONTAINS(?all, '/y'))", ":x", ":y"),
        ("{ SELECT $this (SUM(?n) AS ?all) { $this :v ?n } GROUP BY $this HAVING (SUM(?n) > 3) }", "1, 2", "01, 3.0"),
        ("{ SELECT $this ?n { $this :v ?n } ORDER BY DESC(?n) LIMIT 1 } FILTER(?n = 10)", "10, 011", "9, 010"),
        ("{ FILTER($this = :b) } UNION { BIND($this AS ?x) FILTER(?x = :c) }", "1", "1"),
        ("GRAPH $shapesGraph { $currentShape :bans ?n } $this :v ?n", "1", "2"),
        ("$this :v [] OPTIONAL { $this :w ?w } BIND(?w + 1 AS ?x) FILTER(?x > 1)", "1", "1 ; :w 1"),
        ("$this :v ?n FILTER(isNumeric(?n)) FILTER(?n > 1)", '"text"', "2"),
    ],
)  # fmt: skip
def test_a_query_gives_the_standard_s_result(query, good, bad):
    shapes = f":S sh:targetSubjectsOf :v ; :bans 2 ; {select(f'SELECT $this {{ {query} }}')} ."
    assert failing(validated(f"{PREFIXES} :a :v {good} . :b :v {bad} .", PREFIXES + shapes)) == "b"


def test_a_query_runs_once_for_all_focus_nodes(check, monkeypatch):
    ran, evaluate = [], queries.evaluate
    monkeypatch.setattr(queries, "evaluate", lambda *given: ran.append(given) or evaluate(*given))
    unique = select("SELECT $this { $this :code ?k . ?other :code ?k FILTER(?other != $this) }")
    data = ":a :code 7 . " + " ".join(f":n{n} :code {n} ." for n in range(50))
    assert failing(check(data, f":S sh:targetSubjectsOf :code ; {unique} .")) == "an7"
    assert len(ran) == 2  # The second looks for errors in the filter.


@pytest.mark.parametrize(
    "query",
    [
        "$this :kind ?c ; :code ?k . ?o :kind ?c ; :code ?k FILTER(?o != $this)",
        "$this :code ?k . ?o :kind :K ; :code ?j FILTER(?o != $this && ?j = ?k)",
        "$this :code ?k FILTER EXISTS { ?o :kind :K ; :code ?k FILTER(?o != $this) }",
        "$this :code ?k OPTIONAL { ?o :code ?k FILTER(?o != $this) } FILTER(BOUND(?o))",
    ],
)
def test_a_uniqueness_rule_joins_on_its_key_and_not_on_all_pairs(query, monkeypatch):
    ran, evaluate = [], queries.evaluate
    monkeypatch.setattr(queries, "evaluate", lambda *given: ran.append(given[1]) or evaluate(*given))
    data = " ".join(f":n{n} :kind :K ; :code {n % 9} ." for n in range(10))
    shapes = f":S sh:targetSubjectsOf :code ; {select(f'SELECT $this {{ {query} }}')} ."
    assert failing(validated(PREFIXES + data, PREFIXES + shapes)) == "n0n9"
    assert re.search(r"\?o (\S+)", ran[0])[1].endswith(("code", "code>"))
    assert ran[0].count("GRAPH") == 1  # The focus nodes are joined once.
    assert ("?j" in query) == ("BIND(?k AS ?j)" in ran[0])


def test_a_query_s_row_fills_its_result(check):
    shapes = """:S sh:targetNode :a ; sh:message "Not this" ; sh:sparql [ sh:message "{?n} is odd"@en, "ungerade"@de ;
      sh:select "SELECT ?n (?n AS ?value) (:v AS ?path) { $this :v ?n }" ] ,
      [ sh:deactivated true ; sh:select "SELECT $this {}" ], [ sh:select "SELECT $this ('Said' AS ?message) {}" ] ."""
    found = [(r.focus, r.path, r.value.value, r.message) for r in check(":a :v 03 .", shapes).results]
    assert found == [(EX + "a", None, EX + "a", "Said"), (EX + "a", EX + "v", "03", "03 is odd")]


def test_a_custom_component_and_target_are_run(check):
    shapes = """:C sh:parameter [ sh:path :most ] , [ sh:path :plus ; sh:optional true ] ; sh:message "Over {$most}" ;
      sh:propertyValidator [ sh:select "SELECT $this ?value { $this $PATH ?value FILTER(?value > $most + COALESCE($plus, 0)) }" ] ;
      sh:validator [ sh:ask "ASK { FILTER($value != $this || $this != $most) }" ] .
      :S sh:target [ sh:select "SELECT ?this { ?this :v [] }" ] ; :most :a ;
        sh:property [ sh:path :v ; :most 1 ; :plus 1 ], [ sh:path :v ; :plus 0 ] ."""
    found = check(":a :v 2 . :b :v 3 .", shapes)
    assert [(r.focus[-1], r.message) for r in found.results] == [("a", "Over :a"), ("b", "Over 1")]


def test_a_limit_in_a_validator_counts_for_each_value_apart(check):
    shapes = """:C sh:parameter [ sh:path :needs ] ;
      sh:validator [ sh:ask "ASK { { SELECT $this $value { $value $needs [] } LIMIT 1 } }" ] .
      :S sh:targetNode :a, :b, :c ; :needs :v ."""
    assert failing(check(":a :v 1 . :c :v 1 .", shapes)) == "b"


@pytest.mark.parametrize("kind", ["owl:Class", "rdfs:Class", ":Kind"])
def test_a_shape_that_is_a_class_targets_it(check, kind):
    shapes = f":Kind rdfs:subClassOf owl:Class . :T a {kind}, sh:NodeShape ; sh:class :Licensed ."
    assert failing(check(":a a :T, :Licensed . :b a :T . :c a :U .", shapes)) == "b"


def test_a_hierarchy_in_the_shapes_joins_that_of_the_data(check):
    data = ":Punt rdfs:subClassOf :Boat . :a a :Punt ; :v :b . :b a :Boat ; :v :c . :c a :Cart ."
    inherits = select("SELECT $this { $this :v ?v FILTER NOT EXISTS { ?v a/rdfs:subClassOf* :Vessel } }")
    for rule in ("sh:targetClass :Vessel ; sh:not [ sh:path :v ; sh:hasValue :c ]", f"sh:targetSubjectsOf :v ; {inherits}", "sh:targetSubjectsOf :v ; sh:path :v ; sh:class :Vessel"):  # fmt: skip
        assert failing(check(data, f":Boat rdfs:subClassOf :Vessel . :S {rule} .")) == "b"


def test_a_message_names_the_path_and_a_result_its_labels(check):
    shapes = """:S sh:targetNode :a ; sh:name "Sizes" ; sh:path :v ; sh:class :X ; sh:message "{$PATH} of {$this}: {?value}" ."""
    found = check(':a :v :b ; rdfs:label "Auk" . :b rdfs:label "Big" . :c rdfs:label "Unused" .', shapes)
    assert found.results[0].message == f"{EX}v of :a: :b"
    assert found.labels == {EX + "a": "Auk", EX + "b": "Big", EX + "S": "Sizes"}


def test_a_closed_shape_sees_a_property_that_the_shapes_never_name(check):
    assert failing(check(":b :unheardOf 1 .", ":S sh:targetNode :a, :b ; sh:closed true .")) == "b"


def test_values_that_fit_a_sibling_shape_do_not_count(check):
    part = "[ sh:path :v ; sh:qualifiedValueShape [ sh:class {} ] ; sh:qualifiedMinCount 1 ; sh:qualifiedValueShapesDisjoint true ]"
    shapes = f":S sh:targetSubjectsOf :v ; sh:property {part.format(':X')}, {part.format(':Y')} ."
    assert failing(check(":a :v [ a :X ], [ a :Y ] . :b :v [ a :X, :Y ] .", shapes)) == "b"


def test_a_loop_of_shapes_ends_and_passes_on_a_fault(check):
    shapes = ":S sh:targetSubjectsOf :v ; sh:property [ sh:path :v ; sh:node :S ], [ sh:path :w ; sh:maxCount 0 ] ."
    assert failing(check(":a :v :b . :b :v :c . :c :v :b ; :w 1 . :d :v :e . :e :v :d .", shapes)) == "abc"
    assert (
        failing(
            check(":a :v :a, 1 .", ":P sh:targetNode :a ; sh:path :v ; sh:nodeKind sh:IRI ; sh:property :P .")
        )
        == "a"
    )


def test_a_result_has_its_nested_causes(check):
    shapes = """:S sh:targetNode :a ; sh:property [ sh:path :at ; sh:node :Place ] ; sh:xone ([ sh:nodeKind sh:IRI ] [ sh:hasValue :a ] [ sh:class :X ]) .
      :Place sh:or ([ sh:path :lat ; sh:datatype xsd:decimal ] [ sh:path :town ; sh:minCount 1 ]) ."""
    too_many, place = check(':a :at [ :lat "north" ] .', shapes).results
    [either] = place.details
    assert either.message == "Must fit one of: a rule on :lat, a rule on :town"
    assert (too_many.details, either.constraint, either.owner, either.shape) == (
        [],
        "or",
        EX + "a",
        EX + "Place",
    )
    assert [(one.path, one.constraint) for one in either.details] == [
        (EX + "lat", "datatype"),
        (EX + "town", "minCount"),
    ]


@pytest.mark.parametrize(
    ("constraint", "said"),
    [
        ('sh:pattern "(?(a|b))"', "is no regular expression"),
        ('sh:pattern "a" ; sh:flags "z"', "is no regular expression"),
        ('sh:class "Ship"', "it takes an IRI"),
        ('sh:targetClass "Ship"', "takes an IRI"),
        ("sh:in :x", "it takes a list"),
        ('sh:minLength "many"', "it takes a whole number"),
        ('sh:closed "yes"', "it takes true or false"),
        ("sh:nodeKind sh:Iri", "a kind of node"),
        ("sh:minInclusive :x", "it takes a literal"),
        ("sh:minCount 1", "has no sh:path"),
        ("sh:node 1", "it takes a shape"),
        ("sh:property [ sh:path [ sh:inversePath 1 ] ; sh:class :X ]", "no property path"),
        ("sh:property [ sh:path :v, :w ; sh:class :X ]", "only one"),
        ('sh:not [ sh:pattern "(" ]', "is no regular expression"),
        ("sh:not [ sh:minLenght 99 ]", "is it sh:minLength?"),
        ("sh:sparql [ sh:ask 'ASK {}' ]", "needs one sh:select"),
        (select("ASK {}"), "is no SELECT"),
        (select("SELECT {"), "does not parse"),
        (select("SELECT $this { FILTER(:unknown($this)) }"), "its query failed"),
        (select("SELECT $this { $this :v ?n FILTER(?n < NOW()) }"), "an error on 1 focus node, such as :a"),
        (select("SELECT $this { $this :v ?n BIND(?n + 'x' AS ?m) FILTER(?m > 1) }"), "filter is an error"),
        (select("SELECT $this { FILTER(?typo > 1) }"), "filter is an error"),
        (select("SELECT $this { $this :v ?n } GROUP BY $this HAVING (MAX(?n) > NOW())"), "filter is an error"),
        ("sh:not [ " + select("SELECT $this { FILTER($this > 1) }") + " ]", "filter is an error"),
        (select("SELECT $this (true AS ?failure) {}"), "reported a failure"),
        (select("SELECT $this { $this :v ?n MINUS { $this :w ?n } }"), "does not allow MINUS"),
        (select("SELECT $this { SERVICE <urn:x> { $this :v ?n } }"), "does not allow SERVICE"),
        (select("SELECT $this { BIND(1 AS $this) }"), "to set $this"),
        (select("SELECT $this { { SELECT ?n { ?s :v ?n } } }"), "to select $this"),
        (select("SELECT $this { GRAPH ?g { $this :v ?n } }"), "names a graph"),
    ],
)  # fmt: skip
def test_what_cannot_be_checked_is_named_and_the_rest_runs(check, constraint, said):
    found = check(":a :v 1 .", f":S sh:targetNode :a ; sh:class :Good ;\n{constraint} .")
    assert [(r.constraint, r.message) for r in found.results] == [("class", "Must be an instance of :Good")]
    [gap] = found.gaps
    assert "shapes.ttl, line 5: in :S" in gap and said in gap


def test_a_pattern_that_backtracks_without_end_is_stopped(check):
    shapes = r':S sh:targetObjectsOf :v ; sh:pattern "^(a|aa)+\\1$" .'
    assert "took over 0.05 s" in check(f':a :v "{"a" * 80}b" .', shapes, seconds=0.05).gaps[0]


@pytest.mark.parametrize(
    ("data", "target", "only", "said"),
    [
        ("", "sh:targetNode :a", None, "The graph is empty"),
        (":T a owl:Class . :a :about :T .", "sh:targetClass :T", None, "nothing was checked"),
        (":a :w :v .", "sh:targetSubjectsOf :v", None, "nothing was checked"),
        (":a a :T .", "sh:targetClass :T ; sh:deactivated true", None, "nothing was checked"),
        (":a a :T .", "sh:targetClass :T", [EX + "b"], "No shape has <http://e.example/b> as a target"),
        (":a a :T .", "sh:targetClass :T", [EX + "a"], ""),
        (":a a :U . :U rdfs:subClassOf :T .", "sh:targetClass :T", None, ""),
    ],
)
def test_to_check_nothing_is_no_pass(check, data, target, only, said):
    found = check(data, f":S {target} ; sh:nodeKind sh:IRI .", only=only)
    assert (found.results, found.partial) == ([], bool(said))
    assert said in "".join(found.gaps)


def test_a_target_that_a_query_selects_counts_as_checked(check):
    target = f'sh:target [ a sh:SPARQLTarget ; sh:select "SELECT ?this {{ ?this <{EX}v> 1 }}" ]'
    assert failing(check(":a :v 1 .", f":S {target} ; sh:nodeKind sh:IRI .")) == ""


def test_a_component_is_used_only_with_all_that_it_needs(check):
    shapes = """:Between a sh:ConstraintComponent ; sh:parameter [ sh:path :low ], [ sh:path :high ] ;
            sh:validator [ sh:ask "ASK { FILTER($value > $low && $value < $high) }" ] .
        :A sh:targetNode :a ; sh:path :v ; :low 1 ; :high 3 .
        :B sh:targetNode :b ; sh:path :v ; :low 1 .
        :C sh:targetNode :c ; sh:path :v ; :high 3 ."""
    assert failing(check(":a :v 5 . :b :v 5 . :c :v 5 .", shapes)) == "a"


def test_a_constraint_of_shacl_1_2_is_run_or_named(check):
    found = check(
        ':a :v "x\\ny" .', ":S sh:targetNode :a ; sh:path :v ; sh:singleLine true .", only=[EX + "a"]
    )
    if library.find_spec("shacl"):
        assert failing(found) == "a"
    else:
        assert "SHACL 1.2" in found.gaps[0]


def test_the_limit_on_results_is_a_gap(check, monkeypatch):
    monkeypatch.setattr(worker, "MAX_RESULTS", 2)
    found = check(":a :v 1, 2, 3 .", ":S sh:targetObjectsOf :v ; sh:nodeKind sh:IRI .")
    assert (len(found.results), found.gaps) == (2, ["Validation stopped at the limit of 2 results."])
    monkeypatch.setattr(queries, "MAX_RESULTS", 2)
    found = check(":a :v 1, 2, 3 .", f":S sh:targetObjectsOf :v ; sh:not [ {select('SELECT $this {}')} ] .")
    assert found.results == [] and "limit of 2 rows" in found.gaps[0]
