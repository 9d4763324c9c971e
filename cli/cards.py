"""The `card` command: making, reading, checking and editing a source's card."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from triplescope.agent.llm.protocol import ModelError
from triplescope.cli.arguments import given_query, given_specs, opened, output_path
from triplescope.cli.options import (
    force_option,
    json_option,
    model_options,
    query_text_options,
    source_option,
)
from triplescope.cli.output import Exit, print_exactly, print_json, print_lines, warn
from triplescope.grounding.cards import mie
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import counted, one_line
from triplescope.grounding.curation.model import AUDITED_TRIPLES
from triplescope.workspace.cards import (
    WRITERS,
    CardEditor,
    card_text,
    kept_card_path,
    lint,
    sources_of,
    verified,
)
from triplescope.workspace.home import Home
from triplescope.workspace.outputs import refuse_source


def card_options(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    make = actions.add_parser("make", help="write a source's card, keeping your edits, and print it")
    make.add_argument("--fresh", action="store_true", help="drop your edits; the old card is kept as .bak")
    make.add_argument(
        "--join", action="append", dest="joins", metavar="SOURCE", help="also look for joins with this source"
    )
    make.add_argument("--draft", action="store_true", help="let a model draft the prose and more examples")
    model_options(make)
    show = actions.add_parser("show", help="print a card as MIE v3, a data dictionary or a page to send")
    verify = actions.add_parser("verify", help="compare a card with its source, and print what drifted")
    json_option(verify)
    lint = actions.add_parser("lint", help="read cards offline; fails only on unusable ones")
    lint.add_argument("files", nargs="+", metavar="FILE")
    json_option(lint)
    example = actions.add_parser("example", help="add a query that returns rows")
    example.add_argument("question", metavar="QUESTION")
    query_text_options(example)
    note = actions.add_parser("note", help="add a note on a class or property")
    note.add_argument("term", metavar="TERM", help="an IRI, a prefixed name or an exact name")
    note.add_argument("text", metavar="TEXT")
    published = actions.add_parser("import", help="add the sh:SPARQLExecutable examples that return rows")
    published.add_argument(
        "--from", dest="publisher", metavar="SOURCE", help="where they are published (default: the source)"
    )
    for action in (make, example, note, published):
        source_option(action)
        action.add_argument(
            "-o", "--out", metavar="FILE", help="the card to change (default: the source's own)"
        )
    force_option(make)
    for action in (show, verify):
        action.add_argument("file", metavar="FILE", nargs="?", help="default: the card that is kept for -s")
        source_option(action, required=False)
    for action in (make, show):
        action.add_argument("--format", choices=list(WRITERS), default="yaml")
        action.add_argument(
            "--audit",
            action=BooleanOptionalAction,
            help=f"list an audit's findings (default: for files of up to {AUDITED_TRIPLES:,} triples)",
        )


async def run_card(arguments: Namespace, home: Home) -> int:
    if arguments.action == "lint":
        return _lint(arguments)
    if arguments.action == "verify":
        return await _verify(arguments, home)
    if arguments.action == "show":
        return await _show(arguments, home)
    async with opened(arguments, home) as workspace:
        editor = CardEditor(workspace, Path(arguments.out) if arguments.out else None)
        refuse_source(editor.path, workspace.specs, home)
        if arguments.action == "make" and arguments.fresh and arguments.out:
            # Otherwise the file is read first, which fails unless it is a card.
            output_path(
                arguments.out,
                arguments,
                home,
                workspace.specs,
                lambda start: lint(editor.path).card is not None,
            )
        if arguments.action == "make":
            return await _make(editor, arguments, home)
        await workspace.schema()
        if arguments.action == "note":
            await editor.add_note(await workspace.resolve(arguments.term), arguments.text)
        elif arguments.action == "example":
            await editor.add_example(arguments.question, given_query(arguments))
        else:
            await editor.add_published_examples(
                home.catalog.resolve([arguments.publisher] if arguments.publisher else [])
            )
    warn(f"Card: {editor.path}")
    return Exit.DONE


async def _show(arguments: Namespace, home: Home) -> int:
    card = mie.read(path := _named_file(arguments, home))
    if arguments.audit and not (arguments.sources and arguments.format == "html"):
        raise BadInput("--audit needs the source and the page. Add -s SOURCE and --format html.")
    if arguments.format == "html" and arguments.sources:
        async with opened(arguments, home) as workspace:
            print_exactly(await CardEditor(workspace, path).written(card, "html", arguments.audit))
    else:
        print_exactly(card_text(card, arguments.format))
    return Exit.DONE


async def _make(editor: CardEditor, arguments: Namespace, home: Home) -> int:
    card = await editor.make(fresh=arguments.fresh, joins=home.catalog.resolve(arguments.joins or ()))
    status = Exit.DONE
    if arguments.draft or arguments.base_url or arguments.model or arguments.profile:
        try:
            card = await editor.with_draft(card)
        except ModelError as error:
            warn(f"triplescope: {error} The card is made without a draft.")
            status = Exit.FAILED
    print_exactly(await editor.written(card, arguments.format, arguments.audit))
    try:
        await editor.keep(card)
        warn(f"Card: {editor.path}")
    except BadInput as error:
        if arguments.out:
            raise
        warn(f"The card is not kept. {error}")
    return status


def _named_file(arguments: Namespace, home: Home) -> Path:
    if not (arguments.file or arguments.sources):
        raise BadInput("Give a card's file, or -s SOURCE for the card that is kept for it.")
    return Path(arguments.file or kept_card_path(given_specs(arguments, home), home))


def _lint(arguments: Namespace) -> int:
    status = Exit.DONE
    for name in arguments.files:
        card, remarks, error = lint(Path(name))
        if card is None:
            status = max(status, Exit.PROBLEM if Path(name).is_file() else Exit.BAD_INPUT)
        if arguments.json:
            print_json({"file": name, "usable": card is not None, "error": error, "remarks": remarks})
        elif card is None:
            warn(f"{name}: unusable. {error}")
        else:
            sizes = f"{counted(len(card.examples), 'example')}, {counted(len(card.gotchas), 'warning')}"
            print_lines([f"{name}: usable; {sizes}", *(f"  {one_line(remark, 300)}" for remark in remarks)])
    return status


async def _verify(arguments: Namespace, home: Home) -> int:
    path = _named_file(arguments, home)
    card = mie.read(path)
    if not arguments.sources:
        arguments.sources, graphs, lenient = sources_of(card, path, home)
        arguments.graphs, arguments.lenient = arguments.graphs or graphs, arguments.lenient or lenient
    async with opened(arguments, home) as workspace:
        report = await verified(card, workspace)
    if arguments.json:
        drift = [drift._asdict() for drift in report.drifts]
        print_json(
            {"file": str(path), "drift": drift, "unchecked": report.unchecked, "queries": report.queries}
        )
    else:
        print_lines(one_line(f"{d.kind:<8} {d.subject}: {d.message}", 600) for d in report.drifts)
        print_lines(one_line(f"Not checked: {reason}", 400) for reason in report.unchecked)
        print_lines([f"{report.headline} on {workspace.name}."])
    if report.drifts:
        return Exit.PROBLEM
    return Exit.PARTIAL if report.unchecked else Exit.DONE
