"""A source that writes down each reply that a run's tools get."""

from collections.abc import Callable

from grounding.errors import GroundingError
from grounding.results.result import Result
from grounding.sources.base import Source
from sessions.events import RunEvent, SourceReplied, to_payload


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
