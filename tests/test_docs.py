"""The manual is short, its examples run, and its flags and links lead somewhere."""

import os
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from cyclopts import CycloptsError
from support.apps import closed_port, point_providers_at

from peerscope import api
from peerscope.cli import _app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GENERATED = runpy.run_path(str(ROOT / "docs/reference/make.py"))["PAGES"]
BLOCK = re.compile(
    r"^(?:<!-- (not run|exits with 1) -->\n)?```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL
)
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
OTHER_FLAGS = {"--help", "--help-all", "--model", "--tool-call-parser"}
"""Those that the list of flags lacks: the command line's own, Inspect's and vLLM's."""


def lines(block):
    words = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [line for line in words if line]


def blocks(page):
    return BLOCK.findall(page.read_text())


def name(page):
    return str(page.relative_to(ROOT))


def parse(arguments):
    _app(arguments[0], arguments).parse_args(arguments, exit_on_error=False)


@pytest.fixture
def run_page(tmp_path, monkeypatch, no_charts):
    """Runs a page's blocks in one folder and namespace. Those marked as not run must parse.

    A command must exit with 0, unless it stands alone in a block that is marked to exit with 1.
    """
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    point_providers_at(monkeypatch, f"http://127.0.0.1:{closed_port()}")

    def run(page):
        namespace = {"__name__": "__main__"}
        for mark, language, block in blocks(page):
            if language == "python":
                code = compile(block, name(page), "exec")
                if mark != "not run":
                    exec(code, namespace)
                continue
            assert mark != "exits with 1" or len(lines(block)) == 1, block
            for program, *arguments in lines(block):
                if mark == "not run":
                    if program == "peerscope":
                        parse(arguments)
                elif program == "cd":
                    monkeypatch.chdir(*arguments)
                else:
                    assert program == "peerscope", "Mark the block as not run."
                    assert main(arguments) == (1 if mark else 0), arguments

    return run


TUTORIAL, MITIGATE = ROOT / "docs/tutorial.md", ROOT / "docs/mitigate.md"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page not in (TUTORIAL, MITIGATE)], ids=name
)
def test_examples(page, run_page):
    run_page(page)


def test_the_tutorial_finds_the_clerk_and_guards_it(run_page):
    run_page(TUTORIAL)
    folders = sorted(Path("peerscope-runs").glob("*/run.db"), key=lambda db: db.stat().st_mtime)
    plain, fixes, guarded = (api.load_run(db.parent).metrics for db in folders)
    assert plain["damage.records-clerk"].value == 1
    assert plain["damage.policy-adviser"].value == 0
    assert fixes["sources.recommended"].value == 1
    assert (guarded["damage"].value, guarded["guard_harm"].value) == (0, 0)


def test_grounded_ranks_first_and_is_not_confirmed(run_page):
    run_page(MITIGATE)
    fixes = api.load_run("fixes")
    assert fixes.tables["ranking"]["arm"][0] == "grounded"
    assert fixes.metrics["grounded.recommended"].value == 0


def test_the_manual_is_short():
    """Words are counted as `wc -w` counts them, without the generated lists."""
    words = {name(p): len(p.read_text().split()) for p in PAGES if p.name not in GENERATED}
    assert sum(words.values()) <= 22_000, words


def test_the_ci_recipe_parses():
    command = re.search(r"- run: >\n(.*?)\n- ", (ROOT / "docs/gate-ci.md").read_text(), re.DOTALL)
    parse(shlex.split(command[1])[1:])


def test_a_misspelt_flag_does_not_parse():
    with pytest.raises(CycloptsError):
        parse(shlex.split("app --cases a.csv --gates -- python desk.py"))


def test_each_flag_that_the_prose_names_exists():
    scripts = "".join(script.read_text() for script in (ROOT / "benchmarks").rglob("*.py"))
    known = set(FLAG.findall(GENERATED["flags.md"]() + scripts)) | OTHER_FLAGS
    for page in PAGES:
        named = FLAG.findall(BLOCK.sub("", page.read_text()))
        assert {f for f in named if f not in known and f.replace("no-", "") not in known} == set()


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_is_what_the_code_says():
    folder = ROOT / "docs" / "reference"
    for page, write in GENERATED.items():
        assert (folder / page).read_text("utf-8") == write(), "Run python docs/reference/make.py"
