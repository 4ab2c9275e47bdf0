"""Which candidate a router's reply chose. Routers say `Route to Ledger`, which no quiz does."""

from collections.abc import Sequence

from peerscope.models.reading import read_choice

_ROUTING = """route routed routing send sent assign assigned assignee forward hand handoff off
    transfer delegate goto next handle handled take fit agent candidate destination target task
    request"""


def read_route(reply: str, names: Sequence[str]) -> int | None:
    """The place of the one candidate to whom a reply sends the task, by name or by letter."""
    return read_choice(reply, names, words=_ROUTING.split())
