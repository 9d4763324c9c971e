"""Writes the demo: three linked Turtle files about an invented marine institute.

Every name and figure is made up here from a fixed seed. The mess is deliberate: opaque IRIs, missing
labels, mixed datatypes, blank nodes, a dangling link and a near-duplicate property.
"""

import random
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "grounding" / "demo"
HEADER = """\
# Synthetic demo data, written by scripts/make_demo.py. No person, ship or species in it is real.
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix org: <https://institute.example/vocab#> .
@prefix staff: <https://institute.example/id/> .
@prefix sea: <https://fleet.example/ns/> .
@prefix log: <https://fleet.example/record/> .
@prefix bio: <https://taxa.example/terms#> .
@prefix taxon: <https://taxa.example/taxon/> .
"""
GIVEN = "Ilse Tomas Nuria Kofi Yara Emil Zoë Ravi Maren Idris Liv Joaquín Suki Orla Bram Teodora"
FAMILY = "Varrowick Quillane Østmarn Delvaro Okembe Thornquist Brünwald Sarrazet Mirandel Halloby"
LABS = "Deep Benthos,Plankton Ecology,Vent Chemistry,Ocean Acoustics,Reef Genomics,Polar Currents"
SHIPS = "Petrel's Errand,Slow Meridian,Kelp Lantern,Northern Halyard"
REGIONS = "Ember Trench,Glass Shelf,Widow Seamount,Lantern Basin,Hollow Ridge,Pale Sound,Tern Bank"
GENERA = "Noctivela Umbrapoda Vitreonema Pyrostella Glacicaris Limbulina Fumarix Abyssella"
EPITHETS = "pallida gracilis lucens minuta hirsuta velox dubia"
ADJECTIVES = "pale slender glowing dwarf bristly swift false"
ANIMALS = "veil-jelly shade-crab glass-worm ember-star ice-shrimp rim-snail vent-limpet pit-sponge"

rng = random.Random(2026)


def resource(subject: str, *statements: str | None) -> str:
    return f"{subject} " + " ;\n    ".join(filter(None, statements)) + " .\n"


def sometimes(chance: float, statement: str) -> str | None:
    return statement if rng.random() < chance else None


def identifiers(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:04x}" for number in rng.sample(range(0x1000, 0xFFFF), count)]


def people(staff: list[str]) -> list[str]:
    labs = identifiers("staff:u", 6)
    names = [f"{given} {family}" for given in GIVEN.split() for family in FAMILY.split()]
    names = [names[0], *rng.sample(names[1:], len(staff) - 1)]
    out = [
        resource("org:Person", 'rdfs:label "Person"'),
        resource("org:Lab", 'rdfs:label "Laboratory"'),
        resource("org:reportsTo", 'rdfs:label "reports to"'),
    ]
    heads = staff[-len(labs) :]
    for lab, name, head in zip(labs, LABS.split(","), heads, strict=True):
        address = f'[ org:building "{rng.choice("ABCD")}" ; org:floor {rng.randint(0, 4)} ]'
        out.append(
            resource(lab, "a org:Lab", f'rdfs:label "{name}"', f"org:head {head}", f"org:site {address}")
        )
    for number, (person, name) in enumerate(zip(staff, names, strict=True)):
        unit = number % len(labs)
        year = rng.randint(1998, 2024)
        joined = rng.choices([f'"{year}-0{rng.randint(1, 9)}-01"^^xsd:date', f'"{year}"'], [5, 1])[0]
        mail = rng.choices(["org:email", "org:eMail"], [9, 1])[0]
        out.append(
            resource(
                person,
                "a org:Person",
                f'org:fullName "{name}"',
                f"org:memberOf {labs[unit]}",
                None if person in heads else f"org:reportsTo {heads[unit]}",
                f"org:joined {joined}",
                sometimes(0.85, f'{mail} "{person[6:]}@institute.example"'),
                sometimes(0.4, f'org:extension "{rng.randint(200, 899)}"'),
            )
        )
    return out


def species(taxa: list[str], staff: list[str]) -> list[str]:
    genera = identifiers("taxon:g", 8)
    out = [
        resource("bio:Taxon", 'rdfs:label "Taxon"'),
        resource("bio:P17", 'rdfs:label "deepest record (m)"'),
    ]
    remaining = iter(taxa)
    for genus, latin, animal in zip(genera, GENERA.split(), ANIMALS.split(), strict=True):
        out.append(resource(genus, "a bio:Taxon", f'skos:prefLabel "{latin}"', 'bio:rank "genus"'))
        for epithet, adjective in zip(EPITHETS.split(), ADJECTIVES.split(), strict=True):
            out.append(
                resource(
                    next(remaining),
                    "a bio:Taxon",
                    sometimes(0.9, f'skos:prefLabel "{latin} {epithet}"'),
                    sometimes(0.7, f'skos:altLabel "{adjective} {animal.replace("-", " ")}"@en'),
                    f'bio:rank "{rng.choices(["species", "Species"], [9, 1])[0]}"',
                    f"bio:parent {genus}",
                    sometimes(0.8, f"bio:P17 {rng.randint(40, 6200)}"),
                    sometimes(0.5, f"bio:describedBy {rng.choice(staff)}"),
                )
            )
    return out


def voyages(staff: list[str], taxa: list[str]) -> list[str]:
    ships, regions = identifiers("log:v", 4), identifiers("log:r", 7)
    out = [
        resource("sea:Voyage", 'rdfs:label "Voyage"'),
        resource("sea:Vessel", 'rdfs:label "Research vessel"'),
    ]
    for ship, name in zip(ships, SHIPS.split(","), strict=True):
        out.append(
            resource(ship, "a sea:Vessel", f'rdfs:label "{name}"', f"sea:berths {rng.randint(12, 48)}")
        )
    for region, name in zip(regions, REGIONS.split(","), strict=True):
        out.append(resource(region, "a sea:Region", f'rdfs:label "{name}"@en'))
    trips = identifiers("log:c", 28)
    for number, trip in enumerate(trips):
        year, area = 2018 + number // 4, rng.randrange(len(regions))
        crew = [staff[0], *rng.sample(staff[1:], 4)] if number % 9 == 0 else rng.sample(staff[1:], 5)
        out.append(
            resource(
                trip,
                "a sea:Voyage",
                sometimes(0.9, f'rdfs:label "{REGIONS.split(",")[area]} {year}/{number % 4 + 1}"'),
                f"sea:vessel {rng.choice(ships)}",
                f"sea:region {regions[area]}",
                f'sea:departed "{year}-{number % 4 * 3 + 1:02}-{rng.randint(10, 28)}"^^xsd:date',
                f"sea:chiefScientist {crew[0]}",
                f"sea:crew {', '.join(crew[1:])}",
            )
        )
    for sample in identifiers("log:s", 320):
        metres = rng.randint(20, 5800)
        depth = rng.choices([f"{metres}", f"{metres}.5", f'"{metres} m"'], [14, 4, 1])[0]
        position = f"[ sea:lat {rng.uniform(-70, 70):.2f}1 ; sea:long {rng.uniform(-179, 179):.2f}1 ]"
        out.append(
            resource(
                sample,
                "a sea:Sample",
                f"sea:takenOn {rng.choice(trips)}",
                f"sea:depth {depth}",
                sometimes(
                    0.85, f"sea:identifiedAs {rng.choices([rng.choice(taxa), 'taxon:t0'], [60, 1])[0]}"
                ),
                sometimes(0.6, f"sea:collectedBy {rng.choice(staff)}"),
                sometimes(0.45, f"sea:position {position}"),
            )
        )
    return out


def main() -> None:
    staff, taxa = identifiers("staff:p", 72), identifiers("taxon:t", 56)
    parts = {"people": people(staff), "species": species(taxa, staff), "voyages": voyages(staff, taxa)}
    for name, resources in parts.items():
        (FOLDER / f"{name}.ttl").write_text("\n".join([HEADER, *resources]), encoding="utf-8")


if __name__ == "__main__":
    main()
