"""What a source is before it is opened, its credentials, and what a check of it finds."""

import base64
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

import msgspec

from triplescope.grounding.common.errors import BadInput, SourceUnreachable
from triplescope.grounding.common.files import user_path
from triplescope.grounding.common.text import Basis, counted, duration, one_line, show_count, well_formed
from triplescope.grounding.common.urls import (
    is_loopback,
    is_url,
    redacted,
    require_url,
    without_login,
    without_secrets,
)
from triplescope.grounding.model.summary import NamedGraph
from triplescope.grounding.model.terms import is_writable_iri

DEMO_SCHEME = "demo:"
DEMO_FOLDER = Path(__file__).parent.parent / "demo"
MAX_CONCURRENCY = 32
STANDARD_INPUT = "-"
GRAPH_FILE_NAME = re.compile(
    r"\.(?:(?P<syntax>ttl|turtle|trig|nt|nq|n3|rdf|owl|rdfs|jsonld|owx|ofn|omn|obo)(?:\.(?:gz|bz2|xz|zst))?"
    r"|gz|tgz|bz2|xz|zst|zip|tar)\Z",
    re.IGNORECASE,
)
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/self)/fd/\d+")
_GENERIC_NAMES = frozenset({"graph", "data", "dump", "all", "export"})


class SourceSpec(msgspec.Struct, frozen=True, omit_defaults=True):
    """The settings of one source. Its fields, except `name`, are the keys of a table in the catalog."""

    name: str
    location: str
    """An absolute path, a URL, or `demo:` and the name of a bundled file."""
    description: str = ""
    graphs: tuple[str, ...] = ()
    """The named graphs to use; none for all that there is."""
    lenient: bool = False
    dump: bool = False
    """The URL is of a file, though its name does not say so."""
    auth: Literal["", "basic", "digest", "bearer", "header"] = ""
    user: str = ""
    header: str = ""
    secret_env: str = ""
    """The environment variable that holds the password, token or header value."""
    proxy: str = ""
    ca_file: str = ""
    transport: Literal["auto", "httpx", "sparqlwrapper"] = "auto"
    concurrency: int = 4
    resolver: str = ""
    """The services that find its entities by name: `name` or `name:scope`, with commas between them."""
    card: str = ""
    """The file of its card, if that is not where cards are kept by default."""
    contexts: tuple[str, ...] = ()
    """Each is `URL=FILE`: a copy of a JSON-LD context, or of an imported ontology."""
    fetch: bool = False
    """The contexts and imports that its files name may be downloaded."""

    def __post_init__(self) -> None:
        needed = {"basic": "user", "digest": "user", "header": "header"}.get(self.auth)
        for key in filter(None, (needed, self.auth and "secret_env")):
            if not getattr(self, key):
                raise ValueError(f"{self.auth} auth needs {key}")
        if self.secret_env and not self.auth:
            raise ValueError("secret_env needs auth")
        if self.secret_env and not re.fullmatch(r"[A-Za-z_]\w*", self.secret_env):
            raise ValueError("secret_env takes the name of an environment variable, not the secret")
        if self.header and not re.fullmatch(r"[\w-]+", self.header, re.ASCII):
            raise ValueError("header takes a header's name alone")
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise ValueError(f"concurrency must be from 1 to {MAX_CONCURRENCY}")
        if not all(map(is_writable_iri, self.graphs)):
            raise ValueError("each graph must be a full IRI")
        if not all(all(context_parts(context)) for context in self.contexts):
            raise ValueError("write each context as URL=FILE")

    def changed(self, **changes: object) -> "SourceSpec":
        try:
            return msgspec.convert(msgspec.to_builtins(self) | changes, SourceSpec)
        except msgspec.ValidationError as error:
            raise BadInput(
                f"For the source “{self.name}”: {str(error).replace('$.', '')}. Correct that."
            ) from None

    @property
    def kind(self) -> Literal["endpoint", "dump", "demo", "file"]:
        if is_url(self.location):
            return "dump" if self.dump or GRAPH_FILE_NAME.search(urlsplit(self.location).path) else "endpoint"
        return "demo" if self.location.startswith(DEMO_SCHEME) else "file"

    @property
    def is_endpoint(self) -> bool:
        return self.kind == "endpoint"

    @property
    def is_stream(self) -> bool:
        """Whether it can be read only once, as standard input and pipes can."""
        return self.kind == "file" and _is_stream(self.location)

    @property
    def is_on_disk(self) -> bool:
        """Whether it can be read with no request to a server."""
        return not is_url(self.location)

    @property
    def path(self) -> Path:
        if self.kind == "demo":
            return DEMO_FOLDER / f"{self.location.removeprefix(DEMO_SCHEME)}.ttl"
        return Path(self.location)

    @property
    def public_location(self) -> str:
        """The location without secrets: the only form that is shown or recorded."""
        return redacted(self.location) if is_url(self.location) else self.location

    @property
    def identity(self) -> str:
        """Tells sources apart, also by the keys in their paths. Only a digest of it may be stored."""
        return without_login(self.location) if is_url(self.location) else self.location

    def is_at(self, recorded: str) -> bool:
        """Whether a recorded location is this one. The first release recorded a path whole."""
        return recorded in (self.public_location, self.identity)


def context_parts(context: str) -> tuple[str, str]:
    """The URL and the file of `URL=FILE`. Either may hold a "=" of its own."""
    cut = context.rfind("=/") if "=/" in context else context.rfind("=")
    return context[: max(cut, 0)], context[cut + 1 :]


def contexts_from(folder: Path, contexts: Iterable[str]) -> list[str]:
    """The `URL=FILE` entries, with each file's path made absolute against `folder`."""
    return [
        f"{url}={folder / os.path.expanduser(file)}" if url and file else url + file  # noqa: PTH111
        for url, file in map(context_parts, contexts)
    ]


def _is_stream(location: str) -> bool:
    with suppress(OSError, ValueError):
        return bool(location == STANDARD_INPUT or _DESCRIPTOR.fullmatch(location) or Path(location).is_fifo())
    return False


DEMO_SOURCES = (
    SourceSpec("demo-people", "demo:people", "Synthetic: staff and labs of an invented marine institute"),
    SourceSpec("demo-voyages", "demo:voyages", "Synthetic: its ships, voyages and samples"),
    SourceSpec("demo-species", "demo:species", "Synthetic: the invented species that it found"),
)


def spec_for(location: str) -> SourceSpec:
    """A spec for a path or URL as the user gave it, with a name made from it."""
    location = location.strip()
    if is_url(location):
        parts = urlsplit(require_url(location, "endpoint"))
        host = parts.netloc.rpartition("@")[2]
        if GRAPH_FILE_NAME.search(parts.path):
            stem = urlsplit(redacted(location)).path.rpartition("/")[2].partition(".")[0]
            host = one_line(stem.strip("*"), 40) or host
        return SourceSpec(host if is_loopback(location) else host.removeprefix("www."), location)
    if re.match(r"\w+://", location):
        raise BadInput(f"{location.partition(':')[0]}:// is not supported. Give a path or an http(s) URL.")
    if well_formed(location) != location:
        raise BadInput("That path is not valid UTF-8. Rename the file.")
    if location in (STANDARD_INPUT, "/dev/stdin"):
        return SourceSpec("stdin", STANDARD_INPUT)
    if _is_stream(location):
        return SourceSpec("pipe", str(Path(location).absolute()))
    # Unlike Path's methods, these do not raise on a name that is too long or an unknown ~user.
    path = user_path(location)
    if not location or not os.path.exists(path):  # noqa: PTH110
        raise BadInput(
            f"“{one_line(location, 120)}” is not a file, a folder, an http(s) URL or a name in the catalog. "
            "Check the spelling; `triplescope sources list` shows the names."
        )
    path = path.resolve()
    stem = path.name.partition(".")[0]
    name = path.parent.name if stem.lower() in _GENERIC_NAMES and path.is_file() else stem
    return SourceSpec(one_line(name, 40) or "graph", str(path))


_CHECKS_DRAWN = 20


class Traits(msgspec.Struct, frozen=True):
    """What probing an endpoint showed it can do."""

    engine: str
    latency: float | None
    """Seconds for a one-row query."""
    row_cap: int | None
    rows_seen: int
    """The longest reply of the probe; with no cap found, any cap is higher."""
    features: dict[str, bool]
    text_search: str
    transport: str

    def lines(self) -> list[tuple[str, str]]:
        lacking = [name for name, works in self.features.items() if not works]
        cap = f"{self.row_cap:,}, paged past" if self.row_cap else f"none up to {self.rows_seen:,}"
        return [
            ("engine", self.engine or "does not say"),
            ("latency", "unknown" if self.latency is None else duration(self.latency)),
            ("row cap", cap if self.row_cap or self.rows_seen else "unknown"),
            (
                "SPARQL 1.1",
                f"lacks {', '.join(lacking)}" if lacking else f"all {len(self.features)} probed features",
            ),
            ("text search", f"{self.text_search}'s works" if self.text_search else "none found"),
            *([("transport", "SPARQLWrapper")] if self.transport == "sparqlwrapper" else []),
        ]


class Availability(msgspec.Struct, frozen=True):
    """Whether an endpoint answered, each time that it was checked."""

    answered: list[bool]
    """For each check, oldest first."""
    since: str

    def __str__(self) -> str:
        marks = "".join("▪" if up else "✗" for up in self.answered[-_CHECKS_DRAWN:])
        return f"{marks} {sum(self.answered)} of {counted(len(self.answered), 'check')} since {self.since}"


class Status(msgspec.Struct, frozen=True, omit_defaults=True):
    """A source's state and size, or its error."""

    state: Literal["idle", "loading", "ready", "failed"]
    triples: int = 0
    basis: Basis = "exact"
    error: str = ""
    graphs: list[NamedGraph] = []
    traits: Traits | None = None
    availability: Availability | None = None

    @property
    def size(self) -> str:
        return show_count(self.triples, self.basis)

    @property
    def size_in_words(self) -> str:
        return f"{self.size} {'triple' if self.triples == 1 else 'triples'}"

    def details(self) -> list[tuple[str, str]]:
        record = [("answered", str(self.availability))] if self.availability else []
        return [*(self.traits.lines() if self.traits else ()), *record]


@dataclass(repr=False)
class Credentials:
    """A source's secrets. They come from the environment or its URL, and go to its own server only."""

    url: str
    user: str = ""
    password: str = ""
    is_digest: bool = False
    token_headers: dict[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()

    @classmethod
    def of(cls, spec: SourceSpec) -> "Credentials":
        parts, proxy_password = urlsplit(spec.location), urlsplit(spec.proxy).password or ""
        if not spec.auth:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            return cls(spec.location, user, password, secrets=(proxy_password,))
        secret = os.environ.get(spec.secret_env, "").strip("\r\n")
        if not secret:
            raise SourceUnreachable(
                f"{spec.name} needs its secret in ${spec.secret_env}, which is empty. Set it."
            )
        if spec.auth in ("basic", "digest"):
            return cls(
                spec.location, spec.user, secret, spec.auth == "digest", secrets=(secret, proxy_password)
            )
        if not (secret.isascii() and secret.isprintable()):
            raise SourceUnreachable(f"${spec.secret_env} holds characters that no header can. Set it again.")
        secret = secret.strip()
        headers = {"Authorization": f"Bearer {secret}"} if spec.auth == "bearer" else {spec.header: secret}
        return cls(spec.location, token_headers=headers, secrets=(secret, proxy_password))

    def headers_for(self, url: str) -> dict[str, str]:
        if not self.are_for(url):
            return {}
        if self.user and not self.is_digest:
            pair = base64.b64encode(f"{self.user}:{self.password}".encode(errors="surrogateescape")).decode()
            return {"Authorization": f"Basic {pair}"}
        return self.token_headers

    def are_for(self, url: str) -> bool:
        """Whether `url` is on the source's own server, also after a redirect from http to https."""
        home, other = urlsplit(self.url), urlsplit(url)
        is_same_server = (home.hostname, home.port) == (other.hostname, other.port)
        return is_same_server and other.scheme in (home.scheme, "https")

    def scrub(self, message: str) -> str:
        return without_secrets(message, self.url, *self.secrets)
