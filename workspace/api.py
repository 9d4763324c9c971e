"""The Python API. To add an operation, write it in AsyncWorkspace, and name it in BlockingWorkspace."""

import asyncio
import functools
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from msgspec.structs import asdict

from triplescope.grounding.common.errors import BadInput, IsADump
from triplescope.grounding.curation.model import Audit, Duplicates, GraphDiff, Report, Validation
from triplescope.grounding.doctor.checked_query import CheckedResult
from triplescope.grounding.doctor.model import Diagnosis
from triplescope.grounding.model.hits import HitKind, Hits
from triplescope.grounding.model.overview import Overview
from triplescope.grounding.model.paths import Node
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.summary import Summary
from triplescope.grounding.model.terms import iri
from triplescope.workspace import settings
from triplescope.workspace.catalog import select
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

if TYPE_CHECKING:
    from triplescope.grounding.curation.service import Curator
    from triplescope.workspace.answer import Answer

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R", bound=Report)
_Path = str | os.PathLike[str]
_CLOSED = "This workspace is closed. Call triplescope.open again."


class TableResult(Result, frozen=True):
    """The rows of `instances`."""

    warnings: tuple[str, ...] = ()


class AsyncWorkspace:
    """What `async with triplescope.open(...)` gives."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._is_closed = workspace, False

    async def schema(self, *, refresh: bool = False) -> Summary:
        """The classes and properties, with counts. With `refresh`, an endpoint is read again."""
        return await self._call(lambda workspace: workspace.schema(refresh=refresh))

    async def overview(self, *, audit: bool | None = None) -> Overview:
        """What the graph is, as on the app's first screen. Unless `audit` is set, small files are audited."""
        from triplescope.workspace.overview import overview_of  # It loads the audit.

        return await self._call(lambda workspace: overview_of(workspace, audit=audit))

    async def search(
        self, text: str, *, kind: HitKind | None = None, class_name: str | None = None, limit: int = 30
    ) -> Hits:
        """Classes, properties and entities by name, best first."""
        return await self._call(lambda workspace: workspace.search(text, kind, class_name, limit))

    async def query(self, sparql: str) -> CheckedResult:
        """Runs a read-only query, and gives the doctor's `.warnings`. The graph's prefixes are declared."""
        return await self._call(lambda workspace: workspace.query(sparql))

    async def instances(
        self,
        class_name: str,
        *,
        columns: Sequence[str] = (),
        where: Sequence[str] = (),
        sort: str = "",
        descending: bool = False,
        by: Sequence[str] = (),
        sum: str = "",
        limit: int | None = None,
    ) -> TableResult:
        """A class as a table, or its totals. The keywords are the options of the command `instances`."""
        if limit is not None and limit < 1:
            raise BadInput("The limit must be 1 or more. Leave it out for all the rows.")
        columns, where, by = ([each] if isinstance(each, str) else each for each in (columns, where, by))

        from triplescope.grounding.tables.instances import as_written

        async def read(workspace: Workspace) -> TableResult:
            tables = await workspace.tables(class_name)
            page = await tables.whole(
                await tables.layout_of(columns, where, sort, descending, by, sum), limit
            )
            return TableResult(**asdict(as_written(page)), warnings=page.warnings)

        return await self._call(read)

    async def diagnose(self, sparql: str) -> Diagnosis:
        """What is wrong with a query, and a repair that has been run, if there is one."""
        return await self._call(lambda workspace: workspace.diagnose(sparql))

    async def ask(
        self, question: str, *, session: str | os.PathLike[str] | None = None, draft: bool = False
    ) -> "Answer":
        """Lets the agent answer, and records the run. An existing `session`'s conversation goes on."""
        path = Path(session) if session else None
        return await self._call(lambda workspace: workspace.ask(question, session=path, draft=draft))

    async def audit(
        self,
        *,
        checks: Iterable[_Path] = (),
        baseline: _Path | None = None,
        patch: bool = False,
        only: Sequence[str] = (),
        skip: Sequence[str] = (),
        values: Mapping[str, str] = {},
        session: _Path | None = None,
    ) -> Audit:
        """The graph's likely faults. `checks` are .rq files or folders; `baseline` is an audit's JSON.

        `only` and `skip` choose the fixes, by a check's code or a case's id. `values` gives others, by id.
        """
        only, skip = ([each] if isinstance(each, str) else each for each in (only, skip))
        places, known = list(map(Path, checks)), Path(baseline) if baseline else None
        return await self._report(
            lambda curator: curator.audit(places, known, patch=patch, only=only, skip=skip, values=values),
            session,
        )

    async def dismiss(
        self, code: str, reason: str, *, subject: str = "", property: str = "", class_name: str = ""
    ) -> None:
        """Has audits leave out a finding, or those of its cases that match. The source's card keeps this."""
        from triplescope.grounding.curation.audit.exemptions import Dismissal
        from triplescope.workspace.cards import CardEditor

        await self._call(
            lambda w: CardEditor(w).dismiss(Dismissal(code, reason, subject, property, class_name))
        )

    async def restore(
        self, code: str, *, subject: str = "", property: str = "", class_name: str = ""
    ) -> None:
        """Undoes the dismissals that match."""
        from triplescope.grounding.curation.audit.exemptions import Dismissal
        from triplescope.workspace.cards import CardEditor

        await self._call(lambda w: CardEditor(w).restore(Dismissal(code, "", subject, property, class_name)))

    async def duplicates(
        self, class_name: str = "", *, link: str = "", session: _Path | None = None
    ) -> Duplicates:
        """Pairs of resources that may be one thing. `link` is the property for their export as Turtle."""
        return await self._report(lambda curator: curator.duplicates(class_name, link), session)

    async def decide(self, left: str, right: str, verdict: str) -> None:
        """Records in the card that two resources are the "same" or "different". "" takes that back."""
        from triplescope.workspace.cards import CardEditor

        await self._call(lambda workspace: CardEditor(workspace).decide(left, right, verdict))

    async def locate(self, name: str) -> Node:
        """A resource's links in both directions, each with its `.file` and `.line`."""

        from triplescope.workspace.curation import curator_of

        async def find(workspace: Workspace) -> Node:
            node = await workspace.neighbours(iri(await workspace.resolve(name)))
            return await curator_of(workspace).locate(node)

        return await self._call(find)

    async def validate(self, *shapes: _Path, node: str = "", session: _Path | None = None) -> Validation:
        """Checks the graph against SHACL shapes in some files or folders; or only the focus `node`."""
        names = [os.fspath(path) for path in shapes]
        return await self._report(lambda curator: curator.validate(names, turtle=True, node=node), session)

    async def compare(
        self, old: _Path, *, patch: bool = False, namespace: str = "", session: _Path | None = None
    ) -> GraphDiff:
        """What has changed since `old`: a source, a git revision of this graph, or `REVISION:PATH`."""
        diff = await self._report(
            lambda curator: curator.compare(os.fspath(old), patch=patch, namespace=namespace), session
        )
        diff.checked_patch()
        return diff

    async def export(self, what: Result | Report, path: _Path, *, force: bool = False) -> None:
        """Writes rows or a report as `-o` does, by the name's ending. Only `force` replaces a file."""
        from triplescope.workspace import curation_exports, outputs, row_exports

        file = Path(path)
        outputs.refuse_source(file, self._workspace.specs, self._workspace.home)
        if outputs.start_of(file) and not force:
            raise BadInput(f"{file} exists, and is left as it is. Choose another file, or give force=True.")
        if not isinstance(what, Result):
            curation_exports.save_by_name(what, file)
            return
        if not (format_name := row_exports.BY_ENDING.get(file.suffix.lower())):
            raise BadInput(f"End the file's name in one of {' '.join(row_exports.BY_ENDING)}.")
        prefixes = (await self._call(lambda workspace: workspace.ready_graph())).prefixes
        outputs.save_bytes(file, row_exports.as_file(what, format_name, prefixes))

    async def _report(self, make: Callable[["Curator"], Awaitable[R]], session: _Path | None) -> R:
        from triplescope.workspace.curation import curator_of, record_report

        report = await self._call(lambda workspace: make(curator_of(workspace)))
        if session:
            record_report(self._workspace, report, Path(session))
        return report

    async def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            await self._workspace.close()

    async def _call(self, operation: Callable[[Workspace], Awaitable[T]]) -> T:
        if self._is_closed:
            raise BadInput(_CLOSED)
        workspace = self._workspace
        try:
            result = await operation(workspace)
        except IsADump as error:
            specs = workspace.specs_with_dump(error)
            if self._workspace is workspace:
                self._workspace = workspace.reopened(specs)
                await workspace.close()
            return await self._call(operation)
        workspace.tell_remarks(workspace.on_warning)
        return result


class _LoopThread(threading.Thread):
    """Runs a workspace on an event loop of its own, as the caller's thread may already be running one."""

    def __init__(self, workspace: AsyncWorkspace) -> None:
        super().__init__(name="triplescope", daemon=True)
        self._workspace, self._loop, self._ending = workspace, asyncio.new_event_loop(), asyncio.Event()
        self.start()

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._ending.wait())
            runner.run(self._workspace.close())

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # Ctrl+C stops the work too.

    def end(self) -> None:
        self._loop.call_soon_threadsafe(self._ending.set)
        if threading.current_thread() is not self:  # The garbage collector may call this on any thread.
            self.join()


def _blocking(
    method: Callable[Concatenate[AsyncWorkspace, P], Coroutine[Any, Any, T]],
) -> "Callable[Concatenate[BlockingWorkspace, P], T]":
    @functools.wraps(method)
    def call(self: "BlockingWorkspace", /, *args: P.args, **kwargs: P.kwargs) -> T:
        if not self._end.alive:
            raise BadInput(_CLOSED)
        return self._thread.wait_for(method(self._inner, *args, **kwargs))

    return call


class BlockingWorkspace:
    """What `triplescope.open` gives. It is closed by `with`, by `close`, or when it is no longer used."""

    schema = _blocking(AsyncWorkspace.schema)
    overview = _blocking(AsyncWorkspace.overview)
    search = _blocking(AsyncWorkspace.search)
    query = _blocking(AsyncWorkspace.query)
    instances = _blocking(AsyncWorkspace.instances)
    diagnose = _blocking(AsyncWorkspace.diagnose)
    ask = _blocking(AsyncWorkspace.ask)
    audit = _blocking(AsyncWorkspace.audit)
    export = _blocking(AsyncWorkspace.export)
    dismiss = _blocking(AsyncWorkspace.dismiss)
    restore = _blocking(AsyncWorkspace.restore)
    duplicates = _blocking(AsyncWorkspace.duplicates)
    decide = _blocking(AsyncWorkspace.decide)
    locate = _blocking(AsyncWorkspace.locate)
    validate = _blocking(AsyncWorkspace.validate)
    compare = _blocking(AsyncWorkspace.compare)

    def __init__(self, workspace: Workspace) -> None:
        self._inner = AsyncWorkspace(workspace)
        self._thread = _LoopThread(self._inner)
        self._end = weakref.finalize(self, self._thread.end)
        self._end.atexit = False  # Python starts no threads by then, and the store ends with its parent.

    def close(self) -> None:
        self._end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> AsyncWorkspace:
        # A source belongs to the loop that first uses it, so the caller's loop gets sources of its own.
        self._awaited = AsyncWorkspace(self._inner._workspace.reopened())
        self.close()
        return self._awaited

    async def __aexit__(self, *exception: object) -> None:
        await self._awaited.close()


def open(
    *sources: str | os.PathLike[str],
    base_url: str | None = None,
    model: str | None = None,
    profile: str | None = None,
    allow_hosts: Iterable[str] = (),
    contexts: Mapping[str, str | os.PathLike[str]] | None = None,
    fetch: bool = False,
    lenient: bool = False,
) -> BlockingWorkspace:
    """Files, folders, endpoints and names from the catalog, as one graph. Use `with` or `async with`.

    The user's settings apply; the keywords are the command line's options of the same names.
    """
    if not sources:
        raise BadInput('Name a source: a file, a folder, a URL, a name in the catalog, or "demo".')
    home = Home.locate()
    chosen = settings.load(home.settings_file, base_url, model, profile)
    copies = [f"{url}={Path(file).absolute()}" for url, file in (contexts or {}).items()]
    names = [os.fspath(source) for source in sources]
    specs = select(home, names, contexts=copies, fetch=fetch, lenient=lenient)
    return BlockingWorkspace(Workspace(specs, home, chosen, allowed_hosts=set(allow_hosts)))
