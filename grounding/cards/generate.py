"""Generating a card from a source's summary and from queries, and merging in a curator's earlier edits.

A card keeps a digest of each part as it was generated. A part that still matches may be replaced. One that
differs or has no digest is the curator's, and one that has a digest but is gone was removed on purpose.
"""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from triplescope.grounding.cards import shapes
from triplescope.grounding.cards.examples import block, published_examples, run_example, today, verified
from triplescope.grounding.cards.model import FORMAT_VERSION, MIE_SPEC, Card, Document, listed, mapping
from triplescope.grounding.cards.pitfalls import pitfalls_of
from triplescope.grounding.cards.privacy import is_contact, masked, may_be_address, origin_of, without_paths
from triplescope.grounding.cards.recipes import RECIPES, Draft, Drafts, Recipe
from triplescope.grounding.cards.sampler import SECONDS_EACH, Sampler
from triplescope.grounding.cards.shapes import TRIPLES
from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import counted, local_name, one_line, show_count, some_of, split_iri
from triplescope.grounding.common.version import VERSION
from triplescope.grounding.federation.links import links_between
from triplescope.grounding.federation.members import Member
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import Term, literal
from triplescope.grounding.model.vocabularies import LICENCES
from triplescope.grounding.query.compiler import to_sparql
from triplescope.grounding.query.probes import read_view
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.schema import overview
from triplescope.grounding.schema.describe import in_words, pattern_text
from triplescope.grounding.schema.subject import in_a_sentence, period_of, years_in

MIN_EXAMPLES = 7
LEVELS = ("basic", "intermediate", "aggregation", "advanced")
_ATTEMPTS = 4
_ANY = "?subject ?property ?value ."
_SOME = f"{{ SELECT * WHERE {{ {_ANY} }} LIMIT 10000 }}"
_KEYWORDS = 15
_GRAPHS = 30
_PUBLISHED = 10
_SAMPLES = 8
_TRIPLES_EACH = 16
_GLOSSARY = 120
_ANCHORS = 8
_XREFS = 20
_JOINS_EACH = 6
_MEASURED = ("mie_spec", "sources", "prefixes", "entity_counts", "counted", "shapes", "ontology", "made")
_BY_KEY = ("discovery", "graphs", "id_join_map")
_BY_ID = ("examples", "global_gotchas")


async def examples_for(sampler: Sampler) -> list[Document]:
    found = [example for recipe in RECIPES if (example := await _first_that_works(sampler, recipe))]
    for recipe in _FOR_ANY_GRAPH:
        is_wanted = len(found) < MIN_EXAMPLES or all(e["complexity"] != recipe.complexity for e in found)
        if is_wanted and (example := await _first_that_works(sampler, recipe)):
            found.append(example)
    return sorted(found, key=lambda example: LEVELS.index(example["complexity"]))


async def _first_that_works(sampler: Sampler, recipe: Recipe) -> Document | None:
    drafts = recipe.drafts(sampler)
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS_EACH):
            for _ in range(_ATTEMPTS):
                if (draft := await anext(drafts, None)) is None:
                    break
                with suppress(BadInput):
                    query = draft.query
                    text = query if isinstance(query, str) else await to_sparql(sampler.view, query)
                    sparql, result = await run_example(sampler.graph, text)
                    if not isinstance(query, str):
                        sampler.featured[query.root.start] += 1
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
    async def drafts(sampler: Sampler) -> Drafts:
        yield Draft(question, sampler.query(columns, [pattern], *ending))
        # A large endpoint will not scan itself, but may scan a part.
        in_part = sampler.query(columns, [pattern.replace(_ANY, _SOME)], *ending)
        yield Draft(f"{question[:-1]}, in the first 10,000 triples?", in_part)

    return Recipe(name, complexity, name.replace("_", " "), "This works on any graph.", drafts)


def _count_recipe(name: str, complexity: str, question: str, key: str, counted: str = "*") -> Recipe:
    ending = (f"GROUP BY {key}", "ORDER BY DESC(?count)", "LIMIT 20")
    return _general(name, complexity, question, f"{key} (COUNT({counted}) AS ?count)", _ANY, *ending)


# Each returns rows on any graph that has a triple.
_FOR_ANY_GRAPH = (
    _general("some_triples", "basic", "What do the triples look like?", "*", _ANY, "LIMIT 20"),
    _count_recipe("count_properties", "aggregation", "Which properties are used most?", "?property"),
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
    _count_recipe("best_described", "aggregation", "Which subjects have the most triples?", "?subject"),
    _count_recipe(
        "shared_values", "aggregation", "Which values do most subjects share?", "?value", "DISTINCT ?subject"
    ),
    _general("list_subjects", "basic", "Which things are described?", "DISTINCT ?subject", _ANY, "LIMIT 20"),
    _general(
        "list_properties", "basic", "Which properties are used?", "DISTINCT ?property", _ANY, "LIMIT 20"
    ),
)


async def make_card(
    graph: Graph,
    specs: Sequence[SourceSpec] = (),
    others: Mapping[str, Graph] = {},
    known_joins: Mapping[str, object] = {},
) -> Card:
    """Generates a card for the graph at `specs`, looking for joins with the sources in `others`.

    Entries of `known_joins` are kept if their source is not in `others`.
    """
    sampler = Sampler(await read_view(graph))
    examples = await examples_for(sampler)
    if not examples:
        raise BadInput(
            f"No query finds a triple in {graph.source.name}, so there is nothing to describe. "
            "Check the source, and which of its graphs are selected."
        )
    identifiers = {
        "stable_anchor": stable_anchor(sampler),
        "xrefs": cross_references(sampler),
        "catalog_joins": {name: lines for name, lines in known_joins.items() if name not in others}
        | await catalog_joins(graph, others),
    }
    measured = shapes.measured(sampler.privacy.summary(), graph.prefixes, today())
    samples, linked = await _samples(sampler)
    ontology, its_terms = await shapes.ontology_in(graph)
    document = _filled(
        mie_spec=MIE_SPEC,
        database=graph.source.name,
        discovery=await _discovery(sampler, specs),
        endpoint=specs[0].public_location if [spec.kind for spec in specs] == ["endpoint"] else "",
        sources=[_filled(**origin_of(s), graphs=list(s.graphs), lenient=s.lenient) for s in specs],
        base_uri=_base_uri(sampler),
        graphs=await _graphs(sampler, specs),
        prefixes={"": ""},
        entity_counts=measured["entity_counts"],
        counted=measured["counted"],
        global_gotchas=await pitfalls_of(sampler),
        examples=[*examples, *(await published_examples(graph, graph, _PUBLISHED))[0]],
        shapes=measured["shapes"],
        ontology=ontology,
        glossary=_glossary(sampler),
        labels=await _labels(sampler, [*linked, *its_terms]),
        sample_triples=samples,
        id_join_map=_filled(**identifiers),
    )
    used = set(re.findall(r"([\w.-]*):(?!//)[\w%]", " ".join(_texts(document))))
    document["prefixes"] = {
        name: iri for name, iri in sorted(graph.prefixes.namespaces.items()) if name in used
    }
    return with_fingerprints(without_paths(document, graph.summary))


def _filled(**entries: object) -> Document:
    return {key: value for key, value in entries.items() if value}


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return [text for item in value for text in _texts(item)] if isinstance(value, list) else [str(value)]


async def _discovery(sampler: Sampler, specs: Sequence[SourceSpec]) -> Document:
    summary, measured = sampler.summary, in_a_sentence(sampler.summary)
    properties = [
        sampler.noun(use.iri) for _, use in sampler.pairs(lambda use: not sampler.is_identifier(use.iri))
    ]
    properties = list(dict.fromkeys(properties or (sampler.noun(entry.iri) for entry in summary.properties)))
    said = specs[0].description.rstrip(". ") if len(specs) == 1 else ""
    stated, title = overview.about_of(summary), overview.title_of(summary)
    lead = []
    if stated and stated.description and title in ("", stated.title):
        lead.append(stated.description.rstrip(". ") + ".")
    known = {"Period": period_of(years_in(summary))} | overview.facts_of(summary)
    known["Vocabularies"] = some_of(overview.vocabularies_in(summary, unknown=True))
    licences = await _licences(sampler)
    if licences.keys() - {known.get("Licence")}:
        known["Licence"] = some_of([f"{name} ({counted(n, 'resource')})" for name, n in licences.items()], 10)
    facts = (f"{name}: {text}." for name, text in known.items() if text)
    keywords = [*(sampler.noun(entry.iri) for entry in sampler.classes[:10]), *properties]
    return {
        "title": title or sampler.graph.source.name,
        "description": masked(" ".join([*lead, f"{said}. {measured}" if said else measured, *facts])),
        "keywords": list(dict.fromkeys(keywords))[:_KEYWORDS],
        "categories": [],
    }


async def _licences(sampler: Sampler) -> dict[str, int]:
    """How many resources have each licence, the commonest first."""
    if not (used := [entry.iri for entry in sampler.summary.properties if entry.iri in LICENCES]):
        return {}
    # A statement of rights counts only where there is no licence proper.
    proper = [name for name in used if local_name(name) != "rights"]
    pattern = f"?s {'|'.join(map(sampler.writer.iri, proper or used))} ?licence FILTER(!isBlank(?licence))"
    ending = ("GROUP BY ?licence", "ORDER BY DESC(?count) ?licence", "LIMIT 100")
    query = sampler.query("?licence (COUNT(DISTINCT ?s) AS ?count)", [pattern], *ending)
    rows = await sampler.graph.records(query, "licence", "count")
    return {one_line(row["licence"].value, 200): as_count(row["count"]) for row in rows}


def _base_uri(sampler: Sampler) -> str:
    weights: Counter[str] = Counter()
    for entry in sampler.groups:
        if entry.pattern:
            weights[split_iri(entry.pattern.template.partition("{")[0] + "x")[0]] += entry.count
    return max(weights, key=weights.__getitem__, default="")


async def _graphs(sampler: Sampler, specs: Sequence[SourceSpec]) -> Document:
    names = [name for spec in specs for name in spec.graphs] or await sampler.graphs()
    if not names:
        return {"primary": None, "note": "No named graph was found, so write no GRAPH or FROM."}
    return _filled(primary=names[0], supporting=names[1:_GRAPHS], not_shown=len(names[_GRAPHS:]))


def _glossary(sampler: Sampler) -> dict[str, str]:
    """The labels and comments of the main terms, where they add something to the terms' names."""
    classes = sampler.classes[: shapes.MAX_CLASSES]
    used = {use.iri for entry in classes for use in sampler.uses(entry)}
    found = {}
    for entry in (*classes, *(entry for entry in sampler.summary.properties if entry.iri in used)):
        label = entry.label if _adds_to_name(entry.iri, entry.label) else ""
        if said := ": ".join(filter(None, (label, entry.comment))):
            found[sampler.writer.iri(entry.iri)] = one_line(masked(" ".join(said.split())), 160)
    return dict(list(found.items())[:_GLOSSARY])


def _adds_to_name(iri: str, label: str) -> bool:
    return normalized_name(label) not in normalized_name(local_name(iri))


async def _labels(sampler: Sampler, linked: list[str]) -> dict[str, str]:
    """What to call the terms of the shapes, where their names do not say, and what the samples link to."""
    classes = sampler.summary.classes[: shapes.MAX_CLASSES]
    uses = [
        use for entry in sampler.groups[:_SAMPLES] for use in sampler.uses(entry)[: shapes.MAX_PROPERTIES]
    ]
    known = sampler.view.labels
    iris = [entry.iri for entry in classes] + [use.iri for use in uses]
    terms = {iri: known.get(iri, "") for iri in iris}
    found = {iri: label for iri, label in terms.items() if _adds_to_name(iri, label)}
    things = await labels_for(sampler.graph, [iri for iri in linked if iri not in terms])
    found |= {iri: label for iri, label in things.items() if not may_be_address(label)}
    return {
        sampler.writer.iri(iri): one_line(text, 100) for iri, text in found.items() if not is_contact(text)
    }


async def _samples(sampler: Sampler) -> tuple[list[str], list[str]]:
    """An entity of each main class as Turtle, and the IRIs that they link to."""
    write, found, linked = sampler.graph.prefixes.write, [], set()
    first = (*sampler.summary.typing, *sampler.summary.naming)
    for table in [table for table in sampler.tables if not sampler.privacy.hides(table.iri)][:_SAMPLES]:
        lines = sampler.writer.instances("?value", table)
        subjects = await sampler.values(Ref(table)) if table.entries[0].pattern else []
        subject = write(subjects[0]) if subjects else "[]"
        one = f"{{ SELECT ?value {{ {' '.join(lines)} }} LIMIT 1 }} ?value"
        pattern = f"{subject if subjects else one} ?p ?o ."
        query = sampler.query("?p ?o", [pattern], *sampler.first(2000, "?p ?o"))
        values: dict[str, Term] = {}
        rows = await sampler.graph.records(query, "p", "o")
        # Of several classes, the one that it is a sample of comes first. Its name is never cut off.
        rows.sort(key=lambda row: (row["o"].value != table.iri, row["p"].value not in first))
        for row in rows:
            term = row["o"]
            is_private = sampler.privacy.hides(table.iri, row["p"].value)
            if term.kind != "bnode" and (is_private or (is_contact(term.value) and not term.datatype)):
                term = literal("…")
            elif term.kind == "literal" and len(term.value) > 100:
                term = literal(f"{term.value[:99]}…", term.datatype, term.language)
            values.setdefault(sampler.writer.predicate(row["p"].value), term)
        if pairs := sorted(values.items(), key=lambda pair: pair[0] != "a")[:_TRIPLES_EACH]:
            lines = [f"{name} {'[]' if term.kind == 'bnode' else write(term)}" for name, term in pairs]
            found.append(f"{subject} " + " ;\n  ".join(lines) + " .\n")
            linked |= {term.value for _, term in pairs if term.is_iri}
    return list(dict.fromkeys(found)), sorted(linked)


def stable_anchor(sampler: Sampler) -> str:
    return "; ".join(
        f"{sampler.writer.iri(entry.iri)} = {pattern_text(entry.pattern)}"
        for entry in sampler.classes[:_ANCHORS]
        if entry.pattern and not (sampler.privacy.hides(entry.iri) or is_contact(entry.pattern.template))
    )


def cross_references(sampler: Sampler) -> dict[str, str]:
    """The properties that point to IRIs which this graph does not describe."""
    described = {split_iri(entry.pattern.template)[0] for entry in sampler.groups if entry.pattern}
    found: dict[str, str] = {}
    for entry, use in sampler.pairs(lambda use: use.values and use.values.dangling):
        if not use.values or sampler.privacy.hides(entry.iri, use.iri) or use.iri in LICENCES:
            continue
        if split_iri(example := use.values.dangling_example)[0] not in described and not is_contact(example):
            owner = sampler.writer.iri(entry.iri) if entry.iri else "untyped nodes"
            count = show_count(use.values.dangling, use.values.basis)
            found.setdefault(
                sampler.writer.iri(use.iri), f"{owner} → outside ({count} links, such as <{example}>)"
            )
    return dict(list(found.items())[:_XREFS])


async def catalog_joins(graph: Graph, others: Mapping[str, Graph]) -> Document:
    """For each other source, the links that were found to cross to or from it."""
    if not others:
        return {}
    sources = (part for each in (graph, *others.values()) for part in each.source.parts)
    found: defaultdict[str, list[str]] = defaultdict(list)
    for link in await links_between([Member(source, number) for number, source in enumerate(sources)]):
        if len(outside := {link.source, link.target} & others.keys()) == 1:
            # Only this card's prefixes, as it declares no others.
            found[outside.pop()].append(in_words(link, graph.prefixes))
    return {name: found[name][:_JOINS_EACH] for name in sorted(found)}


def with_fingerprints(document: Document) -> Card:
    parts = {name: fingerprint(value) for name, value in _parts(document)}
    return Card(
        document | {"made": {"version": FORMAT_VERSION, "by": f"triplescope {VERSION}", "parts": parts}}
    )


def fingerprint(value: object) -> str:
    if isinstance(value, dict):
        value = sorted((str(key), fingerprint(item)) for key, item in value.items() if key != "verified")
    return "x" + digest(value.strip() if isinstance(value, str) else value)[:7]


def edited_parts(card: Card) -> set[str]:
    """The names of the parts that someone changed, added or removed since the card was generated."""
    made, present = mapping(card.section("made").get("parts")), dict(_parts(card.document))
    return {
        name
        for name in {*made, *present}
        if name not in present or made.get(name) != fingerprint(present[name])
    }


def merged(old: Card | None, new: Card) -> Card:
    if old is None:
        return new
    edited = edited_parts(old)
    document: Document = {}
    for key in dict.fromkeys([*new.document, *old.document]):
        before, after = old.document.get(key), new.document.get(key)
        if key in _BY_ID:
            document[key] = list(
                _chosen(dict(_items(key, before)), dict(_items(key, after)), edited).values()
            )
        elif key in _BY_KEY and isinstance(before or {}, dict):
            edited_keys = {name.partition("/")[2] for name in edited if name.startswith(f"{key}/")}
            document[key] = _chosen(mapping(before), mapping(after), edited_keys)
        else:
            kept = old if key in edited or key in _BY_KEY else new
            if key in kept.document:
                document[key] = kept.document[key]
    counts = old.section("entity_counts")
    ours = (
        {key for key in counts if key == TRIPLES or old.prefixes.expand(str(key))}
        if old.section("made")
        else ()
    )
    return (
        Card(document, old.text)
        .changed(
            entity_counts=new.section("entity_counts")
            | {
                key: n
                for key, n in counts.items()
                if key not in ours and key not in new.section("entity_counts")
            },
            prefixes=old.section("prefixes") | new.section("prefixes"),
            notes=_renamed_notes(old, new),
            made=old.section("made") | new.section("made"),
        )
        .without_empty("notes", *_BY_KEY, *_BY_ID)
    )


def _chosen(before: Document, after: Document, edited: set[str]) -> Document:
    return {
        name: (before if str(name) in edited else after)[name]
        for name in dict.fromkeys([*after, *before])
        if name in (before if str(name) in edited else after)
    }


def _renamed_notes(old: Card, new: Card) -> object:
    """The old card's notes, with a term written in full if its prefix now means another namespace."""
    if not isinstance(notes := old.document.get("notes"), dict):
        return notes
    moved = {
        name for name, iri in new.section("prefixes").items() if old.section("prefixes").get(name, iri) != iri
    }
    return {
        f"<{old.iri_of(term)}>" if str(term).partition(":")[0] in moved else term: v
        for term, v in notes.items()
    }


def _parts(document: Document) -> Iterator[tuple[str, object]]:
    for key, value in document.items():
        if key in _BY_ID:
            yield from _items(key, value)
        elif key in _BY_KEY:
            yield from ((f"{key}/{name}", item) for name, item in mapping(value).items())
        elif key not in _MEASURED:
            yield key, value


def _items(section: str, entries: object) -> Iterator[tuple[str, object]]:
    seen = set()
    for place, entry in enumerate(listed(entries)):
        name = f"{section}/{mapping(entry).get('id')}"
        yield f"{name}#{place}" if name in seen else name, entry
        seen.add(name)
