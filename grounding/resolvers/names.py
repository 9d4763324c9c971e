"""Resolving a name to identifiers, and those to the IRIs that a source holds."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput, GroundingError, SourceError, SourceUnreachable
from triplescope.grounding.common.matching import similarity
from triplescope.grounding.common.text import counted, local_name, one_line, some_of
from triplescope.grounding.graph import Graph, values_blocks
from triplescope.grounding.model.hits import Hit, Hits, Lookup, Resolve
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import is_writable_iri, quoted
from triplescope.grounding.model.vocabulary import XSD_STRING
from triplescope.grounding.resolvers import client
from triplescope.grounding.resolvers.client import Page, ResolverMatch, fetch
from triplescope.grounding.resolvers.definitions import PLACEHOLDER, Resolver, Resolvers
from triplescope.grounding.search.entities import classes_of
from triplescope.grounding.sparql.writer import string_forms

MAX_LIMIT = 500
_NAMED = 20
_READ_FOR_EXACT = 100
_OBO = "http://purl.obolibrary.org/obo/"
# By an id's prefix: its ontology in OLS, and how its IRIs start.
_OUTSIDE_OBO = {
    "efo": ("efo", "http://www.ebi.ac.uk/efo/EFO_"),
    "nando": ("nando", "http://nanbyodata.jp/ontology/NANDO_"),
    "orphanet": ("ordo", "http://www.orpha.net/ORDO/Orphanet_"),
}


class Resolved(msgspec.Struct, frozen=True):
    page: Page
    held: dict[str, list[str]] | None = None
    """The source's IRIs for each id that it has. None if it was not asked, or would not say."""

    @property
    def lost(self) -> list[str]:
        return [] if self.held is None else [m.id for m in self.page.matches if m.id not in self.held]


async def look_up(resolvers: Resolvers, name: str, text: str, limit: int, graph: Graph | None) -> Resolved:
    resolver = resolvers.named(name)

    def helper(name: str) -> Resolver:
        return replace(resolvers.named(name), scope=resolver.scope)

    if resolver.fields_from:
        client.require_well_formed(text)
    limit = min(limit, MAX_LIMIT)
    if graph and (in_source := await _named_in_source(graph, resolver, text, limit)):
        return in_source
    try:
        page = await _exact_first(resolver, text, limit)
    except client.NotFound:
        if not resolver.iri_from:
            raise
        # The IRI was built from an id, and not every ontology builds its IRIs so.
        known = (await fetch(helper(resolver.iri_from), local_name(unquote(text)), 1)).matches
        if not known:
            raise
        page = await fetch(resolver, quote(known[0].id, safe=""), limit)
    page = replace(page, matches=list({match.id: match for match in page.matches}.values()))
    if resolver.fields_from:
        remarks = await client.remarks_on_tags(helper(resolver.fields_from), text, page)
        page = replace(page, warnings=[*page.warnings, *remarks])
    if resolver.labels_from and page.matches:
        with suppress(SourceError):  # The identifiers are still of use.
            summaries = helper(resolver.labels_from)
            ids = [match.id for match in page.matches[: summaries.page_size]]
            named = {match.id: match for match in (await fetch(summaries, ",".join(ids), len(ids))).matches}
            page = replace(page, matches=[named.get(match.id, match) for match in page.matches])
    return Resolved(page, await _held(graph, resolver, page.matches) if graph else None)


async def _exact_first(resolver: Resolver, text: str, limit: int) -> Page:
    """Fetches matches, exact ones first. If none is exact it reads on, as a service may rank it low."""
    page = await fetch(resolver, text, limit)
    if not resolver.names:
        return page
    if len(page.matches) == limit < _READ_FOR_EXACT and not any(match.is_exact for match in page.matches):
        with suppress(SourceError):
            page = await fetch(resolver, text, _READ_FOR_EXACT)
    return replace(page, matches=sorted(page.matches, key=lambda match: not match.is_exact)[:limit])


async def _named_in_source(graph: Graph, resolver: Resolver, text: str, limit: int) -> Resolved | None:
    """Looks for the exact name in the source, by `name_pattern`, so that the service need not be asked."""
    if not resolver.name_pattern:
        return None
    text = " ".join(text.split())
    cases = dict.fromkeys((text, text.upper(), text.lower(), text.capitalize(), text.title()))
    values = " ".join(form for case in cases for form in string_forms(case))
    query = (
        f"SELECT DISTINCT ?s ?id ?label ?detail {{ VALUES ?name {{ {values} }} {resolver.name_pattern}\n}} "
        f"LIMIT {MAX_LIMIT}"
    )
    matches: dict[str, ResolverMatch] = {}
    held: dict[str, list[str]] = {}
    for row in await graph.records(query, "s", "id"):
        name, label, detail = (
            one_line(row[k].value, 500) if k in row else "" for k in ("id", "label", "detail")
        )
        if row["s"].is_iri and name not in matches:
            matches[name], held[name] = ResolverMatch(name, label, detail, True), [row["s"].value]
    ordered = sorted(matches.values(), key=lambda m: (m.label.casefold() != text.casefold(), len(m.id), m.id))
    return Resolved(Page(ordered[:limit], len(ordered)), held) if matches else None


def ontology_term(text: str, ontology: str) -> tuple[str, str]:
    """The IRI for an IRI or an id such as GO:0006915, and the ontology that it is from."""
    prefix, _, local = text.strip().strip("<>").removeprefix("obo:").partition(":")
    iri = f"{prefix}:{local}" if local.startswith("//") else _OBO + "_".join(filter(None, (prefix, local)))
    name = iri.rpartition("/")[2]
    usual_ontology, namespace = _OUTSIDE_OBO.get(name.partition("_")[0].lower(), ("", ""))
    if namespace:
        iri = namespace + name.partition("_")[2] if iri.startswith(_OBO) else iri
        ontology = ontology or usual_ontology
    if not (ontology or "_" in name):
        raise BadInput(f"Cannot tell which ontology “{one_line(text, 80)}” is from. Name the ontology.")
    return iri, (ontology or name.partition("_")[0]).lower()


def lost_in_words(lost: Sequence[str], among: int, most: int = _NAMED) -> str:
    share = f"{len(lost):,} of {counted(among, 'identifier')}"
    return f"{share}: {some_of(lost, most)}" if lost else share


def resolver_for(graph: Graph, specs: Sequence[SourceSpec], folder: Path | None) -> Resolve | None:
    """A search by the resolvers that these sources name, which are defined by us or in `folder`."""
    names = ",".join(dict.fromkeys(spec.resolver for spec in specs if spec.resolver))

    async def resolve(request: Lookup) -> Hits:
        try:
            resolvers = Resolvers(folder)
            found = [await _hits(resolvers, r.title, graph, request) for r in resolvers.of_source(names)]
        except BadInput as error:
            return Hits(request.text, [], resolver=str(error))
        hits = sorted((hit for some, _ in found for hit in some), key=lambda hit: -hit.score)
        return Hits(request.text, hits[: request.limit], resolver=" ".join(said for _, said in found if said))

    return resolve if names else None


async def _hits(resolvers: Resolvers, name: str, graph: Graph, request: Lookup) -> tuple[list[Hit], str]:
    try:
        found = await look_up(resolvers, name, request.text, request.limit, graph)
    except SourceUnreachable:
        raise
    except GroundingError as error:
        return [], str(error)
    matches = found.page.matches
    if found.held is None:
        return [], f"The source would not say which of the identifiers from {name} it holds."
    pairs = [(iri, match) for match in matches for iri in found.held.get(match.id, ())]
    classes = await classes_of(graph, [iri for iri, _ in pairs])
    # The service's order is kept, but for an exact name.
    hits = [
        Hit(
            iri,
            match.label or match.id,
            "entity",
            1.0
            if match.is_exact or similarity(request.text, match.label) == 1
            else round(0.95 - 0.3 * place / len(pairs), 3),
            classes[iri],
            "resolver",
            match.detail,
        )
        for place, (iri, match) in enumerate(pairs)
        if not request.class_iri or request.class_iri in classes[iri]
    ]
    if found.lost:
        return hits, f"From {name}, the source lacks {lost_in_words(found.lost, len(matches), 5)}."
    return hits, "" if matches else " ".join([f"{name} found nothing.", *found.page.warnings])


async def _held(
    graph: Graph, resolver: Resolver, matches: list[ResolverMatch]
) -> dict[str, list[str]] | None:
    templates = resolver.iris_by_scope.get(resolver.scope, resolver.iris) or ("{id}",)
    candidates = {_filled(template, match): match.id for match in matches for template in templates}
    held: dict[str, list[str]] = {}
    for occurs in ("?s ?p ?o", "?o ?p ?s"):
        wanted = [iri for iri, name in candidates.items() if name not in held and is_writable_iri(iri)]
        for values in values_blocks("s", wanted):
            query = f"SELECT ?s {{ {values} FILTER EXISTS {{ {occurs} }} }}"
            if graph.summary.lookups_only:  # QLever would first find all the matches of EXISTS.
                query = f"SELECT DISTINCT ?s {{ {values} {occurs} }}"
            result = await graph.attempt(query)
            if result is None:
                return held or None
            for iri in sorted({term.value for term in result.column("s")} & candidates.keys()):
                held.setdefault(candidates[iri], []).append(iri)
    if resolver.pattern and (rest := [match.id for match in matches if match.id not in held]):
        # Virtuoso tells a plain string from an xsd:string.
        ids = " ".join(f"{quoted(name)} {quoted(name)}^^<{XSD_STRING}>" for name in rest)
        result = await graph.attempt(
            f"SELECT DISTINCT ?s ?id {{ VALUES ?id {{ {ids} }} {resolver.pattern}\n}}"
        )
        if result is None:
            return held or None
        for name, iri in sorted(
            {(r["id"].value, r["s"].value) for r in result.records("s", "id") if r["s"].is_iri}
        ):
            held.setdefault(name, []).append(iri)
    return held


def _filled(template: str, match: ResolverMatch) -> str:
    if template == "{id}":
        return match.id
    values = {
        "id": match.id,
        "ID": match.id.upper(),
        "local": match.id.rpartition(":")[2],
        "detail": match.detail,
    }
    return PLACEHOLDER.sub(lambda found: quote(values[found[1]], safe=":"), template)
