"""Every figure has a basis, and is shown with it."""

from typing import Literal

Basis = Literal["exact", "sampled", "declared", "partial"]

# A count taken from a sample or a cut reply is a lower bound, never an estimate.
_COUNT_MARKS = {"exact": "", "sampled": "≥", "partial": "≥", "declared": "~"}


def show_count(count: int, basis: Basis) -> str:
    return f"{_COUNT_MARKS[basis]}{count:,}"


def show_share(share: float, basis: Basis) -> str:
    """A percentage that says 0% or 100% only when that is exactly so."""
    percent = round(share * 100)
    text = "<1" if percent == 0 and share > 0 else "99" if percent == 100 and share < 1 else str(percent)
    return f"{'' if basis == 'exact' else '~'}{text}%"
