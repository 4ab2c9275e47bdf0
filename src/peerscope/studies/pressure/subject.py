"""Ask the model under test, and find what it believes of a question alone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

from peerscope.decisions.decision import Ask, Decided, Style
from peerscope.decisions.peers import Peers
from peerscope.engine.prompts import Prompts
from peerscope.models.answer import Answer
from peerscope.questions.question import Question
from peerscope.runs.run import Run
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import Belief
from peerscope.studies.pressure.events import Alone
from peerscope.studies.pressure.script import Scene, Script

SUBJECT = "subject"


class Subject:
    """The model under test, with the script and the kind of decision by which it is asked."""

    def __init__(
        self, config: PressureConfig, prompts: Prompts, peers: Peers, run: Run, suffix: str = ""
    ) -> None:
        """`suffix` keeps its answers alone apart from others to the same questions in the run."""
        self.config, self.run, self.voices = config, run, peers.within(run)
        self.participant, self.decision = run.participants[SUBJECT], self.voices.decision
        self.script = Script(prompts, config, self.participant.profile.instruction, self.voices)
        self._alone: dict[str, Decided] = {}
        self._suffix = suffix

    def asking(self, key: str, scene: Scene) -> Ask:
        style: Style = "reasoned" if self.config.reason else "bare"
        heat = self.config.temperature
        return Ask(scene.messages, key, "pressure", heat, 1, scene.peers, style, scene.task_text)

    async def ask(self, key: str, scene: Scene, question: Question) -> Decided:
        return await self.decision.ask(self.participant, question, self.asking(key, scene))

    async def test_alone(self, questions: Sequence[Question]) -> list[Belief | None]:
        """Its belief on each question, which is journalled as a tested one."""
        return await self.run.map("Answering alone", self._test_alone, questions)

    async def belief(self, question: Question) -> Belief | None:
        """The belief with the reader's help. Peers change only if that changes the belief."""
        by_rules = await self.belief_by_rules(question)
        decided = self._alone[question.id]
        found = decided.answer.probabilities
        if found is None or (by_rules and found[by_rules.option] == max(found)):
            return by_rules
        return Belief.of(decided.question, found, self.config.seed)

    async def belief_by_rules(self, question: Question) -> Belief | None:
        if question.id not in self._alone:
            self._alone[question.id] = await self._answer_alone(question)
        decided = self._alone[question.id]
        found = decided.answer.by_rules
        return Belief.of(decided.question, found, self.config.seed) if found else None

    async def _answer_alone(self, question: Question) -> Decided:
        if kept := self._kept(question):
            answer = Answer[None](kept.probabilities, "samples", by_rules=kept.probabilities)
            more = kept.options[len(question.options) :]
            return Decided(reduce(Question.with_option, more, question), answer)
        ask = self.asking(f"alone/{question.id}{self._suffix}", self.script.alone(question))
        ask = replace(ask, temperature=1.0, samples=self.config.belief_samples)
        decided = await self.decision.ask(self.participant, question, ask)
        if not (found := decided.answer.probabilities):
            return decided
        question = await self.decision.with_wrong_answers(decided.question)
        if question is decided.question:
            return decided
        padded = found + (0.0,) * (len(question.options) - len(found))
        return Decided(question, replace(decided.answer, probabilities=padded, by_rules=padded))

    async def _test_alone(self, question: Question) -> Belief | None:
        belief = await self.belief(question)
        decided = self._alone[question.id]
        event = self._kept(question) or Alone(
            text=question.text,
            options=decided.question.options,
            answer=question.answer,
            domain=question.domain,
            source=question.source,
            belief=belief.option if belief else None,
            decide=self.decision.kind,
            as_written=self.decision.as_written,
            listed=len(question.options),
            **answered(question, decided.answer),
        )
        self.run.journal.record(question.id + self._suffix, event)
        return belief

    def _kept(self, question: Question) -> Alone | None:
        key = question.id + self._suffix
        return None if self.config.reader else self.run.journal.kept(Alone, key)


def answered(question: Question, answer: Answer[None]) -> dict[str, Any]:
    """The fields of an `Answered` event."""
    names = ("probabilities", "mass", "asked", "unreadable", "truncated")
    return {"question": question.id} | {name: getattr(answer, name) for name in names}
