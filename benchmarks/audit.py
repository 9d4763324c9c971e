"""Whether `audit` names faults that are planted in real graphs: `python -m benchmarks.audit DATA`."""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import pyoxigraph as ox

import triplescope
from triplescope.grounding.model.terms import LEXICAL_FORMS, to_ntriples
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, OWL, RDF_TYPE, RDFS, SKOS, XSD_STRING

GRAPHS = (
    "bco/bco.owl",
    "physh/physh-2.7.ttl",
    "wikidata/Q42.ttl",
    "cube",
    "building/graph.ttl",
    "getty/records",
)
_LABELS = (RDFS + "label", SKOS + "prefLabel")
_PARENTS = (RDFS + "subClassOf", SKOS + "broader")
Edit = tuple[list[ox.Triple], list[ox.Triple]]
"""The triples to remove, and the triples to add."""


class Planter:
    """Each fault is an edit at one triple, or None if that triple does not suit it."""

    def __init__(self, triples: list[ox.Triple]) -> None:
        self.of, self.uses = defaultdict(list), Counter((t.predicate, t.object) for t in triples)
        for triple in triples:
            self.of[triple.subject].append(triple)

    def faults(self) -> dict[str, tuple[Callable[[ox.Triple], Edit | None], set[str]]]:
        """Each kind of fault, with the audit codes that count as finding it."""
        return {
            "stray space": (self.stray_space, {"stray-space"}),
            "ill-typed literal": (self.ill_typed, {"ill-formed-literal"}),
            "number as text": (self.number_as_text, {"mixed-datatypes", "broken-range"}),
            "misspelt term": (self.misspelt, {"misspelt-term"}),
            "dangling link": (self.dangling, {"dangling-links"}),
            "no label": (self.unlabelled, {"missing-label"}),
            "cycle": (self.cycle, {"hierarchy-cycle"}),
            "deprecated parent": (self.deprecated, {"deprecated-term-used"}),
            "copied entity": (
                self.copied,
                {"near-duplicate-entities", "duplicate-label", "duplicate-identifier"},
            ),
            "slip in a common value": (self.slip, {"near-duplicate-values"}),
        }

    def _with(self, triple: ox.Triple, value: ox.Literal | ox.NamedNode) -> Edit:
        return [triple], [ox.Triple(triple.subject, triple.predicate, value)]

    def stray_space(self, t: ox.Triple) -> Edit | None:
        if t.predicate.value not in _LABELS:
            return None
        return self._with(t, ox.Literal(t.object.value + " ", language=t.object.language))

    def ill_typed(self, t: ox.Triple) -> Edit | None:
        is_typed = isinstance(t.object, ox.Literal) and t.object.datatype.value in LEXICAL_FORMS
        return self._with(t, ox.Literal("n/a", datatype=t.object.datatype)) if is_typed else None

    def number_as_text(self, t: ox.Triple) -> Edit | None:
        is_number = isinstance(t.object, ox.Literal) and t.object.datatype.value in NUMERIC_TYPES
        return self._with(t, ox.Literal(t.object.value)) if is_number else None

    def misspelt(self, t: ox.Triple) -> Edit | None:
        wrong = ox.Triple(t.subject, ox.NamedNode(t.predicate.value.replace("abel", "able")), t.object)
        return ([t], [wrong]) if t.predicate.value in _LABELS else None

    def dangling(self, t: ox.Triple) -> Edit | None:
        is_link = isinstance(t.object, ox.NamedNode) and t.object in self.of and t.predicate.value != RDF_TYPE
        return self._with(t, ox.NamedNode(t.object.value + "0000")) if is_link else None

    def unlabelled(self, t: ox.Triple) -> Edit | None:
        names = [
            other
            for other in self.of[t.subject]
            if other.predicate.value.lower().endswith(("label", "name", "_by"))
        ]
        return (names, []) if t.predicate.value in _LABELS and len(names) < len(self.of[t.subject]) else None

    def cycle(self, t: ox.Triple) -> Edit | None:
        is_parent = t.predicate.value in _PARENTS and isinstance(t.object, ox.NamedNode)
        return ([], [ox.Triple(t.object, t.predicate, t.subject)]) if is_parent else None

    def deprecated(self, t: ox.Triple) -> Edit | None:
        flag = ox.NamedNode(OWL + "deprecated")
        is_current = all(other.predicate != flag for other in self.of[t.subject])
        return ([], [ox.Triple(t.object, flag, ox.Literal(True))]) if self.cycle(t) and is_current else None

    def copied(self, t: ox.Triple) -> Edit | None:
        twin = ox.NamedNode(t.subject.value + "9999")
        copy = [ox.Triple(twin, other.predicate, other.object) for other in self.of[t.subject]]
        return ([], copy) if t.predicate.value in _LABELS else None

    def slip(self, t: ox.Triple) -> Edit | None:
        is_text = isinstance(t.object, ox.Literal) and (
            t.object.language or t.object.datatype.value == XSD_STRING
        )
        text = t.object.value
        if not (
            is_text and self.uses[t.predicate, t.object] >= 20 and text[:6].isalpha() and 6 <= len(text) <= 60
        ):
            return None
        return self._with(t, ox.Literal(text[:3] + text[4:], language=t.object.language))


def planted(
    triples: list[ox.Triple], chance: Random
) -> tuple[set[ox.Triple], dict[str, tuple[str, set[str]]]]:
    """The graph with one fault of each kind that suits it, and each fault's resource and codes."""
    planter, edited, truth, touched = Planter(triples), set(triples), {}, set()
    named = [t for t in triples if isinstance(t.subject, ox.NamedNode)]
    for name, (fault, codes) in planter.faults().items():
        for triple in chance.sample(named, len(named)):
            if touched.isdisjoint((triple.subject, triple.object)) and (edit := fault(triple)):
                edited = edited.difference(edit[0]).union(edit[1])
                truth[name] = triple.subject.value, codes
                touched |= {triple.subject, triple.object}
                break
    return edited, truth


def trials(path: Path, contexts: dict[str, Path], rounds: int, folder: Path) -> Iterator[tuple[str, bool]]:
    with triplescope.open(path, contexts=contexts) as workspace:
        found = workspace.audit().findings
        print(f"{path.parent.name}/{path.name}: {len(found)} findings untouched", flush=True)
        rows = workspace.query("SELECT * { ?s ?p ?o } ORDER BY ?s ?p ?o").rows
    text = "".join(" ".join(map(to_ntriples, row)) + " .\n" for row in rows)
    triples = [quad.triple for quad in ox.parse(text, ox.RdfFormat.N_TRIPLES, lenient=True)]
    for seed in range(rounds):
        edited, truth = planted(triples, Random(seed))
        ox.serialize(edited, copy := folder / f"{path.stem}-{seed}.nt", ox.RdfFormat.N_TRIPLES)
        with triplescope.open(copy) as workspace:
            findings = workspace.audit().findings
        for name, (subject, codes) in truth.items():
            named = (one.subject.value for f in findings if f.code in codes for one in f.offenders)
            if not (is_found := subject in named):
                print(f"  missed: {name} at {subject} (seed {seed})", flush=True)
            yield name, is_found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with real/")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    real, outcomes = arguments.data / "real", list[tuple[str, bool]]()
    contexts = {"https://linked.art/ns/v1/linked-art.json": real / "getty/linked-art-context.json"}
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TRIPLESCOPE_HOME"] = folder
        for name in GRAPHS:
            outcomes += trials(real / name, contexts, arguments.rounds, Path(folder))
    for name, count in Counter(name for name, _ in outcomes).items():
        print(f"{name}: {outcomes.count((name, True))} of {count}")
    print(f"in all: {sum(is_found for _, is_found in outcomes)} of {len(outcomes)}")


if __name__ == "__main__":
    main()
