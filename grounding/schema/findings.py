"""What the summary shows that a curator may want to fix, each with the query that lists the offenders."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from triplescope.grounding.common.matching import normalized_name, swaps
from triplescope.grounding.common.text import Basis, local_name, show_count, split_iri
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Summary
from triplescope.grounding.model.terms import LEXICAL_FORMS, is_writable_iri, quoted
from triplescope.grounding.model.vocabularies import (
    EDITORIAL,
    NAME_NODES,
    REFERENCES,
    STRUCTURE,
    STRUCTURE_KINDS,
    VALUE_KINDS,
    vocabulary_of,
)
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, OWL, XSD
from triplescope.grounding.schema.describe import class_name
from triplescope.grounding.sparql.writer import QueryWriter

RARE = 0.05
_SHORTEST_MISSPELT = 5
CODES = {
    "ill-formed-literal": "Ill-formed values",
    "bad-iri": "Bad IRIs",
    "bad-language-tag": "Bad language tags",
    "mixed-datatypes": "Mixed datatypes",
    "dangling-links": "Dangling links",
    "near-duplicate-properties": "Near-duplicate properties",
    "missing-labels": "Missing labels",
    "rare-exception": "Rare exceptions",
}
_NEED_NO_NAME = frozenset({*STRUCTURE_KINDS, *VALUE_KINDS})
_ANONYMOUS = frozenset(OWL + name for name in ("unionOf", "intersectionOf", "complementOf", "oneOf"))
_Found = Iterator[tuple[str, str, list[str]]]


class SchemaFinding(NamedTuple):
    """A likely fault in the data, with the query that lists the cases."""

    code: str
    message: str
    query: str
    basis: Basis


def findings(summary: Summary) -> list[SchemaFinding]:
    writer = QueryWriter(summary, Prefixes(summary.prefixes))
    namespaces = {split_iri(e.pattern.template)[0] for e in (*summary.classes, *summary.untyped) if e.pattern}
    found = [*_near_duplicates(summary, writer), *_bad_terms(summary, writer)]
    for entry in (*summary.classes, *summary.untyped):
        if entry.properties and (not entry.iri or is_writable_iri(entry.iri)):
            found += _Inspection(entry, summary, writer, namespaces).findings()
    return sorted(found, key=lambda finding: list(CODES).index(finding.code))


def _bad_terms(summary: Summary, writer: QueryWriter) -> Iterator[SchemaFinding]:
    """What lenient reading kept though it is not valid."""
    for term in summary.file_account.bad_terms:
        value = quoted(term.kept)
        if term.kind == "iri":
            places = ("STR(?s)", "STR(?p)", "STR(?value)", "STR(DATATYPE(?value))")
            code, what, test = "bad-iri", "IRI", " || ".join(f"{place} = {value}" for place in places)
        else:
            code, what, test = "bad-language-tag", "language tag", f"LCASE(LANG(?value)) = LCASE({value})"
        query = writer.select("?s ?p ?value", ["?s ?p ?value .", f"FILTER({test})"])
        yield SchemaFinding(code, f"Not a valid {what}, but kept: {term}", query, "exact")


class _Inspection:
    def __init__(
        self, entry: ClassSummary, summary: Summary, writer: QueryWriter, namespaces: set[str]
    ) -> None:
        self._entry, self._summary, self._writer, self._namespaces = entry, summary, writer, namespaces
        self._uses = [use for use in entry.properties or () if is_writable_iri(use.iri)]
        self._name = class_name(entry, writer.prefixes)
        self._short = writer.prefixes.shorten

    def findings(self) -> Iterator[SchemaFinding]:
        member = self._writer.membership("?s", self._entry)
        for code, message, lines in self._missing_labels():
            yield SchemaFinding(
                code, message, self._writer.select("?s", [*member, *lines]), self._uses[0].basis
            )
        for use in self._uses:
            link = f"?s {self._writer.iri(use.iri)} ?value ."
            of_values = use.values.basis if use.values else use.basis
            checks = ((self._values, of_values), (self._kinds, use.basis), (self._exceptions, use.basis))
            for check, basis in checks:
                for code, message, lines in check(use):
                    is_absent = lines[0].startswith("FILTER NOT EXISTS { ?s") if lines else False
                    columns, body = ("?s", lines) if is_absent else ("?s ?value", [link, *lines])
                    text = f"{self._short(use.iri)} of {self._name}: {message}"
                    yield SchemaFinding(code, text, self._writer.select(columns, [*member, *body]), basis)

    def _values(self, use: PropertyUse) -> _Found:
        if (values := use.values) is None:
            return
        for datatype, count in values.ill_formed.items():
            form = quoted(f"^({LEXICAL_FORMS.get(datatype, '')})$")
            yield (
                "ill-formed-literal",
                f"{show_count(count, values.basis)} not valid as {self._short(datatype)}",
                [
                    f"FILTER(DATATYPE(?value) = {self._writer.iri(datatype)})",
                    f"FILTER(!REGEX(STR(?value), {form}))",
                ],
            )
        # Links that all lead out of the graph, to DBpedia say, are meant to.
        is_inward = (
            values.dangling < values.triples or split_iri(values.dangling_example)[0] in self._namespaces
        )
        # Nobody describes rdf:nil, or the terms of OWL itself.
        theirs = vocabulary_of(values.dangling_example)
        is_usual = use.iri in (*STRUCTURE, *REFERENCES, *EDITORIAL) or bool(theirs and theirs.terms)
        if (
            values.dangling
            and is_inward
            and not is_usual
            and (values.dangling < _links(use) or _links(use) == values.triples)
        ):
            yield (
                "dangling-links",
                f"{show_count(values.dangling, values.basis)} to IRIs that nothing describes, "
                f"such as {self._short(values.dangling_example)}",
                ["FILTER(isIRI(?value))", "FILTER NOT EXISTS { ?value ?any ?thing }"],
            )

    def _kinds(self, use: PropertyUse) -> _Found:
        # Stores turn xsd:int and its kin into xsd:integer, so no query could tell those apart.
        families: Counter[str] = Counter()
        for target in use.targets:
            if target.kind == "datatype":
                families[XSD + "integer" if target.iri in INTEGER_SUBTYPES else target.iri] += target.count
        usual = max(families, key=families.__getitem__, default="")
        if len(families) > 1 and is_writable_iri(usual):
            kin = [t.iri for t in use.targets if usual == XSD + "integer" and t.iri in INTEGER_SUBTYPES]
            allowed = ", ".join(map(self._writer.iri, [usual, *kin]))
            test = (
                'LANG(?value) = ""'
                if usual.endswith("#langString")
                else f'LANG(?value) != "" || DATATYPE(?value) NOT IN ({allowed})'
            )
            mix = ", ".join(
                f"{show_count(n, use.basis)} {self._short(iri)}" for iri, n in families.most_common()
            )
            yield "mixed-datatypes", mix, [f"FILTER(isLiteral(?value) && ({test}))"]
        if families and (links := _links(use)):
            few_literals = families.total() <= links
            count, what = (families.total(), "literal") if few_literals else (links, "link")
            message = (
                f"{show_count(count, use.basis)} {what}{'s' * (count > 1)} among "
                f"{'links' if few_literals else 'literals'}"
            )
            yield "mixed-datatypes", message, [f"FILTER({'' if few_literals else '!'}isLiteral(?value))"]

    def _exceptions(self, use: PropertyUse) -> _Found:
        if not self._entry.iri or not use.holders:
            return
        written, instances = self._writer.iri(use.iri), round(use.holders / use.coverage)

        def few(count: int, among: int) -> str:
            return f"{count:,} of {among:,}{'' if use.basis == 'exact' else ' sampled'}"

        if 0 < instances - use.holders <= RARE * instances and use.iri not in self._summary.naming:
            lacking = [f"FILTER NOT EXISTS {{ ?s {written} ?value }}"]
            yield "rare-exception", f"missing on {few(instances - use.holders, instances)}", lacking
        if use.coverage <= RARE / 2:
            yield "rare-exception", f"only on {few(use.holders, instances)}", []
        if 0 < use.repeaters <= RARE * use.holders:
            twice = [f"FILTER EXISTS {{ ?s {written} ?other FILTER(!sameTerm(?other, ?value)) }}"]
            yield "rare-exception", f"repeated on {few(use.repeaters, use.holders)}", twice
        usual, values = use.targets[0] if use.targets else None, use.values
        if (
            usual
            and values
            and usual.kind == "class"
            and values.basis == use.basis
            and is_writable_iri(usual.iri)
        ):
            strays = values.triples - usual.count - values.dangling
            if 0 < strays <= RARE * values.triples and not any(t.kind == "datatype" for t in use.targets):
                others = [
                    "FILTER EXISTS { ?value ?any ?thing }",
                    f"FILTER NOT EXISTS {{ ?value {self._writer.is_a} {self._writer.iri(usual.iri)} }}",
                ]
                yield (
                    "rare-exception",
                    f"{few(strays, values.triples)} lead to no {self._short(usual.iri)}",
                    others,
                )

    def _missing_labels(self) -> _Found:
        entry, naming = self._entry, self._summary.naming
        if not (entry.iri and entry.pattern and naming and self._uses) or entry.iri in _NEED_NO_NAME:
            return
        names = [use for use in self._uses if use.iri in (*naming, *NAME_NODES)]
        anonymous = sum(use.holders for use in self._uses if use.iri in _ANONYMOUS)
        if not names:
            yield "missing-labels", f"{self._name}: no instance has a name", []
        elif (best := max(names, key=lambda use: use.coverage)).coverage < 1 and best.holders:
            if (lacking := round(best.holders / best.coverage) - best.holders - anonymous) <= 0:
                return
            yield (
                "missing-labels",
                f"{self._name}: {show_count(lacking, best.basis)} without {self._short(best.iri)}",
                [
                    f"FILTER NOT EXISTS {{ ?s {self._writer.iri(best.iri)} ?name }}",
                    *["FILTER(isIRI(?s))"] * bool(anonymous),
                ],
            )


def _links(use: PropertyUse) -> int:
    return sum(target.count for target in use.targets if target.kind != "datatype")


def _near_duplicates(summary: Summary, writer: QueryWriter) -> Iterator[SchemaFinding]:
    """Names that differ by namespace, case or one letter, and that one class uses, or one namespace holds."""
    users: defaultdict[str, set[str]] = defaultdict(set)
    for entry in summary.classes:
        for use in entry.properties or ():
            users[use.iri].add(entry.iri)
    by_name: defaultdict[str, list[int]] = defaultdict(list)
    listed = [entry for entry in summary.properties if is_writable_iri(entry.iri)]
    for rank, known in enumerate(listed):
        by_name[normalized_name(local_name(known.iri))].append(rank)
    pairs = set()
    for name, ranks in by_name.items():
        is_word = len(name) > _SHORTEST_MISSPELT and name.isalpha()
        slips = [*swaps(name), *(name[:i] + name[i + 1 :] for i in range(1, len(name)))] if is_word else []
        others = [rank for other in (name, *slips) for rank in by_name.get(other, ())[:10]]
        pairs |= {
            (min(a, b), max(a, b))
            for a in ranks[:10]
            for b in others
            if a != b and any(map(str.isalpha, name[1:]))
        }
    for usual, rare in ((listed[a], listed[b]) for a, b in sorted(pairs)):
        if users[usual.iri] & users[rare.iri] or split_iri(usual.iri)[0] == split_iri(rare.iri)[0]:
            first, second = (
                f"{writer.prefixes.shorten(e.iri)} ({show_count(e.count, e.basis)})" for e in (rare, usual)
            )
            query = writer.select("?s ?value", [f"?s {writer.iri(rare.iri)} ?value ."])
            yield SchemaFinding(
                "near-duplicate-properties", f"{first} looks like {second}", query, rare.basis
            )
