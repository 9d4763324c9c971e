"""What the six panes show, as a fold over session events. Live work, resume and replay share it."""

from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from triplescope.agent.runs import AgentRun, add_to
from triplescope.grounding.curation.model import REPORT_KINDS, Audit, Choices, Duplicates, Report
from triplescope.grounding.doctor.model import Diagnosis
from triplescope.grounding.model.hits import Hits
from triplescope.grounding.model.overview import Overview
from triplescope.grounding.model.paths import Hop, Node, Routes, Value
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Plan, Result
from triplescope.grounding.model.spec import SourceSpec, Status
from triplescope.grounding.model.summary import ClassSummary, SourceLink, Summary
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.worker_messages import Progress
from triplescope.grounding.results.rows import Arrangement
from triplescope.grounding.schema.hierarchy import Links
from triplescope.grounding.tables.model import Page
from triplescope.sessions import events as ev
from triplescope.sessions.events import from_payload
from triplescope.sessions.log import new_events, unread
from triplescope.sessions.packing import packed

PANES = ("sources", "schema", "search", "query", "paths", "agent")
OVERVIEW = "overview"
"""It is drawn as a pane, in the space that those with nothing to show leave."""
PLACES = (OVERVIEW, *PANES)
"""In the order of their keys, from 0."""
WHOLE_GRAPH = ""
"""The key of `statuses` for the selected sources as one graph."""
LINKS_SECTION = "source links"
FINDINGS_SECTION = "findings"
_NO_NAMES: tuple[Prefixes, dict[str, str]] = (Prefixes(), {})


class Visit(msgspec.Struct, frozen=True):
    term: Term
    node: Node | None
    error: str
    via: list[Hop] = []
    """The links from the visit before; none if the trail starts here."""
    routes: Routes | None = None
    goal: str = ""
    """Set if this is a search for routes from `term`."""


class QueryRun(msgspec.Struct):
    text: str
    source: str
    running: bool = True
    result: Result | None = None
    error: str = ""
    cancelled: bool = False
    examining: bool = False
    diagnosis: Diagnosis | None = None
    arrangement: Arrangement = Arrangement()
    plan: Plan | None = None
    plan_error: str = ""
    counted: ev.RowsCounted | None = None
    unknown_host: str = ""
    """One that a SERVICE names, and that the user has yet to allow."""


class Tab(msgspec.Struct):
    name: str = ""
    path: str = ""
    text: str = ""
    query: QueryRun | None = None


class ServerStatus(msgspec.Struct):
    address: str = ""
    state: Literal["unknown", "ready", "absent", "failed"] = "unknown"
    detail: str = ""
    """The model's name, or what went wrong."""


class CurationState(msgspec.Struct):
    """What the app remembers of the latest report that it made, beyond the session's copy."""

    whole: Report | None = None
    inputs: list[SourceSpec] = []
    """Its shapes or its earlier version, which no export may replace."""
    work: tuple[str, Callable[[Any], Awaitable[Report]]] | None = None
    """What to say while it is made again, and how to make it."""
    row: str = ""
    pair: int = 0
    """Which of the duplicates is shown."""
    answers: dict[str, str] = {}
    """What the user last named, by the prompt's title."""


class TransientState(msgspec.Struct):
    """What is true only of this moment, and so is never recorded."""

    catalog: list[ev.SourceInfo] = []
    reading_schema: bool = False
    reading_overview: bool = False
    changed_files: list[str] = []
    """Those of the selected sources that have changed since they were read."""
    unfetched: list[str] = []
    """The URLs that the selected files name, and that need the user's consent."""
    needs_lenience: bool = False
    """Whether the selected files failed on a fault that lenient reading would get past."""
    progress: dict[str, Progress] = {}
    searching: bool = False
    opening: Term | None = None
    server: ServerStatus = msgspec.field(default_factory=ServerStatus)
    model_setup: Progress | None = None
    """How far the built-in model's download and start have come."""
    waiting_question: str = ""
    stream: dict[str, str] = {}
    benchmark: str = "questions.csv"
    agent: Literal["idle", "working", "pausing"] = "idle"
    questions: str = ""
    conditions: list[str] = msgspec.field(default_factory=lambda: ["default"])
    evaluation: object = None
    """What the next evaluation starts from, and the one that was last started."""
    curation: CurationState = msgspec.field(default_factory=CurationState)


class State(msgspec.Struct):
    selected: list[ev.SourceInfo] = []
    statuses: dict[str, Status] = {}
    summary: Summary | None = None
    schema_error: str = ""
    overview: Overview | None = None
    """Once the graph has been queried for it. Until then, the summary gives an outline."""
    file_links: list[SourceLink] | None = None
    prefixes: Prefixes = msgspec.field(default_factory=Prefixes)
    search_text: str = ""
    hits: Hits | None = None
    search_error: str = ""
    visits: list[Visit] = []
    position: int = -1
    ticks: dict[tuple[str, str, bool], None] = {}
    """In the order that they were set."""
    tabs: dict[int, Tab] = msgspec.field(default_factory=lambda: {1: Tab()})
    tab_number: int = 1
    labels: dict[str, str] = {}
    earlier_names: dict[str, tuple[Prefixes, dict[str, str]]] = {}
    """The prefixes and labels of sources that were selected before, whose rows may still be shown."""
    runs: dict[str, AgentRun] = {}
    marks: dict[str, ev.RunMarked] = {}
    """By run."""
    conversation_start: int = 0
    """How many runs came before the present conversation."""
    pinned: dict[str, None] = {}
    breakpoints: ev.Breakpoints = ev.Breakpoints()
    selected_step: ev.StepSelected | None = None
    step_tab: tuple[int, str] = (0, "")
    """The tab that shows the query of an answer or of a selected step, and that query."""
    hierarchies: dict[str, Links] = {}
    """By the property that each follows."""
    table: Page | None = None
    """The latest page of a class's instances."""
    report: Report | None = None
    """The latest audit, validation or comparison."""
    audit: Audit | None = None
    """The latest audit, whose findings the Schema pane lists."""
    fix_choices: Choices = Choices()
    patch: ev.PatchMade | None = None
    focus: str = ""
    arrangement: str = ""
    folds: dict[tuple[str, str], bool] = {}
    transient: TransientState = msgspec.field(default_factory=TransientState)

    @property
    def graph_name(self) -> str:
        return " + ".join(source.name for source in self.selected)

    @property
    def has_several_files(self) -> bool:
        """Whether several files and no endpoint are selected, so that they share one store."""
        return len(self.selected) > 1 and all(source.kind != "endpoint" for source in self.selected)

    @property
    def source_links(self) -> list[SourceLink] | None:
        """The links between the selected sources; None until they have been looked for."""
        if self.has_several_files:
            return self.file_links
        if self.summary and self.summary.source_links:
            return self.summary.source_links
        return None if self.transient.reading_schema else []

    @property
    def tab(self) -> Tab:
        return self.tabs[self.tab_number]

    @property
    def editor(self) -> str:
        return self.tab.text

    @property
    def query(self) -> QueryRun | None:
        return self.tab.query

    @property
    def visit(self) -> Visit | None:
        return self.visits[self.position] if self.visits else None

    @property
    def trail(self) -> list[Visit]:
        """The walk that led to the current node."""
        start = self.position
        while start > 0 and self.visits[start].via:
            start -= 1
        return self.visits[max(start, 0) : self.position + 1]

    @property
    def latest_run(self) -> AgentRun | None:
        return next(reversed(self.runs.values()), None)

    @property
    def open_run(self) -> AgentRun | None:
        return run if (run := self.latest_run) and not run.finished else None

    @property
    def paused_run(self) -> AgentRun | None:
        return run if (run := self.open_run) and run.paused and self.transient.agent == "idle" else None

    @property
    def next_run_name(self) -> str:
        return next(name for n in count(len(self.runs) + 1) if (name := str(n)) not in self.runs)

    @property
    def conversation(self) -> list[tuple[ev.RunStarted, ev.RunFinished | None]]:
        """The runs that the next question follows on from. A fork replaces its parent."""
        roots: dict[str, str] = {}
        latest = {}
        for place, run in enumerate(self.runs.values()):
            roots[run.name] = roots.get(run.fork.parent, run.name) if run.fork else run.name
            if place >= self.conversation_start:
                latest[roots[run.name]] = run.current, run.finished
        return list(latest.values())

    def copy(self) -> "State":
        """A copy that later events do not change."""
        return replace(
            self,
            statuses=dict(self.statuses),
            visits=list(self.visits),
            ticks=dict(self.ticks),
            tabs={n: replace(tab, query=tab.query and replace(tab.query)) for n, tab in self.tabs.items()},
            labels=dict(self.labels),
            earlier_names=dict(self.earlier_names),
            runs={name: run if run.finished else run.copy() for name, run in self.runs.items()},
            folds=dict(self.folds),
            transient=TransientState(),
        )

    def names_in(self, source: str) -> tuple[Prefixes, dict[str, str]]:
        """The prefixes and labels for rows that came from `source`."""
        if source == self.graph_name:
            return self.prefixes, self.labels
        return self.earlier_names.get(source, _NO_NAMES)

    def tab_for_agent(self) -> int:
        """The number of a tab for the agent's query, in which nothing of the user's would be lost."""
        number, shown = self.step_tab
        tab = self.tabs.get(number)
        if tab and tab.text == shown and not tab.path and not (tab.query and tab.query.running):
            return number
        return self.tab_number if not self.editor.strip() and not self.query else max(self.tabs) + 1

    def is_open(self, pane: str, key: str, default: bool = False) -> bool:
        return self.folds.get((pane, key), default)

    def show_summary(self, summary: Summary) -> None:
        if self.summary is None or summary.prefixes != self.summary.prefixes:
            self.prefixes = Prefixes(summary.prefixes)
        self.summary, self.schema_error, self.overview = summary, "", None

    def apply(self, event: ev.Event) -> str:
        """Applies an event, and gives the pane that it is about. Raises ValueError for a damaged one."""
        if isinstance(event, ev.RunEvent):
            add_to(self.runs, event, self.summary or Summary(), self.prefixes)
            return "agent"
        return (
            self._apply_to_graph(event)
            or self._apply_to_reading(event)
            or self._apply_to_paths(event)
            or self._apply_to_tabs(event)
            or self._apply_to_query(event)
            or self._apply_to_view(event)
            or self._apply_to_debugger(event)
        )

    def _apply_to_graph(self, event: ev.Event) -> str:
        match event:
            case ev.SourcesSelected():
                self.earlier_names[self.graph_name] = self.prefixes, self.labels
                self.selected = event.sources
                self.statuses.pop(WHOLE_GRAPH, None)
                self.summary, self.schema_error, self.hits, self.search_error = None, "", None, ""
                self.labels, self.pinned, self.file_links, self.report = {}, {}, None, None
                self.fix_choices, self.patch = Choices(), None
                self.hierarchies, self.table, self.audit, self.overview = {}, None, None, None
                return "sources"
            case ev.SourceChecked():
                self.statuses[event.name] = from_payload(event.status, Status)
                return "sources"
            case ev.SchemaRead():
                self.show_summary(from_payload(event.summary, Summary))
            case ev.ClassRead() if self.summary:
                self.summary = self.summary.with_class(from_payload(event.entry, ClassSummary))
            case ev.SourceLinksFound():
                self.file_links = [from_payload(link, SourceLink) for link in event.links]

            case ev.SchemaFailed():
                self.schema_error = event.error
            case ev.Searched():
                self.hits = from_payload(event.hits, Hits) if event.hits else None
                self.search_text, self.search_error = event.text, event.error
                return "search"
            case _:
                return ""
        return "schema"

    def _apply_to_reading(self, event: ev.Event) -> str:
        match event:
            case ev.HierarchyRead():
                links = from_payload(event.links, Links)
                if not all(0 <= n < len(links.nodes) for pair in (*links.pairs, links.tops) for n in pair):
                    raise ValueError("a link leads to no node")
                self.hierarchies = self.hierarchies | {event.property: links}
            case ev.OverviewRead():
                self.overview = from_payload(event.overview, Overview)
                return OVERVIEW
            case ev.TableShown():
                self.table = from_payload(event.table, Page)
            case ev.ReportMade() if event.kind in REPORT_KINDS:
                self.report = from_payload(event.report, REPORT_KINDS[event.kind])
                if isinstance(self.report, Audit):
                    self.audit = self.report
            case ev.PairDecided() if isinstance(self.report, Duplicates):
                self.report = self.report.with_verdicts({(event.left, event.right): event.verdict})
            case ev.FixesChosen():
                self.fix_choices, self.patch = from_payload(event.choices, Choices), None
            case ev.PatchMade():
                self.patch = event
            case _:
                return ""
        return "schema"

    def _apply_to_paths(self, event: ev.Event) -> str:
        match event:
            case ev.NodeOpened():
                node = from_payload(event.node, Node) if event.node else None
                via = [from_payload(hop, Hop) for hop in event.via]
                self._go_to(Visit(from_payload(event.term, Term), node, event.error, via))
            case ev.RoutesFound():
                routes = from_payload(event.routes, Routes) if event.routes else None
                self._go_to(Visit(iri(event.start), None, event.error, routes=routes, goal=event.end))
            case ev.Ticked() if event.is_on:
                self.ticks[event.node, event.property, event.incoming] = None
            case ev.Ticked():
                self.ticks.pop((event.node, event.property, event.incoming), None)
            case ev.LinksPaged() if self.visit and self.visit.node:
                self.visits[self.position] = replace(self.visit, node=_with_page(self.visit.node, event))
            case ev.LinesFound() if self.visit:
                self.visits[self.position] = replace(self.visit, node=from_payload(event.node, Node))
            case ev.HistoryMoved() if self.visits:
                self.position = max(0, min(self.position + event.steps, len(self.visits) - 1))
            case _:
                return ""
        return "paths"

    def _go_to(self, visit: Visit) -> None:
        self.position += 1
        self.visits[self.position :] = [visit]

    def _apply_to_tabs(self, event: ev.Event) -> str:
        match event:
            case ev.TabOpened():
                self.tabs.setdefault(event.tab, Tab())
                self.tab_number = event.tab
            case ev.TabNamed() if tab := self.tabs.get(event.tab):
                tab.name, tab.path = event.name, event.path
            case ev.TabClosed() if self.tabs.pop(event.tab, None):
                self.tabs = self.tabs or {event.tab: Tab()}
                if self.tab_number not in self.tabs:
                    self.tab_number = max((n for n in self.tabs if n < event.tab), default=min(self.tabs))
            case ev.EditorChanged() if tab := self.tabs.get(event.tab):
                tab.text = event.text
            case ev.QueryStarted() if tab := self.tabs.get(event.tab):
                tab.query = QueryRun(event.text, self.graph_name)
            case ev.RowsCounted() if (tab := self.tabs.get(event.tab)) and tab.query:
                tab.query.counted = event
            case ev.AnswerShown() if (run := self.runs.get(event.run)) and run.finished:
                text = run.finished.sparql
                query = QueryRun(text, run.current.source, False, run.result)
                query.plan = run.result.plan if run.result else None
                self.tabs[event.tab] = Tab(f"answer {run.name}", text=text, query=query)
                self.step_tab = event.tab, text
                self.tab_number = self.tab_number if event.in_background else event.tab
            case ev.LabelsRead() if event.source not in ("", self.graph_name):
                prefixes, labels = self.names_in(event.source)
                self.earlier_names[event.source] = prefixes, labels | event.labels
            case ev.LabelsRead():
                self.labels |= event.labels
            case _:
                return ""
        return "query"

    def _apply_to_query(self, event: ev.Event) -> str:
        if not isinstance(event, ev.QueryFinished | ev.QueryDiagnosed | ev.QueryPlanned | ev.ResultArranged):
            return ""
        match event, self.tabs.get(event.tab, Tab()).query:
            case ev.QueryFinished() as finished, QueryRun() as query:
                query.running, query.error, query.cancelled = False, finished.error, finished.cancelled
                query.result = from_payload(finished.result, Result) if finished.result else None
                query.plan = query.result.plan if query.result else None
            case ev.QueryPlanned() as planned, QueryRun() as query:
                query.plan = from_payload(planned.plan, Plan) if planned.plan else None
                query.plan_error = planned.error
            case ev.QueryDiagnosed() as diagnosed, QueryRun() as query:
                diagnosis = from_payload(diagnosed.diagnosis, Diagnosis)
                query.diagnosis = diagnosis if diagnosis.findings else None
            case ev.ResultArranged() as arranged, QueryRun() as query:
                query.arrangement = from_payload(arranged.arrangement, Arrangement)
        return "query"

    def _apply_to_view(self, event: ev.Event) -> str:
        if isinstance(event, ev.PaneFocused) and event.pane in PLACES:
            self.focus = event.pane
        elif isinstance(event, ev.LayoutChosen):
            self.arrangement = event.arrangement
        elif isinstance(event, ev.Folded) and event.pane in PANES:
            self.folds[event.pane, event.key] = event.is_open
            return event.pane
        elif isinstance(event, ev.Pinned):
            self.pinned = {iri: None for iri in (*self.pinned, event.iri) if event.is_on or iri != event.iri}
            return "agent"
        elif isinstance(event, ev.ConversationReset):
            self.conversation_start, self.pinned = len(self.runs), {}
            return "agent"
        return ""

    def _apply_to_debugger(self, event: ev.Event) -> str:
        if isinstance(event, ev.Breakpoints):
            self.breakpoints = event
        elif isinstance(event, ev.RunMarked):
            self.marks = {
                run: mark for run, mark in (self.marks | {event.run: event}).items() if mark.verdict
            }
        elif isinstance(event, ev.StepSelected) and (run := self.runs.get(event.run)):
            self._show_step(run, event)
        else:
            return ""
        return "agent"

    def _show_step(self, run: AgentRun, event: ev.StepSelected) -> None:
        if event.hits:
            self.hits = from_payload(event.hits, Hits)
            self.search_text, self.search_error = self.hits.text, ""
        if event.node:
            node = from_payload(event.node, Node)
            self._go_to(Visit(node.term, node, ""))
        if event.class_iri:
            self.folds["schema", event.class_iri] = True
        if event.tab and (step := run.step(event.step)):
            reply, query = step.query_reply, None
            if step.outcome:
                result = from_payload(reply.result, Result) if reply and reply.result else None
                query = QueryRun(event.query, run.current.source, False, result, "" if result else step.shown)
                query.plan = result.plan if result else None
            self.tabs[event.tab] = Tab(f"step {event.step}", text=event.query, query=query)
            self.tab_number, self.step_tab = event.tab, (event.tab, event.query)
        self.selected_step = event


def _with_page(node: Node, page: ev.LinksPaged) -> Node:
    more = [from_payload(value, Value) for value in page.values]
    groups = [
        replace(group, values=[*group.values, *more], next_offset=page.next_offset)
        if (group.property, group.incoming) == (page.property, page.incoming)
        else group
        for group in node.groups
    ]
    return replace(node, groups=groups, labels=node.labels | page.labels)


def fold(events: list[ev.Event]) -> tuple[State, list[ev.Event]]:
    """The state after `events`, and those of them that are sound."""
    state = State()
    return state, [event for event in events if applied(state, event) is not None]


def resume(path: Path) -> tuple[State, list[str]]:
    """The state at the end of a session, and warnings about its file. Memory holds one event at a time."""
    state, session = State(), unread(path)
    for event in new_events(session):
        applied(state, packed(event))
    return state, session.warnings


def applied(state: State, event: ev.Event) -> str | None:
    """Applies an event, and gives the pane that it is about; None if the event is damaged."""
    try:
        return state.apply(event)
    except (ValueError, RecursionError):
        return None
