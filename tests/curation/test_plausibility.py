"""Faults that are well formed: each is found among sound values, and sound values alone give no finding."""

from collections import Counter
from random import Random

import pytest

from tests.conftest import EX
from triplescope.grounding.curation.audit import outliers, patterns
from triplescope.grounding.curation.audit.operation import audit
from triplescope.grounding.curation.audit.pairs import Point, is_before, misplaced


def drawn(draw, count=200, seed=0):
    chance = Random(seed)
    return [str(draw(chance)) for _ in range(count)]


def series(texts, is_time=False):
    read = outliers.as_year if is_time else outliers.as_number
    return outliers.Series(Counter(texts), {text: read(text) for text in texts}, is_time=is_time)


def day(chance, first=1950, last=2000):
    return f"{chance.randint(first, last)}-{chance.randint(1, 12):02}-{chance.randint(2, 28):02}"


NUMBERS = {
    "height": lambda chance: round(chance.gauss(172, 9)),
    "price": lambda chance: round(chance.lognormvariate(3, 0.8), 2),
    "population": lambda chance: round(1000 * chance.paretovariate(1)),
    "count": lambda chance: int(chance.expovariate(0.3)),
    "temperature": lambda chance: round(chance.gauss(4, 10), 1),
    "elevation": lambda chance: round(chance.expovariate(1 / 400) - 6),
    "rating": lambda chance: chance.randint(1, 5),
    "debt": lambda chance: -round(chance.uniform(200, 900)),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_sound_numbers_seldom_raise_an_alarm(name):
    columns = [series(drawn(NUMBERS[name], count, seed)) for count in (15, 60, 500) for seed in range(40)]
    alarms = [one for one in columns if outliers.far_numbers(one) or outliers.stand_in_numbers(one)]
    assert len(alarms) <= 2


@pytest.mark.parametrize(
    ("name", "odd", "note"),
    [
        ("height", "1.75", "perhaps 100 times too small; most are from 15"),
        ("height", "1750", "perhaps 10 times too large"),
        ("height", "-175", "perhaps the wrong sign"),
        ("height", "69", "far below the others"),
        ("price", "19990", "perhaps 1,000 times too large"),
        ("price", "-19.99", "perhaps the wrong sign"),
        ("temperature", "2150", "far above the others"),
        ("rating", "44", "far above the others; most are from 1 to 5"),
        ("debt", "500", "perhaps the wrong sign"),
    ],
)
def test_an_odd_number_is_named_with_its_likely_cause(name, odd, note):
    found = outliers.far_numbers(series([*drawn(NUMBERS[name]), odd]))
    assert list(found) == [odd] and found[odd].startswith(note), found


def test_the_deep_past_is_no_slip():
    periods = [f"{year:05}" for year in range(-9000, 0, 20)] + ["-40000", "-150000", "-600000", "-2500000"]
    assert outliers.far_dates(series(periods, True)) == {}
    assert list(outliers.far_dates(series([*periods[:-4], "-3000000", "19010"], True))) == [
        "-3000000",
        "19010",
    ]


def test_odd_dates():
    births = drawn(day)
    assert outliers.far_dates(series(births, True)) == {}
    found = outliers.far_dates(series([*births, "2985-03-04", "0197-05-06"], True))
    assert {text: note[:10] for text, note in found.items()} == {
        "2985-03-04": "far after ",
        "0197-05-06": "far before",
    }


@pytest.mark.parametrize(
    ("sound", "extra", "expected"),
    [
        (drawn(day), ["1900-01-01", "9999-12-31"], {"1900-01-01", "9999-12-31"}),
        (drawn(day), ["1970-01-01"], set()),
        (drawn(day), ["1970-01-01"] * 9, {"1970-01-01"}),
        ([f"{year}-01-01" for year in range(1850, 1950)], ["1900-01-01"] * 20, set()),
    ],
)
def test_a_date_that_may_be_real_is_a_placeholder_only_if_it_stands_out(sound, extra, expected):
    assert outliers.stand_in_dates(series(sound + extra, True)).keys() == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("height", {"0", "-1", "9999"}), ("count", {"-1", "9999"}), ("temperature", {"9999"})],
)
def test_a_number_is_a_placeholder_only_where_real_ones_keep_away(name, expected):
    assert outliers.stand_in_numbers(series([*drawn(NUMBERS[name]), "0", "-1", "9999"])).keys() == expected


@pytest.mark.parametrize(
    ("sound", "expected"),
    [
        ([f"Street {n}" for n in range(30)], {"N/A", "none", "NA", "nan", "-"}),
        (["mild", "severe"] * 15, {"N/A", "nan"}),
        ([a + b for a in "ABCDEF" for b in "UVWXYZ"], {"N/A", "none", "-"}),
    ],
)
def test_a_word_is_a_placeholder_unless_it_is_a_category_or_a_code(sound, expected):
    counts = Counter([*sound, "N/A", "none", "NA", "nan", "-"])
    assert patterns.stand_in_texts(counts, are_names=False).keys() == expected


def test_a_pasted_value_is_no_common_name():
    unique = [f"text {n}" for n in range(100)]
    assert list(patterns.pasted_values(Counter(unique + ["copied"] * 6))) == ["copied"]
    names = [f"name {rank}" for rank in range(1, 7) for _ in range(12 // rank)]
    assert patterns.pasted_values(Counter(unique + names)) == {}


@pytest.mark.parametrize(
    ("sound", "odd"),
    [
        ([f"AB-{n:04}" for n in range(100)], "AB0017"),
        ([f"{n:05}" for n in range(1000, 90000, 700)], "1234"),
        ([f"19{n}-03-04" for n in range(10, 99)], "04/03/1950"),
        ([f"INV {n}" for n in range(1, 2000, 9)], "INV 2O1"),
        ([f"{'x' * n}@ships.example" for n in range(1, 60)], "ships.example"),
        ([f"https://ships.example/{'x' * n}" for n in range(60)], "www.ships.example/x"),
        ([f"S{n}" for n in range(100, 1002)], None),
        ([f"Flat {n} of the {'old ' * (n % 3)}house" for n in range(90)] + ["Cellar"], None),
        ([str(n) for n in range(1900, 1960)] + [f"19{n}-03-04" for n in range(10, 60)], None),
    ],
)
def test_patterns(sound, odd):
    assert patterns.pattern_breakers(Counter(sound)) == {}
    assert not odd or list(patterns.pattern_breakers(Counter([*sound, odd]))) == [odd]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("1999", "1999-03-04", False),
        ("1999-02", "1999-03-04", True),
        ("-0300", "-0044-03-15", True),
        ("1999-00-00", "1999-03-04", False),
        ("2020-01-01T23:00:00-05:00", "2020-01-02T01:00:00Z", False),
        ("2020-01-01T08:00:00", "2020-01-01T09:00:00", True),
        ("2020-01-01", "2020-01-01T09:00:00", False),
    ],
)
def test_dates_are_compared_as_far_as_both_are_known(one, other, expected):
    assert is_before(one, other) == expected


def test_coordinates():
    chance = Random(0)
    norway = [Point(chance.uniform(58, 70), chance.uniform(5, 25)) for _ in range(100)]
    odd = [
        Point(10.4, 63.4),
        Point(-63.4, 10.4),
        Point(0, 0),
        Point(163, 10),
        Point(63, 1040),
        Point(40, -74),
    ]
    assert [(index - 100, note.partition(";")[0]) for index, _, note in misplaced(norway + odd)] == [
        (0, "perhaps latitude and longitude are swapped"),
        (1, "perhaps the latitude has the wrong sign"),
        (2, "0, 0 is a placeholder"),
        (3, "a latitude is from -90 to 90"),
        (4, "a longitude is from -180 to 180"),
    ]
    world = [Point(chance.uniform(-60, 80), chance.uniform(0, 360)) for _ in range(200)]
    assert list(misplaced(world)) == []


async def test_values_are_judged_within_their_class_and_unit_and_behind_nodes(graph, graph_of):
    chance = Random(0)
    lines = [
        f":m{n} a :Mouse ; :grams {chance.randint(18, 30)} ."
        f":w{n} a :Whale ; :grams {chance.randint(5, 9)}{n:06} ."
        f":w{n} :size [ rdf:value {1500 + 7 * n} ; s:unitText 'cm' ],"
        f"[ rdf:value {15 + n / 10} ; s:unitText 'm' ] ."
        f':w{n} :seen "{day(chance, 1950, 1970)}"^^xsd:date ; :tagged "{day(chance, 1971, 1990)}"^^xsd:date .'
        for n in range(60)
    ]
    faults = """
        :big a :Mouse ; :grams 7000000 .
        :w1 :size [ rdf:value 16.5 ; s:unitText 'cm' ] .
        :early a :Whale ; :seen "1975-02-02"^^xsd:date ; :tagged "1972-02-02"^^xsd:date .
        :trip :hasBeginning [ :at "2001"^^xsd:gYear ] ; :hasEnd [ :at "1999"^^xsd:gYear ] .
        :pier :where "POINT(63.4 110.4)"^^<http://www.opengis.net/ont/geosparql#wktLiteral> .
    """
    text = "@prefix s: <http://schema.org/> ." + "\n".join(lines)
    assert (await audit(await graph_of(graph(text)))).findings == []
    found = {one.code: one for one in (await audit(await graph_of(graph(text + faults)))).findings}
    assert {
        code: sorted(name.removeprefix(EX) for name in found[code].examples)
        for code in ("outlying-value", "end-before-start", "bad-coordinate")
    } == {"outlying-value": ["big", "w1"], "end-before-start": ["early", "trip"], "bad-coordinate": ["pier"]}


@pytest.mark.parametrize("link", ["skos:exactMatch", "owl:sameAs", "skos:closeMatch"])
async def test_many_things_are_not_the_same_as_one(graph, graph_of, link):
    # The counts thin out by degrees, as those of common names do.
    targets = [*range(60), *(100 + size for size in (70, 18, 10, 6, 4, 2) for _ in range(size))]
    lines = (f":p{n} a :Place ; {link} <http://atlas.example/{to}> ." for n, to in enumerate(targets))
    findings = (await audit(await graph_of(graph("\n".join(lines))))).findings
    counts = [one.count for one in findings if one.code == "pasted-value"]
    assert counts == ([] if link == "skos:closeMatch" else [108])
