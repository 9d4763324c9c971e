"""The curator's tools: auditing a graph, validating it, and comparing it with an earlier version."""

from collections.abc import Sequence

from triplescope.agent.tools.base import DATABASE, BadCall, Parameter, Tool, ToolResult
from triplescope.agent.tools.context import LONGEST_PATCH, Context
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.audit import review
from triplescope.grounding.curation.duplicates.links import as_turtle
from triplescope.grounding.curation.model import REPORT_KINDS, SEVERITIES, Audit, Duplicates, Validation
from triplescope.grounding.curation.sheet import as_lines, sheet_of
from triplescope.grounding.lookup import resolve
from triplescope.grounding.model.paths import Node
from triplescope.grounding.model.terms import iri
from triplescope.grounding.paths.describe import Describer
from triplescope.grounding.paths.neighbours import expand
from triplescope.sessions.events import from_payload, to_payload

_ROWS = 8
_FIXES = 40
_PAIRS = 10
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


async def fixes(
    context: Context,
    database: str = "",
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    values: Sequence[str] = (),
    patch: bool = False,
) -> ToolResult:
    choices = {"only": list(only), "skip": list(skip), "values": review.value_pairs(values)}
    reply = await context.look_up("patch" if patch else "fixes", database=database, **choices) or {}
    if patch:
        return ToolResult(reply["text"], f"a patch; {reply['left_out']:,} left out")
    lines = list(review.as_lines(from_payload(reply, Audit), _FIXES))
    return ToolResult("\n".join(lines), lines[0].rpartition(": ")[2])


async def dismiss_finding(
    context: Context,
    code: str,
    reason: str = "",
    subject: str = "",
    property: str = "",
    class_name: str = "",
    restore: bool = False,
    database: str = "",
) -> ToolResult:
    fields = [code, "" if restore else reason, subject, property, class_name]
    await context.look_up("dismissal", database=database, fields=fields, restore=restore)
    done = "restored" if restore else "dismissed"
    return ToolResult(f"It is {done}. The database's card keeps this.", done)


async def duplicates(
    context: Context, class_name: str = "", turtle: bool = False, link: str = "", database: str = ""
) -> ToolResult:
    given = {"class_name": class_name, "link": link}
    reply = await context.look_up("report", kind="duplicates", database=database, given=given)
    report = from_payload(reply or {}, Duplicates)
    sheet = sheet_of(report)
    if turtle or link:
        if report.omitted.get("same"):
            raise BadInput("There are too many for a reply. Run `triplescope duplicates -o same.ttl`.")
        return ToolResult(as_turtle(report), sheet.headline)
    lines = [f"{sheet.title}: {sheet.headline}", *report.gaps]
    for pair in [pair for pair in report.pairs if not pair.verdict][:_PAIRS]:
        lines += ["", f"{pair.status}: {one_line(f'<{pair.left}> | <{pair.right}>: {pair.why}', 1_000)}"]
        for fact in pair.facts[:_FIXES]:
            sides = (fact.left,) if fact.mark == "=" else (fact.left, fact.right)
            values = " | ".join(", ".join(map(sheet.name, side)) or "nothing" for side in sides)
            lines.append(f"  {fact.mark} {sheet.name(iri(fact.property))}: {one_line(values, 600)}")
    return ToolResult("\n".join(lines), sheet.headline)


async def decide_duplicate(
    context: Context, left: str, right: str, verdict: str, database: str = ""
) -> ToolResult:
    if verdict not in ("same", "different", "undo"):
        raise BadCall("verdict must be one of: same, different, undo.")
    given = "" if verdict == "undo" else verdict
    await context.look_up("verdict", database=database, left=left, right=right, verdict=given)
    return ToolResult(f"The database's card now has the pair as {given or 'undecided'}.", verdict)


async def locate(context: Context, entity: str, database: str = "") -> ToolResult:
    graph = await context.graph_of(database)
    node = await expand(graph, iri(await resolve(graph, entity)))
    node = from_payload(await context.look_up("lines", database=database, node=to_payload(node)) or {}, Node)
    lines = Describer(graph.prefixes, node.labels).node(node, _FIXES, one_a_line=True)
    return ToolResult.listing("\n".join(lines), sum(group.count for group in node.groups), "link")


_CHOICES = (
    Parameter("only", "Take only these fixes: checks' codes, or cases' ids", False, "array"),
    Parameter("skip", "Leave out these fixes: codes or ids", False, "array"),
    Parameter("values", "Other values, each as ID=VALUE", False, "array"),
    Parameter("patch", "Give the fixes as a checked diff for git apply", False, "boolean"),
)
_SHAPES = Parameter("shapes", "SHACL as Turtle; or a database's name, or a file beside the graph")
_NODE = Parameter("node", "Check only this focus node", False)
_FAIL_ON = Parameter("fail_on", "error, warning or hint: the least severity that fails", False)
_OLD = Parameter("old", "A database's name, a file beside the graph, or a git revision of the graph")
_NAMESPACE = Parameter("namespace", "A prefix or an IRI, to compare only its terms", required=False)
_NEW = DATABASE._replace(aliases=("new", *DATABASE.aliases))
_CLASS = Parameter("class_name", "Only this class", False, aliases=("class",))
_DISMISSAL = (
    Parameter("code", "The finding's code"),
    Parameter("reason", "Why it is no fault", False),
    Parameter("subject", "Only this resource", False),
    Parameter("property", "Only this property", False),
    _CLASS,
    Parameter("restore", "Undo the dismissal", False, "boolean"),
)
_LINKS = (
    Parameter("turtle", "Give the pairs that are the same as Turtle", False, "boolean"),
    Parameter("link", "For Turtle: owl:sameAs or skos:exactMatch", False),
)
_VERDICT = (
    Parameter("left", "An IRI"),
    Parameter("right", "The other IRI"),
    Parameter("verdict", "same, different or undo"),
)
CHANGING = ("dismiss_finding", "decide_duplicate")
"""These write to the source's card."""
TOOLS = (
    Tool("audit", "List a database's likely faults, with examples.", (DATABASE,), audit, _MAX_CHARACTERS),
    Tool(
        "fixes",
        "List an audit's mechanical fixes as before and after, or give them as a patch. Changes no file.",
        (DATABASE, *_CHOICES),
        fixes,
        LONGEST_PATCH,
    ),
    Tool(
        "locate",
        "Give the file and line of each of an entity's triples.",
        (Parameter("entity", "Its IRI or exact name"), DATABASE),
        locate,
        _MAX_CHARACTERS,
    ),
    Tool(
        "dismiss_finding",
        "Record in the card that an audit's finding, or a group of its cases, is no fault.",
        (*_DISMISSAL, DATABASE),
        dismiss_finding,
    ),
    Tool(
        "duplicates",
        "List resources that may be one thing, side by side.",
        (_CLASS, *_LINKS, DATABASE),
        duplicates,
        LONGEST_PATCH,
    ),
    Tool(
        "decide_duplicate",
        "Record in the card whether two resources are one thing.",
        (*_VERDICT, DATABASE),
        decide_duplicate,
    ),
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
