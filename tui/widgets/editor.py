"""The SPARQL editor, highlighted by our own lexer."""

import re

from textual.widgets import TextArea

from grounding.prefixes import Prefixes
from grounding.sparql.lexer import tokens
from grounding.sparql.prologue import iri_at, missing_declarations, write_into
from grounding.terms import Term, iri
from tui.colors import editor_theme
from tui.widgets.highlight import ROLES
from tui.widgets.paint import look

# Highlighting runs at every key press, so a pasted giant goes without.
MAX_HIGHLIGHTED = 50_000
_UNSHOWABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def editable(text: str) -> str:
    """`text` with control characters as SPARQL escapes, which mean the same and are safe to draw."""
    return _UNSHOWABLE.sub(lambda found: f"\\u{ord(found[0]):04X}", re.sub(r"\r\n?", "\n", text))


class Editor(TextArea):
    def __init__(self, *, read_only: bool) -> None:
        super().__init__(show_line_numbers=True, read_only=read_only, highlight_cursor_line=False)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda theme: self._follow_theme())
        self._follow_theme()

    def term_at_cursor(self, prefixes: Prefixes) -> Term | None:
        text = self.text
        if len(text) > MAX_HIGHLIGHTED:
            return None
        row, column = self.cursor_location
        offset = len(self.get_text_range((0, 0), (row, column)))
        named = iri_at(text, offset, prefixes)
        return iri(named) if named else None

    def replace_all(self, text: str) -> None:
        """Unlike `load_text`, this can be undone."""
        self.history.checkpoint()
        self.replace(editable(text), (0, 0), self.document.end, maintain_selection_offset=False)
        self.history.checkpoint()

    def insert_term(self, term: Term, prefixes: Prefixes) -> None:
        start, end = sorted(self.selection)
        before = self.document.get_line(start[0])[: start[1]]
        gap = " " if before and not before.endswith((" ", "(", "^", "/", "|")) else ""
        written = editable(write_into(self.text, term, prefixes))
        self.replace(f"{gap}{written} ", start, end, maintain_selection_offset=False)
        self.declare_prefixes(prefixes)

    def declare_prefixes(self, prefixes: Prefixes) -> None:
        if missing := missing_declarations(self.text, prefixes):
            self.insert(missing, (0, 0))

    def _follow_theme(self) -> None:
        theme = editor_theme(look(self).palette)
        self.register_theme(theme)
        self.theme = theme.name

    def _build_highlight_map(self) -> None:
        """Replaces Textual's tree-sitter highlighting, whose columns count UTF-8 bytes."""
        self._line_cache.clear()
        self._highlights.clear()
        text = "\n".join(self.document.lines)
        if len(text) > MAX_HIGHLIGHTED:
            return
        row = column = position = 0
        for token in tokens(text):
            for piece, role in ((text[position : token.start], ""), (token.text, ROLES[token.kind])):
                for number, line in enumerate(piece.split("\n")):
                    if number:
                        row, column = row + 1, 0
                    end = column + len(line.encode(errors="replace"))
                    if role and line:
                        self._highlights[row].append((column, end, role))
                    column = end
            position = token.end
