import errno
import os
import subprocess
import sys

import pytest

from sessions import events as ev
from sessions.folder import SessionFolder
from sessions.reading import SessionError, read
from sessions.writing import SessionBusy, SessionWriter
from triplescope.opening import session_header

HEADER = session_header("workbench")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s.jsonl"


def write(path, *texts):
    writer = SessionWriter(path, HEADER)
    for text in texts:
        writer.append(ev.EditorChanged(text))
    writer.close()


def texts(path):
    return [event.text for event in read(path).events]


def test_a_file_cut_at_any_byte_keeps_its_whole_events_and_can_go_on(path):
    written = ["é\n\u2028", "two"]
    write(path, *written)
    data = path.read_bytes()
    for size in range(data.index(b"\n"), len(data)):
        path.write_bytes(data[:size])
        whole = written[: data[: size + 1].count(b"\n") - 1]
        assert texts(path) == whole
        write(path, "after")
        assert (texts(path), read(path).warnings) == ([*whole, "after"], [])


def test_kill_9_loses_no_finished_event(path):
    program = (
        "import itertools, pathlib, sys; from sessions import events, writing\n"
        "from triplescope.opening import session_header\n"
        "writer = writing.SessionWriter(pathlib.Path(sys.argv[1]), session_header('ask'))\n"
        "for n in itertools.count(): writer.append(events.EditorChanged(str(n))); print(n, flush=True)"
    )
    with subprocess.Popen([sys.executable, "-c", program, path], stdout=subprocess.PIPE) as child:
        confirmed = [child.stdout.readline() for _ in range(500)]
        child.kill()
        confirmed += child.stdout.readlines()
    assert texts(path)[: len(confirmed)] == [str(n) for n in range(len(confirmed))]
    write(path, "the lock died with it")


def test_damaged_lines_and_unknown_events_are_skipped_and_kept(path):
    write(path, "one")
    with path.open("ab") as file:
        file.write(
            b'garbage\n{"type": "from_the_future"}\n{"type": "editor_changed"}\n' + b"[" * 100_000 + b"\n"
        )
    write(path, "two")
    session = read(path)
    assert (texts(path), session.damaged_lines, session.unknown_types) == (
        ["one", "two"],
        [3, 5, 6],
        {"from_the_future"},
    )
    assert b"from_the_future" in path.read_bytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("@prefix : <x:> .", "not a Triplescope session"),
        ('{"format": "triplescope-session", "version": 2}', "Upgrade"),
    ],
)
def test_another_file_is_neither_read_nor_touched(path, content, cause):
    path.write_text(content)
    for attempt in (read, write):
        with pytest.raises(SessionError, match=cause):
            attempt(path)
    assert path.read_text() == content


def test_a_second_writer_gets_a_copy(path, tmp_path):
    first = SessionWriter(path, HEADER)
    first.append(ev.EditorChanged("shared"))
    with pytest.raises(SessionBusy):
        write(path)
    second = SessionFolder(tmp_path).continue_or_copy(path, HEADER)
    for writer, text in ((first, "first"), (second, "second")):
        writer.append(ev.EditorChanged(text))
        writer.close()
    assert (texts(path), texts(second.path)) == (["shared", "first"], ["shared", "second"])


def test_a_full_disk_warns_once_and_catches_up(path, monkeypatch):
    def full(file, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    writer, warnings = SessionWriter(path, HEADER), []
    writer.on_failure = warnings.append
    with monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        writer.append(ev.EditorChanged("one"))
        writer.append(ev.EditorChanged("two"))
    writer.append(ev.EditorChanged("three"))
    writer.close()
    assert (len(warnings), texts(path)) == (1, ["one", "two", "three"])
