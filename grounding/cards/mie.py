"""Reading MIE files of either format, and writing v3."""

import re
from collections.abc import Callable
from pathlib import Path

from triplescope.grounding.cards.model import (
    FORMAT_VERSION,
    MIE_SPEC,
    Card,
    Document,
    listed,
    mapping,
    slug,
    text_of,
    texts,
)
from triplescope.grounding.common import yamlfile
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import plain_key, read_text
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.yamlfile import rewritten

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
    """The warnings of a v2 file, which are a YAML list or one text with bullets."""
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


MAX_BYTES = 2_000_000
_FIGURE = re.compile(r"-?(0|[1-9][0-9]{0,17}|[1-9][0-9]{0,2}(,[0-9]{3}){1,5})(\.[0-9]+)?")
_CONTENT = ("discovery", "examples", "global_gotchas")
_SECTIONS = frozenset(
    {*_CONTENT, *V2_SECTIONS, "mie_spec", "database", "endpoint", "base_uri", "graphs", "entity_counts"}
    | {"schema_delta", "id_join_map", "notes", "sources", "counted", "prefixes", "shapes", "made"}
)
_FIELDS = frozenset(
    {"title", "description", "keywords", "categories", "endpoint", "graphs", "primary", "supporting"}
    | {"id", "intent", "question", "complexity", "sparql", "verified", "teaches", "say", "wrong", "right"}
)
_WITH_FIELDS = (*_CONTENT, "graphs", "schema_info", "sparql_query_examples")


def read(path: Path, on_remark: Callable[[str], None] = lambda remark: None) -> Card:
    return parse(read_text(path, max_bytes=MAX_BYTES), str(path), on_remark)


def parse(text: str, name: str, on_remark: Callable[[str], None] = lambda remark: None) -> Card:
    """Parses a card of either MIE format. Raises BadInput only if no card can be made of the text."""
    given = yamlfile.parse(text, name, on_remark)
    document = _with_canonical_keys(mapping(given), _SECTIONS)
    for section in _WITH_FIELDS:
        if isinstance(value := document.get(section), list):
            document[section] = [
                _with_canonical_keys(e, _FIELDS) if isinstance(e, dict) else e for e in value
            ]
        elif isinstance(value, dict):
            document[section] = _with_canonical_keys(value, _FIELDS)
    _require_known_version(document, name)
    examples = listed(document.get("examples"))
    for figures in (document.get("entity_counts"), *(mapping(entry).get("verified") for entry in examples)):
        _read_figures(mapping(figures))
    is_v2 = not any(map(document.get, _CONTENT)) and any(map(document.get, V2_SECTIONS))
    for section, kind, what in (
        ("schema_info" if is_v2 else "discovery", dict, "keys such as title and description"),
        ("sparql_query_examples" if is_v2 else "examples", list, "a list, each item starting with “- ”"),
    ):
        if not isinstance(document.get(section) or kind(), kind):
            raise BadInput(f"In {name}, {section} must hold {what}. Correct that.")
    if is_v2:
        return Card(from_v2(document, Path(name).stem))
    if not any(map(document.get, _CONTENT)):
        raise BadInput(
            f"{name} is {'empty' if given is None else 'not a card'}: it has neither MIE v3's discovery or "
            "examples, nor v2's schema_info. `triplescope card make` writes one."
        )
    missing = {"mie_spec": MIE_SPEC, "database": Path(name).stem}
    return Card({key: value for key, value in missing.items() if key not in document} | document, text)


def write(card: Card) -> str:
    return rewritten(card.text, card.document)


def _with_canonical_keys(table: Document, known: frozenset[str]) -> Document:
    """The table with each known key spelt as in the specification, whatever its case was."""
    return {
        plain if (plain := plain_key(str(key))) in known and plain not in table else key: value
        for key, value in table.items()
    }


def _read_figures(table: Document) -> None:
    """Turns figures written as text, such as "1,200", into numbers, in place."""
    for key, value in table.items():
        if isinstance(value, str) and _FIGURE.fullmatch(value):
            table[key] = (float if "." in value else int)(value.replace(",", ""))


def _require_known_version(document: Document, name: str) -> None:
    for what, found, newest in (
        ("mie_spec", document.get("mie_spec"), MIE_SPEC),
        ("format version", mapping(document.get("made")).get("version"), FORMAT_VERSION),
    ):
        major = re.search(r"[0-9]{1,9}", str(found))
        if major and int(major[0]) > newest:
            raise BadInput(
                f"{name} has {what} {one_line(str(found), 20)}, and this Triplescope reads up to {newest}. "
                "Upgrade it."
            )
