"""Finding in the graph each text that a form compares with, however it is stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.names import Decisions
from triplescope.grounding.model.terms import Term
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.linker import Match
from triplescope.grounding.query.one_value import link_value
from triplescope.grounding.query.selection import (
    ANY_LANGUAGE,
    AllOf,
    AnyOf,
    Compare,
    Condition,
    Constant,
    IsA,
    OneOf,
    Ref,
    Selection,
    Step,
    parts_of,
    rewritten,
)
from triplescope.grounding.query.values import is_number
from triplescope.grounding.query.view import View

_MAX_TEXTS = 20
_OPTIONS = 4
_FEW_THINGS = 5
_CLEAR_GUESS = 0.45
"""A slip or a part of a name that scores this much, and fits one thing alone, needs no warning."""
ELSEWHERE = 1.0
"""The cost of taking a text from another place than the one where the form looks for it."""


@dataclass(frozen=True)
class _Option:
    cost: float
    condition: Condition
    warning: str = ""


class ValueLinker:
    """It keeps what it has looked up, as each reading of a form asks again."""

    def __init__(self, view: View, named: Sequence[Match] = ()) -> None:
        """`named` is what the question names."""
        self._view, self._named = view, named
        self._options: dict[Compare, list[_Option]] = {}
        self.labels: dict[str, str] = {}
        self.unfound: list[str] = []
        """The texts that are nowhere in the graph."""

    async def linked(self, selection: Selection, decisions: Decisions) -> Selection:
        tests = dict.fromkeys(filter(_is_about_text, parts_of(selection, Compare, nested=True)))
        chosen: dict[Compare, Condition] = {}
        for test in list(tests)[:_MAX_TEXTS]:
            if test not in self._options:
                self._options[test] = await self._options_for(test)
            options = self._options[test]
            option = options[decisions.pick([each.cost for each in options])]
            chosen[test] = option.condition
            if option.warning:
                decisions.warnings.append(option.warning)

        def change(part: Any) -> Any:
            if isinstance(part, AnyOf):
                return _merged(part)
            return chosen.get(part, part) if isinstance(part, Compare) else part

        return rewritten(selection, change)

    async def _options_for(self, test: Compare) -> list[_Option]:
        assert isinstance(test.left, Ref) and isinstance(test.right, Constant)
        ref, text = test.left, test.right.text
        named = [match for match in self._named if _is_called(match, text)]
        if meant := self._as_in_the_question(ref, text, named):
            return [meant]
        options = await self._in_place(ref, text)
        if any(not match.is_guess for match in named):  # It is a real name, and so no slip for another.
            options = [option for option in options if not option.warning]
        if options and not options[0].warning:
            return options[:1]
        if (
            (table := self._view.named(text))
            and ref.steps
            and ref.is_thing
            and table.members & ref.table.members
        ):
            # The name of the class that a link leads to stands for any of its instances.
            is_root = table is ref.start
            return [_Option(0, IsA(ref, table) if is_root else Compare("=", ref, Ref(table)))]
        for place, match in enumerate(named or await link_value(self._view, text)):
            options += self._elsewhere(ref, text, match, ELSEWHERE + place / 10)
        if not options:
            self.unfound.append(text)
        if all(option.cost >= ELSEWHERE for option in options):
            options.append(_Option(0, test, f"No {ref} is “{one_line(text, 80)}”."))
        distinct = {option.condition: option for option in sorted(options, key=lambda option: -option.cost)}
        return sorted(distinct.values(), key=lambda option: option.cost)[:_OPTIONS]

    def _as_in_the_question(self, ref: Ref, text: str, named: Sequence[Match]) -> _Option | None:
        """The question's whole wording has shown what the text means, if that fits this place."""
        if ref.is_thing or ref == ref.owner.name:
            things = [match for match in named if not match.field or (match.beside and ref.is_thing)]
            pinned = [match for match in things if match.span == (0, 0)]
            if found := pinned or [m for m in things if m.table.members & ref.owner.table.members]:
                alike = [match for match in found if match.score >= 0.95 * found[0].score]
                return self._option(ref.owner, ref.owner, text, alike)
        values = [
            m
            for m in named
            if m.field == ref.field and m.field and m.table.members & ref.parent.table.members
        ]
        return self._option(ref, ref, text, values[:1]) if values else None

    async def _in_place(self, ref: Ref, text: str) -> list[_Option]:
        """What the text means where the form looks for it. A thing is found by any of its names."""
        view, field, owner = self._view, ref.field, ref.owner
        is_name = field is not None and field.is_name and ref.steps[-1].language in ("", ANY_LANGUAGE)
        places: list[tuple[Ref, list[Match]]] = []
        if field and not is_name:
            places.append((ref, await link_value(view, text, ref.parent.table, field)))
        # A thing that the link never reaches is still the one that is meant.
        if (is_name or ref.is_thing) and not (places and _sure_terms(places[0][1])):
            places.append((owner, await link_value(view, text, owner.table)))
        name = ref if is_name else ref.name
        things = _sure_terms(places[-1][1])
        # A search gives only the first of many things with one name, and the name itself gives all.
        if name and not 0 < things <= _FEW_THINGS:
            places.insert(0, (name, await link_value(view, text, owner.table, name.field)))
        options = [self._option(ref, place, text, matches) for place, matches in places if matches]
        return sorted(options, key=lambda option: option.cost)

    def _option(self, written: Ref, ref: Ref, text: str, matches: Sequence[Match]) -> _Option:
        pairs = [(m, term, label) for m in matches for term, label in zip(m.terms, m.labels, strict=True)]
        pairs = [pair for pair in pairs if pair[2] == text] or pairs
        self.labels |= {term.value: label for _, term, label in pairs if term.is_iri}
        tests = [self._test(written, ref, match, term) for match, term, _ in pairs]
        condition, best = _merged(AnyOf(tuple(tests))), pairs[0][0]
        if best.beside:
            field, term = best.beside
            language = ANY_LANGUAGE if field.facts.languages else ""
            other = ref.owner.then(Step(replace(field, is_name=False), language=language))
            condition = AllOf((condition, OneOf(other, (term,))))
        is_clear = best in self._named and best.score >= _CLEAR_GUESS and len(pairs) == 1
        if is_clear or not best.is_guess:
            return _Option(0, condition)
        labels = "”, “".join(list(dict.fromkeys(one_line(label, 60) for _, _, label in pairs))[:4])
        said = best.phrase if best in self._named else text
        return _Option(0.5, condition, f"No {ref} is “{one_line(said, 60)}”, so “{labels}” was taken for it.")

    def _test(self, written: Ref, ref: Ref, match: Match, term: Term) -> Condition:
        if ref.is_thing and match.field and not term.is_iri and match.field != ref.field:
            ref = ref.then(match.field)  # A blank node is known by its name alone.
        if ref.field and self._view.is_typing(ref.field) and term.is_iri:
            return IsA(ref.parent, self._view.table_for(term.value))
        is_chosen = ref.field and not term.is_iri and (ref.field.is_name or ref.field.facts.languages)
        if is_chosen and not ref.steps[-1].language:
            ref = ref.with_last(language=ANY_LANGUAGE)
        return OneOf(written, (term,), None if ref == written else ref.steps[len(written.owner.steps) :])

    def _elsewhere(self, ref: Ref, text: str, match: Match, cost: float) -> Iterator[_Option]:
        owners = [Ref(match.table)] if match.table.iri or match.table.marker else []
        if match.table.members & ref.owner.table.members:
            owners.insert(0, ref.owner)
        for owner in owners[:1]:
            there = owner.then(match.field) if match.field else owner
            option = self._option(there, there, text, [match])
            warning = f"No {ref} is “{one_line(text, 60)}”, so it was looked for in {there}."
            yield replace(option, cost=cost + option.cost, warning=option.warning or warning)


def _is_called(match: Match, text: str) -> bool:
    return text.casefold() == match.phrase.casefold() or text in match.labels


def _sure_terms(matches: Sequence[Match]) -> int:
    return sum(len(match.terms) for match in matches if not match.is_guess)


def _is_about_text(test: Compare) -> bool:
    match test:
        case Compare("=", Ref() as ref, Constant(text)):
            is_text_among_numbers = ref.kind is Kind.NUMBER and not is_number(text)
            return ref.kind in (Kind.LINK, Kind.TEXT) or is_text_among_numbers
    return False


def _merged(options: AnyOf) -> Condition:
    """With one test for all the terms of each ref."""
    found: dict[object, Condition] = {}
    for option in options.conditions:
        key = (option.ref, option.via) if isinstance(option, OneOf) else option
        if isinstance(option, OneOf) and isinstance(known := found.get(key), OneOf):
            option = replace(option, terms=tuple(dict.fromkeys((*known.terms, *option.terms))))
        found[key] = option
    return AnyOf(tuple(found.values())) if len(found) > 1 else next(iter(found.values()))
