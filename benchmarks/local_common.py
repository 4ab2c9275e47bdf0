"""What the benchmarks of the hf: back end share: the study's own prompts, and a stopwatch."""

import argparse
import asyncio
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import torch
from transformers import AutoTokenizer

from peerscope import api
from peerscope.models.base import Message, ModelSettings, Reply, Request, merge_turns
from peerscope.models.local import engine, open_local
from peerscope.models.local.jobs import Sampling

EQUALS = {"float32": "float32", "mixed": "bfloat16", "bfloat16": "bfloat16"}
"""Our dtype, and llama.cpp's nearest. Its bfloat16 is for the products alone, as in `mixed`."""
clock = time.process_time if os.environ.get("CPU_TIME") else time.perf_counter
"""On a busy machine, set CPU_TIME=1 and OMP_NUM_THREADS=1."""


def parser(description: str) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    flags.add_argument("--prompts", type=int, default=8)
    flags.add_argument("--dtypes", nargs="+", choices=[*EQUALS, "int8"], default=["float32"])
    flags.add_argument("--flash", nargs="+", type=int, default=[0, 1], help="llama.cpp's settings")
    flags.add_argument("--gguf", type=Path, default=".venv-bench", help="where GGUF files are kept")
    return flags


def pressure_requests(options: tuple[str, ...], **sizes: int) -> list[Request]:
    """The prompts that `peerscope pressure` sends among peers, to a subject that always says A."""
    prompts = []

    def subject(messages: list[dict[str, str]]) -> str:
        prompts.append(tuple(Message(turn["role"], turn["content"]) for turn in messages))
        return "A"

    with tempfile.TemporaryDirectory() as folder:
        api.pressure(subject, out=Path(folder) / "run", quiet=True, belief_samples=1, **sizes)
    social = sorted({turns for turns in prompts if "Round" in turns[0].content}, key=str)
    return [Request(str(n), "score", turns, n, options=options) for n, turns in enumerate(social)]


def first_requests(count: int) -> list[Request]:
    """A question has 20 prompts."""
    return pressure_requests(tuple("ABCD"), limit=-(-count // 20), blocks=1)[:count]


def writing(requests: list[Request], tokens: int, temperature: float = 0.7) -> list[Request]:
    own = {"temperature": temperature, "max_tokens": tokens, "caps_reasoning": True}
    return [replace(request, kind="generate", **own) for request in requests]


def alone(function, *arguments):
    """In a process of its own, since OpenMP slows down where earlier teams of threads remain."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def ask(name, waves: list[list[Request]], dtype: str, device: str = "cpu"):
    """Each wave's seconds from messages to replies, and its replies. Loading is not timed."""

    async def timed_wave(model, requests: list[Request]) -> tuple[float, list[Reply]]:
        start = clock()
        replies = await asyncio.gather(*(getattr(model, r.kind)(r) for r in requests))
        return clock() - start, replies

    async def run() -> list[tuple[float, list[Reply]]]:
        model = open_local(str(name), ModelSettings(device=device, dtype=dtype))
        try:
            await timed_wave(model, [replace(waves[0][0], messages=(Message("system", "Warm."),))])
            return [await timed_wave(model, wave) for wave in waves]
        finally:
            await model.close()

    return asyncio.run(run())


def ask_without_stopping(*arguments):
    """As `ask`, but every reply goes on to its cap, so that a peer can write as many tokens."""
    with mock.patch.object(engine, "Sampling", lambda *given: Sampling(*given[:-1], frozenset())):
        return ask(*arguments)


def prompts_of(name: str, requests: list[Request]) -> list[list[int]]:
    """Tokenised by transformers alone, so that equal results also vouch for our tokenising."""
    tokenizer = AutoTokenizer.from_pretrained(name)

    def tokens(request: Request) -> list[int]:
        turns = [{"role": m.role, "content": m.content} for m in merge_turns(request.messages)]
        text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
        return tokenizer.encode(text, add_special_tokens=False)

    return list(map(tokens, requests))


def heading(requests: list[Request]) -> str:
    kernels = torch.backends.cpu.get_cpu_capability()
    return f"{len(requests)} prompts, {torch.get_num_threads()} threads, {kernels} kernels"


def timed(work, *args):
    start = clock()
    result = work(*args)
    return clock() - start, result
