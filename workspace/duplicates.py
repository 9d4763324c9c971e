"""A pair of likely duplicates side by side, for the app and for printing."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.curation.model import Duplicates, Pair, PairedFact
from triplescope.grounding.curation.sheet import Sheet, sheet_of
from triplescope.grounding.model.terms import Term, iri
from triplescope.workspace.rows import Row, Span, column, message, width_of, wrapped

_MARK_ROLES = {"≠": "error", "+": "warning", "?": "muted", "=": "muted"}
_STATUS_ROLES = {"likely": "warning", "possible": "title", "same": "success", "different": "accent"}
_LONGEST_VALUE = 400
_WIDEST_NAME = 26
_RULE = Span(" │ ", "border")


def pair_rows(pair: Pair, sheet: Sheet, width: int) -> Iterator[Row]:
    """A table of three columns: the property, and each side's values."""
    names = [Span(sheet.name(iri(fact.property)), "property", iri(fact.property)) for fact in pair.facts]
    first = min(max([width_of([name]) for name in names] + [9]), _WIDEST_NAME, width // 4)
    half = max((width - first - 2 - 2 * len(_RULE.text)) // 2, 8)

    def rows(key: str, mark: str, name: Span, sides: list[list[list[Span]]]) -> Iterator[Row]:
        """Each side is a list of values, and each value starts a line."""
        lines = [[row.spans for value in side for row in wrapped(value, half)] for side in sides]
        for number in range(max(map(len, lines))):
            spans = [Span(f"{mark or ' '} ", _MARK_ROLES.get(mark, "text")), *column(name, first)]
            spans = [Span(" " * (first + 2))] if number else spans
            for side in lines:
                cell = side[number] if number < len(side) else ()
                spans += (_RULE, *cell, Span(" " * (half - width_of(cell))))
            yield Row(spans, key=f"{key}:{number}")

    ends = [iri(pair.left), iri(pair.right)]
    shortened = [[[Span(one_line(sheet.prefixes.shorten(end.value), 500), "entity", end)]] for end in ends]
    yield from rows("IRI", "", Span("IRI", "muted"), shortened)
    uses = [[[Span(counted(count, "link"), "muted")]] for count in pair.uses]
    yield from rows("uses", "", Span("used by", "muted"), uses)
    yield Row([Span("─┼─".join(("─" * (first + 2), "─" * half, "─" * half)), "border")])
    for fact, name in zip(pair.facts, names, strict=True):
        yield from rows(fact.property, fact.mark, name, [_values(fact, side, sheet) for side in (0, 1)])


def _values(fact: PairedFact, side: int, sheet: Sheet) -> list[list[Span]]:
    ours, theirs = (fact.right, fact.left) if side else (fact.left, fact.right)
    rivals = [value for value in theirs if value not in fact.shared]
    lines = []
    for value in ours:
        if value in fact.shared or value.kind == "bnode":
            lines.append([Span(sheet.name(value, _LONGEST_VALUE), "muted", value)])
        else:
            lines.append(list(_marked(value, rivals, sheet)))
    if more := fact.counts[side] - len(ours):
        lines.append([Span(f"and {more:,} more", "muted")])
    return lines


def _marked(value: Term, rivals: list[Term], sheet: Sheet) -> Iterator[Span]:
    """A value that the other side lacks. Beside a similar text, only the letters that differ stand out."""
    text = sheet.name(value, _LONGEST_VALUE)
    others = [sheet.name(rival, _LONGEST_VALUE) for rival in rivals]
    if value.is_iri and text in others:  # Two things of one name.
        text = one_line(f"{text} ({sheet.prefixes.shorten(value.value)})", _LONGEST_VALUE)
    matchers = [SequenceMatcher(None, text, other, autojunk=False) for other in others]
    nearest = max(matchers, key=SequenceMatcher.ratio, default=None)
    if value.is_iri or nearest is None or nearest.ratio() < 0.7:
        yield Span(text, "error" if rivals else "warning", value)
        return
    for action, start, end, _, _ in nearest.get_opcodes():
        if start < end:
            yield Span(text[start:end], "text" if action == "equal" else "error", value)


def verdict_span(pair: Pair) -> Span:
    return Span(pair.status, _STATUS_ROLES[pair.status])


def pair_lines(report: Duplicates, most: int, width: int = 120) -> Iterator[str]:
    """The first `most` open pairs side by side, and a line for each of as many that have a verdict."""
    sheet = sheet_of(report)
    yield f"{sheet.title}: {sheet.headline}"
    yield from (one_line(gap, 1_000) for gap in report.gaps)
    undecided = [pair for pair in report.pairs if not pair.verdict]
    for pair in undecided[:most]:
        yield ""
        rows = [*message(f"{pair.status}: {pair.why}", width), *pair_rows(pair, sheet, width)]
        yield from ("".join(span.text for span in row.spans).rstrip() for row in rows)
    if len(undecided) > most:
        yield from ("", f"And {len(undecided) - most:,} more.")
    for group in (group for group in sheet.groups if group.name in ("same", "different")):
        entries, more = group.first(most)
        yield from ("", sheet.words(group.title))
        for entry in entries:
            yield "  - " + " and ".join(
                sheet.words(sheet.identified(c)) for c in (entry.subject, entry.cells[0])
            )
        if more:
            yield f"  and {more:,} more"
