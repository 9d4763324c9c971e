"""What the columnar form knows of each file, so that few need be read for the lines of a few cases."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from triplescope.grounding.files.columns import DAMAGE, Columns, among
from triplescope.grounding.files.documents import Document
from triplescope.grounding.model.reading import KnownFile


class Contents:
    """Of a file that has changed since, or from a damaged form, it claims nothing."""

    def __init__(self, columns: Columns, file: Path) -> None:
        self._columns, self._known = columns, dict[str, KnownFile]()
        with suppress(*DAMAGE):
            self._known = columns.open(file).known

    def _of(self, document: Document) -> KnownFile | None:
        known = self._known.get(document.base_iri)
        return known if known and known.state == document.state else None

    def may_import(self, document: Document) -> bool:
        return not (known := self._of(document)) or known.may_import

    def silent_on(
        self, subjects: Collection[str], documents: Collection[Document], *, blank_nodes: bool
    ) -> set[int]:
        """The numbers of those that say nothing of these IRIs; nor, if so asked, of blank nodes or axioms."""
        with suppress(*DAMAGE):
            test = among("s", self._columns.iri_ids(subjects).values())
            if blank_nodes:
                parts = "SELECT id FROM terms WHERE contains(value, '#annotated')"
                test += f" OR NOT is_iri(s) OR is_blank(o) OR is_triple(o) OR p IN ({parts})"
            found = {
                row[0] for row in self._columns.rows(f"SELECT DISTINCT document FROM quads WHERE {test}")
            }
            return {one.number for one in documents if (known := self._of(one)) and known.number not in found}
        return set()
