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
from peerscope.studies.werewolf.study import STUDY
from peerscope.verdicts.figure import Figures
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
        own = _of_player(asked.name, analysis, shared=shared)
        if config.questionnaire != 0:
            own |= [asked.figures["score"]]
        materials = {**asked.materials, **({"opponents": players} if shared else {})}
        yield Entry(asked.name, asked.members, own, materials, cautions)


def _of_player(name: str, whole: Analysis, *, shared: bool) -> Figures:
    """At a shared table, one player's unreadable replies spoil the games of all."""
    ending = f".player.{name}"
    metrics = {n.removesuffix(ending): e for n, e in whole.metrics.items() if n.endswith(ending)}
    if "win_over_bot" in whole.metrics:  # With one model, only the whole run has it.
        metrics.setdefault("win_over_bot", whole.metrics["win_over_bot"])
    obstacles = [
        replace(obstacle, figures=[str(key).removesuffix(ending) for key in obstacle.figures])
        for obstacle in whole.figures.obstacles()
        if shared or obstacle.cause is not Cause.UNREADABLE
    ]
    return figures_of(STUDY, replace(whole, metrics=metrics, obstacles=obstacles, parts={}))
