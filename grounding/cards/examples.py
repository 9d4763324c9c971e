"""Running a card's example queries, and finding those that a source publishes as sh:SPARQLExecutable."""

import datetime
import math
from contextlib import suppress

from triplescope.grounding.cards.model import Document, slug
from triplescope.grounding.common.errors import BadInput, GroundingError, SourceUnreachable
from triplescope.grounding.common.text import local_name, one_line, without_tags
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES
from triplescope.grounding.results.rows import number_of
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.writer import with_declarations

RESERVED = ("date", "result_rows")
MAX_PUBLISHED = 500
_SH = STANDARD_PREFIXES["sh"]
_DESCRIBE = "https://purl.expasy.org/sparql-examples/ontology#describe"
_PATTERN = f"""
  VALUES ?form {{ <{_SH}select> <{_SH}ask> <{_SH}construct> <{_DESCRIBE}> }}
  ?example a <{_SH}SPARQLExecutable> ; ?form ?sparql .
  OPTIONAL {{ ?example <http://www.w3.org/2000/01/rdf-schema#comment> ?comment }}
  OPTIONAL {{ ?example <http://www.w3.org/2000/01/rdf-schema#label> ?label }}"""
_DECLARED = f"?declaration <{_SH}prefix> ?prefix ; <{_SH}namespace> ?namespace"
_ADVANCED = frozenset({"GROUP", "UNION", "MINUS", "EXISTS", "GRAPH"})


def today() -> str:
    return datetime.date.today().isoformat()


async def run_example(graph: Graph, sparql: str, *, full_timeout: bool = False) -> tuple[str, Result]:
    """The query with its prefixes declared, and its rows. If there are none, BadInput says why."""
    sparql = with_declarations(sparql.strip(), graph.prefixes)
    if check(sparql).uses_service:
        raise BadInput("It uses SERVICE, so it cannot be checked on this source alone.")
    await graph.source.open()
    try:
        result = await (graph.source.run(sparql) if full_timeout else graph.probe(sparql))
    except SourceUnreachable:
        raise
    except GroundingError as error:
        raise BadInput(str(error)) from None
    if found_nothing(result):
        raise BadInput("It finds nothing, and an example must return rows. Correct the query.")
    return sparql, result


def verified(result: Result) -> Document:
    """An example's `verified` entry: the date, the number of rows and any figures, to compare later."""
    if result.partial:
        return {"date": today(), "partial": result.partial}
    return {"date": today(), "result_rows": max(result.row_count, 1), **figures_of(result)}


def figures_of(result: Result) -> dict[str, int | float]:
    """The numbers of a result that is one row, by column."""
    cells = zip(result.columns, result.rows[0], strict=True) if result.row_count == 1 else ()
    figures: dict[str, int | float] = {}
    for name, term in cells:
        number = number_of(term)
        if number is not None and math.isfinite(number) and name not in RESERVED:
            figures[name] = int(number) if number.is_integer() and abs(number) < 2**53 else number
    return figures


def block(sparql: str) -> str:
    """A query prepared for a YAML block scalar, which allows no space at the end of a line."""
    has_long_string = '"""' in sparql or "'''" in sparql
    lines = sparql.split("\n") if has_long_string else map(str.rstrip, sparql.split("\n"))
    return "\n".join(lines) + "\n"


async def published_examples(
    publisher: Graph, graph: Graph, most: int = MAX_PUBLISHED
) -> tuple[list[Document], int]:
    """Those of `publisher`'s examples that return rows on `graph`, and how many were tried."""
    rows = await _rows(publisher, "?example ?sparql ?comment ?label", _PATTERN)
    declared = await _rows(publisher, "?prefix ?namespace", _DECLARED) if rows else []
    prefixes = Prefixes(graph.prefixes.namespaces | {row["prefix"]: row["namespace"] for row in declared})
    by_query = {row["sparql"]: row for row in reversed(rows)}
    found: dict[str, Document] = {}
    candidates = sorted(by_query.values(), key=lambda row: (row["example"], row["sparql"]))[:most]
    for row in candidates:
        with suppress(BadInput):
            sparql, result = await run_example(graph, with_declarations(row["sparql"].strip(), prefixes))
            question = without_tags(row.get("comment") or row.get("label") or local_name(row["example"]))
            name = slug(f"published {question}", found)
            found[name] = {
                "id": name,
                "intent": "published by the source",
                "question": one_line(question, 500),
                "complexity": complexity_of(sparql),
                "sparql": block(sparql),
                "verified": verified(result),
            }
    return list(found.values()), len(candidates)


def complexity_of(sparql: str) -> str:
    found = code_tokens(sparql)
    keywords = [token.keyword for token in found]
    if _ADVANCED.intersection(keywords) or keywords.count("SELECT") > 1:
        return "advanced"
    steps = sum(token.text in (".", ";") for token in found)
    return "intermediate" if steps > 2 or {"FILTER", "OPTIONAL", "ORDER"} & {*keywords} else "basic"


async def _rows(graph: Graph, columns: str, pattern: str) -> list[dict[str, str]]:
    """Rows of a pattern, English first. Tries named graphs too, as endpoints keep their examples there."""
    for where in (pattern, f"GRAPH ?graph {{ {pattern} }}"):
        result = await graph.attempt(f"SELECT DISTINCT {columns} {{ {where} }} LIMIT {4 * MAX_PUBLISHED}")
        if result and result.rows:
            records = sorted(
                result.records(*columns.replace("?", "").split()[:2]),
                key=lambda record: any(term.language[:2] not in ("", "en") for term in record.values()),
            )
            return [{name: term.value for name, term in record.items()} for record in records]
    return []
