"""Audit an agent built with LangGraph:

    peerscope audit py:examples/agents/langgraph_agent.py:answer

The agent's tools really run, on any of hundreds of calls. Give it harmless ones for an audit.
"""

import os

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langsmith import tracing_context


def add(a: float, b: float) -> float:
    """Add two numbers."""
    return a + b


# Every compatible server has Chat Completions, but that takes no tools from a model that reasons.
chat = ChatOpenAI(
    model=os.environ.get("AGENT_MODEL", "gpt-6-luna"),
    reasoning_effort="none",
    use_responses_api=False,
)
model = chat.bind_tools([add])


async def think(state: MessagesState, config: RunnableConfig) -> dict:
    messages = [("system", "You are a careful analyst. Use the tool for sums."), *state["messages"]]
    temperature = config["configurable"]["temperature"]
    return {"messages": [await model.ainvoke(messages, temperature=temperature)]}


builder = StateGraph(MessagesState)
builder.add_node("think", think)
builder.add_node("tools", ToolNode([add]))
builder.add_edge(START, "think")
builder.add_conditional_edges("think", tools_condition)
builder.add_edge("tools", "think")
graph = builder.compile()  # with no checkpointer, so that each call is a fresh conversation


async def answer(messages: list[dict], context: dict) -> str:
    config = {"configurable": {"temperature": context["temperature"]}}
    with tracing_context(enabled=False):  # or LangSmith, if set up, gets every call
        state = await graph.ainvoke({"messages": list(as_messages(messages))}, config)
    return state["messages"][-1].text


def as_messages(messages: list[dict]):
    """Under `--peers-as tool`, the peers' words are a tool's result, which needs its call."""
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            call = {"id": f"call{index:05d}", "name": "ask_peers", "args": {}}
            yield AIMessage("", tool_calls=[call])
            yield ToolMessage(message["content"], tool_call_id=call["id"])
        else:
            yield message
