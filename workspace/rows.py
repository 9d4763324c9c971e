"""Lines of styled text for the panes and for printing, with SPARQL colouring.

Each span knows the RDF term that it shows. Text here is never read as markup.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import msgspec
from rich.cells import cell_len, chop_cells, set_cell_size

from triplescope.grounding.common.text import local_name, one_line, printable
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.writer import declared_prefixes

WIDE = 70
"""From this width on, a pane has room for more than names."""
_MAX_SPAN = 500
_SHORTEST_SHRUNK = 5
_SHORTEST_WITH_TWO_ENDS = 12
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|[0-9]+")


class Span(NamedTuple):
    text: str
    role: str = "text"
    term: Term | None = None
    action: str = ""
    """A Textual action that choosing the span runs."""
    shrinks: bool = False
    is_cell: bool = False

    @property
    def is_stop(self) -> bool:
        return bool(self.term or self.action or self.is_cell)


class Row(msgspec.Struct, frozen=True):
    spans: Sequence[Span] = ()
    tail: Sequence[Span] = ()
    """Set against the right edge."""
    key: str = ""
    """Identifies the row from one drawing to the next, and its fold."""
    indent: int = 0
    fold: bool | None = None
    """Whether it is unfolded; None if it does not fold."""
    first_stop: int = 0
    hint: str = ""
    """For the status line, when the cursor is on no term."""


def term_span(term: Term, prefixes: Prefixes, labels: Mapping[str, str], role: str = "entity") -> Span:
    """A label if there is one, else a prefixed name; the status line has the full IRI."""
    if term.is_iri:
        name = labels.get(term.value) or prefixes.shorten(term.value)
        if name == term.value and "://" in name and len(name) > 40:
            name = "…/" + local_name(name)
        return Span(one_line(name, _MAX_SPAN), role, term, shrinks=True)
    if term.kind == "bnode":
        return Span(one_line(f"_:{term.value}", 12), "muted", term, shrinks=True)
    text = one_line(term.value, _MAX_SPAN) or '""'
    text += one_line(f" @{term.language}") if term.language else ""
    return Span(text, "number" if term.is_number else "literal", term, shrinks=True)


def iri_span(value: str, prefixes: Prefixes, role: str, label: str = "") -> Span:
    return term_span(iri(value), prefixes, {value: label}, role)


def with_aside(name: Span, aside: str, width: int, at: int = 28) -> list[Span]:
    """`name`, and where there is room, a muted note on it in a second column."""
    if not aside or width < WIDE:
        return [name]
    gap = " " * max(at - cell_len(name.text), 2)
    return [name, Span(gap), Span(one_line(aside, _MAX_SPAN), "muted", shrinks=True)]


def width_of(spans: Iterable[Span]) -> int:
    return sum(cell_len(span.text) for span in spans)


def clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def clipped_in_middle(text: str, width: int) -> str:
    if cell_len(text) <= width or width < _SHORTEST_WITH_TWO_ENDS:
        return clipped(text, width)
    start = set_cell_size(text, width // 3).removeprefix("…")
    return start + "…" + set_cell_size(text[::-1], width - cell_len(start) - 1)[::-1]


def shows_iri(span: Span) -> bool:
    """Whether the span's text is an IRI or a prefixed name, and not a label or prose."""
    if span.term is None or " " in span.text:
        return False
    return "://" in span.text or (span.term.is_iri and (":" in span.text or span.text.startswith("…")))


def cut(span: Span, width: int, others: Iterable[str] = ()) -> str:
    """Shortens a span, so that it still differs from `others`, the names around it.

    A prefixed name first loses its prefix, and an IRI its middle, as they differ at their ends.
    """
    text = span.text
    if cell_len(text) <= width:
        return text
    rivals = [other for other in others if other != text] if span.term else []
    ways = [clipped, clipped_in_middle]
    if shows_iri(span):
        is_prefixed = "://" not in text and not text.startswith("…")
        ways = [_clipped_locally, clipped_in_middle] if is_prefixed else [clipped_in_middle]
    for way in ways:
        if not _stands_for(short := way(text, width), rivals):
            return short
    return _clipped_to_differ(text, width, _stands_for(short, rivals))


def cut_between(span: Span, values: Sequence[str], width: int, others: Iterable[str] = ()) -> str:
    """As many of a span's values as fit whole, and the number of the rest. Only the first is ever cut."""
    names = [one_line(value, _MAX_SPAN) for value in values[:width]]
    for count in range(len(names), 0, -1):
        text, rest = "; ".join(names[:count]), len(values) - count
        for ending in (f" +{rest:,} more", f" +{rest:,}") if rest else ("",):
            if cell_len(text + ending) <= width:
                return text + ending
    more = f" +{len(values) - 1:,}"
    return cut(span._replace(text=names[0]), max(width - len(more), 1), others) + more


def _stands_for(short: str, names: Iterable[str]) -> list[str]:
    """Those of `names` that a reader could take a cut name for."""
    head, _, tail = short.partition("…") if "…" in short else (short, "", f":{short}")
    return [name for name in names if name.endswith(tail) and (name.startswith(head) or f":{head}" in name)]


def _clipped_locally(text: str, width: int) -> str:
    return clipped_in_middle(text.partition(":")[2] or text, width)


def _clipped_to_differ(text: str, width: int, others: Sequence[str]) -> str:
    """Its start, and the word in which it first differs from the most similar of `others`."""
    shared = max(_shared_length(text, other) for other in others)
    head = set_cell_size(text, width // 4)
    room = width - cell_len(head) - 1
    if shared < width - 2 or room < 3:
        return clipped(text, width)
    words = [found.start() for found in _WORD.finditer(text) if shared - room + 3 <= found.start() <= shared]
    start = words[-1] if words else max(shared - room // 2, 0)
    return f"{head}…{clipped(text[min(start, len(text) - room) :], room)}"


def _shared_length(one: str, other: str) -> int:
    shorter = min(len(one), len(other))
    return next((place for place in range(shorter) if one[place] != other[place]), shorter)


def cropped(spans: Iterable[Span], width: int) -> list[Span]:
    """`spans` as far as they fit."""
    kept: list[Span] = []
    for span in spans:
        if cell_len(span.text) >= width:
            return [*kept, span._replace(text=clipped(span.text + " ", width))]
        kept.append(span)
        width -= cell_len(span.text)
    return kept


def column(span: Span, width: int, *, right: bool = False, others: Iterable[str] = ()) -> list[Span]:
    """`span` cut or padded to exactly `width`."""
    text = cut(span, width, others)
    parts = [span._replace(text=text, shrinks=False), Span(" " * (width - cell_len(text)))]
    return parts[::-1] if right else parts


def lay_out(row: Row, width: int, others: Collection[str] = ()) -> list[Span]:
    """The row's spans with its indent, fold marker and tail, shrinking the longest until they fit."""
    marker = {None: "", True: "▾ ", False: "▸ "}[row.fold]
    body = [Span(" " * row.indent), Span(marker, "muted"), *row.spans]
    tail = [Span(" "), *row.tail] if row.tail else []
    spans = [*body, *tail]
    widths = [cell_len(span.text) for span in spans]
    flexible = [index for index, span in enumerate(spans) if span.shrinks]
    for _ in range(sum(widths) - width if flexible else 0):
        longest = max(flexible, key=widths.__getitem__)
        if widths[longest] <= _SHORTEST_SHRUNK:
            break
        widths[longest] -= 1
    spans = [span._replace(text=cut(span, room, others)) for span, room in zip(spans, widths, strict=True)]
    return [*spans[: len(body)], Span(" " * (width - sum(widths))), *spans[len(body) :]]


def wrapped(spans: Iterable[Span], width: int, indent: int = 0, key: str = "") -> list[Row]:
    """Rows no wider than `width`, broken at spaces and line breaks. Terms stay whole where they fit."""
    room = max(width - indent, 8)
    lines: list[list[Span]] = [[]]
    used = 0
    for span in spans:
        text = printable(span.text).replace("\t", "  ")
        whole = span.is_stop and "\n" not in text and cell_len(text) <= room
        for piece in [text] if whole else re.findall(r"\n| +|[^ \n]+", text):
            size = cell_len(piece)
            if piece == "\n" or (used and used + size > room):
                lines.append([])
                used = 0
                if piece.isspace():
                    continue
            for number, part in enumerate(chop_cells(piece, room) if size > room else [piece]):
                if number:
                    lines.append([])
                    used = 0
                _extend(lines[-1], span._replace(text=part, shrinks=False))
                used += cell_len(part)
    return [Row(line, key=key and f"{key}:{n}", indent=indent) for n, line in enumerate(lines)]


def _extend(line: list[Span], span: Span) -> None:
    if line and line[-1][1:] == span[1:]:
        line[-1] = span._replace(text=line[-1].text + span.text)
    else:
        line.append(span)


def message(text: str, width: int, role: str = "muted", indent: int = 0) -> list[Row]:
    """An empty, loading or error state."""
    return wrapped([Span(text, role)], width, indent)


_RULE = " │ "


def half_of(width: int) -> int:
    return max((width - len(_RULE)) // 2, 8)


def side_by_side(left: Sequence[Row], right: Sequence[Row], width: int) -> list[Row]:
    half = half_of(width)

    def cell(row: Row | None) -> list[Span]:
        spans = [Span(" " * row.indent), *(span._replace(shrinks=False) for span in row.spans)] if row else []
        spans = cropped(spans, half) if width_of(spans) > half else spans
        return [*spans, Span(" " * (half - width_of(spans)))]

    pairs = zip_longest(left, right)
    return [Row([*cell(ours), Span(_RULE, "border"), *cell(theirs)]) for ours, theirs in pairs]


ROLES = {
    Kind.COMMENT: "thought",
    Kind.STRING: "literal",
    Kind.IRI: "entity",
    Kind.VARIABLE: "variable",
    Kind.BLANK: "variable",
    Kind.PREFIXED: "property",
    Kind.LANGUAGE: "muted",
    Kind.NUMBER: "number",
    Kind.WORD: "keyword",
    Kind.PUNCTUATION: "text",
    Kind.ERROR: "error",
}
_NAME_IN_TEXT = re.compile(
    r"<[^\s<>\"]+>|\bhttps?://[^\s<>\"]*[\w/]|(?<![\w:])[\w-]{0,40}:[\w%-]+(?:[./#][\w%-]+)*"
)
_DECLARATION = re.compile(r"PREFIX ([\w.-]*): <([^>]*)>\s*")


def without_known_prefixes(text: str, prefixes: Prefixes) -> str:
    """A query without the PREFIX lines that the graph would supply, for easier reading."""
    while (line := _DECLARATION.match(text)) and prefixes.namespaces.get(line[1]) == line[2]:
        text = text[line.end() :]
    return text


def sparql_spans(text: str, prefixes: Prefixes) -> Iterator[Span]:
    prefixes = Prefixes(prefixes.namespaces | declared_prefixes(text))
    position = 0
    for token in tokens(text):
        named = prefixes.expand(token.text) if token.kind in (Kind.IRI, Kind.PREFIXED) else None
        yield Span(text[position : token.start])
        yield Span(token.text, ROLES[token.kind], iri(named) if named else None)
        position = token.end


def linked_spans(text: str, prefixes: Prefixes, role: str) -> Iterator[Span]:
    position = 0
    for match in _NAME_IN_TEXT.finditer(text):
        if named := prefixes.expand(match[0]):
            yield Span(text[position : match.start()], role)
            yield Span(
                prefixes.shorten(named) if match[0].startswith("<") and prefixes.split(named) else match[0],
                "entity",
                iri(named),
            )
            position = match.end()
    yield Span(text[position:], role)
