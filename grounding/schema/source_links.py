"""The links between sources, in words and as queries."""

from grounding.prefixes import Prefixes
from grounding.schema.model import SourceLink
from grounding.sparql.writing import QueryWriter

MEANINGS = {
    "reference": "its values are described there",
    "same subject": "its instances are described there too",
    "same object": "both point to the same IRIs",
    "identifier": "both have the same identifiers",
}


def sign_of(link: SourceLink) -> str:
    return "→" if link.kind == "reference" else "="


def share_of(link: SourceLink) -> str:
    return f"{link.matched} of {link.tried}{'' if link.basis == 'exact' else ' sampled'}"


def in_words(link: SourceLink, prefixes: Prefixes) -> str:
    there = f"{link.target} {prefixes.shorten(link.target_term)}".strip()
    return (
        f"{link.source} {prefixes.shorten(link.term)} {sign_of(link)} {there}: "
        f"{MEANINGS[link.kind]} ({share_of(link)}), such as {prefixes.write(link.example)}"
    )


def join_query(link: SourceLink, writer: QueryWriter) -> str:
    if link.kind == "same subject":
        lines = [f"?thing {writer.is_a} {writer.iri(link.term)} .", "?thing ?property ?value ."]
    elif link.kind != "reference":
        lines = [
            f"?here {writer.iri(link.term)} ?shared .",
            f"?there {writer.iri(link.target_term)} ?shared .",
        ]
    else:
        there = f"{writer.is_a} {writer.iri(link.target_term)}" if link.target_term else "?property ?value"
        lines = [f"?here {writer.iri(link.term)} ?there .", f"?there {there} ."]
    return writer.select("*", lines, limit=100)
