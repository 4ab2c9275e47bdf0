"""These tests hold each release as it was, and use only what it made public.

When one fails, mend the code. The fixtures are never remade. A figure or a verdict that was wrong,
and is corrected, gets a row in `support/release_changes.py`.
"""

import shutil
import sys
import tarfile

import pytest
from support.release import FIXTURES, RELEASES, RUNS


@pytest.fixture
def release(request):
    """The fixtures of the release that the test's case names, as in `0.2/team-own`, or of 0.1."""
    given = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    named = given.get("name", "").partition("/")[0]
    return FIXTURES / f"release-{named if named in RELEASES else '0.1'}"


@pytest.fixture(autouse=True)
def work(release, tmp_path, monkeypatch, no_charts):
    """A copy of the user's files, as the current folder."""
    shutil.copytree(release / "work", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])  # Loading an agent adds its folder.
    # Whatever is installed, a resume must take the path of a later version.
    monkeypatch.setattr("peerscope.engine.collect.version", lambda _: "9.0")


@pytest.fixture
def restore(release):
    """Puts back what a command left, and gives its folder."""

    def copy(name, state="stopped"):
        stored = release / state / name.rpartition("/")[2]
        if stored.is_dir():
            shutil.copytree(stored, RUNS)
        else:
            with tarfile.open(f"{stored}.tar.xz") as archive:
                archive.extractall(filter="data")
        [folder] = RUNS.iterdir()
        return folder

    return copy
