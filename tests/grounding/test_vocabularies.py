"""The facts about common vocabularies, and the order of languages."""

import re
from pathlib import Path

import pytest

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.model import vocabularies as known
from triplescope.grounding.model.languages import Languages
from triplescope.grounding.model.vocabulary import RDF, RDFS, SKOS


def test_each_role_is_read_and_names_only_terms_that_exist():
    read = set(re.findall(r'_role\("(\w+)"\)', Path(known.__file__).read_text()))
    assert {role for v in known.VOCABULARIES.values() for role in v.roles} == read
    for v in known.VOCABULARIES.values():
        names = [*sum(v.roles.values(), ()), *v.symmetric, *v.inverses, *v.inverses.values()]
        assert [iri for iri in v.iris(*names) if known.is_defined(iri) is False] == []


def test_only_a_closed_vocabulary_can_lack_a_term():
    asked = (
        SKOS + "prefLabel",
        SKOS + "preflabel",
        RDF + "_12",
        RDFS + "_12",
        "http://schema.org/x",
        "urn:x",
    )
    assert list(map(known.is_defined, asked)) == [True, False, True, False, None, None]


def test_the_predicates_of_a_property_on_any_wikibase():
    found = known.wikibase_predicate("https://wiki.example/prop/statement/value/P7")
    assert (found.form, found.entity) == ("statementValue", "https://wiki.example/entity/P7")
    assert found.as_form("claim") == "https://wiki.example/prop/P7"
    assert known.wikibase_predicate("https://wiki.example/entity/P7") is None


def test_languages_fall_back_in_order():
    tags = ["de-CH", "de", "de-AT", "fr", "mul", "", "en", "sv"]
    assert sorted(set(tags), key=Languages.parse("de_CH, fr").rank) == tags
    with pytest.raises(BadInput, match="not a language tag"):
        Languages.parse('de")')
