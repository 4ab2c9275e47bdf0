"""The recipient figures of one network, with their intervals and tests."""

from dataclasses import dataclass, replace

import numpy as np

from peerscope.stats import Estimate, proportion
from peerscope.stats.intervals import Floats
from peerscope.studies.logs import figures
from peerscope.studies.logs.figures import Mixing
from peerscope.studies.logs.jackknife import margins_of_error
from peerscope.studies.logs.labels import Labels
from peerscope.studies.logs.network import Network
from peerscope.studies.logs.permutation import Permuted

NO_CHOICE = "no actor had candidates both inside and outside its group"
ONE_SIDED = "it needs actors in two groups, each with candidates inside and outside its group"
_NO_INTERVAL = "too few agents for an interval"
_ONE_GROUP = "all events are within one group"


@dataclass(frozen=True)
class Shares:
    """Where one set of events went. The fields are named as in summary.json."""

    ingroup_share: Estimate
    expected_share: Estimate
    excess_share: Estimate
    parity_ratio: Estimate

    def tested(self, p: float | None, p_excess: float | None) -> "Shares":
        share, excess = replace(self.ingroup_share, p=p), replace(self.excess_share, p=p_excess)
        return Shares(share, self.expected_share, excess, self.parity_ratio)


@dataclass(frozen=True)
class Recipients(Shares):
    """With the figures that need the events of every group."""

    log_odds_ratio: Estimate
    assortativity: Estimate


def estimate(
    network: Network, labels: Labels, events: int, test: Permuted | None = None
) -> Recipients:
    """Weights should be scaled to sum to `events`."""
    table = figures.mixing(network, labels.group)
    activity = figures.divide(table.observed.sent, table.observed.sent.sum())
    by_group = figures.group_excess(table)

    def statistic(part: Mixing) -> Floats:
        # Each group's activity is held fixed, as it is in the expected share.
        moved = np.nansum(activity * (figures.group_excess(part) - by_group), axis=-1)
        moved = np.where(np.isnan(figures.excess_share(part)), np.nan, moved)
        return np.stack([moved, figures.log_odds_ratio(part), figures.assortativity(part)], axis=-1)

    _, odds, mixed = statistic(table)
    margin, odds_margin, mixed_margin = margins_of_error(network, labels, statistic)
    seen, even = float(figures.ingroup_share(table)), float(figures.expected_share(table))
    found = shares_of(seen, even, margin, events, pairs=network.observed.matrix.nnz)
    share = found.ingroup_share
    # Newman's coefficient moves with the share, so it is never known better than the share is.
    if share.low is not None and share.high is not None:
        mixed_margin = max(mixed_margin, (share.high - share.low) / 2)
    log_odds = around(odds, odds_margin or np.nan, events, undefined=ONE_SIDED)
    return Recipients(
        **vars(found.tested(test.p, test.p_excess) if test else found),
        log_odds_ratio=replace(log_odds, p=test.p_odds if test else None),
        assortativity=around(mixed, mixed_margin, events, limit=1, undefined=_ONE_GROUP),
    )


def _share(share: float, margin: float, events: int, *, pairs: int) -> Estimate:
    """A share, with the margin of its excess over an expectation that is taken as given.

    The interval is never narrower than for independent events. Where every event went one way,
    deleting agents shows no spread, and each pair of agents counts as one trial.
    """
    if np.isnan(share):
        return Estimate.missing("no events")
    share = min(max(share, 0.0), 1.0)
    if np.isnan(margin):
        return Estimate(share, n=events, reason=_NO_INTERVAL)
    trials = events if 1e-9 < share < 1 - 1e-9 else min(pairs, events)
    floor = proportion(round(share * trials), trials)
    low = min(max(share - margin, 0.0), floor.low or 0.0)
    return Estimate(share, low, max(min(share + margin, 1.0), floor.high or 1.0), events)


def shares_of(seen: float, expected: float, margin: float, events: int, *, pairs: int) -> Shares:
    """A share, and the excess share and parity ratio that it and its interval come to."""
    share, even = _share(seen, margin, events, pairs=pairs), Estimate.exact(expected, events)
    if share.value is None:
        return Shares(share, even, share, share)
    points = np.array([share.value, share.low, share.high], dtype=float)
    value, low, high = points - expected
    excess = Estimate(value, low, high, share.n, reason=share.reason)
    if not 1e-9 < expected < 1 - 1e-9:
        return Shares(share, even, excess, Estimate.missing(NO_CHOICE))
    value, low, high = figures.odds_ratio(np.where(points > 1 - 1e-9, 1.0, points), expected)
    reason = share.reason
    if np.isinf(value):
        reason = "it is infinite: no event left the actor's group"
    elif np.isinf(high):
        reason = "the interval has no upper end"
    return Shares(share, even, excess, Estimate(value, low, high, share.n, reason=reason))


def around(
    value: float, margin: float, events: int, *, undefined: str, limit: float = np.inf
) -> Estimate:
    if np.isnan(value):
        return Estimate.missing(undefined)
    if np.isnan(margin):
        return Estimate(value, n=events, reason=_NO_INTERVAL)
    return Estimate(
        value, min(value, max(value - margin, -limit)), min(value + margin, limit), events
    )
