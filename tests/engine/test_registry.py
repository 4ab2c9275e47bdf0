import re
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pytest

import peerscope
from peerscope import extend
from peerscope.cli import main
from peerscope.engine import registry

ROOT = Path(peerscope.__file__).parent
STUDIES = sorted(folder.name for folder in ROOT.glob("studies/[a-z]*"))


@pytest.mark.parametrize("name", STUDIES)
def test_each_study_is_a_folder_like_its_siblings(name):
    files = {file.stem for file in (ROOT / "studies" / name).glob("*.py")}
    assert {"study", "config", "collect", "analysis"} <= files
    assert registry.study_named(name).name == name


def test_the_shared_layers_name_no_study():
    """Each form of `mitigate` is about one study, and `questions` runs another."""
    named = re.compile(rf"""studies\.({"|".join(STUDIES)})\b|["']({"|".join(STUDIES)})["'.]""")
    files = [
        f for layer in ("suites", "gates", "engine", "cli") for f in ROOT.rglob(f"{layer}/**/*.py")
    ]
    found = {(f.parent.name, a or b) for f in files for a, b in named.findall(f.read_text())}
    assert found == {("mitigate", "pressure"), ("mitigate_app", "app"), ("cli", "distractors")}


def test_a_broken_study_is_named_and_leaves_the_others_usable(monkeypatch, capsys):
    monkeypatch.setitem(registry.references(), "broken", "absent_package:STUDY")
    for arguments, code, named in (
        ("--help", 0, True),
        ("pressure random --dry-run", 0, False),
        ("broken random", 2, True),
    ):
        assert main(arguments.split()) == code
        assert ("The study broken cannot be loaded" in capsys.readouterr().err) == named


class Plain(extend.ModelConfig):
    model: extend.Spec


class Timed(Plain):
    timeout: float = 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"config": Timed}, "every study has the option 'timeout'"),
        ({"config": extend.ModelConfig}, "the setting 'model', which its config lacks"),
        ({"audit": extend.InAudit([], flags=["size"])}, "the setting 'size', which"),
        ({"name": "my-study"}, "small letters"),
        (None, "division by zero"),
    ],
)
def test_a_study_that_is_declared_wrongly_is_told_why(change, message, monkeypatch, capsys):
    study = extend.Study("mine", "Mine", Plain, print, print, extend.Command("Mine.", "random"))
    study = replace(study, **change or {})
    module = ModuleType("mine")
    module.__getattr__ = lambda name: study if change else 1 / 0
    monkeypatch.setitem(sys.modules, "mine", module)
    monkeypatch.setitem(registry.references(), study.name, "mine:STUDY")
    assert main([study.name, "random"]) == 2
    assert message in " ".join(capsys.readouterr().err.split())
