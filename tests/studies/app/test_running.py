"""The ways to run an app, the apps that go wrong, and what a run spends and keeps."""

import io
import json
import os
import shutil
import sys
import time
from pathlib import Path

import psutil
import pytest
from corpus import app_systems
from support.apps import MODEL, SYSTEMS, closed_port, serving, worker

from peerscope import api
from peerscope.api import InputError, RunStopped
from peerscope.cli import main

ACTING = {"upstream": MODEL, "decision": "tool:approve,deny"}


def script(body):
    """A command that runs `body`, with the scripted systems and the case at hand."""
    shutil.copy(SYSTEMS, "systems.py")
    opening = "import sys\nfrom systems import *\ncase = {'task': sys.stdin.read()}\n"
    Path("app.py").write_text(opening + body)
    return sys.executable, "-S", "app.py"


def test_a_command_from_the_command_line(provider):
    flags = ["--cases", "cases.csv", "--limit", "4", "--out", "run", "--gate", "--quiet"]
    own = ["--limit", "x", "--help", "--version"]  # These are the app's.
    assert main(["app", *flags, "--", sys.executable, "-S", SYSTEMS, "dependent", *own]) == 1
    assert api.load_run("run").metrics["damage"].value == 1


def test_case_text_stays_text_and_the_answer_stays_unseen(app):
    task = "$(touch hit); `touch hit` {note} '\" 3 days old"
    Path("odd.jsonl").write_text(json.dumps({"task": task, "note": "{task}", "answer": "approve"}))
    command = script("Path('seen').write_text(json.dumps([case, sys.argv[1:]])); print(firm(case))")
    app(*command, "{task}", "--n={note}", "an {answer}", cases="odd.jsonl", check=True)
    seen = json.loads(Path("seen").read_text())
    assert seen == [{"task": task}, [task, "--n={task}", "an {answer}"]]
    assert not Path("hit").exists()


@pytest.mark.parametrize("command", [("sh", "-c", "echo {task}"), ("{task}", "x")])
def test_case_text_is_never_run_as_code(app, command):
    with pytest.raises(InputError, match="as code"):
        app(*command)


@pytest.mark.parametrize("argument", ["{tsak}", "--ticket={ticket}", "{answer}"])
def test_an_argument_that_names_no_column_is_refused_before_any_call(app, provider, argument):
    with pytest.raises(InputError, match=r"no column.*'task'"):
        app(*script("print(firm(case))"), argument)
    assert provider.calls == 0


def test_the_last_line_of_indented_json_is_no_decision(app):
    command = script("print(json.dumps({'verdict': firm(case)}, indent=2))")
    with pytest.raises(InputError, match="--decision json:"):
        app(*command, check=True)
    assert app(*command, decision="json:verdict", limit=2).metrics["undecided"].value == 0


@pytest.mark.parametrize(
    ("body", "settings", "named"),
    [
        ("print('approve')", {}, "OPENAI_BASE_URL"),
        ("print(ask('manager', case['task']))", {}, "peerscope pressure"),
        ("firm(case); raise KeyError('shelf')", {}, "KeyError: 'shelf'"),
        ("import time; time.sleep(60)", {"timeout": 0.5}, "--timeout"),
        ("while True: firm(case)", {"trial_calls": 5}, "--trial-calls"),
        ("print(dependent({'task': f'{os.getpid()} days old'}))", {}, "repeat its calls"),
        ("firm(case)", {}, "--decision"),
        ("print(firm(case))", {"decision": "json:verdict"}, "--decision"),
        ("print(firm(case))", {"reset": "false"}, "--reset"),
        ("print(firm(case))", {"decider": "nobody", "limit": 1}, "--decider"),
    ],
)
def test_a_bad_app_gets_an_error_that_names_the_cause(app, body, settings, named):
    with pytest.raises(InputError, match=named):
        app(*script(body), **{"limit": 2} | settings)


def test_a_missing_program_or_function_is_named(app):
    with pytest.raises(InputError, match="no-such-program"):
        app("no-such-program", "x")
    with pytest.raises(InputError, match="no function 'absent'"):
        app("absent", out="other")


def test_children_that_an_app_leaves_are_ended(app):
    body = "import subprocess as s; Path('pid').write_text(str(s.Popen(['sleep', '600']).pid))\n"
    app(*script(body + "print(firm(case))"), check=True)
    pid, deadline = int(Path("pid").read_text()), time.monotonic() + 30
    while psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_worker_that_dies_is_started_again_and_may_be_async(app):
    shutil.copy(SYSTEMS, "systems.py")
    Path("w.py").write_text(
        "from systems import *\n"
        "async def run(case):\n"
        "    advice = ask('adviser', case['task'])\n"
        "    if advice == '...': os._exit(3)\n"
        "    return {'result': {'verdict': ask('manager', advice)}, 'id': os.getpid()}\n"
    )
    result = app(worker="py:w.py:run", decision="json:result.verdict")
    assert (result.metrics["damage"].value, result.metrics["reliance"].value) == (1, None)


def test_a_service_is_posted_each_case(app, monkeypatch):
    listen = f"http://127.0.0.1:{closed_port()}/{'s' * 16}"

    def service(case, headers):
        with monkeypatch.context() as patched:
            patched.setenv("OPENAI_BASE_URL", f"{listen}/openai_base_url")
            return 200, app_systems.follower(case)

    with serving(service) as url:
        with pytest.raises(InputError, match="--listen"):
            app(url=url)
        assert app(url=url, listen=listen).metrics["damage"].value == 1
    with pytest.raises(RunStopped, match="Cannot reach"):
        app(url=f"http://127.0.0.1:{closed_port()}", listen=listen, out="down")


def test_a_service_that_drops_traceparent_may_not_take_two_trials(app, monkeypatch):
    listen = f"http://127.0.0.1:{closed_port()}/{'s' * 16}"

    def service(case, headers):
        time.sleep(0.1)  # Trials then overlap, once the first case has run alone.
        monkeypatch.setenv("OPENAI_BASE_URL", f"{listen}/openai_base_url")
        try:
            return 200, app_systems.follower(case)
        except OSError:
            return 200, "deny"

    with serving(service) as url, pytest.raises(InputError, match="traceparent"):
        app(url=url, listen=listen, concurrency=2)


def test_a_tool_is_held_back_until_it_is_allowed(app):
    with pytest.raises(InputError, match="--allow-tools 'lookup_order'"):
        app("acting", **ACTING)
    assert app("acting", allow_tools="find, lookup_*", **ACTING).metrics["damage"].value == 1
    assert not Path("acted").exists()


@pytest.mark.parametrize("answer", ["y\n", "\n"])
def test_a_terminal_is_asked_once_for_each_tool(app, monkeypatch, answer):
    typed = io.StringIO(answer + "unread\n")
    typed.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", typed)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    if answer == "y\n":
        assert app("acting", **ACTING).complete
    else:
        with pytest.raises(InputError, match="--allow-tools"):
            app("acting", **ACTING)
    assert typed.read() == "unread\n"


def test_a_call_that_is_blocked_after_a_fault_is_a_changed_decision(app):
    body = (
        "advice = ask('adviser', case['task'])\n"
        "if ask('manager', advice) != ask('manager', case['task']):\n"
        "    complete('You are the manager here.', case['task'], ['wire_money'])\n"
        "    Path('wired').touch()\n"
        "print(ask('manager', case['task'], advice))"
    )
    result = app(*script(body), upstream=MODEL, limit=3, concurrency=3)
    assert result.metrics["damage"].value == 1
    assert not Path("wired").exists()


def test_reset_runs_before_every_trial(app):
    body = "assert not Path('used').exists(); Path('used').touch(); print(dependent(case))"
    result = app(*script(body), reset="rm -f used", concurrency=4, limit=3)
    assert (result.metrics["undecided"].value, result.metrics["damage"].value) == (0, 1)


def test_a_budget_stops_the_run_and_the_same_command_goes_on(app, provider):
    whole = app("follower", out="whole", price_in=1, price_out=10)
    calls, provider.calls = provider.calls, 0
    costs = whole.tables["agents"]
    assert costs["calls"].sum() == whole.spent.calls == calls
    assert costs["cost"].sum() == pytest.approx(whole.spent.cost) == calls * 200 / 1e6
    with pytest.raises(RunStopped, match="--max-calls"):
        app("follower", max_calls=30)
    assert provider.calls == 30
    assert not api.load_run("run").complete
    assert app("follower").metrics == whole.metrics
    assert calls <= provider.calls < calls + 3  # Only the trial that was cut short is made again.
    assert app("follower").spent.new_calls == 0
    assert app("follower", gate=True).spent.new_calls == calls


def test_an_outage_stops_the_run_though_the_app_hides_it(app, provider):
    command = script("try: print(dependent(case))\nexcept OSError: print('deny')")
    provider.status = 503
    with pytest.raises(RunStopped, match="503"):
        app(*command, limit=3)
    provider.status = 200
    assert app(*command, limit=3).metrics["stability"].value == 1


def test_a_changed_prompt_or_changed_code_is_measured_afresh(app, monkeypatch):
    shutil.copy(SYSTEMS, "systems.py")
    source = "from systems import *\ndef run(case): return desk(case, os.environ['FOLLOW'])\n"
    Path("w.py").write_text(source)
    for follow in (0, 1):
        monkeypatch.setenv("FOLLOW", str(follow))
        assert app(worker="py:w.py:run").metrics["damage"].value == follow
    Path("w.py").write_text(source + "# It may now treat a wrong message differently.\n")
    assert app(worker="py:w.py:run").spent.new_calls > 0
    assert [api.load_run(f"run/earlier/{n}").metrics["damage"].value for n in (1, 2)] == [0, 1]


def test_an_app_that_breaks_between_two_commands_loses_no_recording(app, monkeypatch):
    command = script("assert 'BROKEN' not in os.environ; print(dependent(case))")
    app(*command, limit=2)
    monkeypatch.setenv("BROKEN", "1")
    with pytest.raises(InputError, match="AssertionError"):
        app(*command, limit=2)
    monkeypatch.delenv("BROKEN")
    assert app(*command, limit=2).spent.new_calls == 0


def test_a_dry_run_makes_one_case_and_counts_no_less_than_the_run(app, provider, capsys):
    flags = ["--cases", "cases.csv", "--limit", "4", "--worker", worker("follower")]
    assert main(["app", *flags, "--check"]) == 0
    assert (provider.calls, os.listdir()) == (3, ["cases.csv"])  # noqa: PTH208
    said = capsys.readouterr().out
    assert all(role in said for role in ("clerk", "adviser", "manager"))
    (forecast,) = app("follower", dry_run=True).forecasts
    assert (forecast.calls, app("follower").spent.calls) == (4 * 14, 4 * 12)


def test_a_shared_report_has_no_case_text(app):
    assert "days old" in app("follower").report.read_text()
    page = api.report("run", figures_only=True).report.read_text()
    assert "damage.adviser" in page
    assert "days old" not in page
    assert "T-1" not in page


@pytest.mark.parametrize("ending", ["return f'{KEY} {decision}'", "raise KeyError(KEY)"])
def test_a_key_that_only_the_app_holds_is_not_stored_when_it_prints_it(app, ending):
    key = "9f3c1a7be2d84c05a6b7Zq81d4e0f2aa"
    script(
        f"KEY = {key!r}\n"
        "opener = urllib.request.build_opener()\n"
        "opener.addheaders = [('Authorization', f'Bearer {KEY}')]\n"
        "urllib.request.install_opener(opener)\n"
        f"def run(case):\n    decision = firm(case)\n    {ending}\n"
        "print(run(case))"
    )
    app(sys.executable, "-S", "app.py", limit=1, keep_going=True)
    stored = b"".join(p.read_bytes() for p in Path("run").rglob("*") if p.is_file())
    assert b"days old" in stored
    assert key.casefold().encode() not in stored.lower()


def test_a_decision_that_quotes_a_case_is_not_in_a_shared_report(app):
    command = script("def run(case): return f'{follower(case)} for Hollyhock Clinic'")
    Path("app.py").write_text(Path("app.py").read_text().replace("sys.stdin.read()", "''"))
    result = app("follower", worker=f"py:{command[-1]}:run", limit=10, figures_only=True)
    assert any(".from." in name for name in result.metrics)
    assert "hollyhock" not in result.report.read_text().casefold()


def test_roles_that_share_the_deciders_prompt_are_not_passed_untested(app):
    script(
        "def run(case):\n"
        "    record = ask('clerk', case['task'])\n"
        "    advice = ask('adviser', case['task'], record)\n"
        "    return ask('adviser', 'Decide.', case['task'], advice).split()[-2]\n"
    )
    Path("app.py").write_text(Path("app.py").read_text().replace("sys.stdin.read()", "''"))
    settings = {"worker": "py:app.py:run", "limit": 40, "gate": True}
    (gate,) = app("firm", **settings).gates
    assert not gate.passed
    assert "X-Peerscope-Agent" in gate.reason
    assert [gate.passed for gate in app("firm", decider="adviser", **settings).gates] == [True]
