"""The names in a question that are written as a query writes them, such as `skos:broader`."""

import re
from collections.abc import Mapping

from triplescope.grounding.query.view import View
from triplescope.grounding.query.words import called

_NAME = re.compile(r"<?https?://[^\s<>]*[\w/]>?|(?<![\w:/])[A-Za-z][\w-]*:\w(?:[\w.-]*\w)?")
_OF_A_THING = re.compile(r"[a-z]{1,8}:([^\W\d]{3,})")
"""People use prefixes that the graph does not declare. A code with digits is left as it is."""


def plain_spellings(question: str, view: View) -> dict[str, str]:
    """By each such name, its words. A small model takes a prefix for a table, or for a value."""
    found = {}
    for written in _NAME.findall(question):
        is_whole = "://" in written
        iri = written.strip("<>") if is_whole else view.graph.prefixes.expand(written)
        if iri in view.vocabulary:
            found[written] = called(iri, view)
        elif not is_whole and (name := _OF_A_THING.fullmatch(written)):
            found[written] = name[1]
    return found


def respelt(text: str, spellings: Mapping[str, str]) -> str:
    return _NAME.sub(lambda name: spellings.get(name[0], name[0]), text)
