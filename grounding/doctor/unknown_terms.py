"""Rules for classes, properties and entities that the graph does not have, with what was probably meant."""

import re
from collections.abc import Iterator
from itertools import pairwise

from triplescope.grounding.common.matching import normalized_name, similarity, words
from triplescope.grounding.common.text import is_opaque, local_name, split_iri
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.term_identity import (
    declared_label,
    is_same_identifier,
    reads_backwards,
    used_inverse,
)
from triplescope.grounding.model.engines import is_magic
from triplescope.grounding.model.hits import Hit, HitKind, Lookup
from triplescope.grounding.model.summary import Named
from triplescope.grounding.model.terms import iri_ref, is_writable_iri, literal, quoted
from triplescope.grounding.model.vocabularies import (
    KNOWN_LABELS,
    LABELS,
    SUBCLASS_OF,
    is_defined,
    vocabulary_of,
    wikibase_predicate,
)
from triplescope.grounding.model.vocabulary import RDF_TYPE, STANDARD_PREFIXES, XSD
from triplescope.grounding.search.bm25 import JOINING_WORDS, stem
from triplescope.grounding.search.vocabulary import search_vocabulary
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.links import LITERAL, UNTYPED, Link, Scope, best_kinds, key_of
from triplescope.grounding.sparql.tree import Edit, Node

_LONG = 10
_KEPT = 5
_CLOSE = 0.55 * 0.7
_MAX_ENTITIES = 10
_CANDIDATES = 300


def typo_cost(wrong: str, right: str, *, is_value: bool = False) -> float | None:
    """The cost of replacing one IRI by another. None unless they differ by namespace, case or a typo."""
    from rapidfuzz.distance import OSA

    typed, real = local_name(wrong), local_name(right)
    if not typed or wrong == right or (is_opaque(wrong) and not is_same_identifier(wrong, right)):
        return None
    spaces = split_iri(wrong)[0], split_iri(right)[0]
    # Of several namespaces that have the name, the one most like that written is the likeliest.
    moved = 0 if spaces[0] == spaces[1] else 0.1 + OSA.normalized_distance(*spaces) / 5
    if normalized_name(typed) == normalized_name(real):
        # A term of a known vocabulary means something, which its namesake may not.
        is_foreign = vocabulary_of(wrong) not in (None, vocabulary_of(right))
        return 0.1 + moved + (0.1 if typed != real else 0) + (0.5 if is_foreign else 0)
    return (
        0.6 + moved + OSA.distance(normalized_name(typed), normalized_name(real)) / 10
        if is_typo_of(typed, real, is_value=is_value)
        else None
    )


def is_typo_of(typed: str, real: str, *, is_value: bool = False) -> bool:
    """Whether `typed` is `real` with a typo. "Item 18" is none for "item 17", nor the value Iran for Iraq."""
    from rapidfuzz.distance import OSA

    a, b = normalized_name(typed), normalized_name(real)
    edits = OSA.distance(a, b, score_cutoff=2)
    if edits > (2 if len(b) >= _LONG else 1) or len(b) < 2:
        return False
    is_long_enough = sorted(a) == sorted(b) or len(b) > (4 if is_value and len(a) == len(b) else 2)
    return is_long_enough and re.findall(r"\d", a) == re.findall(r"\d", b)


def _namespace_fix(context: QueryContext, prefix: str, right: str, cost: float) -> Fix:
    edits = [
        Edit(after.start, after.end, f"<{right}>")
        for name, after in pairwise(code_tokens(context.prologue))
        if name.text == prefix and after.kind is Kind.IRI
    ]
    message = (
        f"{prefix} is declared as <{context.parsed.prefixes[prefix[:-1]]}>, but the graph uses <{right}>."
    )
    return Fix("wrong-namespace", message, edits, cost)


async def _unfinished_namespaces(context: QueryContext) -> list[Diagnostic]:
    """Finds PREFIX lines whose namespace lacks its last / or #."""
    query, diagnostics = context.parsed.query, []
    uses = {node.name: node for node in query.walk() if node.name.endswith(":") and node.iri} if query else {}
    for prefix, node in uses.items():
        written = context.parsed.prefixes[prefix[:-1]]
        if not (written[-1:].isalnum() and is_writable_iri(node.iri)) or await _occurs(context, node.iri):
            continue
        terms = [entry.iri for entry in (*context.summary.classes, *context.summary.properties)]
        terms += context.graph.prefixes.namespaces.values()
        for right in (written + "/", written + "#"):
            is_used = any(term.startswith(right) for term in terms)
            if is_used or await _occurs(context, right + node.iri.removeprefix(written)):
                fix = _namespace_fix(context, prefix, right, 0.1)
                diagnostics.append(Diagnostic(fix.code, fix.message, node.start, [fix]))
                break
    return diagnostics


def rename_fix(context: QueryContext, node: Node, right: str, code: str, problem: str, cost: float) -> Fix:
    """A fix that replaces a term everywhere, or corrects its PREFIX line if only the namespace is wrong."""
    query = context.parsed.query
    mentions = (
        [other for other in query.walk() if other.iri == node.iri and other.end > other.start]
        if query
        else []
    )
    namespace = context.parsed.prefixes.get(node.name[:-1], "") if node.name.endswith(":") else ""
    local = node.iri[len(namespace) :]
    known = (entry.iri for entry in (*context.summary.classes, *context.summary.properties))
    # To bind owl: to another vocabulary would mislead whoever reads the query.
    is_well_known = STANDARD_PREFIXES.get(node.name[:-1]) == namespace
    is_fixed = is_well_known and vocabulary_of(node.iri) != vocabulary_of(right)
    is_unused = namespace and not any(iri.startswith(namespace) for iri in known)
    if is_unused and local and right.endswith(local) and not is_fixed:
        return _namespace_fix(context, node.name, right.removesuffix(local), cost)
    edits = [Edit(other.start, other.end, context.write(right)) for other in mentions]
    code = "wrong-namespace" if local_name(node.iri) == local_name(right) else code
    return Fix(code, f"{problem} The graph has {context.show(right)}.", edits, cost)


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


def constants(context: QueryContext) -> list[tuple[Node, Link | None]]:
    """Each entity or value that a pattern or comparison names, with the link that it stands at."""
    found: list[tuple[Node, Link | None]] = []
    for scope in context.scopes:
        for link in scope.local_links:
            ends = (
                [link.subject]
                if link.predicate.iri in context.summary.typing
                else [link.subject, link.object]
            )
            found += ((end, link) for end in ends if end.term and end.end > end.start)
        first = {e.name: k for k in reversed(scope.links) for e in (k.object, k.subject) if e.op == "var"}
        for comparison in scope.comparisons:
            if comparison.constant.op == "iri" and (at := first.get(comparison.variable.name)):
                found.append((comparison.constant, at))
    return found


async def kinds_of_constants(context: QueryContext) -> dict[str, set[str]]:
    nodes = [node for node, _ in constants(context)]
    known = {key_of(node): {LITERAL} for node in nodes if node.op == "literal"}
    iris = sorted({node.iri for node in nodes if is_writable_iri(node.iri)})[:_MAX_ENTITIES]
    for iri in iris:
        found = await context.prober.ask(
            f"SELECT ?class {{ {iri_ref(iri)} {context.summary.is_a} ?class }} LIMIT 50"
        )
        if found and (found.rows or await _occurs(context, iri)):
            known[iri_ref(iri)] = {term.value for term in found.column("class")} or {UNTYPED}
    return known


async def kinds_of_named(context: QueryContext) -> dict[str, set[str]]:
    """The classes of each variable that the query pins down by a label."""
    queries = [scope for scope in context.scopes if scope.kind == "query"]
    naming = [
        link
        for link in (
            queries[0].local_links if len(queries) == 1 else ()
        )  # A subquery's variables are its own.
        if link.predicate.iri in context.summary.naming
        and (link.subject.op, link.object.op) == ("var", "literal")
    ]
    known = {}
    for link in naming[:_MAX_ENTITIES]:
        named = f"?e {iri_ref(link.predicate.iri)} {key_of(link.object)}"
        found = await context.prober.ask(
            f"SELECT DISTINCT ?class {{ {named} OPTIONAL {{ ?e {context.summary.is_a} ?class }} }}"
        )
        if found and found.rows:
            known[key_of(link.subject)] = {row[0].value if row[0] else UNTYPED for row in found.rows}
    return known


async def _occurs(context: QueryContext, iri: str) -> bool | None:
    ref = iri_ref(iri)
    return await context.prober.matches(f"{{ {ref} ?p ?o }} UNION {{ ?s ?p {ref} }} UNION {{ ?s {ref} ?o }}")


async def check_entities(context: QueryContext) -> list[Diagnostic]:
    known, diagnostics = await kinds_of_constants(context), []
    named = {
        node.iri: (node, link) for node, link in reversed(constants(context)) if is_writable_iri(node.iri)
    }
    if len(named) > _MAX_ENTITIES:
        context.prober.skip(f"{len(named) - _MAX_ENTITIES:,} of the {len(named):,} entities that it names")
    for iri in sorted(named)[:_MAX_ENTITIES]:
        node, link = named[iri]
        if iri_ref(iri) not in known and await _occurs(context, iri) is False:
            problem = f"No triple mentions {context.show(iri)}."
            fixes = await _entity_fixes(context, node, link, problem)
            diagnostics.append(Diagnostic("unknown-entity", problem, node.start, fixes))
    return diagnostics


async def _entity_fixes(context: QueryContext, node: Node, link: Link | None, problem: str) -> list[Fix]:
    name = local_name(node.iri)
    predicate = link.predicate.iri if link else ""
    is_subject = link is not None and link.subject is node
    allowed = (context.kinds.subjects if is_subject else context.kinds.objects).get(predicate, set())
    if allowed == {LITERAL} and link and link.object is node:
        text = re.sub(r"_", " ", name)
        message = f"{problem} {context.show(predicate)} holds text, not IRIs."
        return [Fix("iri-for-literal", message, context.replacing(node, context.write(literal(text))), 0.9)]
    costs: dict[str, float] = {}
    for hit in await entity_candidates(context, name, predicate, is_subject=is_subject):
        is_its_name = normalized_name(name) in (normalized_name(hit.label), normalized_name(hit.matched))
        is_its_name &= not (is_opaque(node.iri) and is_opaque(hit.iri))
        is_its_words = (
            words(name)
            and not is_opaque(node.iri)
            and set(words(name)) <= set(words(local_name(hit.iri)))
            and len(normalized_name(name)) > 3
        )
        if cost := typo_cost(node.iri, hit.iri, is_value=True) or (
            0.8 if is_its_name else 1.2 if is_its_words else None
        ):
            costs[hit.iri] = cost + (0.3 if allowed and allowed.isdisjoint(hit.classes or [UNTYPED]) else 0)
    best = [iri for iri, cost in costs.items() if cost == min(costs.values())]
    # Between two that are equally near, choosing would be guessing.
    return (
        [rename_fix(context, node, best[0], "unknown-entity", problem, costs[best[0]])]
        if len(best) == 1
        else []
    )


async def entity_candidates(
    context: QueryContext, name: str, predicate: str, *, is_subject: bool
) -> list[Hit]:
    """Entities with a name or IRI like `name`: from the index, or among those at this end of the property."""
    hits: list[Hit] = []
    for all_attributes in (False, True):  # Apart, so that a much-used value does not crowd the names out.
        indexed = await context.graph.source.lookup(Lookup(name[:200], 30, None, all_attributes))
        if indexed:
            hits += indexed.hits
    if any(hit.score >= 0.68 for hit in hits) or not is_writable_iri(predicate):
        return hits
    link = f"?e {iri_ref(predicate)} ?other" if is_subject else f"?other {iri_ref(predicate)} ?e"
    # A slip leaves most of the name's pieces whole.
    pieces = re.findall(r"[a-z0-9]{2,3}", name.lower())[:12] or [name.lower()]
    score = " + ".join(f"IF(CONTAINS(?_text, {quoted(piece)}), 1, 0)" for piece in pieces)
    naming = ", ".join(map(iri_ref, context.summary.naming))
    label = f"OPTIONAL {{ ?e ?naming ?name FILTER(?naming IN ({naming})) }}" if naming else ""
    found = await context.prober.ask(
        f"SELECT DISTINCT ?e ?name ?class {{ {{ SELECT DISTINCT ?e {{ {link} FILTER(isIRI(?e)) }} }} {label} "
        f"OPTIONAL {{ ?e {context.summary.is_a} ?class }} "
        f'BIND(LCASE(CONCAT(STR(?e), " ", COALESCE(STR(?name), ""))) AS ?_text) '
        f"FILTER({score} >= {max(len(pieces) - 2, 1)}) }} LIMIT {_CANDIDATES}"
    )
    if not found:
        return hits
    for row in found.records("e"):
        text = row["name"].value if "name" in row else local_name(row["e"].value)
        classes = (row["class"].value,) if "class" in row else ()
        hits.append(Hit(row["e"].value, text, "entity", similarity(name, text), classes))
    return hits
