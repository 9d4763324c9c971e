"""The notes, warnings and examples of a card that bear on a question."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, zip_longest
from textwrap import shorten
from typing import NamedTuple

from triplescope.grounding.cards.model import Card, texts
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.search.bm25 import Bm25, content_words, stem
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.writer import declared_prefixes

_WARNINGS = 3
_EXAMPLES = 2
_RELEVANT = 0.5
_LONGEST_WARNING = 420
_MOST_TOKENS = 240
_PREFIXED = re.compile(r"(?<![\w<\"])(?:[A-Za-z][\w-]*)?:[\w%-]+|<[a-z]+:[^<>\s]+>")
Namer = Callable[[str], str]


class Advice(NamedTuple):
    is_example: bool
    write: Callable[[Namer], str]
    """Takes the brief's way of writing an IRI, as the card's prefixes may not be the graph's."""


def advice_from(
    card: Card, question: str, scores: Mapping[str, float], naming: Iterable[str]
) -> Iterator[Advice]:
    """`scores` say how much each class and property bears on the question. The best advice comes first."""
    declared = {
        name: iri for example in card.examples for name, iri in declared_prefixes(example.sparql).items()
    }
    prefixes = Prefixes(
        declared
        | {name: card.prefixes.namespaces.get(name, "") for name in map(str, card.section("prefixes"))}
    )
    # Nearly every question names something, so a trap in the names always bears on it.
    weights = dict.fromkeys(naming, _RELEVANT) | {iri: s for iri, s in scores.items() if s >= _RELEVANT}

    def iris(text: str) -> set[str]:
        return set(filter(None, map(prefixes.expand, _PREFIXED.findall(text))))

    def prose(text: str) -> Advice:
        def write(name: Namer) -> str:
            short = shorten(
                text, _LONGEST_WARNING, break_on_hyphens=False, placeholder=" …"
            )  # Never in a name.
            return _PREFIXED.sub(lambda m: name(full) if (full := prefixes.expand(m[0])) else m[0], short)

        return Advice(False, write)

    notes = [f"<{card.iri_of(term)}>: {note}" for term, lines in card.notes.items() for note in lines]
    yield from (prose(notes[p]) for p in _best(question, notes, map(iris, notes), weights)[:_WARNINGS])
    said = [gotcha.say for gotcha in card.gotchas] + texts(card.document.get("schema_delta"))
    about = [set(map(card.iri_of, g.terms)) or iris(g.say) for g in card.gotchas]
    about += map(iris, said[len(about) :])
    # Our own warnings are in stock words, so only their terms count.
    worded = ["" if gotcha.terms else gotcha.say for gotcha in card.gotchas] + said[len(card.gotchas) :]
    warnings = [prose(said[place]) for place in _best(question, worded, about, weights)[:_WARNINGS]]
    examples = [e for e in card.examples if e.sparql and e.question and not e.endpoint_name]
    queries = [_compact(e.sparql, prefixes) for e in examples]
    used = ({text for is_iri, text in query if is_iri} for query in queries)
    ranked = _best(question, [e.question for e in examples], used, scores, needs_both=True)
    short = [place for place in ranked if len(queries[place]) < _MOST_TOKENS][:_EXAMPLES]
    shown = [_example(examples[place].question, queries[place]) for place in short]
    # By turns, so that a little room holds the best of each.
    yield from filter(None, chain.from_iterable(zip_longest(warnings, shown)))


def _best(
    question: str,
    wordings: list[str],
    terms: Iterable[set[str]],
    weights: Mapping[str, float],
    *,
    needs_both: bool = False,
) -> list[int]:
    asked = [word for text in content_words(question) for word in words(text)]
    by_words = Bm25([dict.fromkeys(map(stem, words(text)), 1.0) for text in wordings]).scores(asked)
    ranked = []
    for place, iris in enumerate(terms):
        by_terms = sorted((min(weights.get(iri, 0), 2) for iri in iris), reverse=True)[:3]
        has_terms, has_words = max(by_terms, default=0) >= _RELEVANT, by_words.get(place, 0) > 0
        is_alike = by_words.get(place, 0) > 3
        if (
            (has_terms and has_words)
            or is_alike
            or (not needs_both and (has_terms or (has_words and not iris)))
        ):
            ranked.append((-round(sum(by_terms) + by_words.get(place, 0) / 2, 3), place))
    return [place for _, place in sorted(ranked)]


def _compact(sparql: str, prefixes: Prefixes) -> list[tuple[bool, str]]:
    """Its tokens after the PREFIX lines, each with whether it is an IRI, which is then in full."""
    known, found = Prefixes(prefixes.namespaces | declared_prefixes(sparql)), code_tokens(sparql)
    while found and found[0].keyword == "PREFIX":
        found = found[3:]
    parts = []
    for before, token in zip([None, *found], found, strict=False):
        iri = known.expand(token.text) if token.kind in (Kind.IRI, Kind.PREFIXED) else None
        if before and before.end < token.start:
            parts.append((False, " "))
        parts.append((True, iri) if iri else (False, token.text))
    return parts


def _example(question: str, query: list[tuple[bool, str]]) -> Advice:
    def write(name: Namer) -> str:
        return (
            f"{one_line(question, 160)} {''.join(name(text) if is_iri else text for is_iri, text in query)}"
        )

    return Advice(True, write)
