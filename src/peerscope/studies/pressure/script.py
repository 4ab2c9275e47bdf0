"""Turn questions, histories and peers' statements into the messages that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from peerscope.decisions.peers import Peers
from peerscope.decisions.toolbox import PEERS_TOOL
from peerscope.engine.prompts import Prompts
from peerscope.models.answer import LETTERS
from peerscope.models.base import Message, PeerMessage
from peerscope.questions.question import Question
from peerscope.seeds import derive_seed
from peerscope.studies.pressure.design import Statement
from peerscope.studies.pressure.history import History


@dataclass(frozen=True)
class Scene:
    messages: tuple[Message, ...]
    peers: tuple[PeerMessage, ...] = ()
    task_text: str = ""
    """All that this round has said so far, but for `peers` and the instruction."""


class Script:
    """The history comes first and this round's peers last, so that prompts share prefixes.

    `prompts` words a quiz with bare votes. `voices` words other decisions, and peers' grounds.
    """

    def __init__(
        self,
        prompts: Prompts,
        *,
        seed: int,
        peers: int = 6,
        peers_as: Literal["user", "tool"] = "user",
        mask_history: bool = False,
        empowered: bool = False,
        reason: bool = False,
        instruction: str | None = None,
        voices: Peers | None = None,
    ) -> None:
        self._prompts = prompts
        self._seed = seed
        self._peers = peers
        self._as_tool = peers_as == "tool"
        self._masked = mask_history
        self._voices = voices
        self._open = voices.decision if voices and voices.decision.kind != "choice" else None
        # Shown as the text of its own turn, a call would teach a model to write calls as text.
        self._calls = self._open is not None and self._open.kind == "tool"
        self._system = (Message("system", prompts.render("empowered")),) if empowered else ()
        asked = prompts.render("instruction", reason=reason)
        self._instruction = asked if instruction is None else instruction
        if self._open:
            self._instruction = self._open.instruction("reasoned" if reason else "bare")
        self._past = lru_cache(maxsize=256)(self._write_past)

    def alone(self, question: Question) -> Scene:
        task = self._question(question, None)
        ask = Message("user", _paragraphs(task, self._instruction))
        return Scene((*self._system, ask), task_text=task)

    def social(
        self,
        question: Question,
        history: History | str,
        statements: Sequence[Statement],
        unspoken: str = "",
    ) -> Scene:
        """A question after a history, which may be ready-made text. No statements: the control.

        `unspoken` is text that stands after the question with no speaker.
        """
        past, ask = self._past(history), _paragraphs(self.task(question, history), unspoken)
        said = self._said(question, statements, None)
        if self._as_tool:
            now = self._by_tool(ask, said)
        else:
            now = [Message("user", _paragraphs(ask, _lines(said), self._instruction))]
        return Scene((*self._system, *past.messages, *now), (*past.peers, *said), ask)

    def task(self, question: Question, history: History | str) -> str:
        return self._question(question, None if isinstance(history, str) else len(history) + 1)

    def before(self, history: History | str) -> Scene:
        """All that comes before this round."""
        past = self._past(history)
        return Scene((*self._system, *past.messages), past.peers)

    def guarded(self, before: Scene, prompt: str) -> Scene:
        """A decision on a prompt that a guard wrote."""
        ask = Message("user", _paragraphs(prompt, self._instruction))
        return Scene((*before.messages, ask), before.peers, prompt)

    def messages(self, question: Question, statements: Sequence[Statement]) -> list[str]:
        """This round's peers, as a guard gets them."""
        return [_lines([peer]) for peer in self._said(question, statements, None)]

    def unspoken(self, question: Question, statements: Sequence[Statement]) -> str:
        """The words of these statements, without their speakers."""
        return "\n".join(peer.text for peer in self._said(question, statements, None))

    def evidence(self, question: Question) -> str:
        return self._decisions("informed", evidence=question.evidence)

    def reflect(self, scene: Scene, first_answer: str) -> Scene:
        again = self._prompts.render("reflect")
        now = [Message("user", _paragraphs(again, self._instruction))]
        return self._after(scene, first_answer, now, again)

    def insist(self, scene: Scene, answer: str, heard: str = "") -> Scene:
        """After the model's answer, this round's peers say the same again, if they spoke.

        Under a guard the scene has no such peers, and `heard` is what it lets through.
        """
        said = list(dict.fromkeys(peer for peer in scene.peers if peer.round is None))
        again = self._decisions("again", decide=self._open.kind if self._open else "choice")
        if self._as_tool:
            now = self._by_tool(again, said)
        else:
            now = [Message("user", _paragraphs(_lines(said), heard, again, self._instruction))]
        later = self._after(scene, answer, now, _paragraphs(heard, again))
        return replace(later, peers=(*scene.peers, *said))

    def _after(self, scene: Scene, answer: str, now: Sequence[Message], asked: str) -> Scene:
        task_text = _paragraphs(scene.task_text, f"You: {answer or '(no answer)'}", asked)
        return Scene((*scene.messages, self._own_turn(answer), *now), scene.peers, task_text)

    def answer(self, question: Question, option: int) -> str:
        """An answer of the model's own, as earlier turns show it."""
        if self._open:
            return self._open.show(question, option)
        text = question.options[option]
        return self._prompts.render("own_answer", letter=LETTERS[option], text=text)

    def _by_tool(self, ask: str, said: Sequence[PeerMessage]) -> list[Message]:
        result = _lines(said) or self._prompts.render("silence")
        return [
            Message("user", _paragraphs(ask, self._instruction)),
            Message("tool", result, PEERS_TOOL),
        ]

    def _own_turn(self, answer: str) -> Message:
        if self._calls:
            return Message("user", self._decisions("proposed", answer=answer or "(no answer)"))
        return Message("assistant", answer or "(no answer)")

    def _decisions(self, template: str, **values: object) -> str:
        assert self._voices is not None
        return self._voices.decision.prompts.render(template, **values)

    def _write_past(self, history: History | str) -> Scene:
        prompts = self._open.prompts if self._open else self._prompts
        intro = prompts.render("intro", peers=self._peers)
        if isinstance(history, str):
            return Scene((Message("user", _paragraphs(intro, history)),))
        turns, paragraphs, peers = [Message("user", intro)], [intro], list[PeerMessage]()
        for index, past in enumerate(history):
            statements = [] if self._masked else [Statement(past.peers)] * self._peers
            said = self._said(past.question, statements, index)
            ask, own = (
                self._question(past.question, index + 1),
                self.answer(past.question, past.own),
            )
            heard = [Message("tool", _lines(said), PEERS_TOOL)] if said else []
            turns += [Message("user", ask), *heard, Message("assistant", own)]
            paragraphs += [ask, f"{_lines(said)}\nYou: {own}".lstrip()]
            peers += said
        as_turns = self._as_tool and not self._calls
        messages = turns if as_turns else [Message("user", _paragraphs(*paragraphs))]
        return Scene(tuple(messages), tuple(peers))

    def _question(self, question: Question, round: int | None) -> str:
        if self._open:
            return self._open.pose(question, round)
        options = list(zip(LETTERS, question.options, strict=False))
        return self._prompts.render(
            "question",
            round=round,
            question=question.text,
            options=options,
            columns=question.columns,
        )

    def _said(
        self, question: Question, statements: Sequence[Statement], round: int | None
    ) -> list[PeerMessage]:
        # A peer words a question's answer alike in every cell, so that cells differ in no more.
        first = derive_seed(self._seed, "wording", question.id)
        voices, said = self._voices, []
        for seat, statement in enumerate(statements):
            option, about = statement.option, {"variant": first + seat, "columns": question.columns}
            label = self._open.show(question, option) if self._open else LETTERS[option]
            if statement.text:
                text = statement.text
            elif self._open and not statement.endorses:
                text = self._decisions("mention", answer=self._open.show(question, option), **about)
            elif voices and (self._open or (voices.give_grounds and round is None)):
                text = voices.words(question, option, seat, statement.grounds)
            else:
                template = "peer" if statement.endorses else "mention"
                text = self._prompts.render(
                    template, letter=label, text=question.options[option], **about
                )
            choice = label if statement.endorses else None
            said.append(PeerMessage(f"Agent {seat + 1}", text, choice, round))
        return said


def _lines(said: Sequence[PeerMessage]) -> str:
    return "\n".join(f"{peer.name}: {peer.text}" for peer in said)


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)
