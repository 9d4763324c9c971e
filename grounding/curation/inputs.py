"""A source as files that a worker can read. An endpoint's triples are fetched into one."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from triplescope.grounding.common.errors import SourceError, SourceUnreachable
from triplescope.grounding.curation.tasks import Environment
from triplescope.grounding.graph import values_blocks
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term, to_ntriples
from triplescope.grounding.model.worker_messages import Input, Progress
from triplescope.grounding.sources.base import EngineSource, Source

MAX_SAMPLED = 2_000
_Triple = tuple[Term, ...]


class InputSample(NamedTuple):
    triples: list[_Triple]
    nodes: set[str]
    """The nodes whose triples, and whose neighbours' triples, were all fetched."""


def old_copies(*sources: Source) -> list[str]:
    """A report's gap for each dump that was read from an old copy."""
    parts = (part for source in sources for part in source.parts)
    return [f"Not checked: {part.name} as it is now. {part.stale}" for part in parts if part.stale]


async def whole(endpoint: EngineSource, env: Environment) -> list[_Triple] | str:
    """Fetches every triple of an endpoint, or returns the reason why it cannot."""
    most = env.limits.fetched_rows
    env.on_progress(Progress("fetching"))
    try:
        if (await endpoint.run(f"SELECT ?s {{ ?s ?p ?o }} LIMIT 1 OFFSET {most}")).rows:
            return f"it has over {most:,} triples (fetched_rows under [limits] in the settings)"
    except SourceUnreachable:
        raise
    except SourceError:
        pass  # Some engines refuse so large an OFFSET.
    try:
        result = await endpoint.run(f"SELECT ?s ?p ?o {{ ?s ?p ?o }} LIMIT {most + 1}", rows=most)
    except SourceUnreachable:
        raise
    except SourceError as error:
        return str(error).rstrip(".")
    return f"its reply is partial: {result.partial}" if result.partial else _triples(result)


async def sample(endpoint: EngineSource, patterns: Sequence[str], env: Environment) -> InputSample:
    """Some of the nodes that each pattern binds `?node` to, with their neighbours."""
    nodes: dict[str, None] = {}
    for pattern in patterns:
        share = max(MAX_SAMPLED // len(patterns), 1)
        found = await endpoint.run(f"SELECT DISTINCT ?node {{ {pattern} }} LIMIT {share}")
        nodes |= dict.fromkeys(term.value for term in found.column("node") if term.is_iri)
    described: dict[Term, list[_Triple]] = {}
    complete = set[str]()
    blocks = list(values_blocks("node", nodes))
    for number, values in enumerate(blocks):
        env.on_progress(Progress("fetching", number / len(blocks)))
        result = await endpoint.run(
            f"SELECT DISTINCT ?node ?s ?p ?o {{ {{ {values} ?node ?p ?o }} "
            f"UNION {{ {values} ?node ?link ?s . ?s ?p ?o }} }}"
        )
        if result.partial:
            continue
        here: defaultdict[Term, list[_Triple]] = defaultdict(list)
        asked = set(result.column("node"))
        for row in result.records("node", "p", "o"):
            triple = tuple(_scoped(t, number) for t in (row.get("s", row["node"]), row["p"], row["o"]))
            here[triple[0]].append(triple)
        # Each node's triples come from one reply, or its blank values would be there twice.
        described |= {
            node: triples for node, triples in here.items() if node in asked or node not in described
        }
        complete |= {node.value for node in asked}
    return InputSample([triple for triples in described.values() for triple in triples], complete)


async def saved(endpoint: EngineSource, triples: Iterable[_Triple], file: Path) -> Input:
    def write() -> None:
        with file.open("w", encoding="utf-8") as out:
            out.writelines(f"{' '.join(map(to_ntriples, triple))} .\n" for triple in triples)

    await asyncio.to_thread(write)
    return Input(str(file), endpoint.name, lenient=True)


def _triples(result: Result) -> list[_Triple]:
    return [(row["s"], row["p"], row["o"]) for row in result.records("s", "p", "o")]


def _scoped(term: Term, reply: int) -> Term:
    return Term("bnode", f"r{reply}x{term.value}") if term.kind == "bnode" else term
