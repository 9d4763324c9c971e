"""What a graph says of its own classes and properties: names, comments and parents."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.facts import Facts
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.summary import PropertyUse, Summary
from triplescope.grounding.model.terms import Term, is_writable_iri
from triplescope.grounding.model.vocabulary import (
    LANG_STRING,
    NAMING_PROPERTIES,
    RDF_TYPE,
    XSD_STRING,
)

_PARENTS = (*known.SUBCLASS_OF, *known.SUBPROPERTY_OF)
ANNOTATING = (*_PARENTS, *known.SYNONYMS, *known.DEFINITIONS)
_MAX_TEXT = 200
_MAX_ALIASES = 5


def label_holders(iris: Iterable[str], links: Iterable[tuple[str, str]] = ()) -> dict[str, str]:
    """For each Wikibase predicate, the property that holds its labels. `links` are those that are stated."""
    return {value: found.entity for value in iris if (found := known.wikibase_predicate(value))} | dict(links)


class Annotations:
    """The labels, comments and parents that a graph gives its classes and properties."""

    def __init__(
        self,
        triples: Iterable[tuple[str, str, Term]],
        naming: Sequence[str],
        languages: Languages,
        holders: Mapping[str, str],
    ) -> None:
        self._naming, self._holders = naming, holders
        self._facts = Facts(((Term("uri", s), p, o) for s, p, o in triples), languages)

    def label(self, iri: str) -> str:
        return next(iter(self._texts(iri, self._naming)), known.KNOWN_LABELS.get(iri, ""))

    def parents(self, iri: str) -> tuple[str, ...]:
        found = {term.value for term in self._facts.values(Term("uri", iri), _PARENTS) if term.is_iri}
        return tuple(sorted(found - {iri}))

    def of(self, iri: str) -> dict[str, Any]:
        """The fields of a `Named`."""
        label = self.label(iri)
        others = [text for text in self._texts(iri, (*known.SYNONYMS, *self._naming)) if text != label]
        return {
            "iri": iri,
            "label": label,
            "aliases": tuple(others[:_MAX_ALIASES]),
            "comment": next(iter(self._texts(iri, known.DEFINITIONS)), ""),
            "parents": self.parents(iri),
        }

    def _texts(self, iri: str, predicates: Sequence[str]) -> list[str]:
        found = self._facts.literals(Term("uri", iri), predicates)
        if not found and iri in self._holders:
            found = self._facts.literals(Term("uri", self._holders[iri]), predicates)
        return list(dict.fromkeys(term.value[:_MAX_TEXT] for term in found))


_MAX_NAMING_PROPERTIES = 24
_NAMING_WORDS = ("label", "name", "title", "nom", "nombre", "nome", "naam", "titel", "bezeichnung")
_OPENINGS = ("title of", "title proper", "preferred title", "preferred name")
_PART_OF_A_NAME = frozenset({"first", "last", "given", "family", "middle", "alt", "hidden", "file", "job"})
_SURELY_TYPING = frozenset({"p31", "instanceof"})
_PERHAPS_TYPING = frozenset({"isa", "type", "hastype", "kind", "class", "entitytype"})
_NAME_LIKE = re.compile(r"[^\W\d_]{2}[^@/\n]{0,78}")


def naming_by_wording(labels: Mapping[str, str]) -> tuple[str, ...]:
    """Of these properties, the standard naming ones, then those whose IRI or label suggests it."""
    likely = []
    for iri, label in labels.items():
        if known.wikibase_predicate(iri):
            continue  # Its “family name” leads to an item, and its “title” is often that of a source.
        for name in (words(local_name(iri)), words(label)):
            is_a_name = bool(name) and (name[-1].endswith(_NAMING_WORDS) or " ".join(name[:2]) in _OPENINGS)
            if is_a_name and is_writable_iri(iri):
                likely.append((not _PART_OF_A_NAME.isdisjoint(name), len("".join(name)), iri))
    standard = [iri for iri in NAMING_PROPERTIES if iri in labels]
    return tuple(dict.fromkeys([*standard, *(iri for *_, iri in sorted(likely))]))[:_MAX_NAMING_PROPERTIES]


def naming_by_values(summary: Summary) -> tuple[str, ...]:
    """`summary.naming`, and for each class that it leaves nameless, the property that acts as a name."""
    found = list(summary.naming)
    for entry in (*summary.classes, *summary.untyped):
        uses = entry.properties or []
        if (
            entry.pattern
            and not any(use.iri in found for use in uses)
            and (able := list(filter(_acts_as_name, uses)))
        ):
            found.append(max(able, key=_promise).iri)
    return tuple(found[: 2 * _MAX_NAMING_PROPERTIES])


def _acts_as_name(use: PropertyUse) -> bool:
    """Most instances have it, and its values are short texts that tell them apart."""
    values = use.values
    return bool(
        values
        and use.coverage >= 0.5
        and values.triples > 1
        and values.distinct >= 0.8 * values.triples
        and use.targets[0].iri in (XSD_STRING, LANG_STRING)
        and _NAME_LIKE.fullmatch(values.example)
        and is_writable_iri(use.iri)
    )


def _promise(use: PropertyUse) -> tuple[bool, bool, float]:
    example = use.values.example if use.values else ""
    return not re.search(r"\d", example), 2 <= len(example.split()) <= 5, use.coverage


def typing_candidates(labels: Mapping[str, str], counts: Mapping[str, int]) -> list[str]:
    """Properties that may stand in for rdf:type, best first. Their values must still prove to be IRIs."""
    is_hardly_typed = counts.get(RDF_TYPE, 0) * 10 < max(counts.values(), default=0)
    found = []
    for iri, count in counts.items():
        names = {"".join(words(name)) for name in (local_name(iri), labels.get(iri, ""))}
        # Where most things have an rdf:type, “instance of” may be a plain link, as from a book to its work.
        is_outnumbered = counts.get(RDF_TYPE, 0) > 2 * count and not re.fullmatch(r"P\d+", local_name(iri))
        is_sure = bool(names & _SURELY_TYPING) and not is_outnumbered
        if (
            iri != RDF_TYPE
            and is_writable_iri(iri)
            and (is_sure or (is_hardly_typed and names & _PERHAPS_TYPING))
        ):
            # Wikidata has P31 in several namespaces; the direct one holds the classes.
            found.append((not is_sure, "/direct/" not in iri, -count, iri))
    return [iri for *_, iri in sorted(found)]


def typing_with(discovered: str | None, *, has_rdf_type: bool) -> tuple[str, ...]:
    if discovered is None:
        return (RDF_TYPE,)
    return (discovered, RDF_TYPE) if has_rdf_type else (discovered,)
