"""Plants faults in real files, and checks their lines and their patch: `python -m benchmarks.patches DATA`.

Faults are planted in the text, by patterns that share nothing with the product's readers of a file's layout.
The patch must give back the file as it was, byte for byte.
"""

import argparse
import asyncio
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from triplescope.grounding.curation.model import Choices
from triplescope.workspace import settings
from triplescope.workspace.catalog import select
from triplescope.workspace.curation import curator_of
from triplescope.workspace.home import Home
from triplescope.workspace.workspace import Workspace

CONTEXT = "https://linked.art/ns/v1/linked-art.json"
MOST_IN_FILE = 12
_WORDS = r'(?P<text>[^\s"\\<&][^"\\<&\r\n]{0,80}[^\s"\\<&])'
TURTLE = re.compile(rf'(?m)^[^#\r\n"]*?\b(?P<name>rdfs:label|skos:prefLabel|rdfs:comment)\s+"{_WORDS}"(?!")')
SHAPE = re.compile(r"(?m)^[^#\r\n\"]*?\b(?P<name>sh:\w+)\s+(?P<text>\w+:\w+)(?P<end> *;)")
XML = re.compile(rf"<(?P<name>rdfs:label)(?: [^>]*)?>{_WORDS}</(?P=name)>")
JSON = re.compile(rf'"(?P<name>_label|content)": "{_WORDS}"')
PATTERNS = {".ttl": (TURTLE, SHAPE), ".owl": (XML,), ".xml": (XML,), ".json": (JSON,)}
SAVED_AS = {
    "as published": lambda text: text.encode(),
    "CRLF and a byte-order mark": lambda text: re.sub(r"\r?\n", "\r\n", text).encode("utf-8-sig"),
    "UTF-16 with no last line end": lambda text: re.sub("(?i)utf-8(?=..>)", "UTF-16", text.rstrip()).encode(
        "utf-16"
    ),
}


class Fault(NamedTuple):
    code: str
    file: str
    line: int


def spots_in(text: str, suffix: str) -> list[re.Match[str]]:
    return [match for pattern in PATTERNS[suffix] for match in pattern.finditer(text)]


def planted(text: str, name: str, chance: Random, uses: Counter[str]) -> tuple[str, list[Fault]]:
    """By turns a stray space, a misspelt property and an empty value. `uses` counts the source's texts."""
    suffix = Path(name).suffix
    # The same triple may be written twice, and is then placed at the first.
    found = [match for match in spots_in(text, suffix) if match.re is SHAPE or uses[match[0].strip()] == 1]
    chosen = chance.sample(found, min(len(found), 1 if suffix == ".json" else MOST_IN_FILE))
    faults = []
    for turn, match in enumerate(sorted(chosen, key=lambda match: -match.start()), chance.randrange(3)):
        before, whole, word = text[: match.start()], match[0], match["name"]
        code = ("stray-space", "misspelt-term", "empty-value")[turn % 3]
        tag = f"en-x-{turn}"  # So that two empty values of one subject are two triples.
        empty = f'""@{tag}'
        if match.re is SHAPE:
            code = "empty-value"
        elif word == "rdfs:comment":  # A space in a comment is only a hint.
            code = "misspelt-term"
        elif suffix == ".json":  # A key that the context lacks would give no triple.
            code = "stray-space"
        if code == "misspelt-term":
            whole = whole.replace(word, word[:-2] + word[-1] + word[-2])
        elif code == "stray-space":
            start = match.start("text") - match.start()
            whole = f"{whole[:start]} {whole[start:]}"
        elif match.re is SHAPE:
            whole += f" <http://purl.org/dc/terms/identifier> {empty}{match['end']}"
        elif suffix == ".ttl":
            start = match.start("text") - match.start() - 1
            whole = f"{whole[:start]}{empty}, {whole[start:]}"
        else:
            whole += f'<{word} xml:lang="{tag}"></{word}>'
        faults.append(Fault(code, name, text.count("\n", 0, match.start("text")) + 1))
        text = before + whole + text[match.end() :]
    return text, faults


async def mended(home: Home, contexts: list[str], faults: list[Fault]) -> tuple[set[Fault], bytes]:
    """The faults that an audit of the current folder places, and a patch of just those."""
    specs = select(home, ["."], contexts=contexts)
    async with Workspace(specs, home, settings.load(home.settings_file)) as workspace:
        curator = curator_of(workspace)
        audit = await curator.audit()
        cases = {
            case.id: fault
            for finding in audit.findings
            for case in finding.offenders
            if (fault := Fault(finding.code, case.file, case.line)) in faults
        }
        patched = await curator.patched(audit, Choices(dict.fromkeys(cases, True), takes_others=False))
    return set(cases.values()), patched.patch


def sources_in(folder: Path) -> Iterator[list[Path]]:
    """Each file on its own, but the small ones of a folder together."""
    together = [folder / "getty/records", folder / "shapes/linked-art"]
    files = [
        file for file in sorted(folder.rglob("*")) if file.suffix in PATTERNS and "context" not in file.name
    ]
    files.remove(folder / "shapes/linked-art/place_shapes.ttl")  # As published, it does not parse.
    yield from ([file] for file in files if not any(map(file.is_relative_to, together)))
    yield from ([file for file in files if file.is_relative_to(small)] for small in together)


def check(files: list[Path], form: str, home: Home, contexts: list[str]) -> Counter[str]:
    faults, right = [], {}
    texts = {file: file.read_bytes().decode() for file in files}
    uses = Counter(match[0].strip() for file, text in texts.items() for match in spots_in(text, file.suffix))
    for file, text in texts.items():
        right[file.name] = SAVED_AS[form](text)
        text, more = planted(text, file.name, Random(file.name + form), uses)
        Path(file.name).write_bytes(SAVED_AS[form](text))
        faults += more
    placed, patch = asyncio.run(mended(home, contexts, faults))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=False)
    wrong = [name for name, data in right.items() if Path(name).read_bytes() != data]
    if wrong or len(placed) < len(faults):
        print(f"{form}: not placed {sorted(set(faults) - placed)}; not restored {wrong}", flush=True)
    touched = {fault.file for fault in faults}
    if untouched := sorted(right.keys() - touched):
        print(f"Nothing was planted in {untouched}", flush=True)
    return Counter(
        faults=len(faults), placed=len(placed), files=len(touched), restored=len(touched - set(wrong))
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="part of a file's path")
    arguments = parser.parse_args()
    real = arguments.data.absolute() / "real"
    contexts, total = [f"{CONTEXT}={real / 'getty/linked-art-context.json'}"], Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TRIPLESCOPE_HOME"] = str(Path(scratch, "home"))
        for files in sources_in(real):
            for form in SAVED_AS if arguments.only in str(files[0]) else ():
                os.chdir(tempfile.mkdtemp(dir=scratch))
                total += check(files, form, Home.locate(), contexts)
    print(
        "{placed} of {faults} faults are at their line. {restored} of {files} files are restored.".format_map(
            total
        )
    )
    return total["placed"] != total["faults"] or total["restored"] != total["files"]


if __name__ == "__main__":
    sys.exit(main())
