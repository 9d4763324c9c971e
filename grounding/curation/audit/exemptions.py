"""What an audit is not to report: findings that a curator dismissed, and offenders that a baseline has."""

import json
from pathlib import Path
from typing import NamedTuple

import msgspec

from triplescope.grounding.cards.model import Card, listed, mapping, text_of
from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import read_text
from triplescope.grounding.common.text import well_formed
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import Term, to_ntriples

FORMAT, VERSION = "triplescope-audit", 1
_SECTION = "dismissed_findings"
_MAX_BYTES = 200_000_000


class Dismissal(NamedTuple):
    code: str
    reason: str
    subject: str = ""
    """Empty for the whole finding."""


def dismissals_in(card: Card | None) -> list[Dismissal]:
    if card is None:
        return []
    return [
        Dismissal(
            text_of(e.get("code")),
            text_of(e.get("reason")) or "no reason given",
            card.iri_of(text_of(e.get("subject"))),
        )
        for e in map(mapping, listed(card.document.get(_SECTION)))
    ]


def with_dismissal(card: Card, new: Dismissal) -> Card:
    if not (reason := " ".join(well_formed(new.reason).split())):
        raise BadInput("A dismissal needs its reason. Write why this is no fault.")
    entry = {"code": new.code, **({"subject": new.subject} if new.subject else {}), "reason": reason}
    others = [e for e, old in _entries(card) if (old.code, old.subject) != (new.code, new.subject)]
    return card.changed(**{_SECTION: [*others, entry]})


def without_dismissal(card: Card, code: str, subject: str = "") -> Card:
    """Removes one dismissal from the card; with no subject, every dismissal of that code."""
    kept = [e for e, old in _entries(card) if old.code != code or subject not in ("", old.subject)]
    if len(kept) == len(dismissals_in(card)):
        raise BadInput(
            f"The card has no such dismissal of {code}. `triplescope audit` lists those that it has."
        )
    return card.changed(**{_SECTION: kept}).without_empty(_SECTION)


def _entries(card: Card) -> list[tuple[object, Dismissal]]:
    return list(zip(listed(card.document.get(_SECTION)), dismissals_in(card), strict=True))


def offender_fingerprint(offender: Offender) -> str:
    """A hash that identifies an offender across versions of a graph. Blank node labels play no part."""

    def text(term: Term | None) -> str:
        return "" if term is None or term.kind == "bnode" else to_ntriples(term)

    # Where there is no value, the note tells apart what is missing, but its figures may change.
    note = "" if offender.value else "".join(c for c in offender.note if c.isalpha())
    return digest(
        offender.owner or text(offender.subject), text(offender.property), text(offender.value), note
    )[:12]


class _Finding(msgspec.Struct):
    code: str
    examples: list[str] = []


class _Saved(msgspec.Struct):
    findings: list[_Finding]
    fingerprints: dict[str, list[str]] | None = None
    version: int = VERSION


def read_baseline(path: Path) -> dict[str, set[str]]:
    """By code, the fingerprints of known offenders; or, from a file that has none, the examples' IRIs."""
    advice = "Make one with `triplescope audit -o baseline.json`."
    try:
        saved = msgspec.convert(json.loads(read_text(path, max_bytes=_MAX_BYTES)), _Saved)
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: it is not JSON. {advice}") from None
    except (msgspec.ValidationError, RecursionError) as error:
        raise BadInput(f"{path} is not an audit's JSON ({error}). {advice}") from None
    if saved.version > VERSION:
        raise BadInput(f"{path} was written by a later Triplescope. Upgrade, or make the baseline again.")
    if saved.fingerprints is None:
        return {finding.code: set(finding.examples) for finding in saved.findings}
    return {code: set(known) for code, known in saved.fingerprints.items()}
