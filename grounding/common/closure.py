"""Following links any number of times."""

from collections.abc import Iterable, Mapping


def reachable(starts: Iterable[str], links: Mapping[str, Iterable[str]]) -> list[str]:
    """`starts`, and all that the links lead to from them, nearest first. The links may form cycles."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        for other in links.get(node, ()):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
