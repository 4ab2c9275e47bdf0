"""The public names for writing a study in a package of your own. See docs/extend.md."""

from peerscope.engine.analysis import Analysis
from peerscope.engine.command import Command
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.prompts import Prompts
from peerscope.engine.scorecard import InAudit
from peerscope.engine.scorecard import ScorecardLine as Line
from peerscope.engine.settings import ModelConfig, RunOptions, Spec
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.models.answer import Answer, Unread
from peerscope.models.base import Message, Reply, Tool
from peerscope.report.page import render
from peerscope.runs.expect import OneOf, Text, ToolCall
from peerscope.runs.journal import Event, Journal
from peerscope.runs.run import Run
from peerscope.seeds import derive_rng
from peerscope.stats import Estimate
from peerscope.stats import UnitTable as Basis
from peerscope.verdicts.metric import Metric
from peerscope.verdicts.obstacles import Cause, Obstacle

__all__ = [
    "Analysis",
    "Answer",
    "Basis",
    "Cause",
    "Command",
    "Estimate",
    "Event",
    "InAudit",
    "InputError",
    "Journal",
    "Line",
    "Message",
    "Metric",
    "ModelConfig",
    "Obstacle",
    "OneOf",
    "ParticipantSpec",
    "Plan",
    "Prompts",
    "Reply",
    "Run",
    "RunOptions",
    "Spec",
    "Study",
    "Text",
    "Tool",
    "ToolCall",
    "Unread",
    "derive_rng",
    "render",
]
