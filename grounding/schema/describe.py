"""Parts of the summary in words, as the pane, the commands and the tools share them."""

from collections.abc import Sequence

from grounding.figures import show_share
from grounding.prefixes import Prefixes
from grounding.results.formats import show
from grounding.schema.model import ClassSummary, IriPattern, PropertyUse, Summary, Target, Values
from grounding.terms import Term
from grounding.text import counted, local_name, one_line

_LANGUAGES = 5


def target_name(target: Target, prefixes: Prefixes) -> str:
    if target.iri:
        return one_line(prefixes.shorten(target.iri))
    return {"blank": "blank node", "triple": "triple term"}.get(target.kind, "untyped IRI")


def target_names(targets: Sequence[Target], prefixes: Prefixes, limit: int = 4) -> str:
    more = f" and {len(targets) - limit} more" if len(targets) > limit else ""
    return ", ".join(target_name(target, prefixes) for target in targets[:limit]) + more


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
    """Values for each instance. A sample shows no upper bound."""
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
