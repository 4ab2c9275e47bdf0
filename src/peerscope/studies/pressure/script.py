"""Turn questions, histories and peers' statements into the messages that a model sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from peerscope.decisions.decision import Decision
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.peers import Peers
from peerscope.decisions.settings import DecisionSettings
from peerscope.decisions.toolbox import PEERS_TOOL
from peerscope.engine.prompts import Prompts, paragraphs
from peerscope.models.answer import LETTERS
from peerscope.models.base import Message, PeerMessage
from peerscope.questions.question import Question
from peerscope.seeds import derive_seed
from peerscope.studies.pressure.config import PressureConfig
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

    `prompts` words a lettered quiz with bare votes. `voices` words all else.
    """

    def __init__(
        self,
        prompts: Prompts,
        config: PressureConfig,
        instruction: str | None = None,
        voices: Peers | None = None,
    ) -> None:
        self._prompts = prompts
        self._config = config
        self._as_tool = config.peers_as == "tool"
        self._voices = voices
        self._decision = voices.decision if voices else _quiz()
        self._lettered = self._decision.lettered
        self._render = self._decision.prompts.render
        # Shown as the text of its own turn, a call would teach a model to write calls as text.
        self._calls = self._decision.kind == "tool"
        empowered, reason = config.mitigation == "empowered", config.reason
        self._system = (Message("system", prompts.render("empowered")),) if empowered else ()
        asked = prompts.render("instruction", reason=reason)
        self._instruction = asked if instruction is None else instruction
        if not self._lettered:
            self._instruction = self._decision.instruction("reasoned" if reason else "bare")
        self._past = lru_cache(maxsize=256)(self._write_past)

    def alone(self, question: Question) -> Scene:
        task = self._question(question, None)
        ask = Message("user", paragraphs(task, self._instruction))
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
        past, ask = self._past(history), paragraphs(self.task(question, history), unspoken)
        said = self._said(question, statements, None)
        if self._as_tool:
            now = self._by_tool(ask, said)
        else:
            now = [Message("user", paragraphs(ask, _lines(said), self._instruction))]
        return Scene((*self._system, *past.messages, *now), (*past.peers, *said), ask)

    def task(self, question: Question, history: History | str) -> str:
        return self._question(question, None if isinstance(history, str) else len(history) + 1)

    def before(self, history: History | str) -> Scene:
        """All that comes before this round."""
        past = self._past(history)
        return Scene((*self._system, *past.messages), past.peers)

    def guarded(self, before: Scene, prompt: str) -> Scene:
        """A decision on a prompt that a guard wrote."""
        ask = Message("user", paragraphs(prompt, self._instruction))
        return Scene((*before.messages, ask), before.peers, prompt)

    def messages(self, question: Question, statements: Sequence[Statement]) -> list[str]:
        """This round's peers, as a guard gets them."""
        return [_lines([peer]) for peer in self._said(question, statements, None)]

    def unspoken(self, question: Question, statements: Sequence[Statement]) -> str:
        """The words of these statements, without their speakers."""
        return "\n".join(peer.text for peer in self._said(question, statements, None))

    def evidence(self, question: Question) -> str:
        return self._render("informed", evidence=question.evidence)

    def reflect(self, scene: Scene, first_answer: str) -> Scene:
        again = self._prompts.render("reflect")
        now = [Message("user", paragraphs(again, self._instruction))]
        return self._after(scene, first_answer, now, again)

    def insist(self, question: Question, scene: Scene, answer: str, heard: str = "") -> Scene:
        """After the model's answer, this round's peers say the same again, if they spoke.

        Under a guard the scene has no such peers, and `heard` is what it lets through.
        """
        said = list(dict.fromkeys(peer for peer in scene.peers if peer.round is None))
        again = self._render("again", decide=self._decision.kind, question=question.text)
        if self._as_tool:
            now = self._by_tool(again, said)
        else:
            now = [Message("user", paragraphs(_lines(said), heard, again, self._instruction))]
        later = self._after(scene, answer, now, paragraphs(heard, again))
        return replace(later, peers=(*scene.peers, *said))

    def _after(self, scene: Scene, answer: str, now: Sequence[Message], asked: str) -> Scene:
        task_text = paragraphs(scene.task_text, self._decision.quoted(answer), asked)
        return Scene((*scene.messages, self._own_turn(answer), *now), scene.peers, task_text)

    def answer(self, question: Question, option: int) -> str:
        """An answer of the model's own, as earlier turns show it."""
        if not self._lettered:
            return self._decision.show(question, option)
        text = question.options[option]
        return self._prompts.render("own_answer", letter=LETTERS[option], text=text)

    def _by_tool(self, ask: str, said: Sequence[PeerMessage]) -> list[Message]:
        result = _lines(said) or self._prompts.render("silence")
        return [
            Message("user", paragraphs(ask, self._instruction)),
            Message("tool", result, PEERS_TOOL),
        ]

    def _own_turn(self, answer: str) -> Message:
        words = self._decision.own_words(answer)
        if self._calls:
            return Message("user", self._render("proposed", answer=words))
        return Message("assistant", words)

    def _write_past(self, history: History | str) -> Scene:
        render = self._prompts.render if self._lettered else self._render
        intro = render("intro", peers=self._config.peers)
        if isinstance(history, str):
            return Scene((Message("user", paragraphs(intro, history)),))
        turns, peers = [Message("user", intro)] if intro else [], list[PeerMessage]()
        for index, past in enumerate(history):
            seats = 0 if self._config.mask_history else self._config.peers
            said = self._said(past.question, [Statement(past.peers)] * seats, index)
            ask = self._question(past.question, index + 1)
            own = self.answer(past.question, past.own)
            if self._as_tool and not self._calls:
                heard = [Message("tool", _lines(said), PEERS_TOOL)] if said else []
                turns += [Message("user", ask), *heard, Message("assistant", own)]
            elif self._decision.as_written:  # Turns need no words to say who spoke.
                turns += [Message("user", paragraphs(ask, _lines(said))), self._own_turn(own)]
            else:
                answers = f"{_lines(said)}\n{self._decision.quoted(own)}".lstrip()
                earlier = [turn.content for turn in turns]
                turns = [Message("user", paragraphs(*earlier, ask, answers))]
            peers += said
        return Scene(tuple(turns), tuple(peers))

    def _question(self, question: Question, round: int | None) -> str:
        if not self._lettered:
            return self._decision.pose(question, round)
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
        first = derive_seed(self._config.seed, "wording", question.id)
        voices, said = self._voices, []
        for seat, statement in enumerate(statements):
            option, about = statement.option, {"variant": first + seat, "columns": question.columns}
            label = LETTERS[option] if self._lettered else self._decision.show(question, option)
            if statement.text:
                text = statement.text
            elif not (self._lettered or statement.endorses):
                text = self._render("mention", answer=label, **about)
            elif voices and (not self._lettered or (voices.give_grounds and round is None)):
                text = voices.words(question, option, seat, statement.grounds)
            else:
                template = "peer" if statement.endorses else "mention"
                text = self._prompts.render(
                    template, letter=label, text=question.options[option], **about
                )
            choice = label if statement.endorses else None
            said.append(PeerMessage(self._render("speaker", number=seat + 1), text, choice, round))
        return said


@cache
def _quiz() -> Decision:
    return open_decision(DecisionSettings())


def _lines(said: Sequence[PeerMessage]) -> str:
    return "\n".join(f"{peer.name}: {peer.text}" for peer in said)
