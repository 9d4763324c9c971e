"""What XML asks of a reader and the RDF/XML parser does not do, and the limits on entities and nesting."""

import re
from collections import Counter
from collections.abc import Iterator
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
_CUT_SHORT = (expat.errors.XML_ERROR_NO_ELEMENTS, expat.errors.XML_ERROR_UNCLOSED_TOKEN)


def normalised(stream: IO[bytes], name: str) -> IO[bytes]:
    """The XML with plain line endings and entities in double quotes. Raises if they expand too far."""
    return stream_of(_Entities(name).checked(stream))


class _Entities:
    def __init__(self, name: str) -> None:
        self._name = name
        self._sizes: dict[bytes, int] = {}

    def checked(self, stream: IO[bytes]) -> Iterator[bytes]:
        read = added = 0
        for block in self._whole_blocks(stream):
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if b"<!ENTITY" in block:
                block = _ENTITY.sub(self._declared, block)
            read += len(block)
            added += self._growth(block)
            if added > _FREE_GROWTH + MAX_GROWTH * read:
                raise self._refusal(f"XML entities grow {self._name} past the limit of {MAX_GROWTH} times")
            yield block

    def _whole_blocks(self, stream: IO[bytes]) -> Iterator[bytes]:
        """Cut before a "<", so that no declaration, reference or line ending is split."""
        held = b""
        for block in blocks_of(stream):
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
