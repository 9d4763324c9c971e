"""The layout of RDF/XML."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple
from xml.parsers import expat

from triplescope.grounding.files.layout.model import (
    Change,
    Edit,
    Span,
    Statement,
    Wanted,
    absolute,
    erased,
    renamed,
    respelt,
    space_before,
)
from triplescope.grounding.files.streams import BLOCK
from triplescope.grounding.model.terms import Term, iri, literal
from triplescope.grounding.model.vocabulary import RDF, RDF_TYPE

_ATTRIBUTE = re.compile(rb"""\s+([^\s=<>]+)\s*=\s*("[^"]*"|'[^']*')""")
_TAG = re.compile(rb"<[^\s/>]+(?:%s)*\s*/?>" % _ATTRIBUTE.pattern)
_PROLOGUE = re.compile(rb"\A(\xef\xbb\xbf)?\s*(<\?xml\s[^>]*>)?")
_SYNTAX = {RDF + name for name in ("about", "ID", "nodeID", "resource", "datatype", "parseType", "version")}


@dataclass(eq=False, slots=True)
class _Element:
    name: str
    attributes: dict[str, str]
    scope: dict[str, str]
    """The namespaces by prefix, and xml:base and xml:lang."""
    start: int
    closed_at: int = 0
    """Where its end tag starts."""
    children: list["_Element"] = field(default_factory=list)
    text: str = ""

    def expanded(self, name: str) -> str:
        prefix, _, local = name.rpartition(":")
        return self.scope.get(prefix, "") + local

    def named(self) -> dict[str, str]:
        """The names of its attributes as they are written, by their IRIs."""
        return {self.expanded(n): n for n in self.attributes if ":" in n and not n.startswith("xml")}

    def iri_in(self, attribute: str, start: str = "") -> Term:
        return iri(absolute(start + self.attributes[attribute], self.scope["xml:base"]))

    def literal(self, text: str) -> Term:
        return literal(text, language=self.scope.get("xml:lang", "").lower())


class _Spot(NamedTuple):
    element: _Element
    attribute: str = ""
    """The attribute that holds the value, if any."""
    is_property: bool = True
    """False if the element is the subject, so that the statement is its attribute or else its name."""


class RdfXml:
    def __init__(self, text: bytes, base: str) -> None:
        self._text, self._base = text, base
        self._blanks = count()

    def statements(self, wanted: Wanted) -> Iterator[Statement]:
        is_by_name = not (wanted.texts or wanted.blank_nodes)
        for element in self._top_elements():
            about = element.named().get(RDF + "about")
            is_plain = about and not any(child.children for child in element.children)
            if is_plain and is_by_name and element.iri_in(about or "").value not in wanted.subjects:
                continue
            yield from self._node(element, self._subject(element))

    def _top_elements(self) -> Iterator[_Element]:
        parser, done = expat.ParserCreate("utf-8"), list[_Element]()
        stack = [_Element("", {}, {"xml:base": self._base}, 0)]

        def enter(name: str, attributes: dict[str, str]) -> None:
            scope = stack[-1].scope
            for key, value in attributes.items():
                if key == "xml:base":
                    scope = scope | {key: absolute(value, scope[key])}
                elif key.startswith("xml"):
                    scope = scope | {key.removeprefix("xmlns").removeprefix(":"): value}
            stack.append(_Element(name, attributes, scope, parser.CurrentByteIndex))

        def leave(name: str) -> None:
            element = stack.pop()
            element.closed_at, parent = parser.CurrentByteIndex, stack[-1]
            is_top = len(stack) == 1 or (len(stack) == 2 and parent.expanded(parent.name) == RDF + "RDF")
            if not is_top:
                parent.children.append(element)
            elif element.expanded(name) != RDF + "RDF":
                done.append(element)

        def add_text(text: str) -> None:
            if not text.isspace() or (len(stack) > 2 and not stack[-1].children):
                stack[-1].text += text

        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = enter, leave
        parser.CharacterDataHandler = add_text
        text = _PROLOGUE.sub(lambda found: b" " * len(found[0]), self._text)
        with suppress(expat.ExpatError):  # The graph's parser forgives more. What follows gets no place.
            for start in range(0, len(text) + 1, BLOCK):
                parser.Parse(text[start : start + BLOCK], start + BLOCK > len(text))
                yield from done
                done.clear()
        yield from done

    def _blank(self, label: str = "") -> Term:
        return Term("bnode", f"{id(self)}:{label}" if label else f"{id(self)} {next(self._blanks)}")

    def _subject(self, element: _Element) -> Term:
        named = element.named()
        if RDF + "about" in named:
            return element.iri_in(named[RDF + "about"])
        if RDF + "ID" in named:
            return element.iri_in(named[RDF + "ID"], "#")
        return self._blank(element.attributes.get(named.get(RDF + "nodeID", ""), ""))

    def _node(self, element: _Element, subject: Term) -> Iterator[Statement]:
        if (kind := element.expanded(element.name)) != RDF + "Description":
            spot = _Spot(element, is_property=False)
            yield Statement(subject, RDF_TYPE, iri(kind), element.start, element.start, spot)
        yield from self._in_attributes(element, subject)
        yield from self._in_children(element, subject)

    def _in_attributes(self, element: _Element, subject: Term) -> Iterator[Statement]:
        for name, written in element.named().items():
            if name not in _SYNTAX:
                text = element.attributes[written]
                value = element.iri_in(written) if name == RDF_TYPE else element.literal(text)
                spot = _Spot(element, written, is_property=False)
                yield Statement(subject, name, value, element.start, self._offset(spot), spot)

    def _in_children(self, parent: _Element, subject: Term) -> Iterator[Statement]:
        members = count(1)
        for element in parent.children:
            name = element.expanded(element.name)
            value, spot, inside = self._value(element)
            at = element.children[0].start if element.children and value.is_iri else self._offset(spot)
            name = f"{RDF}_{next(members)}" if name == RDF + "li" else name
            yield Statement(subject, name, value, parent.start, at, spot)
            yield from inside

    def _value(self, element: _Element) -> tuple[Term, _Spot, Iterator[Statement]]:
        """A property element's value, where that is, and the statements within it."""
        named, spot = element.named(), _Spot(element)
        given = {name.removeprefix(RDF): element.attributes[written] for name, written in named.items()}
        if given.get("parseType") == "Resource":
            node = self._blank()
            return node, spot, self._in_children(element, node)
        if given.get("parseType") == "Collection":
            cells = [*(self._blank() for _ in element.children), iri(RDF + "nil")]
            return cells[0], spot, self._list(element.children, cells)
        if "parseType" in given:
            return literal(element.text, RDF + "XMLLiteral"), spot, iter(())
        if element.children:
            node = self._subject(element.children[0])
            return node, spot, self._node(element.children[0], node)
        if "resource" in given:
            spot = _Spot(element, named[RDF + "resource"])
            node = element.iri_in(spot.attribute)
        elif "datatype" in given:
            return literal(element.text, element.iri_in(named[RDF + "datatype"]).value), spot, iter(())
        elif given.keys() <= {"ID"}:
            return element.literal(element.text), spot, iter(())
        else:
            node = self._blank(given.get("nodeID", ""))
        return node, spot, self._in_attributes(element, node)

    def _list(self, items: list[_Element], cells: list[Term]) -> Iterator[Statement]:
        for item, cell, rest in zip(items, cells, cells[1:], strict=False):
            node, spot = self._subject(item), _Spot(item, item.named().get(RDF + "about", ""))
            yield Statement(cell, RDF + "first", node, item.start, item.start, spot)
            yield Statement(cell, RDF + "rest", rest, item.start, item.start)
            yield from self._node(item, node)

    def _tag_end(self, element: _Element) -> int:
        tag = _TAG.match(self._text, element.start)
        return tag.end() if tag else element.start  # It came from an entity.

    def _attribute(self, element: _Element, name: str) -> re.Match[bytes] | None:
        found = _ATTRIBUTE.finditer(self._text, element.start, self._tag_end(element))
        return next((one for one in found if one[1] == name.encode()), None)

    def _offset(self, spot: _Spot) -> int:
        found = self._attribute(spot.element, spot.attribute) if spot.attribute else None
        return found.start(2) if found else spot.element.start

    # Editing

    def edits(self, changes: Sequence[Change]) -> Iterator[Edit]:
        for change in changes:
            old, spot = change.statement, change.statement.spot
            attribute = self._attribute(spot.element, spot.attribute)
            if change.is_addition:
                yield from self._addition(change)
            elif change.value is None and spot.is_property:
                yield erased(self._text, self._whole(spot.element))
            elif change.value is None:
                yield from [Edit(*attribute.span())] if attribute else ()
            else:
                if change.property != old.property:
                    yield from self._new_name(spot, change.property)
                if change.value != old.value:
                    yield from self._new_value(spot, old.value, change.value)

    def _is_empty(self, element: _Element) -> bool:
        return self._text.endswith(b"/>", 0, self._tag_end(element))

    def _whole(self, element: _Element) -> Span:
        if self._is_empty(element):
            return Span(element.start, self._tag_end(element))
        return Span(element.start, self._text.find(b">", element.closed_at) + 1)

    def _new_name(self, spot: _Spot, new: str) -> Iterator[Edit]:
        element = spot.element
        name, declaration = _qualified(new, element)
        if not spot.is_property and (attribute := self._attribute(element, spot.attribute)):
            yield Edit(*attribute.span(1), name)
            yield Edit(attribute.end(), attribute.end(), declaration)
            return
        size = len(element.name.encode())
        yield Edit(element.start + 1, element.start + 1 + size, name + declaration)
        if not self._is_empty(element):
            yield Edit(element.closed_at + 2, element.closed_at + 2 + size, name)

    def _new_value(self, spot: _Spot, old: Term, new: Term) -> Iterator[Edit]:
        element = spot.element
        if attribute := self._attribute(element, spot.attribute):
            yield self._replaced(Span(attribute.start(2) + 1, attribute.end(2) - 1), old, new)
        elif not spot.is_property:
            yield from self._new_name(spot, new.value)
        elif new.kind == "literal":
            if new.value != old.value:
                yield self._replaced(Span(self._tag_end(element), element.closed_at), old, new)
            typed = self._attribute(element, element.named().get(RDF + "datatype", ""))
            if typed and new.datatype != old.datatype:
                inside = Span(typed.start(2) + 1, typed.end(2) - 1)
                yield self._replaced(inside, iri(old.datatype), iri(new.datatype))

    def _replaced(self, span: Span, old: Term, new: Term) -> Edit:
        written = self._text[span.start : span.end].decode()
        if new.is_iri:
            return Edit(*span, (renamed(written, old.value, new.value) or html.escape(new.value)).encode())
        if written.startswith("<![CDATA[") and written.endswith("]]>") and "]]>" not in new.value:
            lines = new.value.replace("\n", "\r\n") if "\r\n" in written else new.value
            return Edit(*span, f"<![CDATA[{lines}]]>".encode())
        pieces = re.findall(r"&#?\w+;|\r\n|[^<&]", written)
        return Edit(*span, respelt(new.value, pieces, _read, html.escape).encode())

    def _addition(self, change: Change) -> Iterator[Edit]:
        assert change.value
        spot = change.statement.spot
        element = spot.element
        name, declaration = _qualified(change.property, element)
        resource, more = _qualified(RDF + "resource", element)
        value = html.escape(change.value.value).encode()
        new = b'<%s%s %s="%s"/>' % (name, declaration or more, resource, value)
        if spot.is_property or element.children:
            last = element if spot.is_property else element.children[-1]
            end = self._whole(last).end
            yield Edit(end, end, space_before(self._text, last.start) + new)
        elif not self._is_empty(element):
            yield Edit(element.closed_at, element.closed_at, new)


def _read(piece: str) -> str:
    return "\n" if piece in ("\r\n", "\r") else html.unescape(piece)


def _qualified(name: str, element: _Element) -> tuple[bytes, bytes]:
    """An IRI as an XML name, and the declaration that it needs there, if any."""
    namespace = re.sub(r"[^\W\d][\w.-]*\Z", "", name)
    prefixes = [p for p, known in element.scope.items() if known == namespace and ":" not in p]
    if prefixes:
        return f"{max(prefixes, key=bool)}:{name[len(namespace) :]}".removeprefix(":").encode(), b""
    prefix = next(f"ns{n}" for n in count(1) if f"ns{n}" not in element.scope)
    return (
        f"{prefix}:{name[len(namespace) :]}".encode(),
        f' xmlns:{prefix}="{html.escape(namespace)}"'.encode(),
    )
