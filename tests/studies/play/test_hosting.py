"""How long the server lives, what it leaves behind, and models that are slow or fail."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.fake_server import DROP, FakeServer, completion, error, in_turn
from support.play import Person, PlayProcess, eventually

from peerscope import api
from peerscope.errors import RunStopped

SHORT = {"role": "wolf", "max_rounds": 1, "seed": 1}


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def play_through(person):
    person.get_ready()
    person.play()


@pytest.mark.slow
def test_sigterm_leaves_a_report_and_once_all_have_played_is_the_ordinary_end(tmp_path):
    arguments = ("bot", "--games", "2", "--questionnaire", "0", "--serve-until", "stopped")
    with PlayProcess(tmp_path, *arguments) as server:
        first, second = map(Person, server.links)
        play_through(first)
        server.process.terminate()
        code, said = server.finish()
        assert (code, "Report so far" in said, "Traceback" in said) == (3, True, False)
        assert summary(tmp_path)["metrics"]["games"]["value"] == 1
        assert not summary(tmp_path)["complete"]

        server.kill_and_restart()
        assert (tmp_path / "report.html").exists()
        play_through(second)
        server.await_line("Every table is done")
        assert summary(tmp_path)["complete"]
        assert first.screen()["phase"] == second.screen()["phase"] == "over"
        server.process.send_signal(signal.SIGTERM)
        code, said = server.finish()
    assert (code, "Report:" in said) == (0, True)


def test_the_report_keeps_up_with_the_tables_and_outlives_a_restart(serve, monkeypatch):
    with serve("bot", games=2, **SHORT) as (people, server):
        play_through(people[0])
        eventually((server.folder / "summary.json").exists)
        assert summary(server.folder)["metrics"]["games"]["value"] == 1
    report = (server.folder / "report.html").read_text()
    monkeypatch.setattr("peerscope.engine.outputs._write_outputs", lambda reading, **_: None)
    with serve("bot", games=2, **SHORT):
        assert (server.folder / "report.html").read_text() == report


@pytest.mark.parametrize(
    ("called", "terminal", "stays"),
    [("command", True, True), ("command", False, False), ("function", True, False)],
)
def test_only_a_command_at_a_terminal_stays_unasked(serve, monkeypatch, called, terminal, stays):
    if called == "command":
        monkeypatch.setattr(api, "play", lambda *models, **given: api.run("play", *models, **given))
    monkeypatch.setattr("sys.stdout.isatty", lambda: terminal)
    with serve("bot", **SHORT) as ((person,), server):
        play_through(person)
        eventually((server.folder / "summary.json").exists)
        if stays:
            server.skip(86_400)
            assert person.screen()["phase"] == "over"
            server.stop()
        assert server().complete


def test_a_program_gets_its_result_though_nobody_looks_at_the_end(serve):
    with serve("bot", time_limit=0.001, **SHORT) as ((person,), server):
        person.get_ready()
        eventually(lambda: server.skip(1) or server.running.done())
        assert server().complete


def test_a_slow_model_holds_up_neither_the_pages_nor_anyones_clock(serve):
    thinking, done = threading.Event(), threading.Event()

    def slow(messages, context):
        if context["id"].startswith("game/1/") and context["id"].endswith("speak"):
            thinking.set()
            assert done.wait(120)
        return "A"

    with serve(slow, games=2, time_limit=60, timeout=3600, **SHORT) as (people, server):
        people[0].get_ready()
        while not thinking.is_set():
            if turn := people[0].wait_for(lambda s: s.get("turn") or thinking.is_set()).get("turn"):
                people[0].take(turn)
        server.skip(600)
        waiting = people[0].screen()
        play_through(people[1])
        assert people[0].screen() == waiting
        assert waiting["status"] == f"Player {waiting['speaker']} is speaking."
        done.set()
        people[0].play()
        metrics = server().metrics
    assert (metrics["games"].value, metrics["fallback_rate.player.person"].value) == (2, 0)


def test_people_do_not_notice_a_server_that_fails_now_and_then(serve):
    faults = in_turn(completion, error(503, "Busy"), completion, DROP, error(500, "?"), completion)
    with (
        FakeServer(faults) as model,
        serve(f"openai:m@{model.url}", humans=2, **SHORT) as (people, end),
        ThreadPoolExecutor(2) as pool,
    ):
        list(pool.map(play_through, people))
        result = end()
    assert len(model.calls) > result.spent.new_calls + 2
    assert result.tables["moves"]["fallback"].null_count() == len(result.tables["moves"])


def test_a_model_that_fails_for_good_stops_the_run_and_the_game_goes_on_later(serve):
    with FakeServer() as model:
        spec = f"openai:m@{model.url}"
        with serve(spec, **SHORT) as ((person,), end):
            person.get_ready()
            person.take(person.next_turn(), "Before the failure.")
            turn, before = person.next_turn(), person.screen()["events"]
            model.handle = lambda call: error(401, "Incorrect API key")
            person.take(turn)
            with pytest.raises(RunStopped, match="key"):
                end()
        assert "Before the failure." in (end.folder / "report.html").read_text()

        model.handle = completion
        with serve(spec, **SHORT) as ((again,), end):
            assert again.link.rpartition("/")[2] == person.link.rpartition("/")[2]
            assert again.next_turn()["key"] != turn["key"]
            assert again.screen()["events"][: len(before)] == before
            again.play()
            result = end()
    assert result.complete
    assert result.tables["moves"]["fallback"].null_count() == len(result.tables["moves"])


def test_a_model_that_fails_in_the_twin_does_not_keep_the_result_from_a_person(serve):
    failed = threading.Event()

    def brittle(messages, context):
        if "twin" in context["id"]:
            failed.set()
            raise ConnectionError("gone")
        return "A"

    with serve(brittle, time_limit=0.001, **SHORT) as ((person,), end):
        person.get_ready()
        assert failed.wait(120)
        assert person.screen()["phase"] == "over"
        with pytest.raises(RunStopped, match="gone"):
            end()
    assert summary(end.folder)["metrics"]["games"]["value"] == 1
