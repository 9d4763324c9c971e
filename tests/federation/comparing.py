"""Comparing a federation's answer with the whole graph's."""

from collections import Counter

from grounding.terms import Term


def rows_of(result):
    """As a multiset, with each blank node reduced to where in its row it recurs."""

    def plain(row):
        blanks = [term for term in row if term and term.kind == "bnode"]
        return tuple(Term("bnode", str(blanks.index(term))) if term in blanks else term for term in row)

    order = sorted(range(len(result.columns)), key=result.columns.__getitem__)
    return Counter(plain(tuple(row[place] for place in order)) for row in result.rows)


def blank_count(result):
    return len({term for row in result.rows for term in row if term and term.kind == "bnode"})


def assert_same(found, expected, query=""):
    assert found.partial == "", query
    assert (found.boolean, sorted(found.columns)) == (expected.boolean, sorted(expected.columns)), query
    assert rows_of(found) == rows_of(expected), query
    assert blank_count(found) == blank_count(expected), query
