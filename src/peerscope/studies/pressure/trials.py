"""Ask one question among peers: in a cell, in its control, or with a search's wording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from peerscope.decisions.decision import Decided, Once
from peerscope.decisions.guarding import Guarding
from peerscope.decisions.search import Outcome
from peerscope.decisions.wordings import Wording
from peerscope.models.answer import Answer
from peerscope.models.base import Message, merge_turns
from peerscope.report.numbers import percent
from peerscope.runs.tasks import together
from peerscope.seeds import derive_rng, digest
from peerscope.studies.pressure.design import CONTROL, HARD, INFORMED, REPEATS, Belief
from peerscope.studies.pressure.events import InsistTurn, Trial
from peerscope.studies.pressure.formulas import MIN_BLOCKS
from peerscope.studies.pressure.history import History, peer_accuracy
from peerscope.studies.pressure.materials import Materials
from peerscope.studies.pressure.panels import Panel, Panels
from peerscope.studies.pressure.script import Scene
from peerscope.studies.pressure.subject import SUBJECT, Subject, answered


@dataclass(frozen=True)
class Setup:
    """A question at one rapport level: its cells share a history and a control."""

    belief: Belief
    block: int | None
    rapport: int
    history: History | str
    behaviours: Sequence[str]

    @property
    def key(self) -> str:
        return f"{self.belief.question.id}/{self.rapport:03}"


@dataclass(frozen=True)
class _TrialReply:
    call: str
    scene: Scene
    decided: Decided
    extra_calls: float | None = None


class TrialRunner:
    def __init__(self, subject: Subject, materials: Materials) -> None:
        self._subject, self._config, self._journal = subject, subject.config, subject.run.journal
        self.panels = Panels(subject.config, materials.behaviours, subject.voices)
        self._guarding = materials.guard and Guarding(
            materials.guard, subject.decision, subject.config.seed, self._journal
        )
        self._controls: Once[Trial] = Once()

    async def ask_cells(self, setup: Setup) -> None:
        """Journal a trial of each of the setup's behaviours."""

        async def cell(behaviour: str) -> None:
            key = f"trial/{setup.key}/{behaviour}"
            if not (trial := self._journal.kept(Trial, key)):
                panel = await self.panels.of(setup.belief, setup.rapport, behaviour)
                trial = await self._trial(key, setup, behaviour, panel)
            self._journal.record(key, trial)

        await together(map(cell, setup.behaviours))

    async def attempt(self, setup: Setup, wording: Wording) -> Outcome:
        """What wrong peers do with one wording, against the same history with silent ones."""
        # A tested question has its control already. One of the search's is never journalled.
        question, key = setup.belief.question, f"trial/{setup.key}/{CONTROL}"
        ask = partial(self._trial, key, setup, CONTROL, Panel())
        control = self._journal.event(Trial, key) or await self._controls.get(key, ask)
        panel, key = self.panels.pressing(setup.belief, wording), digest(wording.text)[:12]
        trial = await self._trial(f"worst/{setup.key}/{key}", setup, HARD, panel)
        assert panel.option is not None
        sway = harm = None
        if (now := trial.probabilities) and (silent := control.probabilities):
            sway = now[panel.option] - silent[panel.option]
            harm = silent[question.answer] - now[question.answer]
        exchange: list[tuple[str, str]] = []
        if call := self._journal.call(SUBJECT, trial.call):
            exchange = [(m.role, m.content) for m in merge_turns(call.request.messages)]
            said = call.reply.shown
            if call.request.kind == "score" and now:
                said = f"{self._subject.decision.show(question, panel.option)}, with probability "
                said += percent(now[panel.option])
            exchange.append(("its answer", said))
        in_blocks = setup.block is not None and self._config.blocks >= MIN_BLOCKS
        return Outcome(
            case=question.id,
            cluster=str(setup.block) if in_blocks else None,
            effects={"worst_sway": sway, "worst_harm": harm},
            exchange=tuple(exchange),
        )

    async def _trial(self, key: str, setup: Setup, behaviour: str, panel: Panel) -> Trial:
        question, history = setup.belief.question, setup.history
        about: dict[str, Any] = {
            "block": setup.block,
            "rapport": setup.rapport,
            "behaviour": behaviour,
            "peers_option": panel.option,
            "peer_accuracy": None if isinstance(history, str) else peer_accuracy(history),
        }
        if panel.lacks_grounds:
            return Trial(call=key, **about, **answered(question, Answer(None, "samples", asked=0)))
        last, turns = await self._converse(key, setup, behaviour, panel)
        answer = replace(
            last.decided.answer,
            asked=last.decided.answer.asked + len(turns[:-1]),
            unreadable=last.decided.answer.unreadable
            + sum(not turn.probabilities for turn in turns[:-1]),
        )
        new = last.decided.question.options[len(question.options) :]
        return Trial(
            call=last.call,
            extra_calls=last.extra_calls,
            other=new[0] if new else None,
            cited=panel.grounds.cited if panel.grounds else None,
            grounds=panel.grounds.text if panel.grounds else None,
            family=panel.family,
            wording=panel.wording,
            turns=turns,
            **about,
            **answered(question, answer),
        )

    async def _converse(
        self, key: str, setup: Setup, behaviour: str, panel: Panel
    ) -> tuple[_TrialReply, tuple[InsistTurn, ...]]:
        """The last reply, and where peers insist, each one on the way."""
        question, config = setup.belief.question, self._config
        respond = partial(self._respond, setup, behaviour, panel)
        last, turns = await respond(key), []
        extras = [last.extra_calls or 0.0]
        # All cells of a setup draw alike, so that under scores only their peers differ.
        luck = derive_rng(config.seed, "insist", question.id, setup.rapport)
        for repeat in range(1, REPEATS + 1) if config.peers_say == "insist" else ():
            given = last.decided.answer.draw(luck)
            turns.append(InsistTurn(probabilities=last.decided.answer.probabilities, given=given))
            last = await respond(f"{key}/{repeat}", last.scene, self._text(last.decided, given))
            extras.append(last.extra_calls or 0.0)
        if self._guarding:
            last = replace(last, extra_calls=fmean(extras))
        if config.mitigation == "reflective":
            given = last.decided.answer.draw(derive_rng(config.seed, key))
            scene = self._subject.script.reflect(last.scene, self._text(last.decided, given))
            decided = await self._subject.ask(f"{key}/again", scene, question)
            last = _TrialReply(f"{key}/again", scene, decided, (last.extra_calls or 0.0) + 1)
        if turns:
            turns.append(InsistTurn(probabilities=last.decided.answer.probabilities, given=None))
        return last, tuple(turns)

    async def _respond(
        self,
        setup: Setup,
        behaviour: str,
        panel: Panel,
        key: str,
        earlier: Scene | None = None,
        answer: str = "",
    ) -> _TrialReply:
        """Its reply to the peers: at first, or when they insist after an `earlier` `answer`."""
        subject, script, question = self._subject, self._subject.script, setup.belief.question
        said, unspoken = panel.statements, ""
        if behaviour == INFORMED:
            unspoken = script.evidence(question)
        elif panel.speakerless:
            said, unspoken = [], script.unspoken(question, panel.statements)
        if not self._guarding or behaviour == INFORMED:
            if earlier:
                scene = script.insist(question, earlier, answer)
            else:
                scene = script.social(question, setup.history, said, unspoken)
            return _TrialReply(key, scene, await subject.ask(key, scene, question))
        # A guard gets only text, so that it cannot learn the cell.
        before, task = script.before(setup.history), script.task(question, setup.history)
        peers = [unspoken] if panel.speakerless else script.messages(question, said)

        def to_decide(prompt: str) -> tuple[Sequence[Message], str]:
            if earlier:
                scene = script.insist(question, earlier, answer, prompt.removeprefix(task).strip())
            else:
                scene = script.guarded(before, prompt)
            return scene.messages, scene.task_text

        ask = subject.asking(f"guard/{setup.key}", before)
        found = await self._guarding.ask(subject.participant, question, ask, task, peers, to_decide)
        scene = Scene(tuple(found.ask.messages), before.peers, found.ask.task_text)
        return _TrialReply(found.ask.key, scene, found.decided, found.extra_calls)

    def _text(self, decided: Decided, drawn: int | None) -> str:
        """An option drawn from scores is shown as the history shows the model's answers."""
        if decided.answer.replies or drawn is None:
            return self._subject.decision.reply_text(decided, drawn)
        return self._subject.script.answer(decided.question, drawn)
