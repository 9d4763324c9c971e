"""Short descriptions of classes and properties, shared by the panes, the commands and the tools."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from triplescope.grounding.common.matching import plain_words, words
from triplescope.grounding.common.text import (
    CODE_BEFORE_WORDS,
    counted,
    is_opaque,
    local_name,
    one_line,
    show_share,
    some_of,
)
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.model.summary import (
    ClassSummary,
    IriPattern,
    PropertyUse,
    SourceLink,
    Summary,
    Target,
    Values,
)
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import vocabulary_of
from triplescope.grounding.results.formats import show
from triplescope.grounding.sparql.writer import QueryWriter

_LANGUAGES = 5


def term_name(iri: str, prefixes: Prefixes, labels: Mapping[str, str]) -> str:
    """A term's prefixed name, followed by its label if the name is only a code."""
    label = f" ({one_line(labels[iri], 40)})" if iri in labels and is_opaque(iri) else ""
    return one_line(prefixes.shorten(iri)) + label


def without_made_up_prefixes(summary: Summary) -> dict[str, str]:
    """The local names of the terms whose prefix was made up for them, where no other term has that name."""
    prefixes = Prefixes(summary.prefixes)
    made_up = {name for name in prefixes.namespaces if prefixes.is_made_up(name)}
    terms = {entry.iri for entry in (*summary.classes, *summary.empty_classes, *summary.properties)}
    parts = {iri: found for iri in terms if made_up and (found := prefixes.split(iri))}
    uses = Counter(local for _, local in parts.values())
    return {
        iri: local
        for iri, (prefix, local) in parts.items()
        if prefix in made_up and uses[local] == 1 and not (is_opaque(iri) or vocabulary_of(iri))
    }


def target_name(target: Target, prefixes: Prefixes, labels: Mapping[str, str] = {}) -> str:
    if target.iri:
        return term_name(target.iri, prefixes, labels)
    return {"blank": "blank node", "triple": "triple term"}.get(target.kind, "untyped IRI")


def target_names(
    targets: Sequence[Target], prefixes: Prefixes, limit: int = 4, labels: Mapping[str, str] = {}
) -> str:
    return some_of([target_name(target, prefixes, labels) for target in targets], limit)


def plain_name(iri: str, label: str = "") -> str:
    """A class or property in lower-case words, without the code that CIDOC CRM and its kin put first."""
    name = re.sub(r"\s*\(.*\)$", "", label) or local_name(iri)
    name = CODE_BEFORE_WORDS.sub("", name)
    found = plain_words(name) if " " in name else words(name)
    if len(found) > 1 and found[0] == "has" and found[1] != "or":
        found = found[1:]
    return one_line(" ".join(found) or "node", 50)


def headline(summary: Summary) -> str:
    classes = counted(len(summary.classes), "class", "classes")
    return f"{classes}, {counted(len(summary.properties), 'property', 'properties')}"


def class_name(entry: ClassSummary, prefixes: Prefixes) -> str:
    if entry.iri:
        return one_line(prefixes.shorten(entry.iri))
    if not entry.is_uniform:
        return "other untyped nodes"
    names = [local_name(use.iri) for use in entry.properties or ()]
    return one_line(f"untyped [{', '.join(names[:3])}{', …' if len(names) > 3 else ''}]")


def cardinality(use: PropertyUse) -> str:
    """How many values an instance has, such as "0..3". It is marked ~ if it comes from a sample."""
    if not use.most:
        return ""
    span = str(use.most) if use.min_count == use.most else f"{use.min_count}..{use.most}"
    return span if use.basis == "exact" else f"~{span}"


def language_names(use: PropertyUse) -> str:
    names = [f"@{one_line(tag, 20)}" for tag in use.languages]
    return " ".join(names[:_LANGUAGES]) + (f" +{len(names) - _LANGUAGES}" if len(names) > _LANGUAGES else "")


def telling_values(values: Values) -> list[tuple[Term, int]]:
    """The common values, unless they are so rare that they are common only by chance."""
    return values.common if sum(count for _, count in values.common) * 10 >= values.triples else []


def values_in_brief(values: Values, prefixes: Prefixes) -> str:
    if values.range and values.distinct > len(values.common):
        text = " to ".join(one_line(end, 30) for end in dict.fromkeys(values.range))
    elif common := telling_values(values):
        text = ", ".join(f"{show(term, prefixes, 24)} ×{count:,}" for term, count in common[:3])
        text += f" of {values.distinct:,} values" if values.distinct > len(common[:3]) else ""
    else:
        text = f"such as “{one_line(values.example, 40)}”" if values.example else ""
    return f"{text} (sampled)" if text and values.basis != "exact" else text


def pattern_text(pattern: IriPattern) -> str:
    share = (
        ""
        if pattern.share == 1 and pattern.basis == "exact"
        else f" ({show_share(pattern.share, pattern.basis)})"
    )
    return one_line(pattern.template, 300) + share


MEANINGS = {
    "reference": "its values are described there",
    "same subject": "its instances are described there too",
    "same object": "both point to the same IRIs",
    "identifier": "both have the same identifiers",
}


def sign_of(link: SourceLink) -> str:
    return "→" if link.kind == "reference" else "="


def share_of(link: SourceLink) -> str:
    return f"{link.matched} of {link.tried}{'' if link.basis == 'exact' else ' sampled'}"


def in_words(link: SourceLink, prefixes: Prefixes) -> str:
    there = f"{link.target} {prefixes.shorten(link.target_term)}".strip()
    return (
        f"{link.source} {prefixes.shorten(link.term)} {sign_of(link)} {there}: "
        f"{MEANINGS[link.kind]} ({share_of(link)}), such as {prefixes.write(link.example)}"
    )


def join_query(link: SourceLink, writer: QueryWriter) -> str:
    if link.kind == "same subject":
        lines = [f"?thing {writer.is_a} {writer.iri(link.term)} .", "?thing ?property ?value ."]
    elif link.kind != "reference":
        lines = [
            f"?here {writer.iri(link.term)} ?shared .",
            f"?there {writer.iri(link.target_term)} ?shared .",
        ]
    else:
        there = f"{writer.is_a} {writer.iri(link.target_term)}" if link.target_term else "?property ?value"
        lines = [f"?here {writer.iri(link.term)} ?there .", f"?there {there} ."]
    return writer.select("*", lines, limit=100)
