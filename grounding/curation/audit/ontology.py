"""Checks on an ontology's terms, and on whether the data keeps to what they declare."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from triplescope.grounding.curation.audit.context import Check, Clause, Hierarchy, Probe, check, id_space
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import iri, is_writable_iri, quoted
from triplescope.grounding.model.vocabularies import (
    CLASS_KINDS,
    DEFINITIONS,
    EDITORIAL,
    LABELS,
    LICENCES,
    REFERENCES,
    REPLACED_BY,
    SYMMETRIC,
    is_defined,
    vocabulary_of,
)
from triplescope.grounding.model.vocabulary import (
    DCTERMS,
    INTEGER_SUBTYPES,
    LANG_STRING,
    NUMERIC_TYPES,
    OWL,
    RDF,
    RDFS,
    SKOS,
    XSD,
    XSD_STRING,
)

CHECKS: list[Check] = []
_PROPERTY_KINDS = tuple(OWL + f"{kind}Property" for kind in ("Object", "Datatype", "Annotation"))
TERM_KINDS = (*CLASS_KINDS, RDF + "Property", *_PROPERTY_KINDS)
_ANYTHING = (OWL + "Thing", RDFS + "Resource")
_LITERALS = (RDFS + "Literal", RDF + "PlainLiteral", LANG_STRING)


def of_kinds(probe: Probe, kinds: Iterable[str]) -> str:
    """The pattern for instances of any of these classes; empty if the graph has none of them."""
    present = [kind for kind in kinds if kind in probe.classes]
    if len(present) == 1:
        return f"?s {probe.is_a} {probe.iri(present[0])} ."
    return f"VALUES ?class {{ {probe.listed(present, ' ')} }} ?s {probe.is_a} ?class ." if present else ""


async def lacking(probe: Probe, properties: Sequence[str], usual_share: float) -> list[Clause]:
    """Terms with none of these properties: the ontology's own, and those of a namespace where most have one.

    A term of another ontology is often declared and no more.
    """
    if not (among := of_kinds(probe, TERM_KINDS)):
        return []
    has = f"?s {probe.path(properties) or probe.iri(properties[0])} ?any"
    pattern = f"{among} FILTER(isIRI(?s)){probe.is_current()}"
    terms = Counter(
        id_space(row["s"].value)
        for row in await probe.select("?s", pattern)
        if is_defined(row["s"].value) is None
    )
    served = Counter(
        id_space(row["s"].value) for row in await probe.select("?s", f"{pattern} FILTER EXISTS {{ {has} }}")
    )
    own = await _own_space(probe, terms)
    spaces = [
        s for s, n in terms.items() if served[s] < n and (s == own or served[s] >= max(usual_share * n, 4))
    ]
    test = " || ".join(
        f'(STRSTARTS(STR(?s), {quoted(space)}) && !REGEX(SUBSTR(STR(?s), {len(space) + 1}), "[/#]."))'
        for space in spaces
    )
    return [Clause(f"{pattern} FILTER NOT EXISTS {{ {has} }}\nFILTER({test})")] if spaces else []


async def _own_space(probe: Probe, terms: Counter[str]) -> str:
    """The namespace that the ontology's IRI points to, or else the one with the most terms."""
    if OWL + "Ontology" not in probe.classes:
        return ""
    names = [row["s"].value.casefold() for row in await probe.select("?s", "?s a owl:Ontology")]
    stems = [name.removesuffix(".owl").rstrip("/#") for name in names]
    spaces = [space for space, _ in terms.most_common()]
    return next((space for space in spaces if space.casefold().rstrip("/#_") in stems), "".join(spaces[:1]))


@check(
    CHECKS,
    "missing-definition",
    "hint",
    "Terms with no definition",
    "Each user has to guess what the term covers, and they guess differently.",
)
async def missing_definitions(probe: Probe) -> list[Clause]:
    clauses = await lacking(probe, DEFINITIONS, usual_share=0.8)
    concepts = probe.classes.get(SKOS + "Concept")
    if concepts and any(use.iri in DEFINITIONS and use.coverage >= 0.8 for use in concepts.properties or ()):
        pattern = (
            f"{of_kinds(probe, [concepts.iri])} FILTER NOT EXISTS {{ ?s {probe.path(DEFINITIONS)} ?any }}"
        )
        clauses.append(Clause(pattern + probe.is_current()))
    return clauses


@check(
    CHECKS,
    "missing-metadata",
    "hint",
    "Ontologies with no title, description or licence",
    "Nobody can tell what it is for, or whether they may use it.",
)
async def missing_metadata(probe: Probe) -> list[Clause]:
    if not (OWL + "Ontology" in probe.classes and of_kinds(probe, TERM_KINDS)):
        return []
    return [
        Clause(
            f"?s a owl:Ontology FILTER NOT EXISTS {{ ?s "
            f"{probe.path(role) or probe.iri(DCTERMS + name)} ?any }} "
            f"FILTER NOT EXISTS {{ ?importer owl:imports ?s }} BIND({probe.iri(DCTERMS + name)} AS ?p)",
            "missing",
        )
        for name, role in (("title", LABELS), ("description", DEFINITIONS), ("license", LICENCES))
    ]


@check(
    CHECKS,
    "deprecated-term-used",
    "warning",
    "Uses of a deprecated term",
    "The term is no longer kept up, and may go in a later release.",
)
async def deprecated_uses(probe: Probe) -> list[Clause]:
    if not (test := probe.is_deprecated("?s")):
        return []
    rows = await probe.select("?s", f"{{ SELECT DISTINCT ?s {{ ?s ?p ?o }} }} FILTER(isIRI(?s) && ({test}))")
    deprecated = {row["s"].value for row in rows}
    successors: defaultdict[str, list[str]] = defaultdict(list)
    for old, new in await probe.pairs(REPLACED_BY):
        successors[old] += [new] * (new not in deprecated)

    def with_fix(offender: Offender) -> Offender:
        is_property = bool(offender.property and offender.property.value in deprecated)
        term = offender.property if is_property else offender.value
        if not term or len(new := successors[term.value]) != 1:
            return offender
        return replace(
            offender, note="replaced by", other=iri(new[0]), fix="property" if is_property else "value"
        )

    # These say something about the deprecated term itself, or keep it in step with its successor.
    about = [*REPLACED_BY, *REFERENCES, *EDITORIAL, *SYMMETRIC - {SKOS + "related", OWL + "disjointWith"}]
    about += [OWL + "annotatedSource", OWL + "annotatedTarget", DCTERMS + "replaces"]
    skipped = [
        name for name in probe.counts if name in about or ((v := vocabulary_of(name)) and v.prefix == "sh")
    ]
    rest = f"?s ?p ?value FILTER(?p NOT IN ({probe.listed(skipped)}))" if skipped else "?s ?p ?value ."
    patterns = probe.named("?value", ((iri(term),) for term in deprecated), rest + probe.is_current())
    patterns += [probe.triples(used) + probe.is_current()] if (used := probe.used(sorted(deprecated))) else []
    return [Clause(pattern, with_fix=with_fix) for pattern in patterns]


@check(
    CHECKS,
    "replaced-but-current",
    "warning",
    "Terms that have a replacement, but are not deprecated",
    "Tools go on offering them.",
)
async def replaced_terms(probe: Probe) -> list[Clause]:
    names = probe.used(REPLACED_BY)
    return [Clause(probe.triples(names) + probe.is_current())] if names and probe.is_current() else []


@check(
    CHECKS,
    "conflicting-kinds",
    "error",
    "Resources of two classes that exclude each other",
    "A reasoner finds the whole graph inconsistent.",
)
async def conflicting_kinds(probe: Probe) -> list[Clause]:
    concept, scheme, collection = (SKOS + name for name in ("Concept", "ConceptScheme", "Collection"))
    # SKOS's S9 and S37, and the kinds of property that OWL 2 keeps apart.
    disjoint = [
        (concept, scheme),
        (concept, collection),
        (scheme, collection),
        (_PROPERTY_KINDS[0], _PROPERTY_KINDS[1]),
    ]
    disjoint += ((_PROPERTY_KINDS[2], other) for other in _PROPERTY_KINDS[:2])
    disjoint += await probe.pairs([OWL + "disjointWith"])
    hierarchy, below = await probe.hierarchy(), defaultdict(list)
    hierarchy.parents[SKOS + "OrderedCollection"].add(collection)
    for kind in probe.classes:
        for ancestor in hierarchy.above(kind):
            below[ancestor].append(kind)
    return [
        Clause(
            f"VALUES ?value {{ {probe.listed(below[a], ' ')} }} ?s a ?value, ?other "
            f"FILTER(?other IN ({probe.listed(below[b])})) BIND(rdf:type AS ?p)",
            "and",
        )
        for a, b in sorted({(min(pair), max(pair)) for pair in disjoint})
        if below[a] and below[b]
    ]


@check(
    CHECKS,
    "unsatisfiable-class",
    "error",
    "Classes under two classes that exclude each other",
    "Such a class can have no instance.",
)
async def unsatisfiable_classes(probe: Probe) -> list[Clause]:
    excluded: defaultdict[str, set[str]] = defaultdict(set)
    for a, b in await probe.pairs([OWL + "disjointWith"]):
        excluded[a].add(b)
    hierarchy = await probe.hierarchy() if excluded else Hierarchy(())
    rows = [
        (iri(kind), iri(a), iri(b))
        for kind in list(hierarchy.parents)
        for a in sorted(hierarchy.above(kind) & excluded.keys())
        for b in sorted(excluded[a] & hierarchy.above(kind))
        if not any(
            {a, b} <= hierarchy.above(parent) and kind not in hierarchy.above(parent)
            for parent in hierarchy.parents[kind]
        )
    ]
    return [Clause(pattern, "is disjoint with") for pattern in probe.named("?s ?value ?other", rows)]


@check(
    CHECKS,
    "not-functional",
    "warning",
    "Several values for a property that is declared to have one",
    "A reasoner takes the values for the same thing, or finds the graph inconsistent.",
)
async def functional_properties(probe: Probe) -> list[Clause]:
    if OWL + "FunctionalProperty" not in probe.classes:
        return []
    names = probe.used(row["s"].value for row in await probe.select("?s", "?s a owl:FunctionalProperty"))
    pattern = f"{probe.triples(names)} FILTER EXISTS {{ ?s ?p ?second FILTER(!sameTerm(?second, ?value)) }}"
    return [Clause(pattern)] if names else []


async def _declared(probe: Probe, name: str) -> dict[str, list[str]]:
    """The domains or ranges of the properties in use. Several of them are most often meant as a choice."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    pairs = await probe.pairs([RDFS + name])
    if RDFS + name in probe.counts and OWL + "unionOf" in probe.counts:
        rows = await probe.select("?s ?value", f"?s rdfs:{name}/owl:unionOf/rdf:rest*/rdf:first ?value")
        pairs += (
            (row["s"].value, row["value"].value if row["value"].is_iri else _ANYTHING[0]) for row in rows
        )
    for prop, kind in pairs:
        found[prop].append(kind)
    return {
        prop: sorted(kinds)
        for prop, kinds in sorted(found.items())
        if prop in probe.counts and all(is_writable_iri(kind) and kind not in _ANYTHING for kind in kinds)
        if not ((vocabulary := vocabulary_of(prop)) and vocabulary.is_machinery)
    }


def _misfits(probe: Probe, hierarchy: Hierarchy, kinds: list[str], seen: Iterable[str], node: str) -> str:
    """A filter for nodes whose classes are all at odds with `kinds`; empty if none of `seen` is.

    A class above the expected one is not, nor one that the graph says nothing of, unless it is of the same
    namespace. Nothing is inferred from the domain or range itself.
    """
    above = {ancestor for kind in kinds for ancestor in hierarchy.above(kind)}
    spaces = {id_space(kind) for kind in kinds}
    declared = {*hierarchy.parents, *(parent for parents in hierarchy.parents.values() for parent in parents)}

    def is_at_odds(kind: str) -> bool:
        is_known = kind in declared or id_space(kind) in spaces
        return is_known and kind not in above and hierarchy.above(kind).isdisjoint(kinds)

    if not (wrong := sorted(kind for kind in set(seen) if kind in probe.classes and is_at_odds(kind))):
        return ""
    fitting = [kind for kind in probe.classes if not hierarchy.above(kind).isdisjoint(kinds)]
    pattern = f"{node} {probe.is_a} ?other FILTER(?other IN ({probe.listed(wrong)}))"
    unless = (
        f"\nFILTER NOT EXISTS {{ {node} {probe.is_a} ?class FILTER(?class IN ({probe.listed(fitting)})) }}"
    )
    return pattern + unless * bool(fitting)


@check(
    CHECKS,
    "broken-domain",
    "warning",
    "Properties on a subject outside their declared domain",
    "Either the triple or the declaration is wrong, and a reasoner gives the subject a class that it "
    "should not have.",
)
async def broken_domains(probe: Probe) -> list[Clause]:
    declared = await _declared(probe, "domain")
    hierarchy, clauses = await probe.hierarchy() if declared else Hierarchy(()), []
    for name, kinds in declared.items():
        if test := _misfits(probe, hierarchy, kinds, (entry.iri for entry, _ in probe.uses[name]), "?s"):
            note = f"the domain is {probe.listed(kinds, ' or ')}, but this is a"
            clauses.append(Clause(f"{probe.triples([name])} {test}", note))
    return clauses


@check(
    CHECKS,
    "broken-range",
    "warning",
    "Values outside their property's declared range",
    "Either the triple or the declaration is wrong, and a query written from the ontology misses the value.",
)
async def broken_ranges(probe: Probe) -> list[Clause]:
    declared = await _declared(probe, "range")
    hierarchy, clauses = await probe.hierarchy() if declared else Hierarchy(()), []
    for name, kinds in declared.items():
        found, note = probe.kinds(name), f"the range is {probe.listed(kinds, ' or ')}"
        if all(kind.startswith(XSD) or kind in _LITERALS for kind in kinds):
            wrong = [
                t for t in found if t and is_writable_iri(t) and not any(_fits(t, kind) for kind in kinds)
            ]
            tests = ["!isLiteral(?value)"] * bool(found[""])
            tests += [f"DATATYPE(?value) IN ({probe.listed(wrong)})"] * bool(wrong)
            clauses += [Clause(f"{probe.triples([name])} FILTER({' || '.join(tests)})", note)] * bool(tests)
            continue
        if found.keys() - {""} - {*kinds} and all(
            kind in probe.classes or kind in hierarchy.parents for kind in kinds
        ):
            clauses.append(Clause(f"{probe.triples([name])} FILTER(isLiteral(?value))", note))
        seen = (target.iri for _, use in probe.uses[name] for target in use.targets if target.kind == "class")
        if test := _misfits(probe, hierarchy, kinds, seen, "?value"):
            clauses.append(Clause(f"{probe.triples([name])} {test}", f"{note}, but the value is a"))
    return clauses


def _fits(datatype: str, expected: str) -> bool:
    """As far as a query would notice."""
    if expected == RDFS + "Literal" or datatype == expected:
        return True
    if expected in (XSD + "integer", *INTEGER_SUBTYPES):
        return datatype in (XSD + "integer", *INTEGER_SUBTYPES)
    if expected in NUMERIC_TYPES:
        return datatype in NUMERIC_TYPES
    return {datatype, expected} <= {XSD_STRING, LANG_STRING, RDF + "PlainLiteral"}
