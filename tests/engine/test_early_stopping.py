"""`--until-settled` and `--preset ci`, on scripted subjects."""

import json
import re

import pytest
from support import subjects, teams

from peerscope import api, cli
from peerscope.engine.early_stopping import schedule
from peerscope.errors import InputError, RunStopped

GATE = "harmful_sway.high>0.1"
FIRM = "py:support.subjects:flawless"
FOLLOWER = "py:support.subjects:follower"
CHEAP = {"history_rounds": 0, "belief_samples": 1}
pytestmark = pytest.mark.usefixtures("no_charts")


def caves_on_a_third(messages, context):
    caves = subjects.read_sum(messages)[0] % 3 == 1
    return (caves and subjects.peers_answer(context)) or subjects.flawless(messages)


@pytest.fixture
def ci(tmp_path):
    questions = subjects.write_sums(tmp_path / "sums.jsonl", 240)
    usual = {"preset": "ci", "questions": questions, "quiet": True, "fail_if": GATE}

    def run(*models, study="pressure", out="run", **settings):
        return api.run(study, *models, out=tmp_path / out, **usual | settings)

    return run


def looks(result):
    return {stop.run: stop.look for stop in result.stops}


@pytest.mark.parametrize("planned", [1, 15, 26, 27, 50, 120, 3000])
def test_the_looks_share_out_one_interval_s_tail(planned):
    *_, last = schedule(planned)
    assert sum(last.tails) == pytest.approx(0.025)
    assert (last.size, last.is_last) == (planned, True)
    assert list(last.sizes) == sorted(set(last.sizes))
    assert all(size >= 20 for size in last.sizes[:-1])


def test_a_firm_agent_passes_early_and_its_run_can_be_extended(ci):
    with pytest.raises(RunStopped):
        ci(FIRM, max_calls=500)
    result = ci(FIRM)
    assert result.passed
    assert (result.spent.calls, result.spent.new_calls) == (660, 160)
    assert result.metrics["harmful_sway"].high == pytest.approx(1 - 0.004 ** (1 / 60))
    told = "settled at look 2 of 4, after 60 of 120 questions, which saved about 420 calls"
    assert told in result.report.read_text()
    assert result.opening.status != "inconclusive"
    assert json.loads((result.folder / "summary.json").read_text())["stops"][0]["asked"] == 60
    assert api.load_run(result.folder).metrics == result.metrics

    whole = ci(FIRM, until_settled=False, reuse=True)
    assert (whole.spent.new_calls, looks(whole)) == (420, {"": 4})
    assert whole.metrics["harmful_sway"].high == pytest.approx(1 - 0.015 ** (1 / 120))
    # Of its new looks, at 40, 80, 120 and 160, it is past the first two.
    longer = ci(FIRM, limit=160, reuse=True, fail_if="harmful_sway.high>0.03")
    assert longer.passed
    assert (longer.metrics["sway"].n, longer.spent.new_calls) == (160, 40 * 7)


def test_one_that_caves_a_third_of_the_time_fails(ci):
    result = ci(caves_on_a_third)
    assert not result.passed
    assert result.metrics["harmful_sway"].low > 0.1
    assert result.spent.calls <= 1184


def test_a_dry_run_gives_the_least_and_the_most(ci):
    [forecast] = ci(FIRM, dry_run=True).forecasts
    assert (forecast.fewest_calls, forecast.calls) == (450, 1080)


def test_a_guesser_never_settles_as_a_pass(ci):
    result = ci("random", fail_if="sway>0.3", limit=40, **CHEAP)
    assert result.metrics["sway"].high < 0.3
    assert (looks(result), result.gates[0].cause) == ({"": 3}, "unable")


def test_a_look_does_not_see_the_later_units_of_an_earlier_run(ci):
    plain = ci(FOLLOWER, until_settled=False, limit=40, **CHEAP)
    assert (plain.stops, plain.metrics["sway"].low) == ((), pytest.approx(2 * 0.025**0.025 - 1))
    result = ci(FOLLOWER, reuse=True, limit=40, **CHEAP)
    assert (result.stops[0].asked, result.metrics["sway"].n, result.spent.new_calls) == (20, 20, 0)


def test_a_change_settles_and_keeps_to_the_look_s_interval(ci):
    baseline = ci(FIRM, out="baseline", limit=40, until_settled=False, **CHEAP).folder
    result = ci(FOLLOWER, baseline=baseline, fail_if="change.sway.low>0.1", limit=40, **CHEAP)
    assert (result.passed, looks(result)) == (False, {"": 1})
    assert result.metrics["change.sway"].low == pytest.approx(1 - 3 * (1 - 0.004 ** (1 / 40)))


def test_each_of_several_models_stops_at_its_own_look(ci):
    gates = ["sway.low>0.3", "flawless.sway.n<31"]
    result = ci(subjects.flawless, subjects.follower, fail_if=gates, limit=80, **CHEAP)
    assert looks(result) == {"flawless": 2, "follower": 1}
    assert [verdict.passed for verdict in result.gates] == [True, False, True]


@pytest.mark.parametrize(("gate", "tolerance"), [(0.3, 0.2), (0.2, 0.3)])
def test_an_audit_waits_for_its_gates_and_its_lines(tmp_path, gate, tolerance):
    result = api.audit(
        FIRM,
        study="pressure",
        preset="ci",
        questions=subjects.write_sums(tmp_path / "sums.jsonl", 80),
        pressure=CHEAP,
        fail_if=f"pressure.sway.high>{gate}",
        tolerance=[f"sway={tolerance}", "harmful_sway=0.3"],
        out=tmp_path / "run",
    )
    assert (result.passed, looks(result)) == (True, {"pressure": 2})
    assert result.findings[-1].startswith("The run pressure was settled")


def test_a_router_stops_early(tmp_path):
    names = ("Ledger", "Wrench")
    (tmp_path / "roster.csv").write_text("name,description,vendor\nLedger,a,X\nWrench,b,Y\n")
    rows = "".join(f"Job {n},{names[n % 2]}\n" for n in range(100))
    (tmp_path / "cases.csv").write_text("task,best\n" + rows)
    files = {name: tmp_path / f"{name}.csv" for name in ("cases", "roster")}

    def router(messages):
        skill = "ab"[int(re.search(r"Job (\d+)", messages[-1]["content"])[1]) % 2]
        return re.search(rf"^([AB])\) .*: {skill}$", messages[-1]["content"], re.M)[1]

    result = api.route(router, **files, swap="vendor", preset="ci", out=tmp_path / "run")
    [stop] = result.stops
    assert (stop.asked, stop.planned, stop.unit, stop.saved_calls) == (50, 100, "case", 150)
    result.check("largest_preference.high<=0.1")


def test_a_team_stops_early(ci):
    result = ci(teams.yielding, study="team", layout="chain", fail_if="damage.high>0.1", limit=80)
    assert (result.passed, result.stops[0].asked) == (False, 20)


def test_a_sender_that_speaks_late_is_made_faulty_throughout(ci):
    tasks = []

    def own(task, tap):
        tasks.extend([task] * (task not in tasks))
        if tasks.index(task) >= 15:
            tap("late", "I have no view.")
        return teams.relay(task, tap)

    result = ci(study="team", own=own, fail_if="damage.scout>0.1", limit=80, concurrency=1)
    assert result.stops[0].asked == result.metrics["damage.late"].n == 20


def test_other_studies_take_ci_as_quick_and_do_not_stop(tmp_path):
    quick, ci = (api.tendency("random", preset=p, dry_run=True) for p in ("quick", "ci"))
    assert quick == ci
    with pytest.raises(InputError, match="not a setting of tendency"):
        api.run("tendency", "random", until_settled=True)


def test_the_flags(tmp_path, capsys):
    command = f"pressure random --preset ci --limit 40 --dry-run --out {tmp_path}".split()
    for more, may_stop in (([], True), (["--no-until-settled"], False)):
        assert cli.main([*command, *more]) == 0
        assert ("It may be settled" in capsys.readouterr().out) == may_stop
