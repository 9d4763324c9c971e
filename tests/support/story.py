"""Fixed model turns about the demo, and a session in which a script played them."""

from pathlib import Path

from tests.support.model import turn

RECORDING = Path(__file__).with_suffix(".jsonl")
QUESTION = "Which ships has Ilse Varrowick led a voyage on?"
BACKWARDS = "SELECT ?v { staff:p2e7e\n  sea:chiefScientist ?v }"
FINAL = "SELECT DISTINCT ?ship {\n  ?v sea:vessel ?ship ;\n  sea:chiefScientist staff:p2e7e\n} ORDER BY ?ship"


def turns():
    return [
        turn("lookup_class_instances", {"class_iri": "org:Person", "exact_term": "Ilse Varrowick"}),
        turn("search_all_properties", {"search_term": "chief"}),
        turn("execute_query", {"query": BACKWARDS}),
        turn(
            "explore_property_usage",
            {"property_iri": "sea:chiefScientist"},
            reasoning="No rows. The link may point the other way.",
        ),
        turn("answer", {"sparql": FINAL, "answer": "These are the ships of her voyages."}),
    ]
