"""The events of the user's own work: sources, panes, tabs and notes."""

from typing import Literal

from triplescope.sessions.events.base import Event, Payload, SourceInfo


class SourcesSelected(Event, frozen=True, tag="sources_selected"):
    sources: list[SourceInfo]


class SourceChecked(Event, frozen=True, tag="source_checked"):
    name: str
    """Empty for the selected sources as one graph."""
    status: Payload


class SchemaRead(Event, frozen=True, tag="schema_read"):
    summary: Payload


class ClassRead(Event, frozen=True, tag="class_read"):
    entry: Payload


class SourceLinksFound(Event, frozen=True, tag="source_links_found"):
    """The links between the selected files. With an endpoint selected, the summary holds them instead."""

    links: list[Payload]


class SchemaFailed(Event, frozen=True, tag="schema_failed"):
    error: str


class HierarchyRead(Event, frozen=True, tag="hierarchy_read"):
    property: str
    links: Payload


class OverviewRead(Event, frozen=True, tag="overview_read"):
    overview: Payload


class TableShown(Event, frozen=True, tag="table_shown"):
    table: Payload


class ReportMade(Event, frozen=True, tag="report_made"):
    kind: str
    """`audit`, `validate`, `compare` or `duplicates`."""
    report: Payload


class PairDecided(Event, frozen=True, tag="pair_decided"):
    left: str
    right: str
    verdict: Literal["", "same", "different"]
    """Empty if it was taken back."""


class FixesChosen(Event, frozen=True, tag="fixes_chosen"):
    choices: Payload
    """All of them so far."""


class PatchMade(Event, frozen=True, tag="patch_made"):
    verdict: str
    text: str
    """The diff, or the start of a long one."""
    left_out: list[str] = []


class Searched(Event, frozen=True, tag="searched"):
    text: str
    hits: Payload | None = None
    error: str = ""


class NodeOpened(Event, frozen=True, tag="node_opened"):
    term: Payload
    node: Payload | None = None
    error: str = ""
    via: list[Payload] = []
    """The links that led to it from the node before; with none, the trail starts anew."""


class RoutesFound(Event, frozen=True, tag="routes_found"):
    start: str
    end: str
    routes: Payload | None = None
    error: str = ""


class Ticked(Event, frozen=True, tag="ticked"):
    """A property of a node or class, chosen for the path's query."""

    node: str
    property: str
    incoming: bool
    is_on: bool


class LinksPaged(Event, frozen=True, tag="links_paged"):
    property: str
    incoming: bool
    values: list[Payload]
    labels: dict[str, str]
    next_offset: int | None


class LinesFound(Event, frozen=True, tag="lines_found"):
    node: Payload
    """The open node, with the file and line of each link."""


class HistoryMoved(Event, frozen=True, tag="history_moved"):
    steps: int
    """Through the opened nodes: negative is back."""


class EditorChanged(Event, frozen=True, tag="editor_changed"):
    text: str
    tab: int = 1


class TabOpened(Event, frozen=True, tag="tab_opened"):
    """Shows the tab, making it if it is new."""

    tab: int


class TabNamed(Event, frozen=True, tag="tab_named"):
    tab: int
    name: str
    path: str = ""


class TabClosed(Event, frozen=True, tag="tab_closed"):
    tab: int


class QueryStarted(Event, frozen=True, tag="query_started"):
    text: str
    tab: int = 1


class QueryFinished(Event, frozen=True, tag="query_finished"):
    result: Payload | None = None
    error: str = ""
    cancelled: bool = False
    tab: int = 1


class ResultFingerprinted(Event, frozen=True, tag="result_fingerprinted"):
    """A digest of all the rows of a result whose copy in the session is cut. It comes once they are shown."""

    fingerprint: str
    tab: int = 1


class RowsCounted(Event, frozen=True, tag="rows_counted"):
    """How many rows a query that reached its LIMIT has without it."""

    total: int
    is_exact: bool
    """Otherwise the counting stopped there."""
    tab: int = 1


class QueryDiagnosed(Event, frozen=True, tag="query_diagnosed"):
    diagnosis: Payload
    tab: int = 1


class QueryPlanned(Event, frozen=True, tag="query_planned"):
    """A query's plan over the selected files. With an endpoint selected, the result holds it instead."""

    plan: Payload | None = None
    error: str = ""
    tab: int = 1


class ResultArranged(Event, frozen=True, tag="result_arranged"):
    arrangement: Payload
    tab: int = 1


class LabelsRead(Event, frozen=True, tag="labels_read"):
    labels: dict[str, str]
    source: str = ""
    """Whose they are, if that source is no longer selected."""


class PaneFocused(Event, frozen=True, tag="pane_focused"):
    pane: str


class LayoutChosen(Event, frozen=True, tag="layout_chosen"):
    arrangement: str


class AnswerShown(Event, frozen=True, tag="answer_shown"):
    """A run's final query and rows are put in a tab."""

    run: str
    tab: int
    in_background: bool = False


class Folded(Event, frozen=True, tag="folded"):
    pane: str
    key: str
    is_open: bool


class Pinned(Event, frozen=True, tag="pinned"):
    iri: str
    is_on: bool


class ConversationReset(Event, frozen=True, tag="conversation_reset"):
    """Later questions are not told of the runs or the pins before it."""


class Breakpoints(Event, frozen=True, tag="breakpoints"):
    on_every_step: bool = False
    on_error: bool = False
    on_empty: bool = False
    on_answer: bool = False
    tools: tuple[str, ...] = ()


class StepSelected(Event, frozen=True, tag="step_selected"):
    """The panes move to what an agent's step touched."""

    run: str
    step: int
    tab: int = 0
    """Where its query is shown; 0 if it has none."""
    query: str = ""
    class_iri: str = ""
    hits: Payload | None = None
    node: Payload | None = None


class Noted(Event, frozen=True, tag="noted"):
    """The user's note on a step. It replaces an earlier one; an empty note removes that."""

    text: str
    line: int = 0
    """The line of the file that it is about; 0 for the one before it."""


class Bookmarked(Event, frozen=True, tag="bookmarked"):
    is_on: bool
    line: int = 0


Verdict = Literal["right", "wrong", ""]


class RunMarked(Event, frozen=True, tag="run_marked"):
    """The user's verdict on a finished run. It replaces an earlier one; an empty verdict removes that."""

    run: str
    verdict: Verdict
    note: str = ""
    sparql: str = ""
    """The right query, for a run that was wrong."""
