"""Checks on labels, languages and duplicates."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

from msgspec.structs import replace

from triplescope.grounding.common.matching import plain_words
from triplescope.grounding.curation.audit.context import (
    Check,
    Clause,
    Probe,
    Record,
    check,
    groups_of,
    id_space,
    twins,
)
from triplescope.grounding.curation.audit.ontology import TERM_KINDS, lacking, of_kinds
from triplescope.grounding.curation.audit.spelling import slips
from triplescope.grounding.graph import values_blocks
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import Term, quoted
from triplescope.grounding.model.vocabularies import (
    DEFINITIONS,
    IDENTIFIERS,
    LABELS,
    NAME_NODES,
    STRUCTURE_KINDS,
    SYNONYMS,
    VALUE_KINDS,
    VOCABULARIES,
)
from triplescope.grounding.model.vocabulary import LANG_STRING, RDFS, SKOS, XSD_STRING

CHECKS: list[Check] = []
_CONCEPT, _PREFERRED = SKOS + "Concept", SKOS + "prefLabel"
_EXACT_SYNONYM = VOCABULARIES["oboInOwl"].iris("hasExactSynonym")
_MOST_CANDIDATES = 3_000
_MOST_TO_SPELL_CHECK = 20_000


def _label_key(row: Record) -> tuple[str, str]:
    """Text with no tag is most often English."""
    text = re.sub(r"[\s_-]+", " ", row["value"].value).strip()
    # Case tells symbols apart, such as mW and MW.
    return text.casefold() if len(text) > 4 else text, row["value"].language.lower() or "en"


@check(
    CHECKS,
    "missing-label",
    "warning",
    "Resources with no label, where their like have one",
    "People and search see only an IRI.",
)
async def missing_labels(probe: Probe) -> list[Clause]:
    labels = probe.used(LABELS, probe.summary.naming, NAME_NODES)
    clauses = await lacking(probe, labels or [RDFS + "label"], usual_share=0.8)
    if _CONCEPT in probe.classes:
        preferred = probe.path([_PREFERRED, *NAME_NODES]) or probe.path(labels) or probe.iri(_PREFERRED)
        pattern = (
            f"?s a {probe.iri(_CONCEPT)} FILTER NOT EXISTS {{ ?s {preferred} ?label }}{probe.is_current()}"
        )
        pattern += " FILTER EXISTS { ?s ?any ?thing FILTER(?any != rdf:type) }" * _has_stubs(probe)
        clauses.append(Clause(pattern))
    if labels and (in_scheme := probe.path([SKOS + "inScheme"])):  # A code list often types no member.
        unknown = f"FILTER NOT EXISTS {{ ?s {probe.is_a}|{probe.path(labels)} ?known }}"
        clauses.append(Clause(f"?s {in_scheme} ?scheme {unknown}{probe.is_current()}"))
    kinds = [
        entry.iri
        for entry in probe.data_classes
        if entry.iri not in (_CONCEPT, *VALUE_KINDS) and _is_mostly_named(entry, labels)
    ]
    kinds += [SKOS + "ConceptScheme"] * bool(labels and SKOS + "ConceptScheme" in probe.classes)
    if kinds:
        clauses.append(
            Clause(
                f"{of_kinds(probe, kinds)} FILTER(isIRI(?s)) FILTER NOT EXISTS {{ ?s "
                f"{probe.path(labels)} ?label }}"
            )
        )
    return clauses


def _is_mostly_named(entry: ClassSummary, labels: list[str]) -> bool:
    share = max((use.coverage for use in entry.properties or () if use.iri in labels), default=0)
    return 0.8 <= share < 1 or (entry.count >= 3 and round(share * entry.count) == entry.count - 1)


def _has_stubs(probe: Probe) -> bool:
    """Whether many concepts are only typed, as those of another scheme are."""
    return max((use.coverage for use in probe.classes[_CONCEPT].properties or ()), default=0) < 0.8


@check(
    CHECKS,
    "multiple-labels",
    "error",
    "Several preferred labels in one language",
    "SKOS allows one (S14), and each tool picks another.",
)
async def multiple_preferred(probe: Probe) -> list[Clause]:
    return [Clause(_repeated(probe, _PREFERRED))] if _PREFERRED in probe.counts else []


@check(
    CHECKS,
    "multiple-term-labels",
    "warning",
    "Classes and properties with several labels in one language",
    "Each tool picks another. All but one should be synonyms.",
)
async def multiple_labels(probe: Probe) -> list[Clause]:
    among = of_kinds(probe, TERM_KINDS)
    return (
        [Clause(f"{_repeated(probe, RDFS + 'label')} {among}")]
        if among and RDFS + "label" in probe.counts
        else []
    )


@check(
    CHECKS,
    "multiple-definitions",
    "warning",
    "Terms with several definitions in one language",
    "A reader cannot tell which one holds.",
)
async def multiple_definitions(probe: Probe) -> list[Clause]:
    formal = [SKOS + "definition", *VOCABULARIES["obo"].iris("IAO_0000115")]
    return [Clause(_repeated(probe, name)) for name in probe.used(formal)]


def _repeated(probe: Probe, name: str) -> str:
    return (
        f"{probe.triples([name])}\nFILTER EXISTS {{ ?s {probe.iri(name)} ?second "
        "FILTER(LCASE(LANG(?second)) = LCASE(LANG(?value)) && STR(?second) != STR(?value)) }"
    )


@check(
    CHECKS,
    "label-clash",
    "error",
    "One text as two kinds of label of a concept",
    "SKOS keeps preferred, alternative and hidden labels apart (S13).",
)
async def label_clashes(probe: Probe) -> list[Clause]:
    kinds = probe.used(SKOS + name for name in ("prefLabel", "altLabel", "hiddenLabel"))
    return [
        Clause(
            f"{probe.triples([lesser])} ?s {probe.iri(greater)} ?value .",
            f"also its {probe.iri(greater)}",
            lambda offender: replace(offender, fix="remove"),
        )
        for greater, lesser in combinations(kinds, 2)
    ]


@check(
    CHECKS,
    "duplicate-label",
    "warning",
    "Terms or concepts that share a label",
    "People cannot tell them apart, and they may be one thing.",
)
async def duplicate_labels(probe: Probe) -> list[Clause]:
    rows: list[tuple[Term, ...]] = []
    # A property may be named like a class, and each vocabulary has its own names.
    for kinds in (
        [k for k in TERM_KINDS if k.endswith("Class")],
        [k for k in TERM_KINDS if not k.endswith("Class")],
    ):
        if among := of_kinds(probe, kinds):
            texts = await probe.texts([RDFS + "label", _PREFERRED], among)
            scope = _vocabulary if kinds[0].endswith("Class") else _owner
            rows += twins(groups_of(texts, partial(_scoped_label, scope)))
    if among := of_kinds(probe, [_CONCEPT]):
        schemes = defaultdict(set)
        for concept, scheme in await probe.pairs([SKOS + "inScheme", SKOS + "topConceptOf"]):
            schemes[concept].add(scheme)
        for group in groups_of(
            await probe.texts(probe.used([_PREFERRED]) or [RDFS + "label"], among), _label_key
        ):
            for row in group:
                ours = schemes[row["s"].value]
                others = (o["s"] for o in group[:50] if o is not row)
                twin = next(
                    (o for o in others if not (ours and schemes[o.value]) or ours & schemes[o.value]), None
                )
                rows += [(row["s"], row["p"], row["value"], twin)] if twin else []
    return [Clause(p, "like") for p in probe.named("?s ?p ?value ?other", rows, "?s ?p ?value .")]


def _scoped_label(scope: Callable[[Record], str], row: Record) -> object:
    return _label_key(row), scope(row)


def _vocabulary(row: Record) -> str:
    """The host: an OBO ontology should not repeat a label of one that it imports."""
    return "/".join(row["s"].value.split("/")[:3])


def _owner(row: Record) -> str:
    return id_space(row["s"].value)


@check(
    CHECKS,
    "shared-synonym",
    "hint",
    "Exact synonyms that also name another term",
    "Text that is tagged by name gets the wrong term, or both.",
)
async def shared_synonyms(probe: Probe) -> list[Clause]:
    if not probe.used(_EXACT_SYNONYM):
        return []
    found = twins(groups_of(await probe.texts([*_EXACT_SYNONYM, RDFS + "label"]), _label_key))
    rows = [row for row in found if row[1].value in _EXACT_SYNONYM]
    return [Clause(p, "like") for p in probe.named("?s ?p ?value ?other", rows, "?s ?p ?value .")]


@check(
    CHECKS,
    "duplicate-definition",
    "warning",
    "Terms that share a definition",
    "Either they are one thing, or one definition was pasted and never changed.",
)
async def duplicate_definitions(probe: Probe) -> list[Clause]:
    formal = [SKOS + "definition", *VOCABULARIES["obo"].iris("IAO_0000115")]
    groups = groups_of(await probe.texts(formal), _label_key)
    # Terms that are declared to be the same may well read the same.
    same = {
        frozenset(pair)
        for pair in await probe.pairs(VOCABULARIES["owl"].iris("equivalentClass", "equivalentProperty"))
    }
    rows = [row for row in twins(groups) if frozenset((row[0].value, row[3].value)) not in same]
    named = probe.named("?s ?p ?other", ((s, p, other) for s, p, _, other in rows), "?s ?p ?value .")
    return [Clause(pattern, "like") for pattern in named]


@check(
    CHECKS,
    "near-duplicate-entities",
    "warning",
    "Entities with nearly the same name, and mostly the same facts",
    "One thing under two IRIs is counted twice, and its links are split between them.",
)
async def near_duplicate_entities(probe: Probe) -> list[Clause]:
    def is_named_apart(entry_uses: list[PropertyUse]) -> bool:
        counted = [use.values for use in entry_uses if use.iri in probe.summary.naming and use.values]
        return any(values.distinct >= 0.8 * values.triples - 1 for values in counted)

    apart = {*VALUE_KINDS, *STRUCTURE_KINDS, *TERM_KINDS}
    kinds = [
        e.iri
        for e in probe.data_classes
        if e.iri not in apart and e.count > 1 and is_named_apart(e.properties or [])
    ]
    texts = await probe.texts(probe.summary.naming, of_kinds(probe, kinds)) if kinds else []
    pairs = list(_named_alike(texts))
    if len(pairs) > _MOST_CANDIDATES:
        probe.partial = f"only {_MOST_CANDIDATES:,} of {len(pairs):,} pairs with like names were compared"
        pairs = pairs[:_MOST_CANDIDATES]
    facts: defaultdict[Term, defaultdict[str, set[Term]]] = defaultdict(lambda: defaultdict(set))
    for values in values_blocks("s", (row["s"].value for pair in pairs for row in pair)):
        for row in await probe.select("?s ?p ?value", f"{values} ?s ?p ?value FILTER(!isBlank(?value))"):
            facts[row["s"]][row["p"].value].add(row["value"])
    rows = [
        (one["s"], one["p"], one["value"], other["s"])
        for a, b in pairs
        if _agree(probe, a, b, facts[a["s"]], facts[b["s"]])
        for one, other in ((a, b), (b, a))
    ]
    return [Clause(p, "like") for p in probe.named("?s ?p ?value ?other", rows, "?s ?p ?value .")]


def _named_alike(texts: list[Record]) -> Iterator[tuple[Record, Record]]:
    """By case, accents, punctuation and the order of words; in a smaller graph, by a slip too."""

    def key(row: Record) -> tuple[str, str, str] | None:
        words = plain_words(row["value"].value)
        in_order = words if any(word.isdigit() for word in words) else sorted(words)
        return (row["p"].value, row["value"].language, " ".join(in_order)) if words else None

    for group in groups_of(texts, key):
        yield from combinations(group, 2) if len(group) <= 5 else ()
    if len(texts) <= _MOST_TO_SPELL_CHECK:
        by_text = {row["value"].value: row for row in texts if len(row["value"].value) <= 60}
        yield from (
            (by_text[a], by_text[b]) for a, b in slips(by_text, by_text) if by_text[a]["s"] != by_text[b]["s"]
        )


def _agree(
    probe: Probe, a: Record, b: Record, ours: dict[str, set[Term]], theirs: dict[str, set[Term]]
) -> bool:
    typing, naming = probe.summary.typing, probe.summary.naming
    if not any(ours.get(name, set()) & theirs.get(name, set()) for name in typing):
        return False
    if any(b["s"] in values for values in ours.values()) or any(
        a["s"] in values for values in theirs.values()
    ):
        return False  # The graph knows of both, and says how they are related.
    shared = [name for name in ours.keys() & theirs.keys() if name not in (*typing, *naming)]
    agreeing = sum(ours[name] == theirs[name] for name in shared)
    if any(kind.value == _CONCEPT for name in typing for kind in ours.get(name, ())) and _label_key(
        a
    ) == _label_key(b):
        return False  # That is a duplicate label.
    if sorted(plain_words(a["value"].value)) == sorted(plain_words(b["value"].value)):
        return agreeing >= 0.7 * len(shared)
    return len(shared) >= 3 and agreeing == len(shared) and ours.keys() == theirs.keys()


@check(
    CHECKS,
    "duplicate-identifier",
    "warning",
    "Resources that share an identifier which is otherwise unique",
    "A look-up by that identifier finds two things.",
)
async def duplicate_identifiers(probe: Probe) -> list[Clause]:
    rows: list[tuple[Term, ...]] = []
    schemes = dict(await probe.pairs([SKOS + "inScheme"]))
    for name in probe.used(IDENTIFIERS):
        texts = await probe.texts([name])
        found = list(
            twins(groups_of(texts, lambda row: (row["value"], schemes.get(row["s"].value), _owner(row))))
        )
        rows += found if len(found) <= max(len(texts) / 10, 2) else []
    return [Clause(p, "like") for p in probe.named("?s ?p ?value ?other", rows, "?s ?p ?value .")]


@check(
    CHECKS,
    "language-gap",
    "warning",
    "Resources that lack a language which most of their class have",
    "Readers of that language see another, or nothing.",
)
async def language_gaps(probe: Probe) -> list[Clause]:
    wanted: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name in probe.used(LABELS, probe.summary.naming, DEFINITIONS):
        for entry, use in probe.uses[name]:
            languages = Counter[str]()
            for tag, count in use.languages.items():
                languages[tag.partition("-")[0]] += count
            for language, count in languages.items() if entry.iri and len(languages) > 1 else ():
                wanted[name, language] += [entry.iri] * (count >= max(0.6 * use.holders, 2))
    clauses = []
    for (name, language), kinds in wanted.items():
        has = f"?s {probe.iri(name)} ?text FILTER(LANGMATCHES(LANG(?text), {quoted(language)}))"
        if kinds := [kind for kind in kinds if await _most_have(probe, kind, name, has)]:
            # One with no tag at all has a finding of its own.
            pattern = (
                f"{of_kinds(probe, kinds)} FILTER EXISTS {{ ?s {probe.iri(name)} ?any "
                f'FILTER(LANG(?any) != "") }}\n'
                f"FILTER NOT EXISTS {{ {has} }}{probe.is_current()} BIND({probe.iri(name)} AS ?p)"
            )
            clauses.append(Clause(pattern, f"none in @{language}"))
    return clauses


async def _most_have(probe: Probe, kind: str, name: str, has: str) -> bool:
    """The summary counts texts, and one resource may have several in a language."""
    holders = next(use.holders for entry, use in probe.uses[name] if entry.iri == kind)
    rows = await probe.select("(COUNT(DISTINCT ?s) AS ?n)", f"?s {probe.is_a} {probe.iri(kind)} . {has}")
    return bool(rows) and as_count(rows[0].get("n")) >= max(0.6 * holders, 2)


@check(
    CHECKS,
    "missing-language-tag",
    "warning",
    "Texts with no language tag, where nearly all have one",
    "A filter by language leaves them out.",
)
async def missing_tags(probe: Probe) -> list[Clause]:
    names = [
        name
        for name in probe.used(LABELS, probe.summary.naming, SYNONYMS, DEFINITIONS)
        if 0
        < (kinds := probe.kinds(name))[XSD_STRING]
        <= max(kinds[LANG_STRING] / 10, kinds[LANG_STRING] >= 3)
    ]
    return [Clause(f'{probe.triples(names)} FILTER(isLiteral(?value) && LANG(?value) = "")')] if names else []
