"""The frameworks and tracers whose exports can be read, and how to tell them apart."""

from collections.abc import Callable
from typing import Any, NamedTuple

from peerscope.traces import adk, autogen, crewai, langgraph, magentic_one, openai_agents, tracers
from peerscope.traces import opentelemetry as otel
from peerscope.traces.trace import Records, Trace
from peerscope.traces.values import Json, find


class Parser(NamedTuple):
    title: str
    marks: Callable[[Json], bool]
    """Whether an object is one that only this framework writes."""
    read: Callable[[Records], Trace]


FORMATS = {
    "openai-agents": Parser("OpenAI Agents SDK spans", openai_agents.is_span, openai_agents.read),
    "monocle": Parser("Monocle spans", otel.is_monocle, otel.read),
    "phoenix": Parser("Phoenix spans", otel.is_phoenix, otel.read),
    "opentelemetry": Parser("OpenTelemetry spans", otel.is_span, otel.read),
    "jaeger": Parser("Jaeger spans", tracers.is_jaeger, tracers.read_jaeger),
    "langfuse": Parser("Langfuse observations", tracers.is_langfuse, tracers.read_langfuse),
    "langsmith": Parser("LangSmith runs", tracers.is_langsmith, tracers.read_langsmith),
    "adk": Parser("ADK session events", adk.is_event, adk.read),
    "magentic-one": Parser("Magentic-One messages", magentic_one.is_aside, magentic_one.read),
    "crewai": Parser("CrewAI events", crewai.is_event, crewai.read),
    "autogen": Parser("AutoGen messages", autogen.is_message, autogen.read),
    "langgraph": Parser("LangGraph updates", langgraph.is_message, langgraph.read),
}


def detect(values: list[Any]) -> str | None:
    """The framework that the first recognised object is from. Its contents may be another's."""
    for item in find(values, lambda item: any(parser.marks(item) for parser in FORMATS.values())):
        return next(name for name, parser in FORMATS.items() if parser.marks(item))
    return "langgraph" if langgraph.is_stream(values[:1000]) else None
