"""A source as sessions and models are told of it."""

from grounding.sources.spec import SourceSpec
from sessions.events import SourceInfo


def info_of(spec: SourceSpec) -> SourceInfo:
    return SourceInfo(spec.name, spec.kind, spec.public_location, spec.description, spec.graphs)
