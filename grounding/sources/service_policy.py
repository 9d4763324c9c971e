"""What a SERVICE clause may name: the selected sources, the catalog's, and hosts that the user allowed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from triplescope.grounding.common.errors import BadInput, NeedsConsent
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import is_url
from triplescope.grounding.model.spec import SourceSpec, spec_for

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class ServicePolicy:
    """Decides which source a SERVICE clause means, and whether it may be contacted."""

    catalog: Callable[[], Sequence[SourceSpec]] = tuple
    allowed_hosts: set[str] = field(default_factory=set)
    """Each a name, or a name and a port. The app adds to it as the user consents."""
    engine: str = ""
    """The URL, or the name in the catalog, of an outside federation endpoint."""
    selected: Sequence[SourceSpec] = ()

    def spec_of(self, service: str) -> SourceSpec:
        known = [*self.selected, *self.catalog()]
        for specs in (self.selected, known):
            # Several datasets may share an endpoint, and its URL then means all of it.
            sharing = [spec for spec in specs if service in (spec.location, spec.public_location)]
            if len({spec.graphs for spec in sharing}) > 1:
                return sharing[0].changed(name=spec_for(service).name, graphs=())
            if sharing:
                break
        for spec in known:
            names = (spec.name, spec.location, spec.public_location)
            if service in names or (spec.kind == "file" and service == spec.path.absolute().as_uri()):
                return spec
        if not is_url(service):
            raise BadInput(
                f"SERVICE <{one_line(service, 120)}> is neither an http(s) URL nor a source in the catalog. "
                "`triplescope sources list` shows the names."
            )
        spec, host = spec_for(service), host_of(service)
        hosts = {host_of(other.location) for other in known if other.is_endpoint}
        if not {host, host.rpartition(":")[0]} & (hosts | {name.lower() for name in self.allowed_hosts}):
            raise NeedsConsent(host)
        if not spec.is_endpoint:
            raise BadInput(f"SERVICE <{one_line(service, 120)}> names a file. Add it to the catalog first.")
        return spec

    def engine_spec(self) -> SourceSpec:
        named = [spec for spec in self.catalog() if spec.name == self.engine and spec.is_endpoint]
        if not named and not is_url(self.engine):
            raise BadInput(
                f"The federation endpoint “{one_line(self.engine, 80)}” is neither a URL nor an endpoint in "
                "the catalog. Correct endpoint under [federation] in the settings."
            )
        return named[0] if named else spec_for(self.engine)


def host_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.hostname}:{parts.port or _DEFAULT_PORTS[parts.scheme.lower()]}"
