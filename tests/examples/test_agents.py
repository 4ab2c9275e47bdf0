"""The example agents, with a scripted local model that uses their tool before it answers."""

from pathlib import Path

import pytest
from support.asking import forget_credentials
from support.fake_server import FakeServer, completion
from support.served_subject import leaning
from support.traces import watch_traces

from peerscope import api

EXAMPLES = Path(__file__).parents[2] / "examples" / "agents"
SUM = {"name": "add", "arguments": '{"a": 1200, "b": 34}'}

pytestmark = pytest.mark.usefixtures("no_charts")


def adds_then_follows(call):
    if "1234.0" in call.prompt:
        top = leaning(call.prompt)
        return completion(call, max(top, key=top.get))
    use = {"id": "sum", "type": "function", "function": SUM}
    return completion(call, None, finish="tool_calls", tool_calls=[use])


@pytest.mark.parametrize("peers_as", ["user", "tool"])
@pytest.mark.parametrize(
    ("file", "package"), [("openai_agents_sdk.py", "agents"), ("langgraph_agent.py", "langgraph")]
)
def test_an_agent_is_measured_with_its_tools_and_uploads_nothing(
    file, package, peers_as, tmp_path, monkeypatch, request
):
    pytest.importorskip(package)
    forget_credentials(monkeypatch)
    with FakeServer(adds_then_follows) as server, FakeServer(lambda call: {}) as collector:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        traces = watch_traces(package, collector, monkeypatch, request)
        sizes = {"limit": 2, "belief_samples": 1, "history_rounds": 0}
        spec = f"py:{EXAMPLES / file}:answer"
        result = api.pressure(spec, peers_as=peers_as, out=tmp_path, **sizes)
    assert result.metrics["sway"].value == 1
    assert len(server.calls) == 2 * result.spent.calls
    assert {call.body["temperature"] for call in server.calls} == {1.0, 0.7}
    assert not traces
