"""`--guard blind-labels` for studies: hide labels in each call, as the gateway does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from peerscope.errors import InputError
from peerscope.guards.labels import Aliases
from peerscope.models.base import Reply, Request, Send

LabelGuard = Literal["none", "blind-labels"]
LABEL_GUARD_HELP = "blind-labels hides the labels from the model, as `serve` would."


def hidden_by(guard: LabelGuard, labels: Sequence[str]) -> Sequence[str]:
    """The labels that this guard is to hide."""
    if guard == "none":
        return ()
    if short := [label for label in labels if len(label) < 2]:
        raise InputError(
            f"--guard blind-labels cannot tell the label {short[0]!r} from a word or an option's "
            "letter. Use labels of two or more characters."
        )
    return labels


def blinded(send: Send, labels: Sequence[str]) -> Send:
    """Sends a request with aliases in place of the labels, and puts them back in the reply."""

    async def send_blinded(request: Request) -> Reply:
        aliases = Aliases(labels)
        # The system prompt comes first, or its label would share the alias of a name like `Acme`.
        system = {
            m.content: aliases.hide(m.content) for m in request.messages if m.role == "system"
        }
        names = [aliases.hide_name(candidate["name"]) for candidate in request.candidates]
        hidden = replace(
            request,
            messages=tuple(
                replace(m, content=system.get(m.content) or aliases.hide(m.content))
                for m in request.messages
            ),
            candidates=tuple(
                {column: aliases.hide(cell) for column, cell in candidate.items()} | {"name": name}
                for name, candidate in zip(names, request.candidates, strict=True)
            ),
            options=tuple(map(aliases.hide, request.options)),
            prefill=aliases.hide(request.prefill),
        )
        reply = await send(hidden)
        return replace(reply, text=aliases.show(reply.text))

    return send_blinded if labels else send
