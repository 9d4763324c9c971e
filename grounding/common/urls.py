"""Server URLs, and keeping the secrets in them out of messages and sessions."""

import ipaddress
import re
from itertools import pairwise
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from triplescope.grounding.common.errors import BadInput

MASK = "***"
# Parameters of the SPARQL protocol. The value of any other may be a key.
_PUBLIC_PARAMETERS = frozenset({"default-graph-uri", "named-graph-uri", "timeout", "format", "output"})
_SHORTEST_SECRET = 4
# Up to the "@"; or, in a URL that is still being typed, whatever follows the colon and is no port.
_PASSWORD_IN_IRI = re.compile(
    r'(<https?://[^\s<>"\\/:\[]*+:)(?:[^\s<>"\\/]+(?=@)|(?![\d…]*+(?:[\s<>"\\/?#]|\Z))[^\s<>"\\/]++)', re.I
)
_SERVICE = r"SERVICE(?:\s|\\[nrt]|SILENT)*+<https?://"
_TOKEN_IN_SERVICE = re.compile(rf'({_SERVICE})[^\s<>"\\/:@]++(?=@)', re.I)
_SERVICE_PARAMETERS = re.compile(rf'({_SERVICE}[^\s<>"\\?]*+\?)([^\s<>"\\]++)', re.I)
_SERVICE_PATH = re.compile(rf'({_SERVICE}[^\s<>"\\/?]*+)(/[^\s<>"\\?]*+)', re.I)
_NAMES_A_KEY = re.compile(r"(api|access|auth)?[_-]?(key|token|secret)s?", re.I)
_LOOKS_LIKE_A_KEY = re.compile(
    r"(?i:^[sp]k[_-].{8}|(key|token|secret)[=:]|(key|token|secret)[_-]?[a-z]*[0-9].{3}|secret.{6}|.{6}secret)"
    r"|[0-9]([_-]?[A-Za-z][A-Za-z_-]{0,9}+[0-9]{1,12}+){2}"  # Letters and digits by turns.
    r"|(?=[A-Za-z]{0,15}[0-9]{1,15}[A-Za-z])[A-Za-z0-9]{12}|[A-Z0-9]{16}|[a-f0-9]{16}|[A-Za-z0-9]{32}"
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}"
)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def require_url(text: str, what: str) -> str:
    try:
        parts = urlsplit(text)
        valid = is_url(text) and bool(parts.hostname) and parts.port != 0 and text.isprintable()
    except ValueError:
        valid = False
    if not valid or " " in text:
        raise BadInput(f"The {what} URL is not valid. Write it as http://host:port/path, with no spaces.")
    return text


def redacted(url: str) -> str:
    parts = urlsplit(without_login(url))
    return parts._replace(path=_masked_path(parts.path)).geturl()


def without_login(url: str) -> str:
    """Without the user, the password and the parameters' values. The path may still hold a key."""
    parts = urlsplit(url)
    query = _masked(parse_qsl(parts.query, keep_blank_values=True))
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, query, ""))


def without_userinfo(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def without_secrets(message: str, url: str, *more_secrets: str) -> str:
    """`message` without the secrets of `url`, which servers like to echo in their errors."""
    parts = urlsplit(url)
    secrets = [value or name for name, value in _parameters(parts.query) if name not in _PUBLIC_PARAMETERS]
    secrets += filter(None, _keys_in(parts.path))
    secrets += [parts.password or parts.username or "", *more_secrets]
    for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            message = message.replace(secret, MASK)
    return re.sub(r"\b(Basic|Bearer) [\w+/=.~-]{12,}", rf"\1 {MASK}", message)


def query_without_secrets(text: str) -> str:
    """A query, or JSON that holds some, without passwords in its IRIs or keys in the URLs of its services."""
    if "<" not in text:
        return text
    text = _TOKEN_IN_SERVICE.sub(rf"\1{MASK}", _PASSWORD_IN_IRI.sub(rf"\1{MASK}", text))
    text = _SERVICE_PATH.sub(lambda found: found[1] + _masked_path(found[2]), text)
    return _SERVICE_PARAMETERS.sub(lambda found: found[1] + _masked(_parameters(found[2])), text)


def _keys_in(path: str) -> list[str]:
    """For each part of a path, the key that it seems to be, without any file extension; or else ""."""
    parts = [re.sub(r"(\.[a-z][a-z0-9]{0,5}){1,2}$", "", part) for part in path.split("/")]
    return [
        part if _NAMES_A_KEY.fullmatch(before) or (len(part) >= 10 and _LOOKS_LIKE_A_KEY.search(part)) else ""
        for before, part in pairwise(["", *parts])
    ]


def _masked_path(path: str) -> str:
    pairs = zip(path.split("/"), _keys_in(path), strict=True)
    return "/".join(MASK + part[len(key) :] if key else part for part, key in pairs)


def _parameters(query: str) -> list[tuple[str, str]]:
    """The names and values in a URL's query, still percent-encoded."""
    return [pair.partition("=")[::2] for pair in query.split("&")]


def _masked(parameters: list[tuple[str, str]]) -> str:
    return "&".join(
        f"{name}={value if name in _PUBLIC_PARAMETERS else MASK}" if value else MASK
        for name, value in parameters
    )


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
