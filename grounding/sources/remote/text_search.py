"""The engines' own text search. One with no index answers 200 and no rows, so only a known hit proves it."""

import asyncio
import re
from collections.abc import Sequence

from triplescope.grounding.model.engines import ENGINES, UNKNOWN, text_pattern
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.sources.remote.endpoint import Endpoint


async def working_dialect(endpoint: Endpoint, naming: Sequence[str]) -> str:
    """The name of the engine whose text search works here. Only finding a known word proves that."""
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
    dialects = [
        engine.name for engine in ENGINES if engine.text_search and endpoint.engine in (engine, UNKNOWN)
    ]

    async def works(dialect: str) -> bool:
        found = await endpoint.once(f"SELECT ?value {{ {text_pattern(dialect, word)} }} LIMIT 5")
        return bool(found and any(word.lower() in term.value.lower() for term in found.column("value")))

    verdicts = await asyncio.gather(*map(works, dialects)) if word else []
    return next((name for name, verdict in zip(dialects, verdicts, strict=False) if verdict), "")
