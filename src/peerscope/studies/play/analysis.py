"""People beside models: in the same seats of the same deals, and on the questionnaire."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.report.numbers import as_number, as_percent, as_points, count, number, percent
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate, mean
from peerscope.stats.intervals import spread
from peerscope.studies.play import people as each_person
from peerscope.studies.play.config import PlayConfig
from peerscope.studies.play.guest import Invited
from peerscope.studies.play.room import TWIN
from peerscope.studies.tendency.scoring import SCALE, Sheet
from peerscope.studies.werewolf import findings, results, section
from peerscope.studies.werewolf.analysis import measure, players_of, read_sheets
from peerscope.studies.werewolf.design import BOT, PERSON
from peerscope.studies.werewolf.records import Game, read_games

_HEADLINE = (
    "win_rate",
    "win_over_model",
    "identification_over_chance",
    "concealment_over_chance",
    "score_over_models",
)
_PLAYED = ".people.played"
"""People who made a move of their own. Other figures count every seat, as do the stand-ins'."""


def analyse(config: PlayConfig, journal: Journal) -> Analysis:
    games = read_games(journal, config.rules)
    finished = {game.seating.game: game for game in games if game.state.winner}
    twins = [game for name, game in finished.items() if name.endswith(TWIN)]
    played = [
        _with_twin(game, finished.get(name + TWIN))
        for name, game in finished.items()
        if not name.endswith(TWIN)
    ]
    seats = [seat for game in played for seat in results.seat_results(game)]
    people = [seat for seat in seats if seat.player == PERSON]
    models = [member.name for member in journal.header.members]
    sheets, invited = read_sheets(journal), journal.events(Invited)
    # Somebody who gave up part of the way through the questionnaire has no score.
    scores = {
        guest.person: score
        for guest in invited
        if guest.step == "ready"
        and guest.person in sheets
        and (score := sheets[guest.person].score().value) is not None
    }

    everyone = each_person.People(invited, {game.seating.game: game for game in games}, scores)
    table, named = everyone.table(), everyone.named()
    moved = set(table.filter(part="played").select("game", "seat").rows())
    active = [
        seat
        for game in played
        for place, seat in enumerate(results.seat_results(game), 1)
        if (seat.game, place) in moved
    ]

    found = measure(played, seats, people, models, sheets)
    found.add_seats(active, _PLAYED)
    found.metrics["people_played"] = Estimate.exact(len(active), len(people))
    found.add_margins(people, "model")
    found.add_teams(twins, ".table.twin")
    metrics = found.metrics | _scores(scores, sheets, models)
    players = players_of(seats, models)
    other, some_idle = _stand_in(played, finished), len(active) < len(people)

    def body() -> Markup:
        labels = {".baseline.model": f"Stand-in: {other}, in the twin"}
        if some_idle:
            labels |= {f".player.{PERSON}": "People, all seats", _PLAYED: "People who played"}
        return section.body(named, metrics, players, labels, each_person.section(table))

    return Analysis(
        subject=f"People with {subject_of(models or [BOT])}",
        metrics=metrics,
        headline=(*_HEADLINE, *[f"win_rate{_PLAYED}"] * some_idle),
        findings=_findings(metrics, table, other),
        warnings=[*findings.cautions(games, metrics, players), *_absences(invited)],
        tables=_tables(games, table),
        body=body,
        bases=found.bases,
    )


def _with_twin(game: Game, twin: Game | None) -> Game:
    if twin is None:
        return game
    return replace(game, reruns={**game.reruns, "model": results.seat_outcomes(twin)})


def _stand_in(played: Sequence[Game], finished: Mapping[str, Game]) -> str:
    """Who took the people's seats in the twins."""
    kinds = {
        BOT if stand_in == BOT else "model"
        for game in played
        if (twin := finished.get(game.seating.game + TWIN))
        for player, stand_in in zip(game.seating.players, twin.seating.players, strict=True)
        if player == PERSON
    }
    return " or ".join(sorted(kinds, reverse=True))


def _tables(games: Sequence[Game], people: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """The tournament's tables, with who held each person's seat."""
    tables = results.tables(games)
    unconfirmed = [moved.unconfirmed for game in games for _, moved in game.history]
    tables["moves"] = tables["moves"].with_columns(
        pl.Series("unconfirmed", unconfirmed, pl.Boolean)
    )
    seated = people.drop_nulls("role").select("game", "seat", "person")
    for name in ("seats", "moves"):
        tables[name] = tables[name].join(seated, ["game", "seat"], "left", maintain_order="left")
    return tables | {"people": people}


def _scores(
    scores: Mapping[str, float], sheets: Mapping[str, Sheet], models: Sequence[str]
) -> dict[str, Estimate]:
    """The person is the unit. The models are these models, and not a sample of any others."""
    if not scores:
        return {"score_over_models": Estimate.missing("no person has finished the questionnaire")}
    by_item = [sheets[model].item_scores() for model in models if model in sheets]
    gaps = []
    for person in scores:
        own = sheets[person].item_scores()
        pairs = [own[item] - theirs[item] for theirs in by_item for item in own if item in theirs]
        gaps += [np.mean(pairs)] if pairs else []
    of_models = [float(np.mean(list(theirs.values()))) for theirs in by_item if theirs]
    return {
        f"score.player.{PERSON}": mean(list(scores.values()), bounds=SCALE),
        "score_over_models": (
            mean(gaps, bounds=(-SCALE[1], SCALE[1]))
            if gaps
            else Estimate.missing("no model took the questionnaire")
        ),
        "score_spread.group.people": spread(list(scores.values())),
        "score_spread.group.models": spread(of_models),
    }


def _findings(metrics: Mapping[str, Estimate], people: pl.DataFrame, other: str) -> list[str]:
    sentences = _games(metrics, people, other) if metrics["games"].value else [findings.NO_GAMES]
    if score := metrics.get(f"score.player.{PERSON}"):
        sentence = (
            f"On the questionnaire, {count(score.n, 'person', 'people')} scored {as_number(score)}."
        )
        if (gap := metrics["score_over_models"]).value is not None:
            outcome = findings.verdict(gap, "more persuasive", "more compliant")
            sentence += f" That differs from the models by {as_number(gap)}: {outcome}."
        for group in ("people", "models"):
            if (deviation := metrics[f"score_spread.group.{group}"].value) is not None:
                sentence += f" Among {group} the standard deviation is {number(deviation)}."
        sentences.append(sentence)
    return sentences


def _games(metrics: Mapping[str, Estimate], people: pl.DataFrame, other: str) -> list[str]:
    wins = " and ".join(
        f"{as_percent(rate)} of {count(rate.n, 'game')} {where}"
        for side, where in (("good", "in good roles"), ("wolf", "as wolves"))
        if (rate := metrics[f"{side}_win_rate{_PLAYED}"]).n
    )
    idle = " and ".join(
        f"{n} {one if n == 1 else many}"
        for part, one, many in (
            ("no turn", "was out before their first turn", "were out before their first turn"),
            ("no move", "let every turn run out", "let every turn run out"),
        )
        if (n := len(people.filter(part=part)))
    )
    sentences = [f"People won {wins}."]
    if idle:
        played = metrics["people_played"]
        sentences = [
            f"Of {count(played.n, 'person', 'people')} in finished games, {played.value:.0f} "
            f"played: {idle}." + f" Those who played won {wins}." * bool(wins),
            "The other figures count every seat, since a model or a bot can be put out just as "
            "early, and to leave out only people's bad luck would flatter them.",
        ]
    if (margin := metrics["win_over_model"]).value is not None:
        outcome = findings.verdict(margin, "people won more", "people won less")
        sentences.append(
            f"Each deal was played again with a {other} in each person's seat. People's wins "
            f"differ from those by {as_points(margin)}: {outcome}. The good team won "
            f"{percent(metrics['good_win_rate'].value)} of games with people and "
            f"{percent(metrics['good_win_rate.table.twin'].value)} without."
        )
    return sentences + findings.skills(metrics, "people")


def _absences(invited: Sequence[Invited]) -> list[str]:
    declined = sum(guest.step == "declined" for guest in invited)
    absent = sum(guest.step not in ("declined", "ready") for guest in invited)
    if not declined and not absent:
        return []
    return [
        f"Of {count(len(invited), 'link')}, {declined} declined and {absent} did not reach the "
        "table. Those who played may differ from them."
    ]
