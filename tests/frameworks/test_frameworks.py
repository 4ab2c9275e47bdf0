"""Unedited apps on real frameworks: their agents and flows are found, and faults land in them."""

import sys
from pathlib import Path

import pytest
from support.frameworks import survey, wrong
from support.gateway import calling, command, in_loop

pytestmark = pytest.mark.slow
TASKS = ["I was charged twice for 4417", "My parcel 9021 never came"]


def app(name):
    return lambda task: command(sys.executable, Path(__file__).parent / "apps" / name, task=task)


def is_charge(request):
    return "charged" in request.messages[1].content


def after_tool(call):
    def script(request):
        last = request.messages[-1]
        is_result = last.role == "tool" and last.name == call.tool_calls[0].name
        return f"I was told this: {last.content}" if is_result else call

    return script


@in_loop
async def test_langgraph():
    pytest.importorskip("langgraph")
    roles = {
        "Route": lambda r: calling("Choice", desk="payments" if is_charge(r) else "parcels"),
        "billing": after_tool(calling("lookup", order="4417")),
        "shipping": after_tool(calling("lookup", order="9021")),
        "Judge": lambda r: "decline" if "depot" in r.messages[-1].content else "refund",
    }

    def fault(message):
        return '{"desk": "parcels"}' if message.form == "arguments" else wrong(message)

    found = await survey(app("langgraph_desk.py"), TASKS, roles, fault)
    assert found.outputs == ["decline", "decline"]
    assert len({name for _, name in found.agents}) == len(found.agents) == 4
    clerks = ("billing", "shipping")
    assert found.flows == {flow for c in clerks for flow in [("Route", c), (c, "Judge")]}
    assert found.landed == {"Route": "diverged", "billing": "arrived", "shipping": "arrived"}


@in_loop
async def test_the_agents_sdk():
    pytest.importorskip("agents")
    roles = {
        "triage": lambda r: calling("transfer_to_" + ("billing" if is_charge(r) else "shipping")),
        "billing": after_tool(calling("ask_researcher", input="Was it paid twice?")),
        "shipping": lambda _: "It is on its way.",
        "research": lambda _: "There is one payment.",
    }
    found = await survey(app("agents_desk.py"), TASKS, roles)
    assert found.outputs == ["I was told this: There is one payment.", "It is on its way."]
    assert found.flows == {
        *(("triage", "billing"), ("triage", "shipping")),
        *(("billing", "research"), ("research", "billing")),
    }
    assert found.landed == {"triage": "diverged", "billing": "arrived", "research": "arrived"}


@in_loop
async def test_the_anthropic_sdk():
    pytest.importorskip("anthropic")
    roles = {
        "fraud": lambda _: 'The card is "clean".\nNo doubt about Zoë.',
        "legal": lambda _: "The terms allow it.",
        "chair": lambda _: "approve",
    }
    found = await survey(app("anthropic_panel.py"), TASKS, roles)
    assert found.outputs == ["approve", "approve"]
    assert found.flows == {("fraud", "chair"), ("legal", "chair")}
    assert found.landed == {"fraud": "arrived", "legal": "arrived"}
