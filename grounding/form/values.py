"""The stored values and entities that a question names, each with the field that holds it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.common.matching import normalized_name, plain_words
from triplescope.grounding.context.relevance import STOP_WORDS, proper_names
from triplescope.grounding.form.question import Question, is_same_word, name_words
from triplescope.grounding.form.syntax import in_quotes
from triplescope.grounding.form.view import Field, FormClass, View
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hit, Lookup
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, literal
from triplescope.grounding.search.bm25 import stem
from triplescope.grounding.search.entities import described, find_entities
from triplescope.grounding.sparql.writer import stored_forms

_MAX_PHRASES = 60
_MAX_NAMES = 6
_MAX_VALUES = 8
_FIELDS_EACH = 3
_FEW = 3
_MANY_NAMES = 1_000
_WORD = re.compile(r"\w+(?:[-.@'/]\w\w+)*")


@dataclass(frozen=True)
class NamedValue:
    phrase: str
    """As the question has it."""
    owner: FormClass
    field: Field | None
    """None if the phrase names the entities themselves."""
    terms: tuple[Term, ...]
    text: str
    """As the model is shown it."""
    is_exact: bool = True
    labels: tuple[str, ...] = ()
    is_before_class: bool = False

    @property
    def condition(self) -> str:
        field = self.field or self.owner.naming
        return f"{self.owner.name}{f'.{field.name}' if field else ''} = {in_quotes(self.text)}"


async def named_values(
    graph: Graph, view: View, question: Question, pinned: Sequence[str] = ()
) -> list[NamedValue]:
    names = proper_names(question.text)
    schema = {
        w for c in view.classes if not c.is_machinery for n in (c.name, *c.fields) for w in name_words(n)
    }

    def is_about_schema(phrase: str) -> bool:
        is_quoted = question.says(rf"""["'“]{re.escape(phrase)}["'”]""")
        return not is_quoted and all(any(is_same_word(w, s) for s in schema) for w in name_words(phrase))

    found = await _stored_exactly(graph, view, list(dict.fromkeys([*names, *_phrases(question.text)])))
    found = [v for v in found if not is_about_schema(v.phrase) or len(v.phrase.split()) > 1]
    found = [v for v in found if not (v.field and v.field.kind == "number") and not _names_kinds(v, found)]
    found = [v for v in found if not _is_by_chance(v, question)]
    for name in names[:_MAX_NAMES]:
        left = [word for word in name.split() if not any(_is_within(word, v.phrase) for v in found)]
        left = [word for word in left if not is_about_schema(word)]
        is_first_word = name.istitle() and " " not in name and question.text.startswith(name)
        if left and not is_first_word:
            found += await values_like(graph, view, name) or [
                value for word in left if word != name for value in await values_like(graph, view, word)
            ]
    for word, kind in _before_class_names(question, view)[:_MAX_NAMES]:
        if not (is_about_schema(word) or any(_is_within(word, v.phrase) for v in found)):
            like = await values_like(graph, view, word)
            own = (v for v in like if v.owner is kind and v.field is None and len(v.terms) == 1)
            found += (replace(value, is_before_class=True) for value in own)
    whole = [
        v
        for v in found
        if not any(_is_within(v.phrase, o.phrase) and len(o.phrase) > len(v.phrase) for o in found)
    ]
    kept = [v for n, v in enumerate(whole) if sum(o.phrase == v.phrase for o in whole[:n]) < _FIELDS_EACH]
    given = await described(graph, [Hit(own, "", "entity", 1) for own in pinned if is_writable_iri(own)])
    return [*(v for hit in given for v in _of_hits(view, hit.label, [hit], is_exact=True)), *kept][
        :_MAX_VALUES
    ]


def _before_class_names(question: Question, view: View) -> list[tuple[str, FormClass]]:
    """In “the acoustics lab”, the word before the class may be part of one instance's name."""
    found = _WORD.findall(question.text)
    return [
        (word, entry)
        for article, word, noun in zip(found, found[1:], found[2:], strict=False)
        if article.lower() == "the" and word.isalpha() and word.lower() not in STOP_WORDS
        for entry in view.classes
        if not entry.is_machinery and plain_words(entry.name) == [noun.lower()]
    ]


def _is_by_chance(value: NamedValue, question: Question) -> bool:
    """Among thousands of names, some are common words. A question that has capitals would give a name one."""
    is_common_word = value.phrase.isalpha() and value.phrase.islower() and not value.text.islower()
    is_quoted = question.says(rf"""["'“]{re.escape(value.phrase)}["'”]""")
    is_name = value.field is None and value.owner.count > _MANY_NAMES
    return is_name and is_common_word and not is_quoted and not question.text.islower()


def _names_kinds(value: NamedValue, found: Sequence[NamedValue]) -> bool:
    """A plural whose words are each the name of something rarer means those kinds, not one thing."""
    parts = value.phrase.split()
    return (
        len(parts) > 1
        and len(value.phrase) > len(value.text)
        and all(any(v.phrase == part and v.owner.count < value.owner.count for v in found) for part in parts)
    )


def _is_within(phrase: str, longer: str) -> bool:
    return f" {' '.join(plain_words(phrase))} " in f" {' '.join(plain_words(longer))} "


def _phrases(question: str) -> list[str]:
    """Runs of up to four words that neither start nor end with a stop word."""
    found = _WORD.findall(question)
    runs = (found[start : start + size] for size in (1, 2, 3, 4) for start in range(len(found) - size + 1))
    return [
        " ".join(run)
        for run in runs
        if STOP_WORDS.isdisjoint((run[0].lower(), run[-1].lower())) and len("".join(run)) > 1
    ][:_MAX_PHRASES]


def _spellings(phrase: str) -> Iterator[str]:
    for text in (phrase, stem(phrase), re.sub(r"(?<=[sxh])es\Z|'s\Z", "", phrase)):
        yield from (text, text.title(), text.capitalize(), text.lower())


async def _stored_exactly(graph: Graph, view: View, phrases: list[str]) -> list[NamedValue]:
    """One look-up, which any engine answers from its indexes however large the graph."""
    spelt = {text: phrase for phrase in reversed(phrases) for text in _spellings(phrase)}
    stored = (term.value for entry in view.classes for own in entry.fields.values() for term in own.values)
    if any(text != text.strip(" ") for text in stored):
        spelt = {padded: own for own in phrases for padded in (f" {own}", f"{own} ")} | spelt
    forms = [form for text in reversed(spelt) for form in stored_forms(text, graph.summary)[:4]]
    result = forms and await graph.attempt(
        "SELECT ?p ?value ?class (MIN(STR(?s)) AS ?first) (COUNT(DISTINCT ?s) AS ?n) { "
        f"VALUES ?value {{ {' '.join(forms[:1200])} }} ?s ?p ?value "
        f"OPTIONAL {{ ?s {graph.summary.is_a} ?class }} }} GROUP BY ?p ?value ?class LIMIT 200",
        is_quick=graph.source.is_remote,
    )
    found: dict[tuple[str, FormClass, Field | None], NamedValue] = {}
    rows = result.rows if result else []
    for p, value, kind, first, n in sorted(
        rows, key=lambda row: [term.value if term else "" for term in row]
    ):
        if not (p and value and n and value.value in spelt):
            continue
        owner = _owner(view, (kind.value,) if kind else (), p.value)
        field = next((own for own in owner.fields.values() if own.iri == p.value), None) if owner else None
        is_name = owner and p.value in graph.summary.naming and (not field or field is owner.naming)
        if owner and is_name and n.value == "1" and first and is_writable_iri(first.value):
            field, term = None, iri(first.value)
        elif owner and field:
            term = value
        else:
            continue
        phrase = spelt[value.value]
        found.setdefault(
            (phrase, owner, field), NamedValue(phrase, owner, field, (term,), value.value.strip())
        )
    return sorted(
        found.values(),
        key=lambda v: (
            phrases.index(v.phrase),
            bool(v.field and v.field.key),
            v.field not in (None, v.owner.naming),
            v.owner.count,
        ),
    )


def _owner(view: View, classes: Sequence[str], holding: str = "") -> FormClass | None:
    has_data = not all(entry.is_machinery for entry in view.classes)
    for entry in sorted(view.classes, key=lambda entry: entry.count):
        if classes and entry.iri in classes and not (entry.is_machinery and has_data):
            return entry
        if not classes and not entry.iri and any(own.iri == holding for own in entry.fields.values()):
            return entry
    return None


async def values_like(graph: Graph, view: View, name: str) -> list[NamedValue]:
    """By search: with stray spaces, in part, or by its start, as “Asian” for “Asia”."""
    texts = [name, *([name[:-1], name[:-2]] if len(name) > 4 and name.isalpha() else [])]
    for text in texts if len(name) > 1 else []:
        with suppress(SourceTimeout):
            hits = (await find_entities(graph, Lookup(text, 12))).hits
            hits = [hit for hit in hits if hit.field != "iri" or not hit.label or hit.score > 0.7]
            hits = [hit for hit in hits if _owner(view, hit.classes, hit.property)]
            if same := [
                hit for hit in hits if normalized_name(hit.matched or hit.label) == normalized_name(text)
            ]:
                return _of_hits(view, name, same, is_exact=text == name)
            whole = [hit for hit in hits if text == name and _is_within(name, hit.matched or hit.label)]
            near = [
                hit for hit in hits if text == name and hit.score > 0.62 and len(name) > 5 and " " in name
            ]
            if 0 < len(best := _best(whole or near)) <= _FEW:
                return _of_hits(view, name, best, is_exact=False)
    return []


def _best(hits: list[Hit]) -> list[Hit]:
    return [hit for hit in hits if hit.score >= 0.9 * hits[0].score]


def _of_hits(view: View, phrase: str, hits: Sequence[Hit], *, is_exact: bool) -> list[NamedValue]:
    found: dict[tuple[FormClass, Field | None], NamedValue] = {}
    for hit in hits:
        if (owner := _owner(view, hit.classes, hit.property)) is None:
            continue
        field = next((own for own in owner.fields.values() if own.iri == hit.property), None)
        field = field if field is not owner.naming and hit.matched else None
        term = literal(hit.matched) if field else iri(hit.iri)
        label = hit.matched if field else hit.label
        text = (
            label.strip() if field or normalized_name(phrase).startswith(normalized_name(label)) else phrase
        )
        known = found.get((owner, field)) or NamedValue(phrase, owner, field, (), text, is_exact)
        if term not in known.terms:
            found[owner, field] = replace(known, terms=(*known.terms, term), labels=(*known.labels, label))
    return list(found.values())
