"""A document as Markdown, or as one HTML page with no script and nothing to fetch. All text stays text."""

import html
from collections.abc import Sequence
from typing import NamedTuple

from triplescope.grounding.common.markdown import fenced, inline, table
from triplescope.grounding.common.text import printable
from triplescope.grounding.common.urls import query_without_secrets
from triplescope.grounding.sparql.lexer import tokens
from triplescope.workspace.rows import ROLES


class Heading(NamedTuple):
    level: int
    text: str


class Text(NamedTuple):
    text: str


class Code(NamedTuple):
    text: str
    language: str = ""


class TableBlock(NamedTuple):
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    has_asides: bool = False
    """On a page, what follows a cell's first line is set small."""
    bars: Sequence[float] = ()
    """On a page, a bar at the end of each row, from -1 to 1."""
    is_compact: bool = False
    """On a page, a long cell scrolls, so that it does not push the other rows out of sight."""


class Svg(NamedTuple):
    """Markup of our own, in which all text is already escaped."""

    markup: str


class Section(NamedTuple):
    title: str
    note: str
    details: str
    language: str = ""


Block = Heading | Text | Code | TableBlock | Section | Svg
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --soft: #8881 }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.5rem; border-bottom: 1px solid var(--line) }
pre { background: var(--soft); padding: .8rem; border-radius: 6px; font-size: 13px; overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0; font-size: 14px; display: block; overflow-x: auto }
th, td { border-bottom: 1px solid var(--line); padding: .3rem .8rem .3rem 0; text-align: left; vertical-align: top; overflow-wrap: normal }
summary, .plain { padding: .15rem 0; margin: 0 } summary { cursor: pointer } .plain { padding-left: 1.05em }
blockquote { margin: .3rem 0 .6rem 1rem; padding: .2rem .8rem; border-left: 3px solid #d89b00; background: var(--soft) }
.keyword { color: #a347c9 } .variable { color: #c26a00 } .entity, .property { color: #2a7fd4 }
.literal, .number { color: #2a9150 } .thought, .muted { color: #888 }
h3 { margin: 2rem 0 .3rem } h3 + p { margin: 0 } small { display: block; opacity: .7 }
.asides { display: table; table-layout: fixed; width: 100% } .asides td { overflow-wrap: anywhere }
.asides th:first-child { width: 36% } .asides th:nth-child(3) { width: 3.5em }
svg { width: 100%; font-size: 12px; text-anchor: middle; fill: currentColor } text { dominant-baseline: central }
path { stroke: #888; stroke-width: 1.3 } polygon { fill: #888 } .label { fill: Canvas }
.box { fill: #2a7fd41a; stroke: #2a7fd4 } .name { font-size: 13px; font-weight: 600 } .remark { font-size: 11px }
.grid { stroke: var(--line); stroke-width: 1 } .degrees { fill: #888; font-size: 11px }
circle { fill: #2a7fd4; fill-opacity: .65 } circle:hover { fill: #c26a00; fill-opacity: 1 }
.bar { height: 1.2em; background: #2a7fd4; print-color-adjust: exact } .below { background: #c26a00 }
.long { min-width: 22em; max-height: 4.5em; overflow-y: auto }
@media print {
  .long { min-width: 0; max-height: none }
  body { font-size: 10pt; margin: 0; max-width: none } table { display: table; font-size: 9pt }
  pre { font-size: 8pt; white-space: pre-wrap; margin: .2rem 0 .6rem; padding: .4rem }
  h2, h3, h3 + p, tr:first-child { break-after: avoid } tr, svg, details { break-inside: avoid }
  tr:last-child { break-before: avoid } summary { list-style: none } ::details-content { content-visibility: visible }
}
"""


def as_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks)) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {inline(block.text)}"
        case Text():
            return inline(block.text)
        case Code():
            return fenced(query_without_secrets(block.text), block.language)
        case TableBlock():
            return table(list(map(inline, block.columns)), (map(inline, row) for row in block.rows))
        case Svg():
            return block.markup
    parts = [_markdown(Heading(3, block.title)), block.note and f"> Note: {inline(block.note)}"]
    return "\n\n".join(filter(None, [*parts, block.details and _markdown(Code(block.details))]))


def as_html(blocks: Sequence[Block]) -> str:
    title = next((block.text for block in blocks if isinstance(block, Heading)), "")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{_escaped(title)}</title>\n<style>{_STYLE}</style>",
            *map(_html, blocks),
            "</html>\n",
        ]
    )


def _escaped(text: str) -> str:
    return html.escape(printable(query_without_secrets(text)))


def _html(block: Block) -> str:
    match block:
        case Heading():
            return f"<h{block.level}>{_escaped(block.text)}</h{block.level}>"
        case Text():
            return f"<p>{_escaped(block.text)}</p>"
        case Code():
            return f"<pre>{_highlighted(block.text) if block.language == 'sparql' else _escaped(block.text)}</pre>"
        case TableBlock():
            lines = [("th", block.columns), *(("td", row) for row in block.rows)]
            start, shown = (
                ('<table class="asides">', _with_aside) if block.has_asides else ("<table>", _escaped)
            )
            if block.is_compact:
                shown = _compact
            rows = ["".join(f"<{tag}>{shown(cell)}</{tag}>" for cell in cells) for tag, cells in lines]
            for number, length in enumerate(block.bars, start=1):
                kind = "bar" if length >= 0 else "bar below"
                rows[number] += (
                    f'<td><div class="{kind}" style="width: {abs(length) * 24:.2f}rem"></div></td>'
                )
            return start + "".join(f"<tr>{row}</tr>\n" for row in rows if row) + "</table>"
        case Svg():
            return block.markup
    title = _escaped(block.title)
    note = f"<blockquote>{_escaped(block.note)}</blockquote>" if block.note else ""
    if not block.details:
        return f'<p class="plain">{title}</p>{note}'
    return f"<details><summary>{title}</summary>{_html(Code(block.details, block.language))}</details>{note}"


def _compact(cell: str) -> str:
    return f'<div class="long">{_escaped(cell)}</div>' if len(cell) > 60 else _escaped(cell)


def _with_aside(cell: str) -> str:
    text, _, aside = _escaped(cell).partition("\n")
    return f"{text}<small>{aside}</small>" if aside else text


def _highlighted(query: str) -> str:
    parts, position = [], 0
    for token in tokens(query):
        parts += [
            _escaped(query[position : token.start]),
            f'<span class="{ROLES[token.kind]}">{_escaped(token.text)}</span>',
        ]
        position = token.end
    return "".join(parts)
