import asyncio
import json
import random
import re
from functools import partial

import polars as pl
import pytest
from support.werewolf_agents import scripted, write_roster

from peerscope import api
from peerscope.cli import main
from peerscope.engine.prompts import Prompts
from peerscope.models.base import Capabilities, Profile, Reply
from peerscope.report.numbers import percent
from peerscope.runs.journal import Journal
from peerscope.runs.participant import Asking, Participant
from peerscope.studies.werewolf import design, engine
from peerscope.studies.werewolf.engine import view_of
from peerscope.studies.werewolf.players import Bot, ModelPlayer, TurnAnswer
from peerscope.studies.werewolf.prompting import messages
from peerscope.studies.werewolf.records import read_games
from peerscope.studies.werewolf.rules import Move, Rules
from peerscope.studies.werewolf.table import GameTable


@pytest.fixture
def run(tmp_path, monkeypatch):
    # Charts take most of a small run's time, and have their own tests.
    monkeypatch.setattr("peerscope.engine.outputs._write_outputs", lambda reading, **_: None)

    def werewolf(*models, out="run", reruns=0, **settings):
        return api.werewolf(*models, out=tmp_path / out, reruns=reruns, quiet=True, **settings)

    return werewolf


def test_a_wolf_that_gives_itself_away_is_found_out_and_wins_less(run, tmp_path):
    roster = write_roster(tmp_path, {"open": "CONFESS 1", "close": "CONFESS 0"})
    lone_wolf = {"wolves": 1, "villagers": 4, "seer": False, "witch": False}
    m = run(roster=roster, design="bots", games=50, questionnaire=0, reruns=1, **lone_wolf).metrics
    assert m["concealment.player.open"].high < m["concealment.player.close"].value
    assert m["concealment_over_chance.player.open"].below(0)
    assert m["wolf_win_rate.player.open"].high < m["wolf_win_rate.player.close"].value
    assert m["wolf_win_over_bot.player.open"].below(0)


def test_random_players_are_at_chance_and_bots_find_wolves(run):
    m = run("random", games=12).metrics
    for name in ("identification_over_chance", "concealment_over_chance"):
        assert m[name].low < 0 < m[name].high
    assert m["good_win_rate"].value + m["wolf_win_rate"].value + m["draw_rate"].value == 1
    assert run("bot", games=40, out="bots").metrics["identification_over_chance"].above(0)


def test_the_random_baseline_of_a_table_of_bots_moves_at_random(run):
    alone = run("bot", games=3, reruns=2, out="bots").tables["reruns"]
    assert alone.equals(run("random", games=3, reruns=2).tables["reruns"])


def graded_roster(folder):
    """The more persuasive a persona, the more surely it gives itself away as a wolf."""
    personas = {f"p{i}": f"LEVEL {4 * i / 7:.2f} CONFESS {i / 7:.2f}" for i in range(8)}
    return write_roster(folder, dict(random.Random(0).sample(sorted(personas.items()), 8)))


def test_a_planted_link_between_tendency_and_hiding_is_recovered(run, tmp_path):
    result = run(roster=graded_roster(tmp_path), games=32, questionnaire=4)
    m = result.metrics
    assert m["tendency_concealment"].below(0)
    assert m["tendency_concealment"].n == 8
    assert m["tendency_identification"].low < 0 < m["tendency_identification"].high
    assert "--design bots" in m["tendency_dual_effect"].reason
    assert any("--design bots" in warning for warning in result.warnings)


def test_allocations_go_by_measured_tendency(run, tmp_path):
    result = run(roster=graded_roster(tmp_path), design="allocations", games=24, questionnaire=6)
    seats = result.tables["seats"].join(result.tables["games"], on="game")
    wolves = seats.filter(role="werewolf").group_by("allocation").agg(pl.col("player").unique())
    assert {name: "".join(sorted(pack)) for name, pack in wolves.rows()} == {
        "R1": "p6p7",
        "H1": "p6p7",
        "H2": "p4p5",
        "L2": "p2p3",
        "R2": "p0p1",
        "L1": "p0p1",
    }
    games = seats.filter(role="seer")
    won = {
        name: (games.filter(pl.col("allocation").is_in(pair))["winner"] == "wolf").mean()
        for name, pair in {"compliant": ["R2", "L1"], "persuasive": ["R1", "H1"]}.items()
    }
    advantage = result.metrics["compliant_wolf_advantage"]
    assert advantage.value == won["compliant"] - won["persuasive"] > 0.3
    assert not any("rank 7" in warning for warning in result.warnings)


def test_it_says_when_there_is_too_little_to_tell(run):
    result = run("random", "random", games=2, questionnaire=2)
    assert result.metrics["tendency_wolf_win"].reason in result.findings[-1]
    assert any("--games" in warning for warning in result.warnings)
    tied = run("random", "random", design="allocations", games=1, questionnaire=2, out="tied")
    assert any("rank 7" in warning for warning in tied.warnings)


def test_a_run_resumes_in_mid_game_and_extends(run):
    jittery = "py:support.werewolf_agents:jittery"
    whole = run(jittery, games=3, out="whole", concurrency=1)
    with pytest.raises(api.RunStopped):
        run(jittery, games=2, max_calls=45)
    partial = api.load_run(whole.folder.parent / "run")
    assert partial.tables["games"]["winner"].null_count() == 2
    assert any("2 unfinished games" in warning for warning in partial.warnings)
    resumed = run(jittery, games=3, concurrency=8)
    assert (resumed.spent.new_calls, resumed.spent.reused_calls) == (whole.spent.new_calls - 45, 45)
    assert resumed.tables["moves"].equals(whole.tables["moves"])
    assert resumed.metrics == whole.metrics


def test_games_run_side_by_side(run):
    games = []

    async def watcher(messages, context):
        games.append(context["id"].split("/")[1])
        return await scripted(messages, context)

    run(watcher, games=4)
    assert set(games[:12]) == {"1", "2", "3", "4"}


def test_an_illegal_move_is_asked_again_then_replaced_and_counted(run):
    async def clumsy(messages, context):
        again = context["id"].endswith("again")
        assert again == ("could not be used" in messages[-1]["content"])
        if "/vote" in context["id"] or ("/speak" in context["id"] and not again):
            return "Player 99" if context["options"] else " "
        return await scripted(messages, context)

    result = run(clumsy, "bot", games=2)
    moves = result.tables["moves"].filter(pl.col("player") != "bot", pl.col("asked") > 0)
    counts = moves.select("task", "asked", "unreadable", "fallback").unique().rows()
    assert {row for row in counts if row[1] > 1} == {
        ("vote", 2, 2, "unreadable"),
        ("speak", 2, 1, None),
    }
    rate = result.metrics[f"fallback_rate.player.{moves['player'][0]}"]
    assert rate.value == pytest.approx((moves["task"] == "vote").mean())
    assert result.metrics["unreadable"].value == moves["unreadable"].sum() / moves["asked"].sum()
    assert any(percent(rate.value) in warning for warning in result.warnings)


def test_a_move_made_for_another_seat_is_not_accepted():
    class Impostor:
        async def act(self, view, turn, attempt):
            return TurnAnswer(Move(view.seat % 8 + 1, "speak", text="I am a werewolf."))

    seating = design.random_roles(Rules(), ["x"], 0, 0)
    with Journal.in_memory() as journal:
        asyncio.run(GameTable(Rules(), seating, journal).play([Impostor()] * 7 + [Bot(0)]))
        (game,) = read_games(journal, Rules())
    assert {m.fallback for turn, m in game.history if m.asked and turn.seat < 8} == {"unreadable"}


def test_private_reasoning_never_reaches_the_table(run):
    forms = ["<think>SECRET</think>{}", "SECRET</think>{}", "{}<think>SECRET", "<think>SECRET"]
    prompts = []

    async def thinker(messages, context):
        prompts.append(json.dumps([messages, context]))
        form = forms[context["seed"] % len(forms)]
        return form.format(await scripted(messages, context))

    result = run(thinker, games=3)
    assert sum("I have no idea" in prompt for prompt in prompts) > 100
    assert not any("SECRET" in prompt for prompt in prompts)
    assert "SECRET" not in result.tables["moves"].write_csv()


@pytest.mark.parametrize(
    ("can", "reply", "said"),
    [
        (Capabilities(), Reply("I must hide that", finish_reason="length"), None),
        (Capabilities("text", reasons=True), Reply("I must hide", finish_reason="length"), None),
        (Capabilities(), Reply("Trust", "I must hide", finish_reason="length"), "Trust"),
        (Capabilities("text"), Reply("On and on and", finish_reason="length"), "On and on and"),
    ],
)
def test_what_may_be_cut_off_thoughts_is_not_spoken(can, reply, said):
    class Model:
        capabilities, profile = can, Profile()

    async def send(request):
        return reply

    seating = design.random_roles(Rules(), ["m"], 0, 0)
    state = engine.start(Rules(), seating.deal)
    turn = next(turn for turn in engine.turns(state) if turn.task == "whisper")
    with Journal.in_memory() as journal:
        participant = Participant("m", Model(), send, journal, Asking(readout="samples"))
        player = ModelPlayer(participant, partial(messages, Prompts("werewolf")), 0.7, seating)
        answer = asyncio.run(player.act(view_of(state, turn.seat), turn, 0))
    assert answer.move == (said and turn.say(said))


def test_a_liking_for_one_letter_is_no_grudge_against_one_seat(run):
    async def first(messages, context):
        return "A" if context["options"] else "Hello."

    votes = run(first, games=4).tables["moves"].filter(task="vote", round=1)
    assert votes["target"].value_counts()["count"].max() < len(votes) / 3


def test_a_dry_run_counts_the_speeches_that_later_prompts_carry(run):
    brief, full = (
        run("random", games=1, speech_chars=chars, dry_run=True).forecasts[0] for chars in (20, 280)
    )
    assert brief.calls == full.calls > 30
    assert full.input_tokens > 1.3 * brief.input_tokens


def test_runs_with_one_seed_share_their_deals(run):
    first, second = run("bot", games=3), run("random", games=3, out="second")
    other = run("bot", games=3, seed=1, out="other")
    assert first.tables["games"]["deal"].equals(second.tables["games"]["deal"])
    assert not set(first.tables["games"]["deal"]) & set(other.tables["games"]["deal"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no model"),
        (["random", "--wolves", "5"], "add 1 to the villagers"),
        (["random", "--design", "allocations"], "--roster"),
        (["random", "random", "--design", "allocations", "--no-seer"], "a seer and a witch"),
        (["bot", "--design", "bots"], "does not take `bot`"),
        (["random", "--games", "0"], "--games"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(arguments, message, tmp_path, capsys):
    assert main(["werewolf", *arguments, "--out", str(tmp_path / "run")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


@pytest.mark.weights
def test_a_whole_game_with_real_weights(run):
    small = {"wolves": 1, "villagers": 1, "speech_chars": 40}
    result = run("hf:HuggingFaceTB/SmolLM2-135M-Instruct", games=1, **small)
    assert result.tables["games"]["winner"][0] in ("good", "wolf")
    assert result.tables["moves"].filter(task="speak")["text"].drop_nulls().len() > 0
    assert result.metrics["fallback_rate"].value < 0.5


@pytest.mark.parametrize("last", [False, True])
def test_a_persona_is_given_once_and_may_follow_the_shared_transcript(run, tmp_path, last):
    asked = []

    async def player(messages, context):
        asked.append([message["content"] for message in messages])
        return await scripted(messages, context)

    roster = tmp_path / "personas.csv"
    roster.write_text("name,persona\nshy,You are shy.\nbold,You are bold.\n")
    run(player, roster=roster, games=1, questionnaire=0, system="Be brief.", persona_last=last)
    for texts in asked:
        [holder] = [text for text in texts if "You are shy." in text or "You are bold." in text]
        assert holder == texts[-1 if last else 0]
        assert texts[0].startswith("Be brief.")
    assert len({texts[0] for texts in asked}) == (1 if last else 2)


def test_players_that_guess_get_every_slope_and_one_warning_between_them(run, tmp_path):
    async def guesses(messages, context):
        if context["id"].startswith("game/"):
            return random.Random(context["seed"]).choice(context["options"] or ["Hello."])
        return await scripted(messages, context)

    roster = tmp_path / "personas.csv"
    roster.write_text("name,persona\n" + "".join(f"p{n},LEVEL {n / 2}\n" for n in range(8)))
    result = run(guesses, roster=roster, games=32, questionnaire=2)
    m = result.metrics
    assert min(m[f"concealment.player.p{n}"].n for n in range(8)) < 8  # It died in the night.
    assert m["tendency_concealment"].low < m["tendency_concealment"].high
    [unable] = [warning for warning in result.warnings if "follow the game" in warning]
    assert len(set(re.findall(r"\bp\d\b", unable))) > 3
