"""The steps after a pick: the model chooses tests for the list, and then a way to rank or total it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from triplescope.agent.form.attempts import NONE, Wanted
from triplescope.sessions import events as ev

_MAX_TESTS = 4
_SUMS_UP = re.compile(r"\b(LIMIT|GROUP BY|COUNT|SUM|AVG|MIN|MAX)\b")
_LIMIT = re.compile(r"\bLIMIT \d+( OFFSET \d+)?;?$")


@dataclass(frozen=True)
class Operating:
    offered: ev.Operations
    wanted: Wanted | None
    wants_a_count: bool
    tests_said: str = ""
    """The model's reply on the tests."""
    first_form: str = ""
    unused: tuple[str, ...] = ()
    """What the question states, and the list leaves out."""

    @property
    def filters(self) -> list[ev.OfferedFilter]:
        return [f for f in self.offered.filters if self.wanted is Wanted.YES_OR_NO or not f.is_a_check]

    @property
    def summaries(self) -> list[ev.OfferedSummary]:
        if self.wanted in (Wanted.LIST, Wanted.YES_OR_NO):
            return []
        if (
            self.wanted is None
            and self.first_form.startswith("SELECT")
            and not _SUMS_UP.search(self.first_form)
        ):
            return []
        is_top = self.wanted is Wanted.TOP
        found = self.offered.summaries
        if "GROUP BY" not in self.first_form:  # Asked for one number, a model is drawn to a table of them.
            found = tuple(each for each in found if _LIMIT.search(each.closing) or not each.closing)
        return [each for each in found if self.wanted is None or bool(_LIMIT.search(each.closing)) == is_top]

    @property
    def needed(self) -> list[str]:
        """What some test must have: a number that the list leaves out, or a value in the model's own form."""
        tests = [pair for each in self.filters for pair in each.tests.items()]
        unused = (said for said in self.unused if not self.first_form.endswith(f"LIMIT {said}"))
        stated = [said for said in unused if any(said in test for test, _ in tests)]
        return stated or [
            test for test, condition in tests if "'" in condition and condition in self.first_form
        ]

    @property
    def filter_lines(self) -> list[str]:
        lines = [f"{each.name}: {' | '.join(each.tests)}" for each in self.filters]
        return [*lines, *([f"To be used: {', '.join(self.needed)}"] if self.needed else [])]

    @property
    def filter_grammar(self) -> str:
        tests = (f"{each.name}: {test}" for each in self.filters for test in each.tests)
        options = " | ".join(json.dumps(test, ensure_ascii=False) for test in tests)
        none = "" if self.needed else f'"{NONE}" | '
        return f'root ::= {none}test ("; " test){{0,{_MAX_TESTS - 1}}}\ntest ::= {options}\n'

    def filtered(self, reply: str) -> str:
        """The form for a reply on the tests; empty if it has none."""
        taken = self._tests_in(reply)
        if not taken:
            return ""
        if self.wanted is Wanted.YES_OR_NO:
            return self._form("ASK", taken)
        offered = self.offered
        show = offered.subject if any(each.is_of_the_shown for each, _ in taken) else offered.shown
        if self.wants_a_count and show not in offered.numbers:
            return self._form(f"SELECT COUNT(DISTINCT {show})", taken)
        is_repeated = show not in (offered.table, *offered.numbers)
        return self._form(f"SELECT {'DISTINCT ' if is_repeated else ''}{show}", taken)

    def summarised(self, reply: str) -> str:
        """The form for a reply on how to rank or total; empty if it names no way."""
        said = (each for each in self.summaries if reply.strip().lower().startswith(each.heading.lower()))
        summary = max(said, key=lambda each: len(each.heading), default=None)
        if summary is None:
            return ""
        closing = summary.closing
        # The model's own form says how many of the first are wanted.
        if limit := _LIMIT.search(self.first_form):
            closing = _LIMIT.sub(limit[0].rstrip(";"), closing)
        form = self._form(f"SELECT {summary.show}", self._tests_in(self.tests_said), summary.condition)
        return f"{form} {closing}".rstrip()

    def _tests_in(self, reply: str) -> list[tuple[ev.OfferedFilter, str]]:
        said = f"; {reply.strip().partition(chr(10))[0].rstrip('.')}; ".lower()
        return [
            (each, condition)
            for each in self.filters
            for test, condition in each.tests.items()
            if f"; {each.name}: {test}; ".lower() in said
        ]

    def _form(self, opening: str, taken: Sequence[tuple[ev.OfferedFilter, str]], more: str = "") -> str:
        where = " AND ".join(filter(None, [*self.offered.conditions, *(test for _, test in taken), more]))
        return f"{opening} FROM {self.offered.table}" + (f" WHERE {where}" if where else "")
