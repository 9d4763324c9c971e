"""A seeded, synthetic graph of any size: people, firms, products, orders and places."""

import random
from collections.abc import Iterator
from pathlib import Path

NAMESPACE = "https://shop.example/ns#"
_HEADER = f"""@prefix : <{NAMESPACE}> .
@prefix id: <https://shop.example/id/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""
_TRIPLES_PER_ROUND = 30
_SYLLABLES = [
    first + second for first in "bdfghklmnprstvwz" for second in ("a", "e", "i", "o", "u", "an", "er")
]


def write_graph(path: Path, triples: int) -> list[str]:
    """Write about that many triples as Turtle, and return some of the names in it."""
    names: list[str] = []
    with path.open("w") as file:
        file.write(_HEADER)
        file.writelines(_statements(triples // _TRIPLES_PER_ROUND, names))
    return names


def _statements(rounds: int, names: list[str]) -> Iterator[str]:
    chance = random.Random(1)

    def word() -> str:
        return "".join(chance.choices(_SYLLABLES, k=chance.randint(2, 3))).title()

    def date() -> str:
        return (
            f'"{chance.randint(1950, 2020)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"^^xsd:date'
        )

    def any_of(kind: str) -> str:
        return f"id:{kind}{chance.randrange(rounds)}"

    for n in range(rounds):
        person, product = f"{word()} {word()}", f"{word()} {word()} {chance.randint(1, 999)}"
        if len(names) < 2_000:
            names += [person, product]
        yield (
            f'id:person{n} a :Person ; rdfs:label "{person}" ; :born {date()} ; '
            f":worksFor {any_of('firm')} ;\n"
            f'  :email "{person.replace(" ", ".").lower()}@mail.example" ; :livesIn {any_of("place")} ;\n'
            f"  :knows {any_of('person')}, {any_of('person')} .\n"
            f'id:firm{n} a :Firm ; rdfs:label "{word()} Ltd"@en ; :founded {date()} ;\n'
            f"  :seat {any_of('place')} ; :staff {chance.randint(1, 5_000)} .\n"
            f'id:product{n} a :Product ; rdfs:label "{product}" ; :maker {any_of("firm")} ;\n'
            f'  :price {chance.randint(100, 99_999) / 100:.2f} ; :grade "{chance.choice("ABCDE")}" .\n'
            f"id:order{n} a :Order ; :buyer {any_of('person')} ; :placed {date()} ;\n"
            f"  :line [ :item {any_of('product')} ; :quantity {chance.randint(1, 9)} ] .\n"
            f'id:place{n} a :Place ; rdfs:label "{word()}" ; :near {any_of("place")} ;\n'
            f"  :latitude {chance.uniform(-90, 90):.4f} ; :longitude {chance.uniform(-180, 180):.4f} ;\n"
            f"  :coastal {chance.choice(('true', 'false'))} .\n"
        )
