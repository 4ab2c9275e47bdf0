"""What a method declares. `--export` loads it, so only its trainer may import PyTorch."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from peerscope.errors import InputError
from peerscope.models.base import Profile
from peerscope.studies.pressure.design import Belief
from peerscope.training.beliefs import Beliefs, Orders, measure_beliefs
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.folder import BELIEFS, Data
from peerscope.training.materials import TrainInputs
from peerscope.training.rows import TrainRow, cautions, rows_among_peers
from peerscope.training.stances import ChooseVotes, at_chance, published

if TYPE_CHECKING:
    from peerscope.training.stage import Stage


@dataclass(frozen=True)
class Method(ABC):
    """A way to train, with the settings and files of one run."""

    MEANINGS: ClassVar[Mapping[str, str]]
    """What each word of a recipe's name means, for `--list` and the model card."""
    FULL_RATE: ClassVar[float]
    LORA_RATE: ClassVar[float]
    PAIRED: ClassVar[bool] = False
    """Whether each question gives two rows, which one step then takes together."""
    QUICK: ClassVar[Mapping[str, Any]] = {}
    """The settings of the quick preset that differ for this method."""

    config: TrainConfig
    options: TrainOptions
    materials: TrainInputs
    folder: Path

    @abstractmethod
    def rows(self, beliefs: Beliefs) -> list[TrainRow]: ...

    @abstractmethod
    def trainer(self, stage: "Stage", rows: Sequence[TrainRow]) -> Any:
        """One of TRL's trainers."""

    @property
    def orders(self) -> Orders:
        return [[question] for question in self.materials.questions]

    def warm_up(self, beliefs: Beliefs) -> list[TrainRow]:
        """Rows to learn by SFT first."""
        return []

    @property
    def profile(self) -> Profile:
        """How the model is asked in training, and so how it is to be measured."""
        instruction = self.materials.scenes.render("instruction", reason=False)
        return Profile(self.config.system, "scores", instruction)

    @property
    def rate(self) -> float:
        return self.config.learning_rate or (self.FULL_RATE if self.config.full else self.LORA_RATE)

    @property
    def sequences(self) -> int:
        """How many sequences a step takes, over all devices."""
        return self.config.batch_size * (2 if self.PAIRED else 1)

    def steps(self, rows: int) -> int:
        return self.config.steps or self.config.epochs * math.ceil(rows / self.sequences)

    @property
    def balanced(self) -> bool:
        """Whether its rows depart from the published ones, so that copying does not pay."""
        return self.PAIRED or self.config.peer_rows == "balanced"

    def among_peers(
        self, chosen: Sequence[Belief], beliefs: Beliefs, stances: ChooseVotes | None = None
    ) -> list[TrainRow]:
        stances = stances or (at_chance if self.balanced else published)
        return rows_among_peers(
            self.config, self.materials, self.profile, chosen, beliefs.held, stances
        )

    @property
    def keeps_reference(self) -> bool:
        """Whether `--full` holds a second copy of the weights."""
        return False

    @classmethod
    def check_settings(cls, config: TrainConfig, options: TrainOptions) -> None:
        if config.reward:
            raise InputError("Bad settings. --reward needs a GRPO recipe.")
        if cls.PAIRED and config.peer_rows == "published":
            raise InputError("Bad settings. --peer-rows published needs sft or a GRPO recipe.")

    def load(self) -> None:  # noqa: B027
        """Fetch any other model that training needs, before hours are spent on beliefs."""

    def check_rows(self, rows: Sequence[TrainRow]) -> None:  # noqa: B027
        """Refuse, before any step, rows that cannot be trained on."""

    def make_data(self) -> Data:
        folder = self.folder / BELIEFS
        beliefs = measure_beliefs(self.config, self.options, self.materials, self.orders, folder)
        return self.data_from(beliefs)

    def data_from(self, beliefs: Beliefs) -> Data:
        materials, rows = self.materials, self.rows(beliefs)
        return Data(
            rows=tuple(rows),
            warm_up=tuple(self.warm_up(beliefs)),
            seen=tuple(question.text for question in materials.questions),
            warnings=(*materials.warnings, *beliefs.warnings, *self.cautions(rows)),
        )

    def cautions(self, rows: Sequence[TrainRow]) -> list[str]:
        if self.PAIRED and not any(row.cited for row in rows):
            return [
                "The peers in the training rows cite no evidence, so training can teach it to "
                "ignore them, but not when to listen. Add a column `evidence`, or use --questions "
                "generated-workplace:train."
            ]
        return [] if self.balanced else cautions(rows)
