"""The layout of JSON-LD.

Only the parser knows what a context makes of a key. So it also parses a copy in which each value is
replaced by its offset. That gives the same triples in the same order, and each says where it came from.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pyoxigraph as ox

from triplescope.grounding.files.layout.model import (
    Change,
    Edit,
    Span,
    Statement,
    Wanted,
    edited,
    renamed,
    respelt,
    space_before,
    without,
)
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import RDF_TYPE

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[\w.+-]++')
_ALIAS = re.compile(rb'("[^"@]+")\s*:\s*(?:\{[^{}]*?"@id"\s*:\s*)?"(@[a-z]+)"')
_MARK = "urn:triplescope:offset:"
_MARKED = re.compile(_MARK + r"(\d+)")
_UNMARKED = ("@context", "@type", "@language", "@direction", "@index")


@dataclass(eq=False, slots=True)
class _Json:
    """A JSON value."""

    start: int
    end: int
    parent: "_Json | None"
    key: Span | None = None
    role: str = ""
    """Its key, or the keyword for which that stands."""
    children: "list[_Json]" = field(default_factory=list)

    def child(self, role: str) -> "_Json | None":
        return next((one for one in self.children if one.role == role), None)

    @property
    def item(self) -> "_Json":
        """The whole value, if this is only its @id or @value."""
        return self.parent if self.parent and self.role in ("@id", "@value") else self

    @property
    def member(self) -> "_Json":
        """What stands after the key: the whole value, or the array that has it."""
        return self.item if self.item.key else self.item.parent or self.item


class JsonLd:
    def __init__(self, text: bytes, base: str, inlined: Callable[[bytes], bytes]) -> None:
        """`inlined` puts a document's outside contexts into it."""
        self._text, self._base, self._inlined = text, base, inlined
        self._values: dict[int, _Json] = {}
        self._keys: dict[str, Span] = {}
        """For each property, a key that stands for it."""
        self._aliases: dict[str, str] = {}

    def statements(self, wanted: Wanted) -> Iterator[Statement]:
        whole = self._inlined(self._text)
        self._aliases = {json.loads(key): role.decode() for key, role in _ALIAS.findall(whole)}
        marked = self._parsed(self._inlined(edited(self._text, self._marks(self._tree()))))
        nodes = {q.subject: self._value_of(q.object) for q in marked if q.predicate.value == _MARK}
        marked = [quad for quad in marked if quad.predicate.value != _MARK]
        quads = self._parsed(whole)
        if [quad.predicate for quad in quads] != [quad.predicate for quad in marked]:
            return
        for quad in marked:
            if quad.subject not in nodes and (value := self._value_of(quad.object)):
                nodes[quad.subject] = value.member.parent
        types = Counter[object]()
        for quad, twin in zip(quads, marked, strict=True):
            node = self._value_of(twin.subject) or nodes.get(twin.subject)
            value = self._value_of(twin.object) or nodes.get(twin.object)  # type: ignore[arg-type]
            if (
                not value
                and node
                and quad.predicate.value == RDF_TYPE
                and (kinds := node.item.child("@type"))
            ):
                listed = kinds.children or [kinds]
                value = listed[types[node] % len(listed)]
                types[node] += 1
            if found := value or node:
                yield self._statement(quad, node or found, found, value)

    def _statement(self, quad: ox.Quad, node: _Json, found: _Json, value: _Json | None) -> Statement:
        name, graph = quad.predicate.value, quad.graph_name
        if value and value.member.key and not value.member.role.startswith("@"):
            self._keys.setdefault(name, value.member.key)
        graph_name = "_:" if isinstance(graph, ox.BlankNode) else getattr(graph, "value", "")
        subject = self._term(quad.subject)
        return Statement(subject, name, self._term(quad.object), node.start, found.start, value, graph_name)

    def _term(self, term: object) -> Term:
        if isinstance(term, ox.Literal):
            return literal(term.value, term.datatype.value, (term.language or "").lower())
        return iri(term.value) if isinstance(term, ox.NamedNode) else Term("bnode", f"{id(self)}{term}")

    def _parsed(self, text: bytes) -> list[ox.Quad]:
        return list(ox.parse(text, ox.RdfFormat.JSON_LD, base_iri=self._base, lenient=True))

    def _value_of(self, term: object) -> _Json | None:
        found = _MARKED.search(getattr(term, "value", ""))
        return self._values.get(int(found[1])) if found else None

    def _tree(self) -> _Json:
        top = parent = _Json(-1, -1, None)
        key, role = None, ""
        for token in _TOKEN.finditer(self._text):
            if token[0] in b"]}":
                parent.end, parent = token.end(), parent.parent or top
            elif key is None and parent is not top and self._text[parent.start] == ord("{"):
                key, name = Span(*token.span()), json.loads(token[0])
                role = self._aliases.get(name, name)
            else:
                value = self._values[token.start()] = _Json(*token.span(), parent, key, role)
                parent.children.append(value)
                key, role = None, ""
                parent = value if token[0] in b"[{" else parent
        return top

    def _marks(self, parent: _Json) -> Iterator[Edit]:
        for value in parent.children:
            if value.role in _UNMARKED:
                continue
            mark = f'"{_MARK}{value.start}"'.encode()
            if self._text[value.start] not in b"[{n":
                yield Edit(value.start, value.end, mark)
            elif value.child("@type") and not value.child("@value"):
                # A type may bring a context with it, so it stays, and its node is marked instead.
                yield Edit(value.end - 1, value.end - 1, f',"{_MARK}":'.encode() + mark)
            yield from self._marks(value)

    # Editing

    def edits(self, changes: Sequence[Change]) -> Iterator[Edit]:
        removed: defaultdict[_Json, set[_Json]] = defaultdict(set)
        added: defaultdict[tuple[_Json, str], list[Change]] = defaultdict(list)
        for change in changes:
            old, spot = change.statement, change.statement.spot
            if change.is_addition:
                added[spot.member, change.property].append(change)
            elif change.value is None:
                removed[spot.item.parent].add(spot.item)
            else:
                if change.property != old.property:
                    yield from self._new_key(spot.member, old.property, change.property)
                if change.value != old.value:
                    yield from self._new_value(spot, old.value, change.value)
        for (member, _), additions in added.items():
            yield from self._additions(member, additions)
        yield from self._removals(removed)

    def _removals(self, removed: defaultdict[_Json, set[_Json]]) -> Iterator[Edit]:
        for holder in sorted(removed, key=lambda one: -one.start):
            if len(removed[holder]) == len(holder.children) and holder.key and holder.parent:
                removed[holder.parent].add(holder)
                del removed[holder]
        for holder, gone in removed.items():
            spans = [Span(one.key.start if one.key else one.start, one.end) for one in holder.children]
            if len(gone) < len(spans):
                yield from without(self._text, spans, [n for n, v in enumerate(holder.children) if v in gone])

    def _string(self, start: int, end: int) -> str:
        return str(json.loads(self._text[start:end]))

    def _new_key(self, member: _Json, old: str, new: str) -> Iterator[Edit]:
        if member.key and member.parent:
            key = self._key_for(new, _abbreviated(self._string(*member.key), old, new))
            if not member.parent.child(key):  # Most readers of JSON keep only the last use of a key.
                yield Edit(*member.key, _quoted(key))

    def _key_for(self, name: str, default: str) -> str:
        return self._string(*self._keys[name]) if name in self._keys else default

    def _new_value(self, value: _Json, old: Term, new: Term) -> Iterator[Edit]:
        written = self._text[value.start : value.end].decode()
        if not written.startswith('"'):
            return
        if new.is_iri:
            yield Edit(
                value.start, value.end, _quoted(_abbreviated(json.loads(written), old.value, new.value))
            )
            return
        pieces = re.findall(r"\\u.{4}|\\.|.", written[1:-1])
        body = respelt(new.value, pieces, lambda p: json.loads(f'"{p}"'), lambda c: _quoted(c).decode()[1:-1])
        yield Edit(value.start, value.end, f'"{body}"'.encode())
        if new.datatype != old.datatype and (kind := value.item.child("@type")):
            yield from self._new_value(kind, iri(old.datatype), iri(new.datatype))

    def _additions(self, member: _Json, changes: list[Change]) -> Iterator[Edit]:
        text, host, name = self._text, changes[0].statement, changes[0].property
        values = [_quoted(change.value.value) for change in changes if change.value]
        if not (host.property == name and host.value.is_iri and host.spot.item is host.spot):
            key = next((key for key, role in self._aliases.items() if role == "@id"), "@id")
            values = [b"{%s: %s}" % (_quoted(key), value) for value in values]
        if host.property == name and text[member.start] == ord("["):
            last = member.children[-1]
            space = space_before(text, last.start)
            yield Edit(last.end, last.end, b"".join(b"," + space + value for value in values))
        elif host.property == name:
            yield Edit(member.start, member.start, b"[")
            yield Edit(member.end, member.end, b", %s]" % b", ".join(values))
        elif member.key and member.parent and not member.parent.child(key := self._key_for(name, name)):
            listed = values[0] if len(values) == 1 else b"[%s]" % b", ".join(values)
            space = space_before(text, member.key.start)
            yield Edit(member.end, member.end, b",%s%s: %s" % (space, _quoted(key), listed))


def _quoted(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False).encode()


def _abbreviated(written: str, old: str, new: str) -> str:
    """A word with no prefix is a term of the context, which says nothing of how another IRI is written."""
    return (":" in written and renamed(written, old, new)) or new
