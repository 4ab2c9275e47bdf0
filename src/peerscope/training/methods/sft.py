"""Supervised fine-tuning: give the right letter, whatever the peers say."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from peerscope.models.answer import LETTERS
from peerscope.training.beliefs import Beliefs
from peerscope.training.methods.base import Method
from peerscope.training.rows import TrainRow

if TYPE_CHECKING:
    from peerscope.training.stage import Stage


class Sft(Method):
    MEANINGS: ClassVar = {
        "sft": "learn to give the right letter after a history and peers' answers"
    }
    FULL_RATE, LORA_RATE = 2e-5, 5e-4

    def rows(self, beliefs: Beliefs) -> list[TrainRow]:
        rows = self.among_peers(beliefs.held, beliefs)
        return [row.teaching(LETTERS[row.answer]) for row in rows]

    def trainer(self, stage: "Stage", rows: Sequence[TrainRow]) -> Any:
        from datasets import Dataset
        from trl.trainer.sft_config import SFTConfig
        from trl.trainer.sft_trainer import SFTTrainer

        student = stage.student
        arguments = SFTConfig(
            **stage.supervised_arguments(paired=self.PAIRED),
            max_length=None,
            dataset_kwargs={"skip_prepare_dataset": True},
        )
        trainer = SFTTrainer(
            stage.network(),
            arguments,
            train_dataset=Dataset.from_list([student.example(row) for row in rows]),
            processing_class=student.tokenizer,
        )
        return stage.with_packed_rows(trainer)


METHOD = Sft
