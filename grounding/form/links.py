"""Making a form follow the link that its question names, and in the right direction."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import (
    named_classes,
    named_links,
)
from triplescope.grounding.form.question import name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    Compare,
    Condition,
    Constant,
    Form,
    Present,
    Ref,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.values import NamedValue
from triplescope.grounding.form.view import Field, FormClass

_Part = TypeVar("_Part")
_PREPOSITION_LAST = re.compile(r"(?i)(of|with|to|by|in|on|from|for)$")


def with_named_link(form: Form, choices: Choices) -> list[Form]:
    """Likeliest first. Joins never follow a link from a class to itself, so those are added here."""
    return list(_from_given_thing(form, choices)) or [_with_loop(_with_doer(form, choices), choices)]


def _beyond(part: _Part, start: FormClass, new: Ref) -> _Part:
    """With what was said of `start` said of `new` instead."""

    def change(own: object) -> object:
        is_moved = isinstance(own, Ref) and own.start is start
        return (
            replace(own, start=new.start, path=(*new.path, *own.path))
            if isinstance(own, Ref) and is_moved
            else own
        )

    return rewritten(part, change)


def _is_loop(link: Field, entry: FormClass) -> bool:
    return bool(link.targets & entry.members)


def _is_unused(link: Field, form: Form) -> bool:
    return all(own.iri != link.iri for ref in parts_of(form, Ref, nested=True) for own in ref.path)


def _is_named(ref: Ref, choices: Choices) -> bool:
    return ref.field not in (None, ref.start.naming) and choices.question.share_of(ref.path[-1].name) > 0


def _is_deed(link: Field, word: str) -> bool:
    """Whether the link names a doer and the question the deed: who manages is someone's manager."""
    return name_words(link.name)[-1].endswith(("er", "or")) and not word.endswith(("er", "or", "ed"))


def _from_given_thing(form: Form, choices: Choices) -> Iterator[Form]:
    """A question is not answered by the thing that it gives, but by what its link leads to."""
    question = choices.question
    for test, given, value in _given_things(form, choices):
        start, rest = given.start, replace(form, where=tuple(own for own in form.where if own != test))
        is_repeated = all(
            isinstance(ref, Ref) and ref.start is start and not ref.owner.path and not _is_named(ref, choices)
            for ref in form.show
        )
        for link, place in named_links(choices, start):
            end = Ref(start, (link,))
            if not _is_unused(link, form):
                continue
            if _is_loop(link, start):
                rest = replace(rest, show=(Ref(start),)) if is_repeated else rest
                moved = _beyond(rest, start, end)
                forwards = replace(moved, where=(test, Present(end), *moved.where))
                backwards = replace(rest, where=(_beyond(test, start, end), *rest.where))
                # “The mentor of Ann” is Ann's mentor, but “part of the engine” is what has that link to it.
                is_before = place < min(question.places_of(value.phrase, gap=0), default=0)
                is_verb = link.name.endswith("s") and question.words[place + 1 : place + 2] != ["of"]
                is_subject = is_before and (is_verb or bool(_PREPOSITION_LAST.search(link.name)))
                is_subject |= not is_before and _is_deed(link, question.words[place])
                yield from (backwards, forwards) if is_subject else (forwards, backwards)
                return
            if is_repeated:
                yield replace(form, show=(end,))
                return
        others = [m.entry for m in named_classes(choices) if not m.entry.members & start.members]
        is_only_name = all(isinstance(ref, Ref) and ref.field in (None, start.naming) for ref in form.show)
        if is_repeated and is_only_name and others and not form.is_yes_or_no:
            yield replace(form, show=(Ref(others[0]),))
            return


def _with_doer(form: Form, choices: Choices) -> Form:
    """Who manages nobody is nobody's manager, and may well have one."""
    deeds = [
        link
        for link, place in named_links(choices, form.root)
        if _is_loop(link, form.root) and _is_deed(link, choices.question.words[place])
    ]

    def change(part: object) -> object:
        match part:
            case Present(Ref(start, (link,)) as ref) if link in deeds:
                return Compare("IN", Ref(start), Form(start, (ref,)))
        return part

    return replace(form, where=rewritten(form.where, change))


def _with_loop(form: Form, choices: Choices) -> Form:
    """A second class for the same things stands for the link's other end. Or else that end is shown."""
    root, starts = form.root, [ref.start for ref in parts_of(form, Ref)]
    named = {mention.entry for mention in named_classes(choices)}
    for link, _ in named_links(choices, root):
        if not (_is_loop(link, root) and _is_unused(link, form)) or choices.view.covering(
            link.targets
        ) in named - {root}:
            continue
        end = Ref(root, (link,))
        if second := next((s for s in starts if s is not root and s.members & link.targets), None):
            return _beyond(replace(form, joined=()), second, end)
        if not any(parts_of(form, Aggregate)) and not choices.question.has_negation:
            return replace(form, show=(*form.show, end))
    return form


def _given_things(form: Form, choices: Choices) -> Iterator[tuple[Condition, Ref, NamedValue]]:
    """The conditions that say which one thing a class stands for."""
    for test in form.where:
        match test:
            case Compare("=", Ref() as ref, Constant(text)) if not ref.owner.path:
                for value in choices.values:
                    is_it = normalized_name(text) in map(normalized_name, (value.text, value.phrase))
                    if is_it and value.field is None and value.owner.members & ref.start.members:
                        yield test, ref, value
                        break
