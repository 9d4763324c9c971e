"""Faults that show only among close peers: the things of one class and category, or one property's links.

In CIDOC CRM, one class serves for titles, accession numbers and database keys, so the class says too little.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from triplescope.grounding.common.text import site_of
from triplescope.grounding.curation.audit.columns import (
    FEWEST,
    Kind,
    listing,
    read_classes,
    read_columns,
    read_kinds,
    read_literals,
)
from triplescope.grounding.curation.audit.context import Clause, Scan
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabularies import (
    CATEGORIES,
    CONTENTS,
    LABELS,
    REFERENCES,
    UNITS,
    vocabulary_of,
)

_FEWEST_LINKS = 20


def _are_few(count: int, among: int) -> bool:
    return among >= FEWEST and 0 < count <= max(among / 50, 1)


async def unlabelled(scan: Scan) -> list[Clause]:
    if not scan.used(CATEGORIES):
        return []
    literals, members = await scan.shared(read_literals), defaultdict[Kind, list[Term]](list)
    labelled = {subject for name in LABELS if name not in CONTENTS for subject, _ in literals.get(name, ())}
    for subject, kind in (await scan.shared(read_kinds)).items():
        if len(kind) > 1:
            members[kind].append(subject)
    cases: list[Offender] = []
    for subjects in members.values():
        lacking = [subject for subject in subjects if subject not in labelled]
        if _are_few(len(lacking), len(subjects)) and not scan.partial:
            cases += (Offender(subject) for subject in lacking if subject.is_iri)
    return [Clause(pattern, found=cases) for pattern in scan.named("?s", ((one.subject,) for one in cases))]


async def of_another_datatype(scan: Scan) -> list[Clause]:
    """A number among texts, or a text among numbers, in a property that holds any value."""
    if not (scan.used(CONTENTS) and scan.used(CATEGORIES, UNITS)):
        return []
    cases: list[Offender] = []
    for column in await scan.shared(read_columns):
        if column.property in CONTENTS and len(column.kind) > 1:
            is_number, count = Counter(value.is_number for value in column.values).most_common()[-1]
            if _are_few(count, len(column.values)):
                note = "a number among texts" if is_number else "a text among numbers"
                cases += (
                    Offender(subject, iri(column.property), value, note)
                    for subject, value in zip(column.subjects, column.values, strict=True)
                    if value.is_number == is_number
                )
    return listing(scan, cases)


async def leading_nowhere(scan: Scan) -> list[Clause]:
    """Links to what is not described, of a property whose others all lead to something that is."""
    names = []
    for name in scan.used(scan.uses.keys() - {*scan.summary.typing, *REFERENCES}):
        counts = [use.values for _, use in scan.uses[name] if use.values and use.values.basis == "exact"]
        links = scan.kinds(name)[""]
        # A subject with several classes is counted in each.
        if links >= _FEWEST_LINKS and 0 < sum(one.dangling for one in counts) <= max(links / 20, 3):
            names.append(name)
    if not names:
        return []
    pattern = f"{scan.triples(names)} FILTER(isIRI(?value)) FILTER NOT EXISTS {{ ?value ?any ?thing }}"
    rows = await scan.select("?s ?p ?value", pattern)
    lost = Counter(row["p"].value for row in rows)
    cases = [
        Offender(row["s"], row["p"], row["value"])
        for row in rows
        if scan.counts[name := row["p"].value] >= _FEWEST_LINKS and _are_few(lost[name], scan.counts[name])
        if (target := row["value"].value).rstrip("/") != site_of(target)
        if not ((vocabulary := vocabulary_of(target)) and vocabulary.prefix != "obo")
    ]
    sites = {one: site_of(one.value.value) for one in cases if one.value}
    foreign = _without_things(set(sites.values()), await scan.shared(read_classes))
    return listing(scan, [one for one in cases if sites[one] not in foreign])


def _without_things(sites: set[str], things: Iterable[Term]) -> set[str]:
    for thing in things:
        if not sites:
            break
        if thing.is_iri:
            sites.discard(site_of(thing.value))
    return sites
