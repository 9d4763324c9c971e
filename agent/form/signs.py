"""What speaks for a candidate, and what for the graph having no answer, with the weight of each sign.

Each set of weights is a logistic regression's. `benchmarks.weights` fits them, and prints them.
"""

import math
from typing import NamedTuple, TypeVar


class Signs(NamedTuple):
    """Of one candidate. Most run from 0 to 1."""

    base: float
    written: float
    """The model wrote it over the tables."""
    on_a_sheet: float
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
    shows_the_asked: float
    suits: float
    """How near its fields are to the question in meaning."""
    idle: float
    """Its conditions and links that the question does not call for."""
    warned: float
    wrong_kind: float
    echo: float
    counts_the_named: float
    says_no: float
    """Almost any wrong query does."""
    whole_class: float
    """It is a class's list, with no condition."""
    no_list: float
    """How likely the model found it that no list has the answer."""
    unasked: float
    """It has nothing for the term that is asked for, and the model does not take it for the answer."""
    form_lacks: float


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
    """The likelihood of the likeliest candidate that ran and found nothing."""


FOR_A_CANDIDATE = Signs(
    base=-0.42,
    written=0.33,
    on_a_sheet=0.46,
    operated=-0.62,
    variant=-0.05,
    likelihood=0.19,
    unlikely=-0.39,
    checked=0.94,
    unchecked=-0.78,
    agreeing=0.41,
    agreement=0.58,
    repeated=0.91,
    built_on=0.51,
    rival=-1.33,
    unused=-0.33,
    name_lacking=-0.94,
    missed=-0.39,
    unheeded=-0.6,
    shows_the_asked=0.5,
    suits=1.0,
    idle=-0.84,
    warned=-0.26,
    wrong_kind=-0.38,
    echo=-1.18,
    counts_the_named=-1.54,
    says_no=-1.32,
    whole_class=-0.83,
    no_list=-1.89,
    unasked=-0.1,
    form_lacks=-0.26,
)
FOR_NO_ANSWER = Lacks(
    base=-1.9,
    best=-1.11,
    checked=-0.98,
    operates=-0.54,
    no_list=1.33,
    unused=0.62,
    name_lacking=0.7,
    name_unknown=0.69,
    asked_lacking=0.23,
    asked_nowhere=1.09,
    unasked=0.45,
    word_unknown=0.27,
    echo=0.52,
    others_lacking=0.35,
    unfound=1.29,
    form_lacks=0.8,
    finds_nothing=0.73,
)
_Set = TypeVar("_Set", Signs, Lacks)


def chance(signs: _Set, weights: _Set) -> float:
    return 1 / (1 + math.exp(-math.fsum(sign * weight for sign, weight in zip(signs, weights, strict=True))))
