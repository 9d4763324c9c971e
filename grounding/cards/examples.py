"""Choosing a card's examples: for each recipe, the first of its drafts that returns rows."""

import asyncio
from contextlib import suppress

from grounding.cards.model import Document
from grounding.cards.recipes import RECIPES, Draft, Drafts, Recipe
from grounding.cards.survey import SECONDS_EACH, Survey
from grounding.cards.trial import block, tried, verified
from grounding.errors import BadInput

MIN_EXAMPLES = 7
LEVELS = ("basic", "intermediate", "aggregation", "advanced")
_ATTEMPTS = 4
_ANY = "?subject ?property ?value ."
_SOME = f"{{ SELECT * WHERE {{ {_ANY} }} LIMIT 10000 }}"


async def examples_for(survey: Survey) -> list[Document]:
    found = [example for recipe in RECIPES if (example := await _first_that_works(survey, recipe))]
    for recipe in _FOR_ANY_GRAPH:
        is_wanted = len(found) < MIN_EXAMPLES or all(e["complexity"] != recipe.complexity for e in found)
        if is_wanted and (example := await _first_that_works(survey, recipe)):
            found.append(example)
    return sorted(found, key=lambda example: LEVELS.index(example["complexity"]))


async def _first_that_works(survey: Survey, recipe: Recipe) -> Document | None:
    drafts = recipe.drafts(survey)
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS_EACH):
            for _ in range(_ATTEMPTS):
                if (draft := await anext(drafts, None)) is None:
                    break
                with suppress(BadInput):
                    sparql, result = await tried(survey.graph, draft.sparql)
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
    async def drafts(survey: Survey) -> Drafts:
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
