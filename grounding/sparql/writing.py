"""Writing queries that a person will read and go on with."""

from collections.abc import Iterable

from grounding.prefixes import Prefixes
from grounding.schema.model import ClassSummary, Summary
from grounding.sparql.prologue import with_declarations
from grounding.terms import Term, iri
from grounding.vocabulary import RDF_TYPE


class QueryWriter:
    def __init__(self, summary: Summary, prefixes: Prefixes) -> None:
        self.prefixes = prefixes
        self.summary = summary
        paths = list(map(self.predicate, summary.typing))
        self.is_a = paths[0] if len(paths) == 1 else f"({'|'.join(paths)})"

    def iri(self, value: str) -> str:
        return self.prefixes.write(iri(value))

    def predicate(self, value: str) -> str:
        return "a" if value == RDF_TYPE else self.iri(value)

    def select(self, columns: str, lines: Iterable[str], limit: int | None = None) -> str:
        body = "".join(f"  {line}\n" for line in lines)
        text = f"SELECT {'' if columns == '*' else 'DISTINCT '}{columns} WHERE {{\n{body}}}"
        return with_declarations(text + (f"\nLIMIT {limit}" if limit else ""), self.prefixes)

    def membership(self, variable: str, entry: ClassSummary) -> list[str]:
        """The lines that bind `variable` to a class's instances, or to the nodes of an untyped group."""
        if entry.iri:
            return [f"{variable} {self.is_a} {self.iri(entry.iri)} ."]
        untyped = f"FILTER NOT EXISTS {{ {variable} {self.is_a} ?class }}"
        own = [self.iri(use.iri) for use in entry.properties or ()]
        if not entry.is_uniform or not own:
            return [f"{variable} ?property [] .", untyped]
        others = f"FILTER NOT EXISTS {{ {variable} ?extra [] FILTER(?extra NOT IN ({', '.join(own)})) }}"
        return [*(f"{variable} {name} [] ." for name in own), untyped, others]

    def starter(self, term: Term) -> str:
        """A first query about a term, for an editor that is still empty."""
        written = self.prefixes.write(term)
        if not term.is_iri:
            pattern = f"?subject ?property {written}"
        elif self.summary.class_named(term.value):
            pattern = f"?instance {self.is_a} {written}"
        elif any(entry.iri == term.value for entry in self.summary.properties):
            pattern = f"?subject {written} ?value"
        else:
            pattern = f"{written} ?property ?value"
        return self.select("*", [f"{pattern} ."], limit=100)
