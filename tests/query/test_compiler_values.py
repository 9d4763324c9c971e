"""The compiler's expressions for single values, run by our engine and compared with what Python works out."""

import operator
from itertools import product

import pyoxigraph as ox
import pytest

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.terms import literal
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.query import values
from triplescope.grounding.query.fields import Facts, Kind
from triplescope.grounding.query.values import Value
from triplescope.grounding.sources.engine.evaluate import evaluate

OPERATORS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def field(kind, datatypes, **facts):
    return Value("?v", kind, Facts(datatypes=frozenset(XSD + name for name in datatypes.split()), **facts))


def results(code, datatype, *texts):
    """The expression's value for each text as ?v."""
    rows = " ".join(f'({place} "{text}"^^xsd:{datatype})' for place, text in enumerate(texts))
    query = f"PREFIX xsd: <{XSD}> SELECT ({code} AS ?r) {{ VALUES (?n ?v) {{ {rows} }} }} ORDER BY ?n"
    return [row[0] and row[0].value for row in evaluate(ox.Store(), query)]


DAYS = [(-44, 3, 15), (850, 1, 1), (2019, 12, 31), (2020, 1, 1), (2020, 1, 2), (2020, 1, 31), (2020, 2, 1)]
PERIODS = {"2020": (2020,), "2020-1": (2020, 1), "2020-01-02": (2020, 1, 2), "850-01": (850, 1), "-44-03-15": (-44, 3, 15), "0-01": (0, 1)}  # fmt: skip


@pytest.mark.parametrize(
    ("datatype", "ending", "days", "ends"),
    [
        ("date", "", DAYS, ("-0044-03-15", "2020-02-01")),
        ("date", "Z", DAYS[1:], ("0850-01-01", "2020-02-01")),
        ("dateTime", "T23:00:00-05:00", DAYS[1:], ("0850-01-01", "2020-02-01")),
        ("string", " 10:00", DAYS, None),
    ],
)
def test_a_constant_date_stands_for_its_whole_period(datatype, ending, days, ends):
    value = field(Kind.DATE, datatype, range=ends, has_strays=datatype == "string")
    texts = [f"{year:0{4 + (year < 0)}}-{month:02}-{day:02}{ending}" for year, month, day in days]
    for (text, period), (sign, holds) in product(PERIODS.items(), OPERATORS.items()):
        wanted = [str(holds(day[: len(period)], period)).lower() for day in days]
        assert results(values.compare_with_period(sign, value, text), datatype, *texts) == wanted, (
            sign,
            text,
        )


def test_a_moment_is_in_utc_unless_it_has_a_zone():
    value = field(Kind.DATE, "dateTime")
    stamps = (
        "2020-01-01T10:00:00",
        "2020-01-01T12:00:00+02:00",
        "2020-01-01T10:00:30Z",
        "0000-01-01T10:00:00Z",
    )
    for text, wanted in {
        "2020-01-01 10:00": "true true false false",
        "2020-1-1T11:00:30+01:00": "false false true false",
        "0-01-01 10:00": "false false false true",
    }.items():
        assert results(values.compare_with_period("=", value, text), "dateTime", *stamps) == wanted.split()
    as_text = values.moment(field(Kind.DATE, "string"))
    assert results(as_text.code, "string", "2020", "2020-03-04Z", "2020-03-04 05:06:07") == [
        f"2020-{rest}Z" for rest in ("01-01T00:00:00", "03-04T00:00:00", "03-04T05:06:07")
    ]
    mixed = [field(Kind.DATE, "dateTime date"), field(Kind.DATE, "dateTime", has_strays=True)]
    assert [values.moment(one).code for one in mixed] == [as_text.code] * 2
    assert (as_text.is_sortable, values.moment(value).is_sortable) == (True, True)
    with pytest.raises(BadInput, match=f"“{'x' * 39}…” is not a date"):
        values.compare_with_period("=", value, "x" * 41)


def test_a_part_that_a_date_lacks_is_null_and_a_day_s_number_takes_the_first():
    text, texts = field(Kind.DATE, "string", has_strays=True), ("1999", "1999-04", "-0044-03-15", "7", "7x")
    found = [results(part(text).code, "string", *texts) for part in (values.year, values.month, values.day)]
    assert found == [
        ["1999", "1999", "-44", "7", None],
        [None, "4", "3", None, None],
        [None, None, "15", None, None],
    ]
    assert results(values.day_number(text).code, "string", *texts[:2]) == ["19990101", "19990401"]
    years = field(Kind.DATE, "gYear")
    assert results(values.day_number(years).code, "gYear", "1999") == ["19990101"]
    assert results(values.month(years).code, "gYear", "1999") == [None]
    assert results(values.year(field(Kind.TEXT, "string")).code, "string", "in 1066 or 1067", "7") == [
        "1066",
        None,
    ]
    assert ["IF(" in values.year(one).code for one in (years, text)] == [False, True]
    assert values.year(field(Kind.DATE, "date dateTime")).code == "YEAR(?v)"
    assert values.year(field(Kind.DATE, "")).code != "YEAR(?v)"


def test_dates_are_compared_by_what_both_have():
    number, day, moment = (
        field(Kind.NUMBER, "integer"),
        field(Kind.DATE, "date"),
        field(Kind.DATE, "dateTime"),
    )
    written = field(Kind.DATE, "string", examples=(literal("2020"), literal("2020-01-01 10:00:00")))
    keys = [values.common_date_key(*pair) for pair in ((day, number), (day, moment), (written, moment))]
    assert keys == [values.year, values.day_number, values.moment]
    others = (
        field(Kind.DATE, "date gYear"),
        field(Kind.DATE, "date", has_strays=True),
        field(Kind.DATE, "string"),
    )
    assert [values.date_order(one) is one for one in (day, *others)] == [True, False, False, False]


def test_a_number_is_cast_only_if_it_may_be_stored_as_something_else():
    casts = [
        field(Kind.NUMBER, "integer double"),
        field(Kind.NUMBER, "integer", has_strays=True),
        field(Kind.NUMBER, "double string"),
        field(Kind.TEXT, ""),
    ]
    assert [values.as_number(one).code.partition("(")[0] for one in casts] == [
        "?v",
        "xsd:decimal",
        "xsd:double",
        "xsd:decimal",
    ]
    with pytest.raises(BadInput, match="A thing is not a number"):
        values.as_number(field(Kind.LINK, ""))
    assert [values.as_text(Value(code, Kind.TEXT)) for code in ('"a"', '"a"@en', '?a = "a"')] == [
        '"a"',
        'STR("a"@en)',
        'STR(?a = "a")',
    ]


@pytest.mark.parametrize(
    ("datatypes", "known", "distinct", "may"),
    [
        ("integer", "1", 9, False),
        ("integer decimal", "1", 1, True),
        ("integer", "1 01", 2, True),
        ("decimal", "1.5 2.5 x", 2, False),
        ("decimal", "1.5 2.5", 3, True),
        ("double", "", 1, True),
    ],
)
def test_whether_a_field_may_spell_a_number_twice(datatypes, known, distinct, may):
    for facts in ({"examples": tuple(map(literal, known.split()))}, {"range": tuple(known.split())}):
        assert (
            values.may_spell_a_number_twice(field(Kind.NUMBER, datatypes, distinct=distinct, **facts).facts)
            == may
        )
