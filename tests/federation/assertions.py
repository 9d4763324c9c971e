"""Comparing a federation's answer with the whole graph's."""

import re
from collections import Counter

from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.sparql.parser import parse


def rows_of(result):
    """As a multiset, with each blank node reduced to where in its row it recurs."""

    def plain(row):
        blanks = [term for term in row if term and term.kind == "bnode"]
        return tuple(Term("bnode", str(blanks.index(t))) if t in blanks else _rounded(t) for t in row)

    order = sorted(range(len(result.columns)), key=result.columns.__getitem__)
    return Counter(plain(tuple(row[place] for place in order)) for row in result.rows)


def _rounded(term):
    """A federation holds literals by value, and a sum of doubles depends on the order of its terms."""
    if term and term.datatype in (XSD + "double", XSD + "decimal"):
        return literal(f"{float(term.value):.12g}", term.datatype)
    if term and term.datatype == XSD + "boolean":
        return literal({"1": "true", "0": "false"}.get(term.value, term.value), term.datatype)
    return term


def blank_count(result):
    return len({term for row in result.rows for term in row if term and term.kind == "bnode"})


def assert_same(found, expected, query=""):
    assert found.partial == "", query
    assert (found.boolean, sorted(found.columns)) == (expected.boolean, sorted(expected.columns)), query
    assert rows_of(found) == rows_of(expected), query
    assert blank_count(found) == blank_count(expected), query


async def assert_same_but_for_ties(federation, whole, query):
    """Under LIMIT, other rows will do if they are rows of the query and sort the same."""
    found, expected = await federation.run(query), await whole.run(query)
    tree = parse(query).query
    if tree.limit is None or rows_of(found) == rows_of(expected):
        return assert_same(found, expected, query)
    unsliced = re.sub(r"(?i)(\s*(limit|offset)\s+\d+)+\s*\Z", "", query)
    assert (len(found.rows), found.partial) == (len(expected.rows), ""), query
    assert not rows_of(found) - rows_of(await whole.run(unsliced)), query
    names, added = [], ""
    for number, key in enumerate(tree.order_by):
        names.append(key.name if key.name in expected.columns else f"key{number}")
        added += "" if key.name in expected.columns else f" ({query[key.start : key.end]} AS ?key{number}) "
    end = tree.projection[-1].end
    ours, theirs = [await source.run(query[:end] + added + query[end:]) for source in (federation, whole)]
    for name in names:
        assert list(map(_rounded, ours.column(name))) == list(map(_rounded, theirs.column(name))), query
    return None
