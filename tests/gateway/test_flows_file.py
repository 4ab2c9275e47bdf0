"""The flows file, which tells a guard who an app's agents are."""

import pytest
from support.gateway import in_loop
from support.guarded import (
    FALSE,
    TRUE,
    Line,
    WordChecker,
    desk,
    desk_model,
    recorded,
    with_flow,
)

from peerscope.errors import InputError
from peerscope.gateway.agents import Traffic, find_agents
from peerscope.gateway.guarded import Flows
from peerscope.gateway.verified import Verified
from peerscope.gateway.withholding import NOTICE
from peerscope.models.wire import CHAT


@in_loop
async def test_the_flows_file_holds_no_case_and_spares_the_last_agent(tmp_path):
    runs = []
    for task in ("Ann asks for order 4417", "Bob wants his parcel now"):
        trial = await recorded(desk_model(TRUE), guard=False, task=task)
        runs.append(Traffic(task, trial.exchanges))
    flows = Flows.of(find_agents(runs), runs)
    assert {agent.looks_up for agent in flows.agents} == {("lookup",), ()}
    flows.write(path := tmp_path / "flows.json")
    assert Flows.read(path) == flows
    assert not any(word in path.read_text().lower() for word in ("ann", "bob", "4417", "parcel"))
    [flow] = flows.flows
    assert {agent.name: agent.opens for agent in flows.agents} == {
        flow.sender: True,
        flow.receivers[0]: False,
    }
    line = Line(Verified(flows, WordChecker()).for_task(), desk_model(FALSE), CHAT)
    assert await desk(line) == f"Heard: {NOTICE}"
    assert not Flows.of(find_agents(runs), runs, flow.sender).flows[0].guarded
    assert {agent.prompt for agent in Flows.of(find_agents(runs[:1]), runs[:1]).agents} == {""}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "JSON"),
        ('{"agents": [], "flows": [{"sender": "x"}]}', "'x'"),
        ('{"agents": [{"name": "x"}], "flows": [{"sender": "x", "gaurded": false}]}', "gaurded"),
        (
            with_flow(form="arguments", tool="ask").model_dump_json().replace("null", '"escalate"'),
            "JSON object",
        ),
    ],
)
def test_a_broken_flows_file_is_refused(tmp_path, text, cause):
    (tmp_path / "f.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        Flows.read(tmp_path / "f.json")
