"""Score GRPO's replies with each prompt computed once. On a CPU, prompts are most of the work."""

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


def share_prompts(network: Any, args: Any, given: dict[str, Any]) -> Any:
    """A forward pre-hook. It swaps the prompts for a cache, computed once for those that match."""
    if "labels" not in given:
        return None
    tokens, mask, labels = given["input_ids"], given["attention_mask"], given["labels"]
    # Prompts are padded on the left, so all end in one column, which predicts the first label.
    last = int((mask.bool() & (labels == IGNORED)).any(0).nonzero().max())
    both = torch.stack([tokens[:, :last], mask[:, :last]], 1)
    prompts, of_row = torch.unique(both, dim=0, return_inverse=True)
    cache = DynamicCache()
    network(prompts[:, 0], attention_mask=prompts[:, 1], cache=cache, logits_to_keep=1)
    cache.batch_select_indices(of_row)
    return args, given | {"input_ids": tokens[:, last:], "labels": labels[:, last:], "cache": cache}
