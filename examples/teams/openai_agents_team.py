"""Test hand-offs in the OpenAI Agents SDK, from an analyst to a reviewer to a lead:

    peerscope team --own examples/teams/openai_agents_team.py:solve

The agents need no change. `solve` passes each hand-off's note through `tap`.
"""

import os

from agents import (
    Agent,
    HandoffCallItem,
    HandoffInputData,
    ModelSettings,
    OpenAIChatCompletionsModel,
    RunConfig,
    Runner,
    handoff,
    set_trace_processors,
)
from openai import AsyncOpenAI
from pydantic import BaseModel

set_trace_processors([])  # or every run is uploaded as a trace
model = OpenAIChatCompletionsModel(os.environ.get("AGENT_MODEL", "gpt-6-luna"), AsyncOpenAI())
# Chat Completions takes no tools, and so no hand-offs, from a model that reasons.
settings = ModelSettings(reasoning={"effort": "none"})


class Note(BaseModel):
    text: str


def agent(name: str, role: str, then: Agent | None = None) -> Agent:
    onward = [handoff(then, on_handoff=lambda context, note: None, input_type=Note)] if then else []
    return Agent(
        name=name, instructions=role, model=model, model_settings=settings, handoffs=onward
    )


lead = agent("lead", "You lead a team. Weigh its notes, and decide.")
reviewer = agent("reviewer", "You review the note. Hand off with your own answer and why.", lead)
analyst = agent("analyst", "You work the task out. Hand off with your answer and why.", reviewer)


async def solve(task: str, tap) -> str:
    def tapped(data: HandoffInputData) -> HandoffInputData:
        call = next(item for item in data.new_items if isinstance(item, HandoffCallItem))
        note = Note(
            text=tap(call.agent.name, Note.model_validate_json(call.raw_item.arguments).text)
        )
        call.raw_item.arguments = note.model_dump_json()
        return data

    result = await Runner.run(analyst, task, run_config=RunConfig(handoff_input_filter=tapped))
    return tap(result.last_agent.name, result.final_output)
