"""The layout of Turtle, TriG, N-Triples and N-Quads. Only the statements that are wanted are taken apart."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from triplescope.grounding.files.layout.model import (
    Change,
    Edit,
    Span,
    Statement,
    Wanted,
    absolute,
    erased,
    line_end,
    respelt,
    space_before,
    without,
)
from triplescope.grounding.model.terms import Term, iri, literal, quoted, to_ntriples
from triplescope.grounding.model.vocabulary import RDF, RDF_TYPE, XSD

_SPACE = rb"(?:\s++|\#[^\r\n]*+)*+"
_STRING = b"|".join(
    pattern.replace(b"Q", quote)
    for pattern in (rb"QQQ(?:[^Q\\]++|\\.|Q(?!QQ))*+QQQ", rb"Q(?:[^Q\\\r\n]++|\\.)*+Q")
    for quote in (b'"', b"'")
)
_IRI = rb"<[^<>\r\n]*+>"
_LETTER = rb"[\w:%\x80-\xff-]"
_NAME = rb"(?:%s++|\\.|\.++(?=%s|\\))++" % (_LETTER, _LETTER)
_TOKEN = re.compile(
    _SPACE
    + rb"(?P<token>(?P<string>%s)" % _STRING
    + rb"(?:%s(?:@(?P<language>[\w-]+)|\^\^%s(?P<datatype>%s|%s)))?" % (_SPACE, _SPACE, _IRI, _NAME)
    + rb"|(?P<number>[+-]?(?:\d*\.\d+|\d+\.(?=[eE][+-]?\d)|\d+)(?:[eE][+-]?\d+)?)"
    + rb"|<<|>>|\{\||\|\}|(?P<name>%s|(?!\.)%s)|@\w+|.|\Z)" % (_IRI, _NAME),
    re.DOTALL,
)
# Up to the dot that ends a statement, or a brace of a graph.
_STATEMENT = re.compile(
    rb"""(?:[^"'<\#.{}\\]++|<<|%s|%s|\#[^\r\n]*+|\\.|\{\||(?<=\|)\}|(?<=%s)\.++(?=%s|\\)|\.\d|["'<])*+"""
    % (_IRI, _STRING, _LETTER, _LETTER),
    re.DOTALL,
)
_PREFIX_NAME = rb"[\w.\x80-\xff-]*+"
_WITH_SUBJECT = re.compile(
    _SPACE + rb"(?=<|%s:)(%s|(?!\.)%s)%s\." % (_PREFIX_NAME, _IRI, _NAME, _STATEMENT.pattern), re.DOTALL
)
_PREFIX = re.compile(
    _SPACE.join([b"", rb"(?i:@prefix|prefix(?=[\s\#]))", b"(%s):" % _PREFIX_NAME, b"(%s)" % _IRI, rb"\.?"])
)
_SIGNS_OF_BLANKS = (b"[", b"(", b"_:", b"<<", b"{|", b"annotated")
_PROSE = re.compile(rb"(%s|\\.)|%s|\#[^\r\n]*+" % (_IRI, _STRING), re.DOTALL)
_ESCAPE = r"\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8}|\\."
_ESCAPED = dict(zip("tbnrf", "\t\b\n\r\f", strict=True))
_ENDS = (b".", b"]", b"}", b"|}", b"")
_DIRECTIVES = (b"base", b"version")


class _Pair(NamedTuple):
    """A property as it is written once, with its values."""

    property: Span
    values: list[Span]
    statements: list[Statement]


@dataclass(eq=False)
class _Block:
    """What is said of one subject in one place."""

    prefixes: dict[str, str]
    pairs: list[_Pair] = field(default_factory=list)
    whole: Span | None = None
    """With its subject and its dot, unless it is in brackets."""


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = found[0][2:]
        return chr(int(code, 16)) if code else _ESCAPED.get(found[0][1], found[0][1])

    return re.sub(_ESCAPE, character, text) if "\\" in text else text


def _quotes_of(string: str) -> str:
    return string[:3] if string[:3] == string[0] * 3 else string[0]


def _may_have_blanks(statement: bytes) -> bool:
    return any(map(_PROSE.sub(_unless_prose, statement).__contains__, _SIGNS_OF_BLANKS))


def _unless_prose(found: re.Match[bytes]) -> bytes:
    return found[1] or b" "


class _Hints:
    """The places where a statement may be wanted for something other than its subject."""

    def __init__(self, text: bytes, wanted: Wanted) -> None:
        # Searching for each sign by itself is several times quicker than for any of them.
        patterns = [re.compile(re.escape(sign)) for sign in _SIGNS_OF_BLANKS if wanted.blank_nodes]
        self._text = text
        self._next = dict.fromkeys([*patterns, wanted.texts] if wanted.texts else patterns, -1)

    def first_from(self, offset: int) -> int:
        """`offset` must never go back."""
        for pattern, at in self._next.items():
            if at < offset:
                found = pattern.search(self._text, offset)
                self._next[pattern] = found.start() if found else len(self._text)
        return min(self._next.values(), default=len(self._text))


class Turtle:
    def __init__(self, text: bytes, base: str) -> None:
        self._text, self._first_base = text, base
        self._base, self._graph = base, ""
        self._prefixes: dict[str, str] = {}
        self._blanks = count()
        self._found: list[Statement] = []
        self._go_to(0)

    def statements(self, wanted: Wanted) -> Iterator[Statement]:
        text = self._text
        self._base, self._prefixes = self._first_base, {}
        self._go_to(3 if text.startswith(b"\xef\xbb\xbf") else 0)
        hints = _Hints(text, wanted)
        while word := self._pass_unwanted(wanted, hints):
            start = self._next.start("token")
            if _PREFIX.match(text, start):
                continue
            if word.lower().removeprefix(b"@") in _DIRECTIVES:
                self._directive()
                continue
            end = _STATEMENT.match(text, start).end()  # type: ignore[union-attr]
            self._found = []
            with suppress(ValueError):  # A statement that --lenient skipped.
                if text.startswith(b"{", end):
                    self._graph_name()
                elif self._is_wanted(wanted, start, end):
                    self._statement()
                    yield from self._found
            if text.startswith(b"}", end):
                self._graph = ""
            # One dot with no space around it may have hidden the end of a statement.
            is_early = self._found and self._end < end and text[self._end - 1] == ord(".")
            self._go_to(self._end if is_early else end + 1)

    def _pass_unwanted(self, wanted: Wanted, hints: _Hints) -> bytes:
        """Takes in prefixes, and goes quickly past what is plainly not wanted. Gives the token after that."""
        text, at, declared = self._text, self._end, {}
        while found := _PREFIX.match(text, at):
            declared[found[1].decode(errors="replace")], at = self._reference(found[2]), found.end()
        if declared:
            self._prefixes = self._prefixes | declared
        until = hints.first_from(at)
        with suppress(ValueError):
            while (found := _WITH_SUBJECT.match(text, at)) and (end := found.end()) <= until:
                if self._named(found[1]).value in wanted.subjects:
                    break
                at = end
        if at != self._end:
            self._go_to(at)
        return self._next["token"]

    def _is_wanted(self, wanted: Wanted, start: int, end: int) -> bool:
        if wanted.texts and wanted.texts.search(self._text, start, end):
            return True
        if wanted.blank_nodes and _may_have_blanks(self._text[start:end]):
            return True
        return bool(self._next["name"]) and self._named(self._next["name"]).value in wanted.subjects

    def _go_to(self, offset: int) -> None:
        self._end = offset
        self._next: re.Match[bytes] = _TOKEN.match(self._text, offset)  # type: ignore[assignment]

    def _take(self) -> re.Match[bytes]:
        token = self._next
        self._go_to(token.end())
        return token

    def _skip(self, word: bytes) -> bool:
        return self._next["token"] == word and bool(self._take())

    def _directive(self) -> None:
        kind = self._take()["token"].lower().removeprefix(b"@")
        reference = self._reference(self._take()["token"])
        if kind == b"base":
            self._base = reference
        self._skip(b".")

    def _reference(self, written: bytes) -> str:
        return absolute(_unescaped(written.decode(errors="replace")[1:-1]), self._base)

    def _graph_name(self) -> None:
        if self._next["token"].lower() == b"graph":
            self._take()
        self._graph = "" if self._next["token"] == b"{" else _graph_of(self._term())

    def _statement(self) -> None:
        start = self._next.start("token")
        block = self._block(self._term(), start)
        if self._next["name"]:
            graph = _graph_of(self._term())
            for statement in self._found:
                statement.graph = graph
        self._skip(b".")
        block.whole = Span(start, self._end)

    def _block(self, subject: Term, subject_at: int) -> _Block:
        block = _Block(self._prefixes)
        while self._next["token"] not in _ENDS:
            pair = _Pair(Span(*self._next.span("token")), [], [])
            name = self._term().value
            while not pair.values or self._skip(b","):
                start = self._next.start("token")
                pair.statements.append(self._add(subject, name, self._term(), subject_at, start, block))
                self._annotations()
                pair.values.append(Span(start, self._end))
            block.pairs.append(pair)
            if self._next["token"] != b";":
                break
            while self._skip(b";"):
                pass
        return block

    def _add(
        self, subject: Term, name: str, value: Term, start: int, at: int, block: _Block | None = None
    ) -> Statement:
        self._found.append(Statement(subject, name, value, start, at, block, self._graph))
        return self._found[-1]

    def _annotations(self) -> None:
        reifier = None
        while self._next["token"] in (b"~", b"{|"):
            if self._take()["token"] == b"~":
                reifier = self._term() if self._next["name"] else None
            else:
                self._block(reifier or self._blank(), self._end)
                self._skip(b"|}")

    def _blank(self) -> Term:
        return Term("bnode", f"{id(self)} {next(self._blanks)}")

    def _term(self) -> Term:
        token = self._take()
        word, start = token["token"], token.start("token")
        if token["name"]:
            return self._named(word)
        if token["string"]:
            string = token["string"].decode()
            size = len(_quotes_of(string))
            datatype = self._named(token["datatype"]).value if token["datatype"] else ""
            language = (token["language"] or b"").decode().lower()
            return literal(_unescaped(string[size:-size]), datatype, language)
        if token["number"]:
            kind = "double" if b"e" in word.lower() else "decimal" if b"." in word else "integer"
            return literal(word.decode(), XSD + kind)
        if word == b"(":
            return self._list()
        node = self._blank()
        if word == b"[":
            self._block(node, start)
            self._skip(b"]")
        elif word == b"<<":
            self._pass_triple()
        else:
            raise ValueError(word)
        return node

    def _pass_triple(self) -> None:
        depth = 1
        while depth and (word := self._take()["token"]):
            depth += (word == b"<<") - (word == b">>")

    def _named(self, written: bytes) -> Term:
        word = written.decode()
        if word[0] == "<":
            return iri(absolute(_unescaped(word[1:-1]), self._base))
        prefix, colon, name = word.partition(":")
        if not colon:
            return iri(RDF_TYPE) if word == "a" else literal(word, XSD + "boolean")
        if prefix == "_":
            return Term("bnode", f"{id(self)}:{name}")
        return iri(self._prefixes.get(prefix, "") + name.replace("\\", ""))

    def _list(self) -> Term:
        items = []
        while not self._skip(b")"):
            items.append((self._next.start("token"), self._term()))
        rest = iri(RDF + "nil")
        for at, item in reversed(items):
            cell = self._blank()
            block = _Block(self._prefixes)
            first = self._add(cell, RDF + "first", item, at, at, block)
            block.pairs.append(_Pair(Span(at, at), [Span(at, at)], [first]))
            self._add(cell, RDF + "rest", rest, at, at)
            rest = cell
        return rest

    # Editing

    def edits(self, changes: Sequence[Change]) -> Iterator[Edit]:
        by_block: defaultdict[_Block, dict[Statement, Change]] = defaultdict(dict)
        for change in changes:
            if change.is_addition:
                yield self._addition(change)
            else:
                by_block[change.statement.spot][change.statement] = change
        for block, changed in by_block.items():
            gone = {one for one, change in changed.items() if change.value is None}
            emptied = [n for n, pair in enumerate(block.pairs) if gone.issuperset(pair.statements)]
            spans = [Span(pair.property.start, pair.values[-1].end) for pair in block.pairs]
            if len(emptied) == len(spans):
                yield erased(self._text, block.whole or Span(spans[0].start, spans[-1].end))
                continue
            yield from without(self._text, spans, emptied)
            for pair in block.pairs:
                if not gone.issuperset(pair.statements):
                    yield from self._in_pair(pair, changed, block.prefixes)

    def _in_pair(
        self, pair: _Pair, changed: dict[Statement, Change], prefixes: dict[str, str]
    ) -> Iterator[Edit]:
        changes = [changed.get(one) or Change(one, one.property, one.value) for one in pair.statements]
        yield from without(self._text, pair.values, [n for n, one in enumerate(changes) if not one.value])
        name, previous = pair.statements[0].property, None
        for change, span in zip(changes, pair.values, strict=True):
            if change.value is None:
                continue
            if change.property != name:
                name = change.property
                written = _written(iri(name), prefixes).encode()
                if previous:  # The comma becomes a semicolon, as the values now part ways.
                    comma = self._token_at(previous.end).span("token")
                    yield Edit(*comma, b" ;" + space_before(self._text, pair.property.start) + written)
                else:
                    yield Edit(*pair.property, written)
            if change.value != change.statement.value:
                yield self._new_value(change.statement, change.value, prefixes)
            previous = span

    def _token_at(self, offset: int) -> re.Match[bytes]:
        self._go_to(offset)
        return self._next

    def _new_value(self, statement: Statement, new: Term, prefixes: dict[str, str]) -> Edit:
        token, old = self._token_at(statement.value_at), statement.value
        if not (token["string"] and new.kind == "literal"):
            return Edit(*token.span("token"), _written(new, prefixes).encode())
        string = token["string"].decode()
        quotes = _quotes_of(string)
        pieces = re.findall(f"(?s){_ESCAPE}|.", string[len(quotes) : -len(quotes)])
        # A quote that was safe where it stood may now be the last character.
        pieces = [piece for piece in pieces if piece != quotes[0] or not new.value.endswith(piece)]
        body = respelt(
            new.value, pieces, _unescaped, lambda c: "\\" + c if c == quotes[0] else quoted(c)[1:-1]
        )
        if (old.datatype, old.language) == (new.datatype, new.language):
            return Edit(*token.span("string"), f"{quotes}{body}{quotes}".encode())
        return Edit(*token.span("token"), f"{quotes}{body}{quotes}{_suffix(new, prefixes)}".encode())

    def _addition(self, change: Change) -> Edit:
        assert change.value
        text, host, block = self._text, change.statement, change.statement.spot
        name, value = (
            _written(term, block.prefixes).encode() for term in (iri(change.property), change.value)
        )
        pair = next(pair for pair in block.pairs if host in pair.statements)
        if block.whole and not block.prefixes and len(block.pairs) == 1:  # It may have to stay N-Triples.
            subject = text[block.whole.start : pair.property.start]
            ending = text[pair.values[-1].end : block.whole.end]
            if ending.endswith(b"."):
                line = subject + name + b" " + value + ending + line_end(text)
                return Edit(block.whole.start, block.whole.start, line)
        if host.property == change.property:
            last = pair.values[-1]
            return Edit(last.end, last.end, b"," + space_before(text, last.start) + value)
        last, space = block.pairs[-1].values[-1], space_before(text, block.pairs[-1].property.start)
        return Edit(last.end, last.end, b" ;" + space + name + b" " + value)


def _graph_of(name: Term) -> str:
    return name.value if name.is_iri else "_:"


def _suffix(term: Term, prefixes: dict[str, str]) -> str:
    if term.language:
        return f"@{term.language}"
    return f"^^{_written(iri(term.datatype), prefixes)}" if term.datatype else ""


def _written(term: Term, prefixes: dict[str, str]) -> str:
    if not term.is_iri:
        return quoted(term.value) + _suffix(term, prefixes)
    names = [
        f"{prefix}:{term.value[len(namespace) :]}"
        for prefix, namespace in prefixes.items()
        if re.fullmatch(re.escape(namespace) + r"\w([\w.-]*[\w-])?", term.value, re.ASCII)
    ]
    return min(names, key=len, default=to_ntriples(term))
