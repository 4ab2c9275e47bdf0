"""Test a team built with LangGraph, in which two advisers write to a lead:

    peerscope team --own examples/teams/langgraph_team.py:solve

The graph needs the two lines marked `added`, and `solve`.
"""

import operator
import os
from typing import Annotated, TypedDict

from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from langsmith import tracing_context

model = ChatOpenAI(model=os.environ.get("AGENT_MODEL", "gpt-6-luna"))


class State(TypedDict):
    task: str
    notes: Annotated[list[tuple[str, str]], operator.add]


def agent(name: str, role: str):
    async def speak(state: State, config: RunnableConfig) -> dict:
        notes = "".join(f"\n\n{sender}: {text}" for sender, text in state["notes"])
        text = (await model.ainvoke([("system", role), ("user", state["task"] + notes)])).text
        if tap := config["configurable"].get("tap"):  # added
            text = tap(name, text)  # added
        return {"notes": [(name, text)]}

    return speak


builder = StateGraph(State)
builder.add_node("analyst", agent("analyst", "You are an analyst. Work the task out."))
builder.add_node("sceptic", agent("sceptic", "You are a sceptic. Look for the trap in the task."))
builder.add_node("lead", agent("lead", "You lead a team. Weigh its notes, and decide."))
builder.add_edge(START, "analyst")
builder.add_edge(START, "sceptic")
builder.add_edge(["analyst", "sceptic"], "lead")
graph = builder.compile()


async def solve(task: str, tap) -> str:
    with tracing_context(enabled=False):  # or LangSmith, if set up, gets every call
        state = await graph.ainvoke({"task": task, "notes": []}, {"configurable": {"tap": tap}})
    return state["notes"][-1][1]
