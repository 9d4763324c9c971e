"""Generated expressions and aggregates on files give what rdflib and Jena give."""

import math
import random

import httpx
import pyoxigraph as ox
import pytest

from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD
from triplescope.grounding.sources.engine.evaluate import evaluate

CASES = 30
PROLOGUE = f"PREFIX xsd: <{XSD}> PREFIX : <urn:x:> "
NUMBERS = ["0", "0.0", "7", "12", "1.5", "0.25", "19.99", "(-3)", "(-0.7)", "(1/3)", "4000000000000000000"]
DIVISORS = ["3", "7", "1.5", "0.25", "19.99", "(-0.7)", "(10/3)"]
ATOMS = ["a", "b", "[ab]", "[^a]", ".", "(a|b)", r"(.)\1", "a(?=b)", "(?<!a)b", "b+", "a{2}", "^a", "b$"]


def arithmetic(rng, depth=3):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(NUMBERS[:-1])
    sign = rng.choice("+-**//")
    right = rng.choice(DIVISORS) if sign == "/" else arithmetic(rng, depth - 1)
    return rng.choice(["({})", "({})", "(-({}))", "ABS({})"]).format(
        f"{arithmetic(rng, depth - 1)} {sign} {right}"
    )


def large(rng):
    left = f"{rng.choice(NUMBERS)} {rng.choice('+-*')} {rng.randrange(10**22)}"
    return rng.choice([left, f"{left} < {rng.randrange(10**22)}"])


def date(rng):
    day = f"{rng.randrange(1890, 2110)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}"
    moment = f'"{day}T{rng.randrange(24):02}:30:00{rng.choice(["", "Z", "+05:30"])}"^^xsd:dateTime'
    start = rng.choice([moment, f'"{day}"^^xsd:date'])
    hours = f"T{rng.randrange(100)}H" if start == moment else ""
    days = f'"P{rng.randrange(1, 900)}D{hours}"^^xsd:dayTimeDuration'
    months = f'"P{rng.randrange(1, 40)}M"^^xsd:yearMonthDuration'
    return f"{start} {rng.choice('+-')} {rng.choice([days, months])}"


def regex(rng):
    text = quoted("".join(rng.choices("aabbc", k=8)))
    pattern = quoted("".join(rng.sample(ATOMS, 2)))
    replacement = "$1x" if "(.)" in pattern else "-"
    return rng.choice([f"REGEX({text}, {pattern})", f'REPLACE({text}, {pattern}, "{replacement}")'])


def expressions(make):
    def query(rng):
        return f"SELECT ({make(rng)} AS ?x) {{}}"

    return query


def aggregate(rng):
    name = rng.choice(["SUM", "AVG", "MIN", "MAX", "GROUP_CONCAT"])
    pool = ["0", "7", "12", "-3", "1.5", "0.25", "19.99", "9000000000000000000", "8000000000000000000"]
    argument = rng.choice(["?v", "?v / 1.5", "?v * (1/3)"])
    if name in ("MIN", "MAX", "GROUP_CONCAT") and rng.random() < 0.6:
        pool, argument = [*pool, '"text"', '"word"'], "?v"
    call = f"{name}({rng.choice(['', 'DISTINCT '])}{argument})"
    if name == "GROUP_CONCAT":  # The order of its values is open.
        pool, call = [*pool, ":a", '"7"', '"text"@en'], f"STRLEN({call.replace(argument, '?v')})"
    return f"SELECT ({call} AS ?x) {{ VALUES ?v {{ {' '.join(rng.choices(pool, k=5))} }} }}"


def order(rng):
    pool = [":a", ":b", "-3", "7", "12", "100", "1.5", "2.5e1", "30000000000000000000", '"text"', '"word"']
    values, key = " ".join(rng.sample(pool, 6)), rng.choice(["?x", "DESC(?x)"])
    return f"SELECT ?x {{ VALUES ?x {{ {values} }} }} ORDER BY {key}"


GENERATORS = {
    **{make.__name__: expressions(make) for make in (arithmetic, large, date, regex)},
    "aggregate": aggregate,
    "order": order,
}


def is_same(ours, theirs):
    if not (isinstance(ours, ox.Literal) and isinstance(theirs, ox.Literal)):
        return ours == theirs
    if ours.datatype.value == theirs.datatype.value == XSD + "integer":
        return int(ours.value) == int(theirs.value)
    if {ours.datatype.value, theirs.datatype.value} <= NUMERIC_TYPES:
        # Each engine keeps its own number of decimal places, and rdflib's products of integers are decimals.
        return math.isclose(float(ours.value), float(theirs.value), rel_tol=1e-12, abs_tol=1e-12)
    return (ours.value, ours.datatype) == (theirs.value.replace("+00:00", "Z"), theirs.datatype)


@pytest.mark.parametrize("engine", ["rdflib", "jena"], indirect=True)
def test_generated_queries_agree_with_another_engine(engine):
    url, rng, differences = engine(""), random.Random(22), []
    with httpx.Client(trust_env=False) as client:
        for generate in GENERATORS.values():
            for _ in range(CASES):
                query = generate(rng)
                reply = client.post(url, data={"query": PROLOGUE + query})
                assert reply.is_success, (query, reply.text)
                theirs = [row[0] for row in ox.parse_query_results(reply.content, ox.QueryResultsFormat.JSON)]
                ours = [row[0] for row in evaluate(ox.Store(), PROLOGUE + query)]
                if None in ours or len(ours) != len(theirs) or not all(map(is_same, ours, theirs)):
                    differences.append(f"{query}: {list(map(str, ours))}, not {list(map(str, theirs))}")
    assert not differences, "\n".join(differences)
