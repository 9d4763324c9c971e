"""An audit's most serious findings, for the overview."""

from msgspec.structs import replace

from triplescope.grounding.common.text import counted
from triplescope.grounding.curation.model import AUDITED_TRIPLES, SEVERITIES, Audit
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.overview import Fault, Overview

_SHOWN = 3


def is_quick_to_audit(graph: Graph) -> bool:
    """Whether to audit it unasked. That would be hundreds of queries to an endpoint."""
    return not graph.source.is_remote and graph.summary.triples <= AUDITED_TRIPLES


def with_findings(overview: Overview, audit: Audit) -> Overview:
    ranked = sorted(audit.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    faults = [Fault(each.code, each.severity, each.message, each.query) for each in ranked[:_SHOWN]]
    notes = list(overview.notes)
    if gaps := [gap for gap in audit.gaps if gap not in notes]:
        notes.append(f"The audit has {counted(len(gaps), 'gap')}. {gaps[0]}" if gaps[1:] else gaps[0])
    notes = list(dict.fromkeys(notes))
    return replace(
        overview, findings=faults, finding_count=len(ranked), notes=notes, has_gaps=bool(audit.gaps)
    )
