"""Describes in words how a query over several sources was run."""

from collections.abc import Iterator

from triplescope.grounding.common.text import counted, duration, one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Join, Plan, PlanStep, SourceUse

_UNMATCHED_SHOWN = 10


def size_in_words(size: int) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def headline(plan: Plan) -> str:
    moved = f", {size_in_words(plan.bytes)}" if plan.bytes else ""
    asked = sum(bool(use.requests) for use in plan.sources)
    return f"{counted(plan.requests, 'request')} to {counted(asked, 'source')}{moved}"


def use_in_words(use: SourceUse) -> str:
    chosen = f"its patterns known by {use.chosen_by}" if use.chosen_by else ""
    if not use.requests:
        return f"not asked, going by its {use.chosen_by}" if use.chosen_by else "not asked"
    figures = (
        counted(use.requests, "request"),
        counted(use.rows, "row"),
        use.bytes and size_in_words(use.bytes),
    )
    return ", ".join(part for part in (*figures, duration(use.seconds), chosen) if part)


def step_in_words(step: PlanStep) -> str:
    figures = f"{counted(step.rows, 'row')}, {counted(step.requests, 'request')}, {duration(step.seconds)}"
    return f"{figures} ({step.how})" if step.how else figures


def by_pattern(plan: Plan) -> dict[str, list[PlanStep]]:
    steps: dict[str, list[PlanStep]] = {}
    for step in plan.steps:
        steps.setdefault(step.pattern, []).append(step)
    return {pattern: sorted(found, key=lambda step: step.source) for pattern, found in steps.items()}


def join_in_words(join: Join) -> str:
    return f"?{join.variable} from {', '.join(join.from_sources)} to {', '.join(join.to_sources)}"


def lines(plan: Plan, prefixes: Prefixes) -> Iterator[str]:
    return (one_line(line, 2_100) for line in _lines(plan, prefixes))


def _lines(plan: Plan, prefixes: Prefixes) -> Iterator[str]:
    yield f"Plan: {headline(plan)}"
    for use in plan.sources:
        yield f"  {use.name}: {use_in_words(use)}"
        if use.problem:
            yield from (f"    problem: {use.problem}", f"    it was sent: {use.sent}")
    for pattern, steps in by_pattern(plan).items():
        yield pattern
        yield from (f"  → {step.source}: {step_in_words(step)}" for step in steps)
    for join in plan.joins:
        yield f"Join on {join_in_words(join)}: {join.coverage}"
        yield f"  in {join.pattern}"
        shown = join.unmatched[:_UNMATCHED_SHOWN]
        yield from (f"  unmatched: {prefixes.write(term)}" for term in shown)
        if more := join.offered - join.matched - len(shown):
            yield f"  and {more:,} more"
    yield from plan.notes
