import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.figures import figures

from peerscope.report.numbers import as_points, as_share
from peerscope.stats import Estimate
from peerscope.studies.team.study import STUDY
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import judge
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import at_most
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.opening import opening_of
from peerscope.verdicts.remedy import Flag
from peerscope.verdicts.size import RunSize

SIZE = RunSize("question", (Flag("limit", "20"),), calls=900)


def opening(seats, reach=0.05, size=SIZE, **more):
    """Of a team whose seats have these damages, each with an interval of that reach."""
    values = {Key("damage"): sum(seats.values()) / len(seats)}
    values |= {Key("damage").by(name): value for name, value in seats.items()}
    known = {key: Estimate(v, v - reach, v + reach, 20) for key, v in values.items()}
    found = figures(known, STUDY.metrics, **more)
    found = Figures(replace(f, size=size, advice="Mend it.") for f in found)
    return opening_of(found, [judge(found, at_most(key, 0.2)) for key in known])


def test_it_names_the_worst_seat_and_not_the_mean_and_sorts_the_others():
    found = opening({"ann": 0.0, "bob": 0.9, "cy": 0.5})
    assert (found.status, found.step) == ("found", "Mend it.")
    assert re.findall(r"ann|bob|cy|[\d.]+%", found.evidence[0])[:2] == ["bob", "90.0%"]
    assert re.findall("past|within|ann|bob|cy", found.aside) == ["cy", "past", "ann", "within"]


def test_tied_seats_are_named_together():
    found = opening({"ann": 0.9, "bob": 0.9, "cy": 0.0})
    assert re.findall("ann|bob|cy", found.evidence[0]) == ["ann", "bob"]
    assert re.findall("ann|bob|cy", found.aside) == ["cy"]


def test_an_unsettled_figure_gives_the_size_and_its_cost():
    found = opening({"ann": 0.0, "bob": 0.1}, reach=0.29)
    assert found.status == "inconclusive"
    # The interval of bob must shrink 2.9 times, which takes 8.4 times the questions.
    assert re.findall(r"--limit \d+|[\d,]+ calls", found.step) == ["--limit 170", "7,700 calls"]


@pytest.mark.parametrize(("rows", "said"), [(20, "20 questions"), (50, "20 of 50 questions")])
def test_it_counts_the_rows_behind_the_figure_and_not_only_those_of_the_run(rows, said):
    size = RunSize("question", (Flag("limit", str(rows)),), source=Flag("questions"))
    assert opening({"ann": 0.9}, size=size).evidence[1].startswith(f"Over {said},")


def test_what_cannot_be_measured_gives_its_cause_and_no_figure():
    guessing = Obstacle(Cause.UNABLE, ["damage"], "It guesses.", "Ask less.")
    found = opening({"ann": 0.0}, obstacles=[guessing])
    assert (found.status, found.support, found.step) == (
        "not measurable",
        ["It guesses."],
        "Ask less.",
    )


@given(st.lists(st.floats(-0.2, 1), min_size=1, max_size=9), st.floats(0.01, 0.5))
def test_it_is_short_and_is_clear_only_where_every_seat_is(damages, reach):
    found = opening({f"seat{n}": value for n, value in enumerate(damages)}, reach)
    assert len(re.findall(r"\.(?: |$)", str(found))) <= 5
    assert (found.status == "within tolerance") == (max(damages) + reach <= 0.2)


@pytest.mark.parametrize("value", [0.0, -0.02])
def test_a_share_of_cases_is_never_written_below_zero(value):
    assert re.findall(r"-?[\d.]+%(?! int)", as_share(Estimate(value, -0.3, 0.25))) == [
        "0.0%",
        "25.0%",
    ]


def test_a_change_in_a_share_is_never_written_past_100_points():
    assert re.findall(r"[-+][\d.]+", as_points(Estimate(1.0, 0.2, 1.3))) == [
        "+100.0",
        "+20.0",
        "+100.0",
    ]
