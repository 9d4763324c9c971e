"""Draws one class of the Schema pane as rows, with a diagram of the links into and out of it."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from triplescope.grounding.common.text import counted, local_name, one_line, show_count, show_share
from triplescope.grounding.model.summary import ClassSummary, Named, PropertyUse, SourceLink, Target, Values
from triplescope.grounding.model.terms import iri
from triplescope.grounding.schema import describe
from triplescope.grounding.schema.describe import MEANINGS, share_of, sign_of
from triplescope.grounding.schema.links import Link
from triplescope.workspace.rows import (
    WIDE,
    Row,
    Span,
    clipped,
    column,
    cut,
    iri_span,
    message,
    term_span,
    width_of,
    with_aside,
)
from triplescope.workspace.session_state import LINKS_SECTION, State

_INDENT = 4
_MAX_WIDTH = 100


class Arrow(NamedTuple):
    label: Span
    other: Span
    figure: str


def diagram(
    centre: Span, incoming: Sequence[Arrow], outgoing: Sequence[Arrow], width: int, key: str
) -> Iterator[Row]:
    arrows = [*incoming, *outgoing]
    room = min(width, _MAX_WIDTH) - _INDENT - max(len(arrow.figure) for arrow in arrows) - 10
    label_width = min(max(width_of([arrow.label]) for arrow in arrows), room * 11 // 20)
    other_width = room - label_width
    texts = [span.text for arrow in arrows for span in (arrow.label, arrow.other)]

    def line(text: str) -> Span:
        return Span(text, "muted")

    def shaft(arrow: Arrow, corner: str, tip: str, number: int) -> Row:
        label = arrow.label._replace(text=cut(arrow.label, label_width, texts), shrinks=False)
        other = arrow.other._replace(text=cut(arrow.other, other_width, texts), shrinks=False)
        spans = [
            line(f" {corner}─ "),
            label,
            line(f" {'─' * (label_width - width_of([label]))}─{tip} "),
            other,
        ]
        return Row([*spans, Span(f" {arrow.figure}", "muted")], key=f"{key} {tip} {number}", indent=_INDENT)

    for number, arrow in enumerate(incoming):
        yield shaft(arrow, "├" if number else "╭", "◀", number)
    name = centre._replace(text=clipped(centre.text, max(width - _INDENT - 4, 1)), shrinks=False)
    rule = "─" * (width_of([name]) + 1)
    yield Row([Span(f"╭{'▼' if incoming else '─'}{rule}╮", "accent")], indent=_INDENT)
    yield Row([Span("│ ", "accent"), name, Span(" │", "accent")], indent=_INDENT)
    yield Row([Span(f"╰{'┬' if outgoing else '─'}{rule}╯", "accent")], indent=_INDENT)
    for number, arrow in enumerate(outgoing, start=1):
        yield shaft(arrow, "╰" if number == len(outgoing) else "├", "▶", number)


class ClassRows:
    def __init__(
        self,
        state: State,
        labels: dict[str, str],
        incoming: Mapping[str, list[Link]],
        width: int,
        *,
        is_live: bool,
    ) -> None:
        self._state, self._labels, self._incoming, self._width = state, labels, incoming, width
        self._is_live = is_live
        self.unnamed: list[str] = []
        """The IRIs drawn whose labels the summary lacks."""

    def titled(self, entry: Named, role: str) -> list[Span]:
        aside = self._state.prefixes.shorten(entry.iri) if entry.iri in self._labels else ""
        return with_aside(self._name(entry.iri, role), aside, self._width)

    def of(self, entry: ClassSummary, *, by_default: bool) -> Iterator[Row]:
        key = entry.iri or " ".join(["untyped", *(use.iri for use in entry.properties or ())])
        is_open = self._state.is_open("schema", key, by_default)
        count = Span(show_count(entry.count, entry.basis), "text" if entry.basis == "exact" else "warning")
        title = self.titled(entry, "class") if entry.iri else [self._class(entry)]
        yield Row(title, [count], key, fold=is_open, hint="Nodes with no class, and just these properties")
        if not is_open:
            return
        if not entry.properties:
            unread = "reading…" if self._is_live else "not read"
            state = unread if entry.properties is None else "no other properties"
            yield from message(
                entry.error or state, self._width, "error" if entry.error else "muted", indent=4
            )
        names = [self._name(use.iri, "property") for use in entry.properties or ()]
        texts = [name.text for name in names]
        name_width = min(
            max((width_of([name]) for name in names), default=0),
            max((self._width - 12) * 11 // 20, self._width - 48),
        )
        for use, name in zip(entry.properties or (), names, strict=True):
            yield from self._use(f"{key} {use.iri}", use, column(name, name_width, others=texts))
        yield from self._about(entry, key)

    def _name(self, value: str, role: str) -> Span:
        return iri_span(value, self._state.prefixes, role, self._labels.get(value, ""))

    def _class(self, entry: ClassSummary) -> Span:
        if entry.iri:
            return self._name(entry.iri, "class")
        return Span(describe.class_name(entry, self._state.prefixes), "thought", shrinks=True)

    def _fact(self, what: str, spans: Sequence[Span], key: str, indent: int, tail: str = "") -> Row:
        head = Span(f"{what:<8}" if indent > 4 else f"{what} ", "muted")
        hint = " ".join([what, "".join(span.text for span in spans)])
        return Row([head, *spans], [Span(tail, "muted")] if tail else [], key, indent, hint=hint)

    def _about(self, entry: ClassSummary, key: str) -> Iterator[Row]:
        for parent in entry.parents:
            yield self._fact("subclass of", [self._name(parent, "class")], f"{key} parent {parent}", 4)
        if entry.pattern:
            text = self._state.prefixes.shorten(describe.pattern_text(entry.pattern))
            room = self._width - 9
            shown = Span(text if len(text) <= room else "…" + text[1 - room :], "muted")
            yield Row(
                [Span("IRIs ", "muted"), shown],
                key=f"{key} pattern",
                indent=4,
                hint=describe.pattern_text(entry.pattern),
            )
        outgoing = [
            Arrow(self._name(use.iri, "property"), self._target(target), show_count(target.count, use.basis))
            for use in entry.properties or ()
            for target in use.targets
            if target.kind != "datatype"
        ]
        incoming = [
            Arrow(
                self._name(link.property, "property"),
                self._class(link.source),
                show_count(link.triples, link.basis),
            )
            for link in self._incoming.get(entry.iri, ())
        ]
        if incoming or outgoing:
            is_open = self._state.is_open("schema", f"{key} links")
            title = Span(f"Diagram: {len(incoming)} in, {len(outgoing)} out", "accent")
            yield Row(
                [title], key=f"{key} links", indent=2, fold=is_open, hint="The class's links to other classes"
            )
            yield from (
                diagram(self._class(entry), incoming, outgoing, self._width, f"{key} links")
                if is_open
                else ()
            )

    def _use(self, key: str, use: PropertyUse, name: list[Span]) -> Iterator[Row]:
        is_wide, targets = self._width >= WIDE, list(map(self._target, use.targets))
        share = show_share(use.coverage, use.basis).rjust(5 if is_wide or use.basis != "exact" else 4)
        spans = [
            *name,
            Span(" "),
            *_gauge(use.coverage, 10 if is_wide else 1),
            Span(share, "muted"),
            Span(" "),
        ]
        spans += [*targets[:1], *([Span(f" +{len(targets) - 1}", "muted")] if len(targets) > 1 else [])]
        is_open = self._state.is_open("schema", key)
        yield Row(spans, [Span(describe.cardinality(use), "muted")] if is_wide else [], key, 2, is_open)
        if not is_open:
            return
        yield self._fact("each", [Span(f"{describe.cardinality(use)} per instance")], f"{key} each", 6)
        for number, (target, span) in enumerate(zip(use.targets, targets, strict=True)):
            yield self._fact(
                "" if number else "to", [span], f"{key} {number}", 6, show_count(target.count, use.basis)
            )
        if use.languages:
            yield self._fact("in", [Span(describe.language_names(use), shrinks=True)], f"{key} languages", 6)
        if use.values:
            yield from self._values(use.values, key)

    def _values(self, values: Values, key: str) -> Iterator[Row]:
        among = "" if values.basis == "exact" else f" in a sample of {values.triples:,}"
        distinct = Span(counted(values.distinct, "value") + among, shrinks=True)
        yield self._fact("has", [distinct], f"{key} distinct", 6)
        if values.range:
            ends = Span(one_line(" to ".join(values.range), 80), "number", shrinks=True)
            yield self._fact("from", [ends], f"{key} range", 6)
        common = describe.telling_values(values)
        self.unnamed += [term.value for term, _ in common if term.is_iri]
        for number, (term, count) in enumerate(common):
            span = term_span(term, self._state.prefixes, ChainMap(self._state.labels, self._labels))
            yield self._fact(
                "" if number else "common",
                [span],
                f"{key} common {number}",
                6,
                show_count(count, values.basis),
            )
        if values.example and not common:
            yield self._fact(
                "such as", [Span(one_line(values.example), "literal", shrinks=True)], f"{key} example", 6
            )

    def _target(self, target: Target) -> Span:
        if target.kind == "class":
            return self._name(target.iri, "class")
        if target.iri:
            return Span(one_line(local_name(target.iri)), "literal", iri(target.iri), shrinks=True)
        return Span(describe.target_name(target, self._state.prefixes), "muted", shrinks=True)


def _gauge(share: float, cells: int) -> list[Span]:
    if cells == 1:
        return [Span("○◔◑◕●"[4 if share == 1 else min(3, round(share * 4))] + " ", "accent")]
    filled = cells if share == 1 else min(cells - 1, round(share * cells))
    return [Span("━" * filled, "accent"), Span("─" * (cells - filled), "border")]


def link_rows(state: State, width: int, *, is_live: bool) -> Iterator[Row]:
    links, is_open = state.source_links, state.is_open("schema", LINKS_SECTION)
    count = [] if links is None else [Span(f"{len(links):,}", "muted")]
    hint = "Where samples of one source's terms are found in another"
    yield Row([Span("Links between sources", "muted")], count, LINKS_SECTION, fold=is_open, hint=hint)
    if not is_open:
        return
    if not links:
        waiting = "Looking for them…" if is_live else "They were not looked for."
        yield from message(waiting if links is None else "None was found in the samples.", width, indent=2)
    for number, link in enumerate(links or ()):
        yield from _rows_of(link, number, state)


def _rows_of(link: SourceLink, number: int, state: State) -> Iterator[Row]:
    prefixes, is_reference = state.prefixes, link.kind == "reference"
    is_of_class = link.kind == "same subject"
    here = iri_span(link.term, prefixes, "class" if is_of_class else "property")
    role = "class" if is_reference or is_of_class else "property"
    there = [iri_span(link.target_term, prefixes, role)] if link.target_term else [Span("untyped", "muted")]
    yield Row([here, Span(f" {sign_of(link)} ", "muted"), *there], key=f"link {number}", indent=2)
    ends = one_line(f"{link.source} {sign_of(link)} {link.target}")
    yield Row(
        [Span(ends, "accent", action=f"join({number})", shrinks=True)],
        [Span(f"{link.matched}/{link.tried}", "muted")],
        f"join {number}",
        indent=4,
        hint=f"{MEANINGS[link.kind].capitalize()} ({share_of(link)}). Enter runs the join.",
    )
