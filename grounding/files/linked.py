"""Finds the documents that a file names by URL: JSON-LD contexts and imported ontologies."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import pyoxigraph as ox

from triplescope.grounding.common.cache import file_fingerprint
from triplescope.grounding.common.errors import BadInput, SourceError
from triplescope.grounding.common.urls import is_url, redacted
from triplescope.grounding.files.documents import Document
from triplescope.grounding.model.reading import Downloaded
from triplescope.grounding.model.worker_messages import Input

Download = Callable[[str, bool, str], Path]
"""Takes a URL, whether it may be contacted, and media types. Gives the place of its copy, if any."""

CATALOG = "catalog-v001.xml"
_MAX_CATALOG_BYTES = 5_000_000
_MAX_CATALOGS = 50
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


class Locator:
    """Finds linked documents. Only a local file may name a local file; a downloaded one names only URLs."""

    def __init__(self, members: dict[str, Document], download: Download | None) -> None:
        self._members, self._download = members, download
        self._catalogs: dict[str, list[tuple[str, str, str]]] = {}
        self.consulted: dict[str, str] = {}
        """The fingerprint of each file that was used or looked for: what was read depends on them."""
        self.copies: dict[Downloaded, None] = {}

    def local(self, url: str, asker: Document) -> Document | None:
        """The file that --context gives for the URL, or else the file or archive's member that it names."""
        for given, path in asker.origin.contexts:
            if _loosely(given) == _loosely(url):
                if not (document := self._file(Path(path), asker.origin)):
                    raise BadInput(f"{path}, given for {given}, is not a file. Check the path.")
                return document
        url = urldefrag(url).url
        if url in self._members and (is_url(url) or not is_url(asker.base_iri)):
            return replace(self._members[url])
        parts = urlsplit(url)
        if parts.scheme == "file" and parts.netloc in ("", "localhost") and not is_url(asker.base_iri):
            return self._file(Path(unquote(parts.path)), asker.origin)
        return None

    def downloaded(self, url: str, asker: Document, accept: str = "") -> Document | None:
        """The document at a URL: downloaded if the user consents, and otherwise an earlier copy, if any."""
        if not (is_url(url) and self._download):
            return None
        try:
            file = self._download(urldefrag(url).url, asker.origin.fetch, accept)
        except SourceError:
            self._consult(self._download(urldefrag(url).url, False, accept))  # It may come another day.
            raise
        self._consult(file)
        if not file.exists():
            return None
        shown = redacted(url)
        self.copies[Downloaded(shown, str(file.parent))] = None
        return Document.of_file(file, asker.origin, shown, shown.partition("?")[0])

    def nearby(self, name: str, asker: Document) -> Iterator[Document]:
        """The files of that name in the document's folder, and in those above it within what was opened."""
        origin = asker.origin
        top = origin.base_iri or Path(origin.path).as_uri()
        folder = asker.base_iri.rpartition("/")[0]
        while True:
            if found := self.local(f"{folder}/{name}", asker):
                yield found
            folder = folder.rpartition("/")[0]
            if not f"{folder}/".startswith(f"{top}/"):
                return

    def catalogued(self, iri: str, asker: Document) -> str | None:
        """Where an XML catalog, as Protégé and ROBOT write one, says that an ontology is."""
        waiting, seen = list(self.nearby(CATALOG, asker)), 0
        while waiting and (seen := seen + 1) <= _MAX_CATALOGS:
            catalog = waiting.pop(0)
            if catalog.base_iri not in self._catalogs:
                self._catalogs[catalog.base_iri] = list(_entries_of(catalog))
            entries = sorted(self._catalogs[catalog.base_iri], key=lambda e: (e[0] != "uri", -len(e[1])))
            for kind, name, target in entries:
                if kind == "uri" and name == iri:
                    return target
                if kind == "rewriteURI" and iri.startswith(name):
                    return target + iri.removeprefix(name)
                if kind == "nextCatalog" and (following := self.local(target, asker)):
                    waiting.append(following)
        return None

    def _file(self, file: Path, origin: Input) -> Document | None:
        self._consult(file)
        return Document.of_file(file, origin) if os.path.isfile(file) else None  # noqa: PTH113  It never raises.

    def _consult(self, file: Path) -> None:
        if str(file) not in self.consulted and "\0" not in str(file) and not os.path.isdir(file):  # noqa: PTH112
            self.consulted[str(file)] = file_fingerprint([str(file)])


def resolved(reference: str, base: str) -> str:
    try:
        return urljoin(base, reference)
    except ValueError:
        raise BadInput(f"“{reference[:200]}” is not a valid URL. Correct the file that names it.") from None


def _loosely(url: str) -> str:
    """A URL without what varies between mentions of one context: http://schema.org, https://schema.org/."""
    return url.removeprefix("https:").removeprefix("http:").rstrip("/#")


def _entries_of(catalog: Document) -> Iterator[tuple[str, str, str]]:
    """Each entry's kind, the name that it is for, and its target."""
    from xml.etree import ElementTree

    try:
        text = replace(catalog, syntax=ox.RdfFormat.RDF_XML).whole(_MAX_CATALOG_BYTES)
        waiting = [(ElementTree.fromstring(text), catalog.base_iri)]
    except ElementTree.ParseError as error:
        raise BadInput(f"{catalog.name} is not well-formed XML ({error}). Correct it.") from None
    for element, outer in waiting:
        base, value = resolved(element.get(_XML_BASE, ""), outer), element.attrib.get
        waiting += ((child, base) for child in element)
        if target := value("uri") or value("rewritePrefix") or value("catalog"):
            name = value("name") or value("uriStartString") or ""
            yield element.tag.rpartition("}")[2], name, resolved(target.replace("\\", "/"), base)
