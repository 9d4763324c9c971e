"""Running a query that involves several sources: here, at its one SERVICE, or at an outside engine."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.federation import requests
from triplescope.grounding.federation.algebra import Pattern, Service, patterns_in, within
from triplescope.grounding.federation.branches import Branch, Dialect, head
from triplescope.grounding.federation.executor import Executor, send_whole
from triplescope.grounding.federation.export import with_services
from triplescope.grounding.federation.members import Member
from triplescope.grounding.federation.requests import ExecutionStats, gather_or_cancel
from triplescope.grounding.federation.source_selection import MANY
from triplescope.grounding.model.results import MAX_EXPORT_CHARACTERS, Result
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import Term
from triplescope.grounding.sources.base import EngineSource, Limits
from triplescope.grounding.sources.local import LocalSource
from triplescope.grounding.sources.remote.endpoint import Endpoint
from triplescope.grounding.sources.service_policy import ServicePolicy, is_built_in
from triplescope.grounding.sources.store import ScratchStore
from triplescope.grounding.sparql.guard import Query
from triplescope.grounding.sparql.lexer import line_of
from triplescope.grounding.sparql.parser.queries import parse
from triplescope.grounding.sparql.services import service_names, services_in, unwrapped
from triplescope.grounding.sparql.tree import Node, Parsed


async def obstacle(answering: Executor, exported: str, member_for: Callable[[str], Member]) -> str:
    """Why the query cannot be handed over; empty if it can."""
    fetcher, patterns = answering.fetcher, patterns_in(answering.query)
    services = [part for part in within(answering.query) if isinstance(part, Service)]
    if not exported:
        return "it cannot be written with SERVICE clauses"
    if services and patterns:
        return "it has patterns both inside and outside SERVICE clauses"
    targets = [service.target for service in services]
    if not all(
        isinstance(target, Term) and target.value == member_for(target.value).url for target in targets
    ):
        return "a SERVICE is not given by its endpoint's URL"
    holders = {member for pattern in patterns for member in fetcher.holders((pattern,))}
    for member in (*holders, *(member_for(target.value) for target in targets if isinstance(target, Term))):
        if not _is_open_to_all(member):
            return f"{member.name} is a file, or needs credentials or a choice of graphs"
    if not all(fetcher.holders((pattern,)) for pattern in patterns):
        return "no source holds one of its patterns"

    async def has_blanks(member: Member) -> bool:
        held = [p for p in patterns if p.variables and member in fetcher.holders((p,))]
        writers = [partial(_first_blank, pattern) for pattern in held]
        replies = await requests.send(fetcher.ledger, member, writers, 0, "blank nodes", names_graph=False)
        return any(replies.rows) or not replies.is_whole

    return (
        "blank nodes cannot join across SERVICE clauses"
        if any(await gather_or_cancel(map(has_blanks, holders)))
        else ""
    )


def _is_open_to_all(member: Member) -> bool:
    source = member.source
    if not isinstance(source, Endpoint):
        return False
    return not (source.spec.auth or source.uses_named_graphs) and source.spec.location == member.url


def _first_blank(pattern: Pattern, tag: str, dialect: Dialect) -> str:
    branch = Branch((pattern,))
    names = {name: f"?c{place}" for place, name in enumerate(branch.variables)}
    first = f"SELECT {' '.join(names.values())} {{ {branch.match(dialect, names)} }} LIMIT {MANY}"
    test = " || ".join(f"isBlank({name})" for name in names.values())
    return f"{head(tag, [])} {{ {{ {first} }} FILTER({test}) }} LIMIT 1"


PROBE_BUDGET = 60_000
"""For a query that the user did not write."""
_PARSE_IN_THREAD = 5_000


class Dispatcher:
    def __init__(
        self, members: Sequence[Member], reach: ServicePolicy, limits: Limits, cache: Path | None
    ) -> None:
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
        ledger = ExecutionStats(() if services else self._members, limits.seconds, budget)
        if lone := unwrapped(parsed):
            result = await send_whole(ledger, self._member_for(lone.service), lone.query, limits)
            return replace(result, plan=result.plan or ledger.plan())
        _require_standard(parsed, services)
        return await self._federated(parsed, ledger, limits, may_go_outside=not is_probe)

    async def _federated(
        self, parsed: Parsed, ledger: ExecutionStats, limits: Limits, *, may_go_outside: bool
    ) -> Result:
        self.store.start()
        answering = Executor(parsed, self._members, self._member_for, self.store.evaluate, ledger, limits)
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
        self, parsed: Parsed, exported: str, answering: Executor, limits: Limits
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


def _exported(parsed: Parsed, answering: Executor, ledger: ExecutionStats) -> str:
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
