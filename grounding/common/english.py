"""English for the names of a graph's terms, which may be any part of speech."""

import re

_NO_NOUN = re.compile(
    r"^(is|was|has|had|about|in|on|at|by|to|see|broader|narrower)\b"
    r"|^(uses|contains|knows|owns|likes|feeds|carries|describes|imports)\b"
    r"|\b(by|of|in|on|at|to|for|from|with|as|into|under|than|within|before|after|above|below|since|until)$"
    r"|\b(born|known|given|made|built|sold|held|written|seen|found)$"
    r"|\b(next|previous|first|last|former|same|similar|near|valid|exact|inverse|higher|lower|older|newer)$"
    r"|\w{3,}[^e]ed$|\w{3,}(al|ic|ive|[ai]ble|ous|less|ful)$"
)
_NOUN_LIKE_AN_ADJECTIVE = re.compile(
    r"\b(animal|approval|arrival|canal|capital|chemical|festival|hospital|individual|interval|journal|mammal"
    r"|material|metal|mineral|portal|proposal|signal|terminal|total|clinic|fabric|metric|music|topic|traffic"
    r"|archive|objective|relative|representative|timetable|variable|vegetable)$"
)
_PREPOSITIONS = ("of", "in", "by", "on", "at", "to", "for", "from", "with", "as", "into", "under", "than")
_VERBS = re.compile(
    r"(own|know|grow|contain|feed|lead|manage|use|employ|include|cite|follow|like|teache|produce|make|sell"
    r"|supplie|serve|control|measure|host|depict|describe|mention|require|replace|play|speak|cover|hold)s\b"
)


def is_noun(name: str) -> bool:
    """As against “contains”, “part of” or “temporal”. A noun that is taken for none only gets quoted."""
    return not _NO_NOUN.search(_NOUN_LIKE_AN_ADJECTIVE.sub("noun", name))


def as_noun(name: str) -> str:
    """What can follow “the” to mean a value of the property with this name."""
    return name if is_noun(name) else f"“{name}” value"


def as_verb(name: str) -> str:
    """A property as it stands between its subject and its value; empty if it is a noun."""
    first, last = name.partition(" ")[0], name.rpartition(" ")[2]
    if first in ("is", "was", "are") or _VERBS.match(name):
        return name
    if last in _PREPOSITIONS and first not in ("has", "had"):
        return name if re.search(r"[^su]s\Z", first) and first != last else f"is {name}"
    return name if last in _PREPOSITIONS else ""


def plural(noun: str) -> str:
    if re.search(r"(ware|data|information|equipment)$", noun):
        return f"{noun} items"
    if re.search(r"(ss|us|x|ch|sh)$", noun):
        return f"{noun}es"
    if re.search(r"([^a-rt-z]|people|staff|children)$", noun):
        return noun
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
