"""The evidence for and against each candidate, and their order."""

import math
from collections.abc import Iterable
from functools import cached_property

from triplescope.agent.form.attempts import BY_CHANCE, EVEN, Attempt, Wanted
from triplescope.agent.form.proposals import Proposals
from triplescope.agent.form.signs import FOR_A_CANDIDATE, Lacks, Signs, odds
from triplescope.agent.form.terms import telling_words
from triplescope.grounding.common.matching import words
from triplescope.grounding.model.results import as_count
from triplescope.grounding.query.words import as_a_sentence
from triplescope.sessions.modes import Purpose

_UNKNOWN = 0.7
"""The weight of a reply whose likelihood the server does not give."""
_A_WORD_TOLD = 2.5
"""The fit has no questions with hints, so their weight is set here."""
_IMPOSSIBLE = 0.02
_COVERED = 0.25
_IN_SO_MANY_WORDS = 0.85
_UNFINISHED = 0.1
"""Not 0, as the model may have mistaken the kind of the question."""
_MANY_ROWS = 100
_NO_TERM = 0.3
_SUITS = 0.5
_SHOWN_SUITS = 0.35
"""Typical values, for signs that cannot be had, as without embeddings."""
_OPERATIONS = (Purpose.FILTER, Purpose.SUMMARY)
_SHEETS = (Purpose.SHEET, Purpose.OTHER_SHEET, Purpose.SHEET_AGAIN)
_WAYS = dict.fromkeys(_OPERATIONS, Purpose.PICK) | {
    Purpose.AGAIN: Purpose.FORM,
    Purpose.OTHER_SHEET: Purpose.SHEET,
    Purpose.SHEET_AGAIN: Purpose.SHEET,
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
        unused = attempt.candidate.unused
        return self.flaw_of(attempt) or (f"That leaves out “{unused[0]}”." if unused else "")

    @property
    def fault_of_the_sheet(self) -> str:
        """What is wrong with the model's query over the sheet; empty if some reading of it may be right."""
        faults = []
        for each in (each for each in self.attempts if each.purpose == Purpose.SHEET):
            fault, check = self.fault_of(each), self.check_of(each)
            if not fault and check is not None and check < BY_CHANCE:
                meaning = as_a_sentence(each.candidate.in_words)
                fault = f"That does not answer the question. It means: {meaning}."
            faults.append(fault)
        return faults[0] if faults and all(faults) else ""

    def flaw_of(self, attempt: Attempt) -> str:
        """The same, of its rows alone."""
        candidate = attempt.candidate
        if not candidate.sparql:
            return candidate.in_words
        if not attempt.has_rows:
            return " ".join(["That found nothing.", *candidate.warnings])
        if attempt.is_echo:
            return "That only repeats the question."
        if self.wanted and not attempt.is_of_kind(self.wanted):
            return _WRONG_KIND[self.wanted]
        return ""

    @cached_property
    def odds(self) -> dict[Attempt, float]:
        """For each candidate that found something, against none of them being right."""
        return {each: odds(self.signs_of(each), FOR_A_CANDIDATE) for each in self.with_rows}

    @cached_property
    def chances(self) -> dict[Attempt, float]:
        """That its answer is right, for each of those. Two that give the same answer add up."""
        total = 1 + math.fsum(self.odds.values())
        return {
            each: math.fsum(self.odds[other] for other in self.with_the_answer_of(each)) / total
            for each in self.with_rows
        }

    @cached_property
    def ranked(self) -> list[Attempt]:
        """Those that found something, best first, each with another answer."""

        def rank(each: Attempt) -> tuple[float, float]:
            share = _UNFINISHED if self._is_unfinished(each) else 1
            return -share * self.chances[each], -self.odds[each]

        found: list[Attempt] = []
        for attempt in sorted(self.with_rows, key=rank):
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
        shown, most_shown = self._shows_the_asked(attempt), max(map(self._shows_the_asked, self.with_rows))
        return Signs(
            base=1,
            written=purpose in (Purpose.FORM, Purpose.AGAIN, Purpose.SQL),
            on_a_sheet=purpose in _SHEETS,
            second_sheet=purpose == Purpose.OTHER_SHEET,
            retried=purpose == Purpose.SHEET_AGAIN,
            operated=purpose in _OPERATIONS,
            variant=attempt.is_variant,
            likelihood=self._weight_of([attempt]),
            unlikely=not attempt.is_variant and attempt.is_less_likely_than(_IMPOSSIBLE),
            checked=_log_odds(check),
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
            uncovered=min(sum(candidate.covers.get(word, 0) < _COVERED for word in self._words) / 4, 1.5),
            shows_the_asked=shown,
            shows_a_thing=attempt.shows_a_thing,
            shows_no_field="." not in attempt.form.partition(" FROM ")[0],
            long=attempt.result is not None and attempt.result.row_count > _MANY_ROWS,
            just_one=self._has_just_one(attempt),
            suits=self._suits(attempt),
            idle=min(candidate.idle, 2),
            warned=bool(candidate.warnings),
            wrong_kind=not attempt.is_of_kind(self.wanted),
            echo=attempt.is_echo,
            counts_the_named=candidate.counts_the_named,
            says_no=min(len(self.with_the_answer_of(attempt)), 3) if attempt.says_no else 0,
            whole_class=purpose == Purpose.PICK and not self.is_of_a_thing(attempt),
            no_list=self.no_list,
            unasked=self._unasked(attempt),
            form_lacks=self._form_lacks,
            finds_nothing=self._finds_nothing,
            demurs=self._demurring,
            outchecked=0 if check is None else self._best_check - _log_odds(check),
            shown_suits=candidate.shows.get("", 0) if "" in self.known else _SHOWN_SUITS,
            misses_the_asked=shown < _COVERED and most_shown >= _IN_SO_MANY_WORDS,
        )

    def lacks_beside(self, best: Attempt) -> Lacks:
        candidate, terms, asked_lacking = best.candidate, self.terms, self._asked_lacking(best)
        return Lacks(
            base=1,
            best=self.chances[best],
            checked=self._best_check,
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
            finds_nothing=self._finds_nothing,
            shows_a_thing=best.shows_a_thing,
            suits=self._suits(best),
            demurs=self._demurring,
            agreement=self._weight_of(each for each in self.agreeing_with(best) if _are_apart(best, each)),
            likelihood=self._weight_of(self.with_the_answer_of(best)),
        )

    @property
    def _demurring(self) -> float:
        """The examples all end in a query, so even a slight doubt tells."""
        return math.sqrt(self.demurs)

    @property
    def _best_check(self) -> float:
        return _log_odds(max(self.checks.values(), default=None))

    def _shows_the_asked(self, attempt: Attempt) -> float:
        asked = self.terms.asked
        return max(attempt.candidate.shows.get(word, 0) for word in asked.words) if asked else _NO_TERM

    def _has_just_one(self, attempt: Attempt) -> bool:
        if attempt.result is None or attempt.result.row_count != 1:
            return False
        if attempt.candidate.shape == "count":
            return as_count(attempt.result.rows[0][0]) == 1
        return self.wanted is Wanted.LIST and self.terms.asked is not None and self.terms.asked.is_plural

    def _suits(self, attempt: Attempt) -> float:
        return attempt.candidate.covers.get("", 0) if "" in self.known else _SUITS

    @cached_property
    def _finds_nothing(self) -> float:
        return self._weight_of(each for each in self.attempts if each.found_nothing)

    @cached_property
    def _words(self) -> set[str]:
        """The question's own, less those that the user has told the meaning of."""
        return telling_words(self.state.english or self.state.started.question) - telling_words(self.told)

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


def _log_odds(likelihood: float | None) -> float:
    """Scaled to run from about -1.5 to 1.5."""
    if likelihood is None:
        return 0
    bounded = min(max(likelihood, 0.007), 0.98)
    return math.log(bounded / (1 - bounded)) / 3
