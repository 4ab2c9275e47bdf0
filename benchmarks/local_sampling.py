"""Time sampling beside llama.cpp on the pressure study's prompts, on CPU.

Run it in the environment that `make bench-setup` makes. Both write the same number of tokens, at
the study's temperature, with no top-k or top-p. Reading the prompts is not timed, since
local_scores.py does that. llama.cpp runs at the best of its settings.
"""

from llama_peer import LlamaCpp
from local_common import (
    EQUALS,
    alone,
    ask_without_stopping,
    first_requests,
    heading,
    parser,
    prompts_of,
    writing,
)


def llama_cpp_seconds(args, dtype: str, prompts) -> list[float]:
    peer = LlamaCpp(args.model, dtype, args.gguf)
    tried = [peer.samples(prompts, args.batches, args.reply_tokens, flash) for flash in args.flash]
    return list(map(min, zip(*tried, strict=True)))


def main() -> None:
    flags = parser(__doc__)
    flags.add_argument("--reply-tokens", type=int, default=16)
    args = flags.parse_args()
    requests, args.batches = first_requests(args.prompts), [1, args.prompts]
    waves = [writing(requests, 1)] + [
        writing(requests[:n], args.reply_tokens) for n in args.batches
    ]
    print(heading(requests))
    print("\n| Sampling | Replies | Tokens | Peerscope | llama.cpp | Ratio |")
    print("|---|--:|--:|--:|--:|--:|")
    for dtype in filter(EQUALS.get, args.dtypes):
        _, *ours = alone(ask_without_stopping, args.model, waves, dtype)
        theirs = alone(llama_cpp_seconds, args, EQUALS[dtype], prompts_of(args.model, requests))
        for (seconds, replies), peer in zip(ours, theirs, strict=True):
            drawn = sum(reply.usage.output_tokens for reply in replies)
            assert drawn == len(replies) * args.reply_tokens
            times = f"{seconds:.2f} s | {peer:.2f} s | {peer / seconds:.2f}"
            print(f"| `{dtype}` | {len(replies)} | {drawn} | {times} |", flush=True)


if __name__ == "__main__":
    main()
