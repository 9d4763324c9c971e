"""The GBNF grammar that holds a model to the choices on offer."""

from collections.abc import Callable, Iterable

from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.view import Field, FormClass

_DEPTH = 2
"""How many links a path may follow."""
_RULES = r"""
select ::= "SELECT " "DISTINCT "? ("*" | value (", " value){0,7}) from
from ::= " FROM " class (" JOIN " class){0,3} (" WHERE " condition)? group? order?
inner ::= "SELECT " "DISTINCT "? value " FROM " class (" JOIN " class){0,2} (" WHERE " plain)? group? order?
group ::= " GROUP BY " ref (", " ref){0,2} (" HAVING " (aggregate | number-ref) compare operand)?
order ::= " ORDER BY " value (" ASC" | " DESC")? (" LIMIT " count (" OFFSET " count)?)?
value ::= ref | aggregate | sum
aggregate ::= "COUNT(" ("*" | "DISTINCT "? ref) ")" | ("SUM(" | "AVG(") (number-ref | sum) ")" | ("MIN(" | "MAX(") ref ")"
sum ::= factor ((" + " | " - " | " * " | " / ") factor){1,3}
factor ::= number-ref | number | "(" number-ref ((" + " | " - " | " * " | " / ") number-ref){1,2} ")"
condition ::= (test | nested) ((" AND " | " OR ") (test | nested)){0,4}
nested ::= ref (" NOT"? " IN (" | compare "(") inner ")"
plain ::= test ((" AND " | " OR ") test){0,3}
test ::= "NOT "? (simple | "(" simple ((" AND " | " OR ") simple){1,3} ")")
simple ::= ref (compare operand | " IS " "NOT "? "NULL" | " NOT"? (" LIKE " text | " IN (" constant (", " constant){0,5} ")") | " BETWEEN " constant " AND " constant)
compare ::= " = " | " != " | " > " | " < " | " >= " | " <= "
operand ::= constant | ref | aggregate
constant ::= number | text
number ::= "-"? [0-9]{1,12} ("." [0-9]{1,6})?
count ::= [1-9] [0-9]{0,3}
text ::= "'" ([^'\n] | "''"){1,80} "'"
"""


def grammar_for(choices: Choices) -> str:
    """Only numbers can be summed or averaged, and a limit needs an order."""
    writer = _Writer(choices)
    numbers = writer.refs("number", lambda own: own.kind == "number" or bool(choices.view.amount_of(own)))
    loops = [
        f'"TRANSITIVE({entry.name}.{own.name})"'
        for entry, fields in choices.classes.items()
        for own in fields
        if choices.view.continues(own)
    ]
    rules = {
        "root": 'select ((" EXCEPT " | " INTERSECT ") inner)?'
        + ' | "ASK" from' * choices.question.is_yes_or_no,
        "class": _either(f'"{entry.name}"' for entry in choices.classes),
        "ref": _either(["class", *writer.refs("any", lambda _: True), *loops]),
        "number-ref": _either(numbers or ['"COUNT(*)"']),
    }
    return "\n".join(f"{name} ::= {body}" for name, body in (rules | writer.rules).items()) + _RULES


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
