"""How many of the gold queries' IRIs the brief names: `python -m benchmarks.brief DATA`."""

import argparse
import asyncio
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.questions import Question, benchmarks_in
from benchmarks.timing import report
from triplescope.agent.evaluation.questions import read
from triplescope.grounding.connect import connect, summarise
from triplescope.grounding.context.brief import brief_for
from triplescope.grounding.graph import Graph
from triplescope.grounding.lookup import occurs
from triplescope.grounding.model.spec import spec_for
from triplescope.grounding.model.vocabulary import RDF_TYPE, XSD
from triplescope.grounding.search.embedding import OFF, ranker_from
from triplescope.grounding.sparql.parser import parse
from triplescope.grounding.sparql.tree import Node
from triplescope.grounding.sparql.writer import with_declarations


def named_in(sparql: str) -> list[Node]:
    query = parse(sparql).query
    return [node for node in dict.fromkeys(query.walk()) if node.iri and node.name != "a"] if query else []


def graphs_in(data: Path, only: list[str]) -> Iterator[tuple[str, Path, list[Question]]]:
    found = list(benchmarks_in(data))
    for file in data.glob("real/building/questions.csv"):
        listed = [Question(q.text, q.sparql) for q in read(file).questions]
        found.append(("BuildingQA", file.with_name("graph.ttl"), listed))
    return (entry for entry in found if not only or entry[1].parent.name in only)


async def measure(arguments: argparse.Namespace) -> bool:
    named: defaultdict[str, list[bool]] = defaultdict(list)
    longest = 0
    with tempfile.TemporaryDirectory() as cache:
        meaning = ranker_from(arguments.embeddings, Path(cache), waits=True)
        for benchmark, file, questions in graphs_in(arguments.data, arguments.only):
            source = connect([spec_for(str(file))], cache=Path(cache))
            graph = Graph(source, await summarise(source), meaning)
            for question, written in questions:
                sparql = with_declarations(written, graph.prefixes)
                brief = await brief_for(graph, question)
                await source.run(brief.starter)
                longest = max(longest, len(brief.text))
                gold = {node.iri for node in named_in(sparql) if not node.iri.startswith(XSD)} - {RDF_TYPE}
                for term in sorted(gold):
                    # A few gold queries name what their graph does not have.
                    if term in brief.iris or await occurs(graph, term):
                        named[benchmark].append(term in brief.iris)
                        if arguments.verbose and term not in brief.iris:
                            print(f"{term} is not named for: {question}")
            await source.close()
    print(f"the longest brief: {longest:,} characters")
    met = [
        report(f"{name}: of {len(found):,} IRIs, named", 100 * sum(found) / len(found), at_least=97, unit="%")
        for name, found in named.items()
    ]
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ck25/, spider4sparql/ and real/building/")
    parser.add_argument("--only", metavar="FOLDER", nargs="+", default=[], help="such as ck25 or building")
    parser.add_argument("--embeddings", metavar="FOLDER", default=OFF)
    parser.add_argument("--verbose", action="store_true", help="print each miss")
    return not asyncio.run(measure(parser.parse_args()))


if __name__ == "__main__":
    sys.exit(main())
