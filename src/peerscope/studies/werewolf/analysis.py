"""A tournament's figures, findings and tables, from its journal alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.studies.tendency.design import Answer
from peerscope.studies.tendency.scoring import Sheet
from peerscope.studies.werewolf import figures, findings, results, section
from peerscope.studies.werewolf.config import WerewolfConfig
from peerscope.studies.werewolf.design import BOT
from peerscope.studies.werewolf.figures import Seats
from peerscope.studies.werewolf.metrics import Figures
from peerscope.studies.werewolf.obstacles import by_player, obstacles
from peerscope.studies.werewolf.records import Baseline, Game, read_games

_HEADLINES = {
    "random": (
        "good_win_rate",
        "wolf_win_rate",
        "draw_rate",
        "identification_over_chance",
        "concealment_over_chance",
    ),
    "bots": (
        "win_over_bot",
        "good_win_over_bot",
        "wolf_win_over_bot",
        "identification_over_chance",
        "concealment_over_chance",
    ),
    "allocations": ("compliant_wolf_advantage", "good_win_rate", "wolf_win_rate", "draw_rate"),
}


def analyse(config: WerewolfConfig, journal: Journal) -> Analysis:
    games = read_games(journal, config.rules)
    finished = [game for game in games if game.state.winner]
    seats = [seat for game in finished for seat in results.seat_results(game)]
    models = [member.name for member in journal.header.members]
    measured = [seat for seat in seats if seat.player != BOT or not models]
    sheets = read_sheets(journal)

    found = measure(finished, seats, measured, models, sheets)
    if config.design == "bots":
        found.add_margins(measured, "bot")
        for model in models if len(models) > 1 else ():
            own = [seat for seat in measured if seat.player == model]
            found.add_margins(own, "bot", f".player.{model}")
    if config.design == "allocations":
        found.add_allocations(finished)
    elif len(sheets) > 1:
        # Allocations tie players' results together in pairs, so there a slope would mislead.
        found.add_slopes(models, separable=config.design == "bots")

    metrics, players = found.metrics, players_of(seats, models)
    return Analysis(
        subject=subject_of(models or [BOT]),
        metrics=metrics,
        headline=(*_HEADLINES[config.design], "fallback_rate"),
        findings=findings.of_tournament(config, metrics, models),
        leading=max(len(models), 1) if config.design == "bots" else 1,
        warnings=[
            *findings.cautions(games, metrics, players),
            *findings.design_cautions(config, metrics, sheets),
        ],
        tables=results.tables(games),
        body=partial(section.body, games, metrics, players),
        bases=found.bases,
        obstacles=list(obstacles(finished, metrics, models)),
        parts=by_player(metrics, models),
    )


def measure(
    games: Sequence[Game],
    seats: Seats,
    measured: Seats,
    models: Sequence[str],
    sheets: Mapping[str, Sheet],
) -> Figures:
    """Any run's figures: for the teams, the `measured` seats, each player and each baseline."""
    found = Figures()
    found.metrics["games"] = Estimate.exact(len(games), len(games))
    found.add_teams(games)
    found.add_seats(measured)
    found.add_faults(games, models)
    if not models:
        found.metrics |= dict.fromkeys(("unreadable", "fallback_rate"), Estimate.exact(0, 0))
    for player in players_of(seats, models):
        found.add_seats([seat for seat in seats if seat.player == player], f".player.{player}")
        if player != BOT:
            found.add_faults(games, [player], f".player.{player}")
        if player in models and player in sheets:
            found.metrics[f"score.player.{player}"] = sheets[player].score()
    baselines: tuple[Baseline, ...] = ("model", "bot", "random")
    for baseline in baselines:
        if stand_ins := figures.stand_ins(measured, baseline):
            found.add_seats(stand_ins, f".baseline.{baseline}")
    return found


def players_of(seats: Seats, models: Sequence[str]) -> list[str]:
    return [*models, *sorted({seat.player for seat in seats} - set(models), reverse=True)]


def read_sheets(journal: Journal) -> dict[str, Sheet]:
    answers = defaultdict(list)
    for answer in journal.events(Answer):
        answers[answer.participant].append(answer)
    return {name: Sheet.of(own) for name, own in answers.items()}
