"""SPARQL's expressions in SQL. An error is NULL, with which AND, OR and NOT do just as SPARQL does."""

import re
from collections.abc import Callable

from triplescope.grounding.files.columns import among, sql_text
from triplescope.grounding.model.terms import LEXICAL_FORMS
from triplescope.grounding.model.vocabulary import LANG_STRING, NUMERIC_TYPES, XSD, XSD_BOOLEAN, XSD_STRING
from triplescope.grounding.sources.scans.relations import Column, Relation, Sort, Unsupported
from triplescope.grounding.sparql.tree import Node

_KINDS = {"ISIRI": "is_iri", "ISURI": "is_iri", "ISBLANK": "is_blank", "ISLITERAL": "is_literal"}
_READ_TEXT = ("STR", "LANG", "DATATYPE", "ISNUMERIC")
_TEXT_TESTS = {"STRSTARTS": "starts_with", "STRENDS": "ends_with", "CONTAINS": "contains"}
_ORDERINGS = ("<", ">", "<=", ">=")
_SMALL_INTEGER = re.compile(r"[+-]?[0-9]{1,15}")

# The engine's classes take in all of Unicode, and DuckDB's only ASCII.
_CLASSES = {r"\s": r"\t-\r\x{85}\p{Z}", r"\d": r"\p{Nd}"}
_REGEX_PIECE = re.compile(r"\\.|\[\^?\]?|\(\?:?|&&|--|~~|.", re.DOTALL)


class Expressions:
    def __init__(self, relation: Relation, exists: Callable[[Node, Relation], str]) -> None:
        self._relation, self._exists = relation, exists

    def condition(self, node: Node) -> str:
        for part in node.walk(skip=["group"]):
            reads_text = part.op in _READ_TEXT and part.args[0].op == "var"
            if reads_text and self.value(part.args[0]).sort is Sort.TERM:
                self._row(part.args[0])
        return self._of_sort(node, Sort.BOOLEAN)

    def value(self, node: Node) -> Column:
        if node.op == "var":
            return self._relation.column(node.name)
        if node.op == "iri":
            return Column(str(self._relation.names.id_of(node)))
        if node.term:
            return _constant(node)
        if test := self._test(node):
            return Column(f"({test})", Sort.BOOLEAN, may_be_null=True)
        sql, sort = self._function(node)
        return Column(f"({sql})", sort, may_be_null=True)

    def _of_sort(self, node: Node, *sorts: Sort) -> str:
        column = self.value(node)
        if column.sort not in sorts:
            raise Unsupported
        return column.sql

    def _row(self, node: Node) -> str:
        if node.op != "var":
            raise Unsupported
        return self._relation.row_of(node.name)

    def _string(self, node: Node) -> str:
        """The text of a plain string, or of one with a language."""
        if node.op == "var" and self.value(node).sort is Sort.TERM:
            row = self._row(node)
            return f"CASE WHEN NOT {row}.suffix ^@ '^' THEN {row}.value END"
        return self._of_sort(node, Sort.TEXT)

    def _test(self, node: Node) -> str:
        """SQL for an expression that is true or false; empty if it is of another sort."""
        op, args = node.op, node.args
        if op in ("&&", "||"):
            return (" AND " if op == "&&" else " OR ").join(self._of_sort(arg, Sort.BOOLEAN) for arg in args)
        if op == "!":
            return f"NOT {self._of_sort(args[0], Sort.BOOLEAN)}"
        if op in ("EXISTS", "NOT EXISTS"):
            return f"{op} ({self._exists(args[0], self._relation)})"
        if op in _KINDS and args[0].op == "var" and self.value(args[0]).sort is Sort.TERM:
            return f"{_KINDS[op]}({self._relation.id_to_test(args[0].name)})"
        if op == "BOUND":
            return f"{self.value(args[0]).sql} IS NOT NULL"
        if op == "SAMETERM":
            return " = ".join(self._of_sort(arg, Sort.TERM) for arg in args)
        if op in ("=", "IN", "!=", "NOT IN") and len(args) > 1:
            return f"{'NOT' if op in ('!=', 'NOT IN') else ''} ({self._is_among(args[0], args[1:])})"
        if op in _ORDERINGS:
            return f"{self._number(args[0], args[1])} {op} {self._number(args[1], args[0])}"
        if op == "ISNUMERIC":
            return _is_number(self._row(args[0]))
        return self._text_test(op, args)

    def _text_test(self, op: str, args: list[Node]) -> str:
        if op in _TEXT_TESTS:
            return f"{_TEXT_TESTS[op]}({self._string(args[0])}, {self._of_sort(args[1], Sort.TEXT)})"
        if op == "REGEX":
            return f"regexp_matches({self._string(args[0])}, {_regex(args[1], args[2:])})"
        if op == "LANGMATCHES":
            tag, wanted = self._of_sort(args[0], Sort.TAG), _plain(args[1]).lower()
            return f"{tag} != ''" if wanted == "*" else f"({tag} || '-') ^@ {sql_text(wanted + '-')}"
        return ""

    def _is_among(self, node: Node, others: list[Node]) -> str:
        column, are_iris = self.value(node), all(other.op == "iri" for other in others)
        if column.sort is Sort.TERM and are_iris:
            return among(column.sql, map(self._relation.names.id_of, others))
        if column.sort is Sort.DATATYPE and are_iris:
            listed = [sql_text(other.iri) for other in others]
        elif column.sort is Sort.TAG:
            listed = [f"lower({self._of_sort(other, Sort.TAG, Sort.TEXT)})" for other in others]
        elif column.sort is not Sort.TERM:  # Literals that are different terms may have equal values.
            listed = [self._of_sort(other, column.sort) for other in others]
        else:
            raise Unsupported
        return f"{column.sql} IN ({', '.join(listed)})"

    def _number(self, node: Node, other: Node) -> str:
        """One side of an ordering. A stored number is compared only with a small constant integer."""
        if node.op == "var" and self.value(node).sort is Sort.TERM and other.op == "literal":
            row = self._row(node)
            return f"CASE WHEN {_is_number(row)} THEN nullif(try_cast({row}.value AS DOUBLE), 'NaN') END"
        return self._of_sort(node, Sort.INTEGER)

    def _function(self, node: Node) -> tuple[str, Sort]:
        op, args = node.op, node.args
        if op == "STR" and self.value(args[0]).sort in (Sort.TEXT, Sort.DATATYPE):
            return self.value(args[0]).sql, Sort.TEXT
        if op == "STR":
            row = self._row(args[0])
            return f"CASE WHEN NOT is_blank({row}.id) THEN {row}.value END", Sort.TEXT
        if op == "LANG":
            suffix = f"{self._row(args[0])}.suffix"
            return (
                f"CASE WHEN {suffix} ^@ '@' THEN {suffix}[2:] WHEN {suffix} IS NOT NULL THEN '' END",
                Sort.TAG,
            )
        if op == "DATATYPE":
            suffix = f"{self._row(args[0])}.suffix"
            strings = f"WHEN {suffix} = '' THEN '{XSD_STRING}' WHEN {suffix} ^@ '@' THEN '{LANG_STRING}'"
            return f"CASE {strings} ELSE {suffix}[4:-2] END", Sort.DATATYPE
        if op == "LCASE":
            return _lower_case(self._of_sort(args[0], Sort.TEXT, Sort.TAG)), Sort.TEXT
        if op == "STRLEN":
            return f"length({self._string(args[0])})", Sort.INTEGER
        if op == "SUBSTR" and all(arg.term and arg.term.value[:1] in "123456789" for arg in args[1:]):
            bounds = ", ".join(self._of_sort(arg, Sort.INTEGER) for arg in args[1:])
            return f"substring({self._of_sort(args[0], Sort.TEXT)}, {bounds})", Sort.TEXT
        if op == "REPLACE" and len(args) == 3:
            text, replacement = self._of_sort(args[0], Sort.TEXT), _replacement(args[1], args[2])
            return f"regexp_replace({text}, {_regex(args[1], [])}, {replacement}, 'g')", Sort.TEXT
        raise Unsupported


def _plain(node: Node) -> str:
    if node.op != "literal" or not node.term or node.term.datatype or node.term.language:
        raise Unsupported
    return node.term.value


def _constant(node: Node) -> Column:
    assert node.term
    text, datatype = node.term.value, node.term.datatype
    if datatype == XSD + "integer" and _SMALL_INTEGER.fullmatch(text):
        return Column(f"({int(text)})", Sort.INTEGER)
    if datatype == XSD_BOOLEAN and text in ("true", "false"):
        return Column(text, Sort.BOOLEAN)
    return Column(sql_text(_plain(node)), Sort.TEXT)


def _is_number(row: str) -> str:
    forms = " ".join(
        f"WHEN '^^<{datatype}>' THEN regexp_full_match({row}.value, '{LEXICAL_FORMS[datatype]}')"
        for datatype in sorted(NUMERIC_TYPES)
    )
    return f"CASE {row}.suffix {forms} ELSE false END"


def _lower_case(text: str) -> str:
    """DuckDB maps one letter at a time, which is wrong for a dotted I, and for a sigma that ends a word."""
    with_sigmas = rf"regexp_replace({text}, '(\p{{Ll}}|\p{{Lu}})Σ([^\p{{Ll}}\p{{Lu}}]|$)', '\1ς\2', 'g')"
    return f"lower(replace(if(contains({text}, 'Σ'), {with_sigmas}, {text}), 'İ', 'i' || chr(775)))"


def _regex(pattern: Node, flags: list[Node]) -> str:
    """A regular expression for DuckDB, if it keeps to what means the same there."""
    pieces, is_in_class = [], False
    for piece in _REGEX_PIECE.findall(_plain(pattern)):
        if piece in _CLASSES:
            pieces.append(_CLASSES[piece] if is_in_class else f"[{_CLASSES[piece]}]")
            continue
        is_escape = piece[0] == "\\" and (piece[1:].isalnum() or piece[1:] in "<>") and piece[1:] not in "nrt"
        if is_escape or piece in ("(?", "&&", "--", "~~") or (is_in_class and piece[0] == "["):
            raise Unsupported
        is_in_class = piece[0] == "[" or (is_in_class and piece != "]")
        pieces.append(piece)
    options = "".join(map(_plain, flags))
    if options not in ("", "i"):
        raise Unsupported
    return sql_text(("(?i)" if options else "") + "".join(pieces))


def _replacement(pattern: Node, replacement: Node) -> str:
    try:
        matches_nothing = re.search(_plain(pattern), "")
    except re.error:
        raise Unsupported from None
    text = _plain(replacement)
    if matches_nothing or re.search(r"\\|\$(?![0-9](?![0-9]))", text):
        raise Unsupported
    return sql_text(text.replace("$", "\\"))
