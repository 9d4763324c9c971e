"""Whether one IRI is a slip for another, and putting it right."""

import re
from itertools import pairwise

from triplescope.grounding.common.matching import squeezed
from triplescope.grounding.common.text import local_name, split_iri
from triplescope.grounding.doctor.model import Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.tree import Edit, Node

_LONG = 10


def slip_cost(wrong: str, right: str, *, is_value: bool = False) -> float | None:
    """None unless it is the same name in another namespace or case, or with a slip of the pen."""
    from rapidfuzz.distance import OSA

    typed, real = local_name(wrong), local_name(right)
    if not typed or wrong == right:
        return None
    spaces = split_iri(wrong)[0], split_iri(right)[0]
    # Of several namespaces that have the name, the one most like that written is the likeliest.
    moved = 0 if spaces[0] == spaces[1] else 0.1 + OSA.normalized_distance(*spaces) / 5
    if squeezed(typed) == squeezed(real):
        return 0.1 + moved + (typed != real) / 10
    return (
        0.6 + moved + OSA.distance(squeezed(typed), squeezed(real)) / 10
        if is_slip(typed, real, is_value=is_value)
        else None
    )


def is_slip(typed: str, real: str, *, is_value: bool = False) -> bool:
    """Item 18 is no slip for item 17; nor, among values, is Iran one for Iraq."""
    from rapidfuzz.distance import OSA

    a, b = squeezed(typed), squeezed(real)
    edits = OSA.distance(a, b, score_cutoff=2)
    if edits > (2 if len(b) >= _LONG else 1) or len(b) < 2:
        return False
    if sorted(a) == sorted(b):
        return len(b) >= _LONG or re.findall(r"\d", a) == re.findall(r"\d", b)
    return re.findall(r"\d", a) == re.findall(r"\d", b) and len(b) > (
        4 if is_value and len(a) == len(b) else 2
    )


def renaming(patient: QueryContext, node: Node, right: str, code: str, problem: str, cost: float) -> Fix:
    """Everywhere in the query; if the name is right and its prefix's namespace wrong, in the PREFIX line."""
    query = patient.parsed.query
    mentions = (
        [other for other in query.walk() if other.iri == node.iri and other.end > other.start]
        if query
        else []
    )
    namespace = patient.parsed.prefixes.get(node.name[:-1], "") if node.name.endswith(":") else ""
    local = node.iri[len(namespace) :]
    known = (entry.iri for entry in (*patient.summary.classes, *patient.summary.properties))
    if namespace and local and right.endswith(local) and not any(iri.startswith(namespace) for iri in known):
        tokens = code_tokens(patient.prologue)
        edits = [
            Edit(after.start, after.end, f"<{right.removesuffix(local)}>")
            for name, after in pairwise(tokens)
            if name.text == node.name and after.kind is Kind.IRI
        ]
        message = (
            f"{node.name} is declared as <{namespace}>, but the graph uses <{right.removesuffix(local)}>."
        )
        return Fix("wrong-namespace", message, edits, cost)
    edits = [Edit(other.start, other.end, patient.write(right)) for other in mentions]
    code = "wrong-namespace" if local_name(node.iri) == local_name(right) else code
    return Fix(code, f"{problem} The graph has {patient.show(right)}.", edits, cost)
