"""What is on offer for one question: the classes and fields that bear on it, and the values that it names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from triplescope.grounding.common.matching import plain_words
from triplescope.grounding.common.text import local_name, one_line
from triplescope.grounding.form.question import Question, name_words
from triplescope.grounding.form.syntax import in_quotes
from triplescope.grounding.form.values import NamedValue, named_values
from triplescope.grounding.form.view import Field, FormClass, View, read_view
from triplescope.grounding.graph import Graph
from triplescope.grounding.model.terms import Term

MAX_CHARACTERS = 2_400
"""Of the classes. If all fit they are all offered, so that the prompt starts alike for every question."""
_MAX_CLASSES = 12
_SURE = 1.0
"""The score of a class that the question is sure to bear on."""
_MAX_FIELDS = 16
_MAX_EXAMPLE = 24


@dataclass
class Choices:
    view: View
    question: Question
    classes: dict[FormClass, list[Field]]
    values: list[NamedValue]
    as_written: bool = False
    """The form is a person's, so it is not brought in line with a question."""
    guidance: str = ""
    """What the user has told the model besides. A condition may rest on it, but need not."""

    @property
    def tables(self) -> str:
        listed = list(self.classes)
        return "\n".join(
            f"{entry.name}({', '.join(_described(self.view, entry, own, listed) for own in fields)})"
            for entry, fields in self.classes.items()
        )

    @property
    def iris(self) -> list[str]:
        """Of all that is on offer."""
        terms = (
            iri for entry, fields in self.classes.items() for iri in (entry.iri, *(own.iri for own in fields))
        )
        named = (term.value for value in self.values for term in value.terms if term.is_iri)
        return list(dict.fromkeys(filter(None, (*named, *terms))))

    @property
    def hints(self) -> str:
        """The likeliest meaning of each phrase. Code tries the others if that one finds nothing."""
        first = {value.phrase: value.condition for value in reversed(self.values)}
        return "; ".join(first[phrase] for phrase in dict.fromkeys(value.phrase for value in self.values))


@dataclass
class Subject:
    """What a form is about. It keeps its choices, which take several queries to find."""

    question: str = ""
    earlier: str = ""
    """The question that this one follows up."""
    pinned: Sequence[str] = ()
    as_written: bool = False
    guidance: str = ""
    _choices: Choices | None = None

    async def choices(self, graph: Graph) -> Choices:
        self._choices = self._choices or await choices_for(
            graph, Question(self.question, self.earlier), self.pinned
        )
        return replace(self._choices, as_written=self.as_written, guidance=self.guidance)


async def choices_for(graph: Graph, question: Question, pinned: Sequence[str] = ()) -> Choices:
    view = await read_view(graph)
    values = await named_values(graph, view, question, pinned)
    data = [entry for entry in view.classes if not entry.is_machinery]
    wanted = [e for e in view.classes if not data or e.iri in pinned or _is_worth_listing(e, question)]
    wanted = _distinct(wanted)
    choices = Choices(view, question, {entry: list(entry.fields.values()) for entry in wanted}, values)
    if len(choices.tables) > MAX_CHARACTERS or len(wanted) > 2 * _MAX_CLASSES:
        choices.classes = {}
        for entry in await _most_relevant(graph, choices, pinned):
            choices.classes[entry] = _relevant_fields(entry, choices)
            if len(choices.tables) > MAX_CHARACTERS and len(choices.classes) > 1:
                del choices.classes[entry]
    return choices


def _is_worth_listing(entry: FormClass, question: Question) -> bool:
    if entry.is_machinery:
        return entry.count > 3 and question.share_of(entry.name) == 1 and bool(entry.fields)
    return entry.has_own_instances or len(entry.members) > 1


async def _most_relevant(graph: Graph, choices: Choices, pinned: Sequence[str]) -> list[FormClass]:
    view, question = choices.view, choices.question
    has_data = not all(entry.is_machinery for entry in view.classes)
    entries = [e for e in view.classes if not (e.is_machinery and has_data) or e.iri in pinned]
    spans = question.longest_names({entry: entry.name for entry in sorted(entries, key=lambda e: -e.count)})
    named = [entry for entry, _ in spans]
    # The words of a class that is named whole would only bring in its siblings.
    taken = {place for _, span in spans for place in span}
    rest = Question(" ".join(w for n, w in enumerate(plain_words(question.text)) if n not in taken))
    names = [" ".join(name_words(entry.name)) for entry in entries]
    cosines = dict(
        (await graph.ranker.nearest(" ".join(rest.content)[:500] or "?", names, len(names))).ranked
    )
    holders = {value.owner for value in choices.values}

    def score(place: int, entry: FormClass) -> float:
        share = max(rest.share_of(name) for name in (entry.name, *entry.aliases))
        fields = max((rest.share_of(own.name) for own in entry.fields.values() if not own.targets), default=0)
        given = 3 * (entry.iri in pinned) + 2 * (entry in named) + (entry in holders)
        return given + share**2 + fields / 2 + cosines.get(place, 0) + entry.has_own_instances / 10

    scores = {entry: score(place, entry) for place, entry in enumerate(entries)}
    distinct = _distinct(sorted(entries, key=lambda entry: (-round(scores[entry], 3), -entry.count)))
    sure = sum(scores[entry] >= _SURE for entry in distinct)
    best = distinct[: min(_MAX_CLASSES - 3, max(sure + 1, 4 if len(named) < 2 else 0))]
    near = (
        next((e for e in distinct if e.members == own.members), own) for own in _neighbours(view, best[:3])
    )
    return _distinct([*best, *near])[: len(best) + 2]


def _distinct(entries: Sequence[FormClass]) -> list[FormClass]:
    """Of classes that stand for the same instances, the first is enough."""
    first = {entry.members: entry for entry in reversed(entries)}
    return [entry for entry in dict.fromkeys(entries) if first[entry.members] is entry]


def _neighbours(view: View, entries: Sequence[FormClass]) -> Iterator[FormClass]:
    """The classes that link to these, then those that they link to."""
    data = [entry for entry in view.classes if entry.has_own_instances and not entry.is_machinery]
    for entry in entries:
        sources = [s for s in data if any(own.targets & entry.members for own in s.fields.values())]
        if found := view.covering(frozenset(key for source in sources for key in source.members)):
            yield found
    links = (own for entry in entries for own in entry.fields.values())
    yield from filter(None, (view.covering(own.targets) for own in links))


def _relevant_fields(entry: FormClass, choices: Choices) -> list[Field]:
    named = {value.field for value in choices.values}

    def weight(own: Field) -> float:
        return (
            2 * (own is entry.naming or own in named)
            + choices.question.share_of(own.name)
            - own.is_optional / 4
        )

    kept = sorted(entry.fields.values(), key=lambda own: -weight(own))[:_MAX_FIELDS]
    return [own for own in entry.fields.values() if own in kept]


def _targets(view: View, keys: frozenset[str], listed: Sequence[FormClass]) -> list[FormClass]:
    """The class that a link leads to, by a name that is on offer; several, if they have little in common."""
    if (whole := view.covering(keys)) and (len(keys) > 3 or len(whole.members) <= 2 * len(keys)):
        found = [whole]
    else:
        found = list(filter(None, (view.covering(frozenset([key])) for key in sorted(keys))))[:3]
    return [next((other for other in listed if other.members == own.members), own) for own in found]


def _described(view: View, entry: FormClass, own: Field, listed: Sequence[FormClass]) -> str:
    if own.kind == "link" and (targets := _targets(view, own.targets, listed)):
        return f"{own.name} -> {'|'.join(target.name for target in targets)}"
    if own.key and (keyed := view.covering(frozenset(own.key[:1]))):
        return f"{own.name} -> {keyed.name}.{own.key[1].name}"
    if own.kind in ("number", "date"):
        return f"{own.name} {own.kind}"
    shown = [_short(term) for term in own.values[: 4 if own.has_few_values else 1]]
    # A model copies the example of a phone number or a key into its conditions.
    is_example = own.has_few_values or not (own.is_unique or any(c.isdigit() for c in "".join(shown)))
    if own is entry.naming or not shown or not is_example or any(len(text) > _MAX_EXAMPLE for text in shown):
        return own.name
    return f"{own.name} {'|'.join(map(in_quotes, shown))}"


def _short(term: Term) -> str:
    return one_line(local_name(term.value).replace("_", " ") if term.is_iri else term.value.strip())
