"""Writing a card from a source's summary and from queries that are run on it. No model is needed."""

import asyncio
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from triplescope.grounding.cards import joins, shapes
from triplescope.grounding.cards.merge import stamped
from triplescope.grounding.cards.model import MIE_SPEC, Card, Document
from triplescope.grounding.cards.pitfalls import pitfalls_of
from triplescope.grounding.cards.published import published_examples
from triplescope.grounding.cards.recipes import RECIPES, Draft, Drafts, Recipe
from triplescope.grounding.cards.run_example import block, run_example, today, verified
from triplescope.grounding.cards.sampler import SECONDS_EACH, Sampler
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import squeezed
from triplescope.grounding.common.text import counted, local_name, one_line, show_count, split_iri
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import literal

MIN_EXAMPLES = 7
LEVELS = ("basic", "intermediate", "aggregation", "advanced")
_ATTEMPTS = 4
_ANY = "?subject ?property ?value ."
_SOME = f"{{ SELECT * WHERE {{ {_ANY} }} LIMIT 10000 }}"


async def examples_for(survey: Sampler) -> list[Document]:
    found = [example for recipe in RECIPES if (example := await _first_that_works(survey, recipe))]
    for recipe in _FOR_ANY_GRAPH:
        is_wanted = len(found) < MIN_EXAMPLES or all(e["complexity"] != recipe.complexity for e in found)
        if is_wanted and (example := await _first_that_works(survey, recipe)):
            found.append(example)
    return sorted(found, key=lambda example: LEVELS.index(example["complexity"]))


async def _first_that_works(survey: Sampler, recipe: Recipe) -> Document | None:
    drafts = recipe.drafts(survey)
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS_EACH):
            for _ in range(_ATTEMPTS):
                if (draft := await anext(drafts, None)) is None:
                    break
                with suppress(BadInput):
                    sparql, result = await run_example(survey.graph, draft.sparql)
                    survey.featured[draft.about] += 1
                    return {
                        "id": recipe.id,
                        "intent": recipe.intent,
                        "question": draft.question,
                        "complexity": recipe.complexity,
                        "sparql": block(sparql),
                        "verified": verified(result),
                        "teaches": recipe.teaches,
                    }
    return None


def _general(name: str, complexity: str, question: str, columns: str, pattern: str, *ending: str) -> Recipe:
    async def drafts(survey: Sampler) -> Drafts:
        yield Draft(question, survey.query(columns, [pattern], *ending))
        # A large endpoint will not scan itself, but may scan a part.
        in_part = survey.query(columns, [pattern.replace(_ANY, _SOME)], *ending)
        yield Draft(f"{question[:-1]}, in the first 10,000 triples?", in_part)

    return Recipe(name, complexity, name.replace("_", " "), "This works on any graph.", drafts)


def _counting(name: str, complexity: str, question: str, key: str, counted: str = "*") -> Recipe:
    ending = (f"GROUP BY {key}", "ORDER BY DESC(?count)", "LIMIT 20")
    return _general(name, complexity, question, f"{key} (COUNT({counted}) AS ?count)", _ANY, *ending)


# Each returns rows on any graph that has a triple.
_FOR_ANY_GRAPH = (
    _general("some_triples", "basic", "What do the triples look like?", "*", _ANY, "LIMIT 20"),
    _counting("count_properties", "aggregation", "Which properties are used most?", "?property"),
    _general(
        "kinds_of_value",
        "intermediate",
        "Which properties lead to literals, and which to other nodes?",
        "DISTINCT ?property (isLiteral(?value) AS ?isLiteral)",
        _ANY,
        "LIMIT 20",
    ),
    _general(
        "most_per_subject",
        "advanced",
        "What is the most values that one subject has for each property?",
        "?property (MAX(?count) AS ?most)",
        f"{{ SELECT ?property (COUNT(*) AS ?count) WHERE {{ {_ANY} }} GROUP BY ?subject ?property }}",
        "GROUP BY ?property",
        "LIMIT 20",
    ),
    _general("count_triples", "basic", "How many triples are there?", "(COUNT(*) AS ?count)", _ANY),
    _counting("best_described", "aggregation", "Which subjects have the most triples?", "?subject"),
    _counting(
        "shared_values", "aggregation", "Which values do most subjects share?", "?value", "DISTINCT ?subject"
    ),
    _general("list_subjects", "basic", "Which things are described?", "DISTINCT ?subject", _ANY, "LIMIT 20"),
    _general(
        "list_properties", "basic", "Which properties are used?", "DISTINCT ?property", _ANY, "LIMIT 20"
    ),
)


_KEYWORDS = 15
_GRAPHS = 30
_PUBLISHED = 10
_SAMPLES = 3
_TRIPLES_EACH = 12
_GLOSSARY = 120


async def make_card(
    graph: Graph,
    specs: Sequence[SourceSpec] = (),
    others: Mapping[str, Graph] = {},
    known_joins: Mapping[str, object] = {},
) -> Card:
    """`specs` say where the graph is. `others` are the sources to look for joins with.

    Of `known_joins`, those with a source that is not looked at are kept.
    """
    survey, summary = Sampler(graph), graph.summary
    examples = await examples_for(survey)
    if not examples:
        raise BadInput(
            f"No query finds a triple in {graph.source.name}, so there is nothing to describe. "
            "Check the source, and which of its graphs are selected."
        )
    identifiers = {
        "stable_anchor": joins.stable_anchor(survey),
        "xrefs": joins.cross_references(survey),
        "catalog_joins": {name: lines for name, lines in known_joins.items() if name not in others}
        | await joins.catalog_joins(graph, others),
    }
    measured = shapes.measured(summary, graph.prefixes, today())
    document = _filled(
        mie_spec=MIE_SPEC,
        database=graph.source.name,
        discovery=_discovery(survey, specs),
        endpoint=specs[0].public_location if [spec.kind for spec in specs] == ["endpoint"] else "",
        sources=[
            _filled(location=s.public_location, graphs=list(s.graphs), lenient=s.lenient) for s in specs
        ],
        base_uri=_base_uri(survey),
        graphs=await _graphs(survey, specs),
        prefixes={"": ""},
        entity_counts=measured["entity_counts"],
        counted=measured["counted"],
        global_gotchas=await pitfalls_of(survey),
        examples=[*examples, *(await published_examples(graph, graph, _PUBLISHED))[0]],
        shapes=measured["shapes"],
        glossary=_glossary(survey),
        sample_triples=await _samples(survey),
        id_join_map=_filled(**identifiers),
    )
    used = set(re.findall(r"([\w.-]*):(?!//)[\w%]", " ".join(_texts(document))))
    document["prefixes"] = {
        name: iri for name, iri in sorted(graph.prefixes.namespaces.items()) if name in used
    }
    return stamped(document)


def _filled(**entries: object) -> Document:
    return {key: value for key, value in entries.items() if value}


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return [text for item in value for text in _texts(item)] if isinstance(value, list) else [str(value)]


def _discovery(survey: Sampler, specs: Sequence[SourceSpec]) -> Document:
    summary, main = survey.summary, survey.classes[:4]
    topics = [f"{survey.nouns(entry.iri)} ({show_count(entry.count, entry.basis)})" for entry in main]
    topics += [counted(len(survey.classes) - len(main), "more class", "more classes")] * (
        main != survey.classes
    )
    properties = [survey.noun(use.iri) for _, use in survey.pairs(lambda use: not survey.is_identifier(use))]
    properties = list(dict.fromkeys(properties or (survey.noun(entry.iri) for entry in summary.properties)))
    about = f"about {_in_a_row(topics)}" if main else f"with no classes, on {_in_a_row(properties[:4])}"
    measured = f"{show_count(summary.triples, summary.basis)} triple{'s' * (summary.triples != 1)} {about}."
    said = specs[0].description.rstrip(". ") if len(specs) == 1 else ""
    keywords = [*(survey.noun(entry.iri) for entry in survey.classes[:10]), *properties]
    return {
        "title": survey.graph.source.name,
        "description": f"{said}: {measured}" if said else f"A graph of {measured}",
        "keywords": list(dict.fromkeys(keywords))[:_KEYWORDS],
        "categories": [],
    }


def _in_a_row(items: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:]))) or "nothing that could be read"


def _base_uri(survey: Sampler) -> str:
    weights: Counter[str] = Counter()
    for entry in survey.groups:
        if entry.pattern:
            weights[split_iri(entry.pattern.template.partition("{")[0] + "x")[0]] += entry.count
    return max(weights, key=weights.__getitem__, default="")


async def _graphs(survey: Sampler, specs: Sequence[SourceSpec]) -> Document:
    names = [name for spec in specs for name in spec.graphs] or await survey.graphs()
    if not names:
        return {"primary": None, "note": "No named graph was found, so write no GRAPH or FROM."}
    return _filled(primary=names[0], supporting=names[1:_GRAPHS], not_shown=len(names[_GRAPHS:]))


def _glossary(survey: Sampler) -> dict[str, str]:
    """What the graph itself says of its terms, where their names do not already say it."""
    classes = survey.classes[: shapes.MAX_CLASSES]
    used = {use.iri for entry in classes for use in survey.uses(entry)}
    found = {}
    for entry in (*classes, *(entry for entry in survey.summary.properties if entry.iri in used)):
        is_news = squeezed(entry.label) not in squeezed(local_name(entry.iri))
        if said := ": ".join(filter(None, (entry.label if is_news else "", entry.comment))):
            found[survey.writer.iri(entry.iri)] = one_line(" ".join(said.split()), 160)
    return dict(list(found.items())[:_GLOSSARY])


async def _samples(survey: Sampler) -> list[str]:
    """A few entities, as Turtle."""
    write, found = survey.graph.prefixes.write, []
    for entry in survey.groups[:_SAMPLES]:
        lines = survey.writer.membership("?value", entry)
        subjects = await survey.sample([*lines, "FILTER(isIRI(?value))"]) if entry.pattern else []
        subject = write(subjects[0]) if subjects else "[]"
        one = f"{{ SELECT ?value {{ {' '.join(lines)} }} LIMIT 1 }} ?value"
        result = await survey.graph.attempt(
            survey.query("?p ?o", [f"{subject if subjects else one} ?p ?o ."], *survey.first(200, "?p ?o"))
        )
        values: dict[str, str] = {}
        for row in result.records("p", "o") if result else ():
            term = row["o"]
            if term.kind == "literal" and len(term.value) > 100:
                term = literal(f"{term.value[:99]}…", term.datatype, term.language)
            values.setdefault(
                survey.writer.predicate(row["p"].value), "[]" if term.kind == "bnode" else write(term)
            )
        pairs = sorted(values.items(), key=lambda pair: pair[0] != "a")[:_TRIPLES_EACH]
        if pairs:
            found.append(f"{subject} " + " ;\n  ".join(map(" ".join, pairs)) + " .\n")
    return found
