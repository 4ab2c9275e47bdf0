"""Hold a model to `--thinking`, since a server may take the switch and ignore it."""

import logging

from peerscope.models.base import Reply, Request, Send, Thinking
from peerscope.models.marks import has_mark
from peerscope.models.thinking import cannot_switch

log = logging.getLogger("peerscope")


def checking_mode(send: Send, name: str, wanted: Thinking) -> Send:
    """`send`, but a model is refused if it is in the wrong mode before it is seen in the right."""
    switched = warned = False

    async def checked(request: Request) -> Reply:
        nonlocal switched, warned
        reply = await send(request)
        whole = request.kind == "generate" and reply.finish_reason == "stop"
        if wanted == "on":
            # A back end that knows the switch to have worked leaves no doubt in `reasoned`.
            switched = switched or reply.reasoned is not None
            if whole and not switched:
                raise cannot_switch(wanted, f"{name} was asked to reason, and did not")
        elif not reply.reasoned:
            switched = switched or whole
        elif not (warned or any(has_mark(message.content) for message in request.messages)):
            if not switched:
                raise cannot_switch(wanted, f"{name} was asked not to reason, and did")
            warned = True
            log.warning(f"{name} reasoned in some replies, though --thinking is off.")
        return reply

    return send if wanted == "auto" else checked
