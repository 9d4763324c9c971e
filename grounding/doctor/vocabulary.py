"""Classes and properties that the graph does not have."""

import re
from collections.abc import Iterator
from itertools import pairwise

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.spelling import renaming, slip_cost
from triplescope.grounding.model.annotations import SUBCLASS_OF
from triplescope.grounding.model.hits import HitKind
from triplescope.grounding.model.summary import Named
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.schema.links import subclasses, with_descendants
from triplescope.grounding.search.bm25 import stem
from triplescope.grounding.search.vocabulary import search_vocabulary
from triplescope.grounding.sparql.kinds import best_kinds
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.links import Link, Scope, key_of
from triplescope.grounding.sparql.tree import Edit, Node

_KEPT = 5
_FILLERS = frozenset({"has", "is", "of", "the", "by"})
_CLOSE = 0.55 * 0.7
# Engines give these a meaning of their own, so that no triple has them proves nothing.
_MAGIC = re.compile(
    r"bif:|tag:stardog|http://(jena\.apache\.org|www\.ontotext\.com|www\.bigdata\.com|qlever\.)"
)


def unknown_terms(patient: QueryContext) -> Iterator[tuple[HitKind, Node, Link, Scope]]:
    """By the summary alone, which is proof only if it is exact."""
    properties = {entry.iri for entry in patient.summary.properties}
    for scope in patient.scopes:
        for link in scope.own:
            for node in (
                link.predicate.walk(skip=["path!", "path*", "path?"]) if link.predicate.op != "path!" else ()
            ):
                if (
                    is_writable_iri(node.iri)
                    and node.iri not in properties
                    and node.end > node.start
                    and not _MAGIC.match(node.iri)
                ):
                    yield "property", node, link, scope
            if (
                link.predicate.iri in patient.summary.typing
                and is_writable_iri(link.object.iri)
                and link.object.iri not in patient.kinds.classes
            ):
                yield "class", link.object, link, scope


async def vocabulary_faults(patient: QueryContext) -> list[Diagnostic]:
    faults, seen = list(_misdeclared_casts(patient)), set()
    for kind, node, link, scope in (*unknown_terms(patient), *_unknown_in_loops(patient)):
        if node.iri in seen:
            continue
        seen.add(node.iri)
        pattern = (
            f"?s {iri_ref(node.iri)} ?o"
            if kind == "property"
            else f"?s {patient.summary.is_a} {iri_ref(node.iri)}"
        )
        if not patient.kinds.is_exact and await patient.prober.matches(pattern) is not False:
            continue
        name = patient.show(node.iri)
        problem = (
            f"No triple has the property {name}." if kind == "property" else f"Nothing has the class {name}."
        )
        if kind == "class" and any(entry.iri == node.iri for entry in patient.summary.empty_classes):
            remedies = list(_through_subclasses(patient, link))
        else:
            remedies = sorted(
                await _remedies(patient, kind, node, link, scope, problem), key=lambda remedy: remedy.cost
            )
        faults.append(Diagnostic(f"unknown-{kind}", problem, node.start, remedies[:_KEPT]))
    return faults


def _misdeclared_casts(patient: QueryContext) -> Iterator[Diagnostic]:
    tokens, namespace = code_tokens(patient.prologue), patient.parsed.prefixes.get("xsd", XSD)
    for name, after in (
        pairwise(tokens) if namespace != XSD and "xsd:" in patient.text[len(patient.prologue) :] else ()
    ):
        if name.text == "xsd:":
            message = f"xsd: is declared as <{namespace}>, but datatypes are in <{XSD}>."
            remedy = Fix("wrong-namespace", message, [Edit(after.start, after.end, f"<{XSD}>")], 0.2)
            yield Diagnostic(remedy.code, message, after.start, [remedy])


def _unknown_in_loops(patient: QueryContext) -> Iterator[tuple[HitKind, Node, Link, Scope]]:
    """`rdfs:subClassOf*` is written in case it is needed; only a slip of the pen is a fault there."""
    properties = {entry.iri for entry in patient.summary.properties}
    for scope in patient.scopes:
        for link in scope.own:
            for node in (part.args[0] for part in link.predicate.walk() if part.op in ("path*", "path?")):
                if (
                    is_writable_iri(node.iri)
                    and node.iri not in properties
                    and any(slip_cost(node.iri, other) for other in properties)
                ):
                    yield "property", node, link, scope


def _through_subclasses(patient: QueryContext, link: Link) -> Iterator[Fix]:
    entry = next(entry for entry in patient.summary.empty_classes if entry.iri == link.object.iri)
    below = [child for child in with_descendants(entry, subclasses(patient.summary)) if child.count]
    if below:
        subclass_of = SUBCLASS_OF[link.predicate.iri != RDF_TYPE]
        path = f"{patient.source_of(link.step)}/{patient.write(subclass_of)}*"
        names = ", ".join(patient.show(child.iri) for child in below[:3])
        message = f"{patient.show(entry.iri)} has no instance of its own; its subclasses ({names}) do."
        yield Fix("subclass-instances", message, patient.replacing(link.step, path), 0.5)


async def _remedies(
    patient: QueryContext, kind: HitKind, node: Node, link: Link, scope: Scope, problem: str
) -> list[Fix]:
    summary = patient.summary
    if node.iri == RDF_TYPE:
        message = f"This graph gives classes by {patient.show(summary.typing[0])}, not rdf:type."
        return (
            [
                Fix(
                    "unknown-property",
                    message,
                    patient.replacing(node, patient.write(summary.typing[0])),
                    0.3,
                )
            ]
            if summary.typing[0] != RDF_TYPE
            else []
        )
    entries: list[Named] = (
        [*summary.classes, *summary.empty_classes] if kind == "class" else [*summary.properties]
    )
    costs = {
        entry.iri: cost
        for entry in entries
        if (cost := slip_cost(node.iri, entry.iri) or _wording_cost(node.iri, entry))
    }
    if min(costs.values(), default=1) >= 1:
        found = await search_vocabulary(
            patient.graph, " ".join(words(local_name(node.iri))), kind, with_entities=True
        )
        for hit in (hit for hit in found.hits if hit.field == "meaning" and hit.score >= _CLOSE):
            costs.setdefault(hit.iri, 2.2 - hit.score)
        for iri in await _only_fit(patient, link, scope, kind):
            costs[iri] = min(costs.get(iri, 2), 2) - 0.3
    fitting = _fitting(patient, link, scope, kind)
    return [
        renaming(
            patient,
            node,
            iri,
            f"unknown-{kind}",
            problem,
            cost + (0.4 if fitting and iri not in fitting else 0),
        )
        for iri, cost in costs.items()
    ]


def _wording_cost(wrong: str, entry: Named) -> float | None:
    """For a name made of the same words, such as `hasEmail` or `emailAddress` for `email`."""

    def core(text: str) -> set[str]:
        return {stem(word) for word in words(text)} - _FILLERS

    wanted, costs = core(local_name(wrong)), []
    for name in filter(None, map(core, (local_name(entry.iri), entry.label, *entry.aliases))):
        if wanted == name:
            costs.append(0.7 + abs(len(wrong) - len(entry.iri)) / 1_000)
        elif wanted and (wanted < name or name < wanted):
            costs.append(1 + len(wanted ^ name) / 10)
    return min(costs, default=None)


def _fitting(patient: QueryContext, link: Link, scope: Scope, kind: HitKind) -> set[str]:
    """The terms that the rest of the query allows in this place; none if it says nothing."""
    demands = patient.kinds.demands(scope.links, {})
    here, there = (best_kinds(demands[key_of(end)])[0] for end in (link.subject, link.object))
    if kind == "class":
        return here
    return {
        p
        for a, p, b in patient.kinds.joins
        if (here or there) and (not here or a in here) and (not there or b in there)
    }


async def _only_fit(patient: QueryContext, link: Link, scope: Scope, kind: HitKind) -> list[str]:
    """The one property that joins the two ends, if the query pins both down; a class is never guessed so."""
    if kind == "class":
        return []
    demands = patient.kinds.demands(scope.links, {})
    if link.object.term and link.object.term.value and not link.object.term.is_number:
        found = await patient.prober.ask(f"SELECT DISTINCT ?p {{ ?s ?p {key_of(link.object)} }} LIMIT 20")
        fitting = _fitting(patient, link, scope, kind)
        options = (
            {t.value for t in found.column("p") if not fitting or t.value in fitting} if found else set()
        )
    else:
        options = (
            _fitting(patient, link, scope, kind)
            if demands[key_of(link.subject)] and demands[key_of(link.object)]
            else set()
        )
    return list(options) if len(options) == 1 else []
