"""Builds the `RunStarted` event, which fixes a run's mode, limits, tools and conversation history."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from triplescope.agent.form.language import graph_language
from triplescope.agent.llm.body import masked
from triplescope.agent.llm.protocol import ModelInfo, ModelSettings
from triplescope.agent.llm.servers import kind_named
from triplescope.agent.prompt_files import DEFAULT, STEPS, Prompts
from triplescope.agent.runs import CONSTRAINED_MODES
from triplescope.agent.settings import AgentSettings
from triplescope.agent.tools import registry
from triplescope.agent.tools.context import Context
from triplescope.sessions.events import BEHAVIOUR, Exchange, RunFinished, RunStarted
from triplescope.sessions.modes import Mode

SMALL_MODEL_PARAMETERS = 10e9
"""Takes in the models sold as 9B, which have up to 9.7."""
_TIGHT_CONTEXT = 8_192
EXCHANGES_KEPT = 4
NO_MODEL = ModelInfo("", "")


def plan(
    run: str,
    question: str,
    context: Context,
    served: ModelInfo,
    model: ModelSettings,
    settings: AgentSettings,
    earlier: Iterable[tuple[RunStarted, RunFinished | None]] = (),
    pinned: Sequence[str] = (),
) -> RunStarted:
    mode, why = _mode(model.mode, served)
    kind = kind_named(served.kind)
    tokens = min(filter(None, (model.context, served.context)), default=kind.assumed_context)
    if mode == Mode.TOOLS and tokens == served.context < _TIGHT_CONTEXT:
        why += f"; a context of {tokens:,} tokens holds few steps. {kind.longer_context.rstrip('.')}"
    exchanges = [
        _exchange(started, end)
        for started, end in earlier
        if started.source == context.graph.source.name and started.mode not in (Mode.NONE, Mode.MCP)
    ]
    mounted = context.services.mounted
    return RunStarted(
        run=run,
        question=question,
        source=context.graph.source.name,
        is_remote=context.graph.source.is_remote,
        model=served.name,
        server=served.address,
        mode=mode,
        why_mode=why,
        behaviour=BEHAVIOUR,
        may_switch=model.mode == "auto",
        max_turns=model.max_turns,
        max_tokens=model.max_tokens,
        max_total_tokens=model.max_total_tokens,
        max_seconds=model.max_seconds,
        context=tokens,
        grammar_form=kind.grammar_form,
        with_brief=settings.brief or mode in (Mode.NONE, *CONSTRAINED_MODES),
        prompt=DEFAULT.system,
        tools=[
            *registry.definitions(registry.offered_in(context, settings.toolsets)),
            *(tool.definition for tool in mounted),
        ],
        databases=list(context.databases.listed),
        conversation=exchanges[-EXCHANGES_KEPT:],
        pinned=list(pinned),
        with_doctor=settings.doctor,
        instruction="\n".join(filter(None, (settings.instruction, _servers_in_words(context)))),
        temperature=model.temperature,
        server_kind=served.kind,
        own_temperature=served.temperature,
        top_p=model.top_p,
        seed=model.seed,
        extra_body=masked(model.extra_body),
        form_prompt=DEFAULT.form if mode == Mode.FORM else "",
        mounted={tool.name: (tool.server, tool.name_on_server) for tool in mounted},
        with_cards=context.with_cards,
        language=str(context.graph.languages),
        graph_language=graph_language(context.graph.summary) if mode == Mode.FORM else "",
    )


def _exchange(started: RunStarted, end: RunFinished | None) -> Exchange:
    if end and end.status == "answered":
        return Exchange(started.question, end.sparql[:2_000], end.answer[:500], end.form)
    return Exchange(started.question, "", "")


def worded(started: RunStarted, prompts: Prompts) -> RunStarted:
    """The run with the user's prompts and tool descriptions in place of the built-in ones."""
    new = {
        "prompt": prompts.system if started.tools else prompts.no_tools,
        "form_prompt": started.form_prompt and prompts.form,
        "step_prompts": {n: getattr(prompts, n) for n in STEPS if getattr(prompts, n) != getattr(DEFAULT, n)},
        "tools": prompts.worded(started.tools),
    }
    changed = {field: value for field, value in new.items() if value != getattr(started, field)}
    return replace(started, **changed, own_wording=tuple(changed))


def _servers_in_words(context: Context) -> str:
    servers = context.services.unlisted_servers.items()
    named = [f"{name} ({server.description})" if server.description else name for name, server in servers]
    return f"Outside servers, whose tools list_mcp_tools shows: {'; '.join(named)}." if named else ""


def _mode(wanted: str, served: ModelInfo) -> tuple[Mode, str]:
    if served is NO_MODEL:
        return Mode.NONE, "no model can be reached"
    if wanted != "auto":
        return Mode(wanted), "as asked"
    if 0 < served.parameters < SMALL_MODEL_PARAMETERS:
        return Mode.FORM, f"the model is small ({served.parameters / 1e9:.1f}B)"
    if served.is_named_small and not served.parameters:
        return Mode.FORM, "the model's name says that it is small"
    if not served.calls_tools:
        return Mode.GUIDED, "the model cannot call tools"
    return Mode.TOOLS, "chosen by auto"
