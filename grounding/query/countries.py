"""The countries that a question names, where a graph has only their codes: “Belgium” for BE."""

from functools import cache

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import Sentence
from triplescope.grounding.model.terms import literal
from triplescope.grounding.query.fields import Field
from triplescope.grounding.query.holders import Meaning, Role, meanings_of
from triplescope.grounding.query.view import View

_CODE_LENGTH = 2


async def coded_countries(view: View, sentence: Sentence) -> list[Meaning]:
    fields = {field for table in view.tables for field in table.fields.values() if _holds_codes(field)}
    if not fields:
        return []
    said = {code: name for code, name in _names().items() if "".join(words(name)) in sentence.runs}
    return [
        meaning._replace(stored=literal(said[meaning.stored.value]), role=Role.CODE)
        for meaning in await meanings_of(view, [*map(literal, said)])
        if meaning.field in fields
    ]


def _holds_codes(field: Field) -> bool:
    """The field's name must say so too, as DE is also Delaware."""
    values = [term.value for term in field.facts.examples]
    are_codes = bool(values) and all(len(value) == _CODE_LENGTH and value.isupper() for value in values)
    return are_codes and "country" in words(field.name)


@cache
def _names() -> dict[str, str]:
    """A question in another language is also said in English, so those names are enough."""
    from babel import Locale

    return dict(Locale("en").territories)
