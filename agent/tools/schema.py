"""KGVoyager's tools for finding terms and seeing how they are used."""

from collections.abc import Callable

from triplescope.agent.tools.base import Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.common.text import counted, one_line, show_count, show_share
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.lookup import MAX_TEXT, resolve
from triplescope.grounding.model.hits import Hit, HitKind, Hits, Lookup
from triplescope.grounding.model.summary import ClassSummary, PropertySummary
from triplescope.grounding.model.terms import iri
from triplescope.grounding.paths.describe import Describer
from triplescope.grounding.paths.neighbours import expand, holders_of, property_usage
from triplescope.grounding.schema.describe import target_names
from triplescope.grounding.search.entities import find_entities, some_instances
from triplescope.grounding.search.unlisted import with_unlisted
from triplescope.grounding.search.vocabulary import search_vocabulary

MAX_HITS = 8
MAX_PROPERTIES = 20
VALUES_EACH = 3


async def search_all_classes(context: Context, search_term: str) -> ToolResult:
    graph = await with_unlisted(context.graph, search_term[:MAX_TEXT], "class")
    entries = {entry.iri: entry for entry in (*graph.summary.classes, *graph.summary.empty_classes)}
    return await _vocabulary_outcome(
        graph, search_term, "class", lambda iri: _class_line(graph, entries[iri])
    )


async def search_all_properties(context: Context, search_term: str) -> ToolResult:
    graph = await with_unlisted(context.graph, search_term[:MAX_TEXT], "property")
    entries = {entry.iri: entry for entry in graph.summary.properties}
    return await _vocabulary_outcome(
        graph, search_term, "property", lambda iri: _property_line(graph, entries[iri])
    )


async def lookup_class_instances(
    context: Context,
    class_iri: str,
    exact_term: str = "",
    fallback_term: str = "",
    all_attributes: bool = False,
) -> ToolResult:
    graph = context.graph
    class_iri = await resolve(graph, class_iri, "class")
    if exact_term := exact_term or fallback_term:
        request = Lookup(exact_term[:MAX_TEXT], MAX_HITS + 1, class_iri, all_attributes)
        found = await find_entities(graph, request, fallback_term[:MAX_TEXT], context.resolver_of())
    else:
        found = await some_instances(graph, class_iri, MAX_HITS + 1)
    lines = [_instance_line(graph, hit) for hit in found.hits[:MAX_HITS]]
    headline = counted(len(lines), "hit")
    if len(found.hits) > MAX_HITS:
        lines.append("More are not shown; a longer exact_term narrows them.")
        headline = f"{MAX_HITS}+ hits"
    if not lines and (graph.summary.class_named(class_iri) or not graph.summary.classes):
        lines.append(
            "No instance matches. Try a shorter fallback_term, all_attributes=true, or another class."
        )
    elif not lines:
        lines.append("No instance was found, and that class is not a known one. Use search_all_classes.")
    return ToolResult("\n".join([*lines, *_caveats(found)]), headline, code="ok" if found.hits else "empty")


async def explore_property_usage(context: Context, property_iri: str) -> ToolResult:
    graph = context.graph
    usage = await property_usage(graph, await resolve(graph, property_iri, "property"))
    if not usage.sampled:
        return ToolResult(
            "No triple has that property. Use search_all_properties to find one.", "not used", code="empty"
        )
    labels = await labels_for(graph, (term.value for pair in usage.examples for term in pair if term.is_iri))
    lines = Describer(graph.prefixes, labels).usage(usage)
    return ToolResult("\n".join(lines), f"{show_count(usage.sampled, usage.basis)} uses")


async def explore_entity_relations(context: Context, entity: str) -> ToolResult:
    graph = context.graph
    named = graph.prefixes.expand(entity)
    if named:
        node = await expand(graph, iri(named))
        lines = Describer(graph.prefixes, node.labels).node(node, VALUES_EACH)
        return ToolResult.listing("\n".join(lines), len(node.groups), "property", "properties")
    lines = []
    for node in await holders_of(graph, entity):
        lines += Describer(graph.prefixes, node.labels).node(node, MAX_HITS)
    advice = "That is no IRI, and nothing has exactly that value. Use lookup_class_instances to search."
    return (
        ToolResult("\n".join(lines), "value found")
        if lines
        else ToolResult(advice, "not found", code="empty")
    )


async def _vocabulary_outcome(
    graph: Graph, text: str, kind: HitKind, line_of: Callable[[str], str]
) -> ToolResult:
    hits = (await search_vocabulary(graph, text[:MAX_TEXT], kind)).hits
    if not hits:
        return ToolResult(
            f"The graph has no {kind}. Look at its triples with execute_query.", "0 hits", code="empty"
        )
    matches = sum(hit.score > 0 for hit in hits)
    if not matches:
        shown = [f"No {kind} matches that wording. The most used are:", *(line_of(hit.iri) for hit in hits)]
    else:
        shown = [f"{hit.score:.2f} {line_of(hit.iri)}" for hit in hits[:MAX_HITS]]
        shown += [f"{len(hits) - MAX_HITS} weaker matches are not shown."] if len(hits) > MAX_HITS else []
    return ToolResult.listing("\n".join(shown), matches, "hit")


def _named(graph: Graph, value: str, label: str = "") -> str:
    return Describer(graph.prefixes, {value: label}).term(iri(value))


def _class_line(graph: Graph, entry: ClassSummary) -> str:
    uses = entry.properties or []
    has = [
        _named(graph, use.iri) + ("" if use.coverage == 1 else f" {show_share(use.coverage, use.basis)}")
        for use in uses[:MAX_PROPERTIES]
    ]
    has += [f"and {len(uses) - MAX_PROPERTIES} more"] if len(uses) > MAX_PROPERTIES else []
    head = f"{_named(graph, entry.iri, entry.label)}, {show_count(entry.count, entry.basis)} instances"
    return f"{head}, with {', '.join(has)}" if has else head


def _property_line(graph: Graph, entry: PropertySummary) -> str:
    joins = [
        f"{_named(graph, owner.iri)} → {target_names(use.targets, graph.prefixes, 2)}"
        for owner, use in graph.summary.uses_of(entry.iri)[:3]
    ]
    head = f"{_named(graph, entry.iri, entry.label)}, {show_count(entry.count, entry.basis)} uses"
    return f"{head}: {'; '.join(joins)}" if joins else head


def hit_lines(graph: Graph, found: Hits) -> list[str]:
    return [*(_instance_line(graph, hit) for hit in found.hits), *_caveats(found)]


def _caveats(found: Hits) -> list[str]:
    return [text for text in (found.partial and f"Partial: {found.partial}.", found.resolver) if text]


def _instance_line(graph: Graph, hit: Hit) -> str:
    if hit.field == "resolver" and hit.matched:
        return f"{_named(graph, hit.iri, hit.label)}, {one_line(hit.matched, 80)}"
    matched = f", matched “{one_line(hit.matched, 80)}”" if hit.matched else ""
    return _named(graph, hit.iri, hit.label) + matched


_SEARCH_TERM = Parameter("search_term", "One or two words", aliases=("term", "query", "text"))

TOOLS = (
    Tool(
        "search_all_classes",
        "Find classes by name, with their properties.",
        (_SEARCH_TERM,),
        search_all_classes,
    ),
    Tool(
        "search_all_properties",
        "Find properties by name, with the classes that they join.",
        (_SEARCH_TERM,),
        search_all_properties,
    ),
    Tool(
        "lookup_class_instances",
        "Find a named entity among a class's instances, or list some.",
        (
            Parameter("class_iri", "A class", aliases=("class", "iri")),
            Parameter("exact_term", "The name to find", required=False, aliases=("term", "name")),
            Parameter("fallback_term", "A broader word, tried if the name is not found", required=False),
            Parameter("all_attributes", "Search every value, not only names", required=False, kind="boolean"),
        ),
        lookup_class_instances,
    ),
    Tool(
        "explore_property_usage",
        "Show which classes a property joins, with example triples.",
        (Parameter("property_iri", "A property", aliases=("property", "iri")),),
        explore_property_usage,
    ),
    Tool(
        "explore_entity_relations",
        "Show an entity's links in both directions, or the entities that hold a value.",
        (Parameter("entity", "An IRI, or a literal value", aliases=("entity_iri", "iri", "value")),),
        explore_entity_relations,
    ),
)
