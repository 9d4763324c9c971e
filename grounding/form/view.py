"""The graph as the form sees it: classes with short names, and fields that each have a kind of value."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from triplescope.grounding.common.matching import CAMEL_BREAK, normalized_name, plain_words, words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.summary import ClassSummary, Named, PropertyUse, Summary, Target
from triplescope.grounding.model.terms import Term, iri_ref, is_writable_iri
from triplescope.grounding.model.vocabulary import NUMERIC_TYPES, OWL, RDFS, XSD, XSD_STRING
from triplescope.grounding.schema.machinery import defines_terms, machinery

Kind = Literal["number", "date", "text", "link"]
_DATES = frozenset(XSD + name for name in ("date", "dateTime", "dateTimeStamp", "gYear", "gYearMonth"))
_INTEGER, _DECIMAL = "^ *-?(0|[1-9][0-9]*) *$", "^ *-?(0|[1-9][0-9]*)([.][0-9]+)? *$"
_IDENTIFYING = frozenset({"id", "code", "phone", "zip", "postcode", "isbn", "identifier", "name", "label"})
_FEW_VALUES = 8
_PROBES = 10
_SAMPLE = 500


@dataclass(frozen=True)
class Field:
    name: str
    iri: str
    kind: Kind
    is_many: bool = False
    is_optional: bool = False
    is_unique: bool = False
    """No two instances share a value."""
    cast: str = ""
    """The datatype to cast to, for numbers that are stored as text."""
    has_strays: bool = False
    """Whether some values of a field of numbers are something else, such as “614 m”."""
    targets: frozenset[str] = frozenset()
    """The keys of the classes that a link leads to."""
    values: tuple[Term, ...] = ()
    """The most frequent, or else an example."""
    has_few_values: bool = False
    key: "tuple[str, Field] | None" = None
    """The class and the field whose values this one repeats, which joins them as a link would."""
    column: "Field | None" = None
    """For a link that was made from a table's foreign key, that key's own value."""


@dataclass(eq=False)
class FormClass:
    name: str
    iri: str
    """Empty for nodes that have no class."""
    members: frozenset[str]
    """The keys of the classes with instances that it stands for: itself and its descendants."""
    count: int
    fields: dict[str, Field] = field(default_factory=dict)
    naming: Field | None = None
    aliases: tuple[str, ...] = ()
    is_machinery: bool = False

    @property
    def has_own_instances(self) -> bool:
        return self.iri in self.members or not self.iri

    def field_named(self, name: str) -> Field | None:
        same = (own for own in self.fields.values() if normalized_name(own.name) == normalized_name(name))
        return self.fields.get(name) or next(same, self.naming if name.lower() in ("name", "label") else None)


@dataclass
class View:
    classes: list[FormClass]

    def named(self, name: str) -> FormClass | None:
        exact = (entry for entry in self.classes if entry.name == name)
        alike = (entry for entry in self.classes if normalized_name(entry.name) == normalized_name(name))
        return next(exact, None) or next(alike, None)

    def covering(self, keys: frozenset[str]) -> FormClass | None:
        """The narrowest class that has all of `keys`, or else most of them."""
        return max(
            (entry for entry in self.classes if keys & entry.members),
            key=lambda e: (len(keys & e.members), -len(e.members), e.has_own_instances, e.count),
            default=None,
        )

    def class_at(self, start: FormClass, path: Sequence[Field]) -> FormClass | None:
        return self.covering(path[-1].targets) if path else start

    def continues(self, link: Field) -> bool:
        """Whether what the link leads to can have the same link in turn."""
        targets = (entry for entry in self.classes if entry.members <= link.targets)
        return any(own.iri == link.iri for entry in targets for own in entry.fields.values())

    def amount_of(self, link: Field) -> Field | None:
        """The number behind a link to a node that only holds a measure, such as a price and its currency."""
        target = self.covering(link.targets) if link.is_unique or not self._has_class(link) else None
        own = list(target.fields.values()) if target else []
        numbers = [entry for entry in own if entry.kind == "number"]
        return numbers[0] if len(numbers) == 1 and len(own) <= 3 and not any(f.targets for f in own) else None

    def _has_class(self, link: Field) -> bool:
        return any(entry.iri in link.targets for entry in self.classes)


async def read_view(graph: Graph) -> View:
    """From the summary, and a few probes for what it lacks: what is behind untyped nodes, and in text."""
    summary, hidden = graph.summary, machinery(graph.summary)
    populated = {e.iri: e for e in summary.classes if is_writable_iri(e.iri)}
    data = [entry for entry in populated.values() if entry.iri not in hidden]
    groups = {
        f"untyped {n}": e for n, e in enumerate(summary.untyped) if e.properties and not defines_terms(e)
    }
    behind = await _groups_behind_links(graph, data, groups)
    builder = _Builder(summary, behind, await _casts(graph, [*data, *groups.values()]))
    entries = {entry.iri: entry for entry in (*summary.empty_classes, *summary.classes)}
    families = _families(populated, entries, hidden)
    for iri, members in sorted(families.items(), key=lambda item: item[1] <= hidden):
        own = {key: populated[key] for key in members}
        builder.add(entries.get(iri) or ClassSummary(iri, "", 0, "exact"), own, members <= hidden)
    for key, group in groups.items():
        link = next((iri for iri, keys in behind.items() if key in keys), "")
        if link or not data or group.count > max(entry.count for entry in data):
            builder.add(group, {key: group}, False, _noun(builder.name_of(link)) if link else "Thing")
    view = View(sorted(builder.classes, key=lambda entry: entry.is_machinery))
    await _find_keys(graph, view)
    return view


async def _find_keys(graph: Graph, view: View) -> None:
    """Tables that were turned into a graph often keep their keys as plain values, with no link."""
    data = [entry for entry in view.classes if entry.iri in entry.members and not entry.is_machinery]
    linked = {entry: {entry} for entry in data}
    for entry in data:
        for other in (o for o in data if any(o.iri in own.targets for own in entry.fields.values())):
            joined = linked[entry] | linked[other]
            linked |= dict.fromkeys(joined, joined)
    keys = [
        (entry, own)
        for entry in data
        for own in entry.fields.values()
        if len(linked[entry]) < len(data) and entry.count > 1
        if own.is_unique and not own.is_optional and normalized_name(own.name).endswith(("id", "code", "key"))
    ]
    for entry, key in keys[:_PROBES]:
        own_values = f"?s {graph.summary.is_a} {iri_ref(entry.iri)} ; {iri_ref(key.iri)} ?v"
        sample = f"{{ SELECT ?v {{ {own_values} FILTER(isLiteral(?v)) }} LIMIT 100 }}"
        query = f"SELECT ?p (COUNT(DISTINCT ?v) AS ?n) {{ {sample} ?other ?p ?v }} GROUP BY ?p"
        result = await graph.attempt(query, is_quick=True)
        shared = {row["p"].value: int(row["n"].value) for row in result.records("p", "n")} if result else {}
        for other in (other for other in data if other not in linked[entry]):
            for name, own in other.fields.items():
                # Small whole numbers are shared by chance, so those need a telling name too.
                hints = (normalized_name(entry.name).removesuffix("s"), normalized_name(key.name))
                is_telling = any(len(hint) > 2 and hint in normalized_name(name) for hint in hints)
                if shared.get(own.iri, 0) >= (1 if is_telling else 3 if own.kind == "text" else 101):
                    other.fields[name] = replace(own, key=(entry.iri, key))


def _families(
    populated: Iterable[str], entries: dict[str, ClassSummary], hidden: set[str]
) -> dict[str, frozenset[str]]:
    """Each class with instances, and each ancestor of one, with the classes that it stands for."""
    members = {iri: {iri} for iri in populated}
    for iri in [iri for iri in members if iri not in hidden]:
        seen, waiting = {iri}, [iri]
        while waiting:
            entry = entries.get(waiting.pop())
            for parent in entry.parents if entry else ():
                if parent not in seen and is_writable_iri(parent) and not parent.startswith((OWL, RDFS)):
                    seen.add(parent)
                    waiting.append(parent)
                    members.setdefault(parent, set()).add(iri)
    return {iri: frozenset(keys) for iri, keys in members.items()}


async def _groups_behind_links(
    graph: Graph, data: Sequence[ClassSummary], groups: dict[str, ClassSummary]
) -> dict[str, set[str]]:
    """By property, the groups of untyped nodes that it leads to."""
    links = dict.fromkeys(
        use.iri
        for entry in (*data, *groups.values())
        for use in _uses(entry)
        if use.targets[0].kind in ("blank", "iri") and not (use.values and use.values.dangling)
    )
    found = {}
    for link in list(links)[: _PROBES if groups else 0]:
        sample = f"{{ SELECT ?node {{ ?s {iri_ref(link)} ?node }} LIMIT 50 }}"
        result = await graph.attempt(f"SELECT DISTINCT ?p {{ {sample} ?node ?p ?o }}", is_quick=True)
        present = {row["p"].value for row in result.records("p")} if result else set()
        if keys := {key for key, group in groups.items() if {use.iri for use in _uses(group)} <= present}:
            found[link] = keys
    return found


async def _casts(graph: Graph, entries: Sequence[ClassSummary]) -> dict[str, str]:
    """By property, the datatype of the numbers that it stores as text."""
    likely = dict.fromkeys(
        use.iri
        for entry in entries
        for use in _uses(entry)
        if use.targets[0].iri == XSD_STRING
        and use.values
        and re.match(_DECIMAL, use.values.example or next((term.value for term, _ in use.values.common), ""))
        and not is_identifying(local_name(use.iri))
    )
    found = {}
    for iri in list(likely)[:_PROBES]:
        tests = " ".join(
            f'(SUM(IF(REGEX(STR(?v), "{pattern}"), 1, 0)) AS ?{name})'
            for name, pattern in (("integer", _INTEGER), ("decimal", _DECIMAL))
        )
        sample = f"{{ SELECT ?v {{ ?s {iri_ref(iri)} ?v }} LIMIT {_SAMPLE} }}"
        result = await graph.attempt(f"SELECT (COUNT(*) AS ?all) {tests} {{ {sample} }}", is_quick=True)
        for row in result.records("all", "integer", "decimal") if result else ():
            total, integers, decimals = (int(row[name].value) for name in ("all", "integer", "decimal"))
            if decimals >= 0.9 * total:
                found[iri] = XSD + ("integer" if integers == decimals else "decimal")
    return found


def is_identifying(name: str) -> bool:
    """Whether a field's name says that its values identify things, so that sums of them mean nothing."""
    return not _IDENTIFYING.isdisjoint(words(name)[-1:])


def _uses(entry: ClassSummary) -> list[PropertyUse]:
    return [use for use in entry.properties or () if use.targets and is_writable_iri(use.iri)]


def _noun(link: str) -> str:
    rest = re.sub(r"^has_?(?=\w{3})", "", link)
    return rest[:1].upper() + rest[1:]


def _unique(name: str, taken: Container[str]) -> str:
    return next(new for n in range(1, 10_000) if (new := name + (str(n) if n > 1 else "")) not in taken)


class _Builder:
    def __init__(self, summary: Summary, behind: dict[str, set[str]], casts: dict[str, str]) -> None:
        self._summary, self._behind, self._casts = summary, behind, casts
        self._labels = summary.labels()
        self._taken: set[str] = set()
        self.classes: list[FormClass] = []

    def name_of(self, iri: str) -> str:
        """The local name, unless it is an opaque identifier and there is a label."""
        own, label = local_name(iri), self._labels.get(iri, "")
        is_opaque = re.search(r"\d{3}|^[A-Za-z]\d+$", own) or not own
        text = "_".join(plain_words(CAMEL_BREAK.sub(" ", label))[:6]) if label and is_opaque else own
        name = re.sub(r"[^A-Za-z0-9]+", "_", text if text.isascii() else "_".join(plain_words(text)))
        name = name.strip("_")[:60]
        return name if name[:1].isalpha() else f"n{name}"

    def add(self, entry: Named, members: dict[str, ClassSummary], is_machinery: bool, name: str = "") -> None:
        name = _unique(name or self.name_of(entry.iri), self._taken)
        self._taken.add(name)
        count = sum(member.count for member in members.values())
        aliases = tuple(filter(None, (entry.label, *entry.aliases)))
        made = FormClass(name, entry.iri, frozenset(members), count, {}, None, aliases, is_machinery)
        uses: defaultdict[str, list[PropertyUse]] = defaultdict(list)
        for key in sorted(members, key=lambda key: (-members[key].count, key)):
            for use in _uses(members[key]):
                uses[use.iri].append(use)
        fields = [
            self._field(iri, own, len(members))
            for iri, own in uses.items()
            if iri not in self._summary.typing
        ]
        for own in self._with_one_name(made, _with_keys_in_links(fields)):
            own = replace(own, name=_unique(own.name, made.fields))
            made.fields[own.name] = own
        if made.naming:
            made.naming = next(own for own in made.fields.values() if own.iri == made.naming.iri)
        self.classes.append(made)

    def _with_one_name(self, made: FormClass, fields: list[Field]) -> list[Field]:
        """The name comes first. A label beside it says the same again, so it is left out."""
        order = {iri: place for place, iri in enumerate(self._summary.naming)}
        texts = [own for own in fields if own.kind == "text"]
        usual = {
            "name",
            "title",
            *(normalized_name(made.name).removesuffix("s") + end for end in ("name", "")),
        }
        called = [own for own in texts if normalized_name(own.name) in usual]
        named = sorted((own for own in texts if own.iri in order), key=lambda own: order[own.iri])
        first = min(called, key=lambda own: (own.is_optional, own.name != "name"), default=None)
        if (first := first or next(iter(named), None)) is None:
            return fields
        made.naming = replace(first, name="name") if first.iri == RDFS + "label" else first
        return [made.naming, *(own for own in fields if own.iri not in (first.iri, RDFS + "label"))]

    def _field(self, iri: str, uses: list[PropertyUse], classes: int) -> Field:
        first, stats = uses[0], uses[0].values
        kind = "number" if iri in self._casts else _kind_of(first.targets[0])
        targets = {t.iri for use in uses for t in use.targets if t.kind == "class"}
        values = [term for term, _ in stats.common] if stats else []
        if stats and stats.example and all(term.value != stats.example for term in values):
            values.append(Term("literal", stats.example))
        return Field(
            self.name_of(iri),
            iri,
            kind,
            is_many=any(use.most != 1 and (use.repeaters or not use.most) for use in uses),
            is_optional=len(uses) < classes or any(use.coverage < 1 for use in uses),
            is_unique=all(use.values and use.values.distinct == use.values.triples for use in uses),
            cast=self._casts.get(iri, ""),
            has_strays=_kind_of(first.targets[0]) == "number"
            and iri not in self._casts
            and any(_kind_of(target) != "number" for use in uses for target in use.targets),
            targets=frozenset(targets | self._behind.get(iri, set())) if kind == "link" else frozenset(),
            values=tuple(values),
            has_few_values=bool(stats and stats.distinct <= _FEW_VALUES and stats.distinct < stats.triples),
        )


def _with_keys_in_links(fields: list[Field]) -> list[Field]:
    """The W3C's direct mapping of tables gives each foreign key twice: as `x`, and as a link `ref-x`."""
    named = {own.name: own for own in fields}
    merged = {
        own.name: replace(link, name=own.name, column=own)
        for own in fields
        if (link := named.get(f"ref_{own.name}")) and link.targets and link.is_optional <= own.is_optional
    }
    return [
        merged.get(own.name, own)
        for own in fields
        if own.name.removeprefix("ref_") not in merged.keys() - {own.name}
    ]


def _kind_of(target: Target) -> Kind:
    if target.kind != "datatype":
        return "link"
    return "number" if target.iri in NUMERIC_TYPES else "date" if target.iri in _DATES else "text"
