"""Formatting a query: indented for reading, or as a curl command or Python program that sends it.

Indenting changes only white space. In a command, a secret appears only as the name of its variable.
"""

import shlex
from urllib.parse import unquote, urlsplit

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sparql.expression_parser import COMPARISONS, FUNCTIONS
from triplescope.grounding.sparql.guard import check
from triplescope.grounding.sparql.lexer import Kind, Token, decoded_tokens, line_of, tokens
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import AGGREGATES

INDENT = "  "
_STARTS_LINE = frozenset(
    {
        "PREFIX",
        "BASE",
        "DEFINE",
        "VERSION",
        "SELECT",
        "ASK",
        "CONSTRUCT",
        "DESCRIBE",
        "FROM",
        "GROUP",
        "HAVING",
    }
    | {
        "ORDER",
        "LIMIT",
        "OFFSET",
        "VALUES",
        "OPTIONAL",
        "MINUS",
        "GRAPH",
        "SERVICE",
        "FILTER",
        "BIND",
        "LATERAL",
    }
)
_CALLED = frozenset({*FUNCTIONS, *AGGREGATES, "FILTER", "BIND", "ASC", "DESC"})
_SPACED = frozenset({*COMPARISONS, "&&", "||"})
_SOME_ENDPOINT = SourceSpec("", "http://localhost:7878/query")


def formatted(text: str) -> str:
    """Raises BadInput if the query has a syntax error, as its structure is then a guess."""
    if error := next((e for e in parse(text).errors if e.code in ("syntax", "limit", "update")), None):
        raise BadInput(f"Line {line_of(text, error.start)}: {error.message} Correct that first.")
    written = sorted(
        [*decoded_tokens(text), *(t for t in tokens(text) if t.kind is Kind.COMMENT)], key=lambda t: t.start
    )
    laid_out = _Layout(text).of(written)
    # Closing a gap can join `<`, `>` and what is between them into an IRI; then the text is left alone.
    return laid_out if _spelling(laid_out) == _spelling(text) else text


def _spelling(text: str) -> list[str]:
    return [token.text for token in tokens(text)]


class _Layout:
    def __init__(self, text: str) -> None:
        self._text = text
        self._out: list[str] = []
        self._open: list[str] = []
        """The open brackets, and marks for what else lasts: `data` in VALUES, `;` in a property list."""
        self._must_break = False
        self._after_values = False
        self._in_constraint = False
        """The line began with FILTER or BIND."""

    def of(self, written: list[Token]) -> str:
        before = None
        for token in written:
            if token.kind is Kind.COMMENT:
                self._comment(token, written[len(self._out) // 2 - 1] if self._out else None)
            else:
                self._code(token, before)
                before = token
        return "".join(self._out).lstrip()

    def _new_line(self) -> str:
        return "\n" + INDENT * sum(mark in ("{", ";", "rows") for mark in self._open)

    def _comment(self, token: Token, before: Token | None) -> None:
        is_trailing = before is not None and "\n" not in self._text[before.end : token.start]
        self._out += ["  " if is_trailing else self._new_line(), token.text]
        self._must_break = True

    def _code(self, token: Token, before: Token | None) -> None:
        key = token.keyword or (token.text if token.kind is Kind.PUNCTUATION else "")
        inside = self._open[-1] if self._open else ""
        if inside == ";" and (key in ("}", "{", ".") or key in _STARTS_LINE):
            self._open.pop()
        closed = self._open.pop() if key in ("}", ")", "]") and self._open else ""
        breaks = self._breaks(key, before, closed)
        self._out += [
            self._new_line() if breaks else self._gap(token, before),
            self._text[token.start : token.end],
        ]
        self._in_constraint = key in ("FILTER", "BIND") or (self._in_constraint and not breaks)
        self._must_break = False
        if key in ("{", "(", "["):
            is_data = key == "{" and self._after_values
            self._open.append(("rows" if before and before.text == ")" else "data") if is_data else key)
        elif key == ";" and inside == "{":
            self._open.append(";")
        self._after_values = key == "VALUES" or (self._after_values and key != "{")

    def _breaks(self, key: str, before: Token | None, closed: str) -> bool:
        last = before.text if before else ""
        inside = self._open[-1] if self._open else ""
        if self._must_break or key in _STARTS_LINE:
            return True
        if closed:
            return closed in ("{", "rows") and last != "{"
        if inside == "rows":
            return key == "("
        if inside not in ("{", ";", ""):
            return False
        if last == "}":
            return key not in ("UNION", ".")
        starts_statement = last == ")" and self._in_constraint and key != "." and not self._after_values
        return last in ("{", ".", ";") or starts_statement

    def _gap(self, token: Token, before: Token | None) -> str:
        if before is None or before.text == "(" or token.text in (")", ","):
            return ""
        if token.text == "(" and before.keyword in _CALLED:
            return ""
        are_terms = Kind.PUNCTUATION not in (before.kind, token.kind) and token.kind is not Kind.LANGUAGE
        is_apart = (
            token.start > before.end
            or are_terms
            or Kind.WORD in (before.kind, token.kind)
            or token.text in (*_SPACED, "{", ".", ";", "[")
            or before.text in (*_SPACED, ",", ";")
            or (token.text == "(" and (before.kind is Kind.VARIABLE or before.text == ")"))
        )
        return " " if is_apart else ""


def _target(spec: SourceSpec | None) -> SourceSpec:
    if spec is None or not spec.is_endpoint:
        return _SOME_ENDPOINT
    user = urlsplit(spec.location).username
    return (
        spec.changed(auth="basic", user=unquote(user), secret_env="SPARQL_PASSWORD")
        if user and not spec.auth
        else spec
    )


def as_curl(query: str, source: SourceSpec | None) -> str:
    spec = _target(source)
    accept = "text/turtle" if check(query).returns_triples else "application/sparql-results+json"
    parts = [f"curl {shlex.quote(spec.public_location)}", f"-H 'Accept: {accept}'"]
    if spec.auth in ("basic", "digest"):
        parts.append(f'--{spec.auth} -u {shlex.quote(spec.user + ":")}"${spec.secret_env}"')
    elif spec.auth:
        parts.append(
            f'-H "{"Authorization: Bearer" if spec.auth == "bearer" else spec.header + ":"} '
            f'${spec.secret_env}"'
        )
    if spec.ca_file:
        parts.append(f"--cacert {shlex.quote(spec.ca_file)}")
    fields = [*(f"default-graph-uri={graph}" for graph in spec.graphs), f"query={query}"]
    return " \\\n  ".join([*parts, *(f"--data-urlencode {shlex.quote(field)}" for field in fields)])


def as_python(query: str, source: SourceSpec | None) -> str:
    spec, returns_triples = _target(source), check(query).returns_triples
    form, secret = "TURTLE" if returns_triples else "JSON", f"os.environ[{spec.secret_env!r}]"
    lines = [
        *(["import os", ""] if spec.auth else []),
        f"from SPARQLWrapper import {form}, POST, SPARQLWrapper",
        "",
    ]
    lines += ["QUERY = (", *(f"    {line!r}" for line in query.splitlines(keepends=True)), ")", ""]
    lines += [
        f"client = SPARQLWrapper({spec.public_location!r}, returnFormat={form})",
        "client.setMethod(POST)",
    ]
    if spec.auth in ("basic", "digest"):
        lines += [
            f"client.setHTTPAuth({spec.auth.upper()!r})",
            f"client.setCredentials({spec.user!r}, {secret})",
        ]
    elif spec.auth:
        header = (
            f"'Authorization', 'Bearer ' + {secret}"
            if spec.auth == "bearer"
            else f"{spec.header!r}, {secret}"
        )
        lines.append(f"client.addCustomHttpHeader({header})")
    lines += (f"client.addParameter('default-graph-uri', {graph!r})" for graph in spec.graphs)
    lines += [
        "client.setQuery(QUERY)",
        f"client.queryType = {check(query).form!r}  # Comments can fool its own guess.",
    ]
    return "\n".join([*lines, f"print(client.queryAndConvert(){'.decode()' if returns_triples else ''})", ""])
