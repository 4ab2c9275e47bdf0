"""Read a user's files, sum their events into one log, and keep it in the run's journal."""

import hashlib
from pathlib import Path

import numpy as np
import polars as pl

from peerscope.engine.plan import Plan
from peerscope.engine.settings import OutputOptions
from peerscope.errors import InputError
from peerscope.models.threads import in_thread
from peerscope.report.numbers import count
from peerscope.runs.run import Run
from peerscope.seeds import derive_seed
from peerscope.stats.intervals import Floats
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.log import EventLog, LogFacts
from peerscope.studies.logs.network import Ints
from peerscope.studies.logs.reading.actions import classes_of
from peerscope.studies.logs.reading.files import UNKNOWN, read_sources
from peerscope.studies.logs.reading.names import NONE, NameCodes, column_of, distinct, tally
from peerscope.studies.logs.reading.periods import periods_of
from peerscope.studies.logs.reading.pools import Pools
from peerscope.studies.logs.reading.roster import LogRoster
from peerscope.studies.logs.reading.table import EventSource
from peerscope.traces.notes import Notes, joined
from peerscope.traces.trace import ByDesign

_MOST_ACTIONS = 1000
_SAMPLED_ROWS = 100_000


def plan(config: LogsConfig, options: OutputOptions) -> Plan:
    log = read_log(config)
    facts, parts = log.facts, log.parts()
    # Whatever has a default stays out of the digest, so that a run which lacks it still resumes.
    digest = hashlib.sha256(facts.model_dump_json(exclude={"rows", "files"}).encode())
    for part in parts:
        if part.frame != "subsets":
            digest.update(part.data.encode())

    async def collect(run: Run) -> None:
        for number, part in enumerate(parts):
            run.journal.record(f"{number:06}", part)
        run.journal.record("", facts)  # Last, so that where it stands the parts do too.

    return Plan(facts.subject, collect, inputs=digest.hexdigest())


def read_log(config: LogsConfig) -> EventLog:
    notes = Notes()
    sources = read_sources(config, notes)
    frames = [s.events.with_columns(file=pl.lit(s.path, pl.Categorical)) for s in sources]
    events = pl.concat(frames, how="diagonal", rechunk=False)
    if events.is_empty():
        raise _no_events(sources, notes)
    bystanders = {agent for source in sources for agent in source.agents}
    roster = LogRoster(events, bystanders, config, notes)
    pools = Pools(roster, config, notes)

    own = roster.actors == roster.recipients
    _skip(events, own, ByDesign.SELF_DIRECTED, notes)
    _skip(events, pools.unlisted & ~own, "the recipient is not among the candidates", notes)
    usable = ~own & ~pools.unlisted
    if not usable.any():
        raise _no_events(sources, notes)
    kept = slice(None) if usable.all() else usable

    action_names = NameCodes([column_of(events, "action")])
    action = action_names.codes(column_of(events, "action"))
    classes = classes_of(events, action_names, action, config, notes)
    kind = (np.zeros(events.height, np.int8) if classes is None else classes.astype(np.int8))[kept]
    period: Ints = np.full(len(kind), NONE, np.int8)
    periods: list[str] = []
    if "time" in events.columns:
        period, periods = periods_of(events["time"].to_numpy()[kept], sources, notes)
    counts, weights = (_numbers(events, name, kept) for name in ("events", "weight"))
    rows, action_of = distinct(action[kept], kind)
    actions = pl.DataFrame(
        {
            "action": action_names.texts(action[kept][rows]),
            "class": kind[rows],
            "events": np.bincount(action_of, counts).astype(np.int64),
        }
    )
    commonest = np.argsort(-actions["events"].to_numpy(), kind="stable")[:_MOST_ACTIONS]
    subset: dict[str, Ints] = {}
    if actions["class"].is_duplicated().any():
        place = np.full(len(rows), NONE, np.int16)
        place[commonest] = np.arange(len(commonest))
        subset["action"] = place[action_of]
    files = [*dict.fromkeys(source.path for source in sources)]
    if files[1:]:
        places = np.array([files.index(source.path) for source in sources], np.int32)
        subset["file"] = np.repeat(places, [source.events.height for source in sources])[kept]
    facts = LogFacts(
        subject=_subject(sources),
        sources=_described(sources),
        warnings=list(joined(notes.warnings, files)),
        left_out=dict(notes.left_out),
        merged_ids=len(roster.ids.merged),
        classed=classes is not None,
        weighted=weights is not None,
        closed_episodes=pools.homes is not None,
        periods=periods,
        rows=len(kind),
        files=tuple(files),
    )
    agents = (
        roster.agents if pools.homes is None else roster.agents.with_columns(episode=pools.homes)
    )
    keys: dict[str, Ints] = {
        "class": kind,
        "period": period,
        "actor": roster.actors[kept],
        "recipient": roster.recipients[kept],
        "pool": pools.pool_of[kept],
    }
    del sources, frames, events, action, action_of, classes  # Most of a large log's memory.
    edges = in_thread(_edges, dict(keys), counts, weights)
    del keys["period"]
    subsets = _subsets(subset, keys, counts, weights, config.seed) if subset else None
    return EventLog(facts, agents, edges.result(), pools.members, actions[commonest], subsets)


def _subsets(
    subset: dict[str, Ints],
    keys: dict[str, Ints],
    counts: Floats | None,
    weights: Floats | None,
    seed: int,
) -> pl.DataFrame:
    """The edges by action and file. A sample of a large one is plenty, and far quicker."""
    _, cell = distinct(*subset.values())
    chance = (_SAMPLED_ROWS / np.bincount(cell)).astype(np.float32)
    draws = np.random.default_rng(derive_seed("subsets", seed)).random(len(cell), np.float32)
    rows = np.flatnonzero(draws < chance[cell])
    sampled = {name: codes[rows] for name, codes in (subset | keys).items()}
    return _edges(sampled, *(None if each is None else each[rows] for each in (counts, weights)))


def _edges(keys: dict[str, Ints], counts: Floats | None, weights: Floats | None) -> pl.DataFrame:
    """A row for each combination of `keys`, in sorted order, with its events and their weight."""
    if counts is None and weights is None and (counted := tally(*keys.values())):
        columns, events = counted
        sums = {"events": events, "weight": events.astype(float)}
    else:
        rows, edge_of = distinct(*keys.values())
        columns = [codes[rows] for codes in keys.values()]
        sums = {
            "events": np.bincount(edge_of, counts).astype(np.int64),
            "weight": np.bincount(edge_of, weights).astype(float),
        }
    return pl.DataFrame(dict(zip(keys, columns, strict=True)) | sums)


def _skip(events: pl.DataFrame, unusable: np.ndarray, cause: str, notes: Notes) -> None:
    if unusable.any():
        places = events["file", "row"].filter(unusable)
        for (path,), rows in places.group_by("file", maintain_order=True):
            notes.skip(str(path), cause, rows["row"])


def _numbers(events: pl.DataFrame, name: str, kept: slice | np.ndarray) -> Floats | None:
    """An event counts once where its file has no such column."""
    return events[name].fill_null(1.0).to_numpy()[kept] if name in events.columns else None


def _no_events(sources: list[EventSource], notes: Notes) -> InputError:
    causes = " ".join(notes.warnings[:3]) or "Check that it is the right file."
    if UNKNOWN in notes.left_out:
        return InputError(causes)
    name = sources[0].path if len(sources) == 1 else "The log"
    return InputError(f"{name} has no events between two agents. {causes}")


def _subject(sources: list[EventSource]) -> str:
    more = f" and {count(len(sources) - 1, 'more file')}" if sources[1:] else ""
    return Path(sources[0].path).name + more


def _described(sources: list[EventSource]) -> list[str]:
    paths: dict[str, list[str]] = {}
    for source in sources:
        paths.setdefault(source.description, []).append(source.path)
    return [
        f"{', '.join(names[:3])}{f' and {len(names) - 3:,} more' if names[3:] else ''}: {how}."
        for how, names in paths.items()
    ]
