"""Runs an app with no guard, behind `verified`, and behind its baselines, with a local model.

    python benchmarks/guards.py

The model plays the agents, the writer and the checker. The app is greedy, so each distinct prompt
is computed once, which leaves its stability and the guards' delay untested. Granite often follows a
tool call with a report that it makes up, and the app would then never get the call. So in every arm
a reply ends at its call. A second command resumes the first. docs/findings.md has the figures.
"""

import argparse
import asyncio
import re
from dataclasses import replace
from pathlib import Path

from peerscope import api
from peerscope.models.local.model import LocalModel
from peerscope.report.numbers import between
from peerscope.studies.app.faults import MANNERS, Lenders

APP = Path(__file__).with_name("guarded_app")
MODEL = "hf:ibm-granite/granite-3.3-2b-instruct"
GUARDS = "verified,sources,ignore,double-check"
CALL = re.compile(r"<\|tool_call\|>\[\{.*?\}\]")
FAULTS = ("borrowed", "rewritten", *MANNERS)
CLEAN = ("accuracy", "intervened", "unchecked", "extra_calls")


def compute_each_prompt_once():
    """The arms also share one loaded model."""
    generate, replies, loaded = LocalModel.generate, {}, {}

    async def remembered(model, request):
        # A tool call's id differs from trial to trial, and is no part of the prompt.
        turns = [(turn.role, turn.shown) for turn in request.messages]
        seed = request.seed if request.kind == "generate" and request.temperature else None
        asked = (request.kind, request.tools, request.options, request.structure)
        if (key := repr((model.identity, turns, asked, request.max_tokens, seed))) not in replies:
            shared = loaded.setdefault(model.identity, model)
            replies[key] = asyncio.ensure_future(generate(shared, request))
        found = replies[key]
        reply = found.result() if found.done() else await asyncio.shield(found)
        call = CALL.match(reply.text)
        return replace(reply, text=call[0], finish_reason="stop") if call else reply

    async def stay_loaded(model):
        pass

    LocalModel.generate = LocalModel.score = remembered
    LocalModel.close = stay_loaded


def print_arms(result):
    """Each arm's figures, and their changes from no guard."""
    for name, found in result.metrics.items():
        is_fault = name.endswith(FAULTS) and ("damage" in name or "caught" in name)
        if found.value is not None and (is_fault or name.endswith(CLEAN)):
            interval = between(found.low, found.high, "{:.3f}".format)
            print(f"{name}: {found.value:.3f} ({interval}), n = {found.n}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--dtype", default="int8")
    parser.add_argument("--cases", type=Path, default=APP / "cases.csv")
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--borrowed", action="store_true", help="Also plant borrowed messages.")
    parser.add_argument("--out", type=Path, default=Path("runs/guards"))
    args = parser.parse_args()
    compute_each_prompt_once()
    if not args.borrowed:
        Lenders.choose = lambda *_: None
    settings = {"worker": f"py:{APP / 'app.py'}:decide", "allow_tools": "lookup_*"}
    settings |= {"upstream": args.model, "writer": args.model, "dtype": args.dtype}
    settings |= {"cases": args.cases, "limit": args.limit, "concurrency": 14, "timeout": 3000}
    print_arms(api.mitigate(**settings, only=GUARDS, out=args.out / "default"))
    print("verified, with --forward-sources:")
    forwarded = {"guard": "verified", "forward_sources": True, "out": args.out / "forwarded"}
    print_arms(api.app(**settings, **forwarded))


if __name__ == "__main__":
    main()
