"""The curator's tools: auditing a graph, validating it, and comparing it with an earlier version."""

from triplescope.agent.tools.base import DATABASE, BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import Context
from triplescope.grounding.curation.model import REPORT_KINDS, SEVERITIES, Audit, Validation
from triplescope.grounding.curation.sheet import as_lines, sheet_of
from triplescope.sessions.events import from_payload

_ROWS = 8
_LONGEST_QUERY = 1_500
_MAX_CHARACTERS = 20_000


async def _report(context: Context, kind: str, database: str, fail_on: str = "", **given: str) -> ToolResult:
    reply = await context.look_up("report", kind=kind, database=database, given=given)
    report = from_payload(reply or {}, REPORT_KINDS[kind])
    sheet = sheet_of(report)
    lines = [*as_lines(sheet, _ROWS), *report.remarks]
    if isinstance(report, Validation) and fail_on in SEVERITIES:
        verdict = "fails" if report.fails(fail_on) else "is undecided" if report.partial else "passes"
        lines.insert(1, f"At the level {fail_on}, it {verdict}.")
    for found in report.findings if isinstance(report, Audit) else ():
        if len(found.offenders) > _ROWS and len(found.query) < _LONGEST_QUERY:
            lines += ["", f"This lists all of {found.code}:", found.query]
    return ToolResult("\n".join(lines), sheet.headline)


async def audit(context: Context, database: str = "") -> ToolResult:
    return await _report(context, "audit", database)


async def validate(
    context: Context, shapes: str, database: str = "", node: str = "", fail_on: str = ""
) -> ToolResult:
    if fail_on not in ("", *SEVERITIES):
        raise BadCall(f"fail_on must be one of: {', '.join(SEVERITIES)}.")
    given = {"node": node} if node else {}
    return await _report(context, "validate", database, fail_on, shapes=shapes, **given)


async def compare(context: Context, old: str, database: str = "", namespace: str = "") -> ToolResult:
    # Earlier sessions recorded the look-up with no namespace.
    given = {"old": old, "namespace": namespace} if namespace else {"old": old}
    return await _report(context, "compare", database, **given)


_SHAPES = Parameter("shapes", "SHACL as Turtle; or a database's name, or a file beside the graph")
_NODE = Parameter("node", "Check only this focus node", False)
_FAIL_ON = Parameter("fail_on", "error, warning or hint: the least severity that fails", False)
_OLD = Parameter("old", "A database's name, a file beside the graph, or a git revision of the graph")
_NAMESPACE = Parameter("namespace", "A prefix or an IRI, to compare only its terms", required=False)
_NEW = DATABASE._replace(aliases=("new", *DATABASE.aliases))
TOOLS = (
    Tool("audit", "List a database's likely faults, with examples.", (DATABASE,), audit, _MAX_CHARACTERS),
    Tool(
        "validate",
        "Check a database against SHACL shapes.",
        (_SHAPES, DATABASE, _NODE, _FAIL_ON),
        validate,
        _MAX_CHARACTERS,
    ),
    Tool(
        "compare",
        "Show what changed since an earlier version.",
        (_OLD, _NEW, _NAMESPACE),
        compare,
        _MAX_CHARACTERS,
    ),
)
