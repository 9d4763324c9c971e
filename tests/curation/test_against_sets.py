"""A second opinion on counts, search and `compare`: sets, on regular data that confuses a weak hash."""

import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pyoxigraph as ox
import pytest

from tests.conftest import EX
from triplescope.grounding.lookup import search

IS_A = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
LABEL = "http://www.w3.org/2000/01/rdf-schema#label"


def grid():
    for floor in range(10, 60):
        for room in range(10, 50):
            yield f"site/floor/{floor}/room/{room}", f"Level {floor % 10}, room {room % 10}"


def timestamps():
    for day in (0, 182, 213):
        for quarter in range(600):
            moment = (datetime(2020, 1, 1) + timedelta(day, minutes=15 * quarter)).isoformat()
            yield f"reading/{moment}", moment


def serial_numbers():
    for block in range(100, 120):
        for number in range(1000, 1100):
            yield f"part/SN-{block}-55-{number}", f"+47 {block} 55 {number}"


@pytest.fixture(params=[grid, timestamps, serial_numbers])
def lines(request):
    chance, things = random.Random(7), list(request.param())
    found = []
    for number, (path, text) in enumerate(things):
        thing = f"<{EX}{path}>"
        found += [f"{thing} <{IS_A}> <{EX}{kind}> ." for kind in chance.sample("ABC", chance.randrange(3))]
        found += [f'{thing} <{LABEL}> "name{number}x" .', f'{thing} <{EX}text> "{text}" .']
        for _ in range(chance.randrange(4)):
            other, its_text = chance.choice(things)
            found.append(f"{thing} <{EX}near> <{EX}{other}{chance.choice(['', '', '/gone'])}> .")
            found.append(f'<{EX}log> <{EX}saw> "{its_text}" .')
    return found + chance.sample(found, 200)


def saved(path, lines):
    path.write_text("\n".join(lines) + "\n")
    return {(quad.subject.value, quad.predicate.value, quad.object) for quad in ox.parse(path=path)}


def members_of(triples):
    members = defaultdict(set)
    for subject, predicate, value in triples:
        if predicate == IS_A:
            members[value.value].add(subject)
    return members


async def test_counts_and_search(lines, graph_of, tmp_path):
    triples = saved(tmp_path / "a.nt", lines)
    graph = await graph_of(tmp_path / "a.nt")
    summary, members = graph.summary, members_of(triples)
    subjects, typed = {s for s, _, _ in triples}, set().union(*members.values())
    assert summary.triples == len(triples)
    assert {entry.iri: entry.count for entry in summary.properties} == Counter(p for _, p, _ in triples)
    assert {entry.iri: entry.count for entry in summary.classes} == {c: len(m) for c, m in members.items()}
    groups = Counter(
        frozenset(properties)
        for subject, properties in grouped((s, p) for s, p, _ in triples).items()
        if subject not in typed
    )
    assert {frozenset(u.iri for u in entry.properties): entry.count for entry in summary.untyped} == groups
    for entry in summary.classes:
        assert {use.iri for use in entry.properties} == {LABEL, EX + "text", EX + "near"}
        for use in entry.properties:
            pairs = [(s, o) for s, p, o in triples if p == use.iri and s in members[entry.iri]]
            sizes, values = Counter(s for s, _ in pairs).values(), Counter(o for _, o in pairs)
            assert (use.holders, use.repeaters) == (len(sizes), sum(size > 1 for size in sizes))
            assert (use.fewest, use.most) == (min(sizes), max(sizes))
            assert (use.values.triples, use.values.distinct) == (len(pairs), len(values))
            if use.iri == EX + "near":
                targets = {c: sum(o.value in m for _, o in pairs) for c, m in members.items()}
                targets[""] = sum(o.value not in typed for _, o in pairs)
                assert {target.iri: target.count for target in use.targets} == targets
                assert use.values.dangling == sum(o.value not in subjects for _, o in pairs)
    names = sorted((o.value, s) for s, p, o in triples if p == LABEL)
    for name, thing in random.Random(1).sample(names, 25):
        best = (await search(graph, name)).hits[0]
        assert (best.iri, set(best.classes)) == (thing, {c for c, m in members.items() if thing in m})


def grouped(pairs):
    groups = defaultdict(set)
    for key, value in pairs:
        groups[key].add(value)
    return groups


def test_compare(lines, as_json, tmp_path):
    chance = random.Random(3)
    old, new = (
        saved(tmp_path / name, chance.sample(lines, len(lines) * 2 // 3)) for name in ("a.nt", "b.nt")
    )
    found = as_json("compare", tmp_path / "a.nt", tmp_path / "b.nt")
    assert (found["added"], found["removed"]) == (len(new - old), len(old - new))
    before, after = ({s for s, _, _ in triples} for triples in (old, new))
    assert {entity["iri"]: entity["change"] for entity in found["entities"]} == {
        s: "added" if s not in before else "changed" if s in after else "removed" for s, _, _ in old ^ new
    }
    for key, count in (
        ("properties", lambda triples: Counter(p for _, p, _ in triples)),
        ("classes", lambda triples: Counter(o.value for _, p, o in triples if p == IS_A)),
    ):
        was, now = count(old), count(new)
        assert {entry["iri"]: (entry["old"], entry["new"]) for entry in found[key]} == {
            iri: (was[iri], now[iri]) for iri in was | now if was[iri] != now[iri]
        }
