"""A report's cell on screen."""

from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.sheet import Cell, Sheet
from triplescope.grounding.model.terms import Term
from triplescope.workspace.rows import Span


def cell_spans(sheet: Sheet, cell: Cell, role: str = "muted") -> list[Span]:
    """`role` is that of its plain words."""

    def span(part: Term | str) -> Span:
        if isinstance(part, str):
            return Span(one_line(part, 2_000), role, shrinks=len(part) > 30)
        if part.kind == "bnode":
            return Span("[]", "muted")
        return Span(sheet.name(part), "entity" if part.is_iri else "literal", part, shrinks=True)

    return list(map(span, cell))
