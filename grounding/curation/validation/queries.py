"""SHACL-SPARQL, run by the same engine as every other query on files."""

import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path

import pyoxigraph as ox

from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.curation.validation import prebinding
from triplescope.grounding.curation.validation.data import Data
from triplescope.grounding.curation.validation.joins import Joins
from triplescope.grounding.curation.validation.operation import MAX_RESULTS, RUNNING_FILE, ValidateTask
from triplescope.grounding.curation.validation.shapes import TRUE, Constraint, Found, Shapes, Unchecked
from triplescope.grounding.curation.validation.triples import SUBCLASS, closure, sh
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES
from triplescope.grounding.model.worker_messages import Spellings
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine.evaluate import evaluate
from triplescope.grounding.sources.engine.marks import MARK, with_marks, written
from triplescope.grounding.sparql.lexer import Kind, tokens
from triplescope.grounding.sparql.tree import Edit, edited
from triplescope.grounding.sparql.writer import with_declarations

_OURS = "urn:triplescope:bound:"
_SHAPES_GRAPH = ox.NamedNode("urn:triplescope:shapes")
_IMPORTS = ox.NamedNode(STANDARD_PREFIXES["owl"] + "imports")
_Row = dict[str, NativeTerm]
_Asked = dict[NativeTerm, list[NativeTerm]]
"""Focus nodes, with their value nodes."""


class Queries:
    def __init__(self, shapes: Shapes, data: Data, task: ValidateTask, folder: Path) -> None:
        self._shapes, self._data, self._task, self._folder = shapes, data, task, folder
        self._found: dict[tuple[Constraint, NativeTerm], list[Found]] = {}
        self._in_doubt: dict[tuple[Constraint, NativeTerm], str] = {}
        self._patterns: dict[object, str] = {}
        self._spellings = Spellings(tags=data.tags)

    def selected(self, target: Constraint) -> list[NativeTerm]:
        """The focus nodes of a target that is a query."""
        with self._running(target):
            text = self._text_of(target)
            prebinding.require_allowed(prebinding.tree_of(text), ())
            return [row["this"] for row in self._rows(text, None) if "this" in row]
        return []

    def results(self, constraint: Constraint, focus: NativeTerm) -> list[Found]:
        if reason := self._in_doubt.get((constraint, focus)):
            self._shapes.give_up(constraint, reason)
        return self._found.get((constraint, focus), [])

    def run(self, constraint: Constraint, asked: _Asked) -> None:
        with self._running(constraint):
            text = self._text_of(constraint)
            query = prebinding.tree_of(text)
            fixed = constraint.arguments | {
                "currentShape": constraint.shape.node,
                "shapesGraph": _SHAPES_GRAPH,
            }
            is_ask = query.name == "ASK"
            bound = {"this", *fixed, *(["value"] if is_ask else [])}
            prebinding.require_allowed(query, bound)
            if not asked:
                return
            text = self._joins.ordered(text, bound)
            query = prebinding.tree_of(text)
            if is_ask:
                assert query.where
                body = text[query.where.start : query.where.end]
                text = f"{text[: query.start]} SELECT DISTINCT $this $value {body}"
                each = ({focus: [value]} for focus, values in asked.items() for value in values)
                for batch in each if prebinding.is_cut(query) else [asked]:
                    self._keep(constraint, self._refused(text, batch, fixed))
                return
            rows = self._solutions(text, list(asked), fixed)
            self._keep(constraint, rows)
            if len(rows) >= MAX_RESULTS:
                raise Unchecked(f"its query stopped at the limit of {MAX_RESULTS:,} rows")
            if (lenient := prebinding.with_errors_true(text)) != text:
                self._note_errors(constraint, self._solutions(lenient, list(asked), fixed), rows)

    def _note_errors(self, constraint: Constraint, lenient: list[_Row], rows: list[_Row]) -> None:
        """Notes the nodes that pass only because a condition could not be worked out."""
        failed = {row["this"] for row in rows}
        if nodes := list(dict.fromkeys(row["this"] for row in lenient if row["this"] not in failed)):
            named = (self._shapes.title(node) for node in nodes if isinstance(node, ox.NamedNode))
            example = "".join(f", such as {name}" for name in islice(sorted(named), 1))
            reason = f"its filter is an error on {counted(len(nodes), 'focus node')}{example}"
            self._in_doubt |= {(constraint, node): reason for node in nodes}

    @contextmanager
    def _running(self, constraint: Constraint) -> Iterator[None]:
        """Nothing interrupts the engine, so the alarm ends this process. The file tells its parent why."""
        marker = self._folder / RUNNING_FILE
        marker.write_text(str(constraint.position))
        try:
            yield
        except Unchecked as reason:
            self._shapes.give_up(constraint, reason)
        except (SyntaxError, RuntimeError, ValueError) as error:
            self._shapes.give_up(constraint, f"its query failed: {one_line(str(error), 200).rstrip('.')}")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            marker.unlink()

    def _text_of(self, constraint: Constraint) -> str:
        shapes, node = self._shapes, constraint.query
        assert node
        if constraint.position in self._task.too_costly:
            raise Unchecked(self._task.too_costly[constraint.position])
        takes_ask = constraint.value == constraint.component
        texts = shapes.texts(node, "select") or (shapes.texts(node, "ask") if takes_ask else [])
        if len(texts) != 1:
            raise Unchecked("it needs one sh:select, or a validator with one sh:select or sh:ask")
        paths = [
            Edit(token.start, token.end, f" {constraint.shape.path} ")
            for token in tokens(texts[0])
            if token.kind is Kind.VARIABLE and token.text[1:] == "PATH" and constraint.shape.path
        ]
        text = with_declarations(edited(texts[0], paths), self._prefixes_of(node), " ")
        if prebinding.tree_of(text).name not in ("SELECT", "ASK" if takes_ask else ""):
            raise Unchecked("its query is no SELECT")
        return text

    def _prefixes_of(self, node: NativeTerm) -> Prefixes:
        """Those of its sh:prefixes, over those of any sh:declare and the file, which many shapes rely on."""
        shapes = self._shapes
        holders = closure(shapes.values(node, "prefixes"), lambda one: shapes.triples.objects(one, _IMPORTS))
        declared = {
            name: namespace
            for holder in (*shapes.triples.links(sh("declare")), *holders)
            for one in shapes.values(holder, "declare")
            for name, namespace in zip(
                shapes.texts(one, "prefix"), shapes.texts(one, "namespace"), strict=False
            )
        }
        return Prefixes(shapes.prefixes.namespaces | declared)

    def _solutions(self, text: str, nodes: list[NativeTerm], fixed: _Row) -> list[_Row]:
        query = prebinding.tree_of(text)
        if not prebinding.is_cut(query) and (not query.projection or "this" in prebinding.projected(query)):
            return self._rows(text, {"this": nodes} | {name: [term] for name, term in fixed.items()})
        each = ({name: [term] for name, term in (fixed | {"this": node}).items()} for node in nodes)
        return [row | {"this": bound["this"][0]} for bound in each for row in self._rows(text, bound)]

    def _refused(self, text: str, asked: _Asked, fixed: _Row) -> list[_Row]:
        """The values for which an ASK is false."""
        pairs = [(focus, value) for focus, values in asked.items() for value in values]
        bound = {"this": list(asked), "value": [value for _, value in pairs]}
        rows = self._rows(text, bound | {name: [term] for name, term in fixed.items()}, pairs)
        passed = {(row["this"], row["value"]) for row in rows}
        return [{"this": focus, "value": value} for focus, value in pairs if (focus, value) not in passed]

    def _rows(
        self, text: str, bound: dict[str, list[NativeTerm]] | None, pairs: Sequence[Sequence[NativeTerm]] = ()
    ) -> list[_Row]:
        def pattern_for(names: set[str]) -> str:
            assert bound
            paired = ["this", "value"] if pairs and {"this", "value"} <= names else []
            alone = (name for name in bound if name in names and name not in paired)
            patterns = [self._pattern([name], [(term,) for term in bound[name]]) for name in alone]
            return " ".join([self._pattern(paired, pairs), *patterns] if paired else patterns)

        store = self._store
        if not signal.getitimer(signal.ITIMER_REAL)[0]:
            signal.setitimer(signal.ITIMER_REAL, self._task.seconds)
        text = prebinding.with_bindings(text, pattern_for) if bound else text
        solutions = evaluate(store, text, self._spellings)
        assert isinstance(solutions, ox.QuerySolutions)
        names, most = [one.value for one in solutions.variables], MAX_RESULTS if bound and not pairs else None
        return [
            {name: _as_written(term) for name, term in zip(names, row, strict=True) if term is not None}
            for row in islice(solutions, most)
        ]

    def _pattern(self, names: list[str], rows: Iterable[Sequence[NativeTerm]]) -> str:
        """A pattern that gives these rows. Unlike VALUES, it can give the data's blank nodes."""
        distinct = tuple(dict.fromkeys(map(tuple, rows)))
        key = (*names, distinct)
        if key not in self._patterns:
            graph = ox.NamedNode(f"{_OURS}{len(self._patterns)}")
            columns = [ox.NamedNode(f"{graph.value}:{place}") for place in range(len(names))]
            for row in distinct:
                # With a constant subject, the engine starts its joins at this pattern.
                subject = graph if len(names) == 1 else ox.BlankNode()
                quads = (
                    ox.Quad(subject, column, term, graph) for column, term in zip(columns, row, strict=True)
                )
                self._store.extend(with_marks(quads, self._spellings))
            links = " ; ".join(f"{column} ?{name}" for column, name in zip(columns, names, strict=True))
            self._patterns[key] = f"GRAPH {graph} {{ {graph if len(names) == 1 else '[]'} {links} }}"
        return self._patterns[key]

    @cached_property
    def _store(self) -> ox.Store:
        store, listed = ox.Store(), self._shapes.listed
        store.bulk_extend(with_marks(self._data.quads(), self._spellings))
        store.extend(ox.Quad(*triple) for triple in listed if triple.predicate == SUBCLASS)
        quads = (ox.Quad(t.subject, t.predicate, t.object, _SHAPES_GRAPH) for t in listed)
        store.extend(with_marks(quads, self._spellings))
        return store

    @cached_property
    def _joins(self) -> Joins:
        return Joins(self._store)

    def _keep(self, constraint: Constraint, rows: list[_Row]) -> None:
        shapes, shape = self._shapes, constraint.shape
        assert constraint.query
        if any(row.get("failure") == TRUE for row in rows):
            raise Unchecked("its query reported a failure")
        templates = shapes.values(constraint.query, "message") or shapes.values(
            constraint.component, "message"
        )
        for row in rows:
            focus, path = row["this"], row.get("path")
            value = row.get("value", None if shape.path else focus)
            messages = [row["message"]] if "message" in row else templates
            predicate = path if isinstance(path, ox.NamedNode) else None
            found = Found(constraint, focus, value, predicate, messages, constraint.arguments | row)
            self._found.setdefault((constraint, focus), []).append(found)


def _as_written(term: NativeTerm) -> NativeTerm:
    if isinstance(term, ox.Literal) and (term.language or "").startswith(MARK):
        return ox.Literal(term.value, datatype=ox.NamedNode(written({}, term).datatype))
    return term
