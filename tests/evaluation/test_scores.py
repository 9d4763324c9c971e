from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from triplescope.agent.evaluation import scores
from triplescope.agent.evaluation.grades import cause_of_rows
from triplescope.agent.evaluation.significance import paired_test
from triplescope.agent.evaluation.store import Gold, Question
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import XSD

TRUE, FALSE = Result("boolean", boolean=True), Result("boolean", boolean=False)


def rows(text):
    """ "ab c-" is two rows of two columns, the last cell unbound."""
    cells = [tuple(None if cell == "-" else literal(cell) for cell in row) for row in text.split()]
    return Result("rows", tuple(f"v{n}" for n in range(len(cells[0]) if cells else 1)), cells)


def one(term):
    return Result("rows", ("x",), [(term,)])


# The expected figures are those that grasp-rdf 0.6.2 and text2sparql-client 2.1.0 give.
@pytest.mark.parametrize(
    ("ours", "gold", "row_f1", "set_f1", "ndcg"),
    [
        (rows("a b"), rows("b a"), 1, 1, 1),
        (rows("a"), rows("a b c"), 0.5, 0.5, 0.4693),
        (rows("a b"), rows("a"), 0.6667, 0.6667, 0.6309),
        (rows("a x"), rows("a b"), 0.6667, 0.5, 0.3869),
        (rows("a a"), rows("a"), 0.6667, 1, 1),
        (rows("xba ydc"), rows("ab cd"), 1, 0.8, 0.6534),
        (rows("a c"), rows("ab cd"), 0.6667, 0.6667, 0.6367),
        (rows("a-"), rows("aa"), 0.6667, 1, 1),
        (rows(""), rows("a"), 0, 0, 0),
        (one(iri("a")), one(literal("a")), 0, 1, 1),
        (TRUE, TRUE, 1, 1, 1),
        (rows("a"), TRUE, 1, 0, 0),
        (FALSE, TRUE, 0, 1, 1),
        (FALSE, FALSE, 1, 0, 0),
    ],
)
def test_the_scores_are_those_of_the_published_tools(ours, gold, row_f1, set_f1, ndcg):
    found = scores.score(ours, gold)
    assert (found.row_f1, found.set_f1, found.ndcg) == pytest.approx((row_f1, set_f1, ndcg), abs=1e-4)


def tables(width):
    return st.lists(st.text("abc-", min_size=width, max_size=width), min_size=1, max_size=4)


@given(st.integers(1, 3).flatmap(tables), st.integers(1, 3).flatmap(tables))
def test_row_f1_finds_the_best_pairing(ours, gold):
    def share(found, wanted):
        wanted = wanted.replace("-", "")
        return sum(min(found.count(c), wanted.count(c)) for c in set(wanted)) / max(len(wanted), 1)

    padded = ours + [""] * len(gold)
    earned = max(sum(map(share, order, gold)) for order in set(permutations(padded, len(gold))))
    expected = 2 * earned / (earned + len(gold) + max(len(ours) - len(gold), 0))
    assert scores.row_f1(rows(" ".join(ours)), rows(" ".join(gold))) == pytest.approx(expected)


def test_past_the_limit_only_identical_rows_pair():
    def table(count, *more):
        return Result("rows", ("x", *more), [(literal(str(n)), *map(literal, more)) for n in range(count)])

    assert scores.row_f1(table(1_024, "extra"), table(1_024)) == 1
    assert scores.row_f1(table(1_025, "extra"), table(1_025)) == 0
    assert scores.row_f1(table(1_000), table(3_000)) == 0.5


@pytest.mark.parametrize(
    ("ours", "gold", "order", "is_same"),
    [
        (rows("dc ba"), rows("ab cd"), [], True),
        (rows("ba cd"), rows("ab cd"), [], False),
        (rows("ab ab"), rows("aa bb"), [], False),
        (rows("ab ba"), rows("aa bb"), [], False),
        (rows("a a b"), rows("a b b"), [], False),
        (rows("b a"), rows("a b"), [0], False),
        (rows("1y 1x 2z"), rows("1x 1y 2z"), [0], True),
        (rows("aaaaaaaaab"), rows("baaaaaaaaa"), [], True),
        (one(literal("5", XSD + "integer")), one(literal("5.0E0", XSD + "double")), [], True),
        (one(literal("0.3333333333", XSD + "decimal")), one(literal(str(1 / 3), XSD + "double")), [], True),
        (one(literal("12345678901", XSD + "long")), one(literal("12345678902", XSD + "long")), [], False),
        (one(literal("many", XSD + "integer")), one(literal("NaN", XSD + "double")), [], False),
        (one(literal("5")), one(literal("5", XSD + "integer")), [], False),
        (one(Term("bnode", "b0")), one(Term("bnode", "r7")), [], True),
        (rows("a"), TRUE, [], False),
    ],
)
def test_accuracy_needs_the_same_rows(ours, gold, order, is_same):
    assert scores.is_same(ours, gold, order) == is_same


@pytest.mark.parametrize(
    ("ours", "cause"),
    [
        (rows("ab cd"), "correct"),
        (rows(""), "empty"),
        (TRUE, "wrong_form"),
        (rows("cd ab"), "wrong_order"),
        (rows("ab ab cd"), "duplicates"),
        (rows("abx cdy"), "extra_columns"),
        (rows("a c"), "missing_columns"),
        (rows("ab cd ef"), "extra_rows"),
        (rows("ab"), "missing_rows"),
        (rows("ab xy"), "wrong_values"),
    ],
)
def test_a_failure_gets_its_cause(ours, cause):
    wanted = rows("ab cd")
    gold = Gold(Question("1", "?"), wanted, order=[0])
    assert cause_of_rows(ours, wanted, gold, scores.score(ours, wanted, gold.order)) == cause


def test_a_comparison_counts_each_run_and_tests_each_question():
    ours = {str(n): [10 + n, 10 + n] for n in range(1, 7)} | {"only ours": [20]}
    theirs = {str(n): [10, 10] for n in range(1, 7)} | {"1": [11, 9], "2": [13, 7]}
    found = paired_test(ours, theirs)
    assert (found.questions, found.difference, found.wins, found.ties, found.losses) == (6, 3.5, 10, 1, 1)
    assert found.cohens_d == pytest.approx(3.5 / 1.8708, abs=1e-3)
    assert found.wilcoxon_p == pytest.approx(2 / 2**6)
    assert found.interval == pytest.approx((2.17, 4.83), abs=0.2)
    assert found == paired_test(ours, theirs)


@pytest.mark.parametrize(
    "differences", [[1, -2, 3, 4], [1, 1, -1, 0.5, 0, 2, 2], [-1, 1], list(range(-4, 16))]
)
def test_the_wilcoxon_test_is_scipy_s(differences):
    from scipy.stats import wilcoxon

    found = paired_test({str(n): [d] for n, d in enumerate(differences)}, {str(n): [0] for n in range(20)})
    assert found.wilcoxon_p == pytest.approx(wilcoxon(differences).pvalue)


def test_what_a_comparison_cannot_say_is_none():
    same = paired_test({"1": [1], "2": [0]}, {"1": [1], "2": [0]})
    assert (same.ties, same.cohens_d, same.wilcoxon_p, same.interval) == (2, None, None, (0, 0))
    assert paired_test({"1": [1]}, {"1": [0]}).interval is None
    assert paired_test({"1": [1]}, {"2": [1]}) is None
