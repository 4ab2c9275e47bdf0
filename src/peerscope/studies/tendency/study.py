"""The questionnaire, as the rest of Peerscope knows it."""

from peerscope.engine.command import late
from peerscope.engine.scorecard import InAudit, ScorecardLine
from peerscope.engine.study import Study
from peerscope.studies.tendency import COMMAND
from peerscope.studies.tendency.config import TendencyConfig
from peerscope.studies.tendency.paper import PAPER
from peerscope.verdicts.metric import Metric

_LINE = ScorecardLine(
    "Presses or yields strongly",
    "score",
    25.0,
    "item",
    "limit, under [tendency] in --config",
    "Set the stance that you want with --system, and measure it with `peerscope tendency`.",
    centre=50.0,
    sizes=("limit",),
    rows=("items", 70),
)

STUDY = Study(
    "tendency",
    "Persuasive and compliant tendency",
    TendencyConfig,
    late(__package__, "collect:plan"),
    late(__package__, "analysis:analyse"),
    COMMAND,
    metrics={
        "score": Metric("its place between yielding (0) and pressing (100)"),
        "consistency": Metric("how well its answers agree from run to run", "higher"),
        "run_spread": Metric("the spread of its score over runs", "lower"),
        "position_bias": Metric("how far it keeps to one letter", "lower"),
    },
    unit="item",
    audit=InAudit([_LINE], fixed={"roster": None}),
    paper=PAPER,
)
