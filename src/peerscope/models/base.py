"""What every back end takes, returns and declares."""

import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Protocol, TypeGuard

Role = Literal["system", "user", "assistant", "tool"]
Readout = Literal["scores", "samples"]
Thinking = Literal["auto", "on", "off"]

ANSWER_TOKENS = 1024
"""The cap on a reply where the study sets none."""
THINKING_TOKENS = 8192
"""Added to the cap for a model that reasons, since its thinking counts against it."""

Native = dict[str, dict[str, Any]]
"""Fields that only one wire format has, such as a signature, under that format's name."""


@dataclass(frozen=True, slots=True)
class Part:
    """A piece of a message. One of a kind that is not known here lies whole in `native`."""

    kind: Literal["text", "refusal", "reasoning", "image", "file", "other"]
    text: str = ""
    """The words, or the URL of an image or a file, which may be a `data:` URL."""
    native: Native = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A tool that a model asked for."""

    name: str
    arguments: str
    """JSON text as the model wrote it, so it may be broken."""
    id: str = ""
    native: Native = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. `content` is its text, and `Message.of` makes one that holds more than text.

    A `tool` turn is the result of the call `call_id` to the tool `name`. Without a `call_id`,
    back ends put a call with no arguments before it.
    """

    role: Role
    content: str
    name: str | None = None
    call_id: str | None = None
    parts: tuple[Part | ToolCall, ...] = ()
    """All that it holds, in order, unless that is one plain text. Read it through `whole`."""
    native: Native = field(default_factory=dict, hash=False)

    @classmethod
    def of(cls, role: Role, parts: Iterable[Part | ToolCall], **fields: Any) -> "Message":
        parts = tuple(part for part in parts if part != Part("text"))
        text = _text_of(role, parts)
        return cls(role, text, parts=() if parts == (Part("text", text),) else parts, **fields)

    @property
    def whole(self) -> tuple[Part | ToolCall, ...]:
        """Its parts. If `content` was replaced, the new text stands where the old one began."""
        if self.content == _text_of(self.role, self.parts):
            return self.parts
        first = next((i for i, part in enumerate(self.parts) if _spoken(part)), 0)
        rest = [part for part in self.parts if not _spoken(part)]
        text = [Part("text", self.content)] if self.content else []
        return (*rest[:first], *text, *rest[first:])

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(part for part in self.parts if isinstance(part, ToolCall))

    @property
    def shown(self) -> str:
        """The text and any tool calls, for people to read."""
        calls = (f"[tool call] {call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, [self.content, *calls]))


def _spoken(part: Part | ToolCall) -> TypeGuard[Part]:
    return isinstance(part, Part) and part.kind in ("text", "refusal")


def _text_of(role: Role, parts: Iterable[Part | ToolCall]) -> str:
    # A model's text may be cut in mid-sentence, at a citation. A person's parts are paragraphs.
    return ("" if role == "assistant" else "\n\n").join(p.text for p in parts if _spoken(p))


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
    task_text: str = ""
    """The task apart from `peers`, for a `py:` agent's `context`. If empty, the last message."""
    structure: dict[str, Any] | tuple[str, ...] | None = field(default=None, hash=False)
    """A JSON Schema that the reply's text is to fit, or the only texts that it may be.

    A back end that cannot hold its model to this ignores it, so the prompt must ask for it too.
    """


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens that a call was charged. Those of a prompt cache are parts of `input_tokens`."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, name) + getattr(other, name) for name in self.__match_args__))


@dataclass(frozen=True, slots=True)
class Reply:
    """A back end's answer. After a score request, `text` is the likeliest next token."""

    text: str = ""
    reasoning: str = ""
    finish_reason: str = "stop"
    """`stop`, `length` (cut off), `refusal`, `tool_calls`, or the server's own word."""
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
    refusal: str = ""
    """What it wrote, if it refused or was filtered. That may be half an answer, so none is read."""
    turn: Message | None = None
    """The turn as the provider sent it, with its signatures. Read it through `message`."""

    @classmethod
    def of(
        cls, turn: Message, finish_reason: str, usage: Usage, *, reasoned: bool = False
    ) -> "Reply":
        """From a provider's turn. `reasoned` says that its usage shows hidden reasoning."""
        thoughts = [p.text for p in turn.parts if isinstance(p, Part) and p.kind == "reasoning"]
        refused = any(isinstance(p, Part) and p.kind == "refusal" for p in turn.parts)
        return cls(
            text=turn.content,
            reasoning="\n\n".join(filter(None, thoughts)),
            finish_reason="refusal" if refused else finish_reason,
            usage=usage,
            reasoned=reasoned or bool(thoughts) or None,
            tool_calls=turn.tool_calls,
            turn=turn,
        )

    @property
    def message(self) -> Message:
        """As a turn of a conversation. An edited one loses its reasoning, which is signed."""
        turn, text = self.turn, self.text or self.refusal
        if turn and (turn.content.strip(), turn.tool_calls) == (text.strip(), self.tool_calls):
            return turn
        thoughts = [Part("reasoning", self.reasoning)] if self.reasoning and not turn else []
        return Message.of("assistant", [*thoughts, Part("text", text), *self.tool_calls])

    @property
    def shown(self) -> str:
        return self.message.shown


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
    entails: bool = False
    """Whether it is an entailment classifier, which only scores a premise and a hypothesis."""


@dataclass(frozen=True, slots=True)
class Profile:
    """How a trained model is to be asked. Its folder holds these fields as `peerscope.json`."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012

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

    def reasons(self, by_default: bool) -> bool:
        """Whether a model is expected to reason, given whether it does when left alone."""
        return by_default if self.thinking == "auto" else self.thinking == "on"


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


@dataclass(eq=False)
class TransientError(Exception):
    """A call failed in a way that may pass. The message holds no secret."""

    message: str
    retry_after: float | None = None
    throttled: bool = False
    unreachable: bool = False

    def __str__(self) -> str:
        return self.message


def merge_turns(messages: Sequence[Message]) -> list[Message]:
    """Join neighbouring plain turns of one role with a blank line, as a model is to see them."""
    merged: list[Message] = []
    for message in messages:
        last = merged[-1] if merged else None
        if last and last.role == message.role != "tool" and not (last.parts or message.parts):
            merged[-1] = replace(last, content=f"{last.content}\n\n{message.content}")
        else:
            merged.append(message)
    return merged


def fold_system(messages: Sequence[Message]) -> list[Message]:
    """Recast system and tool turns as user text, for templates that only allow alternation."""
    return merge_turns([_as_text(message) for message in messages])


def with_calls(messages: Sequence[Message]) -> list[Message]:
    """The messages, with a call put before each tool result that answers none."""
    turns: list[Message] = []
    for position, message in enumerate(messages):
        if message.role == "tool" and message.call_id is None:
            # The APIs allow only these characters, and Mistral's templates only such an id.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", message.name or "tool")[:64]
            call = ToolCall(name, "{}", f"call{position:05d}")
            turns.append(Message.of("assistant", [call]))
            message = replace(message, name=name, call_id=call.id)
        turns.append(message)
    return turns


def _as_text(message: Message) -> Message:
    if message.role == "tool":
        return Message("user", f"Result of the tool {message.name}:\n{message.content}")
    return Message("assistant" if message.role == "assistant" else "user", message.shown)
