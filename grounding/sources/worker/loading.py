"""Reading RDF files and folders into a store."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pyoxigraph as ox

from grounding.errors import BadInput
from grounding.text import one_line

_HEAD_BYTES = 65_536
_FORMATS = {
    # TriG includes Turtle and N-Triples, so it reads them whichever of the three the name claims.
    **dict.fromkeys((".ttl", ".turtle", ".trig", ".nt"), ox.RdfFormat.TRIG),
    **dict.fromkeys((".rdf", ".owl", ".rdfs"), ox.RdfFormat.RDF_XML),
    ".nq": ox.RdfFormat.N_QUADS,
    ".n3": ox.RdfFormat.N3,
    ".jsonld": ox.RdfFormat.JSON_LD,
}
_DECOMPRESSORS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_XML = re.compile(rb"<(\?xml|!--|!DOCTYPE|[\w:]+\s+(xmlns|xml:))")
_WEB_PAGE = re.compile(rb"(<\?xml[^>]*>\s*)?<(!doctype\s+html|html)\b", re.IGNORECASE)


def load_all(store: ox.Store, paths: list[Path]) -> dict[str, str]:
    """Load every file and return the prefixes that they declare; the first use of a name wins."""
    prefixes: dict[str, str] = {}
    for file in dict.fromkeys(file for path in paths for file in _files_in(path)):
        try:
            prefixes = _load(store, file) | prefixes
        except SyntaxError as error:
            where = f", line {error.lineno}" if error.lineno else ""
            reason = re.sub(r"^Parser error .*?: ", "", error.msg)
            raise BadInput(
                f"{file}{where}: {one_line(reason)}. Correct the file and open it again."
            ) from None
        except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
            reason = getattr(error, "strerror", None) or str(error)
            raise BadInput(f"Cannot read {file}: {reason}. Check that it is whole and readable.") from None
    if next(iter(store.named_graphs()), None) is not None:
        # A copy, not a union view: that way a triple in two graphs counts once.
        store.update("INSERT { ?s ?p ?o } WHERE { GRAPH ?g { ?s ?p ?o } }")
    return dict(sorted(prefixes.items()))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if _extension(file) in _FORMATS
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )
    if not files:
        raise BadInput(f"{path} holds no RDF files ({', '.join(_FORMATS)}). Name a file or another folder.")
    return files


def _extension(file: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|xz)$", "", file.name.lower())).suffix


def _load(store: ox.Store, file: Path) -> dict[str, str]:
    with _open(file) as stream:
        head = stream.read(_HEAD_BYTES)
    rdf_format = _format_of(file, head)
    with _open(file) as stream:
        store.load(stream, rdf_format, base_iri=file.as_uri())
    parser = ox.parse(head, rdf_format, base_iri=file.as_uri())
    with suppress(SyntaxError):  # The head ends in mid-statement.
        for _ in parser:
            pass
    return parser.prefixes


def _open(file: Path) -> IO[bytes]:
    """The file as UTF-8, decompressed and without a byte-order mark."""
    if file.exists() and not file.is_file():
        raise BadInput(f"{file} is a pipe or a device. Save the graph to a file and open that.")
    with file.open("rb") as raw:
        magic = raw.read(6)
    if magic.startswith(b"PK\x03\x04"):
        raise BadInput(f"{file} is a zip archive. Unpack it and open the folder.")
    decompress = next((opener for start, opener in _DECOMPRESSORS.items() if magic.startswith(start)), None)
    stream: IO[bytes] = decompress(file) if decompress else file.open("rb")
    mark = stream.read(3)
    if mark.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        with stream:
            text = (mark + stream.read()).decode("utf-16")
        return io.BytesIO(re.sub(r"^<\?xml[^>]*>", "", text).encode())
    if mark != codecs.BOM_UTF8:
        stream.seek(0)
    return stream


def _format_of(file: Path, head: bytes) -> ox.RdfFormat:
    start = head.lstrip()
    if _WEB_PAGE.match(start):
        raise BadInput(f"{file} is a web page, not RDF; perhaps a login page. Download the graph again.")
    if _XML.match(start):
        return ox.RdfFormat.RDF_XML
    if re.match(rb'(\[\s*)?\{\s*"', start):
        return ox.RdfFormat.JSON_LD
    by_name = _FORMATS.get(_extension(file), ox.RdfFormat.TRIG)
    return ox.RdfFormat.TRIG if by_name == ox.RdfFormat.RDF_XML else by_name
