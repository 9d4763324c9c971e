"""The process that gives the validator the shapes and the data, and puts its results into words."""

import mmap
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox
import shacl

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.curation.model import Validation, Violation
from triplescope.grounding.curation.task_worker import best_labels, serve
from triplescope.grounding.curation.validation import messages
from triplescope.grounding.curation.validation.operation import Targets, ValidateTask
from triplescope.grounding.curation.validation.shapes import SH, Shapes
from triplescope.grounding.model.annotations import naming_by_wording
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.terms import Term, iri
from triplescope.grounding.model.vocabularies import vocabulary_of
from triplescope.grounding.model.vocabulary import RDFS
from triplescope.grounding.results.formats import show
from triplescope.grounding.results.native import NativeTerm, from_native
from triplescope.grounding.sources.worker.child import Child
from triplescope.grounding.sources.worker.reading import reader_for

MAX_RESULTS = 100_000
_IRI = re.compile(r"<([^<>]*)>")
_BLANK_OR_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"|<[^<>\s]*>|(_:\S+)')


class _About(NamedTuple):
    labels: dict[str, str]
    owners: dict[int, str]
    """The nearest IRI that leads to each blank node, by its place among the data's blank nodes."""


def validate(task: ValidateTask, child: Child, temp_dir: Path) -> Validation | Targets:
    for name in ("shapes", "data"):
        (temp_dir / name).mkdir()
    shapes_reader = reader_for(child, temp_dir / "shapes", "reading the shapes", task.shapes)
    shapes = Shapes(shapes_reader, task.name)
    if not task.data:
        return Targets(shapes.target_patterns)
    # One plain copy, so that the validator sees the graph as every other command reads it.
    reader, copy = reader_for(child, temp_dir / "data", "reading", task.data), temp_dir / "data.nq"
    reader.feed(lambda quads: ox.serialize(quads, copy, ox.RdfFormat.N_QUADS))
    child.report("validating")
    try:
        report = shapes.compiled.validate_file(str(copy), max_results=MAX_RESULTS)
    except ValueError as error:
        raise BadInput(f"The validator stopped: {one_line(str(error), 300)}. Check {task.name}.") from None
    found = report.results
    gaps = list(shapes.unhonoured)
    gaps += (
        f"Not honoured: the shapes import {url}, which was not loaded."
        for url in shapes_reader.files.not_fetched
        if not vocabulary_of(url)  # SHACL's own, or a vocabulary with no shapes.
    )
    if len(found) >= MAX_RESULTS:
        gaps.append(f"Validation stopped at the limit of {MAX_RESULTS:,} results.")
    only = None if task.only is None else {f"<{node}>" for node in task.only}
    found = [result for result in found if only is None or result.focus_node in only]
    remarks = reader.remarks + [f"In the shapes: {r}" for r in shapes_reader.reading_remarks]
    if not (found or shapes.has_query_targets or _has_a_target(shapes, copy)):
        remarks.append(
            "No shape has a target in this graph, so nothing was checked. Compare their namespaces."
        )
    child.report("describing")
    prefixes = Prefixes(shapes_reader.prefixes | reader.prefixes)
    results, labels = _described(found, shapes, copy, prefixes, Languages.parse(task.languages))
    return Validation(
        report.conforms or not found,
        results,
        task.name,
        dict(Counter(result.shape for result in results).most_common()),
        _turtle(report, only) if task.wants_turtle else "",
        source="",
        labels=labels,
        prefixes=prefixes.namespaces,
        gaps=gaps,
        remarks=remarks,
    )


def _has_a_target(shapes: Shapes, copy: Path) -> bool:
    if any(kind == "targetNode" for kind, _ in shapes.targets):
        return True
    if not copy.stat().st_size:
        return False
    with copy.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        return any(text.find(str(term).encode()) >= 0 for _, term in shapes.targets)


def _described(
    found: list[shacl.Result], shapes: Shapes, copy: Path, prefixes: Prefixes, languages: Languages
) -> tuple[list[Violation], dict[str, str]]:
    def native(text: str | None) -> NativeTerm | None:
        """The validator numbers blank nodes as it meets them: the shapes' first, and then the data's."""
        if text and text.startswith("_:") and (place := _number(text)) < len(shapes.blank_nodes):
            return shapes.blank_nodes[place]
        return ox.NamedNode(text[1:-1]) if text and text.startswith("<") else None

    texts = (text for r in found for text in (r.focus_node, r.value, r.path) if text and text[0] not in '"_')
    wanted = {value for text in texts for value in _IRI.findall(text)}
    about = (
        _scanned(copy, wanted, any(r.focus_node.startswith("_:") for r in found), languages)
        if found
        else None
    )
    labels, owners = about or ({}, {})

    @cache
    def wording(source: str | None, constraint: str, given: tuple[str, ...]) -> tuple[str, str]:
        shape = native(source)
        message = messages.shape_message(shapes, shape, list(given), languages)
        return shapes.named_above(shape), message or messages.plain_message(
            shapes, shape, constraint, prefixes.shorten
        )

    results = []
    for result in found:
        constraint = messages.constraint_of(result.component)
        shape, message = wording(result.source_shape, constraint, tuple(result.messages))
        node, value = _term(result.focus_node), _term(result.value) if result.value else None
        path = result.path[1:-1] if result.path and _IRI.fullmatch(result.path) else result.path
        if "{" in message:
            message = messages.filled(
                message, this=show(node, prefixes), value=show(value, prefixes), PATH=path or ""
            )
        owner = (
            owners.get(_number(result.focus_node) - len(shapes.blank_nodes), "")
            if node.kind == "bnode"
            else ""
        )
        focus = node.value if node.is_iri else result.focus_node
        severity = result.severity_iri.removeprefix(SH)
        results.append(Violation(focus, path, severity, message, shape, constraint, node, value, owner))
    results.sort(
        key=lambda r: (r.shape, r.severity != "Violation", r.path or "", r.message, r.owner or r.focus)
    )
    for shape in {result.shape for result in results if result.shape}:
        names = [
            (shape, key, from_native(text))
            for key in (RDFS + "label", SH + "name")
            for text in shapes.values(ox.NamedNode(shape), key)
        ]
        labels |= best_labels(names, (RDFS + "label", SH + "name"), languages)
    return results, labels


def _number(blank: str) -> int:
    return int(blank.rpartition("_b")[2])


def _term(text: str) -> Term:
    if text.startswith("_:"):
        return Term("bnode", text[2:])
    if _IRI.fullmatch(text):
        return iri(text[1:-1])
    return from_native(next(ox.parse(f"<x:s> <x:p> {text} .", ox.RdfFormat.N_QUADS, lenient=True)).object)


def _scanned(copy: Path, wanted: Collection[str], needs_owners: bool, languages: Languages) -> _About:
    """Reads the data again for what the results lack: labels, and the owners of blank nodes."""
    is_naming = cache(lambda predicate: bool(naming_by_wording({predicate[1:-1]: ""})))
    names, places, parents = dict[str, list[str]](), dict[str, int](), dict[str, str]()
    with copy.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            subject, predicate, rest = line.split(" ", 2)
            if rest[0] == '"' and subject[0] == "<" and is_naming(predicate):
                if needs_owners or subject[1:-1] in wanted:
                    names.setdefault(subject[1:-1], []).append(line)
            elif needs_owners and "_:" in line:
                for blank in _blank_nodes(subject, rest):
                    places.setdefault(blank, len(places))
                if rest.startswith("_:"):
                    parents.setdefault(rest.partition(" ")[0], subject)
    owners = {place: owner for blank, place in places.items() if (owner := _owner(blank, parents))}
    text = "".join(line for node in {*wanted, *owners.values()} for line in names.get(node, ()))
    triples = [
        (str(quad.subject)[1:-1], quad.predicate.value, from_native(quad.object))
        for quad in ox.parse(text, ox.RdfFormat.N_QUADS, lenient=True)
    ]
    naming = naming_by_wording({predicate: "" for _, predicate, _ in triples})
    return _About(best_labels((t for t in triples if t[1] in naming), naming, languages), owners)


def _blank_nodes(subject: str, rest: str) -> Iterator[str]:
    """The blank nodes in the triple of an N-Quads line. A blank graph name does not count."""
    if subject.startswith("_:"):
        yield subject
    if rest.startswith("_:"):
        yield rest.partition(" ")[0]
    elif rest.startswith("<<"):
        yield from filter(None, _BLANK_OR_TEXT.findall(rest.rpartition(")>>")[0]))


def _owner(blank: str, parents: dict[str, str]) -> str:
    """The IRI that leads to a blank node. It compresses paths, so a long list is climbed once."""
    trail: dict[str, None] = {}
    while blank in parents and blank not in trail:
        trail[blank] = None
        blank = parents[blank]
    parents |= dict.fromkeys(trail, blank)
    return blank[1:-1] if blank.startswith("<") else ""


def _turtle(report: shacl.Report, only: set[str] | None) -> str:
    if only is None:
        return report.turtle
    quads = list(ox.parse(report.serialize("ntriples"), ox.RdfFormat.N_TRIPLES))
    focused = {
        quad.subject: str(quad.object) in only for quad in quads if quad.predicate.value == SH + "focusNode"
    }
    verdict = ox.Literal(not any(focused.values()))
    kept = [
        ox.Triple(
            quad.subject, quad.predicate, verdict if quad.predicate.value == SH + "conforms" else quad.object
        )
        for quad in quads
        if focused.get(quad.subject, True) and focused.get(quad.object, True)
    ]
    return (ox.serialize(kept, format=ox.RdfFormat.TURTLE, prefixes={"sh": SH}) or b"").decode()


if __name__ == "__main__":
    serve(ValidateTask, validate)
