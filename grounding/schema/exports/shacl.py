"""SHACL shapes that the graph conforms to, but for its ill-formed literals. A sample gives no counts."""

from collections import defaultdict

from grounding.figures import show_count
from grounding.schema.exports.names import Names
from grounding.schema.links import subclasses, with_descendants
from grounding.schema.model import ClassSummary, PropertyUse, Summary, Target
from grounding.terms import iri, quoted, to_ntriples
from grounding.vocabulary import RDF_TYPE, RDFS, STANDARD_PREFIXES

_SH = STANDARD_PREFIXES["sh"]


def write(summary: Summary, name: str) -> str:
    shapes = _Shapes(summary)
    return shapes.names.document([shapes.node(entry) for entry in summary.classes], "@prefix {}: <{}> .")


class _Shapes:
    def __init__(self, summary: Summary) -> None:
        self.names = Names(summary)
        self._summary = summary
        self._by_rdf_type = summary.typing == (RDF_TYPE,)
        self._children = subclasses(summary) if self._by_rdf_type else {}

    def _sh(self, term: str) -> str:
        return self.names(_SH + term)

    def node(self, entry: ClassSummary) -> str:
        sh = self._sh
        # sh:targetClass also selects the instances of subclasses, so the shape must fit those too.
        family = [member for member in with_descendants(entry, self._children) if member.count]
        uses: defaultdict[str, list[PropertyUse]] = defaultdict(list)
        for use in (use for member in family for use in member.properties or ()):
            uses[use.iri].append(use)
        if self._by_rdf_type:
            target = f"{sh('targetClass')} {self.names(entry.iri)}"
        else:
            query = f"SELECT ?this WHERE {{ ?this {self._summary.is_a} {to_ntriples(iri(entry.iri))} }}"
            target = f"{sh('target')} [ a {sh('SPARQLTarget')} ; {sh('select')} {quoted(query)} ]"
        lines = [f"<urn:shape:{self.names.identifier(entry.iri)}> a {sh('NodeShape')}", target]
        lines += [f"{self.names(RDFS + 'label')} {quoted(entry.label)}"] if entry.label else []
        lines.append(
            f"{self.names(RDFS + 'comment')} {quoted(f'{show_count(entry.count, entry.basis)} instances')}"
        )
        lines += (self._property(found, family) for found in uses.values())
        return " ;\n    ".join(lines) + " ."

    def _property(self, uses: list[PropertyUse], family: list[ClassSummary]) -> str:
        sh = self._sh
        parts = [f"{sh('path')} {self.names(uses[0].iri)}"]
        options = list(dict.fromkeys(self._option(target) for use in uses for target in use.targets))
        if len(options) > 1 and all(options):
            parts.append(f"{sh('or')} ( {' '.join(f'[ {option} ]' for option in options)} )")
        elif all(options):
            parts += options
        if all(use.basis == "exact" for use in uses) and all(
            member.properties is not None for member in family
        ):
            fewest = min(use.min_count for use in uses) if len(uses) == len(family) else 0
            parts += [f"{sh('minCount')} 1"] if fewest else []
            parts += [f"{sh('maxCount')} 1"] if max(use.most for use in uses) == 1 else []
        return f"{sh('property')} [ {' ; '.join(parts)} ]"

    def _option(self, target: Target) -> str:
        sh = self._sh
        if target.kind == "datatype":
            return f"{sh('datatype')} {self.names(target.iri)}"
        if target.kind == "class" and self._by_rdf_type:
            return f"{sh('class')} {self.names(target.iri)}"
        kind = {"class": "BlankNodeOrIRI", "iri": "IRI", "blank": "BlankNode"}.get(target.kind)
        return f"{sh('nodeKind')} {sh(kind)}" if kind else ""
