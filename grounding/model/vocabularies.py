"""What is known of common vocabularies. The facts are in vocabularies.toml, and nowhere else.

Ask for the terms that play a role, such as `DEFINITIONS`, and not for one vocabulary's term by name.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec


class Vocabulary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One table of vocabularies.toml. Its terms are given by their local names."""

    prefix: str
    title: str
    namespaces: tuple[str, ...]
    """The usual one first."""
    is_machinery: bool = False
    """Whether its classes describe an ontology or a dataset, not the things that the data is about."""
    roles: dict[str, tuple[str, ...]] = {}
    inverses: dict[str, str] = {}
    symmetric: tuple[str, ...] = ()
    labels: dict[str, str] = {}
    """For opaque terms that graphs use without declaring them."""
    glosses: dict[str, tuple[str, ...]] = {}
    """The words that people use for a class or a property, where its name is not one of them."""
    everyday: dict[str, str] = {}
    """What to call a term in a sentence, where its own name is jargon."""
    forms: dict[str, tuple[str, str]] = {}
    terms: str = ""
    """All of its terms, with spaces between. Empty if the vocabulary is open, or too large to list."""

    def iris(self, *names: str) -> list[str]:
        return [namespace + name for name in names for namespace in self.namespaces]


VOCABULARIES = {
    prefix: msgspec.convert({"prefix": prefix, **table}, Vocabulary)
    for prefix, table in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items()
}
_BY_NAMESPACE = {namespace: v for v in VOCABULARIES.values() for namespace in v.namespaces}
_NAMESPACE = re.compile("|".join(map(re.escape, sorted(_BY_NAMESPACE, key=len, reverse=True))))


def _role(name: str) -> tuple[str, ...]:
    return tuple(iri for v in VOCABULARIES.values() for iri in v.iris(*v.roles.get(name, ())))


# Properties whose value is a text about their subject.
LABELS = _role("label")
SYNONYMS = _role("synonym")
DEFINITIONS = (*_role("definition"), *_role("description"))
"""Formal definitions first, then comments and descriptions."""
NOTES = _role("note")
IDENTIFIERS = _role("identifier")
EDITORIAL = _role("editorial")
"""Records of the editors' work on a term, which say nothing of its meaning."""
HOUSEKEEPING = _role("housekeeping")
"""They say how a record was made or filed, and people seldom ask for that."""

# Deprecation.
DEPRECATED = _role("deprecated")
"""The value is true."""
DEPRECATED_KINDS = _role("deprecated_kind")
"""A deprecated term is an instance or a subclass of one of these."""
REPLACED_BY = _role("replaced_by")

# Hierarchies.
SUBCLASS_OF = _role("subclass_of")
SUBPROPERTY_OF = _role("subproperty_of")
BROADER = _role("broader")
"""From a concept or a part to its parent."""
NARROWER = _role("narrower")
PARENTS = (*SUBCLASS_OF, *SUBPROPERTY_OF, *BROADER)
TOP_OF = _role("top_of")
HAS_TOP = _role("has_top")

# Value nodes: a name, an identifier or a measurement that is a node of its own, one link from its owner.
VALUE_NODES = _role("value_node")
"""From the owner to the node."""
NAME_NODES = _role("name_node")
"""Those of `VALUE_NODES` whose node names the owner."""
CONTENTS = _role("content")
"""From the node to its text or number."""
SURE_CONTENTS = tuple(
    iri for v in VOCABULARIES.values() if "name_node" in v.roles for iri in v.iris(*v.roles["content"])
)
"""Those of `CONTENTS` that only a value node has."""
UNITS = _role("unit")
BEGINS = _role("begin")
ENDS = _role("end")
CATEGORIES = _role("category")
"""From the node to what sort of value it is, such as a height."""
PREFERRED = _role("preferred")
"""The categories of a main name."""
VALUE_KINDS = _role("value_kind")
IDENTIFIER_KINDS = _role("identifier_kind")

STAGE_KINDS = _role("stage_kind")
"""Events in the life of one thing. Their labels, such as “Birth of Ann Lee”, are made from its name."""

# Statements that are nodes, with qualifiers.
RANKS = _role("rank")
CITATIONS = _role("citation")

# An ontology's machinery.
CLASS_KINDS = _role("class_kind")
DEFINING = _role("defining")
"""Their subject is a class or a property."""
STRUCTURE = _role("structure")
"""Properties that spell out a list, a class expression or an axiom."""
STRUCTURE_KINDS = _role("structure_kind")
MACHINERY_NAMESPACES = tuple(n for v in VOCABULARIES.values() if v.is_machinery for n in v.namespaces)
OBSERVATION_KINDS = _role("observation_kind")
"""Their instances are rows of statistics."""
OBSERVATION_LINKS = _role("observation_link")
"""Only such rows have them."""
REFERENCES = _role("reference")
"""Their values are expected to be described somewhere else, or nowhere."""

# A graph's description of itself.
VOCABULARY_KINDS = _role("vocabulary_kind")
DATASET_KINDS = (*_role("dataset_kind"), *VOCABULARY_KINDS)
VERSIONS = _role("version")
LICENCES = _role("licence")
PUBLISHERS = _role("publisher")
MODIFIED = _role("modified")

SYMMETRIC = frozenset(iri for v in VOCABULARIES.values() for iri in v.iris(*v.symmetric))
INVERSES = {
    namespace + one: namespace + other
    for v in VOCABULARIES.values()
    for namespace in v.namespaces
    for pair in v.inverses.items()
    for one, other in (pair, pair[::-1])
}
_CODED_PROPERTY = re.compile(r"(.*[/#])([A-Z]+\d+)(i?)_[a-z]")
_WORDED_PROPERTY = re.compile(r"(.*[/#])(?:(?:has(?:OrHad)?|is(?:OrWas)?)(?:_|(?=[A-Z])))?(\w+?)(Of|_of)?")
KNOWN_LABELS = {iri: text for v in VOCABULARIES.values() for n, text in v.labels.items() for iri in v.iris(n)}
EVERYDAY = {iri: text for v in VOCABULARIES.values() for n, text in v.everyday.items() for iri in v.iris(n)}
GLOSSES = {iri: texts for v in VOCABULARIES.values() for n, texts in v.glosses.items() for iri in v.iris(n)}


def vocabulary_of(iri: str) -> Vocabulary | None:
    found = _NAMESPACE.match(iri)
    return _BY_NAMESPACE[found[0]] if found else None


def is_defined(iri: str) -> bool | None:
    """Whether a closed vocabulary has this term. None if the IRI is in no such vocabulary."""
    found = _NAMESPACE.match(iri)
    if not (found and (terms := _BY_NAMESPACE[found[0]].terms)):
        return None
    name = iri[found.end() :]
    is_container_member = _BY_NAMESPACE[found[0]].prefix == "rdf" and re.fullmatch(r"_[1-9][0-9]*", name)
    # The bare namespace names the vocabulary itself.
    return not name or bool(is_container_member) or name in terms.split()


WIKIBASE = VOCABULARIES["wikibase"].namespaces[0]
WIKIBASE_FORMS = VOCABULARIES["wikibase"].forms
WIKIBASE_LINKS = tuple(WIKIBASE + form for form in WIKIBASE_FORMS)
"""wikibase:directClaim and its kin: from a property, which has the labels, to one of its predicates."""
_FORM_BY_PATH = {path: form for form, (_, path) in WIKIBASE_FORMS.items()}
_WIKIBASE_PREDICATE = re.compile(rf"(.+/)({'|'.join(_FORM_BY_PATH)})(P[0-9]+)")


class WikibasePredicate(NamedTuple):
    """One of the predicates of a Wikibase property, on any wiki."""

    base: str
    form: str
    """A key of `WIKIBASE_FORMS`, such as `directClaim`, `claim`, `statementProperty` or `qualifier`."""
    id: str

    @property
    def entity(self) -> str:
        """The property itself, which has the labels."""
        return f"{self.base}entity/{self.id}"

    def as_form(self, form: str) -> str:
        return self.base + WIKIBASE_FORMS[form][1] + self.id


# An extract of Wikidata often leaves out the properties, which hold their predicates' labels.
KNOWN_LABELS |= {
    WikibasePredicate("http://www.wikidata.org/", form, name).as_form(form): label
    for name, label in VOCABULARIES["wd"].labels.items()
    for form in WIKIBASE_FORMS
    if name.startswith("P")
}


def are_inverses(one: str, other: str) -> bool:
    """They are known to be, or are named so: `hasTitle` and `isTitleOf`, or CIDOC CRM's P4 and P4i."""
    if INVERSES.get(one) == other:
        return True
    (stem, is_back), (other_stem, is_other_back) = _stem_of(one), _stem_of(other)
    return stem == other_stem and is_back != is_other_back


@cache
def _stem_of(iri: str) -> tuple[str, bool]:
    """What a property's name shares with that of its inverse, and whether it is the one that leads back."""
    found = _CODED_PROPERTY.match(iri) or _WORDED_PROPERTY.fullmatch(iri)
    return (found[1] + found[2].lower(), bool(found[3])) if found else (iri, False)


def wikibase_predicate(iri: str) -> WikibasePredicate | None:
    found = _WIKIBASE_PREDICATE.fullmatch(iri)
    return WikibasePredicate(found[1], _FORM_BY_PATH[found[2]], found[3]) if found else None


def is_wikibase_lack(iri: str) -> bool:
    """Whether it is the class of the things that have no value for some property."""
    return "/prop/novalue/" in iri


def is_wikibase_statement(iri: str) -> bool:
    return "/entity/statement/" in iri
