"""The timings of gpu_check.py, beside the device's limits and plain transformers."""

import time
from functools import partial
from itertools import product
from pathlib import Path

import torch
from local_common import ask_without_stopping, writing
from plain_transformers import Plain
from transformers import StaticCache

from peerscope.models.base import Message, Request

PLACES = 256
"""The bare network's cache. Our replies are timed while they grow from half of this to all."""


def timings(folder: Path, device: str, scoring: list[Request], small: bool) -> str:
    dtype, batches = ("float32", (1, 4)) if small else ("bfloat16", (1, 40, 256))
    short, long = (32, 40) if small else (32, 152)
    # The first wave of each size records its graphs. The other two differ by their last steps.
    sizes = enumerate(product(batches, (long, short, long)))
    waves = [writing(_prompts(wave, batch), tokens) for wave, (batch, tokens) in sizes]
    (seconds, replies), *written = ask_without_stopping(folder, [scoring, *waves], dtype, device)

    plain = Plain(folder, device, dtype)
    plain.network.generation_config.eos_token_id = None
    sample = scoring[: 8 if small else 128]
    theirs = min(_seconds(partial(plain.score, sample, n), device) for n in (8, 32)) / len(sample)
    weights = sum(p.numel() for p in plain.network.model.layers.parameters())
    computed = sum(reply.usage.input_tokens - reply.usage.cached_tokens for reply in replies)
    matrix = torch.randn([256 if small else 8192] * 2, device=device, dtype=plain.network.dtype)
    rate = 2 * len(matrix) ** 3 / _seconds(lambda: matrix @ matrix, device, 20)
    lines = [
        f"scoring {len(scoring)} prompts: {2 * weights * computed / seconds / rate:.0%} of the "
        f"matrix rate of {rate / 1e12:.3g} TFLOP/s, and {theirs * len(scoring) / seconds:.2f} "
        "times plain transformers' speed"
    ]
    for place, batch in enumerate(batches):
        _, (part, _), (whole, _) = written[3 * place : 3 * place + 3]
        step, bare = (whole - part) / (long - short), _bare_step(plain.network, batch)
        theirs = _seconds(partial(plain.generate, waves[3 * place], batch), device)
        lines.append(
            f"decoding at batch {batch}: {1e3 * step:.1f} ms a step, which is {step / bare:.2f} "
            f"times the bare graph's {1e3 * bare:.1f}, and {theirs / whole:.2f} times plain "
            "transformers' speed"
        )
    return "".join(f"\n         {line}" for line in lines)


def _prompts(wave: int, count: int) -> list[Request]:
    """The test tokenizer makes about 100 tokens of each, and they part at their start."""
    texts = (f"{wave}{n:03} " + "x" * 84 for n in range(count))
    return [Request(t, "generate", (Message("user", t),), n) for n, t in enumerate(texts)]


@torch.inference_mode()
def _bare_step(network, batch: int) -> float:
    """Seconds for transformers' own step over a static cache, as one graph, with no sampling."""
    device, start = network.device, PLACES // 2
    cache = StaticCache(config=network.config, max_cache_len=PLACES)
    tokens = torch.randint(100, 500, (batch, start), device=device)
    network(tokens, past_key_values=cache, logits_to_keep=1)
    step = partial(
        network,
        tokens[:, :1].clone(),
        position_ids=torch.full((batch, 1), start, device=device),
        attention_mask=torch.ones(batch, 1, 1, PLACES, dtype=torch.bool, device=device),
        past_key_values=cache,
    )
    if device.type != "cuda":
        return _seconds(step, device.type, 50)
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    with torch.cuda.graph(graph, stream=side):
        step()
    return _seconds(graph.replay, "cuda", 50)


def _seconds(work, device: str, repeats: int = 1) -> float:
    """For one call of `work`, once it has been warmed up."""
    wait = getattr(torch, device).synchronize
    work()
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    wait()
    return (time.perf_counter() - start) / repeats
