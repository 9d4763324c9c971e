"""Which candidate is the answer, how sure that is, and when the graph has no answer."""

from dataclasses import dataclass
from functools import cached_property

from triplescope.agent.answers.sentence import NOTHING_FOUND
from triplescope.agent.form.attempts import BY_CHANCE, NONE, SURE, UNSURE, Attempt
from triplescope.agent.form.weighing import LETTERS, Weighing
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import one_line
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose

UNANSWERABLE = "UNANSWERABLE"
_ALTERNATIVES = 3
_LIKELY_LISTS = 3
_VOTE = 0.5


@dataclass(frozen=True)
class Verdict:
    chosen: Attempt | None
    """None if no form could be run."""
    why: str
    doubts: tuple[str, ...] = ()
    missing: str = ""
    """A sentence on what the graph lacks, if it cannot answer."""


class Choosing(Weighing):
    @property
    def is_settled(self) -> bool:
        """Whether no further reply could change the verdict."""
        return bool(self.agreed or self._sure_list or self._unfound_name or self._both_find_nothing)

    @property
    def _unknown_name(self) -> str:
        return self.state.briefed.unknown_name if self.state.briefed else ""

    @cached_property
    def _sure_list(self) -> Attempt | None:
        """A list that the model was sure of and kept to, where it was not sure of its own form."""
        form, pick, refined = map(self.of, (Purpose.FORM, Purpose.PICK, Purpose.REFINE))
        if not (pick and refined and self.keeps_its_list and (pick.likelihood or 0) >= SURE):
            return None
        has_rival = form and not self.fault_of(form) and (form.likelihood or 0) >= BY_CHANCE
        kept = pick if refined.gives_the_same(pick) else refined
        return None if has_rival or self.fault_of(kept) else kept

    @cached_property
    def _unfound_name(self) -> Attempt | None:
        """A form that looks for something that the question names and the graph lacks."""
        form = self.of(Purpose.FORM)
        if not (form and form.candidate.unfound and not form.has_rows):
            return None
        asked = words(f"{self.state.started.question} {self.state.english or ''}")
        if not set(words(form.candidate.unfound)) <= set(asked):
            return None
        pick = self.of(Purpose.PICK)
        return None if pick and self.is_of_a_thing(pick) and not pick.candidate.unused else form

    @property
    def _both_find_nothing(self) -> bool:
        form, pick = self.empty_form, self.of(Purpose.PICK)
        if not (form and pick and pick.candidate.is_missing):
            return False
        return form.candidate.is_missing or bool(self._unknown_name) or self.lists[0].is_of_a_thing

    def verdict(self, vote: str = "") -> Verdict:
        """`vote` is the model's choice, if that is not among the events yet."""
        vote = (vote or self.said.get(Purpose.CHOICE, "")).strip(" .*").upper()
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
        pick, refined = self.of(Purpose.PICK), self.of(Purpose.REFINE)
        offered = self.offered_as(pick)
        if not (pick and offered in self.lists[:_LIKELY_LISTS]) or self.fault_of(best) or best.says_no:
            return False
        assert offered
        rivals = (each for each in self.finalists if not (each.is_variant or self.fault_of(each)))
        if not all(each is best or best.builds_on(each) for each in rivals):
            return False
        is_called_for = offered is self.lists_to_pick[0] and offered.has_its_word
        if self.keeps_its_list:
            return is_called_for or not pick.is_less_likely_than(UNSURE)
        is_only = best in (pick, self.operated) and not (refined and refined.has_rows)
        return is_only and is_called_for and not any(each.is_less_likely_than(SURE) for each in (pick, best))

    def _is_in_place_of_nothing(self, best: Attempt, vote: str) -> bool:
        """Whether the best candidate would answer another question, as the graph cannot answer this one."""
        form, pick = self.empty_form, self.of(Purpose.PICK)
        # The model saw it in no list and in no result, and hardly believed its own form.
        is_a_guess = best.is_less_likely_than(BY_CHANCE) and not self.support(best)
        if is_a_guess and vote == NONE.upper() and pick and pick.candidate.is_missing:
            return True
        if form is None or self.picks_what_it_lacked:
            return False
        if is_a_guess and form.result and not (form.is_echo or _is_unlikely(form)):
            return True  # The model believed in a form that finds nothing, and hardly in this.
        is_kept = self.keeps_its_list and not (self.fault_of(best) or is_a_guess or _is_unlikely(pick))
        if (vote == NONE.upper() and not is_kept) or self._unknown_name in best.candidate.unused:
            return True
        if (
            form.result
            and not form.candidate.unused
            and all(each.candidate.unused for each in self.finalists)
        ):
            return True  # They only find something as they leave out a condition.
        sql = self.of(Purpose.SQL)
        both_ran = form.result and sql and sql.result and not sql.has_rows
        if both_ran and best.purpose == Purpose.PICK and not self.is_of_a_thing(best):
            return True
        return form.form.startswith(UNANSWERABLE) and not self.support(best)

    def _nothing(self) -> Verdict:
        why = "Nothing in the graph fits."
        first = self.empty_form or next(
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


def _is_unlikely(attempt: Attempt | None) -> bool:
    return attempt is None or attempt.is_less_likely_than(BY_CHANCE)


def _yes_or_no(attempt: Attempt) -> str:
    return "yes" if attempt.result and attempt.result.boolean else "no"


def _nothing_called(name: str) -> str:
    return f"I found nothing called “{one_line(name, 80)}”."
