"""VoID, with partitions and a linkset for each link between two classes.

VoID cannot say that a figure is a lower bound, so such figures are left out.
"""

from grounding.figures import Basis
from grounding.schema.exports.names import Names
from grounding.schema.links import links_of
from grounding.schema.model import ClassSummary, Summary
from grounding.terms import quoted
from grounding.vocabulary import DCTERMS, VOID


def write(summary: Summary, name: str) -> str:
    names = Names(summary)

    def void(term: str) -> str:
        return names(VOID + term)

    def figure(term: str, count: int, basis: Basis) -> list[str]:
        return [f"{void(term)} {count}"] if basis in ("exact", "declared") else []

    def partition(iri: str, counts: list[str]) -> str:
        inside = " ; ".join([f"{void('property')} {names(iri)}", *counts])
        return f"{void('propertyPartition')} [ {inside} ]"

    def node(iri: str) -> str:
        return f"_:{names.identifier(iri)}"

    def class_partition(entry: ClassSummary) -> str:
        lines = [f"{void('class')} {names(entry.iri)}", *figure("entities", entry.count, entry.basis)]
        for use in entry.properties or ():
            counts = figure("distinctSubjects", use.holders, use.basis)
            if values := use.values:
                counts += figure("triples", values.triples, values.basis)
                counts += figure("distinctObjects", values.distinct, values.basis)
            lines.append(partition(use.iri, counts))
        return _statement(node(entry.iri), [f"a {void('Dataset')}", *lines])

    listed = {entry.iri for entry in summary.classes}
    links = [link for link in links_of(summary) if link.source.iri and link.target in listed]
    whole: Basis = "partial" if summary.notes else summary.basis
    dataset = [
        f"a {void('Dataset')}",
        f"{names(DCTERMS + 'title')} {quoted(name)}",
        *figure("triples", summary.triples, summary.basis),
        *figure("classes", len(summary.classes), whole),
        *figure("properties", len(summary.properties), whole),
        *(f"{void('classPartition')} {node(entry.iri)}" for entry in summary.classes),
        *(partition(entry.iri, figure("triples", entry.count, entry.basis)) for entry in summary.properties),
        *(f"{void('subset')} _:link-{number}" for number in range(len(links))),
    ]
    blocks = [_statement("_:the-dataset", dataset), *map(class_partition, summary.classes)]
    for number, link in enumerate(links):
        lines = [
            f"a {void('Linkset')}",
            f"{void('subjectsTarget')} {node(link.source.iri)}",
            f"{void('linkPredicate')} {names(link.property)}",
            f"{void('objectsTarget')} {node(link.target)}",
            *figure("triples", link.triples, link.basis),
        ]
        blocks.append(_statement(f"_:link-{number}", lines))
    return names.document(blocks, "@prefix {}: <{}> .")


def _statement(subject: str, lines: list[str]) -> str:
    return f"{subject} " + " ;\n    ".join(lines) + " ."
