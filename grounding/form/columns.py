"""Which of the paths that a sheet might have get a column, and the example of each."""

import re
from collections.abc import Collection, Sequence
from heapq import nsmallest

from triplescope.grounding.common.matching import words
from triplescope.grounding.common.phrases import SHORT_WORD, Sentence
from triplescope.grounding.common.text import local_name, one_line, without_tags
from triplescope.grounding.form.choices import Choices
from triplescope.grounding.form.meaning import is_measure, is_nameless
from triplescope.grounding.form.samples import Sample
from triplescope.grounding.graph import labels_for
from triplescope.grounding.model.terms import Term
from triplescope.grounding.model.vocabularies import REFERENCES
from triplescope.grounding.query.fields import Field, Kind
from triplescope.grounding.query.selection import Ref

MAX_COLUMNS = 14
_USUAL_COLUMNS = 9
_FAR_MEASURES = 2
_EXAMPLE_LENGTH = 24
_TRIED_FOR_A_LABEL = 4
_NEARLY_SAID = 0.75
_HOST = re.compile(r"https?://(?:[^/.]+\.)*?([^/.]+)(?:\.\w{2,3}){1,2}(?:/|\Z)")


def without_idle(
    wanted: list[Ref], others: list[Ref], named: Collection[Ref], sample: Sample
) -> tuple[list[Ref], list[Ref]]:
    """Without the columns that repeat an earlier one, and those of `others` that show nothing."""
    wanted = [ref if ref in named else _with_values(ref, others, sample) for ref in wanted]
    others = [ref for ref in others if ref not in wanted]
    kept: list[Ref] = []
    ways = {way for ref, pairs in sample.items() if pairs for way in ref.lineage[1:-1]}
    for ref in dict.fromkeys((*wanted, *others)):
        pairs = sample[ref]
        # In one row, two values may be the same by chance.
        is_repeated = any(sample[other] == pairs for other in kept) and (ref in others or len(pairs) > 1)
        is_blank = all(is_nameless(value, ref) for _, value in pairs) and not _amount_of(ref)
        is_a_way = is_blank and ref in ways
        if ref in named or not ref.steps or not (is_repeated or is_a_way or (is_blank and ref in others)):
            kept.append(ref)
    return [ref for ref in kept if ref in wanted], [ref for ref in kept if ref in others]


def _with_values(ref: Ref, others: list[Ref], sample: Sample) -> Ref:
    """Or else another way to the same field, if a long one leads to nothing."""
    if sample[ref] or not ref.steps[2:]:
        return ref
    return next((other for other in others if other.field == ref.field and sample[other]), ref)


def with_others(wanted: list[Ref], others: list[Ref], named: Collection[Ref]) -> list[Ref]:
    """What the question calls for, and then others while there is room."""
    refs, measures = list(wanted), [ref for ref in others if is_a_measure(ref)]
    own = {kind_of(ref) for ref in (*wanted, *measures) if len(ref.steps) == 1}
    far = [ref for ref in measures if ref.steps[1:]]
    taken = [ref for ref in far if not (ref.steps[2:] and kind_of(ref) in own)][:_FAR_MEASURES]
    for ref in (each for each in others if each in taken or each not in far):
        if len(refs) < (MAX_COLUMNS if ref in measures else _USUAL_COLUMNS):
            refs.append(ref)
    amounts = [ref for ref in refs if _amount_of(ref)]
    return [ref for ref in refs if ref in named or ref.parent not in amounts]


def sites_named(sample: Sample, choices: Choices) -> dict[Ref, str]:
    """A pattern for each column that links to a web site which the question names, such as “Wikidata”."""
    said = {word for word in words(choices.question) if len(word) > SHORT_WORD}
    said -= {word for name in choices.names if name.is_a_name for word in words(name.phrase)}
    found = {}
    for ref, pairs in sample.items():
        hosts = (_HOST.match(value.value) for _, value in pairs)
        sites = said.intersection(host[1].lower() for host in hosts if host)
        if sites and ref.field and (ref.field.iri in REFERENCES or not (ref.is_thing and ref.table.fields)):
            found[ref] = f"%{min(sites)}%"
    return found


async def examples_of(refs: Sequence[Ref], sample: Sample, question: Sentence) -> dict[Ref, str]:
    """A model makes more of `sub_type` once it has seen a value. A number tells it nothing."""
    if not refs:
        return {}
    graph, firsts = refs[0].start.view.graph, dict[Ref, list[Term]]()

    def rank(term: Term) -> tuple[object, ...]:
        """Asked who translated a book, it needs to see the role “translator”."""
        is_meant = not term.is_iri and question.coverage(term.value[:_EXAMPLE_LENGTH]) >= _NEARLY_SAID
        return not is_meant, graph.languages.rank(term.language), term.value

    for ref in (each for each in refs if kind_of(each) is not Kind.NUMBER):
        values = [value for _, value in sample.get(ref, ()) if value.kind != "bnode"]
        if not values and ref.field and not ref.is_thing:  # A model shuns a column that seems to be empty.
            values = [*ref.field.facts.examples[:1]]
        if values:
            firsts[ref] = nsmallest(_TRIED_FOR_A_LABEL, set(values), key=rank)
    iris = [term.value for terms in firsts.values() for term in terms if term.is_iri]
    labels = await labels_for(graph, iris) if iris else {}
    found = {}
    for ref, terms in firsts.items():
        term = next((each for each in terms if not each.is_iri or each.value in labels), terms[0])
        text = term.value
        is_a_category = ref.field is not None and ref.field.facts.has_few_values
        if term.is_iri and (term.value in labels or ref.table.fields or is_a_category):
            text = labels.get(term.value) or local_name(term.value)
        found[ref] = one_line(without_tags(text).strip(), _EXAMPLE_LENGTH)
    return found


def is_a_measure(ref: Ref) -> bool:
    return kind_of(ref) in (Kind.NUMBER, Kind.DATE)


def _amount_of(ref: Ref) -> Field | None:
    """A link to a node that only holds a measure, such as a price, stands for its number or its date."""
    amount = ref.field and ref.start.view.amount_of(ref.field)
    if not (amount and is_measure(ref)):
        return None
    # A unit is one of a few. A publication has its publisher beside its year, and that needs a column too.
    way = ref.steps[-1].field
    links = (field for field in ref.table.contents if field.kind is Kind.LINK and not field.undoes(way))
    return amount if all(link.facts.has_few_values for link in links) else None


def kind_of(ref: Ref) -> Kind:
    return (_amount_of(ref) or ref).kind
