"""Names in an export, and the prefixes that they turn out to need."""

import re

from grounding.prefixes import Prefixes
from grounding.schema.model import Summary
from grounding.terms import iri
from grounding.text import local_name, one_line


class Names:
    def __init__(self, summary: Summary) -> None:
        self._prefixes = Prefixes(summary.prefixes)
        self._used: set[str] = set()
        self._identifiers: dict[str, str] = {}
        self._taken: set[str] = set()
        self._notes = summary.notes

    def __call__(self, value: str) -> str:
        written = self._prefixes.write(iri(value))
        if not written.startswith("<"):
            self._used.add(written.partition(":")[0])
        return written

    def identifier(self, value: str) -> str:
        """Letters and digits that stand for this IRI and no other."""
        if value not in self._identifiers:
            stem = re.sub(r"[^A-Za-z0-9]+", "_", local_name(value)).strip("_")[:60]
            name = stem = stem if stem[:1].isalpha() else f"C{stem}"
            number = 1
            while name in self._taken:
                number += 1
                name = f"{stem}_{number}"
            self._identifiers[value] = name
            self._taken.add(name)
        return self._identifiers[value]

    def document(self, blocks: list[str], declaration: str) -> str:
        """`declaration` is the format of a prefix line."""
        notes = [f"# {one_line(note, 400)}" for note in self._notes]
        lines = [declaration.format(name, self._prefixes.namespaces[name]) for name in sorted(self._used)]
        return "\n\n".join(filter(None, ["\n".join([*notes, *lines]), *blocks])) + "\n"
