"""What a view learns for forms: the links that no one triple states, and how classes overlap."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from triplescope.grounding.common.matching import plain_words
from triplescope.grounding.common.phrases import SHORT_WORD
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.summary import PropertyUse, Target, Values
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabularies import MACHINERY_NAMESPACES
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.links import link_pattern, restriction, restriction_terms
from triplescope.grounding.query.members import FIRST, MEMBER, NUMBERED, REST
from triplescope.grounding.query.view import OWL_CLASS, Table, View, uses_of

_RESTRICTIONS = 20_000
_MEMBERS = 5_000
_MAX_LINKS = 12
_MAX_CLASSES = 40
_SAMPLED = 30
_NEARLY_ALL = 0.8
_MOST_NAMES = 0.7
_LEAST_NAMES = 5


async def with_restrictions(view: View) -> View:
    """“Each A has some B as its part” becomes a field of the table of classes."""
    if not (restriction_terms(view) and OWL_CLASS in view.entries):
        return view
    stated = f"{{ SELECT ?s ?p ?v {{ {restriction(view, '?s', '?p', '?v')} }} LIMIT {_RESTRICTIONS} }}"
    keys = "?p ?class ?datatype"
    query = f"SELECT {keys} (COUNT(*) AS ?n) {{ {stated} {_sort(view)} }} GROUP BY {keys}"
    result = await view.graph.attempt(query, is_quick=True)
    targets: defaultdict[str, list[Target]] = defaultdict(list)
    for row in result.records("p", "n") if result else ():
        if row["p"].is_iri and is_writable_iri(row["p"].value):
            targets[row["p"].value].append(_target(row))
    classes, uses = view.entries[OWL_CLASS].count, []
    for iri in sorted(targets):
        found = sorted(targets[iri], key=lambda target: (-target.count, target.iri))
        # No query may take it that every class has one.
        uses.append(PropertyUse(iri, min(found[0].count / classes, 0.99), "sampled", found))
    labels = await labels_for(view.graph, sorted(targets))
    return View(view.graph, replace(view.probed, restrictions=tuple(uses), labels=labels))


async def with_members(view: View) -> View:
    """An ontology's own lists, such as that of a union, are left as they are."""
    places = {iri for iri in view.properties if iri.startswith(NUMBERED)}
    if not all(link.startswith(MACHINERY_NAMESPACES) for link in _links_to_holders(view, {FIRST})):
        places.add(FIRST)
    if not places:
        return view
    view = View(view.graph, replace(view.probed, places=frozenset(places)))
    links = _links_to_holders(view, places) - {MEMBER, REST, *places}
    members = {link: use for link in sorted(links)[:_MAX_LINKS] if (use := await _members_behind(view, link))}
    return View(view.graph, replace(view.probed, members=members))


def _links_to_holders(view: View, places: Collection[str]) -> set[str]:
    holders = (key for key, entry in view.entries.items() if any(use.iri in places for use in uses_of(entry)))
    return {link for key in holders for _, link, _ in view.incoming[key]}


async def _members_behind(view: View, link: str) -> PropertyUse | None:
    pattern = f"?s {iri_ref(link)} ?holder . {link_pattern(view, '?holder', Field(MEMBER), '?v')}"
    sample = f"{{ SELECT ?v {{ {pattern} }} LIMIT {_MEMBERS} }} {_sort(view)}"
    counts = "(COUNT(*) AS ?n) (COUNT(DISTINCT ?v) AS ?distinct)"
    query = f"SELECT ?class ?datatype {counts} {{ {sample} }} GROUP BY ?class ?datatype"
    result = await view.graph.attempt(query, is_quick=True)
    rows = [row for row in result.records("n", "distinct") if as_count(row["n"])] if result else []
    if not rows:
        return None
    targets = sorted(map(_target, rows), key=lambda target: (-target.count, target.iri))
    triples = sum(target.count for target in targets)
    if triples >= _MEMBERS and targets[0].kind != "datatype":  # The rest may be of any class.
        targets.append(Target("iri", "", 1))
    # No query may take it that each container has a member, or that no two share one.
    distinct = min(sum(as_count(row["distinct"]) for row in rows), triples - 1)
    return PropertyUse(MEMBER, 0.99, "sampled", targets, values=Values("sampled", triples, distinct))


def _sort(view: View) -> str:
    return f"OPTIONAL {{ ?v {view.graph.summary.is_a} ?class }} BIND(DATATYPE(?v) AS ?datatype)"


def _target(row: dict[str, Term]) -> Target:
    count = as_count(row["n"])
    if "datatype" in row:
        return Target("datatype", row["datatype"].value, count)
    if "class" in row and row["class"].is_iri:
        return Target("class", row["class"].value, count)
    return Target("iri", "", count)


async def with_samples(view: View) -> View:
    """From a few instances of each class: their other classes, and the words that their names share."""
    tables = [table for table in view.tables if table.iri in table.members]
    tables = sorted(tables, key=lambda table: -view.entries[table.iri].count)[:_MAX_CLASSES]
    branches = " UNION ".join(f"{{ {_sample(table)} }}" for table in tables)
    query = f"SELECT ?own ?s ?class ?name {{ {branches} }}"
    result = await view.graph.attempt(query, is_quick=True) if tables else None
    classes: defaultdict[str, defaultdict[Term, set[str]]] = defaultdict(lambda: defaultdict(set))
    names: defaultdict[str, dict[Term, str]] = defaultdict(dict)
    for row in result.records("own", "s", "class") if result else ():
        classes[row["own"].value][row["s"]].add(row["class"].value)
        if "name" in row:
            known = names[row["own"].value]
            known[row["s"]] = min(known.get(row["s"], row["name"].value), row["name"].value)
    within = {iri: frozenset(_shared(each.values(), _NEARLY_ALL)) for iri, each in classes.items()}
    nicknames = {iri: tuple(_in_most(each.values())) for iri, each in names.items()}
    return View(view.graph, replace(view.probed, within=within, nicknames=nicknames))


def _sample(table: Table) -> str:
    graph, own = table.view.graph, iri_ref(table.iri)
    is_a = graph.summary.is_a
    pattern = f"{{ SELECT ({own} AS ?own) ?s {{ ?s {is_a} {own} }} LIMIT {_SAMPLED} }} ?s {is_a} ?class"
    if not table.naming:
        return pattern
    name = f"?s {iri_ref(table.naming.iri)} ?name FILTER({graph.languages.condition('name')})"
    return f"{pattern} OPTIONAL {{ {name} }}"


def _in_most(names: Collection[str]) -> Iterator[str]:
    """As “dynasty” is in the names of a class that is called Family."""
    if len(set(names)) >= _LEAST_NAMES:
        shared = _shared([set(plain_words(name)) for name in names], _MOST_NAMES)
        yield from (word for word in shared if len(word) > SHORT_WORD and word.isalpha())


def _shared(sets: Collection[set[str]], share: float) -> list[str]:
    counts = Counter(member for each in sets for member in each)
    return sorted(member for member, count in counts.items() if count >= share * len(sets))
