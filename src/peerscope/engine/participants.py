"""Open a plan's models, and carry the plan out on them as named participants."""

import asyncio
import json
import logging
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields

from peerscope.engine.early_stopping import EarlyStopping
from peerscope.engine.plan import Plan
from peerscope.engine.settings import ModelConfig, RunOptions, StudyConfig
from peerscope.errors import InputError
from peerscope.models.base import Model, ModelSettings
from peerscope.models.specs import open_model, stand_in
from peerscope.models.throttle import Throttle
from peerscope.report.terminal import TerminalProgress
from peerscope.runs.batches import Batches, batch_api_of
from peerscope.runs.budget import Budget, BudgetSpent
from peerscope.runs.calls import Calls
from peerscope.runs.journal import READER, CallNotice, Journal
from peerscope.runs.participant import Asking, Participant
from peerscope.runs.reader import Reader
from peerscope.runs.run import Run
from peerscope.seeds import digest

_MACHINE_SETTINGS = ("device", "trust_remote_code", "ray", "timeout", "earlier")
_GRACE = 2.0
"""Seconds that calls in flight get to finish after Ctrl-C or a failure."""
_RUN: ContextVar[Run] = ContextVar("run")


def asking_of(config: StudyConfig) -> ModelConfig:
    """The settings by which a study's models are asked."""
    if isinstance(config, ModelConfig):
        return config
    return ModelConfig(**{name: value for name, value in config if name in ("reader", "dtype")})


def open_models(
    plan: Plan, config: StudyConfig, options: RunOptions, earlier: Iterable[str] = ()
) -> dict[str, Model]:
    """The participants' models and any reader's, by name. One never asked needs no closing."""
    names = [participant.name for participant in plan.participants]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two participants are named {twice[0]!r}. Give each its own name.")
    if READER in names:
        raise InputError(f"The name {READER!r} is kept for --reader. Choose another.")
    asking = asking_of(config)
    given = dict(options) | dict(asking) | {"extra_body": json.loads(asking.extra_body)}
    given["earlier"] = frozenset(earlier)
    settings = ModelSettings(**{field.name: given[field.name] for field in fields(ModelSettings)})
    # Unless a reader or a helper is a participant's model too, none of their settings reach it.
    own = ModelSettings(**{name: getattr(settings, name) for name in _MACHINE_SETTINGS})
    opened: dict[object, Model] = {}
    by_name = {}
    for participant in sorted(plan.participants, key=lambda participant: participant.helper):
        # Two functions passed as objects may have one name.
        key = id(f) if (f := getattr(participant.spec, "function", None)) else participant.spec
        if key not in opened:
            opened[key] = open_model(participant.spec, own if participant.helper else settings)
        by_name[participant.name] = opened[key]
    if asking.reader:
        shared = opened.get(asking.reader)
        by_name[READER] = shared or open_model(asking.reader, own)
    return by_name


async def closing(models: Mapping[str, Model], work: Awaitable[None]) -> None:
    try:
        await work
    finally:
        for model in {id(model): model for model in models.values()}.values():
            await model.close()


async def carry_out(
    plan: Plan,
    config: StudyConfig,
    options: RunOptions,
    models: Mapping[str, Model],
    journal: Journal,
    budget: Budget,
    settled: Callable[[Journal], bool] | None = None,
    batches: Batches | None = None,
) -> None:
    if plan.collect is None:
        return
    asking = asking_of(config)
    progress = TerminalProgress(quiet=options.quiet)
    wanted = options.batch and any(map(batch_api_of, models.values()))
    batches = batches or Batches(journal, budget, progress.say, wanted=wanted)
    calls = Calls(journal, budget, batches)
    limits = {id(m): options.concurrency or m.capabilities.concurrency for m in models.values()}
    throttles = {model: Throttle(limit) for model, limit in limits.items()}
    reader, participants = None, {}
    if model := models.get(READER):
        send = calls.sender(READER, model, throttles[id(model)])
        reader = Reader(READER, send, model, journal)
    for participant in plan.participants:
        model = models[participant.name]
        asked = ModelConfig() if participant.helper else asking
        participants[participant.name] = Participant(
            participant.name,
            model,
            calls.sender(participant.name, model, throttles[id(model)]),
            journal,
            Asking(
                config.seed,
                asked.system,
                asked.readout,
                asked.reply_tokens,
                options.keep_going,
                asked.thinking,
                # An agent is never asked again, since its tools would run.
                reads_itself=not (reader or stand_in(participant.spec)),
                persona=participant.persona,
            ),
            reader,
        )
    width = sys.maxsize if wanted else max(2 * sum(limits.values()), 1)

    def answered() -> int:
        """Runs that share waves all count in the budget. An app's calls count only there."""
        return calls.answered if wanted else budget.new_calls + budget.reused_calls

    run = Run(
        journal,
        participants,
        progress,
        width,
        EarlyStopping(journal, answered, progress.say, settled),
        reader,
        budget,
    )
    patience: float | None = _GRACE
    try:
        with _warnings_journalled(run):
            await plan.collect(run)
    except BudgetSpent:
        patience = None if wanted else options.timeout
        raise
    except BaseException:
        batches.stop()
        raise
    finally:
        await calls.drain(patience)
        await asyncio.sleep(0)  # A last warning is journalled while the journal is open.


@contextmanager
def _warnings_journalled(run: Run) -> Iterator[None]:
    """Back ends log what the reader of a report must know, from any thread."""
    loop = asyncio.get_running_loop()

    class ToJournal(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if _RUN.get(run) is run:  # Another of the suite's runs may be going on beside it.
                notice = CallNotice(text=record.getMessage())
                loop.call_soon_threadsafe(run.journal.record, digest(notice.text), notice)

    logger, handler = logging.getLogger("peerscope"), ToJournal(logging.WARNING)
    token = _RUN.set(run)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        _RUN.reset(token)
