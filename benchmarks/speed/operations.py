"""Each operation on a graph, as each interface offers it, and the trials that time it cold and warm."""

import shutil
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from benchmarks.speed.doors import Argv, Failed, Keys, Server, User
from benchmarks.speed.meter import Cost
from benchmarks.speed.samples import FILES, Sample
from benchmarks.terminal import LAST_LINE

Costs = dict[str, Cost]
"""By the state of the cache, such as cold or warm."""
PARSE = "parse"
NOTHING = "ASK {}"
_TO_SEARCH, _TO_SCHEMA, _TO_QUERY = "\x0f3", "\x0f2", "\x0f4"
_CLEAR_LINE, _SELECT_ALL, _ESCAPE = "\x05\x15", "\x1b[18~", "\x1b"
_PARSE = "import sys, pyoxigraph\nfor quad in pyoxigraph.parse(path=sys.argv[1]): pass"
_QUERY = """
import sys, time, pyoxigraph
store = pyoxigraph.Store()
store.bulk_load(path=sys.argv[1])
for query in sys.argv[2:]:
    started = time.process_time()
    store.query(query).serialize(format=pyoxigraph.QueryResultsFormat.JSON)
    print(time.process_time() - started)
"""


class Trial(NamedTuple):
    work: str
    door: str
    run: Callable[[User], Costs]
    floor: str = ""
    """What even a warm run must do: PARSE, or a query. A cold run must always parse."""


class Operation(NamedTuple):
    name: str
    floor: str
    command: Argv
    python: str = ""
    tool: tuple[str, dict[str, object]] | None = None
    keys: Sequence[Keys] = ()
    """A warm run times only the last."""


def pasted(text: object) -> str:
    return f"\x1b[200~{text}\x1b[201~"


def operations(sample: Sample) -> list[Operation]:
    source, name, node = ("-s", sample.graph), sample.names[0], sample.node
    kind, column = sample.class_iri, f"<{sample.property_iri}>"
    groups = f"SELECT ?v (COUNT(*) AS ?n) {{ ?s a <{kind}> ; {column} ?v }} GROUP BY ?v ORDER BY DESC(?n)"
    links = f"SELECT ?p (COUNT(*) AS ?n) {{ {{ <{node}> ?p ?o }} UNION {{ ?s ?p <{node}> }} }} GROUP BY ?p"
    page, misspelt = f"SELECT * {{ ?s a <{kind}> ; ?p ?o }} LIMIT 1000", f"SELECT * {{ ?s a <{kind}x> }}"
    (faulty := sample.folder / "faulty.rq").write_text(misspelt)

    def search_for(text: str) -> list[Keys]:
        return [Keys(_TO_SEARCH + _CLEAR_LINE), Keys(pasted(text), "searched")]

    def run(query: str, event: str) -> list[Keys]:
        return [Keys(_TO_QUERY), Keys(_SELECT_ALL), Keys(pasted(query)), Keys("\n", event)]

    def report(key: str, answer: object) -> list[Keys]:
        return [Keys(_TO_SCHEMA), Keys(key), Keys(_CLEAR_LINE + pasted(answer)), Keys("\r", "report_made")]

    table = [*search_for(kind), Keys(_ESCAPE), Keys("I", "table_shown")]
    return [
        Operation(
            "schema", NOTHING, ["schema", *source], "schema()", ("get_void_descriptions", {}), [Keys("")]
        ),
        Operation(
            "search",
            NOTHING,
            ["search", name, *source],
            f"search({name!r})",
            ("lookup_class_instances", {"class_iri": kind, "fallback_term": name}),
            search_for(name),
        ),
        Operation(
            "paths",
            links,
            ["paths", node, *source],
            tool=("explore_entity_relations", {"entity": node}),
            keys=[*search_for(node), Keys("\r", "node_opened")],
        ),
        Operation(
            "routes",
            NOTHING,
            ["paths", node, kind, *source],
            tool=("find_routes", {"start": node, "end": kind}),
        ),
        Operation(
            "instances",
            page,
            ["instances", kind, "--limit", "50", *source],
            f"instances({kind!r}, limit=50)",
            ("instances", {"class_iri": kind}),
            table,
        ),
        Operation(
            "facet",
            groups,
            ["instances", kind, "--by", column, *source],
            f"instances({kind!r}, by=[{column!r}])",
            ("instances", {"class_iri": kind, "by": [column]}),
            [*table, Keys("f", text="Filter by")],
        ),
        Operation(
            "query",
            groups,
            ["query", "-q", groups, *source],
            f"query({groups!r})",
            ("execute_query", {"query": groups}),
            run(groups, "query_finished"),
        ),
        Operation(
            "doctor",
            NOTHING,
            ["doctor", faulty, *source],
            f"diagnose({misspelt!r})",
            ("execute_query", {"query": misspelt}),
            run(misspelt, "query_diagnosed"),
        ),
        Operation("ground", NOTHING, ["ground", name, *source], tool=("ground", {"question": name})),
        Operation(
            "audit",
            PARSE,
            ["audit", *source],
            "audit()",
            ("audit", {}),
            [Keys(_TO_SCHEMA), Keys("u", "report_made")],
        ),
        Operation(
            "validate",
            PARSE,
            ["validate", "--shapes", sample.shapes, *source],
            f"validate({str(sample.shapes)!r})",
            ("validate", {"shapes": "shapes"}),
            report("U", sample.shapes),
        ),
        Operation(
            "compare",
            PARSE,
            ["compare", sample.old, sample.graph],
            f"compare({str(sample.old)!r})",
            ("compare", {"old": "old"}),
            report("Y", sample.old),
        ),
        Operation("card make", PARSE, ["card", "make", "--fresh", *source]),
        Operation("links", PARSE, ["links", "-s", sample.old, *source]),
    ]


def trials(sample: Sample) -> Iterator[Trial]:
    for operation in operations(sample):
        for door, time_it, offered in (
            ("command", _as_command, operation.command),
            ("python", _from_python, operation.python),
            ("mcp", _over_mcp, operation.tool),
            ("app", _in_app, operation.keys),
        ):
            if offered:
                yield Trial(operation.name, door, partial(time_it, sample, operation), operation.floor)
    yield Trial("first visit", "command", partial(_first_visit, sample))
    yield Trial("card verify", "command", partial(_verify_card, sample), PARSE)
    yield Trial("loaded audit", "command", partial(_audit_loaded, sample), PARSE)
    yield Trial("edited audit", "command", partial(_audit_edited, sample), PARSE)
    yield Trial("search key", "python", partial(_search_keys, sample))
    yield Trial("search key", "app", partial(_search_keys_in_app, sample))


def _as_command(sample: Sample, operation: Operation, user: User) -> Costs:
    return {state: user.command(*operation.command) for state in ("cold", "warm")}


def _twice(server: Server, call: Callable[[], object]) -> Costs:
    call()
    cold = server.meter.lap()
    server.meter.wait_until_idle()
    call()
    return {"cold": cold, "warm": server.meter.lap()}


def _from_python(sample: Sample, operation: Operation, user: User) -> Costs:
    with user.python(sample.graph) as server:
        return _twice(server, lambda: server.ask(f"workspace.{operation.python}"))


def _over_mcp(sample: Sample, operation: Operation, user: User) -> Costs:
    name, arguments = operation.tool
    for entry in {"shapes", "old"} & arguments.keys():  # A tool reads only what the catalog names.
        user.command("sources", "add", getattr(sample, entry), "--name", entry)
    with user.mcp(sample.graph) as server:
        return _twice(server, lambda: server.request("tools/call", name=name, arguments=arguments))


def _in_app(sample: Sample, operation: Operation, user: User) -> Costs:
    with user.app(sample.graph) as app:
        app.terminal.wait_for(LAST_LINE)
        app.wait_for_event("schema_read")
        for keys in operation.keys:
            app.press(keys)
        costs = {"cold": app.meter.lap()}
        if operation.keys[-1].typed:
            # The same table is not recorded twice, so each step is over when the app is idle.
            for keys in (Keys(_ESCAPE), Keys(_ESCAPE), *operation.keys):
                app.press(Keys(keys.typed))
                costs["warm"] = app.wait_until_idle()
    return costs


def _first_visit(sample: Sample, user: User) -> Costs:
    costs = [user.command(*operation.command) for operation in operations(sample)[:3]]
    return {"cold": Cost(sum(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))}


def _verify_card(sample: Sample, user: User) -> Costs:
    user.command("card", "make", "-s", sample.graph)
    return {"warm": user.command("card", "verify", "-s", sample.graph)}


def _audit_loaded(sample: Sample, user: User) -> Costs:
    """The first audit of a graph whose schema has been read and which has been queried."""
    user.command("schema", "--format", "void", "-s", sample.graph)
    user.command("query", "-q", "ASK { ?s ?p ?o }", "-s", sample.graph)
    return {"warm": user.command("audit", "-s", sample.graph)}


def _audit_edited(sample: Sample, user: User) -> Costs:
    """The second audit of a folder, after one of its files has gained a triple."""
    folder = shutil.copytree(sample.parts, user.home / "parts")
    user.command("audit", "-s", folder)
    with (folder / f"{FILES // 2}.ttl").open("a") as file:
        file.write(f'<{sample.node}> <{sample.property_iri}> " added" .\n')
    return {"warm": user.command("audit", "-s", folder)}


def slowest_twentieth(costs: Sequence[Cost]) -> Costs:
    seconds = statistics.quantiles([cost.seconds for cost in costs], n=20)[-1]
    return {"p95": Cost(seconds, max(cost.megabytes for cost in costs))}


def _typings(names: Sequence[str]) -> Iterator[str]:
    """Each name, and the same with two letters swapped."""
    for name in names:
        yield from (name, name[:2] + name[3] + name[2] + name[4:])


def _search_keys(sample: Sample, user: User) -> Costs:
    costs = []
    with user.python(sample.graph) as server:
        server.ask("workspace.search('first')")
        server.meter.wait_until_idle()
        for text in _typings(sample.names):
            for length in range(1, len(text) + 1):
                server.ask(f"workspace.search({text[:length]!r})")
                costs.append(server.meter.lap())
    return slowest_twentieth(costs)


def _search_keys_in_app(sample: Sample, user: User) -> Costs:
    costs = []
    with user.app(sample.graph) as app:
        app.terminal.wait_for(LAST_LINE)
        app.press(Keys(_TO_SEARCH))
        app.press(Keys(pasted("first"), "searched"))
        for text in _typings(sample.names[:3]):
            app.press(Keys(_CLEAR_LINE))
            app.wait_until_idle()
            for letter in text:
                app.press(Keys(letter, "searched"))
                costs.append(app.meter.lap())
    return slowest_twentieth(costs)


def floors(sample: Sample, queries: Sequence[str], user: User) -> dict[str, float]:
    """CPU seconds for pyoxigraph to parse the graph, and to run each query on it in memory."""
    seconds = {PARSE: user.run([sys.executable, "-c", _PARSE, sample.graph]).seconds}
    if queries:
        user.run([sys.executable, "-c", _QUERY, sample.graph, *queries])
        seconds |= zip(queries, map(float, user.output.read_text().split()), strict=True)
    return seconds


def write_shapes(sample: Sample, user: User) -> None:
    if not sample.shapes.exists():
        user.command("schema", "--format", "shacl", "-s", sample.graph)
        if not user.output.stat().st_size:
            raise Failed("no shapes were written")
        shutil.copy(user.output, sample.shapes)
