"""Mending a text's spaces and its encoding."""

import re
from contextlib import suppress

from msgspec.structs import replace

from triplescope.grounding.model.terms import Term

SPACES = "\\s\u00a0\u200b\ufeff"
MISREAD = "[ÂÃ][\u00a0-\u00bf]|â€"
"""Signs of UTF-8 that was read as Windows-1252."""
HALF_A_LETTER = "(Ã|â€)[\u00a0\u0085]"
"""Here a misread letter ends in what looks like a space."""
# Readers pass the five bytes that Windows-1252 lacks on as Latin-1.
_AS_LATIN_1 = {
    ord(char): byte for byte in range(0x80, 0xA0) for char in bytes([byte]).decode("cp1252", "ignore")
}


def _decoded(text: str) -> str:
    with suppress(UnicodeError):
        return text.translate(_AS_LATIN_1).encode("latin-1").decode()
    return text


def decoded(term: Term) -> Term:
    """The text as it was before it was misread, once or several times."""
    text = term.value
    if re.search(r"[A-Z]{2}Ã\xa0", text):  # Among capitals this is a real letter, and a real space.
        return term
    while (earlier := _decoded(text)) != text:
        text = earlier
        if not re.search(f"{MISREAD}|Ãƒ|[\x80-\x9f]", text):
            break
    return replace(term, value=text)


def trimmed(term: Term) -> Term:
    """The text without the spaces at its ends, except one that may be the last byte of a misread letter."""
    text = re.sub(f"^[{SPACES}]+", "", term.value)
    kept = re.sub(f"[{SPACES}]+$", "", text)
    longer = text[: len(kept) + 1]
    # Alone, a letter and a space may decode by chance. With other letters that do, they are misread too.
    is_cut = _decoded(kept) == kept and len(_decoded(longer)) < len(kept)
    if is_cut or re.search(f"{HALF_A_LETTER}$", longer):
        kept = longer
    return replace(term, value=kept)
