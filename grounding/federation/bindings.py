"""The values that a variable can still take. A domain may hold too many, but never too few."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import TYPE_CHECKING

from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, XSD

if TYPE_CHECKING:
    from triplescope.grounding.federation.branches import Branch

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
"""Branches, and the variable of each, that lead to some blank nodes; none for all that a source has."""


def blank_of(member: int) -> Term:
    """A label holds for one reply only, so in a domain this stands for all blank nodes of one source."""
    return Term("bnode", str(member))


def key_of(term: Term) -> Hashable:
    """Terms that may be one term to Oxigraph have one key."""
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


@dataclass(frozen=True)
class Domain:
    terms: frozenset[Term]
    origins: Mapping[int, Origin] = field(default_factory=dict)
    """By source, for those whose blank nodes are among the terms."""
    sources: frozenset[str] = frozenset()
    """Where the terms were found."""

    @staticmethod
    def of(terms: Iterable[Term]) -> "Domain":
        return Domain(frozenset(terms))

    @cached_property
    def keys(self) -> frozenset[Hashable]:
        return frozenset(map(key_of, self.terms))

    def __len__(self) -> int:
        return len(self.terms)

    def __contains__(self, term: Term) -> bool:
        return term in self.terms or (term.kind != "uri" and key_of(term) in self.keys)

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
    """Those that could have had rows."""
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
