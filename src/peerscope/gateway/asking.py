"""A guard's second asking: how it is worded, and how a trial knows it from the request alone."""

from collections.abc import Sequence

from peerscope.models.base import Message, Reply
from peerscope.models.wire import ApiRequest

_OPENING = "Your last reply was not passed on, since it could not be verified."
RESTATE = "Give it again in the same form, with only what your sources show and what follows."
LOOK_UP = "You have no tool result yet. Reply with only the tool call that looks the facts up."


def asked_again(turns: Sequence[Message], reply: Reply, demand: str) -> list[Message]:
    """The turns of a request, then its reply, and then a turn that asks for a better one."""
    return [*_answered(turns, reply), Message("user", f"{_OPENING} {demand}")]


def is_second_asking(request: ApiRequest) -> bool:
    return any(m.role == "user" and m.content.startswith(_OPENING) for m in request.messages[-1:])


def asks_again(request: ApiRequest, first: ApiRequest, reply: Reply) -> bool:
    """Whether `request` is the second asking of `first`, which was given `reply`."""
    if not is_second_asking(request):
        return False
    # Some formats join neighbouring turns.
    turns = request.messages[:-1], _answered(first.messages, reply)
    return len({"".join(turn.content for turn in each) for each in turns}) == 1


def _answered(turns: Sequence[Message], reply: Reply) -> list[Message]:
    """Every API demands a result for each tool call, and some demand its signed reasoning too."""
    said = reply.message if reply.tool_calls else Message("assistant", reply.text)
    return [*turns, said, *(Message("tool", "Not run.", c.name, c.id) for c in reply.tool_calls)]
