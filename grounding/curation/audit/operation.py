"""Running the checks on a graph, and making findings of their offenders."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from triplescope.grounding.common.errors import BadInput, OverBudget, SourceError, SourceUnreachable
from triplescope.grounding.common.text import Basis, counted, one_line, show_count, some_of
from triplescope.grounding.curation.audit import (
    duplicates,
    groups,
    hierarchies,
    names,
    ontology,
    pairs,
    plausibility,
    terms,
    values,
)
from triplescope.grounding.curation.audit.blank_nodes import with_owners, without_stray_fixes
from triplescope.grounding.curation.audit.context import AuditContext, Check, Clause, NeedsStore, Record, Scan
from triplescope.grounding.curation.audit.custom import CustomCheck, read_checks
from triplescope.grounding.curation.audit.exemptions import Dismissal, offender_fingerprint, reason_finder
from triplescope.grounding.curation.inputs import old_copies
from triplescope.grounding.curation.kept import Kept
from triplescope.grounding.curation.model import (
    KEPT_IN_GROUP,
    MAX_EXAMPLES,
    Audit,
    AuditFinding,
    Offender,
)
from triplescope.grounding.doctor.quick import quick_warnings
from triplescope.grounding.graph import Graph, labels_for
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import OWL
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.sparql.writer import with_declarations

_MODULES = (values, plausibility, pairs, terms, names, duplicates, hierarchies, ontology)
CHECKS = [check for module in _MODULES for check in module.CHECKS]
_AT_ONCE = 2
_VARIABLES = ("s", "p", "value", "other")
_SUBJECT_COLUMNS = ("s", "subject", "entity", "this", "focus")
_PROPERTY_COLUMNS = ("p", "property", "predicate", "path")
_MAX_NAMED = 3
_REFUSED = (
    "The source refused a query that Triplescope wrote. That is no fault of your data; please report it."
)
_HARMLESS = ("cross-product", "inflated-count")
"""The doctor's warnings that do not mean that rows are lost."""


class _Outcome(NamedTuple):
    check: Check | CustomCheck
    offenders: Sequence[Offender] = ()
    query: str = ""
    partial: str = ""
    error: str = ""
    is_from_store: bool = True


_Found = tuple[list[Offender], str, str, str, bool]
"""An outcome without its check, as the cache keeps it."""


def user_checks(config: Path | None) -> list[Path]:
    """The folder of checks that apply to every graph, if the user has put any there."""
    return [config / "checks"] if config and any(config.glob("checks/**/*.rq")) else []


async def audit(
    graph: Graph,
    checks: Iterable[Path] = (),
    dismissals: Sequence[Dismissal] = (),
    baseline: Mapping[str, set[str]] = {},
    on_progress: Callable[[Progress], None] = lambda progress: None,
    decisions: Mapping[frozenset[str], str] = {},
) -> Audit:
    """`checks` are .rq files, or folders of them. `graph` has its whole summary.

    `decisions` are the curator's verdicts on likely duplicates.
    """
    custom = read_checks(checks, graph.prefixes, (check.code for check in CHECKS))
    graph = graph.scanning()
    shared = AuditContext(graph, scans=not (graph.source.is_remote or await graph.source.is_small()))
    findings, dismissed, known = list[AuditFinding](), list[AuditFinding](), 0
    try:
        outcomes = [_as_decided(one, decisions) for one in await _outcomes(custom, shared, on_progress)]
        for outcome in outcomes:
            by_reason = _by_reason(outcome, dismissals, baseline.get(outcome.check.code, set()))
            known += len(outcome.offenders) - sum(map(len, by_reason.values()))
            if accepted := await without_stray_fixes(by_reason.pop("", []), _context_of(outcome, shared)):
                findings.append(_finding(outcome, accepted, "", graph))
            dismissed += (_finding(outcome, cases, reason, graph) for reason, cases in by_reason.items())
    finally:
        on_progress(Progress("checking", is_over=True))
        await shared.close()
    findings.sort(key=groups.usefulness)
    return Audit(
        findings,
        dismissed,
        known,
        {
            one.check.code: sorted(set(map(offender_fingerprint, one.offenders)))
            for one in outcomes
            if one.offenders
        },
        bool(graph.summary.graphs),
        OWL + "annotatedSource" in shared.counts,
        source=graph.source.name,
        labels=graph.summary.labels() | await labels_for(graph, _mentioned([*findings, *dismissed], graph)),
        prefixes=graph.prefixes.namespaces,
        gaps=_gaps(outcomes, graph),
    )


async def _outcomes(
    custom: Sequence[CustomCheck], shared: AuditContext, on_progress: Callable[[Progress], None]
) -> list[_Outcome]:
    """Of every check. The built-in ones are not run again on files that have not changed."""
    source, summary = shared.graph.source, shared.summary
    limits = [part.limits for part in source.parts]
    kept = Kept(
        source,
        "audit",
        source.languages,
        limits,
        summary.naming,
        summary.typing,
        shared.graph.prefixes.namespaces,
    )
    earlier = await kept.read(dict[str, _Found]) or {}
    found = {check.code: _Outcome(check, *earlier[check.code]) for check in CHECKS if check.code in earlier}
    for outcome in await _all_of(
        [one for one in (*CHECKS, *custom) if one.code not in found], shared, on_progress
    ):
        context = _context_of(outcome, shared)
        offenders = await groups.with_classes(await with_owners(outcome.offenders, context), Scan(context))
        found[outcome.check.code] = outcome._replace(offenders=offenders)
    lasting = {check.code: found[check.code][1:] for check in CHECKS if _is_lasting(found[check.code])}
    if lasting.keys() != earlier.keys():
        await kept.write(lasting)
    return [found[check.code] for check in (*CHECKS, *custom)]


def _is_lasting(outcome: _Outcome) -> bool:
    """A store in memory gives its blank nodes new labels each time that it is loaded."""
    terms = (term for one in outcome.offenders for term in (one.subject, one.value, one.other) if term)
    has_labels = outcome.is_from_store and any(term.kind in ("bnode", "triple") for term in terms)
    return not (outcome.error or has_labels)


def _as_decided(outcome: _Outcome, decisions: Mapping[frozenset[str], str]) -> _Outcome:
    """Without the pairs that a curator has told apart."""
    if outcome.check is not duplicates.near_duplicate_entities:
        return outcome
    offenders = [
        one
        for one in outcome.offenders
        if not one.other or decisions.get(frozenset((one.subject.value, one.other.value))) != "different"
    ]
    return outcome._replace(offenders=offenders)


def _by_reason(
    outcome: _Outcome, dismissals: Sequence[Dismissal], old: set[str]
) -> dict[str, list[Offender]]:
    """The offenders by why they were dismissed, or under "". Those of the baseline `old` are left out."""
    reason_for = reason_finder(dismissals, outcome.check.code)
    found: dict[str, list[Offender]] = {}
    for offender in outcome.offenders:
        reason = reason_for(_named(offender), offender)
        if reason or not old or old.isdisjoint((offender_fingerprint(offender), _named(offender))):
            found.setdefault(reason, []).append(offender)
    return found


async def _all_of(
    checks: Sequence[Check | CustomCheck], shared: AuditContext, on_progress: Callable[[Progress], None]
) -> list[_Outcome]:
    outcomes: dict[str, _Outcome] = {}
    waiting = list(reversed(checks))

    async def work() -> None:
        while waiting:
            check = waiting.pop()
            on_progress(Progress("checking", len(outcomes) / len(checks)))
            outcomes[check.code] = await _guarded(check, shared)

    workers = [asyncio.create_task(work()) for _ in range(_AT_ONCE)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.wait(workers)
    return [outcomes[check.code] for check in checks]


def _context_of(outcome: _Outcome, shared: AuditContext) -> AuditContext:
    """The one that knows the outcome's blank nodes."""
    return shared.on_store if outcome.is_from_store else shared


async def _guarded(check: Check | CustomCheck, shared: AuditContext) -> _Outcome:
    try:
        if isinstance(check, CustomCheck):
            return await _run_custom(check, shared.on_store)
        with suppress(NeedsStore):
            return (await _run(check, shared))._replace(is_from_store=shared is shared.on_store)
        return await _run(check, shared.on_store)
    except SourceUnreachable:
        raise
    except (SourceError, BadInput) as error:
        if isinstance(check, CustomCheck) and isinstance(error, BadInput):
            raise BadInput(f"{check.path}: {error}") from None
        if isinstance(error, BadInput) and not isinstance(error, OverBudget):
            return _Outcome(check, error=_REFUSED)  # Its line and its advice are about a query of ours.
        return _Outcome(check, error=str(error))


async def _run(check: Check, shared: AuditContext) -> _Outcome:
    scan, offenders, fruitful = Scan(shared), list[Offender](), list[Clause]()
    for clause in await check.clauses(scan):
        found = await _matches(scan, clause) if clause.found is None else clause.found
        offenders += map(clause.with_fix, found) if clause.with_fix else found
        if found:
            fruitful.append(clause)
    patterns = [clause.pattern for clause in fruitful]
    body = (
        "\nUNION\n".join(f"{{\n{indent(p, '  ')}\n}}" for p in patterns)
        if len(patterns) > 1
        else "".join(patterns)
    )
    query = f"SELECT DISTINCT {_columns(fruitful)} WHERE {{\n{indent(body, '  ')}\n}}"
    return _Outcome(
        check, groups.rarest_first(offenders), with_declarations(query, scan.prefixes), scan.partial
    )


async def _matches(scan: Scan, clause: Clause) -> list[Offender]:
    rows = await scan.select(_columns([clause]), clause.pattern)
    return [
        Offender(r["s"], r.get("p"), r.get("value"), clause.note, r.get("other")) for r in rows if "s" in r
    ]


def _columns(clauses: Sequence[Clause]) -> str:
    words = {word.strip("(),.") for clause in clauses for word in clause.pattern.split()}
    return " ".join(f"?{name}" for name in _VARIABLES if f"?{name}" in words)


async def _run_custom(check: CustomCheck, shared: AuditContext) -> _Outcome:
    result = await shared.run(check.query)
    subject = next((name for name in (*_SUBJECT_COLUMNS, *result.columns) if name in result.columns), "")
    predicate = next((name for name in _PROPERTY_COLUMNS if name in result.columns and name != subject), "")

    def offender(row: Record) -> Offender:
        first = row.pop(subject, None) or Term("bnode", "")
        link, (value, *more) = row.pop(predicate, None), [*row.values()] or [None]  # type: ignore[list-item]
        return Offender(first, link, value, one_line(", ".join(term.value for term in more)))

    offenders = groups.rarest_first(map(offender, result.records()))
    # A row on which a filter is an error is dropped, just as a sound one is.
    warnings = await quick_warnings(shared.graph, check.query, result)
    faults = " ".join(warning.message for warning in warnings if warning.code not in _HARMLESS)
    return _Outcome(check, offenders, check.query, result.partial, faults)


def _named(offender: Offender) -> str:
    return offender.subject.value if offender.subject.is_iri else offender.owner


def _finding(outcome: _Outcome, offenders: list[Offender], reason: str, graph: Graph) -> AuditFinding:
    check, count = outcome.check, len({offender.subject for offender in offenders})
    offenders, case_groups = groups.grouped(offenders)
    basis: Basis = "partial" if outcome.partial else "exact"
    blamed = (one.culprit or (one.property.value if one.property else "") for one in offenders)
    used = Counter(map(graph.prefixes.shorten, filter(None, blamed)))
    where = some_of([name for name, _ in used.most_common()], _MAX_NAMED)
    size = f"{show_count(count, basis)} {'resource' if count == 1 else 'resources'}"
    message = f"{check.title}: {size}" + (f" ({one_line(where)})" if where else "")
    examples = list(dict.fromkeys(filter(None, map(_named, offenders))))[:MAX_EXAMPLES]
    return AuditFinding(
        check.code,
        check.severity,
        message,
        count,
        basis,
        examples,
        check.why,
        outcome.query,
        offenders,
        reason=reason,
        groups=case_groups,
    )


def _mentioned(findings: Iterable[AuditFinding], graph: Graph) -> list[str]:
    most = MAX_EXAMPLES if graph.source.is_remote else KEPT_IN_GROUP
    return [
        name
        for finding in findings
        for one in finding.offenders[:most]
        for name in (_named(one), *(term.value for term in (one.value, one.other) if term and term.is_iri))
    ]


def _gaps(outcomes: list[_Outcome], graph: Graph) -> list[str]:
    failed: dict[str, list[str]] = {}
    for one in sorted(outcomes, key=lambda one: not one.error):  # The overview has room for the first.
        if one.error or one.partial:
            lead = (
                f"Not checked: {{}}. {one.error}"
                if one.error
                else f"Checked only in part: {{}} ({one.partial})."
            )
            failed.setdefault(lead, []).append(one.check.code)
    gaps = [text.replace("{}", ", ".join(codes), 1) for text, codes in failed.items()]
    summary = graph.summary
    if not summary.triples and summary.basis == "exact":
        gaps.append(
            "Nothing was checked: the graph is empty. Check the source, and which graphs are selected."
        )
    unsure = sum(
        e.properties is None or any(use.basis != "exact" for use in e.properties) for e in summary.classes
    )
    if unsure:
        gaps.append(
            f"The schema of {counted(unsure, 'class', 'classes')} is sampled or unread, so rare "
            "faults may be missed."
        )
    return [*gaps, *summary.notes, *summary.file_account.gaps, *old_copies(graph.source)]
