"""Telling a misspelt term from another one, and the fixes that put it right."""

import re
from itertools import pairwise

from triplescope.grounding.common.matching import normalized_name
from triplescope.grounding.common.text import is_opaque, local_name, split_iri
from triplescope.grounding.doctor.model import Fix
from triplescope.grounding.doctor.query_context import QueryContext
from triplescope.grounding.doctor.term_identity import (
    is_same_identifier,
)
from triplescope.grounding.model.terms import iri_ref
from triplescope.grounding.model.vocabularies import (
    vocabulary_of,
)
from triplescope.grounding.model.vocabulary import STANDARD_PREFIXES
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.tree import Edit, Node

_LONG = 10


def typo_cost(wrong: str, right: str, *, is_value: bool = False) -> float | None:
    """The cost of replacing one IRI by another. None unless they differ by namespace, case or a typo."""
    from rapidfuzz.distance import OSA

    typed, real = local_name(wrong), local_name(right)
    if not typed or wrong == right or (is_opaque(wrong) and not is_same_identifier(wrong, right)):
        return None
    spaces = split_iri(wrong)[0], split_iri(right)[0]
    # Of several namespaces that have the name, the one most like that written is the likeliest.
    moved = 0 if spaces[0] == spaces[1] else 0.1 + OSA.normalized_distance(*spaces) / 5
    if normalized_name(typed) == normalized_name(real):
        # A term of a known vocabulary means something, which its namesake may not.
        is_foreign = vocabulary_of(wrong) not in (None, vocabulary_of(right))
        return 0.1 + moved + (0.1 if typed != real else 0) + (0.5 if is_foreign else 0)
    return (
        0.6 + moved + OSA.distance(normalized_name(typed), normalized_name(real)) / 10
        if is_typo_of(typed, real, is_value=is_value)
        else None
    )


def is_typo_of(typed: str, real: str, *, is_value: bool = False) -> bool:
    """Whether `typed` is `real` with a typo. "Item 18" is none for "item 17", nor the value Iran for Iraq."""
    from rapidfuzz.distance import OSA

    a, b = normalized_name(typed), normalized_name(real)
    edits = OSA.distance(a, b, score_cutoff=2)
    if edits > (2 if len(b) >= _LONG else 1) or len(b) < 2:
        return False
    is_long_enough = sorted(a) == sorted(b) or len(b) > (4 if is_value and len(a) == len(b) else 2)
    return is_long_enough and re.findall(r"\d", a) == re.findall(r"\d", b)


async def occurs(context: QueryContext, iri: str) -> bool | None:
    ref = iri_ref(iri)
    return await context.prober.matches(f"{{ {ref} ?p ?o }} UNION {{ ?s ?p {ref} }} UNION {{ ?s {ref} ?o }}")


def namespace_fix(context: QueryContext, prefix: str, right: str, cost: float) -> Fix:
    edits = [
        Edit(after.start, after.end, f"<{right}>")
        for name, after in pairwise(code_tokens(context.prologue))
        if name.text == prefix and after.kind is Kind.IRI
    ]
    message = (
        f"{prefix} is declared as <{context.parsed.prefixes[prefix[:-1]]}>, but the graph uses <{right}>."
    )
    return Fix("wrong-namespace", message, edits, cost)


def rename_fix(context: QueryContext, node: Node, right: str, code: str, problem: str, cost: float) -> Fix:
    """A fix that replaces a term everywhere, or corrects its PREFIX line if only the namespace is wrong."""
    query = context.parsed.query
    mentions = (
        [other for other in query.walk() if other.iri == node.iri and other.end > other.start]
        if query
        else []
    )
    namespace = context.parsed.prefixes.get(node.name[:-1], "") if node.name.endswith(":") else ""
    local = node.iri[len(namespace) :]
    known = (entry.iri for entry in (*context.summary.classes, *context.summary.properties))
    # To bind owl: to another vocabulary would mislead whoever reads the query.
    is_well_known = STANDARD_PREFIXES.get(node.name[:-1]) == namespace
    is_fixed = is_well_known and vocabulary_of(node.iri) != vocabulary_of(right)
    is_unused = namespace and not any(iri.startswith(namespace) for iri in known)
    if is_unused and local and right.endswith(local) and not is_fixed:
        return namespace_fix(context, node.name, right.removesuffix(local), cost)
    edits = [Edit(other.start, other.end, context.write(right)) for other in mentions]
    code = "wrong-namespace" if local_name(node.iri) == local_name(right) else code
    return Fix(code, f"{problem} The graph has {context.show(right)}.", edits, cost)
