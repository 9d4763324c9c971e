"""What speaks for a candidate, and what for the graph having no answer, with the weight of each sign.

The weighted signs add up to log odds. The candidates of a question share their chance with each other and
with “none of these”, as in a multinomial logistic regression. `benchmarks.weights` fits the weights.
"""

import math
from typing import NamedTuple, TypeVar


class Signs(NamedTuple):
    """Of one candidate. Most run from 0 to 1."""

    base: float
    written: float
    """The model wrote it over the tables."""
    on_a_sheet: float
    second_sheet: float
    retried: float
    """The model was told to write something else, so its change of mind says little."""
    operated: float
    """It is a list with tests, a ranking or a total."""
    variant: float
    """Code proposed it, beside what the model said."""
    likelihood: float
    unlikely: float
    """The reply was next to impossible, as when a grammar kept the model from what it meant."""
    checked: float
    """How far the model, shown its words and rows, takes it for the answer. Under 0 if it does not."""
    unchecked: float
    agreeing: float
    """The other ways of asking that gave the same answer."""
    agreement: float
    """The likelihood of the likeliest of those."""
    repeated: float
    """The likelihood of a reply that gave the same, but was shown much of it."""
    built_on: float
    """The likelihood of a list that it counts or narrows."""
    rival: float
    """The likelihood of the likeliest sound candidate with another answer."""
    unused: float
    """The names and numbers in the question that it leaves out."""
    name_lacking: float
    """It lacks a word of what the model takes for a name."""
    missed: float
    """The question's terms that another candidate accounts for, and it does not."""
    unheeded: float
    """The words of the user's hints and notes that another candidate has, and it does not."""
    uncovered: float
    """The question's words, of any kind, that it has nothing for."""
    shows_the_asked: float
    shows_a_thing: float
    """And not only values. Asked for what the graph lacks, a model reaches for a date or a text."""
    shows_no_field: float
    """It lists or counts its table's own things, so there was no field to mistake."""
    long: float
    """It has more rows than most questions are after."""
    just_one: float
    """It has one row where several are asked for, or it counts one. People seldom ask how many one is."""
    suits: float
    """How near its fields are to the question in meaning."""
    idle: float
    """Its conditions and links that the question does not call for."""
    warned: float
    wrong_kind: float
    echo: float
    counts_the_named: float
    says_no: float
    """How many do, if it does. Almost any wrong query says no, so that several do is no agreement."""
    whole_class: float
    """It is a class's list, with no condition."""
    no_list: float
    """How likely the model found it that no list has the answer."""
    unasked: float
    """It has nothing for the term that is asked for, and the model does not take it for the answer."""
    form_lacks: float
    finds_nothing: float
    """The likelihood of the likeliest candidate that ran and found nothing."""
    demurs: float
    """The square root of how likely it was that the model would write no query over the sheet."""
    outchecked: float
    """How much more the model thinks of another candidate. Models differ less in that than in strictness."""
    shown_suits: float
    """How near the fields that it shows are to the question in meaning."""
    misses_the_asked: float
    """Another candidate shows just what is asked for, and it shows nothing of the kind."""


class Lacks(NamedTuple):
    """Of the question, and of its best candidate."""

    base: float
    best: float
    """That candidate's chance of being right."""
    checked: float
    """The most that the model thinks of any candidate."""
    operates: float
    """The best one compares, ranks or counts. Where those go wrong, the fault is seldom the graph's."""
    no_list: float
    unused: float
    name_lacking: float
    name_unknown: float
    """Nothing in the graph has a word of what the model takes for a name."""
    asked_lacking: float
    """The best one has nothing for the term that is asked for."""
    asked_nowhere: float
    """That, and the model also found no list for it."""
    unasked: float
    """That, and the model does not take it for the answer."""
    word_unknown: float
    """Of the terms that are no names, the graph has nothing at all for one."""
    echo: float
    others_lacking: float
    unfound: float
    """The model looked for a name in the question, and the graph lacks it."""
    form_lacks: float
    """The model's form needs a class or a property that the graph lacks."""
    finds_nothing: float
    shows_a_thing: float
    suits: float
    demurs: float
    agreement: float
    """The likelihood of the likeliest other way of asking that gave the best one's answer."""
    likelihood: float
    """Of the likeliest reply that gave that answer."""


FOR_A_CANDIDATE = Signs(
    base=-1.21,
    written=0.29,
    on_a_sheet=0.66,
    second_sheet=-1.47,
    retried=-0.3,
    operated=-0.56,
    variant=-0.08,
    likelihood=1.36,
    unlikely=-0.37,
    checked=0.86,
    unchecked=-0.17,
    agreeing=0.24,
    agreement=0.38,
    repeated=0.48,
    built_on=0.69,
    rival=-0.48,
    unused=-0.37,
    name_lacking=-1.08,
    missed=-0.41,
    unheeded=-0.5,
    uncovered=-0.26,
    shows_the_asked=0.73,
    shows_a_thing=1.13,
    shows_no_field=0.45,
    long=-1.19,
    just_one=-1.1,
    suits=0.51,
    idle=-0.38,
    warned=-1.34,
    wrong_kind=-1.43,
    echo=-1.49,
    counts_the_named=-1.34,
    says_no=-0.1,
    whole_class=-0.52,
    no_list=-1.87,
    unasked=-0.15,
    form_lacks=-0.33,
    finds_nothing=-0.65,
    demurs=-0.5,
    outchecked=-0.59,
    shown_suits=0.44,
    misses_the_asked=-0.48,
)
FOR_NO_ANSWER = Lacks(
    base=0.14,
    best=-1.68,
    checked=-0.47,
    operates=-1.67,
    no_list=2.72,
    unused=0.05,
    name_lacking=0.74,
    name_unknown=0.59,
    asked_lacking=0.37,
    asked_nowhere=1.92,
    unasked=0.55,
    word_unknown=0.26,
    echo=1.03,
    others_lacking=0.05,
    unfound=2.23,
    form_lacks=1.07,
    finds_nothing=0.7,
    shows_a_thing=-1.13,
    suits=-1.75,
    demurs=0.91,
    agreement=-0.13,
    likelihood=-0.65,
)
_Set = TypeVar("_Set", Signs, Lacks)


def odds(signs: _Set, weights: _Set) -> float:
    return math.exp(math.fsum(sign * weight for sign, weight in zip(signs, weights, strict=True)))
