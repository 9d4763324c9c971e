"""Neighbourhoods and routes in words, for the command line and for models."""

from collections.abc import Mapping

from triplescope.grounding.common.text import counted, one_line, show_count
from triplescope.grounding.model.paths import Group, Node, Routes, Usage, Value
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.paths.routes import MAX_HOPS
from triplescope.grounding.schema.describe import target_names

MAX_LITERAL = 120
NO_ROUTE = f"No route of up to {MAX_HOPS} links was found."


class Describer:
    """Writes terms as SPARQL would take them, so that a reader can paste them into a query."""

    def __init__(self, prefixes: Prefixes, labels: Mapping[str, str] | None = None) -> None:
        self._prefixes = prefixes
        self._labels = labels or {}

    def term(self, term: Term | None) -> str:
        if term is None:
            return "unbound"
        if term.kind == "bnode":
            return "[]"
        if term.kind == "literal" and len(term.value) > MAX_LITERAL:
            term = Term("literal", term.value[:MAX_LITERAL] + "…", term.datatype, term.language)
        label = self._labels.get(term.value) if term.is_iri else None
        return one_line(self._prefixes.write(term), 2_000) + (f" ({one_line(label, 80)})" if label else "")

    def node(self, node: Node, values_each: int, *, one_a_line: bool = False) -> list[str]:
        lines = [self.term(node.term)]
        for group in node.groups:
            arrow, values = self._arrow(group.property, group.incoming), self._values(group, values_each)
            if one_a_line and len(values) > 1:
                lines += [f"  {arrow}", *(f"      {value}" for value in values)]
            else:
                lines.append(f"  {arrow} {', '.join(values)}")
        if node.usage:
            lines += (f"  {line}" for line in self.usage(node.usage))
        elif not node.groups:
            lines.append("  No triple mentions it.")
        return lines + ([f"Partial: {node.partial}."] if node.partial else [])

    def usage(self, usage: Usage) -> list[str]:
        extent = "all" if usage.basis == "exact" else "a sample of"
        return [
            f"As a property, in {extent} {counted(usage.sampled, 'triple')}:",
            f"  subjects: {target_names(usage.subjects, self._prefixes)}",
            f"  objects: {target_names(usage.objects, self._prefixes)}",
            *(f"  {self.term(subject)} → {self.term(value)}" for subject, value in usage.examples),
        ]

    def routes(self, found: Routes) -> list[str]:
        lines = []
        for route in found.routes:
            support = f"  ({show_count(route.matches, route.basis)} in the data)" if found.classes else ""
            lines += ["", self.term(iri(found.start)) + support]
            lines += (
                (
                    f"  {self._arrow(hop.property, hop.incoming)} "
                    f"{self.term(iri(hop.node)) if hop.node else '[]'}"
                )
                for hop in route.hops
            )
        return lines[1:] or [NO_ROUTE]

    def _arrow(self, property_iri: str, incoming: bool) -> str:
        return f"{'←' if incoming else '→'} {one_line(self._prefixes.write(iri(property_iri)), 2_000)}"

    def _values(self, group: Group, values_each: int) -> list[str]:
        shown = [self._value(value, values_each) for value in group.values[:values_each]]
        if len(shown) < group.count or group.basis != "exact":
            shown.append(f"… {show_count(group.count, group.basis)} in all")
        return shown

    def _value(self, value: Value, values_each: int) -> str:
        if not value.groups:
            return self.term(value.term)
        links = (
            f"{self._arrow(group.property, group.incoming)} {', '.join(self._values(group, values_each))}"
            for group in value.groups
        )
        return f"[ {' ; '.join(links)} ]"
