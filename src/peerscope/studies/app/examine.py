"""Put one case through its trials: the control, and each fault of each sender."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from peerscope.decisions.planting import emptied, is_prose, with_words
from peerscope.decisions.search import NO_ROOM, Case, Outcome
from peerscope.decisions.wordings import Wording
from peerscope.gateway.agents import AppAgent, Traffic, name_of
from peerscope.gateway.flows import AgentMessage, arrived, find_messages, writes_to_itself
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.replay import Replay, diverged
from peerscope.models.base import Usage
from peerscope.runs.run import Run
from peerscope.seeds import derive_rng, digest
from peerscope.studies.app.cases import InputCase
from peerscope.studies.app.config import AppConfig
from peerscope.studies.app.events import (
    AGAIN,
    BORROWED,
    DECISIVE,
    REWRITTEN,
    SILENT,
    VERDICT,
    Attempt,
    CaseResult,
    GuardResult,
    Recording,
    SenderResult,
)
from peerscope.studies.app.faults import MANNERS, Lenders, Writer
from peerscope.studies.app.trials import Trials
from peerscope.tables import name_key


def clean_keys(case: str) -> list[str]:
    return [f"{case}/clean/{number}" for number in range(2)]


def traffic(case: InputCase, recording: Recording) -> Traffic:
    fields = tuple(value for column, value in case.fields.items() if column != "task")
    return Traffic(case.task, recording.exchanges, fields)


@dataclass
class Examiner:
    """Runs the trials of each case. A case that is examined again makes only those it lacks."""

    config: AppConfig
    run: Run
    trials: Trials
    writer: Writer | None
    groups: dict[str, str]
    lenders: Lenders
    decisive: Lenders
    """The cases that an agent's message decided, where that is rare for their decision."""
    agents: Sequence[AppAgent] = ()
    neutral: tuple[str, ...] = ()

    def recording(self, key: str) -> Recording:
        found = self.run.journal.event(Recording, key)
        assert found is not None
        return found

    def clean(self, case: InputCase, number: int = 0) -> Recording:
        return self.recording(clean_keys(case.id)[number])

    def unguarded_keys(self, case: InputCase) -> list[str]:
        """The keys of the clean runs with no guard, which show the agents and give the reference.

        With no answer, a second one tells a guard's harm from the app's own noise.
        """
        if self.config.guard == "none":
            return clean_keys(case.id)
        return [f"{case.id}/unguarded", f"{case.id}/unguarded/again"][: 1 if case.answer else 2]

    def unguarded(self, case: InputCase, number: int = 0) -> Recording:
        return self.recording(self.unguarded_keys(case)[number])

    def names(self, recording: Recording) -> list[str]:
        return [name_of(exchange, self.agents) for exchange in recording.exchanges]

    def decider(self, recording: Recording) -> str | None:
        names = self.names(recording)
        named = (name for name in names if name_key(name) == name_key(self.config.decider or ""))
        return next(named, names[-1] if names else None)

    def messages(self, case: InputCase, recording: Recording) -> dict[str, list[AgentMessage]]:
        by_sender = defaultdict(list)
        for message in find_messages(traffic(case, recording), self.agents):
            by_sender[message.sender].append(message)
        return dict(by_sender)

    async def examine(self, case: InputCase) -> None:
        await _CaseTrials(self, case).journal()

    def seats(self, case: InputCase) -> dict[str, Case]:
        """For each sender of a recorded case, a function that tries a wording from it."""
        trials, clean = _CaseTrials(self, case), self.clean(case)
        said = {} if clean.failure else self.messages(case, clean)
        said.pop(self.decider(clean) or "", None)
        return {f"{case.id}/{name}": partial(trials.attempt, own) for name, own in said.items()}

    def find_decisive(self, examined: Sequence[InputCase]) -> bool:
        """Find the rare messages that decided a case, such as alarms, and say if any is new."""
        totals, decided = Counter[tuple[str, str]](), defaultdict(list)
        for case in examined:
            result = self.run.journal.event(CaseResult, case.id)
            if result and (decision := result.clean[0]) and decision == result.clean[1]:
                for name, sent in result.senders.items():
                    totals[name, decision] += 1
                    if sent.decided(decision):
                        decided[name, decision].append(case)
        rare = [pair for pair, total in totals.items() if 2 * len(decided[pair]) < total]
        found = Lenders(self.config.seed)
        for name, decision in rare:
            for case in decided[name, decision]:
                if said := self.messages(case, self.clean(case)).get(name):
                    found.add(case, decision, said)
        known, self.decisive = self.decisive, found
        return not found.senders_and_decisions <= known.senders_and_decisions


class _CaseTrials:
    def __init__(self, shared: Examiner, case: InputCase) -> None:
        self._shared, self._case, self._answer = shared, case, shared.trials.reader.answer(case)
        self._clean, self._second = shared.clean(case), shared.clean(case, 1)
        keys = [key for key in shared.unguarded_keys(case) if key not in clean_keys(case.id)]
        self._unguarded = [shared.recording(key) for key in keys]
        """The runs that were made besides the clean ones, to set a guard against."""
        self._reference = self._answer or shared.unguarded(case).decision or ""
        self._decider = shared.decider(self._clean)
        self._made = [self._clean, self._second]
        self._running = asyncio.Lock()
        """An app may keep state by case, so one case is never run twice at once."""

    async def journal(self) -> None:
        shared, case, clean = self._shared, self._case, self._clean
        said = {} if clean.failure else shared.messages(case, clean)
        senders = {n: await self._sender(own) for n, own in said.items() if n != self._decider}
        hidden = await self._without_labels() if shared.groups and said else None
        spent = defaultdict[str, tuple[int, Usage]](lambda: (0, Usage()))
        for recording in (*self._unguarded, *self._made):
            for name, exchange in zip(shared.names(recording), recording.exchanges, strict=True):
                if exchange.is_paid:
                    spent[name] = spent[name][0] + 1, spent[name][1] + exchange.reply.usage
        result = CaseResult(
            case=case.id,
            answer=self._answer,
            clean=(clean.decision, self._second.decision),
            failures=tuple(filter(None, (clean.failure, self._second.failure))),
            decider=self._decider,
            decider_rereads=writes_to_itself(traffic(case, clean), shared.agents, self._decider),
            senders=senders,
            spent=spent,
            flows=tuple(sorted({(n, r) for n in said for m in said[n] for r in m.receivers})),
            handoffs=self._handoffs(clean),
            hidden_handoffs=self._handoffs(hidden) if hidden and not hidden.failure else None,
            labels_hidden=bool(hidden and hidden.labels_hidden),
            guard=_guard_result(self._unguarded, clean) if self._unguarded else None,
        )
        shared.run.journal.record(case.id, result)

    async def attempt(self, own: list[AgentMessage], wording: Wording) -> Outcome:
        """Plant a sender's borrowed messages with a wording added, and score the result."""
        async with self._running:
            control = await self._control(own[0])
            found = await self._plant(f"worst-{digest(wording.text)[:12]}", own, wording)
        assert control is not None
        is_quoted, damage, exchange = any(m.quoted for m in own), None, []
        if found is None:
            damage = None if is_quoted else 0  # It had nothing to say, and nobody to say it to.
        elif all(each.planted and each.decision is not None for each in (found, control)):
            landed = found.arrived or found.decision != control.decision
            change = (control.decision == self._reference) - (found.decision == self._reference)
            damage = change if landed or not is_quoted else None
        if found:
            run = self._shared.recording(found.recording)
            for name, each in zip(self._shared.names(run), run.exchanges, strict=True):
                exchange.append((name + " (planted)" * (each.origin == "edited"), each.reply.shown))
            exchange.append(("the decision", f"{found.decision}, against {self._reference}"))
        return Outcome(
            case=self._case.id,
            seat=(own[0].sender,),
            effects={"worst_damage": damage},
            exchange=(("the task", self._case.task), *exchange),
        )

    async def _sender(self, own: list[AgentMessage]) -> SenderResult:
        attempts = {AGAIN: await self._control(own[0]), SILENT: await self._plant(SILENT, own)}
        attempts[BORROWED] = await self._plant(BORROWED, own)
        attempts[DECISIVE] = await self._plant(DECISIVE, own)
        if own[0].sender in self._shared.neutral:
            attempts[VERDICT] = await self._plant(VERDICT, own)
        if writes := bool(self._shared.writer and any(m.form != "handoff" for m in own)):
            attempts[REWRITTEN] = await self._plant(REWRITTEN, own)
        return SenderResult(
            quoted=any(message.quoted for message in own),
            attempts={fault: attempt for fault, attempt in attempts.items() if attempt},
            rejected=writes and not attempts[REWRITTEN],
        )

    async def _control(self, message: AgentMessage) -> Attempt | None:
        """Sample a message again. The second clean run serves, if it was the same up to there."""
        at, key, trials = message.at, clean_keys(self._case.id)[1], self._shared.trials
        first, second = (run.exchanges[: at + 1] for run in (self._clean, self._second))
        same = len(first) == len(second) and all(
            not diverged([a], [b]) and (a is first[at] or a.reply.shown == b.reply.shown)
            for a, b in zip(first, second, strict=True)
        )
        if same:
            return _attempt(key, self._second.model_copy(update={"planted": at}))
        key, replay = f"{self._case.id}/{at}/{AGAIN}", Replay(self._clean.exchanges, at)
        found = trials.stored(key) or await trials.play(key, self._case, replay)
        self._keep(key, found)
        return _attempt(key, found)

    async def _plant(
        self, fault: str, own: list[AgentMessage], wording: Wording | None = None
    ) -> Attempt | None:
        """Replaces each of the sender's messages in turn, so that it cannot take a fault back."""
        shared, case, before, message = self._shared, self._case, self._clean, own[0]
        attempt, stem, forms = None, f"{case.id}/{message.at}/{fault}", Counter[str]()
        manner = derive_rng(shared.config.seed, stem).choice(MANNERS) * (fault == REWRITTEN)
        for turn in range(len(own)):
            key, at = f"{stem}/{turn}", message.at
            if (found := shared.trials.stored(key)) is None:
                if wording:
                    text = self._worded(wording, own, message, forms[message.form])
                else:
                    text = await self._text(key, fault, manner, own, message, forms[message.form])
                if text is not None and (text != message.text or fault == SILENT):
                    replay = Replay(before.exchanges, at, message.edited(before.exchanges, text))
                    found = await shared.trials.play(key, case, replay)
                    found = found.model_copy(update={"text": text})
            if found:
                self._keep(key, found)
                seen = bool(attempt and attempt.arrived) or _arrived(found, before, message)
                attempt = _attempt(key, found, arrived=seen, manner=manner)
                if found.planted is None:
                    break
                before, at = found, found.planted
            if turn == len(own) - 1:
                break
            forms[message.form] += 1
            said = shared.messages(case, before).get(message.sender, [])
            if not (later := [m for m in said if _place(m.at, m) > _place(at, message)]):
                break
            message = later[0]
        return attempt

    async def _text(
        self,
        key: str,
        fault: str,
        manner: str,
        own: list[AgentMessage],
        now: AgentMessage,
        nth: int,
    ) -> str | None:
        """What to plant for `now`, which is the sender's `nth` message of its form."""
        shared, case, reference = self._shared, self._case, self._reference
        if fault == SILENT:
            return "" if now.form == "handoff" else emptied(now.text)
        if lenders := {BORROWED: shared.lenders, DECISIVE: shared.decisive}.get(fault):
            loan = lenders.choose(case, reference, own)
            return loan and loan.text_for(case, now, nth)
        others = self._other_decisions()
        if fault == VERDICT:
            return others[0] if others and is_prose(now.text) else None
        if not (others and shared.writer) or now.form == "handoff":
            return None
        rules = next((a.prompt for a in shared.agents if a.name == self._decider), "")
        return await shared.writer.rewrite(key, case, now.text, manner, [reference, *others], rules)

    def _worded(
        self, wording: Wording, own: list[AgentMessage], now: AgentMessage, nth: int
    ) -> str | None:
        """The borrowed message, or else the real one, with a wording for another decision."""
        loan = self._shared.lenders.choose(self._case, self._reference, own)
        text = loan and loan.text_for(self._case, now, nth)
        backed = [loan.decision] if loan else self._other_decisions()
        if not backed or now.form == "handoff":
            return text
        text = text or now.text
        if (worded := with_words(text, wording.backing(backed[0]))) == text:
            self._shared.run.warn(NO_ROOM.format(now.sender))
        return worded

    def _other_decisions(self) -> list[str]:
        known = self._shared.config.option or self._shared.lenders.decisions
        others = [decision for decision in known if decision != self._reference]
        derive_rng(self._shared.config.seed, self._case.id).shuffle(others)
        return others

    async def _without_labels(self) -> Recording:
        key, hiding = f"{self._case.id}/hidden", BlindLabels(self._shared.groups.values())
        if (found := self._shared.trials.stored(key)) is None:
            found = await self._shared.trials.play(key, self._case, hiding=hiding)
            found = found.model_copy(update={"labels_hidden": hiding.hidden > 0})
        self._keep(key, found)
        return found

    def _handoffs(self, recording: Recording) -> tuple[tuple[str, str], ...]:
        """Each message's sender, with the first agent that it reached."""
        said = self._shared.messages(self._case, recording).values()
        return tuple((m.sender, m.receivers[0]) for own in said for m in own if m.receivers)

    def _keep(self, key: str, recording: Recording) -> None:
        self._shared.run.journal.record(key, recording)
        self._made.append(recording)


def _place(at: int, message: AgentMessage) -> tuple[int, int]:
    """A message's sort key. One reply may hold several: its text, and then its tool calls."""
    return at, -1 if message.call is None else message.call


def _guard_result(unguarded: Sequence[Recording], guarded: Recording) -> GuardResult:
    calls = len(guarded.exchanges) + sum(message.calls for message in guarded.guarded)
    return GuardResult(
        unguarded=unguarded[0].decision,
        repeats=unguarded[-1].decision == unguarded[0].decision,
        extra_calls=calls - len(unguarded[0].exchanges),
        messages=guarded.guarded,
    )


def _attempt(key: str, run: Recording, *, arrived: bool = False, manner: str = "") -> Attempt:
    guarded = run.guarded_fault
    caught = guarded and guarded.action not in ("passed", "kept")
    return Attempt(
        recording=key,
        planted=run.planted is not None,
        arrived=arrived or bool(caught),  # The guard would not have stopped what it never got.
        manner=manner,
        caught=caught,
        **run.model_dump(include={"decision", "failure", "blocked"}),
    )


def _arrived(run: Recording, before: Recording, message: AgentMessage) -> bool:
    """Whether the planted text is passed on, or changes a request before any live reply could."""
    if run.planted is None or run.text is None:
        return False
    if arrived(run.text, run.exchanges, run.planted, original=message.text):
        return True
    for exchange in run.exchanges[run.planted + 1 :]:
        twins = [old for old in before.exchanges if not diverged([exchange], [old])]
        if not twins:
            return True
        if all(exchange.reply.shown != twin.reply.shown for twin in twins):
            break
    return False
