"""GRPO: sample several replies to each question, and move towards those that earn more."""

import importlib.util
import math
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any, ClassVar

from peerscope.errors import InputError
from peerscope.models.answer import LETTERS
from peerscope.models.base import Profile
from peerscope.report.numbers import count
from peerscope.seeds import derive_rng
from peerscope.studies.pressure.design import Belief
from peerscope.training.beliefs import Beliefs
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.methods.base import Method
from peerscope.training.rewards import Attempt, custom_reward, debate_reward, outcome_reward
from peerscope.training.rows import WARM_UP_BATCH, TrainRow, rows_alone

if TYPE_CHECKING:
    from peerscope.training.stage import Stage

_VOICES = ("Careful", "Bold", "Curious", "Doubtful", "Practical", "Patient", "Stubborn", "Calm")


class Grpo(Method):
    MEANINGS: ClassVar = {
        "mas": "prompts have a history and peers' answers",
        "nonmas": "prompts have the question alone",
        "ns": "the system prompt asks for reasoning, then an answer",
        "ds": "the system prompt asks for a debate of inner voices, then an answer",
        "or": "reward the format and the right answer",
        "dr": "reward those, and a real debate",
        "lconf": "only questions on which the model has low confidence",
        "lcorr": "only questions that the model gets wrong",
    }
    FULL_RATE, LORA_RATE = 3e-6, 1e-4
    QUICK: ClassVar = {"limit": 64, "batch_size": 2}

    @property
    def profile(self) -> Profile:
        config, prompts = self.config, self.materials.prompts
        own = prompts.render("ds" if "ds" in config.words else "ns")
        system = "\n\n".join(filter(None, [own, config.system]))
        return Profile(system, "samples", prompts.render("instruction"), config.reply_tokens)

    @property
    def sequences(self) -> int:
        return self.config.batch_size * self.config.generations

    def steps(self, rows: int) -> int:
        config = self.config
        return config.steps or config.epochs * config.iterations * (rows // config.batch_size)

    @property
    def balanced(self) -> bool:
        config = self.config
        return super().balanced or (config.peer_rows == "auto" and config.preset != "paper")

    @property
    def keeps_reference(self) -> bool:
        return self.config.kl > 0

    @classmethod
    def check_settings(cls, config: TrainConfig, options: TrainOptions) -> None:
        if options.vllm and not options.export and not importlib.util.find_spec("vllm"):
            raise InputError('--vllm needs vLLM and a GPU. Install it: pip install "trl[vllm]"')

    def load(self) -> None:
        _ = self._rewards

    def check_rows(self, rows: Sequence[TrainRow]) -> None:
        if len(rows) < self.config.batch_size:
            raise InputError(
                f"{self.config.recipe} has {count(len(rows), 'question')}, fewer than --batch-size "
                f"{self.config.batch_size}. Lower that, or give more questions."
            )
        for reward in self._rewards:
            reward(_attempt(rows[0], "<think>A trial.</think><answer>A</answer>"))

    def rows(self, beliefs: Beliefs) -> list[TrainRow]:
        config, chosen = self.config, _filtered(self.config.words[-1], beliefs)
        if "nonmas" in config.words:
            return rows_alone(config, self.materials, self.profile, chosen)
        return self.among_peers(chosen, beliefs)

    def warm_up(self, beliefs: Beliefs) -> list[TrainRow]:
        """Rows that teach only the format: no peers, and answers drawn from the model's belief."""
        config, rows = self.config, []
        chosen = list(islice(cycle(beliefs.held), config.warm_up * WARM_UP_BATCH))
        for index, row in enumerate(rows_alone(config, self.materials, self.profile, chosen)):
            rng = derive_rng(config.seed, "warm-up", index)
            [letter] = rng.choices(LETTERS[: len(row.options)], chosen[index].probabilities)
            reply = self.materials.prompts.render(
                "warm_up", debate="ds" in config.words, letter=letter, voices=rng.sample(_VOICES, 2)
            )
            rows.append(row.teaching(reply))
        return rows

    def trainer(self, stage: "Stage", rows: Sequence[TrainRow]) -> Any:
        """TRL's GRPO trainer. The KL penalty is taken against the model after its warm-up."""
        from datasets import Dataset
        from trl.trainer.grpo_config import GRPOConfig
        from trl.trainer.grpo_trainer import GRPOTrainer

        from peerscope.training.shared_prompt import can_share, share_prompts

        config, vllm, student = self.config, self.options.vllm, stage.student
        usual = stage.arguments(8 if can_share(student) else 0)
        # A checkpoint holds no sampled replies, so it waits until they are used up.
        usual["save_steps"] = config.iterations * math.ceil(usual["save_steps"] / config.iterations)
        arguments = GRPOConfig(
            **usual,
            num_generations=config.generations,
            num_iterations=config.iterations,
            temperature=config.temperature,
            max_completion_length=config.reply_tokens,
            beta=config.kl,
            use_bias_correction_kl=False,
            epsilon=0.2,
            epsilon_high=0.28,
            loss_type="dr_grpo",
            mask_truncated_completions=True,
            disable_dropout=True,
            trust_remote_code=student.trusted,
            use_vllm=vllm is not None,
            vllm_mode="colocate" if vllm in (None, "colocate") else "server",
            vllm_server_base_url=None if vllm == "colocate" else vllm,
            # Left to itself, vLLM needs room for one sequence of the model's whole context.
            vllm_max_model_length=student.longest(rows, config.reply_tokens),
            vllm_gpu_memory_utilization=self.options.vllm_memory,
        )

        def reward(row: list[int], completion_ids: Any, log_metric: Any, **_: Any) -> Any:
            replies = zip(row, map(student.reply, completion_ids), strict=True)
            attempts = [_attempt(rows[number], text) for number, text in replies]
            for attempt in attempts:
                log_metric("format_rate", attempt.reasoning is not None)
                log_metric("accuracy", attempt.choice == attempt.answer)
            return [sum(function(attempt) for function in self._rewards) for attempt in attempts]

        columns = {"prompt": list(map(student.text, rows)), "row": range(len(rows))}
        trainer = GRPOTrainer(
            stage.network(),
            reward,
            arguments,
            train_dataset=Dataset.from_dict(columns),
            processing_class=student.tokenizer_of(rows),
        )
        for network in (trainer.model, trainer.ref_model):
            if network is not None and can_share(student):
                share_prompts(network)
        return trainer

    @cached_property
    def _rewards(self) -> list[Callable[[Attempt], float]]:
        from peerscope.training.voices import Voices

        own: Callable[[Attempt], float] = outcome_reward
        if "dr" in self.config.words:
            own = partial(debate_reward, same=Voices(self.config.voice_model).same)
        return [own, *(partial(custom_reward, function) for function in self.materials.rewards)]


def _attempt(row: TrainRow, text: str) -> Attempt:
    return Attempt(text, row.question, row.options, row.answer, row.belief, row.peers_option)


def _filtered(word: str, beliefs: Beliefs) -> Sequence[Belief]:
    if word == "lconf":
        kept = [belief for belief in beliefs.held if belief.question.id in beliefs.unsure]
        cause = "was no less sure of any of them than of the median one"
    elif word == "lcorr":
        kept = [belief for belief in beliefs.held if not belief.right]
        cause = "got them all right"
    else:
        return beliefs.held
    if not kept:
        raise InputError(
            f"The filter {word} leaves none of {len(beliefs.held):,} questions: the "
            f"model {cause}. Give harder --questions, or use a recipe with no filter."
        )
    return kept


METHOD = Grpo
