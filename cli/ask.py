"""The commands for the agent and its tools: `ask`, `ground`, `tool` and `prompts`."""

from argparse import ArgumentParser, Namespace
from contextlib import aclosing
from pathlib import Path

from triplescope.agent import prompt_files
from triplescope.agent.settings import checked_question
from triplescope.agent.tools import registry
from triplescope.cli.arguments import opened
from triplescope.cli.options import condition_option, json_option, mode_option, model_options, source_option
from triplescope.cli.output import Exit, done_unless, input_lines, print_json, print_lines, warn
from triplescope.grounding.common.errors import GroundingError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.results import Result
from triplescope.grounding.results import formats, sparql_json
from triplescope.sessions import events as ev
from triplescope.sessions.modes import Purpose
from triplescope.workspace.agent_setup import copy_prompts
from triplescope.workspace.answer import Answer
from triplescope.workspace.formatting import (
    GAVE_UP,
    alternative_lines,
    call_text,
    ending_text,
    mode_text,
    tried_lines,
)
from triplescope.workspace.home import Home

ROWS_PRINTED = 50

_SAID = {Purpose.KIND: "Kind of answer", Purpose.TERMS: "Terms", Purpose.CHECK: "Is it the answer"}


def ask_options(parser: ArgumentParser) -> None:
    parser.add_argument("question", metavar="QUESTION")
    source_option(parser)
    model_options(parser)
    mode_option(parser)
    condition_option(parser)
    parser.add_argument(
        "--session", metavar="FILE", help="record here; an existing session's conversation goes on"
    )
    parser.add_argument("--draft", action="store_true", help="give the query without running it")
    json_option(parser)


async def run_ask(arguments: Namespace, home: Home) -> int:
    session = Path(arguments.session) if arguments.session else None
    async with opened(arguments, home) as workspace:
        end = await workspace.ask(
            arguments.question, session=session, draft=arguments.draft, on_event=_show_progress
        )
    return _report(end, workspace.graph.prefixes, as_json=arguments.json)


def _show_progress(event: ev.RunEvent) -> None:
    if isinstance(event, ev.RunStarted) and event.model:
        warn(one_line(mode_text(event)))
    elif isinstance(event, ev.RunAdjusted):
        warn(event.why)
    elif isinstance(event, ev.ModelReplied) and not event.wants_query:
        for call in event.calls:
            warn(one_line(f"{call.name}({' '.join(call_text(call).split())})", 160))
        if event.purpose in _SAID:
            warn(one_line(f"{_SAID[event.purpose]}: {event.content}", 160))
        elif not event.calls and event.purpose not in (Purpose.FILTER, Purpose.SUMMARY):  # Those may be none.
            warn(one_line(f"No tool call: {event.content}", 160))
    elif isinstance(event, ev.ToolFinished):
        warn(one_line(f"  {event.text if event.failed else event.headline}", 160))


def _report(end: Answer, prefixes: Prefixes, *, as_json: bool) -> int:
    result, answered = end.result, end.status == "answered"
    if as_json:
        print_json(
            {
                "status": end.status,
                "answer": end.answer if answered else None,
                "sparql": end.sparql or None,
                "results": sparql_json.to_document(result) if result else None,
                "session": str(end.session.absolute()),
                "reason": end.reason or None,
                "mode": end.mode,
                "brief": end.brief,
                "warnings": end.warnings,
                "in_words": end.in_words or None,
                "found_nothing": end.found_nothing,
                "alternatives": [
                    {"sparql": each.sparql, "in_words": each.in_words, "rows": each.rows}
                    for each in end.alternatives
                ],
                "tried": [attempt._asdict() for attempt in end.tried],
            }
        )
    elif end.status == "no_model" and end.brief is not None:
        print_lines([end.brief, "", "# A starting point, not an answer:", end.sparql])
    elif end.status == "drafted":  # All but the query is a comment, so that the output can be run as it is.
        notes = ["A draft. It has not been run.", *_warning_lines(end), *end.in_words.splitlines()]
        print_lines([*(f"# {one_line(note, 2_000)}" for note in notes), end.sparql])
    elif result:
        print_lines([*_answer_lines(end, result, prefixes), *_alternative_lines(end)])
    elif answered:
        print_lines([end.answer, *_alternative_lines(end)])
    elif end.status in GAVE_UP and end.tried:
        print_lines(tried_lines(end.tried))
    if not answered:
        warn(f"{ending_text(end.status)}. {end.reason}".rstrip())
    elif end.found_nothing or end.warnings:
        warn(f"{ending_text(end.status, found_nothing=end.found_nothing, warnings=end.warnings)}.")
    warn(f"Session: {end.session}")
    if answered or end.status == "drafted":
        return done_unless(result.partial if result else "")
    return Exit.FAILED if end.status in ("no_model", "model_failed", "source_failed") else Exit.PROBLEM


def _warning_lines(end: Answer) -> list[str]:
    return [f"Warning: {warning}" for warning in end.warnings]


def _alternative_lines(end: Answer) -> list[str]:
    """A trusted answer needs none."""
    shown = end.alternatives if end.warnings or end.found_nothing else ()
    return [line for each in shown for line in ("", "Or else:", *alternative_lines(each))]


def _answer_lines(end: Answer, result: Result, prefixes: Prefixes) -> list[str]:
    lead = end.answer if end.status == "answered" else "Its best query so far, which is not an answer:"
    blocks = [[lead, *_warning_lines(end)]]
    if end.found_nothing:
        blocks.append([*filter(None, [end.reason]), *tried_lines(end.tried)])
    elif end.status in GAVE_UP:
        blocks.append(tried_lines(end.tried))
    table = formats.table(result, prefixes, ROWS_PRINTED) if result.rows else []
    more = ", not all shown" if result.row_count > ROWS_PRINTED else ""
    blocks += [end.in_words.splitlines(), [end.sparql], [*table, result.size + more]]
    return [line for block in blocks if block for line in ("", *block)][1:]


def ground_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "question", metavar="QUESTION", help="“-” reads one a line, and prints one JSON line for each"
    )
    source_option(parser)
    json_option(parser)


async def run_ground(arguments: Namespace, home: Home) -> int:
    from_input = arguments.question == "-"
    questions = input_lines() if from_input else [checked_question(arguments.question)]
    async with opened(arguments, home) as workspace, aclosing(workspace.briefs(questions)) as briefs:
        async for question, brief in briefs:
            if arguments.json or from_input:
                print_json(
                    {"question": question, "text": brief.text, "iris": brief.iris, "starter": brief.starter}
                )
            else:
                print_lines([brief.text])
    return Exit.DONE


def tool_options(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("arguments", metavar="ARGUMENTS_JSON")
    source_option(parser)


async def run_tool(arguments: Namespace, home: Home) -> int:
    async with opened(arguments, home) as workspace, workspace.tool_context(for_search=False) as context:
        try:
            outcome = await registry.call(context, arguments.name, arguments.arguments)
        except GroundingError as error:
            print_lines([registry.in_band(error).text])
            raise
    print_lines([outcome.text])
    return done_unless(outcome.result.partial if outcome.result else "")


def prompts_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--copy",
        nargs="?",
        const="",
        metavar="NAME",
        help="write the built-in files for you to edit; with NAME, as a prompt that a condition can name",
    )


def run_prompts(arguments: Namespace, home: Home) -> int:
    if arguments.copy is not None:
        folder, written = copy_prompts(home, arguments.copy)
        print_lines(str(folder / file) for file in written)
        warn(
            "Edit these, and delete those that you leave as they are."
            if written
            else f"{folder} has them all."
        )
        return Exit.DONE
    prompt_files.load(home.prompts)
    files = {f"{name}.txt": what for name, what in prompt_files.TEXTS.items()}
    for file, what in (files | {prompt_files.TOOLS_FILE: "the tools' descriptions"}).items():
        print_lines([f"{file:<14}{'yours' if (home.prompts / file).exists() else 'built in':<10}{what}"])
    warn(f"A file of that name in {home.prompts} takes its place. --copy writes them there.")
    return Exit.DONE
