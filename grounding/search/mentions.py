"""The stored texts that a sentence may mention: from the source's index, or else by two queries."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby

from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import MAX_LABEL, Graph, values_blocks
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.hits import Lookup
from triplescope.grounding.model.terms import Term, quoted
from triplescope.grounding.search.entities import SCANNED_TRIPLES, find_entities
from triplescope.grounding.sparql.writer import stored_forms

_MAX_FORMS = 1_200
_MAX_ROWS = 400
_MAX_RUN = 5
_SCANNED_WORDS = 16
_SEARCHED_NAMES = 3
_END = 4


def text_of(term: Term) -> str:
    return local_name(term.value) if term.is_iri else term.value


async def mentioned_terms(graph: Graph, text: str, limit: int) -> list[Term]:
    """Literals, and IRIs for their local names, best first."""
    sentence = Sentence(text)
    if not sentence.words:
        return []
    with suppress(SourceTimeout):
        if (indexed := await graph.source.lookup(Lookup(text, limit, is_sentence=True))) is not None:
            return indexed.terms or []
    found = await _scanned(graph, sentence)
    searched = [] if found else await _searched(graph, sentence)
    return best_terms(text, [*found, *await _stored(graph, [*searched, *_phrases(sentence)])], limit)


def best_terms(text: str, terms: Iterable[Term], limit: int) -> list[Term]:
    ordered = sorted(set(terms), key=lambda term: (term.value, term.language, term.datatype, term.kind))
    return Sentence(text).best(((term, text_of(term), 1.0) for term in ordered), limit)


def _phrases(sentence: Sentence) -> Iterator[str]:
    """The runs of words in their usual cases, those that are written as names first."""
    words = sentence.words
    runs = [words[first : first + size] for size in range(1, _MAX_RUN + 1) for first in range(len(words))]
    yield from (sentence.text[left + 1 : right - 1] for left, right in sentence.quotes)
    yield sentence.text.strip()
    for run in sorted(
        runs, key=lambda run: (not (run[0].is_marked and run[-1].is_marked), run[-1].is_slight)
    ):
        phrase = sentence.text[run[0].start : run[-1].end]
        for text in (phrase, phrase.removesuffix("s")):
            yield from (text, text.title(), text.capitalize(), text.lower())


async def _stored(graph: Graph, texts: Iterable[str]) -> list[Term]:
    """One look-up, which any engine answers from its indexes however large the graph."""
    suffixes = [form.removeprefix('""') for form in stored_forms("", graph.summary, graph.languages)[:4]]
    forms = [quoted(text) + suffix for text in dict.fromkeys(texts) for suffix in suffixes][:_MAX_FORMS]
    query = f"SELECT DISTINCT ?v {{ VALUES ?v {{ {' '.join(forms)} }} ?s ?p ?v }} LIMIT {_MAX_ROWS}"
    result = await graph.attempt(query, is_quick=graph.source.is_remote)
    return result.column("v") if result else []


async def _scanned(graph: Graph, sentence: Sentence) -> list[Term]:
    """The texts that have the most of the sentence's words for their length."""
    summary = graph.summary
    telling = sorted(
        (word for word in sentence.words if not word.is_slight),
        key=lambda word: (not word.is_marked, -len(word.plain)),
    )
    words = list(dict.fromkeys(word.plain for word in telling))[:_SCANNED_WORDS]
    if summary.lookups_only or not words:
        return []
    if summary.basis == "exact" and summary.triples <= SCANNED_TRIPLES:
        values = "{ ?s ?p ?v } UNION { ?v ?p ?o } FILTER(!isBlank(?v))"
    else:
        names = filter(graph.uses, (*summary.naming, *known.SYNONYMS, *known.CONTENTS))
        values = f"{next(values_blocks('p', names), 'VALUES ?p { }')} ?s ?p ?v FILTER(isLiteral(?v))"
    found = " + ".join(f"IF(REGEX(?text, {quoted(_pattern(word))}), {len(word)}, 0)" for word in words)
    result = await graph.attempt(
        f"SELECT ?v {{ {{ SELECT DISTINCT ?v {{ {values} }} }} "
        'BIND(LCASE(IF(isIRI(?v), REPLACE(STR(?v), "^.*[/#]", ""), STR(?v))) AS ?text) '
        f"FILTER(STRLEN(?text) <= {MAX_LABEL} && REGEX(?text, {quoted('|'.join(map(_pattern, words)))})) "
        f"BIND({found} AS ?letters) }} "
        f"ORDER BY DESC(?letters / (STRLEN(?text) + 10)) ?text LIMIT {_MAX_ROWS}",
        is_quick=graph.source.is_remote,
    )
    return result.column("v") if result else []


def _pattern(word: str) -> str:
    """With any accents. In a word with a slip or another ending, one end is usually still right."""
    ends = [word[:_END], word[-_END:]] if word.isalpha() and len(word) > _END + 1 else [word[: _END + 1]]
    accented = _accented()
    return "|".join(
        "".join(f"[{c}{accented[c]}]" if c in accented else re.escape(c) for c in end) for end in ends
    )


@cache
def _accented() -> dict[str, str]:
    found: defaultdict[str, str] = defaultdict(str)
    for letter in filter(str.islower, map(chr, range(0xE0, 0x17F))):
        found[normalized_name(letter)] += letter
    return dict(found)


async def _searched(graph: Graph, sentence: Sentence) -> list[str]:
    """Where nothing can be scanned, the engine's text search is asked for what is written as a name."""
    runs = [list(run) for is_marked, run in groupby(sentence.words, lambda w: w.is_marked) if is_marked]
    names = [sentence.text[run[0].start : run[-1].end] for run in runs] or [sentence.text]
    found = []
    for name in (
        names[:_SEARCHED_NAMES] if graph.summary.text_search or graph.wikibase_engine.finds_prefixes else ()
    ):
        with suppress(SourceTimeout):
            found += [hit.matched or hit.label for hit in (await find_entities(graph, Lookup(name, 5))).hits]
    return found
