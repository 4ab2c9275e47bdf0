"""The declaration of the `play` study."""

from peerscope.engine.study import Study, wiring
from peerscope.studies.play.config import PlayConfig, PlayOptions
from peerscope.studies.werewolf.study import STUDY as WEREWOLF
from peerscope.verdicts.metric import Metric

STUDY = Study(
    "play",
    "Werewolf with people",
    PlayConfig,
    *wiring(__package__),
    PlayOptions,
    metrics={
        "win_over_model": Metric(
            "how much more people win than a model in their seats",
            scale="points",
            sentence="each deal was played again with a model or a bot in each person's seat, "
            "and people's wins differ from those by {value}",
            above="People won more",
            below="People won less",
        ),
        **WEREWOLF.metrics,
        "score_over_models": Metric(
            "how much more people press than the models do",
            sentence="their scores on the questionnaire differ by {value}",
            above="People press more than the models",
            below="People yield more than the models",
        ),
    },
    unit="deal",
    advice="For narrower intervals, play more games with more people.",
    people=True,
)
