"""Form mode's brief: the tables, the names in the question, and the lists found around them."""

from contextlib import suppress

from triplescope.agent.tools.brief import card_for_brief
from triplescope.agent.tools.context import Context
from triplescope.grounding.cards.model import Card
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.matching import similarity
from triplescope.grounding.common.text import one_line
from triplescope.grounding.form.choices import Choices, Subject
from triplescope.grounding.form.coverage import known_words
from triplescope.grounding.form.grammar import grammar_for
from triplescope.grounding.form.sheets import Sheet, iris_on_offer, sheets_for
from triplescope.sessions.events import Briefed, OfferedColumn, OfferedList, OfferedSheet

LISTS = "Lists:"
_FROM_CARD = 3
_ALIKE = 0.3


async def brief(run: str, context: Context) -> Briefed:
    choices = await (context.subject or Subject()).choices(context.graph)
    sheets, card = await sheets_for(choices), None
    iris = iris_on_offer(choices, sheets)
    with suppress(BadInput):
        card = await card_for_brief(context)
    notes, examples = (_notes(card, iris, choices.question), _examples(card, choices)) if card else ((), ())
    blocks = ["\n".join(["Tables:", choices.tables.text, *notes, *examples]), choices.hints]
    if choices.lists:
        blocks.append("\n".join([LISTS, *(each.line for each in choices.lists)]))
    lists = tuple(
        OfferedList(
            each.heading,
            each.form,
            each.counted,
            bool(each.tests),
            each.count,
            choices.asked(each),
            each.has_its_word,
            each.holds_a_name,
        )
        for each in choices.lists
    )
    text = "\n\n".join(filter(None, blocks))
    return Briefed(
        run,
        text,
        iris,
        "",
        grammar=grammar_for(choices),
        notes=notes,
        lists=lists,
        unknown_name=choices.unknown_name,
        sheets=tuple(map(_offered, sheets)),
        known=known_words(choices, (text for each in sheets for text in each.patterns)),
        spellings=dict(choices.spellings),
    )


def _offered(sheet: Sheet) -> OfferedSheet:
    columns = tuple(OfferedColumn(*column) for column in sheet.columns)
    return OfferedSheet(sheet.name, sheet.table, columns, sheet.score)


def _notes(card: Card, offered: list[str], question: str) -> tuple[str, ...]:
    """The curator's, on what is on offer; first those that share the question's words."""
    notes = [
        one_line(note, 300)
        for term, written in card.notes.items()
        if card.iri_of(term) in offered
        for note in written
    ]
    notes.sort(key=lambda note: -_likeness(note, question))
    return tuple(f"Note: {note}" for note in notes[:_FROM_CARD])


def _examples(card: Card, choices: Choices) -> tuple[str, ...]:
    """Those that were kept with their form and are like the question, the likest last."""
    likeness = {e.id: _likeness(e.question, choices.question) for e in card.examples if e.form}
    alike = sorted(
        (e for e in card.examples if likeness.get(e.id, 0) >= _ALIKE), key=lambda e: likeness[e.id]
    )
    return tuple(one_line(text, 600) for e in alike[-_FROM_CARD:] for text in (e.question, e.form))


def _likeness(text: str, question: str) -> float:
    return similarity(text, question, every_word=False)
