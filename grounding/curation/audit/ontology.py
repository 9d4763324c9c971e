"""Checks on an ontology's terms, and on whether the data keeps to what they declare."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Literal

from msgspec.structs import replace

from triplescope.grounding.common.text import local_name, site_of
from triplescope.grounding.curation.audit.context import (
    LITERAL_FORM,
    Ancestry,
    Check,
    Clause,
    Record,
    Scan,
    check,
    id_space,
)
from triplescope.grounding.curation.audit.spelling import nearest
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, quoted
from triplescope.grounding.model.vocabularies import (
    CLASS_KINDS,
    DEFINITIONS,
    EDITORIAL,
    LABELS,
    LICENCES,
    REFERENCES,
    REPLACED_BY,
    SUBCLASS_OF,
    SUBPROPERTY_OF,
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
    RDF_TYPE,
    RDFS,
    SKOS,
    XSD,
    XSD_STRING,
)
from triplescope.grounding.sparql.writer import membership

CHECKS: list[Check] = []
PROPERTY_KINDS = tuple(OWL + f"{kind}Property" for kind in ("Object", "Datatype", "Annotation"))
TERM_KINDS = (*CLASS_KINDS, RDF + "Property", *PROPERTY_KINDS)
_ANYTHING = (OWL + "Thing", RDFS + "Resource")
_LITERALS = (RDFS + "Literal", RDF + "PlainLiteral", LANG_STRING)
_LICENCE_SITES = "//(www[.])?(creativecommons.org|opendatacommons.org|opensource.org|spdx.org/licenses)/"
Place = Literal["class", "property", ""]


def place_after(name: str) -> Place:
    """What a value of this property has to be, if that is known."""
    if name in (RDF_TYPE, *SUBCLASS_OF, RDFS + "domain", OWL + "disjointWith"):
        return "class"
    return "property" if name in (*SUBPROPERTY_OF, OWL + "onProperty", OWL + "inverseOf") else ""


def of_kinds(scan: Scan, kinds: Iterable[str]) -> str:
    """The pattern for instances of any of these classes; empty if the graph has none of them."""
    present = [kind for kind in kinds if kind in scan.classes]
    return " ".join(membership("?s", present, scan.is_a, scan.iri, "?class")) if present else ""


async def lacking(scan: Scan, properties: Sequence[str], usual_share: float) -> list[Clause]:
    """Clauses for the classes and properties that have none of `properties`.

    Only the ontology's own namespace counts, and namespaces in which most terms do have one: a term of
    another ontology is often declared and no more.
    """
    if not (among := of_kinds(scan, TERM_KINDS)):
        return []
    has = f"?s {scan.path(properties) or scan.iri(properties[0])} ?any"
    pattern = f"{among} FILTER(isIRI(?s)){scan.is_current()}"
    terms = Counter(
        id_space(row["s"].value)
        for row in await scan.select("?s", pattern)
        if is_defined(row["s"].value) is None
    )
    served = Counter(
        id_space(row["s"].value) for row in await scan.select("?s", f"{pattern} FILTER EXISTS {{ {has} }}")
    )
    home_space = await _home_space(scan, terms)
    spaces = [
        s
        for s, n in terms.items()
        if served[s] < n and (s == home_space or served[s] >= max(usual_share * n, 4))
    ]
    test = " || ".join(
        f'(STRSTARTS(STR(?s), {quoted(space)}) && !REGEX(SUBSTR(STR(?s), {len(space) + 1}), "[/#]."))'
        for space in spaces
    )
    return [Clause(f"{pattern} FILTER NOT EXISTS {{ {has} }}\nFILTER({test})")] if spaces else []


async def _home_space(scan: Scan, terms: Counter[str]) -> str:
    """The namespace that the ontology's IRI points to, or else the one with the most terms."""
    if OWL + "Ontology" not in scan.classes:
        return ""
    names = [row["s"].value.casefold() for row in await scan.select("?s", "?s a owl:Ontology")]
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
async def missing_definitions(scan: Scan) -> list[Clause]:
    clauses = await lacking(scan, DEFINITIONS, usual_share=0.8)
    concepts = scan.classes.get(SKOS + "Concept")
    if concepts and any(use.iri in DEFINITIONS and use.coverage >= 0.8 for use in concepts.properties or ()):
        pattern = f"{of_kinds(scan, [concepts.iri])} FILTER NOT EXISTS {{ ?s {scan.path(DEFINITIONS)} ?any }}"
        clauses.append(Clause(pattern + scan.is_current()))
    return clauses


@check(
    CHECKS,
    "missing-metadata",
    "hint",
    "Ontologies with no title, description or licence",
    "Nobody can tell what it is for, or whether they may use it.",
)
async def missing_metadata(scan: Scan) -> list[Clause]:
    if not (OWL + "Ontology" in scan.classes and of_kinds(scan, TERM_KINDS)):
        return []
    wider = Ancestry(await scan.pairs([*SUBPROPERTY_OF, OWL + "equivalentProperty"]))
    clauses = []
    for name, role in (("title", LABELS), ("description", DEFINITIONS), ("license", LICENCES)):
        # An ontology may have a property of its own for this: under the usual one, or named like it.
        usual = [local_name(term).casefold() for term in role]
        alike = [p for p in scan.counts if wider.above(p) & {*role} or nearest(local_name(p), usual)[1]]
        absent = [f"?s {scan.path(alike) or scan.iri(DCTERMS + name)} ?any", "?importer owl:imports ?s"]
        if role is LICENCES:
            absent.append(f"?s ?link ?any FILTER(REGEX(STR(?any), {quoted(_LICENCE_SITES)}))")
        tests = " ".join(f"FILTER NOT EXISTS {{ {pattern} }}" for pattern in absent)
        clauses.append(Clause(f"?s a owl:Ontology {tests} BIND({scan.iri(DCTERMS + name)} AS ?p)", "missing"))
    return clauses


@check(
    CHECKS,
    "deprecated-term-used",
    "warning",
    "Uses of a deprecated term",
    "The term is no longer kept up, and may go in a later release.",
)
async def deprecated_uses(scan: Scan) -> list[Clause]:
    if not (test := scan.is_deprecated("?s")):
        return []
    rows = await scan.select("?s", f"{{ SELECT DISTINCT ?s {{ ?s ?p ?o }} }} FILTER(isIRI(?s) && ({test}))")
    deprecated = {row["s"].value for row in rows}
    successors: defaultdict[str, list[str]] = defaultdict(list)
    for old, new in await scan.pairs(REPLACED_BY):
        if new not in deprecated:
            successors[old].append(new)

    classes, properties = {*scan.classes}, {*scan.counts}
    for found, kinds in ((classes, CLASS_KINDS), (properties, (RDF + "Property", *PROPERTY_KINDS))):
        if successors and (among := of_kinds(scan, kinds)):
            found.update(row["s"].value for row in await scan.select("?s", among))
    unfit = {"property": classes - properties, "class": properties - classes, "": set()}

    def with_fix(offender: Offender) -> Offender:
        assert offender.property and offender.value
        name = offender.property.value
        is_property = name in deprecated
        offender = replace(offender, culprit=name if is_property else offender.value.value)
        if len(new := successors[offender.culprit]) != 1:
            return offender
        found = replace(offender, note="replaced by", other=iri(new[0]))
        # A successor may be of another kind, or the very term that has the link.
        if new[0] in unfit["property" if is_property else place_after(name)] or found.other == found.subject:
            return found
        return replace(found, fix="property" if is_property else "value")

    # These say something about the deprecated term itself, or keep it in step with its successor.
    about = [*REPLACED_BY, *REFERENCES, *EDITORIAL, *SYMMETRIC - {SKOS + "related", OWL + "disjointWith"}]
    about += [OWL + "annotatedSource", OWL + "annotatedTarget", DCTERMS + "replaces"]
    skipped = [
        name for name in scan.counts if name in about or ((v := vocabulary_of(name)) and v.prefix == "sh")
    ]
    rest = f"?s ?p ?value FILTER(?p NOT IN ({scan.listed(skipped)}))" if skipped else "?s ?p ?value ."
    patterns = scan.named("?value", ((iri(term),) for term in deprecated), rest + scan.is_current())
    if used := scan.used(sorted(deprecated)):
        patterns.append(scan.triples(used) + scan.is_current())
    return [Clause(pattern, with_fix=with_fix) for pattern in patterns]


@check(
    CHECKS,
    "replaced-but-current",
    "warning",
    "Terms that have a replacement, but are not deprecated",
    "Tools go on offering them.",
)
async def replaced_terms(scan: Scan) -> list[Clause]:
    names = scan.used(REPLACED_BY)
    return [Clause(scan.triples(names) + scan.is_current())] if names and scan.is_current() else []


class _Disjoint:
    """Which classes exclude each other. A group is kept as one, as it may stand for a million pairs."""

    def __init__(self, pairs: Iterable[tuple[str, str]], members: Iterable[Record]) -> None:
        self._pairs = set(pairs)
        self._groups: defaultdict[str, set[Term]] = defaultdict(set)
        for row in members:
            self._groups[row["value"].value].add(row["list"])
        self.classes = {*self._groups, *(kind for pair in self._pairs for kind in pair)}

    @classmethod
    async def read(cls, scan: Scan, known: Iterable[tuple[str, str]] = ()) -> "_Disjoint":
        lists = (
            ["{ ?s a owl:AllDisjointClasses ; owl:members ?list }"] if OWL + "members" in scan.counts else []
        )
        if OWL + "disjointUnionOf" in scan.counts:
            lists.append("{ ?s owl:disjointUnionOf ?list }")
        pattern = f"{' UNION '.join(lists)} ?list rdf:rest*/rdf:first ?value FILTER(isIRI(?value))"
        members = await scan.select("?list ?value", pattern) if lists else []
        return cls([*known, *await scan.pairs([OWL + "disjointWith"])], members)

    def between(self, left: set[str], right: set[str]) -> list[tuple[str, str]]:
        """The pairs in the direction in which they were stated; a group's in alphabetical order."""
        return [
            (a, b)
            for a, b in product(sorted(left & self.classes), sorted(right & self.classes))
            if (a, b) in self._pairs or (a < b and self._groups[a] & self._groups[b])
        ]


@check(
    CHECKS,
    "conflicting-kinds",
    "error",
    "Resources of two classes that exclude each other",
    "A reasoner finds the whole graph inconsistent.",
)
async def conflicting_kinds(scan: Scan) -> list[Clause]:
    concept, scheme, collection = (SKOS + name for name in ("Concept", "ConceptScheme", "Collection"))
    # SKOS's S9 and S37, and the kinds of property that OWL 2 keeps apart.
    known = [
        (concept, scheme),
        (concept, collection),
        (scheme, collection),
        (PROPERTY_KINDS[0], PROPERTY_KINDS[1]),
    ]
    known += ((PROPERTY_KINDS[2], other) for other in PROPERTY_KINDS[:2])
    disjoint, hierarchy = await _Disjoint.read(scan, known), await scan.hierarchy()
    hierarchy.parents[SKOS + "OrderedCollection"].add(collection)
    if not (kinds := [kind for kind in scan.classes if hierarchy.above(kind) & disjoint.classes]):
        return []
    together = f"VALUES ?value {{ {scan.listed(kinds, ' ')} }} ?s a ?value, ?other"
    rows = []
    for row in await scan.select("?value ?other", together):
        ours, theirs = hierarchy.above(row["value"].value), hierarchy.above(row["other"].value)
        for a, b in disjoint.between(ours, theirs):
            rows.append((row["value"], row["other"]) if a <= b else (row["other"], row["value"]))
    patterns = scan.named("?value ?other", rows, "?s a ?value, ?other BIND(rdf:type AS ?p)")
    return [Clause(pattern, "and") for pattern in patterns]


@check(
    CHECKS,
    "unsatisfiable-class",
    "error",
    "Classes under two classes that exclude each other",
    "Such a class can have no instance.",
)
async def unsatisfiable_classes(scan: Scan) -> list[Clause]:
    disjoint = await _Disjoint.read(scan)
    hierarchy = await scan.hierarchy() if disjoint.classes else Ancestry(())
    rows = [
        (iri(kind), iri(a), iri(b))
        for kind in list(hierarchy.parents)
        for a, b in disjoint.between(hierarchy.above(kind), hierarchy.above(kind))
        if not any(
            {a, b} <= hierarchy.above(parent) and kind not in hierarchy.above(parent)
            for parent in hierarchy.parents[kind]
        )
    ]
    return [Clause(pattern, "is disjoint with") for pattern in scan.named("?s ?value ?other", rows)]


@check(
    CHECKS,
    "not-functional",
    "warning",
    "Several values for a property that is declared to have one",
    "A reasoner takes the values for the same thing, or finds the graph inconsistent.",
)
async def functional_properties(scan: Scan) -> list[Clause]:
    among = of_kinds(scan, [OWL + "FunctionalProperty"])
    declared = await scan.select("?s", among) if among else []
    names = scan.used((row["s"].value for row in declared), [LITERAL_FORM])  # SKOS's S52.
    pattern = f"{scan.triples(names)} FILTER EXISTS {{ ?s ?p ?second FILTER(!sameTerm(?second, ?value)) }}"
    return [Clause(pattern)] if names else []


async def _declared(scan: Scan, name: str) -> dict[str, list[str]]:
    """The domains or ranges of the properties in use. Several of them are most often meant as a choice."""
    found: defaultdict[str, list[str]] = defaultdict(list)
    pairs = await scan.pairs([RDFS + name])
    if RDFS + name in scan.counts and OWL + "unionOf" in scan.counts:
        rows = await scan.select("?s ?value", f"?s rdfs:{name}/owl:unionOf/rdf:rest*/rdf:first ?value")
        pairs += (
            (row["s"].value, row["value"].value if row["value"].is_iri else _ANYTHING[0]) for row in rows
        )
    for prop, kind in pairs:
        found[prop].append(kind)
    return {
        prop: sorted(kinds)
        for prop, kinds in sorted(found.items())
        if prop in scan.counts and all(is_writable_iri(kind) and kind not in _ANYTHING for kind in kinds)
        if not ((vocabulary := vocabulary_of(prop)) and vocabulary.is_machinery)
    }


def _misfits(
    scan: Scan, hierarchy: Ancestry, name: str, kinds: list[str], seen: Iterable[str], node: str
) -> str:
    """A filter for nodes whose classes are all at odds with `kinds`; empty if none of `seen` is.

    A class above the expected one is not, nor one that the graph says nothing of, unless it is of the same
    namespace. Nor is a class of another vocabulary whose place in it the graph does not give. Nothing is
    inferred from the domain or range of the property `name` itself.
    """
    above = {ancestor for kind in kinds for ancestor in hierarchy.above(kind)}
    spaces = {id_space(kind) for kind in kinds}
    declared = {*hierarchy.parents, *(parent for parents in hierarchy.parents.values() for parent in parents)}

    # A class that has subclasses in its own namespace is taken to come with its hierarchy.
    placed = {child for child, parents in hierarchy.parents.items() if parents - {*_ANYTHING}} | {*_ANYTHING}
    placed |= {
        p for child, parents in hierarchy.parents.items() for p in parents if id_space(p) == id_space(child)
    }

    def is_foreign(kind: str) -> bool:
        return bool(vocabulary_of(kind)) or site_of(kind) != site_of(name)

    def is_at_odds(kind: str) -> bool:
        ancestors = hierarchy.above(kind)
        if any(map(is_foreign, kinds)) and any(map(is_foreign, ancestors - placed)):
            return False
        is_known = kind in declared or id_space(kind) in spaces
        return is_known and kind not in above and ancestors.isdisjoint(kinds)

    if not (wrong := sorted(kind for kind in set(seen) if kind in scan.classes and is_at_odds(kind))):
        return ""
    fitting = [kind for kind in scan.classes if not hierarchy.above(kind).isdisjoint(kinds)]
    pattern = f"{node} {scan.is_a} ?other FILTER(?other IN ({scan.listed(wrong)}))"
    if fitting:
        is_fitting = f"{node} {scan.is_a} ?class FILTER(?class IN ({scan.listed(fitting)}))"
        pattern += f"\nFILTER NOT EXISTS {{ {is_fitting} }}"
    return pattern


@check(
    CHECKS,
    "broken-domain",
    "warning",
    "Properties on a subject outside their declared domain",
    "Either the triple or the declaration is wrong, and a reasoner gives the subject a class that it "
    "should not have.",
)
async def broken_domains(scan: Scan) -> list[Clause]:
    declared = await _declared(scan, "domain")
    hierarchy, clauses = await scan.hierarchy() if declared else Ancestry(()), []
    for name, kinds in declared.items():
        if test := _misfits(scan, hierarchy, name, kinds, (entry.iri for entry, _ in scan.uses[name]), "?s"):
            note = f"the domain is {scan.listed(kinds, ' or ')}, but this is a"
            clauses.append(Clause(f"{scan.triples([name])} {test}", note))
    return clauses


@check(
    CHECKS,
    "broken-range",
    "warning",
    "Values outside their property's declared range",
    "Either the triple or the declaration is wrong, and a query written from the ontology misses the value.",
)
async def broken_ranges(scan: Scan) -> list[Clause]:
    declared = await _declared(scan, "range")
    hierarchy, clauses = await scan.hierarchy() if declared else Ancestry(()), []
    for name, kinds in declared.items():
        found, note = scan.kinds(name), f"the range is {scan.listed(kinds, ' or ')}"
        if all(kind.startswith(XSD) or kind in _LITERALS for kind in kinds):
            wrong = [
                t for t in found if t and is_writable_iri(t) and not any(_fits(t, kind) for kind in kinds)
            ]
            tests = ["!isLiteral(?value)"] if found[""] else []
            if wrong:
                tests.append(f"DATATYPE(?value) IN ({scan.listed(wrong)})")
            if tests:
                clauses.append(Clause(f"{scan.triples([name])} FILTER({' || '.join(tests)})", note))
            continue
        if found.keys() - {""} - {*kinds} and all(
            kind in scan.classes or kind in hierarchy.parents for kind in kinds
        ):
            clauses.append(Clause(f"{scan.triples([name])} FILTER(isLiteral(?value))", note))
        seen = (target.iri for _, use in scan.uses[name] for target in use.targets if target.kind == "class")
        if test := _misfits(scan, hierarchy, name, kinds, seen, "?value"):
            clauses.append(Clause(f"{scan.triples([name])} {test}", f"{note}, but the value is a"))
    return clauses


def _fits(datatype: str, expected: str) -> bool:
    """Whether a query that is written for the `expected` datatype also matches `datatype`."""
    if expected == RDFS + "Literal" or datatype == expected:
        return True
    if expected in (XSD + "integer", *INTEGER_SUBTYPES):
        return datatype in (XSD + "integer", *INTEGER_SUBTYPES)
    if expected in NUMERIC_TYPES:
        return datatype in NUMERIC_TYPES
    return {datatype, expected} <= {XSD_STRING, LANG_STRING, RDF + "PlainLiteral"}
