"""Queries drawn from a graph's own data, for graphs that come with no questions."""

from collections.abc import AsyncIterator
from random import Random

from triplescope.grounding.graph import Graph
from triplescope.grounding.model.terms import Term, is_well_formed
from triplescope.grounding.model.vocabularies import INVERSES, WIKIBASE
from triplescope.grounding.model.vocabulary import OWL, RDF, RDF_TYPE, SKOS, XSD
from triplescope.grounding.sparql.writer import with_declarations

_MOST_ROWS = 2_000


class QuerySampler:
    def __init__(self, graph: Graph, chance: Random) -> None:
        self._graph, self._chance = graph, chance
        self._uses = [
            (entry.iri, use.iri)
            for entry in graph.summary.classes
            if entry.count <= _MOST_ROWS
            for use in entry.properties or ()
            if use.iri != RDF_TYPE
        ]

    def _write(self, term: Term | str) -> str:
        return self._graph.prefixes.write(Term("uri", term) if isinstance(term, str) else term)

    def _query(self, columns: str, *lines: str, ending: str = "") -> str:
        body = "".join(f"  {line}\n" for line in lines)
        return with_declarations(f"SELECT {columns} WHERE {{\n{body}}}{ending}", self._graph.prefixes)

    async def _some(self, columns: str, pattern: str) -> list[tuple[Term, ...]]:
        result = await self._graph.source.run(f"SELECT DISTINCT {columns} {{ {pattern} }} LIMIT 20000")
        rows = sorted((row for row in result.rows if all(t.kind != "bnode" for t in row)), key=repr)
        return self._chance.sample(rows, min(len(rows), 50))

    async def _facts(self, count: int) -> AsyncIterator[tuple[str, str, str, Term, Term]]:
        """A pattern for some of a class's instances, the class and property, and a subject and value."""
        for kind, link in self._chance.sample(self._uses, len(self._uses)):
            found = await self._some("?s ?v", f"?s a <{kind}> ; <{link}> ?v FILTER(STRLEN(STR(?v)) < 120)")
            if found and (count := count - 1) >= 0:
                yield f"?item a {self._write(kind)} .", kind, link, *found[0]
            if count <= 0:
                return

    async def sound(self, count: int) -> AsyncIterator[str]:
        async for member, _, link, subject, value in self._facts(count):
            has, written = f"?item {self._write(link)} ?value .", self._write(value)
            options = [
                self._query("?item", member, f"?item {self._write(link)} {written} ."),
                self._query("?value", f"{self._write(subject)} {self._write(link)} ?value ."),
                self._query(
                    "?value (COUNT(?item) AS ?total)",
                    member,
                    has,
                    ending="\nGROUP BY ?value ORDER BY DESC(?total)",
                ),
            ]
            if value.is_number or value.datatype in (XSD + "date", XSD + "dateTime"):
                options[1:2] = [self._query("?item ?value", member, has, f"FILTER(?value >= {written})")] * 3
            elif not value.is_iri:
                options.append(self._query("?item", member, has, f"FILTER(?value = {written})"))
            elif onward := await self._some("?p", f"<{value.value}> ?p ?o FILTER(isLiteral(?o))"):
                step = f"?value {self._write(onward[0][0])} ?detail ."
                options += [self._query("?item ?detail", member, has, step)] * 2
            yield self._chance.choice(options)

    async def rightly_empty(self, count: int) -> AsyncIterator[tuple[str, str]]:
        """Fair questions, each with its kind. The caller keeps those whose answer is nothing."""
        async for member, kind, link, subject, value in self._facts(count):
            written, has = self._write(link), f"?item {self._write(link)} ?value ."
            for (other,) in (await self._some("?s", f"?s a <{kind}> MINUS {{ ?s <{link}> [] }}"))[:1]:
                yield (
                    "one that lacks a link",
                    self._query("?value", f"{self._write(other)} {written} ?value ."),
                )
            others = f"?s a <{kind}> ; <{link}> ?v FILTER(isIRI(?v))"
            others += f" FILTER NOT EXISTS {{ <{subject.value}> <{link}> ?v }}"
            for (other,) in (await self._some("?v", others))[:1]:
                fact = f"{self._write(subject)} {written} {self._write(other)} ."
                yield "a false fact", self._query("*", fact)
            yield (
                "none is without it",
                self._query("?item", member, f"FILTER NOT EXISTS {{ ?item {written} [] }}"),
            )
            if value.is_number and is_well_formed(value):
                yield "out of range", self._query("?item", member, has, "FILTER(?value > 1e30)")
            elif value.kind == "literal" and not value.datatype:
                absent = self._write(Term("literal", value.value + " II", language=value.language))
                yield "an absent value", self._query("?item", member, f"?item {written} {absent} .")
            elif value.is_iri and value.value[-3:].isdecimal():
                absent = self._write(value.value[:-3] + value.value[:-4:-1] + self._chance.choice(["", "7"]))
                yield "an absent identifier", self._query("?item", f"?item {written} {absent} .")
        used = {entry.iri for entry in self._graph.summary.properties}
        kinds = [RDF + "Property", *(f"{OWL}{k}Property" for k in ("Object", "Datatype", "Annotation"))]
        declared = await self._some("?p", f"VALUES ?k {{ <{'> <'.join(kinds)}> }} ?p a ?k")
        for (link,) in [row for row in declared if row[0].value not in used][:count]:
            yield "a declared property", self._query("*", f"?item {self._write(link)} ?value .")
        parents = {parent for entry in self._graph.summary.empty_classes for parent in entry.parents}
        parents |= {parent for entry in self._graph.summary.classes for parent in entry.parents}
        leaves = [entry.iri for entry in self._graph.summary.empty_classes if entry.iri not in parents]
        for kind in self._chance.sample(leaves, min(len(leaves), count)):
            yield "a declared class", self._query("?item", f"?item a {self._write(kind)} .")
        for name in ("hiddenLabel", "historyNote", "closeMatch", "notation", "narrowMatch"):
            if any(iri.startswith(SKOS) for iri in used) and INVERSES.get(SKOS + name) not in used:
                yield "a standard property", self._query("*", f"?item {self._write(SKOS + name)} ?value .")
        for number in range(count * 2 if WIKIBASE + "rank" in used else 0):
            absent = self._write(f"http://www.wikidata.org/prop/direct/P{100 + 7 * number}")
            yield "an absent identifier", self._query("*", f"?item {absent} ?value .")
