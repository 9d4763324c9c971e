"""What some paths hold in a few rows of a table: those that the question's names lead to, if any."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from triplescope.grounding.form.paths import Holder
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.query.holders import membership, written
from triplescope.grounding.query.links import link_pattern
from triplescope.grounding.query.selection import Ref
from triplescope.grounding.query.view import Table

Sample = dict[Ref, frozenset[tuple[Term, Term]]]
"""By path, pairs of a row and a value."""

_ROWS_OF_A_NAME = 6
_ROWS = 24
_VALUES = 60


async def sample_of(root: Table, holders: Sequence[Holder], refs: Sequence[Ref]) -> Sample | None:
    """One query. None if it tells nothing."""
    patterns = [f"{_holding(holder)} {_instances(root)}" for holder in holders] or [_instances(root)]
    if not all(patterns):
        return None
    limit = _ROWS_OF_A_NAME if holders else _ROWS
    rows = " UNION ".join(f"{{ SELECT DISTINCT ?row {{ {each} }} LIMIT {limit} }}" for each in patterns)
    branches = (
        f"{{ SELECT ({number} AS ?column) ?row ?value {{ {{ {rows} }} {_value(ref)} }} LIMIT {_VALUES} }}"
        for number, ref in enumerate(refs)
    )
    query = f"SELECT ?column ?row ?value {{ {' UNION '.join(branches)} }}"
    result = await root.view.graph.attempt(query, is_quick=True) if refs else None
    found: defaultdict[Ref, set[tuple[Term, Term]]] = defaultdict(set)
    for row in result.records("column", "row", "value") if result else ():
        found[refs[as_count(row["column"])]].add((row["row"], row["value"]))
    return {ref: frozenset(found[ref]) for ref in refs} if found else None


def _instances(table: Table) -> str:
    if table.marker:
        return link_pattern(table.view, "?row", table.marker, "?marker")
    return membership(table.view, "?row", table.members) if all(map(is_writable_iri, table.members)) else ""


def _holding(holder: Holder) -> str:
    ref, match = holder.ref, holder.match
    if match.field and ref.field != match.field:
        ref = ref.then(match.field)
    terms = " ".join(map(written, match.terms))
    if not ref.steps:
        return f"VALUES ?row {{ {terms} }}"
    # Engines that join in the order written must start from the name.
    return " ".join([f"VALUES ?named {{ {terms} }}", *reversed([*_links(ref, "?named")])])


def _value(ref: Ref) -> str:
    """A blank node is told by its name."""
    path = " ".join(_links(ref, "?end")) or "BIND(?row AS ?end)"
    if not ref.name:
        return f"{path} BIND(?end AS ?value)"
    name = f"OPTIONAL {{ ?end {iri_ref(ref.name.steps[-1].field.iri)} ?name FILTER(isBlank(?end)) }}"
    return f"{path} {name} BIND(COALESCE(?name, ?end) AS ?value)"


def _links(ref: Ref, end: str) -> Iterator[str]:
    nodes = ["?row", *(f"{end}{number}" for number in range(1, len(ref.steps))), end]
    for step, before, after in zip(ref.steps, nodes, nodes[1:], strict=False):
        yield link_pattern(ref.start.view, before, step.field, after)
