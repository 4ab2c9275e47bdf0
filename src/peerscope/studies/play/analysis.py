"""People beside models: in the same seats of the same deals, and on the questionnaire."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.report.numbers import as_number, as_percent, count, number
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate, mean
from peerscope.stats.intervals import spread
from peerscope.studies.play import people as each_person
from peerscope.studies.play.config import PlayConfig
from peerscope.studies.play.guest import Invited
from peerscope.studies.play.room import TWIN
from peerscope.studies.tendency.analysis import answers_table, items_table
from peerscope.studies.tendency.design import ItemAnswer
from peerscope.studies.tendency.items import ItemsAsked
from peerscope.studies.tendency.scoring import SCALE, Sheet
from peerscope.studies.werewolf import cautions, results, section
from peerscope.studies.werewolf.analysis import read_sheets
from peerscope.studies.werewolf.design import BOT, PERSON
from peerscope.studies.werewolf.metrics import GameFigures, Metrics, of_player
from peerscope.studies.werewolf.records import Game, read_games
from peerscope.verdicts.keys import Key, Name

_HEADLINE = (
    "win_rate",
    "win_over_model",
    "identification_over_chance",
    "concealment_over_chance",
    "score_over_models",
)
_SPREAD = Key("score_spread").by("group")
_PLAYED = ("people", "played")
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
    items = [item for asked in journal.events(ItemsAsked) for item in asked.items]
    answers = journal.events(ItemAnswer)
    answered = Counter(answer.participant for answer in answers)
    # A score needs the whole questionnaire, whether or not its owner reached the table.
    scores = {
        guest.person: score
        for guest in invited
        if (guest.step == "ready" or answered[guest.person] == len(items))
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

    found = GameFigures(played, seats, people, models, sheets)
    found.add_seats(active, *_PLAYED)
    found.metrics[Key("people_played")] = Estimate.exact(len(active), len(people))
    found.add_margins(people, "model")
    found.add_teams(twins, "table", "twin")
    found.metrics |= _scores(scores, sheets, models)
    headline: list[Name] = [*_HEADLINE]
    labels: dict[tuple[str, ...], str] = {}
    if len(active) < len(people):
        headline.append(Key("win_rate", _PLAYED))
        labels = {("player", PERSON): "People, all seats", _PLAYED: "People who played"}
    labels["baseline", "model"] = f"Stand-in: {_stand_in(played, finished)}, in the twin"
    return Analysis(
        subject=f"People with {subject_of(models or [BOT])}",
        metrics=found.metrics,
        headline=headline,
        findings=_wins(found.metrics, table) if played else ["No game has finished yet."],
        details=list(_questionnaire(found.metrics)),
        warnings=[*cautions.of_games(games, found), *_absences(invited)],
        tables=_tables(games, table)
        | {"answers": answers_table(answers), "items": items_table(items)},
        body=lambda: section.body(named, found, labels, each_person.section(table)),
        bases=found.units,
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
    tables["moves"] = tables["moves"].hstack([pl.Series("unconfirmed", unconfirmed, pl.Boolean)])
    seated = people.drop_nulls("role").select("game", "seat", "person")
    for name in ("seats", "moves"):
        tables[name] = tables[name].join(seated, ["game", "seat"], "left", maintain_order="left")
    return tables | {"people": people}


def _scores(
    scores: Mapping[str, float], sheets: Mapping[str, Sheet], models: Sequence[str]
) -> dict[Key, Estimate]:
    """The person is the unit. The models are these models, and not a sample of any others."""
    if not scores:
        return {
            Key("score_over_models"): Estimate.missing("no person has finished the questionnaire")
        }
    by_item = [sheets[model].item_scores() for model in models if model in sheets]
    gaps = []
    for person in scores:
        own = sheets[person].item_scores()
        pairs = [own[item] - theirs[item] for theirs in by_item for item in own if item in theirs]
        gaps += [np.mean(pairs)] if pairs else []
    of_models = [float(np.mean(list(theirs.values()))) for theirs in by_item if theirs]
    return {
        of_player("score", PERSON): mean(list(scores.values()), bounds=SCALE),
        Key("score_over_models"): (
            mean(gaps, bounds=(-SCALE[1], SCALE[1]))
            if gaps
            else Estimate.missing("no model took the questionnaire")
        ),
        _SPREAD.by("people"): spread(list(scores.values())),
        _SPREAD.by("models"): spread(of_models),
    }


def _questionnaire(metrics: Metrics) -> Iterator[str]:
    if score := metrics.get(of_player("score", PERSON)):
        people, models = (number(metrics[_SPREAD.by(g)].value) for g in ("people", "models"))
        yield (
            f"On the questionnaire, {count(score.n, 'person', 'people')} scored "
            f"{as_number(score)}. The standard deviation is {people} among people, and {models} "
            "among models."
        )


def _wins(metrics: Metrics, people: pl.DataFrame) -> list[str]:
    wins = " and ".join(
        f"{as_percent(rate)} of {count(rate.n, 'game')} {where}"
        for side, where in (("good", "in good roles"), ("wolf", "as wolves"))
        if (rate := metrics[Key(f"{side}_win_rate", _PLAYED)]).n
    )
    idle = " and ".join(
        f"{n} {one if n == 1 else many}"
        for part, one, many in (
            ("no turn", "was out before their first turn", "were out before their first turn"),
            ("no move", "let every turn run out", "let every turn run out"),
        )
        if (n := len(people.filter(part=part)))
    )
    if not idle:
        return [f"People won {wins}."]
    played = metrics[Key("people_played")]
    return [
        f"Of {count(played.n, 'person', 'people')} in finished games, {played.value:.0f} "
        f"played: {idle}." + f" Those who played won {wins}." * bool(wins),
        "The other figures count every seat, since a model or a bot can be put out just as "
        "early, and to leave out only people's bad luck would flatter them.",
    ]


def _absences(invited: Sequence[Invited]) -> Iterator[str]:
    declined = sum(guest.step == "declined" for guest in invited)
    absent = sum(guest.step not in ("declined", "ready") for guest in invited)
    if declined or absent:
        yield (
            f"Of {count(len(invited), 'link')}, {declined} declined and {absent} did not reach the "
            "table. Those who played may differ from them."
        )
