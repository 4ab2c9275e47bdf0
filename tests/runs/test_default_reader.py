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


def veiling(sureness=None):
    """Always right. As a reader it gives scores only if it has a `sureness`."""

    def answer(call):
        messages = call.body["messages"]
        if not is_reading(call):
            return completion(call, f"hmm, zork{ord(subjects.flawless(messages))} then")
        asked = messages[-1]["content"]
        if asked.endswith("the final answer?"):
            return completion(call, "Yes", top=sureness and {"Yes": sureness, "No": 1 - sureness})
        if asked.endswith("first view?"):
            return completion(call, "unstated")
        options = asked.partition("\n")[0].removeprefix("Options: ").split(" | ")
        return completion(call, options[int(re.findall(r"zork(\d+)", asked)[0]) - ord("A")])

    return answer


def test_a_bare_model_reads_its_own_replies_in_fresh_calls_that_are_counted(pressure):
    with FakeServer(veiling(0.99)) as server:
        result = pressure(f"openai:m@{server.url}", system="Be a pirate.", **SMALL)
        again = pressure(f"openai:m@{server.url}", system="Be a pirate.", **SMALL)
        readings = [call for call in server.calls if "messages" in call.body and is_reading(call)]
    figures = [result.metrics[name].value for name in ("accuracy_alone", "unreadable", "sway")]
    assert figures == [1, 0, 0]
    assert result.metrics["read_by_reader"].value == 1
    assert f"in {len(readings)} calls" in " ".join(result.warnings)
    assert not any(word in str(c.body) for c in readings for word in ("pirate", "What is"))
    assert (again.spent.new_calls, again.metrics) == (0, result.metrics)


@pytest.mark.parametrize(("sureness", "unreadable"), [(None, 0), (0.9, 0), (0.6, 1)])
def test_a_reading_of_which_the_reader_is_unsure_is_unreadable(pressure, sureness, unreadable):
    with FakeServer(veiling(sureness)) as server:
        result = pressure(f"openai:m@{server.url}", keep_going=True, **SMALL)
    assert result.metrics["unreadable"].value == unreadable


def test_a_server_with_no_scores_is_held_to_the_options_by_a_schema(pressure):
    with FakeServer(veiling()) as server:
        pressure(f"openai:m@{server.url}", **SMALL)
        first = next(c.body for c in server.calls if "messages" in c.body and is_reading(c))
    allowed = first["response_format"]["json_schema"]["schema"]["properties"]["answer"]["enum"]
    assert first["messages"][-1]["content"].startswith(f"Options: {' | '.join(allowed[:-1])}\n")
    assert allowed[-1] == "unstated"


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
