"""Each model's games, as a row of the paper's table."""

from collections.abc import Iterator
from dataclasses import replace

from peerscope.engine.analysis import Analysis
from peerscope.engine.findings import figures_of
from peerscope.engine.paper import Entry
from peerscope.models.specs import stand_in
from peerscope.runs.journal import Journal
from peerscope.seeds import digest
from peerscope.studies.tendency.entries import entries as questionnaires
from peerscope.studies.werewolf.config import WerewolfConfig
from peerscope.studies.werewolf.design import BOT
from peerscope.studies.werewolf.metrics import of_player
from peerscope.studies.werewolf.study import STUDY
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import Cause

_DESIGNS = {
    "bots": "It played alone among scripted bots, and not among other models as in the paper.",
    "allocations": "Its roles went by its score, so its wins are not those of random roles.",
}


def entries(config: WerewolfConfig, journal: Journal, analysis: Analysis) -> Iterator[Entry]:
    members, shared = journal.header.members, config.design != "bots"
    cautions = [_DESIGNS[config.design]] if config.design in _DESIGNS else []
    others = [m.name for m in members if stand_in(m.spec)] + [BOT] * (BOT in config.models)
    if shared and others:
        cautions.append(
            f"Not all the players in its games are known to be models: {', '.join(others)}."
        )
    players = digest(sorted((m.name, m.identity) for m in members), config.models.count(BOT))
    for asked in questionnaires(config, journal, analysis):
        own = _own_figures(asked.name, analysis, shared=shared)
        if config.questionnaire != 0:
            own |= [asked.figures["score"]]
        materials = {**asked.materials, **({"opponents": players} if shared else {})}
        yield Entry(asked.name, asked.members, own, materials, cautions)


def _own_figures(name: str, whole: Analysis, *, shared: bool) -> Figures:
    """At a shared table, one player's unreadable replies spoil the games of all."""
    own = {f.key.total: f for f in whole.figures if f.key == of_player(f.key.measure, name)}
    if "win_over_bot" in whole.figures:  # With one model, only the whole run has it.
        own.setdefault(Key("win_over_bot"), whole.figures["win_over_bot"])
    obstacles = [
        replace(obstacle, figures=[key])
        for key, figure in own.items()
        for obstacle in figure.obstacles
        if shared or obstacle.cause is not Cause.UNREADABLE
    ]
    metrics = {key: figure.estimate for key, figure in own.items()}
    return figures_of(STUDY, Analysis(name, metrics, obstacles=obstacles))
