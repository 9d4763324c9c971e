"""Which of the doctor's findings on a query that ran are worth a warning about its rows."""

from triplescope.grounding.doctor.model import Diagnosis, Finding
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.results import Result
from triplescope.grounding.results.rows import fingerprint
from triplescope.grounding.sparql.lexer import column_of, line_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Edit, Parsed, edited


async def doubts_about(graph: Graph, sparql: str, result: Result, diagnosis: Diagnosis) -> tuple[str, ...]:
    """The source has run the query, so its syntax is not in doubt, even if it is not the standard's."""
    parsed = parse(sparql)
    of_syntax = {problem.code for problem in parsed.problems}
    findings = [f for f in diagnosis.findings if f.severity != "hint" and f.code not in of_syntax]
    return tuple([f.message for f in findings if not await _is_harmless(graph, parsed, result, f)])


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
