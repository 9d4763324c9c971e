"""From MIE v2, which TogoMCP's paper describes, to v3. What v3 has no place for stays under its own key."""

import re

from grounding.cards.model import MIE_SPEC, Document, listed, mapping, slug, text_of, texts

V2_SECTIONS = ("schema_info", "critical_warnings", "shape_expressions", "sparql_query_examples")
_DISCOVERY = ("title", "description", "keywords", "categories")


def from_v2(old: Document, database: str) -> Document:
    rest = dict(old)
    info, crossing = (dict(mapping(rest.get(key))) for key in ("schema_info", "cross_database_queries"))
    graphs = texts(info.pop("graphs", None))
    statistics = mapping(rest.get("data_statistics"))
    examples = [*map(mapping, listed(rest.pop("sparql_query_examples", None)))]
    examples += ({**mapping(e), "complexity": "cross_db"} for e in listed(crossing.pop("examples", None)))
    gotchas = [{"say": text} for text in _warnings(rest.pop("critical_warnings", None))]
    gotchas += map(_anti_pattern, listed(rest.pop("anti_patterns", None)))
    rest.pop("mie_spec", None)
    new = {
        "mie_spec": MIE_SPEC,
        "database": database,
        "discovery": {key: info.pop(key) for key in _DISCOVERY if key in info} or {"title": database},
        "endpoint": info.pop("endpoint", None),
        "base_uri": info.pop("base_uri", None),
        "graphs": {k: v for k, v in (("primary", "".join(graphs[:1])), ("supporting", graphs[1:])) if v},
        "entity_counts": {key: value for key, value in statistics.items() if type(value) is int},
        "global_gotchas": _with_ids(gotchas),
        "examples": _with_ids([_renamed(e, title="intent", description="teaches") for e in examples]),
    }
    for key, left in (("schema_info", info), ("cross_database_queries", crossing)):
        if isinstance(rest.get(key), dict):
            rest[key] = left
    return {key: value for key, value in (new | rest).items() if value or (key in rest and value != {})}


def _warnings(given: object) -> list[str]:
    """They are a list, or one text that is laid out as a list."""
    return texts(re.split(r"(?m)^[-*] ", given) if isinstance(given, str) else given)


def _anti_pattern(given: object) -> Document:
    entry = dict(given) if isinstance(given, dict) else {"problem": given}
    said = (text_of(entry.pop(key, None)).rstrip(".") for key in ("title", "problem", "explanation"))
    say = ". ".join(filter(None, said)) + "."
    return {"say": say} | _renamed(entry, wrong_sparql="wrong", correct_sparql="right")


def _renamed(entry: Document, **names: str) -> Document:
    return {key if names.get(key) in entry else names.get(key, key): value for key, value in entry.items()}


def _with_ids(entries: list[Document]) -> list[Document]:
    named: dict[str, Document] = {}
    for entry in entries:
        about = text_of(entry.get("intent") or entry.get("question") or entry.get("say"))
        name = slug(about.partition(": ")[0], named)
        named[name] = {"id": name} | entry
    return list(named.values())
