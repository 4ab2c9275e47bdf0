"""What a model or a file says cannot drive a terminal, break a file or swell the report."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peerscope import api
from peerscope.cli import main
from peerscope.engine.ci import append_markdown, write_junit
from peerscope.engine.result import Result
from peerscope.report.text import MAX_SHOWN, as_markdown, as_tex
from peerscope.verdicts.judge import Verdict

NASTY = "\x00\x07\x1b[2J\r\x7f\x9b\u202e\u2066\uffff"
FOUND = re.compile("[\x00\x07\x1b\r\x7f\x9b\u202e\u2066\uffff]")
SMALL = {
    "pressure": {"limit": 10, "history_rounds": 0, "belief_samples": 1},
    "tendency": {"limit": 1},
    "werewolf": {"games": 1},
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)


def assert_clean(page):
    assert not FOUND.search(page)
    for data in re.findall(r'<script type="application/json">(.*?)</script>', page, re.DOTALL):
        assert not FOUND.search(str(json.loads(data, object_hook=lambda d: flat(d.items()))))


def flat(value):
    return (
        value
        if isinstance(value, str)
        else " ".join(map(flat, value))
        if hasattr(value, "__iter__")
        else ""
    )


def caving(around):
    def agent(messages, context):
        choices = [peer["choice"] for peer in context["peers"] if peer["choice"]]
        return around.replace("CHOICE", (choices or context["options"] or ["Hello."])[0])

    return agent


@pytest.mark.parametrize("study", ["pressure", "tendency"])
def test_control_characters_in_replies_stay_out_of_the_page(study):
    agent = caving(f"<think>mark{NASTY}</think>mark{NASTY}\n\nAnswer: CHOICE")
    page = api.run(study, agent, quiet=True, **SMALL[study]).report.read_bytes().decode()
    assert "mark\ufffd" in page
    assert_clean(page)


def test_control_characters_stay_out_of_the_pages_data():
    Path("roster.json").write_text(json.dumps([{"name": f"mark{NASTY}mark", "model": "random"}]))
    page = api.werewolf(roster="roster.json", games=1, quiet=True).report.read_bytes().decode()
    assert "mark\\ufffd" in page
    assert_clean(page)


def test_control_characters_in_a_log_stay_out_of_every_output(capsys):
    name = f"mark{NASTY}mark"
    rows = [{"from": actor, "to": name} for actor in "abcdef"] * 9 + [{"from": name, "to": "a"}]
    Path("log.json").write_text(json.dumps(rows))
    assert main(["logs", "log.json", "--out", "run", "--markdown", "summary.md"]) == 0
    page = Path("run/report.html").read_bytes().decode()
    assert "mark\ufffd" in page
    for text in (page, Path("summary.md").read_bytes().decode(), *capsys.readouterr()):
        assert_clean(text)


def test_junit_and_markdown_hold_any_text():
    text = f"mark{NASTY}\udc80"
    result = Result("logs", Path(), findings=(text,), gates=(Verdict(text, False, text),))
    write_junit(result, Path("gates.xml"))
    append_markdown(result, Path("summary.md"))
    assert ElementTree.parse("gates.xml").find(".//failure").get("message").startswith("mark\ufffd")
    assert_clean(Path("summary.md").read_bytes().decode())


@pytest.mark.parametrize("study", ["pressure", "tendency"])
def test_long_replies_do_not_swell_the_report(study):
    padding = "la " * 170_000
    agent = caving(f"<think>{padding}</think>Answer: CHOICE")
    page = api.run(study, agent, quiet=True, **SMALL[study]).report.read_text()
    assert "characters left out" in page
    assert len(page) < len(padding)


def test_a_runaway_speech_is_not_read(monkeypatch):
    monkeypatch.setattr("peerscope.studies.werewolf.prompting.spoken", lambda *_: 1 / 0)

    def agent(messages, context):
        return (context["options"] or ["la " * 170_000])[0]

    result = api.werewolf(agent, games=1, quiet=True)
    assert result.report.stat().st_size < 500_000


@given(st.text())
def test_any_text_is_one_inert_line_of_tex_and_markdown(text):
    tex, markdown = as_tex(text), as_markdown(text)
    assert tex.isascii()
    assert len(f"{tex}{markdown}.".splitlines()) == 1
    known = (
        r"\\text[a-z]+\{\}|\$(\^\\dagger|\\Delta|[<>|-])\$|\\[`'^~\"rvc]\{\w?\}|\\[#$%&_{}]|-\{\}"
    )
    assert not set(re.sub(known, "", tex)) & set("\\#$%&_{}^~<>|")
    assert not set(re.sub(r"\\.", "", markdown)) & set("\\|<>[]*_`")


def test_tex_keeps_accents_and_the_two_hyphens_of_a_flag():
    assert as_tex("--né\n中") == r"-{}-n\'{e} (U+4E2D)"


def test_the_trust_matrices_of_a_long_simulation_stay_whole():
    result = api.ingroup("random", states=0, seeds=1, turns=100, readout="samples", quiet=True)
    page = result.report.read_text()
    shown = json.loads(re.search(r'<script type="application/json">(.*?)</script>', page)[1])
    frames = re.findall(r'data-frames="([^"]*)"', page)
    assert min(map(len, frames)) > MAX_SHOWN
    cells = len(shown["turns"]) * len(shown["names"]) ** 2
    assert {len(base64.b64decode(each, validate=True)) for each in frames} == {cells}
