"""An audit's fixes as a unified diff. Each file's edits are tried on a copy before they are offered."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.audit.fixes import HEADING, merged
from triplescope.grounding.curation.model import Offender
from triplescope.grounding.curation.places.blank_nodes import comparable
from triplescope.grounding.curation.places.index import Index
from triplescope.grounding.curation.places.unified_diff import unified_diff
from triplescope.grounding.files.layout.model import Change, Statement, edited
from triplescope.grounding.files.layout.texts import Text
from triplescope.grounding.model.terms import Term, iri, to_ntriples
from triplescope.grounding.model.vocabulary import OWL, RDF_TYPE
from triplescope.grounding.results.native import from_native

_MAX_TRIED_BYTES = 100_000_000
"""How much may be parsed, for one file, in search of the edits that go wrong."""
_BLANK_LABEL = re.compile(r'"(?:[^"\\]++|\\.)*+"|<[^<>]*>|(_:\w+)')
_Triple = tuple[Term, str, Term, str]
"""With its graph, and without the names of its blank nodes."""


class _Fix(NamedTuple):
    name: str
    changes: list[Change]


def name_of(text: Text, folder: Path) -> str:
    path = Path(text.document.path)
    if path.is_absolute():
        for file in (Path(os.path.normpath(path)), path.resolve()):
            if file.is_relative_to(folder):
                return str(file.relative_to(folder))
    return text.document.path


class Patch:
    def __init__(self, index: Index, fixes: Iterable[dict[str, Offender]], folder: Path) -> None:
        self._index, self._folder = index, folder
        self.left_out: list[str] = []
        self._by_text: defaultdict[Text, list[_Fix]] = defaultdict(list)
        self._planned: set[Statement] = set()
        self._met: dict[int, list[Statement]] = {}
        # An annotation comes last, as it may have changed with the triple that it repeats.
        for by_code in sorted(fixes, key=_is_annotation):
            self._plan(by_code)

    def written(self) -> bytes:
        diffs = b"".join(self._diff(text, fixes) for text, fixes in self._by_text.items())
        lines = [
            HEADING,
            f"# Apply them with `git apply`, in the folder {one_line(self._folder.name or '/')}.",
        ]
        if not diffs:
            lines[1] = "# There is nothing to apply."
        lines += (f"# Left out: {line}" for line in self.left_out)
        return "\n".join([*lines, "", ""]).encode(errors="replace") + diffs

    def _plan(self, by_code: dict[str, Offender]) -> None:
        case, new = next(iter(by_code.values())), merged(by_code)
        terms = (iri(case.owner) if case.owner else case.subject, case.property, case.value)
        triple = " ".join(to_ntriples(term) for term in terms if term)
        name = one_line(f"[{', '.join(by_code)}] {triple}", 400)
        statements = self._index.stating(case)
        if id(statements) in self._met:  # Blank nodes that are alike share their statements.
            return
        self._met[id(statements)] = statements
        left = [one for one in statements if one not in self._planned]
        if statements and not left:
            return
        changes = [change for one in left for change in self._changes(one, new)]
        if "inverse" in new and "remove" not in new:
            graphs = {one.graph: one for one in statements}
            added = [self._reverse(one, new) for one in graphs.values()]
            changes = [*changes, *filter(None, added)] if all(added) else []
        if not changes:
            self.left_out.append(f"{name}: its place in the files was not found.")
        self._planned.update(change.statement for change in changes if not change.is_addition)
        by_text: defaultdict[Text, list[Change]] = defaultdict(list)
        for change in changes:
            by_text[self._index.text_of[change.statement]].append(change)
        for text, here in by_text.items():
            self._by_text[text].append(_Fix(name, here))

    def _changes(self, old: Statement, new: dict[str, Term]) -> Iterator[Change]:
        if "remove" in new:
            yield Change(old, old.property, None)
            return
        name = new["property"].value if "property" in new else old.property
        value = comparable(new["value"]) if "value" in new else old.value
        if (name, value) == (old.property, old.value):
            return
        yield Change(old, name, value)
        # An annotation repeats its triple, and is lost unless it changes too.
        repeated = {
            (OWL + "annotatedProperty", iri(old.property)): iri(name),
            (OWL + "annotatedTarget", old.value): value,
        }
        for axiom in self._index.axioms.get(old.subject, ()):
            parts = [one for one in self._index.about[axiom] if (one.property, one.value) in repeated]
            if len({one.property for one in parts}) == len(repeated):
                changes = (Change(one, one.property, repeated[one.property, one.value]) for one in parts)
                yield from (one for one in changes if one.value != one.statement.value)

    def _reverse(self, link: Statement, new: dict[str, Term]) -> Change | None:
        """The link back, which goes with the others like it, or else where its subject has its class."""
        name, said = new["inverse"].value, self._index.about.get(new.get("value", link.value), ())
        hosts = [one for one in said if one.spot and one.graph == link.graph]
        if not hosts:
            return None
        host = min(reversed(hosts), key=lambda one: (one.property != name, one.property != RDF_TYPE))
        return Change(host, name, link.subject, is_addition=True)

    def _diff(self, text: Text, fixes: list[_Fix]) -> bytes:
        file, name = text.file and text.file.resolve(), one_line(name_of(text, self._folder), 300)
        if file is None:
            return self._leave(fixes, f"{name} is not a plain file of RDF on this machine")
        if not file.is_relative_to(self._folder):
            return self._leave(fixes, f"{name} is outside the current folder. Audit from one that holds it")
        try:
            trial = _Trial(text)
        except SyntaxError:
            return self._leave(fixes, f"{name} has a syntax error, so an edit cannot be checked")
        sound = trial.sound_of(fixes)
        kept = set(map(id, sound))
        failed = [fix for fix in fixes if id(fix) not in kept]
        self._leave(failed, f"no edit of {name} was found that changes just this triple")
        return unified_diff(str(file.relative_to(self._folder)), text.stored, trial.result) if sound else b""

    def _leave(self, fixes: list[_Fix], reason: str) -> bytes:
        self.left_out += (f"{fix.name}: {reason}." for fix in fixes)
        return b""


def _is_annotation(by_code: dict[str, Offender]) -> bool:
    return any(one.property and one.property.value.startswith(OWL + "annotated") for one in by_code.values())


class _Trial:
    """Edits copies of a document, and has the graph's own parser say what changed."""

    def __init__(self, text: Text) -> None:
        self._text, self._before = text, _counted_quads(text, text.stored)
        self._tries = max(_MAX_TRIED_BYTES // (len(text.stored) + 50_000), 10)
        self.result = text.stored
        """The document with all the fixes that have passed."""

    def sound_of(self, fixes: list[_Fix]) -> list[_Fix]:
        """As many of the fixes as pass together. A group that fails is halved."""
        sound: list[_Fix] = []
        waiting = [[fix for fix in fixes if all(change.statement.spot for change in fix.changes)]]
        while waiting and self._tries:
            group, self._tries = waiting.pop(), self._tries - 1
            if self._passes([change for fix in (*sound, *group) for change in fix.changes]):
                sound += group
            elif half := len(group) // 2:
                waiting += [group[half:], group[:half]]
        return sound

    def _passes(self, changes: Sequence[Change]) -> bool:
        text = self._text
        copy = text.encoded(edited(text.utf8, text.layout.edits(changes)))
        try:
            after = _counted_quads(text, copy)
        except (SyntaxError, BadInput):
            return False
        gone, came = Counter[_Triple](), Counter[_Triple]()
        for old, name, value, is_addition in changes:
            subject = comparable(old.subject)
            gone[subject, old.property, comparable(old.value), old.graph] += not is_addition
            if value:
                came[subject, name, comparable(value), old.graph] += 1
        if (_triples(self._before - after), _triples(after - self._before)) != (gone - came, came - gone):
            return False
        self.result = copy
        return True


def _counted_quads(text: Text, stored: bytes) -> Counter[str]:
    """Blank nodes are numbered as they come, so that the same structure gives the same lines."""
    lines = list(map(str, text.quads_in(stored)))
    uses = [found for line in lines if "_:" in line for found in _BLANK_LABEL.finditer(line) if found[1]]
    # One that is only the subject of one triple needs no number, and may go with that triple.
    weights = Counter(found[1] for found in uses for _ in range(2 if found.start() else 1))
    names = {label: f"_:b{n}" for n, label in enumerate(label for label in weights if weights[label] > 1)}

    def numbered(found: re.Match[str]) -> str:
        return names.get(found[1], "_:lone") if found[1] else found[0]

    return Counter(_BLANK_LABEL.sub(numbered, line) if "_:" in line else line for line in lines)


def _triples(lines: Counter[str]) -> Counter[_Triple]:
    def triple(quad: ox.Quad) -> _Triple:
        subject, value = (comparable(from_native(term)) for term in (quad.subject, quad.object))
        graph = "_:" if isinstance(quad.graph_name, ox.BlankNode) else getattr(quad.graph_name, "value", "")
        return subject, quad.predicate.value, value, graph

    text = "".join(f"{line} .\n" for line in lines.elements())
    return Counter(map(triple, ox.parse(text, ox.RdfFormat.N_QUADS, lenient=True)))
