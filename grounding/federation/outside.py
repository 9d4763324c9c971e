"""Whether an outside federation engine would give the answer that is given here."""

from collections.abc import Callable
from functools import partial

from grounding.federation import requests
from grounding.federation.answering import Answering
from grounding.federation.branches import Branch, Dialect, head
from grounding.federation.ledger import together
from grounding.federation.members import Member
from grounding.federation.patterns import Pattern, Service, patterns_in, within
from grounding.federation.selection import MANY
from grounding.sources.remote.endpoint import Endpoint
from grounding.terms import Term


async def obstacle(answering: Answering, exported: str, member_for: Callable[[str], Member]) -> str:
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
        if any(await together(map(has_blanks, holders)))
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
