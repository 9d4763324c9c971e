"""A curator's verdicts on pairs, which the card keeps, and the links that they make."""

from typing import Literal

from triplescope.grounding.cards.model import Card, listed, mapping, text_of, texts
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.model import Verdict

SECTION = "duplicate_decisions"
Decisions = dict[frozenset[str], Literal["same", "different"]]


def _pair_in(entry: object, card: Card) -> frozenset[str]:
    return frozenset(map(card.iri_of, texts(mapping(entry).get("pair"))))


def decisions_in(card: Card | None) -> Decisions:
    found: Decisions = {}
    for entry in listed(card.document.get(SECTION)) if card else ():
        assert card
        pair, verdict = _pair_in(entry, card), text_of(mapping(entry).get("verdict"))
        if len(pair) != 2 or verdict not in ("same", "different"):
            raise BadInput(
                f"The card's {SECTION} has “{one_line(text_of(entry), 120)}”. "
                "Give each a pair of two IRIs, and the verdict same or different."
            )
        found[pair] = "same" if verdict == "same" else "different"
    return found


def with_decision(card: Card, left: str, right: str, verdict: Verdict) -> Card:
    """An empty verdict takes back the one that the card has."""
    pair, entries = frozenset((left, right)), listed(card.document.get(SECTION))
    if len(pair) < 2:
        raise BadInput("Those are one IRI. Name the two resources of a pair.")
    others = [entry for entry in entries if _pair_in(entry, card) != pair]
    if not verdict and len(others) == len(entries):
        raise BadInput("The card has no verdict on that pair. `triplescope duplicates` lists those it has.")
    if verdict:
        others.append({"pair": sorted(pair), "verdict": verdict})
    changed = card.changed(**{SECTION: others}).without_empty(SECTION)
    if verdict and (clash := _clash(decisions_in(changed), left)):
        one, other = (one_line(name, 200) for name in sorted(clash))
        raise BadInput(
            f"That would make <{one}> and <{other}> both the same and different. Undo a verdict first."
        )
    return changed


def _clash(decisions: Decisions, start: str) -> frozenset[str] | None:
    """A pair that is said to differ, though a chain of "same" joins both to `start`."""
    same, joined = [pair for pair, verdict in decisions.items() if verdict == "same"], {start}
    while more := {name for pair in same if pair & joined for name in pair} - joined:
        joined |= more
    return next((pair for pair, verdict in decisions.items() if verdict != "same" and pair <= joined), None)
