"""`validate` against pySHACL, on generated pairs. TRIPLESCOPE_TEST_SHACL_PAIRS=500 runs more of them."""

import os
from functools import cache

import pyshacl
import pytest
import rdflib
from rdflib.plugins.sparql import algebra, parser, processor

from tests.curation.shacl_pairs import pair, validated
from triplescope.grounding.curation.validation import library

SH = rdflib.SH
PARTS = (
    SH.focusNode,
    SH.resultPath,
    SH.value,
    SH.resultSeverity,
    SH.sourceConstraintComponent,
    SH.sourceShape,
)


@cache
def _prepared(text):
    return algebra.translateQuery(parser.parseQuery(text))


@pytest.fixture(autouse=True)
def _parse_each_query_once(monkeypatch):
    """pySHACL has rdflib parse a query again for each node, which would be most of this test's time."""
    monkeypatch.setattr(processor, "parseQuery", str)
    monkeypatch.setattr(processor, "translateQuery", lambda text, *_: _prepared(text))


def results_in(report):
    def shown(result, part):
        is_custom = not report.value(result, SH.sourceConstraintComponent).startswith(str(SH))
        if part == SH.value and is_custom and report.value(result, SH.resultPath):
            return None  # pySHACL leaves out the value that an ASK refused.
        term = report.value(result, part)
        return "[]" if isinstance(term, rdflib.BNode) else term

    return {tuple(shown(result, part) for part in PARTS) for result in report.objects(None, SH.result)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("TRIPLESCOPE_TEST_SHACL_PAIRS", 40))))
def test_validate_agrees_with_pyshacl_with_and_without_the_library(seed, monkeypatch):
    data, shapes = pair(seed)
    graphs = [rdflib.Graph().parse(data=text) for text in (data, shapes)]
    conforms, expected, _ = pyshacl.validate(graphs[0], shacl_graph=graphs[1])
    found = validated(data, shapes, wants_turtle=True)
    assert (found.conforms, found.gaps) == (conforms, [])
    assert results_in(rdflib.Graph().parse(data=found.turtle)) == results_in(expected)
    monkeypatch.setattr(library, "find_spec", lambda name: None)
    assert validated(data, shapes).results == found.results
