"""The pairs that a curator called the same, as Turtle."""

from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.curation.model import Duplicates
from triplescope.grounding.model.terms import iri, to_ntriples
from triplescope.grounding.model.vocabulary import OWL, SKOS

LINKS = ("owl:sameAs", "skos:exactMatch")


def as_turtle(report: Duplicates) -> str:
    """Unless the report names a link, concepts are exact matches: owl:sameAs would merge their labels."""
    lines = []
    for pair in (pair for pair in report.pairs if pair.verdict == "same"):
        link = report.link or ("skos:exactMatch" if pair.are_concepts else "owl:sameAs")
        lines.append(f"{to_ntriples(iri(pair.right))} {link} {to_ntriples(iri(pair.left))} .\n")
    prefixes = f"@prefix owl: <{OWL}> .\n@prefix skos: <{SKOS}> .\n"
    return f"# Duplicates that were reviewed in Triplescope.\n{prefixes}\n{''.join(sorted(lines))}"


def checked_link(link: str) -> str:
    if link not in ("", *LINKS):
        raise BadInput(f"The link must be {' or '.join(LINKS)}.")
    return link
