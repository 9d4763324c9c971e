"""Reviewing a final query: its words, a sentence from its rows, and the check of the model's own sentence."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from triplescope.agent.answers.claims import Evidence, unsupported
from triplescope.agent.answers.numbers import numbers_in
from triplescope.agent.answers.outcome import is_empty
from triplescope.agent.answers.sentence import NOTHING_FOUND, sentence_for
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.graph import Graph, labels_for, values_blocks
from triplescope.grounding.model.results import Result, iris_in
from triplescope.grounding.sparql.paraphrase import iris_of, listed, paraphrase
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import AGGREGATES, Parsed

UNVERIFIED_EMPTY = "The query found nothing. The graph may lack the answer, or the query may have missed it."
_ROWS_LABELLED = 10
_MAX_IRIS = 300
_MAX_ALIASES = 1_000
_SMALLEST_PAGE = 10


@dataclass(frozen=True)
class Review:
    sentence: str = ""
    """The model's, if the rows support it; else one that is made from them."""
    in_words: str = ""
    unsupported: str = ""
    """The names and numbers that the model's sentence had no support for, as a list in words."""
    warnings: tuple[str, ...] = ()


async def review(graph: Graph, question: str, sparql: str, result: Result | None, said: str) -> Review:
    """Checks a final answer against its rows, and puts the query in words. A draft has no `result`."""
    parsed = parse(sparql)
    labels = await _labels(
        graph, [*iris_of(parsed), *iris_in(result.rows[:_ROWS_LABELLED] if result else ())]
    )
    words = paraphrase(parsed, labels, _holders(graph))
    if result is None:
        return Review(in_words=words.text)
    wrong = (
        await _unsupported(graph, said, _evidence(graph, question, parsed, result, labels)) if said else []
    )
    claims = listed([f"“{one_line(claim, 60)}”" for claim in wrong])
    warnings = []
    if result.partial:
        warnings.append(f"The result is partial: {result.partial}.")
    if _is_cut_by_limit(parsed, result, question):
        warnings.append(f"The query stops at {result.row_count:,} rows, so there may be more.")
    if wrong:
        warnings.append(f"The model said {claims}, which the rows do not support. Its sentence was replaced.")
    made = sentence_for(result, labels, words.headings)
    if is_empty(sparql, result):
        warnings.append(UNVERIFIED_EMPTY)
        said, made = "", NOTHING_FOUND if made == NOTHING_FOUND else f"{NOTHING_FOUND} {made}"
    return Review(said if said.strip() and not wrong else made, words.text, claims, tuple(warnings))


async def _labels(graph: Graph, iris: Iterable[str]) -> dict[str, str]:
    known = graph.summary.labels()
    vocabulary = {entry.iri for entry in (*graph.summary.classes, *graph.summary.properties)}
    return known | await labels_for(graph, [iri for iri in iris if iri not in vocabulary][:_MAX_IRIS])


def _holders(graph: Graph) -> dict[str, str]:
    classes = defaultdict(list)
    for entry in (*graph.summary.classes, *graph.summary.untyped):
        if entry.properties is None:  # It has not been read, so it may have any of them.
            return {}
        for use in entry.properties:
            classes[use.iri].append(entry.iri)
    named = {entry.iri for entry in graph.summary.classes}
    return {iri: users[0] for iri, users in classes.items() if len(users) == 1 and users[0] in named}


def _is_cut_by_limit(parsed: Parsed, result: Result, question: str) -> bool:
    """Whether a LIMIT hides rows by accident. A top few, or as many as were asked for, are meant."""
    query = parsed.query
    if query is None or query.order_by or not _SMALLEST_PAGE <= result.row_count == query.limit:
        return False
    return not any(number.fits(result.row_count) for number in numbers_in(question))


def _evidence(
    graph: Graph, question: str, parsed: Parsed, result: Result, labels: dict[str, str]
) -> Evidence:
    nodes, summary = list(parsed.query.walk()) if parsed.query else [], graph.summary
    given = [node.term.value for node in nodes if node.op == "literal" and node.term]
    given += (labels.get(iri) or local_name(iri) for iri in iris_of(parsed))
    vocabulary = [graph.source.name, *(node.name for node in nodes if node.op == "var")]
    vocabulary += map(local_name, iris_of(parsed))
    vocabulary += (e.label or local_name(e.iri) for e in (*summary.classes, *summary.properties))
    return Evidence(result, question, labels, given, vocabulary, any(node.op in AGGREGATES for node in nodes))


async def _unsupported(graph: Graph, said: str, evidence: Evidence) -> list[str]:
    """The claims that the rows do not support, even with more labels and other names read."""
    wrong, iris = unsupported(said, evidence), iris_in(evidence.result.rows)
    if not (wrong and iris):
        return wrong
    aliases = defaultdict(list)
    if values := next(values_blocks("s", iris), ""):
        texts = await graph.attempt(
            f"SELECT ?s ?text {{ {values} ?s ?p ?text "
            f"FILTER(isLiteral(?text) && STRLEN(STR(?text)) < 100) }} LIMIT {_MAX_ALIASES}"
        )
        for row in texts.records("s", "text") if texts else ():
            aliases[row["s"].value].append(row["text"].value)
    labels = await _labels(graph, [iri for iri in iris if iri not in evidence.labels])
    return unsupported(said, replace(evidence, labels={**evidence.labels, **labels}, aliases=aliases))
