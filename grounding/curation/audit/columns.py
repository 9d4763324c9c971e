"""The graph's literals as columns: one property's values on things of one kind. They are read once."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import CODE_BEFORE_WORDS, is_opaque, local_name
from triplescope.grounding.curation.audit.context import MAX_LISTED, Clause, Scan
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import Term, iri, is_writable_iri
from triplescope.grounding.model.vocabularies import CATEGORIES, CONTENTS, STRUCTURE, UNITS, VOCABULARIES
from triplescope.grounding.model.vocabulary import OWL, RDFS

FEWEST = 12
"""Fewer values than this do not show what is usual."""
_ANYTHING = (OWL + "Thing", OWL + "NamedIndividual", RDFS + "Resource")
_SETTINGS = (*VOCABULARIES["sh"].namespaces, *VOCABULARIES["csvw"].namespaces)
_REMOTE_BATCHES, _LOCAL_BATCHES = (9_000, 30), (490_000, 4)
"""The rows of one request, and the number of requests. All that is read stays in memory."""
Links = dict[str, list[tuple[Term, Term]]]
"""For each property, its subjects and values."""
Kind = tuple[str, ...]
"""A class, and then any units and categories. The height and the weight of a thing are of two kinds."""


@dataclass
class Column:
    property: str
    kind: Kind
    """Empty for the pool of all kinds that have too few values for a column of their own."""
    subjects: list[Term] = field(default_factory=list)
    values: list[Term] = field(default_factory=list)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter([value.value for value in self.values])

    @cached_property
    def datatype(self) -> str:
        """The commonest; empty for text."""
        return Counter([value.datatype for value in self.values]).most_common(1)[0][0]

    def cases(self, notes: dict[str, str]) -> list[Offender]:
        """An offender for each value whose text has a note."""
        if not notes:
            return []
        return [
            Offender(subject, iri(self.property), value, notes[value.value])
            for subject, value in zip(self.subjects, self.values, strict=True)
            if value.value in notes
        ]


async def links_of(scan: Scan, properties: Collection[str], test: str = "") -> Links:
    """The triples of these properties that pass the filter `test`."""
    found: Links = defaultdict(list)
    for batch in _batches(scan, properties):
        if len(batch) > 1:
            for subject, name, value in await scan.rows("?s ?p ?value", f"{scan.triples(batch)} {test}"):
                found[name.value].append((subject, value))
        elif pairs := list(await scan.rows("?s ?value", f"?s {scan.iri(batch[0])} ?value . {test}")):
            found[batch[0]] = pairs  # A third less to read, for what is often the largest property.
    return found


def _batches(scan: Scan, properties: Collection[str]) -> list[list[str]]:
    """A reply has a limit of rows, so a large graph is asked for a few properties at a time."""
    most_rows, most_requests = _REMOTE_BATCHES if scan.is_remote else _LOCAL_BATCHES
    batches: list[list[str]] = []
    rows = 0
    for name in sorted(properties, key=lambda name: scan.counts[name]):
        rows += scan.counts[name]
        if rows > most_rows or not batches:
            batches.append([])
            rows = scan.counts[name]
        batches[-1].append(name)
    if left := sum(map(len, batches[most_requests:])):
        scan.partial = f"of the largest properties, {left:,} could not be read"
    return batches[:most_requests]


def main_classes(scan: Scan, typings: Iterable[tuple[Term, Term]]) -> dict[Term, str]:
    """Each subject's most specific class, which is taken to be its smallest."""
    ranked = sorted(scan.classes, key=lambda name: (name in _ANYTHING, scan.classes[name].count, name))
    ranks = {name: rank for rank, name in enumerate(ranked)}
    best: dict[Term, str] = {}
    for subject, kind in typings:
        if (name := kind.value) in ranks and ranks[name] < ranks[best.setdefault(subject, name)]:
            best[subject] = name
    return best


async def _about_subjects(scan: Scan, properties: Iterable[str]) -> list[tuple[Term, Term]]:
    # An endpoint may label its blank nodes anew in each reply.
    found = await links_of(scan, scan.used(properties), "FILTER(isIRI(?s))" if scan.is_remote else "")
    return list(chain.from_iterable(found.values()))


async def read_classes(scan: Scan) -> dict[Term, str]:
    return main_classes(scan, await _about_subjects(scan, scan.summary.typing))


async def read_kinds(scan: Scan) -> dict[Term, Kind]:
    classes, alone = await scan.shared(read_classes), {name: (name,) for name in scan.classes}
    kinds: dict[Term, Kind] = dict(zip(classes, map(alone.__getitem__, classes.values()), strict=True))
    qualifiers = await _about_subjects(scan, (*UNITS, *CATEGORIES))
    for subject, value in sorted(qualifiers, key=lambda pair: pair[1].value):
        if value.kind != "bnode":
            kinds[subject] = (*kinds.get(subject, ("",)), value.value)
    return kinds


async def read_literals(scan: Scan) -> Links:
    names = [
        name
        for name in scan.counts
        if scan.kinds(name).keys() - {""} and name not in STRUCTURE and not name.startswith(_SETTINGS)
    ]
    return await links_of(scan, names, "FILTER(isLiteral(?value))")


async def read_columns(scan: Scan) -> list[Column]:
    columns = as_columns(await scan.shared(read_literals), await scan.shared(read_kinds))
    return await asyncio.to_thread(list, columns)


def as_columns(links: Links, kinds: dict[Term, Kind]) -> Iterator[Column]:
    for name, pairs in sorted(links.items()):
        by_kind: defaultdict[Kind, list[tuple[Term, Term]]] = defaultdict(list)
        for pair in pairs:
            by_kind[kinds.get(pair[0], ("",))].append(pair)
        pool = [pair for few in by_kind.values() if len(few) < FEWEST for pair in few]
        for kind, rows in (*(item for item in by_kind.items() if len(item[1]) >= FEWEST), ((), pool)):
            if rows:
                yield Column(name, kind, [row[0] for row in rows], [row[1] for row in rows])


def is_comparable(column: Column) -> bool:
    """Whether its values are of one sort. Those of `rdf:value` need a unit or a category to say so."""
    return len(column.values) >= FEWEST and (column.property not in CONTENTS or len(column.kind) > 1)


def property_words(scan: Scan) -> dict[str, list[str]]:
    """The words of each property's name; or of its label, if the name is a code."""
    return {
        entry.iri: words(
            entry.label if is_opaque(entry.iri) else CODE_BEFORE_WORDS.sub("", local_name(entry.iri))
        )
        for entry in scan.summary.properties
    }


def listing(scan: Scan, cases: Sequence[Offender]) -> list[Clause]:
    """A clause for offenders found in Python. Its pattern names them if it can, or else their values."""
    by_name = [one for one in cases if is_writable_iri(one.subject.value) and len(cases) <= MAX_LISTED]
    named = set(by_name)
    rest = [one for one in cases if one not in named]
    is_blank = " FILTER(isBlank(?s))" if all(one.subject.kind == "bnode" for one in rest) else ""
    partial = scan.partial
    patterns = [
        *scan.named("?s ?p ?value", _triples(by_name), "?s ?p ?value ."),
        *scan.named("?p ?value", (triple[1:] for triple in _triples(rest)), f"?s ?p ?value .{is_blank}"),
    ]
    scan.partial = partial  # The query may be cut short, but the cases are not.
    if len(patterns) > 1:
        patterns = [" UNION ".join(f"{{ {pattern} }}" for pattern in patterns)]
    return [Clause(pattern, found=cases) for pattern in patterns]


def _triples(cases: Iterable[Offender]) -> list[tuple[Term, Term, Term]]:
    return [(one.subject, one.property, one.value) for one in cases if one.property and one.value]
