"""What is worked on: a real graph or copies of it, with an earlier version, shapes and things to ask for."""

import json
import shutil
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

import pyoxigraph as ox

TYPE = ox.NamedNode("http://www.w3.org/1999/02/22-rdf-syntax-ns#type")
FILES = 200
_NAMES = 30
_NAMING = ("label", "Label", "name", "title")


class Sample(NamedTuple):
    folder: Path
    triples: int
    class_iri: str
    """The class with most instances."""
    property_iri: str
    """The property that they use most."""
    node: str
    """The node that most links lead to, other than a class."""
    names: list[str]

    @property
    def graph(self) -> Path:
        return self.folder / "graph.ttl"

    @property
    def old(self) -> Path:
        """The graph without one triple in a thousand."""
        return self.folder / "old.ttl"

    @property
    def parts(self) -> Path:
        """The graph as a folder of 200 files."""
        return self.folder / "parts"

    @property
    def shapes(self) -> Path:
        return self.folder / "shapes.ttl"


def sample_of(source: Path, copies: int, parent: Path) -> Sample:
    """Writes the sample's files, but for its shapes, unless an earlier run has."""
    folder = parent / f"{source.stem}-{source.stat().st_size}-{copies}"
    if not (record := folder / "sample.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        parser = ox.parse(path=source)
        triples = list(dict.fromkeys(quad.triple for quad in parser))
        sample = Sample(folder, 0, *_things_to_ask_for(triples))
        count = _write(sample, _copied(triples, copies), parser.prefixes)
        record.write_text(json.dumps([count, *sample[2:]]))
    return Sample(folder, *json.loads(record.read_text()))


def _things_to_ask_for(triples: list[ox.Triple]) -> tuple[str, str, str, list[str]]:
    typed = [t for t in triples if t.predicate == TYPE and isinstance(t.subject, ox.NamedNode)]
    commonest = Counter(t.object for t in typed).most_common(1)[0][0]
    instances, subjects = {t.subject for t in typed if t.object == commonest}, {t.subject for t in typed}
    others = [t for t in triples if t.predicate != TYPE]
    properties = Counter(t.predicate for t in others if t.subject in instances)
    nodes = Counter(t.object for t in others if t.object in subjects)
    names = {
        t.object.value
        for t in others
        if isinstance(t.object, ox.Literal) and t.predicate.value.endswith(_NAMING) and t.subject in subjects
    }
    short = sorted(name for name in names if 5 < len(name) < 25 and name.replace(" ", "").isalnum())
    return (
        commonest.value,
        properties.most_common(1)[0][0].value,
        nodes.most_common(1)[0][0].value,
        Random(0).sample(short, min(len(short), _NAMES)),
    )


def _copied(triples: list[ox.Triple], copies: int) -> Iterator[ox.Triple]:
    """Each further copy has its own things and one-off texts, and shares the classes and properties."""
    vocabulary = {t.predicate for t in triples} | {t.object for t in triples if t.predicate == TYPE}
    things = {t.subject for t in triples} - vocabulary
    texts = Counter(t.object for t in triples if isinstance(t.object, ox.Literal))
    one_off = [
        text for text, uses in texts.items() if uses == 1 and text.datatype.value.lower().endswith("string")
    ]
    yield from triples
    for copy in range(1, copies):
        renamed = {thing: type(thing)(f"{thing.value}-{copy}") for thing in things}
        renamed |= {text: ox.Literal(f"{text.value} {copy}", language=text.language) for text in one_off}
        for subject, predicate, value in triples:
            if subject in things:
                yield ox.Triple(renamed[subject], predicate, renamed.get(value, value))


def _write(sample: Sample, triples: Iterator[ox.Triple], prefixes: dict[str, str]) -> int:
    every, parts = list(triples), defaultdict(list)
    sample.parts.mkdir(parents=True)
    ox.serialize(every, sample.graph, prefixes=prefixes)
    ox.serialize((t for n, t in enumerate(every) if n % 1_000 != 999), sample.old, prefixes=prefixes)
    for triple in every:
        subject, _, value = triple
        # A blank node's name holds only within one file.
        is_blank = isinstance(subject, ox.BlankNode) or isinstance(value, ox.BlankNode)
        parts[0 if is_blank else zlib.crc32(subject.value.encode()) % FILES].append(triple)
    for number in range(FILES):
        ox.serialize(parts[number], sample.parts / f"{number}.ttl", prefixes=prefixes)
    return len(every)
