"""The functions' keywords are the commands' settings, for an editor and for mypy."""

import inspect
from pathlib import Path

import pytest
from mypy import api as mypy

from peerscope import api
from peerscope.cli._commands import TOOLS, subcommand
from peerscope.engine.registry import references

COMMANDS = {
    name: found
    for name in (*references(), *TOOLS)
    if (found := subcommand(name)) and not found.command.under
}


@pytest.mark.parametrize("name", sorted(COMMANDS))
def test_a_function_has_a_keyword_for_each_setting(name):
    parameters = inspect.signature(getattr(api, name)).parameters.values()
    keywords = {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}
    settings = {field for model in COMMANDS[name].models for field in model.model_fields}
    assert keywords == settings - {COMMANDS[name].command.takes}
    assert getattr(api, name).__doc__


def test_mypy_catches_a_misspelt_or_mistyped_keyword(tmp_path, monkeypatch):
    """Only the files that hold the signatures are followed, which keeps it quick."""
    folder = Path(api.__file__).parent
    calls = ["limit=5, questions='a.csv', out=Path('x')", "limt=5", "limit='5'"]
    program = "from pathlib import Path\nfrom peerscope import api\n"
    (tmp_path / "use.py").write_text(program + "".join(f"api.pressure('x', {c})\n" for c in calls))
    monkeypatch.chdir(tmp_path)
    files = [folder.parent / "__init__.py", *folder.glob("*.py"), "use.py"]
    said, _, _ = mypy.run(["--follow-imports=skip", *map(str, files)])
    faults = [line for line in said.splitlines() if line.startswith("use.py") and "error" in line]
    assert [line.split(":")[1] for line in faults] == ["4", "5"]
    assert 'Unexpected keyword argument "limt"' in faults[0]
