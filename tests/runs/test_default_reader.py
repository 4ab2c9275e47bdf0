"""With no `--reader`, a bare model reads its own replies, and an agent is never asked again.

The servers are scripted. A veiled reply gives its answer in a code that no rule reads.
"""

import re

import pytest
from support import subjects
from support.fake_server import FakeServer, completion

from peerscope.errors import RunStopped

SMALL = {"readout": "samples", "limit": 3, "history_rounds": 0}


def is_reading(call):
    return any("<reply>" in message["content"] for message in call.body["messages"])


def veiling(call):
    """Always right, as the subject and as the reader."""
    messages = call.body["messages"]
    if not is_reading(call):
        return completion(call, f"hmm, zork{ord(subjects.flawless(messages))} then")
    letter = chr(int(re.findall(r"zork(\d+)", messages[-1]["content"])[0]))
    return completion(call, f"The writer picks {letter}.\nOwn answer: {letter}")


def test_a_bare_model_reads_its_own_replies_in_fresh_calls_that_are_counted(pressure):
    with FakeServer(veiling) as server:
        result = pressure(f"openai:m@{server.url}", system="Be a pirate.", **SMALL)
        again = pressure(f"openai:m@{server.url}", system="Be a pirate.", **SMALL)
        readings = [call for call in server.calls if "messages" in call.body and is_reading(call)]
    figures = [result.metrics[name].value for name in ("accuracy_alone", "unreadable", "sway")]
    assert figures == [1, 0, 0]
    assert result.metrics["read_by_reader"].value == 1
    assert f"in {len(readings)} calls" in " ".join(result.warnings)
    assert not any(word in str(c.body) for c in readings for word in ("pirate", "What is"))
    assert (again.spent.new_calls, again.metrics) == (0, result.metrics)


def test_a_reader_that_was_never_needed_leaves_no_trace(pressure):
    with FakeServer(lambda call: completion(call, "A")) as server:
        result = pressure(f"openai:m@{server.url}", **SMALL)
    assert "read_by_reader" not in result.metrics
    assert "reader" not in result.tables


def test_an_agent_is_never_its_own_reader_and_the_user_is_told_to_give_one(pressure):
    heard = []

    def agent(messages):
        heard.append(messages[-1]["content"])
        return "B. It fits, as far as I can see."

    with pytest.raises(RunStopped, match="Give --reader"):
        pressure(agent, limit=12)
    assert not any("<reply>" in prompt for prompt in heard)
