"""A run that is stopped, or whose journal is damaged, neither passes nor pays twice."""

import sqlite3
from contextlib import closing
from pathlib import Path
from pkgutil import resolve_name
from xml.etree import ElementTree

import pytest

from peerscope import api
from peerscope.cli import main

SMALL = ["--limit", "3", "--history-rounds", "0", "--belief-samples", "1", "--quiet"]
RUN = ["pressure", "random", "--out", "run", *SMALL]
GATE = {"limit": 3, "history_rounds": 0, "quiet": True, "out": "run"}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


@pytest.mark.parametrize(
    ("kind", "step"),
    [
        ("study", "write_csv"),
        ("study", "write_junit"),
        ("audit", "write_csv"),
        ("several", "write_junit"),
    ],
)
def test_a_gated_run_interrupted_after_its_last_call_resumes(kind, step, monkeypatch):
    models = ["random", "py:support.subjects:stubborn"][: 1 + (kind == "several")]
    Path("sums.jsonl").write_text(
        "\n".join(
            f'{{"question": "What is {n} + 1?", "options": ["{n + 1}", "{n}0"], "answer": "A"}}'
            for n in range(2, 5)
        )
    )
    settings = {"out": "run", "quiet": True, "questions": "sums.jsonl", "junit": "gates.xml"}

    def run():
        if kind == "audit":
            own = {"history_rounds": 0}
            return api.audit(
                *models, study="pressure", pressure=own, fail_if="pressure.sway>2", **settings
            )
        return api.pressure(*models, history_rounds=0, fail_if="sway>2", **settings)

    def interrupt_once_finished(original):
        def step(*arguments, **keywords):
            if api.load_run("run").complete:
                raise KeyboardInterrupt
            return original(*arguments, **keywords)

        return step

    with monkeypatch.context() as patch:
        where = "engine.execute" if step == "write_junit" else "engine.outputs"
        target = f"peerscope.{where}.{step}"
        patch.setattr(target, interrupt_once_finished(resolve_name(target)))
        with pytest.raises(KeyboardInterrupt):
            run()
    resumed = run()
    assert (resumed.spent.new_calls, resumed.complete) == (0, True)
    assert run().spent.reused_calls == 0, "answers that have had their verdict are not used again"


def outcome(path="gates.xml"):
    return [child.tag for case in ElementTree.parse(path).iter("testcase") for child in case]


@pytest.fixture
def passed():
    Path("gates.xml").write_text("<testsuite><testcase><system-out/></testcase></testsuite>")
    assert outcome() == ["system-out"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([*RUN, "--max-calls", "2"], 3),
        ([*RUN, "--questions", "absent.csv"], 2),
        ([*RUN, "--peers", "-4"], 2),
        ([*RUN, "--peers", "many"], 2),
        ([*RUN, "--no-such-flag"], 2),
        ([*RUN, "--config", "absent.toml"], 2),
        ([*RUN, "--baseline", "nowhere"], 2),
        (["audit", "random", "--study", "pressure", "--max-calls", "2"], 3),
        (["logs", "absent.csv"], 2),
        (["report", "nowhere"], 2),
    ],
)
def test_no_verdict_leaves_no_earlier_pass_in_place(passed, arguments, code):
    assert main([*arguments, "--junit", "gates.xml"]) == code
    assert outcome() == ["error"]


def test_a_junit_file_named_in_a_config_with_a_bad_setting_is_replaced(passed):
    Path("bad.toml").write_text('junit = "gates.xml"\npeers = -4')
    assert main([*RUN, "--config", "bad.toml"]) == 2
    assert "--peers" in ElementTree.parse("gates.xml").find(".//error").get("message")


def test_the_earlier_pass_is_gone_before_the_first_call_in_case_of_a_kill(passed):
    seen = []
    api.pressure(lambda messages: seen.append(outcome()) or "A", junit="gates.xml", **GATE)
    assert seen[0] == ["error"]
    assert "error" not in outcome()


def test_a_dry_run_leaves_the_junit_file_alone(passed):
    assert main([*RUN, "--junit", "gates.xml", "--dry-run"]) == 0
    assert outcome() == ["system-out"]


@pytest.mark.parametrize("error", [KeyError("x"), SystemExit(1), MemoryError(), BaseException()])
def test_an_unexpected_error_is_not_a_failed_gate(passed, error, monkeypatch, capsys):
    monkeypatch.setattr("peerscope.engine.outputs.write_csv", raising(error))
    assert main([*RUN, "--junit", "gates.xml"]) == 4
    assert "Traceback" in capsys.readouterr().err
    assert outcome() == ["error"]


def test_debugging_keeps_the_exit_code(monkeypatch, capsys):
    monkeypatch.setenv("PEERSCOPE_DEBUG", "1")
    assert main(["report", "nowhere"]) == 2
    assert "Traceback" in capsys.readouterr().err


def change(sql):
    with closing(sqlite3.connect("run/run.db")) as db, db:
        assert db.execute(sql).rowcount


def assert_called_damaged(command, capsys):
    capsys.readouterr()
    assert main(command) == 2
    said = capsys.readouterr().err
    assert "run.db is damaged" in said
    assert "disk" not in said
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("sql", "command"),
    [
        ("UPDATE events SET data = '{\"question'", ["report", "run"]),
        ("UPDATE events SET data = '{}'", ["report", "run"]),
        ("UPDATE events SET data = CAST(x'ff' AS TEXT)", ["report", "run"]),
        ("UPDATE meta SET value = '[]'", ["report", "run"]),
        ("UPDATE meta SET value = '[]'", RUN),
        ("UPDATE calls SET reply = '{'", ["report", "run"]),
        ("UPDATE calls SET reply = '{\"text\": 5}'", RUN),
        ("ALTER TABLE events RENAME TO gone", RUN),
    ],
)
def test_a_corrupt_row_is_called_damage(sql, command, capsys):
    assert main(RUN) == 0
    change(sql)
    assert_called_damaged(command, capsys)


def test_a_corrupt_copy_of_a_log_is_called_damage(capsys):
    Path("log.csv").write_text("from,to\na,b\nb,c\nc,a\n")
    assert main(["logs", "log.csv", "--out", "run"]) == 0
    change("UPDATE events SET data = json_replace(data, '$.data', 'AAAA')")
    assert_called_damaged(["report", "run"], capsys)


def test_a_journal_that_is_cut_short_anywhere_is_called_damaged(capsys):
    assert main(RUN) == 0
    whole = Path("run/run.db").read_bytes()
    for size in (50, 4096, len(whole) // 2, len(whole) - 4096, len(whole) - 2000, len(whole) - 1):
        Path("run/run.db").write_bytes(whole[:size])
        assert_called_damaged(["report", "run"], capsys)
        assert_called_damaged(RUN, capsys)
        assert Path("run/run.db").read_bytes() == whole[:size]


def test_a_full_disk_is_still_called_that(monkeypatch, capsys):
    connect = sqlite3.connect

    def with_little_room(*arguments, **keywords):
        db = connect(*arguments, **keywords)
        db.execute("PRAGMA max_page_count = 8")
        return db

    monkeypatch.setattr(sqlite3, "connect", with_little_room)
    assert main(RUN) == 3
    assert "the disk has space" in capsys.readouterr().err


@pytest.mark.parametrize(
    "command", ["pressure random --out", "pressure random --prompts", "report", "logs"]
)
def test_a_name_that_is_too_long_for_a_file_is_bad_input(command, capsys):
    assert main([*command.split(), "x" * 300]) == 2
    assert "too long" in " ".join(capsys.readouterr().err.split())
