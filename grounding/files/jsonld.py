"""Puts a JSON-LD document's outside contexts into it, as the parser loads none, and checks its nesting."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from typing import IO, Any, NamedTuple
from urllib.parse import urlsplit
from uuid import uuid4

from triplescope.grounding.common.errors import BadInput, NeedsFetch, SourceError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import is_url, redacted
from triplescope.grounding.files.documents import Document
from triplescope.grounding.files.linked import Locator, resolved
from triplescope.grounding.files.streams import blocks_of

MAX_NESTING = 200
MAX_CONTEXT_BYTES = 10_000_000
_ACCEPT = "application/ld+json, application/json;q=0.9, */*;q=0.1"
_MAX_CONTEXT_DEPTH = 10
_MAX_DEFINITIONS = 1_000_000
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
# Python's JSON would drop a repeated key and round a long number. Both are marked, then written as they were.
_MARK = uuid4().hex
_MARKED = re.compile(rf'"{_MARK}=([^"]*)"|{_MARK}#\d+')


def refuse_deep_nesting(document: Document) -> None:
    """Raises if the JSON nests too deep: the parser's memory grows with the square of the depth."""
    depth, in_string, escape = 0, False, b""
    with document.opened() as stream:
        for block in blocks_of(stream):
            text = re.sub(rb"(?s)\\.", b"", escape + block)
            escape = b"\\" if text.endswith(b"\\") else b""
            pieces = text.split(b'"')
            brackets = b"".join(pieces[1::2] if in_string else pieces[::2]).translate(None, _NOT_BRACKETS)
            in_string ^= len(pieces) % 2 == 0
            depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=depth))
            if max(depths) > MAX_NESTING:
                raise BadInput(
                    f"{document.name} nests over the limit of {MAX_NESTING} deep. "
                    "Flatten it, or convert it to N-Quads."
                )
            depth = depths[-1]


def is_context_alone(document: Document) -> bool:
    try:
        content = json.loads(document.whole(MAX_CONTEXT_BYTES))
    except (BadInput, ValueError, RecursionError):
        return False
    return isinstance(content, dict) and list(content) == ["@context"]


class _Context(NamedTuple):
    """An outside context, with those that it names put into it."""

    parts: list[Any]
    mentioned: set[str]
    """The terms that its own definitions may rely on."""
    size: int


class Contexts:
    """The outside contexts of a graph's documents. Each is read once."""

    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self._loaded: dict[str, _Context] = {}
        self._found: dict[tuple[str, str], Document] = {}
        self._used: list[_Context] = []
        self.remarks: dict[str, None] = {}

    def inline(self, document: Document, max_bytes: int, out: IO[bytes]) -> bool:
        """Writes the document as the parser needs it. False if that changes nothing, or it is not JSON."""
        try:
            content = json.loads(
                document.whole(max_bytes), object_pairs_hook=_with_repeats, parse_float=_marked_number
            )
        except ValueError:
            return False
        self._used = []
        self._put_in(content, document)
        for context in {id(context): context for context in self._used}.values():
            for part in filter(None, context.parts):
                document.prefixes |= {
                    term: iri
                    for term, iri in part.items()
                    if isinstance(iri, str) and iri.endswith(("/", "#")) and is_url(iri) and term[:1] != "@"
                }
        is_changed = _undo_type_maps(content) or bool(self._used)
        if is_changed:
            out.write(_MARKED.sub(r"\1", json.dumps(content)).encode())
        return is_changed

    def _put_in(self, value: Any, document: Document) -> None:
        if isinstance(value, list):
            for item in value:
                self._put_in(item, document)
        elif isinstance(value, dict) and "@value" not in value:
            first = len(self._used)
            terms = set(_terms_in(value)) if "@context" in value else set()
            if "@context" in value:
                value["@context"] = self._expanded(value["@context"], document, document.base_iri, 0)
            self._put_in([item for key, item in value.items() if key != "@context"], document)
            if "@context" in value and self._used[first:]:
                terms.update(*{id(c): c.mentioned for c in self._used[first:]}.values())
                value["@context"] = _pruned(value["@context"], terms)

    def _expanded(self, context: Any, asker: Document, base: str, depth: int) -> list[Any]:
        parts: list[Any] = []
        for part in _listed(context):
            if isinstance(part, str):
                parts += self._load(resolved(part, base), asker, depth).parts
            elif isinstance(part, dict):
                definitions: dict[str, Any] = {
                    term: definition
                    | {"@context": self._expanded(definition["@context"], asker, base, depth)}
                    if isinstance(definition, dict) and "@context" in definition
                    else definition
                    for term, definition in part.items()
                }
                if isinstance(definitions.get("@import"), str):
                    imported = self._load(resolved(definitions.pop("@import"), base), asker, depth).parts
                    definitions = {
                        term: value for other in imported if other for term, value in other.items()
                    } | definitions
                parts.append(definitions)
            elif part is None:
                parts.append(None)
            else:
                raise BadInput(f"A @context in {asker.name} is not a URL or an object. Correct the file.")
        return parts

    def _load(self, url: str, asker: Document, depth: int) -> _Context:
        place = url, asker.base_iri.rpartition("/")[0]
        document = self._found[place] = self._found.get(place) or self._find(url, asker)
        if document.base_iri not in self._loaded:
            if depth >= _MAX_CONTEXT_DEPTH:
                raise BadInput(
                    f"The context {document.name} includes itself, or contexts nest over the limit of "
                    f"{_MAX_CONTEXT_DEPTH} deep. Write them as one."
                )
            first, context = len(self._used), _context_of(document)
            # A context that stands in for a URL names its neighbours as that URL would.
            parts = self._expanded(context, document, url, depth + 1)
            inner = self._used[first:]
            size = sum(1 for _ in _terms_in(context)) + sum(other.size for other in inner) + 1
            if size > _MAX_DEFINITIONS:
                raise BadInput(
                    f"{document.name} is over the limit of {_MAX_DEFINITIONS:,} terms. Shorten it."
                )
            # JSON-LD ignores the @base of an outside context.
            parts = [part and {term: v for term, v in part.items() if term != "@base"} for part in parts]
            mentioned = set(_terms_in(context, keys=False)).union(*(other.mentioned for other in inner))
            self._loaded[document.base_iri] = _Context(parts, mentioned, size)
        self._used.append(self._loaded[document.base_iri])
        return self._used[-1]

    def _find(self, url: str, asker: Document) -> Document:
        failure, shown = None, one_line(redacted(url) if is_url(url) else url, 300)
        try:
            if found := self._locator.local(url, asker) or self._locator.downloaded(url, asker, _ACCEPT):
                return found
        except SourceError as error:
            failure = error
        stem = re.sub(r"\.json(ld)?\Z", "", urlsplit(url).path.rstrip("/").rpartition("/")[2])
        endings = [tail + kind for tail in ("", "-context", ".context") for kind in (".jsonld", ".json")]
        for name in (stem + ending for ending in endings if stem):
            for found in filter(is_context_alone, self._locator.nearby(name, asker)):
                self.remarks[f"The context {shown} was read from {found.name}."] = None
                return found
        needs, copy = f"{asker.name} needs the JSON-LD context {shown}", f"--context {shown}=FILE"
        if failure:
            raise BadInput(f"{needs}, which could not be downloaded. {failure} Or give a copy with {copy}.")
        if is_url(url):
            raise NeedsFetch(f"{needs}. Give a copy with {copy}, or download it with --fetch.", shown)
        raise BadInput(f"{needs}, which is not there. Put it there, or give a copy with {copy}.")


def _undo_type_maps(content: Any) -> bool:
    """Moves each key of a type map into its nodes, as the parser refuses such a node if it has an @id."""
    roles: defaultdict[str, set[str]] = defaultdict(set, {"@type": {"@type"}, "@none": {"@none"}})
    for context in _objects_in([node.get("@context") for node in _objects_in(content, but="@context")]):
        for term in (key for key in context if key[:1] != "@"):
            definition = context[term] if isinstance(context[term], dict) else {"@id": context[term]}
            is_map = "@type" in _listed(definition.get("@container"))
            roles[term].add("map" if is_map else str(definition.get("@id")))
    # A term with two meanings is left to the parser.
    maps, typing, untyped = ({t for t in roles if roles[t] == {role}} for role in ("map", "@type", "@none"))
    nodes = _objects_in(content, but="@context") if maps else ()
    found = [node[term] for node in nodes for term in maps & node.keys() if isinstance(node[term], dict)]
    for by_type in found:
        moved = _listed(by_type.pop("@none", []))
        for kind in by_type.keys() - untyped:
            items = _listed(by_type[kind])
            by_type[kind] = [item for item in items if not isinstance(item, dict)]
            for item in (item for item in items if isinstance(item, dict)):
                others = [other for key in typing for other in _listed(item.pop(key, []))]
                item["@type"] = [kind, *others]
                moved.append(item)
        by_type["@none"] = moved
    return bool(found)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _objects_in(value: Any, but: str = "") -> Iterator[dict[str, Any]]:
    """Every object at any depth, but for those in a literal or under the key `but`."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += item
        elif isinstance(item, dict) and "@value" not in item:
            yield item
            waiting += (inner for key, inner in item.items() if key != but)


def _marked_number(written: str) -> str:
    return f"{_MARK}={written}"


def _with_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object in which each use of a key but the last is marked."""
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    last = {key: place for place, (key, _) in enumerate(pairs)}
    return {key if last[key] == n else f"{key}{_MARK}#{n}": value for n, (key, value) in enumerate(pairs)}


def _context_of(document: Document) -> Any:
    try:
        refuse_deep_nesting(document)
        return json.loads(document.whole(MAX_CONTEXT_BYTES))["@context"]
    except (ValueError, KeyError, TypeError) as error:
        problem = f"is not JSON ({error})" if isinstance(error, ValueError) else "has no @context at its top"
        raise BadInput(
            f"The context {document.name} {problem}. Give the right file with --context URL=FILE."
        ) from None


def _terms_in(value: Any, *, keys: bool = True) -> Iterator[str]:
    """Every string that could be a term, and every prefix."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            yield item
            yield item.partition(":")[0]
        elif isinstance(item, list):
            waiting += item
        elif isinstance(item, dict):
            waiting += item.values()
            waiting += item if keys else (key.partition(":")[0] for key in item if ":" in key)


def _pruned(parts: list[Any], terms: set[str]) -> list[Any]:
    """A context with only the definitions of `terms`, as the parser copies them all for each typed node."""
    return [
        part
        and {
            term: definition | {"@context": _pruned(definition["@context"], terms)}
            if isinstance(definition, dict) and "@context" in definition
            else definition
            for term, definition in part.items()
            if term in terms or term.startswith("@")
        }
        for part in parts
    ]
