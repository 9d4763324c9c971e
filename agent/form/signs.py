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
    says_no: float
    """Almost any wrong query does."""
    whole_class: float
    """It is a class's list, with no condition."""
    no_list: float
    """How likely the model found it that no list has the answer."""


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
    echo: float
    others_lacking: float
    unfound: float
    """The model looked for a name in the question, and the graph lacks it."""
    form_lacks: float
    """The model's form needs a class or a property that the graph lacks."""
    finds_nothing: float
    """The likelihood of the likeliest candidate that ran and found nothing."""


FOR_A_CANDIDATE = Signs(
    base=-0.83,
    written=0.23,
    on_a_sheet=0.47,
    operated=-0.68,
    variant=-0.11,
    likelihood=0.34,
    checked=0.97,
    unchecked=-0.49,
    agreeing=0.4,
    agreement=0.78,
    repeated=1.2,
    built_on=0.22,
    rival=-1.22,
    unused=-0.07,
    name_lacking=-0.96,
    missed=-0.13,
    unheeded=-0.6,
    shows_the_asked=0.37,
    suits=1.11,
    idle=-0.4,
    warned=-0.32,
    wrong_kind=-0.48,
    echo=-1.26,
    says_no=-1.32,
    whole_class=-0.81,
    no_list=-1.36,
)
FOR_NO_ANSWER = Lacks(
    base=-1.72,
    best=-1.34,
    checked=-0.98,
    operates=-0.56,
    no_list=1.06,
    unused=0.61,
    name_lacking=0.69,
    name_unknown=0.69,
    asked_lacking=0.4,
    asked_nowhere=0.95,
    echo=0.62,
    others_lacking=0.48,
    unfound=1.25,
    form_lacks=0.66,
    finds_nothing=0.79,
)
_Set = TypeVar("_Set", Signs, Lacks)


def chance(signs: _Set, weights: _Set) -> float:
    return 1 / (1 + math.exp(-math.fsum(sign * weight for sign, weight in zip(signs, weights, strict=True))))
