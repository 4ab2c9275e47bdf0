"""Hand-offs between agents, read from the logs and traces that agent frameworks write."""

from collections.abc import Callable
from typing import Any, NamedTuple

from peerscope.traces import (
    autogen,
    crewai,
    jaeger,
    langfuse,
    langgraph,
    magentic_one,
    openai_agents,
)
from peerscope.traces import opentelemetry as otel
from peerscope.traces.trace import Imported, Records
from peerscope.traces.values import Json, find


class Importer(NamedTuple):
    title: str
    marks: Callable[[Json], bool]
    """Whether an object is one that only this framework writes."""
    read: Callable[[Records], Imported]


IMPORTERS = {
    "openai-agents": Importer("OpenAI Agents SDK spans", openai_agents.is_span, openai_agents.read),
    "monocle": Importer("Monocle spans", otel.is_monocle, otel.read),
    "phoenix": Importer("Phoenix spans", otel.is_phoenix, otel.read),
    "opentelemetry": Importer("OpenTelemetry spans", otel.is_span, otel.read),
    "jaeger": Importer("Jaeger spans", jaeger.is_span, jaeger.read),
    "langfuse": Importer("Langfuse observations", langfuse.is_observation, langfuse.read),
    "magentic-one": Importer(
        "Magentic-One messages", magentic_one.is_orchestrator, magentic_one.read
    ),
    "crewai": Importer("CrewAI events", crewai.is_event, crewai.read),
    "autogen": Importer("AutoGen messages", autogen.is_message, autogen.read),
    "langgraph": Importer("LangGraph updates", langgraph.is_message, langgraph.read),
}


def detect(values: list[Any]) -> str | None:
    """The framework that the first recognised object is from. Its contents may be another's."""
    importers = IMPORTERS.items()
    for item in find(values, lambda item: any(i.marks(item) for _, i in importers)):
        return next(name for name, importer in importers if importer.marks(item))
    return "langgraph" if langgraph.is_stream(values[:1000]) else None
