"""Checks on labels, languages and duplicates."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import combinations

from msgspec.structs import replace

from triplescope.grounding.common.text import local_name, site_of
from triplescope.grounding.curation.audit import peers
from triplescope.grounding.curation.audit.columns import FEWEST
from triplescope.grounding.curation.audit.context import (
    LITERAL_FORM,
    XL_FORMS,
    Check,
    Clause,
    Record,
    Scan,
    check,
    groups_of,
    id_space,
    twins,
)
from triplescope.grounding.curation.audit.ontology import TERM_KINDS, lacking, of_kinds
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import ClassSummary
from triplescope.grounding.model.terms import Term, quoted
from triplescope.grounding.model.vocabularies import (
    DEFINITIONS,
    IDENTIFIERS,
    LABELS,
    NAME_NODES,
    SYNONYMS,
    VALUE_KINDS,
    VOCABULARIES,
)
from triplescope.grounding.model.vocabulary import LANG_STRING, RDFS, SKOS, XSD_STRING
from triplescope.grounding.schema.machinery import defines_terms

CHECKS: list[Check] = []
_CONCEPT, _PREFERRED = SKOS + "Concept", SKOS + "prefLabel"
_EXACT_SYNONYM = VOCABULARIES["oboInOwl"].iris("hasExactSynonym")
_MOST_HOMONYMS = 100
"""A scheme in which more labels repeat allows that on purpose."""
_SEPARATORS = re.compile(r"[\s_-]+")
_SECOND_NAME = re.compile("(has)?_?(alt|other|variant|former|unofficial|synonym)", re.IGNORECASE)
_FORMAL_DEFINITIONS = [SKOS + "definition", *VOCABULARIES["obo"].iris("IAO_0000115")]


def _label_key(row: Record) -> tuple[str, str]:
    """A label's normalised text and its language. Text with no tag is taken for English."""
    return _plain_label(row["value"].value), row["value"].language.lower() or "en"


@lru_cache(maxsize=10_000)
def _plain_label(label: str) -> str:
    text = _SEPARATORS.sub(" ", label).strip()
    # Case tells symbols apart, such as mW and MW, or the letters in "B band" and "b band".
    if len(text) > 4:
        text = " ".join(
            [word if len(word) == 1 and word != "A" else word.casefold() for word in text.split()]
        )
    return text


@check(
    CHECKS,
    "missing-label",
    "warning",
    "Resources with no label, where their like have one",
    "People and search see only an IRI.",
)
async def missing_labels(scan: Scan) -> list[Clause]:
    labels = scan.used(LABELS, scan.summary.naming, NAME_NODES)
    clauses = await lacking(scan, labels or [RDFS + "label"], usual_share=0.8)
    if _CONCEPT in scan.classes:
        preferred = scan.path([_PREFERRED, *NAME_NODES]) or scan.path(labels) or scan.iri(_PREFERRED)
        pattern = (
            f"?s a {scan.iri(_CONCEPT)} FILTER NOT EXISTS {{ ?s {preferred} ?label }}{scan.is_current()}"
        )
        if _has_stubs(scan):
            pattern += " FILTER EXISTS { ?s ?any ?thing FILTER(?any != rdf:type) }"
        clauses.append(Clause(pattern))
    if labels and (in_scheme := scan.path([SKOS + "inScheme"])):  # A code list often types no member.
        unknown = f"FILTER NOT EXISTS {{ ?s {scan.is_a}|{scan.path(labels)} ?known }}"
        clauses.append(Clause(f"?s {in_scheme} ?scheme {unknown}{scan.is_current()}"))
    kinds = [
        entry.iri
        for entry in scan.classes.values()
        if not defines_terms(entry)
        if entry.iri not in (_CONCEPT, *VALUE_KINDS) and _is_mostly_named(entry, labels)
    ]
    # A few schemes each need a name. Where there are many, it depends on whether their like have one.
    schemes = scan.classes.get(SKOS + "ConceptScheme")
    if labels and schemes and (schemes.count < FEWEST or _is_mostly_named(schemes, labels)):
        kinds.append(schemes.iri)
    if kinds:
        unlabelled = f"FILTER NOT EXISTS {{ ?s {scan.path(labels)} ?label }}"
        clauses.append(Clause(f"{of_kinds(scan, kinds)} FILTER(isIRI(?s)) {unlabelled}"))
    return clauses + await peers.unlabelled(scan)


def _is_mostly_named(entry: ClassSummary, labels: list[str]) -> bool:
    share = max((use.coverage for use in entry.properties or () if use.iri in labels), default=0)
    return 0.8 <= share < 1 or (entry.count >= 3 and round(share * entry.count) == entry.count - 1)


def _has_stubs(scan: Scan) -> bool:
    """Whether many concepts have only a type, as those that belong to another scheme do."""
    return max((use.coverage for use in scan.classes[_CONCEPT].properties or ()), default=0) < 0.8


@check(
    CHECKS,
    "multiple-labels",
    "error",
    "Several preferred labels in one language",
    "SKOS allows one (S14), and each tool picks another.",
)
async def multiple_preferred(scan: Scan) -> list[Clause]:
    return [Clause(_repeated(scan, _PREFERRED))] if scan.to_text(_PREFERRED) else []


@check(
    CHECKS,
    "multiple-term-labels",
    "warning",
    "Classes and properties with several labels in one language",
    "Each tool picks another. All but one should be synonyms.",
)
async def multiple_labels(scan: Scan) -> list[Clause]:
    among = of_kinds(scan, TERM_KINDS)
    if not among or RDFS + "label" not in scan.counts:
        return []
    return [Clause(f"{_repeated(scan, RDFS + 'label')} {among}")]


@check(
    CHECKS,
    "multiple-definitions",
    "warning",
    "Terms with several definitions in one language",
    "A reader cannot tell which one holds.",
)
async def multiple_definitions(scan: Scan) -> list[Clause]:
    return [Clause(_repeated(scan, name)) for name in scan.used(_FORMAL_DEFINITIONS)]


def _repeated(scan: Scan, name: str) -> str:
    return (
        f"{scan.labels([name])}\nFILTER EXISTS {{ ?s {scan.to_text(name)} ?second "
        "FILTER(LCASE(LANG(?second)) = LCASE(LANG(?value)) && STR(?second) != STR(?value)) }"
    )


@check(
    CHECKS,
    "label-clash",
    "error",
    "One text as two kinds of label of a concept",
    "SKOS keeps preferred, alternative and hidden labels apart (S13).",
)
async def label_clashes(scan: Scan) -> list[Clause]:
    def with_fix(offender: Offender) -> Offender:
        """A SKOS-XL label is a resource with facts of its own, so it is not removed."""
        return replace(
            offender, fix="remove" if offender.property and offender.property.value in XL_FORMS else ""
        )

    return [
        Clause(
            f"{scan.labels([lesser])} ?s {scan.to_text(greater)} ?value .",
            f"also its {scan.iri(greater)}",
            with_fix,
        )
        for greater, lesser in combinations(filter(scan.to_text, XL_FORMS), 2)
    ]


@check(
    CHECKS,
    "duplicate-label",
    "warning",
    "Terms or concepts that share a label",
    "People cannot tell them apart, and they may be one thing.",
)
async def duplicate_labels(scan: Scan) -> list[Clause]:
    rows: list[tuple[Term, ...]] = []
    # A property may be named like a class, and each vocabulary has its own names.
    for kinds in (
        [k for k in TERM_KINDS if k.endswith("Class")],
        [k for k in TERM_KINDS if not k.endswith("Class")],
    ):
        if among := of_kinds(scan, kinds):
            texts = await scan.texts([RDFS + "label", _PREFERRED], among)
            scope = _vocabulary if kinds[0].endswith("Class") else _owner
            rows += twins(groups_of(texts, partial(_scoped_label, scope)))
    if among := of_kinds(scan, [_CONCEPT]):
        schemes = defaultdict(set)
        for name in (SKOS + "inScheme", SKOS + "topConceptOf"):
            for concept, scheme in await scan.pairs([name]):
                schemes[concept].add(scheme)
        naming = _PREFERRED if scan.to_text(_PREFERRED) else RDFS + "label"
        groups = list(groups_of(await scan.texts([naming], among), _label_key))
        if len(groups) > _MOST_HOMONYMS:
            groups = await _siblings(scan, groups)
        for group in groups:
            for row in group:
                ours = schemes[row["s"].value]
                others = (o["s"] for o in group[:50] if o is not row)
                twin = next(
                    (o for o in others if not (ours and schemes[o.value]) or ours & schemes[o.value]), None
                )
                if twin:
                    rows.append((row["s"], row["p"], row["value"], twin))
    return _duplicates(scan, rows)


async def _siblings(scan: Scan, groups: list[list[Record]]) -> list[list[Record]]:
    """Splits the groups by parent. In a gazetteer, that is what tells places of one name apart."""
    parents: defaultdict[str, set[str]] = defaultdict(set)
    for child, parent in await scan.pairs([SKOS + "broader"]):
        parents[child].add(parent)
    for parent, child in await scan.pairs([SKOS + "narrower"]):
        parents[child].add(parent)
    links: defaultdict[Term, set[str]] = defaultdict(set)
    if not parents:  # In a flat list it is any link, such as one to a region.
        pattern = f"{of_kinds(scan, [_CONCEPT])} ?s ?p ?value FILTER(isIRI(?value))"
        for row in await scan.select("?s ?value", pattern):
            links[row["s"]].add(row["value"].value)

    def family(row: Record) -> frozenset[str]:
        return frozenset(parents[row["s"].value] or links[row["s"]])

    return [part for group in groups for part in groups_of(group, family)]


def _duplicates(scan: Scan, rows: Iterable[tuple[Term, ...]]) -> list[Clause]:
    """Clauses for rows of a subject, a property, a value, and the other subject that has that value."""
    # No triple has both the subject and the text of a SKOS-XL label.
    stated = "?s ?p ?any ." if LITERAL_FORM in scan.counts else "?s ?p ?value ."
    return [
        Clause(pattern, note)
        for note, kept in _in_one_language(rows).items()
        for pattern in scan.named("?s ?p ?value ?other", kept, stated)
    ]


def _in_one_language(rows: Iterable[tuple[Term, ...]]) -> dict[str, list[tuple[Term, ...]]]:
    """Two terms that read alike in many languages are one case. The rows that are left, by their note."""
    pairs: defaultdict[tuple[Term, ...], list[Term]] = defaultdict(list)
    for subject, name, value, other in rows:
        pairs[subject, name, other].append(value)
    found: defaultdict[str, list[tuple[Term, ...]]] = defaultdict(list)
    for (subject, name, other), values in pairs.items():
        tags = {value.language for value in values}
        # Not the reader's language: a baseline must name the same case for everyone.
        shown = min(tags, key=lambda tag: (tag.lower().partition("-")[0] not in ("", "en"), tag))
        note = "like" if len(tags) == 1 else "in other languages too, like"
        found[note] += ((subject, name, value, other) for value in values if value.language == shown)
    return dict(sorted(found.items()))


def _scoped_label(scope: Callable[[Record], str], row: Record) -> object:
    return _label_key(row), scope(row)


def _vocabulary(row: Record) -> str:
    """The subject's host: an OBO ontology should not repeat a label of one that it imports."""
    return site_of(row["s"].value)


def _owner(row: Record) -> str:
    return id_space(row["s"].value)


@check(
    CHECKS,
    "shared-synonym",
    "hint",
    "Exact synonyms that also name another term",
    "Text that is tagged by name gets the wrong term, or both.",
)
async def shared_synonyms(scan: Scan) -> list[Clause]:
    if not scan.used(_EXACT_SYNONYM):
        return []
    found = twins(groups_of(await scan.texts([*_EXACT_SYNONYM, RDFS + "label"]), _label_key))
    rows = [row for row in found if row[1].value in _EXACT_SYNONYM]
    return _duplicates(scan, rows)


@check(
    CHECKS,
    "duplicate-definition",
    "warning",
    "Terms that share a definition",
    "Either they are one thing, or one definition was pasted and never changed.",
)
async def duplicate_definitions(scan: Scan) -> list[Clause]:
    groups = groups_of(await scan.texts(_FORMAL_DEFINITIONS), _label_key)
    # Terms that are declared to be the same may well read the same.
    same = {
        frozenset(pair)
        for pair in await scan.pairs(VOCABULARIES["owl"].iris("equivalentClass", "equivalentProperty"))
    }
    rows = [row for row in twins(groups) if frozenset((row[0].value, row[3].value)) not in same]
    # A definition is long, so the query has only its language.
    clauses: list[Clause] = []
    for note, kept in _in_one_language(rows).items():
        for tag in sorted({value.language.lower() for _, _, value, _ in kept}):
            pairs = ((s, p, other) for s, p, value, other in kept if value.language.lower() == tag)
            stated = f"?s ?p ?value FILTER(LCASE(LANG(?value)) = {quoted(tag)})"
            clauses += (Clause(pattern, note) for pattern in scan.named("?s ?p ?other", pairs, stated))
    return clauses


@check(
    CHECKS,
    "duplicate-identifier",
    "warning",
    "Resources that share an identifier which is otherwise unique",
    "A look-up by that identifier finds two things.",
)
async def duplicate_identifiers(scan: Scan) -> list[Clause]:
    rows: list[tuple[Term, ...]] = []
    schemes = dict(await scan.pairs([SKOS + "inScheme"]))
    for name in scan.used(IDENTIFIERS):
        texts = await scan.texts([name])
        found = list(
            twins(groups_of(texts, lambda row: (row["value"], schemes.get(row["s"].value), _owner(row))))
        )
        if len(found) <= max(len(texts) / 10, 2):
            rows += found
    return _duplicates(scan, rows)


@check(
    CHECKS,
    "language-gap",
    "warning",
    "Resources that lack a language which most of their class have",
    "Readers of that language see another, or nothing.",
)
async def language_gaps(scan: Scan) -> list[Clause]:
    clauses = []
    for (name, language), holders in _common_languages(scan).items():
        texts = f"?s {scan.to_text(name)} ?text"
        has = f"{texts} FILTER(LANGMATCHES(LANG(?text), {quoted(language)}))"
        if kinds := [kind for kind, count in holders.items() if await _most_have(scan, kind, count, has)]:
            # One with no tag at all has a finding of its own.
            pattern = (
                f'{of_kinds(scan, kinds)} FILTER EXISTS {{ {texts} FILTER(LANG(?text) != "") }}\n'
                f"FILTER NOT EXISTS {{ {has} }}{scan.is_current()} BIND({scan.iri(name)} AS ?p)"
            )
            clauses.append(Clause(pattern, f"none in @{language}"))
    return clauses


def _common_languages(scan: Scan) -> dict[tuple[str, str], dict[str, int]]:
    """For a property and a language, the classes that may mostly have it, and how many have the property."""
    found: defaultdict[tuple[str, str], dict[str, int]] = defaultdict(dict)
    # A thing need not have a second name in each language.
    naming = [name for name in scan.summary.naming if not _SECOND_NAME.match(local_name(name))]
    for name in filter(scan.to_text, dict.fromkeys([*LABELS, *naming, *DEFINITIONS])):
        uses = [(entry, use, [use]) for entry, use in scan.uses.get(name, ())]
        forms = [use for _, use in scan.uses.get(LITERAL_FORM, ())]
        uses += ((entry, use, forms) for entry, use in scan.uses.get(XL_FORMS.get(name, ""), ()))
        for entry, use, with_texts in uses:
            languages = Counter[str]()
            for tag, count in (pair for texts in with_texts for pair in texts.languages.items()):
                languages[tag.partition("-")[0]] += count
            # A SKOS-XL label is in one language, and is judged with what it names.
            if not entry.iri or len(languages) < 2 or name == LITERAL_FORM:
                continue
            for language, count in languages.items():
                if count >= max(0.6 * use.holders, 2):
                    holders = found[name, language]
                    holders[entry.iri] = max(use.holders, holders.get(entry.iri, 0))
    return found


async def _most_have(scan: Scan, kind: str, holders: int, has: str) -> bool:
    """Whether most of the holders match `has`. The summary cannot tell: it counts texts, not resources."""
    rows = await scan.select("(COUNT(DISTINCT ?s) AS ?n)", f"?s {scan.is_a} {scan.iri(kind)} . {has}")
    return bool(rows) and as_count(rows[0].get("n")) >= max(0.6 * holders, 2)


@check(
    CHECKS,
    "missing-language-tag",
    "warning",
    "Texts with no language tag, where nearly all have one",
    "A filter by language leaves them out.",
)
async def missing_tags(scan: Scan) -> list[Clause]:
    names = []
    for name in scan.used(LABELS, scan.summary.naming, SYNONYMS, DEFINITIONS, [LITERAL_FORM]):
        untagged, tagged = scan.kinds(name)[XSD_STRING], scan.kinds(name)[LANG_STRING]
        if 0 < untagged <= tagged / 10 or (untagged == 1 and tagged >= 3):
            names.append(name)
    return [Clause(f'{scan.triples(names)} FILTER(isLiteral(?value) && LANG(?value) = "")')] if names else []
