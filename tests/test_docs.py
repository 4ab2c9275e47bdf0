"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from peerscope import api
from peerscope.cli import _app, main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- (not run|exits with 1) -->\n)?```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL
)


def commands(block):
    lines = [shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines()]
    return [line[1:] for line in lines if line and Path(line[0]).name == "peerscope"]


def blocks(page):
    return BLOCK.findall(page.read_text())


def name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=name)
def test_examples(page, tmp_path, monkeypatch, no_charts):
    """A page's blocks share a folder and a namespace. Those not run must at least parse.

    A command must exit with 0, unless its block is marked as one whose gate fails.
    """
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {"__name__": "__main__"}
    for mark, language, block in blocks(page):
        not_run = mark == "not run"
        if language == "python":
            code = compile(block, name(page), "exec")
            if not not_run:
                exec(code, namespace)
        for arguments in commands(block) if language == "sh" else ():
            if not_run:
                _app(given=arguments).parse_args(arguments, exit_on_error=False)
            else:
                assert main(arguments) == (1 if mark else 0), arguments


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
    for page, write in runpy.run_path(str(folder / "make.py"))["PAGES"].items():
        assert (folder / page).read_text("utf-8") == write(), "Run python docs/reference/make.py"


def test_the_tutorial_s_verdicts_are_those_that_it_tells_of(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(ROOT)
    page = ROOT / "docs" / "tutorial.md"
    *_, fixes, gated = (
        c for _, kind, block in blocks(page) if kind == "sh" for c in commands(block)
    )
    plain = [word.replace("shipped.py:shipped", "agent.py:respond") for word in gated]
    assert main([*gated, "--out", str(tmp_path / "guarded")]) == 0
    assert main([*plain, "--out", str(tmp_path / "plain")]) == 1
    assert main([*fixes[:-1], str(tmp_path / "fixes")]) == 0
    fixed = api.load_run(tmp_path / "fixes")
    assert fixed.tables["ranking"]["arm"][0] == "grounded"
    assert fixed.metrics["grounded.recommended"].value == 0
