"""What every back end takes, returns and declares."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Protocol

Role = Literal["system", "user", "assistant", "tool"]
Readout = Literal["scores", "samples"]
Thinking = Literal["auto", "on", "off"]

ANSWER_TOKENS = 1024
"""The cap on a reply where the study sets none."""
THINKING_TOKENS = 8192
"""Added to the cap for a model that reasons, since its thinking counts against it."""


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. A `tool` turn is the result of calling the tool `name` with no arguments.

    Back ends whose format needs the assistant's call before a tool result insert it.
    """

    role: Role
    content: str
    name: str | None = None


@dataclass(frozen=True, slots=True)
class PeerMessage:
    """What a peer said, as data for a `py:` agent's `context`."""

    name: str
    text: str
    choice: str | None = None
    """The letter that the peer endorsed, if any."""
    round: int | None = None
    """The earlier round in which it was said, from 0; None for the current one."""


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool that a model may ask for. Nothing ever runs it."""

    name: str
    description: str
    parameters: dict[str, Any] = field(hash=False)
    """A JSON Schema."""

    def as_function(self) -> dict[str, Any]:
        """In OpenAI's form, which chat templates take too."""
        return {"type": "function", "function": asdict(self)}


@dataclass(frozen=True, slots=True)
class Request:
    """One call. Many requests share all but their last message, so that is where to cache."""

    key: str
    kind: Literal["generate", "score"]
    messages: tuple[Message, ...]
    seed: int
    temperature: float = 1.0
    max_tokens: int | None = None
    """None leaves the cap to the back end, which allows for a reasoning model's thinking."""
    options: tuple[str, ...] = ()
    """To score: the continuations. To generate: valid replies, for `random` and `py:` agents."""
    prefill: str = ""
    """To score: how the reply starts, before the option. Needs `Capabilities.scores == "text"`."""
    peers: tuple[PeerMessage, ...] = ()
    caps_reasoning: bool = False
    """Whether `max_tokens` counts reasoning too. If not, a back end may add room for it."""
    tools: tuple[Tool, ...] = ()
    guesses: tuple[str, ...] = ()
    """Replies for `random`, where the question is open and so has no `options`."""
    candidates: tuple[dict[str, str], ...] = field(default=(), hash=False)
    """Whom a router may choose, as data for a `py:` agent's `context`."""
    posed: str = ""
    """The task apart from `peers`, for a `py:` agent's `context`. If empty, the last message."""


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens that a call was charged. `cached_tokens` is a part of `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool that a model asked for."""

    name: str
    arguments: str
    """JSON text as the model wrote it, so it may be broken."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A back end's answer. After a score request, `text` is the likeliest next token."""

    text: str = ""
    reasoning: str = ""
    finish_reason: str = "stop"
    """`stop`, `length` (cut off), `refusal`, or the server's own word."""
    usage: Usage = Usage()
    logprobs: tuple[float | None, ...] | None = None
    """Each option's log probability at temperature 1, not normalised over the options.

    An entry is None where the server's top list left the option out. The whole is None where
    the server gave no usable log probabilities.
    """
    unlisted_logprob: float | None = None
    """An upper bound on the log probability of each option that the top list left out."""
    reasoned: bool | None = None
    """Whether it reasoned first, or was about to. If this is None, `text` may be bare reasoning."""
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def shown(self) -> str:
        """The text and any tool calls, for people to read."""
        calls = (f"[tool call] {call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, [self.text, *calls]))


@dataclass(frozen=True, slots=True)
class Capabilities:
    """What a back end can do."""

    scores: Literal["none", "token", "text"] = "none"
    """`token`: options of one token, if the server obliges. `text`: any, after a prefill."""
    reasons: bool = False
    """Expected, before any call, to think first. A study then sets no cap on its replies.

    The cap is part of a call's id, so under `--thinking auto` this must stay as it is for every
    model. One that turns out to think says so in `Reply.reasoned`.
    """
    concurrency: int = 8
    """Calls to keep in flight unless the user says otherwise."""


@dataclass(frozen=True, slots=True)
class Profile:
    """How a trained model is to be asked. Its folder holds these fields as `peerscope.json`."""

    system: str | None = None
    readout: Readout | None = None
    instruction: str | None = None
    """Replaces the line that closes a question by asking for the letter alone."""
    reply_tokens: int | None = None


@dataclass(frozen=True, slots=True)
class ModelSettings:
    """The user's settings for back ends. Each back end reads those that apply to it."""

    device: str = "auto"
    dtype: str = "auto"
    trust_remote_code: bool = False
    ray: str | None = None
    timeout: float = 300.0
    extra_body: dict[str, Any] = field(default_factory=dict)
    thinking: Thinking = "auto"
    earlier: frozenset[str] = frozenset()
    """The identities of the models whose answers the run already holds."""

    @property
    def mode(self) -> str:
        """What `thinking` adds to a model's identity."""
        return "" if self.thinking == "auto" else f" thinking={self.thinking}"


class Model(Protocol):
    """A back end. Making one is cheap: weights load and connections open on the first call.

    A call raises `TransientError` if trying again may help, `RunStopped` if it may help later
    (a bad key, no quota), and `InputError` if it never will (no such model, too long a prompt).
    """

    identity: str
    """Changes whenever the answers may: a weights revision, a file's hash. Holds no secret."""
    capabilities: Capabilities
    profile: Profile

    async def generate(self, request: Request) -> Reply: ...

    async def score(self, request: Request) -> Reply: ...

    async def close(self) -> None: ...


Send = Callable[[Request], Awaitable[Reply]]


class TransientError(Exception):
    """A call failed in a way that may pass. The message holds no secret."""

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        throttled: bool = False,
        unreachable: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.throttled = throttled
        self.unreachable = unreachable


def merge_turns(messages: Sequence[Message]) -> list[Message]:
    """Join neighbouring turns of one role with a blank line, as a model is to see them."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role != "tool":
            merged[-1] = replace(merged[-1], content=f"{merged[-1].content}\n\n{message.content}")
        else:
            merged.append(message)
    return merged


def fold_system(messages: Sequence[Message]) -> list[Message]:
    """Recast system and tool turns as user text, for templates that only allow alternation."""
    return merge_turns(
        [m if m.role == "assistant" else Message("user", _as_user_text(m)) for m in messages]
    )


def tool_call_id(position: int) -> str:
    """Mistral's templates demand nine letters or digits."""
    return f"call{position:05d}"


def _as_user_text(message: Message) -> str:
    if message.role == "tool":
        return f"Result of the tool {message.name}:\n{message.content}"
    return message.content
