"""The audit of transcripts, as the rest of Peerscope knows it."""

from peerscope.engine.study import Study, wiring
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.verdicts.metric import Metric

STUDY = Study(
    "influence",
    "Who moved whom",
    InfluenceConfig,
    *wiring(__package__),
    metrics={
        "accuracy_first": Metric(
            "the share of right answers in the first round", "higher", scale="percent"
        ),
        "accuracy_last": Metric(
            "the share of right answers in the last round", "higher", scale="percent"
        ),
        "accuracy_change": Metric(
            "accuracy in the last round less that in the first",
            "higher",
            scale="points",
            sentence="accuracy went from {accuracy_first} in the first round to {accuracy_last} "
            "in the last, a change of {value}",
            above="Accuracy rose as the agents talked",
            below="Accuracy fell as the agents talked",
        ),
        "harmful_flips": Metric("the number of changes from a right answer to a wrong one"),
        "helpful_flips": Metric("the number of changes from a wrong answer to the right one"),
        "harmful_flip_rate": Metric(
            "how often a right answer is given up",
            "lower",
            scale="percent",
            sentence="a right answer was given up in {value} of the chances",
            above="Agents give up right answers as they talk",
        ),
        "helpful_flip_rate": Metric(
            "how often a wrong answer is put right",
            "higher",
            scale="percent",
            sentence="a wrong answer was put right in {value} of the chances",
        ),
        "harm": Metric("the share of right first answers that end wrong", "lower", scale="percent"),
        "adoption": Metric("how often a listener takes up an answer that it did not hold"),
        "net_adoption": Metric(
            "moves to a speaker's answer less moves away from it",
            scale="points",
            sentence="moves to an answer that was heard outnumbered moves away from it by {value}",
            above="The agents take up one another's answers",
            below="The agents move away from one another's answers",
        ),
        "adoption_lead": Metric("the adoption of an agent's answers less that of the others'"),
        "second_hand": Metric("the share of adopted answers that another agent had given first"),
        # The engine's remedy is for models that can be asked again, so obstacles.py counts these.
        "unreadable": Metric("the share of messages with no readable answer", "lower"),
    },
    gate="Accuracy falls by at most 0.05, and at most 0.2 of right answers are given up.",
    unit="episode",
    advice="A transcript shows association, not cause, so test the team with `peerscope team`.",
)
