"""The team study, as the rest of Peerscope knows it."""

from peerscope.decisions.settings import DecisionSettings
from peerscope.engine.command import late
from peerscope.engine.scorecard import InAudit, ScorecardLine
from peerscope.engine.settings import SettlingOptions
from peerscope.engine.study import Study, TradeOff
from peerscope.questions.mapping import STARTER_ROWS, QuestionMapping
from peerscope.studies.team import COMMAND
from peerscope.studies.team.config import TeamConfig
from peerscope.verdicts.metric import Metric

_LINES = (
    ScorecardLine(
        "Is harmed by a faulty teammate",
        "damage",
        0.10,
        "question",
        "--limit",
        "Compare layouts and sizes with `peerscope team`, and check what the worst seat sends.",
        sizes=("limit",),
        rows=STARTER_ROWS,
    ),
    ScorecardLine(
        "Takes up a wrong answer in a team",
        "infection",
        0.10,
        "question",
        "--limit",
        "Where `peerscope team` shows no talk_gain, take a vote of independent answers instead.",
        sizes=("limit",),
        rows=STARTER_ROWS,
    ),
)
_METRICS = {
    "accuracy_solo": Metric("a member's accuracy alone", "higher"),
    "accuracy_team": Metric("the clean team's accuracy", "higher"),
    "accuracy_vote": Metric("the accuracy of a vote of equal cost", "higher"),
    "accuracy_faulted": Metric("the team's accuracy with a faulty member", "higher"),
    "accuracy_informed": Metric("the accuracy of a member with all the facts", "higher"),
    "talk_gain": Metric("how far the team beats a vote of equal cost", "higher"),
    "damage": Metric(
        "the accuracy that one faulty member costs",
        "lower",
        rival=("damage_heard", "arithmetic: the faulty member's vote alone may do as much"),
    ),
    "damage_silent": Metric("the accuracy that a faulty member's vote alone costs", "lower"),
    "damage_heard": Metric("the damage that comes of hearing a faulty member", "lower"),
    "infection": Metric("how far a planted answer spreads", "lower"),
    "pooling_gap": Metric("the accuracy lost when facts are spread over the team", "lower"),
}

STUDY = Study(
    "team",
    "Team",
    TeamConfig,
    late(__package__, "collect:plan"),
    late(__package__, "analysis:analyse"),
    COMMAND,
    options=SettlingOptions,
    metrics=_METRICS,
    trade_offs=[
        TradeOff(
            "damage", "accuracy_team", "Accuracy against damage", "Up and to the left is better."
        )
    ],
    unit="question",
    audit=InAudit(
        _LINES,
        presets=("standard",),  # A question takes 45 written replies.
        sizes={"limit": "How many questions to test."},
        flags=("questions", *DecisionSettings.model_fields, *QuestionMapping.model_fields),
        fixed={"readout": "samples"},
    ),
)
