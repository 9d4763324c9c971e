"""What XML asks of a reader and the RDF/XML parser does not do, and the limits on entities and nesting."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import IO
from xml.parsers import expat

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files.streams import BLOCK, blocks_of, stream_of

MAX_ENTITY_CHARACTERS = 10_000
MAX_GROWTH = 20
"""How many times larger entities may make a document, once they have added `_FREE_GROWTH` bytes."""
MAX_NESTING = 5_000
_FREE_GROWTH = 10_000_000

_ENTITY = re.compile(rb"""(<!ENTITY\s*+(?:%\s*+)?(\S++)\s++)("[^"<]*+"?|'[^'<]*+'?)""")
_REFERENCE = re.compile(rb"&([^;&<]++);")
_CDATA = b"<![CDATA["
_CLOSERS = {b"<!--": b"-->", b"<?": b"?>", _CDATA: b"]]>"}
_OPENER = re.compile(rb"<(?:!--|!\[CDATA\[|\?(?!xml\s))")
_START_TAG = re.compile(rb"<[^/!?]")
# RDF/XML reads any other parseType as Literal, and the parser drops the statement.
_OTHER_TYPE = re.compile(
    rb""":parseType\s*=\s*(["'])(?!(?:Literal|Resource|Collection|Triple)\1)[^"'<>]*\1"""
)
_CUT_SHORT = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


def normalised(stream: IO[bytes], name: str) -> IO[bytes]:
    """The XML with plain text and line ends, and entities in double quotes. Raises if they grow too far."""
    return stream_of(_Entities(name).checked(_with_plain_text(blocks_of(stream))))


def _with_plain_text(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Drops comments and instructions, and escapes CDATA, as the parser joins no text that they split."""
    held, closer, lines = b"", b"", 0
    for block in chain(filter(None, blocks), [b""]):
        held += block
        # A mark that starts in the last few bytes may end in the next block.
        limit, position, kept = len(held) - (len(_CDATA) if block else 0), 0, []
        while position < limit:
            mark = (re.compile(re.escape(closer)) if closer else _OPENER).search(held, position)
            if mark and mark.start() >= limit:
                mark = None
            text = held[position : mark.start() if mark else limit]
            if closer == _CLOSERS[_CDATA]:
                kept.append(text.replace(b"&", b"&amp;").replace(b"<", b"&lt;").replace(b">", b"&gt;"))
            elif closer:
                lines += text.count(b"\n")
            elif lines and (tag := _START_TAG.search(text)):
                # The dropped lines return where they split no text, so that an error's line is the file's.
                kept += [text[: tag.start()], b"<!--", b"\n" * lines, b"-->", text[tag.start() :]]
                lines = 0
            else:
                kept.append(text)
            position = mark.end() if mark else limit
            if mark:
                closer = b"" if closer else _CLOSERS[mark[0]]
        held = held[position:]
        yield b"".join(kept)
    if closer:  # It breaks off, which `inspect` must see.
        yield b"<!--"


def _as_literal(found: re.Match[bytes]) -> bytes:
    is_in_tag = found.string.rfind(b"<", 0, found.start()) > found.string.rfind(b">", 0, found.start())
    return b':parseType="Literal"' if is_in_tag else found[0]


class _Entities:
    def __init__(self, name: str) -> None:
        self._name = name
        self._sizes: dict[bytes, int] = {}

    def checked(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        read = added = 0
        for block in self._whole_blocks(blocks):
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if b"<!ENTITY" in block:
                block = _ENTITY.sub(self._declared, block)
            block = _OTHER_TYPE.sub(_as_literal, block)
            read += len(block)
            added += self._growth(block)
            if added > _FREE_GROWTH + MAX_GROWTH * read:
                raise self._refusal(f"XML entities grow {self._name} past the limit of {MAX_GROWTH} times")
            yield block

    def _whole_blocks(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Cut before a "<", so that no declaration, reference or line ending is split."""
        held = b""
        for block in blocks:
            held += block
            cut = held.rfind(b"<")
            if len(held) - max(cut, 0) > BLOCK:
                if held.startswith(b"<!ENTITY", max(cut, 0)):
                    raise self._too_long()
                cut = max(held.rfind(b"&", -1_000), 0) or len(held.rstrip(b"\r"))
            if cut > 0:
                yield held[:cut]
                held = held[cut:]
        yield held

    def _declared(self, found: re.Match[bytes]) -> bytes:
        start, entity, text = found.groups()
        size = len(text) + self._growth(text)
        if size > MAX_ENTITY_CHARACTERS:
            raise self._too_long()
        self._sizes[entity] = max(size, self._sizes.get(entity, 0))
        if text.startswith(b"'") and text[1:].endswith(b"'"):
            text = b'"%s"' % text[1:-1].replace(b'"', b"&quot;")
        return start + text

    def _growth(self, text: bytes) -> int:
        references = Counter(_REFERENCE.findall(text) if self._sizes else ())
        return sum(self._sizes.get(entity, 0) * count for entity, count in references.items())

    def _too_long(self) -> BadInput:
        return self._refusal(
            f"An XML entity in {self._name} expands past the limit of {MAX_ENTITY_CHARACTERS:,} characters"
        )

    def _refusal(self, problem: str) -> BadInput:
        return BadInput(f"{problem}. Write their text out, or convert the file to Turtle.")


def inspect(stream: IO[bytes], name: str) -> dict[str, str]:
    """The document's prefixes. Raises if it breaks off, which the RDF/XML parser takes for its end.

    Other faults are left to that parser, which forgives some.
    """
    prefixes: dict[str, str] = {}
    parser, depth = expat.ParserCreate(namespace_separator=" "), 0

    def declare(prefix: str | None, namespace: str | None) -> None:
        # Below the root, a default namespace is a way to write one element, not a prefix.
        if namespace and prefix != "xml" and (prefix or not depth):
            prefixes.setdefault(prefix or "", namespace)

    def enter(*element: object) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING:
            raise BadInput(
                f"{name}, line {parser.CurrentLineNumber}: the XML nests over the limit of {MAX_NESTING:,} "
                "deep. Flatten it, or convert it to N-Triples."
            )

    def leave(element: str) -> None:
        nonlocal depth
        depth -= 1

    parser.StartNamespaceDeclHandler = declare
    parser.StartElementHandler, parser.EndElementHandler = enter, leave
    parser.ordered_attributes = True
    try:
        for block in blocks_of(stream):
            parser.Parse(block)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        if expat.errors.messages[error.code] in _CUT_SHORT:
            raise BadInput(f"{name}, line {error.lineno}: the XML breaks off. Get the whole file.") from None
        for _ in blocks_of(stream):  # For the limits on entities.
            pass
    return prefixes
