"""A card as a data dictionary in Markdown, with a Mermaid diagram."""

from collections.abc import Iterable, Iterator

from triplescope.grounding.cards.model import Card, listed, text_of, texts
from triplescope.grounding.cards.shapes import NAMELESS_TARGETS, UNTYPED, Shapes, recorded_shapes
from triplescope.grounding.common import markdown
from triplescope.grounding.model.summary import ClassSummary, PropertyUse, Summary, Target
from triplescope.grounding.model.vocabulary import RDF, XSD
from triplescope.grounding.schema import exports


def write(card: Card) -> str:
    shapes = recorded_shapes(card)
    blocks = [f"# {_plain(card.title)}", _plain(card.description), _facts(card)]
    diagram = _fenced(exports.as_mermaid(rebuilt_summary(card, shapes), ""), "mermaid") if any(shapes) else ""
    for title, parts in (
        ("Diagram", [diagram]),
        ("Counts", [_table(("What", "Count", "Basis"), _counts(card))]),
        ("Classes", _classes(card, shapes)),
        ("Notes", [_items(f"{term}: {note}" for term, notes in card.notes.items() for note in notes)]),
        ("Warnings", _warnings(card)),
        ("Examples", _examples(card)),
        (
            "Sample triples",
            [_fenced(str(text), "turtle") for text in listed(card.document.get("sample_triples"))],
        ),
        ("More on the schema", [_items(texts(card.document.get("schema_delta")))]),
        ("Identifiers and joins", [_items(join_lines(card))]),
        ("Prefixes", [_table(("Prefix", "Namespace"), card.section("prefixes").items())]),
    ):
        if filled := list(filter(None, parts)):
            blocks += [f"## {title}", *filled]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _facts(card: Card) -> str:
    graphs = card.section("graphs")
    facts = {
        "Keywords": ", ".join(card.keywords),
        "Endpoint": card.endpoint,
        "Graphs": ", ".join([*texts(graphs.get("primary")), *texts(graphs.get("supporting"))]),
        "Counted": text_of(card.section("counted").get("date")),
    }
    return _items(f"{name}: {value}" for name, value in facts.items() if value)


def _counts(card: Card) -> Iterator[tuple[object, ...]]:
    for name, count in card.section("entity_counts").items():
        basis = card.basis_of(name)
        yield name, f"{count:,}" if type(count) is int else count, basis


def _classes(card: Card, shapes: Shapes) -> Iterator[str]:
    said = {card.iri_of(str(term)): text_of(text) for term, text in card.section("glossary").items()}
    short = card.prefixes.shorten
    for owner, uses in shapes.items():
        yield f"### {_plain(short(owner) or UNTYPED)}"
        yield _plain(said.get(owner, ""))
        yield _table(
            ("Property", "Values", "Filled", "Details", "Meaning"),
            (
                (
                    short(name),
                    " or ".join(sorted(map(short, use.targets))),
                    use.share,
                    use.details,
                    said.get(name),
                )
                for name, use in uses.items()
            ),
        )
    if isinstance(expressions := card.document.get("shape_expressions"), str):
        yield _fenced(expressions, "shex")


def _warnings(card: Card) -> Iterator[str]:
    for gotcha in card.gotchas:
        yield from (f"### {_plain(gotcha.id.replace('_', ' ').capitalize())}", _plain(gotcha.say))
        for lead, query in (("Wrong:", gotcha.wrong), ("Right:", gotcha.right)):
            if query:
                yield from (lead, _fenced(query, "sparql"))


def _examples(card: Card) -> Iterator[str]:
    for example in card.examples:
        yield f"### {_plain(example.question or example.id)}"
        yield _fenced(example.sparql, "sparql")
        run = f"Checked ({text_of(example.verified)})." if example.verified else ""
        yield _plain(" ".join(filter(None, (example.teaches, run))))


def join_lines(card: Card) -> Iterator[str]:
    for kind, value in card.section("id_join_map").items():
        entries = [{key: item} for key, item in value.items()] if isinstance(value, dict) else listed(value)
        yield from (f"{str(kind).replace('_', ' ').capitalize()}: {text_of(entry)}" for entry in entries)


def rebuilt_summary(card: Card, shapes: Shapes) -> Summary:
    """A summary rebuilt from the card's shapes, with only its classes, their counts and their links."""
    counts = {
        card.iri_of(str(name)): n for name, n in card.section("entity_counts").items() if type(n) is int
    }

    def targets(names: frozenset[str]) -> list[Target]:
        return [
            Target("datatype" if name.startswith((XSD, RDF)) else "class", name, 0)
            for name in sorted(names - {*NAMELESS_TARGETS.values()})
        ]

    return Summary(
        [
            ClassSummary(
                owner,
                "",
                counts.get(owner, 0),
                "exact" if card.basis_of() == "exact" else "sampled",
                properties=[
                    PropertyUse(name, 0, "exact", targets(use.targets)) for name, use in uses.items()
                ],
            )
            for owner, uses in shapes.items()
            if owner
        ]
    )


def _plain(value: object) -> str:
    return markdown.inline(text_of(value), 5_000)


def _items(lines: Iterable[str]) -> str:
    return "\n".join(f"- {_plain(line)}" for line in lines)


def _table(header: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    cells = [list(map(_plain, row)) for row in rows]
    return markdown.table(header, cells) if cells else ""


def _fenced(text: str, language: str) -> str:
    return markdown.fenced(text.strip(), language)
