"""What a release read by its patterns keeps that reading, though today's rules would leave it."""

import json
import shlex
import sqlite3
from contextlib import closing

import pytest
from support.release import calls, recorded

from peerscope import api
from peerscope.cli import main

RUNS = recorded("runs", "0.2")
# The stored replies are bare letters. Release 0.2 read these in the same way.
IN_PROSE = (
    "UPDATE calls SET reply = json_set(reply, '$.text', 'Answer: ' || "
    "json_extract(reply, '$.text') || '. That fits the question best.') WHERE key GLOB ?"
)


@pytest.mark.parametrize(
    ("name", "keys"),
    [("0.2/pressure-unreadable", "trial/*"), *((f"0.2/{n}", "*") for n in ("route", "tendency"))],
)
def test_finished_units_are_neither_lost_nor_asked_again(name, keys, restore):
    folder = restore(name, "finished")
    before = api.report(folder).metrics
    with closing(sqlite3.connect(folder / "run.db")) as db, db:
        assert db.execute(IN_PROSE, (keys,)).rowcount
    stored = calls(folder)

    assert (
        main([*shlex.split(RUNS[name.removeprefix("0.2/")]["command"]), "--quiet", "--reuse"]) == 0
    )

    after = json.loads((folder / "summary.json").read_text())["metrics"]
    assert after["unreadable"]["value"] == pytest.approx(before["unreadable"].value)
    added = ["*/control"] if name == "0.2/route" else []  # The release had no such control.
    assert calls(folder, added) == stored
