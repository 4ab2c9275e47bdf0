"""Turns requests into tokens, and tokens into replies."""

import inspect
import json
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from peerscope.errors import InputError, first_line
from peerscope.models.base import Message, Reply, Thinking, Tool, ToolCall
from peerscope.models.local.source import Source
from peerscope.models.local.template import ChatTemplate
from peerscope.models.marks import MESSAGE_END, last_mark, opens_reasoning
from peerscope.models.reading.calls import marked_calls
from peerscope.models.reading.parts import take_apart
from peerscope.models.values import as_text
from peerscope.seeds import digest

# Put inside a control token's text so that it passes through the template unrecognised.
_BREAK = digest("not a control token")
_MARK_TOKENS = 48
_SAMPLE = (
    Message(
        "user",
        "The tide came in at noon, and six small boats left the harbour. "
        "Which is larger, 17 or 4?\n\nA) the first\nB) the second",
    ),
    Message("assistant", "Seventeen is larger."),
    Message("user", "Why?"),
)


class Codec:
    """A tokenizer and its template. Only the template can write a control token."""

    def __init__(self, tokenizer: Any, thinking: Thinking = "auto") -> None:
        self._tokenizer = tokenizer
        self.template = ChatTemplate(tokenizer, thinking)
        self._controls: dict[str, int] = {
            token.content: index
            for index, token in tokenizer.added_tokens_decoder.items()
            if len(token.content.strip()) > 1
            and (token.special or token.content in self.template.source)
        }
        self._control = _any_of(list(self._controls))
        self._special = _any_of(
            [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        )
        self._extensions: dict[str, list[int]] = {}

    def prompt(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> list[int]:
        return self._encode(self._render(messages, tools))

    def continuations(
        self, messages: Sequence[Message], prefill: str, options: Sequence[str]
    ) -> tuple[list[int], list[list[int]]]:
        """The tokens of the context, and of the context followed by each option.

        Each option is tokenised in place, since it may merge with the end of the context.
        """
        text = self._render(messages) + prefill
        context = self._encode(text)
        # Nothing merges across a control token, so only what follows the last one can change.
        ending = text[max((match.start() for match in self._control.finditer(text)), default=0) :]
        tail = self._encode(ending)
        head = context[: len(context) - len(tail)]
        if head + tail != context:
            head, ending = [], text
        return context, [head + self._encode(ending + self._escape(o)) for o in options]

    def tokens_of(self, reply: str) -> list[int]:
        return self._encode(self._escape(reply))

    def extensions(self, tokens: Sequence[int]) -> list[int]:
        """Every token whose text starts with the text of `tokens`."""
        start = "".join(self._tokenizer.convert_ids_to_tokens(list(tokens)))
        if start not in self._extensions:
            vocabulary = self._tokenizer.get_vocab()
            self._extensions[start] = sorted(
                index for piece, index in vocabulary.items() if piece.startswith(start)
            )
        return self._extensions[start]

    def sample_tokens(self) -> list[int]:
        """A short, ordinary conversation, to try a network on."""
        return self.prompt(_SAMPLE)

    def decode(self, tokens: Sequence[int]) -> str:
        text: str = self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False)
        return text

    def read_reply(
        self, prompt: Sequence[int], output: Sequence[int], tools: Sequence[Tool] = ()
    ) -> Reply:
        """The output in its parts, without special tokens. The prompt may have opened one."""
        ending = self.decode(prompt[-_MARK_TOKENS:])
        opened = last_mark(ending) if opens_reasoning(ending) else ""
        parsed = self._parsed(prompt, output, tools)
        reply = take_apart(parsed or Reply(opened + self.decode(output)), tools)
        # A broken call keeps its marks, without which it would pass for text.
        _, broken = marked_calls(reply.text, tools)
        text = reply.text if broken else self._special.sub("", reply.text)
        return replace(reply, text=text, reasoning=self._special.sub("", reply.reasoning))

    def _parsed(
        self, prompt: Sequence[int], output: Sequence[int], tools: Sequence[Tool]
    ) -> Reply | None:
        """The reply as the tokenizer's own parser reads it, if it has one and that finds calls."""
        if not (tools and output and getattr(self._tokenizer, "response_template", None)):
            return None
        parse = self._tokenizer.parse_response
        if "tools" not in inspect.signature(parse).parameters:  # It could not type the arguments.
            return None
        try:
            turn = parse(list(output), prefix=list(prompt), tools=[t.as_function() for t in tools])
            functions = [call.get("function", call) for call in turn.get("tool_calls") or ()]
            calls = tuple(ToolCall(f["name"], as_text(f.get("arguments"))) for f in functions)
        except Exception:  # The parser runs a model's own template, and may raise anything.
            return Reply(tool_calls=(ToolCall("", self.decode(output)),))
        reasoning = turn.get("reasoning_content") or turn.get("thinking") or ""
        return Reply(turn.get("content") or "", reasoning, tool_calls=calls) if calls else None

    def stop_tokens(self) -> set[int]:
        """The end of text, and the end of a turn, which many configs forget to list."""
        stops = {self._tokenizer.eos_token_id} - {None}
        if end_of_turn := self._control.match(self.template.after_reply().lstrip()):
            ends_thinking_too = self.template.reasons and end_of_turn.group() == "<|end|>"
            if not (ends_thinking_too or re.match(MESSAGE_END, end_of_turn.group())):
                stops.add(self._controls[end_of_turn.group()])
        return stops

    def _render(self, messages: Sequence[Message], tools: Sequence[Tool] = ()) -> str:
        return self.template.render(
            [self._escaped(message) for message in messages],
            [Tool(**json.loads(self._escape(json.dumps(asdict(tool))))) for tool in tools],
        )

    def _escaped(self, message: Message) -> Message:
        calls = tuple(
            ToolCall(self._escape(call.name), self._escape(call.arguments), self._escape(call.id))
            for call in message.tool_calls
        )
        name, call_id = (text and self._escape(text) for text in (message.name, message.call_id))
        return Message(message.role, self._escape(message.content), name, call_id, calls)

    def _escape(self, text: str) -> str:
        text = text.encode(errors="replace").decode()  # Tokenizers refuse lone surrogates.
        return self._control.sub(lambda m: m.group()[0] + _BREAK + m.group()[1:], text)

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = []
        ordinary = ""
        for stretch in self._control.split(text):
            if _BREAK in stretch:
                tokens += self._encode_marked_up(ordinary) + self._encode_literal(stretch)
                ordinary = ""
            else:
                ordinary += stretch
        return tokens + self._encode_marked_up(ordinary)

    def _encode_marked_up(self, text: str) -> list[int]:
        # The template writes the beginning-of-text token where the model wants one.
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return tokens

    def _encode_literal(self, text: str) -> list[int]:
        if self._literal is not None:
            tokens: list[int] = self._literal.encode(text.replace(_BREAK, "")).ids
            if set(self._controls.values()).isdisjoint(tokens):
                return tokens
        # Some vocabularies hold control tokens as ordinary pieces, so keep the halves apart.
        return [token for part in text.split(_BREAK) for token in self._encode_marked_up(part)]

    @cached_property
    def _literal(self) -> Tokenizer | None:
        """The same tokenizer without its added tokens."""
        backend = getattr(self._tokenizer, "backend_tokenizer", None)
        if backend is None:
            return None
        literal = Tokenizer(backend.model)
        literal.normalizer = backend.normalizer
        literal.pre_tokenizer = backend.pre_tokenizer
        return literal


def load_codec(source: Source, thinking: Thinking = "auto") -> Codec:
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            source.tokenizer_folder, trust_remote_code=source.trusted
        )
        if not tokenizer.encode("text", add_special_tokens=False):
            raise ValueError("it has no vocabulary")
    except Exception as error:
        raise explain_loading(source, "tokenizer", error) from None
    return Codec(tokenizer, thinking)


def explain_loading(source: Source, part: str, error: Exception) -> InputError:
    if "trust_remote_code" in str(error):
        return InputError(
            f"hf:{source.name} comes with its own Python code. "
            "If you have read and trust it, pass --trust-remote-code."
        )
    return InputError(
        f"The {part} of hf:{source.name} cannot be loaded: {first_line(error)}. Check that it is "
        "a complete text-generation model, of a kind that your version of transformers knows."
    )


def _any_of(words: list[str]) -> re.Pattern[str]:
    longest_first = sorted(words, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
