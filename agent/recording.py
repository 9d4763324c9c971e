"""Writing down what a run's tools get from the source, its index, the embedding model and the services."""

from collections.abc import Callable, Sequence

from triplescope.agent.tools.context import Context, Databases, ToolServices
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.hits import Hits, Lookup, Nearest, SemanticRanker
from triplescope.grounding.model.results import Result
from triplescope.grounding.sources.base import Source
from triplescope.sessions.events import LookupAnswered, Payload, RunEvent, SourceReplied, to_payload


class RecordingSource(Source):
    """Records a source's replies. Tools get the recorded, bounded copy, as they do in a replay."""

    def __init__(
        self, inner: Source, run: str, emit: Callable[[RunEvent], None], whole_results: dict[str, Result]
    ) -> None:
        super().__init__(inner.name, is_remote=inner.is_remote)
        self.languages = inner.languages
        self._inner = inner
        self._run = run
        self._emit = emit
        self.whole_results = whole_results

    async def run(self, text: str, *, seconds: float | None = None, rows: int | None = None) -> Result:
        try:
            whole = await self._inner.run(text, seconds=seconds, rows=rows)
        except GroundingError as error:
            self._emit(SourceReplied(self._run, text, error=str(error), error_kind=error.kind))
            raise
        self.whole_results[text] = whole
        result = whole.bounded()
        self._emit(SourceReplied(self._run, text, to_payload(result)))
        return result

    async def lookup(self, request: Lookup) -> Hits | None:
        asked = {"entities": to_payload(request)}
        try:
            hits = await self._inner.lookup(request)
        except GroundingError as error:
            self._emit(LookupAnswered(self._run, asked, error=str(error), error_kind=error.kind))
            raise
        self._emit(LookupAnswered(self._run, asked, to_payload(hits) if hits else None))
        return hits


class RecordingRanker(SemanticRanker):
    def __init__(self, inner: SemanticRanker, run: str, emit: Callable[[RunEvent], None]) -> None:
        self._inner = inner
        self._run = run
        self._emit = emit

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        found = await self._inner.nearest(text, candidates, limit, keep=keep)
        # Someone who is typing cannot wait for the embeddings, but a run is far worse without them.
        while found.absent and await self._inner.finishes_loading():
            found = await self._inner.nearest(text, candidates, limit, keep=keep)
        self._emit(LookupAnswered(self._run, {"nearest": text, "among": len(candidates)}, to_payload(found)))
        return found


class RecordingServices(ToolServices):
    """Records the services' answers, but not the queries that they make to find them."""

    def __init__(self, inner: Context, run: str, emit: Callable[[RunEvent], None]) -> None:
        self._inner, self._run, self._emit = inner, run, emit
        self.servers, self.has_resolver = inner.services.servers, inner.services.has_resolver

    async def answer(self, context: Context, topic: str, details: Payload) -> Payload | None:
        asked = {"desk": topic, **details}
        try:
            reply = await self._inner.services.answer(self._inner, topic, details)
        except GroundingError as error:
            self._emit(LookupAnswered(self._run, asked, error=str(error), error_kind=error.kind))
            raise
        if reply is not None:
            self._emit(LookupAnswered(self._run, asked, reply))
        return reply


class Recorder(Databases):
    def __init__(self, inner: Context, run: str, emit: Callable[[RunEvent], None]) -> None:
        self._inner, self._run, self._emit = inner.databases, run, emit
        self._opened: dict[str, Graph] = {}
        self.listed = inner.databases.listed
        self.whole_results: dict[str, Result] = {}
        """By query, for the tool call in progress."""
        self.context = Context(
            self._recorded(inner.graph),
            self,
            services=RecordingServices(inner, run, emit),
            with_cards=inner.with_cards,
        )

    async def open(self, name: str) -> Graph:
        if name not in self._opened:
            try:
                graph = await self._inner.open(name)
            except GroundingError as error:
                self._emit(LookupAnswered(self._run, {"open": name}, error=str(error), error_kind=error.kind))
                raise
            reply = {"summary": to_payload(graph.summary), "is_remote": graph.source.is_remote}
            self._emit(LookupAnswered(self._run, {"open": name}, reply))
            self._opened[name] = self._recorded(graph)
        return self._opened[name]

    def _recorded(self, graph: Graph) -> Graph:
        source = RecordingSource(graph.source, self._run, self._emit, self.whole_results)
        return Graph(source, graph.summary, RecordingRanker(graph.ranker, self._run, self._emit))
