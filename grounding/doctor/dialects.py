"""Mending habits from elsewhere: SQL, Turtle, word processors, and the prose of a chat."""

import re
from collections.abc import Iterator, Sequence

from triplescope.grounding.doctor.model import Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.model.terms import is_writable_iri, quoted
from triplescope.grounding.sparql.expression_parser import FUNCTIONS
from triplescope.grounding.sparql.lexer import Kind, Token, code_tokens, depth_change
from triplescope.grounding.sparql.parser import MODIFIERS
from triplescope.grounding.sparql.tree import AGGREGATES, Edit, Select, edited

_FENCED = re.compile(r"(?ms)^[ \t]*```\w*[ \t]*\n(.*?)(?:^[ \t]*```|\Z)")
_START = re.compile(r"(?m)^[ \t]*(?:PREFIX|BASE|SELECT|ASK|CONSTRUCT|DESCRIBE)\b")
_KEYWORDS = frozenset(
    {
        *(*MODIFIERS, *AGGREGATES, *FUNCTIONS, "SELECT", "WHERE", "FILTER", "OPTIONAL", "UNION", "MINUS"),
        *("BIND", "VALUES", "GRAPH", "FROM", "BY", "AS", "ASC", "DESC", "DISTINCT", "NOT", "IN", "EXISTS"),
        *("PREFIX", "TRUE", "FALSE", "AND", "OR", "LIKE", "EXCEPT", "INTERSECT"),
    }
)
_SPELLINGS = {"AND": "&&", "OR": "||", "<>": "!=", "EXCEPT": "MINUS", "LOWER": "LCASE", "UPPER": "UCASE"}
_SPELLINGS |= {"LENGTH": "STRLEN", "LEN": "STRLEN", "SUBSTRING": "SUBSTR", "AVERAGE": "AVG"}
_SPELLINGS |= {"STARTSWITH": "STRSTARTS", "ENDSWITH": "STRENDS", "STRCONTAINS": "CONTAINS"}
# What is wrong, the text that shows it, and what that should be. Each is tried at the place of the error.
_REWRITES = [
    ("A query writes PREFIX, with no @ and no dot.", r"@prefix(\s+\S*\s*<[^>]*>)\s*\.?", r"PREFIX\1"),
    ("A prefix ends with a colon.", r"(?i)(PREFIX\s+[\w-]+)(\s*<)", r"\1:\2"),
    ("A string needs straight quotes.", r"[“„‘`]([^\"\n”“’`]*)[”“’`]", r'"\1"'),
    ("A comment starts with #.", r"(?<!\S)(?://|--)(?=\s)", "#"),
    (
        "A full IRI goes in angle brackets.",
        r"(?<![<\"'\w])(https?://[^\s<>\"{}();,]*[^\s<>\"{}();,.])",
        r"<\1>",
    ),
    ("DESC and ASC go before their key.", r"(?i)([?$]\w+|\w+\([^()]*\))\s+(DESC|ASC)\b(?!\s*\()", r"\2(\1)"),
    ("DESC and ASC need brackets.", r"(?i)\b(DESC|ASC)\s+([?$]\w+|\w+\([^()]*\))", r"\1(\2)"),
    ("SPARQL tests for a value with BOUND.", r"(?i)([?$]\w+)\s+IS\s+NOT\s+NULL", r"BOUND(\1)"),
    ("SPARQL tests for a value with BOUND.", r"(?i)([?$]\w+)\s+IS\s+NULL", r"!BOUND(\1)"),
    ("SPARQL has no BETWEEN.", r"(?i)([?$]\w+)\s+BETWEEN\s+(\S+)\s+AND\s+([^\s)]+)", r"\1 >= \2 && \1 <= \3"),
    ("SPARQL writes NOT as !.", r"(?i)\bNOT\s+(?!EXISTS|IN\b)(?=\w*\()", "!"),
    ("NOT EXISTS goes after FILTER.", r"(?i)(?<=[.{}])(\s*)(NOT\s+EXISTS)", r"\1FILTER \2"),
    ("DISTINCT goes inside the brackets.", r"(?i)\b(COUNT)\s+DISTINCT\s*\(", r"\1(DISTINCT "),
    (
        "A condition needs brackets.",
        r"(?i)\b(FILTER|HAVING)\s+((?:[?$]\w+|\w+\([^()]*\))\s*[<>!=]+\s*(?:[\"'][^\"']*[\"'][@^\w:-]*|[^\s{}]*[^\s{}.]))",
        r"\1(\2)",
    ),
]
_LIKE = re.compile(r"""(?i)([?$]\w+)\s+(NOT\s+)?LIKE\s+(["'])([^"'\\\n]*)\3""")
_UNESCAPED = re.compile(r"(?<![\w<\"/:#])([A-Za-z][\w-]*|):([\w-]+(?:[#/][\w%-]+)+)(?![\w:%-])")


def _fix(message: str, *edits: Edit, cost: float = 0.2) -> Fix:
    return Fix("syntax", message, edits, cost)


def without_prose(text: str) -> Fix | None:
    if fenced := _FENCED.search(text):
        edits = Edit(0, fenced.start(1), ""), Edit(fenced.end(1), len(text), "")
        return _fix("The query is inside a Markdown fence. Take that away.", *edits, cost=0.1)
    start, first = _START.search(text), code_tokens(text)[:1]
    is_prose = first and first[0].kind is Kind.WORD and not _START.match(first[0].keyword)
    if start and is_prose:
        return _fix(
            "There is other text before the query. Take that away.", Edit(0, start.start(), ""), cost=0.1
        )
    return None


def dialect_fixes(context: QueryContext, tokens: list[Token], place: int) -> Iterator[Fix]:
    """Fixes for syntax from other languages. `place` is the index of the token that did not parse."""
    text = context.text
    at = tokens[place].start if place < len(tokens) else len(text)
    read_to = tokens[place - 1].end if place else 0
    for message, pattern, right in _REWRITES:
        found = list(re.finditer(pattern, text))
        if any(match.start() <= at and read_to <= match.end() for match in found):
            quotes = [token for token in tokens if token.kind is Kind.STRING]
            outside = (m for m in found if not any(q.start < m.start() < q.end for q in quotes))
            yield _fix(message, *(Edit(*match.span(), match.expand(right)) for match in outside), cost=0.15)
    for match in (match for match in _LIKE.finditer(text) if match.start() <= at < match.end()):
        pieces = ({"%": ".*", "_": "."}.get(c) or re.sub(r"[][.*+?^$(){}|]", r"\\\g<0>", c) for c in match[4])
        pattern = f"^{''.join(pieces)}$".removeprefix("^.*").removesuffix(".*$")
        call = f'{"!" if match[2] else ""}REGEX(STR({match[1]}), {quoted(pattern)}, "i")'
        yield _fix("SPARQL has REGEX, not LIKE.", Edit(*match.span(), call), cost=0.6)
    yield from _unescaped_names(context)
    if place < len(tokens):
        yield from _at_token(text, tokens, place)
        yield from _misplaced(context, tokens, place)


def _unescaped_names(context: QueryContext) -> Iterator[Fix]:
    prefixes = context.graph.prefixes.namespaces | context.parsed.prefixes
    edits = [
        Edit(*match.span(), f"<{full}>")
        for match in _UNESCAPED.finditer(context.text)
        if match[1] in prefixes and is_writable_iri(full := prefixes[match[1]] + match[2])
    ]
    if edits:
        yield _fix("A prefixed name cannot hold # or /. Write the IRI in full.", *edits, cost=0.15)


def _at_token(text: str, tokens: list[Token], place: int) -> Iterator[Fix]:
    token = tokens[place]
    if spelling := _SPELLINGS.get(token.keyword or token.text):
        yield _fix(f"SPARQL writes {token.text} as {spelling}.", Edit(token.start, token.end, spelling))
    elif token.kind is Kind.WORD and token.keyword not in _KEYWORDS - {"COUNT", "YEAR", "MONTH", "DAY"}:
        yield from _bare_word(text, tokens, place)
    if token.keyword in AGGREGATES and (end := _closer(tokens, place + 1)):
        is_named = [t.keyword for t in tokens[end + 1 : end + 2]] == ["AS"] and end + 2 < len(tokens)
        stop, name = (
            (tokens[end + 2].end, "") if is_named else (tokens[end].end, f" AS ?{token.keyword.lower()}")
        )
        edits = Edit(token.start, token.start, "("), Edit(stop, stop, f"{name})")
        yield _fix(f"{token.keyword} needs brackets and a name: (… AS ?name).", *edits)
    if token.kind is Kind.STRING:
        doubled = re.sub(r"""\\[tbnrf"'\\uU]|(\\)""", lambda m: "\\\\" if m[1] else m[0], token.text)
        yield _fix("A backslash in a string is written twice.", Edit(token.start, token.end, doubled))


def _bare_word(text: str, tokens: list[Token], place: int) -> Iterator[Fix]:
    token, before = tokens[place], tokens[:place]
    is_variable = any(t.kind is Kind.VARIABLE and t.text[1:] == token.text for t in tokens)
    if is_variable or (before and before[-1].keyword == "AS"):
        edits = (Edit(t.start, t.start, "?") for t in tokens if t.text == token.text)
        yield _fix(f"A variable starts with a question mark: ?{token.text}.", *edits)
    elif _depth(before) > 0:
        end = next(
            (
                n
                for n in range(place, len(tokens))
                if tokens[n].kind is not Kind.WORD or tokens[n].keyword in _KEYWORDS
            ),
            len(tokens),
        )
        words = text[token.start : tokens[max(end - 1, place)].end]
        edit = Edit(token.start, token.start + len(words), quoted(words))
        yield _fix(f"Text needs quotes: {quoted(words[:60])}.", edit, cost=0.7)
    elif any(t.text == "}" for t in before) and "\n" in text[before[-1].end : token.start]:
        edit = Edit(before[-1].end, len(text), "\n")
        yield _fix("There is other text after the query. Take that away.", edit, cost=0.6)


def _depth(tokens: Sequence[Token]) -> int:
    return sum(depth_change(token.text, ["{"], ["}"]) for token in tokens)


def _closer(tokens: list[Token], start: int) -> int | None:
    """The place of the bracket or brace that closes the first to open from `start` on."""
    depth = 0
    for place in range(start, len(tokens)):
        depth += depth_change(tokens[place].text, ("(", "{"), (")", "}"))
        if tokens[place].text in (")", "}") and depth <= 0:
            return place
    return None


def _misplaced(context: QueryContext, tokens: list[Token], place: int) -> Iterator[Fix]:
    text, token, depth = context.text, tokens[place], _depth(tokens[:place])
    braces = [n for n, other in enumerate(tokens) if other.text == "}"]
    earlier, later = [n for n in braces if n < place], [n for n in braces if n > place]
    if token.keyword in MODIFIERS and depth > 0 and later and not _depth(tokens):
        brace = tokens[later[0]]
        edits = Edit(token.start, token.start, "} "), Edit(brace.start, brace.end, "")
        yield _fix(f"{token.keyword} goes after the closing brace.", *edits)
    if token.keyword in MODIFIERS and earlier:
        stop = tokens[later[0]].start if later else tokens[-1].end
        heads = [t for t in tokens[earlier[-1] :] if t.keyword in MODIFIERS and t.start < stop]
        ends = [*(head.start for head in heads[1:]), stop]
        clauses = sorted(zip(heads, ends, strict=True), key=lambda pair: MODIFIERS.index(pair[0].keyword))
        ordered = "\n".join(text[head.start : end].strip() for head, end in clauses)
        yield _fix(
            "The order is GROUP BY, HAVING, ORDER BY, LIMIT.", Edit(heads[0].start, stop, ordered + "\n")
        )
    if (
        token.keyword in ("FILTER", "OPTIONAL", "BIND", "MINUS")
        and earlier
        and (end := _closer(tokens, place))
    ):
        brace, clause = tokens[earlier[-1]], text[token.start : tokens[end].end]
        if any(other.keyword == "GROUP" for other in tokens[earlier[-1] : place]):
            yield _fix("After GROUP BY, a condition is a HAVING.", Edit(token.start, token.end, "HAVING"))
        elif not depth:
            edits = Edit(brace.start, brace.start, f" {clause} "), Edit(token.start, tokens[end].end, "")
            yield _fix(f"{token.keyword} goes inside the braces.", *edits)


def moved_to_having(
    context: QueryContext, query: Select, offset: int, inside: Sequence[Edit] = ()
) -> list[Edit]:
    """Makes a HAVING of the FILTER at `offset`, with the edits `inside` made to it on the way."""
    where = query.where
    found = [e for e in (where.args if where else ()) if e.op == "FILTER" and e.start <= offset < e.end]
    if not (where and found):
        return []
    start, end = found[0].start + len("FILTER"), found[0].end
    shifted = [Edit(e.start - start, e.end - start, e.text) for e in inside if start <= e.start < end]
    condition = edited(context.text[start:end], shifted)
    after = (t for t in code_tokens(context.text) if where.end <= t.start < query.end)
    at = next((t.start for t in after if t.keyword in ("ORDER", "LIMIT", "OFFSET", "VALUES")), query.end)
    dot = re.compile(r"\s*\.?").match(context.text, end)
    clause = f" {'' if query.having else 'HAVING'}{condition} "
    return [Edit(found[0].start, dot.end() if dot else end, ""), Edit(at, at, clause)]
