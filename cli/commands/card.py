"""Makes, reads, checks and edits source cards."""

import sys
from argparse import Namespace
from contextlib import aclosing
from pathlib import Path

from triplescope.cli.given import given_specs
from triplescope.cli.opening import opened_source
from triplescope.cli.output import Exit, print_json, print_lines, warn
from triplescope.grounding.cards import dictionary, edit, mie, store
from triplescope.grounding.cards.examples import published_examples
from triplescope.grounding.cards.model import Card, listed, mapping, texts
from triplescope.grounding.cards.verify import remarks_on, verify
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line, printable
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import resolve
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sparql.guard import read_query
from triplescope.workspace import settings
from triplescope.workspace.home import Home


async def run(arguments: Namespace, home: Home) -> int:
    if arguments.action == "lint":
        return _lint(arguments)
    if arguments.action == "show":
        return _show(arguments, home)
    return await (_verify if arguments.action == "verify" else _change)(arguments, home)


def _print(card: Card, form: str) -> None:
    text = dictionary.write(card) if form == "markdown" else mie.write(card)
    if sys.stdout.isatty():
        sys.stdout.write(printable(text))
    else:  # Exactly, whatever the locale: a changed letter would break an example.
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.flush()


def _show(arguments: Namespace, home: Home) -> int:
    card = mie.read(_named_file(arguments, home))
    _print(card, arguments.format)
    return Exit.DONE


def _named_file(arguments: Namespace, home: Home) -> Path:
    if arguments.file:
        return Path(arguments.file)
    if not arguments.sources:
        raise BadInput("Give a card's file, or -s SOURCE for the card that is kept for it.")
    if not (path := home.cards.path_of(given_specs(arguments, home))).exists():
        raise BadInput("That source has no card yet. Make one with `triplescope card make`.")
    return path


async def _change(arguments: Namespace, home: Home) -> int:
    specs = given_specs(arguments, home)
    path = Path(arguments.out) if arguments.out else home.cards.path_of(specs)
    card, status = None if getattr(arguments, "fresh", False) else store.load(path), Exit.DONE
    async with opened_source(arguments, home) as source:
        graph = Graph(source, await summarise(source, refresh=arguments.action == "make"))
        if card is None or arguments.action == "make":
            card = await _remade(card, graph, specs, arguments, home)
        if arguments.action == "make":
            card, status = await _drafted(card, graph, arguments, home)
        elif arguments.action == "note":
            card = edit.with_note(card, await resolve(graph, arguments.term), arguments.text, graph.prefixes)
        elif arguments.action == "example":
            sparql = arguments.query if arguments.file is None else read_query(arguments.file)
            example = await edit.example_from(graph, arguments.question, sparql, "added by the curator")
            card = edit.with_examples(card, [example])
        else:
            card = await _with_published(card, graph, arguments, home)
    if arguments.action == "make":
        _print(card, arguments.format)
    try:
        edit.keep(card, path)
        warn(f"Card: {path}")
    except BadInput as error:
        if arguments.action != "make" or arguments.out:
            raise
        warn(f"The card is not kept. {error}")
    return status


async def _remade(
    old: Card | None, graph: Graph, specs: list[SourceSpec], arguments: Namespace, home: Home
) -> Card:
    named = home.catalog.resolve(getattr(arguments, "joins", None) or ())
    limits = settings.load(home.settings_file).limits
    async with edit.neighbours(specs, home.catalog.entries(), limits, home.cache, named) as others:
        card, problems = await edit.regenerate_card(old, graph, specs, others)
    for problem in (*graph.summary.notes, *problems):
        warn(problem)
    return card


async def _drafted(card: Card, graph: Graph, arguments: Namespace, home: Home) -> tuple[Card, Exit]:
    if not (arguments.draft or arguments.base_url or arguments.model or arguments.profile):
        return card, Exit.DONE

    from triplescope.agent.card_drafts import draft_card
    from triplescope.agent.llm.client import ServerModel
    from triplescope.agent.llm.protocol import ModelError

    chosen = settings.load(home.settings_file, arguments.base_url, arguments.model, arguments.profile)
    try:
        async with aclosing(ServerModel(chosen.model)) as model:
            card, remarks = await draft_card(card, graph, model, (await model.connect()).name)
    except ModelError as error:
        warn(f"triplescope: {error} The card is made without a draft.")
        return card, Exit.FAILED
    for remark in remarks:
        warn(remark)
    return card, Exit.DONE


async def _with_published(card: Card, graph: Graph, arguments: Namespace, home: Home) -> Card:
    if arguments.publisher:
        source = connect(home.catalog.resolve([arguments.publisher]), cache=home.cache)
        try:
            examples, tried = await published_examples(Graph(source), graph)
        finally:
            await source.close()
    else:
        examples, tried = await published_examples(graph, graph)
    if not tried:
        raise BadInput("It publishes no sh:SPARQLExecutable. Name the source that does with --from.")
    warn(f"{len(examples)} of {counted(tried, 'published example')} return rows here, and are in the card.")
    return edit.with_examples(card, examples)


def _lint(arguments: Namespace) -> int:
    status = Exit.DONE
    for name in arguments.files:
        remarks: list[str] = []
        try:
            card = mie.read(Path(name), remarks.append)
            remarks += remarks_on(card)
            sizes = counted(len(card.examples), "example"), counted(len(card.gotchas), "warning")
            error, verdict = None, ", ".join(sizes)
        except BadInput as problem:
            error, verdict = str(problem), ""
            status = max(status, Exit.PROBLEM if Path(name).is_file() else Exit.BAD_INPUT)
        if arguments.json:
            print_json({"file": name, "usable": error is None, "error": error, "remarks": remarks})
        elif error:
            warn(f"{name}: unusable. {error}")
        else:
            print_lines([f"{name}: usable; {verdict}", *(f"  {one_line(remark, 300)}" for remark in remarks)])
    return status


async def _verify(arguments: Namespace, home: Home) -> int:
    path = _named_file(arguments, home)
    card = mie.read(path)
    if not arguments.sources:
        _take_source_from(card, path, arguments, home)
    async with opened_source(arguments, home) as source:
        report = await verify(card, Graph(source, await summarise(source, refresh=True)))
    if arguments.json:
        drift = [drift._asdict() for drift in report.drifts]
        print_json(
            {"file": str(path), "drift": drift, "unchecked": report.unchecked, "queries": report.queries}
        )
    else:
        print_lines(one_line(f"{d.kind:<8} {d.subject}: {d.message}", 600) for d in report.drifts)
        print_lines(one_line(f"Not checked: {reason}", 400) for reason in report.unchecked)
        verdict = counted(len(report.drifts), "difference") if report.drifts else "Nothing has drifted"
        print_lines([f"{verdict}; {counted(report.queries, 'query', 'queries')} run on {source.name}."])
    return Exit.PROBLEM if report.drifts else Exit.DONE


def _take_source_from(card: Card, path: Path, arguments: Namespace, home: Home) -> None:
    """The catalog's entry for it, which has the secrets that a card leaves out; else what it says."""
    entries = home.catalog.entries()
    origins = list(map(mapping, listed(card.document.get("sources"))))
    locations = [str(origin["location"]) for origin in origins if "location" in origin] or texts(
        card.endpoint
    )
    if not locations:
        raise BadInput(f"{path} names no endpoint or file. Give its source with -s.")
    arguments.sources = []
    for location in locations:
        alike = sorted(
            (s for s in entries if s.public_location == location), key=lambda s: s.name != card.database
        )
        is_path = not (is_url(location) or location.startswith("demo:"))
        arguments.sources.append(
            alike[0].name if alike else str(path.parent / location) if is_path else location
        )
    arguments.graphs = arguments.graphs or [
        name for origin in origins for name in texts(origin.get("graphs"))
    ]
    arguments.lenient |= any(origin.get("lenient") for origin in origins)
