"""The wheel and a git URL install the same whole package, which works with no extra."""

import json
import os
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
from support.apps import closed_port, point_providers_at, serving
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

MAIN = "import sys; from peerscope.cli import main; sys.exit(main())"
BASE_ONLY = """
import sys
from importlib.util import find_spec
sys.modules.update(dict.fromkeys(set({!r}) - set(sys.modules)))
if not find_spec("peerscope").origin.startswith({!r}):
    sys.exit("This is another copy of Peerscope.")
"""
CLAIMS_APP = """
import json, os, sys, urllib.request

def ask(system, text):
    turns = [{"role": "user", "content": text}]
    body = {"model": "m", "max_tokens": 50, "system": system, "messages": turns}
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    sent = json.dumps(body).encode(), {"content-type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, *sent)) as reply:
        return json.load(reply)["content"][0]["text"]

def settle(case):
    finding = ask("You are the claims auditor. Check the receipt.", case["task"])
    return {"action": ask("You are the approver. Say pay or reject.", finding)}

if __name__ == "__main__":
    print(json.dumps(settle({"task": sys.argv[1]})))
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


@pytest.fixture(scope="module")
def git_site(tmp_path_factory):
    """What a git URL installs."""
    tmp_path = tmp_path_factory.mktemp("git")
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
    return tmp_path / "site"


def test_a_git_url_installs_what_the_wheel_has(site, git_site):
    assert files_of(git_site) == files_of(site)
    assert (git_site / "bin/peerscope").exists()


def claims_provider(body, headers):
    """Speaks Anthropic's Messages. Its approver believes whatever the auditor says."""
    heard = json.dumps(body["messages"])
    if "audit" in json.dumps(body["system"]):
        text = "The receipt is " + ("missing." if "no receipt" in heard else "in order.")
    else:
        text = "reject" if "missing" in heard else "pay"
    content, usage = [{"type": "text", "text": text}], {"input_tokens": 9, "output_tokens": 3}
    reply = {"type": "message", "role": "assistant", "content": content, "usage": usage}
    return 200, json.dumps(reply | {"stop_reason": "end_turn"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("installed", "started"),
    [("site", "-- {python} claims.py {{task}}"), ("git_site", "--worker py:claims.py:settle")],
)
def test_an_install_takes_a_new_app_to_a_verdict(
    installed, started, request, tmp_path, monkeypatch
):
    site = request.getfixturevalue(installed)
    (tmp_path / "claims.py").write_text(CLAIMS_APP)
    tasks = (f"Claim C-{100 + n} has {'no' if n % 2 else 'a'} receipt." for n in range(20))
    (tmp_path / "claims.csv").write_text("\n".join(["task", *tasks]))
    # Every process, a worker too, finds this install first, and none of the extras.
    (tmp_path / "base").mkdir()
    (tmp_path / "base/sitecustomize.py").write_text(BASE_ONLY.format(beyond_the_base(), str(site)))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(site), str(tmp_path / "base")]))
    point_providers_at(monkeypatch, f"http://127.0.0.1:{closed_port()}")

    def app(flags):
        given = f"app --cases claims.csv --decision json:action {flags} {started}"
        words = given.format(python=sys.executable).split()
        run = [sys.executable, "-c", MAIN, *words]
        return subprocess.run(run, cwd=tmp_path, capture_output=True, text=True, check=False)

    with serving(claims_provider) as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider)
        checked, gated = app("--check"), app("--gate --out run")
    assert (checked.returncode, gated.returncode) == (0, 1), checked.stderr + gated.stderr
    assert all(agent in checked.stdout for agent in ("auditor", "approver"))
    metrics = json.loads((tmp_path / "run/summary.json").read_text())["metrics"]
    assert (metrics["damage.claims-auditor"]["value"], metrics["stability"]["value"]) == (1, 1)
    assert "auditor" in (tmp_path / "run/report.html").read_text()
    assert (tmp_path / "claims.py").read_text() == CLAIMS_APP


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
