"""The rules that would federate a query, and the fewest that federate all queries."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from grounding.errors import BadInput
from grounding.sharding.facts import Facts
from grounding.sharding.model import Rule, RuleKind
from grounding.sparql.links import scopes_of
from grounding.sparql.tree import Select
from grounding.terms import Term
from grounding.vocabulary import RDF_TYPE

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
