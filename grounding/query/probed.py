"""What a view knows beyond the summary. `probes` and `surveys` find it out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from triplescope.grounding.model.summary import PropertyUse
from triplescope.grounding.query.fields import Kind


@dataclass(frozen=True)
class ForeignKey:
    """A field that repeats the values of another class's key, and so joins the two as a link would."""

    source: str
    property: str
    target: str
    key: str


@dataclass(frozen=True)
class Probed:
    kinds: Mapping[str, Kind] = field(default_factory=dict)
    """By property, where numbers or dates are stored as text."""
    untyped_behind: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By property, the keys of the groups of untyped nodes that it leads to."""
    foreign_keys: tuple[ForeignKey, ...] = ()
    restrictions: tuple[PropertyUse, ...] = ()
    """The links that an ontology states of its classes."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """Of those links."""
    places: frozenset[str] = frozenset()
    """The properties that put a member in a container or a list. The field `member` stands for them all."""
    members: Mapping[str, PropertyUse] = field(default_factory=dict)
    """By link, what its containers hold. One class of container may hold both people and keywords."""
    within: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By class, those that nearly all its instances have too."""
    nicknames: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By class, the words that most of its instances have in their names."""
