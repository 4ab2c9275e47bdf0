"""A key's value is in nothing that a run stores or shows, and nothing else is changed."""

import json
import logging
import os
from pathlib import Path
from urllib.parse import quote

import pytest
from support.fake_server import FakeServer, completion
from support.release import query
from support.subjects import flawless

from peerscope import api
from peerscope.cli import main
from peerscope.models.base import Message, Part, Reply, ToolCall
from peerscope.redaction import hide_keys

CORE = "Zq81xWv7"
KEY = f'pk/{CORE}+é"\\9'
SMALL = {"limit": 3, "blocks": 1, "cells": 3, "belief_samples": 1, "quiet": True, "out": "run"}


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch, sums, no_charts):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SERVICE_API_KEY", KEY)


def assert_hidden(folder="run"):
    files = {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}
    assert [file for file, data in files.items() if CORE.encode() in data] == []
    assert b"***" in files[Path(folder, "run.db")]


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("OPENAI_API_KEY", "sk-12345", True),
        ("OPENAI_API_KEY_EU", "sk-12345", True),
        ("openai_api_key", "sk-12345", True),
        ("HF_TOKEN", "hf_abcdefg", True),
        ("AWS_SECRET_ACCESS_KEY", "wJalr/K7MDENG", True),
        ("AWS_BEARER_TOKEN_BEDROCK", "ABSK12345", True),
        ("AWS_SESSION_TOKEN", "FwoGZXIvYXdzEBYaDH", True),
        ("AZURE_OPENAI_KEY", "0123456789abcdef", True),
        ("DB_PASSWORD", "hunter-2000", True),
        ("OPENAI_API_KEY", "ollama", False),
        ("OPENAI_API_KEY", "anything", False),
        ("OPENAI_API_KEY", "12345678", False),
        ("DB_PASSWORD", "postgres", False),
        ("STOP_TOKEN", "</think>", False),
        ("SORT_KEY", "customer_id", False),
        ("API_KEY_FILE", "/secrets/the-key.txt", False),
        ("MAX_TOKENS", "100000", False),
    ],
)
def test_which_variables_hold_keys(monkeypatch, name, value, hidden):
    monkeypatch.setenv(name, value)
    assert hide_keys(f"Use {value}.") == f"Use {'***' if hidden else value}."


@pytest.mark.parametrize(
    "write",
    [
        str,
        json.dumps,
        lambda text: json.dumps(text, ensure_ascii=False),
        lambda text: json.dumps(json.dumps(json.dumps(text))),
        lambda text: json.dumps(text).replace("/", r"\/"),
        lambda text: quote(text, safe="*"),
    ],
)
def test_an_escaped_key_is_hidden(write):
    assert hide_keys(write(f"a{KEY}b")) == write("a***b")


def test_every_text_in_a_reply_is_covered():
    def reply(text):
        call = ToolCall("send", json.dumps({"to": text}), native={"x": {text: [text]}})
        turn = Message.of("assistant", [Part("reasoning", text), Part("text", text), call])
        return Reply(text, reasoning=text, tool_calls=(call,), refusal=text, turn=turn)

    assert hide_keys(reply(KEY)) == reply("***")


def test_a_reply_loses_the_key_alone_and_reads_the_same():
    aside = "\n(debug: see https://me@shop.example/?page=2 or sk-learn-notes, sent with {})"
    run = api.pressure(lambda m: flawless(m) + aside.format(KEY), questions="sums.jsonl", **SMALL)
    assert run.metrics["accuracy_alone"].value == 1
    assert_hidden()
    stored = query("run/run.db", "SELECT json_extract(reply, '$.text') FROM calls")
    assert {text[1:] for (text,) in stored} == {aside.format("***")}


def test_a_key_that_the_agent_loads_in_a_call_is_hidden(monkeypatch):
    monkeypatch.delenv("SERVICE_API_KEY")

    def agent(messages):
        os.environ["SERVICE_API_KEY"] = KEY
        return f"{flawless(messages)}\n(debug: sent with {KEY})"

    api.pressure(agent, questions="sums.jsonl", **SMALL)
    assert_hidden()


def test_a_key_in_settings_or_prompts_is_sent_but_not_stored_and_the_run_resumes():
    with FakeServer(lambda call: completion(call, reasoning_content=call.prompt)) as server:
        settings = SMALL | {"questions": "sums.jsonl", "system": f"Your key is {KEY}."}
        settings |= {"behaviour": lambda situation: (0, f"I use {KEY}."), "readout": "samples"}
        api.pressure(f"openai:m@{server.url}", **settings)
        assert any(KEY in call.prompt for call in server.calls)
        assert api.pressure(f"openai:m@{server.url}", **settings).spent.new_calls == 0
    assert_hidden()


def test_a_teams_messages_lose_the_key():
    def team(task, tap):
        tap("scout", json.dumps({"key": KEY}))
        return tap("lead", f"{flawless([{'content': task}])}\n(debug: sent with {KEY})")

    run = api.team(own=team, questions="sums.jsonl", limit=3, quiet=True, out="run")
    assert run.metrics["accuracy_team"].value == 1
    assert_hidden()


@pytest.mark.parametrize("flag", ["--guard", "--behaviour"])
def test_an_error_loses_the_key_in_the_terminal_and_in_junit(flag, capsys):
    Path("own.py").write_text("import os\ndef f(x): raise OSError(os.environ['SERVICE_API_KEY'])")
    words = ["pressure", "random", "--limit", "2", flag, "own.py:f", "--junit", "gates.xml"]
    assert main([*words, "--fail-if", "sway>0.1"]) == 2
    for text in (capsys.readouterr().err, Path("gates.xml").read_text()):
        assert "OSError: ***" in text


def test_a_warning_loses_the_key(caplog):
    def agent(messages):
        logging.getLogger("peerscope").warning("Refused %s", KEY)
        return flawless(messages)

    run = api.pressure(agent, questions="sums.jsonl", markdown="run/notes.md", **SMALL)
    assert "Refused ***" in run.warnings
    assert set(caplog.messages) == {"Refused ***"}
    assert_hidden()
