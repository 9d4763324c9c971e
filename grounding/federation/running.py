"""Running a query that involves several sources: here, at its one SERVICE, or at an outside engine."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from grounding.errors import BadInput
from grounding.federation.answering import Answering, send_whole
from grounding.federation.export import with_services
from grounding.federation.ledger import Ledger
from grounding.federation.members import Member
from grounding.federation.outside import obstacle
from grounding.results.plan import MAX_EXPORT_CHARACTERS
from grounding.results.result import Result
from grounding.sources.base import EngineSource, Limits
from grounding.sources.local import LocalSource
from grounding.sources.reach import Reach, is_built_in
from grounding.sources.remote.endpoint import Endpoint
from grounding.sources.spec import SourceSpec
from grounding.sources.store import ScratchStore
from grounding.sparql.guard import Query
from grounding.sparql.lexer import line_of
from grounding.sparql.parsing.queries import parse
from grounding.sparql.services import service_names, services_in, unwrapped
from grounding.sparql.tree import Node, Parsed

PROBE_BUDGET = 60_000
"""For a query that the user did not write."""
_PARSE_IN_THREAD = 5_000


class Runner:
    def __init__(self, members: Sequence[Member], reach: Reach, limits: Limits, cache: Path | None) -> None:
        self._members, self._reach = members, reach
        self._limits, self._cache = limits, cache
        self._guests: dict[SourceSpec, Member] = {}
        self._engine: Member | None = None
        self.store = ScratchStore()

    async def close(self) -> None:
        await self.store.close()
        for member in (*self._guests.values(), *filter(None, [self._engine])):
            await member.source.close()

    async def run(self, query: Query, limits: Limits, *, is_probe: bool) -> Result | None:
        """None for a query that only uses the features of its one endpoint, which should get it as it is."""
        text, is_one_endpoint = query.text, len(self._members) == 1 and self._members[0].source.is_remote
        if is_one_endpoint and all(name is None or is_built_in(name) for name in service_names(text)):
            return None
        parsed = parse(text) if len(text) < _PARSE_IN_THREAD else await asyncio.to_thread(parse, text)
        _require_syntax(parsed)
        services = services_in(parsed)
        nested = {inner for node in services for inner in node.args[1].walk()}
        for node in services:  # Every host is checked before any is asked.
            if node.args[0].op == "iri" and not (node in nested and is_built_in(node.args[0].iri)):
                self._member_for(node.args[0].iri)
        budget = min(limits.fetched_rows, PROBE_BUDGET) if is_probe else limits.fetched_rows
        ledger = Ledger(() if services else self._members, limits.seconds, budget)
        if lone := unwrapped(parsed):
            result = await send_whole(ledger, self._member_for(lone.service), lone.query, limits)
            return replace(result, plan=result.plan or ledger.plan())
        _require_standard(parsed, services)
        return await self._federated(parsed, ledger, limits, may_go_outside=not is_probe)

    async def _federated(
        self, parsed: Parsed, ledger: Ledger, limits: Limits, *, may_go_outside: bool
    ) -> Result:
        self.store.start()
        answering = Answering(parsed, self._members, self._member_for, self.store.evaluate, ledger, limits)
        try:
            await answering.choose_sources()
            exported = _exported(parsed, answering, ledger) if may_go_outside else ""
            result = await self._outside(parsed, exported, answering, limits) if may_go_outside else None
            result = result or await answering.result()
        finally:
            answering.fetcher.close()
        ledger.require_an_answer()
        plan = replace(
            ledger.plan(), with_services=exported if len(exported) <= MAX_EXPORT_CHARACTERS else ""
        )
        return replace(result, partial="; ".join(filter(None, (ledger.gaps, result.partial))), plan=plan)

    async def _outside(
        self, parsed: Parsed, exported: str, answering: Answering, limits: Limits
    ) -> Result | None:
        if not self._reach.engine:
            return None
        ledger = answering.fetcher.ledger
        if why := await obstacle(answering, exported, self._member_for):
            ledger.notes.append(f"It ran here, not at the federation endpoint: {why}.")
            return None
        self._engine = self._engine or Member(
            Endpoint(self._reach.engine_spec(), self._limits, self._cache), -1
        )
        ledger.notes.append(f"It was handed to the federation endpoint {self._engine.name}.")
        return await send_whole(ledger, self._engine, exported, limits)

    def _member_for(self, service: str) -> Member:
        spec = self._reach.spec_of(service)
        for member in self._members:
            if isinstance(member.source, Endpoint) and member.source.spec == spec:
                return member
        if spec not in self._guests:
            source: EngineSource = (
                Endpoint(spec, self._limits, self._cache)
                if spec.kind == "endpoint"
                else LocalSource(spec.name, [spec], self._limits, self._cache)
            )
            source.allow_services(self._reach, self._cache)
            self._guests[spec] = Member(source, len(self._members) + len(self._guests))
        return self._guests[spec]


def _exported(parsed: Parsed, answering: Answering, ledger: Ledger) -> str:
    if services_in(parsed):
        return parsed.text
    try:
        if ledger.gaps:
            raise BadInput("not every source said what it holds")
        return with_services(parsed.text, answering.query, answering.fetcher)
    except BadInput as error:
        ledger.notes.append(f"It cannot be written with SERVICE clauses: {error}.")
        return ""


def _require_syntax(parsed: Parsed) -> None:
    for problem in parsed.errors:
        raise BadInput(f"Syntax error on line {line_of(parsed.text, problem.start)}. {problem.message}")


def _require_standard(parsed: Parsed, services: Sequence[Node]) -> None:
    for problem in parsed.problems:
        if problem.code == "extension" and not any(n.start <= problem.start < n.end for n in services):
            raise BadInput(
                f"Line {line_of(parsed.text, problem.start)}: {problem.message.partition(' It is sent')[0]} "
                "A query over several sources must be SPARQL 1.1; select one source, or put it in a SERVICE."
            )
