"""Lets a query name a literal whose language tag breaks BCP 47, such as "Aaleniano"@es-a.

SPARQL's grammar allows such a tag, and lenient reading keeps it, but Oxigraph's parser refuses it. So the
literal is made by a function in an expression, decoded after VALUES, and matched by a filter in a pattern.
A trailing VALUES clause and a template can hold none of these, so their literals first move into the pattern.
"""

from collections.abc import Iterator

from triplescope.grounding.files.lenient import is_tag
from triplescope.grounding.model.terms import Term, quoted, to_ntriples
from triplescope.grounding.model.worker_messages import UNWRITABLE
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import AGGREGATES, Edit, Node, Select, edited, group_keys, in_scope


def without_bad_tags(text: str) -> str:
    """A query that means the same. The text itself, if it has no such tag or cannot be read."""
    tags = {token.text[1:].partition("--")[0] for token in code_tokens(text) if token.kind is Kind.LANGUAGE}
    if all(map(is_tag, tags)):
        return text
    parsed = parse(text)
    if parsed.errors or parsed.query is None:
        return text
    if moves := _into_pattern(parsed.query, text):
        return without_bad_tags(edited(text, moves))
    edits = []
    for node in parsed.query.walk(skip=["triple", "VALUES", "template"]):
        if term := _bad_term(node):
            edits.append(Edit(node.start, node.end, f" <{UNWRITABLE}>({_coded(term)}) "))
        elif node.op == "group":
            edits += _in_patterns(node)
        elif isinstance(node, Select):
            edits += _for_star(node, text)
    return edited(text, edits)


def _bad_term(node: Node) -> Term | None:
    tag = node.term.language.partition("--")[0] if node.term else ""
    return node.term if tag and not is_tag(tag) else None


def _bad_terms(root: Node) -> list[tuple[Node, Term]]:
    return [(node, term) for node in root.walk() if (term := _bad_term(node))]


def _coded(term: Term) -> str:
    return quoted(f"{to_ntriples(term)} .")


def _into_pattern(query: Select, text: str) -> list[Edit]:
    """One step, after which the query must be read again. Empty if no such literal is left to move."""
    if query.name == "CONSTRUCT" and query.where:
        if query.args[0].op == "template":
            if found := _bad_terms(query.args[0]):
                return _from_template(query, query.where, found)
        elif _bad_terms(query):  # CONSTRUCT WHERE takes nothing but triples.
            end = query.start + len("CONSTRUCT")
            return [Edit(end, end, text[query.where.start : query.where.end])]
    for node in query.walk():
        if isinstance(node, Select) and node.values and _bad_terms(node.values):
            return _from_trailing_values(node, node.values, text)
    return []


def _from_template(query: Select, where: Node, found: list[tuple[Node, Term]]) -> list[Edit]:
    terms = {Edit(node.start, node.end, f" ?_made_at_{node.start} "): term for node, term in found}
    binds = "".join(f" BIND({to_ntriples(term)} AS {edit.text})" for edit, term in terms.items())
    return [
        *terms,
        Edit(where.start, where.start, "{ { SELECT * "),
        Edit(query.end, query.end, f" }}{binds} }}"),
    ]


def _from_trailing_values(query: Select, values: Node, text: str) -> list[Edit]:
    """They are joined after the filters and the grouping, and before the projection and the order."""
    earlier = filter(None, (query.where, *query.group_by, *query.having))
    after = max((part.end for part in earlier), default=values.start)
    later = (t for t in code_tokens(text[after:]) if t.keyword in ("ORDER", "LIMIT", "OFFSET", "VALUES"))
    end = after + next(later).start
    start = query.where.start if query.where else end
    shown = (node for part in (*query.projection, *query.order_by) for node in part.walk(skip=["group"]))
    totals = {node: f" ?_total_at_{node.start} " for node in shown if node.op in AGGREGATES}
    rows = text[start:end]
    if query.group_by or query.aggregates():
        columns = [*(f"?{name}" for name in group_keys(query)), f"(COUNT(*) AS ?_rows_at_{query.start})"]
        columns += (f"({text[node.start : node.end]} AS {name})" for node, name in totals.items())
        rows = f"{{ SELECT {' '.join(columns)} {rows} }}"
    return [
        *(Edit(node.start, node.end, name) for node, name in totals.items()),
        Edit(start, end, f"{{ {rows} {text[values.start : values.end]} }} "),
        Edit(values.start, values.end, ""),
    ]


def _in_patterns(group: Node) -> Iterator[Edit]:
    for element in group.args:
        if element.op == "VALUES" and _bad_terms(element):
            yield from _in_values(element)
        elif element.op == "triple":
            for node, term in _bad_terms(element):
                name = f"?_tagged_at_{node.start}"
                # The text is compared first, as that needs no call of Python.
                is_same = f"sameTerm({name}, <{UNWRITABLE}>({_coded(term)}))"
                test = f" FILTER(IF(STR({name}) = {quoted(term.value)}, {is_same}, false)) "
                yield Edit(node.start, node.end, f" {name} ")
                yield Edit(group.end - 1, group.end - 1, test)


def _in_values(values: Node) -> Iterator[Edit]:
    decoding = ""
    for column in values.args:
        variable = column.args[0]
        if found := _bad_terms(column):
            name = f"?_coded_at_{variable.start}"
            yield Edit(variable.start, variable.end, name)
            yield from (Edit(node.start, node.end, f"{_coded(term)}^^<{UNWRITABLE}>") for node, term in found)
            is_coded = f"COALESCE(DATATYPE({name}) = <{UNWRITABLE}>, false)"
            decoding += f" BIND(IF({is_coded}, <{UNWRITABLE}>({name}), {name}) AS ?{variable.name})"
    names = " ".join(f"?{name}" for name in values.variables())
    yield Edit(values.start, values.start, f"{{ SELECT {names} {{ ")
    yield Edit(values.end, values.end, f"{decoding} }} }}")


def _for_star(query: Select, text: str) -> Iterator[Edit]:
    """Names the columns of SELECT *, or it would also give the variables that stand for literals."""
    if query.name == "SELECT" and not query.projection and (names := in_scope(query)):
        star = query.start + next(t.start for t in code_tokens(text[query.start :]) if t.text == "*")
        yield Edit(star, star + 1, "".join(f" ?{name} " for name in sorted(names)))
