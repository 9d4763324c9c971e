"""The log that a user can send with a bug report. No secret is written to it."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler
from typing import TextIO

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.text import printable
from triplescope.grounding.common.urls import MASK, redacted, without_secrets
from triplescope.workspace import settings
from triplescope.workspace.home import Home

MAX_BYTES = 1_000_000
OLD_FILES_KEPT = 2
_URL = re.compile(r"\b[a-z][a-z0-9+]*://[^\s<>\"”]*[^\s<>\"”'.,:;)]", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
# These tell each HTTP request's address and status at INFO. Below that they would tell headers.
_HTTP_LOGGERS = ("httpx", "httpx2")


class _Formatter(logging.Formatter):
    """Masks secrets in the whole of an entry, its traceback included."""

    def __init__(self, home: Home, argv: Sequence[str]) -> None:
        super().__init__("%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s")
        variables, texts = list(filter(_SECRET_VARIABLE.search, os.environ)), list(argv)
        # The command itself reports a file that cannot be read.
        with suppress(BadInput):
            for spec in home.catalog.entries():
                variables.append(spec.secret_env)
                texts += spec.location, spec.proxy
        with suppress(BadInput):
            chosen = settings.load(home.settings_file)
            variables.append(chosen.model.api_key_env)
            variables += (str(profile.get("api_key_env")) for profile in chosen.models.values())
            texts.append(chosen.model.base_url)
            for server in chosen.agent.mcp_servers.values():
                variables += server.secret_env, *server.env
                texts.append(server.url)
        self._secrets = [os.environ.get(name, "").strip() for name in variables]
        self._urls = _URL.findall(" ".join(texts))

    def format(self, record: logging.LogRecord) -> str:
        text = _URL.sub(_public_url, super().format(record))
        for url in ("", *self._urls):
            with suppress(ValueError):
                text = without_secrets(text, url, *self._secrets)
        return printable(text)


def _public_url(match: re.Match[str]) -> str:
    try:
        return redacted(match[0])
    except ValueError:
        return MASK


class _LogFile(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A log that cannot be written must not disturb the work."""


@contextmanager
def logging_to_file(
    home: Home, argv: Sequence[str], *, verbose: bool, echo: TextIO | None = None
) -> Iterator[None]:
    """Logs to the user's log file, masking secrets in `argv`. `verbose` logs every request."""
    with suppress(OSError):
        home.log_file.parent.mkdir(parents=True, exist_ok=True)
    handlers: list[logging.Handler] = [
        _LogFile(home.log_file, "a", MAX_BYTES, OLD_FILES_KEPT, "utf-8", delay=True, errors="replace"),
        *([logging.StreamHandler(echo)] if echo else []),
    ]
    levels = {"triplescope": logging.DEBUG if verbose else logging.INFO}
    levels |= dict.fromkeys(_HTTP_LOGGERS, logging.INFO if verbose else logging.WARNING)
    formatter, loggers = _Formatter(home, argv), list(map(logging.getLogger, levels))
    for logger in loggers:
        logger.setLevel(levels[logger.name])
        logger.propagate = False  # Another library's handler would not mask secrets.
        for handler in handlers:
            handler.setFormatter(formatter)
            logger.addHandler(handler)
    try:
        yield
    finally:
        for logger in loggers:
            logger.setLevel(logging.NOTSET)
            logger.propagate = True
            for handler in handlers:
                logger.removeHandler(handler)
        with suppress(OSError):
            handlers[0].close()
