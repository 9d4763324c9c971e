"""The values that each variable can still take, and the SPARQL that fetches only rows with those values.

A `Domain` holds the values; it may hold too many, but never too few. A `Branch` is one SELECT, and several
go in one request as a UNION. Each refers to the other, as a blank node is found again by its branch.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import NamedTuple

from triplescope.grounding.common.batches import batches
from triplescope.grounding.federation.algebra import MARK, Slot, Unit, variables_of
from triplescope.grounding.model.engines import UNKNOWN, Engine
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri, literal, quoted, to_ntriples
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD
from triplescope.grounding.sparql.writer import string_forms

EXACT_NUMBERS = frozenset({*INTEGER_SUBTYPES, XSD + "integer", XSD + "decimal"})
# Oxigraph merges the spellings of these, and engines round or rewrite them, so none is asked for by value.
REWRITTEN_TYPES = frozenset(
    XSD + name
    for name in (
        *("boolean", "float", "double", "dateTime", "dateTimeStamp", "date", "time", "gYear", "gYearMonth"),
        *("gMonth", "gMonthDay", "gDay", "duration", "yearMonthDuration", "dayTimeDuration"),
    )
)
ANY_REWRITTEN = "any rewritten literal"

Origin = tuple[tuple["Branch", str], ...]
"""The branches, each with a variable, that found some blank nodes. Empty means all of a source's."""


def blank_of(member: int) -> Term:
    """The placeholder for all blank nodes of one source, as their labels hold for one reply only."""
    return Term("bnode", str(member))


def value_key(term: Term) -> Hashable:
    """A key that is equal for any terms that Oxigraph may treat as the same, such as 1 and 01."""
    if term.kind == "triple":
        return ANY_REWRITTEN
    if term.language:
        return term.value, term.language.lower()
    if term.datatype in EXACT_NUMBERS:
        try:
            number = Decimal(term.value)
        except InvalidOperation:
            return ANY_REWRITTEN
        return number if number.is_finite() else ANY_REWRITTEN
    return ANY_REWRITTEN if term.datatype in REWRITTEN_TYPES else term


def is_matched_as_written(term: Term) -> bool:
    """Whether an engine finds the term by asking for it. Numbers and dates have several spellings."""
    if term.is_iri:
        return is_writable_iri(term.value)
    is_rewritten = term.datatype in EXACT_NUMBERS or term.datatype in REWRITTEN_TYPES
    return term.kind == "literal" and not is_rewritten and is_writable_iri(term.datatype or XSD)


@dataclass(frozen=True)
class Domain:
    """The values that one variable can still take."""

    terms: frozenset[Term]
    origins: Mapping[int, Origin] = field(default_factory=dict)
    """For each source with blank nodes among the terms: how to find those nodes again."""
    sources: frozenset[str] = frozenset()
    """Where the terms were found."""

    @staticmethod
    def of(terms: Iterable[Term]) -> "Domain":
        return Domain(frozenset(terms))

    @cached_property
    def keys(self) -> frozenset[Hashable]:
        return frozenset(map(value_key, self.terms))

    def __len__(self) -> int:
        return len(self.terms)

    def __contains__(self, term: Term) -> bool:
        return term in self.terms or (term.kind != "uri" and value_key(term) in self.keys)

    def __and__(self, other: "Domain") -> "Domain":
        # A key may stand for different values, so the terms of both sides stay.
        terms = {term for term in self.terms if term in other} | {t for t in other.terms if t in self}
        return Domain(frozenset(terms), {**other.origins, **self.origins}, self.sources or other.sources)

    def __or__(self, other: "Domain") -> "Domain":
        origins = {**self.origins, **other.origins}
        for member in self.origins.keys() & other.origins.keys():
            ours, theirs = self.origins[member], other.origins[member]
            origins[member] = tuple(dict.fromkeys(ours + theirs)) if ours and theirs else ()
        return Domain(self.terms | other.terms, origins, self.sources | other.sources)


Domains = dict[str, Domain]
"""A variable that has no entry may take any value."""


def narrowed(domains: Domains, found: Domains) -> Domains:
    return domains | {name: domains[name] & new if name in domains else new for name, new in found.items()}


def only(domains: Domains, names: Iterable[str]) -> Domains:
    return {name: domains[name] for name in names if name in domains}


@dataclass
class BindingTable:
    """The rows of some patterns. The triples themselves are kept elsewhere."""

    variables: tuple[str, ...]
    rows: list[tuple[Term, ...]]
    origins: dict[int, tuple["Branch", ...]] = field(default_factory=dict)
    sources: frozenset[str] = frozenset()
    """The names of the sources that could have had rows."""
    asked_by: str = ""
    """The variable whose values were sent."""

    def matching(self, domains: Domains) -> "BindingTable":
        rows = self.rows
        for place, name in enumerate(self.variables):
            if (domain := domains.get(name)) is not None:
                rows = [row for row in rows if row[place] in domain]
        return BindingTable(self.variables, rows, self.origins, self.sources, self.asked_by)

    def domain(self, name: str) -> Domain:
        place = self.variables.index(name)
        terms = frozenset(row[place] for row in self.rows)
        origins = {
            member: tuple((branch, name) for branch in branches)
            for member, branches in self.origins.items()
            if blank_of(member) in terms
        }
        return Domain(terms, origins, self.sources)

    def domains(self) -> Domains:
        return {name: self.domain(name) for name in self.variables}


MAX_ORIGIN_DEPTH = 4
_MAX_ORIGIN_VALUES = 300


class Dialect(NamedTuple):
    """How to write a request: for which engine, and whether with filters."""

    engine: Engine = UNKNOWN
    takes_filters: bool = True
    is_local: bool = False

    @property
    def batch(self) -> int:
        return self.engine.values_batch


@dataclass(frozen=True)
class Branch:
    """One SELECT of some patterns, perhaps narrowed to certain values of one variable."""

    unit: Unit
    variable: str = ""
    """The variable that is narrowed, if any: to `values`, by `condition`, or to `origin`'s nodes."""
    values: tuple[Term, ...] = ()
    condition: str = ""
    """A FILTER expression, with `MARK` in place of the variable."""
    origin: Origin = ()
    limit: int | None = None

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return variables_of(self.unit)

    @cached_property
    def size(self) -> int:
        terms_sent = len(self.values) + self.condition.count(",") + self.condition.count("||")
        terms_sent += sum(len(terms) for pattern in self.unit for _, terms in pattern.fixed)
        return terms_sent + sum(branch.size for branch, _ in self.origin)

    @cached_property
    def depth(self) -> int:
        return max((branch.depth + 1 for branch, _ in self.origin), default=0)

    @property
    def names_graph(self) -> bool:
        nested = (branch.names_graph for branch, _ in self.origin)
        return any(pattern.graph is not None for pattern in self.unit) or any(nested)

    @cached_property
    def names(self) -> dict[str, str]:
        return {name: f"?v{place}" for place, name in enumerate(self.variables)}

    def count(self, dialect: Dialect, name: str, most: int, *, is_filtered: bool = False) -> str:
        """A SELECT that binds `name` to its number of rows, and stops counting at `most`."""
        names = {each: f"?c{place}" for place, each in enumerate(self.variables)}
        pattern = (self.body if is_filtered else self.match)(dialect, names)
        return f"SELECT (COUNT(*) AS {name}) {{ SELECT (1 AS ?one) {{ {pattern} }} LIMIT {most} }}"

    def select_count(self, tag: str, dialect: Dialect, *, most: int, is_filtered: bool = False) -> str:
        counted = self.count(dialect, "?v0", most, is_filtered=is_filtered)
        return f"{head(tag, ['?v0'])} {{ {{ {counted} }} FILTER(?v0 > 0) }}"

    def select(self, tag: str, dialect: Dialect, *, blanks_only: bool = False) -> str:
        columns = self.names.values()
        test = f" FILTER({' || '.join(f'isBlank({name})' for name in columns)})" if blanks_only else ""
        limit = f" LIMIT {self.limit}" if self.limit else ""
        return f"{head(tag, columns)} {{ {self.body(dialect)}{test} }}{limit}"

    def body(self, dialect: Dialect, names: dict[str, str] | None = None) -> str:
        return f"{self.match(dialect, names)}{self.filters(dialect, names)}"

    def match(self, dialect: Dialect, names: dict[str, str] | None = None) -> str:
        names = names or self.names

        def write(slot: Slot) -> str:
            return names[slot] if isinstance(slot, str) else iri_ref(slot.value)

        lists = {name: terms for pattern in self.unit for name, terms in pattern.fixed}
        if self.values:
            lists[self.variable] = self.values
        parts = [values_clause(names[name], terms, dialect) for name, terms in lists.items()]
        if self.origin:
            parts.append(self._from_origin(names[self.variable], dialect))
        for pattern in self.unit:
            triple = " ".join(map(write, pattern.slots[:3]))
            parts.append(
                f"{triple} ." if pattern.graph is None else f"GRAPH {write(pattern.graph)} {{ {triple} }}"
            )
        if self.variable and not self.values:
            parts.append(
                f"FILTER({(self.condition or f'isBlank({MARK})').replace(MARK, names[self.variable])})"
            )
        return " ".join(parts)

    def filters(self, dialect: Dialect, names: dict[str, str] | None = None) -> str:
        written = []
        for condition in dict.fromkeys(each for pattern in self.unit for each in pattern.conditions):
            is_alike = dialect.is_local or (dialect.engine.evaluates_as_local and not condition.needs_rewrite)
            if dialect.takes_filters and (condition.is_portable or is_alike):
                pieces = condition.text.split(MARK)
                pieces[1::2] = [(names or self.names)[name] for name in pieces[1::2]]
                written.append(f" FILTER({''.join(pieces)})")
        return "".join(written)

    def _from_origin(self, column: str, dialect: Dialect) -> str:
        """A subquery that finds blank nodes again by the patterns that first found them."""
        ways = []
        for branch, variable in self.origin:
            names = {name: f"?d{self.depth}_{place}" for place, name in enumerate(branch.variables)}
            ways.append(f"{{ {branch.body(dialect, names | {variable: column})} }}")
        return f"{{ SELECT DISTINCT {column} {{ {' UNION '.join(ways)} FILTER(isBlank({column})) }} }}"


def head(tag: str, columns: Iterable[str]) -> str:
    return f'SELECT DISTINCT ("{tag}" AS ?b) {" ".join(columns)}'


def values_clause(variable: str, terms: Iterable[Term], dialect: Dialect) -> str:
    forms = (
        form
        for term in terms
        for form in ([to_ntriples(term)] if dialect.engine.evaluates_as_local else _forms(term))
    )
    return f"VALUES {variable} {{ {' '.join(dict.fromkeys(forms))} }}"


def _forms(term: Term) -> list[str]:
    if term.language:
        language, dash, region = term.language.partition("-")
        usual = language.lower() + dash + (region.upper() if len(region) == 2 else region.title())
        return [to_ntriples(literal(term.value, "", tag)) for tag in (term.language, usual.lower(), usual)]
    return [to_ntriples(term)] if term.is_iri or term.datatype else string_forms(term.value)


def in_order(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: (term.kind, term.value, term.datatype, term.language))


def may_be_literal(unit: Unit, variable: str) -> bool:
    return not any(variable in (pattern.subject, pattern.predicate, pattern.graph) for pattern in unit)


def narrowed_to(unit: Unit, variable: str, domain: Domain, member: int, dialect: Dialect) -> list[Branch]:
    """Branches that between them have every row of `unit` in which the variable is in its domain."""
    kinds = ("uri", "literal", "triple") if may_be_literal(unit, variable) else ("uri",)
    by_value = dialect.engine.evaluates_as_local and not dialect.is_local  # Files keep 01 apart from 1.
    listed: list[Term] = []
    numbers: list[Term] = []
    odd_iris, tests = [], set()
    for term in in_order(term for term in domain.terms if term.kind in kinds):
        key = value_key(term)
        if is_matched_as_written(term):
            listed.append(term)
        elif term.is_iri:
            odd_iris.append(term)
        elif isinstance(key, Decimal):
            (listed if by_value else numbers).append(term)
        elif key == ANY_REWRITTEN and term.datatype in REWRITTEN_TYPES and by_value:
            listed.append(term)
        else:
            tests.add(f"!isIRI({MARK}) && !isBlank({MARK})")
    tests.update(_is_one_of(batch, dialect) for batch in batches(numbers, dialect.batch))
    for batch in batches(odd_iris, dialect.batch):
        tests.add(f"STR({MARK}) IN ({', '.join(quoted(term.value) for term in batch)})")
    found = [Branch(unit, variable, batch) for batch in batches(listed, dialect.batch)]
    found += (Branch(unit, variable, condition=test) for test in sorted(tests))
    if blank_of(member) in domain.terms:
        found.append(Branch(unit, variable, origin=usable(domain.origins.get(member, ()))))
    return found


def _is_one_of(numbers: Iterable[Term], dialect: Dialect) -> str:
    texts = dict.fromkeys(f"{value_key(term):f}" for term in numbers)
    if dialect.is_local:  # One search of a text for each row, in place of a thousand comparisons.
        plain = " ".join(text.rstrip("0").rstrip(".") if "." in text else text for text in texts)
        return f'CONTAINS(" {plain.replace("-", "")} ", CONCAT(" ", STR(ABS({MARK})), " "))'
    # Not IN: rdflib's compares terms, so "1"^^xsd:int is not in (1).
    return " || ".join(f"{MARK} = {text}" for text in texts)


def usable(origin: Origin) -> Origin:
    """The origin, or if it is too large to write, the empty one: all of the source's blank nodes."""
    is_long = any(branch.depth >= MAX_ORIGIN_DEPTH for branch, _ in origin)
    is_wide = len(origin) > 4 or sum(branch.size for branch, _ in origin) > _MAX_ORIGIN_VALUES
    return () if is_long or is_wide else origin
