"""Scores pairs of SPARQL JSON results with the published tools, in the Python that has them."""

import importlib.util
import json
import sys
import time
from unittest.mock import MagicMock

# GRASP's package imports its models and indices; the metric needs none of them.
(folder,) = importlib.util.find_spec("grasp").submodule_search_locations
for name, path in (("grasp", folder), ("grasp.sparql", f"{folder}/sparql"), ("grasp.utils", "")):
    sys.modules[name] = MagicMock(__path__=[path], __spec__=None)

from grasp.sparql.metrics import f1_score  # noqa: E402
from grasp.sparql.types import AskResult, SelectResult  # noqa: E402
from text2sparql_client.utils.evaluation_metrics import DBpediaDict2PytrecDict, Evaluation  # noqa: E402

for line in sys.stdin:
    pair = json.loads(line)
    parsed = [
        AskResult(side["boolean"]) if "boolean" in side else SelectResult.from_json(side) for side in pair
    ]
    started = time.perf_counter()
    row_f1 = f1_score(*parsed)
    seconds = time.perf_counter() - started
    sets = Evaluation("", {"set_F", "ndcg"}).evaluate(*map(DBpediaDict2PytrecDict("q").tranform, pair))["q"]
    print(json.dumps({"row_f1": row_f1, "set_f1": sets["set_F"], "ndcg": sets["ndcg"], "seconds": seconds}))
