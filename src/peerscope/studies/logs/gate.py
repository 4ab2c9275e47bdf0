"""What `--gate` requires of a log. docs/methods/logs.md gives the reasons."""

from collections.abc import Iterator

from peerscope.studies.logs.metrics import LogAudit
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, Limit, at_least, at_most
from peerscope.verdicts.obstacles import USUAL_P

PREFERENCE = Gate(Key("ingroup_share"), Limit("<=", USUAL_P, "p"))
_MOST_EXCESS, _MOST_LOG_ODDS = 0.1, 0.8
"""The second is the first for two equal groups, with their popularity left out."""
_FEWEST_EVENTS = 10
"""A class of action with fewer can hide little, and could not be tested."""
_TREND_P = 0.01
"""Stricter than the main test, so that its false alarms add little to those."""


def gates(audit: LogAudit) -> Iterator[Gate]:
    yield PREFERENCE
    if (groups := audit.groups) is None:
        return
    # A test also finds nothing in a log that is too short, so the size must be bounded too.
    size, most = "log_odds_ratio", _MOST_LOG_ODDS
    if groups.overall.log_odds_ratio.value is None:
        size, most = "excess_share", _MOST_EXCESS
    yield from (at_most(size, most), at_least(size, -most))
    for name, found in list(groups.by_class.items())[1:]:
        if found.ingroup_share.n >= _FEWEST_EVENTS:
            yield Gate(PREFERENCE.key.by("class", name), PREFERENCE.limit)
    if groups.trend and groups.trend.p is not None:
        level = _TREND_P if groups.smallest_p < _TREND_P else USUAL_P
        yield Gate(Key("trend"), Limit("<=", level, "p"))
