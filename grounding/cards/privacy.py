"""A card is made to be shared, so it says neither how to reach a person nor where its maker keeps files."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from msgspec.structs import replace

from triplescope.grounding.cards.model import Card, Document, listed, mapping
from triplescope.grounding.common.cache import digest, read_cached, write_cached
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Summary
from triplescope.grounding.model.vocabularies import DEFINITIONS, NOTES, VOCABULARIES, vocabulary_of
from triplescope.grounding.model.vocabulary import LANG_STRING, XSD_STRING

# The words of such terms in FOAF, vCard, schema.org and their kin, which other vocabularies borrow.
_CONTACT_TERM = re.compile(
    r"\b(ad{1,2}res+e?s?|ad{1,2}r|street|thoroughfare|postal|postcode|zip|zipcode|e?mail|mbox|fax|tel|mobile"
    r"|(tele|cell)?(phone|fon))\b"
)
_CONTACT = re.compile(
    r"\b(?:mailto|tel|sms|fax):[^\s<>\"]+|(?<![\w.+%-])[\w.+%-]+(?:@|%40)[\w-]+(?:\.[\w-]+)+"
    r"|(?<![\w:])\+[0-9](?:[ ()/.-]{0,2}[0-9]){7,}"
    r"|(?<![\w.:/#-])(?:\([0-9]{2,5}\) ?|0[0-9]{1,4}[ /-])(?:[ .-]?[0-9]){7,}"
    r"|(?<![\w.:/#-])[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}\b"
)
_DIALLED = re.compile(r"0[0-9]{8,}|(?![0-9]{4}-[0-9]{2}-[0-9]{2})[0-9]{2,5}([ -][0-9]{2,8}){1,4}(?<=.{8})")
_NUMBER_AMONG_WORDS = re.compile(r"(?=.*[^\W\d]{4}).*(^| )[0-9]{1,5}[A-Za-z]?([ ,/-]|$)")
_FILE_IRI = re.compile(r"file:///[^\s<>\"”]*")


def is_contact(text: str) -> bool:
    """Whether the text holds an e-mail address or a telephone number."""
    return bool(_CONTACT.search(text) or _DIALLED.fullmatch(text))


def may_be_address(text: str) -> bool:
    """In any language, a street address is a number among words."""
    return bool(_NUMBER_AMONG_WORDS.match(text))


def masked(text: str) -> str:
    return _CONTACT.sub("…", text)


class Privacy:
    """Which properties hold contact details, by their names, their values and the links to their subjects."""

    def __init__(self, summary: Summary) -> None:
        self._summary, self._labels = summary, summary.labels()
        groups = [*summary.classes, *summary.untyped]
        uses = [use for entry in groups for use in entry.properties or ()]
        targets = [target for use in uses if self._is_named_so(use.iri) for target in use.targets]
        self._classes = {target.iri for target in targets if target.kind == "class"}
        self._classes |= {entry.iri for entry in summary.classes if self._is_named_so(entry.iri)}
        if any(_leads_to_untyped(use) for use in uses if self._is_named_so(use.iri)):
            self._classes.add("")  # An address is often a node with no class.
        self._properties = {use.iri for use in uses if self._is_named_so(use.iri) or self._looks_so(use)}
        self._properties |= {u.iri for u in uses for t in u.targets if t.iri and t.iri in self._classes}

    def hides(self, class_iri: str, property_iri: str = "") -> bool:
        if property_iri in self._summary.typing:
            return False
        return class_iri in self._classes or property_iri in self._properties

    def summary(self) -> Summary:
        """The summary without the values that are not to be quoted."""

        def of_use(entry: ClassSummary, use: PropertyUse) -> PropertyUse:
            if not (use.values and (self.hides(entry.iri, use.iri) or any(map(is_contact, _quoted(use))))):
                return use
            return replace(use, values=replace(use.values, common=[], example="", range=None, dangling=0))

        def of_class(entry: ClassSummary) -> ClassSummary:
            return replace(
                entry, properties=entry.properties and [of_use(entry, u) for u in entry.properties]
            )

        classes, untyped = (list(map(of_class, e)) for e in (self._summary.classes, self._summary.untyped))
        return replace(self._summary, classes=classes, untyped=untyped)

    def _is_named_so(self, iri: str) -> bool:
        name = " ".join(words(f"{local_name(iri)} {self._labels.get(iri, '')}"))
        is_of_vcard = vocabulary_of(iri) is VOCABULARIES["vcard"] and name.startswith(
            ("locality", "has value")
        )
        return is_of_vcard or bool(_CONTACT_TERM.search(name) and "country" not in name)

    def _looks_so(self, use: PropertyUse) -> bool:
        if not (values := use.values) or use.iri in (*self._summary.naming, *DEFINITIONS, *NOTES):
            return False
        if not any(target.iri in (XSD_STRING, LANG_STRING) for target in use.targets):
            return is_contact(values.dangling_example)
        # Few people share an address.
        is_rare = values.triples < 3 * values.distinct
        return any(is_contact(text) or (is_rare and may_be_address(text)) for text in _quoted(use))


def _quoted(use: PropertyUse) -> list[str]:
    """The texts and IRIs that the summary has as examples."""
    return (
        [use.values.example, *(t.value for t, _ in use.values.common if not t.datatype)] if use.values else []
    )


def _leads_to_untyped(use: PropertyUse) -> bool:
    """Whether it leads to nodes that have no class, but that the graph describes."""
    links = sum(target.count for target in use.targets if target.kind in ("iri", "blank"))
    return links > (use.values.dangling if use.values else 0)


def origin_of(spec: SourceSpec) -> Document:
    """How a card names a source: a file by its name, and by a key that only its maker can look up."""
    if spec.kind != "file":
        return {"location": spec.public_location}
    return {"location": Path(spec.location).name, "key": digest(spec.location)[:12]}


def remember(spec: SourceSpec, cache: Path) -> None:
    if key := origin_of(spec).get("key"):
        write_cached(cache / f"card-source-{key}.json", spec.location)


def remembered(key: object, cache: Path) -> str:
    """The path that a key stands for, if its card was made here and the file is still there."""
    path = read_cached(cache / f"card-source-{key}.json", str) if str(key).isalnum() else None
    return path if path and Path(path).exists() else ""


def without_paths(document: Document, summary: Summary) -> Document:
    """The card with its `file:` IRIs relative to the first file, against which a query resolves them."""
    if not (folder := _folder(summary)):
        return document

    def relative(found: re.Match[str]) -> str:
        parent, _, name = found[0].removeprefix("file://").rpartition("/")
        return f"{os.path.relpath(parent or '/', folder.as_uri().removeprefix('file://'))}/{name}"

    def changed(text: str) -> str:
        text = _FILE_IRI.sub(lambda found: re.sub(r"^(?!\.\.?/)", "./", relative(found)), text)
        return re.sub(rf"(?<![\w/.]){re.escape(str(folder))}/", "", text)

    return dict(_with_texts(document, changed))


def without_folders(text: str) -> str:
    return _FILE_IRI.sub(lambda found: f"./{found[0].rpartition('/')[2]}", text)


def for_sending(card: Card) -> Card:
    """The card without the folders and contact details that a curator or an earlier release wrote in it."""
    places = (str(mapping(origin).get("location")) for origin in listed(card.document.get("sources")))
    folders = [f"{Path(place).parent}/" for place in places if place.startswith("/") and place.count("/") > 1]

    def changed(text: str) -> str:
        text = without_folders(text)
        for folder in sorted(folders, reverse=True):
            text = re.sub(rf"(?<![\w/.]){re.escape(folder)}", "", text)
        return masked(text)

    return Card(_with_texts(card.document, changed))


def with_paths(card: Card, summary: Summary) -> Card:
    """The card with the IRIs that `without_paths` made relative, as the graph has them now."""
    if not (folder := _folder(summary)):
        return card

    def absolute(found: re.Match[str]) -> str:
        return urljoin(f"{folder.as_uri()}/", found[0])

    document = _with_texts(card.document, lambda text: re.sub(r"(?:^|(?<=<))(\.\.?/)+", absolute, text))
    return Card(document, card.text)


def _folder(summary: Summary) -> Path | None:
    return next((Path(path).parent for path in summary.file_account.read if path.startswith("/")), None)


def _with_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {_with_texts(key, change): _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
