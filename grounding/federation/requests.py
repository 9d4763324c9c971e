"""Several SELECTs to one source in one request, with a last row that shows the reply to be whole."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from grounding.errors import BadInput, GroundingError, OverBudget, SourceError
from grounding.federation.branches import Dialect
from grounding.federation.ledger import Ledger
from grounding.federation.members import Member
from grounding.results.result import Result, Row
from grounding.sources.remote.endpoint import Endpoint

_LAST = "end"
Writer = Callable[[str, Dialect], str]
"""Writes a SELECT that binds ?b to the tag that it is given, and ?v0, ?v1 and so on."""


class Replies(NamedTuple):
    rows: list[list[Row]]
    """For each SELECT."""
    is_whole: bool


async def send(
    ledger: Ledger, member: Member, writers: Sequence[Writer], width: int, about: str, *, names_graph: bool
) -> Replies:
    """If the source fails, there are no rows, and the ledger knows why."""
    columns = ["b", *(f"v{place}" for place in range(width))]
    # An endpoint falls back on its named graphs only when a query finds nothing at all.
    looks_for_data = not (member.has_default_graph or names_graph)
    last = f'SELECT ("{_LAST}" AS ?b) {{ {"?s ?p ?o" if looks_for_data else ""} }} LIMIT 1'

    def text_in(dialect: Dialect) -> str:
        selects = [*(write(str(tag), dialect) for tag, write in enumerate(writers)), last]
        union = "\nUNION ".join(f"{{ {select} }}" for select in selects)
        return f"SELECT {' '.join(f'?{name}' for name in columns)} {{\n{union}\n}}"

    result = await _with_second_try(ledger, member, text_in, about)
    if result is None:
        return Replies([[] for _ in writers], is_whole=False)
    places = [result.columns.index(name) if name in result.columns else None for name in columns]
    rows = result.rows
    if places != list(range(len(result.columns))):
        rows = [tuple(None if place is None else row[place] for place in places) for row in rows]
    by_tag: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_tag[row[0].value if row[0] else ""].append(row[1:])
    member.has_default_graph |= looks_for_data and _LAST in by_tag
    cut = result.partial
    if not cut and _LAST not in by_tag and (rows or not looks_for_data):
        source = member.source
        if rows and isinstance(source, Endpoint) and source.row_cap != len(rows):
            source.row_cap = len(rows)  # It cuts without a word. Knowing where, it is paged past.
            return await send(ledger, member, writers, width, about, names_graph=names_graph)
        cut = "it ended early"
    ledger.note_cut(member, cut, text_in(member.dialect) if cut else "")
    return Replies([by_tag[str(tag)] for tag in range(len(writers))], is_whole=not cut)


async def _with_second_try(
    ledger: Ledger, member: Member, text_in: Callable[[Dialect], str], about: str
) -> Result | None:
    """The second goes without filters: some engines fail on a value that a filter does not suit."""
    for dialect in (member.dialect, member.dialect._replace(takes_filters=False)):
        if ledger.is_lost(member):
            break
        text = text_in(dialect)
        try:
            return await ledger.request(member, text, about)
        except OverBudget:
            raise
        except GroundingError as error:
            if not dialect.takes_filters or type(error) not in (BadInput, SourceError):
                ledger.lose(member, error, text)
    return None
