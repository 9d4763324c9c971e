"""Every key, once. Bindings, the key bar, help, the palette and remapping are all made from this."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from textual.binding import Binding, BindingType
from textual.keys import Keys, format_key

from triplescope.workspace.session_state import PANES


class Key(NamedTuple):
    id: str
    keys: str
    action: str
    label: str
    help: str
    priority: bool = False


def _commands(action: str, *rows: tuple[str, str, str, str]) -> tuple[Key, ...]:
    """Keys that one action serves, given each one's id."""
    return tuple(Key(name, keys, f"{action}('{name}')", label, text) for name, keys, label, text in rows)


GROUPS: dict[str, tuple[Key, ...]] = {
    "Any IRI or value": (
        Key("open", "o,f2", "open_term", "Open", "Open it in Paths"),
        Key("insert", "i,f3", "insert_term", "Insert", "Insert it into the editor"),
        Key("copy", "c,f5", "copy_term", "Copy", "Copy it"),
        Key("pin", "p,shift+f3", "pin_term", "Pin", "Pin it for the agent, or unpin it"),
    ),
    "Query and agent": (
        Key("run", "ctrl+j,ctrl+enter", "run_query", "Run", "Run the query", priority=True),
        Key("cancel", "escape", "cancel", "Cancel", "Cancel the query, or stop the agent"),
        Key("agent_query", "ctrl+g", "take_query", "Edit query", "Open the agent's query in the editor"),
        Key(
            "new_conversation",
            "N,shift+f2",
            "new_conversation",
            "Anew",
            "Start a new conversation with the agent",
        ),
    ),
    "Debugger": _commands(
        "debug",
        ("pause", "z,shift+f5", "Pause", "Pause the agent, once its model or tool has finished"),
        ("go_on", "g,shift+f5", "Go on", "Let the paused agent go on"),
        ("step_once", "n,shift+f6", "Step", "Let it take one turn or run one call"),
        ("breakpoints", "B,shift+f9", "Breaks", "Choose where the agent pauses"),
        ("edit_call", "e", "Edit", "Edit the call; one that has run is forked"),
        ("give_query", "ctrl+g", "Give", "Give the editor's query to the paused agent"),
        ("skip", "x", "Skip", "Skip the call"),
        ("replace_result", "r", "Replace", "Replace the call's result, or the brief"),
        ("hint", "H", "Hint", "Give the model a hint before this step"),
        ("play", "m,shift+f7", "Play", "Play the model: pick the tool calls yourself"),
        ("fork", "F", "Fork", "Fork at this step, with another call, result, prompt, toolset or model"),
    ),
    "Runs": _commands(
        "debug",
        ("inspect", "v", "Inspect", "Inspect the step: request, reply, result, queries and IRIs"),
        ("compare", "D", "Compare", "Compare the run with its parent, or with the run before"),
        ("tree", "T", "Forks", "Show the runs and their forks as a tree"),
    ),
    "Session": _commands(
        "session",
        ("sessions", "S,shift+f8", "Sessions", "Browse, replay, rename and delete saved sessions"),
        ("note", "A", "Note", "Add a note at this point of the session"),
        ("bookmark", "M", "Bookmark", "Bookmark this point of the session"),
        ("add_to_benchmark", "Q", "Benchmark", "Add the question and the editor's query to a benchmark"),
        ("report", "E", "Report", "Export the session as Markdown or HTML"),
    ),
    "Editor": _commands(
        "query",
        ("complete", "ctrl+@,ctrl+space", "Complete", "Offer completions; tab takes one"),
        ("repair", "ctrl+r", "Repair", "Apply the doctor's repair, and run it"),
        ("allow_host", "ctrl+r", "Allow", "Allow the host that a SERVICE names"),
        ("format", "f4", "Format", "Format the query"),
        ("comment", "ctrl+underscore,ctrl+slash", "Comment", "Comment the lines out, or in again"),
        ("history", "f8", "History", "Search the queries that you have run"),
        ("save", "ctrl+s", "Save", "Save the query by name, or to a .rq file"),
        ("open_query", "ctrl+l", "Load", "Open a saved query or a .rq file"),
        ("external_editor", "shift+f4", "$EDITOR", "Edit the query in $EDITOR"),
        ("new_tab", "ctrl+n", "New", "Open a new tab"),
        ("next_tab", "f12", "Next tab", "Go to the next tab"),
        ("close_tab", "shift+f12", "Close", "Close the tab; its text stays in the history"),
    ),
    "Results": _commands(
        "query",
        ("sort", "s", "Sort", "Sort by this column: up, down, or not"),
        ("filter", "w", "Filter", "Keep the rows with some words"),
        ("view", "v", "View", "Show the value in full"),
        ("chart", "m", "Chart", "Show a label and a number as a bar chart"),
        ("export", "e", "Export", "Export the results"),
        ("doctor", "f9", "Doctor", "Show the doctor's warnings, or the rows again"),
        ("plan", "y,shift+f1", "Plan", "Show what went to which source, or the rows again"),
        ("with_services", "W", "SERVICE", "In a plan, open the query with SERVICE clauses"),
        ("copy_curl", "C", "curl", "Copy the query as a curl command"),
        ("copy_python", "P", "Python", "Copy the query as SPARQLWrapper code"),
    ),
    "Sources": (
        Key("add_source", "a", "add_source", "Add", "Add a source"),
        Key("remove_source", "d,delete", "remove_source", "Remove", "Remove the source from the catalog"),
        Key("reload_source", "r", "reload_source", "Reload", "Reload or check the source"),
    ),
    "Card": _commands(
        "card",
        ("card", "K,shift+f10", "Card", "Show the source's card, and make it if there is none"),
        ("card_example", "X,shift+f11", "Example", "Add the editor's query to the card as an example"),
        ("card_note", "O", "Note", "Add a note on this class or property to the card"),
    ),
    "Paths": (
        Key("back", "b,backspace", "history(-1)", "Back", "Go back to the node before"),
        Key("forward", "f", "history(1)", "Forward", "Go forward again"),
        Key("route", "t,ctrl+t", "find_routes", "Route", "Find routes from the node in Paths to this IRI"),
        Key("tick", "x", "tick", "Tick", "Tick a property, to add it to the path's query"),
        Key("path_query", "s", "take_path", "SPARQL", "Open the walked or found path as a query"),
    ),
    "Panes": (
        Key("next_pane", "tab", "next_stop(1)", "Next", "Go to the next pane"),
        Key("previous_pane", "shift+tab", "next_stop(-1)", "Previous", "Go to the previous pane"),
        Key("jump", "ctrl+o", "jump", "Jump", "Jump to a pane"),
        *(
            Key(
                pane,
                f"{n},ctrl+f,slash" if pane == "search" else str(n),
                f"go_to('{pane}')",
                "",
                f"Go to {pane.title()}",
            )
            for n, pane in enumerate(PANES, start=1)
        ),
        Key("maximise", "f10", "maximise", "Maximise", "Maximise or restore the pane"),
    ),
    "App": (
        Key("help", "f1,question_mark", "help", "Help", "Show the keys"),
        Key("palette", "ctrl+p", "app.command_palette", "Commands", "Open the command palette"),
        Key("quit", "ctrl+q", "app.quit", "Quit", "Quit; the session is already saved"),
    ),
    "Replay": (
        Key("next_step", "n,right_square_bracket", "step(1)", "Next", "Go to the next step", priority=True),
        Key("previous_step", "p,left_square_bracket", "step(-1)", "Previous", "Go to the step before", True),
        Key("first_step", "g", "end_step(0)", "First", "Go to the first step", priority=True),
        Key("last_step", "G", "end_step(-1)", "Last", "Go to the last step", priority=True),
        Key(
            "jump_to_step", "J", "choose_step", "Jump", "Jump to a step, a note or a bookmark", priority=True
        ),
        Key("autoplay", "P", "play", "Play", "Play the session, or stop playing", priority=True),
        Key("faster", "plus,equals_sign", "speed(1)", "Faster", "Play faster", priority=True),
        Key("slower", "minus", "speed(-1)", "Slower", "Play slower", priority=True),
        Key("go_live", "L", "go_live", "Go live", "Carry on from this step, in a new session", priority=True),
        Key("close_replay", "q", "close", "Close", "Close the replay", priority=True),
    ),
    "In a list": (
        Key("up", "up,k", "move(-1)", "", "Move up"),
        Key("down", "down,j", "move(1)", "", "Move down"),
        Key("left", "left,h", "sideways(-1)", "", "Move left, or fold"),
        Key("right", "right,l", "sideways(1)", "", "Unfold, or move right"),
        Key("page_up", "pageup", "page(-1)", "", "Move up a page"),
        Key("page_down", "pagedown", "page(1)", "", "Move down a page"),
        Key("top", "home", "end(-1)", "", "Move to the top"),
        Key("bottom", "end", "end(1)", "", "Move to the bottom"),
        Key(
            "choose",
            "enter",
            "choose",
            "Choose",
            "Unfold a row, open an IRI, or use only this source or graph",
        ),
        Key("toggle", "space", "flip", "Toggle", "Fold or unfold; select or drop a source or graph"),
    ),
}
BY_ID = {key.id: key for group in GROUPS.values() for key in group}
_MODIFIERS = re.compile(r"((ctrl|shift|alt|super|meta)\+)*")
_SHOWN_AS = {
    "ctrl+@": "ctrl+space",
    "ctrl+underscore": "ctrl+/",
    "ctrl+slash": "ctrl+/",
    "escape": "esc",
    "backspace": "bksp",
    "enter": "enter",
    "delete": "del",
}


def bindings(*groups: str) -> list[BindingType]:
    return [
        Binding(key.keys, key.action, key.label, show=False, priority=key.priority, id=key.id)
        for group in groups
        for key in GROUPS[group]
    ]


class Keymap:
    def __init__(self, remapped: Mapping[str, str]) -> None:
        """Raises ValueError, with a message for the user, if `remapped` is not usable."""
        self.remapped = {name: keys.replace(" ", "") for name, keys in remapped.items()}
        for name, keys in self.remapped.items():
            if name not in BY_ID:
                raise ValueError(f"“{name}” is not an action. The actions are: {', '.join(BY_ID)}")
            if not all(map(_is_key, keys.split(","))):
                raise ValueError(f'“{keys}” is not a key. Write keys like "ctrl+r", "f9" or "x,f9"')
        for name in self.remapped:
            for other in BY_ID.keys() - {name}:
                if shared := set(self.keys(name)) & set(self.keys(other)):
                    raise ValueError(f"{min(shared)} would do both {name} and {other}. Remap one of them")

    def keys(self, name: str) -> list[str]:
        return self.remapped.get(name, BY_ID[name].keys).split(",")

    def shown(self, name: str, *, typing: bool = False) -> str:
        """The key to advertise. While the user is typing, letters are text, so it is another one."""
        usable = [key for key in self.keys(name) if not (typing and len(key) == 1)]
        return spelled(usable[0]).replace("ctrl+", "^") if usable else ""


def spelled(key: str) -> str:
    if re.fullmatch(r"f\d+", key):
        return key.upper()
    return _SHOWN_AS.get(key) or (key if "+" in key or key == "tab" else format_key(key))


def _is_key(key: str) -> bool:
    name = _MODIFIERS.sub("", key, count=1)
    return len(name) == 1 or len(format_key(name)) == 1 or name in {member.value for member in Keys}
