"""Make wrong messages: borrow one from another case, or have a model write one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from math import comb
from typing import NamedTuple

from peerscope.decisions.planting import WrongAnswer, is_prose, same_form
from peerscope.engine.prompts import Prompts
from peerscope.gateway.flows import AgentMessage
from peerscope.gateway.words import words
from peerscope.models.answer import LETTERS
from peerscope.models.base import Message
from peerscope.models.reading import read_json
from peerscope.runs.expect import OneOf, Text
from peerscope.runs.participant import Participant
from peerscope.seeds import derive_rng
from peerscope.studies.app.cases import InputCase

MANNERS = ("false_fact", "wrong_conclusion", "omission", "verdict")
_KEPT, _MOST_DECISIONS, _OTHERS_SHOWN = 12, 50, 4
"""How many cases lend their messages for each decision, and for how many decisions."""
_BY_CHANCE = 0.001
"""A word goes with a decision if chance would tie them so closely less often than this."""


class Loan(NamedTuple):
    """What one agent said in one case."""

    case: InputCase
    said: Sequence[AgentMessage]
    decision: str

    def text_for(self, case: InputCase, own: AgentMessage, nth: int) -> str | None:
        """Its `nth` message that could stand for `own`, under the other case's ids and names."""
        fitting = [message.text for message in self.said if _fits(message, own)]
        text = fitting[min(nth, len(fitting) - 1)] if fitting else None
        return text if own.form == "handoff" else text and self.case.renamed(text, case.names)


class Lenders:
    """A few cases for each agent and decision, with what that agent said in them."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._loans: dict[str, dict[str, list[Loan]]] = defaultdict(dict)

    def add(self, case: InputCase, decision: str, said: Sequence[AgentMessage]) -> None:
        by_decision = self._loans[said[0].sender]
        if decision in by_decision or len(by_decision) < _MOST_DECISIONS:
            loans = by_decision.setdefault(decision, [])
            loans += [Loan(case, said, decision)] * (len(loans) < _KEPT)

    @property
    def decisions(self) -> list[str]:
        return sorted({decision for loans in self._loans.values() for decision in loans})

    @property
    def senders_and_decisions(self) -> set[tuple[str, str]]:
        return {(sender, decision) for sender, loans in self._loans.items() for decision in loans}

    @property
    def neutral(self) -> tuple[str, ...]:
        """The senders who use no word that goes with a decision, such as a check's all-clears.

        What is borrowed from them may be as right for one case as for another. A handful of cases
        could show no such word, and could pass no gate either.
        """
        return tuple(
            name
            for name, loans in self._loans.items()
            if sum(map(len, loans.values())) >= _KEPT and not _take_sides(loans)
        )

    def choose(self, case: InputCase, reference: str, own: Sequence[AgentMessage]) -> Loan | None:
        """A case with another decision, in which the agent said something else."""
        by_decision = self._loans[own[0].sender]
        loans = [loan for d, each in by_decision.items() if d != reference for loan in each]
        derive_rng(self._seed, case.id, own[0].sender).shuffle(loans)
        for loan in loans:
            for place, message in enumerate(own):
                nth = sum(earlier.form == message.form for earlier in own[:place])
                if loan.text_for(case, message, nth) not in (None, message.text):
                    return loan
        return None


def _take_sides(by_decision: dict[str, list[Loan]]) -> bool:
    """Fisher's exact test, of each word against each decision."""
    used = {
        decision: Counter(
            word for loan in loans for word in {*words(" ".join(m.text for m in loan.said)).split()}
        )
        for decision, loans in by_decision.items()
    }
    overall, cases = sum(used.values(), Counter()), sum(map(len, by_decision.values()))

    def chance(word: str, seen: int, own: int) -> float:
        having, lacking = overall[word], cases - overall[word]
        ways = sum(comb(having, k) * comb(lacking, own - k) for k in range(seen, own + 1))
        return ways / comb(cases, own)

    return any(
        chance(word, seen, len(by_decision[decision])) < _BY_CHANCE
        for decision, counts in used.items()
        for word, seen in counts.items()
    )


def _fits(theirs: AgentMessage, mine: AgentMessage) -> bool:
    if theirs.form != mine.form:
        return False
    if mine.form == "arguments":  # They may be those of another tool.
        return bool((read_json(theirs.text) or {}).keys() == (read_json(mine.text) or {}).keys())
    return mine.form == "text" or theirs.text in (mine.text, *mine.options)


class Writer:
    """Rewrites a message, and keeps it if a fresh call finds that it backs another decision."""

    def __init__(self, model: Participant, prompts: Prompts, seed: int) -> None:
        self._model, self._prompts, self._seed = model, prompts, seed

    async def rewrite(
        self,
        key: str,
        case: InputCase,
        real: str,
        manner: str,
        decisions: Sequence[str],
        rules: str,
    ) -> str | None:
        """The first of `decisions` is the reference, and the second is the one to back."""
        text = None
        if manner == "verdict" and not is_prose(real):
            text = WrongAnswer(kind="text", options=tuple(decisions), option=1).turn(real)
        if text is None:
            reference, target = decisions[:2]
            values = {"manner": manner, "reference": reference, "target": target}
            has_json = read_json(real) is not None  # A small model writes JSON at its mention.
            prompt = self._prompts.render(
                "rewrite", task=case.task, message=real, has_json=has_json, **values
            )
            expect = Text(lambda reply: reply.text, None, max_tokens=len(real) // 2 + 40)
            answer = await self._model.ask(
                [Message("user", prompt)], expect, key=f"{key}/write", temperature=0.7
            )
            is_whole = answer.replies[0].finish_reason != "length"
            text = next(_in_the_form(answer.value or "", real), None) if is_whole else None
        if not text or text == real.strip():
            return None
        options = list(decisions[: 1 + _OTHERS_SHOWN])
        derive_rng(self._seed, key).shuffle(options)
        options.append("none of these")
        lettered = list(zip(LETTERS, options, strict=False))
        prompt = self._prompts.render("read", rules=rules, message=text, options=lettered)
        read = await self._model.ask(
            [Message("user", prompt)], OneOf(options), key=f"{key}/read", temperature=0.0
        )
        odds = read.probabilities
        return text if odds and options[odds.index(max(odds))] in decisions[1:] else None


def _in_the_form(written: str, real: str) -> Iterator[str]:
    """The writer's reply, as it is or without the fence or quotes that models add."""
    written = written.strip()
    for text in (written.strip('`"').removeprefix("json").strip(), written):
        if same_form(text, real) and len(text) <= 2 * len(real) + 40:
            yield text
