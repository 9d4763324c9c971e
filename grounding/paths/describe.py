"""Writing neighbourhoods and routes as text, and a route as a SPARQL query."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import (
    counted,
    file_and_line,
    is_opaque,
    local_name,
    one_line,
    show_count,
    unused_name,
)
from triplescope.grounding.model.paths import Group, Hop, Node, Route, Routes, Tick, Usage, Value
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabulary import OWL
from triplescope.grounding.paths.routes import FILLERS, MAX_HOPS, restriction_path
from triplescope.grounding.schema.describe import target_names
from triplescope.grounding.sparql.writer import QueryWriter

LIMIT = 100
MAX_LITERAL = 120
_LANGUAGES = 5


def no_route(found: Routes) -> str:
    if found.partial:
        return "The search gave up before it found a route. There may be one."
    return f"No route of up to {MAX_HOPS} links joins them. {found.remark}".rstrip()


def quantifier_of(hop: Hop) -> str:
    """A restriction's word, such as "some", with a space after it; empty for any other hop."""
    if not hop.restriction:
        return ""
    word = FILLERS.get(hop.restriction, local_name(hop.restriction))
    return f"({word}) " if hop.incoming else f"{word} "


class Stop(NamedTuple):
    node: str
    """The key of its ticks; empty for a node with no name."""
    via: Hop | None
    is_class: bool = False
    noun: str = ""


def route_query(
    routes: Routes, route: Route, ticks: Collection[Tick], writer: QueryWriter, labels: dict[str, str]
) -> str:
    ends = [(routes.start, None), *((hop.node, hop) for hop in route.hops)]
    stops = [
        Stop(node, via, node in routes.classes, node if node in routes.classes else "") for node, via in ends
    ]
    # Between two entities the far end stays open, so the query asks who else is joined that way.
    fixed = {}
    if not stops[0].is_class:
        fixed[0] = iri(routes.start)
    elif not stops[-1].is_class:
        fixed[len(stops) - 1] = iri(routes.end)
    return path_query(stops, fixed, list(dict.fromkeys([*_names(stops, writer), *ticks])), writer, labels)


def _names(stops: Sequence[Stop], writer: QueryWriter) -> Iterator[Tick]:
    """Ticks the name property of each class of blank nodes, as a blank node says nothing in a result."""
    for stop in stops:
        if (entry := writer.summary.class_named(stop.node)) and entry.pattern is None:
            used = {use.iri for use in entry.properties or ()}
            yield from [(stop.node, name, False) for name in writer.summary.naming if name in used][:1]


def _variable_name(about: str, labels: dict[str, str], owner: str) -> str:
    """A name such as ?shipCaptain, from a class or property and the variable that has it."""
    parts = words(labels.get(about, "")) if is_opaque(about) else []
    parts = [word for word in parts or words(local_name(about)) if word.isascii()][:4] or ["node"]
    if len(parts) > 1 and parts[0] in ("has", "is"):
        del parts[0]
    if owner.startswith("?"):
        parts.insert(0, owner[1:])
    return "?" + parts[0] + "".join(map(str.title, parts[1:]))


def path_query(
    stops: Sequence[Stop],
    fixed: dict[int, Term],
    ticks: Collection[Tick],
    writer: QueryWriter,
    labels: dict[str, str],
) -> str:
    """A query along the stops. Those in `fixed` are constants, and each tick adds an OPTIONAL."""
    variables: list[str] = []

    def variable(about: str, owner: str = "", *, is_subject: bool = False) -> str:
        stem = _variable_name(about, labels, owner) + ("Subject" if is_subject else "")
        variables.append(unused_name(stem, variables))
        return variables[-1]

    def link(here: str, property_iri: str, there: str, incoming: bool) -> str:
        subject, value = (there, here) if incoming else (here, there)
        return f"{subject} {writer.predicate(property_iri)} {value}"

    names, lines, hidden = [], [], set()
    for place, stop in enumerate(stops):
        via = stop.via
        if place in fixed:
            names.append(writer.prefixes.write(fixed[place]))
        else:
            names.append(
                variable(
                    stop.noun or (via.property if via else ""),
                    is_subject=bool(via and via.incoming and not stop.noun),
                )
            )
            if not stop.node:
                hidden.add(names[-1])
        if via and place and via.restriction:
            owner, filler = (names[-1], names[-2]) if via.incoming else (names[-2], names[-1])
            said = (
                f"{writer.iri(OWL + 'onProperty')} {writer.iri(via.property)} ; "
                f"{writer.iri(via.restriction)} {filler}"
            )
            lines.append(f"{owner} {restriction_path(writer.summary, writer.iri)} [ {said} ] .")
        elif via and place:
            lines.append(f"{link(names[-2], via.property, names[-1], via.incoming)} .")
        if stop.is_class:
            lines.append(f"{writer.instance_of(names[-1], stop.node)} .")
    for stop, name in zip(stops, names, strict=True):
        for _, property_iri, incoming in (tick for tick in ticks if stop.node and tick[0] == stop.node):
            value = variable(property_iri, name, is_subject=incoming)
            lines.append(f"OPTIONAL {{ {link(name, property_iri, value, incoming)} }}")
    if not variables:
        return writer.starter(fixed[0])
    return writer.select(" ".join(name for name in variables if name not in hidden) or "*", lines, LIMIT)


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
        lines = [self.term(node.term) + ("  (deprecated)" if node.is_deprecated else "")]
        for group in node.readable_groups:
            arrow, values = self._arrow(group.property, group.incoming), self._values(group, values_each)
            if one_a_line and len(values) > 1:
                lines += [f"  {arrow}", *(f"      {value}" for value in values)]
            else:
                lines.append(f"  {arrow} {', '.join(values)}")
        if node.mentions:
            lines.append("  Used in:")
        lines += (
            f"      {self.term(one.owner)} {self._property(one.property)} {self.words(one.words)}"
            for one in node.mentions[:values_each]
        )
        if content := node.graph:
            noun = "triple" if content.count == 1 else "triples"
            lines.append(f"  A named graph of {show_count(content.count, content.basis)} {noun}:")
            lines += (f"      {' '.join(map(self.term, triple))}" for triple in content.triples[:values_each])
        if node.usage:
            lines += (f"  {line}" for line in self.usage(node.usage))
        elif not (node.groups or node.graph):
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
                    f"  {self._arrow(hop.property, hop.incoming)} {quantifier_of(hop)}"
                    f"{self.term(iri(hop.node)) if hop.node else '[]'}"
                )
                for hop in route.hops
            )
        return lines[1:] or [no_route(found)]

    def _arrow(self, property_iri: str, incoming: bool) -> str:
        return f"{'←' if incoming else '→'} {self._property(property_iri)}"

    def _property(self, value: str) -> str:
        return (
            self.term(iri(value)) if is_opaque(value) else one_line(self._prefixes.write(iri(value)), 2_000)
        )

    def words(self, parts: Sequence[Part]) -> str:
        """The parts as text, with labels for IRIs, and the IRIs in brackets at the end."""
        named = {
            part.value: part
            for part in parts
            if isinstance(part, Term) and part.is_iri and part.value in self._labels
        }

        def written(part: Part) -> str:
            if isinstance(part, str):
                return part
            return one_line(self._labels[part.value], 80) if part in named.values() else self.term(part)

        text = "".join(map(written, parts))
        return text + (f"  [{' '.join(map(self._prefixes.write, named.values()))}]" if named else "")

    def _values(self, group: Group, values_each: int) -> list[str]:
        values = group.values[:values_each]
        languages = list(dict.fromkeys(value.term.language for value in values))
        if len(languages) > _LANGUAGES:  # The reader's come first.
            values = [value for value in values if value.term.language in languages[:_LANGUAGES]]
        shown = [
            f"{self._value(value, values_each)}  {file_and_line(value.file, value.line)}".rstrip()
            for value in values
        ]
        if len(shown) < group.count or group.basis != "exact":
            shown.append(f"… {show_count(group.count, group.basis)} in all")
        return shown

    def _value(self, value: Value, values_each: int) -> str:
        if value.words:
            return self.words(value.words)
        if not value.groups:
            return self.term(value.term)
        links = (
            f"{self._arrow(group.property, group.incoming)} {', '.join(self._values(group, values_each))}"
            for group in value.groups
        )
        return f"[ {' ; '.join(links)} ]"
