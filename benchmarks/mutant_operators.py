"""The small faults that can be made in a module's functions, and in the SPARQL and SQL that they write."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import NamedTuple

_OPERATORS = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.FloorDiv,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
}
_NAMES = {"min": "max", "max": "min", "any": "all", "all": "any"}
_QUERY_TEXT = {
    "DISTINCT ": "",
    "OPTIONAL": "",
    "LEFT JOIN": "JOIN",
    "NOT ": "",
    "!BOUND": "BOUND",
    " DESC": " ASC",
    "MIN": "MAX",
    "MAX": "MIN",
    " AND ": " OR ",
    " OR ": " AND ",
    " && ": " || ",
    " || ": " && ",
    " != ": " = ",
    " >= ": " > ",
    " <= ": " < ",
    " > ": " >= ",
    " < ": " <= ",
}
_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Mutant(NamedTuple):
    file: Path
    statement: str
    """The statement that it changes, as `statements_of` names it."""
    old: ast.AST
    new: ast.AST
    module: ast.Module

    def tree(self) -> ast.Module:
        """The module with the fault. This changes `module`, so call it in a fork."""
        old, new = self.old, ast.copy_location(self.new, self.old)

        class Swap(ast.NodeTransformer):
            def visit(self, node: ast.AST) -> ast.AST:
                return new if node is old else self.generic_visit(node)

        return ast.fix_missing_locations(Swap().visit(self.module))

    def __str__(self) -> str:
        old, new = (" ".join(ast.unparse(node).split())[:110] for node in (self.old, self.new))
        return f"{self.file.parent.name}/{self.file.name}:{self.old.lineno} {old} → {new}"


def statements_of(file: Path, module: ast.Module) -> Iterator[tuple[str, list[ast.stmt], ast.stmt]]:
    """Each statement within a function: a name that outlasts edits to other functions, its block, and it."""
    seen = Counter[str]()
    waiting: list[tuple[ast.AST, str]] = [(module, "")]
    for node, function in waiting:
        if isinstance(node, _Function):
            function = node.name
        waiting += ((child, function) for child in ast.iter_child_nodes(node))
        blocks = [getattr(node, field, None) for field in ("body", "orelse", "finalbody") if function]
        for block in (block for block in blocks if isinstance(block, list)):
            for statement in block:
                if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
                    seen[function] += 1
                    yield f"{file.parent.name}/{file.stem}.{function}#{seen[function]}", block, statement


def mutants_of(file: Path) -> Iterator[Mutant]:
    module = ast.parse(file.read_text())
    for name, _, statement in statements_of(file, module):
        for node in _parts_of(statement):
            for new in _faults(node):
                yield Mutant(file, name, node, new, module)


def _parts_of(node: ast.AST) -> Iterator[ast.AST]:
    """The node and what it holds, but for other statements and for types."""
    yield node
    is_type_test = isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance"
    types = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    if is_type_test:
        types.append(node.args[1])
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt | ast.pattern) and child not in types:
            yield from _parts_of(child)


def _changed(node: ast.AST, **fields: object) -> ast.AST:
    new = copy(node)
    vars(new).update(fields)
    return new


def _faults(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Compare(ops=[first, *others]):
            yield _changed(node, ops=[_OPERATORS[type(first)](), *others])
        case ast.BoolOp(op=op) | ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _OPERATORS:
            yield _changed(node, op=_OPERATORS[type(op)]())
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield operand
        case ast.If(test) | ast.IfExp(test) if not isinstance(test, ast.Compare | ast.UnaryOp):
            yield _changed(node, test=ast.UnaryOp(ast.Not(), test))
        case ast.Name(name, ast.Load()) if name in _NAMES:
            yield _changed(node, id=_NAMES[name])
        case ast.Expr(ast.Call() | ast.Await()) | ast.Raise():
            yield ast.Pass()
        case ast.Continue():
            yield ast.Break()
        case ast.Break():
            yield ast.Continue()
        case ast.Constant(value):
            yield from map(ast.Constant, _other_values(value))


def _other_values(value: object) -> Iterator[object]:
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield value + 1
    elif isinstance(value, str):
        for old, new in _QUERY_TEXT.items():
            for found in re.finditer(re.escape(old), value):
                yield value[: found.start()] + new + value[found.end() :]
