"""How the selected sources can be joined, as rows of the Schema pane."""

from collections.abc import Iterator

from grounding.schema.model import SourceLink
from grounding.schema.source_links import MEANINGS, share_of, sign_of
from grounding.text import one_line
from tui.model.state import LINKS_SECTION, State
from tui.widgets.rows import Row, Span, iri_span, message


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
