"""The rarer ways through a validation: odd shapes, limits, and what the report then says."""

import os
import signal
from types import SimpleNamespace

import pyoxigraph as ox
import pytest
import rdflib

from tests.conftest import EX
from tests.curation.shacl_pairs import PREFIXES, validated
from tests.curation.test_validate_constraints import failing, select
from tests.support.http import oxigraph_behind
from triplescope.grounding.common.errors import BadInput, SourceUnreachable
from triplescope.grounding.curation.model import Validation
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.curation.validation import library, operation, prebinding, queries, shapes, worker
from triplescope.grounding.curation.validation.joins import Joins, _use_of
from triplescope.grounding.curation.validation.triples import PropertyPath, Triples
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.sources.base import Limits

SH = rdflib.SH
TYPO = "sh:minLenght 1"


def judged(data, rules, **options):
    return validated(PREFIXES + data, PREFIXES + rules, **options)


def on_values(constraint):
    return f":S sh:targetNode :a ; sh:path :v ; {constraint} ."


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("sh:nodeKind sh:BlankNodeOrIRI", "Must be a blank node or an IRI"),
        ("sh:minCount 2", "Needs at least 2 values"),
        ("sh:in (2 2 :x)", "Must be one of: 2, :x"),
        (f'sh:hasValue "{"x" * 81}"', f"Must have the value {'x' * 79}…"),
        ("sh:or ([ sh:class :A ] [ sh:minLength 5 ])", "Must fit one of: :A, an unnamed shape"),
        ("sh:or ([ sh:minLength 4 ] [ sh:path (:p :q) ; sh:minCount 1 ])", "Must fit one of: 2 unnamed shapes"),
        (select("SELECT $this {}"), "The shape's SPARQL constraint found it"),
        (":never 1 . :NeverConstraintComponent sh:parameter [ sh:path :never ] ; sh:validator [ sh:ask 'ASK { FILTER(false) }' ]", "Breaks the constraint never"),
    ],
)  # fmt: skip
def test_a_shape_with_no_message_gets_a_plain_one(constraint, message):
    [result] = judged(":a :v 1 .", on_values(constraint)).results
    assert result.message == message


@pytest.mark.parametrize(
    ("constraint", "results", "gaps"),
    [
        (f"sh:xone ([ {TYPO} ] [ sh:minLength 1 ])", 0, 1),
        (f"sh:qualifiedValueShape [ {TYPO} ] ; sh:qualifiedMaxCount 0", 0, 1),
        (f"sh:qualifiedValueShape [ {TYPO} ; sh:class :A ] ; sh:qualifiedMinCount 1", 1, 1),
        (f"sh:node [ {TYPO} ; sh:class :A ]", 1, 1),
        (f"sh:not [ {TYPO} ; sh:minLength 1 ]", 0, 1),
        ("sh:qualifiedMinCount 5", 0, 0),
        ("sh:qualifiedValueShape [ sh:class :A ], [ sh:class :B ] ; sh:qualifiedMinCount 1", 0, 1),
        ("sh:qualifiedValueShape [ sh:minLength 1 ] ; sh:qualifiedMinCount 1 ; sh:qualifiedMaxCount 1", 0, 0),
        ("sh:class (:A 1)", 0, 1),
        ("sh:class () ; sh:datatype (xsd:integer xsd:string)", 1, 0),
        ("sh:severity 1 ; sh:class :A", 1, 1),
        ("sh:property :Nowhere ; sh:class :A", 1, 1),
        ("sh:node [] ; sh:lessThanOrEquals :v ; sh:lessThan :v", 1, 0),
        ("sh:uniqueLang 1", 0, 1),
    ],
)
def test_a_doubt_hides_only_the_results_that_rest_on_it(check, constraint, results, gaps):
    found = check(":a :v 1 .", on_values(constraint))
    assert (len(found.results), len(found.gaps)) == (results, gaps)


def test_a_sibling_shape_counts_only_if_asked_for_and_checked(check):
    def results(sibling, is_disjoint):
        mine = f"sh:qualifiedMinCount 1 ; sh:qualifiedValueShapesDisjoint {is_disjoint}"
        rules = f""":S sh:targetNode :a ; sh:property [ sh:path :v ; sh:qualifiedValueShape [ {sibling} ] ],
            [ sh:path :v ; sh:qualifiedValueShape [ sh:minLength 1 ] ; {mine} ] ."""
        return len(check(":a :v 1 .", rules).results)

    fits = "sh:maxLength 1"
    assert [results(fits, "true"), results(fits, "false"), results(TYPO, "true")] == [1, 0, 0]


def test_a_pass_that_rested_on_a_node_which_then_failed_is_taken_back():
    rules = """:Top sh:targetNode :a, :b ; sh:node :S .
        :S sh:property [ sh:path :next ; sh:node :S ], [ sh:path :bad ; sh:maxCount 0 ] ."""
    assert failing(judged(":a :next :b ; :bad 1 . :b :next :a .", rules)) == "ab"


def test_each_language_that_repeats_is_one_result(check):
    data = ':a :v "a"@en, "b"@en, "c"@de, "d"@de, "e"@de, "f"@fr, "g", "h", :x, :y .'
    assert len(check(data, on_values("sh:uniqueLang true")).results) == 2


@pytest.mark.parametrize(
    ("statement", "gap"),
    [
        (f'sh:class "{"x" * 60}"', f'sh:class: it takes an IRI, not "{"x" * 58}….'),
        ("sh:minLength []", "sh:minLength: it takes a whole number, not a blank node."),
        ("sh:maxCoun 1", "sh:maxCoun: SHACL has no such term (is it sh:maxCount?)."),
        ("sh:colour 1", "sh:colour: SHACL has no such term."),
        ("sh:in _:l . _:l rdf:first 1 ; rdf:rest _:l", "sh:in: it takes a list, not a blank node."),
        ("sh:in [ rdf:first 1, 2 ; rdf:rest () ]", "sh:in: it takes a list, not a blank node."),
        ("sh:in [ rdf:first 1 ]", "sh:in: it takes a list, not a blank node."),
        ("sh:sparql [ sh:select 'SELECT $this {}', 'SELECT * {}' ]", "with one sh:select or sh:ask."),
        (
            "sh:target [ sh:select 'SELECT * { SERVICE <x:y> {} }' ]",
            "does not allow SERVICE in a constraint.",
        ),
        (select("SELECT $this FROM :g {}"), "all graphs are checked as one."),
        (select("SELECT $this { VALUES ?x { 1 } }"), "does not allow VALUES in a constraint."),
        (select("SELECT $this { FILTER($this > 1) }"), "an error on 3 focus nodes, such as :a."),
    ],
)
def test_a_gap_gives_its_reason_in_full(statement, gap):
    [said] = judged(":a :v 1 .", f":S sh:targetNode :b, :a, 't' ; sh:minLength 0 ; {statement} .").gaps
    assert said.endswith(gap)


def test_a_path_may_be_twenty_deep_and_its_shape_has_no_other_gap():
    def report(depth):
        path = "[ sh:inversePath " * depth + ":v" + " ]" * depth
        return judged(":a :v 1 .", f"[] sh:targetNode :a ; sh:maxCount 0 ; {select('?')} ;\nsh:path {path} .")

    assert len(report(20).results) == 1
    [gap] = report(21).gaps
    assert gap.endswith("line 5: in an unnamed shape, sh:path: it is no property path.")


def test_what_counts_as_shapes(monkeypatch):
    for rules in (":S a sh:NodeShape .", ":S sh:deactivated true .", ":S sh:targetClass 1 ."):
        assert judged(":a :v 1 .", rules).gaps
    with pytest.raises(BadInput, match="holds no SHACL shapes"):
        judged(":a :v 1 .", ":S :p 1 ; sh:name 'x' .")
    monkeypatch.setattr(shapes, "MAX_TRIPLES", 2)
    assert judged(":a :v 1 .", ":S sh:targetNode 1 ; sh:minLength 1 .").conforms
    with pytest.raises(BadInput, match="over the limit of 2 triples"):
        judged(":a :v 1 .", ":S sh:targetNode 1, 2 ; sh:minLength 1 .")


def test_a_component_s_parameters_are_no_shapes_and_each_value_is_a_use():
    rules = """:C sh:parameter [ sh:path sh:over ; sh:datatype xsd:integer ; sh:optional true ],
          [ sh:path :unit ; sh:optional true ; sh:minCont 1 ] ;
        sh:nodeValidator [ sh:ask "ASK { FILTER($value > $over) }" ; sh:message "Not over {$over}" ] .
        sh:MinCountConstraintComponent sh:parameter [ sh:path sh:minCount ] .
        :Off sh:deactivated true ; sh:targetNode 1 ; sh:over 5 . :NoUse sh:targetNode 1 ; :unit 1 .
        :S sh:targetNode 2 ; sh:over 1, 2, 3 . :P sh:targetNode 2 ; sh:path :v ; sh:minCount 0 ."""
    found = judged(":a :v 1 .", rules)
    assert ([one.message for one in found.results], found.gaps) == (["Not over 2", "Not over 3"], [])
    assert found.counts == {EX + "S": 2}


def test_a_query_s_own_prefixes_win_and_come_through_imports():
    declare = 'sh:declare [ sh:prefix "p" ; sh:namespace "{}" ]'
    rules = f""":Mine owl:imports :Shared . :Shared {declare.format(EX)} . :Other {declare.format("x:")} .
        :Shared sh:declare [ sh:prefix "half" ] .
        :S sh:targetNode :a, :b ; sh:sparql [ sh:prefixes :Mine ; sh:select "SELECT $this {{ $this p:v 1 }}" ] ."""
    found = judged(":a :v 1 .", rules)
    assert [one.focus for one in found.results] == [EX + "a"]
    assert found.gaps[0].startswith(f"Not checked: the shapes import {EX}Shared, which was not loaded.")
    assert judged(":a :v 1 .", f":O owl:imports sh: . {on_values('sh:minCount 1')}").gaps == []


@pytest.mark.parametrize(
    ("query", "values"),
    [
        ("SELECT ?value { $this :v ?value }", "a1 a2 b3"),
        ("SELECT * { $this :v ?value }", "a1 a2 b3"),
        ("SELECT $this ?value { $this :v ?value } ORDER BY ?value LIMIT 1", "a1 b3"),
        ("SELECT $this ?value { $this :v ?value } ORDER BY ?value OFFSET 1", "a2"),
        ("SELECT $this ?value { BIND('PATH' AS ?PATH) $this :v ?value FILTER(?value = 3) }", "b3"),
        ("SELECT $this ?value { $this :v ?n BIND(STRLANG(STR(?n), 'en') AS ?value) FILTER(?n < 2) }", "a1"),
    ],
)
def test_a_query_means_what_it_would_for_each_focus_node_alone(query, values):
    found = judged(":a :v 1, 2 . :b :v 3 . :c :v 4 .", f":S sh:targetNode :a, :b ; {select(query)} .")
    assert " ".join(one.focus[-1] + one.value.value for one in found.results) == values


def test_a_query_runs_under_one_alarm_and_only_where_it_has_a_node(monkeypatch):
    alarms, evaluate = [], queries.evaluate

    def noting(*given):
        alarms.append(signal.getitimer(signal.ITIMER_REAL)[0])
        return evaluate(*given)

    monkeypatch.setattr(queries, "evaluate", noting)
    signal.alarm(0)  # A worker starts with none, but a test runner may have set one.
    rule = select("SELECT $this { $this :v 1 }")
    judged(":a :v 1 .", f":S sh:targetNode :a ; {rule} . :T sh:targetClass :None ; {rule} .", seconds=50)
    assert [0 < left <= 50 for left in alarms] == [True]
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)


def test_limits_on_results_are_met_exactly(monkeypatch):
    def gaps(count, rule):
        return len(judged(f":a :v {', '.join('123'[:count])} .", on_values(rule)).gaps)

    monkeypatch.setattr(queries, "MAX_RESULTS", 2)
    rows = select("SELECT $this ?value { $this :v ?value }")
    ask = (
        ":ok 1 . :C sh:parameter [ sh:path :ok ] ; sh:validator [ sh:ask 'ASK { FILTER($value = $value) }' ]"
    )
    assert (gaps(1, rows), gaps(2, rows), judged(":a :v 1, 2, 3 .", on_values(ask)).conforms) == (0, 1, True)
    monkeypatch.setattr(worker, "MAX_RESULTS", 2)
    assert [gaps(count, "sh:nodeKind sh:IRI") for count in (1, 2)] == [0, 1]
    too_costly = judged(":a :v 1 .", on_values(rows), too_costly={2: "it is slow"})
    assert (too_costly.results, too_costly.gaps[0][-22:]) == ([], "sh:sparql: it is slow.")


def test_results_are_sorted_and_mild_ones_conform(check):
    rules = """:B sh:targetNode :a ; sh:class :X ; sh:severity sh:Debug .
        :A sh:targetNode :b, :a ; sh:path :v ; sh:class :X ; sh:severity sh:Trace ."""
    found = check(":a :v 2, 1 . :b :v 0 .", rules)
    assert [one.shape[-1] + one.focus[-1] + one.value.value[-1] for one in found.results] == [
        "Aa1",
        "Aa2",
        "Ab0",
        "Baa",
    ]
    assert (found.conforms, list(found.counts.values())) == (True, [3, 1])
    assert not check(":a :v 1 .", rules.replace("Debug", "Info")).conforms
    assert failing(check(":a :v 2 . :b :v 0 .", rules, only=[EX + "b"])) == "b"


def test_blank_nodes_are_numbered_as_read_and_a_ring_of_them_has_no_owner(check):
    data = (
        ":a :says <<( _:t :p 1 )>> ; :has _:u . _:u :v 1 . _:r :v 2 ; :next _:s . _:s :next _:r . :b :v 3 ."
    )
    found = check(data, ":S sh:targetSubjectsOf :v ; sh:class :X .")
    assert [(one.focus, one.owner, bool(one.node_print)) for one in found.results] == [
        ("_:b2", "", True),
        ("_:b1", EX + "a", True),
        (EX + "b", "", False),
    ]
    assert found.results[0].node_print != found.results[1].node_print


def test_the_standard_s_report_has_each_result_s_path_message_and_constraint():
    rules = """:S sh:targetNode :a ; sh:path (:v [ sh:inversePath :v ]) ; sh:maxCount 0 ; sh:message "Over"@en .
        :T sh:targetNode :a ; sh:sparql :Q ; :never 1 . :Q sh:select "SELECT $this {}" .
        :C sh:parameter [ sh:path :never ] ; sh:validator [ sh:ask "ASK { FILTER(false) }" ] ."""
    report = rdflib.Graph().parse(data=judged(":a :v 1 .", rules, wants_turtle=True).turtle)
    results = set(report.subjects(rdflib.RDF.type, SH.ValidationResult))
    assert (len(results), results) == (3, set(report.objects(None, SH.result)))
    first, second = report.items(*report.objects(None, SH.resultPath))
    assert (str(first), report.value(second, SH.inversePath)) == (EX + "v", first)
    said = (SH.resultMessage, SH.sourceConstraint, SH.conforms)
    assert [[str(one) for one in report.objects(None, name)] for name in said] == [
        ["Over"],
        [EX + "Q"],
        ["false"],
    ]


def test_paths_are_written_and_followed_as_in_sparql():
    def path(operator, *parts):
        return PropertyPath(operator, None, parts)

    p, q = (PropertyPath("", ox.NamedNode(EX + name)) for name in "pq")
    store = ox.Store()
    store.load(PREFIXES + ":a :p :b, :c . :b :q :c ; :p :d . :c :p :a ; :q :d .", ox.RdfFormat.TURTLE)
    triples = Triples([*store, *store])
    assert [len(triples.objects(ox.NamedNode(EX + name), p.node)) for name in "abd"] == [2, 1, 0]
    inner = [p, path("^", q), path("/", p, q), path("|", p, q), path("+", q)]
    for one in (path(operator, part) for operator in "^*+?" for part in inner):
        for node in (ox.NamedNode(EX + name) for name in "acd"):
            ends = {row[0] for row in store.query(f"SELECT ?end {{ {node} {one} ?end }}")}
            assert sorted(map(str, triples.follow(node, one))) == sorted(map(str, ends)), one
    assert [str(one).replace(EX, "") for one in inner[1:]] == ["^<q>", "(<p>/<q>)", "(<p>|<q>)", "(<q>)+"]


def test_the_figures_by_which_joins_are_ordered():
    store = ox.Store()
    data = ":a :p 1, 2, 3 . :b :p 1 ; :q 1, 1.5 ; :r 'x'@qtz-x-as00 ; :s 'x'@en, 'x', :a ."
    store.load(PREFIXES + data, ox.RdfFormat.TURTLE)
    assert [_use_of(store, EX + name) for name in ("p", "none")] == [(4, 2.5, 1.5, True), (0, 0, 0, True)]
    assert [_use_of(store, EX + name).has_one_form for name in "qrs"] == [False, False, True]
    [triple] = prebinding.tree_of(f"SELECT * {{ ?s <{EX}p> ?o }}").where.args
    assert [Joins(store)._rows(triple, set(known)) for known in ("so", "s", "o", "")] == [0, 2.5, 1.5, 5]


@pytest.mark.parametrize(
    ("more", "twin"),
    [
        ("FILTER(?o != 1) FILTER(?c = ?d)", "BIND(?c AS ?d)"),
        ("FILTER(?c = ?this)", ""),
        ("FILTER(?c = 1)", ""),
        ("FILTER(?c = ?d || true)", ""),
        ("FILTER(?c = ?e) BIND(1 AS ?e)", ""),
        ("FILTER(?c = ?e) OPTIONAL { ?o :code ?e }", ""),
        ("FILTER(?c = ?d) { ?o :code+ ?d }", ""),
        ("FILTER(?c = ?d) { ?o :size ?d }", ""),
    ],
)
def test_equal_variables_are_joined_only_if_equal_means_the_same_term(more, twin):
    store = ox.Store()
    store.load(PREFIXES + ":a :code 1 ; :size 1.5 . :b :code 2 .", ox.RdfFormat.TURTLE)
    query = f"PREFIX : <{EX}> SELECT ?this {{ ?o :code ?d . ?this :code ?c . {more} }}"
    assert Joins(store).ordered(query, {"this"}).split("}")[1].partition("LATERAL")[0].strip() == twin


def test_only_the_constraints_that_the_library_alone_knows_go_to_it_for_one_node(monkeypatch):
    pytest.importorskip("shacl")
    shares = []

    def refusing(shapes, data, share, most):
        shares.append(sorted(one.name for one in share))
        raise ValueError

    monkeypatch.setattr(library, "run", refusing)
    rules = """:S sh:targetNode :a ; sh:class :X ; sh:property [ sh:path :v ; sh:singleLine true ; sh:minCount 1 ] ;
        sh:not [ sh:singleLine true ; sh:minLength 1 ] ."""
    assert [one.constraint for one in judged(":a :v 1 .", rules, only=[EX + "a"]).results] == ["class"]
    assert shares == [["minLength", "not", "singleLine", "singleLine"]]
    judged(
        "",
        ":S sh:targetClass :A ; sh:datatype xsd:integer . :T sh:targetClass :B ; sh:minLength 1 . :C rdfs:subClassOf :B .",
    )
    assert shares[1:] == [["datatype"]]


@pytest.fixture
def tasks(monkeypatch):
    """The tasks that `validate` gives its worker, which is run in this process."""
    given = []

    async def run_task(module, task, reply, folder, env):
        given.append(task)
        (temp_dir := folder / f"worker-{len(given)}").mkdir()
        job = SimpleNamespace(downloads=str(folder), memory_mb=500)
        return worker.validate(
            task, SimpleNamespace(job=job, folder=folder, report=lambda *_: None), temp_dir
        )

    monkeypatch.setattr(operation, "run_task", run_task)
    return given


@pytest.mark.parametrize(
    ("rows", "node", "focused", "gap"),
    [
        (9, "", "ab", "covers the 3 triples"),
        (2, "", "ab", "2 focus nodes"),
        (2, EX + "b", "b", "1 focus node "),
    ],
)
async def test_a_sample_of_an_endpoint_is_judged_only_on_the_nodes_that_it_has_whole(
    tasks, source_of, serve, graph, rows, node, focused, gap
):
    source = source_of(serve(oxigraph_behind(PREFIXES + ":a a :T ; :v :c . :b a :T .")).url)
    rules = graph(":S sh:targetClass :T ; sh:targetNode 1 ; sh:nodeKind sh:Literal .", "rules.ttl")
    env = Environment(Limits(fetched_rows=rows))
    found = await operation.validate(source, [spec_for(str(rules))], env, node=node)
    assert "".join(one.focus[-1] for one in found.results) == focused
    assert (gap in found.gaps[0], found.shapes, found.turtle) == (True, "rules.ttl", "")
    assert (tasks[-1].only is None) == (rows == 9)


async def test_shapes_come_from_files_and_each_source_is_read(tasks, source_of, serve, graph):
    url, rules = (
        serve(oxigraph_behind(PREFIXES + ":b :v 1 .")).url,
        graph(on_values("sh:minCount 2"), "r.ttl"),
    )
    for specs in ([], [spec_for(str(rules)), spec_for(url)]):
        with pytest.raises(BadInput, match="The shapes must be a file"):
            await operation.validate(source_of(url), specs, Environment())
    await operation.validate(source_of(graph(":a :v 1 ."), url), [spec_for(str(rules))], Environment())
    assert len(tasks[-1].data) == 2


async def test_a_worker_that_ends_in_a_query_is_started_again_without_it(tmp_path, monkeypatch):
    running, ends = tmp_path / operation.RUNNING_FILE, [(3, 990), (5, 991)]

    async def run_task(module, task, *rest):
        if len(task.too_costly) == 2:
            return Validation(True, [], "", source="", gaps=[*task.too_costly.values()])
        if ends:
            position, started = ends.pop()
            running.write_text(str(position))
            os.utime(running, (started, started))
        raise SourceUnreachable("The worker ended.")

    monkeypatch.setattr(operation, "run_task", run_task)
    monkeypatch.setattr(operation, "time", SimpleNamespace(time=lambda: 1_000))
    task, env = operation.ValidateTask([], ""), Environment(Limits(seconds=10, memory_mb=64))
    memory, late = (await operation._within_limits(task, tmp_path, env)).gaps
    assert ("more than 64 MB" in memory, "over 10 s" in late, running.exists()) == (True, True, False)
    with pytest.raises(SourceUnreachable):
        await operation._within_limits(task, tmp_path, env)
