"""Comparing a card with its source: its counts, its shapes, and what its queries return."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from triplescope.grounding.cards import shapes
from triplescope.grounding.cards.examples import figures_of
from triplescope.grounding.cards.model import Card, Document, Example, mapping, text_of
from triplescope.grounding.cards.privacy import with_paths
from triplescope.grounding.cards.shapes import TRIPLES, UNTYPED, Use
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceUnreachable
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.engines import VIRTUOSO
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import is_writable_iri
from triplescope.grounding.model.vocabulary import INTEGER_SUBTYPES, STANDARD_PREFIXES, XSD
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.lexer import line_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.writer import QueryWriter, with_declarations


class Drift(NamedTuple):
    kind: Literal["count", "shape", "example", "warning"]
    subject: str
    message: str


class Report(NamedTuple):
    drifts: list[Drift]
    unchecked: list[str]
    """What could not be compared, and why."""
    queries: int

    @property
    def headline(self) -> str:
        sound = "Nothing has drifted, as far as it was checked" if self.unchecked else "Nothing has drifted"
        verdict = counted(len(self.drifts), "difference") if self.drifts else sound
        return f"{verdict}; {counted(self.queries, 'query', 'queries')} run"


async def verify(card: Card, graph: Graph) -> Report:
    card = with_paths(card, graph.summary)
    drifts = measured_drift(card, graph.summary, is_remote=graph.source.is_remote)
    drifts += await _gone_from_samples(card, graph)
    unchecked = list(_uncompared(card, graph.summary))
    queries = [("example", example) for example in card.examples]
    # Other cards' “right” queries are often fragments, and were never run.
    generated = (g for g in card.gotchas if g.right and g.terms)
    queries += (("warning", Example(g.id, "", g.right, "", "", {}, "")) for g in generated)
    ran = 0
    for kind, example in queries:
        try:
            if reason := _why_not_run(example, card):
                unchecked.append(f"{example.id}: {reason}")
                continue
            ran += 1
            result = await graph.source.run(with_declarations(example.sparql, card.prefixes))
            changes = list(changes_in(example.verified, result))
            if result.partial and not changes:
                unchecked.append(f"{example.id}: its result is partial: {result.partial}")
        except SourceUnreachable:
            raise
        except GroundingError as error:
            changes = [f"now fails: {one_line(str(error), 300)}"]
        drifts += (Drift("example" if kind == "example" else "warning", example.id, text) for text in changes)
    return Report(drifts, unchecked, ran)


def measured_drift(card: Card, summary: Summary, *, is_remote: bool = False) -> list[Drift]:
    """The differences between a card and a summary, with no query. Only exact figures count."""
    card = with_paths(card, summary)
    drifts = list(_count_drift(card, summary))
    then, now = shapes.recorded_shapes(card), shapes.present_shapes(summary)
    hidden = mapping(card.section("counted").get("not_shown"))
    # Stores turn xsd:int and its kin into xsd:integer, where a file keeps them apart.
    is_loose = is_remote or bool(card.endpoint)
    for owner, uses in then.items():
        if owner in now:
            name = card.prefixes.shorten(owner) or UNTYPED
            drifts += (
                Drift("shape", name, text) for text in _shape_changes(card, uses, now[owner], is_loose)
            )
    if not (then or card.section("made")) or not _is_whole(card, summary):
        return drifts
    listed = {card.iri_of(str(name)): set[str]() for name in card.section("entity_counts")}
    listed |= {owner: set(uses) for owner, uses in then.items()}
    if not hidden.get("classes"):
        new = (entry for entry in summary.classes if entry.iri not in listed)
        drifts += (Drift("shape", card.prefixes.shorten(e.iri), f"is new, with {e.count:,}") for e in new)
    if "" not in then and now[""]:
        drifts.append(Drift("shape", UNTYPED, "are new"))
    if hidden and not is_loose and not drifts and shapes.not_shown(summary, listed) != hidden:
        drifts.append(
            Drift("shape", "the rest", "a class or property that the card does not show has changed")
        )
    return drifts


def _is_whole(card: Card, summary: Summary) -> bool:
    about = card.section("counted")
    was_whole = card.basis_of() == "exact" and not about.get("gaps") and not about.get("other_bases")
    return was_whole and not summary.notes and all(entry.basis == "exact" for entry in summary.classes)


def _counts(card: Card, summary: Summary) -> Iterator[tuple[str, int, int | None]]:
    """Yields each count's name, recorded value and present value, or None if they are not comparable."""
    present = {entry.iri: (entry.count, entry.basis) for entry in summary.classes}
    present[TRIPLES] = summary.triples, summary.basis
    for name, count in card.section("entity_counts").items():
        if type(count) is int:
            iri = TRIPLES if name == TRIPLES else card.prefixes.expand(str(name))
            now, basis = present.get(iri or "", (0, "partial" if summary.notes or not iri else "exact"))
            was_exact = card.basis_of(name, "exact") == "exact"
            yield str(name), count, now if basis == "exact" and (was_exact or not now) else None


def _count_drift(card: Card, summary: Summary) -> Iterator[Drift]:
    for name, then, now in _counts(card, summary):
        if now is not None and now != then:
            yield Drift("count", name, f"was {then:,}, now {now:,}")


def _uncompared(card: Card, summary: Summary) -> Iterator[str]:
    if names := [name for name, _, now in _counts(card, summary) if now is None]:
        yield f"{counted(len(names), 'count')}, not exact or of no class: {one_line(', '.join(names))}"
    if card.document.get("shape_expressions"):
        yield "shape_expressions: they are free text"
    if not (card.section("entity_counts") or card.examples or shapes.recorded_shapes(card)):
        yield "the data: the card has no counts, shapes or examples. Make it with `card make`"


def _shape_changes(card: Card, then: dict[str, Use], now: dict[str, Use], is_loose: bool) -> Iterator[str]:
    short = card.prefixes.shorten
    is_exact = all(use.is_exact for use in (*then.values(), *now.values()))
    gone = [name for name in then if name not in now] if is_exact else []
    new = [name for name in now if name not in then] if is_exact else []
    for name in gone:
        new_name = next((other for other in new if now[other][:3] == then[name][:3]), None)
        new = [other for other in new if other != new_name]
        yield f"{short(name)} is gone" + (f"; it seems to be renamed {short(new_name)}" if new_name else "")
    yield from (f"{short(name)} is new" for name in new if len(then) < shapes.MAX_PROPERTIES)
    for name, before in then.items():
        if (after := now.get(name)) is None:
            continue
        old, present = (_folded(use.targets) if is_loose else use.targets for use in (before, after))
        both_exact = before.is_exact and after.is_exact
        # Two samples may each miss a rare kind of value.
        if old != present and (both_exact or (old and present and old.isdisjoint(present))):
            was, has = (" | ".join(sorted(map(short, use.targets))) for use in (before, after))
            yield f"{short(name)} held {was}, now {has}"
        if None not in (before.triples, after.triples) and before.triples != after.triples:
            yield f"{short(name)} had {counted(before.triples or 0, 'triple')}, now {after.triples:,}"
        elif both_exact and before.share != after.share:
            yield f"{short(name)} was on {before.share}, now on {after.share}"


def _folded(targets: frozenset[str]) -> frozenset[str]:
    return frozenset(XSD + "integer" if target in INTEGER_SUBTYPES else target for target in targets)


async def _gone_from_samples(card: Card, graph: Graph) -> list[Drift]:
    """Asks the source about each recorded property that a sampled summary does not show."""
    now, writer = shapes.present_shapes(graph.summary), QueryWriter(graph.summary, graph.prefixes)
    drifts = []
    for owner, uses in shapes.recorded_shapes(card).items():
        is_exact = owner in now and all(use.is_exact for use in (*uses.values(), *now[owner].values()))
        is_gone = owner and not graph.summary.notes and not graph.summary.class_named(owner)
        if is_exact or is_gone or (owner and not is_writable_iri(owner)):
            continue
        member = [f"?s {writer.is_a} {writer.iri(owner)} ."] if owner else []
        for name in (name for name in uses if name not in now.get(owner, ()) and is_writable_iri(name)):
            result = await graph.attempt(writer.select("?s", [*member, f"?s {writer.iri(name)} ?o ."], 1))
            if result and not result.rows and not result.partial:
                short = card.prefixes.shorten
                drifts.append(Drift("shape", short(owner) or UNTYPED, f"{short(name)} is gone"))
    return drifts


def _why_not_run(example: Example, card: Card) -> str:
    if not example.sparql:
        raise BadInput("it has no sparql")
    if check(example.sparql).uses_service:
        return "it uses SERVICE, which would contact another server"
    if example.endpoint_name and example.endpoint_name not in card.endpoint:
        return f"it is for the endpoint “{example.endpoint_name}”"
    return ""


def changes_in(then: Document, result: Result) -> Iterator[str]:
    rows = then.get("result_rows")
    if result.partial:
        if not result.rows:
            yield f"now gives nothing: {result.partial}"
        return
    figures = figures_of(result)
    changed = [
        f"?{name} was {text_of(then[name])}, now {now}"
        for name, now in figures.items()
        if type(then.get(name)) in (int, float) and not _is_close(then[name], now)
    ]
    if changed:
        yield from changed
    elif found_nothing(result) and rows != 0 and not any(then.get(name) == 0 for name in figures):
        yield "now finds nothing"
    elif type(rows) is int and result.kind != "boolean" and rows != result.row_count:
        yield f"returned {counted(rows, 'row')}, now {result.row_count:,}"


def _is_close(then: float, now: float) -> bool:
    """Whether two figures agree. Floats may differ a little, as engines round an average differently."""
    return then == now if type(then) is type(now) is int else math.isclose(then, now, rel_tol=1e-5)


# Virtuoso, which most MIE files were written for, declares these itself.
_BUILT_IN = STANDARD_PREFIXES | {prefix: f"{prefix}:" for prefix in VIRTUOSO.prefixes}


def remarks_on(card: Card) -> Iterator[str]:
    for what, value in (("description", card.description), ("keywords", card.keywords)):
        if not value:
            yield f"it has no {what}, so find_databases will rank it low"
    if not (is_url(card.endpoint) or card.document.get("sources")):
        yield "it names no endpoint or file, so `card verify` needs -s"
    if not card.examples:
        yield "it has no examples"
    for ids in ((e.id for e in card.examples), (g.id for g in card.gotchas)):
        yield from (
            f"the id {name} is used {count} times" for name, count in Counter(ids).items() if count > 1
        )
    for example in card.examples:
        if not example.question:
            yield f"{example.id}: it has no question"
        if fault := _fault_in(example.sparql):
            yield f"{example.id}: {fault}"
    yield from (f"{gotcha.id}: it has no say" for gotcha in card.gotchas if not gotcha.say)


def _fault_in(sparql: str) -> str:
    if not sparql:
        return "it has no sparql"
    try:
        check(sparql)
    except BadInput as error:
        return str(error)
    problems = parse(sparql, _BUILT_IN).errors
    return f"line {line_of(sparql, problems[0].start)}: {problems[0].message}" if problems else ""
