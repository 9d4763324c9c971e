"""What the workers of `tasks` share: taking the task, giving the reply, and choosing labels."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

import msgspec

from triplescope.grounding.curation.tasks import REPLY_FILE, TASK_FILE
from triplescope.grounding.graph import MAX_LABEL
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.worker_messages import Written
from triplescope.grounding.sources.worker.child import Child, run

T = TypeVar("T")


def serve(kind: type[T], work: Callable[[T, Child, Path], msgspec.Struct]) -> NoReturn:
    def answer(child: Child) -> None:
        task = msgspec.msgpack.decode((child.folder / TASK_FILE).read_bytes(), type=kind)
        with child.working_on("task") as temp_dir:
            (child.folder / REPLY_FILE).write_bytes(msgspec.msgpack.encode(work(task, child, temp_dir)))
        child.send(Written(is_last=True))

    run(answer)


def best_labels(
    triples: Iterable[tuple[str, str, Term]], naming: Sequence[str], languages: Languages
) -> dict[str, str]:
    """One label for each subject, by language and then by the order of the properties in `naming`."""
    rank = {iri: place for place, iri in enumerate(naming)}
    ranked = sorted(
        ((languages.order(text.language, rank[p]), text.value, s) for s, p, text in triples), reverse=True
    )
    return {subject: text[:MAX_LABEL] for _, text, subject in ranked if text.strip()}
