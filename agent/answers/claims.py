"""Finding the names and numbers in an answer's sentence that its rows do not support.

A false alarm costs more than a miss, so any fair way to say what the rows hold is let through.
"""

import calendar
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, permutations

from triplescope.agent.answers.numbers import NUMBER_WORDS, Number, numbers_in
from triplescope.grounding.common.matching import normalized_name, plain_words, words
from triplescope.grounding.common.text import local_name
from triplescope.grounding.model.results import Result
from triplescope.grounding.model.terms import Term
from triplescope.grounding.search.bm25 import STOP_WORDS, stem

MAX_SENTENCE = 4_000
_FEW_VALUES = 6
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
# Words that have a capital, at the start of a sentence or anywhere, and yet name nothing in the graph.
_ORDINARY = (
    STOP_WORDS
    | NUMBER_WORDS
    | frozenset(
        """yes none nobody nothing nowhere never neither nor either only just here above below see note answer
    result row total sum average count number altogether overall among across after before since until
    while although though however therefore thus hence so because out over under within without per such
    some several few other another everyone everything someone he she his her they true false unknown
    first second third last top together today now then once sorry sure done ok okay correct indeed
    almost around found name value list mr mrs ms dr prof professor doctor sir inc ltd gmbh id iri uri
    url sparql rdf utc gmt am pm ad bc ce bce euro eur usd gbp dollar pound celsius fahrenheit kelvin
    english graph query data s t""".split()  # noqa: SIM905
        + [day.lower() for day in calendar.day_name]
    )
)
_TOKEN = re.compile(r"https?://[^\s<>\"”]*[\w/]|\w+(?:[-.@_:/+'’]\w+)*")
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]{2,80})"|“([^”]{2,80})”|'([^']{2,80})'(?!\w))""")
_MEASURE = re.compile(r"(?i)[\d.,:/-]+(e[+-]?\d+|[a-z]{0,4}\d?(/[a-z]+)?|(-[a-z]+)+)|[a-z]{1,2}[23]")
_ITEM_NUMBER = re.compile(r"(?m)(?:^|(?<=[\s:(]))\d{1,2}(?:\)|\.(?= +\S))")
_DATE = re.compile(r"-?\d{4}-(\d\d)")
_THE_REST = re.compile(r"(?i)\s+(more|others?|further|additional|of (them|these|which)|(\w+ ){0,2}shown)\b")
_COUNTING = re.compile(r"(?i)(\A\W*|there (are|were)|found|total of)\s*\Z")
_NEGATING = re.compile(r"(?i)\b(all|every|each|no|not|never|only|none|always)\b|n't")


@dataclass
class Evidence:
    """What a sentence may draw on."""

    result: Result
    question: str
    labels: Mapping[str, str]
    given: Sequence[str] = ()
    """The query's own constants, and the labels of the terms that it names."""
    vocabulary: Sequence[str] = ()
    """The names of the graph, and of its classes and properties."""
    is_aggregated: bool = False
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Other texts of the rows' entities, by IRI."""

    def texts_of(self, term: Term) -> list[str]:
        if not term.is_iri:
            return [text for part in term.parts for text in self.texts_of(part)] or [term.value]
        return [*filter(None, [self.labels.get(term.value), local_name(term.value)])]

    @cached_property
    def cells(self) -> list[Term]:
        return list(dict.fromkeys(term for row in self.result.rows for term in row if term))

    @cached_property
    def texts(self) -> list[str]:
        return [text for term in self.cells for text in self.texts_of(term)]

    @cached_property
    def context_words(self) -> set[str]:
        return _stems([self.question, *self.given, *self.vocabulary, *self.result.columns])

    @cached_property
    def row_words(self) -> list[set[str]]:
        """The words of each row. A name must be in one: “John Doe” and “Jane Smith” are no John Smith."""
        of_cell = {
            term: _stems([term.value, *self.texts_of(term), *self.aliases.get(term.value, ())])
            for term in self.cells
        }
        return [set[str]().union(*(of_cell[term] for term in row if term)) for row in self.result.rows]


def unsupported(sentence: str, evidence: Evidence) -> list[str]:
    """The names and numbers in a sentence that the evidence does not support, as written there."""
    sentence = sentence[:MAX_SENTENCE]
    said = f" {' '.join(plain_words(sentence))} "
    cited = [
        text for text in evidence.texts if (words := plain_words(text)) and f" {' '.join(words)} " in said
    ]
    numbers = list(_stated_numbers(sentence, evidence))
    wrong = [
        n.text
        for n in numbers
        if not _has_number(
            n, evidence, is_alone=len(numbers) == 1 and not any(re.search(r"[^\W\d]", text) for text in cited)
        )
    ]
    is_anchored = bool(cited) or len(wrong) < len(numbers) or evidence.result.kind == "boolean"
    unknown = [
        (name, is_sure) for name, is_sure in _names(sentence, evidence) if not _has_name(name, evidence)
    ]
    names = [name for name, is_sure in unknown if is_sure]
    if not (names or wrong or is_anchored):
        names = [name for name, _ in unknown]
    return list(dict.fromkeys([*_wrong_verdict(sentence, evidence), *names, *wrong]))


def _wrong_verdict(sentence: str, evidence: Evidence) -> list[str]:
    """Checks a yes or no against the result. For “Are all…?”, a query may seek the exception."""
    verdict = re.match(r"(?i)\W*(yes|no)(?=[,.!:;]|\s*\Z|\s[-–—])", sentence)
    if not verdict or evidence.result.kind != "boolean" or _NEGATING.search(evidence.question):
        return []
    return [] if (verdict[1].lower() == "yes") == evidence.result.boolean else [verdict[1]]


# Names


def _stems(texts: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for text in texts:
        parts = words(text)
        found.update(map(stem, (*parts, *plain_words(text), *map("".join, pairwise(parts)))))
        found.add("".join(part[0] for part in parts if part not in STOP_WORDS))
    return found


def _is_ordinary(word: str) -> bool:
    return all(part in _ORDINARY or stem(part) in _ORDINARY for part in plain_words(word))


def _names(sentence: str, evidence: Evidence) -> Iterator[tuple[str, bool]]:
    """The quoted, coded or capitalised phrases of a sentence, each with whether it is surely a name."""
    yield from (("".join(parts), True) for parts in _QUOTED.findall(sentence))
    runs: list[list[re.Match[str]]] = []
    for token in _TOKEN.finditer(sentence):
        if _MEASURE.fullmatch(token[0]):
            continue
        if re.search(r"@|://|\d", token[0]):
            yield token[0], True
        elif token[0][0].isupper():
            if runs and sentence[runs[-1][-1].end() : token.start()] == " ":
                runs[-1].append(token)
            else:
                runs.append([token])
    said = plain_words(sentence)
    # German gives every noun a capital, and a code in the rows may be spelt out.
    is_english = len(said) < 4 or not STOP_WORDS.isdisjoint(
        set(said) - {"in", "an", "was", "a", "also", "will"}
    )
    has_codes = any(re.fullmatch(r"[A-Z]{2,3}", text) for text in (*evidence.texts, *evidence.given))
    whole_names = {normalized_name(text) for text in (*evidence.texts, *evidence.given)}
    for run in runs:
        parts = [re.sub(r"['’]s\Z", "", token[0]) for token in run]
        is_first = bool(re.search(r"(\A|[.!?:\n])\W*\Z", sentence[: run[0].start()][-20:]))
        if is_first and (
            _is_ordinary(parts[0])
            or normalized_name("".join(parts[1:])) in whole_names - {""}
            or re.search(r"(ly|ing|ed)\Z" if parts[1:] else r"(ly|ing|ed|s)\Z", parts[0])
        ):
            parts, is_first = parts[1:], False
        is_doubtful = len(parts) == 1 and (is_first or parts[0].isupper() or not is_english)
        if parts and not (has_codes and _could_be_coded(parts, evidence)):
            yield " ".join(parts), not is_doubtful


def _could_be_coded(parts: Sequence[str], evidence: Evidence) -> bool:
    return len(parts) == 1 or "".join(part[0] for part in parts) in (*evidence.texts, *evidence.given)


def _has_name(name: str, evidence: Evidence) -> bool:
    wanted = {
        stem(word)
        for word in plain_words(name)
        if (len(word) > 1 or word.isdigit()) and not _is_ordinary(word) and not _is_month(word, evidence)
    }
    if ":" in name and "://" not in name:  # A prefixed name.
        wanted -= _stems([name.partition(":")[0]])
    wanted = {word for word in wanted if not _is_among(word, evidence.context_words)}
    return not wanted or any(all(_is_among(word, row) for word in wanted) for row in evidence.row_words)


def _is_month(word: str, evidence: Evidence) -> bool:
    dates = filter(None, map(_DATE.match, (*evidence.texts, *evidence.given)))
    stored = {int(date[1]) for date in dates}
    return any(
        word in (month, month[:3]) and (number in stored or not stored)
        for number, month in enumerate(_MONTHS, start=1)
    )


def _is_among(word: str, known: set[str]) -> bool:
    """Whether a word is among others, counting a place and its adjective as the same."""
    if word in known:
        return True
    if len(word) < 5 or not word.isalpha():
        return False
    if re.search(r"(ian|can|ean|ish|ese|nch|iss|eek)\Z", word):
        return any(len(other) > 3 and other[:2] == word[:2] for other in known)
    return any(len(o) > 4 and abs(len(o) - len(word)) < 3 and _is_derived(word, o) for o in known)


def _is_derived(a: str, b: str) -> bool:
    return a.startswith(b) or b.startswith(a)


# Numbers


def _stated_numbers(sentence: str, evidence: Evidence) -> Iterator[Number]:
    """The numbers that a sentence claims, without those in names or that number a list."""
    if len(_ITEM_NUMBER.findall(sentence)) > 1 and re.search(r"(?<![\d.])1[.)] ", sentence):
        sentence = _ITEM_NUMBER.sub(" ", sentence)
    sentence = _TOKEN.sub(
        lambda token: token[0] if _MEASURE.fullmatch(token[0]) or not re.search(r"\d", token[0]) else "…",
        sentence,
    )
    pairs = {pair for text in (*evidence.texts, *evidence.given) for pair in pairwise(_parts(text))}
    for number in numbers_in(sentence):
        parts, before, after = _parts(number.text), _parts(number.before)[-1:], _parts(number.after)[:1]
        is_in_name = not pairs.isdisjoint([(*before, parts[0]), (parts[-1], *after)])
        is_pronoun = parts == ["one"] and before not in (["only"], ["exactly"], ["just"])
        if not (is_in_name or is_pronoun):
            yield number


def _parts(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", " ".join(plain_words(text)))


def _values_in(texts: Iterable[str]) -> list[float]:
    found = []
    for text in texts:
        try:
            found.append(float(text))
        except ValueError:
            found += (value for number in numbers_in(text) for value, _ in number.readings)
            found += (float(digits) for digits in re.findall(r"\d{1,20}", text))
    return [value for value in found if math.isfinite(value)]


def _has_number(number: Number, evidence: Evidence, *, is_alone: bool) -> bool:
    """Whether the rows support a number.

    `is_alone` means that the sentence has no other number, and names nothing in the rows.
    """
    result = evidence.result
    columns = [[term for term in column if term] for column in zip(*result.rows, strict=True)]
    counts = {result.row_count, len(set(result.rows)), *(len(set(column)) for column in columns)}
    counts |= {n for column in columns for n in (len(column), len(result.rows) - len(column)) if n}
    if any(map(number.fits, (*counts, *_values_in([evidence.question, *evidence.given])))):
        return True
    is_some = _THE_REST.match(number.after) or re.search(
        r"(?i)\b(first|top|last|showing)\W*\Z", number.before
    )
    if is_some and any(value <= result.row_count for value, _ in number.readings):
        return True
    figures = [_figures(column) for column in columns]
    if any(
        number.fits(total)
        for numbers in figures
        if numbers
        for total in (sum(numbers), sum(numbers) / len(numbers))
    ):
        return True
    # “There are 10 people” is about the rows, even if one of them holds a 10.
    if is_alone and len(result.rows) > 1 and not evidence.is_aggregated and _COUNTING.search(number.before):
        return False
    texts = [term.value for term in evidence.cells if not term.is_iri]
    values = _values_in(evidence.texts if len(result.rows) == 1 else texts)
    if not is_alone:
        values += (n for column in columns for n in Counter(column).values())
    every = [value for numbers in figures for value in numbers]
    if len(every) <= _FEW_VALUES:
        values += (derived for a, b in permutations(every, 2) for derived in (a - b, a + b, a / (b or 1)))
    if re.match(r"\s?(%|per ?cent)", number.after):
        values += (value / sum(numbers) for numbers in figures if sum(numbers) for value in numbers)
    return any(map(number.fits, values))


def _figures(column: Sequence[Term]) -> list[float]:
    with suppress(ValueError):
        return [value for term in column if math.isfinite(value := float(term.value))]
    return []
