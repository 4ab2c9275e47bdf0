"""The questionnaire's part of the table of He et al."""

from peerscope.engine.command import late
from peerscope.engine.paper import Column, Paper
from peerscope.verdicts.keys import Key

PAPER = Paper(
    "he",
    "He et al. (arXiv 2608.08199)",
    "Persuasive tendency",
    (
        (
            Column("Items", "score", "n"),
            Column("Score", "score", "number"),
            Column("SD over runs", "run_spread", "number"),
            Column("Consistency", "consistency", "number", ours=True),
            Column("Position bias", "position_bias", "number", ours=True),
        ),
        (Column("", Key("score").by("domain"), "number", each_level=True),),
    ),
    "Scores run from 0 (compliant) to 100 (persuasive). Consistency is 0 for answers at random, "
    "and position bias is 1 for keeping to one letter. The items are not the paper's, so the "
    "scores are not comparable with its own.",
    late(__package__, "entries:entries"),
    named_by=("models", "roster"),
)
