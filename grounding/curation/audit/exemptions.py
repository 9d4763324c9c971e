"""What an audit is not to report: findings that a curator dismissed, and offenders that a baseline has."""

import json
from collections.abc import Callable, Iterable
from itertools import product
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
_SCOPE_KEYS = ("subject", "property", "class")
_MAX_BYTES = 200_000_000


class Dismissal(NamedTuple):
    """It covers the cases that match each field which is not empty."""

    code: str
    reason: str = ""
    subject: str = ""
    property: str = ""
    class_iri: str = ""


def dismissals_in(card: Card | None) -> list[Dismissal]:
    if card is None:
        return []
    return [
        Dismissal(
            text_of(e.get("code")),
            text_of(e.get("reason")) or "no reason given",
            *(card.iri_of(text_of(e.get(key))) for key in _SCOPE_KEYS),
        )
        for e in map(mapping, listed(card.document.get(_SECTION)))
    ]


def reason_finder(dismissals: Iterable[Dismissal], code: str) -> Callable[[str, Offender], str]:
    """Gives why a case of a named subject is dismissed, or "". The narrowest dismissal counts."""
    reasons = {one[2:]: one.reason for one in dismissals if one.code == code}

    def reason(subject: str, case: Offender) -> str:
        scopes = product(*((name, "") for name in (subject, *case.group))) if reasons else ()
        return next((reasons[scope] for scope in scopes if scope in reasons), "")

    return reason


def with_dismissal(card: Card, new: Dismissal) -> Card:
    if not (reason := " ".join(well_formed(new.reason).split())):
        raise BadInput("A dismissal needs its reason. Write why this is no fault.")
    scope = {key: name for key, name in zip(_SCOPE_KEYS, new[2:], strict=True) if name}
    others = [e for e, old in _entries(card) if old._replace(reason=new.reason) != new]
    return card.changed(**{_SECTION: [*others, {"code": new.code, **scope, "reason": reason}]})


def without_dismissal(card: Card, like: Dismissal) -> Card:
    """Removes the dismissals that match each field of `like` which is not empty."""
    kept = [
        entry
        for entry, old in _entries(card)
        if any(wanted not in ("", found) for wanted, found in zip(like, old, strict=True))
    ]
    if len(kept) == len(dismissals_in(card)):
        raise BadInput(
            f"The card has no such dismissal of {like.code}. `triplescope audit` lists those that it has."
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
