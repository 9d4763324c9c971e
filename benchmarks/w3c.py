"""Runs the W3C SPARQL 1.0 and 1.1 query evaluation tests on files: `python -m benchmarks.w3c RDF_TESTS`.

A test that fails is also given to a bare Oxigraph store. If that fails too, the fault is the engine's, and
the query must get a warning. Any other failure is ours.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlparse
from urllib.request import url2pathname

import pyoxigraph as ox

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.results import formats
from triplescope.grounding.sparql.guard import read_query
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, edited
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

# These need a reasoner or other hosts.
_LEFT_OUT = ("entailment", "service")
_DEFAULT = "urn:w3c:default"
_PREFIXES = {
    "mf": "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#",
    "qt": "http://www.w3.org/2001/sw/DataAccess/tests/test-query#",
    "rs": "http://www.w3.org/2001/sw/DataAccess/tests/result-set#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
}
Rows = list[dict[str, object]]
Answer = bool | Rows


class Test(NamedTuple):
    name: str
    query: Path
    result: Path
    data: tuple[Path, ...]
    named: tuple[Path, ...]
    may_repeat: bool


def _path(iri: str) -> Path:
    return Path(url2pathname(urlparse(iri).path))


def _triples(file: Path) -> list[ox.Quad]:
    return list(ox.parse(path=file, base_iri=file.as_uri(), rename_blank_nodes=True, lenient=True))


def tests_in(folder: Path) -> Iterator[Test]:
    for manifest in sorted(folder.resolve().glob("sparql/sparql1[01]/*/manifest.ttl")):
        if manifest.parent.name in _LEFT_OUT:
            continue
        store = ox.Store()
        store.extend(_triples(manifest))
        rows = store.query(
            """SELECT * { [] mf:entries/rdf:rest*/rdf:first ?test .
              ?test a mf:QueryEvaluationTest ; mf:action ?action ; mf:result ?result . ?action qt:query ?query
              OPTIONAL { ?test mf:resultCardinality ?lax } } ORDER BY ?test""",
            prefixes=_PREFIXES,
        )
        for row in rows:
            data, named = (
                sorted(
                    _path(quad.object.value)
                    for quad in store.quads_for_pattern(
                        row["action"], ox.NamedNode(_PREFIXES["qt"] + p), None
                    )
                )
                for p in ("data", "graphData")
            )
            query = _path(row["query"].value)
            tree = parse(query.read_text("utf-8"), base=query.as_uri()).query
            named += (_path(clause.args[0].iri) for clause in (tree.dataset if tree else ()))
            name = f"{manifest.parent.name}/{row['test'].value.rpartition('#')[2]}"
            files = tuple(data), tuple(dict.fromkeys(named))
            yield Test(name, query, _path(row["result"].value), *files, bool(row["lax"]))


def _rows(solutions: ox.QuerySolutions | ox.QueryBoolean | Iterable[ox.Triple | ox.Quad]) -> Answer:
    if isinstance(solutions, ox.QueryBoolean):
        return bool(solutions)
    if not isinstance(solutions, ox.QuerySolutions):
        triples = dict.fromkeys((t.subject, t.predicate, t.object) for t in solutions)
        return [dict(zip("spo", triple, strict=True)) for triple in triples]
    names = [variable.value for variable in solutions.variables]
    return [{name: row[name] for name in names if row[name] is not None} for row in solutions]


def expected_of(test: Test) -> Answer:
    if test.result.suffix not in (".ttl", ".rdf"):
        return _rows(ox.parse_query_results(path=test.result))
    triples, values = _triples(test.result), defaultdict(list)
    for quad in triples:
        values[quad.subject, quad.predicate.value.removeprefix(_PREFIXES["rs"])].append(quad.object)
    root = next((q.subject for q in triples if q.object == ox.NamedNode(_PREFIXES["rs"] + "ResultSet")), None)
    if root is None:
        return _rows(triples)
    if values[root, "boolean"]:
        return values[root, "boolean"][0].value == "true"
    solutions = sorted(values[root, "solution"], key=lambda s: [int(i.value) for i in values[s, "index"]])
    return [
        {
            values[binding, "variable"][0].value: values[binding, "value"][0]
            for binding in values[s, "binding"]
        }
        for s in solutions
    ]


def _canonical(answer: Answer, test: Test, *, by_value: bool) -> object:
    """An answer in a form that ignores blank node labels and, with `by_value`, how numbers are spelt."""
    if isinstance(answer, bool):
        return answer
    tree = parse(test.query.read_text("utf-8")).query
    rows = list({frozenset(row.items()): row for row in answer}.values()) if test.may_repeat else answer
    quads = []
    for place, row in enumerate(rows):
        node, link = ox.BlankNode(), ox.NamedNode("urn:place")
        is_ordered = tree and tree.order_by and tree.name == "SELECT"
        quads.append(ox.Quad(node, link, ox.Literal(place if is_ordered else 0)))
        quads += (ox.Quad(node, ox.NamedNode(f"urn:column:{name}"), term) for name, term in row.items())
    if by_value:
        store = ox.Store()
        store.extend(quads)
        quads = list(store)
    dataset = ox.Dataset(quads)
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return frozenset(dataset)


def _agree(test: Test, got: Answer | str, *, by_value: bool) -> bool:
    return not isinstance(got, str) and _canonical(got, test, by_value=by_value) == _canonical(
        expected_of(test), test, by_value=by_value
    )


def _quads(test: Test, default: ox.NamedNode | ox.DefaultGraph) -> Iterator[ox.Quad]:
    places = [*((file, default) for file in test.data), *((f, ox.NamedNode(f.as_uri())) for f in test.named)]
    return (ox.Quad(*quad.triple, graph) for file, graph in places for quad in _triples(file))


def bare_engine(test: Test) -> Answer | str:
    store = ox.Store()
    store.extend(_quads(test, ox.DefaultGraph()))
    try:
        return _rows(store.query(test.query.read_text("utf-8"), base_iri=test.query.as_uri()))
    except (SyntaxError, RuntimeError, OSError) as error:
        return str(error)


def _sources(test: Test, scratch: Path) -> list[Path]:
    """The test's own files. Named graphs need one file that can hold them."""
    if test.data and not test.named:
        return list(test.data)
    file = scratch / f"{len(list(scratch.iterdir()))}.trig"
    body = ox.serialize(_quads(test, ox.NamedNode(_DEFAULT)), format=ox.RdfFormat.N_QUADS).decode()
    quads = ox.parse(body, ox.RdfFormat.N_QUADS, lenient=True)
    file.write_bytes(
        f"@base <{test.query.parent.as_uri()}/> .\n".encode() + ox.serialize(quads, format=ox.RdfFormat.TRIG)
    )
    return [file]


def _with_dataset(test: Test) -> str:
    """Our default graph is the union of all graphs, so the test's dataset is spelt out, as a user would."""
    text = read_query(str(test.query))
    tree = parse(text).query
    if not (test.named and tree and tree.where) or tree.dataset:
        return text
    at = text.upper().rfind("WHERE", tree.start, tree.where.start)
    at = at if at >= 0 else tree.where.start
    named = "".join(f"FROM NAMED <{file.as_uri()}> " for file in test.named)
    return edited(text, [Edit(at, at, f" FROM <{_DEFAULT}> {named}")])


async def outcomes(tests: list[Test], scratch: Path) -> list[tuple[Test, str, str]]:
    by_data = defaultdict(list)
    for test in tests:
        by_data[test.data, test.named, test.query.parent].append(test)
    found = []
    for group in by_data.values():
        specs = [spec_for(str(file)) for file in _sources(group[0], scratch)]
        async with Workspace(specs, Home.locate()) as workspace:
            for test in group:
                found.append((test, *await _outcome(workspace, test)))
    return found


async def _outcome(workspace, test: Test) -> tuple[str, str]:
    text, warnings = _with_dataset(test), []
    try:
        result = await workspace.query(text)
        if result.kind == "triples":
            got = _rows(
                ox.parse(formats.write(result, "turtle", Prefixes()), ox.RdfFormat.TURTLE, lenient=True)
            )
        else:
            document = formats.write(result, "json", Prefixes())
            got = _rows(ox.parse_query_results(document, ox.QueryResultsFormat.JSON))
        warnings = [finding.code for finding in await workspace.warnings(text, result)]
    except GroundingError as error:
        got = str(error)
    note = got if isinstance(got, str) else " ".join(dict.fromkeys(warnings))
    if _agree(test, got, by_value=False):
        return "passed", note
    if _agree(test, got, by_value=True):
        return "passed, with literals in their canonical form", note
    if _agree(test, bare_engine(test), by_value=True):
        return "FAILED, by our fault", note
    return ("the engine's fault, and said" if note else "the engine's fault, NOT SAID"), note


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a clone of github.com/w3c/rdf-tests")
    parser.add_argument("names", nargs="*", help="run only the tests whose names hold one of these")
    arguments = parser.parse_args()
    tests = [t for t in tests_in(arguments.folder) if any(n in t.name for n in arguments.names or [""])]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRIPLESCOPE_HOME"] = str(Path(scratch, "home"))
        found = asyncio.run(outcomes(tests, Path(scratch)))
    for test, outcome, note in found:
        if note or not outcome.startswith("passed"):
            print(f"{test.name}: {outcome}: {note}")
    counts = Counter(outcome for _, outcome, _ in found)
    print(
        f"\nOf {len(tests)} tests:", *(f"{n:>5} {outcome}" for outcome, n in counts.most_common()), sep="\n"
    )
    return not tests or any("FAILED" in outcome or "NOT SAID" in outcome for outcome in counts)


if __name__ == "__main__":
    sys.exit(main())
