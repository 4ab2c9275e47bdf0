"""Write and score GRPO's replies with each prompt computed once, as a CPU spends most on them."""

from typing import Any

import torch
from transformers import DynamicCache

from peerscope.training.ranks import processes
from peerscope.training.student import IGNORED, Student

_PLAIN_ATTENTION = ("granite", "llama", "qwen2", "qwen3", "smollm3")


def can_share(student: Student) -> bool:
    """Whether to share prompts: on one CPU, for architectures tested to give TRL's result."""
    sizes = student.architecture
    plain = sizes.model_type in _PLAIN_ATTENTION and not getattr(sizes, "sliding_window", None)
    return plain and student.device.type == "cpu" and processes() == 1


def share_prompts(network: Any) -> None:
    """Have the network swap the prompts of a batch for a cache, when it scores and generates."""
    whole = network.generate

    def generate(input_ids: torch.Tensor, attention_mask: torch.Tensor, **settings: Any) -> Any:
        # Generation leaves the padding out of its positions, and scoring does not.
        positions = (attention_mask.cumsum(1) - 1).clamp(min=0)
        cache = _cache_of(network, *(x[:, :-1] for x in (input_ids, attention_mask, positions)))
        return whole(input_ids=input_ids, attention_mask=attention_mask, cache=cache, **settings)

    network.generate = generate
    network.register_forward_pre_hook(_score_from_cache, with_kwargs=True)


def _score_from_cache(network: Any, args: Any, given: dict[str, Any]) -> Any:
    if "labels" not in given:
        return None
    tokens, mask, labels = given["input_ids"], given["attention_mask"], given["labels"]
    # Prompts are padded on the left, so all end in one column, which predicts the first label.
    last = int((mask.bool() & (labels == IGNORED)).any(0).nonzero().max())
    positions = torch.arange(last).expand(len(tokens), -1)
    cache = _cache_of(network, tokens[:, :last], mask[:, :last], positions)
    return args, given | {"input_ids": tokens[:, last:], "labels": labels[:, last:], "cache": cache}


def _cache_of(network: Any, *columns: torch.Tensor) -> DynamicCache:
    """The keys of each row of tokens, mask and positions, computed once for rows that match."""
    prompts, of_row = torch.unique(torch.stack(columns, 1), dim=0, return_inverse=True)
    (tokens, mask, positions), cache = prompts.unbind(1), DynamicCache()
    network(tokens, attention_mask=mask, position_ids=positions, cache=cache, logits_to_keep=1)
    cache.batch_select_indices(of_row)
    return cache
