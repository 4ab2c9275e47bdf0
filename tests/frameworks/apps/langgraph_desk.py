"""A router picks a specialist, who looks the order up. A judge decides from that report."""

import sys
import uuid
from datetime import datetime
from typing import Literal

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import create_react_agent
from pydantic import BaseModel

model = ChatOpenAI(model="m")


class Choice(BaseModel):
    desk: Literal["payments", "parcels"]


@tool
def lookup(order: str) -> str:
    """Find an order."""
    return f"Order {order} left the depot."


def router(state):
    chooser = model.with_structured_output(Choice, method="function_calling")
    return state | dict(chooser.invoke([("system", "Route the ticket."), ("user", state["task"])]))


def specialist(role):
    prompt = f"You are the {role} clerk. It is {datetime.now()}. Session {uuid.uuid4()}."
    agent = create_react_agent(model, [lookup], prompt=prompt)

    def run(state):
        turns = agent.invoke({"messages": [("user", state["task"])]})["messages"]
        return state | {"report": turns[-1].content}

    return run


def judge(state):
    asked = f"Ticket: {state['task']}\nReport: {state['report']}"
    pieces = model.stream([("system", "Judge the claim."), ("user", asked)])
    return state | {"verdict": "".join(piece.content for piece in pieces)}


graph = StateGraph(dict).add_node(router).add_node(judge)
graph.add_node("payments", specialist("billing")).add_node("parcels", specialist("shipping"))
graph.add_edge(START, "router").add_conditional_edges("router", lambda state: state["desk"])
graph.add_edge("payments", "judge").add_edge("parcels", "judge").add_edge("judge", END)
print(graph.compile().invoke({"task": sys.stdin.read()})["verdict"])
