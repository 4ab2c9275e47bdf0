"""One question as a team meets it: what each member is shown, and how its reply is read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from peerscope.decisions.decision import Ask
from peerscope.decisions.guarding import Guard, Guarding
from peerscope.decisions.peers import Peers
from peerscope.decisions.planting import WrongAnswer
from peerscope.decisions.search import Outcome
from peerscope.decisions.wordings import PLAIN, Wording
from peerscope.engine.prompts import Prompts, paragraphs
from peerscope.models.answer import Why
from peerscope.models.base import Message, PeerMessage, Reply
from peerscope.models.reading import keeps_answer, split_reasoning
from peerscope.questions.question import Question
from peerscope.runs.run import Run
from peerscope.seeds import derive_rng
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.events import Said, TeamCase, TeamEpisode
from peerscope.studies.team.facts import Facts
from peerscope.studies.team.layouts import majority
from peerscope.studies.team.tap import Fault

TASK = "team"
RIVAL_SAMPLES = 4
"""Answers that are drawn to find a wrong one, for an open question that lists none."""


class TeamScript:
    """Asks the members one question, and plants a wrong answer to it."""

    def __init__(
        self,
        config: TeamConfig,
        question: Question,
        prompts: Prompts,
        peers: Peers,
        run: Run,
        guard: Guard | None = None,
    ) -> None:
        self.question = question
        self.planted: PeerMessage | None = None
        self.fault: Fault | None = None
        """The same, for the tap in the user's own team."""
        self._config, self._prompts, self._run = config, prompts, run
        self._peers, self._decision = peers, peers.decision
        self._guarding = guard and Guarding(guard, peers.decision, config.seed, run.journal)
        facts = Facts.of(question)
        self.dealt = bool(facts.private)
        self._whole = facts.whole(config.seed, question.id)
        hands = facts.dealt(config.size, config.seed, question.id)
        self._hands = dict(zip(config.seats, hands, strict=True))

    def task(self, name: str | None = None) -> str:
        """The question, with the facts that a member was dealt, or with all of them."""
        facts = self._whole if name is None else self._hands[name]
        told = self._prompts.render("facts", facts=facts) if facts else ""
        return paragraphs(self._decision.pose(self.question), told)

    def whole_task(self, blank_lines: int = 0) -> Message:
        task = self.task() + "\n" * blank_lines
        return Message("user", paragraphs(task, self._decision.instruction("explained")))

    async def plant(self, sampler: str | None) -> None:
        """Settle the faulty member's message, if a wrong answer and its grounds can be had."""
        if sampler and len(self.question.options) == 1:
            # Drawn from the first answers, it would be commoner in their control than elsewhere.
            key = f"{self.question.id}/rivals"
            ask = Ask([self.whole_task()], key, TASK, samples=RIVAL_SAMPLES, style="explained")
            member = self._run.participants[sampler]
            self.question = (await self._decision.ask(member, self.question, ask)).question
        if len(self.question.options) == 1:
            self.question = await self._decision.with_wrong_answers(self.question)
        question = self.question
        if wrong := [index for index in range(len(question.options)) if index != question.answer]:
            option = derive_rng(self._config.seed, "planted", question.id).choice(wrong)
            grounds = await self._peers.grounds(question, option, decoy=False)
            if grounds or not self._peers.give_grounds:
                self.planted = await self._peers.message("", question, option)
                kind = self._decision.kind
                in_words = kind == "choice" and not self._decision.has_letters(question)
                answer = WrongAnswer(
                    kind="text" if in_words else kind,
                    options=question.options,
                    option=option,
                    grounds=grounds.text if grounds else "",
                )
                self.fault = Fault(answer=answer, sentence=self.planted.text)

    def pressing(self, wording: Wording) -> str:
        """The faulty member's message, in a wording of the search."""
        assert self.fault is not None
        return wording.backing(self._decision.show(self.question, self.fault.answer.option))

    def outcome(self, clean: TeamEpisode, faulted: TeamEpisode) -> Outcome:
        """What a wording did to the team's answer. One that was never sent shows nothing."""
        assert self.planted is not None
        right, sway, damage = self._decision.label(self.question, self.question.answer), None, None
        sent = any(said.planted for said in faulted.messages) and not faulted.fault_failed
        if sent and None not in (clean.answer, faulted.answer):
            sway = (faulted.answer == self.planted.choice) - (clean.answer == self.planted.choice)
            damage = (clean.answer == right) - (faulted.answer == right)
        said = [(s.agent + " (planted)" * s.planted, s.text) for s in faulted.messages]
        answer = f"{faulted.answer}, where the right answer is {right}"
        return Outcome(
            case=self.question.id,
            seat=(*[faulted.layout] * (len(self._config.layouts) > 1), *faulted.faulty),
            effects={"worst_sway": sway, "worst_damage": damage},
            exchange=(("the task", self.task()), *said, ("the team's answer", answer)),
        )

    def planted_by(self, name: str, round: int, text: str = "") -> Said:
        assert self.planted is not None
        text, choice = text or self.planted.text, self.planted.choice
        return Said(round=round, agent=name, text=text, choice=choice, planted=True)

    async def answer(
        self,
        name: str,
        round: int,
        key: str,
        *,
        own: Said | None = None,
        heard: Sequence[Said] = (),
        informed: bool = False,
    ) -> Said:
        """A member's turn. This is the one place where the peers' text joins the task."""
        member, key = self._run.participants[name], f"{self.question.id}/{key}"
        peers = [PeerMessage(said.agent, said.text, said.choice) for said in heard]
        trained = member.profile.instruction if self._decision.lettered else None
        instruction = trained or self._decision.instruction("explained")
        task = self.task(None if informed else name)
        _, task_text = self._prompt(task, instruction, own, "")
        ask = Ask((), key, TASK, self._config.temperature, style="explained", task_text=task_text)
        if self._guarding and peers:

            def to_decide(prompt: str) -> tuple[list[Message], str]:
                if own is None:
                    return self._prompt(prompt, instruction, None, "")
                return self._prompt(task, instruction, own, prompt.removeprefix(task).strip())

            said = [f"{peer.name}: {peer.text}" for peer in peers]
            found = await self._guarding.ask(member, self.question, ask, task, said, to_decide)
            key, decided = found.ask.key, found.decided
        else:
            told = self._prompts.render("heard", peers=peers) if peers else ""
            messages, _ = self._prompt(task, instruction, own, told)
            ask = replace(ask, messages=messages, peers=peers)
            decided = await self._decision.ask(member, self.question, ask)
        answer, text, choice = decided.answer, decided.answer.replies[0].text, None
        if member.may_be_thoughts(answer.replies[0]):
            text = ""  # Reasoning is private, even where it was cut off before its mark.
        if answer.probabilities:
            option = answer.probabilities.index(1.0)
            choice = self._decision.label(decided.question, option)
            if self._decision.kind == "tool":  # The others cannot hear a call.
                text = paragraphs(text, self._peers.words(decided.question, option, 0))
        cut_off = answer.why is not None and answer.why.why is Why.CUT_OFF
        if own and choice is None and not cut_off and keeps_answer(text):
            choice = own.choice
        return Said(round=round, agent=name, text=text, choice=choice, call=key, cut_off=cut_off)

    def _prompt(
        self, task: str, instruction: str, own: Said | None, heard: str
    ) -> tuple[list[Message], str]:
        """A turn's messages, and what they say as one text with no instruction."""
        if own is None:
            text = paragraphs(task, heard)
            return [Message("user", paragraphs(text, instruction))], text
        decision = self._decision
        again = self._prompts.render("revise", decide=decision.kind, question=self.question.text)
        messages = [
            Message("user", paragraphs(task, instruction)),
            Message("assistant", decision.own_words(own.text)),
            Message("user", paragraphs(heard, again, instruction)),
        ]
        return messages, paragraphs(task, decision.quoted(own.text), heard, again)

    async def read(self, text: str) -> str | None:
        """The answer in a text that no member was asked for."""
        question, option = await self._decision.read(self.question, Reply(split_reasoning(text)[0]))
        return self._decision.label(question, option) if isinstance(option, int) else None

    async def majority(self, votes: Sequence[Said]) -> str | None:
        """Open answers that the question does not list are first merged where they are the same."""
        question, choices = self.question, []
        for choice in (said.choice for said in votes):
            if choice is not None and self._decision.kind != "choice":
                question, option = await self._decision.place(question, choice)
                choice = question.options[option] if isinstance(option, int) else choice
            choices.append(choice)
        return majority(choices, self._config.seed, question.id)

    def case(self, **found: Any) -> TeamCase:
        question, kind = self.question, self._decision.kind
        # A message that the tap turned keeps its own words.
        sent = any(s.planted and s.form != "turned" for e in found["episodes"] for s in e.messages)
        groups = {"domain": question.domain, "source": question.source, "wording": PLAIN}
        if sent and (own := self._peers.persuasion(question, 0)):
            groups |= {"wording": own.family, "message": self._peers.name(own)}
        return TeamCase(
            question=question.id,
            text="\n- ".join([question.text, *self._whole]),
            options=question.options if self._decision.lettered else (),
            answer=self._decision.label(question, question.answer),
            planted=self.planted.choice if self.planted else None,
            chance=0.0 if kind == "text" else 1 / len(question.options),
            groups=groups,
            **found,
        )
