"""Which texts do not belong among a property's others. Each function gives a note for each odd text."""

import re
import string
from collections import Counter, defaultdict
from itertools import compress

from triplescope.grounding.common.text import one_line

_NEVER_DATA = re.compile(
    r"[#<\[(]?(n/a|n\.a\.|null|undefined|tbd|tba|to ?do|fixme|x{4,}|\?{2,}|placeholder|lorem ipsum.*|no ?data"
    r"|not (available|applicable|specified|provided)|k\. ?a\.|\\n|object object)[>\]).]?"
    r"|#(ref|value|name|div/0|num|null)[!?]|(?-i:NaN|nan|NaT|<NA>)",
    re.IGNORECASE,
)
_SELDOM_DATA = re.compile(
    r"[-–—_.?*/]+|[\[(]?(na|nil|none|unknown|unspecified|missing|empty|xxx|unbekannt|inconnue?|desconocid[oa]"
    r"|sconosciut[oa]|onbekend)[\])]?",
    re.IGNORECASE,
)
# Latin letters, and the Greek ones of symbols. Others may only look like a code's, as a Cyrillic A does.
_LETTERS = [*filter(str.isalpha, map(chr, range(0x250))), *"αβγδεθλμπστφωΔΣΩ"]
_SHAPES = str.maketrans(
    dict.fromkeys(string.digits, "9") | {letter: "A" if letter.isupper() else "a" for letter in _LETTERS}
)
_ADDRESS = re.compile(r"(a+:)?[^\s@:/]+@[^\s@,;]+\.[Aa]{2,}")
_URL = re.compile(r"a{3,5}://[^\s/:]+(:9+)?([/?#]\S*)?")
_LONGEST_CODE = 40
_FEWEST_WITH_A_PATTERN = 20


def stand_in_texts(counts: Counter[str], *, are_names: bool) -> dict[str, str]:
    """Texts such as "N/A". "None" and "unknown" are fair answers among a few categories, and fair names."""
    short = [text for text in counts if len(text) <= 16 or text.startswith("Lorem")]
    stripped = list(map(str.strip, short))
    found = list(compress(short, map(_NEVER_DATA.fullmatch, stripped)))
    doubtful = list(compress(short, map(_SELDOM_DATA.fullmatch, stripped)))
    if not (found or doubtful):
        return {}
    stand_ins = {*found, *doubtful}
    rest = Counter({text: count for text, count in counts.items() if text not in stand_ins})
    if len(rest) >= max(10, 0.3 * rest.total()):
        found += (text for text in doubtful if counts[text] >= 3 or not are_names)
    if sum(len(text) <= 3 and text.isalpha() for text in rest) > len(rest) / 10:
        # Among codes, NA is Namibia and nan a language.
        found = [text for text in found if not (len(text) <= 3 and text.isalpha())]
    example = next((text.strip() for text, _ in rest.most_common(5) if text.strip()), "")
    note = (
        f"others have a value such as “{one_line(example, 40)}”" if example else "no other has a real value"
    )
    return dict.fromkeys(found, note)


def pasted_values(counts: Counter[str]) -> dict[str, str]:
    """A few values that many share, where the others are unique. Common names thin out by degrees."""
    unique = sum(count == 1 for count in counts.values())
    if unique < 15 or unique < 0.9 * (len(counts) - 1):
        return {}
    top = counts.most_common(4)
    for place in (3, 2, 1):
        following = top[place][1]
        if following <= 3 and top[place - 1][1] >= (4 if unique >= 50 else 6) * following:
            shared = dict(top[:place])
            others = counts.total() - sum(shared.values())
            if others < counts.total() / 2:
                return {}
            usual = f"{unique:,} of the other {others:,} have a value of their own"
            return {text: f"{count:,} have this; {usual}" for text, count in shared.items()}
    return {}


def shared_identities(counts: Counter[str]) -> dict[str, str]:
    """What many claim to be the same as, where most have a match of their own. No identity is just common."""
    unique = sum(count == 1 for count in counts.values())
    shared = {text: count for text, count in counts.items() if count >= 4}
    if unique < 15 or unique < 0.9 * (len(counts) - 1):
        return {}
    usual = f"{unique:,} of the {len(counts):,} values are on one thing each"
    return {text: f"{count:,} claim to be the same as this; {usual}" for text, count in shared.items()}


def _outline(shape: str) -> str:
    """A shape without the lengths of its runs: "AA-999" gives "A-9"."""
    if _URL.fullmatch(shape) or _ADDRESS.fullmatch(shape):
        return "address" if "@" in shape and "://" not in shape else "URL"
    return re.sub(r"([9Aa])\1+", r"\1", shape)


def pattern_breakers(counts: Counter[str]) -> dict[str, str]:
    """Texts that lack the form which nearly all have. Free text and names have none."""
    if len(counts) < _FEWEST_WITH_A_PATTERN:
        return {}
    by_shape: defaultdict[str, list[str]] = defaultdict(list)
    for text in counts:
        by_shape[text.translate(_SHAPES)].append(text)
    # Distinct values are counted, as a common value is no slip however odd it looks.
    most = max(len(counts) // 50, 1)
    shape, alike = max(by_shape.items(), key=lambda item: (len(item[1]), item[0]))
    if len(counts) - len(alike) <= most and _is_code(shape):
        odd = [text for other, texts in by_shape.items() if other != shape for text in texts]
        odd = [text for text in odd if not _may_follow(text, alike)]
    else:
        odd, alike = _outline_breakers(by_shape, len(counts), most)
    if not odd or sum(counts[text] for text in odd) > max(counts.total() // 50, 1):
        return {}
    share = f"{counts.total() - sum(counts[text] for text in odd):,} of {counts.total():,}"
    return dict.fromkeys(odd, f"{share} are written like “{one_line(sorted(alike)[len(alike) // 2], 60)}”")


def _is_code(shape: str) -> bool:
    return shape in ("URL", "address") or (
        len(shape) <= _LONGEST_CODE and ("9" in shape or (shape.isupper() and " " not in shape))
    )


def _may_follow(text: str, alike: list[str]) -> bool:
    """Whether a text of another shape belongs: a longer serial number, or a digit among capitals."""
    shape, usual = text.translate(_SHAPES), alike[0].translate(_SHAPES)
    if "9" not in usual:
        return shape.replace("9", "A") == usual
    if re.sub("9+", "9", shape) != re.sub("9+", "9", usual):
        return False
    for place, (ours, theirs) in enumerate(zip(_runs(text), _runs(alike[0]), strict=True)):
        if len(ours) != len(theirs):
            runs = [_runs(other)[place] for other in alike]
            is_padded = min(runs).startswith("0")
            if is_padded or not float(min(runs)) / 2 <= float(ours) <= float(max(runs)) * 2:
                return False
    return True


def _runs(text: str) -> list[str]:
    return re.findall("[0-9]+", text)


def _outline_breakers(by_shape: dict[str, list[str]], total: int, most: int) -> tuple[list[str], list[str]]:
    """The odd texts and the usual ones, where codes differ in length, or come in two forms."""
    by_outline: defaultdict[str, list[str]] = defaultdict(list)
    for shape, texts in sorted(by_shape.items(), key=lambda item: -len(item[1])):
        by_outline[_outline(shape)] += texts
        if len(by_outline) > most + 2:
            return [], []
    usual = [outline for outline, texts in by_outline.items() if len(texts) >= total / 5]
    odd = [text for outline, texts in by_outline.items() if outline not in usual for text in texts]
    if len(odd) > most or not all(map(_is_code, usual)) or any(" a" in outline for outline in usual):
        return [], []
    if "A" in usual:  # Words in capitals.
        return [], []
    return odd, by_outline[usual[0]]
