"""The search for the smallest set of remedies after which the query finds something."""

import heapq
from dataclasses import dataclass, field
from itertools import count

from triplescope.grounding.doctor.entities import entity_faults
from triplescope.grounding.doctor.graphs import graph_faults
from triplescope.grounding.doctor.literals import literal_faults
from triplescope.grounding.doctor.misleading_rows import unbound_faults
from triplescope.grounding.doctor.model import CERTAIN, Diagnostic, Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.structure import structure_faults
from triplescope.grounding.doctor.syntax import syntax_fault
from triplescope.grounding.doctor.vocabulary import vocabulary_faults
from triplescope.grounding.model.results import Result, found_nothing
from triplescope.grounding.sparql.tree import edited

MAX_REMEDIES = 8
MAX_GUESSES = 3
_MAX_VERSIONS = 60
# Each finds faults that only make sense once those before it are mended.
_EXAMINATIONS = (
    graph_faults,
    vocabulary_faults,
    entity_faults,
    unbound_faults,
    structure_faults,
    literal_faults,
)


@dataclass
class Candidate:
    patient: QueryContext
    applied: list[tuple[Diagnostic, Fix]] = field(default_factory=list)
    """With each fault's offset in the original text."""
    left: list[Diagnostic] = field(default_factory=list)
    """Likewise; those that have no remedy."""
    result: Result | None = None

    @property
    def cost(self) -> float:
        return sum(remedy.cost for _, remedy in self.applied)

    @property
    def is_certain(self) -> bool:
        return all(remedy.cost < CERTAIN for _, remedy in self.applied)

    def original_offset(self, offset: int) -> int:
        for _, remedy in reversed(self.applied):
            shift = 0
            for edit in sorted(set(remedy.edits)):
                if offset < edit.start + shift:
                    break
                grown = len(edit.text) - (edit.end - edit.start)
                shift += grown if offset >= edit.end + shift + grown else offset - edit.start - shift
            offset -= shift
        return offset

    def located(self, fault: Diagnostic) -> Diagnostic:
        return fault._replace(offset=self.original_offset(fault.offset))

    def after(self, fault: Diagnostic, remedy: Fix) -> "Candidate":
        patient = QueryContext(edited(self.patient.text, remedy.edits), self.patient.prober)
        return Candidate(patient, [*self.applied, (self.located(fault), remedy)])


async def faults_of(patient: QueryContext, *, with_data: bool) -> list[Diagnostic]:
    """Up to and including the first that has a remedy."""
    if fault := syntax_fault(patient):
        return [fault]
    faults: list[Diagnostic] = []
    for examine in _EXAMINATIONS if with_data else ():
        for fault in await examine(patient):
            faults.append(fault)
            if fault.remedies:
                return faults
    return faults


async def best_candidate(patient: QueryContext, *, with_data: bool) -> Candidate:
    """One that finds something; or else the furthest that certain remedies alone lead."""
    order = count()
    waiting = [(0.0, next(order), fallback := Candidate(patient))]
    seen = {patient.text}
    for _ in range(_MAX_VERSIONS):
        if not waiting:
            break
        version = heapq.heappop(waiting)[2]
        faults = await faults_of(version.patient, with_data=with_data)
        version.left = [version.located(fault) for fault in faults]
        if version.is_certain and len(version.applied) > len(fallback.applied):
            fallback = version
        if faults and faults[-1].remedies:
            guesses = sum(remedy.cost >= CERTAIN for _, remedy in version.applied)
            for remedy in faults[-1].remedies if len(version.applied) < MAX_REMEDIES else ():
                changed = version.after(faults[-1], remedy)
                if changed.patient.text not in seen and guesses + (remedy.cost >= CERTAIN) <= MAX_GUESSES:
                    seen.add(changed.patient.text)
                    heapq.heappush(waiting, (changed.cost, next(order), changed))
        elif version.applied and with_data and not version.patient.parsed.errors:
            version.result = await patient.prober.ask(version.patient.text, is_whole=True)
            # False is an answer, and for a question with no fault left, as good as any.
            if version.result and (
                not found_nothing(version.result) or (version.result.kind == "boolean" and not faults)
            ):
                return version
    return fallback
