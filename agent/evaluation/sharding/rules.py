"""The rules that would federate a query, and the fewest that federate all queries."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import pyoxigraph as ox

from triplescope.agent.evaluation.sharding.model import Rule, RuleKind
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.files.reader import Reader
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import RDF_TYPE, RDFS
from triplescope.grounding.model.worker_messages import Input
from triplescope.grounding.sparql.links import scopes_of
from triplescope.grounding.sparql.tree import Select

MAX_TRIPLES = 5_000_000


class Facts:
    def __init__(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            reader = Reader([Input(str(path.absolute()))], Path(scratch), lambda done: None)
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
    """With blank nodes numbered as they come, so that the same graph gives the same files."""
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
    """None stands for a variable."""

    subject: Term | None
    predicate: Term | None
    object: Term | None


def triple_patterns(query: Select) -> list[TriplePattern]:
    """From every part of the query. A property path gives one for each property in it."""
    found = []
    for link in (link for scope in scopes_of(query) for link in scope.own):
        if link.predicate.op in ("iri", "var"):
            found.append(TriplePattern(link.subject.term, link.predicate.term, link.object.term))
        else:
            steps = (node for node in link.predicate.walk(skip=["path!"]) if node.op in ("iri", "path!"))
            found += (TriplePattern(None, step.term, None) for step in steps)
    return list(dict.fromkeys(found))


def applicable_rules(patterns: Sequence[TriplePattern], facts: Facts) -> list[Rule]:
    """Only terms that the graph uses can be split on."""
    predicates = {p.predicate.value for p in patterns if p.predicate} & facts.by_predicate.keys()
    classes = {p.object.value for p in patterns if p.object and p.predicate and p.predicate.value == RDF_TYPE}
    classes = classes.union(*map(facts.classes_at_ends, predicates)) & facts.instances.keys()
    has_subject_variable = any(pattern.subject is None for pattern in patterns)
    return [
        *(Rule("class", pair) for pair in combinations(sorted(classes)[:_MAX_TERMS], 2)),
        *(
            Rule("horizontal", (c,))
            for c in sorted(classes)
            if has_subject_variable and len(facts.instances[c]) > 1
        ),
        *(Rule("predicate", pair) for pair in combinations(sorted(predicates)[:_MAX_TERMS], 2)),
    ]


def kinds_of(rules: Sequence[Rule]) -> list[RuleKind]:
    return sorted({rule.kind for rule in rules})


def candidates(rules: Sequence[Rule]) -> list[Rule]:
    """Horizontal rules would crowd out class rules, so they stand only where no class rule applies."""
    return [rule for rule in rules if rule.kind != "horizontal" or "class" not in kinds_of(rules)]


def minimum_cover(options: Sequence[Sequence[Rule]]) -> tuple[list[Rule], bool]:
    """Rules with one of each query's options, and whether they are proved to be fewest."""
    try:
        import clingo
    except ImportError:
        raise BadInput(
            "Sharding needs clingo. In Triplescope's clone, install it again as '.[benchmarks]'."
        ) from None
    covered: defaultdict[Rule, list[int]] = defaultdict(list)
    for number, own in enumerate(dict.fromkeys(map(tuple, options))):
        for rule in own:
            covered[rule].append(number)
    # Of rules that cover the same queries, only the first can matter.
    rules = sorted({tuple(covered[rule]): rule for rule in sorted(covered, reverse=True)}.values())
    if not rules:
        return [], True
    facts = [f"covers({place}, {query})." for place, rule in enumerate(rules) for query in covered[rule]]
    facts += (f"vertical({place})." for place, rule in enumerate(rules) if rule.kind == "predicate")
    control = clingo.Control()
    control.add("base", [], "\n".join([*facts, _COVER]))
    control.ground([("base", [])])
    best: list[int] = []

    def keep(model: clingo.Model) -> None:
        best[:] = sorted(symbol.arguments[0].number for symbol in model.symbols(shown=True))

    with control.solve(on_model=keep, async_=True) as solving:
        is_proved = solving.wait(SOLVING_SECONDS)
        solving.cancel()
    return [rules[place] for place in best], is_proved
