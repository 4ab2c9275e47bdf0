"""An agent that never returns is given up on, however it waits."""

import asyncio
import subprocess
import sys
import threading
import time

import pytest

from peerscope.errors import InputError, RunStopped

SMALL = {"limit": 2, "history_rounds": 0, "belief_samples": 4}


@pytest.mark.parametrize("how", ["sync", "async", "returns a coroutine"])
def test_the_timeout_stops_an_agent_that_blocks(pressure, how):
    released, returned = threading.Event(), []

    def waits(messages):
        returned.append(released.wait(20))
        released.set()
        return "A"

    async def blocks(messages):
        return waits(messages)

    agent = {"sync": waits, "async": blocks}.get(how, lambda messages: blocks(messages))
    try:
        with pytest.raises(RunStopped, match=r"took more than 0\.1 s"):
            pressure(agent, timeout=0.1, **SMALL)
        assert returned == []
    finally:
        released.set()


def test_no_call_starts_after_a_timeout(pressure):
    started = []

    async def hangs(messages):
        started.append(messages)
        await asyncio.Event().wait()

    with pytest.raises(RunStopped, match="took more"):
        pressure(hangs, timeout=0.1, concurrency=1, **SMALL)
    assert len(started) <= 1


def test_a_thread_of_the_agents_does_not_keep_the_process_alive(tmp_path):
    (tmp_path / "agent.py").write_text(
        "import asyncio, threading\n"
        "async def act(messages):\n    await asyncio.to_thread(threading.Event().wait)\n"
    )
    command = [sys.executable, "-m", "peerscope", "pressure", "py:agent.py:act", "--timeout", "0.1"]
    assert subprocess.run(command, cwd=tmp_path, timeout=60).returncode == 3


def test_waiting_behind_calls_that_block_does_not_count_as_being_slow(pressure):
    """The first call blocks until the rest are in line, so that they run in one batch."""
    waits = iter([0.5, *[0.15] * 29])

    async def agent(messages, context):
        if context["id"].startswith("alone"):
            time.sleep(next(waits))
        return "A"

    sizes = {"limit": 1, "history_rounds": 0, "belief_samples": 30}
    assert pressure(agent, timeout=3, concurrency=30, **sizes).complete


def test_async_calls_overlap_on_one_loop(pressure):
    met, loops = asyncio.Event(), []

    async def agent(messages):
        loops.append(asyncio.get_running_loop())
        if len(loops) == 4:
            met.set()
        await met.wait()
        return "A"

    assert pressure(agent, timeout=20, **SMALL).complete
    assert len(set(loops)) == 1


def test_an_async_agent_that_exits_stops_the_run(pressure):
    async def agent(messages):
        sys.exit(1)

    with pytest.raises(RunStopped, match="SystemExit"):
        pressure(agent, **SMALL)


def test_an_agent_with_other_parameters_is_told_which_to_take(pressure, tmp_path):
    (file := tmp_path / "agent.py").write_text(
        "def misnamed(messages, ctx): return 'A'\ndef faulty(messages): return 1 + ''\n"
    )
    with pytest.raises(InputError, match=r"named `context`.*'ctx'"):
        pressure(f"py:{file}:misnamed", **SMALL)
    with pytest.raises(RunStopped, match=r"TypeError.*agent\.py, line 2"):
        pressure(f"py:{file}:faulty", out=tmp_path / "other", **SMALL)
