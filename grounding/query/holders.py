"""What stored terms stand for: the things that they name, or the fields whose values they are."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.results import as_count
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri, to_ntriples
from triplescope.grounding.query.fields import UNTYPED, Field, Kind
from triplescope.grounding.query.view import Table, View, uses_of
from triplescope.grounding.sparql.writer import string_forms

MAX_NAMESAKES = 25
_MAX_HOLDERS = 150
_MAX_ROWS = 900
_CATEGORY_SHARE = 0.6


class Role(Enum):
    """What a term is to that which it stands for. The value says how well such a term names it."""

    NAME = 1.0
    ALIAS = 0.95
    LOCAL_NAME = 0.92
    VALUE = 0.9
    CODE = 0.88
    """A value that is taken for the thing that has it."""
    NAME_NODE = 0.5
    """The text of a node that only holds another thing's name."""


class Meaning(NamedTuple):
    stored: Term
    role: Role
    table: Table
    field: Field | None
    term: Term
    """The thing, or with a field its value."""
    classes: frozenset[str] = frozenset()
    holders: int = 1
    """Of a value, the things that have it."""
    beside: tuple[Field, Term] | None = None
    """Another value that those have too, as a given name stands beside a family name."""


class _Holding(NamedTuple):
    value: Term
    property: str


async def meanings_of(view: View, terms: Sequence[Term], *, with_codes: bool = False) -> list[Meaning]:
    """Takes two queries. `with_codes` also gives the things that have a value which is no name."""
    terms = [term for term in terms if term.kind == "literal" or is_writable_iri(term.value)]
    holdings = await _holdings(view, terms)
    names = [
        holding
        for holding, classes in holdings.items()
        if not holding.value.is_iri and _has_few(classes)
        if with_codes or _role_of(view, holding.property) is not Role.VALUE or _name_links(view, classes)
    ]
    # A label that very many nodes have, such as “Accession number”, names none of their owners.
    rare = {holding for holding in names if max(holdings[holding].values()) <= MAX_NAMESAKES}
    links = {holding: _name_links(view, holdings[holding]) if holding in rare else [] for holding in names}
    things = await _things(view, links, [term for term in terms if term.is_iri])
    found: list[Meaning] = []
    owned = {holding for holding, link, _ in things if link}
    named: set[tuple[_Holding, str]] = set()
    for (holding, link, thing), classes in things.items():
        counts = holdings.get(holding, {})
        if not link and min(counts.get(key, 0) for key in classes or [UNTYPED]) > MAX_NAMESAKES:
            continue
        role, table = _role_of(view, holding.property), _table(view, classes, link or holding.property)
        if holding.value.is_iri:
            role = Role.LOCAL_NAME
        elif link:
            role = Role.ALIAS if link in known.VALUE_NODES and link not in known.NAME_NODES else Role.NAME
        elif holding in owned and _name_links(view, classes or [UNTYPED]):
            role = Role.NAME_NODE
        elif role is Role.VALUE or _is_category(table, holding.property):
            role = Role.CODE
        if role is not Role.CODE or with_codes:
            found.append(Meaning(holding.value, role, table, None, thing, classes))
        if role is not Role.CODE:
            named.update((holding, key) for key in classes or [UNTYPED])
    described = {thing for _, _, thing in things}
    for holding, counts in holdings.items():
        if holding.value not in described:
            left = {key: count for key, count in counts.items() if (holding, key) not in named}
            found += _as_values(view, holding, left, is_owned=holding in owned)
    return found


def _has_few(classes: dict[str, int]) -> bool:
    """Whether some class has few things of one name. A person may share theirs with many mentions of them."""
    return min(classes.values()) <= MAX_NAMESAKES and max(classes.values()) <= _MAX_HOLDERS


def _as_values(
    view: View, holding: _Holding, classes: dict[str, int], *, is_owned: bool
) -> Iterator[Meaning]:
    """Blank things, very many namesakes and IRIs of which nothing is said are given this way too."""
    role = Role.LOCAL_NAME if holding.value.is_iri else _role_of(view, holding.property)
    if is_owned:
        role = Role.NAME_NODE
    # A value that several classes of one family have is given once, for the family.
    family = view.covering(frozenset(classes))
    is_family = family and family.iri and family.members >= set(classes)
    for keys in [frozenset(classes)] if is_family else [frozenset({key}) for key in classes]:
        table = family if family and is_family else _table(view, keys - {UNTYPED}, holding.property)
        field, holders = table.field_for(holding.property), max(classes[key] for key in keys)
        yield Meaning(holding.value, role, table, field, holding.value, keys, holders)


def written(term: Term) -> str:
    """For a VALUES clause of one variable."""
    return " ".join(_forms(term))


def membership(view: View, variable: str, classes: Iterable[str]) -> str:
    """By listing the classes, as a path over subclasses is slow on some engines and wrong on others."""
    typed, listed = f"{variable} {view.graph.summary.is_a}", [iri_ref(each) for each in sorted(classes)]
    if len(listed) == 1:
        return f"{typed} {listed[0]} ."
    return f"{typed} {variable}_class FILTER({variable}_class IN ({', '.join(listed)}))"


async def _holdings(view: View, terms: Sequence[Term]) -> dict[_Holding, dict[str, int]]:
    """For each term and each property that has it, the number of its holders in each class."""
    query = (
        f"SELECT ?v ?p ?class (COUNT(DISTINCT ?s) AS ?n) {{ VALUES ?v {{ {' '.join(map(written, terms))} }} "
        f"?s ?p ?v OPTIONAL {{ ?s {view.graph.summary.is_a} ?class }} }} "
        f"GROUP BY ?v ?p ?class LIMIT {_MAX_ROWS}"
    )
    rows = await view.graph.records(query, "v", "p") if terms else []
    found: defaultdict[_Holding, dict[str, int]] = defaultdict(dict)
    for row in sorted(rows, key=_in_order):
        if is_writable_iri(row["p"].value) and ("class" not in row or row["class"].is_iri):
            key = row["class"].value if "class" in row else UNTYPED
            holders = found[_Holding(row["v"], view.field_iri(row["p"].value))]
            holders[key] = holders.get(key, 0) + as_count(row.get("n"))
    return found


async def _things(
    view: View, names: dict[_Holding, list[str]], iris: Sequence[Term]
) -> dict[tuple[_Holding, str, Term], frozenset[str]]:
    """The classes of each thing, by the term that names it and the link to its name's node, if any."""
    pairs = {
        holding: [f"{form} {iri_ref(holding.property)}" for form in _forms(holding.value)]
        for holding in names
    }
    direct = [f"({pair})" for each in pairs.values() for pair in each]
    linked = [f"({pair} {iri_ref(link)})" for name in names for pair in pairs[name] for link in names[name]]
    typed = f"OPTIONAL {{ ?s {view.graph.summary.is_a} ?class }}"
    branches = []
    if direct:
        branches.append(f"VALUES (?v ?p) {{ {' '.join(direct)} }} ?s ?p ?v")
    if linked:
        branches.append(f"VALUES (?v ?p ?link) {{ {' '.join(linked)} }} ?node ?p ?v . ?s ?link ?node")
    if iris:
        branches.append(
            f"{{ SELECT DISTINCT ?s {{ VALUES ?s {{ {' '.join(map(written, iris))} }} ?s ?q ?o }} }}"
        )
    union = " UNION ".join(f"{{ {branch} {typed} }}" for branch in branches)
    query = f"SELECT DISTINCT ?v ?p ?link ?s ?class {{ {union} FILTER(isIRI(?s)) }} LIMIT {_MAX_ROWS}"
    found: dict[tuple[_Holding, str, Term], frozenset[str]] = {}
    for row in sorted(await view.graph.records(query, "s") if branches else [], key=_in_order):
        holding = _Holding(row["v"], row["p"].value) if "v" in row else _Holding(row["s"], "")
        key = holding, row["link"].value if "link" in row else "", row["s"]
        classes = {row["class"].value} if "class" in row and row["class"].is_iri else set()
        if is_writable_iri(row["s"].value):
            found[key] = found.get(key, frozenset()) | classes
    return found


def _forms(term: Term) -> list[str]:
    return [to_ntriples(term)] if term.language or term.datatype or term.is_iri else string_forms(term.value)


def _in_order(row: dict[str, Term]) -> list[tuple[str, str]]:
    return sorted((name, to_ntriples(term)) for name, term in row.items())


def _role_of(view: View, holder: str) -> Role:
    if holder in known.SYNONYMS:
        return Role.ALIAS
    return Role.NAME if holder in view.graph.summary.naming else Role.VALUE


def _is_category(table: Table, holder: str) -> bool:
    """Whether a property that is only called like a name, such as `jobTitle`, sorts things into kinds."""
    if holder in known.LABELS or holder in known.SYNONYMS or Field(holder) == table.naming:
        return False
    counted = (use.values for entry in table.entries for use in uses_of(entry) if use.iri == holder)
    return any(values and values.distinct <= _CATEGORY_SHARE * values.triples for values in counted)


def _table(view: View, classes: Iterable[str], holder: str) -> Table:
    """Of the rarest class, which says the most. Untyped nodes are told by the property that they have."""
    tables = [view.table_for(key) for key in sorted(classes) if is_writable_iri(key)]
    if not tables:
        untyped = (table for table in view.tables if not table.iri)
        tables = [table for table in untyped if any(field.iri == holder for field in table.fields.values())]
        return tables[0] if len(tables) == 1 else view.everything
    tables = [table for table in tables if not known.is_wikibase_lack(table.iri)] or tables
    # Of two classes with one name, the one that was given a number is the lesser.
    return min(tables, key=lambda t: (t.is_machinery, not t.entries, t.name != view.name_of(t.iri), t.count))


def _name_links(view: View, classes: Collection[str]) -> list[str]:
    """The links by which a node of one of these classes may be another thing's name or identifier."""
    for key in set(classes) - view.name_links.keys():
        view.name_links[key] = frozenset(_links_to_names(view, key))
    return sorted({link for key in classes for link in view.name_links[key]})


def _links_to_names(view: View, key: str) -> Iterator[str]:
    known_links = {*known.VALUE_NODES, *view.graph.summary.naming}
    yield from (link for _, link, _ in view.incoming.get(key, ()) if link in known_links)
    for source, link, triples in view.incoming.get(key, ()):
        owner = view.table_of(frozenset({source}))
        if not triples or owner.naming or owner.has_names:
            continue
        field = owner.field_for(link)
        if (
            field.facts.is_unique
            and not view.is_typing(field)
            and _holds_only_text(view.table_of(field.targets))
        ):
            yield link


def _holds_only_text(table: Table) -> bool:
    return 0 < len(table.contents) <= 2 and all(each.kind is Kind.TEXT for each in table.contents)
