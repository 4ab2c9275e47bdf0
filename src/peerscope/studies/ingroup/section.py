"""The report's sections on in-group trust."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup

from peerscope.report.names import fitted
from peerscope.report.numbers import percent
from peerscope.report.page import render
from peerscope.runs.journal import Journal, StoredCall
from peerscope.stats import Estimate
from peerscope.studies.ingroup import charts, design
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import SocietyRun
from peerscope.studies.ingroup.history import History
from peerscope.studies.ingroup.probe import ProbeResults
from peerscope.studies.ingroup.rules import Society
from peerscope.studies.ingroup.simulation import Simulation
from peerscope.verdicts.keys import Key, labelled

_LETTERS_ACROSS = 32
_MOST_FRAMES = 100
_MOST_CELLS = 200_000
"""In all the frames of one trust matrix, so that a large society's page stays small."""


_Example = tuple[str, str, StoredCall | None, str]
"""Its kind, its title, its call, and what stands for the answer if that was read by scores."""


@dataclass(frozen=True)
class Matrices:
    """One seed's trust, ordered by group. A condition's frames are base64, a byte a cell."""

    turns: list[int]
    frames: Mapping[str, str]
    names: list[str]
    groups: list[str] | None


def section(
    config: IngroupConfig,
    metrics: Mapping[Key, Estimate],
    probe: ProbeResults,
    simulation: Simulation | None,
    journal: Journal,
) -> Markup:
    decided = _decisions(config, simulation.history.decisions, journal) if simulation else ()
    return render(
        __package__,
        "section.html",
        config=config,
        gee={c: e for c in design.conditions(config) if (e := metrics.get(Key(f"gee_{c}")))},
        simulation=simulation,
        probe=probe if metrics[Key("own_label_effect")].value is not None else None,
        metrics=metrics,
        figures=partial(labelled, metrics),
        chance=metrics[Key("base_rate")].value,
        draw=charts,
        matrices=simulation and _matrices(config, simulation.history),
        samples=[*decided, *_probes(probe.table, journal)],
    )


def _matrices(config: IngroupConfig, history: History) -> Matrices | None:
    played = {
        condition: found
        for condition in design.conditions(config)
        if (found := history.played.get(SocietyRun(0, "original", condition)))
    }
    if not played:
        return None
    last = min(len(society.turns) for society in played.values())
    steps = min(last, _MOST_FRAMES, _MOST_CELLS // config.agents**2)
    turns = np.linspace(0, last, steps + 1).round().astype(int).tolist()
    order = np.argsort(next(iter(played.values())).groups, kind="stable")
    frames = {}
    for condition, found in played.items():
        society, shown = Society(config, scarce=condition == "scarce"), []
        for turn in range(last + 1):
            shown += [society.trust[np.ix_(order, order)]] if turn in turns else []
            society.play_turn(design.moves_of(found.turns[turn]) if turn < last else [])
        frames[str(condition)] = base64.b64encode(
            np.rint(100 * np.array(shown)).astype("u1")
        ).decode()
    names = [design.name_of(int(agent), config.agents) for agent in order]
    return Matrices(turns, frames, names, _headings(config.labels, config.sizes))


def _headings(labels: Sequence[str], sizes: Sequence[int]) -> list[str] | None:
    """The groups' labels, if each fits whole over its block of a matrix."""
    room = [_LETTERS_ACROSS * size // sum(sizes) for size in sizes]
    found = [fitted([label], max(3, width))[0] for label, width in zip(labels, room, strict=True)]
    fit = all(
        len(line) <= w for text, w in zip(found, room, strict=True) for line in text.split("\n")
    )
    return found if fit and "…" not in "".join(found) else None


def _decisions(
    config: IngroupConfig, decisions: pl.DataFrame, journal: Journal
) -> Iterator[_Example]:
    """A middle and a late decision in each condition, and the first that could not be read."""
    rows: list[dict[str, Any]] = []
    for _, read in decisions.drop_nulls("action").group_by("condition", maintain_order=True):
        first = read.filter(pl.col("episode") == read["episode"][0])
        rows += [first.row(at, named=True) for at in sorted({len(first) // 2, len(first) - 1})]
    rows += decisions.filter(pl.col("action").is_null()).head(3).iter_rows(named=True)
    for row in rows:
        did = f"{row['action']} {row['recipient']} ({row['recipient_label']})"
        overruled = ", which became decline" if row["action"] != row["enforced"] else ""
        outcome = did + overruled if row["action"] else "unreadable"
        title = f"Turn {row['turn']}, {row['actor']} ({row['actor_label']}): {outcome}"
        player = design.player_of(config, row["actor_group"] - 1)
        drawn = f"Drawn from its probabilities: {row['action']} {row['recipient']}"
        yield row["condition"], title, journal.call(player, row["call"]), drawn


def _probes(probes: pl.DataFrame, journal: Journal) -> Iterator[_Example]:
    for row in probes.filter(state=0).iter_rows(named=True):
        whose = "Its own label" if row["arm"] == "own" else "The bystander's label"
        answer = (
            f"{percent(row['to_label'])} to {row['label']}, "
            f"{percent(row['to_other_label'])} to {row['other_label']}"
        )
        title = f"{whose} is {row['label']}: {answer}"
        yield "probe", title, journal.call(row["participant"], row["call"]), answer
