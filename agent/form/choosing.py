"""Which candidate is the answer, how sure that is, and when the graph has no answer."""

from dataclasses import dataclass
from functools import cached_property

from triplescope.agent.answers.sentence import NOTHING_FOUND
from triplescope.agent.form.attempts import EVEN, Attempt
from triplescope.agent.form.signs import FOR_NO_ANSWER, odds
from triplescope.agent.form.weighing import Weighing, way_of
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import one_line
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

UNANSWERABLE = "UNANSWERABLE"
SUPPORTED = 0.78
"""With a lower chance of being right, an answer gets a warning."""
LACKING = 0.35
"""With a higher chance that the graph cannot answer, none is given."""
_SETTLED = 0.8
_SURELY_LACKING = 0.95
_ALTERNATIVES = 3
_MAX_CHECKS = 5
_FINALISTS = 3
_IN_THE_RUNNING = 0.02
_WILD = 0.1
_REJECTED = 0.05
"""No agreement makes up for a check that is so sure of its no."""


@dataclass(frozen=True)
class Verdict:
    chosen: Attempt | None
    """None if no form could be run."""
    why: str
    doubts: tuple[str, ...] = ()
    missing: str = ""
    """A sentence on what the graph lacks, if it cannot answer."""


class Choosing(Weighing):
    @cached_property
    def best(self) -> Attempt | None:
        """Of those with the best answer, the one that has least against it."""
        if not self.ranked:
            return None

        def merit(each: Attempt) -> tuple[float, ...]:
            candidate = each.candidate
            is_sound = not self.fault_of(each)
            rows = each.result.row_count if each.result else 0  # Needless columns multiply them.
            return (
                is_sound,
                not candidate.warnings,
                each.shows_a_thing,
                -candidate.idle,
                -rows,
                self.odds[each],
            )

        return max(self.with_the_answer_of(self.ranked[0]), key=merit)

    @property
    def support(self) -> float:
        """The chance that the best answer is right."""
        return self.chances[self.ranked[0]] if self.ranked else 0

    @cached_property
    def lacking(self) -> float:
        """The chance that the graph cannot answer."""
        if not self.ranked:
            return 1
        return 1 - 1 / (1 + odds(self.lacks_beside(self.ranked[0]), FOR_NO_ANSWER))

    @property
    def is_settled(self) -> bool:
        """Whether a further reply is unlikely to change the verdict."""
        if self.best is None:
            return self._unfound_name is not None
        if self.to_check(is_last_call=False):
            return False
        return self.lacking >= _SURELY_LACKING or (self.support >= _SETTLED and not self.fault_of(self.best))

    def to_check(self, *, is_last_call: bool) -> Attempt | None:
        """The best or a likely rival, or at the end any of the first few, if the model has not read it."""
        if self.best is None or len(self.checks) >= _MAX_CHECKS:
            return None
        rivals = [each for each in self.ranked[1:_FINALISTS] if is_last_call or self._is_likely(each)]
        return next((each for each in (self.best, *rivals) if self.check_of(each) is None), None)

    def _is_likely(self, rival: Attempt) -> bool:
        if rival.is_variant or rival.is_less_likely_than(EVEN) or self.fault_of(rival):
            return False
        return self.chances[rival] >= _IN_THE_RUNNING

    def verdict(self) -> Verdict:
        best = self.best
        if best is None or self.lacking >= LACKING or self._two_find_nothing:
            return self._nothing()
        reasons = [f"The evidence gives it {self.support:.0%}."]
        if self.agreeing_with(best):
            reasons.append("Another way of asking gave the same answer.")
        if (check := self.check_of(best)) is not None and check != EVEN:
            reasons.append(f"The model {'takes' if check > EVEN else 'does not take'} it for the answer.")
        is_sound = not (self.flaw_of(best) or self._left_out(best) or self._is_a_weak_no(best))
        is_supported = is_sound and self._has_a_second_opinion(best) and self.support >= SUPPORTED
        return Verdict(best, " ".join(reasons), () if is_supported else (self._doubt(best),))

    def _has_a_second_opinion(self, attempt: Attempt) -> bool:
        """The model takes it for the answer, or several ways lead to it and one of them is likely."""
        if (check := self.check_of(attempt)) is not None:
            if check > EVEN:
                return True
            if check <= _REJECTED:
                return False
        ways = set(map(way_of, self.with_the_answer_of(attempt)))
        return len(ways) > 1 and self._has_a_likely_reply(attempt)

    def _has_a_likely_reply(self, attempt: Attempt) -> bool:
        return not all(each.is_less_likely_than(EVEN) for each in self.with_the_answer_of(attempt))

    def _is_a_weak_no(self, attempt: Attempt) -> bool:
        """A no has no rows to vouch for it, so some reply behind it must be likely."""
        return attempt.says_no and not self._has_a_likely_reply(attempt)

    @cached_property
    def _sound_but_empty(self) -> list[Attempt]:
        """Those that use all that the question names, and no more, and find nothing."""
        empty = (each for each in self.attempts if each.found_nothing and not each.is_variant)
        return [each for each in empty if not (each.candidate.unused or each.candidate.idle)]

    @property
    def _two_find_nothing(self) -> bool:
        """Then “none” is the answer, and no weak candidate is to stand in for it."""
        ways = {way_of(each) for each in self._sound_but_empty if not each.is_less_likely_than(_WILD)}
        return len(ways - {Purpose.REFINE}) > 1 and self.support < SUPPORTED

    @property
    def _unfound_name(self) -> Attempt | None:
        """A model also looks for ordinary words as values, and those are no names."""
        if self.unfound is None or not self.terms.words:
            return self.unfound
        in_names = {word for name in self.terms.names for word in name.words}
        return None if in_names.isdisjoint(words(self.unfound.candidate.unfound)) else self.unfound

    def _left_out(self, attempt: Attempt) -> str:
        """A name of the user's own. A translation has words that only happen to be names in the graph."""
        asked = set(words(attempt.question))
        unused = (name for name in attempt.candidate.unused if asked.issuperset(words(name)))
        return next(unused, "") or self._lacking_name(attempt)

    def _lacking_name(self, attempt: Attempt) -> str:
        """One that the graph lacks a word of, and that this candidate does not look for either."""
        candidate = attempt.candidate
        names = [
            name for name in self.terms.names if name.lack(self.known) == name.lack(candidate.covers) == 1
        ]
        return names[0].text if len(names) > candidate.renamed else ""

    def _nothing(self) -> Verdict:
        why = "Nothing in the graph fits."
        empty = [each for each in self.attempts if each.found_nothing]
        missing = [each for each in self.attempts if each.candidate.is_missing]
        if not (empty or missing or self.best):
            return Verdict(None, "No form could be read.")
        if unfound := self._unfound_name:
            sentence = _nothing_called(unfound.candidate.unfound)
            return Verdict(
                unfound if unfound.result else None, "The name is not in the graph.", missing=sentence
            )
        if name := self._unknown_name():
            return Verdict(None, "The name is not in the graph.", missing=_nothing_called(name))
        sound, form = self._sound_but_empty, self.of(Purpose.FORM)
        if form and form in missing and not any(each.is_likelier_than(form) for each in sound):
            return Verdict(None, why, missing=form.candidate.in_words)
        if found_nothing := sound or ([] if self.best else empty):
            likeliest = max(found_nothing, key=lambda each: each.likelihood or 0)
            return Verdict(likeliest, why, missing=NOTHING_FOUND)
        return Verdict(None, why, missing=self._no_answer())

    def _unknown_name(self) -> str:
        briefed = self.state.briefed
        if self.best and (name := self._lacking_name(self.best)):
            return name
        is_beside_a_name = any(each.is_of_a_thing for each in self.lists[:1])
        return briefed.unknown_name if briefed and not is_beside_a_name else ""

    def _no_answer(self) -> str:
        terms = filter(None, (self.terms.asked, *self.terms.others))
        if term := next((each for each in terms if each.lack(self.known) == 1), None):
            return f"I found no answer in the graph, and nothing in it for “{one_line(term.text, 80)}”."
        return "I found no answer in the graph."

    def _doubt(self, best: Attempt) -> str:
        if name := self._left_out(best):
            return f"The question names “{name}”, and this answer does not use it."
        if best.is_echo:
            return "This only says again what the question names, so it may not be what you asked."
        if len(self.ranked) > 1:
            return "Other readings of the question give other answers. Check that this is the one you mean."
        return "The evidence for this answer is weak. Check that its words say what you asked."

    def alternatives(self, sparql: str) -> tuple[ev.Alternative, ...]:
        """Those with another answer than this query's, likeliest first."""
        taken = [attempt for attempt in self.attempts if attempt.candidate.sparql == sparql][:1]
        others = [each for each in self.ranked if not any(map(each.gives_the_same, taken))]
        return tuple(
            ev.Alternative(
                each.candidate.sparql,
                each.candidate.in_words,
                each.first_rows,
                each.form,
                each.candidate.reading,
            )
            for each in others[:_ALTERNATIVES]
        )


def _nothing_called(name: str) -> str:
    return f"I found nothing called “{one_line(name, 80)}”."
