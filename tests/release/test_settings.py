"""Flags, keywords and config files give the settings, digests and folders that they gave."""

import shlex
from contextlib import suppress
from pathlib import Path

import pytest
from support.release import RUNS, assert_holds, headers, parsed, recorded

from peerscope import api, cli

FLAGS, SETTINGS = recorded("flags"), recorded("settings")
FIRST = {
    "compare": ["one", "other"],
    "logs": ["log.csv"],
    "questions": ["sums.jsonl"],
    "report": ["one"],
}


@pytest.fixture(scope="module")
def app():
    return cli._app()


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_reaches_its_setting(app, command):
    for line, settings in FLAGS[command]["lines"].items():
        assert_holds(parsed(app, shlex.split(line)), settings)


@pytest.mark.parametrize("command", FLAGS)
def test_options_that_no_run_stores_state_the_same_defaults(app, command):
    arguments = {a.name: a for a in app[command].assemble_argument_collection()}
    for flag, default in FLAGS[command]["defaults"].items():
        stated = f"{arguments[flag].parameter.help} [default: {arguments[flag].field_info.default}]"
        assert f"[default: {default}]" in stated.replace(".0]", "]"), flag


def refusal(command, **keywords):
    with pytest.raises(api.InputError) as refused:
        getattr(api, command)(*FIRST.get(command, ["random"]), **keywords)
    return str(refused.value)


@pytest.mark.parametrize("command", FLAGS)
def test_every_keyword_and_config_key_is_checked_as_its_own_setting(command):
    """No setting takes these values, so a refusal that names the flag shows that it was read."""
    keywords = FLAGS[command]["keywords"]
    needed = {"recipe": "sft"} if command == "train" else {}
    for name in (name for name in keywords if name != "config"):
        flag = name.replace("_", "-")
        assert f"--{flag}:" in refusal(command, **needed | {name: object()})
        if "config" in keywords:
            Path("bad.toml").write_text(f"{flag} = 07:30:00")
            others = {key: value for key, value in needed.items() if key != name}
            assert f"--{flag}:" in refusal(command, config="bad.toml", **others)


@pytest.mark.parametrize("command", FLAGS)
def test_a_misspelt_keyword_is_an_input_error(command):
    assert "limt" in refusal(command, limt=5)


def test_a_misspelt_key_in_a_table_is_an_input_error():
    assert "pears" in refusal("audit", pressure={"pears": 3})
    Path("bad.toml").write_text("[pressure]\npears = 3")
    assert "pears" in refusal("pressure", config="bad.toml")
    assert "pears" in refusal("audit", config="bad.toml")


def upgrade_step(case):
    """What a command needs to go on with its run, now that `--preset paper` means the paper's."""
    if case["function"] in ("pressure", "mitigate") and case["keywords"].get("preset") == "paper":
        return {"questions": "starter", "protocol": "controlled", "readout": "auto"}
    return {}


def assert_same_run(case):
    assert [folder.name for folder in RUNS.iterdir()] == [case["folder"]]
    now = headers(RUNS / case["folder"])
    config = now["run.db"]["config"]
    if case["function"] == "audit" and case["keywords"].get("preset") == "standard":
        config["study"] = [s for s in config["study"] if s != "team"]  # It now runs that too.
    assert_holds(now, case["headers"])


@pytest.mark.parametrize("name", SETTINGS)
def test_keywords_start_the_same_run(name):
    case = SETTINGS[name]
    with suppress(api.RunStopped):
        getattr(api, case["function"])(
            *case["positional"], **case["keywords"], **upgrade_step(case)
        )
    assert_same_run(case)


@pytest.mark.parametrize("name", [name for name, case in SETTINGS.items() if case["command"]])
def test_flags_start_the_same_run(name):
    case = SETTINGS[name]
    step = [f"--{flag}={value}" for flag, value in upgrade_step(case).items()]
    assert cli.main([*shlex.split(case["command"]), *step]) == (
        0 if case["function"] == "logs" else 3
    )
    assert_same_run(case)


@pytest.mark.parametrize("name", ["pressure-0", "ingroup-3", "tendency-6"])
def test_a_dry_run_names_the_same_folder_and_writes_nothing(name):
    case = SETTINGS[name]
    run = getattr(api, case["function"])(*case["positional"], dry_run=True)
    assert run.folder == RUNS / case["folder"]
    assert not RUNS.exists()
