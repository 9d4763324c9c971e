"""A report as groups of rows. The screen, the text and every export are drawn from this."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.text import counted, file_and_line, local_name, one_line
from triplescope.grounding.curation.audit import fixes
from triplescope.grounding.curation.comparison.passages import changed_parts
from triplescope.grounding.curation.comparison.wording import bulk_in_words, told_apart
from triplescope.grounding.curation.model import (
    NONE,
    SEVERITIES,
    Audit,
    AuditFinding,
    BulkChange,
    CaseGroup,
    ChangeKind,
    Duplicates,
    EntityChange,
    GraphDiff,
    NamespaceMove,
    Offender,
    Pair,
    Report,
    TermCount,
    Validation,
    Violation,
)
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.structures import Part
from triplescope.grounding.model.terms import Term, iri, is_writable_iri, literal
from triplescope.grounding.model.vocabularies import KNOWN_LABELS
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD, XSD_BOOLEAN

Cell = Sequence[Part]
_UNSEEN = re.compile(r"[\u00a0\u00ad\u2000-\u200b\u202f\u2060\ufeff]")
"""Characters that look like a plain space or like nothing, so that two texts would look the same."""
_MAX_VALUE = 160
_MAX_CAUSES = 5
_SUBGROUPS_NAMED = 10
_STATUSES = ("likely", "possible", "same", "different")
_BULK_EXAMPLES = 2
_SLIGHT: tuple[ChangeKind, ...] = ("value", "reordered")
_CHANGES: dict[ChangeKind, str] = {
    "added": "Added",
    "removed": "Removed",
    "renamed": "Renamed",
    "deprecated": "Deprecated",
    "relabelled": "Relabelled",
    "moved": "Moved",
    "value": "Changed in a value",
    "reordered": "Reordered with no change of meaning",
}


class Entry(NamedTuple):
    """One row. It is about `subject`, and `cells` stand under the sheet's other columns."""

    subject: Cell
    cells: Sequence[Cell]
    line: Cell
    """The cells as they read on one line."""
    query: str = ""
    abridged: Sequence[Cell] = ()
    """The cells for a reader, if a long text in them is cut down to what changed."""
    file: str | None = None
    line_number: int | None = None
    level: str = ""
    """Its severity, if that may differ from its group's."""
    case: Offender | None = None

    @property
    def place(self) -> str:
        return file_and_line(self.file, self.line_number)


class Subgroup(NamedTuple):
    """Those cases of a finding that have one property and one class."""

    of: CaseGroup
    title: Cell
    entries: list[Entry]


class Group(NamedTuple):
    name: str
    """A finding's code, a shape's IRI, or a kind of change."""
    tag: str
    """A severity, or empty."""
    title: Cell
    entries: list[Entry]
    omitted: int = 0
    notes: Sequence[str] = ()
    query: str = ""
    counts_subjects: bool = False
    """Whether it is counted in entities, each of which may have several rows."""
    examples: int | None = None
    """How many of its rows a reader needs, if its title says it all."""
    subgroups: Sequence[Subgroup] = ()
    """The same entries by property and class, if there are many."""
    reason: str = ""
    """Why it was dismissed."""

    def first(self, most: int) -> tuple[list[Entry], int]:
        """The rows of the first `most` cases or entities, and how many more of those there are."""
        most = min(most, self.examples or most)
        if not self.counts_subjects:
            return self.entries[:most], max(len(self.entries) - most, 0) + self.omitted
        entities = list(by_subject(self.entries))
        return list(chain(*entities[:most])), max(len(entities) - most, 0) + self.omitted


class Sheet(NamedTuple):
    title: str
    headline: str
    columns: Sequence[str]
    groups: list[Group]
    report: Report
    prefixes: Prefixes

    def name(self, term: Term, limit: int = _MAX_VALUE) -> str:
        """A term as the reader sees it. Text is quoted, so that its spaces show."""
        if term.is_iri:
            label = self.report.labels.get(term.value) or KNOWN_LABELS.get(term.value, "")
            return one_line(label.strip() or self.prefixes.shorten(term.value), max(limit, 300))
        if term.kind != "literal":
            return "[]" if term.kind == "bnode" else one_line(term.value, limit)
        text = term.value.replace("\n", "\\n").replace("\t", "\\t").replace("\r", "\\r")
        if isinstance(self.report, Audit):
            text = _UNSEEN.sub(lambda found: f"\\u{ord(found[0]):04X}", text)
        if len(text) > limit:  # Its end may be what is wrong.
            text = f"{text[: limit * 3 // 4]}…{text[-limit // 4 :]}"
        if term.datatype in (*NUMERIC_TYPES, XSD_BOOLEAN) and re.fullmatch(r"[\w.+-]+", text):
            return text
        datatype = f"^^{self.prefixes.shorten(term.datatype)}" if term.datatype else ""
        suffix = f"@{term.language}" if term.language else datatype
        return one_line(f'"{text}"{suffix}', limit + 100)

    def words(self, cell: Cell, limit: int = _MAX_VALUE) -> str:
        return "".join(
            one_line(part, 2_000) if isinstance(part, str) else self.name(part, limit) for part in cell
        )

    def identified(self, cell: Cell) -> Cell:
        """The cell with its first term's IRI added after the label, as labels are not unique."""
        first = cell[0] if cell else ""
        if (
            isinstance(first, Term)
            and first.is_iri
            and self.name(first) != (short := self.prefixes.shorten(first.value))
        ):
            return [first, f" ({short})", *cell[1:]]
        return cell


def sheet_of(report: Report) -> Sheet:
    prefixes = Prefixes(report.prefixes)
    if isinstance(report, Audit):
        groups = list(map(_of_finding, (*report.findings, *report.dismissed)))
        columns = ("subject", "property", "value", "remark")
        return Sheet(f"Audit of {report.source}", _audit_headline(report), columns, groups, report, prefixes)
    if isinstance(report, Duplicates):
        groups, columns = list(_of_pairs(report)), ("entity", "other", "why", "differences")
        return Sheet(f"Duplicates in {report.source}", headline_of(report), columns, groups, report, prefixes)
    if isinstance(report, Validation):
        title = f"Validation of {report.source} against {report.shapes}"
        columns = ("focus", "path", "value", "message")
        return Sheet(title, _verdict(report), columns, list(_of_shapes(report, prefixes)), report, prefixes)
    groups = [
        _of_moves(report.notes.moves if report.notes else []),
        _of_counts("Classes", "instances", (report.notes or report).classes),
        _of_counts("Properties", "triples", (report.notes or report).properties),
        *(_of_changes(kind, report) for kind in _CHANGES if kind not in _SLIGHT),
        *(_of_bulk(change, report) for change in (report.notes.bulk if report.notes else ())),
        *(_of_changes(kind, report) for kind in _SLIGHT),
    ]
    title = f"Changes from {report.old} to {report.source}"
    if report.namespace:
        title += f", in {one_line(report.namespace, 300)}"
    columns = ("entity", "property", "old", "new")
    return Sheet(title, _diff_headline(report), columns, [g for g in groups if g.entries], report, prefixes)


def headline_of(report: Report) -> str:
    if isinstance(report, Audit):
        return _audit_headline(report)
    if isinstance(report, Duplicates):
        counts = Counter(pair.status for pair in report.pairs) + Counter(report.omitted)
        said = ", ".join(f"{counts[status]:,} {status}" for status in _STATUSES if counts[status])
        return said or ("none, as far as it was checked" if report.gaps else "none found")
    return _verdict(report) if isinstance(report, Validation) else _diff_headline(report)


def by_subject(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    return (list(rows) for _, rows in groupby(entries, lambda entry: entry.subject))


def as_lines(sheet: Sheet, most: int) -> Iterator[str]:
    """Plain text, with up to `most` cases or entities of each group."""
    yield f"{sheet.title}: {sheet.headline}"
    yield from (one_line(text, 1_000) for text in sheet.report.gaps)
    for group in sheet.groups:
        yield ""
        yield f"{group.tag}: {sheet.words(group.title)}" if group.tag else sheet.words(group.title)
        yield from (f"  {one_line(note, 400)}" for note in group.notes)
        shown, more = group.first(most if group.tag != "dismissed" else 0)
        if group.subgroups and shown:
            yield from _subgroup_lines(sheet, group, shown)
            continue
        yield from _case_lines(sheet, shown, "  ")
        if shown and more:
            yield f"  and {more:,} more"


def _case_lines(sheet: Sheet, entries: Sequence[Entry], indent: str) -> Iterator[str]:
    for rows in by_subject(entries):
        subject = f"{indent}- {sheet.words(sheet.identified(rows[0].subject))}"
        if len(rows) == 1:
            yield "  ".join(filter(None, (subject.rstrip(), _with_place(rows[0], sheet))))
        else:
            yield from (subject, *(f"{indent}    {_with_place(entry, sheet)}" for entry in rows))


def _subgroup_lines(sheet: Sheet, group: Group, shown: list[Entry]) -> Iterator[str]:
    """The largest subgroups, named as the options of a dismissal take them, each with its rows of `shown`."""
    sizes = Counter(entry.case.group for entry in shown if entry.case)
    named = group.subgroups[: max(len(sizes), _SUBGROUPS_NAMED)]
    for part in named:
        words = (sheet.prefixes.shorten(one.value) if isinstance(one, Term) else one for one in part.title)
        yield f"  {one_line(''.join(words), 1_000)}"
        yield from _case_lines(sheet, part.entries[: sizes[part.of.property, part.of.class_iri]], "    ")
    if rest := group.subgroups[len(named) :]:
        cases = counted(sum(part.of.count for part in rest), "case")
        yield f"  and {cases} in {counted(len(rest), 'smaller group')}"


def _with_place(entry: Entry, sheet: Sheet) -> str:
    return "  ".join(filter(None, (sheet.words(entry.line), entry.place))).rstrip()


def _spaced(*cells: Cell, separator: str = " ") -> list[Part]:
    parts: list[Part] = []
    for cell in filter(None, cells):
        parts += [separator, *cell] if parts else cell
    return parts


def _cell(term: Term | None) -> Cell:
    return [term] if term else []


def _subject(term: Term, owner: str) -> Cell:
    return [iri(owner), " › ", term] if owner else [term]


# An audit


def _audit_headline(audit: Audit) -> str:
    counts = (sum(found.severity == level for found in audit.findings) for level in SEVERITIES)
    said = ", ".join(counted(n, level) for n, level in zip(counts, SEVERITIES, strict=True) if n)
    said = said or ("nothing new" if audit.known else "no findings")
    if audit.gaps and not audit.findings:
        said += ", as far as it was checked"
    if audit.dismissed:
        said += f"; {len(audit.dismissed):,} dismissed"
    if audit.known:
        said += f"; {counted(audit.known, 'case')} in the baseline"
    return said


def _of_finding(found: AuditFinding) -> Group:
    def entry(one: Offender) -> Entry:
        # A fix with no note only trims the value, and would say it twice.
        remark = _spaced([one.note], _cell(one.other)) if one.note else []
        cells = (_cell(one.property), _cell(one.value), remark)
        subject = _subject(one.subject, one.owner)
        return Entry(subject, cells, _on_one_line(*cells), file=one.file, line_number=one.line, case=one)

    fixable = fixes.count(found)
    notes = [f"Dismissed: {found.reason}" if found.reason else found.why]
    if fixable and not found.reason:
        notes.append(f"{counted(fixable, 'case has', 'cases have')} a mechanical fix.")
    title = [found.message, f" [{found.code}]"]
    tag = "dismissed" if found.reason else found.severity
    entries = list(map(entry, found.offenders))
    members: defaultdict[tuple[str, str], list[Entry]] = defaultdict(list)
    for case, row in zip(found.offenders, entries, strict=True):
        members[case.group].append(row)
    parts = [Subgroup(one, _group_title(one), members[one.property, one.class_iri]) for one in found.groups]
    group = Group(found.code, tag, title, entries, found.omitted, notes, found.query)
    return group._replace(subgroups=parts, reason=found.reason)


def _group_title(group: CaseGroup) -> Cell:
    link: Cell = [] if group.property == NONE else [iri(group.property), " on "]
    kind = "things with no class" if group.class_iri == NONE else iri(group.class_iri)
    return [*link, kind, f": {counted(group.count, 'case')}"]


# Duplicates


def _of_pairs(report: Duplicates) -> Iterator[Group]:
    def entry(pair: Pair) -> Entry:
        differing = _spaced(*([iri(one.property)] for one in pair.facts if one.mark == "≠"), separator=", ")
        line = [
            "and ",
            iri(pair.right),
            f" · {pair.why}",
            *(["; they differ in ", *differing] if differing else []),
        ]
        return Entry([iri(pair.left)], ([iri(pair.right)], [pair.why], differing), line)

    for status in _STATUSES:
        entries, omitted = (
            [entry(one) for one in report.pairs if one.status == status],
            report.omitted.get(status, 0),
        )
        if entries or omitted:
            title = [f"{status.title()}: {counted(len(entries) + omitted, 'pair')}"]
            yield Group(status, "", title, entries, omitted)


# A validation


def _verdict(report: Validation) -> str:
    if report.conforms:
        return "conforms, as far as it was checked" if report.gaps else "conforms"
    total = sum(report.counts.values())
    return f"does not conform; {counted(total, 'result')} from {counted(len(report.counts), 'shape')}"


def _cells(one: Violation) -> tuple[Cell, Cell, Cell]:
    """A result's path, value and message. The message has the nested causes."""
    # Odd pieces are the IRIs of a path.
    pieces = re.split(r"<([^<>]*)>", one.path if "<" in one.path else f"<{one.path}>") if one.path else []
    path = [iri(piece) if n % 2 else piece for n, piece in enumerate(pieces) if piece]
    message: list[Part] = [one.message]
    if one.severity != "Violation":
        message = [f"{local_name(one.severity) or one.severity}: {one.message}"]
    if one.details:
        causes = [_on_one_line(*_cells(detail)) for detail in one.details[:_MAX_CAUSES]]
        more = len(one.details) - len(causes)
        message += [" (", *_spaced(*causes, [f"{more} more"] if more else [], separator="; "), ")"]
    return path, _cell(one.value if one.value != one.node else None), message


def _on_one_line(path: Cell, value: Cell, message: Cell) -> Cell:
    return _spaced(_spaced(path, value), message, separator=" · ")


def _of_shapes(report: Validation, prefixes: Prefixes) -> Iterator[Group]:
    def entry(one: Violation) -> Entry:
        query = ""
        if one.path and is_writable_iri(one.focus):
            written = one.path if "<" in one.path else prefixes.write(iri(one.path))
            query = f"SELECT ?value WHERE {{\n  {prefixes.write(one.node)} {written} ?value .\n}}"
        subject, cells = _subject(one.node, one.owner), _cells(one)
        return Entry(subject, cells, _on_one_line(*cells), query, (), one.file, one.line, one.level)

    by_shape: defaultdict[str, list[Violation]] = defaultdict(list)
    for result in report.results:
        by_shape[result.shape].append(result)
    for shape, count in report.counts.items():
        results = by_shape[shape]
        tag = min((result.level for result in results), key=SEVERITIES.index)
        title = [iri(shape) if shape else "Shapes with no IRI", f": {counted(count, 'result')}"]
        yield Group(shape, tag, title, list(map(entry, results)), count - len(results))


# A comparison


def _diff_headline(diff: GraphDiff) -> str:
    if not diff.differs:
        return "the same triples, as far as they were checked" if diff.gaps else "the same triples"
    counts, kinds = (diff.notes or diff).counts, []
    if diff.notes and diff.notes.moves:
        kinds.append(f"{counted(len(diff.notes.moves), 'namespace')} moved")
    if diff.notes and diff.notes.bulk:
        kinds.append(counted(len(diff.notes.bulk), "bulk change"))
    kinds += (f"{counts[kind]:,} {title.lower()}" for kind, title in _CHANGES.items() if counts.get(kind))
    return "; ".join(filter(None, (f"+{diff.added:,} and -{diff.removed:,} triples", ", ".join(kinds))))


def _count(number: int) -> Term:
    return literal(str(number), XSD + "integer")


def _of_counts(title: str, noun: str, counts: list[TermCount]) -> Group:
    def entry(one: TermCount) -> Entry:
        if one.old and one.new:
            line = f"{one.old:,} → {one.new:,} {noun} ({one.new - one.old:+,})"
        else:
            line = f"new, with {one.new:,}" if one.new else f"gone; it had {one.old:,}"
        pattern = f"?s a <{one.iri}>" if noun == "instances" else f"?s <{one.iri}> ?value"
        query = f"SELECT * WHERE {{\n  {pattern} .\n}}" if one.new and is_writable_iri(one.iri) else ""
        return Entry([iri(one.iri)], ([noun], [_count(one.old)], [_count(one.new)]), [line], query)

    return Group(
        title.lower(),
        "",
        [f"{title}: {len(counts):,} came, went or changed in number"],
        list(map(entry, counts)),
    )


def _of_moves(moves: list[NamespaceMove]) -> Group:
    def entry(move: NamespaceMove) -> Entry:
        terms = counted(move.terms, "term")
        return Entry([move.old], ([terms], [move.old], [move.new]), [f"→ {move.new}, with {terms}"])

    title = "The namespace moved" if len(moves) == 1 else f"{len(moves):,} namespaces moved"
    return Group("namespaces", "", [title], list(map(entry, moves)))


def _of_bulk(change: BulkChange, diff: GraphDiff) -> Group:
    title = bulk_in_words(change, diff.labels)
    entries = [entry for one in change.entities for entry in _entries(one, "value", diff.labels)]
    omitted = change.count - len(change.entities)
    name = f"bulk {digest(change.action, change.language, change.difference)[:8]}"
    return Group(name, "", title, entries, omitted, counts_subjects=True, examples=_BULK_EXAMPLES)


def _of_changes(kind: ChangeKind, diff: GraphDiff) -> Group:
    told = diff.notes or diff
    entities = [one for one in told.entities if kind in one.listed_under]
    total = told.counts.get(kind, 0)
    entries = [entry for one in entities for entry in _entries(one, kind, diff.labels)]
    return Group(
        kind, "", [f"{_CHANGES[kind]}: {total:,}"], entries, total - len(entities), counts_subjects=True
    )


def _entries(entity: EntityChange, kind: ChangeKind, labels: dict[str, str]) -> Iterator[Entry]:
    """The rows for one entity under one kind of change. Value changes go under its first kind."""
    blank: list[Part] = [Term("bnode", entity.iri[2:])]
    if entity.label:
        blank.append(f" {entity.label}")
    subject: Cell = blank if entity.iri.startswith("_:") else [iri(entity.iri)]
    if kind == "renamed":
        yield Entry(subject, (["IRI"], [entity.old_iri], [entity.iri]), [f"was {entity.old_iri}"])
    elif entity.change != "changed" and not entity.differences:
        classes = _spaced(*([iri(name)] for name in entity.classes), separator=", ")
        cells = (["a"] if classes else [], *(([], classes) if entity.change == "added" else (classes, [])))
        yield Entry(subject, cells, _spaced(cells[0], classes))
    is_first = kind == entity.kinds[0]
    for one in entity.differences:
        if one.kind != kind and not (is_first and one.kind == "value"):
            continue
        link: list[Part] = [iri(one.property)] if one.property else []
        if one.graph:
            link += [" in ", iri(one.graph)]
        old, new = changed_parts(one.old, one.new, _MAX_VALUE)
        if one.old and one.new:
            old, new = told_apart(old, new, labels), told_apart(new, old, labels)
            change = [*old, " → ", *new]
        else:
            change = ["− ", *one.old] if one.old else ["+ ", *one.new]
        yield Entry(subject, (link, one.old, one.new), _spaced(link, change), abridged=(link, old, new))
    if entity.omitted and is_first:
        more = [f"and {counted(entity.omitted, 'more change')}"]
        yield Entry(subject, (more, [], []), more)
