"""The docs' links lead somewhere, and their commands and programs work."""

import itertools
import re
import shlex
from pathlib import Path

import pytest

from tests.support import library
from tests.support.model import ModelServer, turn
from triplescope.cli.main import COMMANDS, parse
from triplescope.workspace import settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FOLDERS = "agent|benchmarks|cli|docs|grounding|scripts|sessions|src|tests|themes|tui|workspace|\\.ci"
PROGRAMS = ("triplescope", "scripts/run")
SERVERS = ("mcp", "serve", "challenge")
# Done, a check found a problem, or the result is partial.
WORKED = (0, 1, 4)


def name_of(page):
    return page.name


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    """The words of each Triplescope command in the page's shell blocks, and the file that `>` sends it to."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        # An option in square brackets may be left out.
        words = shlex.split(re.sub(r" \[--[^]]*\]", "", line), comments=True)
        for _, group in itertools.groupby(words, lambda word: word in ("&&", "&", "|")):
            program, *argv = group
            if program in PROGRAMS:
                yield (argv[:-2], argv[-1]) if argv[-2:-1] == [">"] else (argv, None)


def provide_inputs(argv):
    for flag, word in itertools.pairwise(["", *argv]):
        name = word.rpartition("=")[2]  # As in --context URL=FILE.
        if flag not in ("-o", "--session") and re.fullmatch(r"[\w.-]+", name):
            library.provide(Path(name))
        elif re.fullmatch(r"\w+/", name):
            Path(name).mkdir(exist_ok=True)


def can_run(argv, remote_names):
    """Not if it needs the network, a terminal or something of the reader's, or if it never ends."""
    arguments = parse(argv)
    prints = {"--print", "--check", "--live", "--json"} & set(argv)
    return not (
        any("://" in word or word.startswith("preset:") or word in remote_names for word in argv)
        or {"--fetch", "--resolver", "--profile"} & set(argv)
        or any(re.fullmatch(r"(?!HEAD)[A-Z]{2,}", word) for word in argv)
        or arguments.command in ("workbench", *SERVERS)
        or (arguments.command in ("replay", "results") and not prints)
    )


@pytest.fixture(autouse=True)
def offline(monkeypatch, closed_url):
    """So that a new example which asks a public service fails, and contacts nothing."""
    for name in ("http_proxy", "https_proxy"):
        monkeypatch.setenv(name, closed_url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def any_answer(request, monkeypatch):
    """A model that answers every question with a query that has rows on any graph."""
    answer = {"sparql": "SELECT ?class { [] a ?class }"}
    server = ModelServer(turn("answer", answer) for _ in itertools.count())
    request.addfinalizer(server.close)
    monkeypatch.setenv("TRIPLESCOPE_BASE_URL", server.url)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_cited_paths_exist(page):
    text = page.read_text(encoding="utf-8")
    # A capital marks a placeholder, as in themes/NAME.toml.
    cited = [ROOT / path for path in re.findall(rf"`((?:{FOLDERS})/[a-z0-9_./-]*)`", text)]
    linked = [page.parent / path for path in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", text)]
    modules = [ROOT / a / b for a, b in re.findall(r"-m (benchmarks|scripts)\.(\w+)", text)]
    run = [path / "__main__.py" if path.is_dir() else path.with_suffix(".py") for path in modules]
    assert [str(path) for path in (*cited, *linked, *run) if not path.exists()] == []


def test_linked_headings_exist():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in (*PAGES, ROOT / "CHANGELOG.md")
        for path, anchor in re.findall(r"\]\(([^):#]*)#([^)]*)\)", page.read_text(encoding="utf-8"))
        if anchor not in anchors(page.parent / path if path else page)
    ]
    assert broken == []


@pytest.mark.parametrize("page", [page for page in PAGES if any(commands(page))], ids=name_of)
def test_commands_work(page, cli, any_answer, tmp_path, monkeypatch):
    """All are parsed. Those that can be are run too, in the page's order and in one folder."""
    monkeypatch.chdir(tmp_path)
    remote_names = set()
    for argv, output in commands(page):
        provide_inputs(argv)
        if not can_run(argv, remote_names):
            remote_names.update(name for flag, name in itertools.pairwise(argv) if flag == "--name")
            continue
        if any(word.startswith("HEAD") for word in argv):
            library.commit_a_few_times()
        ran = cli(*argv)
        assert ran.status in WORKED, f"triplescope {shlex.join(argv)}\n{ran.err}"
        if output:
            Path(output).write_text(ran.out, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_within_sentences_have_real_options(page, capsys):
    """These are often incomplete, so they are not run."""
    names = "|".join(COMMANDS)
    for command, rest in re.findall(rf"`(?:triplescope )?({names}) ([^`]*)`", page.read_text("utf-8")):
        action = rest.split()[:1] if command in ("card", "sources") else []
        with pytest.raises(SystemExit) as ending:
            parse([command, *action, "--help"])
        known = re.findall(r"--[\w-]+", capsys.readouterr().out)
        assert ending.value.code == 0, f"{command} {rest}"
        assert set(re.findall(r"--[\w-]+", rest)) <= set(known), f"{command} {rest}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name_of)
def test_programs_run(page, any_answer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for program in blocks(page, "python"):
        for name in re.findall(r'"([\w-]+\.\w+)"', program):
            library.provide(Path(name))
        exec(program, {})


def test_the_listed_defaults_are_the_defaults(tmp_path, monkeypatch):
    monkeypatch.delenv("TRIPLESCOPE_BASE_URL")
    monkeypatch.delenv("TRIPLESCOPE_EMBEDDINGS")
    (tmp_path / "listed.toml").write_text(blocks(ROOT / "docs/settings.md", "toml")[0], encoding="utf-8")
    assert settings.load(tmp_path / "listed.toml") == settings.load(tmp_path / "absent.toml")


def test_each_reference_file_ends_a_commands_help(capsys):
    files = list((ROOT / "cli/reference").iterdir())
    assert files
    for file in files:
        with pytest.raises(SystemExit):
            parse([*file.stem.split("-"), "--help"])
        assert capsys.readouterr().out.endswith(file.read_text(encoding="utf-8"))
