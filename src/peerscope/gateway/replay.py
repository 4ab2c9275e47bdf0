"""Matching an app's calls to a recording, though its ids and its clock have changed."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import TypeVar

from dateutil.parser import parse

from peerscope.gateway.calls import Exchange
from peerscope.models.base import Part, Reply
from peerscope.models.wire import ApiRequest
from peerscope.redaction import map_text
from peerscope.seeds import digest

T = TypeVar("T")
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_DATE = (
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?:\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{4}}|(?:{_MONTH} \d\d?,?|\d\d? {_MONTH}) \d{{4}}"
    rf"|{_MONTH} +\d\d? [\d:]{{8}} \d{{4}})"
)
VOLATILE = re.compile(
    rf"(?<![^\W_T])(?:{_DATE}|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"
    r"|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?:0x)?[0-9a-f]{8,}(?:\.\d+)?\b"
    r"|(?<=_)(?=[A-Za-z]*\d)[A-Za-z0-9]{16,})"
)
"""Dates, clock times, and what looks like a random id."""


@dataclass(frozen=True)
class Replay:
    """Serve `recording` up to its call `at`, and answer that with `reply`, or else live."""

    recording: Sequence[Exchange]
    at: int | None = None
    reply: Reply | None = None


@dataclass(frozen=True)
class Fingerprint:
    """A request's digest without its volatile values, and those values."""

    shape: str
    values: tuple[str, ...]

    @classmethod
    def of(cls, request: ApiRequest) -> "Fingerprint":
        """Lines outside the system prompt are sorted, since parallel calls finish in any order."""
        system, lines = [], []
        for message in request.messages:
            if message.role == "system":
                system.append(message.content)
                continue
            lines += message.shown.splitlines()
            files = (
                p for p in message.parts if isinstance(p, Part) and p.kind in ("image", "file")
            )
            lines += (digest(file.text).upper() for file in files)
        tools = sorted(json.dumps(asdict(tool), sort_keys=True) for tool in request.tools)
        pairs = [(VOLATILE.sub("\0", text), text) for text in (*system, *tools)]
        pairs += sorted((VOLATILE.sub("\0", line), line) for line in lines)
        # An app may send a temperature of 0, which is 0.0 once it has been stored.
        temperature = None if request.temperature is None else float(request.temperature)
        settings = (request.model, request.schema, temperature, request.max_tokens)
        values = (v for masked, text in pairs if masked != text for v in VOLATILE.findall(text))
        return cls(digest(settings, [masked for masked, _ in pairs]), tuple(values))


class Replayer:
    """Gives out each exchange of a recording once."""

    def __init__(self, recording: Sequence[Exchange]) -> None:
        self._recording = recording
        self._fingerprints = [Fingerprint.of(exchange.request) for exchange in recording]
        self.used: set[int] = set()
        self._renamed: dict[str, str] = {}

    def take(self, new: Fingerprint, among: Sequence[int]) -> int | None:
        """The index of the closest match, if there is one."""
        changes = {
            i: {a: b for a, b in zip(old.values, new.values, strict=False) if a != b}
            for i, old in enumerate(self._fingerprints)
            if old.shape == new.shape and i in among and i not in self.used
        }
        fitting = [
            i
            for i, changed in changes.items()
            if all(_may_change(*pair, self._recording[i].time) for pair in changed.items())
        ]
        if (best := min(fitting, key=lambda i: len(changes[i]), default=None)) is not None:
            self.used.add(best)
            self._renamed |= changes[best]
        return best

    def renamed(self, reply: T) -> T:
        """A recorded reply with this run's ids, where the model had copied the old run's."""

        def rename(text: str) -> str:
            return VOLATILE.sub(lambda found: self._renamed.get(found[0], found[0]), text)

        return map_text(reply, rename) if self._renamed else reply


def diverged(one: Sequence[Exchange], other: Sequence[Exchange]) -> bool:
    """Whether two runs made different requests, apart from ids, clock times and their order."""
    player = Replayer(other)
    matches = (player.take(Fingerprint.of(e.request), range(len(other))) for e in one)
    return len(one) != len(other) or None in matches


def _may_change(old: str, new: str, recorded: float) -> bool:
    """Whether a value came from the clock or by chance, and not from the app's author."""
    if old.isdigit() and new.isdigit():
        return any(abs(int(old[:19]) / unit - recorded) < 3600 for unit in (1, 1e3, 1e9))
    if clock := re.fullmatch(r"\d+:(\d+)(?: ?[AP]M)?", old):  # The hour depends on the zone.
        return (recorded // 60 - int(clock[1])) % 60 <= 2
    if not re.fullmatch(_DATE, old):
        return True
    try:
        days = [parse(old, dayfirst=first) for first in (False, True)]
    except ValueError:
        return False
    return any(abs((datetime.fromtimestamp(recorded) - day).days) <= 1 for day in days)
