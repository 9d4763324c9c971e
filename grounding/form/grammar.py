"""The GBNF grammar that holds a model to forms that can be read, over the tables on offer.

It allows every clause, whatever the question's words.
"""

from collections.abc import Iterable

from triplescope.grounding.form.choices import Choices
from triplescope.grounding.query.fields import Kind
from triplescope.grounding.query.view import Table

_DEPTH = 3
"""How many links a path may follow."""
_MAX_FIELDS = 60
_RULES = r"""
select ::= "SELECT " "DISTINCT "? (("*" | column (", " column){0,7}) from group? order? | by-alias)
by-alias ::= (column ", "){0,3} value " AS " alias from group? " ORDER BY " alias direction? limit?
column ::= value (" AS " alias)?
from ::= " FROM " table joins (" WHERE " condition)?
inner ::= "SELECT " "DISTINCT "? value " FROM " table joins (" WHERE " plain)? group? order?
group ::= " GROUP BY " term (", " term){0,2} (" HAVING " value compare (constant | "(" inner ")"))?
order ::= " ORDER BY " key (", " key)? limit?
limit ::= " LIMIT " count (" OFFSET " count)? (" PER " term)?
key ::= value direction?
direction ::= " ASC" | " DESC"
value ::= factor (operator factor){0,3}
factor ::= term | aggregate | number | "(" term (operator (term | number)){1,2} ")"
operator ::= " + " | " - " | " * " | " / "
term ::= ref | function "(" ref ")" | "TRANSITIVE(" ref ")"
function ::= "YEAR" | "MONTH" | "DAY" | "DECADE" | "CENTURY" | "LANG" | "LENGTH" | "ABS"
aggregate ::= "COUNT(" ("*" | "DISTINCT "? term) ")" | total "(" argument (operator argument){0,3} ")"
total ::= "SUM" | "AVG" | "MIN" | "MAX" | "LIST"
argument ::= term | number | "(" (term | number) operator (term | number) ")"
plain ::= test (joiner test){0,2}
test ::= "NOT "? (simple | "(" simple (joiner simple){1,3} ")")
simple ::= term (operator (term | number))? predicate
predicate ::= compare (constant | term) | " IS " "NOT "? "NULL" | " NOT"? (in | " LIKE " text) | between
in ::= " IN (" constant (", " constant){0,5} ")"
between ::= " BETWEEN " constant " AND " constant
joiner ::= " AND " | " OR "
compare ::= " = " | " != " | " > " | " < " | " >= " | " <= "
constant ::= number | text | "true" | "false"
number ::= "-"? [0-9]{1,12} ("." [0-9]{1,6})?
count ::= [1-9] [0-9]{0,3}
text ::= "'" ([^'\n] | "''"){1,120} "'"
alias ::= [a-z] [a-zA-Z_]{2,24}
language ::= "@" ([a-z]{2,3} | "*")
"""
_OF_TABLES = r"""root ::= (select combined? | "ASK" from | "UNANSWERABLE " text) ";"?
combined ::= (" UNION " | " EXCEPT " | " INTERSECT ") inner
joins ::= (" JOIN " table){0,3}
condition ::= part (joiner part){0,5}
part ::= test | term (" NOT"? " IN (" | compare "(") inner ")" | "NOT "? "EXISTS (" inner ")"
"""
_OF_A_SHEET = r"""root ::= (select | "ASK" from) ";"?
joins ::= ""
condition ::= part (joiner part){0,3}
part ::= test | term compare "(" inner ")"
"""
ANY_NAMES = rf"""{_OF_TABLES}table ::= name
ref ::= name ("." name){{0,6}} language?
name ::= [^ -@[-^`{{-~\n] [^ -/:-@[-^`{{-~\n]{{0,60}}{_RULES}"""
"""The same clauses, with any word for a table or a field."""


def grammar_for(choices: Choices) -> str:
    paths = _Paths(choices)
    refs = [f'"{table.name}" {paths.after(table, _DEPTH)}'.strip() for table in choices.tables.columns]
    rules = {"table": _either(f'"{table.name}"' for table in choices.tables.columns), "ref": _either(refs)}
    return (
        "".join(f"{name} ::= {body}\n" for name, body in (rules | paths.rules).items())
        + _OF_TABLES
        + _RULES.lstrip()
    )


def grammar_without_joins(table: str, columns: Iterable[str]) -> str:
    refs = _either(f'"{column}"' for column in columns)
    return f'{_OF_A_SHEET}table ::= "{table}"\nref ::= {refs}{_RULES}'


def _either(options: Iterable[str]) -> str:
    return " | ".join(options)


class _Paths:
    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._names: dict[tuple[Table, int], str] = {}
        self.rules: dict[str, str] = {}

    def after(self, table: Table, depth: int) -> str:
        """What may follow a thing of this table: nothing, or a dot and a path."""
        if (table, depth) not in self._names:
            name = self._names[table, depth] = f"path-{len(self._names)}"
            options = list(self._options(table, depth))
            if options:
                self.rules[name] = f'"." ({_either(options)})'
            else:
                self._names[table, depth] = ""
        return f"{self._names[table, depth]}?" if self._names[table, depth] else ""

    def _options(self, table: Table, depth: int) -> Iterable[str]:
        view, offered = self._choices.view, self._choices.tables.columns
        fields = [*(ref.steps[0].field for ref in offered.get(table, ())), *table.fields.values()][
            :_MAX_FIELDS
        ]
        for field in dict.fromkeys([*fields, *list(table.reverse.values())[:_MAX_FIELDS]]):
            rest = "language?" if field.facts.languages else ""
            if field.kind is Kind.LINK and depth:
                target = view.table_of(field.targets)
                is_near = target in offered or depth == _DEPTH
                rest = self.after(target, depth - 1 if is_near else 0)
            yield f'"{field.name}" {rest}'.strip()
