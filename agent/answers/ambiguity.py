"""Noticing that a name in a question fits several entities equally well, so that the user can be asked."""

import re
from collections import Counter

from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.query.linker import Match, link_question, table_scores
from triplescope.grounding.query.view import View
from triplescope.sessions.events import Option, RunStarted, UserAsked

MAX_OPTIONS = 5
"""A name that fits more is a kind of thing, or a common word."""
_SURE = 0.55
_TIE = 0.94
_ABOUT_THE_NAME = re.compile(
    r"(?i)\b(\w*named?|called|titled|labell?ed|contain\w*|start\w*|end\w*|like)\b(\W+(is|with|in|of))?\W*\Z"
)


async def question_for(graph: Graph, started: RunStarted) -> UserAsked | None:
    """About the first such name that neither the rest of the question nor the conversation settles."""
    question, view = started.question, View(graph)
    marked = [word.start for word in Sentence(question).words if word.is_marked]
    if not marked:
        return None
    matches = [match for match in await link_question(view, question) if match.score >= _SURE]
    named = {table for table, score in table_scores(view, question).items() if score == 1}
    for start, end in sorted({match.span for match in matches}):
        if not any(start <= place < end for place in marked) or _ABOUT_THE_NAME.search(question[:start]):
            continue
        best, *others = (match for match in matches if match.span == (start, end))
        tied = [match for match in (best, *others) if not match.field and match.score >= _TIE * best.score]
        tied = [match for match in tied if match.table in named] or tied
        iris = {term.value for match in tied for term in match.terms}
        is_settled = not iris.isdisjoint(started.pinned) or any(
            local_name(iri) in earlier.sparql for earlier in started.conversation for iri in iris
        )
        if not best.field and not is_settled and 1 < len(iris) <= MAX_OPTIONS:
            return UserAsked(
                started.run, f"Which “{best.phrase}” do you mean?", _options(view, tied), best.phrase
            )
    return None


def _options(view: View, matches: list[Match]) -> list[Option]:
    found = {}
    for match in matches:
        kind = view.labels.get(match.table.iri) or local_name(match.table.iri)
        for term, label in zip(match.terms, match.labels, strict=True):
            found[term.value] = one_line(f"{label}, {kind}" if kind else label, 100), label
    uses = Counter(text for text, _ in found.values())
    options = [
        Option(f"{text} ({view.graph.prefixes.shorten(iri)})" if uses[text] > 1 else text, iri, label)
        for iri, (text, label) in found.items()
    ]
    return sorted(options, key=lambda option: option.text)
