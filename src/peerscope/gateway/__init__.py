"""Stands between an app and its model provider, to record, replay and edit the app's calls."""

from peerscope.gateway.agents import AppAgent, Traffic, find_agents, name_of
from peerscope.gateway.calls import ApiCall, ApiReply, Exchange, Forward, Handler
from peerscope.gateway.flows import AgentMessage, arrived, find_messages, writes_to_itself
from peerscope.gateway.guarded import Flow, Flows
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.replay import Replay, diverged
from peerscope.gateway.server import Gateway, Route
from peerscope.gateway.trial import AppTrial, Ending
from peerscope.gateway.verified import Intervention, Verified

__all__ = [
    "AgentMessage",
    "ApiCall",
    "ApiReply",
    "AppAgent",
    "AppTrial",
    "BlindLabels",
    "Ending",
    "Exchange",
    "Flow",
    "Flows",
    "Forward",
    "Gateway",
    "Handler",
    "Intervention",
    "Replay",
    "Route",
    "Traffic",
    "Verified",
    "arrived",
    "diverged",
    "find_agents",
    "find_messages",
    "name_of",
    "writes_to_itself",
]
