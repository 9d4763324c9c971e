"""Turning a palette into Textual's theme, the editor's theme, and styles by role."""

from rich.style import Style
from textual.theme import Theme
from textual.widgets.text_area import TextAreaTheme

from triplescope.themes import Palette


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
        gutter_style=Style(color=colors["border"], bgcolor=colors["background"]),
        cursor_style=Style(color=colors["background"], bgcolor=colors["accent"]),
        cursor_line_style=Style(bgcolor=colors["background"]),
        cursor_line_gutter_style=Style(color=colors["muted"], bgcolor=colors["background"]),
        bracket_matching_style=Style(bold=True, underline=True),
        selection_style=Style(bgcolor=colors["selection"]),
        syntax_styles=role_styles(palette),
    )
