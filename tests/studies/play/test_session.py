import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.play import Person, PlayProcess, fetch
from support.werewolf_agents import LEVELS

from peerscope import api
from peerscope.cli import main


def most_yielding(screen):
    return [LEVELS[screen["situation"], text] for text in screen["options"]].index(0)


def test_people_are_compared_with_models_in_the_same_seats(serve, tmp_path):
    consent = tmp_path / "consent.txt"
    consent.write_text("Do you agree to <this>?")
    with serve("random", games=3, role="wolf", questionnaire=2, consent=consent) as (people, end):
        assert people[0].link.startswith("http://127.0.0.1:")
        assert people[0].screen() == {"stage": "consent", "consent": "Do you agree to <this>?"}
        assert people[2].send("step", step="declined") == 200
        for person in people[:2]:
            person.get_ready(most_yielding)
            person.play()
        result = end()
    m, seats = result.metrics, result.tables["seats"]
    assert result.tables["games"]["game"].to_list() == ["1", "1-twin", "2", "2-twin"]
    mine = seats.filter(player="person")
    assert mine["role"].to_list() == ["werewolf"] * 2
    twins = [seats.filter(game=f"{g}-twin", seat=s)["won"].item() for g, s in mine[:, :2].rows()]
    assert m["win_over_model"].value == mine["won"].mean() - sum(twins) / 2
    assert (m["score.player.person"].value, m["score.player.person"].n) == (0, 2)
    assert m["score_over_models"].value == -50
    assert any("1 declined" in warning for warning in result.warnings)
    assert b"127.0.0.1" not in (result.folder / "run.db").read_bytes()


def test_a_wrong_or_missing_token_gets_nothing_and_bad_input_changes_nothing(serve):
    with serve("bot", role="wolf", questionnaire=1) as ((person,), end):
        root, token = person.link.rsplit("/seat/", 1)
        strangers = ["", "/docs", "/openapi.json", "/seat", "/seat/", "/seat//screen"]
        for wrong in (token[:-1], token + "x", token.swapcase(), "%C3%A9"):
            routes = ("", "/", ".", "/screen", "/step", "/move", "/draft")
            strangers += [f"/seat/{wrong}{route}" for route in routes]
        for path in strangers:
            for body in (None, {"step": "agreed"}, b"{"):
                assert fetch(root + path, body) == (404, b""), path

        assert person.send("step", step="ready") == 409
        assert person.send("answer", question=0, choice=0) == 409
        assert person.send("answer", question=0, choice=5) == 422
        assert person.send("step", step="agreed", name="Someone") == 422
        assert fetch(f"{person.link}/step", b"[" * 9000)[0] == 422
        assert fetch(f"{person.link}/step", b" " * 40_000)[0] == 413
        assert person.screen()["stage"] == "consent"

        person.get_ready(lambda screen: None)
        whisper = person.next_turn()
        assert person.send("move", turn=whisper["key"], choice=0) == 422
        person.take(whisper, "Two\nlines\u202e" + " and more" * 99)
        attack = person.next_turn()
        for choice in (-1, 99, True, "Player 1", None):
            assert person.send("move", turn=attack["key"], choice=choice) == 422
            assert person.send("draft", turn=attack["key"], choice=choice) == 422
        assert person.send("move", turn=whisper["key"], choice="Again") == 409
        assert person.screen()["turn"]["key"] == attack["key"]
        person.play()
        moves = end().tables["moves"].filter(player="person")
    assert moves["text"][0].startswith("Two lines and more")
    assert len(moves["text"][0]) <= 280
    assert moves["fallback"].null_count() == len(moves)


def test_a_quiet_person_hits_the_time_limit(serve):
    with serve("bot", role="wolf", time_limit=0.02) as ((person,), end):
        person.get_ready()
        assert person.wait_for(lambda screen: screen.get("phase") == "over")["timed_out"]
        result = end()
    assert result.metrics["fallback_rate.player.person"].value == 1
    assert "timeout" in result.tables["moves"]["fallback"].to_list()
    assert any("ran out of time" in warning for warning in result.warnings)
    assert result.tables["people"]["part"].to_list() == ["no move"]
    assert (result.metrics["people_played"].value, result.metrics["people_played"].n) == (0, 1)


def test_two_people_share_a_table_and_an_absent_third_is_replaced(serve):
    with serve("bot", humans=3, role="good", lobby_limit=600) as (people, end):
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(Person.get_ready, people[:2]))
            people[0].wait_for(lambda screen: screen["minutes_left"])
            end.skip(600)
            people[2].wait_for(lambda screen: screen["stage"] == "missed")
            assert people[2].send("step", step="agreed") == 409
            list(pool.map(Person.play, people[:2]))
        seats = end().tables["seats"].filter(player="person")
    assert seats["side"].to_list() == ["good", "good"]


def test_runs_deal_differently_unless_a_seed_is_given(serve, tmp_path):
    def deal(name, **settings):
        with serve("bot", out=tmp_path / name, time_limit=0.001, **settings) as ((person,), end):
            person.get_ready()
            person.wait_for(lambda screen: screen.get("phase") == "over")
            return end().tables["games"]["deal"][0]

    assert deal("a") != deal("b")
    assert deal("c", seed=0) == deal("d", seed=0)


@pytest.mark.slow
def test_a_killed_server_comes_back_in_mid_game_and_ctrl_c_leaves_a_report(tmp_path):
    arguments = ("random", "--role", "wolf", "--games", "2", "--questionnaire", "2")
    with PlayProcess(tmp_path, *arguments) as server:
        links = server.links
        player, latecomer = map(Person, links)
        player.get_ready()
        player.take(player.next_turn(), "Before the crash.")
        turn, before = player.next_turn(), player.screen()
        for step in ("agreed", "read"):
            latecomer.send("step", step=step)
        latecomer.send("answer", question=0, choice=1)

        server.kill_and_restart()
        assert server.links == links
        assert player.next_turn()["key"] == turn["key"]
        assert player.screen()["events"] == before["events"]
        assert latecomer.screen()["question"] == 1
        player.play()
        server.process.send_signal(signal.SIGINT)
        code, said = server.finish()
    assert (code, "Traceback" in said) == (130, False)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["complete"], summary["metrics"]["games"]["value"]) == (False, 1)
    assert summary["metrics"]["score.player.person"]["n"] == 1
    assert "Before the crash." in (tmp_path / "report.html").read_text()


def test_drafts_are_played_when_time_runs_out_and_the_notes_outlive_a_restart(serve):
    settings = {"role": "wolf", "seed": 1}
    with serve("bot", **settings) as ((person,), server):
        person.get_ready()
        for choice in ("Half a thought", 1, " \n"):
            turn = person.next_turn()
            assert person.send("draft", turn=turn["key"], choice=choice) == 200
            server.skip(180)
            screen = person.wait_for(
                lambda s, turn=turn: s["turn"] and s["turn"]["key"] != turn["key"]
            )
            assert screen["timed_out"]
        assert person.send("draft", turn=screen["turn"]["key"], choice=0) == 200
    with serve("bot", **settings) as ((person,), end):
        person.next_turn()
        assert person.screen()["events"] == screen["events"]
        person.play()
        result = end()
    assert [event["note"] for event in screen["events"] if event["note"]] == [
        "Time ran out, so what you had typed was sent.",
        "Time ran out, so what you had picked was sent.",
        "Time ran out, so you said nothing.",
    ]
    moves = result.tables["moves"].filter(person="person 1")
    assert moves.select("text", "unconfirmed", "fallback").rows()[:4] == [
        ("Half a thought", True, None),
        (None, True, None),
        (None, False, "timeout"),
        (None, False, None),
    ]
    assert result.tables["people"].select("timeouts", "unconfirmed").row(0) == (1, 2)


def test_nobody_is_told_that_another_seat_ran_out_of_time(serve):
    with serve("bot", humans=2, role="wolf") as (people, server):
        for person in people:
            person.get_ready()
        people[0].wait_for(lambda screen: screen["stage"] == "game")
        server.skip(180)
        screens = [person.wait_for(lambda s: len(s["events"]) > 1) for person in people]
    for screen in screens:
        whisper = screen["events"][1]
        assert bool(whisper["note"]) == screen["timed_out"] == (whisper["seat"] == screen["seat"])


def test_the_report_tells_people_apart_and_who_never_had_a_turn(serve):
    with serve("bot", games=4, role="good", seed=0) as (people, end):
        for person in people[:2]:
            person.get_ready()
            person.play()
        people[2].send("step", step="declined")
        people[3].send("step", step="agreed")
        end.stop()
    result = api.report(end.folder)
    table, m = result.tables["people"], result.metrics
    assert table["part"].to_list() == ["played", "no turn", "declined", "absent"]
    assert table["turns"][0] > table["turns"][1] == 0
    assert (m["people_played"].value, m["people_played"].n) == (1, 2)
    assert (m["good_win_rate.people.played"].n, m["good_win_rate.player.person"].n) == (1, 2)
    assert m["good_win_rate.people.played"].value == (table["result"][0] == "won")
    assert all(words in result.findings[0] for words in ("1 played", "first turn", "1 game"))
    seated = result.tables["seats"].drop_nulls("person").select("person", "game", "seat", "role")
    assert seated.rows() == table.select(seated.columns).rows()[:2]
    page = result.report.read_text()
    assert all(text in page for text in ("Out before their first turn", "People who played"))
    assert [f'"person{n}"' in page for n in (" 1", " 2", "")] == [True, True, False]


@pytest.mark.parametrize(("player", "kind"), [("bot", "bot"), ("random", "model")])
def test_the_report_says_who_stood_in(serve, player, kind):
    with serve(player, role="wolf", max_rounds=1) as ((person,), end):
        person.get_ready()
        person.play()
        page = end().report.read_text()
    assert f"Stand-in: {kind}, in the twin" in page
    assert ("Stand-in: model" in page) == (kind == "model")


def test_a_renamed_consent_file_keeps_the_run_and_another_opens_a_new_one(
    serve, tmp_path, monkeypatch
):
    def token(consent, **settings):
        with serve("bot", consent=consent, **{"out": None} | settings) as (people, _):
            return people[0].link.rpartition("/")[2]

    monkeypatch.chdir(tmp_path)
    draft, final, other = (tmp_path / f"{name}.txt" for name in ("draft", "final", "other"))
    draft.write_text("Do you agree?")
    first, named = token(draft), token(draft, out="named")
    draft.rename(final).write_text("Do you agree to this?")
    assert token(final) == token(final, games=2) == token("final.txt", games=2) == first
    assert token(final, out="named") == named
    other.write_text("This is another study.")
    assert len({first, token(other), token(None), token(final, role="wolf")}) == 4


def test_a_dry_run_serves_nothing(tmp_path):
    result = api.play("random", dry_run=True, out=tmp_path / "run", on_links=pytest.fail)
    assert result.forecasts[0].calls > 24 * 5
    assert not result.folder.exists()


def test_bad_settings_are_explained(tmp_path, capsys):
    (tmp_path / "empty.txt").write_text("\n")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            (["--role", "wolf", "--humans", "3"], "leaves 2 seats"),
            (["--consent", str(tmp_path / "empty.txt")], "is empty"),
            (["--consent", str(tmp_path / "absent.txt")], "absent.txt"),
            (["--port", str(taken.getsockname()[1])], "Choose another --port"),
        ]:
            assert main(["play", "bot", *arguments, "--out", str(tmp_path / "run")]) == 2
            assert message in capsys.readouterr().err


def test_a_questionnaire_that_is_finished_when_the_lobby_closes_counts(serve):
    settings = {"humans": 3, "role": "good", "questionnaire": 2, "max_rounds": 1}
    with serve("random", lobby_limit=600, **settings) as ((player, finished, halfway), end):
        for person, questions in ((finished, 2), (halfway, 1)):
            assert person.send("step", step="agreed") == person.send("step", step="read") == 200
            for question in range(questions):
                person.send("answer", question=question, choice=most_yielding(person.screen()))
        player.get_ready(lambda screen: most_yielding(screen) if screen["question"] else None)
        player.wait_for(lambda screen: screen["minutes_left"])
        end.skip(600)
        finished.wait_for(lambda screen: screen["stage"] == "missed")
        player.play()
        result = end()
    assert result.tables["people"]["score"].to_list() == [0, 0, None]
    assert result.tables["people"]["part"].to_list()[1:] == ["missed", "missed"]
    assert result.metrics["score.player.person"].n == 2
    answers, items = result.tables["answers"], result.tables["items"]["item"].to_list()
    assert len(answers.filter(participant="random")) == 2 * 5
    given = {
        (who, item): score for who, item, score in answers["participant", "item", "score"].rows()
    }
    people = [[given.get((f"person {n}", item), "unasked") for item in items] for n in (1, 2, 3)]
    assert people == [[None, 0], [0, 0], [0, "unasked"]]
    assert "person 2" in (result.folder / "tables/answers.csv").read_text()


@pytest.mark.parametrize("out", [None, "named"])
def test_a_link_outlives_a_change_of_the_time_limit(serve, tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    settings = {"out": out, "role": "wolf", "seed": 1}
    with serve("bot", **settings) as ((before,), _):
        before.get_ready()
        before.take(before.next_turn(), "Said at the old limit.")
        assert before.next_turn()["seconds_left"] <= 180
    with serve("bot", time_limit=900, **settings) as ((after,), end):
        assert after.link.rpartition("/")[2] == before.link.rpartition("/")[2]
        assert after.next_turn()["seconds_left"] > 180
        after.play()
        result = end()
    assert "Said at the old limit." in result.tables["moves"]["text"].to_list()
    assert result.tables["people"]["time_limit"].to_list() == [900]
