"""Diagnosing a query: running the rules, and searching for the cheapest fixes after which it finds rows."""

import heapq
from dataclasses import dataclass, field
from itertools import count

from msgspec.structs import replace

from triplescope.grounding.common.errors import GroundingError, SourceUnreachable
from triplescope.grounding.doctor import blazegraph, empty_result, misleading_rows
from triplescope.grounding.doctor.empty_result import offset_of, trace_rows
from triplescope.grounding.doctor.engine_faults import check_engine
from triplescope.grounding.doctor.expression_errors import check_expressions
from triplescope.grounding.doctor.graphs import check_graphs
from triplescope.grounding.doctor.hops import check_hops
from triplescope.grounding.doctor.literals import check_literals
from triplescope.grounding.doctor.misleading_rows import check_unbound
from triplescope.grounding.doctor.model import BLAZEGRAPH_ONLY, CERTAIN, Diagnosis, Diagnostic, Finding, Fix
from triplescope.grounding.doctor.other_sources import SourceFinder
from triplescope.grounding.doctor.porting.subqueries import port_subqueries
from triplescope.grounding.doctor.query_context import Prober, QueryContext
from triplescope.grounding.doctor.split_graph import check_split
from triplescope.grounding.doctor.structure import check_structure
from triplescope.grounding.doctor.syntax import check_syntax, usual_declarations
from triplescope.grounding.doctor.unknown_entities import check_entities
from triplescope.grounding.doctor.unknown_terms import check_vocabulary, unknown_terms
from triplescope.grounding.doctor.wikibase import check_wikibase
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.results.rows import fingerprint
from triplescope.grounding.sparql.lexer import column_of, line_of
from triplescope.grounding.sparql.respelling import relative_iri
from triplescope.grounding.sparql.tree import Problem, Severity, edited

MAX_FIXES = 8
MAX_GUESSES = 3
_MAX_CANDIDATES = 60
_MAX_RIVALS = 3
# Each finds faults that only make sense once those before it are mended.
RULES = (
    check_graphs,
    check_wikibase,
    check_vocabulary,
    check_entities,
    check_unbound,
    check_structure,
    check_literals,
    check_engine,
    check_expressions,
    check_hops,
)
_RANKS = {"error": 0, "warning": 1, "hint": 2}


@dataclass
class Candidate:
    """A version of the query with some fixes applied."""

    context: QueryContext
    applied: list[tuple[Diagnostic, Fix]] = field(default_factory=list)
    """The fixes so far. Each diagnostic's offset is in the original text."""
    left: list[Diagnostic] = field(default_factory=list)
    """The faults that remain, with offsets in the original text."""
    result: Result | None = None
    has_rival: bool = False
    """Whether other fixes, just as certain, give different rows."""

    @property
    def cost(self) -> float:
        return sum(fix.cost for _, fix in self.applied)

    @property
    def is_certain(self) -> bool:
        return all(fix.cost < CERTAIN for _, fix in self.applied)

    @property
    def is_guess(self) -> bool:
        return self.has_rival or not self.is_certain

    def original_offset(self, offset: int) -> int:
        for _, fix in reversed(self.applied):
            offset, _ = _before(fix, offset)
        return offset

    def is_in_boilerplate(self, offset: int) -> bool:
        for _, fix in reversed(self.applied):
            offset, is_new = _before(fix, offset)
            if is_new and fix.is_boilerplate:
                return True
        return False

    def located(self, diagnostic: Diagnostic) -> Diagnostic:
        return diagnostic._replace(offset=self.original_offset(diagnostic.offset))

    def after(self, diagnostic: Diagnostic, fix: Fix) -> "Candidate":
        context = QueryContext(edited(self.context.text, fix.edits), self.context.prober)
        return Candidate(context, [*self.applied, (self.located(diagnostic), fix)])


def _before(fix: Fix, offset: int) -> tuple[int, bool]:
    """Where an offset was before a fix, and whether it is in text that the fix wrote."""
    shift = 0
    for edit in sorted(set(fix.edits)):
        if offset < edit.start + shift:
            break
        if offset < edit.start + shift + len(edit.text):
            return edit.start, True
        shift += len(edit.text) - (edit.end - edit.start)
    return offset - shift, False


async def run_rules(candidate: Candidate, *, with_data: bool) -> list[Diagnostic]:
    """Runs the rules in order, and stops at the first diagnostic that has a fix."""
    context = candidate.context
    if diagnostic := check_syntax(context):
        return [diagnostic]
    if not with_data:
        return []
    if (diagnostics := await blazegraph.check_extensions(context)) or context.calls_a_service:
        return diagnostics
    diagnostics = await check_split(context)
    # What is in the other graph would look like a mistake to the other rules.
    if context.prober.found_nothing and any(not diagnostic.is_hint for diagnostic in diagnostics):
        return diagnostics
    for rule in RULES:
        for diagnostic in await rule(context):
            if candidate.is_in_boilerplate(diagnostic.offset):
                continue
            diagnostics.append(diagnostic)
            if diagnostic.fixes:
                return diagnostics
    return diagnostics


async def best_candidate(context: QueryContext, *, with_data: bool) -> Candidate:
    """The cheapest repair that finds rows; failing that, the one with the most certain fixes."""
    order = count()
    waiting = [(0.0, next(order), fallback := Candidate(context))]
    seen = {context.text}
    best, rivals = None, 0
    for _ in range(_MAX_CANDIDATES):
        if not waiting or rivals == _MAX_RIVALS:
            break
        candidate = heapq.heappop(waiting)[2]
        if best and not candidate.is_certain:
            continue
        diagnostics = await run_rules(candidate, with_data=with_data)
        candidate.left = [candidate.located(diagnostic) for diagnostic in diagnostics]
        if candidate.is_certain and len(candidate.applied) > len(fallback.applied):
            fallback = candidate
        if diagnostics and diagnostics[-1].fixes:
            guesses = sum(fix.cost >= CERTAIN for _, fix in candidate.applied)
            mistakes = sum(fix.code != BLAZEGRAPH_ONLY for _, fix in candidate.applied)
            fixes = diagnostics[-1].fixes if mistakes < MAX_FIXES else []
            for fix in fixes:
                changed = candidate.after(diagnostics[-1], fix)
                guesses_after = guesses + 1 if fix.cost >= CERTAIN else guesses
                if changed.context.text not in seen and guesses_after <= MAX_GUESSES:
                    seen.add(changed.context.text)
                    heapq.heappush(waiting, (changed.cost, next(order), changed))
        elif candidate.applied and with_data and not candidate.context.parsed.errors:
            candidate.result = await context.prober.ask(candidate.context.text, is_whole=True)
            # False is an answer, and for a question with no fault left, as good as any.
            if candidate.result and (
                not found_nothing(candidate.result)
                or (candidate.result.kind == "boolean" and not diagnostics)
            ):
                rivals += best is not None
                best = best or candidate
                best.has_rival = _rows_of(best) != _rows_of(candidate)
                if best.has_rival or not best.is_certain:
                    break
    return best or fallback


def _rows_of(candidate: Candidate) -> tuple[bool | None, str] | None:
    return (candidate.result.boolean, fingerprint(candidate.result)) if candidate.result else None


async def diagnose(
    graph: Graph,
    text: str,
    outcome: Result | GroundingError | None = None,
    others: SourceFinder | None = None,
) -> Diagnosis:
    """`outcome` is what running the query gave, if the caller has run it."""
    return await _DiagnosisBuilder(graph, text, others).report(outcome)


async def invented_terms(graph: Graph, text: str) -> list[str]:
    """A sentence on each class, property or entity that the query names and the graph does not have."""
    context = QueryContext(text, Prober(graph))
    diagnostics = [*await check_vocabulary(context), *await check_entities(context)]
    declared = {entry.iri for entry in graph.summary.empty_classes}
    exempt = {node.start for _, node, _, _ in unknown_terms(context) if node.iri in declared}
    return [
        diagnostic.fixes[0].message if diagnostic.fixes else diagnostic.message
        for diagnostic in diagnostics
        if diagnostic.offset not in exempt
    ]


class _DiagnosisBuilder:
    def __init__(self, graph: Graph, text: str, others: SourceFinder | None) -> None:
        self._text, self._others = text, others
        self._context = QueryContext(text, Prober(graph))
        self._readable = Candidate(self._context)
        """The query as the rules read it, and how it differs from the text."""
        self._findings: list[Finding] = []

    def _add(self, severity: Severity, code: str, message: str, offset: int) -> None:
        offset = min(self._readable.original_offset(offset), len(self._text))
        self._findings.append(
            Finding(severity, code, message, line_of(self._text, offset), column_of(self._text, offset))
        )

    def _add_all(self, problems: list[Problem], candidate: Candidate) -> None:
        for problem in problems:
            self._add(
                problem.severity, problem.code, problem.message, candidate.original_offset(problem.start)
            )

    async def report(self, outcome: Result | GroundingError | None) -> Diagnosis:
        context, with_data = self._context, self._may_probe()
        if outcome is None and with_data and (not context.parsed.errors or context.graph.source.is_remote):
            outcome = await self._run()
        if isinstance(outcome, Result):
            context = self._read_as_the_source_did()
        if outcome is not None:
            context.prober.learn(context.text, outcome)
        parsed = context.parsed
        warnings = [problem for problem in parsed.problems if problem.severity != "error"]
        # Where bd: and hint: are a fault, the rule on Blazegraph's extensions says more.
        is_said = bool(context.extensions) and with_data
        self._add_all([w for w in warnings if not (is_said and "Blazegraph" in w.cause)], Candidate(context))
        for hint in blazegraph.ending_soon(context):
            self._add("hint", hint.code, hint.message, hint.offset)
        if isinstance(outcome, Result) and parsed.errors and context.graph.source.is_remote:
            # The endpoint has prefixes or syntax of its own.
            self._add_all([error._replace(severity="warning") for error in parsed.errors], Candidate(context))
            if not found_nothing(outcome):
                return Diagnosis(self._findings)
            self._findings.clear()
        diagnosis = await self._diagnose(outcome, with_data)
        if context.prober.is_spent:
            self._add(
                "hint",
                "incomplete",
                "The doctor stopped at its limit of requests, so it may have missed something.",
                0,
            )
        elif context.prober.unchecked and (context.prober.found_nothing or context.prober.has_failed):
            self._add(
                "hint", "incomplete", f"Not checked: {'; '.join(list(context.prober.unchecked)[:4])}.", 0
            )
        findings = sorted(
            dict.fromkeys(self._findings), key=lambda f: (_RANKS[f.severity], f.code == "rows-vanish")
        )
        return replace(diagnosis, findings=findings)

    def _read_as_the_source_did(self) -> QueryContext:
        """Writes out the named subqueries and a Wikibase's prefixes, which the source took as they were."""
        if self._context.parsed.errors and (port := port_subqueries(self._text)):
            diagnostic = blazegraph.as_diagnostic(port)
            for fix in diagnostic.fixes:
                self._readable = self._readable.after(diagnostic, fix)
        if declarations := usual_declarations(self._readable.context):
            self._readable = self._readable.after(Diagnostic(declarations.code, "", 0, []), declarations)
        self._context = self._readable.context
        return self._context

    def _may_probe(self) -> bool:
        query, summary = self._context.parsed.query, self._context.summary
        if query and self._context.calls_a_service and not self._context.extensions:
            self._add("hint", "not-run", "A query with SERVICE is checked for its syntax only.", query.start)
        elif summary.finished and not summary.properties:
            self._add("hint", "empty-graph", "The graph has no triples, so only the syntax was checked.", 0)
        else:
            return not any(error.code in ("update", "limit") for error in self._context.parsed.errors)
        return False

    async def _run(self) -> Result | GroundingError:
        try:
            return await self._context.graph.source.run(self._text)
        except SourceUnreachable:
            raise
        except GroundingError as error:
            return error

    async def _diagnose(self, outcome: Result | GroundingError | None, with_data: bool) -> Diagnosis:
        context = self._context
        has_rows = (
            isinstance(outcome, Result)
            and not context.parsed.errors
            and (bool(outcome.partial) or not found_nothing(outcome))
        )
        context.prober.found_nothing = not has_rows
        if relative := relative_iri(self._text):
            context.prober.skip(f"relative IRIs, such as {relative[:80]}")
        if (
            with_data
            and not has_rows
            and not context.extensions
            and (in_other_source := await self._in_other_source())
        ):
            return in_other_source
        candidate = await best_candidate(context, with_data=with_data)
        # A count of zero is still a result, so what is wrong with it is a warning.
        gave_something = (
            isinstance(outcome, Result)
            and bool(outcome.rows or outcome.kind == "boolean")
            and not context.parsed.errors
        )
        severity: Severity = "warning" if gave_something else "error"
        for diagnostic, fix in candidate.applied:
            self._add(severity, fix.code, fix.message, diagnostic.offset)
        for diagnostic in candidate.left:
            guess = (
                f" Perhaps this, though it finds nothing either: {diagnostic.fixes[0].message}"
                if diagnostic.fixes
                else ""
            )
            self._add(
                "hint" if diagnostic.is_hint else severity,
                diagnostic.code,
                diagnostic.message + (guess if diagnostic.code == "impossible-pattern" else ""),
                diagnostic.offset,
            )
        repaired = candidate.context
        if repaired.parsed.errors or not with_data:
            return Diagnosis([])
        if candidate.applied and candidate.result is None:
            candidate.result = await context.prober.ask(repaired.text, is_whole=True)
        result = candidate.result if candidate.applied else outcome
        if isinstance(result, GroundingError) and not context.prober.lacks_extensions:
            self._add("warning", "source-refused", f"The query is valid SPARQL, but: {result}", 0)
        if repaired.calls_a_service:
            if isinstance(result, Result):
                self._add("hint", "not-run", "Its patterns were not checked, as it uses SERVICE.", 0)
        else:
            self._add_all(list(misleading_rows.cross_products(repaired)), candidate)
            if isinstance(result, Result) and not found_nothing(result):
                self._add_all(await misleading_rows.inflated_counts(repaired), candidate)
        diagnosis = (
            Diagnosis([], repaired=repaired.text, outcome=result.size, guess=candidate.is_guess)
            if candidate.applied and isinstance(result, Result)
            else Diagnosis([])
        )
        if has_rows or not isinstance(result, Result) or repaired.calls_a_service:
            return diagnosis
        # Where a repair finds rows, the trail shows where the query as written lost them.
        is_repaired = not found_nothing(result)
        traced = Candidate(context) if is_repaired else candidate
        return (
            diagnosis
            if traced.context.parsed.errors or (is_repaired and context.prober.lacks_extensions)
            else await self._with_trace(diagnosis, traced, is_sound=not (is_repaired or candidate.left))
        )

    async def _with_trace(self, diagnosis: Diagnosis, candidate: Candidate, *, is_sound: bool) -> Diagnosis:
        context = candidate.context
        assert context.parsed.query is not None
        trail = await trace_rows(context, context.parsed.query)
        if explanation := empty_result.explain_empty_result(context, context.parsed.query, trail):
            message, offset = explanation
            is_true = is_sound and not (context.prober.is_spent or context.prober.unchecked)
            verdict = " Nothing else is wrong with the query, so that is the true answer." if is_true else ""
            self._add(
                "hint",
                "true-empty" if is_true else "rows-vanish",
                message + verdict,
                candidate.original_offset(offset),
            )
            if is_sound and not trail[-1][1].rows:
                self._add_all(await empty_result.empty_result_hints(context, trail[-1][0]), candidate)
        steps = []
        for node, step in trail:
            offset = self._readable.original_offset(candidate.original_offset(offset_of(node)))
            steps.append(replace(step, line=line_of(self._text, offset)))
        return replace(diagnosis, trail=steps)

    async def _in_other_source(self) -> Diagnosis | None:
        """Looks for the query's unknown terms in the catalog's other sources, before trying repairs."""
        unknown = (
            [] if self._context.parsed.errors else [node for _, node, _, _ in unknown_terms(self._context)]
        )
        if not (
            self._others and unknown and (found := await self._others({n.iri for n in unknown}, self._text))
        ):
            return None
        name, outcome = found
        tried = f" With both, the query gives {outcome}." if outcome else ""
        self._add(
            "error",
            "other-source",
            f"{self._context.show(unknown[0].iri)} is in the source {name}. Select that too.{tried}",
            unknown[0].start,
        )
        return Diagnosis([], outcome=outcome, source=name)
