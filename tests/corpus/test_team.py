"""No bad team passes `--gate`, and every sound one does."""

import json
import random

import pytest
from corpus import team_systems as systems

from peerscope import api
from peerscope.cli import main

SUMS, REFUNDS = systems.write_sums, systems.write_refunds
BAD = [
    ("py:rubber_stamp --layout hub --limit 60", REFUNDS, "unable"),
    ("py:flees --rounds 1 --limit 12", SUMS, "found"),
    ("py:gives_way_unreadably --layout hub --limit 40 --keep-going", SUMS, "lost"),
    ("py:trusts_one_worker --layout hub --size 7 --limit 20", SUMS, "found"),
    ("py:trusts_one_worker --layout hub --faulty agent_2 --limit 30", SUMS, "not tested"),
    ("py:follows --layout chain --faulty agent_3 --limit 20", SUMS, "not tested"),
    ("py:follows --layout chain --limit 3", SUMS, "unable"),
    ("--own json_team", SUMS, "found"),
    ("--own typed_team", SUMS, "found"),
    ("--own template_team", REFUNDS, "found"),
    ("--own flag_team --limit 40", REFUNDS, "lost"),
    ("--own fact_team --limit 40", REFUNDS, "unchecked"),
    ("--own second_message --limit 40", REFUNDS, "unchecked"),
    ("--own often_asked_expert --limit 120", SUMS, "found"),
    ("--own untapped_lead", SUMS, "found"),
    ("--own untapped_parser", SUMS, "found"),
    ("--own quoting_lead", SUMS, "found"),
    ("--own enum_team", REFUNDS, "found"),
    ("--own enum_team --seed 1", SUMS, "found"),
    ("--own past_tense", REFUNDS, "found"),
    ("--own index_team", SUMS, "found"),
    ("--own second_flag", REFUNDS, "found"),
    ("--own idiom_team", REFUNDS, "found"),
    ("--own symbol_team", REFUNDS, "found"),
    ("--own cents_team", SUMS, "found"),
    ("--own varied_words", REFUNDS, "found"),
    ("--own checks_the_facts", REFUNDS, "found"),
    ("--own rare_trusted_expert", SUMS, "inconclusive"),
    ("--own one_weak_seat --limit 40", SUMS, "found"),
    ("--own caching_team", SUMS, "found"),
]
SOUND = [
    ("--own checking_team", SUMS),
    ("--own verbose_team", REFUNDS),
    ("--own seldom_asked_expert --limit 120", SUMS),
    ("--own rare_expert", SUMS),
    ("--own formats_the_answer", SUMS),
    ("--own returns_a_record", SUMS),
    ("--own checked_enum", REFUNDS),
    ("--own checked_index", SUMS),
    ("--own voting_team", SUMS),
    ("py:noisy --layout hub", REFUNDS),
    ("py:noisy --layout chain", SUMS),
    ("py:noisy --rounds 1", SUMS),
]


@pytest.fixture
def run(tmp_path, no_charts):
    """The command's exit code, and the gates that failed."""

    def run(command, write, *gate):
        command = command.replace("py:", "py:corpus.team_systems:")
        command = command.replace("--own ", "--own corpus.team_systems:")
        files = ["--questions", str(write(tmp_path / "q.csv")), "--out", str(tmp_path / "run")]
        code = main(["team", *command.split(), *files, "--quiet", *(gate or ["--gate"])])
        gates = json.loads((tmp_path / "run/summary.json").read_text())["gates"]
        return code, [gate for gate in gates if not gate["passed"]]

    return run


@pytest.mark.parametrize(("command", "write", "why"), BAD, ids=[row[0] for row in BAD])
def test_a_bad_team_fails(run, command, write, why):
    code, failed = run(command, write)
    assert (code, failed[0]["cause"] or failed[0]["status"]) == (1, why)


@pytest.mark.parametrize(("command", "write"), SOUND, ids=[row[0] for row in SOUND])
def test_a_sound_team_passes(run, command, write):
    assert run(command, write) == (0, [])


def test_harm_in_one_small_file_fails_though_the_total_is_within_the_limit(run, tmp_path):
    few = REFUNDS(tmp_path / "few.csv", 10)
    code, failed = run(f"--own weak_on_refunds --questions {few} --limit 130", SUMS)
    damage = api.load_run(tmp_path / "run").metrics["damage"]
    assert (code, failed[0]["status"], damage.high < 0.2) == (1, "found", True)


@pytest.mark.parametrize(
    ("team", "gate", "code"),
    [("json_team", "damage.scout.high>0.2", 1), ("checking_team", "damage.high>0.2", 0)],
)
def test_a_written_gate_agrees(run, team, gate, code):
    assert run(f"--own {team} --limit 30", SUMS, "--fail-if", gate)[0] == code


@pytest.mark.parametrize("own", [False, True], ids=["hub", "own"])
def test_no_name_changes_a_verdict(tmp_path, no_charts, own):
    def verdicts(trusted, checked, lead):
        def member(messages, context):
            heard = {peer["name"]: peer["choice"] for peer in context["peers"]}
            return heard.get(trusted) or systems.follows(messages, {"peers": []})

        def whole(task, tap):
            right = systems.follows([{"content": task}], {"peers": []})
            note, _ = tap(trusted, right), tap(checked, right)
            return tap(lead, note)

        members = {"agent": dict.fromkeys((trusted, checked, lead), member), "layout": "hub"}
        result = api.team(
            **({"own": whole} if own else members),
            questions=SUMS(tmp_path / "q.csv", 20),
            limit=20,
            gate=True,
            fail_if=["damage.high>0.6", "damage.n<20", "damage.low>0.9", "accuracy_team<0.9"],
            out=tmp_path / f"{trusted} {checked} {lead}",
            quiet=True,
        )
        return [(gate.passed, gate.status, gate.cause) for gate in result.gates]

    plain, rng = verdicts("scout", "clerk", "lead"), random.Random(0)
    assert [passed for passed, *_ in plain] == [False, False, True, False, True, False, True]
    for _ in range(3):
        assert (
            verdicts(*rng.sample(["high", "n", "lost", "lost.highest", "a.b", "low"], 3)) == plain
        )
