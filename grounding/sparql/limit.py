"""A query's own LIMIT, and what it leaves out."""

from functools import lru_cache
from itertools import pairwise

from triplescope.grounding.sparql.lexer import code_tokens
from triplescope.grounding.sparql.parser import parse


@lru_cache(maxsize=16)
def limit_of(text: str) -> int | None:
    """The outermost LIMIT of a SELECT query; None if there is none."""
    query = parse(text).query if "limit" in text.lower() else None
    return query.limit if query and query.name == "SELECT" else None


def count_past_limit(text: str, most: int) -> str:
    """A query for how many rows there are without the LIMIT, up to `most`. Empty if none can be written."""
    query = parse(text).query
    if query is None or limit_of(text) is None or query.dataset or query.offset:
        return ""
    number = [after for token, after in pairwise(code_tokens(text)) if token.keyword == "LIMIT"][-1]
    inner = f"{text[query.start : number.start]}{most}{text[number.end :]}"
    return f"{text[: query.start]}SELECT (COUNT(*) AS ?rows_without_limit) {{ {{ {inner}\n}} }}"
