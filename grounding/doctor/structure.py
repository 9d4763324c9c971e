"""Links that no data could follow: written backwards, on the wrong class, or a hop short.

A link that the schema allows is never changed, even if it happens to match nothing: that is a true answer.
"""

from collections.abc import Iterator

from triplescope.grounding.common.matching import normalized_name, words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.doctor.model import Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.term_identity import used_inverse
from triplescope.grounding.doctor.unknown_entities import (
    entity_candidates,
    kinds_of_constants,
    kinds_of_named,
)
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES
from triplescope.grounding.sparql.links import (
    LITERAL,
    UNTYPED,
    Link,
    Scope,
    best_kinds,
    climbs_classes,
    key_of,
)
from triplescope.grounding.sparql.tree import Node, edited

_KEPT = 8
_TRIED_EACH = 6
_ARITHMETIC = ("SUM", "AVG", "+", "-", "*", "/")
_Known = dict[str, set[str]]


def _demands(context: QueryContext, scope: Scope, known: _Known) -> dict[str, list[set[str]]]:
    demands = context.kinds.demands(scope.links, known)
    for key in _used_as_values(scope) & demands.keys():
        demands[key].append({LITERAL})
    return demands


def _used_as_values(scope: Scope) -> set[str]:
    keys = {key_of(c.variable) for c in scope.comparisons if c.constant.op == "literal"}
    return keys | _used_as_numbers(scope)


def _used_as_numbers(scope: Scope) -> set[str]:
    keys = {key_of(c.variable) for c in scope.comparisons if c.constant.term and c.constant.term.is_number}
    operands = (arg for node in scope.expression_nodes if node.op in _ARITHMETIC for arg in node.args)
    return keys | {key_of(arg) for arg in operands if arg.op == "var"}


def _unmet(context: QueryContext, known: _Known) -> int:
    return sum(best_kinds(d)[1] for scope in context.scopes for d in _demands(context, scope, known).values())


async def check_structure(context: QueryContext) -> list[Diagnostic]:
    known, diagnostics, seen = await kinds_of_constants(context) | await kinds_of_named(context), [], set()
    for scope in context.scopes:
        for key, demands in _demands(context, scope, known).items():
            links = [link for link in scope.links if key in (key_of(link.subject), key_of(link.object))]
            if (
                key in seen
                or not best_kinds(demands)[1]
                or await _holds_after_all(context, scope, key, links)
            ):
                continue
            seen.add(key)
            conflict = _Conflict(context, scope, known, key, links)
            diagnostics.append(
                Diagnostic("impossible-pattern", conflict.problem(), conflict.offset, await conflict.fixes())
            )
    return [*diagnostics, *_classes_for_instances(context)]


def _classes_for_instances(context: QueryContext) -> list[Diagnostic]:
    """`?x rdfs:subClassOf* C` gives classes, and the rest of the query may treat them as instances."""
    if not context.prober.found_nothing:
        return []
    diagnostics = []
    for scope in context.scopes:
        for link in (k for k in scope.local_links if climbs_classes(k) and k.step is k.triple.args[1]):
            key, of_classes = key_of(link.subject), context.kinds.subjects.get(link.predicate.args[0].iri)
            demands = context.kinds.demands(scope.links, {})[key]
            if of_classes and any(allowed.isdisjoint(of_classes) for allowed in demands):
                path = f"{context.summary.is_a}/{context.source_of(link.step)}"
                message = f"{key} stands for classes here, but is used as an instance. Write {path}."
                fix = Fix("missing-hop", message, context.replacing(link.step, path), 0.8)
                diagnostics.append(Diagnostic(fix.code, message, link.step.start, [fix]))
    return diagnostics


async def _holds_after_all(context: QueryContext, scope: Scope, key: str, links: list[Link]) -> bool:
    """Asks the data whether some node has all these links, which a sampled summary may have missed."""
    if context.kinds.is_exact:
        return False
    patterns = [f"FILTER(isLiteral({key}))"] if key in _used_as_values(scope) else []
    for number, link in enumerate(link for link in links if is_writable_iri(link.predicate.iri)):
        is_class = link.predicate.iri in context.summary.typing
        ends = [
            key_of(end) if is_class or key_of(end) == key else f"?_other{number}"
            for end in (link.subject, link.object)
        ]
        patterns.append(f"{ends[0]} {iri_ref(link.predicate.iri)} {ends[1]} .")
    return await context.prober.matches(" ".join(patterns)) is not False


class _Conflict:
    """The demands that the query makes of one node, which nothing in the graph meets at once."""

    def __init__(
        self, context: QueryContext, scope: Scope, known: _Known, key: str, links: list[Link]
    ) -> None:
        self._context, self._scope, self._known, self._key = context, scope, known, key
        self._kinds = context.kinds
        self._typings = [link for link in links if link.predicate.iri in self._kinds.typing]
        self._links = [link for link in links if link.predicate.iri in self._kinds.subjects]
        first = (self._links or links)[0]
        self._node = first.subject if key_of(first.subject) == key else first.object
        self._name = context.quote(self._node) if self._node.op != "blank" else "the node between"
        self.offset = (self._links or links)[-1].step.start

    def problem(self) -> str:
        show = self._context.show
        wants = [f"is a {show(link.object.iri)}" for link in self._typings if link.object.iri]
        above = {key_of(k.subject): k.object.iri for k in self._scope.links if climbs_classes(k)}
        wants += [f"is a {show(above[key_of(k.object)])}" for k in self._typings if key_of(k.object) in above]
        wants += [f"is {self._kind_name(kind)}" for kind in sorted(self._known.get(self._key, ()))[:1]]
        wants += (
            f"{'has' if self._is_subject(k) else 'is a value of'} {show(k.predicate.iri)}"
            for k in self._links
        )
        if self._key in _used_as_values(self._scope):
            wants.append("is a literal")
        return f"{self._name} matches nothing: no node {' and '.join(list(dict.fromkeys(wants))[:4])}."

    async def fixes(self) -> list[Fix]:
        context = self._context
        proposed = [*await self._entities_for_labels(), *self._other_classes()]
        for link in self._links:
            proposed += [
                *await self._or_its_inverse(link),
                *self._reversed(link),
                *self._same_name_properties(link),
                *self._on_other_subject(link),
                *self._hops(link),
            ]
        # Asking for what cannot be there is fair in OPTIONAL or MINUS, unless it is the plainest of slips.
        is_with_outer = self._scope.may_fail and any(
            link not in self._scope.local_links for link in (*self._links, *self._typings)
        )
        before = _unmet(context, self._known)
        helpful: list[Fix] = []
        for fix in sorted(proposed, key=lambda fix: fix.cost):
            if len(helpful) < _KEPT and not (is_with_outer and fix.cost > 1):
                changed = QueryContext(edited(context.text, fix.edits), context.prober)
                if not changed.parsed.errors and _unmet(changed, self._known) < before:
                    helpful.append(fix)
        return helpful

    def _is_subject(self, link: Link) -> bool:
        return key_of(link.subject) == self._key

    def _kind_name(self, kind: str) -> str:
        return {LITERAL: "a literal", UNTYPED: "an untyped node"}.get(kind) or f"a {self._context.show(kind)}"

    def _without(self, link: Link, key: str) -> set[str]:
        """The classes that the node `key` can have, by every link but this one."""
        demands = self._kinds.demands(
            [other for other in self._scope.links if other is not link], self._known
        )
        values = [{LITERAL}] if key in _used_as_values(self._scope) else []
        return best_kinds([*demands[key], *values])[0] or self._known.get(key, set())

    def _is_named_like(self, node: Node, *iris: str) -> bool:
        return (
            node.op == "var"
            and len(node.name) > 2
            and any(w.startswith(normalized_name(node.name)[:4]) for i in iris for w in words(local_name(i)))
        )

    def _reversed(self, link: Link) -> Iterator[Fix]:
        context, predicate = self._context, link.predicate.iri
        edits = context.reversing(link, context.source_of(link.predicate))
        subject, _, value = max(
            (join for join in self._kinds.joins if join[1] == predicate),
            key=self._kinds.joins.__getitem__,
            default=("", "", ""),
        )
        message = (
            f"The link is written backwards: {context.show(predicate)} goes from "
            f"{self._kind_name(subject)} to {self._kind_name(value)}."
        )
        yield Fix(
            "reversed-link", message, edits, 1.12 if self._is_named_like(link.object, predicate) else 1.0
        )

    async def _or_its_inverse(self, link: Link) -> list[Fix]:
        """A fix that also follows the inverse property, for links stated from their other end."""
        context = self._context
        if link.step is not link.predicate or not (
            inverse := await used_inverse(context, link.predicate.iri)
        ):
            return []
        path = f"({context.source_of(link.step)}|^{context.write(inverse)})"
        message = f"The graph states such links from their other end, with {context.show(inverse)}."
        return [Fix("inverse-property", message, context.replacing(link.step, path), 0.75)]

    def _same_name_properties(self, link: Link) -> Iterator[Fix]:
        context, name = self._context, normalized_name(local_name(link.predicate.iri))
        here = self._without(link, key_of(link.subject))
        for other, kinds in self._kinds.subjects.items():
            if (
                other != link.predicate.iri
                and normalized_name(local_name(other)) == name
                and (owners := sorted(kinds & here))
            ):
                written, owner = context.show(link.predicate.iri), self._kind_name(owners[0])
                message = (
                    f"{written} does not lead to what is asked of its value; {context.show(other)} does."
                    if owners[0] in self._kinds.subjects[link.predicate.iri]
                    else f"{written} is not on {owner}, which has {context.show(other)}."
                )
                yield Fix(
                    "wrong-class", message, context.replacing(link.predicate, context.write(other)), 0.9
                )

    def _on_other_subject(self, link: Link) -> Iterator[Fix]:
        """Fixes that move the property to another variable whose class has it."""
        context, triples = self._context, self._context.statement_of(link)
        if not (self._is_subject(link) and link.triple.args[0] is link.subject and triples):
            return
        others = {
            key_of(end): end for k in self._scope.links for end in (k.subject, k.object) if end.op == "var"
        }
        for key, node in others.items():
            if (
                key not in (self._key, key_of(link.object))
                and self._without(link, key) & self._kinds.subjects[link.predicate.iri]
            ):
                lines = (
                    " ".join(
                        [
                            key if t is link.triple else context.source_of(t.args[0]),
                            *map(context.source_of, t.args[1:]),
                        ]
                    )
                    for t in triples
                )
                message = f"{context.show(link.predicate.iri)} belongs to {key}, not to {self._name}."
                is_likely = link.object.op == "var" and link.object.name.startswith(node.name)
                yield Fix(
                    "wrong-class",
                    message,
                    context.replacing(link.triple, " . ".join(lines)),
                    0.85 if is_likely else 1.1,
                )

    def _hops(self, link: Link) -> Iterator[Fix]:
        context, predicate, is_before = self._context, link.predicate.iri, self._is_subject(link)
        is_inverse = link.step is not link.predicate
        node_kinds = self._without(link, self._key)
        starts, ends = (
            (node_kinds, self._kinds.subjects[predicate])
            if is_before
            else (self._kinds.objects[predicate], node_kinds)
        )
        wants_number = self._key in _used_as_numbers(self._scope)
        hops: dict[tuple[str, bool], int] = {}
        for (a, hop, b), triples in self._kinds.joins.items():
            for backwards, fits in (
                (False, a in starts and b in ends),
                (True, b in starts and a in ends and b != LITERAL),
            ):
                is_useless = (backwards and hop == predicate) or (
                    wants_number and NUMERIC_TYPES.isdisjoint(self._kinds.datatypes[hop])
                )
                if fits and not is_useless and is_writable_iri(hop):
                    hops[hop, backwards] = hops.get((hop, backwards), 0) + triples
        for rank, (hop, backwards) in enumerate(
            sorted(hops, key=lambda key: (key[1], -hops[key]))[:_TRIED_EACH]
        ):
            steps = [
                ("^" if backwards != is_inverse else "") + context.write(hop),
                context.source_of(link.step),
            ]
            path = "/".join(steps if is_before != is_inverse else steps[::-1])
            where = (
                f"{self._name} reaches {context.show(predicate)}"
                if is_before
                else f"{context.show(predicate)} reaches {self._name}"
            )
            cost = 1.15 + (0.1 if backwards else 0) + rank / 100
            if self._is_named_like(link.object, hop):
                cost -= 0.1
            yield Fix(
                "missing-hop",
                f"A hop is missing: {where} only through {context.show(hop)}.",
                context.replacing(link.step, path),
                cost,
            )

    def _other_classes(self) -> Iterator[Fix]:
        context = self._context
        for link in (link for link in self._typings if link.object.iri and self._is_subject(link)):
            fitting = self._without(link, self._key)
            for rank, entry in enumerate(
                [entry for entry in context.summary.classes if entry.iri in fitting][:_TRIED_EACH]
            ):
                message = (
                    f"What is asked of {self._name} is on {context.show(entry.iri)}, "
                    f"not on {context.show(link.object.iri)}."
                )
                is_meant, was_meant = (
                    self._is_named_like(link.subject, iri) for iri in (entry.iri, link.object.iri)
                )
                if was_meant and not is_meant:
                    continue  # A column called ?pen must not come to hold animals.
                cost = 1.3 + rank / 100 - (0.35 if is_meant else 0) + (0.5 if was_meant else 0)
                yield Fix(
                    "wrong-class", message, context.replacing(link.object, context.write(entry.iri)), cost
                )

    async def _entities_for_labels(self) -> list[Fix]:
        labels = [
            c.constant
            for c in self._scope.comparisons
            if key_of(c.variable) == self._key and c.constant.op == "literal"
        ]
        if self._node.op == "literal":
            labels.append(self._node)
        labels += [
            e
            for k in self._links
            for e in (k.subject, k.object)
            if e is not self._node and key_of(e) == self._key and e.op == "literal"
        ]
        if not self._links:
            return []
        edits, found = [], []
        for node in labels[:_KEPT]:
            if node.term and (iri := await self._entity_named(node.term, self._links[0])):
                edits += self._context.replacing(node, self._context.write(iri))
                found.append(f"{self._context.quote(node)} is {self._context.show(iri)}")
        message = f"An IRI is needed here, not its label: {', '.join(found)}."
        return [Fix("label-for-iri", message, edits, 0.8)] if edits else []

    async def _entity_named(self, label: Term, link: Link) -> str | None:
        is_subject, name = self._is_subject(link), normalized_name(label.value)
        allowed = (self._kinds.subjects if is_subject else self._kinds.objects)[link.predicate.iri]
        if is_writable_iri(label.value) and "/" in label.value:
            return label.value
        hits = await entity_candidates(self._context, label.value, link.predicate.iri, is_subject=is_subject)
        named = {
            hit.iri
            for hit in hits
            if name
            and name in map(normalized_name, (hit.label, hit.matched, local_name(hit.iri)))
            and not allowed.isdisjoint(hit.classes or [UNTYPED])
        }
        return named.pop() if len(named) == 1 else None
