"""An evaluation that is started from the workbench, and watched as it runs."""

import time
from pathlib import Path

from triplescope.agent.evaluation import conditions
from triplescope.agent.evaluation.store import Evaluation, Trial
from triplescope.grounding.common.errors import BadInput, GroundingError
from triplescope.grounding.common.files import user_path
from triplescope.sessions.log import SessionError, read
from triplescope.tui.controller.replay import ReplayController
from triplescope.tui.dialogs.picker import Checklist, Choice
from triplescope.tui.dialogs.text import Prompt
from triplescope.tui.panes.base import Pane
from triplescope.tui.screens.evaluation.screen import ResultsScreen
from triplescope.tui.screens.evaluation.view import View
from triplescope.tui.screens.sessions import OpenReplay
from triplescope.workspace.comparison import Expected
from triplescope.workspace.evaluation import EvaluationRequest, evaluate

_JOB = "evaluation"
_REDRAW_SECONDS = 1


def start_or_show(pane: Pane) -> None:
    controller, transient = pane.live, pane.state.transient
    if controller.jobs.running(_JOB) and isinstance(transient.evaluation, LiveEvaluation):
        transient.evaluation.show()
        return
    home = controller.workspace.home

    def take_questions(given: str) -> None:
        if given and not user_path(given).exists():
            raise BadInput("There is no such file or folder.")
        transient.questions = given

    def start(names: list[str]) -> None:
        if not names:
            raise BadInput("No condition is ticked. Space ticks one.")
        transient.conditions = names
        questions = user_path(transient.questions) if transient.questions else controller.path.parent
        transient.evaluation = live = LiveEvaluation(pane)
        controller.jobs.start(_JOB, live.run(EvaluationRequest(str(questions), conditions=names)))

    def choose_conditions(is_given: bool | None) -> None:
        known = conditions.available(home.conditions)
        users = [name for name, file in known.items() if file.parent == home.conditions]
        names = dict.fromkeys([*(name for name in transient.conditions if name in known), *users, *known])
        choices = [Choice(name, "yours" if name in users else "", name) for name in names]
        if is_given:
            pane.app.push_screen(
                Checklist("Conditions, each against the first", choices, transient.conditions, start)
            )

    question = "A benchmark's file or folder. Leave it empty for the runs that you have marked on this graph."
    prompt = Prompt("Evaluate", question, "Next", take_questions, value=transient.questions)
    pane.app.push_screen(prompt, choose_conditions)


class LiveEvaluation:
    """An evaluation that runs in the workbench, and goes on while its screen is closed."""

    def __init__(self, pane: Pane) -> None:
        self._pane, self._controller = pane, pane.live
        self._view: View | None = None
        self._screen: ResultsScreen | None = None
        self._what, self._total, self._done, self._drawn = "", 0, 0, 0.0

    async def run(self, request: EvaluationRequest) -> None:
        self._controller.on_notice("Starting the evaluation…", "information")
        try:
            async with self._controller.workspace.reopened() as workspace:
                workspace.on_warning = self.say
                await evaluate(workspace, request, self, self.say, self._watch)
        except GroundingError as error:
            self._controller.on_notice(str(error), "error")
        else:
            if not (self._screen and self._screen.is_attached):
                self.say("The evaluation is done. `triplescope results` shows it.")
        finally:
            self._what = ""
            self._redraw()

    def show(self) -> None:
        if self._view:
            self._screen = ResultsScreen(
                self._view, self._open_replay, lambda: self._controller.jobs.cancel(_JOB)
            )
            self._pane.app.push_screen(self._screen)

    def _watch(self, evaluation: Evaluation) -> None:
        self._view = View(evaluation)
        self._pane.app.clear_notifications()
        self.show()

    def _open_replay(self, session: Path, expected: Expected) -> None:
        try:
            controller = ReplayController(read(session), self._controller.folder)
        except SessionError as error:
            self._controller.on_notice(str(error), "error")
            return
        controller.on_notice, controller.expected = self._controller.on_notice, expected
        self._pane.app.post_message(OpenReplay(controller))

    def begin(self, what: str, total: int, done: int) -> None:
        self._what, self._total, self._done = what, total, done
        self._redraw()

    def advance(self, trial: Trial | None = None) -> None:
        self._done += 1
        # The statistics cost more as the trials grow in number.
        if self._total < 100 or time.monotonic() > self._drawn + _REDRAW_SECONDS:
            self._redraw()

    def say(self, message: str) -> None:
        self._controller.on_notice(message, "information")

    def _redraw(self) -> None:
        if self._view:
            self._view.renew(self._what and f"{self._what} {self._done}/{self._total}")
        if self._screen and self._screen.is_mounted and self._screen.is_attached:
            self._screen.show()
        self._drawn = time.monotonic()
