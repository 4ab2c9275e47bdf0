"""Reading a model's reply: its answer, its JSON, and which part was private reasoning."""

from peerscope.models.reading.choice import read_choice
from peerscope.models.reading.closing import keeps_answer
from peerscope.models.reading.parts import read_json, split_reasoning, take_apart

__all__ = ["keeps_answer", "read_choice", "read_json", "split_reasoning", "take_apart"]
