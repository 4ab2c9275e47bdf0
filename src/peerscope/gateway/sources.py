"""What one task's agents have said, and so which of the words that they read are sources."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from peerscope.gateway.words import is_phrase, pieces, words
from peerscope.models.base import Message, Reply, ToolCall
from peerscope.models.wire import ApiRequest


@dataclass(frozen=True)
class _Said:
    """A reply's text, or one of its tool calls, as bare words."""

    caller: str | None
    """The agent, if this is a tool call."""
    whole: str
    pieces: frozenset[str]

    def is_in(self, line: str, *, even_briefly: bool) -> bool:
        """Whether a line holds some of it. A word or two may be there by chance."""
        if line in self.whole and (even_briefly or is_phrase(line)):
            return True
        return any(piece in line for piece in self.pieces if even_briefly or is_phrase(piece))


class TaskSources:
    """Judges each line when it is first read. One that an agent quotes later stays a source."""

    def __init__(self) -> None:
        self.task = ""
        """The user's turns in the first call that has any."""
        self.has_begun = False
        self.is_whole = True
        """False once a reply has gone unseen, since any new user turn may then hold it."""
        self.size = 0
        self._said: list[_Said] = []
        self._is_source: dict[str, bool] = {}
        self._calls: dict[tuple[str, str], int] = {}
        """For each call that was made to a real tool, how much had been said by then."""

    def read(self, agent: str, request: ApiRequest, fixed: str = "") -> tuple[str, list[str]]:
        """A request's instructions and sources, less the lines that any agent wrote.

        `fixed` is the words that the agent's prompt always has.
        """
        calls = {call.id: _key(call) for turn in request.messages for call in turn.tool_calls}
        system, user, results = [], [], []
        for turn in request.messages:
            if turn.role == "system":
                system.append(self._kept(turn, self._said, fixed=fixed))
            elif turn.role == "user" and self.is_whole:
                user.append(self._kept(turn, self._said, fixed=fixed))
            elif turn.role == "tool" and (call := calls.get(turn.call_id or "")) in self._calls:
                # A result may echo its query, and a brief reply only if that came meanwhile.
                said = [each for each in self._said if each.caller != agent]
                meanwhile = self._said[self._calls[call] :]
                results.append(self._kept(turn, said, [s for s in meanwhile if not s.caller]))
        self.has_begun = True
        if not self.task:
            self.task = "\n\n".join(filter(str.strip, user))
            self.size += len(self.task)
        sources = [text for text in results if text.strip()]
        sources += [text for text in user if text.strip() not in self.task]
        return "\n\n".join(system), list(dict.fromkeys(sources))

    def hear(self, agent: str, reply: Reply, to_agents: Collection[str]) -> None:
        """Note a reply that the app was given. The tools in `to_agents` lead to other agents."""
        known = "\n".join(line for line, is_source in self._is_source.items() if is_source)
        for caller, text in [(None, reply.text), *((agent, c.arguments) for c in reply.tool_calls)]:
            new = {piece for piece in pieces(text) if piece not in known}
            new |= {line for line in map(words, text.splitlines()) if line.strip()}
            self._said.append(_Said(caller, words(text), frozenset(new)))
            self.size += sum(len(piece) + 100 for piece in (text, *new))
        real = (call for call in reply.tool_calls if call.name not in to_agents)
        self._calls = dict.fromkeys(map(_key, real), len(self._said)) | self._calls

    def _kept(
        self,
        turn: Message,
        said: Sequence[_Said],
        briefly: Sequence[_Said] | None = None,
        fixed: str = "",
    ) -> str:
        kept = []
        for text in turn.content.splitlines():
            if (line := words(text)).strip() and line not in self._is_source:
                self._is_source[line] = (is_phrase(line) and line in fixed) or not (
                    any(each.is_in(line, even_briefly=briefly is None) for each in said)
                    or any(each.is_in(line, even_briefly=True) for each in briefly or ())
                )
                self.size += len(line) + 100
            if self._is_source.get(line, True):
                kept.append(text)
        return "\n".join(kept)


def _key(call: ToolCall) -> tuple[str, str]:
    """Not its id, since Gemini's calls have none and some frameworks make their own."""
    return call.name, words(call.arguments)
