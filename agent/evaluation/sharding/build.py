"""Builds a sharded benchmark: chooses the fewest rules that federate every query, then splits the graph."""

import hashlib
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec
import pyoxigraph as ox

from triplescope.agent.evaluation.sharding.model import (
    FORMAT_VERSION,
    MANIFEST,
    Benchmark,
    Rule,
    RuleKind,
    Shard,
    ShardedQuestion,
    read_benchmark,
)
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import words
from triplescope.grounding.common.scratch import Scratch
from triplescope.grounding.common.text import local_name
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.model.terms import Term, quoted, to_ntriples
from triplescope.grounding.model.vocabulary import DCTERMS, RDF_TYPE, RDFS, VOID
from triplescope.grounding.model.worker_messages import Input
from triplescope.grounding.sources.catalog import Catalog
from triplescope.grounding.sparql.links import scopes_of
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Select
from triplescope.grounding.sparql.writer import with_declarations

MAX_TRIPLES = 5_000_000


class GraphIndex:
    def __init__(self, path: Path) -> None:
        with Scratch() as scratch:
            reader = Reader([Input(str(path.absolute()))], scratch, lambda done: None)
            self.quads = reader.feed(_distinct)
        self.prefixes = reader.prefixes
        self.instances: defaultdict[str, list[object]] = defaultdict(list)
        self.classes: defaultdict[object, set[str]] = defaultdict(set)
        self.by_predicate: defaultdict[str, list[ox.Quad]] = defaultdict(list)
        for quad in self.quads:
            self.by_predicate[quad.predicate.value].append(quad)
        for quad in self.by_predicate.get(RDF_TYPE, ()):
            if isinstance(quad.object, ox.NamedNode) and quad.object.value not in self.classes[quad.subject]:
                self.instances[quad.object.value].append(quad.subject)
                self.classes[quad.subject].add(quad.object.value)
        self._ends: dict[str, set[str]] = {}

    def classes_at_ends(self, predicate: str) -> set[str]:
        """Its declared domain and range. Failing one with instances, the class that all nodes there have."""
        if predicate not in self._ends:
            self._ends[predicate] = self._end(predicate, "domain", 0) | self._end(predicate, "range", 2)
        return self._ends[predicate]

    def _end(self, predicate: str, axiom: str, place: int) -> set[str]:
        declared = {
            quad.object.value
            for quad in self.by_predicate.get(RDFS + axiom, ())
            if str(quad.subject) == f"<{predicate}>" and isinstance(quad.object, ox.NamedNode)
        }
        nodes = {quad[place] for quad in self.by_predicate.get(predicate, ())}
        if declared & self.instances.keys() or not nodes or predicate == RDF_TYPE:
            return declared
        common = set.intersection(*(self.classes.get(node, set()) for node in nodes))
        return set(sorted(common, key=lambda iri: (len(self.instances[iri]), iri))[:1])


def _distinct(quads: Iterator[ox.Quad]) -> list[ox.Quad]:
    """The distinct triples, with blank nodes numbered in order, so one graph gives the same files."""
    labels: dict[ox.BlankNode, ox.BlankNode] = {}
    found: dict[ox.Quad, None] = {}
    for quad in quads:
        if any(isinstance(term, ox.BlankNode) for term in quad):
            terms: list[Any] = [
                labels.setdefault(t, ox.BlankNode(f"b{len(labels)}")) if isinstance(t, ox.BlankNode) else t
                for t in quad
            ]
            quad = ox.Quad(*terms)
        found[quad] = None
        if len(found) > MAX_TRIPLES:
            raise BadInput(
                f"The graph is over the limit of {MAX_TRIPLES:,} triples for sharding. Use a part of it."
            )
    return list(found)


SOLVING_SECONDS = 30
_MAX_TERMS = 40
_COVER = """
{ chosen(R) } :- covers(R, _).
:- covers(_, Q), #false : chosen(R), covers(R, Q).
#minimize { 1@2, R : chosen(R) }.
% Of equally few rules, take those that keep a thing's triples together.
#minimize { 1@1, R : chosen(R), vertical(R) }.
#defined vertical/1.
#show chosen/1.
"""


class TriplePattern(NamedTuple):
    """A triple pattern in which None stands for a variable."""

    subject: Term | None
    predicate: Term | None
    object: Term | None


def triple_patterns(query: Select) -> list[TriplePattern]:
    """The patterns in all parts of a query. A path gives one for each property in it."""
    found = []
    for link in (link for scope in scopes_of(query) for link in scope.local_links):
        if link.predicate.op in ("iri", "var"):
            found.append(TriplePattern(link.subject.term, link.predicate.term, link.object.term))
        else:
            steps = (node for node in link.predicate.walk(skip=["path!"]) if node.op in ("iri", "path!"))
            found += (TriplePattern(None, step.term, None) for step in steps)
    return list(dict.fromkeys(found))


def applicable_rules(patterns: Sequence[TriplePattern], graph_index: GraphIndex) -> list[Rule]:
    """The rules that would split a query's patterns, on terms that the graph uses."""
    predicates = {p.predicate.value for p in patterns if p.predicate} & graph_index.by_predicate.keys()
    classes = {p.object.value for p in patterns if p.object and p.predicate and p.predicate.value == RDF_TYPE}
    classes = classes.union(*map(graph_index.classes_at_ends, predicates)) & graph_index.instances.keys()
    has_subject_variable = any(pattern.subject is None for pattern in patterns)
    return [
        *(Rule("class", pair) for pair in combinations(sorted(classes)[:_MAX_TERMS], 2)),
        *(
            Rule("horizontal", (c,))
            for c in sorted(classes)
            if has_subject_variable and len(graph_index.instances[c]) > 1
        ),
        *(Rule("predicate", pair) for pair in combinations(sorted(predicates)[:_MAX_TERMS], 2)),
    ]


def kinds_of(rules: Sequence[Rule]) -> list[RuleKind]:
    return sorted({rule.kind for rule in rules})


def candidates(rules: Sequence[Rule]) -> list[Rule]:
    """The rules to choose from. Horizontal rules count only where no class rule applies."""
    return [rule for rule in rules if rule.kind != "horizontal" or "class" not in kinds_of(rules)]


def minimum_cover(options: Sequence[Sequence[Rule]]) -> tuple[list[Rule], bool]:
    """The fewest rules that include an option of each query, and whether that is proved."""
    try:
        import clingo
    except ImportError:
        raise BadInput(
            "Sharding needs clingo. In Triplescope's clone, install it again as '.[benchmarks]'."
        ) from None
    covered: defaultdict[Rule, list[int]] = defaultdict(list)
    for number, alternatives in enumerate(dict.fromkeys(map(tuple, options))):
        for rule in alternatives:
            covered[rule].append(number)
    # Of rules that cover the same queries, only the first can matter.
    rules = sorted({tuple(covered[rule]): rule for rule in sorted(covered, reverse=True)}.values())
    if not rules:
        return [], True
    graph_index = [
        f"covers({place}, {query})." for place, rule in enumerate(rules) for query in covered[rule]
    ]
    graph_index += (f"vertical({place})." for place, rule in enumerate(rules) if rule.kind == "predicate")
    control = clingo.Control()
    control.add("base", [], "\n".join([*graph_index, _COVER]))
    control.ground([("base", [])])
    best: list[int] = []

    def keep(model: clingo.Model) -> None:
        best[:] = sorted(symbol.arguments[0].number for symbol in model.symbols(shown=True))

    with control.solve(on_model=keep, async_=True) as solving:
        is_proved = solving.wait(SOLVING_SECONDS)
        solving.cancel()
    return [rules[place] for place in best], is_proved


class ShardKey(NamedTuple):
    kind: Literal["class", "horizontal", "predicate", "base"]
    term: str = ""
    part: int = 0
    """Of a horizontal rule's shards, from 1."""


def split(graph_index: GraphIndex, rules: Sequence[Rule], parts: int) -> dict[ShardKey, list[ox.Quad]]:
    """Assigns triples to shards. Horizontal rules come first, then predicate rules, then class rules."""

    def terms(kind: str) -> list[str]:
        """The largest class first, so that an instance of several ends up with the rarest."""
        found = {term for rule in rules if rule.kind == kind for term in rule.terms}
        return sorted(found, key=lambda iri: (-len(graph_index.instances.get(iri, ())), iri))

    by_class = {node: ShardKey("class", iri) for iri in terms("class") for node in graph_index.instances[iri]}
    by_predicate = {iri: ShardKey("predicate", iri) for iri in terms("predicate")}
    # Dealt out in the order of their hashes, which leaves no shard of a small class empty.
    by_hash = {
        node: ShardKey("horizontal", iri, rank % parts + 1)
        for iri in terms("horizontal")
        for rank, node in enumerate(sorted(graph_index.instances[iri], key=_hash))
    }
    places = [
        by_hash.get(quad.subject)
        or by_predicate.get(quad.predicate.value)
        or by_class.get(quad.subject)
        or ShardKey("base")
        for quad in graph_index.quads
    ]
    for cluster in _blank_clusters(graph_index.quads):
        leader = min(cluster, key=lambda at: (isinstance(graph_index.quads[at].subject, ox.BlankNode), at))
        for at in cluster:
            places[at] = places[leader]
    shards: defaultdict[ShardKey, list[ox.Quad]] = defaultdict(list)
    for place, quad in zip(places, graph_index.quads, strict=True):
        shards[place].append(quad)
    return dict(sorted(shards.items()))


def _hash(node: object) -> bytes:
    return hashlib.sha256(str(node).encode()).digest()


def _blank_clusters(quads: Sequence[ox.Quad]) -> list[list[int]]:
    """The places of triples that blank nodes join. Two endpoints cannot share one, so these stay together."""
    uses: defaultdict[ox.BlankNode, list[int]] = defaultdict(list)
    for at, quad in enumerate(quads):
        for term in quad:
            if isinstance(term, ox.BlankNode):
                uses[term].append(at)
    clusters = []
    while uses:
        cluster, waiting = set(), uses.popitem()[1]
        while waiting:
            cluster.add(at := waiting.pop())
            waiting += (
                other for term in quads[at] if isinstance(term, ox.BlankNode) for other in uses.pop(term, ())
            )
        clusters.append(sorted(cluster))
    return clusters


_LISTED = 6


def names_of(places: Iterable[ShardKey]) -> dict[ShardKey, str]:
    names: dict[ShardKey, str] = {}
    for place in places:
        stem = re.sub(r"[^a-z0-9]+", "-", _spoken(place.term)).strip("-")[:40] or place.kind
        name = stem = (
            f"{stem}-{place.part}" if place.part else f"{stem}-values" if place.kind == "predicate" else stem
        )
        while name in names.values():
            name = f"{stem}-{len(names) + len(name)}"
        names[place] = name
    return names


def sentence(place: ShardKey, quads: Sequence[ox.Quad], graph_index: GraphIndex, parts: int) -> str:
    predicates = _listed(quad.predicate.value for quad in quads if quad.predicate.value != RDF_TYPE)
    subjects = dict.fromkeys(quad.subject for quad in quads)
    classes = _listed(iri for node in subjects for iri in sorted(graph_index.classes.get(node, ())))
    details = f", with their {predicates}" if predicates else ""
    if place.kind == "horizontal":
        return f"Part {place.part} of {parts} of the {_spoken(place.term)} records{details}."
    if place.kind == "class":
        return f"The {_spoken(place.term)} records{details}."
    if place.term == RDF_TYPE:
        return f"Which records are of the class {classes}." if classes else "The classes of records."
    if place.kind == "predicate":
        return f"The {_spoken(place.term)} of {classes or 'untyped'} records."
    return f"What no other shard holds, about {classes or 'untyped'} records{details}."


def _spoken(iri: str) -> str:
    return " ".join(words(local_name(iri)))


def _listed(iris: Iterable[str]) -> str:
    """The most used terms, for a shard's description."""
    names = list(dict.fromkeys(_spoken(iri) for iri, _ in Counter(iris).most_common()))
    names[_LISTED:] = ["more"] if len(names) > _LISTED + 1 else names[_LISTED:]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def void_of(
    name: str, description: str, quads: Sequence[ox.Quad], subjects: Mapping[str, set[object]]
) -> str:
    """The VoID description of a shard. `subjects` has each shard's subjects, by its name."""
    triples = {quad.triple for quad in quads}
    instances: defaultdict[str, set[object]] = defaultdict(set)
    properties: Counter[str] = Counter()
    links: Counter[tuple[str, str]] = Counter()
    for triple in triples:
        properties[str(triple.predicate)] += 1
        if triple.predicate.value == RDF_TYPE and isinstance(triple.object, ox.NamedNode):
            instances[str(triple.object)].add(triple.subject)
        elif isinstance(triple.object, ox.NamedNode):
            others = (other for other, nodes in subjects.items() if other != name and triple.object in nodes)
            links.update((other, str(triple.predicate)) for other in others)
    lines = [
        "a void:Dataset",
        f"dcterms:title {quoted(name)}",
        f"dcterms:description {quoted(description)}",
        f"void:triples {len(triples)}",
        f"void:distinctSubjects {len(subjects[name])}",
        f"void:distinctObjects {len({triple.object for triple in triples})}",
        f"void:classes {len(instances)}",
        f"void:properties {len(properties)}",
        *(
            f"void:classPartition [ void:class {c} ; void:entities {len(instances[c])} ]"
            for c in sorted(instances)
        ),
        *(
            f"void:propertyPartition [ void:property {p} ; void:triples {properties[p]} ]"
            for p in sorted(properties)
        ),
        *(
            f"void:subset [ a void:Linkset ; void:subjectsTarget {_dataset(name)} ; "
            f"void:objectsTarget {_dataset(other)} ; void:linkPredicate {predicate} ; void:triples {count} ]"
            for (other, predicate), count in sorted(links.items())
        ),
    ]
    body = " ;\n    ".join(lines)
    return f"@prefix void: <{VOID}> .\n@prefix dcterms: <{DCTERMS}> .\n\n{_dataset(name)} {body} .\n"


def _dataset(name: str) -> str:
    return f"<urn:triplescope:shard:{name}>"


CATALOG = "catalog.toml"


class GoldQuery(NamedTuple):
    id: str
    question: str
    sparql: str
    prefixes: Mapping[str, str] = {}
    """Those that its benchmark lets a query use without declaring them."""
    is_ordered: bool = False


def build(graph: Path, questions: Sequence[GoldQuery], out: Path, parts: int = 2) -> Benchmark:
    earlier = _earlier_files(out)
    if any(file.resolve().is_relative_to(graph.resolve()) for file in earlier):
        raise BadInput(f"Writing to {out} would replace {graph}, which is only read. Choose another --out.")
    graph_index = GraphIndex(graph)
    questions = [_declared(gold, graph_index) for gold in questions]
    patterns = [_patterns_of(gold.sparql) for gold in questions]
    applicable = [applicable_rules(each, graph_index) for each in patterns]
    rules, is_minimal = minimum_cover(list(map(candidates, applicable)))
    if not rules:
        raise BadInput(
            f"No rule applies to any question: none has a query that parses and uses the terms of {graph}. "
            "Check that the questions are about this graph."
        )
    placed = split(graph_index, rules, parts)
    names = names_of(placed)
    stores = {names[place]: _store_of(quads) for place, quads in placed.items()}
    sharded = []
    for gold, its_patterns, options in zip(questions, patterns, applicable, strict=True):
        holders = [
            name
            for name, store in stores.items()
            if any(_matches(store, pattern) for pattern in its_patterns)
        ]
        covering = [place for place, rule in enumerate(rules) if rule in candidates(options)]
        sharded.append(
            ShardedQuestion(*gold[:3], kinds_of(options), covering, len(holders), holders, gold.is_ordered)
        )
    out.mkdir(parents=True, exist_ok=True)
    # Written aside first, so that a failure leaves an earlier benchmark as it was.
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        draft = Path(scratch)
        shards = _write_shards(draft, placed, names, graph_index, parts)
        benchmark = Benchmark(FORMAT_VERSION, rules, is_minimal, shards, sharded)
        Catalog(draft / CATALOG).add(
            SourceSpec(shard.name, shard.file, shard.description) for shard in shards
        )
        (draft / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(benchmark)) + b"\n")
        for file in earlier:
            file.unlink(missing_ok=True)
        for name in (*(path for shard in shards for path in (shard.file, shard.void)), CATALOG, MANIFEST):
            (out / name).parent.mkdir(exist_ok=True)
            shutil.move(draft / name, out / name)
    return benchmark


def _earlier_files(out: Path) -> list[Path]:
    if (out / MANIFEST).exists():
        return [out / path for shard in read_benchmark(out).shards for path in (shard.file, shard.void)]
    if out.exists() and (
        not out.is_dir() or any((out / name).exists() for name in ("shards", "void", CATALOG))
    ):
        raise BadInput(
            f"Writing to {out} would replace files that are not a benchmark's. Choose another --out."
        )
    return []


def _declared(gold: GoldQuery, graph_index: GraphIndex) -> GoldQuery:
    """A gold query with its prefixes declared, as a served shard supplies none."""
    return gold._replace(
        sparql=with_declarations(gold.sparql, Prefixes({**gold.prefixes, **graph_index.prefixes}))
    )


def _patterns_of(sparql: str) -> list[TriplePattern]:
    parsed = parse(sparql)
    is_readable = parsed.query and not any(problem.code != "grouping" for problem in parsed.errors)
    return triple_patterns(parsed.query) if parsed.query and is_readable else []


def _store_of(quads: Sequence[ox.Quad]) -> ox.Store:
    store = ox.Store()
    store.extend(quads)
    return store


def _matches(store: ox.Store, pattern: TriplePattern) -> bool:
    terms = (to_ntriples(term) if term else f"?v{place}" for place, term in enumerate(pattern))
    try:
        return bool(store.query(f"ASK {{ {' '.join(terms)} }}", use_default_graph_as_union=True))
    except SyntaxError:
        return False


def _write_shards(
    folder: Path,
    placed: Mapping[ShardKey, list[ox.Quad]],
    names: Mapping[ShardKey, str],
    graph_index: GraphIndex,
    parts: int,
) -> list[Shard]:
    subjects: dict[str, set[object]] = {names[p]: {q.subject for q in quads} for p, quads in placed.items()}
    (folder / "shards").mkdir()
    (folder / "void").mkdir()
    shards = []
    for place, quads in placed.items():
        has_graphs = any(not isinstance(quad.graph_name, ox.DefaultGraph) for quad in quads)
        name, syntax = names[place], ox.RdfFormat.TRIG if has_graphs else ox.RdfFormat.TURTLE
        description = sentence(place, quads, graph_index, parts)
        shard = Shard(
            name,
            place.kind,
            description,
            len(quads),
            f"shards/{name}.{syntax.file_extension}",
            f"void/{name}.ttl",
        )
        ox.serialize(quads, folder / shard.file, syntax, prefixes=graph_index.prefixes)
        (folder / shard.void).write_text(void_of(name, description, quads, subjects), encoding="utf-8")
        shards.append(shard)
    return shards
