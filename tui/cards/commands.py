"""What the keys for the card do."""

from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App

from grounding.errors import BadInput, GroundingError
from grounding.text import one_line
from tui.cards.view import CardView
from tui.cards.work import CardWork
from tui.dialogs.prompt import Prompt
from tui.model.driver import Driver

_JOB = "card"


class CardCommands:
    def __init__(self, app: App[Any], driver: Driver, work: CardWork) -> None:
        self._app, self._driver, self._work = app, driver, work

    def show(self, run_query: Callable[[str], None]) -> None:
        self._require_idle()
        self._app.push_screen(
            CardView(self._work, self._driver.jobs), lambda text: run_query(text) if text else None
        )

    def add_example(self, sparql: str) -> None:
        question = "Which question does the editor's query answer? It is run once more, and must return rows."
        self._ask("Add an example to the card", question, lambda text: self._work.add_example(text, sparql))

    def add_note(self, term: str) -> None:
        question = f"What should a reader know about {one_line(self._driver.state.prefixes.shorten(term))}?"
        self._ask("Add a note to the card", question, lambda text: self._work.add_note(term, text))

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
