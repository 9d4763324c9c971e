"""Closeness in meaning, as search needs it. This base has no model, so search is by words alone."""

from collections.abc import Sequence

import msgspec


class Nearest(msgspec.Struct, frozen=True, omit_defaults=True):
    ranked: list[tuple[int, float]] = []
    """The places of the nearest candidates, each with its cosine."""
    absent: str = ""
    """Why there is no ranking."""


class Meaning:
    async def nearest(
        self, text: str, candidates: Sequence[str], limit: int, *, keep: bool = True
    ) -> Nearest:
        """With `keep`, the same candidates will be asked about again."""
        return Nearest(absent="embeddings are off")

    async def finishes_loading(self) -> bool:
        """Waits while a model is loading, and says whether one was: then a search is worth repeating."""
        return False
