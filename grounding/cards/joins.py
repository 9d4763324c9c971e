"""How a source's identifiers look, and where they lead: out of the graph, and into the catalog's others."""

from collections.abc import Mapping

from grounding.cards.model import Document
from grounding.cards.survey import Survey
from grounding.figures import show_count
from grounding.graph import Graph
from grounding.labels import values_blocks
from grounding.schema.describe import pattern_text
from grounding.text import split_iri

_ANCHORS = 8
_XREFS = 20
_CLASSES = 12
_ASKED = 50
_JOINS_EACH = 6


def stable_anchor(survey: Survey) -> str:
    return "; ".join(
        f"{survey.writer.iri(entry.iri)} = {pattern_text(entry.pattern)}"
        for entry in survey.classes[:_ANCHORS]
        if entry.pattern
    )


def cross_references(survey: Survey) -> dict[str, str]:
    """The properties that point to IRIs which this graph does not describe."""
    own = {split_iri(entry.pattern.template)[0] for entry in survey.groups if entry.pattern}
    found: dict[str, str] = {}
    for entry, use in survey.pairs(lambda use: use.values and use.values.dangling):
        if use.values and (namespace := split_iri(use.values.dangling_example)[0]) not in own:
            owner = survey.writer.iri(entry.iri) if entry.iri else "untyped nodes"
            found.setdefault(
                survey.writer.iri(use.iri),
                f"{owner} → {namespace}… ({show_count(use.values.dangling, use.values.basis)} links, "
                f"such as <{use.values.dangling_example}>)",
            )
    return dict(list(found.items())[:_XREFS])


async def catalog_joins(survey: Survey, others: Mapping[str, Graph]) -> Document:
    """For each other source, the links that were found to cross to or from it."""
    found = {}
    for name, other in others.items():
        theirs = Survey(other)
        lines = [f"{line} of {name}" for line in await _links_into(survey, theirs)]
        lines += [f"in {name}, {line} here" for line in await _links_into(theirs, survey)]
        lines += [f"{line} of {name}" for line in await _shared_subjects(survey, theirs)]
        if lines:
            found[name] = lines[:_JOINS_EACH]
    return found


async def _links_into(start: Survey, end: Survey) -> list[str]:
    lines: dict[str, str] = {}
    leaving = start.pairs(lambda use: any(target.kind == "iri" for target in use.targets))
    for entry, use in list(leaving)[:_XREFS]:
        iris = [term.value for term in await start.values(entry, use) if term.is_iri]
        if held := await _held(end, iris):
            owner = f"{start.writer.iri(entry.iri)} " if entry.iri else ""
            lines.setdefault(use.iri, f"{owner}{start.writer.iri(use.iri)} leads to {held}")
    return list(lines.values())


async def _shared_subjects(start: Survey, end: Survey) -> list[str]:
    lines = []
    for entry in start.classes[:_CLASSES]:
        iris = [term.value for term in await start.sample(start.member("?value", entry)) if term.is_iri]
        if held := await _held(end, iris):
            lines.append(f"{start.writer.iri(entry.iri)} has the same IRIs as {held}")
    return lines


async def _held(survey: Survey, iris: list[str]) -> str:
    """What the source holds these IRIs as; empty if it describes none of them."""
    iris = iris[:: len(iris) // _ASKED + 1]
    for values in values_blocks("s", iris):
        result = await survey.graph.attempt(
            f"SELECT DISTINCT ?s ?class {{ {values} ?s ?p ?o "
            f"OPTIONAL {{ ?s {survey.summary.is_a} ?class }} }}"
        )
        if result and (held := set(result.column("s"))):
            classes = sorted(result.column("class"), key=lambda term: term.value)
            what = survey.graph.prefixes.write(max(classes, key=classes.count)) if classes else "subjects"
            return f"{what} ({len(held)} of {len(iris)} tried)"
    return ""
