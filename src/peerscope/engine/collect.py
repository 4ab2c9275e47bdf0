"""Open a run's folder, and finish the run and any child runs in it."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from threading import Thread

from peerscope.engine.early_stopping import stopping_point_of
from peerscope.engine.identity import changes, identity, only_moved
from peerscope.engine.outputs import rebuild
from peerscope.engine.participants import asking_of, carry_out, closing, open_models
from peerscope.engine.plan import Child, Children, Plan
from peerscope.engine.reading import remember
from peerscope.engine.registry import study_named
from peerscope.engine.settings import RunOptions, SettlingOptions, StudyConfig
from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Model
from peerscope.redaction import redact
from peerscope.report.terminal import TerminalProgress
from peerscope.runs.batches import Batches, batch_api_of
from peerscope.runs.budget import Budget, Prices
from peerscope.runs.folder import UNJUDGED, Reuse, default_folder, open_folder, refuse_conflict
from peerscope.runs.journal import READER, Header, Journal, StoredParticipant
from peerscope.runs.tasks import run_to_end
from peerscope.seeds import digest

_FOR_THE_REPORT = ("scipy.special", "peerscope.report.charts")
Settled = Callable[[Sequence[Child], Journal], bool]
"""Whether a run may stop with what its journal holds. The children lead to it within a suite."""


def may_stop(plan: Plan, options: RunOptions) -> bool:
    return plan.in_batches and isinstance(options, SettlingOptions) and bool(options.until_settled)


def budget_of(options: RunOptions) -> Budget:
    prices = None
    if options.price_in is not None and options.price_out is not None:
        cached = options.price_in if options.price_cached is None else options.price_cached
        prices = Prices(options.price_in, options.price_out, cached)
    return Budget(options.max_calls, options.max_tokens, options.max_cost, prices)


def check_batch(study: str, config: StudyConfig, plan: Plan, options: RunOptions) -> None:
    """Refuse a `--batch` that no call could go in, and name the models that it passes by."""
    runs_app = plan.sample or any(child.plan.sample for child in plan.children)
    if runs_app or study_named(study).people:
        raise InputError("An app or a person cannot wait hours for a reply, so leave out --batch.")
    models = open_models(plan, config, options)
    direct = [name for name, model in models.items() if not batch_api_of(model)]
    if len(direct) == len(models):
        raise InputError(
            "--batch needs an openai:NAME or anthropic:NAME model, at its provider or at "
            "OPENAI_BASE_URL or ANTHROPIC_BASE_URL. This run has none, so leave it out."
        )
    if direct:
        say = TerminalProgress(quiet=options.quiet).say
        say(f"These have no batch API, and are called directly: {', '.join(direct)}.")


def folder_of(study: str, subject: str, config: StudyConfig, options: RunOptions) -> Path:
    """By default, the same command finds the same folder, and other settings get another."""
    named = options.out or default_folder(study, subject, digest(identity(config))[:6])
    if config.MOVABLE and not options.out and not named.exists():
        for folder in sorted(named.parent.glob(f"{named.name[:-6]}??????")):
            with suppress(InputError), Journal.read(folder) as journal:
                if only_moved(config, journal.header.config):
                    return folder
    return named


def header_of(study: str, config: StudyConfig, plan: Plan, models: Mapping[str, Model]) -> Header:
    def stored(name: str, spec: str) -> StoredParticipant:
        return StoredParticipant(name=name, spec=redact(str(spec)), identity=models[name].identity)

    reader = asking_of(config).reader
    return Header(
        study=study,
        config=config.model_dump(mode="json"),
        members=[stored(participant.name, participant.spec) for participant in plan.participants],
        reader=stored(READER, reader) if reader else None,
        inputs=digest(plan.inputs, [participant.persona for participant in plan.participants]),
        version=version("peerscope"),
        started=_now(),
        plain_votes=False,
    )


def _reuse_of(config: StudyConfig, plan: Plan, options: RunOptions, people: bool = False) -> Reuse:
    gated = bool(options.is_gated and plan.participants) and not (options.reuse or people)
    return Reuse(
        changes=lambda old: changes(type(config), old, config.model_dump(mode="json")),
        grows=config.GROWS,
        may_shrink=options.out is None and not people,
        free=(*config.FREE, *config.MOVABLE, *(() if people else ["reader"])),
        finished=not (options.fresh or gated),
        unfinished=not options.fresh,
        children=[child.folder for child in plan.children],
        people=people,
    )


def collect(
    study: str,
    config: StudyConfig,
    plan: Plan,
    options: RunOptions,
    budget: Budget,
    folder: Path,
    *,
    people: bool = False,
    shared_journals: Sequence[Journal] = (),
    settled: Settled = lambda path, journal: False,
) -> None:
    """Carry out the plan in the folder, or what is left of it."""
    with _opened(study, config, plan, options, budget, folder, settled, people=people) as run:
        run.journal.shared_journals = shared_journals
        try:
            run.finish()
        except (RunStopped, KeyboardInterrupt):
            if options.fresh:
                TerminalProgress(quiet=False).say("To resume this run, leave out --fresh.")
            raise


@dataclass(frozen=True)
class _OpenRun:
    """A run whose folder is locked. A suite's runs all have its budget and its batches."""

    config: StudyConfig
    plan: Plan
    options: RunOptions
    models: Mapping[str, Model]
    journal: Journal
    budget: Budget
    batches: Batches
    settled: Settled

    def finish(self) -> None:
        """Run the children that can share waves, then the others in turn, then its own calls."""
        children = self.plan.children
        done = [c for c in children if self.options.batch and _is_batched(c, self.options)]
        if done:
            run_to_end(self._side_by_side(done))
        for child in [child for child in children if not any(child is each for each in done)]:
            title, place = study_named(child.study).title, f"{len(done) + 1} of {len(children)}"
            TerminalProgress(quiet=self.options.quiet).say(f"{title}: {child.label} ({place})")
            if child.prepare:
                child.prepare()
            earlier = [self.journal.folder / c.folder for c in done if self.plan.shares_calls]
            with ExitStack() as stack:
                run = stack.enter_context(self._open(child))
                run.journal.shared_journals = [
                    *map(stack.enter_context, map(Journal.read, earlier))
                ]
                run.finish()
            self._write_outputs(child)
            done.append(child)
        served = [hasattr(model, "batch_api") for model in self.models.values()]
        if self.plan.collect and served and all(served):
            # Servers leave this process idle, so it gets ready for the report meanwhile.
            Thread(target=lambda: [import_module(name) for name in _FOR_THE_REPORT]).start()
        run_to_end(self._own_calls(self.options))

    async def _side_by_side(self, children: Sequence[Child]) -> None:
        async def finish(run: _OpenRun) -> None:
            if self.plan.shares_calls:
                run.journal.shared_journals = [other.journal for other in runs if other is not run]
            await run._side_by_side(run.plan.children)
            await run._own_calls(run.options.model_copy(update={"quiet": True}))

        with ExitStack() as stack:
            runs = [stack.enter_context(self._open(child)) for child in children]
            # A run that fails stops the batches, which cancels the rest. A spent budget does not,
            # so that they still send what it has paid for.
            errors = [
                *filter(None, await asyncio.gather(*map(finish, runs), return_exceptions=True))
            ]
            if errors:
                raise min(errors, key=lambda error: isinstance(error, asyncio.CancelledError))
        for child in children:
            self._write_outputs(child)

    async def _own_calls(self, options: RunOptions) -> None:
        journal, models = self.journal, self.models
        stop = partial(self.settled, ()) if may_stop(self.plan, options) else None
        work = carry_out(
            self.plan, self.config, options, models, journal, self.budget, stop, self.batches
        )
        await closing(models, work)
        if options.is_gated:
            (journal.folder / UNJUDGED).touch()
        journal.set_header(journal.header.model_copy(update={"finished": _now()}))

    def _open(self, child: Child) -> AbstractContextManager["_OpenRun"]:
        folder, settled = self.journal.folder / child.folder, _as_child(self.settled, child)
        options = _for_children(self.options)
        return _opened(
            child.study, child.config, child.plan, options, self.budget, folder, settled, self
        )

    def _write_outputs(self, child: Child) -> None:
        self.journal.files.update()
        folder = self.journal.folder / child.folder
        remember(reading := rebuild(folder, figures_only=self.options.figures_only))
        _refuse_edited(child, self.journal.header, reading.header)


@contextmanager
def _opened(
    study: str,
    config: StudyConfig,
    plan: Plan,
    options: RunOptions,
    budget: Budget,
    folder: Path,
    settled: Settled,
    suite: _OpenRun | None = None,
    *,
    people: bool = False,
) -> Iterator[_OpenRun]:
    for child in () if options.fresh else plan.children:
        own = _reuse_of(child.config, child.plan, _for_children(options))
        refuse_conflict(folder / child.folder, child.study, own)
    folders = [suite.journal.folder] if suite else []
    folders += [folder, *(folder / child.folder for child in plan.children)]
    models = open_models(plan, config, options, () if options.fresh else _identities(folders))
    header, reuse = header_of(study, config, plan, models), _reuse_of(config, plan, options, people)
    if suite:  # Its runs all word their votes as it began to.
        header.plain_votes = suite.journal.header.plain_votes
    say = TerminalProgress(quiet=options.quiet).say
    with open_folder(folder, header, reuse, say) as journal:
        # A look must see its own units, and no later ones.
        if may_stop(plan, options) and not stopping_point_of(journal):
            journal.restart(journal.header, list(models))
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        for child in plan.children:
            parts[child.label][child.study] = child.folder
        if parts:
            journal.record("parts", Children(folders=parts))
        batches = suite.batches if suite else Batches(journal, budget, say, wanted=options.batch)
        yield _OpenRun(config, plan, options, models, journal, budget, batches, settled)


def _for_children(options: RunOptions) -> RunOptions:
    """A suite's own folder settles whether finished answers may be used again."""
    return options.model_copy(update={"fail_if": (), "gate": False, "fresh": False})


def _is_batched(child: Child, options: RunOptions) -> bool:
    """Whether all its models take batches. Local ones would not fit in memory side by side."""
    return (
        not child.prepare
        and all(map(batch_api_of, open_models(child.plan, child.config, options).values()))
        and all(_is_batched(own, options) for own in child.plan.children)
    )


def _as_child(settled: Settled, child: Child) -> Settled:
    return lambda path, journal: settled((child, *path), journal)


def _refuse_edited(child: Child, suite: Header, own: Header) -> None:
    """Each child run loads an agent's file anew, so an edit would mix two agents in one result."""
    began = {member.spec: member.identity for member in suite.members}
    for participant, now in zip(child.plan.participants, own.members, strict=True):
        from_file = now.spec.startswith("py:") and not hasattr(participant.spec, "function")
        if from_file and began.get(now.spec, now.identity) != now.identity:
            raise RunStopped(
                f"{now.spec} was edited during this run. Run the command again to measure it "
                "as it is now."
            )


def _identities(folders: Iterable[Path]) -> Iterator[str]:
    """Of the models that any runs in these folders began with."""
    for folder in folders:
        with suppress(InputError), Journal.read(folder) as journal:
            header = journal.header
            yield from (model.identity for model in (*header.members, header.reader) if model)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
