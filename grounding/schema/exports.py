"""Writes a schema summary as text, JSON, VoID, SHACL, ShEx or Mermaid."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from triplescope.grounding.common.text import Basis, local_name, one_line, show_count, show_share, unused_name
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import ClassSummary, Named, PropertyUse, Summary, Target
from triplescope.grounding.model.terms import iri, quoted, to_ntriples
from triplescope.grounding.model.vocabulary import DCTERMS, RDF_TYPE, RDFS, STANDARD_PREFIXES, VOID
from triplescope.grounding.schema import describe, overview
from triplescope.grounding.schema.describe import cardinality
from triplescope.grounding.schema.hierarchy import class_tree
from triplescope.grounding.schema.links import Link, incoming_links, links_of


class Names:
    def __init__(self, summary: Summary) -> None:
        self._prefixes = Prefixes(summary.prefixes)
        self._used: set[str] = set()
        self._identifiers: dict[str, str] = {}
        self._taken: set[str] = set()
        self._notes = summary.notes

    def __call__(self, value: str) -> str:
        written = self._prefixes.write(iri(value))
        if not written.startswith("<"):
            self._used.add(written.partition(":")[0])
        return written

    def identifier(self, value: str) -> str:
        """Letters and digits that stand for this IRI and no other."""
        if value not in self._identifiers:
            stem = re.sub(r"[^A-Za-z0-9]+", "_", local_name(value)).strip("_")[:60]
            name = unused_name(stem if stem[:1].isalpha() else f"C{stem}", self._taken, "_")
            self._identifiers[value] = name
            self._taken.add(name)
        return self._identifiers[value]

    def document(self, blocks: list[str], declaration: str) -> str:
        """Joins the blocks under the notes and the prefixes used. `declaration` formats a prefix line."""
        notes = [f"# {one_line(note, 400)}" for note in self._notes]
        lines = [declaration.format(name, self._prefixes.namespaces[name]) for name in sorted(self._used)]
        return "\n\n".join(filter(None, ["\n".join([*notes, *lines]), *blocks])) + "\n"


# VoID, with partitions and a linkset for each link between two classes.
#
# VoID cannot say that a figure is a lower bound, so such figures are left out.


def as_void(summary: Summary, name: str) -> str:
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


_SH = STANDARD_PREFIXES["sh"]


def as_shacl(summary: Summary, name: str) -> str:
    shapes = _Shapes(summary)
    return shapes.names.document([shapes.node(entry) for entry in summary.classes], "@prefix {}: <{}> .")


class _Shapes:
    def __init__(self, summary: Summary) -> None:
        self.names = Names(summary)
        self._summary = summary
        self._by_rdf_type = summary.typing == (RDF_TYPE,)
        self._families = summary.families() if self._by_rdf_type else {}
        self._entries = {entry.iri: entry for entry in summary.classes}

    def _sh(self, term: str) -> str:
        return self.names(_SH + term)

    def node(self, entry: ClassSummary) -> str:
        sh = self._sh
        # sh:targetClass also selects the instances of subclasses, so the shape must fit those too.
        family = [self._entries[key] for key in self._families.get(entry.iri, [entry.iri])]
        uses: defaultdict[str, list[PropertyUse]] = defaultdict(list)
        for use in (use for member in family for use in member.properties or ()):
            uses[use.iri].append(use)
        if self._by_rdf_type:
            target = f"{sh('targetClass')} {self.names(entry.iri)}"
        else:
            query = f"SELECT ?this WHERE {{ ?this {self._summary.is_a} {to_ntriples(iri(entry.iri))} }}"
            target = f"{sh('target')} [ a {sh('SPARQLTarget')} ; {sh('select')} {quoted(query)} ]"
        lines = [f"<urn:shape:{self.names.identifier(entry.iri)}> a {sh('NodeShape')}", target]
        if entry.label:
            lines.append(f"{self.names(RDFS + 'label')} {quoted(entry.label)}")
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
            if len(uses) == len(family) and all(use.min_count for use in uses):
                parts.append(f"{sh('minCount')} 1")
            if max(use.most for use in uses) == 1:
                parts.append(f"{sh('maxCount')} 1")
        return f"{sh('property')} [ {' ; '.join(parts)} ]"

    def _option(self, target: Target) -> str:
        sh = self._sh
        if target.kind == "datatype":
            return f"{sh('datatype')} {self.names(target.iri)}"
        if target.kind == "class" and self._by_rdf_type:
            return f"{sh('class')} {self.names(target.iri)}"
        kind = {"class": "BlankNodeOrIRI", "iri": "IRI", "blank": "BlankNode"}.get(target.kind)
        return f"{sh('nodeKind')} {sh(kind)}" if kind else ""


def as_shex(summary: Summary, name: str) -> str:
    names = Names(summary)
    listed = {entry.iri for entry in summary.classes}

    def label(iri: str) -> str:
        return f"<urn:shape:{names.identifier(iri)}>"

    def option(target: Target) -> str:
        if target.kind == "datatype":
            return names(target.iri)
        if target.iri in listed:
            return f"@{label(target.iri)}"
        return {"iri": "IRI", "blank": "BNODE", "class": "NONLITERAL"}.get(target.kind, ".")

    def constraint(use: PropertyUse) -> str:
        options = dict.fromkeys(map(option, use.targets))
        value = "." if "." in options or not options else " OR ".join(options)
        bounds = (use.min_count > 0, use.most == 1) if use.basis == "exact" else (False, False)
        mark = {(True, True): "", (True, False): " +", (False, True): " ?", (False, False): " *"}[bounds]
        return f"  {names(use.iri)} {value}{mark} ;  # {show_share(use.coverage, use.basis)}"

    def shape(entry: ClassSummary) -> str:
        typing, mark = list(map(names, summary.typing)), " ?" if len(summary.typing) > 1 else ""
        lines = [
            (
                f"{label(entry.iri)} EXTRA {' '.join(typing)} {{  # "
                f"{show_count(entry.count, entry.basis)} instances"
            )
        ]
        lines += (f"  {predicate} [ {names(entry.iri)} ]{mark} ;" for predicate in typing)
        return "\n".join([*lines, *map(constraint, entry.properties or ()), "}"])

    return names.document(list(map(shape, summary.classes)), "PREFIX {}: <{}>")


# Mermaid refuses to draw more than 500 edges, and far fewer can be read.
MAX_CLASSES = 60
MAX_EDGES = 300


def as_mermaid(summary: Summary, name: str) -> str:
    names = Names(summary)
    classes = summary.classes[:MAX_CLASSES]
    drawn = {entry.iri for entry in classes}

    def node(iri: str) -> str:
        return f"c_{names.identifier(iri)}"  # A bare name may be one of Mermaid's keywords.

    lines = ["classDiagram", "direction LR"]
    for entry in classes:
        title = f"{_plain(entry.label or local_name(entry.iri))} · {show_count(entry.count, entry.basis)}"
        lines.append(f'class {node(entry.iri)}["{title}"]')
        for use in entry.properties or ():
            if datatypes := [_plain(local_name(t.iri)) for t in use.targets if t.kind == "datatype"]:
                member = (
                    f"{_plain(local_name(use.iri))} · {' or '.join(datatypes)} {cardinality(use).lstrip('~')}"
                )
                lines.append(f"{node(entry.iri)} : {member}".rstrip())
        lines += (f"{node(parent)} <|-- {node(entry.iri)}" for parent in entry.parents if parent in drawn)
    links = [link for link in links_of(summary) if link.source.iri in drawn and link.target in drawn]
    links.sort(key=lambda link: -link.triples)
    lines += (
        f"{node(link.source.iri)} --> {node(link.target)} : {_plain(local_name(link.property))}"
        for link in links[:MAX_EDGES]
    )
    if len(summary.classes) > MAX_CLASSES or len(links) > MAX_EDGES:
        lines.append(
            f'note "The {len(classes)} largest of {len(summary.classes):,} classes, '
            f'and up to {MAX_EDGES} links"'
        )
    return "\n    ".join(lines) + "\n"


def _plain(text: str) -> str:
    """Text that is safe in Mermaid, which has no general escape and reads "direction" as a keyword."""
    return re.sub(r"direction\s", "direction_", " ".join(re.findall(r"[\w.'-]+", text))[:60]) or "unnamed"


_GRAPHS = 4
_ROOTS = 5
_INCOMING = 8


def as_text(summary: Summary, name: str, findings: Sequence[Mapping[str, str]] | None = None) -> str:
    """`findings` are an audit's, each with a `severity`, a `code` and a `message`; None if there was none."""
    if not summary.properties:
        return "0 triples\n"
    prefixes = Prefixes(summary.prefixes)
    lines = list(_overview(summary, prefixes))
    incoming, labels = incoming_links(summary), summary.labels()
    data, machinery = overview.by_role(summary)
    lines += _top_of_hierarchy(summary, prefixes)
    for entry in (*data, *overview.untyped_data(summary), *machinery):
        lines += ["", *_class(entry, incoming.get(entry.iri, []), prefixes, labels)]
    shown = {use.iri for entry in (*summary.classes, *summary.untyped) for use in entry.properties or ()}
    if others := [entry for entry in summary.properties if entry.iri not in (*shown, *summary.typing)]:
        lines += ["", "Other properties"]
        lines += (
            f"  {describe.term_name(entry.iri, prefixes, labels)}  {show_count(entry.count, entry.basis)}"
            for entry in others
        )
    if summary.source_links:
        lines += ["", "Links between sources"]
        lines += (f"  {describe.in_words(link, prefixes)}" for link in summary.source_links)
    if findings:
        lines += ["", "Findings", *("  {severity}: {message} [{code}]".format_map(one) for one in findings)]
    terms = (*summary.classes, *summary.properties)
    used = sorted({parts[0] for entry in terms if (parts := prefixes.split(entry.iri))})
    lines += ["", *(f"PREFIX {prefix}: <{prefixes.namespaces[prefix]}>" for prefix in used)]
    return "".join(one_line(line, 600) + "\n" for line in lines)


def _overview(summary: Summary, prefixes: Prefixes) -> Iterator[str]:
    about = overview.about_of(summary)
    yield from filter(None, (overview.title_of(summary), about and about.description))
    yield f"{describe.headline(summary)}, {show_count(summary.triples, summary.basis)} triples"
    yield from (f"{caption}: {text}" for caption, text in overview.facts_of(summary).items())
    yield from summary.notes
    if summary.typing != (RDF_TYPE,):
        yield f"Typed by {', '.join(map(prefixes.shorten, summary.typing))}"
    if in_use := [iri for iri in summary.naming if any(entry.iri == iri for entry in summary.properties)]:
        yield f"Named by {', '.join(map(prefixes.shorten, in_use))}"
    largest = sorted(summary.graphs, key=lambda graph: -(graph.triples or 0))
    for graph in largest[:_GRAPHS]:
        yield f"Graph <{graph.iri}>{'' if graph.triples is None else f'  {graph.triples:,}'}"
    if len(largest) > _GRAPHS:
        yield f"and {len(largest) - _GRAPHS:,} more of {len(largest):,} named graphs; --json lists them"


def _top_of_hierarchy(summary: Summary, prefixes: Prefixes) -> Iterator[str]:
    tree, labels = class_tree(summary), summary.labels()
    if tree.nodes:
        yield from ("", f"Hierarchy of {len(tree.nodes):,} classes, from its top")
    for root in tree.roots[:_ROOTS]:
        label = f" ({one_line(labels[root], 80)})" if labels.get(root) else ""
        cycle = ", on a cycle" if tree.is_on_cycle(root) else ""
        yield f"  {prefixes.shorten(root)}{label}  {len(tree.below(root) - {root}):,} below{cycle}"
    if len(tree.roots) > _ROOTS:
        yield f"  and {len(tree.roots) - _ROOTS:,} more"


def _class(
    entry: ClassSummary, incoming: list[Link], prefixes: Prefixes, labels: dict[str, str]
) -> Iterator[str]:
    def name(iri: str) -> str:
        return describe.term_name(iri, prefixes, labels)

    label = f"  “{entry.label}”" if entry.label else ""
    yield f"{describe.class_name(entry, prefixes)}{label}  {show_count(entry.count, entry.basis)}"
    if entry.parents:
        yield f"  subclass of {', '.join(map(name, entry.parents))}"
    if entry.pattern:
        yield f"  IRIs like {describe.pattern_text(entry.pattern)}"
    if entry.error or entry.properties is None:
        yield f"  {entry.error or 'Its properties were not read.'}"
    width = max((len(name(use.iri)) for use in entry.properties or ()), default=0)
    for use in entry.properties or ():
        notes = (describe.language_names(use), use.values and describe.values_in_brief(use.values, prefixes))
        yield (
            f"  {name(use.iri):<{width}}  {show_share(use.coverage, use.basis):>5}"
            f"  → {describe.target_names(use.targets, prefixes, labels=labels)}  [{cardinality(use)}]"
            + "".join(f"  {note}" for note in notes if note)
        )
    for link in incoming[:_INCOMING]:
        source = name(link.source.iri) if link.source.iri else describe.class_name(link.source, prefixes)
        yield f"  ← {name(link.property)} from {source}  {show_count(link.triples, link.basis)}"
    if len(incoming) > _INCOMING:
        yield f"  ← and {len(incoming) - _INCOMING:,} more"


def as_json(summary: Summary, name: str, findings: Sequence[Mapping[str, str]] | None = None) -> str:
    labels, incoming = summary.labels(), incoming_links(summary)

    def label(iri: str) -> str:
        return labels.get(iri) or local_name(iri)

    def named(entry: Named) -> dict[str, Any]:
        return {field: getattr(entry, field) for field in Named.__struct_fields__} | {
            "label": label(entry.iri)
        }

    def used(use: PropertyUse) -> dict[str, Any]:
        return {
            "iri": use.iri,
            "label": label(use.iri),
            "coverage": use.coverage,
            "basis": use.basis,
            "min_count": use.min_count,
            "max_count": use.most,
            "targets": use.targets,
            "languages": use.languages,
            "values": use.values and msgspec.structs.asdict(use.values),
        }

    def profiled(entry: ClassSummary) -> dict[str, Any]:
        links = [
            {
                "property": link.property,
                "from": link.source.iri or None,
                "count": link.triples,
                "basis": link.basis,
            }
            for link in incoming.get(entry.iri, ())
        ]
        head = named(entry) if entry.iri else {"count": entry.count, "basis": entry.basis}
        return head | {
            "pattern": entry.pattern,
            "properties": list(map(used, entry.properties or ())),
            "incoming": links,
        }

    document = {
        "classes": list(map(profiled, summary.classes)),
        "properties": list(map(named, summary.properties)),
        "findings": findings or [],
        "audited": findings is not None,
        "about": (about := overview.about_of(summary)) and msgspec.structs.asdict(about),
        "vocabularies": overview.vocabularies_in(summary),
        "languages": overview.languages_in(summary),
        "untyped": list(map(profiled, summary.untyped)),
        "empty_classes": list(map(named, summary.empty_classes)),
        "graphs": [msgspec.structs.asdict(graph) for graph in summary.graphs],
        **{
            key: getattr(summary, key)
            for key in ("triples", "basis", "naming", "typing", "prefixes", "notes", "remarks")
        },
    }
    document["files"] = msgspec.structs.asdict(summary.file_account)
    if summary.source_links:
        document["links"] = list(map(msgspec.structs.asdict, summary.source_links))
    return json.dumps(msgspec.to_builtins(document)) + "\n"
