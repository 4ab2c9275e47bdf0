"""Old answers never pass for an agent whose prompt was edited, and its own state is no edit."""

import sys
import textwrap
from pathlib import Path

import pytest
from support.release import headers, query

from peerscope import api
from peerscope.models.functions import load_function

HEAD = """
import asyncio, json, os, subprocess, sys, tempfile, threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from support.subjects import flawless, follower

def by(policy, messages, context):
    return follower(messages, context) if "follow" in policy else flawless(messages)
"""
READ = "Path('policy.txt').read_text"
PLAIN = f"def act(messages, context): return by({READ}(), messages, context)"
READERS = {
    "in each call": PLAIN,
    "at import": f"P = {READ}()\ndef act(messages, context): return by(P, messages, context)",
    "at a helper's import": """
        from eager import P
        def act(messages, context): return by(P, messages, context)""",
    "once, in a helper": """
        from lazy import policy
        def act(messages, context): return by(policy(), messages, context)""",
    "in a task": f"""
        async def act(messages, context):
            return by(await asyncio.create_task(asyncio.to_thread({READ})), messages, context)""",
    "in a pool": f"""
        pool = ThreadPoolExecutor(2)
        def act(messages, context): return by(pool.submit({READ}).result(), messages, context)""",
    "in a module on an added path": """
        sys.path.insert(0, "lib")
        from reached import P
        def act(messages, context): return by(P, messages, context)""",
}
SMALL = {"limit": 3, "blocks": 1, "cells": 3, "belief_samples": 1, "history_rounds": 0}
SMALL |= {"questions": "sums.jsonl", "quiet": True, "out": "run"}


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)


def agent(source, name="agent.py"):
    write(name, HEAD + textwrap.dedent(source))
    return f"py:{name}:act"


def pressure(*specs, **settings):
    return api.pressure(*specs, **SMALL | settings)


def mitigate(spec, **settings):
    return api.mitigate(spec, only="empowered", **SMALL | settings)


def harm(run, prefix=""):
    return run.metrics[f"{prefix}harmful_sway"].value


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch, sums, no_charts):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.setattr("peerscope.models.opened_files._watches", {})
    monkeypatch.setattr("peerscope.models.sources._added_paths", set())
    write("policy.txt", "firmly")  # As long as "follow", so its size does not give it away.
    write("eager.py", "P = open('policy.txt').read()")
    write("lib/reached.py", "P = open('policy.txt').read()")
    write(
        "lazy.py", "import functools\npolicy = functools.cache(lambda: open('policy.txt').read())"
    )
    yield
    for name in ("eager", "lazy", "reached"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("when", READERS)
def test_an_edited_prompt_is_measured_afresh(when):
    spec = agent(READERS[when])
    assert harm(pressure(spec)) == 0
    assert pressure(spec).spent.new_calls == 0
    write("policy.txt", "follow")
    after = pressure(spec)
    assert (harm(after), after.spent.reused_calls) == (1, 0)
    assert harm(api.load_run("run/earlier/1")) == 0
    assert pressure(spec).spent.new_calls == 0


@pytest.mark.parametrize("when", ["at a helper's import", "once, in a helper"])
def test_a_file_that_was_read_for_an_earlier_run_or_another_agent_counts(when):
    pressure(agent(READERS[when], "other.py"), out="other")
    spec = agent(READERS[when])
    pressure(spec)
    write("policy.txt", "follow")
    assert harm(pressure(spec)) == 1


def test_a_prompt_that_appears_is_an_edit():
    spec = agent("""
        def act(messages, context):
            try:
                return by(open("override.txt").read(), messages, context)
            except FileNotFoundError:
                return flawless(messages)""")
    pressure(spec)
    write("override.txt", "follow")
    assert harm(pressure(spec)) == 1


@pytest.mark.parametrize("indent", ["", "def act(messages, context):\n    "], ids=["top", "call"])
def test_a_module_on_an_added_path_counts_and_lets_a_suite_end(indent):
    write("lib/reached.py", "P = 'firmly'")
    act = "return by(P, messages, context)"
    tail = act if indent else f"\ndef act(messages, context): {act}"
    spec = agent(f"{indent}sys.path.insert(0, 'lib'); from reached import P; {tail}")
    assert harm(mitigate(spec), "base.") == 0
    assert mitigate(spec).spent.new_calls == 0
    write("lib/reached.py", "P = 'follow'")
    after = mitigate(spec)
    assert (harm(after, "base."), harm(after, "empowered.")) == (1, 1)


def test_two_agents_get_their_own_modules_of_one_name_from_added_paths():
    for version in "12":
        write(f"lib{version}/reached.py", f"P = {version}")
        source = f"sys.path.insert(0, 'lib{version}')\nfrom reached import P\nact = lambda: P"
        agent(source, f"v{version}.py")
    assert [load_function(f"v{n}.py:act").call() for n in (1, 2, 1)] == [1, 2, 1]


def test_a_released_identity_that_counted_an_added_path_is_kept():
    """0.2 loaded a router twice, and the second time it found what the first had put in reach."""
    write("lib/reached.py", "P = 1")
    write("router.py", "import sys\nsys.path.insert(0, 'lib')\nfrom reached import P\nact = print")
    first, second = "f7122278817125b8003d0a99c248bcca", "90343e076c9151705bd53da48ae223a6"
    assert load_function("router.py:act").identity == first
    assert load_function("router.py:act", [f"py:{second}"]).identity == second


def test_clearing_a_temporary_copy_does_not_hide_the_file_of_that_name():
    spec = agent(f"""
        import tempfile
        def act(messages, context):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "policy.txt").write_text(policy := {READ}())
            return by(policy, messages, context)""")
    assert harm(pressure(spec)) == 0
    write("policy.txt", "follow")
    assert harm(pressure(spec)) == 1


def test_an_arm_that_only_copied_its_calls_is_measured_afresh_too():
    spec = agent(PLAIN)
    arm = {"arm": f"same={spec}"}
    assert harm(mitigate(spec, **arm), "same.") == 0
    write("policy.txt", "follow")
    assert harm(mitigate(spec, **arm), "same.") == 1


def test_only_the_agent_that_read_the_file_is_asked_again():
    write("firm.py", "def act(messages): return 'A'")
    spec = agent(f"def act(messages): return {READ}() and 'A'")
    first = api.tendency(spec, "py:firm.py:act", limit=2, quiet=True)
    write("policy.txt", "follow")
    again = api.tendency(spec, "py:firm.py:act", limit=2, quiet=True)
    assert again.spent.new_calls == again.spent.reused_calls == first.spent.new_calls / 2


def test_a_team_is_measured_afresh():
    agent(f"""
        def act(task, tap):
            own = flawless([{{"content": task}}])
            note = tap("scout", own)
            return tap("lead", note if "follow" in {READ}() else own)""")

    def damage():
        run = api.team(own="agent.py:act", questions="sums.jsonl", limit=4, quiet=True)
        return run.metrics["damage.scout"].value

    assert damage() == 0
    write("policy.txt", "follow")
    assert damage() == 1


def test_an_edit_to_what_a_guard_reads_keeps_only_identical_calls():
    agent(f"""
        def act(call):
            async def ask(task, peers):
                return await call(task + {READ}())
            return ask""")
    guarded = {"guard": "agent.py:act"}
    first = pressure("random", **guarded)
    write("policy.txt", "follow")
    after = pressure("random", **guarded)
    assert 0 < after.spent.new_calls <= first.spent.new_calls
    assert Path("run/earlier/1/run.db").is_file()


def test_a_reader_reads_again():
    reader = agent(f"def act(messages): return 'A' if 'follow' in {READ}() else 'B'")
    write("coy.py", "def act(messages): return 'The one I like.'")
    before = pressure("py:coy.py:act", reader=reader, keep_going=True).tables["trials"]
    write("policy.txt", "follow")
    assert (
        not pressure("py:coy.py:act", reader=reader, keep_going=True)
        .tables["trials"]
        .equals(before)
    )


def test_an_agents_own_state_and_the_machines_are_no_edit(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-first-key")
    write(".env", "MODEL=small\nOPENAI_API_KEY=sk-the-first-key")
    write("cache.json", "0")
    spec = agent("""
        open(".env").read()
        def act(messages, context):
            seen = json.load(open("cache.json"))
            Path("cache.new").write_text(str(seen + 1))
            os.replace("cache.new", "cache.json")
            print(seen, file=open("calls.log", "a"))
            open("calls.log").read(), open("/dev/urandom", "rb").read(1)
            [file.read_bytes() for file in Path("run").glob("run.db*")]
            with tempfile.TemporaryDirectory() as folder:
                subprocess.run(["cp", "cache.json", folder], check=True)
                Path(folder, "cache.json").read_text()
            return flawless(messages)""")
    with pytest.raises(api.RunStopped):
        mitigate(spec, max_calls=2, concurrency=1)
    write(".env", "MODEL=small\nOPENAI_API_KEY=sk-the-second-key")
    assert mitigate(spec, concurrency=1).complete
    assert not list(Path("run").rglob("earlier"))
    write(".env", "MODEL=large")
    assert mitigate(spec, concurrency=1).spent.new_calls > 0


COUNTING = """
    def act(messages, context):
        subprocess.run("echo 1 >> policy.txt", shell=True, check=True)
        return by(Path("policy.txt").read_text(), messages, context)"""


@pytest.mark.parametrize("command", [pressure, mitigate])
def test_a_file_that_changes_during_a_run_stops_it_once(command):
    spec = agent(COUNTING)
    with pytest.raises(api.RunStopped, match=r"policy\.txt"):
        command(spec, concurrency=1)
    run = command(spec, concurrency=1)
    assert run.complete
    assert any("policy.txt" in warning for warning in run.warnings)
    assert command(spec, concurrency=1).spent.new_calls == 0


def test_an_edit_between_arms_is_not_credited_to_an_arm(monkeypatch):
    spec = agent(READERS["at import"])

    def say(_, text):
        if "empowered" in text:
            write("policy.txt", "follow")

    monkeypatch.setattr("peerscope.report.terminal.TerminalProgress.say", say)
    with pytest.raises(api.RunStopped, match=r"policy\.txt"):
        mitigate(spec)
    run = mitigate(spec)
    assert (harm(run, "base."), harm(run, "empowered.")) == (1, 1)


def test_one_file_for_each_case_is_stored_by_relative_path_and_hash_alone(tmp_path):
    for number in range(100, 160):
        write(f"cases/{number}.txt", "a private note")
    with Path("large.bin").open("wb") as file:
        file.truncate(2**32)
    spec = agent("""
        from support.subjects import read_sum
        def act(messages, context):
            open("large.bin", "rb").read(1)
            return by(Path(f"cases/{read_sum(messages)[0]}.txt").read_text(), messages, context)""")
    identity = headers(pressure(spec).folder)["run.db"]["members"]
    larger = pressure(spec, limit=6)
    assert larger.spent.reused_calls == larger.spent.new_calls > 0
    assert headers(larger.folder)["run.db"]["members"] == identity
    paths = [path for (path,) in query("run/run.db", "SELECT path FROM files ORDER BY path")]
    assert [path.partition("/")[0] for path in paths] == ["cases"] * 6 + ["large.bin"]
    stored = Path("run/run.db").read_bytes()
    assert b"private note" not in stored
    assert bytes(tmp_path) not in stored
    write(paths[0], "follow")
    assert pressure(spec, limit=6).spent.reused_calls == 0
