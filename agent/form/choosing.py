"""What to ask the model next, and which candidate the evidence supports. It all follows from the events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from triplescope.agent import guardrails
from triplescope.agent.answers.sentence import NOTHING_FOUND
from triplescope.agent.form.attempts import NONE, Attempt, Wanted, attempts_of, since_the_last_hint
from triplescope.agent.form.language import needs_rewording, needs_translating
from triplescope.agent.form.operating import Operating
from triplescope.agent.runs import RunState
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import one_line
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

UNANSWERABLE = "UNANSWERABLE"
BEFORE_THE_BRIEF = (Purpose.REWORD, Purpose.TRANSLATE)
LETTERS = "ABC"
_ALTERNATIVES = 3
_LIKELY_LISTS = 3
_VOTE = 0.5
_UNSURE = 0.45
_SURE = 0.75
_SURE_KIND = 0.65
_BY_CHANCE = 0.25
"""Likelihoods of a reply. Two that agree, but are both under the last, may be wrong in the same way."""
_PRIORS = {Purpose.FORM: 1.0, Purpose.PICK: 0.8, Purpose.REFINE: 1.1, Purpose.AGAIN: 0.9, Purpose.SQL: 0.6, Purpose.FILTER: 1.2, Purpose.SUMMARY: 1.3}
_OPERATIONS = (Purpose.FILTER, Purpose.SUMMARY)
_WRONG_KIND = {
    Wanted.LIST: "The question asks for the things or values themselves.",
    Wanted.NUMBER: "The question asks for a number.",
    Wanted.TOP: "The question asks for the first few in some order.",
    Wanted.YES_OR_NO: "The question asks for yes or no, so begin with ASK.",
}
_ALIKE = ({Purpose.FORM, Purpose.REFINE}, {Purpose.FORM, Purpose.AGAIN}, {Purpose.PICK, Purpose.REFINE}, {Purpose.REFINE, Purpose.FILTER})
"""The second of each was shown much of the first, so that they agree says less."""


@dataclass(frozen=True)
class Verdict:
    chosen: Attempt | None
    """None if no form could be run."""
    why: str
    doubts: tuple[str, ...] = ()
    missing: str = ""
    """A sentence on what the graph lacks, if it cannot answer."""


class Choosing:
    def __init__(self, state: RunState) -> None:
        self._state = state
        self.attempts = attempts_of(state)
        replies = [event for event in since_the_last_hint(state) if isinstance(event, ev.ModelReplied)]
        self._said = {reply.purpose: reply.content.strip() for reply in replies if not reply.wants_query}
        self.wanted = _wanted(replies)
        self.lists = state.briefed.lists if state.briefed else ()
        self._unknown_name = state.briefed.unknown_name if state.briefed else ""

    def of(self, purpose: Purpose) -> Attempt | None:
        return next((attempt for attempt in self.attempts if attempt.purpose == purpose), None)

    @property
    def lists_to_pick(self) -> Sequence[ev.OfferedList]:
        """Nobody asks how many a single item is, and a model that picks one has misread it."""
        countable = [each for each in self.lists if each.size != 1 or not each.counted]
        return countable if self.wants_a_count and countable else self.lists

    @property
    def wants_a_count(self) -> bool:
        form = self.of(Purpose.FORM)
        if self.wanted is None or (form and form.candidate.shape == "total"):
            return form is not None and form.candidate.shape == "count"
        return self.wanted is Wanted.NUMBER

    def form_for(self, offered: ev.OfferedList) -> str:
        if self.wanted is Wanted.YES_OR_NO:
            return offered.asked or offered.form
        return (self.wants_a_count and offered.counted) or offered.form

    @cached_property
    def operating(self) -> Operating | None:
        """What may be done with the list that was picked."""
        form, pick = self.of(Purpose.FORM), self.of(Purpose.PICK)
        if not (pick and pick.has_rows and pick.candidate.operations):
            return None
        filtered = self.of(Purpose.FILTER)
        tests = self._said[Purpose.FILTER] if filtered and not filtered.is_less_likely_than(_BY_CHANCE) else ""
        return Operating(pick.candidate.operations, self.wanted, self.wants_a_count, tests, form.form if form else "", pick.candidate.unused)

    @property
    def _operated(self) -> Attempt | None:
        """The list that was picked, with all that the model chose to do with it."""
        return self.of(Purpose.SUMMARY) or self.of(Purpose.FILTER)

    @cached_property
    def next(self) -> Purpose:
        """`EVIDENCE` once there is nothing more to ask."""
        state = self._state
        if self.attempts and (
            guardrails.limit_reached(state) or any(a.stops_asking for a in state.adjustments)
        ):
            return Purpose.EVIDENCE
        if state.briefed is None and state.english is None and needs_rewording(state.started):
            return Purpose.REWORD
        if state.briefed is None and state.translation is None and needs_translating(state.started):
            return Purpose.TRANSLATE
        for purpose, is_of_use in self._plan():
            if is_of_use and purpose not in self._said:
                return purpose
        return Purpose.EVIDENCE

    def _plan(self) -> list[tuple[Purpose, bool]]:
        form, pick = self.of(Purpose.FORM), self.of(Purpose.PICK)
        is_open = not (self.agreed or self._unfound_name or self._both_find_nothing or self._sure_list)
        has_list, has_fault = bool(pick and pick.has_rows), form is None or bool(self.fault_of(form))
        operating, operated = self.operating, self._operated
        needs_more = has_list and (operated is None or bool(self.fault_of(operated)))
        return [
            (Purpose.KIND, bool(self.lists)),
            (Purpose.FORM, True),
            (Purpose.PICK, bool(self.lists)),
            (Purpose.FILTER, is_open and bool(operating and operating.filters)),
            (Purpose.SUMMARY, is_open and bool(operating and operating.summaries)),
            (Purpose.REFINE, is_open and needs_more and (has_fault or self._picked_of_a_thing)),
            (Purpose.AGAIN, is_open and not has_list and has_fault and form is not None),
            (Purpose.SQL, is_open and not (self._keeps_its_list and not (form and form.has_rows))),
            (Purpose.CHOICE, is_open and bool(self.finalists)),
        ]

    def fault_of(self, attempt: Attempt) -> str:
        """What the evidence has against it; empty if nothing."""
        candidate = attempt.candidate
        if not candidate.sparql:
            return candidate.in_words
        if not attempt.has_rows:
            return " ".join(["That found nothing.", *candidate.warnings])
        if attempt.is_echo:
            return "That only repeats the question."
        if self.wanted and not attempt.is_of_kind(self.wanted):
            return _WRONG_KIND[self.wanted]
        return f"That leaves out “{candidate.unused[0]}”." if candidate.unused else ""

    def support(self, attempt: Attempt) -> float:
        """How much the other ways of asking agree with it. One that fails in another way counts 1."""
        found: dict[Purpose, float] = {}
        for other in self.attempts:
            if {attempt.purpose, other.purpose} <= {Purpose.PICK, *_OPERATIONS}:
                continue  # One is made from the other.
            if other.purpose != attempt.purpose and other.has_rows and not other.is_variant:
                # Almost any wrong query says no, so two that do must both be likely.
                if attempt.says_no and any(each.is_less_likely_than(_UNSURE) for each in (attempt, other)):
                    continue
                is_same = attempt.gives_the_same(other)
                # Any answer about a class is a part of that class's list.
                is_telling = other.purpose == Purpose.PICK and self._is_of_a_thing(other)
                if is_same or (is_telling and attempt.builds_on(other)) or self._stands_in(other, attempt):
                    is_weak = {attempt.purpose, other.purpose} in _ALIKE
                    found[other.purpose] = 0.5 if is_weak else 1
        return sum(found.values()) + 0.5 * (self._picks_what_it_lacked and Purpose.PICK in found)

    def _stands_in(self, other: Attempt, attempt: Attempt) -> bool:
        """A list supports its count, and a count its list, if the question wants that one."""
        if other.is_of_kind(self.wanted) or not attempt.is_of_kind(self.wanted):
            return False
        pairs = ((attempt, other), (other, attempt))
        return any(count.candidate.shape == "count" and count.builds_on(items) for count, items in pairs)

    def score(self, attempt: Attempt) -> float:
        candidate = attempt.candidate
        score = _PRIORS.get(attempt.purpose, 1) + self.support(attempt) - 0.8 * len(candidate.unused)
        # A list cannot count or say yes, so the forms tell what kind of answer is wanted.
        shapes = [
            a.candidate.shape for a in self.attempts if a.purpose != Purpose.PICK and a.candidate.sparql
        ]
        if not attempt.is_of_kind(self.wanted):
            score -= 1.2
        if attempt.purpose == Purpose.PICK and shapes and candidate.shape not in shapes:
            score -= 0.3 if self.wanted else 1
        if attempt.purpose == Purpose.PICK and not self._is_of_a_thing(attempt):
            # A whole class's list meets none of the question's conditions, as a sound form may.
            has_rival = any(
                each.purpose != Purpose.PICK and not self.fault_of(each) for each in self.attempts
            )
            score -= 1 if has_rival else 0.4
        score += self._certainty(attempt) - 2 * attempt.is_echo
        return score - 0.8 * bool(candidate.warnings) - 3 * attempt.is_variant - 5 * (not attempt.has_rows)

    def _certainty(self, attempt: Attempt) -> float:
        """What its likelihood adds to its score. A form is long, so a low one says less than a pick's."""
        if attempt.likelihood is None:
            return 0
        surprise = -math.log(max(attempt.likelihood, 0.005))
        if attempt.purpose == Purpose.PICK:
            return 0.45 * self._is_of_a_thing(attempt) - 0.5 * min(surprise, 3)
        pick = self.of(Purpose.PICK)
        if attempt.purpose in _OPERATIONS and pick:
            return self._certainty(pick) - 0.5 * surprise
        if attempt.purpose == Purpose.REFINE and pick:
            return self._certainty(pick) - 0.15 * surprise
        return 0.3 - 0.2 * surprise

    @cached_property
    def _sure_list(self) -> Attempt | None:
        """A list that the model was sure of and kept to, where it was not sure of its own form."""
        form, pick, refined = map(self.of, (Purpose.FORM, Purpose.PICK, Purpose.REFINE))
        if not (pick and refined and self._keeps_its_list and (pick.likelihood or 0) >= _SURE):
            return None
        has_rival = form and not self.fault_of(form) and (form.likelihood or 0) >= _BY_CHANCE
        kept = pick if refined.gives_the_same(pick) else refined
        return None if has_rival or self.fault_of(kept) else kept

    @cached_property
    def ranked(self) -> list[Attempt]:
        """Those that ran, best first, each with another answer."""
        found: list[Attempt] = []
        for attempt in sorted((a for a in self.attempts if a.result), key=lambda a: -self.score(a)):
            if not any(attempt.gives_the_same(other) for other in found):
                found.append(attempt)
        return found

    @cached_property
    def finalists(self) -> list[Attempt]:
        return [attempt for attempt in self.ranked if attempt.has_rows][: len(LETTERS)]

    @cached_property
    def agreed(self) -> Attempt | None:
        """The best candidate, if it has no fault and another way of asking supports it."""
        best = next(iter(self.finalists), None)
        if best is None or self.fault_of(best) or self.support(best) < 1:
            return None
        backers = [each for each in self.attempts if each.gives_the_same(best) or best.builds_on(each)]
        is_unlikely = all(each.is_less_likely_than(_BY_CHANCE) for each in backers)
        # Any long reply is unlikely, but two that compare, rank or total seldom agree by chance.
        if is_unlikely and best.candidate.shape in ("list", "yes_or_no"):
            return None
        same = (each for each in self.attempts if each.gives_the_same(best) and not self.fault_of(each))
        return max(same, key=lambda each: (not each.candidate.warnings, len(each.columns), each is best))

    @cached_property
    def _unfound_name(self) -> Attempt | None:
        """A form that looks for something that the question names and the graph lacks."""
        form = self.of(Purpose.FORM)
        if not (form and form.candidate.unfound and not form.has_rows):
            return None
        asked = words(f"{self._state.started.question} {self._state.english or ''}")
        if not set(words(form.candidate.unfound)) <= set(asked):
            return None
        pick = self.of(Purpose.PICK)
        return None if pick and self._is_of_a_thing(pick) and not pick.candidate.unused else form

    @property
    def _keeps_its_list(self) -> bool:
        """Whether the model picked a list of a named thing, and then left it as it was, or counted it."""
        pick, refined = self.of(Purpose.PICK), self.of(Purpose.REFINE)
        if not (pick and refined and self._is_of_a_thing(pick)):
            return False
        return refined.gives_the_same(pick) or refined.builds_on(pick)

    @property
    def _picked_of_a_thing(self) -> bool:
        return (pick := self.of(Purpose.PICK)) is not None and self._is_of_a_thing(pick)

    def _is_of_a_thing(self, pick: Attempt) -> bool:
        return any(each.is_of_a_thing and pick.form in (each.form, each.counted, each.asked) for each in self.lists)

    @property
    def _empty_form(self) -> Attempt | None:
        """The first form, if it could be read, and found nothing or needs what the graph lacks."""
        form = self.of(Purpose.FORM)
        is_empty = form and (form.is_echo or not form.has_rows)
        return form if form and is_empty and (form.result or form.candidate.is_missing) else None

    @property
    def _both_find_nothing(self) -> bool:
        form, pick = self._empty_form, self.of(Purpose.PICK)
        if not (form and pick and pick.candidate.is_missing):
            return False
        return form.candidate.is_missing or bool(self._unknown_name) or self.lists[0].is_of_a_thing

    @property
    def _picks_what_it_lacked(self) -> bool:
        """Whether the list's heading has the word that the model made up for a field."""
        form, pick = self.of(Purpose.FORM), self.of(Purpose.PICK)
        lacks = set(words(form.candidate.lacks)) if form else set()
        headings = (
            each.heading.rpartition("”")[2]
            for each in self.lists
            if pick and pick.form in (each.form, each.counted, each.asked)
        )
        return bool(lacks) and any(lacks <= set(words(heading)) for heading in headings)

    def verdict(self, vote: str = "") -> Verdict:
        """`vote` is the model's choice, if that is not among the events yet."""
        vote = (vote or self._said.get(Purpose.CHOICE, "")).strip(" .*").upper()
        if best := self.agreed:
            return Verdict(best, "Two ways of asking gave the same answer.")
        if best := self._sure_list:
            return Verdict(best, "The model is sure of this list, and keeps to it.")
        if form := self._unfound_name:
            return Verdict(
                form, "The name is not in the graph.", missing=_nothing_called(form.candidate.unfound)
            )
        voted = dict(zip(LETTERS, self.finalists, strict=False)).get(vote)
        best = max(self.finalists, key=lambda each: self.score(each) + _VOTE * (each is voted), default=None)
        if best is None or self._both_find_nothing or self._is_in_place_of_nothing(best, vote):
            return self._nothing()
        if best is voted and self._is_the_likely_list(best):
            return Verdict(best, "The list fits the question's words, and the model keeps to it.")
        why = "The model prefers it." if best is voted else "It has the most evidence."
        return Verdict(best, why, (self._doubt(best),))

    def _is_the_likely_list(self, best: Attempt) -> bool:
        """Ranking the lists took no model, so it is a second opinion on the pick."""
        pick = self.of(Purpose.PICK)
        is_likely = pick is not None and any(
            pick.form in (each.form, each.counted, each.asked) for each in self.lists[:_LIKELY_LISTS]
        )
        if pick and pick.is_less_likely_than(_UNSURE):
            return False
        is_alone = all(each is best or best.builds_on(each) for each in self.finalists if not each.is_variant)
        return is_likely and is_alone and self._keeps_its_list and not self.fault_of(best)

    def _is_in_place_of_nothing(self, best: Attempt, vote: str) -> bool:
        """Whether the best candidate would answer another question, as the graph cannot answer this one."""
        form, pick = self._empty_form, self.of(Purpose.PICK)
        # The model saw it in no list and in no result, and hardly believed its own form.
        is_a_guess = best.is_less_likely_than(_BY_CHANCE) and not self.support(best)
        if is_a_guess and vote == NONE.upper() and pick and pick.candidate.is_missing:
            return True
        if form is None or self._picks_what_it_lacked:
            return False
        if vote == NONE.upper() or self._unknown_name in best.candidate.unused:
            return True
        if form.result and best.candidate.unused and not form.candidate.unused:
            return True  # It only finds something as it leaves out a condition.
        sql = self.of(Purpose.SQL)
        both_ran = form.result and sql and sql.result and not sql.has_rows
        if both_ran and best.purpose == Purpose.PICK and not self._is_of_a_thing(best):
            return True
        return form.form.startswith(UNANSWERABLE) and not self.support(best)

    def _nothing(self) -> Verdict:
        why = "Nothing in the graph fits."
        first = self._empty_form or next(
            (a for a in self.attempts if a.result or a.candidate.is_missing), None
        )
        if first is None:
            return Verdict(None, "No form could be read.")
        if self._unknown_name and not any(each.is_of_a_thing for each in self.lists[:1]):
            return Verdict(
                first if first.result and not first.has_rows else None,
                why,
                missing=_nothing_called(self._unknown_name),
            )
        if first.is_echo or first.has_rows:
            return Verdict(None, why, missing="The graph cannot answer this.")
        if first.result:
            return Verdict(first, why, missing=NOTHING_FOUND)
        return Verdict(None, why, missing=first.candidate.in_words)

    def _doubt(self, best: Attempt) -> str:
        if best.candidate.unused:
            return f"The question names “{best.candidate.unused[0]}”, and this answer does not use it."
        if best.is_echo:
            return "This only says again what the question names, so it may not be what you asked."
        if len(self.finalists) > 1:
            return "Other readings of the question give other answers. Check that this is the one you mean."
        return "No second way of asking confirmed this answer. Check that its words say what you asked."

    def alternatives(self, sparql: str) -> tuple[ev.Alternative, ...]:
        """Those with another answer than this query's, likeliest first."""
        taken = [attempt for attempt in self.attempts if attempt.candidate.sparql == sparql][:1]
        others = (a for a in self.ranked if a.has_rows and not any(map(a.gives_the_same, taken)))
        return tuple(
            ev.Alternative(
                a.candidate.sparql,
                a.candidate.in_words,
                a.first_rows or [[_yes_or_no(a)]],
                a.form,
                a.candidate.reading,
            )
            for a, _ in zip(others, range(_ALTERNATIVES), strict=False)
        )


def _wanted(replies: list[ev.ModelReplied]) -> Wanted | None:
    """None if the model was unsure. Its forms then tell the kind of answer."""
    for reply in replies:
        if reply.purpose == Purpose.KIND and (reply.likelihood is None or reply.likelihood >= _SURE_KIND):
            return next((kind for kind in Wanted if reply.content.strip().lower().startswith(kind)), None)
    return None


def _yes_or_no(attempt: Attempt) -> str:
    return "yes" if attempt.result and attempt.result.boolean else "no"


def _nothing_called(name: str) -> str:
    return f"I found nothing called “{one_line(name, 80)}”."
