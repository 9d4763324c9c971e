"""Making untrusted text safe and short enough to show."""

import re
from collections.abc import Container, Sequence
from typing import Literal
from urllib.parse import unquote

# Control characters and bidirectional overrides would drive or garble a terminal.
_VISIBLE = {code: 0x2400 + code for code in range(0x20)}
_VISIBLE |= dict.fromkeys(
    (*range(0x7F, 0xA0), 0x2028, 0x2029, *range(0x202A, 0x202F), *range(0x2066, 0x206A)), 0xFFFD
)
_VISIBLE |= dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)
_ONE_LINE = _VISIBLE | dict.fromkeys(b"\t\n\r", ord(" "))
_MANY_LINES: dict[int, int | None] = {**_VISIBLE, ord("\n"): ord("\n"), ord("\t"): ord("\t"), ord("\r"): None}
CODE_BEFORE_WORDS = re.compile(r"^([A-Z]{1,2}\d+[a-z]?[_ ])+(?=[^\W\d]{2})")
"""As in CIDOC CRM's `P108i_was_produced_by`."""


def one_line(text: str, limit: int = 200) -> str:
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text.translate(_ONE_LINE)


def printable(text: str) -> str:
    """Keep line breaks and tabs; show every other control character as a symbol."""
    return text.translate(_MANY_LINES)


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON escapes and command lines allow but UTF-8 does not."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def file_and_line(file: str | None, line: int | None) -> str:
    """As editors take it; empty if it is not known."""
    return one_line(":".join(str(part) for part in (file, line) if part), 1_000)


def some_of(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """The first few names and the number of the rest: "a, b and 3 more"."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def unused_name(stem: str, taken: Container[object], separator: str = "") -> str:
    """`stem`, or if that is taken, the first of stem2, stem3 and so on that is free."""
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}{separator}{number}"
    return name


def duration(seconds: float) -> str:
    return f"{max(seconds * 1000, 1):.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def split_iri(iri: str) -> tuple[str, str]:
    """The namespace and the local name."""
    stem = iri.rstrip("/#")
    cut = max(stem.rfind("#"), stem.rfind("/"))
    if cut < 0:
        cut = stem.rfind(":")
    return iri[: cut + 1], iri[cut + 1 :]


def site_of(iri: str) -> str:
    """The IRI up to the end of its host."""
    return "/".join(iri.partition("#")[0].split("/")[:3])


def local_name(iri: str) -> str:
    return unquote(split_iri(iri)[1].rstrip("/#"))


_HEX = re.compile(r"(?=.*\d)[0-9a-fA-F]{8}")


def is_opaque(iri: str) -> bool:
    """Whether an IRI's local name is a code, such as P102 or IAO_0100001, rather than words."""
    name = local_name(iri)
    return bool(_HEX.search(name) or (re.search(r"\d", name) and not re.search(r"[a-z]{3}", name)))


_TAG = re.compile(r"</?[A-Za-z][A-Za-z0-9]*(\s[^<>]{0,200})?/?>")


def without_tags(text: str) -> str:
    import html  # Its table of entities is slow to load, and every command imports this module.

    return " ".join(html.unescape(_TAG.sub("", text)).split())


Basis = Literal["exact", "sampled", "declared", "partial"]

# A count taken from a sample or a cut reply is a lower bound, never an estimate.
_COUNT_MARKS = {"exact": "", "sampled": "≥", "partial": "≥", "declared": "~"}


def show_count(count: int, basis: Basis) -> str:
    return f"{_COUNT_MARKS[basis]}{count:,}"


def show_share(share: float, basis: Basis) -> str:
    """A percentage that says 0% or 100% only when that is exactly so."""
    percent = round(share * 100)
    text = "<1" if percent == 0 and share > 0 else "99" if percent == 100 and share < 1 else str(percent)
    return f"{'' if basis == 'exact' else '~'}{text}%"
