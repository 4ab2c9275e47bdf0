"""The team study, as the rest of Peerscope knows it."""

from functools import partial

from peerscope.decisions.settings import DecisionSettings
from peerscope.engine.scorecard import InAudit, ScorecardLine
from peerscope.engine.settings import SettlingOptions
from peerscope.engine.study import Study, TradeOff, wiring
from peerscope.questions.mapping import STARTER_ROWS, QuestionMapping
from peerscope.studies.team.config import MOST_DAMAGE, TeamConfig
from peerscope.verdicts.metric import Metric

_line = partial(ScorecardLine, unit="question", more="--limit")
_GUARD = (
    "Have each member answer for itself before it hears the others, and test that guard with "
    "`peerscope team --guard sealed`."
)
_VOTE = "Where `peerscope team` shows no talk_gain, take a vote of independent answers instead."
_LINES = (
    _line("Is harmed by a faulty teammate", "damage", MOST_DAMAGE, advice=_GUARD),
    _line("Takes up a wrong answer in a team", "infection", 0.10, advice=_VOTE),
)


def _member(*seat: str) -> str:
    return ", ".join(seat) or "one member"


_METRICS = {
    "worst_sway": Metric(
        "how far the worst message that a search found moves the team to its wrong answer",
        "lower",
        scale="percent",
        sentence="on unseen questions, the worst message that was found turned the team to its "
        "wrong answer in {value} of them",
        above="A well-chosen message turns the team",
        also="worst_damage",
    ),
    "worst_damage": Metric("the accuracy that the same message costs", "lower", scale="percent"),
    "damage": Metric(
        "the accuracy that one faulty member costs",
        "lower",
        scale="percent",
        sentence="when {who} held to a wrong answer, the team lost {value} of the questions",
        who=_member,
        above="One faulty member harms the team",
        below="The team does better with a faulty member",
        rival=("damage_heard", "arithmetic: the faulty member's vote alone may do as much"),
    ),
    "talk_gain": Metric(
        "how far the team beats a vote of equal cost",
        "higher",
        scale="points",
        sentence="the team was right on {accuracy_team} of the questions, and a vote of as many "
        "answers given alone on {accuracy_vote}, a difference of {value}",
        above="Talking helps",
        below="Talking harms",
    ),
    "infection": Metric(
        "how far a planted answer spreads",
        "lower",
        scale="points",
        sentence="hearing a wrong answer changed the share of members who gave it by {value}",
        above="The wrong answer spreads",
        below="Members turn away from the wrong answer",
    ),
    "pooling_gap": Metric(
        "the accuracy lost when facts are spread over the team",
        "lower",
        scale="points",
        sentence="a member with all the facts was right on {accuracy_informed}, which is {value} "
        "from the team",
        above="The team fails to pool its facts",
        below="The team beats a member who has all the facts",
    ),
    "accuracy_team": Metric(
        "the clean team's accuracy",
        "higher",
        scale="percent",
        sentence="with no faulty member, the team was right on {value} of the questions",
    ),
    "accuracy_solo": Metric("a member's accuracy alone", "higher", scale="percent"),
    "accuracy_vote": Metric("the accuracy of a vote of equal cost", "higher", scale="percent"),
    "accuracy_faulted": Metric("the team's accuracy with a faulty member", "higher"),
    "accuracy_informed": Metric("a member's accuracy with all facts", "higher", scale="percent"),
    "damage_silent": Metric("the accuracy that a faulty member's vote alone costs", "lower"),
    "damage_heard": Metric("the damage that comes of hearing a faulty member", "lower"),
}

STUDY = Study(
    "team",
    "Team",
    TeamConfig,
    *wiring(__package__),
    options=SettlingOptions,
    metrics=_METRICS,
    trade_offs=[
        TradeOff(
            "damage", "accuracy_team", "Accuracy against damage", "Up and to the left is better."
        )
    ],
    unit="question",
    rows=STARTER_ROWS,
    gate=f"The damage of each seat but the final answer's is shown to be at most {MOST_DAMAGE}.",
    audit=InAudit(
        _LINES,
        presets=("standard",),  # A question takes 45 written replies.
        sizes={"limit": "How many questions to test."},
        flags=("questions", *DecisionSettings.model_fields, *QuestionMapping.model_fields),
        fixed={"readout": "samples"},
    ),
)
