"""A card is an MIE v3 document. It is held as it was read, so that keys we do not know survive."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from triplescope.grounding.common.text import unused_name
from triplescope.grounding.model.prefixes import Prefixes

MIE_SPEC = 3
FORMAT_VERSION = 1
"""The version of the sections that we add to MIE."""
Document = dict[str, Any]


class Example(NamedTuple):
    id: str
    question: str
    sparql: str
    complexity: str
    teaches: str
    verified: Document
    endpoint_name: str
    form: str = ""


class Gotcha(NamedTuple):
    id: str
    say: str
    terms: list[str]
    wrong: str
    right: str


@dataclass(frozen=True)
class Card:
    document: Document
    text: str = field(default="", compare=False)
    """The YAML that it came from, whose comments are kept when it is written."""

    def changed(self, **sections: object) -> "Card":
        document = self.document | sections
        if "made" in document:
            document["made"] = document.pop("made")  # Bookkeeping stays at the end.
        return Card(document, self.text)

    def without_empty(self, *names: str) -> "Card":
        return Card({key: v for key, v in self.document.items() if v or key not in names}, self.text)

    def basis_of(self, name: str = "", unstated: str = "declared") -> str:
        """How the named count, or by default all counts, were obtained: "exact", "sampled" and so on."""
        about = self.section("counted")
        return text_of(mapping(about.get("other_bases")).get(name, about.get("basis", unstated))).lower()

    def section(self, name: str) -> Document:
        return mapping(self.document.get(name))

    @property
    def database(self) -> str:
        return text_of(self.document.get("database"))

    @property
    def title(self) -> str:
        return text_of(self.section("discovery").get("title")) or self.database

    @property
    def description(self) -> str:
        return text_of(self.section("discovery").get("description"))

    @property
    def keywords(self) -> list[str]:
        given = (
            text for key in ("keywords", "categories") for text in texts(self.section("discovery").get(key))
        )
        return [word.strip() for text in given for word in text.split(",") if word.strip()]

    @property
    def endpoint(self) -> str:
        return text_of(self.document.get("endpoint"))

    @cached_property
    def prefixes(self) -> Prefixes:
        return Prefixes({str(name): str(value) for name, value in self.section("prefixes").items()})

    @property
    def examples(self) -> list[Example]:
        return [
            Example(
                text_of(entry.get("id")) or f"example {number}",
                text_of(entry.get("question") or entry.get("intent")),
                query_of(entry.get("sparql")),
                text_of(entry.get("complexity")),
                text_of(entry.get("teaches")),
                mapping(entry.get("verified")),
                text_of(entry.get("endpoint_name")),
                text_of(entry.get("form")),
            )
            for number, entry in enumerate(map(mapping, listed(self.document.get("examples"))), 1)
        ]

    @property
    def gotchas(self) -> list[Gotcha]:
        entries = (
            e if isinstance(e, dict) else {"say": e} for e in listed(self.document.get("global_gotchas"))
        )
        return [
            Gotcha(
                text_of(entry.get("id")) or f"warning {number}",
                text_of(entry.get("say")),
                texts(entry.get("terms")),
                query_of(entry.get("wrong")),
                query_of(entry.get("right")),
            )
            for number, entry in enumerate(entries, 1)
        ]

    @property
    def notes(self) -> dict[str, list[str]]:
        """The curator's notes, by the term as it is written in the card."""
        return {str(term): texts(said) for term, said in self.section("notes").items()}

    def iri_of(self, written: str) -> str:
        return self.prefixes.expand(written) or written


def mapping(value: object) -> Document:
    return value if isinstance(value, dict) else {}


def listed(value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    return [] if value in (None, "") else [value]


def text_of(value: object) -> str:
    """Any YAML value as one line of text. Unquoted text with a colon in it arrives as a mapping."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {text_of(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(text_of, value))
    return "" if value is None else " ".join(str(value).split())


def texts(value: object) -> list[str]:
    return list(filter(None, map(text_of, listed(value))))


def query_of(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def slug(text: str, taken: Container[object] = ()) -> str:
    """An id made of the first words of `text`, which is not among `taken`."""
    return unused_name("_".join(re.findall(r"[^\W_]+", text.lower())[:6])[:48] or "item", taken, "_")
