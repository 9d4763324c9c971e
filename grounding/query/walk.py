"""Walking from the things that a question names, to see what they really have in the data."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence

from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabularies import CATEGORIES, NAME_NODES
from triplescope.grounding.query.fields import UNTYPED, Field, Kind
from triplescope.grounding.query.glosses import is_hierarchy, is_housekeeping
from triplescope.grounding.query.holders import written
from triplescope.grounding.query.linker import Match, is_same_name
from triplescope.grounding.query.links import SUBCLASS, link_pattern, restriction, spells_out_a_link
from triplescope.grounding.query.relevance import WHOLE, Relevance
from triplescope.grounding.query.trails import (
    FIELDS_OF_A_PART,
    THROUGH_A_PART,
    THROUGH_A_THING,
    Category,
    Hop,
    Trail,
    uncrowded,
)
from triplescope.grounding.query.twins import fuller_twin
from triplescope.grounding.query.view import Table, View

DEPTH = 4
_BEAM = 14
"""How many trails are followed one link further."""
_CROWDING = 0.12
_NODES = 12
"""Of the things that a trail reaches, those whose links are read."""
_LINKS = 3_000
_CATEGORIES_EACH = 12
_CATEGORY_LINKS = 4
_SPARE = 3
_FEW = 2
_CALLED_FOR = 0.35
_SURE_NAME = 0.6


async def walk(starts: Sequence[Match], relevance: Relevance) -> list[Trail]:
    """Best first. Each of `DEPTH` steps takes two queries, and follows the links that seem to matter."""
    found = [Trail(start) for start in starts]
    front = [
        trail for trail in found if trail.start.terms or is_writable_iri(trail.start.table.entries[0].iri)
    ]
    # A few instances do not show a table's rare fields.
    for start in (start for start in starts if not start.terms):
        for field in start.table.fields.values():
            table = relevance.view.table_of(field.targets) if field.kind is Kind.LINK else None
            if not _is_pointless(Trail(start), field):
                found.append(Trail(start, (Hop(field, table),)))
    seen: set[object] = set()
    for _ in range(DEPTH):
        further = [trail async for trail in _one_further(front, starts, relevance)] if front else []
        further.sort(key=lambda trail: -trail.score(relevance))
        further = [trail for trail in further if _is_new(trail, seen)]
        found = list(dict.fromkeys([*found, *further]))
        open_ends = [trail for trail in further if trail.hops[-1].table]
        front = _most_promising(open_ends, relevance)
    found.sort(key=lambda trail: -trail.score(relevance))
    called_for = {trail for trail in found if _is_called_for(trail, relevance)}
    # The model may see a meaning that the words do not show.
    left = [trail for trail in found if trail not in called_for]
    spare = [trail for trail in left if not trail.start.terms and len(trail.hops) == 1][:_SPARE]
    spare += [trail for trail in left if _is_one_thing_further(trail)][:_SPARE]
    return [trail for trail in found if trail in called_for or trail in spare]


def _most_promising(trails: Sequence[Trail], relevance: Relevance) -> list[Trail]:
    promises = {trail: _promise(trail, relevance) for trail in trails}
    promises = uncrowded(promises, lambda trail: trail.start, _CROWDING)
    return sorted(trails, key=lambda trail: -promises[trail])[:_BEAM]


def _is_one_thing_further(trail: Trail) -> bool:
    """As from a person through their letters to whom those went to."""
    passed, end = [hop for hop in trail.hops[:-1] if not hop.is_part], trail.tables[-1]
    if not (trail.start.terms and len(passed) == 1 and end and end.has_names):
        return False
    last = trail.hops[-1].field
    if _stays_in_a_hierarchy(trail):
        return False
    return not (last.is_inverse or last.repeats_a_claim or any(is_housekeeping(h.field) for h in trail.hops))


def _stays_in_a_hierarchy(trail: Trail) -> bool:
    """Shown a thing's grandparents or siblings, a model takes them for its parents or children."""
    return all(is_hierarchy(hop.field) for hop in trail.hops)


def _is_called_for(trail: Trail, relevance: Relevance) -> bool:
    """Past another thing, or from a whole table, a link is only offered if the question calls for it."""
    if trail.hops and trail.hops[-1].field.repeats_a_claim:  # A statement is only the way to its qualifiers.
        return False
    # A figure's other dimensions are offered as tests of it.
    if trail.hops and trail.start.terms and (owner := trail.tables[-2]) and owner.figures:
        field = trail.hops[-1].field
        if field not in owner.figures and not relevance.has_a_word_for(field, _CALLED_FOR):
            return False
    # Of the many things that share a value, each has its own code, and that is only the things again.
    if trail.hops and trail.start.holders > _FEW and not trail.hops[1:]:
        field = trail.hops[0].field
        if field.kind is Kind.TEXT and field.facts.is_unique:
            return relevance.has_a_word_for(field, _CALLED_FOR)
    passed = [number for number, hop in enumerate(trail.hops[:-1], start=1) if not hop.is_part]
    if (
        not trail.hops
        or (trail.start.terms and not passed)
        or (trail.hops[-1].meets_a_name and not passed[1:])
    ):
        return True
    if len(passed) > 1 or (passed and not trail.start.terms):
        return False
    if passed and not relevance.near:  # With no embeddings, “ships” cannot call for `vessel`.
        return not _stays_in_a_hierarchy(trail)
    before, after = (
        Trail(trail.start, trail.hops[: max(passed, default=0)]).cues(relevance),
        trail.cues(relevance),
    )
    if not passed and after.get(WHOLE, 0) > max(before.get(WHOLE, 0), _CALLED_FOR):
        return True
    return any(after[n] - before.get(n, 0) >= _CALLED_FOR for n in after if n != WHOLE)


def _is_new(trail: Trail, seen: set[object]) -> bool:
    """Many graphs state a link in both directions, or under two names."""
    last = trail.hops[-1]
    key = trail.start, last.reached, last.table if last.is_narrowed else None
    if last.reached is not None and key in seen:
        return False
    seen.add(key)
    return True


def _promise(trail: Trail, relevance: Relevance) -> float:
    """What the trail may score with one more link, judged by the fields of the table that it ends in."""
    last, cues = trail.hops[-1], trail.cues(relevance)
    assert last.table
    gains = (
        sum(max(strength - cues.get(place, 0), 0) for place, strength in relevance.of(field).items())
        for field in (*last.table.fields.values(), *last.table.reverse.values())
    )
    return (
        trail.score(relevance)
        + 0.5 * max(gains, default=0)
        - (THROUGH_A_PART if last.is_part else THROUGH_A_THING)
    )


def _pattern(trail: Trail, is_a: str) -> str:
    """It binds ?node to what the trail reaches."""
    start, view = trail.start, trail.start.table.view
    nodes = [*(f"?n{number}" for number in range(len(trail.hops))), "?node"]
    values = " ".join(map(written, start.terms))
    lines = [f"VALUES {nodes[0]} {{ {values} }}"]
    if start.field:
        lines = [f"VALUES ?value {{ {values} }}", link_pattern(view, nodes[0], start.field, "?value")]
    elif not start.terms:
        lines = [f"{nodes[0]} {is_a} {iri_ref(start.table.entries[0].iri)} ."]
    for hop, before, after in zip(trail.hops, nodes, nodes[1:], strict=False):
        lines.append(link_pattern(view, before, hop.field, after))
        if hop.category:
            lines.append(f"{after} {iri_ref(hop.category.link.iri)} {written(hop.category.term)} .")
        if hop.is_narrowed and hop.table and hop.table.iri in hop.table.members:
            lines.append(f"{after} {is_a} {iri_ref(hop.table.iri)} .")
    return " ".join(lines)


def _links(view: View, *, is_inverse: bool) -> list[str]:
    """The patterns that bind ?p and ?other to what a ?node has."""
    subject, value = ("?other", "?node") if is_inverse else ("?node", "?other")
    direct = f"{subject} ?p {value}"
    if not view.probed.restrictions:
        return [direct]
    no_parent = f"FILTER(?p != {iri_ref(SUBCLASS)} || !isBlank(?other))"
    return [f"{direct} {no_parent}", restriction(view, subject, "?p", value)]


def _category_links(view: View) -> list[str]:
    """Those that sort nameless nodes into a few kinds, as a role does the contributions to a book."""
    tables = (t for t in view.tables if t.iri and not (t.has_names or t.figures or t.is_machinery))
    links = [
        field
        for table in tables
        for field in table.fields.values()
        if field.kind is Kind.LINK and field.facts.has_few_values and field.facts.distinct > 1
        if field.facts.coverage > 0.8 and not (view.is_typing(field) or is_housekeeping(field))
    ]
    found = dict.fromkeys(field.iri for field in sorted(links, key=lambda field: -field.facts.triples))
    return list(dict.fromkeys([*filter(view.graph.uses, CATEGORIES), *found]))[:_CATEGORY_LINKS]


def _iris(matches: Iterable[Match]) -> str:
    return ", ".join(written(term) for match in matches for term in match.terms if term.is_iri)


def _probe(trails: Sequence[Trail], starts: Sequence[Match], view: View, *, is_inverse: bool) -> str:
    graph = view.graph
    is_a = graph.summary.is_a
    branches = []
    for number, trail in enumerate(trails):
        nodes = f"{{ SELECT DISTINCT ?node {{ {_pattern(trail, is_a)} }} LIMIT {_NODES} }}"
        # A way back to the named thing tells nothing.
        start = _iris([trail.start])
        away = f"FILTER(?other NOT IN ({start}))" if start and trail.hops else ""
        others = _iris(m for m in starts if m.score >= _SURE_NAME and not is_same_name(m, trail.start))
        meets = f" (IF(?other IN ({others}), 1, 0) AS ?named)" if others and trail.start.terms else ""
        columns = f"({number} AS ?trail) ?p ?other{meets}"
        for link in _links(view, is_inverse=is_inverse):
            branches.append(f"{{ SELECT {columns} {{ {nodes} {link} {away} }} LIMIT {_LINKS} }}")
    sorts = " UNION ".join(
        f"{{ ?other {iri_ref(each)} ?category BIND({iri_ref(each)} AS ?by) }}"
        for each in (() if is_inverse else _category_links(view))
    )
    optional = f"OPTIONAL {{ ?other {is_a} ?class }}" + (f" OPTIONAL {{ {sorts} }}" if sorts else "")
    kind = 'BIND(IF(isLiteral(?other), "literal", IF(isBlank(?other), "blank", "iri")) AS ?kind)'
    name = 'BIND(IF(isIRI(?other), STR(?other), "") AS ?name)'
    keys = "?trail ?p ?kind ?class ?by ?category"
    totals = "(COUNT(DISTINCT ?other) AS ?count) (MIN(?name) AS ?first) (MAX(?name) AS ?last)"
    totals += " (MAX(COALESCE(?named, 0)) AS ?meets)"
    pattern = f"{' UNION '.join(branches)} {kind} {name} {optional}"
    return f"SELECT {keys} {totals} {{ {pattern} }} GROUP BY {keys} LIMIT 1000"


async def _one_further(
    trails: Sequence[Trail], starts: Sequence[Match], relevance: Relevance
) -> AsyncIterator[Trail]:
    view = relevance.view
    forwards: set[tuple[int, str]] = set()
    for is_inverse in (False, True):
        result = await view.graph.attempt(_probe(trails, starts, view, is_inverse=is_inverse), is_quick=True)
        reached: defaultdict[tuple[int, str], list[dict[str, Term]]] = defaultdict(list)
        for row in result.records("trail", "p", "kind") if result else ():
            if is_writable_iri(row["p"].value):
                reached[int(row["trail"].value), view.field_iri(row["p"].value)].append(row)
        if not is_inverse:
            forwards = set(reached)
        categories = {row["category"].value for rows in reached.values() for row in rows if "category" in row}
        labels = await labels_for(view.graph, sorted(categories)) if categories else {}
        await relevance.read(labels.values(), is_brief=True)
        for (number, iri), rows in sorted(reached.items()):
            trail = trails[number]
            table = trail.tables[-1]
            assert table
            before = trail.hops[-1].field if trail.hops else None
            field = view.after(before, table.field_for(iri, is_inverse=is_inverse))
            twin = fuller_twin(field, table)
            if not (_is_pointless(trail, field) or (twin and (number, twin.iri) in forwards)):
                for hop in _hops(trail, field, rows, labels, relevance):
                    yield Trail(trail.start, (*trail.hops, hop))


def _is_pointless(trail: Trail, field: Field) -> bool:
    """Whether it undoes the last link, or only gives a class or a name that comes with the thing anyway."""
    view, start = trail.start.table.view, trail.start
    if spells_out_a_link(view, field):
        return True
    if not start.terms and (field.is_inverse or view.is_typing(field)):
        return True
    if field.repeats_a_claim and (field.is_inverse or trail.hops or not start.terms):
        return True
    if not trail.hops:
        return field == start.field or (view.is_typing(field) and start.table.is_machinery)
    last = trail.hops[-1]
    if view.is_typing(last.field) or view.is_typing(field) or field.is_name:
        return True
    if field.iri in NAME_NODES and not field.is_inverse and not last.is_part:
        return True
    if last.category and field == last.category.link:
        return True
    return field.undoes(last.field)


def _shared_class(things: list[dict[str, Term]]) -> set[str]:
    """A class that all the things seem to have: its instances are the most, and span the others' IRIs."""
    named = [row for row in things if row["kind"].value == "iri" and {"first", "last", "count"} <= row.keys()]
    if len(named) == len(things):
        first, last = min(row["first"].value for row in named), max(row["last"].value for row in named)
        for row in named:
            is_most = all(as_count(row["count"]) >= as_count(other["count"]) for other in named)
            if "class" in row and is_most and (row["first"].value, row["last"].value) == (first, last):
                spans = {key: row[key] for key in ("first", "last", "count")}.items()
                return {each["class"].value for each in named if "class" in each and spans <= each.items()}
    return set()


def _largest(table: Table) -> int:
    return max((entry.count for entry in table.entries), default=0)


def _hops(
    trail: Trail, field: Field, rows: list[dict[str, Term]], labels: dict[str, str], relevance: Relevance
) -> Iterator[Hop]:
    """One for all that the link reaches, and one for each category or likely class among it."""
    view = trail.start.table.view
    things = [row for row in rows if row["kind"].value != "literal"]
    if field.kind is not Kind.LINK or not things:
        yield Hop(field)
        return
    keys = {row["class"].value if "class" in row else UNTYPED for row in things}
    seen = set(keys)
    untyped = {key for key in field.targets if not is_writable_iri(key)} if UNTYPED in keys else set()
    if shared := _shared_class(things) & view.entries.keys():
        keys = {
            max(
                sorted(shared),
                key=lambda key: (relevance.score(view.table_for(key)), view.entries[key].count),
            )
        }
    table = view.table_of(frozenset((keys & view.entries.keys()) | untyped) or field.targets)
    # No two things share a part, and only its owner leads to it.
    is_single = not field.facts.is_many if field.is_inverse else field.facts.is_unique
    is_blank = all(row["kind"].value == "blank" for row in things)
    is_owned = not table.has_names or (is_single and not table.members & trail.start.table.members)
    count = max(as_count(row.get("count")) for row in things)
    # Several things with names are a list in their own right, whatever leads to them.
    is_owned = is_owned and not (field.is_inverse and table.has_names and count > _FEW)
    is_part = is_blank or bool(table.figures) or (is_owned and len(table.fields) <= FIELDS_OF_A_PART)
    ends = frozenset((row.get("count"), row.get("first"), row.get("last")) for row in things)
    reached = ends if all(row["kind"].value == "iri" for row in rows) else None
    # What nearly all things share, such as their licence, leads back to all of them.
    is_most = count > max(_NODES, _largest(table) / 2)
    if is_most and field.is_inverse and trail.hops and not trail.hops[-1].field.is_inverse:
        return
    meets = any(as_count(row.get("meets")) for row in things)
    yield Hop(
        field, table, is_part=is_part, is_blank=is_blank, reached=reached, count=count, meets_a_name=meets
    )
    for narrow in (each for each in view.tables if each.iri in seen - shared and not keys <= each.members):
        is_meant = relevance.score(narrow) > max(0.4, relevance.score(table) if shared else 0)
        if is_meant or (narrow.figures and not table.figures):
            yield Hop(field, narrow, True, is_part or bool(narrow.figures), reached=reached)
    sorts = {(row["by"].value, row["category"]) for row in things if "by" in row and row["category"].is_iri}
    if is_part and 1 < len(sorts) <= _CATEGORIES_EACH:
        for link, term in sorted(sorts, key=lambda pair: pair[1].value):
            if label := labels.get(term.value):
                yield Hop(field, table, False, True, Category(table.field_for(link), term, label))
