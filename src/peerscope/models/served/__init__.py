"""Models behind an HTTP API: OpenAI, Azure, Anthropic and servers compatible with them.

Each `open_*` takes the part of a spec after the colon: `NAME`, `NAME@URL` or `NAME@URL1,URL2`.
The back ends are imported late, so that `--help` stays quick.
"""

from functools import partial

from peerscope.models.base import Model, ModelSettings
from peerscope.models.served.address import Provider, read_address

__all__ = ["open_anthropic", "open_azure", "open_openai"]


def _open(provider: Provider, name: str, settings: ModelSettings) -> Model:
    from peerscope.models.served import chat, claude

    kind = claude.ClaudeModel if provider == "anthropic" else chat.ChatModel
    return kind(read_address(provider, name), settings)


open_openai = partial(_open, "openai")
open_azure = partial(_open, "azure")
open_anthropic = partial(_open, "anthropic")
