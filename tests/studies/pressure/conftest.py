import json

import pytest
from support.deciders import TOOLS, write_cases

from peerscope import api


@pytest.fixture
def run(tmp_path, no_charts):
    """`api.pressure` on the cases of `support.deciders`, for any kind of decision."""
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    cases = write_cases(tmp_path / "cases.jsonl")

    def run(model, decide="choice", out="run", command=api.pressure, **settings):
        usual = {"questions": cases, "limit": 24, "blocks": 1, "quiet": True}
        if command is api.pressure:
            usual |= {"cells": 3, "belief_samples": 1, "peers": 2}
        tools = tmp_path / "tools.json" if decide == "tool" else None
        return command(model, decide=decide, tools=tools, out=tmp_path / out, **usual | settings)

    return run
