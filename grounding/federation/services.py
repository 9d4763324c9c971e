"""SERVICE clauses, run from here with the bindings so far, so that no endpoint has to support them."""

import time
from collections.abc import Callable

from triplescope.grounding.common.batches import batches
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import counted
from triplescope.grounding.federation.algebra import Service
from triplescope.grounding.federation.bindings import (
    BindingTable,
    Domain,
    Domains,
    in_order,
    is_matched_as_written,
    only,
    values_clause,
)
from triplescope.grounding.federation.fragment import InlineTable, relabel
from triplescope.grounding.federation.members import ExecutionStats, Member, gather_or_cancel
from triplescope.grounding.model.results import PlanStep, Result, Row
from triplescope.grounding.model.terms import Term

MAX_TARGETS = 32
_MAX_SENT_VALUES = 20_000
_MAX_IN_ONE_REQUEST = 1_000


class Services:
    """Runs a query's SERVICE clauses."""

    def __init__(self, stats: ExecutionStats, member_for: Callable[[str], Member], prologue: str) -> None:
        self._stats, self._member_for, self._prologue = stats, member_for, prologue
        self._calls = 0

    async def rows(
        self, service: Service, domains: Domains, limit: int | None
    ) -> tuple[InlineTable, BindingTable | None, bool]:
        """Its rows that agree with `domains`, what they bind for certain, and whether `limit` cut them."""
        targets = self._targets(service, domains)
        members = [self._member_for(target.value) for target in targets]
        sendable = {n: d for n, d in only(domains, service.certain).items() if _can_be_sent(d)}
        name = min(sendable, key=lambda name: len(sendable[name]), default="")
        values = in_order(term for term in sendable[name].terms if term.kind != "bnode") if name else []
        replies = await gather_or_cancel(
            self._ask(member, service, name, values, limit) for member in members
        )
        columns = columns_of(service)
        rows: list[Row] = []
        for target, member, results in zip(targets, members, replies, strict=True):
            self._calls += 1
            given = {service.target: target} if isinstance(service.target, str) else {}
            failed: list[dict[str, Term]] = [{}] if service.is_silent else []
            records = failed if results is None else [r for result in results for r in result.records()]
            rows += (
                tuple(
                    self._scoped_to_call(given.get(column) or record.get(column), member)
                    for column in columns
                )
                for record in records
                if all(record.get(column, term) == term for column, term in given.items())
            )
        is_cut = any(limit and len(result.rows) >= limit for results in replies for result in results or ())
        if service.is_silent and None in replies:
            return InlineTable(columns, rows), None, is_cut
        places = [columns.index(column) for column in service.certain]
        certain = [tuple(term for place in places if (term := row[place])) for row in rows]
        whole = [row for row in certain if len(row) == len(places)]
        table = BindingTable(
            tuple(service.certain), whole, {}, frozenset(member.name for member in members), name
        )
        return InlineTable(columns, rows), table, is_cut

    def _scoped_to_call(self, term: Term | None, member: Member) -> Term | None:
        """Relabels a blank node, so that two SERVICE calls never share one."""
        if term is None or term.kind != "bnode":
            return term
        return relabel(Term("bnode", f"c{self._calls}x{term.value}"), member)

    def _targets(self, service: Service, domains: Domains) -> list[Term]:
        if isinstance(service.target, Term):
            return [service.target]
        if service.target not in domains:
            raise BadInput(
                f"SERVICE ?{service.target} needs its variable bound by a pattern or VALUES beside it."
            )
        targets = in_order(term for term in domains[service.target].terms if term.is_iri)
        if len(targets) > MAX_TARGETS:
            raise BadInput(
                f"SERVICE ?{service.target} is over the limit of {MAX_TARGETS} endpoints. Narrow it."
            )
        return targets

    async def _ask(
        self, member: Member, service: Service, name: str, values: list[Term], limit: int | None
    ) -> list[Result] | None:
        """Sends the clause to one source, with `values` for the variable `name`. None if the source fails."""
        started, about = time.monotonic(), " ".join(service.body[1:-1].split())

        async def ask(batch: tuple[Term, ...]) -> Result | None:
            # Without DISTINCT, an engine to which two spellings are one term would give each row twice.
            clause = values_clause(f"?{name}", batch, member.dialect)
            sent = f"{{ SELECT DISTINCT ?{name} {{ {clause} }} }}" if batch else ""
            text = f"{self._prologue}SELECT * {{ {sent} {service.body} }}{f' LIMIT {limit}' if limit else ''}"
            try:
                result = (
                    None if self._stats.is_lost(member) else await self._stats.request(member, text, about)
                )
            except GroundingError as error:
                self._stats.lose(member, error, text)
                return None
            self._stats.note_cut(member, result.partial if result else "", text)
            return result

        replies = await gather_or_cancel(map(ask, batches(values, member.dialect.batch) if name else [()]))
        requests = len(replies)
        if sum(map(_has_blanks, filter(None, replies))) > 1 and member.source.is_remote:
            replies = [await ask(tuple(values) if len(values) <= _MAX_IN_ONE_REQUEST else ())]
            requests += 1
        results = list(filter(None, replies))
        how = f"SERVICE, for {counted(len(values), 'value')} of ?{name}" if name else "SERVICE"
        rows = sum(len(result.rows) for result in results)
        self._stats.note_step(PlanStep(about, member.name, rows, requests, time.monotonic() - started, how))
        return None if len(results) < len(replies) and (service.is_silent or not results) else results


def columns_of(service: Service) -> list[str]:
    return list(
        dict.fromkeys([*([service.target] if isinstance(service.target, str) else []), *service.columns])
    )


def _can_be_sent(domain: Domain) -> bool:
    """Whether VALUES can narrow a SERVICE to this domain. Blank nodes are simply left out."""
    return len(domain) <= _MAX_SENT_VALUES and all(
        term.kind == "bnode" or is_matched_as_written(term) for term in domain.terms
    )


def _has_blanks(result: Result) -> bool:
    return any(term and term.kind == "bnode" for row in result.rows for term in row)
