"""The `shacl` library, which is many times as fast as `core`, on the constraints that it gets right.

It misjudges long numbers, years, XPath's patterns, loops and SPARQL, and gives no nested causes.
"""

from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from importlib.util import find_spec

import pyoxigraph as ox

from triplescope.grounding.curation.validation import literals
from triplescope.grounding.curation.validation.data import Data, blank_nodes_in
from triplescope.grounding.curation.validation.shapes import (
    DRAFTED,
    RANGES,
    Constraint,
    Found,
    Shape,
    Shapes,
    above,
    below,
)
from triplescope.grounding.curation.validation.triples import SH, SUBCLASS, TYPE, sh
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, XSD
from triplescope.grounding.results.native import NativeTerm
from triplescope.grounding.sources.engine import regexes

_READ_RIGHTLY = {*NUMERIC_TYPES, XSD + "boolean", XSD + "date", XSD + "dateTime"}
_LONGEST_NUMBER = 17
_NOT_PASSED_ON = {sh(name) for name in ("target", "parameter", "rule", "js", "entailment")}


def share_of(shapes: Shapes, data: Data, *, only_drafted: bool) -> list[Constraint]:
    """The constraints for the library to run. There is none for some platforms, such as Linux on Arm."""
    if not find_spec("shacl"):
        return []
    wrong = {one for one in shapes.constraints if _is_misjudged(one, shapes, data)}
    wrong.update(below(_in_loops(shapes)))
    for shape in shapes.roots:
        classes = (term for kind, term in shape.targets if kind == "targetClass")
        if shape.selectors or any(_has_subclass_in_shapes(one, shapes, data) for one in classes):
            wrong.update(below(shape.constraints))
    barred = above(wrong)
    fit = [one for one in shapes.constraints if one not in barred]
    if only_drafted:
        drafted = above(one for one in fit if one.name in DRAFTED)
        fit = below(one for one in fit if one in drafted and one.name != "property")
    return [one for one in fit if one.name != "property"]


def _in_loops(shapes: Shapes) -> set[Constraint]:
    """Those that lead to a shape that names itself. The library takes such a shape as met the second time."""
    sorter = TopologicalSorter[Constraint | Shape]({one: one.nested for one in shapes.constraints})
    for one in shapes.constraints:
        sorter.add(one.shape, one)
    with suppress(CycleError):
        sorter.prepare()
    ending = set[Constraint | Shape]()
    while ready := sorter.get_ready():
        ending.update(ready)
        sorter.done(*ready)
    return {one for one in shapes.constraints if one not in ending}


def _has_subclass_in_shapes(top: NativeTerm, shapes: Shapes, data: Data) -> bool:
    parents = shapes.triples.links(SUBCLASS, backward=True)
    return bool(parents) and not parents.keys().isdisjoint(data.subclasses(top))


def _is_misjudged(constraint: Constraint, shapes: Shapes, data: Data) -> bool:
    name, value, shape = constraint.name, constraint.value, constraint.shape
    if constraint.is_broken or constraint.query or name.startswith("lessThan"):
        return True
    if name.startswith("qualified"):
        return len(constraint.nested) != 1
    if sum(one.name == name for one in shape.constraints) > 1 and name != "property":
        return True  # Its results would not say which of them they are from.
    if name == "class":
        return any(_has_subclass_in_shapes(one, shapes, data) for one in shapes.listed_in(value))
    if name == "datatype":
        datatypes = {
            one for one in (str(v)[1:-1] for v in shapes.listed_in(value)) if literals.has_rules(one)
        }
        return bool(datatypes) and (not datatypes <= _READ_RIGHTLY or data.has_long_numbers)
    if name in RANGES and isinstance(value, ox.Literal):
        is_short = value.datatype.value in NUMERIC_TYPES and len(value.value) <= _LONGEST_NUMBER
        return not is_short or data.has_long_numbers
    if name == "pattern" and isinstance(value, ox.Literal):
        text, flags = value.value, "".join(shapes.texts(shape.node, "flags"))
        is_plain = set(flags) <= set("ims") and regexes.translated(text, flags) == text
        return not (is_plain and regexes.runs_in_engine(text, flags))
    # It closes a property shape's focus node, not its values, and cannot allow a path that it is not given.
    return name == "closed" and (bool(shape.path) or any(one.is_broken for one in shape.constraints))


def run(shapes: Shapes, data: Data, share: list[Constraint], most: int) -> list[Found]:
    """Raises ValueError if the library refuses the input, and KeyError for a result that it cannot place."""
    import shacl

    needed = {*share, *(one for one in shapes.constraints if one.name == "property" and not one.is_broken)}
    triples = list(_given(shapes, needed))
    compiled = shacl.Shapes.from_text("".join(f"{triple} .\n" for triple in triples), "ntriples")
    results = compiled.validate_file(str(data.copy), max_results=most).results
    # It numbers blank nodes as it meets them: the shapes' first, and then the data's.
    blanks = list(dict.fromkeys(node for triple in triples for node in blank_nodes_in(triple)))
    if any("_:" in f"{result.focus_node}{result.value}" for result in results):
        blanks += data.blank_nodes

    def term(text: str) -> NativeTerm:
        if text.startswith("_:"):
            return blanks[int(text.rpartition("_b")[2])]
        quad: ox.Quad = next(ox.parse(f"<x:s> <x:p> {text} .", ox.RdfFormat.N_TRIPLES, lenient=True))
        return quad.object

    sources = {(one.shape.node, one.component): one for one in share}
    found = []
    for result in results:
        constraint = sources[term(result.source_shape or ""), ox.NamedNode(result.component_iri)]
        predicate = term(result.path) if result.path and constraint.name == "closed" else None
        value = term(result.value) if result.value else None
        found.append(Found(constraint, term(result.focus_node), value, predicate))
    return found


def _given(shapes: Shapes, needed: set[Constraint]) -> Iterator[ox.Triple]:
    """The shapes without the other constraints, and with their targets spelt out."""
    left_out = {shapes.listed[one.position] for one in shapes.constraints if one not in needed}
    for triple in shapes.listed:
        is_target = triple.predicate.value.startswith(SH + "target")
        if not (triple in left_out or is_target or triple.predicate in (*_NOT_PASSED_ON, TYPE)):
            yield triple
    for shape in shapes.roots:
        yield from (ox.Triple(shape.node, sh(kind), term) for kind, term in shape.targets)  # type: ignore[arg-type]
