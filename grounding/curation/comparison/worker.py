"""The process that works out how two versions of a graph differ, from their columnar forms."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, count, groupby
from pathlib import Path
from sys import intern
from typing import Any
from uuid import uuid4

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line, some_of
from triplescope.grounding.curation.comparison import blank_nodes, structures
from triplescope.grounding.curation.comparison.blank_nodes import Quad
from triplescope.grounding.curation.comparison.entities import Delta, Fact, change_of
from triplescope.grounding.curation.comparison.notes import after_renames, counts_of, in_order, notes_on
from triplescope.grounding.curation.comparison.operation import CompareTask
from triplescope.grounding.curation.comparison.renames import find_renames
from triplescope.grounding.curation.comparison.shared_text import read_together
from triplescope.grounding.curation.comparison.tables import (
    SIDES,
    Bases,
    find_changes,
    pair_forms,
    split_form,
    with_texts,
)
from triplescope.grounding.curation.model import Difference, EntityChange, GraphDiff, TermCount
from triplescope.grounding.curation.task_worker import best_labels, serve
from triplescope.grounding.files.columns import TEXTS, Columns, as_json, term_from
from triplescope.grounding.model.annotations import naming_by_wording
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.reading import Reading
from triplescope.grounding.model.structures import Structure
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import RDF_TYPE, WIKIDATA_INSTANCE_OF
from triplescope.grounding.model.worker_messages import Input
from triplescope.grounding.sources.worker.child import Child
from triplescope.grounding.sources.worker.columns import with_columns

_COLUMNS = "subject, predicate, object, graph"
_NAMED = f"SELECT id FROM terms WHERE text IN ({TEXTS})"
"""The ids of the terms in a parameter that `_iris` wrote."""
_FETCHED = 50_000
_Nested = dict[str, tuple[list[Fact], list[Fact]]]
"""By owner, the blank nodes that went and those that came."""


def compare(task: CompareTask, child: Child, temp_dir: Path) -> GraphDiff:
    with closing(Columns(temp_dir, child.job.memory_mb)) as columns:
        if readings := read_together(child, (task.old, task.new), columns):
            child.report("comparing")
            return _compared(task, child, columns, readings, split_form(columns))
    jobs = [(task.old, "reading the old version"), (task.new, "reading the new version")]
    return with_columns(child, jobs, partial(_compare_files, task, child, temp_dir))


def _compare_files(task: CompareTask, child: Child, temp_dir: Path, *files: Path) -> GraphDiff:
    with closing(Columns(temp_dir, child.job.memory_mb)) as columns:
        if files[0] == files[1]:  # DuckDB attaches a file only once.
            files = files[0], Path(shutil.copy(files[1], temp_dir))
        readings = [columns.attach(file, f"{side}_form") for side, file in zip(SIDES, files, strict=True)]
        child.report("comparing")
        return _compared(task, child, columns, readings, pair_forms(columns, _bases(task)))


def _compared(
    task: CompareTask, child: Child, columns: Columns, readings: list[Reading], in_graphs: list[bool]
) -> GraphDiff:
    declared = [reading.prefixes for reading in readings]
    gaps = [gap for reading in readings for gap in reading.files.gaps]
    remarks = [
        f"In the {side} version: {remark}"
        for side, reading in zip(SIDES, readings, strict=True)
        for remark in reading.remarks
    ]
    if any(in_graphs) and not all(in_graphs):
        remarks.append("Only one version has named graphs, so they are compared as one graph.")
    namespaces = _namespaces(task.namespace, declared) if task.namespace else ()
    find_changes(columns)
    versions = _Versions(columns, namespaces)
    found = GraphDiff("", 0, 0, source="")
    if versions.added or versions.removed:
        child.report("describing")
        found = versions.described(Languages.parse(task.languages))
        terms = [entry.iri for entry in (*found.classes, *found.properties)]
        found = replace(found, prefixes=Prefixes(declared[0] | declared[1]).covering(terms).namespaces)
    if task.wants_patch:
        why_not = versions.why_no_patch(loses_graphs=in_graphs == [True, False])
        found = replace(found, patch="" if why_not else versions.patch(), why_no_patch=why_not)
    return replace(found, gaps=gaps, remarks=remarks, namespace=task.namespace)


def _namespaces(given: str, declared: list[dict[str, str]]) -> tuple[str, ...]:
    """What a prefix or an IRI stands for. Each version may bind a prefix in its own way."""
    name = given if ":" in given else f"{given}:"
    found = {Prefixes(prefixes).expand(name) or "" for prefixes in declared} - {""}
    if not found:
        known = some_of(sorted({f"{prefix}:" for prefixes in declared for prefix in prefixes})) or "none"
        raise BadInput(
            f"Neither version has the prefix “{one_line(given, 80)}” (they have {known}). "
            "Give one of theirs, or the namespace's IRI."
        )
    return tuple(sorted(found))


def _bases(task: CompareTask) -> Bases | None:
    """Each version's file and folder, as IRIs. Relative IRIs differ by these, which is no change."""

    def base(origin: Input) -> tuple[str, str]:
        file = origin.base_iri or Path(origin.path).as_uri()
        return file, f"{file}/" if Path(origin.path).is_dir() else f"{file.rpartition('/')[0]}/"

    if len(task.old.inputs) != 1 or len(task.new.inputs) != 1:
        return None
    old, new = base(task.old.inputs[0]), base(task.new.inputs[0])
    return (*old, *new) if old[0].startswith("file:") and new[0].startswith("file:") else None


def _iris(iris: Iterable[str]) -> str:
    return as_json(f"<{iri}>" for iri in iris)


class _Versions:
    """What differs between the two versions in the tables of `find_changes`."""

    def __init__(self, tables: Columns, namespaces: tuple[str, ...]) -> None:
        """With `namespaces`, only what is said of their terms counts as a change."""
        self._namespaces = namespaces or ("",)
        self._tables = tables
        self._blank = blank_nodes.unmatched_triples(*map(self._with_blanks, SIDES))
        if namespaces:
            self._keep_to_namespaces()
        ground = dict(tables.rows("SELECT is_new, count(*) FROM changes GROUP BY ALL"))
        self.removed: int = ground.get(False, 0) + len(self._blank[0])
        self.added: int = ground.get(True, 0) + len(self._blank[1])

    def _keep_to_namespaces(self) -> None:
        starts = tuple(f"<{namespace}" for namespace in self._namespaces)
        is_inside = " OR ".join("subject ^@ ?" for _ in starts)
        subjects = "SELECT text AS subject FROM terms SEMI JOIN (FROM old UNION ALL FROM new) ON id = s"
        if not self._tables.rows(f"FROM ({subjects}) WHERE {is_inside} LIMIT 1", *starts):
            raise BadInput(
                f"Neither version describes a term in {some_of(self._namespaces)}. Check the namespace."
            )
        self._tables.rows(f"DELETE FROM changes WHERE NOT ({is_inside})", *starts)
        self._blank = structures.about(self._blank[0], starts), structures.about(self._blank[1], starts)

    def _each(self, query: str, *parameters: object) -> Iterator[tuple[Any, ...]]:
        cursor = self._tables.db.cursor().execute(query, parameters)
        while rows := cursor.fetchmany(_FETCHED):
            yield from rows

    def _with_blanks(self, side: str) -> Iterator[Quad]:
        for s, p, o, g in self._each(with_texts(f"FROM {side}_blank")):
            yield intern(s), intern(p), intern(o), intern(g)

    def why_no_patch(self, *, loses_graphs: bool) -> str:
        if gone := self._blank[0]:
            return (
                f"it would have to delete {counted(len(gone), 'triple')} with blank nodes, which a patch "
                "cannot name in a store. Load the new version whole, or give those nodes IRIs."
            )
        if loses_graphs and self.removed:
            return "only the old version has named graphs. Compare it with a version that has them too."
        return ""

    def patch(self) -> str:
        lines = ["TX ."]
        # A patch's labels hold for the whole store, so no other patch may use the same.
        labels: defaultdict[str, str] = defaultdict(lambda: f"_:b{uuid4().hex}")
        changes = self._each(f"SELECT is_new, {_COLUMNS} FROM changes ORDER BY ALL")
        for is_new, s, p, o, graph in chain(changes, ((True, *quad) for quad in self._blank[1])):
            terms = (
                blank_nodes.relabelled(term, labels.__getitem__) for term in (s, f"<{p}>", o, graph) if term
            )
            lines.append(f"{'A' if is_new else 'D'} {' '.join(terms)} .")
        return "\n".join([*lines, "TC .\n"])

    def described(self, languages: Languages) -> GraphDiff:
        all_properties = self._counts("SELECT p AS id FROM {side}")
        naming = naming_by_wording(dict.fromkeys((entry.iri for entry in all_properties), ""))
        typings = f"SELECT DISTINCT o AS id, s FROM {{side}} WHERE p IN ({_NAMED}) AND is_iri(o)"
        all_classes = self._counts(typings, _iris([RDF_TYPE, WIKIDATA_INSTANCE_OF]))
        classes, properties = (
            [entry for entry in counts if entry.old != entry.new and entry.iri.startswith(self._namespaces)]
            for counts in (all_classes, all_properties)
        )
        names = frozenset(naming)
        nested = self._nested()
        entities = list(_ownerless(*nested.pop("", ([], [])), names))
        deltas: Iterable[Delta] = (
            one for one in self._deltas(nested) if one.iri.startswith(self._namespaces)
        )
        renames = None
        if self.added and self.removed:
            deltas = list(deltas)
            renames = find_renames(deltas, all_properties, names, self._used_in)
        entities += filter(None, (change_of(*delta, names) for delta in deltas))
        told = after_renames(entities, renames, names)
        labels = self._labels(_mentioned([*entities, *told], [*classes, *properties]), naming, languages)
        entities, told = in_order(entities, labels), in_order(told, labels)
        counts = counts_of(entities)
        diff = GraphDiff("", self.added, self.removed, entities, classes, properties, counts, source="")
        notes = notes_on(diff, told, renames, names, self._class_of)
        if shared := {change.class_iri for change in notes.bulk} if notes else None:
            labels |= self._labels(shared, naming, languages)
        return replace(diff, labels=labels, notes=notes)

    def _used_in(self, side: str, iris: Collection[str]) -> set[str]:
        query = f"SELECT text[2:-2] FROM terms WHERE text IN ({TEXTS}) AND id IN (SELECT o FROM {side})"
        return {iri for (iri,) in self._tables.rows(query, _iris(iris))}

    def _class_of(self, iris: list[str]) -> str:
        """The class that all of these have in the new version; of several, the smallest."""
        rows = self._tables.rows(
            f"""
            SELECT text[2:-2] FROM terms JOIN (
                SELECT o, count(*) AS size FROM new WHERE p IN ({_NAMED}) AND is_iri(o) GROUP BY o
                HAVING count(DISTINCT s) FILTER (s IN ({_NAMED})) = ?
            ) ON id = o ORDER BY size, text LIMIT 1
            """,
            _iris([RDF_TYPE]),
            _iris(iris),
            len(iris),
        )
        return str(rows[0][0]) if rows else ""

    def _counts(self, rows: str, *parameters: str) -> list[TermCount]:
        """How many of `rows` each `id` has, with each version in place of {side}."""
        counted_rows = f"SELECT id, count(*) AS n FROM ({rows}) GROUP BY id"
        query = f"SELECT text[2:-2], n FROM ({counted_rows}) JOIN terms USING (id)"
        old, new = (dict(self._tables.rows(query.replace("{side}", side), *parameters)) for side in SIDES)
        found = [TermCount(iri, old.get(iri, 0), new.get(iri, 0)) for iri in old | new]
        return sorted(
            found, key=lambda entry: (bool(entry.old and entry.new), -abs(entry.new - entry.old), entry.iri)
        )

    def _nested(self) -> _Nested:
        nested: _Nested = defaultdict(lambda: ([], []))
        for side, quads in enumerate(self._blank):
            for owner, predicate, value, graph in structures.statements(quads):
                nested[owner][side].append((predicate, value, graph))
        return nested

    def _deltas(self, nested: _Nested) -> Iterator[Delta]:
        rows = self._each(
            f"""
            WITH touched AS (
                SELECT s, subject FROM changes UNION SELECT id, text FROM terms WHERE text IN ({TEXTS})
            )
            SELECT subject, s IN (SELECT s FROM old), s IN (SELECT s FROM new),
                   is_new, predicate, object, graph
            FROM touched LEFT JOIN changes USING (s, subject) WHERE subject != '' ORDER BY subject
            """,
            as_json(nested),
        )
        for (subject, was_there, is_there), changed_rows in groupby(rows, lambda row: row[:3]):
            gone, come = nested.pop(subject, ([], []))
            for *_, is_new, predicate, value, graph in changed_rows:
                if predicate:
                    (come if is_new else gone).append((intern(predicate), Structure(value), graph))
            # An axiom may be about something that is the subject of no triple.
            is_absent = not (was_there or is_there)
            yield Delta(subject[1:-1], gone, come, was_there or is_absent, is_there or is_absent)

    def _labels(self, iris: set[str], naming: tuple[str, ...], languages: Languages) -> dict[str, str]:
        labels: dict[str, str] = {}
        for side in SIDES:
            quads = f"FROM {side} WHERE is_literal(o) AND p IN ({_NAMED}) AND s IN ({_NAMED})"
            rows = self._each(with_texts(quads), _iris(naming), _iris(iris))
            labels |= best_labels(((s[1:-1], p, term_from(o)) for s, p, o, _ in rows), naming, languages)
        return labels


def _ownerless(gone: list[Fact], come: list[Fact], naming: frozenset[str]) -> Iterator[EntityChange]:
    """Changes to blank nodes that no triple points to. A changed one shows as removed and added."""
    numbers = count(1)
    sides = Counter(gone) - Counter(come), Counter(come) - Counter(gone)
    twins = {(name, structures.unordered(name, value), graph): value for name, value, graph in sides[1]}
    for name, value, graph in sorted(sides[0]):
        if twin := twins.pop((name, structures.unordered(name, value), graph), None):
            sides[0][name, value, graph] -= 1
            sides[1][name, twin, graph] -= 1
            old, new = map(structures.structure_in_words, (value, twin))
            reordering = Difference("", old, new, kind="reordered")
            yield EntityChange(f"_:b{next(numbers)}", "", "changed", ["reordered"], [], [reordering])
    for is_new, facts in enumerate(sides):
        for _, value, graph in sorted(facts.elements()):
            inner_facts = [(predicate, inner, graph) for predicate, inner in value.facts]
            change = change_of(
                f"_:b{next(numbers)}", inner_facts, inner_facts, not is_new, bool(is_new), naming
            )
            names = (term_from(v.term).value for p, v in value.facts if p in naming and v.term[:1] == '"')
            words = structures.structure_in_words(value)
            difference = Difference("", new=words) if is_new else Difference("", old=words)
            if change:
                yield replace(change, label=next(names, ""), differences=[difference])


def _mentioned(entities: list[EntityChange], counts: list[TermCount]) -> set[str]:
    iris = {entry.iri for entry in counts}
    for entity in entities:
        iris.update((entity.iri, *entity.classes))
        for difference in entity.differences:
            parts = (*difference.old, *difference.new)
            iris.update((difference.property, *(p.value for p in parts if isinstance(p, Term) and p.is_iri)))
    return iris


if __name__ == "__main__":
    serve(CompareTask, compare)
