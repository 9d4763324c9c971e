"""Rewrites a query for a store that keeps literals as they were written (see `marks.py`).

Variables hold the stored terms. An expression is written either for its term, as in BIND or sameTerm, or
for its value, as in a sum. Only a variable that the data can give a marked literal costs anything.
"""

from triplescope.grounding.model.terms import is_writable_iri, quoted
from triplescope.grounding.model.vocabulary import XSD
from triplescope.grounding.model.worker_messages import Spellings
from triplescope.grounding.sources.engine.functions import call
from triplescope.grounding.sources.engine.marks import MARK, TAGS, needs_mark
from triplescope.grounding.sparql.tree import Edit, Node, Select, edited

_TAKE_TERMS = {
    *("triple", "quoted", "column", "BIND", "AS", "BOUND", "STR", "SAMETERM", "COUNT", "GROUP_CONCAT"),
    *("ISIRI", "ISURI", "ISBLANK", "ISLITERAL", "ISTRIPLE", "TRIPLE", "SUBJECT", "PREDICATE", "GRAPH"),
}
_PASS_ON = ("COALESCE", "IF", "SAMPLE", "MIN", "MAX")
_EQUALITIES = ("=", "!=", "IN", "NOT IN")


def as_written(text: str, query: Select, spellings: Spellings) -> str:
    return edited(text, _Marks(text, query, spellings).edits(query, is_term=True))


class _Marks:
    def __init__(self, text: str, query: Select, spellings: Spellings) -> None:
        self._text, self._spellings = text, spellings
        self._in_store = set().union(*spellings.marked.values())
        self._of_variables: dict[str, set[str]] = {}
        """The datatypes of the marked literals that a variable of this name may hold."""
        assignments = []
        for node in query.walk(skip=["template"]):
            if node.op == "triple":
                self._note_triple(*node.args)
            elif node.op == "quoted":
                self._note(node.args, self._in_store)
            elif node.op == "column":
                self._note(node.args[:1], set().union(*map(self._datatypes, node.args[1:])))
            elif node.op in ("BIND", "AS"):
                assignments.append(node.args)
        while sum(self._note([name], self._datatypes(value)) for value, name in assignments):
            pass  # One assignment may use what a later one in the text sets.

    def _note(self, nodes: list[Node], datatypes: set[str]) -> bool:
        """Whether that is news."""
        known = [self._of_variables.setdefault(node.name, set()) for node in nodes if node.op == "var"]
        lacking = [each for each in known if not datatypes <= each]
        for each in lacking:
            each |= datatypes
        return bool(lacking)

    def _note_triple(self, subject: Node, path: Node, value: Node) -> None:
        datatypes: set[str] = set()
        for step in path.walk():
            if step.op in ("path*", "path?") and (subject.term or value.term):
                datatypes |= self._datatypes(subject) | self._datatypes(value)
            elif step.op == "iri" and is_writable_iri(step.iri):
                datatypes |= self._spellings.marked.get(step.iri, set())
            elif step.op not in ("path/", "path|", "path^", "path+"):
                datatypes |= self._in_store
        self._note([subject, value] if path.op.startswith("path") else [value], datatypes)

    def _datatypes(self, node: Node) -> set[str]:
        """Those of the marked literals that the expression may give, if it is written for its term."""
        if node.term:
            return {node.term.datatype} if needs_mark(node.term.value, node.term.datatype) else set()
        if node.op == "var":
            return self._of_variables.get(node.name, set())
        if node.op in _PASS_ON:
            return set().union(*map(self._datatypes, node.args[1:] if node.op == "IF" else node.args))
        if node.op == "STRDT" and node.args[1].iri:
            return {node.args[1].iri} & TAGS.keys()
        return set(TAGS) if node.op in ("STRDT", "OBJECT") else set()

    def edits(self, root: Node, *, is_term: bool) -> list[Edit]:
        edits, waiting = [], [(root, is_term)]
        while waiting:
            node, is_term = waiting.pop()
            if new := self._for_term(node) if is_term else self._for_value(node):
                edits.append(Edit(node.start, node.end, f" {new} "))
            elif node.op in _EQUALITIES and node.args[0].op == "LANG":
                edits += self._tags_compared(*node.args)
            elif node.op in _EQUALITIES and node.args[-1].op == "LANG" and len(node.args) == 2:
                edits += self._tags_compared(*reversed(node.args))
            elif node.op != "template":
                waiting += _parts(node, is_term)
        return edits

    def _write(self, node: Node, *, is_term: bool) -> str:
        return self._with(node, self.edits(node, is_term=is_term))

    def _with(self, node: Node, edits: list[Edit]) -> str:
        shifted = [Edit(edit.start - node.start, edit.end - node.start, edit.text) for edit in edits]
        return edited(self._text[node.start : node.end], shifted)

    def _for_term(self, node: Node) -> str | None:
        if node.op in ("LANG", "DATATYPE"):
            return self._for_value(node)
        if node.op not in ("literal", "STRDT", "MIN", "MAX") or not self._datatypes(node):
            return None
        if node.term:
            return f"{quoted(node.term.value)}@{TAGS[node.term.datatype]}"
        if node.op == "STRDT":
            return call("STRDT", *(self._write(argument, is_term=False) for argument in node.args))
        # The result must be the very term, as it is often joined with the data again.
        term, value = self._write(node.args[0], is_term=True), self._write(node, is_term=False)
        plain = _unmarked(term, self._datatypes(node))
        line = f'CONCAT("\\n", STR({plain}), " ", STR({term}), " ", LANG({term}))'
        listed = f'GROUP_CONCAT(DISTINCT STR({_if_marked(term, line, quoted(""))}); SEPARATOR="")'
        return f'IF({listed} = "", {value}, {call("chosen", value, listed)})'

    def _for_value(self, node: Node) -> str | None:
        if node.op in ("var", "OBJECT") and (datatypes := self._datatypes(node)):
            term = self._write(node, is_term=True)
            return _if_marked(term, _unmarked(term, datatypes), term)
        if node.op == "DATATYPE" and (datatypes := self._datatypes(node.args[0])):
            term = self._write(node.args[0], is_term=True)
            return _if_marked(term, _datatype(term, datatypes), f"DATATYPE({term})")
        if node.op == "LANG" and (tags := self._spellings.tags):
            tag = f"LANG({self._write(node.args[0], is_term=False)})"
            found = _looked_up(tag, tags)
            return f'IF({found} = "", {tag}, {found})'
        return None

    def _tags_compared(self, lang: Node, *others: Node) -> list[Edit]:
        """Tags are equal in any case, and the engine has them in lower case."""
        edits = self.edits(lang.args[0], is_term=False)
        for other in others:
            if other.op == "LANG":
                edits += self.edits(other.args[0], is_term=False)
            elif other.term and not (other.iri or other.term.datatype or other.term.language):
                edits.append(Edit(other.start, other.end, quoted(other.term.value.lower())))
            else:
                value = self._write(other, is_term=False)
                edits.append(Edit(other.start, other.end, f" COALESCE(LCASE({value}), {value})"))
        return edits


def _parts(node: Node, is_term: bool) -> list[tuple[Node, bool]]:
    """Each part of the node, and whether it is wanted for its term."""
    if isinstance(node, Select):
        values = {*node.having, *node.order_by}
        return [(part, part not in values) for part in node.args]
    if node.op in _PASS_ON:
        takes_terms = is_term and node.op not in ("MIN", "MAX")
        return [
            (part, takes_terms and (place > 0 or node.op != "IF")) for place, part in enumerate(node.args)
        ]
    if node.op == "LANGMATCHES" and node.args[0].op == "LANG":
        return [(node.args[0].args[0], False), (node.args[1], False)]
    with_iris = node.op in _EQUALITIES and all(other.op == "iri" for other in node.args[1:])
    return [(part, with_iris or node.op in (*_TAKE_TERMS, "OBJECT")) for part in node.args]


def _if_marked(term: str, then: str, otherwise: str) -> str:
    return f'IF(COALESCE(STRSTARTS(LANG({term}), "{MARK}"), false), {then}, {otherwise})'


def _unmarked(term: str, datatypes: set[str]) -> str:
    return f"STRDT(STR({term}), {_datatype(term, datatypes)})"


def _datatype(term: str, datatypes: set[str]) -> str:
    if len(datatypes) == 1:
        return f"<{min(datatypes)}>"
    names = {TAGS[datatype]: datatype.removeprefix(XSD) for datatype in sorted(datatypes)}
    return f'IRI(CONCAT("{XSD}", {_looked_up(f"LANG({term})", names)}))'


def _looked_up(key: str, table: dict[str, str]) -> str:
    """SPARQL that gives the key's entry, or else the empty text."""
    entries = quoted("".join(f" {name}={entry} " for name, entry in table.items()))
    return f'STRBEFORE(STRAFTER({entries}, CONCAT(" ", {key}, "=")), " ")'
