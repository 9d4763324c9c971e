"""What the keys for the card do."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.text import one_line
from triplescope.grounding.model.terms import Term
from triplescope.tui.cards.view import CardView, Choice
from triplescope.tui.dialogs.text import Prompt

if TYPE_CHECKING:
    from triplescope.tui.workbench import Workbench

_JOB = "card"


class CardCommands:
    def __init__(self, screen: "Workbench") -> None:
        self._screen, self._app, self._driver = screen, screen.app, screen.driver
        self._work = screen.driver.card_work()

    def card(self) -> None:
        self._require_idle()
        self._app.push_screen(CardView(self._work, self._driver.jobs), self._act_on)

    def _act_on(self, choice: Choice | None) -> None:
        match choice:
            case ("run", str(query)):
                self._screen.editor.load(query)
                self._screen.editor.run()
            case ("insert", Term() as term):
                self._screen.editor.insert(term)
            case ("open", Term() as term):
                self._driver.open(term)
        if choice:
            self._screen.action_go_to("paths" if choice[0] == "open" else "query")

    def card_example(self) -> None:
        sparql = self._screen.editor.editor.text
        question = "Which question does the editor's query answer? It is run once more, and must return rows."
        self._ask("Add an example to the card", question, lambda text: self._work.add_example(text, sparql))

    def card_note(self) -> None:
        if term := self._screen.pane.term:
            iri = term.value
            question = (
                f"What should a reader know about {one_line(self._driver.state.prefixes.shorten(iri))}?"
            )
            self._ask("Add a note to the card", question, lambda text: self._work.add_note(iri, text))

    def _ask(self, title: str, question: str, add: Callable[[str], Awaitable[None]]) -> None:
        async def job(text: str) -> None:
            try:
                await add(text)
            except GroundingError as error:
                self._driver.on_notice(f"“{one_line(text, 300)}” is not added. {error}", "error")
            else:
                self._driver.on_notice(f"Added to the card of {self._work.name}.", "information")

        def submit(text: str) -> None:
            if not text:
                raise BadInput("Write a line first.")
            self._require_idle()
            self._driver.jobs.start(_JOB, job(text))

        self._app.push_screen(Prompt(title, question, "Add", submit))

    def _require_idle(self) -> None:
        if self._driver.jobs.running(_JOB):
            raise BadInput("The card is still being written. Try again in a moment.")
