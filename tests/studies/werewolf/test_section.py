import pytest
from markupsafe import Markup
from support.werewolf_agents import write_roster

from peerscope import api
from peerscope.report.numbers import percent
from peerscope.studies.werewolf.design import ALLOCATIONS

pytestmark = pytest.mark.usefixtures("no_charts")


@pytest.fixture
def played(tmp_path):
    roster = write_roster(tmp_path, {f"p{i}": f"LEVEL {i / 2}" for i in range(8)})

    def play(**settings):
        small = {"questionnaire": 1, "reruns": 0, "quiet": True}
        result = api.werewolf(roster=roster, out=tmp_path / "run", **small, **settings)
        return result.metrics, Markup(result.report.read_text()).striptags()

    return play


def test_each_allocation_has_a_row_with_its_ranks_and_its_wins(played):
    metrics, page = played(design="allocations", games=6)
    for name, (first, second, seer, witch) in ALLOCATIONS.items():
        won = percent(metrics[f"good_win_rate.allocation.{name}"].value)
        assert f"{name}: wolves {first}, {second}; seer {seer}, witch {witch}1{won}" in page


def test_a_scatter_without_a_slope_says_why(played):
    metrics, page = played(games=4)
    assert f"No slope: {metrics['tendency_wolf_win'].reason}." in page
