"""The one check that every example passes, whoever wrote it: it is run, and it returns rows."""

import datetime
import math

from triplescope.grounding.cards.model import Document
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceUnreachable
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.model.terms import Term
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.prologue import with_declarations

RESERVED = ("date", "result_rows")


def today() -> str:
    return datetime.date.today().isoformat()


async def run_example(graph: Graph, sparql: str, *, is_patient: bool = False) -> tuple[str, Result]:
    """The query with its prefixes declared, and its rows. If there are none, BadInput says why."""
    sparql = with_declarations(sparql.strip(), graph.prefixes)
    if check(sparql).uses_service:
        raise BadInput("It uses SERVICE, so it cannot be checked on this source alone.")
    await graph.source.open()
    try:
        result = await (graph.source.run(sparql) if is_patient else graph.probe(sparql))
    except SourceUnreachable:
        raise
    except GroundingError as error:
        raise BadInput(str(error)) from None
    if found_nothing(result):
        raise BadInput("It finds nothing, and an example must return rows. Correct the query.")
    return sparql, result


def verified(result: Result) -> Document:
    """What a later run is compared with."""
    if result.partial:
        return {"date": today(), "partial": result.partial}
    return {"date": today(), "result_rows": max(result.row_count, 1), **figures_of(result)}


def figures_of(result: Result) -> dict[str, int | float]:
    """The numbers of a result that is one row, by column."""
    cells = zip(result.columns, result.rows[0], strict=True) if result.row_count == 1 else ()
    numbers = ((name, number_of(term)) for name, term in cells if term and term.is_number)
    return {name: number for name, number in numbers if number is not None and name not in RESERVED}


def number_of(term: Term) -> int | float | None:
    try:
        number = float(term.value)
    except ValueError:
        return None
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def block(sparql: str) -> str:
    """As YAML can write it in a block, which takes no space at the end of a line."""
    has_long_string = '"""' in sparql or "'''" in sparql
    lines = sparql.split("\n") if has_long_string else map(str.rstrip, sparql.split("\n"))
    return "\n".join(lines) + "\n"
