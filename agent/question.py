"""What may be asked."""

from grounding.errors import BadInput
from grounding.text import well_formed

MAX_QUESTION = 4_000


def checked_question(question: str) -> str:
    if not question.strip():
        raise BadInput("The question is empty. Ask something about the graph.")
    if len(question) > MAX_QUESTION:
        raise BadInput(f"The question is over the limit of {MAX_QUESTION:,} characters. Shorten it.")
    return well_formed(question.strip())
