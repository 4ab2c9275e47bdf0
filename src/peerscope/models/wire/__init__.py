"""The wire formats of model APIs, each read and written in one file. See `Format`."""

from peerscope.models.wire.anthropic import Anthropic
from peerscope.models.wire.chat import Chat
from peerscope.models.wire.format import ApiRequest, Format, WireError
from peerscope.models.wire.gemini import Gemini
from peerscope.models.wire.responses import Responses

__all__ = ["ANTHROPIC", "CHAT", "GEMINI", "RESPONSES", "ApiRequest", "Format", "WireError"]

CHAT, RESPONSES, ANTHROPIC, GEMINI = Chat(), Responses(), Anthropic(), Gemini()
