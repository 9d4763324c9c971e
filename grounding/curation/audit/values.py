"""Checks on literals, for any graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from msgspec.structs import replace

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.curation.audit import peers
from triplescope.grounding.curation.audit.context import (
    LITERAL_FORM,
    Check,
    Clause,
    Scan,
    check,
    datatype_counts,
)
from triplescope.grounding.curation.audit.spelling import slips
from triplescope.grounding.curation.audit.texts import HALF_A_LETTER, MISREAD, SPACES, decoded, trimmed
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import (
    LEXICAL_FORMS,
    Term,
    iri,
    is_well_formed,
    is_writable_iri,
    literal,
    quoted,
)
from triplescope.grounding.model.vocabularies import (
    CONTENTS,
    DATASET_KINDS,
    DEFINITIONS,
    EDITORIAL,
    IDENTIFIERS,
    LABELS,
    NOTES,
    REFERENCES,
    STRUCTURE,
    SYNONYMS,
    VOCABULARIES,
    vocabulary_of,
    wikibase_predicate,
)
from triplescope.grounding.model.vocabulary import (
    INTEGER_SUBTYPES,
    LANG_STRING,
    NUMERIC_TYPES,
    OWL,
    RDF,
    RDFS,
    XSD,
    XSD_BOOLEAN,
    XSD_STRING,
)

CHECKS: list[Check] = []
_TEXT = (XSD_STRING, LANG_STRING)
_IS_TEXT = '(LANG(?value) != "" || DATATYPE(?value) = xsd:string)'
_PROSE = frozenset({*DEFINITIONS, *NOTES, *EDITORIAL})
_ANY_KIND = frozenset({*STRUCTURE, *CONTENTS, *REFERENCES, *EDITORIAL, RDF + "object"})
_SKOS_NOTES = VOCABULARIES["skos"].iris(
    "note", "changeNote", "definition", "editorialNote", "example", "historyNote", "scopeNote"
)
_SETTINGS = (*VOCABULARIES["sh"].namespaces, *VOCABULARIES["csvw"].namespaces)
"""In these, a space or an empty text means something."""
_PROSE_LENGTH = 120
_TIME_PART = r"T([0-9]+H)?([0-9]+M)?([0-9]+([.][0-9]+)?S)?"
_FORMS = LEXICAL_FORMS | {
    XSD + "duration": rf"-?P([0-9]+Y)?([0-9]+M)?([0-9]+D)?({_TIME_PART})?",
    XSD + "dateTimeStamp": LEXICAL_FORMS[XSD + "dateTime"].removesuffix("?"),
}
_BOUNDS = {
    XSD + name: bounds
    for name, bounds in {
        "nonNegativeInteger": (0, None),
        "positiveInteger": (1, None),
        "nonPositiveInteger": (None, 0),
        "negativeInteger": (None, -1),
        **{name: (-(2**bits), 2**bits - 1) for name, bits in (("byte", 7), ("short", 15), ("int", 31))},
        **{f"unsigned{name}": (0, 2**bits - 1) for name, bits in (("Byte", 8), ("Short", 16), ("Int", 32))},
    }.items()
}
_MOST_CATEGORIES = 5_000


def _retyped(offender: Offender) -> Offender:
    """Adds a fix for an ill-formed literal, if its text leaves no doubt about the right value."""
    value = offender.value or literal("")
    text = value.value.strip()
    candidates = [literal(text.lower() if value.datatype == XSD_BOOLEAN else text, value.datatype)]
    if value.datatype in (XSD + "date", XSD + "dateTime"):
        candidates.append(literal(text.replace(" ", "T"), XSD + "dateTime"))
        candidates += (literal(text, XSD + name) for name in ("date", "gYearMonth"))
        if len(text) == 4:
            candidates.append(literal(text, XSD + "gYear"))
    sound = next(
        (term for term in candidates if term.datatype in LEXICAL_FORMS and is_well_formed(term)), None
    )
    return (
        replace(offender, other=sound, fix="value", note=f"{offender.note}; should be") if sound else offender
    )


@check(
    CHECKS,
    "ill-formed-literal",
    "error",
    "Values that do not fit their datatype",
    "Filters, sorting and sums skip such a value without a word.",
)
async def ill_formed(scan: Scan) -> list[Clause]:
    suspects: defaultdict[str, dict[str, None]] = defaultdict(dict)
    clauses = []
    for name, uses in scan.uses.items():
        for _, use in uses:
            counted = use.values if use.values and use.values.basis == "exact" else None
            for datatype in datatype_counts(use).keys() & _FORMS.keys():
                if not counted or datatype not in LEXICAL_FORMS or datatype in counted.ill_formed:
                    suspects[datatype][name] = None
        # Stores keep no subtype of integer, so its bounds are known only where it is the one type.
        numbers = scan.kinds(name).keys() & NUMERIC_TYPES
        if len(numbers) == 1 and (bounds := _BOUNDS.get(datatype := numbers.pop())):
            test = " || ".join(
                f"?value {sign} {n}" for sign, n in zip("<>", bounds, strict=True) if n is not None
            )
            clauses.append(
                Clause(f"{scan.triples([name])} FILTER({test})", f"out of range for {scan.iri(datatype)}")
            )
    for datatype, names in sorted(suspects.items()):
        test = (
            f"DATATYPE(?value) = {scan.iri(datatype)} && !REGEX(STR(?value), "
            f"{quoted(f'^({_FORMS[datatype]})$')})"
        )
        clauses.append(
            Clause(f"{scan.triples(names)}\nFILTER({test})", f"not a valid {scan.iri(datatype)}", _retyped)
        )
    return clauses


@check(CHECKS, "bad-iri", "error", "IRIs that are not valid", "Most tools refuse the whole file for one.")
async def bad_iris(scan: Scan) -> list[Clause]:
    kept = ", ".join(quoted(term.kept) for term in scan.summary.file_account.bad_terms if term.kind == "iri")
    test = " || ".join(f"STR({place}) IN ({kept})" for place in ("?s", "?p", "?value", "DATATYPE(?value)"))
    return [Clause(f"?s ?p ?value FILTER({test})")] if kept else []


@check(
    CHECKS,
    "bad-language-tag",
    "error",
    "Language tags that name no language",
    "A reader who asks for the language does not get these texts.",
)
async def bad_tags(scan: Scan) -> list[Clause]:
    tags = {term.kept.lower() for term in scan.summary.file_account.bad_terms if term.kind == "language"}
    in_use = {tag for uses in scan.uses.values() for _, use in uses for tag in use.languages}
    # No language has a code of over three letters. Wikimedia's "simple" is in wide use all the same.
    tags |= {tag for tag in in_use if len(tag.partition("-")[0]) > 3 and tag != "simple"}
    test = f"LCASE(LANG(?value)) IN ({', '.join(map(quoted, sorted(tags)))})"
    return [Clause(f"{scan.triples(scan.with_datatype(LANG_STRING))} FILTER({test})")] if tags else []


def _family(datatype: str) -> str:
    """Groups datatypes that a query treats alike: "number", "text", "link", or else the datatype itself."""
    return "number" if datatype in NUMERIC_TYPES else "text" if datatype in _TEXT else datatype or "link"


def _families(kinds: Counter[str]) -> Counter[str]:
    found = Counter[str]()
    for datatype, count in kinds.items():
        found[_family(datatype)] += count
    return found


def is_of_family(scan: Scan, family: str) -> str:
    if family == "number":  # isNumeric is false for an ill-formed one, which has a finding of its own.
        types = scan.listed(sorted(NUMERIC_TYPES - {*INTEGER_SUBTYPES} | {XSD + "int"}))
        return f"(isNumeric(?value) || DATATYPE(?value) IN ({types}))"
    tests = {"link": "!isLiteral(?value)", "text": _IS_TEXT}
    return tests.get(family) or f"DATATYPE(?value) = {scan.iri(family)}"


@check(
    CHECKS,
    "mixed-datatypes",
    "warning",
    "Values of another kind than their property's others",
    "A filter or a join that suits the usual kind misses them.",
)
async def mixed_datatypes(scan: Scan) -> list[Clause]:
    clauses = []
    for name, uses in scan.uses.items():
        vocabulary, form = vocabulary_of(name), wikibase_predicate(name)
        families = _families(scan.kinds(name))
        if len(families) < 2 or name in _ANY_KIND or (vocabulary and vocabulary.prefix == "sh"):
            continue
        usual, most = max(families.items(), key=lambda item: (item[1], item[0] != "text"))
        by_class = [_families(datatype_counts(use)) for _, use in uses]
        for family in sorted(families.keys() - {usual}):
            # A class may use a property in its own way. In Wikibase, a node stands for an unknown value.
            is_apart = all(len(in_class) == 1 for in_class in by_class if family in in_class) and families[
                family
            ] > min(2, most / 5)
            is_apart = is_apart or (bool(form) and family == "link")
            if {family, usual} == {"link", "text"}:
                # SKOS lets a note be a text or a node. A dataset's own description is written apart.
                holders = (entry.iri for (entry, _), has in zip(uses, by_class, strict=True) if family in has)
                is_apart = is_apart or name in _SKOS_NOTES or all(kind in DATASET_KINDS for kind in holders)
            if not is_apart and (":" not in family or is_writable_iri(family)):
                others = f"{usual}s" if ":" not in usual else scan.prefixes.shorten(usual)
                odd = f"a {family}" if ":" not in family else scan.prefixes.shorten(family)
                pattern = f"{scan.triples([name])} FILTER({is_of_family(scan, family)})"
                if {family, usual} == {"link", "text"} and families[family] > most / 2:
                    # Some graphs give each link together with its name.
                    other = "isLiteral" if usual == "text" else "isIRI"
                    pattern += f" FILTER NOT EXISTS {{ ?s ?p ?second FILTER({other}(?second)) }}"
                clauses.append(Clause(pattern, f"{odd} among {others}"))
    return clauses + await peers.of_another_datatype(scan)


def _trimmed(names: Collection[str], offender: Offender) -> Offender:
    value = trimmed(offender.value or literal(""))
    if offender.property and offender.property.value in names:
        value = replace(value, value=re.sub(" {2,}", " ", value.value))
    return offender if value == offender.value else replace(offender, other=value, fix="value")


def _matches(pattern: str) -> str:
    return f"REGEX(STR(?value), {quoted(pattern)})"


_PADDED = f"({_matches(f'^[{SPACES}]')} || ({_matches(f'[{SPACES}]$')} && !{_matches(f'{HALF_A_LETTER}$')}))"
_HAS_WORDS = _matches(f"[^{SPACES}]")


@check(
    CHECKS,
    "stray-space",
    "warning",
    "Stray spaces in names and short values",
    "They cannot be seen, and an exact match fails on them.",
)
async def stray_spaces(scan: Scan) -> list[Clause]:
    short = [
        name
        for name in scan.with_datatype(*_TEXT)
        if name not in _PROSE and name not in STRUCTURE and not name.startswith(_SETTINGS)
    ]
    doubled = _matches("[^ ]  +[^ ]")
    names = scan.used(LABELS, SYNONYMS, scan.summary.naming, [LITERAL_FORM])
    test = f"{_PADDED} || (?p IN ({scan.listed(names)}) && {doubled})" if names else _PADDED
    is_short = f"(STRLEN(STR(?value)) <= {_PROSE_LENGTH}" + (
        f" || ?p IN ({scan.listed(names)}))" if names else ")"
    )
    pattern = (
        f"{scan.triples(short)}\nFILTER(isLiteral(?value) && ({test}) && {is_short} && {_HAS_WORDS} && "
        f"{_IS_TEXT})"
    )
    return [Clause(pattern, with_fix=partial(_trimmed, names))] if short else []


@check(
    CHECKS,
    "padded-text",
    "hint",
    "Definitions and notes that start or end with a space",
    "They show as needless changes when another tool trims them.",
)
async def padded_texts(scan: Scan) -> list[Clause]:
    prose = scan.used(DEFINITIONS, NOTES)
    pattern = f"{scan.triples(prose)} FILTER(isLiteral(?value) && {_PADDED} && {_HAS_WORDS})"
    return [Clause(pattern, with_fix=partial(_trimmed, ()))] if prose else []


@check(
    CHECKS,
    "empty-value",
    "warning",
    "Empty texts",
    "A query for what lacks the property takes them for values.",
)
async def empty_values(scan: Scan) -> list[Clause]:
    names = [n for n in scan.with_datatype(*_TEXT) if n not in STRUCTURE and not n.startswith(_SETTINGS)]
    pattern = f"{scan.triples(names)} FILTER(isLiteral(?value) && !{_HAS_WORDS} && {_IS_TEXT})"
    return [Clause(pattern, with_fix=lambda offender: replace(offender, fix="remove"))] if names else []


@check(
    CHECKS,
    "empty-node",
    "warning",
    "Links to empty blank nodes",
    "They look like values, but hold nothing. A conversion has probably lost their content.",
)
async def empty_nodes(scan: Scan) -> list[Clause]:
    names = [
        name
        for name in scan.counts
        if any(target.kind == "blank" for _, use in scan.uses.get(name, ()) for target in use.targets)
        if not _may_lead_to_anything(name)
    ]
    if not names:
        return []
    is_empty = "FILTER(isBlank(?value)) FILTER NOT EXISTS { ?value ?link ?content }"
    rows = await scan.select("?s ?p ?value", f"{scan.triples(names)} {is_empty}")
    if not rows:
        return []
    # A node that two things link to says that they have something in common.
    is_own = "FILTER NOT EXISTS { ?second ?link ?value FILTER(?second != ?s) }"
    pattern = f"{scan.triples(names)} {is_empty}\n{is_own}"
    if scan.summary.graphs:  # A blank node may name a graph.
        return [Clause(f"{pattern}\nFILTER NOT EXISTS {{ GRAPH ?value {{ ?inner ?link ?content }} }}")]
    # Counted here, as `is_own` would make a large file wait for a store.
    owners = Counter(value for _, value in {(row["s"], row["value"]) for row in rows})
    found = [Offender(row["s"], row["p"], row["value"]) for row in rows if owners[row["value"]] == 1]
    return [Clause(pattern, found=found)]


def _may_lead_to_anything(name: str) -> bool:
    """In an ontology or a shape, `[]` means any class or node; in a Wikibase, an unknown value."""
    return name.startswith((RDF, RDFS, OWL, *_SETTINGS)) or bool(wikibase_predicate(name))


def _decoded_again(offender: Offender) -> Offender:
    value = decoded(offender.value or literal(""))
    return (
        offender if value == offender.value else replace(offender, other=value, fix="value", note="should be")
    )


@check(
    CHECKS,
    "garbled-text",
    "warning",
    "Texts that were decoded wrongly, or hold control characters",
    "Readers see the wrong letters, and a search for the right ones fails.",
)
async def garbled_texts(scan: Scan) -> list[Clause]:
    names = [name for name in scan.with_datatype(*_TEXT) if name not in STRUCTURE]
    # Also the replacement character, and control characters.
    signs = _matches(f"{MISREAD}|[\ufffd\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
    pattern = f"{scan.triples(names)} FILTER(isLiteral(?value) && {signs})"
    return [Clause(pattern, with_fix=_decoded_again)] if names else []


@check(
    CHECKS,
    "near-duplicate-values",
    "warning",
    "Rare spellings of a common value",
    "A filter or a count by the usual spelling leaves them out.",
)
async def near_duplicate_values(scan: Scan) -> list[Clause]:
    def repeats(name: str) -> bool:
        if (form := wikibase_predicate(name)) and form.form != "directClaim":
            return False  # Qualifiers and references quote their sources.
        counted = [use.values for _, use in scan.uses[name] if use.values]
        return any(
            v.distinct <= _MOST_CATEGORIES and v.triples >= 1.5 * v.distinct - 2 and v.common for v in counted
        )

    apart = {*_PROSE, *STRUCTURE, *IDENTIFIERS, *SYNONYMS, *REFERENCES}
    if not (names := [name for name in scan.with_datatype(*_TEXT) if name not in apart and repeats(name)]):
        return []
    pattern = f"{scan.triples(names)} FILTER(isLiteral(?value) && {_IS_TEXT} && STRLEN(STR(?value)) <= 80)"
    counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in await scan.select("?p ?value (COUNT(*) AS ?n)", pattern, "GROUP BY ?p ?value"):
        counts[row["p"].value, row["value"].language][row["value"].value] = as_count(row["n"])
    rows: list[tuple[Term, ...]] = [
        (iri(name), literal(rare, language=tag), literal(usual, language=tag))
        for (name, tag), spellings in counts.items()
        for rare, usual in _variants(spellings, are_names=name in scan.summary.naming)
    ]
    return [Clause(p, "usually") for p in scan.named("?p ?value ?other", rows, "?s ?p ?value .")]


def _variants(counts: Counter[str], *, are_names: bool) -> Iterator[tuple[str, str]]:
    """Pairs each rare spelling with the usual one. Names need more evidence, as many differ by a letter."""

    def key(text: str) -> str:
        # A cataloguer's brackets and question marks say that a value is supplied or unsure.
        is_code = len(normalized_name(text)) < 3 or re.search(r"[\d+#<>=%\[?]", text)
        return " ".join(text.split()).casefold() if is_code else normalized_name(text)

    # Where most values are unique, as symbols are, two that agree do not make a usual spelling.
    fewest = 5 if len(counts) > max(0.7 * counts.total(), 50) else 3 if are_names else 2
    usual: dict[str, str] = {}
    for text, count in counts.most_common():
        first = usual.setdefault(key(text), text)
        is_unit = len(text) < 3  # mm and Mm.
        if text.strip() != first.strip() and not is_unit and counts[first] >= max(2 * count, fewest):
            yield text, first
    common = [text for text in usual.values() if counts[text] >= (20 if are_names else 5)]
    rare = [text for text in usual.values() if counts[text] <= 2]
    for text, meant in slips(rare, common):
        if counts[meant] >= 5 * counts[text]:
            yield text, meant
