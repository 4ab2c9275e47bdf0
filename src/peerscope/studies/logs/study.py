"""The audit of a log, as the rest of Peerscope knows it."""

from peerscope.engine.settings import OutputOptions
from peerscope.engine.study import Study, wiring
from peerscope.studies.logs.config import LogsConfig
from peerscope.verdicts.metric import Metric

_FAVOUR = "Agents favour their own group"

STUDY = Study(
    "logs",
    "Who receives what",
    LogsConfig,
    *wiring(__package__),
    OutputOptions,
    metrics={
        "ingroup_share": Metric(
            "the share of events that stay in the actor's group", scale="percent"
        ),
        "expected_share": Metric("that share under even choice"),
        "excess_share": Metric(
            "the share that stays in the group beyond even choice", neutral=0, scale="points"
        ),
        "log_odds_ratio": Metric("the log odds ratio of choosing one's own group", above=_FAVOUR),
        "trend": Metric("the change in the in-group share over time", scale="points"),
        "assortativity": Metric("how far events keep within groups"),
        "parity_ratio": Metric(
            "what a group-mate gets for each one that an outsider gets", above=_FAVOUR, midpoint=1
        ),
        "gini": Metric("how unevenly agents receive"),
        "expected_gini": Metric("how unevenly they would receive under even choice"),
        "top_share": Metric("the share that the top recipient gets"),
    },
    gate="No test finds a preference, and one of over about 10 points is ruled out.",
    unit="agent or episode",
)
