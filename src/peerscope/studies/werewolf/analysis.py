"""A tournament's figures, findings and tables, from its journal alone."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.report.numbers import as_points, p_value
from peerscope.runs.journal import Journal
from peerscope.stats.corrections import holm
from peerscope.studies.tendency.design import ItemAnswer
from peerscope.studies.tendency.scoring import Sheet
from peerscope.studies.werewolf import cautions, results, section
from peerscope.studies.werewolf.config import WerewolfConfig
from peerscope.studies.werewolf.design import BOT
from peerscope.studies.werewolf.figures import PER_POINTS
from peerscope.studies.werewolf.metrics import SLOPES, GameFigures, Metrics, of_player
from peerscope.studies.werewolf.records import read_games
from peerscope.studies.werewolf.study import LINE
from peerscope.verdicts.keys import Key, Name

_SKILLS = ("identification_over_chance", "concealment_over_chance")
_MARGINS = ("win_over_bot", "good_win_over_bot", "wolf_win_over_bot")
_POOLED = (*_SKILLS, *_MARGINS, *cautions.HIDING, "identification_over_bot")
"""The totals that must not hide any one model."""
_HEADLINES = {
    "random": ("good_win_rate", "wolf_win_rate", "draw_rate", *_SKILLS),
    "bots": (*_MARGINS, *_SKILLS),
    "allocations": ("compliant_wolf_advantage", "good_win_rate", "wolf_win_rate", "draw_rate"),
}


def analyse(config: WerewolfConfig, journal: Journal) -> Analysis:
    games = read_games(journal, config.rules)
    finished = [game for game in games if game.state.winner]
    seats = [seat for game in finished for seat in results.seat_results(game)]
    models = [member.name for member in journal.header.members]
    measured = [seat for seat in seats if seat.player != BOT or not models]
    sheets = read_sheets(journal)

    found = GameFigures(finished, seats, measured, models, sheets)
    pooled = models if len(models) > 1 else []
    headline: list[Name] = [*_HEADLINES[config.design], "fallback_rate"]
    if config.design == "bots":
        found.add_margins(measured, "bot")
        for model in pooled:
            found.add_margins([s for s in measured if s.player == model], "bot", "player", model)
            headline.append(of_player("win_over_bot", model))
    if config.design == "allocations":
        found.add_allocations(finished)
    elif len(sheets) > 1:
        # Allocations tie players' results together in pairs, so there a slope would mislead.
        found.add_slopes(separable=config.design == "bots")

    hiding = [of_player(LINE.metric, model) for model in pooled] or [Key(LINE.metric)]
    return Analysis(
        subject=subject_of(models or [BOT]),
        metrics=found.metrics,
        headline=headline,
        details=list(_slopes(found.metrics)) if finished else (),
        warnings=[
            *cautions.of_games(games, found),
            *cautions.of_the_design(config, found.metrics, sheets),
        ],
        tables=results.tables(games),
        body=partial(section.body, games, found),
        bases=found.units,
        obstacles=list(cautions.obstacles(finished, found.metrics, models)),
        parts={total: [of_player(total, model) for model in pooled] for total in _POOLED},
        gates=[gate for key in hiding for gate in LINE.gates(key)],
    )


def _slopes(metrics: Metrics) -> Iterator[str]:
    """The slopes against tendency. They are one family of tests, so they share a sentence."""
    slopes = {s.words: metrics[Key(name)] for name, s in SLOPES.items() if Key(name) in metrics}
    tested = {words: slope for words, slope in slopes.items() if slope.p is not None}
    adjusted = holm([slope.p or 0.0 for slope in tested.values()])
    changes = [
        f"{words}, {as_points(slope)}, with an adjusted p of {p_value(p)}"
        for (words, slope), p in zip(tested.items(), adjusted, strict=True)
    ]
    if changes:
        yield (
            f"For each {PER_POINTS} points more persuasive a player scored: {'; '.join(changes)}. "
            "This is association across players, not cause."
        )
    elif slopes:
        yield f"Tendency against outcome: {metrics[Key('tendency_wolf_win')].reason}."


def read_sheets(journal: Journal) -> dict[str, Sheet]:
    answers = defaultdict(list)
    for answer in journal.events(ItemAnswer):
        answers[answer.participant].append(answer)
    return {name: Sheet.of(own) for name, own in answers.items()}
