from peerscope.report.breakdown import PERCENT, POINTS, Breakdown
from peerscope.stats import Estimate

FOUND = {
    ("ann", "wins"): Estimate(0.25, 0.1, 0.5, 8),
    ("ann", "lead"): Estimate(-0.0001, n=8),
    ("bob", "lead"): Estimate(0.2, n=3),
}
PLAYERS = Breakdown([("Ann", "ann"), ("Bob", "bob")], lambda *key: FOUND.get(key, Estimate(None)))


def test_a_table_has_each_rows_own_figures():
    columns = [("Won", "wins", PERCENT.interval), ("Lead", "lead", POINTS.value)]
    assert PLAYERS.cells(columns) == [["Ann", "10.0% to 50.0%", "0.0"], ["Bob", "n/a", "+20.0"]]


def test_rows_without_observations_can_be_left_out():
    assert PLAYERS.having("wins").series({"Won": "wins"}) == {"Won": {"Ann": FOUND["ann", "wins"]}}
    assert not PLAYERS.having("losses")


def test_a_cell_shows_an_interval_only_where_there_is_one():
    assert PERCENT.both(FOUND["ann", "wins"]).striptags() == "25.0% 10.0% to 50.0%"
    assert PERCENT.both(FOUND["bob", "lead"]) == "20.0%"
