"""What the model has proposed so far, and the lists that it chose from. It all follows from the events."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from triplescope.agent.form.attempts import (
    BY_CHANCE,
    EVEN,
    NO,
    NONE,
    YES,
    Attempt,
    Wanted,
    attempts_of,
    since_the_last_hint,
)
from triplescope.agent.form.operating import Operating
from triplescope.agent.form.sheet import AskingOfASheet
from triplescope.agent.form.terms import Terms, telling_words, terms_in
from triplescope.agent.runs import RunState
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import Sentence
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

_SURE_KIND = 0.65
_VOTE = 0.4
_NEAR_THE_BEST = 0.9
_UNSTATED = 0.85
"""How sure a reply is taken to be, if the server does not say."""
_QUERY = re.compile(r"(?i)\s*(SEL|AS)")
_RANKS = re.compile(r"(?i)\b(LIMIT|MAX|MIN|COUNT|SUM|DESC)\b|\AASK\b")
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
        self.known = state.briefed.known if state.briefed else {}
        self.with_rows = [each for each in self.attempts if each.has_rows]
        self.checks = {e.about: _belief(e) for e in events if isinstance(e, ev.ModelReplied) and e.about}
        """By a candidate's query, how likely the model finds it that its rows are the answer."""

    @cached_property
    def terms(self) -> Terms:
        return terms_in(self.said.get(Purpose.TERMS, ""), self._asked, self.told)

    @cached_property
    def told(self) -> str:
        """The user's hints, and the instruction and the card's notes if they have a word of the question."""
        state, asked = self.state, Sentence(self._asked)
        standing = (state.started.instruction, *state.notes)
        bearing = (text for text in standing if any(map(asked.places_of, telling_words(text))))
        return "\n".join([*state.hints, *bearing])

    @property
    def _asked(self) -> str:
        return f"{self.state.started.question}\n{self.state.english or ''}"

    @property
    def no_list(self) -> float:
        """How likely the model found it that no list has the answer."""
        if (reply := self._replies.get(Purpose.PICK)) is None:
            return 0
        if reply.likelihood is None:
            return _UNSTATED * self.said[Purpose.PICK].lower().startswith(NONE)
        return reply.openings.get(NONE, reply.likelihood * self.said[Purpose.PICK].lower().startswith(NONE))

    @property
    def demurs(self) -> float:
        """How likely it was that the model, left to itself, would write no query over the sheet."""
        openings = self._replies[Purpose.SHEET].openings if Purpose.SHEET in self._replies else {}
        queries = (likelihood for token, likelihood in openings.items() if _QUERY.match(token))
        return max(1 - sum(queries), 0) if openings else 0

    @cached_property
    def wanted(self) -> Wanted | None:
        """If the model was unsure, its form may tell. So may a form and a sheet that agree against it."""
        reply, said = self._replies.get(Purpose.KIND), self.said.get(Purpose.KIND, "").lower()
        kind = next((each for each in Wanted if said.startswith(each)), None)
        if reply is None or kind is None:
            return None
        of_the_form, of_the_sheet = map(self._kind_of, (Purpose.FORM, Purpose.SHEET))
        if reply.likelihood is not None and reply.likelihood < _SURE_KIND:
            return of_the_form
        if kind is Wanted.LIST and of_the_form and of_the_form is of_the_sheet:
            return of_the_form
        written = [self.said.get(each, "") for each in (Purpose.FORM, Purpose.SHEET)]
        if kind is Wanted.TOP and all(_QUERY.match(each) and not _RANKS.search(each) for each in written):
            return Wanted.LIST
        return kind

    def _kind_of(self, purpose: Purpose) -> Wanted | None:
        return next((kind for kind, sign in _SIGNS.items() if sign.search(self.said.get(purpose, ""))), None)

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
    def sheets(self) -> dict[Purpose, AskingOfASheet]:
        """The best, and the next if it is near. The tables of the model's form and pick speak for one too."""
        attempts = filter(None, (self.of(Purpose.FORM), self.of(Purpose.PICK)))
        votes = Counter(each.candidate.table for each in attempts)
        offered = self.state.briefed.sheets if self.state.briefed else ()
        scored = sorted(((e.score + _VOTE * votes[e.table], e) for e in offered), key=lambda pair: -pair[0])
        near = [AskingOfASheet(each) for score, each in scored if score >= scored[0][0] - _NEAR_THE_BEST]
        purposes = Purpose.SHEET_AGAIN, Purpose.SHEET, Purpose.OTHER_SHEET
        return dict(zip(purposes, [*near[:1], *near], strict=False))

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


def _belief(reply: ev.ModelReplied) -> float:
    """That the answer to a check is yes. Any other reply than yes or no says nothing."""
    said = next(iter(words(reply.content)), "")
    if said not in (YES, NO):
        return EVEN
    yes, no = (sum(p for token, p in reply.openings.items() if token.lower() == each) for each in (YES, NO))
    if yes and no:
        return yes / (yes + no)
    likelihood = _UNSTATED if reply.likelihood is None else max(reply.likelihood, EVEN)
    return likelihood if said == YES else 1 - likelihood
