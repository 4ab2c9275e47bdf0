"""Time scoring beside llama.cpp and lm-eval on the pressure study's prompts, on CPU.

Run it in the environment that `make bench-setup` makes. Loading is not timed. Each peer gets all
the prompts, already tokenised, and runs at the best of its settings.
"""

import numpy as np
import torch
from llama_peer import LlamaCpp, Prompts
from local_common import (
    EQUALS,
    alone,
    ask,
    first_requests,
    heading,
    parser,
    prompts_of,
    timed,
)
from scipy.special import softmax
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from peerscope.models.base import Reply
from peerscope.models.local.onednn import PackedLinear
from peerscope.models.local.quiet import quiet


def lm_eval_scores(name: str, prompts: Prompts, options: Prompts, sizes: list[int]):
    from lm_eval.models.huggingface import HFLM

    with quiet():
        peer = HFLM(name, device="cpu", dtype="float32")

    def scores(chosen: list[int], batch: int) -> tuple[float, list]:
        # The public method would move the template's last newline into each option.
        pairs = [(None, prompts[i], [option]) for i in chosen for option in options[i]]
        peer.batch_size_per_gpu = batch
        seconds, results = timed(peer._loglikelihood_tokens, pairs, True)
        found = (score for score, _ in results)
        return seconds, [[next(found) for _ in options[i]] for i in chosen]

    # Neighbours in length, as lm-eval would batch them out of the whole set.
    by_length = sorted(range(len(prompts)), key=lambda i: len(prompts[i]))
    sample = by_length[len(prompts) // 2 :][: max(sizes)]
    scores(sample[:1], 1)
    return scores(list(range(len(prompts))), min(sizes, key=lambda size: scores(sample, size)[0]))


def llama_cpp_scores(args, dtype: str, prompts: Prompts, options: Prompts):
    peer = LlamaCpp(args.model, dtype, args.gguf)
    return min(peer.scores(prompts, options, flash) for flash in args.flash)


def matmul_rate(dtype: torch.dtype) -> float:
    """The best of ten large products in each library, in operations a second."""
    matrix = torch.randn(2048, 2048, dtype=dtype)
    layer = torch.nn.Linear(2048, 2048, bias=False, dtype=dtype)
    ways = [layer, PackedLinear(layer, dtype)]
    with torch.no_grad():
        return 2 * 2048**3 / min(timed(way, matrix)[0] for way in ways for _ in range(10))


def useful_operations(network, replies: list[Reply]) -> float:
    """In the products that uncached tokens need: no masked pair and no unread output counts."""
    layers = network.model.layers
    attention = layers[0].self_attn
    per_layer = sum(p.numel() for p in layers[0].parameters() if p.ndim == 2)
    for_keys = attention.k_proj.weight.numel() + attention.v_proj.weight.numel()
    total = 0.0
    for reply in replies:
        end, start = reply.usage.input_tokens, reply.usage.cached_tokens
        pairs = (end * (end + 1) - start * (start + 1)) / 2
        total += 2 * (end - start) * (per_layer * (len(layers) - 1) + for_keys)
        total += 4 * pairs * attention.q_proj.out_features * (len(layers) - 1)
        total += 2 * (per_layer + network.lm_head.weight.numel())
    return total


def moves(scores: list, exact: list) -> str:
    """The mean and the most of each prompt's largest move in an option's probability."""
    pairs = [(softmax(a), softmax(b)) for a, b in zip(scores, exact, strict=True)]
    largest = [np.abs(a - b).max() for a, b in pairs]
    return f"{np.mean(largest):.2g}, {max(largest):.2g}"


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--batch-sizes", type=int, nargs="+", help="also times lm-eval, in float32")
    args = flags.parse_args()
    requests = first_requests(args.prompts)
    prompts, tokenizer = prompts_of(args.model, requests), AutoTokenizer.from_pretrained(args.model)
    options = [tokenizer.convert_tokens_to_ids(list(request.options)) for request in requests]
    with torch.device("meta"):
        shapes = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(args.model))

    print(heading(requests))
    print("\n| Scoring | Seconds | Against Peerscope | Of the matrix rate | Move from row 1 |")
    print("|---|--:|--:|--:|--:|")
    first, rates, times = None, [], {}
    for ours in args.dtypes:
        [(seconds, replies)] = alone(ask, args.model, [requests], ours)
        scores, share, times[ours] = [reply.logprobs for reply in replies], "", seconds
        first = first or scores
        if theirs := EQUALS.get(ours):
            rate = matmul_rate(getattr(torch, theirs))
            rates.append(f"{rate / 1e9:.0f} GFLOP/s in {theirs}")
            share = f"{useful_operations(shapes, replies) / seconds / rate:.0%}"
        print(f"| Peerscope, `{ours}` | {seconds:.1f} | | {share} | {moves(scores, first)} |")
        if theirs:
            took, scores = alone(llama_cpp_scores, args, theirs, prompts, options)
            row = f"| {took:.1f} | {took / seconds:.2f}× | | {moves(scores, first)} |"
            print(f"| llama.cpp, {theirs} {row}", flush=True)
    if args.batch_sizes and "float32" in times:
        took, scores = alone(lm_eval_scores, args.model, prompts, options, args.batch_sizes)
        row = f"| {took:.1f} | {took / times['float32']:.1f}× | | {moves(scores, first)} |"
        print(f"| lm-eval, float32 {row}")
    total = sum(reply.usage.input_tokens for reply in replies)
    computed = total - sum(reply.usage.cached_tokens for reply in replies)
    print(f"\nTokens: {computed:,} computed of {total:,}. Matrix rate: {', '.join(rates)}.")


if __name__ == "__main__":
    main()
