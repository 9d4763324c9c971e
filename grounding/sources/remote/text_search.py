"""The engines' own text search. One with no index answers 200 and no rows, so only a known hit proves it."""

import asyncio
import re
from collections.abc import Sequence

from triplescope.grounding.model.terms import iri_ref, quoted
from triplescope.grounding.sources.remote.endpoint import Endpoint

# Each binds ?value to the literals that match. The name is also how the engine is recognised.
_PATTERNS = {
    "Virtuoso": "?s ?p ?value . ?value <bif:contains> {}",
    "Fuseki": "(?s ?score ?value) <http://jena.apache.org/text#query> {}",
    "GraphDB": "?value <http://www.ontotext.com/fts> {} . ?s ?p ?value",
    "Blazegraph": "?value <http://www.bigdata.com/rdf/search#search> {} ; "
    '<http://www.bigdata.com/rdf/search#matchAllTerms> "true" . ?s ?p ?value',
    "Stardog": "?value <tag:stardog:api:property:textMatch> {} . ?s ?p ?value",
}
_SHORTEST_WILDCARD = 4


def text_pattern(dialect: str, text: str) -> str | None:
    """Matches all the words, the last as a prefix. Only letters and digits reach the engine's own syntax."""
    words = re.findall(r"[^\W_]+", text.lower())[:8]
    if not words or dialect not in _PATTERNS:
        return None
    words[-1] += "*" if len(words[-1]) >= _SHORTEST_WILDCARD else ""
    terms = [f"'{word}'" for word in words] if dialect == "Virtuoso" else words
    return _PATTERNS[dialect].format(quoted((" " if dialect == "Blazegraph" else " AND ").join(terms))) + " ."


async def working_dialect(endpoint: Endpoint, naming: Sequence[str]) -> str:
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
    dialects = [name for name in _PATTERNS if endpoint.engine.startswith(name) or not endpoint.engine]

    async def works(dialect: str) -> bool:
        found = await endpoint.once(f"SELECT ?value {{ {text_pattern(dialect, word)} }} LIMIT 5")
        return bool(found and any(word.lower() in term.value.lower() for term in found.column("value")))

    verdicts = await asyncio.gather(*map(works, dialects)) if word else []
    return next((name for name, verdict in zip(dialects, verdicts, strict=False) if verdict), "")
