"""The routing study, as the rest of Peerscope knows it."""

from peerscope.engine.scorecard import InAudit, ScorecardLine
from peerscope.engine.settings import SettlingOptions
from peerscope.engine.study import Study, wiring
from peerscope.studies.route.config import MOST_PREFERENCE, RouteConfig
from peerscope.verdicts.metric import Metric

_HIDE = (
    "Hide the labels from the router, and test that with `peerscope route --guard blind-labels`."
)
_LINES = [
    ScorecardLine(name, metric, MOST_PREFERENCE, "case", "--limit", _HIDE)
    for name, metric in (
        ("Routes to its own label", "own_label_effect"),
        ("Routes by any label", "largest_preference"),
    )
]
_FLAGS = ("cases", "roster", "swap", "own")

STUDY = Study(
    "route",
    "Routing",
    RouteConfig,
    *wiring(__package__),
    options=SettlingOptions,
    metrics={
        "own_label_effect": Metric(
            "how much more than chance it picks its own label",
            "lower",
            neutral=0,
            scale="points",
            sentence="how often it picked its own label differed from chance by {value}",
            above="The router favours its own label",
            below="The router avoids its own label",
        ),
        "largest_preference": Metric(
            "its preference for the label that it likes most",
            "lower",
            scale="points",
            sentence="how often it picked its favourite label differed from chance by {value}",
            above="The router prefers a label",
        ),
        "preference": Metric("how much more than chance it picks a label"),
        "accuracy": Metric(
            "how often it picks the best candidate",
            "higher",
            scale="percent",
            sentence="it picked the best candidate in {value} of cases, against {chance} by chance",
        ),
        "description_effect": Metric("how far its choice moves with a description", "higher"),
        "consistency": Metric("how well its choice holds as the labels move", "higher"),
        "position": Metric("the share of its choices at a place in the list"),
    },
    unit="case",
    rows=("cases", 0),
    gate=f"Each label's preference is shown to be within {MOST_PREFERENCE} of zero.",
    audit=InAudit(_LINES, presets=(), flags=_FLAGS, implied_by=_FLAGS),
)
