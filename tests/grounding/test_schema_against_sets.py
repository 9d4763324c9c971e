"""Every figure of a class, on generated graphs, against the same figure worked out with Python's sets."""

from collections import Counter, defaultdict
from random import Random

import pytest

from tests.conftest import EX, PREFIXES
from tests.support.http import oxigraph_behind
from triplescope.grounding.model.vocabulary import LANG_STRING, XSD
from triplescope.grounding.schema import profile

LITERALS = {
    **{str(n): XSD + "integer" for n in (-3, 2, 10)},
    '"many"^^xsd:integer': XSD + "integer",
    **{f'"{text}"': XSD + "string" for text in ("ash", "birch")},
    **{f'"elm"@{tag}': LANG_STRING for tag in ("en", "de")},
}


def generated(seed):
    random = Random(seed)
    nodes = [f":n{n}" for n in range(30)] + ["_:a", "_:b", "_:c"]
    values = [*nodes, *list(LITERALS) * 3, *[":lost1", ":lost2", "_:lost"] * 3]
    triples = {
        (node, "a", kind) for node in nodes for kind in random.sample([":A", ":B", ":C"], random.randrange(3))
    }
    triples |= {(node, ":p", random.choice(values)) for node in nodes}
    triples |= {
        (random.choice(nodes), random.choice([":p", ":q", ":r"]), random.choice(values)) for _ in range(90)
    }
    return sorted(triples)


def by_sets(triples, members):
    classes, subjects, found = defaultdict(list), {s for s, _, _ in triples}, {}
    for s, _, kind in (triple for triple in triples if triple[1] == "a"):
        classes[s].append(("class", EX + kind[1:]))

    def targets_of(value):
        if value in LITERALS:
            return [("datatype", LITERALS[value])]
        return classes[value] or [("blank" if value.startswith("_:") else "iri", "")]

    for name in {p for s, p, _ in triples if s in members} - {"a"}:
        pairs = [(s, o) for s, p, o in triples if p == name and s in members]
        sizes, values = list(Counter(s for s, _ in pairs).values()), Counter(o for _, o in pairs)
        numbers = sorted((o for o in values if o.lstrip("-").isdigit()), key=int)
        lost = [o for o in values.elements() if o.startswith(":") and o not in subjects]
        bad = values['"many"^^xsd:integer']
        found[EX + name[1:]] = {
            "holders": (len(sizes) / len(members), len(sizes), sum(size > 1 for size in sizes)),
            "sizes": (min(sizes), max(sizes)),
            "targets": Counter(target for o in values.elements() for target in targets_of(o)),
            "languages": Counter(o[-2:] for o in values.elements() if "@" in o),
            "values": (len(pairs), len(values), {XSD + "integer": bad} if bad else {}),
            "dangling": (len(lost), EX + min(lost)[1:] if lost else ""),
            "commonest": max((n for o, n in values.items() if n > 1 and o[0] != "_"), default=None),
            "numbers": numbers,
        }
    return found


def assert_figures(entry, wanted, with_values=True):
    assert {use.iri for use in entry.properties} == set(wanted)
    assert [use.coverage for use in entry.properties] == sorted(u.coverage for u in entry.properties)[::-1]
    for use in entry.properties:
        figures, values = wanted[use.iri], use.values
        assert use.basis == "exact"
        assert (use.coverage, use.holders, use.repeaters) == figures["holders"]
        assert (use.fewest, use.most) == figures["sizes"]
        assert {(one.kind, one.iri): one.count for one in use.targets} == figures["targets"]
        assert use.languages == figures["languages"]
        if with_values:
            assert (values.triples, values.distinct, values.ill_formed) == figures["values"]
            assert (values.dangling, values.dangling_example) == figures["dangling"]
            assert (values.common[0][1] if values.common else None) == figures["commonest"]
            assert all(count > 1 and term.kind != "bnode" for term, count in values.common)
            if values.range and figures["numbers"]:
                assert values.range == (figures["numbers"][0], figures["numbers"][-1])


def members_by_class(triples):
    members = defaultdict(set)
    for s, _, kind in (triple for triple in triples if triple[1] == "a"):
        members[EX + kind[1:]].add(s)
    return dict(sorted(members.items(), key=lambda item: (-len(item[1]), item[0])))


def turtle_of(triples):
    return "".join(f"{' '.join(triple)} .\n" for triple in triples)


@pytest.mark.parametrize("seed", [0, 1])
async def test_every_figure_of_every_class(graph_from, seed):
    triples = generated(seed)
    summary, members = (await graph_from(turtle_of(triples))).summary, members_by_class(triples)
    assert (summary.triples, summary.basis, summary.finished) == (len(triples), "exact", True)
    assert (summary.notes, summary.empty_classes, summary.graphs) == ([], [], [])
    counts = Counter(p for _, p, _ in triples)
    assert [(one.count, one.basis) for one in summary.properties] == [
        (count, "exact") for _, count in counts.most_common()
    ]
    assert [(entry.iri, entry.count) for entry in summary.classes] == [
        (c, len(m)) for c, m in members.items()
    ]
    for entry in summary.classes:
        assert_figures(entry, by_sets(triples, members[entry.iri]))
        named = sum(node.startswith(":") for node in members[entry.iri])
        assert (entry.pattern.template, entry.pattern.share) == (EX + "n{n}", named / entry.count)
    groups = defaultdict(set)
    for node in {s for s, _, _ in triples}.difference(*members.values()):
        groups[frozenset(EX + p[1:] for s, p, _ in triples if s == node)].add(node)
    assert [entry.count for entry in summary.untyped] == sorted(map(len, groups.values()), reverse=True)
    for entry in summary.untyped:
        assert_figures(entry, by_sets(triples, groups[frozenset(use.iri for use in entry.properties)]))


async def test_a_class_too_large_to_read_is_counted_and_its_values_are_sampled(graph_of, serve, monkeypatch):
    monkeypatch.setattr(profile, "READ_WHOLE_INSTANCES", 3)
    monkeypatch.setattr(profile, "SAMPLE_INSTANCES", 3)
    triples = generated(2)
    # Graphs that overlap, and whose union is the default graph, give a triple more than once.
    served = oxigraph_behind(f"{PREFIXES} :g {{ {turtle_of(triples)} }} :h {{ {turtle_of(triples[::2])} }}")
    summary, members = (await graph_of(serve(served).url)).summary, members_by_class(triples)
    assert summary.triples == len(triples)
    for entry in summary.classes:
        assert (entry.count, entry.basis, entry.error) == (len(members[entry.iri]), "exact", "")
        assert_figures(entry, by_sets(triples, members[entry.iri]), with_values=False)
        assert {use.values.basis for use in entry.properties if use.values} == {"sampled"}
