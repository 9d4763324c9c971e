"""The files that the docs' commands name, made up around a small library."""

import json
import subprocess

import pyoxigraph

BOOKS = "SELECT ?book { ?book a <http://e.example/Book> }"
QUESTION = "Which books are there?"
GRAPH = """@prefix ex: <http://e.example/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
ex:up a ex:Book ; rdfs:label "Up " ; ex:author ex:ann ; ex:year 1999 .
ex:down a ex:Book ; rdfs:label "Down" ; ex:author ex:ann ; ex:year 2004 .
ex:ann a ex:Author ; rdfs:label "Ann Lee" .
"""
_TEXTS = {
    "questions.csv": f"id,question,query\n1,{QUESTION},{BOOKS}\n",
    "endpoints.csv": "database,endpoint_url\nbooks,https://books.example/sparql\n",
    "empty.rq": BOOKS.replace("Book>", "Bok>"),
    "context.json": '{"@context": {}}',
    ".ttl": GRAPH,
    ".rq": BOOKS,
    ".jsonl": json.dumps({"id": 1, "sparql": BOOKS}),
    ".rdf": pyoxigraph.serialize(
        pyoxigraph.parse(GRAPH, pyoxigraph.RdfFormat.TURTLE), format=pyoxigraph.RdfFormat.RDF_XML
    ).decode(),
}


def provide(path):
    """Writes the file, unless it exists or is of a kind that only a command makes."""
    text = _TEXTS.get(path.name, _TEXTS.get(path.suffix))
    if text and not path.exists():
        path.write_text(text, encoding="utf-8")


def commit_a_few_times():
    """Gives the current folder a history, for the commands that name a revision."""
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@e.example"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "add", "*.ttl"], check=True)
    for _ in range(4):
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "A version"], check=True)
