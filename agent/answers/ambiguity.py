"""Noticing that a name in a question fits several entities equally well, so that the user can be asked."""

import re
from collections import Counter
from contextlib import aclosing, suppress

from triplescope.grounding.common.errors import SourceTimeout
from triplescope.grounding.common.matching import normalized_name, plain_words
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.context.relevance import content_words, proper_names
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hit, Lookup
from triplescope.grounding.search.entities import entities_in_stages
from triplescope.grounding.sparql.writer import stored_forms
from triplescope.sessions.events import Option, RunStarted, UserAsked

MAX_OPTIONS = 5
"""A name that fits more is a kind of thing, or a common word."""
_NAMES_TRIED = 3
_ABOUT_THE_NAME = re.compile(
    r"(?i)\b(\w*named?|called|titled|labell?ed|contain\w*|start\w*|end\w*|like)\b(\W+(is|with|in|of))?\W*\Z"
)


async def question_for(graph: Graph, started: RunStarted) -> UserAsked | None:
    """About the first such name that neither the rest of the question nor the conversation settles."""
    question, summary = started.question, graph.summary
    terms = (*summary.classes, *summary.empty_classes, *summary.properties)
    vocabulary = {word for term in terms for word in content_words(term.label or local_name(term.iri))}
    names = [name for name in proper_names(question) if not vocabulary.issuperset(content_words(name))]
    for name in names[:_NAMES_TRIED]:
        if _ABOUT_THE_NAME.search(question.partition(name)[0]):
            continue
        hits = await _named(graph, name)
        if not {*started.pinned, *(term.iri for term in terms)}.isdisjoint(hit.iri for hit in hits):
            continue
        if any(local_name(hit.iri) in earlier.sparql for earlier in started.conversation for hit in hits):
            continue
        said = set(content_words(question.replace(name, " ")))
        hits = [hit for hit in hits if any(said >= words for words in _kinds(graph, hit))] or hits
        if 1 < len(hits) <= MAX_OPTIONS:
            return UserAsked(started.run, f"Which “{name}” do you mean?", _options(graph, hits), name)
    return None


async def _named(graph: Graph, name: str) -> list[Hit]:
    """Those that have just that name; or else, as for a surname, those whose names hold all its words."""
    hits: list[Hit] = []
    with suppress(SourceTimeout):
        # An endpoint's later stages are slow, and find only looser matches.
        stages = entities_in_stages(graph, Lookup(name, 4 * MAX_OPTIONS, all_attributes=False))
        async with aclosing(stages):
            hits = [hit for hit in (await anext(stages)).hits if hit.field in ("name", "alias")]
    whole = [hit for hit in hits if normalized_name(hit.matched or hit.label) == normalized_name(name)]
    if whole or await _is_a_value(graph, name):
        return whole
    return [hit for hit in hits if set(plain_words(hit.matched or hit.label)) >= set(plain_words(name))]


async def _is_a_value(graph: Graph, name: str) -> bool:
    """“France” may be stored as a country, and also be a part of some companies' names."""
    forms = " ".join(stored_forms(name, graph.summary)[:4])
    result = await graph.attempt(f"ASK {{ VALUES ?value {{ {forms} }} ?s ?p ?value }}", is_quick=True)
    return result is None or bool(result.boolean)


def _kind_names(graph: Graph, hit: Hit) -> list[str]:
    labels = graph.summary.labels()
    return [labels.get(iri) or local_name(iri) for iri in hit.classes]


def _kinds(graph: Graph, hit: Hit) -> list[set[str]]:
    return [words for name in _kind_names(graph, hit) if (words := set(content_words(name)))]


def _options(graph: Graph, hits: list[Hit]) -> list[Option]:
    texts = [one_line(", ".join([hit.label, *_kind_names(graph, hit)[:1]]), 100) for hit in hits]
    uses = Counter(texts)
    options = [
        Option(text + f" ({graph.prefixes.shorten(hit.iri)})" * (uses[text] > 1), hit.iri, hit.label)
        for hit, text in zip(hits, texts, strict=True)
    ]
    return sorted(options, key=lambda option: option.text)
