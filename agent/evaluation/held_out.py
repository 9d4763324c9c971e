"""Keeps a benchmark's answer out of the card that the model is shown."""

import re
from collections.abc import Callable

from triplescope.agent.evaluation.store import Question
from triplescope.grounding.cards.model import Card, listed
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.prefixes import Prefixes
from triplescope.grounding.sparql.lexer import Kind, code_tokens
from triplescope.grounding.sparql.writer import declared_prefixes

_FORMS = ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE")


def without_answer(question: Question, say: Callable[[str], None], card: Card) -> Card:
    """The card without the examples that have the question's words or its gold query."""
    words, gold = _words(question.text), _plain_query(question.sparql, card.prefixes)
    entries, kept = listed(card.document.get("examples")), []
    for entry, example in zip(entries, card.examples, strict=True):
        if _words(example.question) == words or (
            gold and _plain_query(example.sparql, card.prefixes) == gold
        ):
            say(
                f"The card's example {one_line(example.id, 60)} answers question "
                f"{one_line(question.id, 60)}, so it is left out for that question."
            )
        else:
            kept.append(entry)
    return card if len(kept) == len(entries) else card.changed(examples=kept)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _plain_query(sparql: str, known: Prefixes) -> list[str]:
    """A form of a query that ignores its layout, prefixes and variable names."""
    prefixes, variables = Prefixes(known.namespaces | declared_prefixes(sparql)), dict[str, str]()
    plain: list[str] = []
    for token in code_tokens(sparql):
        if token.kind is Kind.VARIABLE:
            plain.append(variables.setdefault(token.text[1:], f"?{len(variables)}"))
        elif (plain or token.keyword in _FORMS) and token.text != "." and token.keyword != "WHERE":
            named = prefixes.expand(token.text) if token.kind in (Kind.IRI, Kind.PREFIXED) else None
            plain.append(named or token.keyword or token.text)
    return plain
