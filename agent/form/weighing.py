"""The evidence for and against each candidate, and their order."""

import math
from functools import cached_property

from triplescope.agent.form.attempts import BY_CHANCE, SURE, UNSURE, Attempt, Wanted
from triplescope.agent.form.proposals import Proposals
from triplescope.grounding.common.matching import words
from triplescope.sessions.modes import Purpose

LETTERS = "ABC"
_WILD = 0.005
_PRIORS = {
    Purpose.FORM: 1.0,
    Purpose.PICK: 0.8,
    Purpose.SHEET: 1.2,
    Purpose.REFINE: 1.1,
    Purpose.AGAIN: 0.9,
    Purpose.SQL: 0.6,
    Purpose.FILTER: 1.2,
    Purpose.SUMMARY: 1.3,
}
_OPERATIONS = (Purpose.FILTER, Purpose.SUMMARY)
_WRONG_KIND = {
    Wanted.LIST: "The question asks for the things or values themselves.",
    Wanted.NUMBER: "The question asks for a number.",
    Wanted.TOP: "The question asks for the first few in some order.",
    Wanted.YES_OR_NO: "The question asks for yes or no, so begin with ASK.",
}
_ALIKE = (
    {Purpose.FORM, Purpose.REFINE},
    {Purpose.FORM, Purpose.AGAIN},
    {Purpose.PICK, Purpose.REFINE},
    {Purpose.REFINE, Purpose.FILTER},
)
"""The second of each was shown much of the first, so that they agree says less."""


class Weighing(Proposals):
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
                if attempt.says_no and any(each.is_less_likely_than(UNSURE) for each in (attempt, other)):
                    continue
                is_same = attempt.gives_the_same(other)
                # Any answer about a class is a part of that class's list.
                is_telling = other.purpose == Purpose.PICK and self.is_of_a_thing(other)
                if is_same or (is_telling and attempt.builds_on(other)) or self._stands_in(other, attempt):
                    is_weak = {attempt.purpose, other.purpose} in _ALIKE
                    found[other.purpose] = 0.5 if is_weak else 1
        return sum(found.values()) + 0.5 * (self.picks_what_it_lacked and Purpose.PICK in found)

    def _stands_in(self, other: Attempt, attempt: Attempt) -> bool:
        """A list supports its count, and a count its list, if the question wants that one."""
        if other.is_of_kind(self.wanted) or not attempt.is_of_kind(self.wanted):
            return False
        pairs = ((attempt, other), (other, attempt))
        return any(count.candidate.shape == "count" and count.builds_on(items) for count, items in pairs)

    def score(self, attempt: Attempt) -> float:
        candidate = attempt.candidate
        score = _PRIORS.get(attempt.purpose, 1) + self.support(attempt) - 1.1 * len(candidate.unused)
        # A list cannot count or say yes, so the forms tell what kind of answer is wanted.
        shapes = [
            a.candidate.shape for a in self.attempts if a.purpose != Purpose.PICK and a.candidate.sparql
        ]
        if not attempt.is_of_kind(self.wanted):
            score -= 1.2
        if attempt.purpose == Purpose.PICK and shapes and candidate.shape not in shapes:
            score -= 0.3 if self.wanted else 1
        if attempt.purpose == Purpose.PICK and not self.is_of_a_thing(attempt):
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
            return 0.45 * self.is_of_a_thing(attempt) - 0.5 * min(surprise, 3)
        pick = self.of(Purpose.PICK)
        if attempt.purpose in _OPERATIONS and pick:
            return self._certainty(pick) - 0.5 * surprise
        if attempt.purpose == Purpose.REFINE and pick:
            return self._certainty(pick) - 0.15 * surprise
        return 0.3 - 0.2 * surprise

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
        form = self.of(Purpose.FORM)
        is_other = form and not (form.gives_the_same(best) or best.builds_on(form) or self.fault_of(form))
        if is_other and form and (form.likelihood or 0) >= SURE:
            return None
        backers = [each for each in self.attempts if each.gives_the_same(best) or best.builds_on(each)]
        is_unlikely = all(each.is_less_likely_than(BY_CHANCE) for each in backers)
        # Any long reply is unlikely, but two that compare, rank or total seldom agree by chance.
        is_wild = all(each.is_less_likely_than(_WILD) for each in backers)
        if is_wild or (is_unlikely and best.candidate.shape in ("list", "yes_or_no")):
            return None
        same = (each for each in self.attempts if each.gives_the_same(best) and not self.fault_of(each))
        return max(same, key=lambda each: (not each.candidate.warnings, len(each.columns), each is best))

    @property
    def picks_what_it_lacked(self) -> bool:
        """Whether the list's heading has the word that the model made up for a field, or missed."""
        form, offered = self.of(Purpose.FORM), self.offered_as(self.of(Purpose.PICK))
        lacks = set(words(form.candidate.lacks)) if form else set()
        return bool(lacks and offered and lacks <= set(words(offered.heading)))
