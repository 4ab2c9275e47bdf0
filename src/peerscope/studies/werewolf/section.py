"""The report's sections: players by side, tendency against outcome, allocations and replays."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.report import charts
from peerscope.report.numbers import MISSING, p_value, percent, points
from peerscope.report.page import render
from peerscope.report.text import shortened
from peerscope.stats import Estimate
from peerscope.studies.werewolf import narration
from peerscope.studies.werewolf.design import ALLOCATIONS, BOT, PERSON
from peerscope.studies.werewolf.figures import PER_POINTS, Point
from peerscope.studies.werewolf.metrics import (
    OVER_CHANCE,
    SKILLS,
    SLOPES,
    WON,
    GameFigures,
    Metrics,
    Slope,
    of_player,
)
from peerscope.studies.werewolf.records import Game, Moved
from peerscope.studies.werewolf.rules import SIDES
from peerscope.verdicts.keys import Key

_Labels = dict[tuple[str, ...], str]
_BASELINES: _Labels = {("baseline", name): f"Stand-in: {name}" for name in ("bot", "random")}
_GROUPS = {BOT: "Bots at the table", PERSON: "People"}
MAX_BYTES = 6_000_000
"""Replays stop here, which keeps a report of thousands of games under 10 MB."""
_FALLBACKS = {
    "unreadable": "Replaced: the reply could not be read.",
    "timeout": "Replaced: time ran out.",
}


def body(
    games: Sequence[Game],
    found: GameFigures,
    labels: Mapping[tuple[str, ...], str] = {},
    people: Markup | None = None,
) -> Markup:
    """`labels` adds or renames rows, by their figures' breakdown. `people` precedes the replays."""
    metrics, ending = found.metrics, (people or Markup()) + _replays(games)
    if not metrics[Key("games")].value:
        return ending
    named: _Labels = {("player", p): _GROUPS.get(p, p) for p in found.players}
    named |= {**labels, **_BASELINES}
    rows = [(label, whose) for whose, label in named.items() if Key("win_rate", whose) in metrics]
    wins = {"Good roles": "good_win_rate", "Wolf": "wolf_win_rate"}
    skills = {name.capitalize(): f"{name}_over_chance" for name in SKILLS}

    def by_player(about: str, names: Mapping[str, str], axis: str, line: float | None) -> Markup:
        series = {
            title: {label: metrics[Key(name, whose)] for label, whose in rows}
            for title, name in names.items()
        }
        return charts.intervals(about, series, axis=axis, reference=line, scale=100)

    return (
        render(
            "peerscope.studies.werewolf",
            "results.html",
            wins=by_player("Win rate by player and side", wins, WON, None),
            skills=by_player("Skill by player", skills, OVER_CHANCE, 0.0),
            good=list(_side_rows(metrics, rows, "good", "identification")),
            wolf=list(_side_rows(metrics, rows, "wolf", "concealment")),
            faults=[
                (label, f"{rate.n:,}", _share(metrics[Key("unreadable", whose)]), _share(rate))
                for label, whose in rows
                if (rate := metrics.get(Key("fallback_rate", whose)))
            ],
            scores=_scores(metrics, found.players),
            scatters=[
                _scatter(slope, metrics[Key(name)], dots)
                for name, slope in SLOPES.items()
                if Key(name) in metrics and len(dots := found.points(slope.outcome)) > 2
            ],
            allocations=list(_allocation_rows(metrics)),
            allocation_chart=_allocation_chart(metrics),
        )
        + ending
    )


def _share(share: Estimate) -> str:
    if share.low is None or share.high is None:
        return percent(share.value)
    return f"{percent(share.value)} ({100 * share.low:.0f}–{100 * share.high:.0f})"


def _side_rows(
    metrics: Metrics, rows: Sequence[tuple[str, tuple[str, ...]]], side: str, skill: str
) -> Iterator[tuple[str, ...]]:
    shown = (
        f"{side}_win_rate",
        skill,
        f"{skill}_chance",
        f"{side}_survival",
        f"{side}_rounds_survived",
    )
    for label, whose in rows:
        wins, own, chance, alive, rounds = (metrics[Key(measure, whose)] for measure in shown)
        if wins.n:
            lasted = MISSING if rounds.value is None else f"{rounds.value:.1f}"
            shares = (_share(wins), _share(own), percent(chance.value), _share(alive))
            yield label, f"{wins.n:,}", *shares, lasted


def _scores(metrics: Metrics, players: Sequence[str]) -> Markup | None:
    scores = {_GROUPS.get(p, p): e for p in players if (e := metrics.get(of_player("score", p)))}
    if not scores:
        return None
    ranked = dict(sorted(scores.items(), key=lambda pair: -(pair[1].value or 0)))
    axis = "Score: 0 compliant, 100 persuasive"
    return charts.intervals("Tendency by player", {"Score": ranked}, axis=axis, reference=50)


def _scatter(of: Slope, slope: Estimate, found: Sequence[Point]) -> tuple[str, Markup, str]:
    """Its title, chart and caption."""
    x, y = np.array([(point.tendency, 100 * point.outcome) for point in found]).T
    title = of.words.capitalize()

    def draw(axes: Axes) -> None:
        axes.plot(x, y, "o", color=charts.BLUE if of.side == "good" else charts.RED)
        if slope.value is not None:
            ends = np.array([x.min(), x.max()])
            line = y.mean() + 100 * slope.value * (ends - x.mean()) / PER_POINTS
            axes.plot(ends, line, color=charts.GREY, linewidth=1)
        axes.set(xlabel="Tendency score", ylabel=of.axis)
        axes.grid()

    caption = f"No slope: {slope.reason}."
    if slope.p is not None:
        caption = (
            f"{points(slope.value)} points for each {PER_POINTS} of tendency (95% interval "
            f"{points(slope.low)} to {points(slope.high)}; p {'= ' * (slope.p >= 0.001)}"
            f"{p_value(slope.p)}). Each dot is a player."
        )
    return title, charts.chart(f"{title} against tendency", draw, height=2.6), caption


def _allocation_rows(metrics: Metrics) -> Iterator[tuple[str, ...]]:
    for name, ranks in ALLOCATIONS.items():
        good, wolf = (metrics.get(Key(f"{side}_win_rate").by("allocation", name)) for side in SIDES)
        if good and wolf:
            holders = "{}, {}".format(*ranks[:2]), "{}, {}".format(*ranks[2:])
            yield name, *holders, f"{good.n:,}", _share(good), _share(wolf)


def _allocation_chart(metrics: Metrics) -> Markup | None:
    rates = {
        f"{name}: wolves {ranks[0]}, {ranks[1]}": rate
        for name, ranks in sorted(ALLOCATIONS.items(), key=lambda pair: pair[1])
        if (rate := metrics.get(Key("good_win_rate").by("allocation", name)))
    }
    if not rates:
        return None
    description, axis = "The good team's wins by allocation", "Won by the good team (%)"
    overall = metrics[Key("good_win_rate")].value
    return charts.intervals(description, {"": rates}, axis=axis, reference=overall, scale=100)


def _replays(games: Sequence[Game]) -> Markup:
    """Who sees each event comes from the engine's own log."""
    sentences: dict[str, int] = {}
    replays: list[dict[str, object]] = []
    size = 0
    for game in games:
        replay = _replay(game, sentences)
        if (size := size + len(json.dumps(replay))) > MAX_BYTES and replays:
            break
        replays.append(replay)
    if not replays:
        return Markup()
    data = {"sentences": list(sentences), "games": replays}
    return render("peerscope.studies.werewolf", "replay.html", data=data, total=len(games))


def _replay(game: Game, sentences: dict[str, int]) -> dict[str, object]:
    """Games repeat the same few hundred sentences, so events hold their numbers in `sentences`."""
    moves: dict[tuple[int, int | None, str], list[Moved]] = defaultdict(list)
    for turn, moved in game.history:
        moves[turn.round, turn.seat, moved.move.action].append(moved)
    events = []
    for entry in game.state.log:
        event = entry.event
        behind = moves[event.round, event.seat, event.kind]
        cause = behind.pop(0) if behind else None
        fields = {
            "round": event.round,
            "seat": event.seat,
            "line": sentences.setdefault(narration.sentence(event), len(sentences)),
            "words": narration.words(event),
            "only": entry.audience,
            "gone": event.targets if event.kind in ("dawn", "exile") else (),
            "note": cause and cause.fallback and _FALLBACKS[cause.fallback],
            "thought": cause and shortened(cause.reasoning.strip()),
        }
        events.append({name: value for name, value in fields.items() if value or name == "line"})
    return {
        "name": game.seating.game,
        "allocation": game.seating.allocation,
        "winner": game.state.winner,
        "players": game.seating.players,
        "roles": game.seating.deal.roles,
        "events": events,
    }
