"""A first query about a term, for an editor that is still empty."""

from grounding.prefixes import Prefixes
from grounding.schema.model import Summary
from grounding.sparql.prologue import with_declarations
from grounding.terms import Term


def starter_query(term: Term, summary: Summary, prefixes: Prefixes) -> str:
    written = prefixes.write(term)
    if not term.is_iri:
        pattern = f"?subject ?property {written}"
    elif summary.class_named(term.value):
        pattern = f"?instance a {written}"
    elif any(entry.iri == term.value for entry in summary.properties):
        pattern = f"?subject {written} ?value"
    else:
        pattern = f"{written} ?property ?value"
    return with_declarations(f"SELECT * WHERE {{\n  {pattern} .\n}}\nLIMIT 100", prefixes)
