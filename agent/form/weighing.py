"""The evidence for and against each candidate, and their order."""

import math
from collections.abc import Iterable
from functools import cached_property

from triplescope.agent.form.attempts import EVEN, Attempt, Wanted
from triplescope.agent.form.proposals import Proposals
from triplescope.agent.form.signs import FOR_A_CANDIDATE, Lacks, Signs, chance
from triplescope.agent.form.terms import telling_words
from triplescope.grounding.common.matching import words
from triplescope.sessions.modes import Purpose

_UNKNOWN = 0.7
"""The weight of a reply whose likelihood the server does not give."""
_A_WORD_TOLD = 2.5
"""The fit has no questions with hints, so their weight is set here."""
_IMPOSSIBLE = 0.02
_NO_TERM = 0.3
_WITHOUT_EMBEDDINGS = 0.5
"""Typical values, for signs that cannot be had."""
_OPERATIONS = (Purpose.FILTER, Purpose.SUMMARY)
_SHEETS = (Purpose.SHEET, Purpose.OTHER_SHEET)
_WAYS = dict.fromkeys(_OPERATIONS, Purpose.PICK) | {
    Purpose.AGAIN: Purpose.FORM,
    Purpose.OTHER_SHEET: Purpose.SHEET,
}
"""Each of these is made from, or much like, the other. That they agree says nothing."""
_WRONG_KIND = {
    Wanted.LIST: "The question asks for the things or values themselves.",
    Wanted.NUMBER: "The question asks for a number.",
    Wanted.TOP: "The question asks for the first few in some order.",
    Wanted.YES_OR_NO: "The question asks for yes or no, so begin with ASK.",
}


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

    @cached_property
    def chances(self) -> dict[Attempt, float]:
        """Of being right, for each candidate that found something."""
        return {each: chance(self.signs_of(each), FOR_A_CANDIDATE) for each in self.with_rows}

    @cached_property
    def ranked(self) -> list[Attempt]:
        """Those that found something, best first, each with another answer."""
        found: list[Attempt] = []
        for attempt in sorted(
            self.chances, key=lambda each: (self._is_unfinished(each), -self.chances[each])
        ):
            if not any(attempt.gives_the_same(other) for other in found):
                found.append(attempt)
        return found

    def _is_unfinished(self, attempt: Attempt) -> bool:
        """A list that is yet to be counted or ranked, or that the model went on with, is only on the way."""
        if self.wanted in (Wanted.NUMBER, Wanted.TOP) and not attempt.is_of_kind(self.wanted):
            return True
        last, pick = self.operated, self.of(Purpose.PICK)
        if last is None or last is attempt or way_of(attempt) != Purpose.PICK:
            return False
        if attempt.is_variant and not (pick and attempt.form == pick.form):
            return False
        return not (self.fault_of(last) or last.is_less_likely_than(EVEN))

    def check_of(self, attempt: Attempt) -> float | None:
        """How likely the model finds it, or another with the same answer. None if it was not asked."""
        queries = (each.candidate.sparql for each in self.with_the_answer_of(attempt))
        return max((self.checks[query] for query in queries if query in self.checks), default=None)

    def with_the_answer_of(self, attempt: Attempt) -> list[Attempt]:
        return [each for each in self.with_rows if each is attempt or each.gives_the_same(attempt)]

    def agreeing_with(self, attempt: Attempt) -> list[Attempt]:
        return [other for other in self._others(attempt) if attempt.gives_the_same(other)]

    def signs_of(self, attempt: Attempt) -> Signs:
        candidate, terms, purpose = attempt.candidate, self.terms, attempt.purpose
        agreeing, check = self.agreeing_with(attempt), self.check_of(attempt)
        apart = [other for other in agreeing if _are_apart(attempt, other)]
        rest = [other for other in self._others(attempt) if other not in agreeing]
        bases = [other for other in rest if self._is_built_on(attempt, other)]
        shown = [candidate.shows.get(word, 0) for word in terms.asked.words] if terms.asked else [_NO_TERM]
        return Signs(
            base=1,
            written=purpose in (Purpose.FORM, Purpose.AGAIN, Purpose.SQL),
            on_a_sheet=purpose in _SHEETS,
            operated=purpose in _OPERATIONS,
            variant=attempt.is_variant,
            likelihood=self._weight_of([attempt]),
            unlikely=not attempt.is_variant and attempt.is_less_likely_than(_IMPOSSIBLE),
            checked=_odds(check),
            unchecked=check is None,
            agreeing=min(len(set(map(way_of, apart))), 2),
            agreement=self._weight_of(apart),
            repeated=self._weight_of(each for each in agreeing if each not in apart),
            built_on=self._weight_of(bases),
            rival=self._weight_of(each for each in rest if each not in bases and not self.fault_of(each)),
            unused=min(len(candidate.unused), 2),
            name_lacking=terms.name_lack(candidate.covers, candidate.renamed),
            missed=min(
                sum(most - candidate.covers.get(word, 0) for word, most in self._best_covers.items()), 2
            ),
            unheeded=min(_A_WORD_TOLD * (max(self._heeded.values()) - self._heeded[attempt]), 4),
            shows_the_asked=max(shown),
            suits=candidate.covers.get("", 0) if "" in self.known else _WITHOUT_EMBEDDINGS,
            idle=min(candidate.idle, 2),
            warned=bool(candidate.warnings),
            wrong_kind=not attempt.is_of_kind(self.wanted),
            echo=attempt.is_echo,
            counts_the_named=candidate.counts_the_named,
            says_no=attempt.says_no,
            whole_class=purpose == Purpose.PICK and not self.is_of_a_thing(attempt),
            no_list=self.no_list,
            unasked=self._unasked(attempt),
            form_lacks=self._form_lacks,
        )

    def lacks_beside(self, best: Attempt) -> Lacks:
        candidate, terms, asked_lacking = best.candidate, self.terms, self._asked_lacking(best)
        return Lacks(
            base=1,
            best=self.chances[best],
            checked=_odds(max(self.checks.values(), default=None)),
            operates=candidate.shape != "list",
            no_list=self.no_list,
            unused=min(len(candidate.unused), 2),
            name_lacking=terms.name_lack(candidate.covers, candidate.renamed),
            name_unknown=terms.name_lack(self.known, candidate.renamed),
            asked_lacking=asked_lacking,
            asked_nowhere=asked_lacking * self.no_list,
            unasked=self._unasked(best),
            word_unknown=max((t.lack(self.known) for t in (terms.asked, *terms.others) if t), default=0),
            echo=best.is_echo,
            others_lacking=min(sum(term.lack(candidate.covers) for term in terms.others), 2),
            unfound=self.unfound is not None,
            form_lacks=self._form_lacks,
            finds_nothing=self._weight_of(each for each in self.attempts if each.found_nothing),
        )

    @property
    def _form_lacks(self) -> bool:
        form = self.of(Purpose.FORM)
        return form is not None and form.candidate.is_missing

    def _asked_lacking(self, attempt: Attempt) -> float:
        return self.terms.asked.lack(attempt.candidate.covers) if self.terms.asked else _NO_TERM

    def _unasked(self, attempt: Attempt) -> float:
        check = self.check_of(attempt)
        return 0 if check is None else self._asked_lacking(attempt) * (1 - check)

    @cached_property
    def unfound(self) -> Attempt | None:
        """A candidate that looks for something that the question names and the graph lacks."""
        empty = (each for each in self.attempts if each.candidate.unfound and not each.has_rows)
        return next((e for e in empty if set(words(e.candidate.unfound)) <= set(words(e.question))), None)

    @cached_property
    def _best_covers(self) -> dict[str, float]:
        """By word of the terms, the most that any candidate accounts for it."""
        covers = [each.candidate.covers for each in self.with_rows]
        return {word: max(each.get(word, 0) for each in covers) for word in self.terms.words}

    @cached_property
    def _heeded(self) -> dict[Attempt, int]:
        told = telling_words(self.told)
        return {each: len(told & telling_words(each.candidate.in_words)) for each in self.with_rows}

    def _others(self, attempt: Attempt) -> list[Attempt]:
        return [each for each in self.with_rows if way_of(each) != way_of(attempt) and not each.is_variant]

    def _is_built_on(self, attempt: Attempt, other: Attempt) -> bool:
        """Any answer about a class is a part of that class's list, so only a named thing's list tells."""
        if attempt.builds_on(other) and (attempt.candidate.shape == "count" or self.is_of_a_thing(other)):
            return attempt.is_of_kind(self.wanted)
        return other.builds_on(attempt) and not other.is_of_kind(self.wanted)

    def _weight_of(self, attempts: Iterable[Attempt]) -> float:
        """Of the likeliest. The square root evens out the lengths of replies."""
        pick, found = self.of(Purpose.PICK), [0.0]
        for attempt in attempts:
            weight = _UNKNOWN if attempt.likelihood is None else math.sqrt(attempt.likelihood)
            if attempt.purpose in (*_OPERATIONS, Purpose.REFINE) and pick and pick.likelihood is not None:
                weight *= pick.likelihood**0.25
            found.append(weight)
        return max(found)


def way_of(attempt: Attempt) -> Purpose:
    return _WAYS.get(attempt.purpose, attempt.purpose)


def _are_apart(one: Attempt, other: Attempt) -> bool:
    """The step `refine` is shown the tables, as a form is, and the list that was picked."""
    ways = {way_of(one), way_of(other)}
    return Purpose.REFINE not in ways or Purpose.SHEET in ways


def _odds(likelihood: float | None) -> float:
    """Their logarithm, scaled to run from about -1.5 to 1.5."""
    if likelihood is None:
        return 0
    bounded = min(max(likelihood, 0.007), 0.98)
    return math.log(bounded / (1 - bounded)) / 3
