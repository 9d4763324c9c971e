"""Putting findings and their cases in the order in which a curator should read them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, groupby, zip_longest

from msgspec.structs import replace

from triplescope.grounding.common.errors import SourceError
from triplescope.grounding.curation.audit.columns import read_classes
from triplescope.grounding.curation.audit.context import Scan
from triplescope.grounding.curation.model import SEVERITIES, AuditFinding, CaseGroup, Offender
from triplescope.grounding.model.terms import to_ntriples

_FEWEST_GROUPED = 20
_HABIT = 100
"""So many cases are a habit of the data's makers, and no slips."""


async def with_classes(offenders: Sequence[Offender], scan: Scan) -> Sequence[Offender]:
    try:
        classes = await scan.shared(read_classes) if offenders else {}
    except SourceError:
        return offenders
    return [replace(one, class_iri=classes.get(one.subject, "")) for one in offenders]


def rarest_first(offenders: Iterable[Offender]) -> list[Offender]:
    """The rarest kind first: it is the likeliest to be news, and must not be lost behind a long list."""
    found = list(dict.fromkeys(offenders))
    sizes = Counter((offender.property, offender.note) for offender in found)

    def rank(one: Offender) -> tuple[object, ...]:
        terms = (to_ntriples(term) if term else "" for term in (one.property, one.subject, one.value))
        return sizes[one.property, one.note], one.note, *terms

    return sorted(found, key=rank)


def grouped(offenders: list[Offender]) -> tuple[list[Offender], list[CaseGroup]]:
    """The groups of a long finding, largest first; and its cases, taken from each group in turn.

    So wherever the cases are cut short, every group keeps some.
    """
    members: defaultdict[tuple[str, str], list[Offender]] = defaultdict(list)
    for one in offenders:
        members[one.group].append(one)
    if len(offenders) < max(_FEWEST_GROUPED, 3 * len(members)) or len(members) < 2:
        return offenders, []
    keys = sorted(members, key=lambda key: (-len(members[key]), key))
    by_subject = ([list(run) for _, run in groupby(members[key], lambda one: one.subject)] for key in keys)
    in_turn = [one for run in chain(*zip_longest(*by_subject, fillvalue=[])) for one in run]
    return in_turn, [CaseGroup(*key, len(members[key])) for key in keys]


def usefulness(finding: AuditFinding) -> tuple[object, ...]:
    """A sort key. Within a severity, slips come before habits, and what is wrong before what is missing."""
    is_missing = not any(one.value for one in finding.offenders)
    return SEVERITIES.index(finding.severity), finding.count > _HABIT, is_missing, finding.count
