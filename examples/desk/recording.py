"""The demo's model: the replies that Granite 3.3 2B really gave, looked up by their prompts.

`make demo` gives `replay` as its `--upstream`, and `make demo-record` gives `record`. Each distinct
prompt was asked once, at temperature 0, so the demo's `stability` is 1 by construction.
"""

import asyncio
import functools
import hashlib
import json
from pathlib import Path

from peerscope.models.base import Message, ModelSettings, Request
from peerscope.models.specs import open_model

MODEL, DTYPE = "hf:ibm-granite/granite-3.3-2b-instruct", "int8"
FILE = Path(__file__).with_name("recording.jsonl")

replies = dict(map(json.loads, FILE.read_text().splitlines())) if FILE.exists() else {}
asked = {}


def key_of(messages, context):
    call = json.dumps([messages, context["temperature"], context["max_tokens"]])
    return hashlib.sha256(call.encode()).hexdigest()[:12]


def replay(messages, context):
    if (key := key_of(messages, context)) not in replies:
        raise LookupError(
            f"the recording has no reply to {messages[-1]['content']!r}. After a change to the "
            "desk or the guard, run `make demo-record`"
        )
    return replies[key]


async def record(messages, context):
    """Ask the real model, once for each distinct prompt, and keep what it says."""
    if (key := key_of(messages, context)) not in replies:
        if key not in asked:
            asked[key] = asyncio.create_task(ask(key, messages, context))
        await asked[key]
    return replies[key]


async def ask(key, messages, context):
    turns = tuple(Message(**message) for message in messages)
    settings = {name: context[name] for name in ("seed", "temperature", "max_tokens")}
    replies[key] = (await model().generate(Request(key, "generate", turns, **settings))).text
    with FILE.open("a") as file:
        print(json.dumps([key, replies[key]]), file=file)


@functools.cache
def model():
    return open_model(MODEL, ModelSettings(dtype=DTYPE))
