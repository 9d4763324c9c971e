"""What could be better in a card that can be used. No source is asked."""

from collections import Counter
from collections.abc import Iterator

from grounding.cards.model import Card
from grounding.errors import BadInput
from grounding.sources.urls import is_url
from grounding.sparql.guard import check
from grounding.sparql.lexer import line_of
from grounding.sparql.parsing.queries import parse
from grounding.vocabulary import STANDARD_PREFIXES

# Virtuoso, which most MIE files were written for, declares these itself.
_BUILT_IN = STANDARD_PREFIXES | {"bif": "bif:", "sql": "sql:"}


def remarks_on(card: Card) -> Iterator[str]:
    for what, value in (("description", card.description), ("keywords", card.keywords)):
        if not value:
            yield f"it has no {what}, so find_databases will rank it low"
    if not (is_url(card.endpoint) or card.document.get("sources")):
        yield "it names no endpoint or file, so `card verify` needs -s"
    if not card.examples:
        yield "it has no examples"
    for ids in ((e.id for e in card.examples), (g.id for g in card.gotchas)):
        yield from (
            f"the id {name} is used {count} times" for name, count in Counter(ids).items() if count > 1
        )
    for example in card.examples:
        if not example.question:
            yield f"{example.id}: it has no question"
        if fault := _fault_in(example.sparql):
            yield f"{example.id}: {fault}"
    yield from (f"{gotcha.id}: it has no say" for gotcha in card.gotchas if not gotcha.say)


def _fault_in(sparql: str) -> str:
    if not sparql:
        return "it has no sparql"
    try:
        check(sparql)
    except BadInput as error:
        return str(error)
    problems = parse(sparql, _BUILT_IN).errors
    return f"line {line_of(sparql, problems[0].start)}: {problems[0].message}" if problems else ""
