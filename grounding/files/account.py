"""What reading a graph's files skipped, dropped or kept in spite of a fault, and the remarks that say so."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from triplescope.grounding.common.text import counted, one_line, some_of
from triplescope.grounding.common.urls import is_url, redacted
from triplescope.grounding.files.documents import HIDDEN, in_brief, may_hold_triples
from triplescope.grounding.files.lenient import kept_in_words, note
from triplescope.grounding.files.linked import CATALOG, Locator
from triplescope.grounding.model.reading import BadTerm, Files, Skipped

MAX_BAD_TERMS = 200
_NAMED = 5


class Account:
    def __init__(self, locator: Locator) -> None:
        self._locator = locator
        self.notes: list[str] = []
        self.bad_terms: dict[str, BadTerm] = {}
        """Those that lenient reading kept."""
        self.dropped_keys: Counter[str] = Counter()
        self.dropped_terms: dict[str, BadTerm] = {}
        self.imports: dict[str, str] = {}
        """For each imported IRI, why it was not loaded; empty if it was."""
        self._not_fetched: list[str] = []
        self._bad_statements: list[str] = []

    def note_skipped(self, lines: list[int], what: str, name: str) -> None:
        if lines:
            self._bad_statements.append(
                f"{counted(len(lines), f'bad {what}')} of {name} "
                f"(line {', '.join(map(str, lines[:_NAMED]))}{', …' if len(lines) > _NAMED else ''})"
            )

    def note_hyphenated(self, tags: Mapping[str, int]) -> None:
        for tag, uses in tags.items():
            note(self.bad_terms, BadTerm("language", tag, tag.replace("_", "-").lower(), uses))

    def note_missing(self, iri: str, url: str) -> str:
        """Says why an import is missing. `url` is where it was looked for."""
        if not is_url(iri):
            return f"There is no such file. Name a copy in a {CATALOG} beside the file."
        self._not_fetched.append(_shown(iri))
        if url != iri:
            return f"{CATALOG} names {_shown(url)}, which is not there. Correct it, or use --fetch."
        return f"Name a copy in a {CATALOG} beside the file, or download it with --fetch."

    def files(self, read: list[str], skipped: list[Skipped]) -> Files:
        was_imported = set(read)
        skipped = [entry for entry in skipped if entry.path not in was_imported]
        bad_terms = list(self.bad_terms.values())[:MAX_BAD_TERMS]
        left_out = [f"some values. {remark}" for remark in self._dropped_remarks()]
        used = self._locator.consulted
        if lost := [entry for entry in skipped if may_hold_triples(entry) and entry.path not in used]:
            left_out.append(f"{counted(len(lost), 'skipped file')} ({in_brief(lost)}).")
        copies = list(self._locator.copies)
        return Files(read, skipped, bad_terms, self._not_fetched, self._bad_statements, left_out, copies)

    @property
    def not_loaded(self) -> dict[str, str]:
        return {_shown(iri): why for iri, why in self.imports.items() if why}

    def import_remarks(self) -> Iterator[str]:
        for reason in dict.fromkeys((missing := self.not_loaded).values()):
            iris = [iri for iri, why in missing.items() if why == reason]
            yield f"Not loaded: the owl:imports of {some_of(iris, 20)}. {reason}"

    def reading_remarks(self, skipped: list[Skipped], of_contexts: Collection[str]) -> list[str]:
        remarks = [*self.notes, *(f"Skipped {what}." for what in self._bad_statements), *of_contexts]
        used = self._locator.consulted  # A context or a catalog is no graph, but nothing of it was missed.
        if missed := [entry for entry in skipped if entry.reason != HIDDEN and entry.path not in used]:
            remarks.append(f"Skipped {counted(len(missed), 'file')} ({in_brief(missed)}).")
        remarks += self._dropped_remarks()
        remarks += kept_in_words(self.bad_terms.values())
        return remarks

    def _dropped_remarks(self) -> Iterator[str]:
        if keys := [f"“{one_line(key, 60)}”" for key, _ in self.dropped_keys.most_common()]:
            yield (
                f"No JSON-LD context defines {some_of(keys)}, so "
                f"{counted(self.dropped_keys.total(), 'value was', 'values were')} dropped."
            )
        if terms := [f"“{one_line(term.written, 80)}”" for term in self.dropped_terms.values()]:
            yield f"JSON-LD drops what has a bad IRI or language tag: {some_of(terms)}. --lenient keeps it."


def _shown(iri: str) -> str:
    try:
        return one_line(redacted(iri) if is_url(iri) and ("@" in iri or "?" in iri) else iri, 300)
    except ValueError:
        return one_line(iri, 300)
