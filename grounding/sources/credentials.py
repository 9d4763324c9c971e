"""A source's secrets. They come from the environment or its URL, and go to its own server only."""

import base64
import os
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from triplescope.grounding.common.errors import SourceUnreachable
from triplescope.grounding.common.urls import without_secrets
from triplescope.grounding.model.spec import SourceSpec


@dataclass(repr=False)
class Credentials:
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
        """The same server, also after it has redirected from http to https."""
        own, other = urlsplit(self.url), urlsplit(url)
        return (own.hostname, own.port) == (other.hostname, other.port) and other.scheme in (
            own.scheme,
            "https",
        )

    def scrub(self, message: str) -> str:
        return without_secrets(message, self.url, *self.secrets)
