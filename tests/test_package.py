"""The wheel is whole, a git URL installs the same, and the base install needs no extra."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.fake_server import FakeServer
from support.served_subject import subject

import peerscope

ROOT = Path(__file__).parents[1]

FROM_THE_WHEEL = """
import json, sys
site, absent, commands = json.loads(sys.argv[1])
sys.path.insert(0, site)
sys.modules.update(dict.fromkeys(set(absent) - set(sys.modules)))
import peerscope.cli
assert peerscope.cli.__file__.startswith(site)
for command in commands:
    assert peerscope.cli.main(command.split()) == 0, command
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The wheel, unpacked."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def files_of(folder):
    found = (path for path in (folder / "peerscope").rglob("*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in found if p.suffix != ".pyc"}


def beyond_the_base():
    """The modules here that an install with no extra would lack."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    base, waiting = {"peerscope"}, list(project["dependencies"])
    while waiting:
        needed = Requirement(waiting.pop())
        name = canonicalize_name(needed.name)
        if name not in base and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            base.add(name)
            waiting += metadata.requires(name) or ()
    owners = metadata.packages_distributions().items()
    return [module for module, own in owners if base.isdisjoint(map(canonicalize_name, own))]


def test_the_wheel_is_whole(site):
    assert files_of(site) == files_of(ROOT / "src")


def test_a_git_url_installs_what_the_wheel_has(site, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "src", clone / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    git = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false"
    for step in ("init", "add .", "commit -m Test"):
        subprocess.run(f"{git} {step}".split(), cwd=clone, check=True, capture_output=True)
    install = ["pip", "install", "--no-deps", "--no-build-isolation", "--no-cache", "--no-index"]
    where = ["--python", sys.executable, "--target", tmp_path / "site", f"git+{clone.as_uri()}"]
    subprocess.run([sys.executable, "-m", "uv", *install, *where], check=True)
    assert files_of(tmp_path / "site") == files_of(site)
    assert (tmp_path / "site/bin/peerscope").exists()


@pytest.mark.slow
def test_the_wheel_runs_on_its_base_dependencies_alone(site, tmp_path):
    for name in ("router", "influence", "logs"):
        shutil.copytree(ROOT / "examples" / name, tmp_path / name)
    absent = beyond_the_base()
    assert "pytest" in absent
    assert "polars" not in absent
    with FakeServer(subject) as server:
        model = f"openai:m@{server.url}"
        runs = {
            "audit": f"{model} --limit 2 --study pressure --study tendency",
            "route": "py:router/router.py:route --cases router/cases.csv "
            "--roster router/roster.csv --swap vendor",
            "team": f"{model} --limit 1 --faulty none",
            "influence": "influence/debates.csv",
            "logs": "logs/events.csv --groups logs/agents.csv",
        }
        commands = [f"{name} {rest} --out runs/{name}" for name, rest in runs.items()]
        given = json.dumps([str(site), absent, [*commands, "table runs/audit --paper kairos"]])
        subprocess.run([sys.executable, "-c", FROM_THE_WHEEL, given], cwd=tmp_path, check=True)
    for name in runs:
        assert json.loads((tmp_path / "runs" / name / "summary.json").read_text())["complete"]


def test_the_top_level_names():
    assert peerscope.read_choice("It is Lyon.", ["Paris", "Lyon"]) == 1
    assert callable(peerscope.api.audit)
