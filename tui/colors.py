"""Turning a palette into Textual's theme, the editor's theme, and styles by role."""

import math
from functools import cache

from msgspec.structs import replace
from rich.color import Color as RichColor
from rich.color import ColorSystem
from rich.style import Style
from textual.color import Color, Lab, rgb_to_lab
from textual.theme import Theme
from textual.widgets.text_area import TextAreaTheme

from triplescope.themes import Palette

_BACKDROPS = ("background", "surface", "selection")
_LEGIBLE = 4.5
"""WCAG's contrast for text."""


def in_256_colors(palette: Palette) -> Palette:
    """A theme for a 256-colour terminal. Rich's conversion turns dark backgrounds black."""
    given, chosen = palette.colors, dict[str, str]()
    for role in (*_BACKDROPS, *(role for role in given if role not in _BACKDROPS)):
        wanted = rgb_to_lab(Color.parse(given[role]))
        nearest = sorted(_xterm_colors(), key=lambda color: math.dist(_xterm_colors()[color], wanted))
        if role in _BACKDROPS:  # Those that differ must go on differing.
            taken = {color for other, color in chosen.items() if given[other] != given[role]}
            fitting = (color for color in nearest if color not in taken)
        else:
            least = min(_LEGIBLE, _contrast(given[role], given))
            fitting = (color for color in nearest if _contrast(color, chosen) >= least)
        chosen[role] = next(fitting, nearest[0])
    return replace(palette, colors={role: _asked_as()[color] for role, color in chosen.items()})


@cache
def _xterm_colors() -> dict[str, Lab]:
    return {color: rgb_to_lab(Color.parse(color)) for color in _asked_as()}


@cache
def _asked_as() -> dict[str, str]:
    """For each colour that Rich can send, one that it turns into that. It shifts the light greys."""
    asked = [RichColor.from_rgb(level, level, level) for level in range(256)]
    asked += (RichColor.from_triplet(RichColor.from_ansi(n).get_truecolor()) for n in range(16, 232))
    return {
        one.downgrade(ColorSystem.EIGHT_BIT).get_truecolor().hex: one.get_truecolor().hex for one in asked
    }


def _contrast(color: str, colors: dict[str, str]) -> float:
    """A colour's lowest contrast ratio against the theme's backgrounds."""
    luminance, others = _luminance(color), [_luminance(colors[role]) for role in _BACKDROPS]
    return min((max(luminance, other) + 0.05) / (min(luminance, other) + 0.05) for other in others)


@cache
def _luminance(color: str) -> float:
    red, green, blue = (
        part / 12.92 if part <= 0.04045 else math.pow((part + 0.055) / 1.055, 2.4)
        for part in Color.parse(color).normalized
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def textual_theme(palette: Palette) -> Theme:
    colors = palette.colors
    return Theme(
        name=palette.name,
        dark=palette.dark,
        primary=colors["accent"],
        accent=colors["accent"],
        foreground=colors["text"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["surface"],
        success=colors["success"],
        warning=colors["warning"],
        error=colors["error"],
        variables={
            "border": colors["accent"],
            "border-blurred": colors["border"],
            "text-muted": colors["muted"],
            "text-disabled": colors["muted"],
            "block-cursor-background": colors["selection"],
            "block-cursor-foreground": colors["text"],
            "block-cursor-blurred-background": colors["selection"],
            "input-selection-background": colors["selection"],
            "scrollbar": colors["border"],
            "scrollbar-hover": colors["muted"],
            "scrollbar-active": colors["accent"],
            "scrollbar-background": colors["background"],
            "scrollbar-background-hover": colors["background"],
            "scrollbar-background-active": colors["background"],
            "scrollbar-corner-color": colors["background"],
        },
    )


def role_styles(palette: Palette) -> dict[str, Style]:
    colors = palette.colors
    return {role: Style(color=color) for role, color in colors.items()} | {
        "title": Style(color=colors["text"], bold=True),
        "key": Style(color=colors["accent"], bold=True),
        "thought": Style(color=colors["muted"], italic=True),
        "tab": Style(color=colors["background"], bgcolor=colors["accent"], bold=True),
        "cursor": Style(bgcolor=colors["selection"]),
        "resting": Style(bgcolor=colors["surface"]),
        "chosen": Style(color=colors["text"], bgcolor=colors["surface"], bold=True),
        "error mark": Style(color=colors["error"], underline=True),
        "warning mark": Style(color=colors["warning"], underline=True),
        "target": Style(bold=True, underline=True),
    }


def editor_theme(palette: Palette) -> TextAreaTheme:
    colors = palette.colors
    return TextAreaTheme(
        name=palette.name,
        base_style=Style(color=colors["text"], bgcolor=colors["background"]),
        gutter_style=Style(color=colors["muted"], bgcolor=colors["background"]),
        cursor_style=Style(color=colors["background"], bgcolor=colors["accent"]),
        cursor_line_style=Style(bgcolor=colors["background"]),
        cursor_line_gutter_style=Style(color=colors["muted"], bgcolor=colors["background"]),
        bracket_matching_style=Style(bold=True, underline=True),
        selection_style=Style(bgcolor=colors["selection"]),
        syntax_styles=role_styles(palette),
    )
