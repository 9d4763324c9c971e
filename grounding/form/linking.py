"""Finding in the graph each text that a form compares with, wherever and however it is stored."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from triplescope.grounding.common.matching import normalized_name, plain_words
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.question import Cue, name_words
from triplescope.grounding.form.syntax import (
    Alternative,
    Ambiguous,
    Compare,
    Condition,
    Constant,
    Form,
    Match,
    Present,
    Ref,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.values import NamedValue, values_like
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.terms import Term, iri_ref, quoted

_CANDIDATES = 300
_MAX_TERMS = 20
_MAX_TEXTS = 8
_OF_A_PLACE = ("an", "ish", "ese", "ch", "i")


async def with_values_linked(graph: Graph, choices: Choices, form: Form) -> Form:
    tests = dict.fromkeys(test for test in parts_of(form, Compare, nested=True) if _is_about_text(test))
    linked = {test: await _linked(graph, choices, test) for test in list(tests)[:_MAX_TEXTS]}
    return rewritten(form, lambda part: linked.get(part, part) if isinstance(part, Compare) else part)


def _is_about_text(test: Compare) -> bool:
    if not (test.operator == "=" and isinstance(test.left, Ref) and isinstance(test.right, Constant)):
        return False
    kind = test.left.field.kind if test.left.field else "link"
    return kind in ("link", "text") or (kind == "number" and not test.right.is_number)


async def _linked(graph: Graph, choices: Choices, test: Compare) -> Condition:
    assert isinstance(test.left, Ref) and isinstance(test.right, Constant)
    ref, text = test.left, test.right.text
    named = [v for v in choices.values if _is_same(text, v.text) or _is_same(text, v.phrase)]
    # “The best lamp” is one of a kind of thing, even if some one thing has that name too.
    is_kind = any(v.is_exact and v.field is None for v in named[:1]) and choices.question.says(
        rf"{Cue.SUPERLATIVE}( \w+)? {re.escape(text)}"
    )
    options = list(_placed(choices, ref, named[:1] if is_kind else named))
    if not is_kind and not any(option.cost < 1 for option in options):
        options += await _in_field(graph, choices, ref, text)
    if not named and not any(option.cost < 1 for option in options):
        options += _placed(choices, ref, await values_like(graph, choices.view, text))
    at = choices.view.class_at(ref.start, ref.owner.path)
    if not options and at:  # In “the acoustics lab”, the last word is the class and no part of the name.
        own = [word for word in text.split() if name_words(word) != name_words(at.name)]
        options += await _in_field(graph, choices, ref, " ".join(own)) if len(own) < len(text.split()) else ()
    for entry in choices.view.classes:
        if name_words(entry.name) == name_words(text) and not entry.is_machinery:
            options.append(
                Alternative(1.1 if at and at.members & entry.members else 1.6, Present(Ref(entry)))
            )
    if not options:
        return Ambiguous((Alternative(0, test, f"No {ref} was found that is “{one_line(text, 80)}”."),))
    best = {option.condition: option for option in sorted(options, key=lambda option: -option.cost)}
    return Ambiguous(tuple(sorted(best.values(), key=lambda option: option.cost)[:4]))


def _is_same(a: str, b: str) -> bool:
    return normalized_name(a) == normalized_name(b) or name_words(a) == name_words(b)


def condition_for(value: NamedValue) -> Alternative:
    ref = Ref(value.owner, (value.field,) if value.field else ())
    return Alternative(0, Match(ref, value.terms), _doubt(value))


def _doubt(value: NamedValue) -> str:
    if value.field is None and len(value.terms) > 1:
        return f"“{value.phrase}” fits several, and all were taken: {'; '.join(value.labels)}."
    return ""


def _placed(choices: Choices, ref: Ref, values: Sequence[NamedValue]) -> Iterator[Alternative]:
    """Each value where the form looks for it, if it can be there; else where it is stored."""
    view = choices.view
    at = view.class_at(ref.start, ref.owner.path)
    holders = ref.owner.field.targets if ref.owner.field else ref.start.members
    for place, value in enumerate(values):
        own = condition_for(value)
        if not holders & value.owner.members:
            if ref.field and ref.field.key == (value.owner.iri, value.field):
                yield replace(own, condition=Match(ref, value.terms))
            is_hinted = value.condition in choices.hints and value.is_exact
            doubt = f"No {ref} is “{one_line(value.phrase, 60)}”, so it was taken for {value.condition}."
            yield Alternative(1 + place / 10, own.condition, own.warning or ("" if is_hinted else doubt))
            continue
        is_name = value.field in (None, value.owner.naming)
        holding = {own.iri for own in (value.field, at.naming if at and is_name else None) if own}
        is_there = ref.is_entity or (ref.field and ref.field.iri in holding)
        there = ref.owner.then(value.field) if value.field else ref.owner
        yield Alternative(place / 10 + (0 if is_there else 0.7), Match(there, value.terms), own.warning)
        if ref.owner.path:  # The link may have been read the wrong way round.
            yield replace(own, cost=1.3)


async def _in_field(graph: Graph, choices: Choices, ref: Ref, text: str) -> list[Alternative]:
    at = choices.view.class_at(ref.start, ref.path)
    if ref.is_entity and at and at.naming:
        ref = ref.then(at.naming)
    if ref.field is None or not text.strip():
        return []
    wanted, pattern = text.strip().lower(), f"?s {iri_ref(ref.field.iri)} ?v"
    owner = choices.view.class_at(ref.start, ref.path[:-1])
    if owner and owner.members == {owner.iri}:
        pattern += f" ; {graph.summary.is_a} {iri_ref(owner.iri)}"
    spelt = 'REPLACE(LCASE(STR(?v)), "_", " ")' if ref.is_entity else "LCASE(STR(?v))"
    for part in dict.fromkeys([wanted, wanted[:2], *([""] if ref.field.has_few_values else [])]):
        test = f"FILTER(CONTAINS({spelt}, {quoted(part)}))"
        result = await graph.attempt(f"SELECT DISTINCT ?v {{ {pattern} {test} }} LIMIT {_CANDIDATES}")
        terms = [row["v"] for row in result.records("v") if row["v"].kind != "bnode"] if result else []
        ranks = {term: rank for term in terms if (rank := _distance(text, _text_of(term))) is not None}
        best = sorted((t for t in ranks if ranks[t] == min(ranks.values())), key=lambda term: term.value)
        if 0 < len(best) <= _MAX_TERMS:
            shown = ", ".join(f"“{one_line(_text_of(term), 60)}”" for term in best[:4])
            doubt = f"No {ref} is “{one_line(text, 60)}”, so {shown} was taken for it, which is a guess."
            return [Alternative(ranks[best[0]], Match(ref, tuple(best)), doubt if ranks[best[0]] > 1 else "")]
    return []


def _text_of(term: Term) -> str:
    return local_name(term.value).replace("_", " ") if term.is_iri else term.value


def _distance(text: str, stored: str) -> float | None:
    """None unless it is the same text, its initials, a part of it, or a slip for it. Iran is not Iraq."""
    from rapidfuzz.distance import OSA, JaroWinkler

    ours, theirs = plain_words(text), plain_words(stored)
    a, b = "".join(ours), "".join(theirs)
    if not a or not b:
        return None
    if _is_same(text, stored):
        return 0
    if b == "".join(word[0] for word in ours) or (len(theirs) > 1 and a == "".join(w[0] for w in theirs)):
        return 0.9
    if set(name_words(text)) <= set(name_words(stored)):
        return 1.2
    is_slip = len(b) >= 7 and not any(c.isdigit() for c in a) and OSA.distance(a, b) == 1
    closeness = JaroWinkler.similarity(a, b)
    is_adjective = len(a) > 4 and a.endswith(_OF_A_PLACE) and closeness > 0.78
    return 2.3 - closeness if is_slip or is_adjective else None
