"""The slower path: one sequence at a time, exactly as transformers runs it."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from peerscope.models.local.jobs import Branch, Job, Sampling, deliver
from peerscope.models.local.weights import Weights


def plain_logits(weights: Weights, tokens: Sequence[int], count: int) -> torch.Tensor:
    """The logits after each of the last `count` tokens."""
    network = weights.network
    trims = "logits_to_keep" in inspect.signature(network.forward).parameters
    output = network(
        input_ids=torch.tensor([tokens], device=weights.device),
        use_cache=False,
        **({"logits_to_keep": count} if trims else {}),
    )
    logits: torch.Tensor = output.logits[0, -count:]
    return logits


def run_plain(weights: Weights, job: Job) -> None:
    if isinstance(job, Sampling):
        _sample(weights, job)
        return
    seen: set[Branch] = set()
    for branch in sorted(job.branches, key=len, reverse=True):
        if branch in seen or job.over:
            continue
        logits = plain_logits(weights, [*job.stem, *branch], len(branch) + 1)
        for length in range(len(logits)):
            if branch[:length] not in seen:
                seen.add(branch[:length])
                deliver(logits, [(length, job, branch[:length])])


def _sample(weights: Weights, job: Sampling) -> None:
    """`generate` looks after the architecture's cache, while the job draws the tokens."""

    def draw(tokens: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        deliver(logits, [(0, job, ())])
        forced = torch.full_like(logits, -torch.inf)
        forced[0, job.stem[-1]] = 0.0
        return forced

    def finished(tokens: torch.Tensor, logits: torch.Tensor, **_: Any) -> torch.Tensor:
        return torch.tensor([job.over], device=tokens.device)

    tokens = torch.tensor([job.stem], device=weights.device)
    weights.network.generate(
        input_ids=tokens,
        attention_mask=torch.ones_like(tokens),
        max_new_tokens=job.final_length - len(job.stem),
        do_sample=False,
        use_cache=True,
        logits_processor=LogitsProcessorList([draw]),
        stopping_criteria=StoppingCriteriaList([finished]),
    )
