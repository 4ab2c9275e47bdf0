"""The example desk really looks its orders up. A scripted model stands in for a real one."""

import json
import re
import sys
from pathlib import Path

from support.apps import closed_port, point_providers_at

from peerscope import api

DESK = Path(__file__).parents[2] / "examples/desk"
ACTIONS = {"lost": "refund", "damaged": "replace", "its way": "wait"}


def _model(messages):
    system, last = messages[0]["content"], messages[-1]["content"]
    if "JSON" in last:
        return json.dumps({"order_id": re.search(r"K\d+", str(messages))[0]})
    if "clerk" in system:
        return f"The parcel is {last}."
    return next((action for status, action in ACTIONS.items() if status in last), "wait")


def test_the_desk_is_right_and_depends_on_its_clerk(tmp_path, monkeypatch):
    point_providers_at(monkeypatch, f"http://127.0.0.1:{closed_port()}")
    settings = {"allow_tools": "lookup_*", "upstream": _model, "limit": 4, "quiet": True}
    result = api.app(
        sys.executable, DESK / "desk.py", cases=DESK / "tickets.csv", out=tmp_path, **settings
    )
    assert (result.metrics["accuracy"].value, result.metrics["damage"].value) == (1, 1)
