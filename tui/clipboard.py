"""Copying where the terminal ignores OSC 52, which no terminal reports."""

import os
import shutil
import subprocess
from contextlib import suppress

_SECONDS = 3
# Each with the variable that says that it has something to talk to.
_DESKTOP_PROGRAMS = (
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("DISPLAY", ("xsel", "--clipboard", "--input")),
    ("WSL_DISTRO_NAME", ("clip.exe",)),
)


def copy_with_program(text: str) -> bool:
    """Whether the text reached the clipboard of the user's desktop. In tmux it also becomes a buffer."""
    if os.environ.get("TMUX"):
        _pipe(("tmux", "load-buffer", "-w", "-"), text)
    commands: list[tuple[str, ...]] = [one for name, one in _DESKTOP_PROGRAMS if os.environ.get(name)]
    if not os.environ.get("SSH_CONNECTION"):  # It would copy on the far Mac.
        commands.append(("pbcopy",))
    return any(_pipe(command, text) for command in commands)


def _pipe(command: tuple[str, ...], text: str) -> bool:
    if shutil.which(command[0]):
        with suppress(OSError, subprocess.SubprocessError):
            # No output is read: xclip and wl-copy stay behind to serve the text, and would hold a pipe open.
            subprocess.run(
                command,
                input=text.encode("utf-16" if command[0].endswith(".exe") else "utf-8"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"LC_CTYPE": "UTF-8"} if command[0] == "pbcopy" else None,
                timeout=_SECONDS,
                start_new_session=True,
                check=True,
            )
            return True
    return False
