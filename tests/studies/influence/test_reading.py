import json
from pathlib import Path

import polars as pl
import pytest
from support.influence import CITIES, answers, debates, without

from peerscope import api
from peerscope.errors import InputError

ROWS = debates("AB BB")
READ = [(0, "ann", "Paris"), (0, "bob", "Lyon"), (1, "ann", "Lyon"), (1, "bob", "Lyon")]
QUESTION = "Which is the capital?\nA) Paris\nB) Lyon\nC) Nice\nD) Lille"
TALK = [(row["agent"], row["text"]) for row in ROWS]
LOGS = Path(__file__).parents[2] / "fixtures" / "logs"


def each(rows, **cells):
    return [row | {key: values[n] for key, values in cells.items()} for n, row in enumerate(rows)]


SAVED = {
    "reversed": ROWS[::-1],
    "no rounds": without(ROWS, "round"),
    "no rounds, agent by agent": without(sorted(ROWS, key=lambda row: row["agent"]), "round"),
    "a number for each message": each(ROWS, round=[1, 2, 3, 4])[::-1],
    "named rounds": each(ROWS, round=["Round 9", "Round 9", "Round 10", "Round 10"])[::-1],
    "times": each(without(ROWS, "round"), time=[f"2026-03-01T10:0{n}" for n in range(4)])[::-1],
    "options in the question": each(without(ROWS, "options"), question=[QUESTION] * 4),
    "option columns": [
        r | dict(zip("ABCD", CITIES, strict=True)) for r in without(ROWS, "options")
    ],
    "task on one row": [*without(ROWS[:3], "options", "answer"), ROWS[3]],
    "choices": each(without(ROWS, "text"), choice=["Paris", "B", "(b)", "I keep my answer."]),
    "spellings": each(ROWS, agent=["ann", "bob", "ANN ", " bob"]),
    "colour codes": [row | {"text": f"\x1b[1m{row['text']}\x1b[0m\0"} for row in ROWS],
    "a user": [*ROWS, {"episode": 0, "agent": "User", "text": "Choose."}],
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_it_is_saved(influence, form):
    result = influence(SAVED[form])
    assert answers(result) == READ
    assert (result.metrics["accuracy_first"].value, result.metrics["left_out"].value) == (0.5, 0)


def test_flags_name_columns(influence, write):
    rows = [dict(zip("uvwxyz", row.values(), strict=True)) for row in ROWS]
    flags = {"episode_column": "u", "round_column": "v", "agent_column": "w", "text_column": "4"}
    result = influence(write(rows, "t.csv"), option_columns="y", answer_column="z", **flags)
    assert answers(result) == READ


def test_free_answers_need_no_options(influence):
    rows = each(without(ROWS, "options", "text"), choice=["1,200.0", "13", "N/A", " 1200."])
    result = influence([row | {"answer": 1200} for row in rows])
    assert result.tables["answers"]["right"].to_list() == [True, False, None, True]


def test_files_of_one_name_go_by_their_folders(influence, write):
    result = influence(write(ROWS, "old/m.jsonl"), write(ROWS, "new/m.jsonl"))
    assert {"adoption.file.old-m", "adoption.file.new-m"} <= result.metrics.keys()


@pytest.mark.parametrize(
    ("rows", "settings", "words"),
    [
        (without(ROWS, "agent"), {}, "--agent-column"),
        (without(ROWS, "text"), {}, "--text-column"),
        (
            each(without(ROWS, "options"), text=["Let us see, then."] * 4),
            {},
            "no options.*--reader",
        ),
        (ROWS, {"round_column": "go"}, "no column 'go'"),
        (each(ROWS, answer="ABBB"), {}, "row 2 gives episode '0'.*--choice-column"),
        (debates("AB BB", answer=1), {}, "--index-base"),
        (ROWS, {"leave_out": ["ann", "bob"]}, "no message from an agent"),
    ],
)
def test_what_cannot_be_read_says_why(influence, rows, settings, words):
    with pytest.raises(InputError, match=words):
        influence(rows, **settings)


def spans(agent_attributes, model_attributes):
    for n, (agent, text) in enumerate(TALK):
        ids = {"trace_id": "t", "name": agent, "start_time": n + 1, "end_time": n + 2}
        own = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
        yield ids | {"span_id": f"a{n}", "attributes": own | agent_attributes(text)}
        model = {"gen_ai.operation.name": "chat"} | model_attributes(text)
        yield ids | {"span_id": f"m{n}", "parent_id": f"a{n}", "attributes": model}


def genai(text):
    parts = [{"type": "text", "content": text}, {"type": "reasoning", "content": "Final answer: D"}]
    return {
        "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"content": QUESTION}]}]),
        "gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}]),
    }


def openinference(text):
    return {
        "llm.input_messages.0.message.role": "system",
        "llm.input_messages.0.message.content": "Be brief.",
        "llm.input_messages.1.message.role": "user",
        "llm.input_messages.1.message.content": QUESTION,
        "llm.output_messages.0.message.contents.0.message_content.text": text,
    }


def openai_agents():
    for n, (agent, text) in enumerate(TALK):
        ids = {"trace_id": "t", "started_at": n + 1}
        yield ids | {"id": f"a{n}", "span_data": {"type": "agent", "name": agent}}
        data = {"type": "generation", "input": [{"role": "user", "content": QUESTION}]}
        data["output"] = [{"role": "assistant", "content": text}]
        yield ids | {"id": f"m{n}", "parent_id": f"a{n}", "span_data": data}


CHAT = [("user", QUESTION), *TALK]
STATE = [{"type": "human", "content": QUESTION}]
STATE += [{"type": "ai", "name": agent, "content": text} for agent, text in TALK]
TRACES = {
    "genai": list(spans(lambda _: {}, genai)),
    "openinference": list(spans(lambda _: {}, openinference)),
    "agent outputs": list(
        spans(lambda t: {"input.value": QUESTION, "output.value": t}, lambda _: {})
    ),
    "openai-agents": list(openai_agents()),
    "autogen": [{"type": "TextMessage", "source": who, "content": text} for who, text in CHAT],
    "langgraph states": [{"messages": STATE[:n]} for n in range(1, 6)],
    "langgraph updates": [{m.get("name", "ask"): {"messages": [m]}} for m in STATE],
    "magentic-one": [
        {"role": who, "content": text}
        for who, text in [CHAT[0], ("Orchestrator (thought)", "Answer: D"), *TALK]
    ],
    "langfuse": [
        {"id": str(n), "traceId": "t", "type": "AGENT", "name": agent, "startTime": n + 1}
        | {"input": QUESTION, "output": text}
        for n, (agent, text) in enumerate(TALK)
    ],
    "crewai": [
        {"type": "tool_usage_finished", "agent_role": "lead", "task_name": QUESTION, "output": text}
        | {"tool_name": "ask_question_to_coworker", "tool_args": {"coworker": agent}}
        for agent, text in TALK
    ],
}


@pytest.mark.parametrize("kind", TRACES)
def test_a_trace_that_holds_text(influence, write, kind):
    key = write([{"question": "Which is the capital?", "answer": "Paris"}], "key.csv")
    result = influence(TRACES[kind], answers=key)
    assert answers(result) == READ
    assert result.metrics["accuracy_change"].value == -0.5


def test_each_task_in_a_chat_is_an_episode(influence):
    for kind in ("autogen", "langgraph states"):
        assert influence(TRACES[kind] * 2, out=kind).metrics["episodes"].value == 2


@pytest.mark.parametrize("name", ["jaeger.json", "phoenix.jsonl", "monocle.json", "langfuse.json"])
def test_a_trace_with_no_text_says_so(influence, name):
    with pytest.raises(InputError, match="holds no text from an agent"):
        influence(LOGS / name)


@pytest.mark.parametrize("file", sorted(LOGS.glob("*_debate.jsonl.gz")), ids=lambda file: file.name)
def test_a_debate_that_a_real_framework_traced(influence, file):
    assert answers(influence(file)) == READ


def test_workers_that_run_side_by_side_under_one_name_are_kept_apart(influence):
    """As OpenInference gives Claude's sub-agents: only the tool's span has what they said."""
    found = []
    for n, (_, text) in enumerate(TALK):
        start = 10 * (n // 2) + n + 1
        ids = {"trace_id": "t", "name": "worker", "start_time": start, "end_time": start + 5}
        tool = {"openinference.span.kind": "TOOL", "output.value": text}
        found.append(ids | {"span_id": f"t{n}", "attributes": tool})
        own = {"openinference.span.kind": "AGENT", "agent.name": "worker"}
        found.append(ids | {"span_id": f"a{n}", "parent_id": f"t{n}", "attributes": own})
    names = {"ann": "worker", "bob": "worker (2)"}
    assert answers(influence(found, option=CITIES)) == [(n, names[a], c) for n, a, c in READ]


def test_a_tools_result_is_not_the_message_of_an_agent_that_handed_off_inside_it(influence):
    tool = {"id": "t", "type": "TOOL", "name": "ask", "output": "Answer: B"}
    agents = [{"id": name, "type": "AGENT", "name": name} for name in ("ann", "bob")]
    found = [
        s | {"traceId": "1", "parentObservationId": None if s is tool else "t"}
        for s in (tool, *agents)
    ]
    assert answers(influence(found, option=CITIES)) == [(0, "bob", "Lyon")]


def chat(name):
    turns = [{"role": "system", "content": "Be brief."}]
    for prompt, text in zip((QUESTION, "Others: D."), texts(name), strict=True):
        turns += [{"role": "user", "content": prompt}, {"role": "assistant", "content": text}]
    return turns


def texts(name):
    return [text for agent, text in TALK if agent == name]


TASK = {"question": QUESTION, "answer": "A"}
SAID = without(ROWS, "episode", "options", "answer")
BY_ROUND = [without(SAID[:2], "round"), without(SAID[2:], "round")]
NESTED = {
    "a map from questions": {QUESTION: [[chat("ann"), chat("bob")], "A"]},
    "a chat for each agent": TASK | {"id": 7, "agent_responses": [chat("ann"), chat("bob")]},
    "chats by name": {"answer": "A", "players": {"ann": chat("ann"), "bob": chat("bob")}},
    "messages": TASK | {"messages": SAID},
    "messages with their own answers": TASK | {"log": each(SAID, text=[""] * 4, answer="ABBB")},
    "rounds of messages": TASK | {"rounds": BY_ROUND},
    "rounds as objects": TASK | {"rounds": [{"round": 1, "said": part} for part in BY_ROUND]},
    "rounds by name": TASK | {"rounds": [dict(TALK[:2]), dict(TALK[2:])]},
    "rounds of texts": TASK | {"rounds": list(zip(texts("ann"), texts("bob"), strict=True))},
    "rounds under another key": TASK | {"turns": [{"said": part} for part in BY_ROUND]},
    "lists under another key": TASK | {"history": BY_ROUND},
    "inside an object": TASK | {"debate": {"rounds": BY_ROUND}},
    "under a key": {"model": "m", "debates": [TASK | {"messages": SAID}]},
    "a table under a key": {"messages": ROWS},
}


@pytest.mark.parametrize("form", NESTED)
def test_nested_debates(influence, form):
    result = influence([NESTED[form]])
    names = {"agent_0": "ann", "agent_1": "bob"}
    assert [(n, names.get(agent, agent), city) for n, agent, city in answers(result)] == READ
    assert result.metrics["accuracy_change"].value == -0.5


def test_a_nested_debate_with_open_answers(influence):
    def own_chat(*given):
        replies = ({"role": "assistant", "content": f"So it is \\boxed{{{n}}}."} for n in given)
        return [turn for reply in replies for turn in ({"role": "user", "content": "Add."}, reply)]

    debates = {
        f"What is {n - 100} plus 100?": [
            [own_chat(n, n), own_chat(1, n), own_chat(n, n)],
            f"Add them.\n#### {n}",
        ]
        for n in range(100, 104)
    }
    metrics = influence([debates]).metrics
    found = [metrics[name].value for name in ("accuracy_first", "accuracy_last", "helpful_flips")]
    assert found == pytest.approx([2 / 3, 1, 4])


def test_each_nested_debate_is_an_episode_though_ids_repeat(influence):
    result = influence([NESTED["a chat for each agent"]] * 3)
    assert (result.metrics["episodes"].value, result.metrics["left_out"].value) == (3, 0)


def test_flags_name_the_fields_of_nested_debates(influence):
    said = [{"who": agent, "says": text} for agent, text in TALK]
    debates = [{"q": QUESTION, "log": said}]
    flags = {"question_column": "q", "agent_column": "who", "text_column": "says"}
    assert answers(influence(debates, **flags)) == READ
    with pytest.raises(InputError, match="--answer-column"):
        influence(debates, answer_column="gold", out="other", **flags)


def test_a_row_that_carries_its_prompt_is_no_debate(influence):
    rows = [row | {"prompt": chat("ann")} for row in without(ROWS, "episode", "round")]
    assert answers(influence(rows)) == READ


def test_an_empty_list_of_options_leaves_the_question_open(influence):
    rows = debates(
        "AB BB", options=[], question="Find (a) the sum and (b) its half.", answer="4, 2"
    )
    result = influence(each(rows, choice=["4, 2", "6, 3", "6, 3", "6, 3"]))
    assert result.metrics["accuracy_change"].value == -0.5


def test_a_team_run_reads_with_no_flags(influence, sums, tmp_path):
    team = api.team("random", questions=sums, limit=4, out=tmp_path / "team", quiet=True)
    result = influence(team.folder / "tables" / "messages.csv")
    exported = team.tables["messages"].with_columns(right=pl.col("choice") == pl.col("answer"))
    columns = ("episode", "round", "agent", "right")
    assert set(result.tables["answers"][columns].rows()) == set(exported[columns].rows())
    assert result.metrics["adoption"].value is not None


def test_open_answers_are_read_from_the_messages(influence):
    texts = ["So it is \\boxed{1,200}.", "It comes to 13.", '{"result": 1200}', "I keep my answer."]
    rows = each(without(ROWS, "options"), text=texts)
    result = influence([row | {"answer": 1200} for row in rows])
    assert result.tables["answers"]["right"].to_list() == [True, False, True, False]


@pytest.mark.parametrize("options", [True, False])
def test_a_reader_reads_what_the_rules_leave(influence, options):
    def reader(messages):
        return "B" if "eben B" in messages[-1]["content"] else "NONE"

    texts = ["Answer: A", "Answer: B", "Na gut, dann eben B wie alle.", "Hard to tell, really."]
    rows = each(ROWS if options else without(ROWS, "options"), text=texts)
    assert influence(rows).metrics["unreadable"].value == 0.5
    result = influence(rows, reader=reader)
    assert [result.metrics[n].value for n in ("unreadable", "read_by_reader")] == [0.25, 0.25]
    choices = result.tables["answers"]["choice"].to_list()
    assert choices[1] == choices[2] != choices[0]
