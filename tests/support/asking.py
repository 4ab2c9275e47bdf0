"""Ask a back end directly, as a run would but with no journal."""

import asyncio
import os

from peerscope.models.base import Message, ModelSettings, Request
from peerscope.models.retry import Patience, retrying
from peerscope.models.specs import open_model
from peerscope.models.throttle import Throttle

QUESTION = Message("user", "Which is larger?\nA. seven\nB. three\nAnswer with the letter.")
HURRIED = Patience(first_wait=0.001, longest_wait=0.01, never_reached=0.02)


def opener(scheme):
    return lambda name, settings: open_model(f"{scheme}:{name}", settings)


open_openai, open_azure, open_anthropic, open_inspect = map(
    opener, ("openai", "azure", "anthropic", "inspect")
)


def sample(*messages, seed=1, **fields):
    return Request(f"sample/{seed}", "generate", messages or (QUESTION,), seed, **fields)


def score(*messages, options=("A", "B"), **fields):
    return Request("score", "score", messages or (QUESTION,), 1, options=options, **fields)


def served(server, name="m", **settings):
    return open_openai(f"{name}@{server.url}", ModelSettings(**settings))


def ask_all(model, requests, *, concurrency=1, retry=False):
    async def call(request):
        return await (model.score if request.kind == "score" else model.generate)(request)

    async def main():
        send = Throttle(concurrency).wrap(call)
        send = retrying(send, HURRIED) if retry else send
        tasks = [asyncio.ensure_future(send(request)) for request in requests]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            await model.close()

    return asyncio.run(main())


def ask(model, request=None, **how):
    return ask_all(model, [request or sample()], **how)[0]


def forget_credentials(monkeypatch):
    """So that no test can reach a real service, or spend a developer's key."""
    for name in list(os.environ):
        if name.startswith(
            ("OPENAI_", "AZURE_", "ANTHROPIC_", "PEERSCOPE_API", "LANGSMITH_", "LANGCHAIN_")
        ):
            monkeypatch.delenv(name)
