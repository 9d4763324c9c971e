"""Which names and numbers of a sentence its rows support."""

import pytest

from triplescope.agent.answers.claims import Evidence, unsupported
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import iri, literal

LABELS = {"x:1": "Ada Quill", "x:2": "Ben Orr", "x:3": "Zoë Müller-Marsh"}


def rows(*lines):
    cells = [tuple(iri(c) if c in LABELS else literal(str(c)) for c in line) for line in lines]
    return Result("rows", tuple("abc"[: len(lines[0])]), cells)


ADA = rows(["x:1"])
PEOPLE = rows(["x:1", 61], ["x:2", 34], ["x:3", 25])
MANY = rows(*([f"Name {n}"] for n in range(36)))


def wrong(sentence, result, question="Who grows apples in Norway?"):
    return unsupported(sentence, Evidence(result, question, LABELS))


@pytest.mark.parametrize(
    ("sentence", "result"),
    [
        ("Ada Quill grows apples in Norway.", ADA),
        ("The Norwegian grower is Ms. Quill.", ADA),
        ("Only one grower does: Ada Quill's the one.", ADA),
        ("These are the growers.", PEOPLE),
        ("Three growers: Ada Quill (61), Ben Orr (34) and Zoe Muller-Marsh (25).", PEOPLE),
        ("1. Ada Quill 2. Ben Orr, and 1 more.", PEOPLE),
        ("Their average age is 40, and they total 120.", PEOPLE),
        ("There are 36 people.", MANY),
        ("Thirty-six people were found; the first 10 are shown.", MANY),
        ("It costs about 1,200 euros.", rows([1187.5])),
        ("It is 31.33.", rows(["31.333333"])),
        ("It is 2.4 million.", rows([2_412_000])),
        ("That is 12.5%.", rows([0.125])),
        ("It was planted on 2 April 2011.", rows(["2011-04-02"])),
        ("Write to ada@example.org.", rows(["ada@example.org"])),
    ],
)
def test_a_fair_sentence_stands(sentence, result):
    assert wrong(sentence, result) == []


@pytest.mark.parametrize(
    ("sentence", "result", "claims"),
    [
        ("John Smith", ADA, ["John Smith"]),
        ("The grower is John Smith.", ADA, ["John Smith"]),
        ("It is Ada Orr.", PEOPLE, ["Ada Orr"]),
        ("Ada Quill and Karl Berg grow them.", PEOPLE, ["Karl Berg"]),
        ("Ada Quill is 47.", PEOPLE, ["47"]),
        ("10 people", MANY, ["10"]),
        ("There are ten people.", MANY, ["ten"]),
        ("There are 8 suppliers.", rows([36]), ["8"]),
        ("It was planted in June 2011.", rows(["2011-04-02"]), ["June"]),
        ("Write to ben@example.org.", rows(["ada@example.org"]), ["ben@example.org"]),
        ("Yes, she does.", Result("boolean", boolean=False), ["Yes"]),
    ],
)
def test_what_the_rows_do_not_hold_is_named(sentence, result, claims):
    assert wrong(sentence, result) == claims
