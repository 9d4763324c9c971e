"""Running a query with the doctor's checks. The commands, the app, the tools and the API all use this."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec.structs import asdict

from triplescope.grounding.common.errors import GroundingError, NeedsConsent, SourceUnreachable, error_of_kind
from triplescope.grounding.doctor.model import BLAZEGRAPH_ONLY, Diagnosis, Finding
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result
from triplescope.grounding.results.rows import fingerprint
from triplescope.grounding.sources.base import Source
from triplescope.grounding.sparql.lexer import column_of, line_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Parsed, edited

Reply = Result | GroundingError
Doctor = Callable[[str, Reply], Awaitable[Diagnosis]]
"""Diagnoses a query, given the source's reply to it."""
OnReply = Callable[[Reply], Awaitable[None]]


class CheckedResult(Result, frozen=True):
    """A query's result, with what the doctor found wrong with the query."""

    findings: tuple[Finding, ...] = ()

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(finding.message for finding in self.findings)


class CheckedQuery(NamedTuple):
    reply: Reply
    diagnosis: Diagnosis
    warnings: tuple[Finding, ...] = ()
    """The findings that are a reason to doubt the result."""

    def result(self) -> CheckedResult:
        """Raises the source's error, if the query failed."""
        if isinstance(self.reply, GroundingError):
            reasons = [
                f"Line {f.line}: {f.message}" for f in self.diagnosis.findings if f.code == BLAZEGRAPH_ONLY
            ]
            if not reasons:
                raise self.reply
            advice = "`triplescope doctor` rewrites what it can, and tries the result."
            raise error_of_kind(self.reply.kind, "\n".join([str(self.reply), *reasons, advice]))
        return CheckedResult(**asdict(self.reply), findings=self.warnings)


async def run_checked(
    source: Source, sparql: str, doctor: Doctor | None, on_reply: OnReply | None = None
) -> CheckedQuery:
    """`on_reply` gets the result or the error before the doctor starts, so that rows are shown at once.

    Raises if the query could not be sent at all, as there is then nothing to diagnose.
    """
    reply: Reply
    try:
        reply = await source.run(sparql)
    except (SourceUnreachable, NeedsConsent):
        raise
    except GroundingError as error:
        reply = error
    if on_reply:
        await on_reply(reply)
    diagnosis = await doctor(sparql, reply) if doctor else Diagnosis([])
    if isinstance(reply, GroundingError) or not diagnosis.findings:
        return CheckedQuery(reply, diagnosis)
    return CheckedQuery(reply, diagnosis, await _warnings(Graph(source), sparql, reply, diagnosis))


async def _warnings(graph: Graph, sparql: str, result: Result, diagnosis: Diagnosis) -> tuple[Finding, ...]:
    parsed = parse(sparql)
    # The source has run the query, so its syntax is not in doubt, even if it is not the standard's.
    syntax_codes = {problem.code for problem in parsed.problems}
    serious = [f for f in diagnosis.findings if f.severity != "hint" and f.code not in syntax_codes]
    return tuple([finding for finding in serious if not await _is_harmless(graph, parsed, result, finding)])


async def _is_harmless(graph: Graph, parsed: Parsed, result: Result, finding: Finding) -> bool:
    """A count may be inflated only in groups that HAVING or LIMIT drops, or by too little to reorder them."""
    query, text = parsed.query, parsed.text
    if finding.code != "inflated-count" or query is None or not query.group_by or result.omitted:
        return False
    counts = [node for node in query.walk() if node.op == "COUNT" and node.args and not node.name]
    place = finding.line, finding.column
    if not any((line_of(text, node.start), column_of(text, node.start)) == place for node in counts):
        return False
    starts = {node.args[0].start for node in counts}
    mended = await graph.attempt(edited(text, [Edit(start, start, "DISTINCT ") for start in starts]))
    return mended is not None and fingerprint(mended) == fingerprint(result)
