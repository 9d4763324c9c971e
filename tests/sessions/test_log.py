import errno
import os
import subprocess
import sys

import pytest

from triplescope.sessions import events as ev
from triplescope.sessions.folder import SessionFolder
from triplescope.sessions.log import SessionBusy, SessionError, SessionWriter, read, read_on, session_header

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


def test_a_hundred_kills_at_random_moments_lose_no_finished_event(path):
    # One interpreter forks all the writers, which spares a hundred start-ups.
    program = """
import itertools, os, pathlib, random, signal, sys, time
from triplescope.sessions import events, log
from triplescope.sessions.log import session_header
chance = random.Random(0)
for life in range(100):
    ready, started = os.pipe()
    if not (child := os.fork()):
        writer = log.SessionWriter(pathlib.Path(sys.argv[1]), session_header("ask"))
        for n in itertools.count():
            writer.append(events.EditorChanged(f"{life} {n} " + "é" * chance.choice((1, 100, 30_000))))
            os.write(1, f"{life} {n}\\n".encode())
            n or os.write(started, b".")
    os.read(ready, 1)
    time.sleep(chance.random() / 500)
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""
    confirmed = subprocess.run(
        [sys.executable, "-c", program, path], capture_output=True, text=True, check=True
    )
    write(path, "the lock died with it")
    found = [text.rpartition(" ")[0] for text in texts(path)]
    assert len({line.split()[0] for line in confirmed.stdout.splitlines()}) == 100
    assert set(confirmed.stdout.splitlines()) <= set(found)
    assert (len(set(found)), read(path).warnings) == (len(found), [])


def test_reading_on_takes_a_line_once_however_it_arrives(path):
    write(path, "é", "two")
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"\n")])
    session = read(path)
    for size in range(data.index(b"\n"), len(data) + 1):
        path.write_bytes(data[:size])
        read_on(session)
    assert ([event.text for event in session.events], session.lines, session.warnings) == (
        ["é", "two"],
        [2, 3],
        [],
    )


def test_a_branch_keeps_events_of_unknown_type(path, tmp_path):
    write(path, "one")
    with path.open("ab") as file:
        file.write(b'{"type": "from_the_future"}\n')
    write(path, "two")
    branch = SessionFolder(tmp_path).branch(path, HEADER, 3, ev.EditorChanged("other"))
    assert (texts(branch), read(branch).unknown_types) == (["one", "other"], {"from_the_future"})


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
