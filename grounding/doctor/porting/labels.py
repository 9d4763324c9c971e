"""Wikibase's label service as OPTIONAL patterns. It follows Wikimedia's LabelService.java."""

import re
from typing import NamedTuple

from triplescope.grounding.doctor.porting.draft import (
    Draft,
    NoRewrite,
    Port,
    first_reader,
    parameters_of,
    triples_of,
)
from triplescope.grounding.model.terms import quoted
from triplescope.grounding.model.vocabularies import WIKIBASE
from triplescope.grounding.model.vocabulary import RDFS, SCHEMA, SKOS
from triplescope.grounding.sparql.tree import Edit, Node, Select, certainly_bound, in_scope

LABEL_SERVICE = WIKIBASE + "label"
_LABEL, _DESCRIPTION = RDFS + "label", SCHEMA + "description"
_SUFFIXES = {"AltLabel": SKOS + "altLabel", "Label": _LABEL, "Description": _DESCRIPTION}
_NOTHING = "<urn:unbound>"


class Request(NamedTuple):
    """One variable that the service is to fill."""

    subject: str
    """A variable with its question mark, or an IRI as written."""
    predicate: str
    target: str


def implied_labels(select: Select) -> set[str]:
    """The variables, such as ?itemLabel, that a label service fills if the query selects them."""
    services = (node for node in select.walk(skip=["query", "SERVICE"]) if node.op == "SERVICE")
    if not any(node.args[0].iri == LABEL_SERVICE and not node.variables() for node in services):
        return set()
    return {name + suffix for name in in_scope(select.where) for suffix in _SUFFIXES}


def port_labels(draft: Draft, service: Node) -> Port:
    group = draft.parent(service)
    # OPTIONAL { SERVICE … } and { SERVICE … } act on the rows outside them.
    while len(group.args) == 1 and draft.parent(group).op in ("OPTIONAL", "group"):
        service = group if draft.parent(group).op == "group" else draft.parent(group)
        group = draft.parent(service)
    clause = next(node for node in service.walk() if node.op == "SERVICE")
    others = Node("group", group.start, group.end, [each for each in group.args if each is not service])
    languages, requests = _languages(clause), _requests(draft, clause, others)
    subjects = [request.subject[1:] for request in requests if request.subject.startswith("?")]
    before = first_reader(group, subjects, [request.target for request in requests], service)
    earlier = [
        each for each in others.args if each.op != "FILTER" and (not before or each.start < before.start)
    ]
    writer = _Writer(draft, earlier, languages)
    for request in requests:
        writer.add(request)
    edits = [
        *writer.renamings,
        *draft.moving(service, group, writer.lines, before),
        *draft.without_star(clause),
    ]
    advice = f"An OPTIONAL pattern for each language ({', '.join(languages) or 'none'}) gives the same names."
    return Port("SERVICE wikibase:label", clause.start, advice, edits, is_boilerplate=True)


def _languages(service: Node) -> list[str]:
    """[AUTO_LANGUAGE] is filled in by Wikidata's web page. The service itself passes over it."""
    given = parameters_of(service).get("language", [])
    if not given or any(node.op != "literal" for node in given):
        raise NoRewrite('It needs its languages, as in: bd:serviceParam wikibase:language "en,mul".')
    tags = (tag.strip() for node in given if node.term for tag in node.term.value.split(","))
    return list(dict.fromkeys(tag for tag in tags if tag and tag != "[AUTO_LANGUAGE]"))


def _requests(draft: Draft, service: Node, others: Node) -> list[Request]:
    select, requests = draft.select_around(service), []
    for triple in triples_of(service):
        subject, predicate, target = triple.args
        if not predicate.iri or target.op != "var":
            raise NoRewrite(
                "Each of its patterns needs a property and a variable, as in ?x rdfs:label ?name."
            )
        name = f"?{subject.name}" if subject.op == "var" else draft.source(subject)
        requests.append(Request(name, predicate.iri, target.name))
    for part in () if requests else select.projection:
        suffix = next((suffix for suffix in _SUFFIXES if part.op == "var" and part.name.endswith(suffix)), "")
        if suffix:
            requests.append(Request(f"?{part.name.removesuffix(suffix)}", _SUFFIXES[suffix], part.name))
    here, anywhere = in_scope(others), in_scope(select.where)
    usable = []
    for request in requests:
        name = request.subject.removeprefix("?")
        if name == request.subject or name in here:
            usable.append(request)
        elif name in anywhere and name not in in_scope(service):
            raise NoRewrite(
                f"{request.subject} is bound outside its braces. Move it to the end of the query."
            )
    return [request for request in usable if request.target not in certainly_bound(others)]


class _Writer:
    def __init__(self, draft: Draft, earlier: list[Node], languages: list[str]) -> None:
        self._draft, self._earlier, self._languages = draft, earlier, languages
        self._rows = Node("group", 0, 0, earlier)
        self._guards: dict[str, str] = {}
        self.lines: list[str] = []
        self.renamings: list[Edit] = []

    def add(self, request: Request) -> None:
        draft, subject = self._draft, self._guarded(request.subject)
        choices = []
        if request.target in in_scope(self._rows):  # The service keeps a value that the row has.
            choices.append(given := draft.variable(f"{request.target}_given"))
            mentions = (n for n in self._rows.walk() if n.op == "var" and n.name == request.target)
            self.renamings += (Edit(node.start, node.end, given) for node in mentions)
        for tag in self._languages:
            text = draft.variable(f"{request.target}_{tag}")
            if request.predicate in (_LABEL, _DESCRIPTION):
                self.lines.append(f"OPTIONAL {{ {self._lookup(subject, request, text, tag)} }}")
                choices.append(text)
            else:
                self.lines.append(f"OPTIONAL {{ {self._joined(subject, request, text, tag)} }}")
                choices.append(f"STRLANG({text}, {quoted(tag)})")
        if request.predicate == _LABEL:  # What has no label is called by its identifier.
            namespace = re.sub(r"[][()?*+$]", r"\\\g<0>", draft.prefixes.namespaces["wd"])
            choices.append(f'REPLACE(STR({request.subject}), {quoted("^" + namespace)}, "")')
        if choices:
            self.lines.append(f"BIND(COALESCE({', '.join(choices)}) AS ?{request.target})")

    def _guarded(self, subject: str) -> str:
        """A variable that is always bound, as an unbound one would match every label in the graph."""
        if not subject.startswith("?") or subject[1:] in certainly_bound(self._rows):
            return subject
        if subject not in self._guards:
            self._guards[subject] = self._draft.variable(f"{subject[1:]}_or_none")
            self.lines.append(f"BIND(COALESCE({subject}, {_NOTHING}) AS {self._guards[subject]})")
        return self._guards[subject]

    def _lookup(self, subject: str, request: Request, text: str, tag: str) -> str:
        return f"{subject} {self._draft.write(request.predicate)} {text} FILTER(LANG({text}) = {quoted(tag)})"

    def _joined(self, subject: str, request: Request, text: str, tag: str) -> str:
        """Several values in one text. The query's patterns are repeated, or all items would be grouped."""
        each = self._draft.variable(f"{request.target}_each")
        joined = f'(GROUP_CONCAT(STR({each}); SEPARATOR=", ") AS {text})'
        lookup = self._lookup(subject, request, each, tag)
        if not subject.startswith("?"):
            return f"SELECT {joined} {{ {lookup} }} HAVING(COUNT({each}) > 0)"
        statements = {element.start: element for element in self._earlier}.values()
        patterns = "\n    ".join(
            self._draft.text[element.start : element.end] + " ." for element in statements
        )
        key = (
            subject
            if subject == request.subject
            else f"(COALESCE({request.subject}, {_NOTHING}) AS {subject})"
        )
        return (
            f"SELECT {subject} {joined} {{\n    {{ SELECT DISTINCT {key} {{ {patterns} }} }}\n"
            f"    {lookup} }} GROUP BY {subject}"
        )
