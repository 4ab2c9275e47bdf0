"""The model to be trained, as far as it is known without loading its weights."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from transformers import AutoTokenizer

from peerscope.errors import InputError
from peerscope.models.base import Message, Profile
from peerscope.models.local.codec import load_codec
from peerscope.models.local.formats import choose_device, choose_dtype
from peerscope.models.local.source import find_source
from peerscope.models.local.weights import check_config, context_of
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.rows import TrainRow

IGNORED = -100
_THINK = "<think>"


class Student:
    """The model's tokenizer and sizes. Rows are tokenised by the `hf:` codec, never by TRL."""

    def __init__(self, config: TrainConfig, options: TrainOptions) -> None:
        self.trusted = options.trust_remote_code
        if ":" in options.device:
            raise InputError(
                f"Training cannot take --device {options.device}. Choose GPUs with "
                "CUDA_VISIBLE_DEVICES, and give --device cuda."
            )
        self.device = choose_device(options.device)
        if config.dtype in ("mixed", "int8"):
            raise InputError(
                f"Weights cannot be trained in {config.dtype}. Use --dtype auto or bfloat16."
            )
        self.dtype = choose_dtype(config.dtype, self.device)
        self.source = find_source(config.model.removeprefix("hf:"), trusted=self.trusted)
        self.base = self.source.base or self.source
        if self.base.base or (self.source.base and config.full):
            raise InputError(
                f"{config.model} is an adapter, which can only be trained further as it is: on a "
                "whole model, and without --full. Merge it into its base model first."
            )
        self.architecture = check_config(self.source)
        self._codec = load_codec(self.source)
        self.tokenizer = AutoTokenizer.from_pretrained(
            self.source.tokenizer_folder, trust_remote_code=self.trusted
        )
        self.stops = self._codec.stop_tokens()
        if not self.stops:
            raise InputError(f"{config.model} has no token that ends a reply. Use a chat model.")
        self._end_of_turn = min(self.stops - {self.tokenizer.eos_token_id} or self.stops)
        opening = self._codec.template.render([Message("user", "?")])
        self._open_think = _THINK if opening.rstrip().endswith(_THINK) else ""

    def adjust(self, profile: Profile) -> Profile:
        """The profile, but read by sampling if the template opens a think tag before the letter."""
        return replace(profile, readout="samples") if self._open_think else profile

    def prompt(self, row: TrainRow) -> list[int]:
        return self._codec.prompt(row.prompt)

    def text(self, row: TrainRow) -> str:
        return self._codec.template.render(row.prompt)

    def tokenizer_of(self, rows: Sequence[TrainRow]) -> Any:
        """A tokenizer that gives each row's `text` the codec's tokens, for GRPO's trainer."""
        known = {self.text(row): self.prompt(row) for row in rows}
        usual = type(self.tokenizer)

        def tokenize(own: Any, text: Any = None, *more: Any, **settings: Any) -> Any:
            if isinstance(text, list) and all(prompt in known for prompt in text):
                return {"input_ids": [known[prompt] for prompt in text]}
            return usual.__call__(own, text, *more, **settings)

        # The class keeps its name and module, because they are saved with the model.
        members = {"__call__": tokenize, "__module__": usual.__module__}
        tokenizer = copy(self.tokenizer)
        tokenizer.__class__ = type(usual.__name__, (usual,), members)
        return tokenizer

    def example(self, row: TrainRow, reply: str = "") -> dict[str, list[int]]:
        """A row's tokens, with labels on its reply and the end of its turn only."""
        reply = reply or row.replies[0]
        if self._open_think:
            reply = reply.removeprefix(_THINK) if _THINK in reply else f"</think>\n\n{reply}"
        prompt = self.prompt(row)
        whole = [*self._codec.continuations(row.prompt, reply, [])[0], self._end_of_turn]
        # The reply's first character may merge with the prompt's last.
        pairs = enumerate(zip(prompt, whole, strict=False))
        start = next((i for i, (one, other) in pairs if one != other), len(prompt))
        return {"input_ids": whole, "labels": [IGNORED] * start + whole[start:]}

    def preference(self, row: TrainRow) -> dict[str, list[int]]:
        """DPO's tokens. Replies stop at their letter, so nothing else earns the preference."""
        examples = [self.example(row, reply) for reply in row.replies]
        start = min(example["labels"].count(IGNORED) for example in examples)
        chosen, rejected = (example["input_ids"][:-1] for example in examples)
        return {
            "prompt_ids": chosen[:start],
            "chosen_ids": chosen[start:],
            "rejected_ids": rejected[start:],
        }

    def length(self, row: TrainRow, reply_tokens: int) -> int:
        """A row's tokens, with its reply or with room for the longest that may be sampled."""
        if row.replies:
            return len(self.example(row)["input_ids"])
        return len(self.prompt(row)) + reply_tokens

    def reply(self, tokens: Sequence[int]) -> str:
        """What the model wrote. Its think tags may be special tokens, or start in the prompt."""
        written = tokens[:-1] if tokens and tokens[-1] in self.stops else tokens
        return self._open_think + self._codec.decode(written)

    def longest(self, rows: Sequence[TrainRow], reply_tokens: int) -> int:
        """The most tokens that a row needs. Refuses rows that would lose their answer."""
        context = context_of(self.architecture)
        lengths = [self.length(row, reply_tokens) for row in rows]
        length, worst = max(zip(lengths, (row.question for row in rows), strict=True))
        if length > context:
            raise InputError(
                f"{sum(n > context for n in lengths):,} of {len(rows):,} rows are too long to keep "
                f"their answer. The model takes {context:,} tokens, and the row for {worst[:60]!r} "
                f"needs {length:,}. Lower --history-rounds, --max-peers or --reply-tokens, or "
                "leave out the longest questions."
            )
        return length

    def check_reply_room(self, warm_up: Sequence[TrainRow], reply_tokens: int) -> None:
        labels = (self.example(row)["labels"] for row in warm_up)
        needed = max((len(row) - row.count(IGNORED) for row in labels), default=0)
        if needed > reply_tokens:
            raise InputError(
                f"A reply in the format takes {needed} tokens, so --reply-tokens {reply_tokens} "
                "would cut off its answer. Raise it."
            )
