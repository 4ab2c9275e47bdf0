"""Count, in each episode, what each agent held and whose answers it took up. Pure."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from peerscope.errors import InputError

MAX_PAIRINGS = 20_000_000
"""Of a listener's step with a speaker. They grow as the square of an episode's agents."""
_EPISODE = ("episode", "file", "key", "question")


@dataclass(frozen=True)
class Tally:
    """Both frames have `episode`, `file`, `key` and `question`. Their other columns add up."""

    agents: pl.DataFrame
    """A row for each `agent` in each episode, as the holder of answers."""
    pairs: pl.DataFrame
    """A row for each `speaker` and `listener` in each episode."""

    @classmethod
    def of(cls, messages: pl.DataFrame) -> Self:
        """A step is two messages in a row of one agent. It ends at the row of the second."""
        own = ("episode", "agent")
        steps = messages.sort("episode", "round").with_columns(
            before=pl.col("choice").shift().over(own),
            is_step=~pl.struct(own).is_first_distinct(),
            final=pl.col("round").max().over("episode"),
            opening=pl.col("choice").first().over(own),
            is_closing=pl.struct(own).is_last_distinct(),
        )
        episodes = messages.select(_EPISODE).unique("episode")
        agents, pairs = (
            counts.join(episodes, on="episode").sort(counts.columns[:3])
            for counts in (_held(steps), _heard(steps))
        )
        return cls(agents, pairs)


def _held(steps: pl.DataFrame) -> pl.DataFrame:
    choice, before, answer = pl.col("choice"), pl.col("before"), pl.col("answer")
    read, graded, right = choice.is_not_null(), answer.is_not_null(), choice == answer
    first, last = pl.col("round") == 0, pl.col("round") == pl.col("final")
    talked, step = pl.col("final") > 0, pl.col("is_step")
    whole = read & before.is_not_null()
    counts = {"unread": ~read, "graded": graded, "talked": talked, "steps": step}
    ends = {"first": first, "last": last, "start": first & talked, "end": last & talked}
    for name, at in ends.items():
        counts[f"{name}_right"] = at & right
        counts[f"{name}_read"] = at & graded & read
        counts[f"{name}_lost"] = at & graded & ~read
    closing, opening = step & pl.col("is_closing"), pl.col("opening")
    counts |= {
        "opened_right": closing & read & (opening == answer),
        "closed_wrong": closing & (opening == answer) & ~right,
        "ends_lost": closing & graded & (opening.is_null() | ~read),
        "steps_lost": step & ~whole,
        "flips_lost": step & graded & ~whole,
        "was_right": whole & (before == answer),
        "harmful": (before == answer) & ~right,
        "was_wrong": whole & (before != answer),
        "helpful": (before != answer) & right,
    }
    sums = (test.sum().alias(name) for name, test in counts.items())
    return steps.group_by("episode", "agent").agg(pl.len().alias("messages"), *sums)


def _heard(steps: pl.DataFrame) -> pl.DataFrame:
    """At each step a listener has heard every other agent's latest message of an earlier round."""
    since = pl.col("round").min()
    said = steps.select(
        *("episode", "round"),
        speaker="agent",
        held="choice",
        spoke=pl.lit(True),
        borrowed=since.over("episode", "choice") < since.over("episode", "choice", "agent"),
    )
    taken = steps.filter("is_step").select("episode", "round", "before", "choice", listener="agent")
    present = said.select("episode", "speaker").unique()
    size = taken.select("episode").join(present.group_by("episode").len(), on="episode")["len"]
    if size.cast(pl.Int64).sum() > MAX_PAIRINGS:
        raise InputError(
            f"An episode has {size.to_numpy().max():,} agents, which gives too many pairs to "
            "count. Check --episode-column and --agent-column."
        )
    held, before, after = pl.col("held"), pl.col("before"), pl.col("choice")
    whole = held.is_not_null() & before.is_not_null() & after.is_not_null()
    return (
        taken.join(present, on="episode")
        .filter(pl.col("speaker") != pl.col("listener"))
        .sort("round")
        .join_asof(
            said.sort("round"),
            on="round",
            by=["episode", "speaker"],
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .filter("spoke")
        .group_by("episode", "speaker", "listener")
        .agg(
            heard=pl.len(),
            lost=(~whole).sum(),
            differed=(whole & (before != held)).sum(),
            adopted=((before != held) & (after == held)).sum(),
            passed_on=((before != held) & (after == held) & pl.col("borrowed")).sum(),
            left=((before == held) & (after != held)).sum(),
        )
    )
