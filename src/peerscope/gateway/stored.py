"""Stands in for the provider's store of Responses, which never saw a replayed or edited reply."""

from peerscope.gateway.calls import OWN_ID, ApiCall
from peerscope.models.values import Json, without

UNSEEN_FIELDS = ("background", "conversation")
"""With these, replies and turns would not pass through the gateway."""


class ResponseStore:
    """The items that led up to each reply of a trial, and the reply's own."""

    def __init__(self) -> None:
        self._conversations: dict[str | None, tuple[str | None, list[Json]]] = {}
        self._items: dict[str, Json] = {}

    def add(self, call: ApiCall, reply: Json) -> None:
        """Keep an expanded call and its reply."""
        items = [*call.body["input"], *reply["output"]]
        self._conversations[reply.get("id", "")] = call.body.get("previous_response_id"), items
        self._items |= {item["id"]: item for item in reply["output"] if "id" in item}

    def expanded(self, call: ApiCall) -> ApiCall:
        """The call with the items that it refers to. What is not known here stays a reference."""
        given, previous = call.body.get("input") or [], call.body.get("previous_response_id")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        previous, earlier = self._conversations.get(previous, (previous, []))
        items = [*earlier, *(self._referred(item) for item in items)]
        # A provider refuses an item's id if it did not make it.
        items = [without(i, "id") if str(i.get("id")).startswith(OWN_ID) else i for i in items]
        body = without(call.body | {"previous_response_id": previous})
        return call.with_body(body | {"input": items})

    def _referred(self, item: Json) -> Json:
        is_reference = item.get("type") == "item_reference" or without(item).keys() == {"id"}
        return self._items.get(item["id"], item) if is_reference else item
