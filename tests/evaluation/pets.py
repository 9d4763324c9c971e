"""A small graph, questions on it, and a model server that plays fixed turns for each question."""

import csv
import json

from tests.support.http import Response, Server
from tests.support.model import JSON, refusal, turn

GRAPH = """
:ann a :Person ; rdfs:label "Ann" ; :age 41 ; :owns :rex, :tom .
:bob a :Person ; rdfs:label "Bob" ; :age 29 ; :owns :kit .
:cy a :Person ; rdfs:label "Cy" ; :age 35 .
:rex a :Dog ; rdfs:label "Rex" . :tom a :Cat ; rdfs:label "Tom" . :kit a :Cat ; rdfs:label "Kit" .
"""
CATS, OLDEST, OWNS = "Which cats are there?", "Who is oldest?", "Does Cy own a pet?"
GOLD = {
    CATS: "SELECT ?cat { ?cat a :Cat } ORDER BY ?cat",
    OLDEST: "SELECT ?who { ?who :age ?age } ORDER BY DESC(?age) LIMIT 1",
    OWNS: "ASK { :cy :owns ?pet }",
}
PETS = "SELECT ?pet { ?owner :owns ?pet } ORDER BY ?pet"


def answer(sparql, words="Here."):
    return turn("answer", {"sparql": sparql, "answer": words})


def perfect(question, step, chat):
    return answer(GOLD[question])


def mixed(question, step, chat):
    """Too many rows for the first question, the right one for the second, and no answer to the third."""
    return {
        CATS: [
            turn("search_all_classes", {"search_term": "cat"}),
            turn("execute_query", {"query": "SELECT ?x { ?x a :Cat"}),
            answer(PETS, "These pets."),
        ],
        OLDEST: [answer(GOLD[OLDEST], "Ann.")],
        OWNS: [turn("cancel", {"reason": "No idea."})],
    }[question][step]


class Player(Server):
    """`play` gets the question, the number of the turn, and the request. Runs may overlap."""

    def __init__(self, play):
        self.play, self.chats = play, []
        super().__init__(self._respond)
        self.url += "/v1"

    def _respond(self, request):
        if request.path.endswith("/models"):
            return Response(json.dumps({"data": [{"id": "scripted"}]}), headers=JSON)
        self.chats.append(chat := json.loads(request.body))
        opening = chat["messages"][1]["content"]
        question = next((text for text in GOLD if text in opening), opening)
        step = sum(message["role"] == "assistant" for message in chat["messages"])
        return self.play(question, step, chat) or refusal(500, "the script has ended")


def write_questions(path, gold=GOLD):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("question", "query"), *gold.items()])
    return path


def write_predictions(path, queries):
    path.write_text(
        "".join(json.dumps({"id": name, "sparql": text}) + "\n" for name, text in queries.items())
    )
    return path
