"""Checks on the classes and properties that a graph uses, and on its links."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import site_of, split_iri
from triplescope.grounding.curation.audit import peers
from triplescope.grounding.curation.audit.context import (
    Check,
    Clause,
    Scan,
    check,
    datatype_counts,
    id_space,
)
from triplescope.grounding.curation.audit.ontology import PROPERTY_KINDS, Place, place_after
from triplescope.grounding.curation.audit.spelling import nearest, slips
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import PropertyUse
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, quoted
from triplescope.grounding.model.vocabularies import (
    EDITORIAL,
    INVERSES,
    NARROWER,
    PARENTS,
    REFERENCES,
    SYMMETRIC,
    VOCABULARIES,
    Vocabulary,
    is_defined,
    vocabulary_of,
    wikibase_predicate,
)
from triplescope.grounding.model.vocabulary import LANG_STRING, OWL, RDF_TYPE, RDFS, SKOS

CHECKS: list[Check] = []
_OUTWARD = frozenset({*REFERENCES, *EDITORIAL})
_NEARLY_ALL = 0.98
_MANY = 30


def _loosely(namespace: str) -> str:
    return re.sub(r"^https?://(www\.)?|[/#]$", "", namespace).casefold()


_CLOSED = {_loosely(v.namespaces[0]): v for v in VOCABULARIES.values() if v.terms}


_Meaning = tuple[str, bool]
"""The term that was meant, or "", and whether that is certain."""


def _proper_vocabulary(term: str) -> Vocabulary | None:
    """The vocabulary of which this is a misspelt term, in its name or in its namespace."""
    namespace, name = split_iri(term)
    if vocabulary := vocabulary_of(term):
        return vocabulary if is_defined(term) is False and namespace in vocabulary.namespaces else None
    vocabulary = _CLOSED.get(_loosely(namespace))
    return vocabulary if vocabulary and name in vocabulary.terms.split() else None


@lru_cache(maxsize=1024)
def _meant_by(term: str, place: Place) -> _Meaning:
    if not (vocabulary := _proper_vocabulary(term)):
        return "", False
    namespace, name = split_iri(term)
    # In these vocabularies, a class has a capital and a property has none.
    fitting = [n for n in vocabulary.terms.split() if not place or n[0].isupper() == (place == "class")]
    near, is_sure = nearest(name, fitting)
    # A name that is right in a sister vocabulary, as with owl:Datatype for rdfs:Datatype.
    sisters = (v.namespaces[0] + name for v in _CLOSED.values() if name in v.terms.split())
    if not is_sure and (elsewhere := next(sisters, "")):
        return elsewhere, False
    namespace = namespace if namespace in vocabulary.namespaces else vocabulary.namespaces[0]
    return near and namespace + near, is_sure


def _uses_of(scan: Scan, terms: Collection[str], meant_by: Callable[[str, Place], _Meaning]) -> list[Clause]:
    """Each triple that has one of these terms as its property, its value or its datatype."""

    def with_fix(offender: Offender) -> Offender:
        value, name = offender.value or iri(""), offender.property.value if offender.property else ""
        culprit = name if name in terms else value.value if value.is_iri else value.datatype
        offender = replace(offender, culprit=culprit)
        if name in terms:
            meant, is_sure = meant_by(name, "property")
            found = replace(offender, other=iri(meant), fix="property")
        elif value.is_iri:
            meant, is_sure = meant_by(value.value, place_after(name))
            found = replace(offender, other=iri(meant), fix="value")
        else:
            meant, is_sure = meant_by(value.datatype, "")
            is_sure = is_sure and meant != LANG_STRING  # It would need a language.
            found = replace(offender, other=replace(value, datatype=meant), fix="value")
        if not meant:
            return offender
        return replace(found, note="should be") if is_sure else replace(found, note="perhaps", fix="")

    properties = scan.used(terms)
    datatypes = [term for term in terms if scan.with_datatype(term)]
    values = [term for term in terms if term not in (*properties, *datatypes) or term in scan.classes]
    patterns = [
        properties and scan.triples(properties),
        values and f"VALUES ?value {{ {scan.listed(values, ' ')} }} ?s ?p ?value .",
        datatypes
        and (
            f"{scan.triples(scan.with_datatype(*datatypes))} FILTER(DATATYPE(?value) IN "
            f"({scan.listed(datatypes)}))"
        ),
    ]
    return [Clause(pattern, with_fix=with_fix) for pattern in patterns if isinstance(pattern, str)]


async def _undescribed(scan: Scan) -> list[tuple[str, str, int]]:
    """Dangling links as (property, target, count). A target dangles if it is the subject of no triple."""
    names = [
        name
        for name, uses in scan.uses.items()
        if any(
            datatype_counts(use)[""]
            and not (use.values and use.values.basis == "exact" and not use.values.dangling)
            for _, use in uses
        )
    ]
    if not (names := [name for name in names if name not in _OUTWARD]):
        return []
    pattern = f"{scan.triples(names)} FILTER(isIRI(?value)) FILTER NOT EXISTS {{ ?value ?any ?thing }}"
    rows = await scan.select("?p ?value (COUNT(*) AS ?n)", pattern, "GROUP BY ?p ?value")
    return [(row["p"].value, row["value"].value, as_count(row["n"])) for row in rows]


@check(
    CHECKS,
    "misspelt-term",
    "error",
    "Terms that their vocabulary does not have",
    "No tool or query that knows the vocabulary will see these triples.",
)
async def misspelt_terms(scan: Scan) -> list[Clause]:
    datatypes = (datatype for name in scan.counts for datatype in scan.kinds(name))
    values = (value for _, value, _ in await _undescribed(scan))
    terms = filter(is_writable_iri, dict.fromkeys([*scan.counts, *scan.classes, *datatypes, *values]))
    return _uses_of(scan, dict.fromkeys(filter(_proper_vocabulary, terms)), _meant_by)


@check(
    CHECKS,
    "near-duplicate-terms",
    "warning",
    "Classes and properties that look like a slip for another",
    "A query that uses the right term misses these triples.",
)
async def near_duplicate_terms(scan: Scan) -> list[Clause]:
    class_counts = {name: entry.count for name, entry in scan.classes.items()}
    kinds = list(PROPERTY_KINDS)
    kinds += [OWL + "Class", RDFS + "Class", RDF_TYPE.removesuffix("type") + "Property"]
    declared = set[str]()
    if kinds := [kind for kind in kinds if kind in scan.classes]:
        pattern = f"VALUES ?kind {{ {scan.listed(kinds, ' ')} }} ?s a ?kind FILTER(isIRI(?s))"
        declared = {row["s"].value for row in await scan.select("?s", pattern)}
    meant: dict[str, str] = {}
    for counts in (scan.counts, class_counts):
        suspects = [
            t for t in counts if t not in declared and is_defined(t) is None and not _proper_vocabulary(t)
        ]
        others = [*counts, *sorted(declared - scan.counts.keys() - class_counts.keys())]
        for term, other in _alike(suspects, others):
            if other in declared or counts.get(other, 0) >= 3 * counts[term]:
                meant.setdefault(term, other)
    return _uses_of(scan, meant, lambda term, place: (meant[term], False))


def _by_namespace(terms: Iterable[str]) -> defaultdict[str, dict[str, list[str]]]:
    """The terms by their loosely spelt namespace, and then by their local name."""
    spaces: defaultdict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for term in terms:
        namespace, name = split_iri(term)
        spaces[_loosely(namespace)][name].append(term)
    return spaces


def _alike(suspects: Iterable[str], others: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs each suspect with the terms of its namespace whose names differ only by case or a typo."""
    spaces = _by_namespace(others)
    for space, by_name in _by_namespace(suspects).items():
        known: defaultdict[tuple[bool, str], list[str]] = defaultdict(list)
        for name, terms in spaces[space].items():
            known[name[:1].isupper(), normalized_name(name)] += terms
        for name, terms in by_name.items():
            # A property is often named for its class, with a small letter.
            same = (
                known[name[:1].isupper(), normalized_name(name)]
                if not name[-1:].isdigit()
                else spaces[space][name]
            )
            yield from ((term, other) for term in terms for other in same if other != term)
        for name, near in slips(by_name, spaces[space]):
            if _capitals(name) == _capitals(near):  # GSSA and GSSP are two abbreviations.
                yield from ((term, spaces[space][near][0]) for term in by_name[name])


def _capitals(name: str) -> list[str]:
    return re.findall("[A-Z]{3,}", name)


@check(
    CHECKS,
    "dangling-links",
    "warning",
    "Links to something of the graph's own that it does not describe",
    "The target was probably deleted, renamed or mistyped, and a join through the link finds nothing.",
)
async def dangling_links(scan: Scan) -> list[Clause]:
    lost: defaultdict[str, defaultdict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for name, value, count in await _undescribed(scan):
        is_a_site = bool(re.fullmatch(r"\w+://[^/]*/?", value))
        if (
            is_defined(value) is None
            and not _proper_vocabulary(value)
            and is_writable_iri(value)
            and not is_a_site
        ):
            lost[id_space(value)][name][value] = count
    spaces = sorted(lost, key=lambda space: -sum(map(len, lost[space].values())))
    described = await _described_in(scan, spaces)
    clauses = []
    for space in (space for space in spaces if described[space]):
        missing = {value for values in lost[space].values() for value in values}
        # A namespace that the graph mostly points into, and only here and there describes, is someone else's.
        is_whole = len(missing) <= max(described[space] / 20, 1)
        names = [
            name
            for name, values in lost[space].items()
            if not wikibase_predicate(name) or is_whole
            if len(missing) <= described[space]
            and (2 * values.total() <= scan.counts[name] or (is_whole and _is_inward(name)))
        ]
        if names:
            pattern = (
                f"{scan.triples(names)}\nFILTER(isIRI(?value) && STRSTARTS(STR(?value), {quoted(space)}) "
                f'&& !REGEX(SUBSTR(STR(?value), {len(space) + 1}), "[/#]."))\n'
                "FILTER NOT EXISTS { ?value ?any ?thing }"
            )
            clauses.append(Clause(pattern))
    return clauses + await peers.leading_nowhere(scan)


def _is_inward(name: str) -> bool:
    return (
        name in (*PARENTS, *NARROWER)
        or not (vocabulary := vocabulary_of(name))
        or not vocabulary.is_machinery
    )


async def _described_in(scan: Scan, spaces: list[str]) -> Counter[str]:
    """How many subjects each of these namespaces has, unless it is on a site that the graph only links to."""
    if not spaces:
        return Counter()
    obo = re.escape(VOCABULARIES["obo"].namespaces[0])
    space = f'REPLACE(?stem, {quoted(f"^({obo}[^_/#]+_|.*[/#]|.*:)[^/#]+[/#]?$")}, "$1")'
    subjects = "{ SELECT ?s (COUNT(*) AS ?said) { ?s ?p ?o } GROUP BY ?s } FILTER(isIRI(?s))"
    # That expression is slow, so the IRIs that differ only in their last word are counted together first.
    stems = (
        "{ SELECT ?stem (COUNT(*) AS ?alike) (SUM(?said) AS ?stated) "
        f'{{ {subjects} BIND(REPLACE(STR(?s), "[^/#:_]+$", "x") AS ?stem) }} GROUP BY ?stem }}'
    )
    rows = await scan.select(
        "?space (SUM(?alike) AS ?n) (SUM(?stated) AS ?triples)",
        f"{stems} BIND({space} AS ?space)",
        "GROUP BY ?space",
    )
    described, said = Counter[str](), Counter[str]()
    for row in (row for row in rows if "space" in row):
        described[row["space"].value] = as_count(row["n"])
        said[site_of(row["space"].value)] += as_count(row["triples"])
    # The graph's sites: the one that it says most of, those of its terms, and any on which links start.
    sites = {site for site, _ in said.most_common(1)}
    sites |= {site_of(term) for term in (*scan.counts, *scan.classes) if not vocabulary_of(term)}
    for site in sorted({site_of(space) for space in spaces if described[space]} - sites):
        unlinked = f"FILTER(STRSTARTS(STR(?s), {quoted(site)})) FILTER NOT EXISTS {{ ?holder ?link ?s }}"
        if await scan.select("?s", f"{subjects} {unlinked}", "LIMIT 1"):
            sites.add(site)
    return Counter({space: described[space] for space in spaces if site_of(space) in sites})


@check(
    CHECKS,
    "missing-inverse",
    "warning",
    "Links that lack their reverse, in a graph that states both",
    "A reader who comes from the other end does not find them.",
)
async def missing_inverses(scan: Scan) -> list[Clause]:
    declared = await scan.pairs([OWL + "inverseOf"])
    inverses = {p: p for p in SYMMETRIC if p == SKOS + "related"} | INVERSES
    inverses |= dict(declared) | {b: a for a, b in declared}
    clauses = []
    for name in scan.used(inverses):
        if (inverse := inverses[name]) not in scan.counts:
            continue
        lacks = f"?value {scan.iri(inverse)} ?s"
        both = await scan.select("(COUNT(*) AS ?n)", f"?s {scan.iri(name)} ?value . {lacks}")
        # SKOS tools seldom infer the reverse. Elsewhere it is usual to state whichever is handy.
        share = 0.2 if name.startswith(SKOS) else 0.9
        if share * scan.counts[name] <= as_count(both[0].get("n") if both else None) < scan.counts[name]:

            def with_fix(offender: Offender, reverse: Term = iri(inverse)) -> Offender:  # noqa: B008
                is_named = offender.subject.is_iri and offender.value and offender.value.is_iri
                return replace(offender, other=reverse, fix="inverse" if is_named else "")

            pattern = (
                f"{scan.triples([name])} FILTER EXISTS {{ ?value ?any ?thing }} FILTER NOT EXISTS {{ "
                f"{lacks} }}"
            )
            clauses.append(Clause(pattern, "which has no way back by", with_fix))
    return clauses


def _few(count: int, among: int) -> bool:
    return among >= _MANY and 0 < count <= max((1 - _NEARLY_ALL) * among, 1)


@check(
    CHECKS,
    "missing-value",
    "hint",
    "Instances that lack what nearly all of their class have",
    "A query that asks for the property drops them from its rows.",
)
async def missing_values(scan: Scan) -> list[Clause]:
    clauses, children = [], scan.path([SKOS + "narrower"], [SKOS + "broader"])
    for entry in scan.data_classes:
        for use in entry.properties or ():
            is_elsewhere = use.iri in (*scan.summary.naming, *PARENTS) or wikibase_predicate(use.iri)
            if (
                use.basis == "exact"
                and _few(entry.count - use.holders, entry.count)
                and not is_elsewhere
                and use.iri in scan.counts
            ):
                name = scan.iri(use.iri)
                pattern = (
                    f"?s {scan.is_a} {scan.iri(entry.iri)} FILTER NOT EXISTS {{ ?s {name} ?any }}"
                    f"{scan.is_current()} BIND({name} AS ?p)"
                )
                # A heading need not have what the concepts under it have.
                if entry.iri == SKOS + "Concept" and use.iri != SKOS + "inScheme" and children:
                    pattern += f" FILTER NOT EXISTS {{ ?s {children} ?child }}"
                clauses.append(Clause(pattern, f"missing; {use.holders:,} of {entry.count:,} have it"))
    return clauses


@check(
    CHECKS,
    "repeated-value",
    "hint",
    "Instances with several values where nearly all of their class have one",
    "Each extra value doubles the instance's rows, and so its share of a sum.",
)
async def repeated_values(scan: Scan) -> list[Clause]:
    clauses = []
    many_valued = {*scan.summary.naming, *PARENTS, *NARROWER, *_OUTWARD}
    for entry in scan.data_classes:
        for use in entry.properties or ():
            is_few = use.basis == "exact" and use.repeaters <= 3 and _few(use.repeaters, use.holders)
            is_few = is_few and not _leads_to_parts(scan, use)
            if is_few and use.iri in scan.counts and use.iri not in many_valued and len(use.languages) < 2:
                pattern = (
                    f"?s {scan.is_a} {scan.iri(entry.iri)} . {scan.triples([use.iri])}\n"
                    "FILTER EXISTS { ?s ?p ?second FILTER(!sameTerm(?second, ?value)) }"
                )
                clauses.append(Clause(pattern))
    return clauses


def _leads_to_parts(scan: Scan, use: PropertyUse) -> bool:
    """Whether its values are blank nodes. A second one is written out on purpose, as a second edition is."""
    kinds = (scan.classes.get(target.iri) for target in use.targets if target.kind == "class")
    return any(t.kind == "blank" for t in use.targets) or any(kind and not kind.pattern for kind in kinds)
