"""The columns that a class can have, and those that it starts with, from the summary alone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.grounding.graph import Graph
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.summary import ClassSummary, PropertyUse
from triplescope.grounding.model.terms import DATE_TYPES, is_writable_iri
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES
from triplescope.grounding.schema.describe import plain_name
from triplescope.grounding.schema.links import incoming_links, subclasses, with_descendants
from triplescope.grounding.tables.model import Column, Kind, Step

MAX_OFFERED = 500
_MAX_STEPS = 3
_FEW_VALUES = 12
_OFTEN = 0.25
_HIDDEN = frozenset({*known.STRUCTURE, *known.EDITORIAL})


def classes_for(graph: Graph, class_iri: str) -> list[ClassSummary]:
    """The class; or if it has no instance of its own, its subclasses that have."""
    summary = graph.summary
    if own := summary.class_named(class_iri):
        return [own]
    declared = next((entry for entry in summary.empty_classes if entry.iri == class_iri), None)
    family = with_descendants(declared, subclasses(summary)) if declared else []
    return [entry for entry in family if entry.count and is_writable_iri(entry.iri)]


class Columns:
    def __init__(self, graph: Graph, classes: Sequence[ClassSummary]) -> None:
        self._graph, self._summary, self._labels = graph, graph.summary, graph.summary.labels()
        self._classes = classes
        total, merged = max(sum(entry.count for entry in classes), 1), dict[str, PropertyUse]()
        for entry in classes:
            for use in self._uses(entry):
                first = merged.get(use.iri, replace(use, coverage=0))
                share = first.coverage + use.coverage * entry.count / total
                merged[use.iri] = replace(first, coverage=min(share, 1), most=max(first.most, use.most))
        self._own = sorted(merged.values(), key=lambda use: -round(use.coverage, 6))

    def main(self, most: int) -> tuple[tuple[Column, ...], int]:
        """Names first, then what most instances have and differ in. Also how many are left out."""
        naming = self._summary.naming
        name = min(
            (use for use in self._own if use.iri in naming and use.coverage >= _OFTEN),
            key=lambda use: (use.coverage < 0.5, naming.index(use.iri)),
            default=None,
        )
        ranked: list[tuple[tuple[object, ...], Column]] = []
        for use in self._own:
            for uses, column in self._spread(use):
                is_constant = bool((values := uses[-1].values) and values.distinct == 1 < values.triples)
                is_minor = use.iri in _HIDDEN or (use is not name and self._repeats(use, name))
                form = known.wikibase_predicate(use.iri)
                if not form or form.form != "claim" or not self._graph.uses(form.as_form("directClaim")):
                    rank = (
                        use is not name,
                        is_minor,
                        is_constant and len(uses) == 1,
                        -round(column.coverage, 1),
                    )
                    ranked.append((rank, column))
        columns = [column for _, column in sorted(ranked, key=lambda pair: pair[0])]
        return self.named_apart(columns[:most]), len(columns[most:])

    def offered(self) -> list[Column]:
        """Every path of up to three links that the summary knows, shortest first, named in full."""
        return list(islice(self._paths(), MAX_OFFERED))

    def written(self, text: str) -> Column:
        """From a column's name, or a path such as `ex:maker/^ex:employs`."""
        for column in (*self.main(MAX_OFFERED)[0], *self.offered()):
            if text.casefold() in (column.name.casefold(), variable_for(column.name).casefold()):
                return column
        steps = []
        for incoming, name in re.findall(r"(\^?)(<[^<>]*>|https?://\S+|[^/\s^]+)", text):
            iri = self._graph.prefixes.expand(name) or ""
            if not (is_writable_iri(iri) and (self._graph.uses(iri) or self._summary.lookups_only)):
                names = ", ".join(variable_for(column.name) for column in self.main(20)[0])
                raise BadInput(
                    f"“{one_line(text, 80)}” is no column, nor a path of the graph's properties. "
                    f"Write one such as ex:maker/^ex:employs, or one of: {names}."
                )
            steps.append(Step(iri, bool(incoming)))
        if not steps:
            raise BadInput("The column is empty. Give a property, or a path of them.")
        path = tuple(steps)
        return next((c for c in self._paths() if c.path == path), Column(self._name(path), path))

    def named_apart(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        """Each by its last link, unless another ends alike."""
        short = [self._name(column.path[-1:]) for column in columns]
        names = [
            s if short.count(s) == 1 else self._name(c.path) for s, c in zip(short, columns, strict=True)
        ]
        seen, found = Counter[str](), []
        for name, column in zip(names, columns, strict=True):
            seen[name] += 1
            found.append(replace(column, name=name if seen[name] == 1 else f"{name} {seen[name]}"))
        return tuple(found)

    def _uses(self, entry: ClassSummary | None) -> list[PropertyUse]:
        uses = entry.properties or () if entry else ()
        return [use for use in uses if use.targets and is_writable_iri(use.iri)]

    def _target(self, use: PropertyUse) -> ClassSummary | None:
        return self._summary.class_named(use.targets[0].iri) if use.targets[0].kind == "class" else None

    def _repeats(self, use: PropertyUse, name: PropertyUse | None) -> bool:
        """Whether it seems to be a second copy of the name."""
        return bool(name and use.values and use.values.example and use.values == name.values)

    def _spread(self, use: PropertyUse) -> Iterator[tuple[list[PropertyUse], Column]]:
        """A link's column; or several, if it leads to nodes that say nothing by their own name."""
        kinds = [t.iri for t in use.targets if t.iri in known.VALUE_KINDS]
        if len(kinds) > 1 and use.iri in known.NAME_NODES:
            yield from (([use], self._column([use], kind)) for kind in kinds)
            return
        target, values = self._target(use), use.values
        inner = self._uses(target)
        is_owned = bool(values and values.distinct == values.triples > 1) and not kinds
        names = [one.values for one in inner if one.iri in (*self._summary.naming, *known.NAME_NODES)]
        parts = [one for one in inner if one.iri not in (*self._summary.naming, *_HIDDEN)]
        is_nameless = all(counted and counted.distinct == 1 for counted in names)
        if is_owned and is_nameless and parts and target not in self._classes and use.iri not in _HIDDEN:
            yield from (([use, one], self._column([use, one])) for one in parts)
        else:
            yield [use], self._column([use])

    def _paths(self) -> Iterator[Column]:
        level = [[use] for use in self._own]
        for length in range(1, _MAX_STEPS + 1):
            for uses in level:
                yield self._column(uses)
                if len(kinds := [t.iri for t in uses[-1].targets if t.iri in known.VALUE_KINDS]) > 1:
                    yield from (self._column(uses, kind) for kind in kinds)
            if length == 1:
                yield from self._incoming()
            level = [[*uses, use] for uses in level for use in self._beyond(uses[-1])][:MAX_OFFERED]

    def _beyond(self, use: PropertyUse) -> list[PropertyUse]:
        entries = [self._summary.class_named(t.iri) for t in use.targets[:3] if t.kind == "class"]
        return list({one.iri: one for entry in entries[::-1] for one in self._uses(entry)}.values())

    def _incoming(self) -> Iterator[Column]:
        links = incoming_links(self._summary)
        names = dict.fromkeys(link.property for entry in self._classes for link in links[entry.iri])
        paths = ((Step(name, incoming=True),) for name in names if is_writable_iri(name))
        return (Column(self._name(path), path, "link") for path in paths)

    def _column(self, uses: Sequence[PropertyUse], class_iri: str = "") -> Column:
        last, coverage = uses[-1], 1.0
        for use in uses:
            coverage *= use.coverage
        path = (*(Step(use.iri) for use in uses[:-1]), Step(last.iri, class_iri=class_iri))
        usual = last.targets[0]
        kind: Kind = "link" if usual.kind != "datatype" else "text"
        kind = "number" if usual.iri in NUMERIC_TYPES else "date" if usual.iri in DATE_TYPES else kind
        is_many = kind in ("number", "date") and last.values and last.values.distinct > _FEW_VALUES
        return Column(
            self._name(path),
            path,
            kind,
            all(use.most == 1 and use.basis == "exact" for use in uses),
            coverage,
            tuple(last.languages),
            last.values.range if last.values and is_many else None,
        )

    def _name(self, path: Sequence[Step]) -> str:
        def name(step: Step) -> str:
            iri = step.class_iri or step.property
            return "← " * step.incoming + plain_name(iri, self._labels.get(iri, ""))

        return " › ".join(map(name, path))


def variable_for(name: str) -> str:
    """A column's name as a SPARQL variable, which is also its name in a file."""
    first, *rest = re.findall(r"[^\W_]+", name)[:8] or ["value"]
    return str(first).lower() + "".join(word.title() for word in rest)
