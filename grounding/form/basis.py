"""What basis a question gives for each condition of a form, and dropping those that were made up."""

from dataclasses import replace
from enum import IntEnum

from triplescope.grounding.common.matching import normalized_name, plain_words
from triplescope.grounding.context.relevance import proper_names
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import (
    other_words,
)
from triplescope.grounding.form.question import Cue, name_words
from triplescope.grounding.form.syntax import (
    Aggregate,
    AllOf,
    AnyOf,
    Compare,
    Condition,
    Constant,
    Form,
    Not,
    Present,
    Ref,
    parts_of,
    rewritten,
)
from triplescope.grounding.form.view import Field, is_identifying

_FLAGS = frozenset({"t", "f", "y", "n", "true", "false", "yes", "no", "0", "1"})


class Basis(IntEnum):
    """What the question has for a condition."""

    NONE = 0
    POSSIBLE = 1
    """A word that nothing else accounts for, as “women” for 'F'."""
    STATED = 2


def only_stated(whole: Form, choices: Choices, least: Basis) -> Form:
    question = choices.question

    def kept(condition: Condition) -> Condition | None:
        return condition if _is_guided(condition, choices.guidance) else asked_for(condition)

    def asked_for(condition: Condition) -> Condition | None:
        match condition:
            case AllOf(parts) | AnyOf(parts):
                rest = tuple(dict.fromkeys(filter(None, map(kept, parts))))
                return replace(condition, conditions=rest) if len(rest) > 1 else next(iter(rest), None)
            case Not(Present()) if not question.may_need(Cue.NEGATION):
                return None
            case Not(inner):
                return own and Not(own) if (own := kept(inner)) else None
            case Present(ref) if ref.field and question.is_english:
                at = choices.view.class_at(ref.start, ref.path)
                names = (ref.field.name, at.name if at else "")
                is_only_one = question.has_negation and len(whole.where) == 1 == len(
                    list(parts_of(whole, Present))
                )
                return condition if is_only_one or any(map(question.share_of, names)) else None
            case Compare(_, Ref() as ref, Constant() as constant):
                return condition if _basis(ref, constant, choices) >= least else None
            case Compare("=", Ref(field=Field(name=name)), Form(show=(Aggregate(),))) if is_identifying(name):
                return None
            case Compare(operator, Ref() as a, Ref() as b):
                is_called_for = question.may_need(
                    Cue.BOTH, r"\b(equal|match|own)" if operator == "=" else Cue.COMPARISON
                )
                kinds = [ref.field.kind if ref.field else "link" for ref in (a, b)]
                is_called_for &= kinds[0] == kinds[1]
                return condition if a != b and is_called_for else None
        return condition

    def change(part: object) -> object:
        if not isinstance(part, Form):
            return part
        return replace(part, where=tuple(dict.fromkeys(filter(None, map(kept, part.where)))))

    return rewritten(whole, change)


def _is_guided(condition: Condition, guidance: str) -> bool:
    """Whether the user's own words name the condition's value, or the field that it asks to be there."""
    match condition:
        case Compare(_, Ref(), Constant(text=text)):
            needed = plain_words(text)
        case Present(Ref(field=Field(name=name))) | Not(Present(Ref(field=Field(name=name)))):
            needed = plain_words(name)
        case _:
            return False
    return bool(needed) and set(needed) <= set(plain_words(guidance))


def _basis(ref: Ref, constant: Constant, choices: Choices) -> Basis:
    question, text = choices.question, constant.text.strip("%")
    is_field_named = ref.field is not None and question.share_of(ref.field.name) > 0
    if constant.is_number:
        # “2 million”, “50 percent” and “1.5 kg” keep their digits in any unit.
        digits = {f"{n:f}".replace(".", "").strip("0") for n in question.numbers}
        if f"{abs(float(text)):f}".replace(".", "").strip("0") in digits:
            return Basis.STATED
        is_flag = is_field_named and float(text) in (0, 1) and not question.has_operation
        is_near = any(abs(float(text) - n) <= 1 for n in question.numbers)
        return Basis.POSSIBLE if is_flag or is_near or not question.is_english else Basis.NONE
    parts, others = name_words(text), other_words(choices)
    is_value = any(normalized_name(text) == normalized_name(value.text) for value in choices.values)
    if is_value or (parts and all(part in question.words for part in parts)):
        return Basis.STATED
    if not parts or any(c.isdigit() and c not in question.text for c in text):
        return Basis.NONE
    if any(word[:2] == part[:2] for part in parts for word in others if len(text) > 3):
        return Basis.STATED
    stored = {term.value.lower() for term in ref.field.values} if ref.field else set()
    if stored and stored <= _FLAGS:
        return Basis.STATED if is_field_named else Basis.NONE
    if len(text) <= 3:  # A code, which a question puts in words.
        has_word = is_field_named or any(word.startswith(text[:1].lower()) for word in others)
        is_one_of_few = bool(others and ref.field and ref.field.has_few_values)
        return Basis.POSSIBLE if has_word or is_one_of_few else Basis.NONE
    is_example = any(term.value == text for term in ref.field.values) if ref.field else False
    is_translation = not is_example and question.share_of(text) == 0 and bool(others)
    has_name = any(name.lower() in others for name in proper_names(question.text)[1:])
    return Basis.POSSIBLE if (is_translation and has_name) or not question.is_english else Basis.NONE
