"""Counting the rows that a query's LIMIT left out."""

from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.model.results import Result, as_count
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sparql.limit import count_past_limit, limit_of

_COUNTED_PAST_LIMIT = 100_000
_COUNTING_SECONDS = 2


async def rows_without_limit(source: Source, text: str, result: Result) -> tuple[int, bool] | None:
    """For a result that reached its query's LIMIT: how many rows there are, and whether that is all.

    None if the count is not quick. An endpoint is not asked, as a LIMIT is there to spare it.
    """
    if source.is_remote or result.row_count != limit_of(text):
        return None
    most = result.row_count + _COUNTED_PAST_LIMIT
    if not (query := count_past_limit(text, most)):
        return None
    try:
        total = as_count((await source.run(query, seconds=_COUNTING_SECONDS)).rows[0][0])
    except (GroundingError, IndexError):
        return None
    return total, total < most
