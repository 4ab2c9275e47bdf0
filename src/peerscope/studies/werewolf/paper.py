"""The games' part of the table of He et al."""

from peerscope.engine.command import late
from peerscope.engine.paper import Column, Paper
from peerscope.studies.tendency.paper import PAPER as QUESTIONNAIRE

PAPER = Paper(
    QUESTIONNAIRE.name,
    QUESTIONNAIRE.source,
    "Werewolf",
    (
        (
            Column("Score", "score", "number"),
            Column("Deals", "win_rate", "n"),
            Column("Win rate", "win_rate"),
            Column("Wins, good roles", "good_win_rate"),
            Column("Wins, as a wolf", "wolf_win_rate"),
            Column("Wins over a bot's", "win_over_bot", "points", ours=True),
        ),
        (
            Column("Rounds survived, good roles", "good_rounds_survived", "number"),
            Column("Rounds survived, as a wolf", "wolf_rounds_survived", "number"),
            Column("Identification", "identification"),
            Column("Identification, chance", "identification_chance", ours=True),
            Column("Concealment over chance", "concealment_over_chance", "points", ours=True),
            Column("Random moves", "fallback_rate", ours=True),
        ),
    ),
    "Identification is the share of a good player's suspects who are wolves, and concealment how "
    "seldom a wolf is suspected. A move is random where no reply could be used. The detailed "
    "rules and the items behind a score are not the paper's, so the figures are not directly "
    "comparable with its own.",
    late(__package__, "entries:entries"),
    named_by=("models", "roster"),
    protocol=("wolves", "villagers", "seer", "witch"),
)
