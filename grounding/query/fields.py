"""A field: one property of a table, or the same property followed backwards."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from triplescope.grounding.common.text import unused_name
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Target
from triplescope.grounding.model.terms import DATE_TYPES, Term, literal, value_range
from triplescope.grounding.model.vocabularies import are_inverses, wikibase_predicate
from triplescope.grounding.model.vocabulary import LANG_STRING, NUMERIC_TYPES, XSD, XSD_STRING

UNTYPED = ""
"""Among a link's targets, it stands for nodes that have no class."""
TIMESTAMPS = frozenset({XSD + "dateTime", XSD + "dateTimeStamp"})
FEW_VALUES = 12
_NEARLY_ALL = 0.9


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    LINK = "link"


@dataclass(frozen=True)
class Facts:
    """What the summary knows of a field's values."""

    triples: int = 0
    coverage: float = 0.0
    """The share of the table's instances that have a value."""
    is_many: bool = True
    """An instance may have several values."""
    is_unique: bool = False
    """No two instances share a value."""
    datatypes: frozenset[str] = frozenset()
    has_strays: bool = False
    """Some values are not of the field's kind, such as “614 m” among numbers."""
    languages: frozenset[str] = frozenset()
    """Tags in lower case. Text with no tag has the empty one."""
    examples: tuple[Term, ...] = ()
    """The most frequent values, or else one of them."""
    has_few_values: bool = False
    range: tuple[str, str] | None = None
    distinct: int = 0
    """The different values, counted for each class apart."""
    is_constant: bool = False
    """Nearly every instance has it, and all with the same values, so it tells none apart."""

    @property
    def base_languages(self) -> set[str]:
        """Without their regions and scripts: `en` for `en-gb`."""
        return {tag.partition("-")[0] for tag in self.languages}


@dataclass(frozen=True)
class Field:
    """Two fields are equal if they follow the same property in the same direction."""

    iri: str
    """Empty for the field that stands for any property."""
    is_inverse: bool = False
    name: str = field(default="", compare=False)
    kind: Kind = field(default=Kind.TEXT, compare=False)
    targets: frozenset[str] = field(default=frozenset(), compare=False)
    """The keys of the classes that a link leads to."""
    is_name: bool = field(default=False, compare=False)
    """It names the instance, so a selection takes one value of it."""
    facts: Facts = field(default=Facts(), compare=False, repr=False)
    key_column: "Field | None" = field(default=None, compare=False, repr=False)
    """For a link that was made from a database's foreign key, the field with the key's own value."""
    is_restriction: bool = field(default=False, compare=False, repr=False)
    """An ontology states it of a class, as what each instance has."""

    def undoes(self, other: "Field") -> bool:
        """Whether it leads back along the other, backwards or by the property that is its inverse."""
        if self.is_inverse == other.is_inverse:
            return are_inverses(self.iri, other.iri)
        return self.iri == other.iri

    @property
    def repeats_a_claim(self) -> bool:
        """Wikibase gives each direct claim again: as a statement's node, as its value, and normalised."""
        found = wikibase_predicate(self.iri)
        return found is not None and found.form not in ("directClaim", "qualifier")


ANYTHING = Field("", name="anything")


def kind_of(target: Target) -> Kind:
    if target.kind != "datatype":
        return Kind.LINK
    if target.iri in NUMERIC_TYPES:
        return Kind.NUMBER
    return Kind.DATE if target.iri in DATE_TYPES | TIMESTAMPS else Kind.TEXT


def usual_kind(uses: Sequence[PropertyUse]) -> Kind:
    """The kind of most values. Numbers or dates win a tie with text, which may be more of them."""
    counts = Counter[Kind]()
    for use in uses:
        for target in use.targets:
            counts[kind_of(target)] += target.count
    return max(counts, key=lambda kind: (counts[kind], kind is not Kind.TEXT, kind))


def facts_of(uses: Sequence[tuple[ClassSummary, PropertyUse]], instances: int, kind: Kind) -> Facts:
    """From one property's use by each class of a table."""
    targets = [target for _, use in uses for target in use.targets]
    counted = [use.values for _, use in uses if use.values]
    is_counted = len(counted) == len(uses)
    common = Counter[Term]()
    for values in counted:
        common.update(dict(values.common))
    examples = [term for term, _ in common.most_common()]
    if counted and counted[0].example and all(term.value != counted[0].example for term in examples):
        examples.append(literal(counted[0].example))
    datatypes = frozenset(target.iri for target in targets if target.kind == "datatype")
    languages = {tag.lower() for _, use in uses for tag in use.languages}
    if languages and datatypes - {LANG_STRING}:
        languages.add("")
    is_ill_formed = any(values.ill_formed for values in counted)
    distinct = max((values.distinct for values in counted), default=0)
    triples = sum(use.values.triples if use.values else use.targets[0].count for _, use in uses)
    holders = sum(entry.count * use.coverage for entry, use in uses)
    coverage = holders / max(instances, 1)
    has_one = sum(values.distinct for values in counted) == 1
    has_the_same = is_counted and 0 < distinct == len(common) and triples >= round(holders) * distinct
    return Facts(
        triples=triples,
        coverage=coverage,
        is_constant=(has_one or has_the_same) and coverage > _NEARLY_ALL and instances > 1,
        is_many=any(use.most != 1 and (use.repeaters or not use.most) for _, use in uses),
        is_unique=is_counted and len(uses) == 1 and counted[0].distinct == counted[0].triples,
        datatypes=datatypes,
        has_strays=is_ill_formed or any(kind_of(target) is not kind for target in targets),
        languages=frozenset(languages),
        examples=tuple(examples),
        has_few_values=is_counted and distinct <= FEW_VALUES and distinct < triples,
        range=_widest([values.range for values in counted if values.range], kind),
        distinct=sum(values.distinct for values in counted),
    )


def _widest(ranges: Sequence[tuple[str, str]], kind: Kind) -> tuple[str, str] | None:
    ends = [end for pair in ranges for end in pair]
    if kind is Kind.NUMBER:
        return value_range(literal(end, XSD + "double") for end in ends)
    datatypes = sorted(DATE_TYPES) if kind is Kind.DATE else [XSD_STRING]
    return value_range(literal(end, datatype) for end in ends for datatype in datatypes)


def by_name(fields: Iterable[Field], taken: Iterable[str]) -> dict[str, Field]:
    found: dict[str, Field] = {}
    names = set(taken)
    for each in fields:
        name = unused_name(each.name, names)
        names.add(name)
        found[name] = replace(each, name=name)
    return found


def with_keys_in_links(fields: list[Field]) -> list[Field]:
    """The W3C's direct mapping of a database gives each foreign key twice: as `x`, and as a link `ref-x`."""
    named = {each.name: each for each in fields}
    found = list(fields)
    for column in fields:
        link = named.get(f"ref_{column.name}")
        if link and link.targets and link.facts.coverage >= column.facts.coverage:
            found.remove(link)
            found[found.index(column)] = replace(link, name=column.name, key_column=column)
    return found
