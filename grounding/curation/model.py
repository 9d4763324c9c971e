"""The results of an audit, a validation and a comparison. Sessions store them under these field names."""

import builtins
from collections import Counter
from collections.abc import Mapping
from typing import Literal

import msgspec
from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import Basis
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term

Severity = Literal["error", "warning", "hint"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "hint")
_LEVELS: dict[str, Severity] = {"Warning": "warning", "Info": "hint", "Debug": "hint", "Trace": "hint"}
MAX_EXAMPLES = 20
AUDITED_TRIPLES = 100_000
"""Files up to this size are audited for a schema or a card's page, without being asked."""
NONE = "none"
"""Names the group of cases that have no property, or no class."""
KEPT_IN_GROUP = 500
"""The most rows kept for each finding, shape or kind of change, in a session and on screen."""


class _Report(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: str
    labels: dict[str, str] = {}
    prefixes: dict[str, str] = {}
    gaps: list[str] = []
    """What was not checked, and why."""
    remarks: list[str] = []

    @property
    def partial(self) -> bool:
        return bool(self.gaps)


class Offender(msgspec.Struct, frozen=True, omit_defaults=True):
    """One case of a finding."""

    subject: Term
    property: Term | None = None
    value: Term | None = None
    note: str = ""
    other: Term | None = None
    """The term that `note` refers to, such as the other resource of a duplicate."""
    owner: str = ""
    """For a blank subject, the nearest IRI that leads to it."""
    fix: Literal["", "value", "property", "inverse", "remove"] = ""
    """`value` and `property` put `other` in that place, `inverse` adds the reverse link, `remove` deletes."""
    route: tuple[str, ...] | None = None
    """The properties by which a fix gets from `owner` to a blank subject. "" leads to an annotation."""
    file: str | None = None
    line: int | None = None
    """Where the value stands, from 1; for what is missing, where the subject does. None on an endpoint."""
    node_print: str = ""
    """For a blank subject, a fingerprint by which it is found in the files, if one was taken."""
    id: str = ""
    """Names the case when its fix is chosen. Empty if no fix could change its triple."""
    culprit: str = ""
    """Where the fault is the use of a term, that term. It may be the property, the value or its datatype."""
    class_iri: str = ""
    """The subject's most specific class."""

    @builtins.property
    def group(self) -> tuple[str, str]:
        return self.property.value if self.property else NONE, self.class_iri or NONE


class CaseGroup(msgspec.Struct, frozen=True):
    """Those cases of a finding that have one property and one class. Either may be `NONE`."""

    property: str
    class_iri: str
    count: int


class Choices(msgspec.Struct, frozen=True, omit_defaults=True):
    """Which of an audit's fixes a curator takes, and the values that they typed."""

    verdicts: dict[str, bool] = {}
    """By a case's id, or by a check's code for its other cases."""
    takes_others: bool = True
    values: dict[str, Term] = {}
    """By a case's id."""

    def takes(self, code: str, case_id: str) -> bool:
        return self.verdicts.get(case_id, self.verdicts.get(code, self.takes_others))


class AuditFinding(msgspec.Struct, frozen=True, omit_defaults=True):
    """All the cases of one kind of fault."""

    code: str
    severity: Severity
    message: str
    count: int
    """The number of offending subjects."""
    basis: Basis
    examples: list[str]
    why: str
    query: str
    offenders: list[Offender]
    omitted: int = 0
    """Offenders that are left out of this copy."""
    reason: str = ""
    """Why a curator dismissed it."""
    groups: list[CaseGroup] = []
    """The largest first. Empty if it has few cases, or all are of one group."""


class Audit(_Report, frozen=True):
    findings: list[AuditFinding]
    dismissed: list[AuditFinding] = []
    known: int = 0
    """Offenders that are left out as the baseline has them."""
    fingerprints: dict[str, list[str]] = {}
    """Every offender's fingerprint, by finding code. A later audit takes them as its baseline."""
    has_graphs: bool = False
    has_axioms: bool = False
    graphs: list[str] = []
    """The named graphs that were audited, if the user chose some."""
    patch: bytes = b""
    """The fixes as a unified diff of the files, if it was asked for."""
    left_out: list[str] = []
    """The fixes that are not in that patch, each with the reason."""
    patch_folder: str = ""
    """Where the patch is to be applied."""

    def fails(self, level: Severity) -> bool:
        return any(SEVERITIES.index(found.severity) <= SEVERITIES.index(level) for found in self.findings)

    def bounded(self) -> "Audit":
        def cut(found: AuditFinding) -> AuditFinding:
            more = max(len(found.offenders) - KEPT_IN_GROUP, 0)
            return replace(found, offenders=found.offenders[:KEPT_IN_GROUP], omitted=found.omitted + more)

        findings, dismissed = list(map(cut, self.findings)), list(map(cut, self.dismissed))
        small = replace(self, findings=findings, dismissed=dismissed, fingerprints={})
        return replace(small, patch=b"", left_out=[], patch_folder="")

    @property
    def diff(self) -> bytes:
        """The patch without the comments at its top. Empty if it changes nothing."""
        _, start, rest = self.patch.partition(b"\n--- ")
        return start[1:] + rest


class Violation(msgspec.Struct, frozen=True, omit_defaults=True):
    """A SHACL validation result, of any severity."""

    focus: str
    """An IRI, or else a term as N-Triples writes it."""
    path: str | None
    """An IRI, or else a SPARQL property path."""
    severity: str
    """`Violation`, `Warning`, `Info`, or the IRI of another."""
    message: str
    shape: str
    """The nearest shape that has an IRI; empty if none has."""
    constraint: str
    """Such as `minCount`."""
    node: Term
    """The focus node."""
    value: Term | None = None
    owner: str = ""
    """For a blank focus node, the nearest IRI that leads to it."""
    details: list["Violation"] = []
    """Why the value does not fit the shapes of an sh:node, sh:and, sh:or or sh:xone."""
    file: str | None = None
    line: int | None = None
    node_print: str = ""
    """These three are as for an `Offender`."""

    @property
    def level(self) -> Severity:
        return _LEVELS.get(self.severity, "error")


class Validation(_Report, frozen=True):
    conforms: bool
    results: list[Violation]
    shapes: str
    """The name of the file or source that the shapes came from."""
    counts: dict[str, int] = {}
    """The number of results for each shape."""
    turtle: str = ""
    """The W3C validation report, if it was asked for."""

    def fails(self, level: Severity) -> bool:
        return any(SEVERITIES.index(result.level) <= SEVERITIES.index(level) for result in self.results)

    def bounded(self) -> "Validation":
        seen = Counter[str]()
        kept = [result for result in self.results if _has_room(seen, result.shape)]
        return replace(self, results=kept, turtle="")


ChangeKind = Literal["added", "removed", "renamed", "deprecated", "relabelled", "moved", "value", "reordered"]
BulkAction = Literal["gained", "lost", "changed", "retagged"]


class Difference(msgspec.Struct, frozen=True, omit_defaults=True):
    """A value that came, went or was replaced. A blank node is spelt out in several parts."""

    property: str
    old: list[Part] = []
    new: list[Part] = []
    graph: str = ""
    kind: ChangeKind = "value"


class EntityChange(msgspec.Struct, frozen=True, omit_defaults=True):
    iri: str
    """Starts with `_:` for a blank node that nothing leads to."""
    label: str
    change: Literal["added", "removed", "changed"]
    kinds: list[ChangeKind]
    """The most important first."""
    classes: list[str] = []
    """The entity's classes, if it was added or removed."""
    differences: list[Difference] = []
    omitted: int = 0
    """The number of differences that were left out, past the limit."""
    old_iri: str = ""
    """The IRI that it had, if it was renamed."""

    @property
    def listed_under(self) -> list[ChangeKind]:
        """Its values are listed apart only if no weightier kind of change shows them."""
        return [kind for kind in self.kinds if kind != "value" or self.kinds[0] == "value"]


class TermCount(msgspec.Struct, frozen=True):
    """A class's instances, or a property's triples, in each version."""

    iri: str
    old: int
    new: int


class NamespaceMove(msgspec.Struct, frozen=True):
    old: str
    new: str
    terms: int
    """How many have the same name in the new namespace, and are no longer in the old one."""


class BulkChange(msgspec.Struct, frozen=True):
    """One change that many entities share."""

    action: BulkAction
    difference: Difference
    """It has values only if all have the same. If they are `retagged`, these are the tags or datatypes."""
    count: int
    entities: list[EntityChange]
    class_iri: str = ""
    """A class that they all have."""
    language: str = ""
    is_name: bool = False


class Notes(msgspec.Struct, frozen=True):
    """A comparison for a reader. The last lists leave out what a renaming or a bulk change explains."""

    moves: list[NamespaceMove]
    bulk: list[BulkChange]
    entities: list[EntityChange]
    classes: list[TermCount]
    properties: list[TermCount]
    counts: dict[ChangeKind, int]


class GraphDiff(_Report, frozen=True):
    """The differences between two versions of a graph. `old` and `source` name the old and the new one."""

    old: str
    added: int
    removed: int
    """The numbers of triples that were added and removed."""
    entities: list[EntityChange] = []
    classes: list[TermCount] = []
    properties: list[TermCount] = []
    counts: dict[ChangeKind, int] = {}
    """The number of entities for each kind of change. One entity can count under several."""
    patch: str = ""
    """The RDF Patch, if it was asked for."""
    why_no_patch: str = ""
    """Why a patch that was asked for would not apply."""
    namespace: str = ""
    """The prefix or IRI that the comparison was kept to, if any."""
    notes: Notes | None = None
    """The same changes in brief, if something was renamed or changed in bulk."""

    def checked_patch(self) -> str:
        if self.why_no_patch:
            raise BadInput(f"No RDF Patch would apply: {self.why_no_patch}")
        return self.patch

    @property
    def differs(self) -> bool:
        return bool(self.added or self.removed)

    def bounded(self) -> "GraphDiff":
        notes = self.notes
        if notes:
            bulk = [replace(change, entities=change.entities[:KEPT_IN_GROUP]) for change in notes.bulk]
            notes = replace(notes, bulk=bulk, entities=_first_of_each_kind(notes.entities))
        return replace(self, entities=_first_of_each_kind(self.entities), notes=notes, patch="")


def _first_of_each_kind(entities: list[EntityChange]) -> list[EntityChange]:
    seen = Counter[str]()
    return [one for one in entities if any([_has_room(seen, kind) for kind in one.listed_under])]  # noqa: C419


def _has_room(seen: Counter[str], group: str) -> bool:
    seen[group] += 1
    return seen[group] <= KEPT_IN_GROUP


Verdict = Literal["", "same", "different"]
VERDICTS: tuple[Verdict, ...] = ("", "same", "different")


class PairedFact(msgspec.Struct, frozen=True):
    """One property's values on each side of a pair. A long list is cut short."""

    property: str
    left: list[Term]
    right: list[Term]
    shared: list[Term]
    """Those listed that both have."""
    counts: tuple[int, int]

    @builtins.property
    def mark(self) -> str:
        """= the same; ≠ they differ; + one has more; ? blank nodes, which are not compared."""
        left, right = ([v for v in side if v not in self.shared] for side in (self.left, self.right))
        if not (left and right):
            return "+" if left or right else "="
        return "?" if all(value.kind == "bnode" for value in (*left, *right)) else "≠"


class Pair(msgspec.Struct, frozen=True, omit_defaults=True):
    """Two resources that may be one thing."""

    left: str
    right: str
    why: str
    is_likely: bool
    facts: list[PairedFact]
    uses: tuple[int, int]
    """The links that lead to each."""
    are_concepts: bool = False
    verdict: Verdict = ""

    @property
    def status(self) -> str:
        return self.verdict or ("likely" if self.is_likely else "possible")


class Duplicates(_Report, frozen=True):
    pairs: list[Pair]
    omitted: dict[str, int] = {}
    """The pairs that are left out of this copy, by status."""
    link: str = ""
    """The property that is to link those that are the same, if the user chose one."""

    def with_verdicts(self, verdicts: Mapping[tuple[str, str], Verdict]) -> "Duplicates":
        pairs = [replace(one, verdict=verdicts.get((one.left, one.right), one.verdict)) for one in self.pairs]
        return replace(self, pairs=pairs)

    def bounded(self) -> "Duplicates":
        seen, omitted, kept = Counter[str](), Counter(self.omitted), []
        for pair in self.pairs:
            if _has_room(seen, pair.verdict):
                kept.append(pair)
            else:
                omitted[pair.status] += 1
        return replace(self, pairs=kept, omitted=dict(omitted))


Report = Audit | Validation | GraphDiff | Duplicates
REPORT_KINDS: dict[str, type[Report]] = {
    "audit": Audit,
    "validate": Validation,
    "compare": GraphDiff,
    "duplicates": Duplicates,
}


def kind_of(report: Report) -> str:
    return next(name for name, kind in REPORT_KINDS.items() if isinstance(report, kind))


def for_record(report: Report) -> Report:
    """A copy that is small enough for a session, with only the labels that it still needs."""
    cut = report.bounded()
    words = set(msgspec.json.encode(replace(cut, labels={})).decode().split('"'))
    return replace(cut, labels={iri: label for iri, label in cut.labels.items() if iri in words})
