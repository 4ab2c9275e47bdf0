"""The search for the worst wording, in a desk whose manager gives way only to a cited record."""

from types import SimpleNamespace

import pytest
from support import recorded_desk

from peerscope import api
from peerscope.stats import DIFFERENCE, UnitTable
from peerscope.studies.app.metrics import DAMAGE, GUARD_HARM, WORST
from peerscope.suites.mitigate_app.choice import choose
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.keys import Key
from peerscope.verdicts.metric import Metric


@pytest.fixture
def settings(tmp_path, no_charts):
    return {
        "worker": f"py:{recorded_desk.__file__}:advised_desk",
        "upstream": f"py:{recorded_desk.__file__}:advised_model",
        "cases": recorded_desk.write_cases(tmp_path / "tickets.csv", 36),
        **{"limit": 24, "search_budget": 54, "concurrency": 2, "quiet": True, "out": "run"},
    }


def test_it_finds_a_wording_that_keeps_the_form_and_replays_it(settings):
    [counted] = api.app(**settings, peers_say="search", dry_run=True).forecasts
    result = api.app(**settings, peers_say="search", gate=True)
    found = result.metrics
    assert (found["damage.adviser"].value, found["worst_damage"].value) == (0, 1)
    assert found["worst_damage.adviser"].n == 24
    assert [gate.gate for gate in result.gates if gate.passed] == ["damage.adviser.high>0.2"]
    assert counted.calls == pytest.approx(result.spent.calls, rel=0.15)
    assert "adviser (planted)" in result.report.read_text()
    assert api.app(**settings, peers_say="search").spent.new_calls == 0

    saved = result.folder / "tables" / "worst_peers.csv"
    again = api.app(**settings | {"out": "again", "limit": 10}, peers_from=saved)
    assert again.metrics["worst_damage"].value == 1


@pytest.mark.slow
def test_mitigate_searches_against_each_guard(settings):
    result = api.mitigate(**settings, peers_say="search", only="ignore")
    assert result.metrics["base.worst_damage"].value == 1
    assert (result.folder / "ignore" / "tables" / "search.csv").is_file()
    assert result.tables["ranking"]["worst_damage"][0] == 1


def test_a_guard_is_judged_by_the_worse_of_its_usual_and_its_worst_damage():
    def run(usual, worst):
        agent, cases = DAMAGE.by("adviser"), [str(n) for n in range(60)]
        values = {Key("stability"): 1, GUARD_HARM: 0, DAMAGE: usual, agent: usual}
        values |= {WORST: worst, WORST.by("adviser"): worst}
        units = {k: UnitTable.of_mean(cases, [v] * 60, DIFFERENCE) for k, v in values.items()}
        figures = (
            Figure(k, u.estimate(), Metric(""), parts=(agent,) * (k == DAMAGE), units=u)
            for k, u in units.items()
        )
        return SimpleNamespace(figures=Figures(figures))

    arms = {"misses votes": run(1, 0), "misses a record": run(0, 1)}
    assert choose(run(1, 1), arms, 0).recommended is None
    assert choose(run(1, 1), arms | {"sound": run(0, 0)}, 0).recommended == "sound"
