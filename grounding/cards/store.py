"""The user's folder of cards: finding, loading and saving one, and importing TogoMCP's collection."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from triplescope.grounding.cards import mie
from triplescope.grounding.cards.model import Card
from triplescope.grounding.common import csvfile
from triplescope.grounding.common.cache import digest
from triplescope.grounding.common.errors import BadInput
from triplescope.grounding.common.files import lock_file, write_atomically
from triplescope.grounding.common.text import one_line
from triplescope.grounding.common.urls import require_url
from triplescope.grounding.model.spec import SourceSpec
from triplescope.grounding.sources.catalog import Catalog, presets

_RESOLVERS = {
    "search_uniprot_entity": "uniprot",
    "search_rhea_entity": "rhea",
    "search_pdb_entity": "pdb",
    "search_reactome_entity": "reactome",
    "search_mesh_descriptor": "mesh",
    "search_chembl_molecule": "chembl_molecule",
    "search_chembl_target": "chembl_target",
    "search_chembl_(molecule|target)": "chembl_molecule,chembl_target",
    "get_pubchem_compound_id": "pubchem",
    "sparql": "",
    "": "",
}
_NCBI = {"ncbigene": "gene", "pubchem": "pccompound"}
_ONTOLOGIES = {"gwascatalog": ":efo", "ontology": ""}


class CardStore:
    def __init__(self, folder: Path) -> None:
        """`folder` is the user's."""
        self.folder = folder / "cards"

    def path_of(self, specs: Sequence[SourceSpec]) -> Path:
        """Where these sources' card is kept: the file that the catalog names, or else a default one."""
        if len(specs) == 1 and specs[0].card:
            return Path(specs[0].card)
        # Several databases may share an endpoint, so there the name counts too.
        key = digest(sorted((s.identity, s.graphs, s.name if s.is_endpoint else "") for s in specs))[:8]
        named = self.folder / f"{file_stem('+'.join(spec.name for spec in specs))}-{key}.yaml"
        return min(self.folder.glob(f"*-{key}.yaml"), default=named)


def file_stem(name: str) -> str:
    return re.sub(r"[^\w+-]+", "_", name)[:50]


def load(path: Path) -> Card | None:
    """Reads a card. None if the file is missing or empty, as a shell's `>` leaves it."""
    if not (os.path.isfile(path) and path.stat().st_size):  # noqa: PTH113
        return None
    return mie.read(path)


def save(path: Path, text: str) -> None:
    """Writes a card atomically, and keeps the version before it as .bak."""
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is not a regular file")
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file() and (before := path.read_bytes()) and before != text.encode():
            path.with_name(f"{path.name}.bak").write_bytes(before)
        write_atomically(path, text.encode())
    except OSError as error:
        raise cannot_write(path, error) from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other writers out between a reading and a saving. Locking the folder leaves no file."""
    try:
        path.resolve().parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(path.resolve().parent, os.O_RDONLY)
    except OSError as error:
        raise cannot_write(path, error) from None
    try:
        lock_file(folder)
        yield
    finally:
        os.close(folder)


def cannot_write(path: Path, error: OSError) -> BadInput:
    return BadInput(f"Cannot write {path}: {error.strerror}. Make it writable, or choose another file.")


class Imported(NamedTuple):
    specs: list[SourceSpec]
    remarks: list[str]


def import_catalog(table: Path, folder: Path | None, catalog: Catalog, cards: CardStore) -> Imported:
    """Adds a TogoMCP table of endpoints, and their cards. A bad row stops it before any change."""
    rows, remarks = _rows(table), list[str]()
    found = _cards_in(folder, remarks) if folder else {}
    known = {spec.name: spec for spec in catalog.entries()}
    graphs = {(spec.name, spec.location): spec.graphs for spec in presets()}
    specs, copies = [], {}
    for name, (url, tool) in rows.items():
        spec = known.get(name, SourceSpec(name, url, graphs=graphs.get((name, url), ())))
        if spec.location != url:
            remarks.append(f"{name} is left out, as the catalog has another source of that name.")
            continue
        if (resolver := _resolver(name, tool)) is None:
            remarks.append(
                f"{name}: there is no resolver for {one_line(tool, 60)}, so it is searched by SPARQL."
            )
        changes = {"resolver": spec.resolver or resolver or ""}
        if card := found.pop(name, None):
            path = Path(spec.card) if spec.card else cards.folder / f"{file_stem(name)}.yaml"
            changes |= {"description": spec.description or one_line(card.description, 300), "card": str(path)}
            if (kept := load(path)) is None:
                copies[path] = mie.write(card)
            elif kept != card:
                remarks.append(
                    f"{name} keeps the card that it has. To take the new one, delete {path} first."
                )
        specs.append(spec.changed(**changes))
    remarks += (f"The card for {name} has no row in {table.name}, so it is left out." for name in found)
    for path, text in copies.items():
        save(path, text)
    catalog.add(specs)
    return Imported(specs, remarks)


def _rows(table: Path) -> dict[str, tuple[str, str]]:
    rows: dict[str, tuple[str, str]] = {}
    for line, cells in csvfile.read(table, ("database", "endpoint_url")):
        name, entry = _key(cells["database"]), (cells["endpoint_url"], cells.get("keyword_search_api", ""))
        try:
            if not name or one_line(name, 60) != name:
                raise BadInput("The database needs a name of up to 60 characters.")
            require_url(entry[0], f"“{name}” endpoint's")
            if rows.setdefault(name, entry) != entry:
                raise BadInput(f"“{name}” is there twice, with different values. Remove one.")
        except BadInput as error:
            raise BadInput(f"{table}, line {line}: {error}") from None
    if not rows:
        raise BadInput(f"{table} has no row below its header. Add a row for each database.")
    return rows


def _cards_in(folder: Path, remarks: list[str]) -> dict[str, Card]:
    """The cards in a folder, by database. If a database has both formats, v3 wins."""
    if not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Give the folder that holds the MIE files.")
    found: defaultdict[str, list[Card]] = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
            try:
                card = mie.read(path)
                found[_key(card.database or path.stem)].append(card)
            except BadInput as error:
                remarks.append(f"Left out: {error}")
    return {
        name: max(cards, key=lambda card: "schema_info" not in card.document) for name, cards in found.items()
    }


def _key(name: str) -> str:
    return "_".join(name.casefold().split())


def _resolver(database: str, tool: str) -> str | None:
    tool = tool.lower()
    if tool == "ncbi_esearch":
        return f"ncbi:{_NCBI.get(database, database)}"
    if tool.startswith("ols4"):
        return f"ols4{_ONTOLOGIES.get(database, f':{database}')}"
    return _RESOLVERS.get(tool)
