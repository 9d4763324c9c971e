"""Failures that a user can act on. Each message names the cause and the next step."""


class GroundingError(Exception):
    kind = "failed"
    repair = ""
    """A repaired query, if the message offers one."""


class BadInput(GroundingError):
    """The query, file or argument is at fault; trying again will not help."""

    kind = "bad_input"


class OverBudget(BadInput):
    """A query over several sources would fetch too much."""


class NeedsConsent(BadInput):
    """A SERVICE clause names a host that the user has not allowed."""

    def __init__(self, host: str) -> None:
        super().__init__(
            f"SERVICE names {host}, which is not in the catalog, so it is not contacted. "
            f"Allow it with --allow-host {host}, or add its endpoint to the catalog."
        )
        self.host = host


class NeedsFetch(BadInput):
    """A file names a JSON-LD context by a URL, and the user has not consented to downloading it."""

    def __init__(self, message: str, url: str) -> None:
        super().__init__(message)
        self.url = url


class NeedsLenience(BadInput):
    """A file has a fault that lenient reading would get past."""


class SourceError(GroundingError):
    """The source could not answer."""


class SourceUnreachable(SourceError):
    """The source answers no query at all, so a cheaper query is not worth trying."""

    kind = "unreachable"


class IsADump(SourceUnreachable):
    """What was taken for an endpoint serves an RDF file."""

    def __init__(self, message: str, location: str) -> None:
        super().__init__(message)
        self.location = location


class SourceTimeout(SourceError):
    kind = "timeout"


def error_of_kind(kind: str, message: str) -> GroundingError:
    """Rebuild an error that crossed a process boundary or was recorded."""
    by_kind = {error.kind: error for error in (BadInput, SourceUnreachable, SourceTimeout)}
    return by_kind.get(kind, SourceError)(message)
