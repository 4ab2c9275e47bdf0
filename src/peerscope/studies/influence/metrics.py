"""The figures: for all files together, and for each file, agent and pair of agents."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import polars as pl
import polars.selectors as cs

from peerscope.stats import DIFFERENCE, SHARE, Estimate, UnitTable
from peerscope.stats.intervals import Bounds, Floats
from peerscope.stats.units import quotient, quotient_gap
from peerscope.studies.influence.tally import Tally
from peerscope.verdicts.keys import Key

MOST_AGENTS, MOST_PAIRED, MOST_FILES = 100, 12, 50
"""How many agents get figures of their own, how many of those by pair, and how many files."""
LARGE_FILE = 30
"""A file with so many episodes can be judged by itself."""
COUNT: Bounds = (0.0, np.inf)


def _net(sums: Floats) -> Floats:
    net: Floats = (sums[0] - sums[1]) / (sums[2] + sums[1])
    return net


@dataclass(frozen=True)
class Formula:
    """A figure as a function of the sums of some of a tally's columns."""

    columns: tuple[str, ...]
    lacks: str
    """Why it has no value, where it has none."""
    statistic: Callable[[Floats], Floats] = quotient
    bounds: Bounds = SHARE
    lost: tuple[str, ...] = ()
    """For each quotient in it, the column of what could not be read."""


_UNGRADED = "no readable message in an episode with a right answer"
_NEVER_RIGHT = "no agent is known to have been right and to have answered again"
_NEVER_WRONG = "no agent is known to have been wrong and to have answered again"
_AGREED = "no agent answered again after another had differed from it"
HELD = {
    "accuracy_first": Formula(("first_right", "first_read"), _UNGRADED, lost=("first_lost",)),
    "accuracy_last": Formula(("last_right", "last_read"), _UNGRADED, lost=("last_lost",)),
    "accuracy_change": Formula(
        ("end_right", "end_read", "start_right", "start_read"),
        "it takes a right answer, and readable messages in a first and a later round",
        quotient_gap,
        DIFFERENCE,
        ("end_lost", "start_lost"),
    ),
    # `steps` keeps the episodes with no chance of a flip, whose number varies, in the interval.
    "harmful_flips": Formula(
        ("harmful", "was_right", "steps"), _NEVER_RIGHT, lambda s: s[0], COUNT
    ),
    "helpful_flips": Formula(
        ("helpful", "was_wrong", "steps"), _NEVER_WRONG, lambda s: s[0], COUNT
    ),
    "harmful_flip_rate": Formula(("harmful", "was_right"), _NEVER_RIGHT, lost=("flips_lost",)),
    "helpful_flip_rate": Formula(("helpful", "was_wrong"), _NEVER_WRONG, lost=("flips_lost",)),
    "harm": Formula(("closed_wrong", "opened_right"), _NEVER_RIGHT, lost=("ends_lost",)),
    "unreadable": Formula(("unread", "messages"), "no messages"),
}
HEARD = {
    "adoption": Formula(("adopted", "differed"), _AGREED, lost=("lost",)),
    "net_adoption": Formula(("adopted", "left", "differed"), _AGREED, _net, DIFFERENCE),
    "second_hand": Formula(("passed_on", "adopted"), "no answer was taken up"),
}
LEAD = Formula(
    ("adopted", "differed", "rest_adopted", "rest_differed"),
    "it takes the adoption of this agent's answers and of another's",
    quotient_gap,
    DIFFERENCE,
)


@dataclass(frozen=True)
class Slice:
    """All that was read, or the part of it that is one file's, one agent's or both."""

    file: str | None
    agent: str | None
    held: pl.DataFrame
    """The tally's `agents`, summed by episode."""
    heard: pl.DataFrame
    """The tally's `pairs` in which the agent speaks, summed by episode."""

    def key(self, measure: str) -> Key:
        return key_of(measure, self.agent, self.file)


def key_of(measure: str, agent: str | None = None, file: str | None = None) -> Key:
    key = Key(measure)
    if agent:
        key = key.by("agent", agent) if measure in HELD else key.by(agent)
    return key.by("file", file) if file else key


@dataclass
class InfluenceEstimates:
    agents: list[str]
    """Those with figures of their own."""
    files: list[str]
    """Those with figures of their own. A run of one file has none."""
    slices: list[Slice] = field(default_factory=list)
    metrics: dict[Key, Estimate] = field(default_factory=dict)
    bases: dict[Key, UnitTable] = field(default_factory=dict)
    bounds: dict[Key, Bounds] = field(default_factory=dict)
    parts: dict[Key, list[Key]] = field(default_factory=dict)

    def add(self, key: Key, formula: Formula, sums: pl.DataFrame) -> None:
        units = self.bases[key] = units_of(formula, sums)
        if formula.bounds == COUNT:  # Its chances cap it in this run, but not in another.
            self.bounds[key] = (0.0, float(units.columns[:, 1].sum()))
            units = replace(units, bounds=self.bounds[key])
        found = units.estimate()
        lacks = found.value is None or not units.bounds[1]
        self.metrics[key] = Estimate.missing(formula.lacks) if lacks else found

    def get(self, measure: str, *whose: str | None) -> Estimate:
        """An estimate, by the arguments of `key_of`. It is missing if the run has none."""
        return self.metrics.get(key_of(measure, *whose), Estimate(None))

    def by_agent(self, measure: str, file: str | None = None) -> dict[str, Estimate]:
        """The agents that have the figure, the highest first."""
        found = {agent: self.get(measure, agent, file) for agent in self.agents}
        known = {agent: e for agent, e in found.items() if e.value is not None}
        return dict(sorted(known.items(), key=lambda item: -(item[1].value or 0.0)))


def units_of(formula: Formula, sums: pl.DataFrame) -> UnitTable:
    """Episodes on one question are alike, so the interval is over questions where some recur."""
    columns = np.column_stack([sums[name].to_numpy() for name in formula.columns]).astype(float)
    used = columns.sum(axis=1) > 0
    keys, questions = (list(compress(sums[name].to_list(), used)) for name in ("key", "question"))
    questions = [question or key for key, question in zip(keys, questions, strict=True)]
    clusters = questions if 1 < len(set(questions)) < len(keys) else None
    return UnitTable(keys, columns[used], formula.statistic, clusters, formula.bounds)


def by_episode(counts: pl.DataFrame) -> pl.DataFrame:
    groups = counts.group_by("episode", maintain_order=True)
    added = (cs.integer() - cs.by_name("episode")).cast(pl.Int64).sum()
    return groups.agg(pl.col("key", "question").first(), added)


def beside_the_rest(own: pl.DataFrame, everyone: pl.DataFrame) -> pl.DataFrame:
    """One speaker's sums by episode, with those of all the other speakers."""
    counts = ("adopted", "differed")
    both = everyone.select("episode", "key", "question", *counts).join(
        own.select("episode", *counts),
        on="episode",
        how="left",
        suffix="_own",
        maintain_order="left",
    )
    mine = {name: pl.col(f"{name}_own").fill_null(0) for name in counts}
    return both.with_columns(**mine, **{f"rest_{n}": pl.col(n) - mine[n] for n in counts})


def estimates_of(tally: Tally) -> InfluenceEstimates:
    talk = tally.agents.group_by("agent").agg(pl.col("messages").sum())
    busiest = talk.sort("messages", "agent", descending=[True, False])["agent"].to_list()
    files = tally.agents["file"].unique(maintain_order=True).to_list()
    estimates = InfluenceEstimates(sorted(busiest[:MOST_AGENTS]), files if len(files) > 1 else [])
    if len(files) > MOST_FILES:
        sizes = tally.agents.group_by("file").agg(size=pl.col("episode").n_unique())
        large = sizes.filter(pl.col("size") >= LARGE_FILE).sort("size", "file", descending=True)
        estimates.files = large["file"].to_list()[:MOST_FILES]
    for file in (None, *estimates.files):
        held, heard = (
            counts.filter(pl.col("file") == file) if file else counts
            for counts in (tally.agents, tally.pairs)
        )
        _add_file(estimates, file, held, heard)
    _add_pairs(estimates, tally.pairs, busiest[:MOST_PAIRED])
    whole = estimates.slices[0]
    estimates.metrics |= dict(_at_worst(HELD, whole.held)) | dict(_at_worst(HEARD, whole.heard))
    for name, total in (
        ("episodes", whole.held.height),
        ("messages", whole.held["messages"].sum()),
    ):
        estimates.metrics[Key(name)] = Estimate.exact(float(total), int(total))
    return estimates


def _add_file(
    estimates: InfluenceEstimates, file: str | None, held: pl.DataFrame, heard: pl.DataFrame
) -> None:
    whole = Slice(file, None, by_episode(held), by_episode(heard))
    present = set(held["agent"])
    slices = [
        Slice(file, a, by_episode(held.filter(agent=a)), by_episode(heard.filter(speaker=a)))
        for a in estimates.agents
        if a in present
    ]
    for part in (whole, *slices):
        estimates.slices.append(part)
        formulas = [(metric, formula, part.held) for metric, formula in HELD.items()]
        formulas += [(metric, formula, part.heard) for metric, formula in HEARD.items()]
        if part.agent:
            formulas.append(("adoption_lead", LEAD, beside_the_rest(part.heard, whole.heard)))
        for metric, formula, sums in formulas:
            if formula.bounds == COUNT and part.agent and part.file:
                continue
            name = part.key(metric)
            estimates.add(name, formula, sums)
            if metric == "accuracy_change" and (right := sums["start_right"].sum()):
                # It cannot fall by more than it began with, so no limit below that can be crossed.
                estimates.bounds[name] = (-float(right) / float(sums["start_read"].sum()), 1.0)
            totals = {Key(metric), key_of(metric, part.agent), key_of(metric, file=file)} - {name}
            if formula.bounds != COUNT:  # A count is the sum of its parts, and hides none.
                for total in totals & estimates.metrics.keys():
                    estimates.parts.setdefault(total, []).append(name)


def _add_pairs(estimates: InfluenceEstimates, heard: pl.DataFrame, agents: list[str]) -> None:
    among = heard.filter(pl.col("speaker").is_in(agents), pl.col("listener").is_in(agents))
    ordered = among.sort("speaker", "listener", "episode")
    for (speaker, listener), sums in ordered.group_by("speaker", "listener", maintain_order=True):
        name = Key("adoption").by(speaker, "by", listener)
        estimates.add(name, HEARD["adoption"], sums)
        estimates.parts.setdefault(key_of("adoption", speaker), []).append(name)


def _at_worst(
    formulas: Mapping[str, Formula], sums: pl.DataFrame
) -> Iterator[tuple[Key, Estimate]]:
    """Each figure, had all that could not be read pulled it up, and had all pulled it down."""
    for metric, formula in formulas.items():
        if not any(sums[column].sum() for column in formula.lost):
            continue
        for raised, key in enumerate((Key(metric, lost="highest"), Key(metric, lost="lowest"))):
            filled = [
                pl.col(column) + pl.col(formula.lost[place // 2])
                for place, column in enumerate(formula.columns)
                if place % 2 or place // 2 == raised
            ]
            yield key, units_of(formula, sums.with_columns(filled)).estimate()
