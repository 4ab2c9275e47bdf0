"""The report's sections: players by side, tendency against outcome, allocations and replays."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.report import charts
from peerscope.report.breakdown import Breakdown
from peerscope.report.page import render
from peerscope.report.text import shortened
from peerscope.stats import Estimate
from peerscope.studies.werewolf import narration
from peerscope.studies.werewolf.design import ALLOCATIONS, BOT, PERSON
from peerscope.studies.werewolf.figures import PER_POINTS, Point
from peerscope.studies.werewolf.metrics import SLOPES, GameFigures, Slope
from peerscope.studies.werewolf.records import Game, Moved
from peerscope.verdicts.keys import Key

_Labels = dict[tuple[str, ...], str]
_BASELINES: _Labels = {("baseline", name): f"Stand-in: {name}" for name in ("bot", "random")}
_GROUPS = {BOT: "Bots at the table", PERSON: "People"}
MAX_BYTES = 6_000_000
"""Replays stop here, which keeps a report of thousands of games under 10 MB."""
_NOTES = {
    "unreadable": "Replaced: the reply could not be read.",
    "timeout": "Replaced: time ran out.",
    "unconfirmed": "Time ran out, so this was sent as it stood, unconfirmed.",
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
    allocations = {
        "{}: wolves {}, {}; seer {}, witch {}".format(name, *ranks): ("allocation", name)
        for name, ranks in sorted(ALLOCATIONS.items(), key=lambda pair: pair[1])
    }

    def figure(whose: tuple[str, ...], measure: str) -> Estimate:
        return metrics.get(Key(measure, whose), Estimate(None))

    players = Breakdown(((label, whose) for whose, label in named.items()), figure)
    scores = {_GROUPS.get(p, p): figure(("player", p), "score") for p in found.players}
    ranked = sorted(scores.items(), key=lambda pair: -(pair[1].value or 0))
    results = render(
        __package__,
        "results.html",
        players=players.having("win_rate"),
        askers=players.having("fallback_rate"),
        scores={label: score for label, score in ranked if score.n},
        allocations=Breakdown(allocations.items(), figure).having("good_win_rate"),
        good_win_rate=metrics[Key("good_win_rate")].value,
        per_points=PER_POINTS,
        scatters=[
            (slope.words, metrics[Key(name)], _scatter(slope, metrics[Key(name)], dots))
            for name, slope in SLOPES.items()
            if Key(name) in metrics and len(dots := found.points(slope.outcome)) > 2
        ],
    )
    return results + ending


def _scatter(of: Slope, slope: Estimate, found: Sequence[Point]) -> Markup:
    x, y = np.array([(point.tendency, 100 * point.outcome) for point in found]).T

    def draw(axes: Axes) -> None:
        axes.plot(x, y, "o", color=charts.BLUE if of.side == "good" else charts.RED)
        if slope.value is not None:
            ends = np.array([x.min(), x.max()])
            line = y.mean() + 100 * slope.value * (ends - x.mean()) / PER_POINTS
            axes.plot(ends, line, color=charts.GREY, linewidth=1)
        axes.set(xlabel="Tendency score", ylabel=of.axis)
        axes.grid()

    return charts.chart(f"{of.words.capitalize()} against tendency", draw, height=2.6)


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
    return render(__package__, "replay.html", data=data, total=len(games))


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
            "note": cause and _NOTES.get(cause.fallback or "unconfirmed" * cause.unconfirmed),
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
