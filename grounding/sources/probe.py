"""Finding out what an endpoint is and can do, and keeping a record of when it answered."""

import asyncio
import re
import time
from collections.abc import Sequence

from triplescope.grounding.common.cache import read_cached, write_cached
from triplescope.grounding.model.engines import ENGINES, UNKNOWN, text_pattern
from triplescope.grounding.model.spec import Availability, Traits
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.vocabulary import NAMING_PROPERTIES
from triplescope.grounding.sources.endpoint import Endpoint

CAP_PROBE_ROWS = 10_001
_CHECKS_KEPT = 200
_NOTHING = "<urn:triplescope:probe>"
# Each must bind ?x to 1. None reads more than a triple.
_FEATURES = {
    "aggregates": f"SELECT (COUNT(*) + 1 AS ?x) {{ {_NOTHING} ?p ?o }}",
    "subqueries": "SELECT ?x { { SELECT (1 AS ?x) { } } }",
    "BIND": "SELECT ?x { BIND(1 AS ?x) }",
    "VALUES": "SELECT ?x { VALUES ?x { 1 } }",
    "property paths": f"SELECT (1 AS ?x) {{ OPTIONAL {{ {_NOTHING} {_NOTHING}/{_NOTHING}+ ?o }} }}",
    "NOT EXISTS": f"SELECT (1 AS ?x) {{ FILTER NOT EXISTS {{ {_NOTHING} ?p ?o }} }}",
    "MINUS": f"SELECT ?x {{ BIND(1 AS ?x) MINUS {{ {_NOTHING} ?p ?x }} }}",
    "string functions": 'SELECT (STRLEN(STRAFTER(LCASE("AB"), "a")) AS ?x) { }',
}


async def traits_of(endpoint: Endpoint, triples: int) -> Traits:
    started = time.perf_counter()
    answered = await endpoint.once("SELECT ?s { ?s ?p ?o } LIMIT 1")
    latency = round(time.perf_counter() - started, 4) if answered else None

    async def has(query: str) -> bool:
        result = await endpoint.once(query)
        return bool(result and [term.value for term in result.column("x")] == ["1"])

    # Most endpoints have them all, which one request shows.
    together = await endpoint.once(f"SELECT ?x {{ {{ {' } UNION { '.join(_FEATURES.values())} }} }}")
    if together and [term.value for term in together.column("x")] == ["1"] * len(_FEATURES):
        verdicts = dict.fromkeys(_FEATURES, True)
    else:
        verdicts = dict(zip(_FEATURES, await asyncio.gather(*map(has, _FEATURES.values())), strict=True))
    long = await endpoint.once(f"SELECT ?p {{ ?s ?p ?o }} LIMIT {CAP_PROBE_ROWS}")
    rows = len(long.rows) if long else 0
    is_cut = long is not None and not long.partial and rows < min(triples, CAP_PROBE_ROWS)
    return Traits(
        engine=f"{endpoint.engine.name} {endpoint.engine_version}".strip(),
        latency=latency,
        row_cap=endpoint.row_cap or (rows if is_cut else None),
        rows_seen=rows,
        features=verdicts,
        text_search=await working_dialect(endpoint, NAMING_PROPERTIES),
        transport="sparqlwrapper" if endpoint.transport.name == "sparqlwrapper" else "httpx",
    )


def availability(endpoint: Endpoint, answered_now: bool) -> Availability:
    file = endpoint.folder / "checks.json"
    earlier = read_cached(file, list[tuple[float, bool]]) or []
    checks = [*earlier, (time.time(), answered_now)][-_CHECKS_KEPT:]
    write_cached(file, checks)
    since = time.strftime("%Y-%m-%d", time.localtime(checks[0][0]))
    return Availability([answered for _, answered in checks], since)


async def working_dialect(endpoint: Endpoint, naming: Sequence[str]) -> str:
    """The name of the engine whose text search works here. Only finding a known word proves that."""
    if (
        search := endpoint.engine.text_search
    ) and search.is_service:  # It has no index that could be missing.
        answered = await endpoint.once(f"SELECT ?s {{ {text_pattern(endpoint.engine.name, 'a')} }} LIMIT 1")
        return endpoint.engine.name if answered else ""
    sample = None
    for pattern in (
        *(f"?s {iri_ref(iri)} ?value" for iri in naming[:1]),
        "?s ?p ?value FILTER(isLiteral(?value))",
    ):
        sample = await endpoint.once(f"SELECT ?value {{ {pattern} }} LIMIT 20")
        if sample and sample.rows:
            break
    texts = " ".join(term.value[:200] for term in sample.column("value")) if sample else ""
    word = max(re.findall(r"(?<!\S)[A-Za-z]{4,20}(?!\S)", texts), key=len, default="")
    engines = ENGINES if endpoint.engine is UNKNOWN else [endpoint.engine]
    dialects = list(
        dict.fromkeys(
            engine.name for engine in engines if engine.text_search and not engine.text_search.is_service
        )
    )

    async def works(dialect: str) -> bool:
        found = await endpoint.once(f"SELECT ?value {{ {text_pattern(dialect, word)} }} LIMIT 5")
        return bool(found and any(word.lower() in term.value.lower() for term in found.column("value")))

    verdicts = await asyncio.gather(*map(works, dialects)) if word else []
    return next((name for name, verdict in zip(dialects, verdicts, strict=False) if verdict), "")
