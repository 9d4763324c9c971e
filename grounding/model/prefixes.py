"""Prefixed names: shortening IRIs for people, and expanding what they type."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from triplescope.grounding.common.text import split_iri, unused_name
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, to_ntriples
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES, XSD

_PREFIX = re.compile(r"([A-Za-z]([\w.-]*[\w-])?)?", re.ASCII)
# Narrower than the grammar: engines disagree about several dots and about escapes.
_PORTABLE_LOCAL = re.compile(r"(\w|%[0-9A-Fa-f]{2})([\w-]|%[0-9A-Fa-f]{2})*", re.ASCII)
_NOT_A_NAME = frozenset({"http", "https", "urn", "www", "org", "com", "net", "ns", "id"})


class Prefixes:
    def __init__(self, declared: Mapping[str, str] | None = None) -> None:
        """The graph's own prefixes win over the standard ones, by name and by namespace."""
        self.namespaces = {
            name: namespace
            for name, namespace in (declared or {}).items()
            if _PREFIX.fullmatch(name) and is_writable_iri(namespace)
        }
        for name, namespace in STANDARD_PREFIXES.items():
            self.namespaces.setdefault(name, namespace)
        self._names: dict[str, str] = {}
        for name, namespace in self.namespaces.items():
            if not self._names.get(namespace):
                self._names[namespace] = name
        self._lengths = sorted(set(map(len, self._names)), reverse=True)

    def split(self, value: str) -> tuple[str, str] | None:
        for length in self._lengths:
            if length < len(value) and value[:length] in self._names:
                return self._names[value[:length]], value[length:]
        return None

    def shorten(self, value: str) -> str:
        """A prefixed name for people to read. It may not be valid SPARQL: use `write` for that."""
        parts = self.split(value)
        return ":".join(parts) if parts else value

    def write(self, term: Term) -> str:
        """The shortest SPARQL for a term that every engine accepts."""
        if term.is_iri:
            parts = self.split(term.value)
            if parts and _PORTABLE_LOCAL.fullmatch(parts[1]):
                return ":".join(parts)
        elif term.datatype == XSD + "integer" and re.fullmatch(r"[0-9]+", term.value):
            return term.value
        elif term.datatype:
            return f"{to_ntriples(Term('literal', term.value))}^^{self.write(iri(term.datatype))}"
        return to_ntriples(term)

    def expand(self, text: str) -> str | None:
        """The IRI meant by `<iri>`, `prefix:name` or a bare IRI; None if the text is none of them."""
        text = text.strip()
        if text.startswith("<") and text.endswith(">"):
            text = text[1:-1]
        else:
            name, colon, local = text.partition(":")
            if colon and name in self.namespaces and not local.startswith("//"):
                text = self.namespaces[name] + re.sub(r"\\(.)", r"\1", local)
            elif not local.startswith("//") and name not in ("urn", "mailto", "tag", "file"):
                return None
        return text if is_writable_iri(text) else None

    def covering(self, iris: Iterable[str]) -> "Prefixes":
        """These prefixes, and made-up ones for the namespaces of `iris` that have none."""
        namespaces = dict(self.namespaces)
        missing = Counter(split_iri(value)[0] for value in iris if not self._writes_short(value))
        for namespace, _ in sorted(missing.items(), key=lambda item: (-item[1], item[0])):
            if namespace in namespaces.values():
                continue
            namespaces[unused_name(_stem_of(namespace), namespaces)] = namespace
        return Prefixes(namespaces)

    def is_made_up(self, name: str) -> bool:
        """Whether `covering` would have chosen it, so that it says no more than the IRI's last word."""
        stem = _stem_of(self.namespaces[name])
        return name not in STANDARD_PREFIXES and bool(re.fullmatch(f"{stem}[0-9]*", name))

    def _writes_short(self, value: str) -> bool:
        return not self.write(iri(value)).startswith("<")


def _stem_of(namespace: str) -> str:
    # A prefix is shown to others, so it is not named after the user's folders.
    words: list[str] = re.findall(r"[a-z][a-z0-9]+", re.sub(r"^file:.*/", "", namespace.lower()))
    return next((word for word in reversed(words) if word not in _NOT_A_NAME), "ns")[:12]
