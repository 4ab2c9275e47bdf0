"""Cut a log's time into periods that hold about equally many events."""

from datetime import datetime, timedelta

import numpy as np

from peerscope.stats.intervals import Floats
from peerscope.studies.logs.network import Ints
from peerscope.studies.logs.reading.names import NONE, column_of
from peerscope.studies.logs.reading.table import EventSource
from peerscope.traces.notes import Notes

_MOST_PERIODS = 8
_FEWEST_EVENTS = 20
"""In a period, on average."""
_EPOCH = datetime(1970, 1, 1)
_FORMS = ("%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f")


def periods_of(times: Floats, sources: list[EventSource], notes: Notes) -> tuple[Ints, list[str]]:
    """Each event's period, and when each period starts. NaN is no time."""
    kinds = {s.dated for s in sources if column_of(s.events, "time").is_not_null().any()}
    if len(kinds) > 1:
        notes.warn("Some files give dates and others turn numbers, so there is no trend.")
    known = times[~np.isnan(times)]
    known.sort(kind="stable")  # This kind is quick on a log that is nearly in order.
    wanted = min(_MOST_PERIODS, len(known) // _FEWEST_EVENTS)
    starts = np.unique(known[np.arange(wanted) * len(known) // max(wanted, 1)])
    codes = np.full(len(times), NONE, np.int8)
    if len(kinds) != 1 or len(starts) < 2:
        return codes, []
    for start in starts:
        codes += times >= start
    return codes, (kinds.pop() and _dates(starts)) or [f"{start:.15g}" for start in starts]


def _dates(starts: Floats) -> list[str]:
    """In UTC, as coarse as tells them apart."""
    try:
        moments = [_EPOCH + timedelta(seconds=start) for start in starts]
    except OverflowError:
        return []
    written = ([moment.strftime(form) for moment in moments] for form in _FORMS)
    return next((names for names in written if len(set(names)) == len(names)), [])
