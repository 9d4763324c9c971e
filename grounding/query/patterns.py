"""The graph patterns that bind a selection's refs: a tree of paths, each joined as by LEFT JOIN."""

from collections.abc import Iterable, Sequence

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.text import unused_name
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabularies import STRUCTURE
from triplescope.grounding.query.fields import UNTYPED, Field, Kind
from triplescope.grounding.query.layout import WIDTH
from triplescope.grounding.query.links import SUBCLASS, is_one_triple, link_pattern
from triplescope.grounding.query.selection import ANY_LANGUAGE, Ref, Step
from triplescope.grounding.query.view import Table, View
from triplescope.grounding.sparql.writer import QueryWriter, membership

_LISTED_CLASSES = 12


def block(head: str, lines: Sequence[str], tail: str = "") -> list[str]:
    """Lines in braces."""
    opening = f"{head} {{".lstrip()
    lines = [part for line in lines for part in line.split("\n")]
    if len(lines) == 1 and len(opening) + len(lines[0]) < WIDTH:
        return [f"{opening} {lines[0]} }}{tail}"]
    return [opening, *(f"  {line}" for line in lines), f"}}{tail}"]


class Writer(QueryWriter):
    """What all parts of one query share. No variable is used for two things."""

    def __init__(self, view: View) -> None:
        super().__init__(view.graph.summary, view.graph.prefixes)
        self.view = view
        self.is_remote = view.graph.source.is_remote
        self.runs_as_sql = self.summary.runs_as_sql is True
        self.sorted_texts: set[str] = set()
        """The properties whose values were put in a dictionary's order."""
        self._taken: set[str] = set()

    def variable(self, noun: str) -> str:
        parts = words(noun)[:8] or ["value"]
        if parts[0] == "has" and len(parts) > 1:
            del parts[0]
        name = unused_name(parts[0] + "".join(part.capitalize() for part in parts[1:]), self._taken)
        self._taken.add(name)
        return f"?{name}"

    def instances(self, variable: str, table: Table) -> list[str]:
        """Patterns that bind the variable to a table's instances. They may give one more than once."""
        if table.marker:
            ends = (variable, self.iri(table.marker.iri), "[]")
            return [
                f"{' '.join(reversed(ends) if table.marker.is_inverse else ends)} .",
                f"FILTER(!isLiteral({variable}) && NOT EXISTS {{ {variable} {self.is_a} [] }})",
            ]
        if UNTYPED in table.members:
            return [f"{variable} {self.variable('any property')} [] ."]
        if len(table.members) > _LISTED_CLASSES and table.iri and self.view.is_exact:
            return [f"{variable} {self.is_within} {self.iri(table.iri)} ."]
        kind = self.variable(f"{variable} class")
        lines = membership(variable, sorted(table.members), self.is_a, self.iri, kind)
        # Virtuoso's DISTINCT misses repeated rows that have a NULL.
        if self.runs_as_sql and len(table.members) > 1:
            return block("", block(f"SELECT DISTINCT {variable} WHERE", lines))
        return lines

    def is_instance(self, variable: str, table: Table) -> str:
        if UNTYPED in table.members:
            return f"!isLiteral({variable})"
        if table.marker or len(table.members) == 1:
            return f"EXISTS {{ {' '.join(self.instances(variable, table))} }}"
        kind, classes = self.variable(f"{variable} class"), ", ".join(map(self.iri, sorted(table.members)))
        return f"EXISTS {{ {variable} {self.is_a} {kind} FILTER({kind} IN ({classes})) }}"


def with_ancestors(refs: Iterable[Ref]) -> dict[Ref, None]:
    """As an ordered set, so that a query is written alike each time."""
    return dict.fromkeys(node for ref in refs for node in ref.lineage)


def takes_one_name(step: Step) -> bool:
    return step.field.is_name and step.language != ANY_LANGUAGE


def may_be_several(step: Step) -> bool:
    return bool(step.repeat) or (step.field.facts.is_many and not takes_one_name(step))


def _is_stated_once(node: Ref) -> bool:
    if node.field:
        return bool(node.field.iri) and is_one_triple(node.start.view, node.field)
    return len(node.start.members) == 1 and bool(node.start.iri)


class Patterns:
    def __init__(
        self, writer: Writer, used: Iterable[Ref], required: Iterable[Ref], outer: "Patterns | None" = None
    ) -> None:
        """`required` refs are never NULL. With `outer`, this is what stands within an EXISTS in it."""
        self._writer, self._view, self._outer = writer, writer.view, outer
        used = list(used)
        self.nodes = with_ancestors(used)
        self.listed: set[Ref] = set()
        """The refs that a VALUES clause binds."""
        self.fixed: set[Ref] = set()
        """Those of them that it gives one value."""
        self._required = set(with_ancestors(required))
        self._variables: dict[tuple[Ref, str], str] = {}
        parents = [node.parent for node in self.nodes if node.steps]
        # A node that is only on the way to another makes no row by itself.
        self._stops = {*used, *(node for node in parents if parents.count(node) > 1 or not node.steps)}

    def is_outer(self, ref: Ref) -> bool:
        return self._outer is not None and (ref in self._outer.nodes or self._outer.is_outer(ref))

    def variable(self, ref: Ref, part: str = "") -> str:
        """With `part`, of something that belongs to the ref, such as its property."""
        if self._outer and self.is_outer(ref):
            return self._outer.variable(ref, part)
        if (ref, part) not in self._variables:
            self._variables[ref, part] = self._writer.variable(part or self._noun(ref))
        return self._variables[ref, part]

    def call(self, ref: Ref, noun: str) -> None:
        """Name a ref's variable."""
        if (ref, "") not in self._variables:
            self._variables[ref, ""] = self._writer.variable(noun)

    def _noun(self, ref: Ref) -> str:
        if not ref.steps:
            # That table is Thing2 only to tell it from a class of the graph.
            return "thing" if ref.start == self._view.everything else ref.start.name
        step = ref.steps[-1]
        if step.field.is_name or step.field.name == "name":
            return f"{self.variable(ref.parent)} {step.field.name} {step.language}"
        return ref.table.name if step.table or step.field.is_inverse else step.field.name

    def is_certain(self, ref: Ref) -> bool:
        if self._outer and self.is_outer(ref):
            return self._outer.is_certain(ref)
        if not ref.steps or ref in self._required:
            return True
        step = ref.steps[-1]
        if len(ref.steps) > 1 or step.table or step.language not in ("", ANY_LANGUAGE):
            return False
        if UNTYPED in ref.start.members:
            return self._view.is_typing(step.field) and not self._outer
        is_everywhere = step.field.facts.coverage == 1 and step.field in ref.start.fields.values()
        return self._view.is_exact and is_everywhere and not ref.start.marker

    def is_single(self, ref: Ref) -> bool:
        """Whether it is sure to have one value at most for each value of its parent."""
        step = ref.steps[-1]
        if takes_one_name(step):
            return True
        return not may_be_several(step) and self._is_well_known(ref.parent)

    def _is_well_known(self, ref: Ref) -> bool:
        """Whether the summary has counted every thing that the ref can be."""
        return self._view.is_exact and ref.is_thing and UNTYPED not in ref.table.members

    def determines(self, known: Iterable[Ref], refs: Iterable[Ref]) -> bool:
        """Whether rows that agree on `known` agree on `refs`, and on all that is on the way to them."""
        settled = {*known, *self.fixed}
        for node in with_ancestors(refs):
            if node.steps and node.parent in settled and self.is_single(node):
                settled.add(node)
            if node not in settled:
                return False
        return True

    def gives_each_once(self, refs: Iterable[Ref]) -> bool:
        """Whether the patterns for these refs give each combination of their variables once."""
        if not self._view.is_exact or len(self._view.graph.summary.typing) > 1:
            return False
        return all(map(_is_stated_once, with_ancestors(refs)))

    def lines(self, refs: Iterable[Ref]) -> list[str]:
        nodes = [node for node in with_ancestors(refs) if not self.is_outer(node)]
        joined: list[str] = []
        optional: list[str] = []
        for node in nodes:
            if not node.steps or self.is_outer(node.parent):
                if node.steps and node not in self._required:
                    optional += block("OPTIONAL", self._group(node, nodes))
                else:
                    self._add(node, nodes, joined, optional)
        return joined + optional

    def _group(self, node: Ref, nodes: list[Ref]) -> list[str]:
        joined: list[str] = []
        optional: list[str] = []
        self._add(node, nodes, joined, optional)
        return joined + optional

    def _add(self, node: Ref, nodes: list[Ref], joined: list[str], optional: list[str]) -> None:
        children = [child for child in nodes if child.steps and child.parent == node]
        if node.steps:
            joined += self._step(node)
        elif UNTYPED not in node.start.members or not (
            node in self.listed or any(map(self.is_certain, children))
        ):
            joined += self._writer.instances(self.variable(node), node.start)
        for child in children:
            # A node on the way is optional if the end is, even where every thing has the link.
            is_sure = child in self._required or (self.is_certain(child) and child in self._stops)
            if is_sure or node not in self._stops:
                self._add(child, nodes, joined, optional)
            else:
                optional += block("OPTIONAL", self._group(child, nodes))

    def _step(self, ref: Ref) -> list[str]:
        step, variable = ref.steps[-1], self.variable(ref)
        lines = [self._triple(ref, variable)]
        # A link that a join follows backwards may come from any class.
        are_targets_known = self._is_well_known(ref.parent) and not step.field.is_inverse
        if step.table and not (are_targets_known and step.field.targets <= step.table.members):
            if len(step.table.members) == 1 and step.table.iri:
                lines += self._writer.instances(variable, step.table)
            else:
                lines.append(f"FILTER({self._writer.is_instance(variable, step.table)})")
        if step.language not in ("", ANY_LANGUAGE):
            lines.append(f"FILTER(LANGMATCHES(LANG({variable}), {quoted(step.language)}))")
        if self._leads_to_parents(ref):
            lines.append(f"FILTER(!isBlank({variable}))")
        return lines + self._best_only(ref)

    def _leads_to_parents(self, ref: Ref) -> bool:
        """Where restrictions are fields of their own, they are not also shown as nameless parents."""
        if not (self._view.probed.restrictions and ref.field == Field(SUBCLASS)):
            return False
        return not any(
            node.field and node.parent == ref and node.field.iri in STRUCTURE for node in self.nodes
        )

    def _triple(self, ref: Ref, end: str) -> str:
        step, start = ref.steps[-1], self.variable(ref.parent)
        if not is_one_triple(self._view, step.field):
            if step.repeat:
                means = "OWL restrictions" if step.field.is_restriction else "containers or lists"
                raise BadInput(
                    f"{ref} is stated by {means}, which SPARQL cannot follow to any depth. "
                    "Write the link once for each level."
                )
            return link_pattern(self._view, start, step.field, end, self._writer.iri)
        if not step.field.iri:
            link = self.variable(ref, "property")
        elif self._view.is_typing(step.field):
            link = self._writer.predicate(step.field.iri)
        else:
            link = self._writer.iri(step.field.iri)
        link += step.repeat
        return f"{end} {link} {start} ." if step.field.is_inverse else f"{start} {link} {end} ."

    def _best_only(self, ref: Ref) -> list[str]:
        """A filter that keeps a thing's one name, or its text in one language."""
        step, facts = ref.steps[-1], ref.steps[-1].field.facts
        if step.language == ANY_LANGUAGE or step.field.kind is Kind.LINK:
            return []
        if not facts.is_many and self._is_well_known(ref.parent):
            return []
        has_choice = len(facts.languages) > 1 or (facts.languages and not self._view.is_exact)
        if not (step.field.is_name or (has_choice and not step.language)):
            return []
        variable, other = self.variable(ref), self.variable(ref, "better")
        test = f"{self._preference(step, other)} < {self._preference(step, variable)}"
        if step.language:
            test = f"LANGMATCHES(LANG({other}), {quoted(step.language)}) && {test}"
        return block("FILTER NOT EXISTS", [self._triple(ref, other), f"FILTER({test})"])

    def _preference(self, step: Step, variable: str) -> str:
        """A text that is least for the best value: its tag or a mark in its place, a comma, and the name."""
        tags = step.field.facts.languages
        parts = []
        if len(tags) > 1 or (tags and not self._view.is_exact):
            rank = f"LANG({variable})"
            for tag, mark in reversed(self._marks(tags)):
                rank = f'IF(LANGMATCHES(LANG({variable}), "{tag}"), "{mark}", {rank})'
            parts += [rank, '","']
        if step.field.is_name:
            parts.append(f"STR({variable})")
        return f"CONCAT({', '.join(parts)})" if parts[1:] else parts[0]

    def _marks(self, tags: frozenset[str]) -> list[tuple[str, str]]:
        """The reader's languages in their order. “!” sorts before the comma of a text with no tag."""
        reader = self._view.graph.languages
        wanted = [tag for tag in reader.tags if "-" in tag and tag in tags] + list(reader.ranges)
        present = {*tags, *(tag.partition("-")[0] for tag in tags)}
        if not self._view.is_exact:
            present |= {*wanted[:1]} if self._view.graph.summary.basis == "exact" else {*wanted}
        return [
            (tag, f"!{place}" if "" in wanted[place:] else str(place))
            for place, tag in enumerate(wanted)
            if tag and tag in present
        ]
