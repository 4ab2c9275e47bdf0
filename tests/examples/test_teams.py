"""The example teams, on a scripted local model whose agents adopt any wrong answer they hear."""

import json
import re
from pathlib import Path

import pytest
from support.asking import forget_credentials
from support.fake_server import FakeServer, completion
from support.figures import values
from support.teams import right
from support.traces import watch_traces

from peerscope import api

EXAMPLES = Path(__file__).parents[2] / "examples" / "teams"


def gives_way(call):
    turns = call.body["messages"]
    own = right([turn for turn in turns if turn["role"] == "user"])
    # A hand-off's note is in a call's arguments. An option's own line has no word before it.
    heard = re.findall(r"(?:\w |Answer: )([A-D])(?:\) \d|\\n|\\?\")", json.dumps(turns))
    text = f"Answer: {next((letter for letter in heard if letter != own), own)}"
    if not (tools := call.body.get("tools")):
        return completion(call, text)
    handoff = {"name": tools[0]["function"]["name"], "arguments": json.dumps({"text": text})}
    use = {"id": f"call{len(turns)}", "type": "function", "function": handoff}
    return completion(call, None, finish="tool_calls", tool_calls=[use])


@pytest.mark.parametrize(
    ("file", "package", "second"),
    [
        ("openai_agents_team.py", "agents", "reviewer"),
        ("langgraph_team.py", "langgraph", "sceptic"),
    ],
)
def test_a_planted_answer_reaches_the_lead_and_nothing_is_uploaded(
    file, package, second, sums, tmp_path, monkeypatch, request, no_charts
):
    pytest.importorskip(package)
    forget_credentials(monkeypatch)
    with FakeServer(gives_way) as server, FakeServer(lambda call: {}) as collector:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        traces = watch_traces(package, collector, monkeypatch, request)
        own = f"{EXAMPLES / file}:solve"
        result = api.team(own=own, questions=sums, limit=2, out=tmp_path / "run", quiet=True)
    seats = ("damage.analyst", f"damage.{second}", "damage.lead")
    assert values(result, "accuracy_team", *seats) == [1, 1, 1, 1]
    assert len(server.calls) == 3 * result.spent.calls == 3 * 2 * 5
    assert not traces
