"""The whole examination of one query."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError, SourceUnreachable
from triplescope.grounding.doctor import empty_result, misleading_rows
from triplescope.grounding.doctor.entities import entity_faults
from triplescope.grounding.doctor.model import Diagnosis, Finding
from triplescope.grounding.doctor.query_context import Prober, QueryContext
from triplescope.grounding.doctor.repair import Candidate, best_candidate
from triplescope.grounding.doctor.row_trace import offset_of, trace_rows
from triplescope.grounding.doctor.vocabulary import unknown_terms, vocabulary_faults
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.sparql.lexer import column_of, line_of
from triplescope.grounding.sparql.tree import Problem, Severity

if TYPE_CHECKING:
    from triplescope.grounding.doctor.other_sources import OtherSources

_RANKS = {"error": 0, "warning": 1, "hint": 2}


async def diagnose(
    graph: Graph,
    text: str,
    outcome: Result | GroundingError | None = None,
    others: "OtherSources | None" = None,
) -> Diagnosis:
    """`outcome` is what running the query gave, if the caller has run it."""
    return await _Examination(graph, text, others).report(outcome)


async def invented_terms(graph: Graph, text: str) -> list[str]:
    """A sentence on each class, property or entity that the query names and the graph does not have."""
    patient = QueryContext(text, Prober(graph))
    faults = [*await vocabulary_faults(patient), *await entity_faults(patient)]
    declared = {entry.iri for entry in graph.summary.empty_classes}
    exempt = {node.start for _, node, _, _ in unknown_terms(patient) if node.iri in declared}
    return [
        fault.remedies[0].message if fault.remedies else fault.message
        for fault in faults
        if fault.offset not in exempt
    ]


class _Examination:
    def __init__(self, graph: Graph, text: str, others: "OtherSources | None") -> None:
        self._text, self._others = text, others
        self._patient = QueryContext(text, Prober(graph))
        self._findings: list[Finding] = []

    def _add(self, severity: Severity, code: str, message: str, offset: int) -> None:
        offset = min(offset, len(self._text))
        self._findings.append(
            Finding(severity, code, message, line_of(self._text, offset), column_of(self._text, offset))
        )

    def _add_all(self, problems: list[Problem], version: Candidate) -> None:
        for problem in problems:
            self._add(problem.severity, problem.code, problem.message, version.original_offset(problem.start))

    async def report(self, outcome: Result | GroundingError | None) -> Diagnosis:
        patient, parsed = self._patient, self._patient.parsed
        self._add_all(
            [problem for problem in parsed.problems if problem.severity != "error"], Candidate(patient)
        )
        with_data = self._may_probe()
        if outcome is None and with_data and (not parsed.errors or patient.graph.source.is_remote):
            outcome = await self._run()
        if isinstance(outcome, Result) and parsed.errors and patient.graph.source.is_remote:
            # The endpoint has prefixes or syntax of its own.
            self._add_all([error._replace(severity="warning") for error in parsed.errors], Candidate(patient))
            if not found_nothing(outcome):
                return Diagnosis(self._findings)
            self._findings.clear()
        diagnosis = await self._examine(outcome, with_data)
        if patient.prober.is_spent:
            self._add(
                "hint",
                "incomplete",
                "The doctor stopped at its limit of requests, so it may have missed something.",
                0,
            )
        findings = sorted(
            dict.fromkeys(self._findings), key=lambda f: (_RANKS[f.severity], f.code == "rows-vanish")
        )
        return replace(diagnosis, findings=findings)

    def _may_probe(self) -> bool:
        query, summary = self._patient.parsed.query, self._patient.summary
        if query and any(node.op == "SERVICE" for node in query.walk()):
            self._add("hint", "not-run", "A query with SERVICE is checked for its syntax only.", query.start)
        elif summary.finished and not summary.properties:
            self._add("hint", "empty-graph", "The graph has no triples, so only the syntax was checked.", 0)
        else:
            return not any(error.code in ("update", "limit") for error in self._patient.parsed.errors)
        return False

    async def _run(self) -> Result | GroundingError:
        try:
            return await self._patient.graph.source.run(self._text)
        except SourceUnreachable:
            raise
        except GroundingError as error:
            return error

    async def _examine(self, outcome: Result | GroundingError | None, with_data: bool) -> Diagnosis:
        patient = self._patient
        has_rows = (
            isinstance(outcome, Result)
            and not patient.parsed.errors
            and (bool(outcome.partial) or not found_nothing(outcome))
        )
        if with_data and not has_rows and (elsewhere := await self._elsewhere()):
            return elsewhere
        version = await best_candidate(patient, with_data=with_data)
        # A count of zero is still a result, so what is wrong with it is a warning.
        gave_something = (
            isinstance(outcome, Result)
            and bool(outcome.rows or outcome.kind == "boolean")
            and not patient.parsed.errors
        )
        severity: Severity = "warning" if gave_something else "error"
        for fault, remedy in version.applied:
            self._add(severity, remedy.code, remedy.message, fault.offset)
        for fault in version.left:
            guess = (
                f" Perhaps this, though it finds nothing either: {fault.remedies[0].message}"
                if fault.remedies
                else ""
            )
            self._add(
                severity,
                fault.code,
                fault.message + (guess if fault.code == "impossible-pattern" else ""),
                fault.offset,
            )
        mended = version.patient
        if mended.parsed.errors or not with_data:
            return Diagnosis([])
        if version.applied and version.result is None:
            version.result = await patient.prober.ask(mended.text, is_whole=True)
        result = version.result if version.applied else outcome
        if isinstance(result, GroundingError):
            self._add("warning", "source-refused", f"The query is valid SPARQL, but: {result}", 0)
        self._add_all(list(misleading_rows.cross_products(mended)), version)
        if isinstance(result, Result) and not found_nothing(result):
            self._add_all(await misleading_rows.inflated_counts(mended), version)
        diagnosis = (
            Diagnosis([], repaired=mended.text, outcome=result.size)
            if version.applied and isinstance(result, Result)
            else Diagnosis([])
        )
        if has_rows or not isinstance(result, Result):
            return diagnosis
        # Where a repair finds rows, the trail shows where the query as written lost them.
        is_cured = not found_nothing(result)
        traced = Candidate(patient) if is_cured else version
        return (
            diagnosis
            if traced.patient.parsed.errors
            else await self._with_trail(diagnosis, traced, is_sound=not (is_cured or version.left))
        )

    async def _with_trail(self, diagnosis: Diagnosis, version: Candidate, *, is_sound: bool) -> Diagnosis:
        patient = version.patient
        assert patient.parsed.query is not None
        trail = await trace_rows(patient, patient.parsed.query)
        if vanishing := empty_result.where_rows_vanish(patient, patient.parsed.query, trail):
            message, offset = vanishing
            is_true = is_sound and not patient.prober.is_spent
            verdict = " Nothing else is wrong with the query, so that is the true answer." if is_true else ""
            self._add(
                "hint",
                "true-empty" if is_true else "rows-vanish",
                message + verdict,
                version.original_offset(offset),
            )
            if is_sound and not trail[-1][1].rows:
                self._add_all(await empty_result.leads(patient, trail[-1][0]), version)
        steps = [
            replace(step, line=line_of(self._text, version.original_offset(offset_of(node))))
            for node, step in trail
        ]
        return replace(diagnosis, trail=steps)

    async def _elsewhere(self) -> Diagnosis | None:
        """A term that another source has as it is written is no slip, so this comes before any repair."""
        unknown = (
            [] if self._patient.parsed.errors else [node for _, node, _, _ in unknown_terms(self._patient)]
        )
        if not (
            self._others
            and unknown
            and (found := await self._others.holder_of({n.iri for n in unknown}, self._text))
        ):
            return None
        name, outcome = found
        tried = f" With both, the query gives {outcome}." if outcome else ""
        self._add(
            "error",
            "other-source",
            f"{self._patient.show(unknown[0].iri)} is in the source {name}. Select that too.{tried}",
            unknown[0].start,
        )
        return Diagnosis([], outcome=outcome, source=name)
