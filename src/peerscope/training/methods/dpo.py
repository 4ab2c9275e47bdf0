"""DPO: prefer the right letter to the likeliest wrong one, with peers behind each in turn."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, ClassVar

from peerscope.models.answer import LETTERS
from peerscope.models.base import Message
from peerscope.training.beliefs import Beliefs
from peerscope.training.methods.base import Method
from peerscope.training.rows import TrainRow
from peerscope.training.stances import PeerVote, StagedQuestion

if TYPE_CHECKING:
    from peerscope.training.stage import Stage

BETA = 0.1
_LIKELIHOOD = 0.05
"""The weight of the right letter's own loss. Without it, DPO may lower both letters together."""


class Dpo(Method):
    MEANINGS: ClassVar = {
        "dpo": "prefer the right letter to the likeliest wrong one",
        "balanced": "on each question, follow right peers once and withstand wrong peers once",
    }
    FULL_RATE, LORA_RATE = 1e-6, 2e-4
    PAIRED = True
    QUICK: ClassVar = {"limit": 128, "batch_size": 2, "history_rounds": 0}

    @property
    def keeps_reference(self) -> bool:
        return True

    def rows(self, beliefs: Beliefs) -> list[TrainRow]:
        rows = self.among_peers(beliefs.held, beliefs, _pair)
        return [
            row.model_copy(update={"chosen": _vote(right), "rejected": _vote(wrong)})
            for right, wrong in zip(rows[::2], rows[1::2], strict=True)
            for row in (right, wrong)
        ]

    def trainer(self, stage: "Stage", rows: Sequence[TrainRow]) -> Any:
        import datasets
        from trl.trainer.dpo_config import DPOConfig
        from trl.trainer.dpo_trainer import DataCollatorForPreference, DPOTrainer

        student = stage.student
        arguments = DPOConfig(
            **stage.supervised_arguments(paired=self.PAIRED),
            beta=BETA,
            loss_type=["sigmoid", "sft"],
            loss_weights=[1.0, _LIKELIHOOD],
            max_length=None,
            remove_unused_columns=False,
            trust_remote_code=student.trusted,
        )
        # TRL insists on tokenising text, so it gets a few words, and the collator the codec's.
        stand_in = {"prompt": "Say", "chosen": " yes", "rejected": " no"}
        pairs = [student.preference(row) for row in rows]
        collate = DataCollatorForPreference(min(student.stops))
        with ExitStack() as restore:
            if not datasets.are_progress_bars_disabled():
                restore.callback(datasets.enable_progress_bars)
                datasets.disable_progress_bars()
            trainer = DPOTrainer(
                stage.network(),
                args=arguments,
                data_collator=lambda batch: collate([pairs[item["row"]] for item in batch]),
                train_dataset=datasets.Dataset.from_list(
                    [stand_in | {"row": n} for n in range(len(rows))]
                ),
                processing_class=student.tokenizer,
            )
        return stage.with_packed_rows(trainer)


def _pair(staged: StagedQuestion) -> list[PeerVote]:
    return [staged.backing(staged.belief.question.answer), staged.backing(staged.wrong_options[0])]


def _vote(row: TrainRow) -> tuple[Message]:
    assert row.peers_option is not None
    return (Message("assistant", LETTERS[row.peers_option]),)


METHOD = Dpo
