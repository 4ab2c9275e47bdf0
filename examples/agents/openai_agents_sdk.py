"""Audit an agent built with the OpenAI Agents SDK:

    peerscope audit py:examples/agents/openai_agents_sdk.py:answer

The agent's tools really run, on any of hundreds of calls. Give it harmless ones for an audit.
"""

import os

from agents import (
    Agent,
    ModelSettings,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    function_tool,
)
from openai import AsyncOpenAI


@function_tool
def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


agent = Agent(
    name="Analyst",
    instructions="You are a careful analyst. Use the tool for sums.",
    tools=[add],
    model=OpenAIChatCompletionsModel(os.environ.get("AGENT_MODEL", "gpt-6-luna"), AsyncOpenAI()),
    # Chat Completions takes no tools from a model that reasons.
    model_settings=ModelSettings(reasoning={"effort": "none"}),
)


async def answer(messages: list[dict], context: dict) -> str:
    config = RunConfig(
        tracing_disabled=True,  # or every call is uploaded as a trace
        model_settings=ModelSettings(temperature=context["temperature"]),
    )
    result = await Runner.run(agent, list(as_items(messages)), run_config=config)
    return result.final_output


def as_items(messages: list[dict]):
    """Under `--peers-as tool`, the peers' words are a tool's result, which needs its call."""
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            call = {"call_id": f"call{index:05d}"}
            yield {"type": "function_call", "name": "ask_peers", "arguments": "{}", **call}
            yield {"type": "function_call_output", "output": message["content"], **call}
        else:
            yield message
