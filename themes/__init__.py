"""Colour themes, as TOML files: the bundled ones here, and the user's own."""

import re
import tomllib
from pathlib import Path

import msgspec

from triplescope.grounding.common.files import decode

FORMAT_VERSION = 1
DEFAULT = "dark"
_BUNDLED = Path(__file__).parent
_HEX = re.compile(r"#[0-9A-Fa-f]{6}")


class Palette(msgspec.Struct, frozen=True):
    name: str
    dark: bool
    colors: dict[str, str]


def load_all(user_folder: Path | None = None) -> tuple[dict[str, Palette], list[str]]:
    """The themes by name, and a warning for each file of the user's that is not usable."""
    bundled = {file.stem: _read(file, {}) for file in sorted(_BUNDLED.glob("*.toml"))}
    palettes, warnings = dict(bundled), []
    for file in sorted(user_folder.glob("*.toml")) if user_folder else ():
        try:
            palettes[file.stem] = _read(file, bundled)
        except (OSError, ValueError, RecursionError) as error:
            warnings.append(f"The theme {file} is skipped: {error}. Correct the file.")
    return palettes, warnings


def _read(file: Path, bundled: dict[str, Palette]) -> Palette:
    document = tomllib.loads(decode(file.read_bytes()).replace("\r\n", "\n").replace("\r", "\n"))
    if not re.fullmatch(r"[\w .-]+", file.stem):
        raise ValueError("its file name may hold only letters, digits, spaces, dots and dashes")
    if document.get("version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError(f"this Triplescope reads theme format {FORMAT_VERSION} only")
    dark, colors = document.get("dark", True), document.get("colors", {})
    if not isinstance(dark, bool) or not isinstance(colors, dict):
        raise ValueError("dark must be true or false, and colors a table")
    base = bundled["dark" if dark else "light"].colors if bundled else colors
    for role, color in colors.items():
        if role not in base:
            raise ValueError(f"{role} is not one of {', '.join(base)}")
        if not isinstance(color, str) or not _HEX.fullmatch(color):
            raise ValueError(f'{role} must be written as "#rrggbb"')
    return Palette(file.stem, dark, base | colors)
