"""A Mermaid class diagram."""

import re

from grounding.figures import show_count
from grounding.schema.describe import cardinality
from grounding.schema.exports.names import Names
from grounding.schema.links import links_of
from grounding.schema.model import Summary
from grounding.text import local_name

# Mermaid refuses to draw more than 500 edges, and far fewer can be read.
MAX_CLASSES = 60
MAX_EDGES = 300


def write(summary: Summary, name: str) -> str:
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
    """Mermaid has no escape that works everywhere, and reads much punctuation, and this word, as syntax."""
    return re.sub(r"direction\s", "direction_", " ".join(re.findall(r"[\w.'-]+", text))[:60]) or "unnamed"
