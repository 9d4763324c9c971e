"""Random graphs, partitions and queries."""

PROLOGUE = "PREFIX : <http://e.example/> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#> "
NODES = [f":n{number}" for number in range(9)]
PROPERTIES = [":p", ":q", ":r", ":s", ":t"]
LITERALS = [
    "1",
    '"01"^^xsd:int',
    "2",
    "2.0",
    "2.5e0",
    '"a"',
    '"b"',
    '"a"@en-GB',
    "true",
    '"2020-01-01"^^xsd:date',
]
VARIABLES = ["?a", "?b", "?c", "?d"]


def by_value(text):
    """The graph or query as a federation holds it. A file alone keeps these spellings."""
    for written, held in zip(
        ('"01"^^xsd:int', "2.0", "2.5e0", "@en-GB"),
        ("1", '"2"^^xsd:decimal', '"2.5"^^xsd:double', "@en-gb"),
        strict=True,
    ):
        text = text.replace(written, held)
    return text


def shards(random, count):
    """TriG texts. Some triples are in two of them, and each blank node is in one."""
    texts = [[] for _ in range(count)]
    homes = {name: random.sample(range(count), random.choice([1, 1, 2, count])) for name in PROPERTIES}

    def add(shard, triple):
        graph = random.choice([":g1", ":g2"])
        # As in a file, the default graph has the named graphs' triples too.
        texts[shard] += [triple, f"{graph} {{ {triple} }}"] if random.random() < 0.2 else [triple]

    for _ in range(90):
        name = random.choice(PROPERTIES)
        triple = f"{random.choice(NODES)} {name} {random.choice(NODES * 3 + LITERALS)} ."
        for _ in range(random.choice([1, 1, 2])):
            add(random.choice(homes[name]), triple)
    for _ in range(24):
        name = random.choice(PROPERTIES)
        shard = random.choice(homes[name])
        blanks = [f"_:s{shard}b{number}" for number in range(3)] * 4
        add(shard, f"{random.choice(blanks + NODES)} {name} {random.choice(blanks + NODES + LITERALS[:2])} .")
    return ["\n".join(text) for text in texts]


class Queries:
    def __init__(self, random):
        self.pick, self.chance = random.choice, lambda share: random.random() < share
        self._bound = 0

    def query(self):
        where, variable = self.group(2), self.pick(VARIABLES)
        return PROLOGUE + self.pick(
            [
                *[f"SELECT * {where}"] * 6,
                f"SELECT DISTINCT {variable} {where}",
                f"SELECT {variable} (COUNT(*) AS ?n) {where} GROUP BY {variable}",
                f"SELECT * {where} VALUES {variable} {{ {self.pick(NODES)} {self.pick(NODES)} }}",
                f"SELECT {variable} (EXISTS {self.group(0)} AS ?e) {where}",
                f"SELECT * FROM :g1 FROM NAMED :g2 {where}",
                f"ASK {where}",
                f"CONSTRUCT {{ ?a :made ?b }} {where}",
                f"DESCRIBE {variable} {where}",
            ]
        )

    def group(self, depth):
        parts = [self.triple() for _ in range(self.pick([1, 1, 2]))] if self.chance(0.9) else []
        parts += [self.element(depth) for _ in range(self.pick([0, 1, 1, 2]))]
        parts += [self.triple()] if self.chance(0.3) else []
        return f"{{ {' '.join(parts)} }}"

    def triple(self):
        subject = self.pick(VARIABLES * 4 + NODES[:2] + ["[]"])
        value = self.pick(VARIABLES * 8 + NODES[:3] + LITERALS[:6] + [":absent"])
        verb = self.path(2) if self.chance(0.2) else self.pick(PROPERTIES * 4 + ["?v", ":absent"])
        return f"{subject} {verb} {value} ."

    def path(self, depth):
        if not depth or self.chance(0.2):
            return self.pick([*PROPERTIES, *PROPERTIES, "!(:p|:q|:r)", "!(^:s|:p|:q)"])
        first, second = self.path(depth - 1), self.path(depth - 1)
        return self.pick(
            [f"({first}/{second})", f"({first}|{second})", f"(^{first})", *(f"({first}{op})" for op in "*+?")]
        )

    def element(self, depth):
        one, other = self.pick(VARIABLES), self.pick(VARIABLES)
        self._bound += 1
        made = f"?x{self._bound}"
        values = " ".join(self.pick([*NODES, *LITERALS, ":absent", "UNDEF"]) for _ in range(3))
        computed = self.pick([f"IRI(STR({one}))", f"{one} + 1", ":n1", one])
        simple = [
            f"FILTER({self.condition(one, other)})",
            f"VALUES {one} {{ {values} }}",
            f"BIND({computed} AS {made}) {self.pick([f'{made} :p {other}', f'{other} :q {made}'])} .",
        ]
        if not depth or self.chance(0.25):
            return self.pick(simple)
        inner = self.group(depth - 1)
        return self.pick(
            [
                *(
                    f"{word} {inner}"
                    for word in ("OPTIONAL", "OPTIONAL", "MINUS", "FILTER EXISTS", "FILTER NOT EXISTS", "")
                ),
                f"{inner} UNION {self.group(depth - 1)}",
                f"GRAPH {self.pick([':g1', '?g'])} {inner}",
                f"{{ SELECT DISTINCT {one} {inner} }}",
                f"{{ SELECT {one} (COUNT(*) AS {made}) {inner} GROUP BY {one} }}",
                f"{{ SELECT (COUNT(*) AS {made}) {inner} }}",
                f"{{ SELECT {one} {{ {inner} FILTER(isIRI({one})) }} ORDER BY {one} LIMIT 3 }}",
            ]
        )

    def condition(self, one, other):
        return self.pick(
            [
                f"{one} = {other}",
                f"{one} != {other}",
                f"{one} > 1",
                f"{one} = 2",
                f'{one} = "a" || {one} = :n1',
                f"{one} IN (:n1, :n2, :n3)",
                f"!BOUND({one})",
                f"isBlank({one})",
                f'CONTAINS(STR({one}), "n") && !isLiteral({other})',
            ]
        )
