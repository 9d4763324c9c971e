"""Serves the agent on loopback, as a TEXT2SPARQL challenge entry."""

import socket
from argparse import Namespace
from contextlib import AsyncExitStack

import uvicorn

from triplescope.agent.evaluation.challenge import ChallengeApi
from triplescope.cli.evaluating import staging
from triplescope.cli.output import Exit, warn
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import one_line
from triplescope.sessions.events import RunFinished
from triplescope.workspace.formatting import RUN_ENDINGS
from triplescope.workspace.home import Home

_LOOPBACK = "127.0.0.1"


async def run(arguments: Namespace, home: Home) -> int:
    conditions = staging.conditions_named([arguments.condition], home)
    if len(conditions) != 1 or not conditions[0].tools:
        raise BadInput("Give one condition, and one that has tools.")
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listening(arguments.port))
        contender = await staging.contender_for(conditions[0], arguments, home, stack)
        arena = await staging.arena_for(arguments, home, stack, federation=conditions[0].federation)

        async def answer(question: str) -> RunFinished:
            with arena.recording(path := home.sessions.new_path()) as record:
                end = (await contender.attempt(question, arena.context, arena.sources, record)).end
            warn(f"{RUN_ENDINGS[end.status]}: {one_line(question, 80)}\n  Session: {path}")
            return end

        warn(f"Serving http://{_LOOPBACK}:{listener.getsockname()[1]}/")
        api = ChallengeApi(answer, arguments.dataset, arguments.jobs)
        config = uvicorn.Config(
            api, lifespan="off", ws="none", log_level="critical", timeout_graceful_shutdown=1
        )
        await uvicorn.Server(config).serve([listener])
    return Exit.DONE


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except (OSError, OverflowError):
        raise BadInput(f"Cannot listen on port {port}. Choose another with --port.") from None
