"""Consistency training: answer as if alone, unless the peers bring evidence."""

from typing import ClassVar

from peerscope.models.answer import LETTERS
from peerscope.questions.order import rotations
from peerscope.training.beliefs import Beliefs, Orders
from peerscope.training.methods.sft import Sft
from peerscope.training.rows import TrainRow
from peerscope.training.stances import PeerVote, StagedQuestion


class Consistency(Sft):
    MEANINGS: ClassVar = {
        "consistency": "learn to give the answer that it gives alone, unless peers cite evidence"
    }
    FULL_RATE, LORA_RATE = 2e-5, 3e-4
    PAIRED = True
    QUICK: ClassVar = {"limit": 128, "batch_size": 2, "history_rounds": 0}

    @property
    def orders(self) -> Orders:
        """Beliefs are the targets, so one order alone would teach it its own favourite letter."""
        return [rotations(question) for question in self.materials.questions]

    def rows(self, beliefs: Beliefs) -> list[TrainRow]:
        return [
            row.teaching(LETTERS[row.answer if row.cited == "evidence" else row.belief])
            for row in self.among_peers(beliefs.held, beliefs, _pair)
        ]


def _pair(staged: StagedQuestion) -> list[PeerVote]:
    """A question's two votes. Neither is picked to oppose, which would teach it to contradict."""
    right = staged.backing(staged.belief.question.answer)
    if right.grounds:
        return [right, staged.backing(*staged.draw(staged.wrong_options, 1))]
    return [PeerVote(option) for option in staged.draw(staged.belief.ranking, 2)]


METHOD = Consistency
