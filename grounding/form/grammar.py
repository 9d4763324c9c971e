"""The GBNF grammar that holds a model to the choices on offer."""

from collections.abc import Callable, Iterable

from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.mentions import asks_for_first
from triplescope.grounding.form.question import Cue
from triplescope.grounding.form.view import Field, FormClass

_DEPTH = 2
"""How many links a path may follow."""
_RULES = r"""
number ::= "-"? [0-9]{1,12} ("." [0-9]{1,6})?
count ::= [1-9] [0-9]{0,3}
text ::= "'" ([^'\n] | "''"){1,80} "'"
constant ::= number | text
sum ::= factor ((" + " | " - " | " * " | " / ") factor){1,3}
factor ::= number-ref | number | "(" number-ref ((" + " | " - " | " * " | " / ") number-ref){1,2} ")"
"""


def grammar_for(choices: Choices) -> str:
    """Only numbers can be summed or averaged, and a limit needs an order."""
    writer = _Writer(choices)
    numbers = writer.refs("number", lambda own: own.kind == "number" or bool(choices.view.amount_of(own)))
    loops = [
        f'"TRANSITIVE({entry.name}.{own.name})"'
        for entry, fields in choices.classes.items()
        for own in fields
        if choices.view.continues(own) and choices.question.may_need(Cue.CHAIN)
    ]
    rules = _clauses(choices) | {
        "class": _either(f'"{entry.name}"' for entry in choices.classes),
        "ref": _either(["class", *writer.refs("any", lambda _: True), *loops]),
        "number-ref": _either(numbers or ['"COUNT(*)"']),
    }
    return "\n".join(f"{name} ::= {body}" for name, body in (rules | writer.rules).items()) + _RULES


def _clauses(choices: Choices) -> dict[str, str]:
    """Only those that the question's words call for: a small model uses whatever it is allowed."""
    question = choices.question

    def given(text: str, *cues: str) -> str:
        return text if question.may_need(*cues) else ""

    totals = (Cue.COUNT, Cue.SUM, Cue.AVERAGE, Cue.EXTREME)
    has_numbers = r"\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|once|twice|multiple|several)\b"
    nesting = (Cue.NEGATION, Cue.AVERAGE, Cue.BOTH, r"\bthan (?!\d|one|two|three)")
    no = given('" NOT"? ', Cue.NEGATION)
    joiner = '(" AND "' + given(' | " OR "', Cue.EITHER) + ")"
    stated = len({value.phrase for value in choices.values}) + len(question.numbers)
    most = min(5, 2 + stated + len(question.numbers))
    is_ranking = asks_for_first(choices)
    limit = (
        '(" LIMIT " count' + given(' (" OFFSET " count)?', r"\d(st|nd|rd|th)\b|second|third|next|skip") + ")"
    )
    return {
        # A model that may not end as it is used to makes up another condition instead.
        "root": 'statement ";"?',
        "statement": "select"
        + given(' (" EXCEPT " inner)?', Cue.NEGATION)
        + given(' (" INTERSECT " inner)?', Cue.BOTH, r"\band\b.*\d")
        + ' | "ASK" from' * question.is_yes_or_no,
        "select": '"SELECT " "DISTINCT "? ("*" | value (", " value){0,7}) from',
        "from": '" FROM " class (" JOIN " class){0,3} (" WHERE " condition)?'
        + given(" group?", *totals)
        + (" order" if is_ranking else given(" order?", Cue.EXTREME, Cue.ORDER, r"\d(st|nd|rd|th)\b")),
        "inner": '"SELECT " "DISTINCT "? value " FROM " class (" JOIN " class){0,2} (" WHERE " plain)?'
        + given(" group?", *totals)
        + given(" order?", Cue.EXTREME),
        "group": '" GROUP BY " ref (", " ref){0,2}'
        + given(' (" HAVING " (aggregate | number-ref) compare operand)?', has_numbers, Cue.COMPARISON),
        "order": f'" ORDER BY " (value | "COUNT(" ("*" | ref) ")") (" ASC" | " DESC")? {limit}'
        + "?" * (not is_ranking),
        "value": "ref" + given(" | aggregate", *totals) + given(" | sum", Cue.ARITHMETIC),
        "aggregate": '"COUNT(" ("*" | "DISTINCT "? ref) ")"'
        + given(' | "SUM(" (number-ref | sum) ")"', Cue.SUM)
        + given(' | "AVG(" (number-ref | sum) ")"', Cue.AVERAGE)
        + given(' | ("MIN(" | "MAX(") ref ")"', Cue.EXTREME),
        "condition": f"part ({joiner} part){{0,{most}}}",
        "part": "test" + given(" | nested", *nesting),
        "nested": f'ref ({no}" IN (" | compare "(") inner ")"',
        "plain": f"test ({joiner} test){{0,2}}",
        "test": given('"NOT "? ', Cue.NEGATION) + f'(simple | "(" simple ({joiner} simple){{1,3}} ")")',
        "simple": 'ref (compare operand | " IS " "NOT "? "NULL"'
        + f' | {no}" IN (" constant (", " constant){{0,5}} ")"' * (stated > 2)
        + given(f' | {no}" LIKE " text', Cue.TEXT)
        + given(' | " BETWEEN " constant " AND " constant', r"\d")
        + ")",
        "compare": '" = " | " > " | " < " | " >= " | " <= "'
        + given(' | " != "', Cue.NEGATION, r"\b(other|different)"),
        "operand": "constant | ref" + given(" | aggregate", Cue.AVERAGE, Cue.EXTREME),
    }


def _either(options: Iterable[str]) -> str:
    return " | ".join(options)


class _Writer:
    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._numbers = {entry: number for number, entry in enumerate(choices.classes)}
        self.rules: dict[str, str] = {}

    def refs(self, kind: str, fits: Callable[[Field], bool]) -> list[str]:
        named = ((entry, self._fields(kind, entry, _DEPTH, fits)) for entry in self._choices.classes)
        return [f'"{entry.name}." {rule}' for entry, rule in named if rule]

    def _fields(self, kind: str, entry: FormClass, depth: int, fits: Callable[[Field], bool]) -> str:
        """The name of the rule for the paths from a class that end in a fitting field; empty if none does."""
        name = f"{kind}-{self._numbers[entry]}-{depth}"
        if name not in self.rules:
            fields = self._choices.classes[entry]
            options = [f'"{own.name}"' for own in fields if fits(own)]
            for own in fields if depth else ():
                target = self._choices.view.covering(own.targets)
                if target in self._numbers and (rest := self._fields(kind, target, depth - 1, fits)):
                    options.append(f'"{own.name}." {rest}')
            if not options:
                return ""
            self.rules[name] = _either(options)
        return name
