"""Writing down each reply that a run's tools get: from the source, its index and the embedding model."""

from collections.abc import Callable, Sequence

from grounding.errors import GroundingError
from grounding.results.result import Result
from grounding.search.hits import Hits, Lookup
from grounding.search.meaning import Meaning, Nearest
from grounding.sources.base import Source
from sessions.events import LookupAnswered, RunEvent, SourceReplied, to_payload


class RecordingSource(Source):
    """Tools get the bounded copy that is recorded, so a replay gives them exactly what they had."""

    def __init__(self, inner: Source, run: str, emit: Callable[[RunEvent], None]) -> None:
        super().__init__(inner.name, is_remote=inner.is_remote)
        self._inner = inner
        self._run = run
        self._emit = emit
        self.whole_results: dict[str, Result] = {}
        """By query, for the tool call in progress."""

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


class RecordingMeaning(Meaning):
    def __init__(self, inner: Meaning, run: str, emit: Callable[[RunEvent], None]) -> None:
        self._inner = inner
        self._run = run
        self._emit = emit

    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        found = await self._inner.nearest(text, candidates, limit, keep=keep)
        self._emit(LookupAnswered(self._run, {"nearest": text, "among": len(candidates)}, to_payload(found)))
        return found
