"""The SPARQLWrapper transport, for endpoints that want `format=` and `output=` rather than `Accept`.

It cannot be cancelled, so each request runs in a process of its own, after our read-only check.
"""

import asyncio
import os
import socket
import sys
from typing import Any

import msgspec

from triplescope.grounding.common.errors import SourceUnreachable
from triplescope.grounding.model.results import byte_limit_note
from triplescope.grounding.model.worker_messages import frame
from triplescope.grounding.sources.replies import Reply
from triplescope.grounding.sources.worker.child import receive
from triplescope.grounding.sources.worker.parent import child_process, receive_frame, send, socket_pair


class Call(msgspec.Struct):
    url: str
    query: str
    form: str
    parameters: dict[str, list[str]]
    headers: dict[str, str]
    digest: tuple[str, str] | None
    proxies: dict[str, str] | None
    ca_file: str
    seconds: float
    max_bytes: int
    user_agent: str
    method: str


class _Outcome(msgspec.Struct):
    reply: Reply | None = None
    error: str = ""


async def exchange(call: Call) -> Reply:
    ours, theirs = socket_pair()
    with theirs:
        process = child_process(__name__, str(theirs.fileno()), pass_fds=[theirs.fileno()])
    try:
        await send(ours, call)
        outcome = msgspec.msgpack.decode(await receive_frame(ours), type=_Outcome)
    except ConnectionError:
        outcome = _Outcome(error="its process ended")
    finally:
        ours.close()
        process.kill()
        await asyncio.to_thread(process.wait)
    if outcome.reply is None:
        raise SourceUnreachable(outcome.error)
    return outcome.reply


def _perform(call: Call) -> Reply:
    import ssl
    from urllib import request

    from SPARQLWrapper import JSON, TURTLE, SPARQLWrapper

    class AnyStatus(request.HTTPErrorProcessor):
        """Hands back errors and redirects as they came, so that both transports read them alike."""

        def http_response(self, request: Any, response: Any) -> Any:
            return (
                super().http_response(request, response)
                if response.status == 401 and call.digest
                else response
            )

        https_response = http_response

    passwords = request.HTTPPasswordMgrWithDefaultRealm()
    if call.digest:
        passwords.add_password(None, call.url, *call.digest)
    request.install_opener(
        request.build_opener(
            AnyStatus,
            request.ProxyHandler(call.proxies),
            request.HTTPSHandler(context=ssl.create_default_context(cafile=call.ca_file or None)),
            request.HTTPDigestAuthHandler(passwords),
        )
    )
    returns_triples = call.form in ("CONSTRUCT", "DESCRIBE")
    client = SPARQLWrapper(call.url, returnFormat=TURTLE if returns_triples else JSON, agent=call.user_agent)
    client.setMethod(call.method)
    client.setTimeout(int(call.seconds) + 1)
    client.setQuery(call.query)
    client.queryType = call.form  # Comments fool its own guess.
    for name, value in call.headers.items():
        client.addCustomHttpHeader(name, value)
    for name, values in call.parameters.items():
        for value in values:
            client.addParameter(name, value)
    response = client.query().response
    body = response.read(call.max_bytes + 1)
    cut = byte_limit_note(call.max_bytes) if len(body) > call.max_bytes else ""
    cut = cut or ("the connection dropped in mid-reply" if response.length else "")
    return Reply(
        response.status, {name.lower(): value for name, value in response.headers.items()}, body, cut
    )


def _main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    call = msgspec.msgpack.decode(receive(control), type=Call)
    try:
        outcome = _Outcome(_perform(call))
    except Exception as error:
        outcome = _Outcome(error=str(error) or type(error).__name__)
    control.sendall(frame(outcome))
    os._exit(0)


if __name__ == "__main__":
    _main()
