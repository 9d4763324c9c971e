"""Blank nodes as nested values of their owners, and how two such values differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from triplescope.grounding.curation.comparison.blank_nodes import Quad, components, is_blank, relabelled
from triplescope.grounding.files.columns import term_from
from triplescope.grounding.model.structures import ELIDED, Part, Structure, Wording, is_expression, nested
from triplescope.grounding.model.vocabulary import OWL, RDF, RDF_TYPE

_ANNOTATED = (OWL + "annotatedSource", RDF + "subject")
_SHACL = "http://www.w3.org/ns/shacl#"
_SETS = frozenset(
    [OWL + name for name in ("unionOf", "intersectionOf", "oneOf", "disjointUnionOf", "members")]
    + [OWL + name for name in ("distinctMembers", "hasKey", "withRestrictions")]
    + [_SHACL + name for name in ("in", "and", "or", "xone", "languageIn", "ignoredProperties")]
)
"""The properties whose lists mean the same in any order."""
Statement = tuple[str, str, Structure, str]
"""An owner, a property, a value and a graph."""


def statements(quads: Iterable[Quad]) -> Iterator[Statement]:
    """The triples of blank node components, with each outermost blank node folded into one value."""
    facts: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    # Labels mean nothing, so a graph's and those within a triple term are all made alike.
    quads = [
        (s, p, o if is_blank(o) else relabelled(o, lambda label: "_:b"), "_:" if is_blank(graph) else graph)
        for s, p, o, graph in quads
    ]
    for subject, predicate, value, _ in quads:
        if is_blank(subject):
            facts[subject].append((predicate, value))
    reached, values = set[str](), {value for _, _, value, _ in quads}
    graphs = {subject: graph for subject, _, _, graph in quads}
    for subject, predicate, value, graph in quads:
        if not is_blank(subject):
            yield subject, predicate, nested(value, facts, seen := set[str]()), graph
            reached |= seen
    # Those that nothing leads to come first. What is left after them lies on a cycle.
    for node in sorted(facts, key=lambda node: node in values):
        if node not in reached:
            whole = nested(node, facts, seen := set())
            reached |= seen
            link, owner = next(((p, v) for p, v in facts[node] if p in _ANNOTATED and v[0] == "<"), ("", ""))
            rest = whole._replace(facts=tuple(fact for fact in whole.facts if fact[0] != link))
            yield owner, link, rest, graphs[node]


def about(quads: Iterable[Quad], starts: tuple[str, ...]) -> list[Quad]:
    """The components whose owner starts so. One that has no owner counts for each term in it."""
    kept = []
    for component in components(quads):
        owners = {owner for owner, *_ in statements(component) if owner}
        if any(term.startswith(starts) for term in owners or (value for _, _, value, _ in component)):
            kept += component
    return kept


def unordered(predicate: str, value: Structure) -> Structure:
    """A property's value, with each list whose order means nothing sorted."""
    if value.term:
        return value
    items = [unordered("", item) for item in value.items]
    facts = sorted((name, unordered(name, inner)) for name, inner in value.facts)
    return Structure(items=tuple(sorted(items) if predicate in _SETS else items), facts=tuple(facts))


def likeness(old: Structure, new: Structure) -> int:
    """How well two values of one property suit being shown side by side; 0 if they do not."""
    if old.term and new.term:
        return int(old.term[0] == new.term[0] and _language(old.term) == _language(new.term))
    if old.items and new.items:
        return 1 + len(set(old.items) & set(new.items))
    shared = set(old.facts) & set(new.facts)
    alike = {p for p, _ in old.facts} == {p for p, _ in new.facts} and bool(old.facts)
    return 2 * sum(p != RDF_TYPE for p, _ in shared) + alike


def _language(term: str) -> str:
    suffix = term.rpartition('"')[2]
    return suffix if suffix.startswith("@") else ""


def without_shared_parts(old: Structure, new: Structure) -> tuple[Structure, Structure]:
    """Both values without the parts that they share. A class expression is kept whole."""
    if not (old.facts and new.facts) or is_expression(old) or is_expression(new):
        return old, new
    gone, come = (
        sorted((Counter(a.facts) - Counter(b.facts)).elements()) for a, b in ((old, new), (new, old))
    )
    if [p for p, _ in gone] == [p for p, _ in come]:
        pairs = [(p, *without_shared_parts(a, b)) for (p, a), (_, b) in zip(gone, come, strict=True)]
        gone, come = [(p, a) for p, a, _ in pairs], [(p, b) for p, _, b in pairs]
    rest = [("", ELIDED)] if len(gone) < len(old.facts) else []
    return Structure(facts=(*rest, *gone)), Structure(facts=(*rest, *come))


def structure_in_words(value: Structure) -> list[Part]:
    return Wording(term_from).of(value, brackets=True)
