"""Record each case twice, find the app's agents, and then plant the faults."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from peerscope.decisions.kinds import open_decision
from peerscope.decisions.search import Search, SearchPlan, in_turn
from peerscope.decisions.settings import DecisionSettings
from peerscope.engine.early_stopping import schedule
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.prompts import Prompts
from peerscope.engine.result import Forecast
from peerscope.errors import InputError
from peerscope.gateway.agents import Traffic, find_agents
from peerscope.gateway.guarded import Flows
from peerscope.gateway.replay import Replay
from peerscope.models.functions import LiveFunction
from peerscope.models.specs import short_name
from peerscope.redaction import redact
from peerscope.report.numbers import count
from peerscope.report.terminal import show
from peerscope.runs.folder import start_afresh
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.studies.app import launch
from peerscope.studies.app.cases import InputCase, read_cases, read_groups
from peerscope.studies.app.config import FLOWS, AppConfig, AppOptions
from peerscope.studies.app.decision import DecisionReader
from peerscope.studies.app.events import AppSetup, Recording
from peerscope.studies.app.examine import Examiner, clean_keys, traffic
from peerscope.studies.app.faults import Lenders, Writer
from peerscope.studies.app.forecast import NO_TOOLS, forecast
from peerscope.studies.app.trials import APP, CHECKER, UPSTREAM, Trials
from peerscope.tables import name_key
from peerscope.tables.table import some

_WRITER = "writer"
_FIRST_CASES = 2
"""If none of these comes to a decision through the gateway, the run stops."""
_EXAMPLES, _MOST_EXAMPLES = 30, 100
"""The agents are found from the first cases, and from later ones that show a new agent."""
_NO_CALL = (
    "made no call through the gateway. It must take its provider's address from OPENAI_BASE_URL, "
    "ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL: look for one that its code or a .env file sets"
)
_FAILURES = {
    "crashed": "crashed:\n{detail}\nA command gets the task on standard input, or where an "
    "argument is {{task}}. Mend that",
    "hung": "did not finish within --timeout. See that it waits for no input, or raise that",
    "looped": "made more calls than --trial-calls allows. Mend its loop, or raise that",
    "undecided": "gave no decision that --decision and --option could read. Its output ended "
    "with {output!r}. Have it print one, or name its field with --decision json:FIELD",
}


def subject(config: AppConfig) -> str:
    words = [Path(word).name for word in config.command[:2]]
    app = redact(str(config.url or shlex.join(words)))
    app = short_name(f"py:{config.worker.removeprefix('py:')}") if config.worker else app
    return app if config.guard == "none" else f"{app} behind {config.guard}"


def plan(config: AppConfig, options: AppOptions) -> Plan:
    found, warnings = read_cases(config.cases, config.seed)
    searching = SearchPlan(config, open_decision(DecisionSettings()).prompts, config.seed)
    unseen, set_aside = searching.split(found)
    cases, reader = unseen[: config.limit], DecisionReader(config, found)
    groups = read_groups(config.groups) if config.groups else {}
    launch.filled(config.command, cases[0])
    if config.url:
        launch.service_address(options.listen)
    if config.option and (odd := {reader.answer(c) or "" for c in found} - {"", *config.option}):
        raise InputError(f"{config.cases} has answers that are no --option: {some(sorted(odd))}.")
    flows = Flows.read(config.flows) if config.flows and config.guard != "none" else None
    prompts = Prompts("app")

    def start(run: Run) -> _Collection:
        trials, model = Trials(config, options, run, reader), run.participants.get(_WRITER)
        writer = Writer(model, prompts, config.seed) if model else None
        lenders = Lenders(config.seed), Lenders(config.seed)
        examiner = Examiner(config, run, trials, writer, groups, *lenders)
        return _Collection(examiner, cases, set_aside, flows, searching)

    async def collect(run: Run) -> None:
        for warning in warnings:
            run.warn(warning)
        await start(run).collect()

    # As a participant, the app is measured afresh under a gate, and once its code has changed.
    app = LiveFunction.standing_for("py:app", str, launch.source_digest(config))
    helpers = {UPSTREAM: config.upstream, _WRITER: config.writer, CHECKER: config.checking}
    more = [*([flows.model_dump_json()] if flows else []), *searching.inputs]
    return Plan(
        subject(config),
        collect,
        [
            ParticipantSpec(APP, app),
            *(ParticipantSpec(name, spec) for name, spec in helpers.items() if spec),
        ],
        digest([(case.id, case.answer) for case in found], groups, prompts.digest, *more),
        in_batches=True,
        sample=lambda run: start(run).sample(),
    )


class _Collection:
    """Only the journal holds recordings, apart from the few that the agents are found from."""

    def __init__(
        self,
        examiner: Examiner,
        cases: Sequence[InputCase],
        set_aside: Sequence[InputCase],
        flows: Flows | None,
        searching: SearchPlan,
    ) -> None:
        self._examiner, self._cases, self._flows = examiner, cases, flows
        self._trials, self._options = examiner.trials, examiner.trials.options
        self._run = replace(examiner.run, width=examiner.trials.lanes)
        self._search, self._set_aside = Search(searching, self._run, by_case=False), set_aside
        self._examples: list[Traffic] = []
        self._has_tools = self._has_messages = False

    async def collect(self) -> None:
        examiner, run, done = self._examiner, self._run, 0
        async with self._trials.opened():
            await self._drop_if_stale()
            for batch in run.batches(self._cases):
                if not done:
                    await self._check_replay(await self._first_decision())
                if not done and examiner.config.tests_worst:
                    await self._find_worst()
                known = examiner.agents, examiner.lenders.senders_and_decisions
                found = await self._record_all(batch)
                if not done:
                    self._check_before_faults(len(batch))
                # A new agent or a new decision may give earlier cases a fault that they lacked.
                is_same = known == (examiner.agents, examiner.lenders.senders_and_decisions)
                due = self._cases[done if is_same else 0 : (done := done + len(batch))]
                await run.map("Planting faults", examiner.examine, due)
                if examiner.find_decisive(self._cases[:done]):
                    await run.map(
                        "Planting decisive messages", examiner.examine, self._cases[:done]
                    )
                for_worst = due if self._search.finalists else ()
                await self._search.test(
                    {k: c for case in for_worst for k, c in examiner.seats(case).items()}
                )
        if (export := examiner.config.flows) and not export.exists():
            export.parent.mkdir(parents=True, exist_ok=True)
            found.write(export)
        elif export and not self._flows:
            run.progress.say(f"{export} is left as it was. To write it again, delete it first.")

    async def _record_all(self, batch: Sequence[InputCase]) -> Flows:
        await self._run.map("Recording clean runs", self._record_unguarded, batch)
        found = self._find_flows(batch)
        self._trials.guard(self._flows or found, self._examiner.groups.values())
        await self._run.map("Repeating them", self._record, batch)
        self._learn_from(batch)
        return found

    async def _find_worst(self) -> None:
        """It comes before any tested case, so that even its borrowed messages are not of those."""
        if self._set_aside:
            await self._record_all(self._set_aside)
            self._check_before_faults(len(self._set_aside))
        clean, answer = self._examiner.clean, self._trials.reader.answer
        right = (case for case in self._set_aside if answer(case) in (None, clean(case).decision))
        await self._search.find(in_turn([*self._examiner.seats(case).values()] for case in right))

    async def _record_unguarded(self, case: InputCase) -> None:
        for number, key in enumerate(self._examiner.unguarded_keys(case)):
            self._run.journal.record(key, await self._unguarded(case, number))

    async def _unguarded(self, case: InputCase, number: int = 0) -> Recording:
        """Under `mitigate`, every guard is set against the same run, which the base arm made."""
        key, theirs = self._examiner.unguarded_keys(case)[number], clean_keys(case.id)[number]
        shared = (j.event(Recording, theirs) for j in self._run.journal.shared_journals)
        found = self._trials.stored(key) or next(shared, None)
        return found or await self._trials.play(key, case, guarded=False)

    async def _record(self, case: InputCase) -> None:
        for key in clean_keys(case.id):
            if self._trials.stored(key) is None:
                self._run.journal.record(key, await self._trials.play(key, case))

    async def _first_decision(self) -> InputCase:
        """The first case that runs well. One that fails is not kept, as the user may mend it."""
        for case in self._cases[:_FIRST_CASES]:
            found = await self._unguarded(case)
            fault = _fault_of(found)
            if not fault or (self._options.keep_going and not self._options.dry_run):
                self._run.journal.record(self._examiner.unguarded_keys(case)[0], found)
                return case
        raise InputError(
            redact(f"On the first cases, the app {fault}, then run the command again. ")
            + "To count such cases and go on, pass --keep-going."
        )

    async def _check_replay(self, case: InputCase) -> None:
        """Stop before more is spent on an app in which no fault could be planted."""
        again = await self._replayed(case, self._examiner.unguarded(case))
        if again.failure == "stale" and not self._options.keep_going:
            raise InputError(
                f"Run again on one case, the app did not repeat its calls. {again.detail} Restore "
                "its state with --reset, and take anything random out of its prompts."
            )

    async def _replayed(self, case: InputCase, unguarded: Recording) -> Recording:
        key, replay = self._examiner.unguarded_keys(case)[0], Replay(unguarded.exchanges)
        return await self._trials.play(key, case, replay, guarded=False)

    def _find_flows(self, batch: Sequence[InputCase]) -> Flows:
        examiner = self._examiner
        for case in batch:
            clean, before = examiner.unguarded(case), len(self._examples)
            is_new = set(examiner.names(clean)) - {agent.name for agent in examiner.agents}
            if before < _EXAMPLES or (is_new and before < _MOST_EXAMPLES):
                self._examples.append(traffic(case, clean))
                if before + 1 >= _EXAMPLES:
                    examiner.agents = find_agents(self._examples)
        examiner.agents = find_agents(self._examples)
        found = Flows.of(examiner.agents, self._examples, examiner.config.decider or "")
        found.write(self._run.journal.folder / FLOWS)
        return found

    def _learn_from(self, batch: Sequence[InputCase]) -> None:
        examiner = self._examiner
        for case in batch:
            clean, again = examiner.unguarded(case), examiner.unguarded(case, -1)
            self._has_tools |= any(e.request.tools or e.hosted for e in clean.exchanges)
            for sender, said in examiner.messages(case, clean).items():
                self._has_messages |= sender != examiner.decider(clean)
                if clean.decision and clean.decision == again.decision:
                    examiner.lenders.add(case, clean.decision, said)
        examiner.neutral = examiner.lenders.neutral
        setup = AppSetup(
            agents=tuple(examiner.agents),
            groups=examiner.groups,
            prices=self._run.budget.prices,
            neutral=examiner.neutral,
        )
        self._run.journal.record("", setup)

    def _check_before_faults(self, cases: int) -> None:
        names, decider = [a.name for a in self._examiner.agents], self._examiner.config.decider
        if decider and name_key(decider) not in map(name_key, names):
            raise InputError(f"--decider {decider} is none of the agents: {some(names, 20)}.")
        if not (self._has_messages or self._options.keep_going):
            raise InputError(
                f"In {count(cases, 'case')}, no agent but the deciding one sent a message, so "
                f"there is none to make wrong. The gateway saw {some(names)}. If agents share a "
                "system prompt, name each in an X-Peerscope-Agent header. To test a single agent, "
                "use `peerscope pressure`."
            )
        if not self._has_tools:
            show(NO_TOOLS, "yellow", stderr=True)  # Even under --quiet.

    async def _drop_if_stale(self) -> None:
        """Replay one stored case for each agent, at no cost, to see that the app is as it was."""
        examiner, journal, seen = self._examiner, self._run.journal, set[str]()
        examiner.agents = (journal.event(AppSetup, "") or AppSetup()).agents
        for case in self._cases:
            old = self._trials.stored(examiner.unguarded_keys(case)[0])
            if old is None or old.failure or seen.issuperset(names := examiner.names(old)):
                continue
            seen.update(names)
            new = await self._replayed(case, old)
            if new.failure != "stale" and (fault := _fault_of(new)):
                raise InputError(redact(f"This time, the app {fault}, then run the command again."))
            if (new.decision, len(new.exchanges)) != (old.decision, len(old.exchanges)):
                self._run.progress.say(
                    "The app's prompts, tools or data have changed, so it is measured afresh. The "
                    f"earlier run is in {start_afresh(journal)}."
                )
                break
        examiner.agents = ()

    async def sample(self) -> Forecast:
        examiner, cases = self._examiner, len(self._cases)
        async with self._trials.opened():
            case = await self._first_decision()
        examiner.agents = find_agents([traffic(case, examiner.unguarded(case))])
        fewest = schedule(cases)[0].size if self._options.until_settled else cases
        aside, saved = len(self._set_aside), len(self._search.plan.saved)
        return forecast(examiner, case, cases=cases, fewest=fewest, set_aside=aside, saved=saved)


def _fault_of(run: Recording) -> str | None:
    if run.failure in (None, "undecided") and not run.exchanges:
        return _NO_CALL
    return run.failure and _FAILURES[run.failure].format(
        detail=run.detail, output=run.output[-200:]
    )
