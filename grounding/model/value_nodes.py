"""Reading names, identifiers and measurements that are nodes of their own, as in CIDOC CRM or SKOS-XL."""

import re
from collections.abc import Mapping, Sequence

from triplescope.grounding.common.text import local_name
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.facts import Facts
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabulary import RDF_TYPE

TELLING = frozenset({*known.CONTENTS, *known.NAME_NODES, *known.BEGINS, *known.ENDS})
"""A graph that uses none of these properties has no value nodes."""
PARTS = (*sorted(TELLING), *known.UNITS, *known.CATEGORIES, RDF_TYPE)
"""With the naming properties, all that is read of a value node."""
_WHOLE_DAY = re.compile(r"[T ](00:00:00|23:59:59)(Z|[+-][0-9:]+)?$")


class ValueNodes:
    def __init__(self, facts: Facts, naming: Sequence[str], labels: Mapping[str, str]) -> None:
        """`labels` name the units and the categories."""
        self._facts, self._labels = facts, labels
        self._naming = [iri for iri in naming if iri not in known.CONTENTS]

    def value(self, node: Term) -> str:
        """What a value node stands for; empty for any other node."""
        facts = self._facts
        # Anything may have an rdf:value, and if it also has a label, that is its name.
        is_value = facts.is_a(node, known.VALUE_KINDS) or not facts.text(node, self._naming)
        if content := facts.text(node, known.CONTENTS if is_value else known.SURE_CONTENTS):
            unit = facts.first(node, *known.UNITS)
            return f"{content} {self._called(unit)}".strip()
        ends = [_WHOLE_DAY.sub("", facts.text(node, role)) for role in (known.BEGINS, known.ENDS)]
        return (self.name(node) or _period(*ends)) if is_value and any(ends) else ""

    def name(self, owner: Term) -> str:
        """A thing's name from its name nodes: a name before an identifier, in the reader's language."""
        facts, found = self._facts, []
        for place, link in enumerate(known.NAME_NODES):
            for node in facts.values(owner, [link]):
                texts = facts.literals(node, known.CONTENTS) or facts.literals(node, self._naming)
                kinds = {term.value for term in facts.values(node, known.CATEGORIES)}
                found += [
                    (
                        facts.is_a(node, known.IDENTIFIER_KINDS),
                        facts.languages.order(text.language, 0)[0],
                        kinds.isdisjoint(known.PREFERRED),
                        place,
                        text.value,
                    )
                    for text in texts[:1]
                ]
        return min(found)[-1] if found else ""

    def caption(self, node: Term) -> str:
        """What sort of value it is, such as a height."""
        kinds = (self._labels.get(kind.value) for kind in self._facts.values(node, known.CATEGORIES))
        return self._facts.text(node, self._naming) or next(filter(None, kinds), "")

    def _called(self, unit: Term | None) -> str:
        if unit is None or unit.kind == "bnode":
            return ""
        return self._labels.get(unit.value) or local_name(unit.value) if unit.is_iri else unit.value


def _period(begin: str, end: str) -> str:
    if begin.endswith("-01-01") and end.endswith("-12-31"):
        begin, end = begin[:-6], end[:-6]
    if not (begin and end):
        return f"from {begin}" if begin else f"until {end}"
    return begin if begin == end else f"{begin} to {end}"
