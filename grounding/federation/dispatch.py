"""Decides where a query over several sources runs: here, at its one SERVICE, or at an outside engine.

For an outside engine, the query is rewritten with SERVICE clauses that say where each pattern is.
"""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.federation.algebra import (
    GroupPattern,
    PathPattern,
    Pattern,
    Service,
    Subquery,
    patterns_in,
    within,
)
from triplescope.grounding.federation.bindings import Branch, Dialect, head
from triplescope.grounding.federation.executor import Executor, send_whole
from triplescope.grounding.federation.fetcher import Fetcher
from triplescope.grounding.federation.members import ExecutionStats, Member, gather_or_cancel, send_selects
from triplescope.grounding.federation.planner import tasks_of
from triplescope.grounding.federation.source_selection import MANY
from triplescope.grounding.model.engines import is_built_in
from triplescope.grounding.model.results import MAX_EXPORT_CHARACTERS, Result
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import Term
from triplescope.grounding.sources.base import EngineSource, Limits
from triplescope.grounding.sources.service_policy import ServicePolicy
from triplescope.grounding.sources.worker.parent import TempStore
from triplescope.grounding.sparql.guard import Query
from triplescope.grounding.sparql.lexer import Kind, line_of, tokens
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.services import service_names, services_in, unwrapped
from triplescope.grounding.sparql.tree import Edit, Node, Parsed, Select, edited, in_scope


async def _why_not_outside(executor: Executor, exported: str, member_for: Callable[[str], Member]) -> str:
    """Why the query cannot be handed over; empty if it can."""
    fetcher, patterns = executor.fetcher, patterns_in(executor.query)
    services = [part for part in within(executor.query) if isinstance(part, Service)]
    if not exported:
        return "it cannot be written with SERVICE clauses"
    if services and patterns:
        return "it has patterns both inside and outside SERVICE clauses"
    targets = [service.target for service in services]
    if not all(
        isinstance(target, Term) and target.value == member_for(target.value).url for target in targets
    ):
        return "a SERVICE is not given by its endpoint's URL"
    members = {member for pattern in patterns for member in fetcher.members_for((pattern,))}
    for member in (*members, *(member_for(target.value) for target in targets if isinstance(target, Term))):
        if not member.source.is_public:
            return f"{member.name} is a file, or needs credentials or a choice of graphs"
    if not all(fetcher.members_for((pattern,)) for pattern in patterns):
        return "no source holds one of its patterns"

    async def has_blanks(member: Member) -> bool:
        held = [p for p in patterns if p.variables and member in fetcher.members_for((p,))]
        writers = [partial(_first_blank, pattern) for pattern in held]
        replies = await send_selects(fetcher.stats, member, writers, 0, "blank nodes", names_graph=False)
        return any(replies.rows) or not replies.is_whole

    if any(await gather_or_cancel(map(has_blanks, members))):
        return "blank nodes cannot join across SERVICE clauses"
    return ""


def _first_blank(pattern: Pattern, tag: str, dialect: Dialect) -> str:
    branch = Branch((pattern,))
    names = {name: f"?c{place}" for place, name in enumerate(branch.variables)}
    first = f"SELECT {' '.join(names.values())} {{ {branch.match(dialect, names)} }} LIMIT {MANY}"
    test = " || ".join(f"isBlank({name})" for name in names.values())
    return f"{head(tag, [])} {{ {{ {first} }} FILTER({test}) }} LIMIT 1"


PROBE_BUDGET = 60_000
"""The most rows to fetch for a query that the user did not write."""
_PARSE_IN_THREAD = 5_000


MakeSource = Callable[[Sequence[SourceSpec], ServicePolicy | None], EngineSource]


class Dispatcher:
    """Runs queries over its members, and over the other sources that SERVICE clauses name."""

    def __init__(self, sources: Sequence[EngineSource], policy: ServicePolicy, make: MakeSource) -> None:
        self.members = [Member(source, number) for number, source in enumerate(sources)]
        self.policy, self._make = policy, make
        self._others: dict[SourceSpec, Member] = {}
        self._outside_engine: Member | None = None
        self.store = TempStore()

    async def close(self) -> None:
        await self.store.close()
        for member in (*self._others.values(), *filter(None, [self._outside_engine])):
            await member.source.close()

    async def run(self, query: Query, limits: Limits, *, is_probe: bool) -> Result | None:
        """Runs a query.

        None if it only uses its one endpoint's built-in services, and should go there as is.
        """
        text, is_one_endpoint = query.text, len(self.members) == 1 and self.members[0].source.is_remote
        if is_one_endpoint and all(name is None or is_built_in(name) for name in service_names(text)):
            return None
        parsed = parse(text) if len(text) < _PARSE_IN_THREAD else await asyncio.to_thread(parse, text)
        services = services_in(parsed)
        if query.uses_service and not services:  # Such as SERVICESILENT<…>, which some engines would call.
            for name in service_names(text):
                if name and is_url(name) and not is_built_in(name):
                    self.policy.spec_of(name)
        _require_syntax(parsed)
        if query.uses_service and not services:
            raise BadInput(
                "An engine could read part of this query as SERVICE. Put spaces between its terms."
            )
        nested = {inner for node in services for inner in node.args[1].walk()}
        for node in services:  # Every host is checked before any is asked.
            if node.args[0].op == "iri" and not is_built_in(node.args[0].iri):
                self._member_for(node.args[0].iri)
            elif node.args[0].op == "iri" and node not in nested:
                raise BadInput(
                    f"SERVICE <{one_line(node.args[0].iri, 120)}> is a feature of an endpoint, not a server. "
                    "Select that endpoint alone, or put this clause inside the SERVICE clause that names it."
                )
        budget = min(limits.fetched_rows, PROBE_BUDGET) if is_probe else limits.fetched_rows
        stats = ExecutionStats(() if services else self.members, limits.seconds, budget)
        if lone := unwrapped(parsed):
            result = await send_whole(stats, self._member_for(lone.service), lone.query, limits)
            return replace(result, plan=result.plan or stats.plan())
        _require_standard(parsed, services)
        return await self._federated(parsed, stats, limits, may_go_outside=not is_probe)

    async def _federated(
        self, parsed: Parsed, stats: ExecutionStats, limits: Limits, *, may_go_outside: bool
    ) -> Result:
        self.store.start()
        executor = Executor(parsed, self.members, self._member_for, self.store.evaluate, stats, limits)
        try:
            await executor.choose_sources()
            exported = _exported(parsed, executor, stats) if may_go_outside else ""
            result = await self._outside(parsed, exported, executor, limits) if may_go_outside else None
            result = result or await executor.result()
        finally:
            executor.fetcher.close()
        stats.require_an_answer()
        plan = replace(stats.plan(), with_services=exported if len(exported) <= MAX_EXPORT_CHARACTERS else "")
        return replace(result, partial="; ".join(filter(None, (stats.gaps, result.partial))), plan=plan)

    async def _outside(
        self, parsed: Parsed, exported: str, executor: Executor, limits: Limits
    ) -> Result | None:
        if not self.policy.engine:
            return None
        stats = executor.fetcher.stats
        if why := await _why_not_outside(executor, exported, self._member_for):
            stats.notes.append(f"It ran here, not at the federation endpoint: {why}.")
            return None
        self._outside_engine = self._outside_engine or Member(
            self._make([self.policy.engine_spec()], None), -1
        )
        stats.notes.append(f"It was handed to the federation endpoint {self._outside_engine.name}.")
        return await send_whole(stats, self._outside_engine, exported, limits)

    def _member_for(self, service: str) -> Member:
        spec = self.policy.spec_of(service)
        for member in self.members:
            if member.source.is_service(spec):
                return member
        if spec not in self._others:
            source = self._make([spec], self.policy)
            self._others[spec] = Member(source, len(self.members) + len(self._others))
        return self._others[spec]


def _exported(parsed: Parsed, executor: Executor, stats: ExecutionStats) -> str:
    if services_in(parsed):
        return parsed.text
    try:
        if stats.gaps:
            raise BadInput("not every source said what it holds")
        return with_services(parsed.text, executor.query, executor.fetcher)
    except BadInput as error:
        stats.notes.append(f"It cannot be written with SERVICE clauses: {error}.")
        return ""


def _require_syntax(parsed: Parsed) -> None:
    for problem in parsed.errors:
        raise BadInput(f"Syntax error on line {line_of(parsed.text, problem.start)}. {problem.message}")


def _require_standard(parsed: Parsed, services: Sequence[Node]) -> None:
    for problem in parsed.problems:
        if problem.code == "extension" and not any(n.start <= problem.start < n.end for n in services):
            raise BadInput(
                f"Line {line_of(parsed.text, problem.start)}: {problem.cause} "
                "A query over several sources must be SPARQL 1.1; select one source, or put it in a SERVICE."
            )


def with_services(text: str, query: Subquery, fetcher: Fetcher) -> str:
    """The query with each endpoint's patterns in a SERVICE clause. Raises BadInput if that cannot be done."""
    top = query.node
    if top.dataset or top.name == "DESCRIBE" or any(node.op in ("GRAPH", "SERVICE") for node in top.walk()):
        raise BadInput("it uses GRAPH, FROM, SERVICE or DESCRIBE")
    edits = [
        e for group in within(query) if isinstance(group, GroupPattern) for e in _edits(text, group, fetcher)
    ]
    if any(node.op == "blank" or node.op == "path/" for node in top.walk(skip=["template"])):
        edits += _without_stars(text, top)
    if top.name == "CONSTRUCT" and top.where and not any(node.op == "template" for node in top.args):
        edits.append(
            Edit(top.start, top.where.start, f"CONSTRUCT {text[top.where.start : top.where.end]} WHERE ")
        )
    return edited(text, edits)


def _edits(text: str, group: GroupPattern, fetcher: Fetcher) -> Iterator[Edit]:
    runs: list[list[tuple[Node, list[Pattern | PathPattern]]]] = []
    for statement in group.statements:
        between = text[runs[-1][-1][0].end : statement[0].start] if runs else "{"
        if all(token.text == "." or token.kind is Kind.COMMENT for token in tokens(between)):
            runs[-1].append(statement)
        else:
            runs.append([statement])
    for run in runs:
        start, end = run[0][0].start, run[-1][0].end
        indent = re.sub(r"\S.*", "", text[text.rfind("\n", 0, start) + 1 : start]) or "  "
        blocks = _blocks(GroupPattern([part for _, parts in run for part in parts]), fetcher)
        yield Edit(start, end, "\n".join(blocks).replace("\n", f"\n{indent}"))


def _blocks(group: GroupPattern, fetcher: Fetcher) -> Iterator[str]:
    for task in tasks_of(group, fetcher):
        if isinstance(walk := task.element, PathPattern):
            members = list({m: 0 for edge in walk.path.edges() for m in fetcher.members_for((edge,))})
            if len(members) > 1 or walk.path.may_be_empty:
                raise BadInput(f"the path in “{walk.written}” can cross sources")
            body = walk.written
        else:
            members, body = fetcher.members_for(task.unit), task.written
        body = _with_variables(body)
        places = [place for place, _ in groupby(_at(member, body) for member in members)] or [f"{body} ."]
        if len(places) == 1:
            yield places[0]
            continue
        names = " ".join(dict.fromkeys(t.text for t in tokens(body) if t.kind is Kind.VARIABLE))
        union = "\n  UNION ".join(f"{{ {place} }}" for place in places)
        # DISTINCT, so that a triple which two sources hold counts once.
        yield f"{{ SELECT DISTINCT {names or '*'} {{\n  {union}\n}} }}"


def _at(member: Member, body: str) -> str:
    return f"SERVICE <{member.url}> {{ {body} }}" if member.url else f"{body} ."


def _with_variables(body: str) -> str:
    """Replaces blank nodes by variables, as a blank node's label cannot be shared between clauses."""
    blanks = (token for token in tokens(body) if token.kind is Kind.BLANK)
    return edited(body, [Edit(t.start, t.end, "?_" + re.sub(r"\W", "_", t.text[2:])) for t in blanks])


def _without_stars(text: str, top: Select) -> Iterator[Edit]:
    """Spells out each SELECT *, so that the variables made for blank nodes do not become columns."""
    for node in top.walk():
        if isinstance(node, Select) and node.name == "SELECT" and not node.projection and in_scope(node):
            star = next(token for token in tokens(text[node.start :]) if token.text == "*")
            names = " ".join(f"?{name}" for name in in_scope(node))
            yield Edit(node.start + star.start, node.start + star.end, f" {names} ")
