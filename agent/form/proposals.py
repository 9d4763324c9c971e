"""What the model has proposed so far, and the lists that it chose from. It all follows from the events."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from triplescope.agent.form.attempts import BY_CHANCE, Attempt, Wanted, attempts_of, since_the_last_hint
from triplescope.agent.form.operating import Operating
from triplescope.agent.form.sheet import AskingOfASheet
from triplescope.agent.runs import RunState
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

_SURE_KIND = 0.65
_VOTE = 0.4
_SIGNS = {
    Wanted.NUMBER: re.compile(r"\ASELECT (COUNT|SUM)\([^,]* FROM "),
    Wanted.TOP: re.compile(r"\bLIMIT\b"),
    Wanted.YES_OR_NO: re.compile(r"\AASK\b"),
}
"""How a form shows the kind of its answer, even if it cannot be run."""


class Proposals:
    def __init__(self, state: RunState) -> None:
        self.state = state
        self.attempts = attempts_of(state)
        events = since_the_last_hint(state)
        self._replies = {e.purpose: e for e in events if isinstance(e, ev.ModelReplied) and not e.wants_query}
        self.said = {purpose: reply.content.strip() for purpose, reply in self._replies.items()}
        self.lists = state.briefed.lists if state.briefed else ()

    @cached_property
    def wanted(self) -> Wanted | None:
        """If the model was unsure, its form may tell."""
        reply, said = self._replies.get(Purpose.KIND), self.said.get(Purpose.KIND, "").lower()
        kind = next((each for each in Wanted if said.startswith(each)), None)
        if reply is None or kind is None or reply.likelihood is None or reply.likelihood >= _SURE_KIND:
            return kind
        return next(
            (each for each, sign in _SIGNS.items() if sign.search(self.said.get(Purpose.FORM, ""))), None
        )

    @property
    def wants_a_count(self) -> bool:
        form = self.of(Purpose.FORM)
        if self.wanted is None or (form and form.candidate.shape == "total"):
            return form is not None and form.candidate.shape == "count"
        return self.wanted is Wanted.NUMBER

    def offered_as(self, pick: Attempt | None) -> ev.OfferedList | None:
        forms = ((each, (each.form, each.counted, each.asked)) for each in self.lists)
        return next((each for each, its in forms if pick and pick.form in its), None)

    def is_of_a_thing(self, pick: Attempt | None) -> bool:
        offered = self.offered_as(pick)
        return offered is not None and offered.is_of_a_thing

    @property
    def operated(self) -> Attempt | None:
        """The list that was picked, with all that the model chose to do with it."""
        return self.of(Purpose.SUMMARY) or self.of(Purpose.FILTER)

    def of(self, purpose: Purpose) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.purpose == purpose), None)

    @property
    def lists_to_pick(self) -> Sequence[ev.OfferedList]:
        """Nobody asks how many a single item is, and a model that picks one has misread it."""
        countable = [each for each in self.lists if each.size != 1 or not each.counted]
        return countable if self.wants_a_count and countable else self.lists

    def form_for(self, offered: ev.OfferedList) -> str:
        if self.wanted is Wanted.YES_OR_NO:
            return offered.asked or offered.form
        return (self.wants_a_count and offered.counted) or offered.form

    @cached_property
    def sheet(self) -> AskingOfASheet | None:
        """The tables that the model's form and its pick start from speak for a sheet too."""
        votes = Counter[str]()
        for attempt in filter(None, (self.of(Purpose.FORM), self.of(Purpose.PICK))):
            votes[attempt.candidate.table] += 1
        sheets = self.state.briefed.sheets if self.state.briefed else ()
        best = max(sheets, key=lambda each: each.score + _VOTE * votes[each.table], default=None)
        return AskingOfASheet(best) if best else None

    @cached_property
    def operating(self) -> Operating | None:
        """What may be done with the list that was picked."""
        form, pick = self.of(Purpose.FORM), self.of(Purpose.PICK)
        if not (pick and pick.has_rows and pick.candidate.operations):
            return None
        filtered = self.of(Purpose.FILTER)
        tests = self.said[Purpose.FILTER] if filtered and not filtered.is_less_likely_than(BY_CHANCE) else ""
        return Operating(
            pick.candidate.operations,
            self.wanted,
            self.wants_a_count,
            tests,
            form.form if form else "",
            pick.candidate.unused,
        )

    @property
    def keeps_its_list(self) -> bool:
        """Whether the model picked a list of a named thing, and then left it as it was, or counted it."""
        pick, refined = self.of(Purpose.PICK), self.of(Purpose.REFINE)
        if not (pick and refined and self.is_of_a_thing(pick)):
            return False
        return refined.gives_the_same(pick) or refined.builds_on(pick)

    @property
    def empty_form(self) -> Attempt | None:
        """The first form, if it could be read, and found nothing or needs what the graph lacks."""
        form = self.of(Purpose.FORM)
        is_empty = form and (form.is_echo or not form.has_rows)
        return form if form and is_empty and (form.result or form.candidate.is_missing) else None
