"""Rules for classes and properties that the graph does not have, with what was probably meant."""

import re
from collections.abc import Iterator
from itertools import pairwise

from triplescope.grounding.common.matching import normalized_name, words
from triplescope.grounding.common.text import is_opaque, local_name
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.renaming import namespace_fix, occurs, rename_fix, typo_cost
from triplescope.grounding.doctor.term_identity import (
    declared_label,
    reads_backwards,
    used_inverse,
)
from triplescope.grounding.model.engines import is_magic
from triplescope.grounding.model.hits import HitKind
from triplescope.grounding.model.summary import Named
from triplescope.grounding.model.terms import iri_ref, is_writable_iri
from triplescope.grounding.model.vocabularies import (
    KNOWN_LABELS,
    LABELS,
    SUBCLASS_OF,
    is_defined,
    wikibase_predicate,
)
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.search.bm25 import JOINING_WORDS, stem
from triplescope.grounding.search.vocabulary import search_vocabulary
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.links import LITERAL, Link, Scope, best_kinds, key_of
from triplescope.grounding.sparql.tree import Edit, Node

_KEPT = 5
_CLOSE = 0.55 * 0.7


async def _unfinished_namespaces(context: QueryContext) -> list[Diagnostic]:
    """Finds PREFIX lines whose namespace lacks its last / or #."""
    query, diagnostics = context.parsed.query, []
    uses = {node.name: node for node in query.walk() if node.name.endswith(":") and node.iri} if query else {}
    for prefix, node in uses.items():
        written = context.parsed.prefixes[prefix[:-1]]
        if not (written[-1:].isalnum() and is_writable_iri(node.iri)) or await occurs(context, node.iri):
            continue
        terms = [entry.iri for entry in (*context.summary.classes, *context.summary.properties)]
        terms += context.graph.prefixes.namespaces.values()
        for right in (written + "/", written + "#"):
            is_used = any(term.startswith(right) for term in terms)
            if is_used or await occurs(context, right + node.iri.removeprefix(written)):
                fix = namespace_fix(context, prefix, right, 0.1)
                diagnostics.append(Diagnostic(fix.code, fix.message, node.start, [fix]))
                break
    return diagnostics


def unknown_terms(context: QueryContext) -> Iterator[tuple[HitKind, Node, Link, Scope]]:
    """The query's classes and properties that the summary lacks. Only an exact summary proves that."""
    properties = {entry.iri for entry in context.summary.properties}
    for scope in context.scopes:
        for link in scope.local_links:
            is_negated = link.predicate.op == "path!"
            steps = () if is_negated else link.predicate.walk(skip=["path!", "path*", "path?"])
            for node in steps:
                if (
                    is_writable_iri(node.iri)
                    and node.iri not in properties
                    and node.end > node.start
                    and not is_magic(node.iri)
                ):
                    yield "property", node, link, scope
            if (
                link.predicate.iri in context.summary.typing
                and is_writable_iri(link.object.iri)
                and link.object.iri not in context.kinds.classes
            ):
                yield "class", link.object, link, scope


async def check_vocabulary(context: QueryContext) -> list[Diagnostic]:
    diagnostics, seen = [*_misdeclared_casts(context), *await _unfinished_namespaces(context)], set()
    diagnostics += _bracketed_names(context)
    for kind, node, link, scope in (*unknown_terms(context), *_unknown_in_loops(context)):
        if node.iri in seen:
            continue
        seen.add(node.iri)
        pattern = (
            f"?s {iri_ref(node.iri)} ?o"
            if kind == "property"
            else f"?s {context.summary.is_a} {iri_ref(node.iri)}"
        )
        if not context.kinds.is_exact and await context.prober.matches(pattern) is not False:
            continue
        diagnostics.append(await _unknown_term(context, kind, node, link, scope))
    return diagnostics


async def _unknown_term(
    context: QueryContext, kind: HitKind, node: Node, link: Link, scope: Scope
) -> Diagnostic:
    name, code = context.show(node.iri), f"unknown-{kind}"
    problem = (
        f"No triple has the property {name}." if kind == "property" else f"Nothing has the class {name}."
    )
    if fixes := list(_through_subclasses(context, link) if kind == "class" else _other_form(context, node)):
        return Diagnostic(code, problem, node.start, fixes)
    inverse = await used_inverse(context, node.iri) if kind == "property" else None
    if (label := await declared_label(context, node.iri)) is not None:
        problem += f" The graph declares it{f', as “{label}”,' if label else ''} but leaves it unused."
        if inverse:
            problem += f" It uses the inverse: write ^{context.write(inverse)} to follow that backwards."
        return Diagnostic(code, problem + _namesakes(context, kind, node.iri), node.start, [])
    if inverse:
        return Diagnostic(code, problem, node.start, [_inverse_fix(context, node, inverse, problem, 0.4)])
    fixes = sorted(await _fixes(context, kind, node, link, scope, problem), key=lambda fix: fix.cost)
    if not fixes:
        problem += f" It stands for “{KNOWN_LABELS[node.iri]}”." if node.iri in KNOWN_LABELS else ""
        problem += _namesakes(context, kind, node.iri) or await _near_in_meaning(context, kind, node.iri)
    return Diagnostic(code, problem, node.start, fixes[:_KEPT])


def _entries(context: QueryContext, kind: HitKind) -> list[Named]:
    summary = context.summary
    return [*summary.classes, *summary.empty_classes] if kind == "class" else [*summary.properties]


def _namesakes(context: QueryContext, kind: HitKind, iri: str) -> str:
    name = normalized_name(local_name(iri))
    used = [e.iri for e in _entries(context, kind) if e.count and normalized_name(local_name(e.iri)) == name]
    return f" Of the same name, it uses {', '.join(map(context.show, used[:3]))}." if used else ""


async def _near_in_meaning(context: QueryContext, kind: HitKind, iri: str) -> str:
    """A sentence that suggests terms of similar meaning. They are never put into a repair."""
    if is_opaque(iri):
        return ""
    found = await search_vocabulary(context.graph, " ".join(words(local_name(iri))), kind, with_entities=True)
    near = [context.show(hit.iri) for hit in found.hits if hit.score >= _CLOSE and hit.iri != iri][:3]
    return (
        f" The nearest that the graph has, which may mean something else: {', '.join(near)}." if near else ""
    )


def _other_form(context: QueryContext, node: Node) -> Iterator[Fix]:
    """A fix for a Wikibase property's entity (wd:P31) that is used in place of its link (wdt:P31)."""
    for entry in context.summary.properties:
        if (found := wikibase_predicate(entry.iri)) and (found.entity, found.form) == (
            node.iri,
            "directClaim",
        ):
            problem = f"{context.show(node.iri)} is not the form of the property that links things."
            yield Fix("wrong-namespace", problem, context.replacing(node, context.write(entry.iri)), 0.5)


def _inverse_fix(context: QueryContext, node: Node, inverse: str, problem: str, cost: float) -> Fix:
    """A fix that uses the inverse property, and swaps the subject and the object."""
    edits, written = [], context.write(inverse)
    for link in context.links:
        if link.predicate.iri == node.iri:
            edits += context.reversing(link, written)
        else:
            edits += (
                Edit(n.start, n.end, f"(^{written})") for n in link.predicate.walk() if n.iri == node.iri
            )
    message = f"{problem} The graph has its inverse, {context.show(inverse)}, which goes the other way."
    return Fix("inverse-property", message, edits, cost)


def _bracketed_names(context: QueryContext) -> Iterator[Diagnostic]:
    nodes = context.parsed.query.walk() if context.parsed.query else ()
    names = [
        (node, found[1])
        for node in dict.fromkeys(nodes)
        if node.op == "iri"
        and (found := re.fullmatch(r"<(([\w-]*):[\w-]+)>", context.parsed.text_of(node)))
        and found[2] in context.parsed.prefixes
        and not is_writable_iri(node.iri)  # Otherwise it is an unknown term like any other.
    ]
    if names:
        message = f"A prefixed name takes no angle brackets: {names[0][1]}."
        fix = Fix("wrong-namespace", message, [Edit(node.start, node.end, name) for node, name in names], 0.2)
        yield Diagnostic(fix.code, message, names[0][0].start, [fix])


def _misdeclared_casts(context: QueryContext) -> Iterator[Diagnostic]:
    tokens, namespace = code_tokens(context.prologue), context.parsed.prefixes.get("xsd", XSD)
    if namespace == XSD or "xsd:" not in context.text[len(context.prologue) :]:
        return
    for name, after in pairwise(tokens):
        if name.text == "xsd:":
            message = f"xsd: is declared as <{namespace}>, but datatypes are in <{XSD}>."
            fix = Fix("wrong-namespace", message, [Edit(after.start, after.end, f"<{XSD}>")], 0.2)
            yield Diagnostic(fix.code, message, after.start, [fix])


def _unknown_in_loops(context: QueryContext) -> Iterator[tuple[HitKind, Node, Link, Scope]]:
    """Misspelt properties under `*` or `?`. An unused one that is spelt right is no fault there."""
    properties = {entry.iri for entry in context.summary.properties}
    for scope in context.scopes:
        for link in scope.local_links:
            for node in (part.args[0] for part in link.predicate.walk() if part.op in ("path*", "path?")):
                if (
                    is_writable_iri(node.iri)
                    and node.iri not in properties
                    and any(typo_cost(node.iri, other) for other in properties)
                ):
                    yield "property", node, link, scope


def _through_subclasses(context: QueryContext, link: Link) -> Iterator[Fix]:
    class_iri = link.object.iri
    below = context.summary.families().get(class_iri)
    if below and class_iri not in below:
        subclass_of = SUBCLASS_OF[0] if link.predicate.iri == RDF_TYPE else SUBCLASS_OF[1]
        path = f"{context.source_of(link.step)}/{context.write(subclass_of)}*"
        names = ", ".join(map(context.show, below[:3]))
        message = f"{context.show(class_iri)} has no instance of its own; its subclasses ({names}) do."
        yield Fix("subclass-instances", message, context.replacing(link.step, path), 0.5)


async def _fixes(
    context: QueryContext, kind: HitKind, node: Node, link: Link, scope: Scope, problem: str
) -> list[Fix]:
    summary = context.summary
    if node.iri == RDF_TYPE:
        message = f"This graph gives classes by {context.show(summary.typing[0])}, not rdf:type."
        return (
            [Fix("unknown-property", message, context.replacing(node, context.write(summary.typing[0])), 0.3)]
            if summary.typing[0] != RDF_TYPE
            else []
        )
    costs, turned = await _replacements(context, kind, node, link, scope)
    compatible = _compatible_terms(context, link, scope, kind)
    fixes = []
    for iri, cost in costs.items():
        if iri in turned:
            fixes.append(_inverse_fix(context, node, iri, problem, cost))
        else:
            penalty = 0.4 if compatible and iri not in compatible else 0
            fixes.append(rename_fix(context, node, iri, f"unknown-{kind}", problem, cost + penalty))
    return fixes


async def _replacements(
    context: QueryContext, kind: HitKind, node: Node, link: Link, scope: Scope
) -> tuple[dict[str, float], set[str]]:
    """The cost of each term that could replace `node`, and those of them that point the other way."""
    entries = _entries(context, kind)
    costs = {entry.iri: cost for entry in entries if (cost := typo_cost(node.iri, entry.iri))}
    turned = set()
    if is_defined(node.iri):
        # A real term is no typo for another, but a graph may name its things in its own way.
        costs = {iri: cost for iri, cost in costs.items() if local_name(iri) == local_name(node.iri)}
        used = {entry.iri for entry in entries}
        naming = (iri for iri in context.summary.naming[:2] if iri in used and node.iri in LABELS)
        costs = dict.fromkeys(naming, 1.0) | costs
    elif not is_opaque(node.iri):
        for entry in entries:
            if entry.iri not in costs and (worded := _wording_cost(node.iri, entry)):
                costs[entry.iri] = worded[0]
                links_things = kind == "property" and context.kinds.objects.get(entry.iri) != {LITERAL}
                if links_things and reads_backwards(local_name(node.iri), worded[1]):
                    turned.add(entry.iri)
        if min(costs.values(), default=1) >= 1:
            for iri in await _only_fit(context, link, scope, kind):
                costs[iri] = min(costs.get(iri, 2), 2) - 0.3
    return costs, turned


def _wording_cost(wrong: str, entry: Named) -> tuple[float, str] | None:
    """The cost of a term with the same words, as `hasEmail` for `email`, and the name that matched."""

    def core(text: str) -> set[str]:
        return {stem(word) for word in words(text)} - JOINING_WORDS

    wanted, costs = core(local_name(wrong)), []
    for text in (local_name(entry.iri), entry.label, *entry.aliases):
        if not (wanted and (name := core(text))):
            continue
        if wanted == name:
            is_exact = normalized_name(text) == normalized_name(local_name(wrong))
            costs.append((0.65 if is_exact else 0.7 + abs(len(wrong) - len(entry.iri)) / 1_000, text))
        elif wanted < name or name < wanted:
            costs.append((1 + len(wanted ^ name) / 10, text))
    return min(costs, default=None)


def _compatible_terms(context: QueryContext, link: Link, scope: Scope, kind: HitKind) -> set[str]:
    """The terms that the rest of the query allows in this place; none if it says nothing."""
    demands = context.kinds.demands(scope.links, {})
    here, there = (best_kinds(demands[key_of(end)])[0] for end in (link.subject, link.object))
    if kind == "class":
        return here
    return {
        p
        for a, p, b in context.kinds.joins
        if (here or there) and (not here or a in here) and (not there or b in there)
    }


async def _only_fit(context: QueryContext, link: Link, scope: Scope, kind: HitKind) -> list[str]:
    """The one property that joins the two ends, if the query pins both down; a class is never guessed so."""
    if kind == "class":
        return []
    demands = context.kinds.demands(scope.links, {})
    if link.object.term and link.object.term.value and not link.object.term.is_number:
        found = await context.prober.ask(f"SELECT DISTINCT ?p {{ ?s ?p {key_of(link.object)} }} LIMIT 20")
        compatible = _compatible_terms(context, link, scope, kind)
        used = {term.value for term in found.column("p")} if found else set()
        options = used & compatible if compatible else used
    elif demands[key_of(link.subject)] and demands[key_of(link.object)]:
        options = _compatible_terms(context, link, scope, kind)
    else:
        options = set()
    return list(options) if len(options) == 1 else []
