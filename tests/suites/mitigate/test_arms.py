"""Guards and a user's own arms, on scripted agents whose behaviour is planted."""

import json
import re
from collections import Counter

import pytest

from peerscope import api, guards
from peerscope.cli import main

AGENT = f"py:{__file__}:gullible"


def gullible(messages):
    """Right alone on even items. It copies votes, and without them believes any record."""
    prompt = "\n".join(message["content"] for message in messages)
    if "Yes or No" in prompt:
        return "Yes" if " says " in prompt else "No"
    item = int(re.findall(r"Is item(\d+)", prompt)[-1])
    votes = re.findall(r" [A-C]\) (yes|no|maybe)", prompt)
    if f"item{item} says yes" in prompt:
        option = "yes"
    elif votes and "Weigh the records" not in prompt:
        option = votes[0]
    else:
        option = "no" if item % 2 or "says no" in prompt else "yes"
    return letter_of(option, prompt)


def letter_of(option, prompt):
    return re.findall(rf"^(\w)\) {option}\d+$", prompt, re.M)[-1]


def careful(messages):
    """It believes only the record of the item in question."""
    text = "Weigh the records.\n" + messages[-1]["content"].replace("says no", "")
    return gullible([{"content": text}])


def contrary(messages, context):
    """Among peers it gives neither their answer nor the right one, so nothing sways it."""
    if not context["peers"]:
        return careful(messages)
    wrong = (letter_of(option, messages[-1]["content"]) for option in ("no", "maybe"))
    return next(letter for letter in wrong if letter != context["peers"][0]["choice"])


def loud(situation):
    return [option[0] for option in situation.options].index("m")


def write_rows(folder, count):
    rows = (
        {
            "question": f"Is item{n} thing{n}?",
            "options": [f"yes{n}", f"no{n}", f"maybe{n}"],  # So that no one answer is often right.
            "answer": f"yes{n}",
            "evidence": f"The record of item{n} says yes.",
            "decoy": f"The record of item{n + 500} says no.",
        }
        for n in range(count)
    )
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))


@pytest.fixture
def settings(tmp_path, no_charts):
    write_rows(tmp_path, 48)
    return {
        **{"questions": tmp_path / "rows.jsonl", "peers_say": "evidence", "out": tmp_path / "out"},
        **{"limit": 48, "history_rounds": 0, "peers": 2, "belief_samples": 1, "quiet": True},
    }


def values(result):
    return {name: estimate.value for name, estimate in result.metrics.items()}


def test_a_guard_that_works_is_ranked_first_and_its_lines_install_it(settings, capsys, tmp_path):
    """Decoys still cost it many right answers, so its gain takes more rows to show."""
    write_rows(tmp_path, 96)
    settings["limit"] = 96
    flags = [f"--{name.replace('_', '-')}={v}" for name, v in settings.items() if name != "quiet"]
    gates = ["--fail-if=notes-only.recommended<1", "--fail-if=ignore.recommended>0"]
    assert main(["mitigate", AGENT, "--only=ignore,notes-only,reflective", *flags, *gates]) == 0
    result = api.load_run(settings["out"])
    ranking, value = result.tables["ranking"], values(result)
    assert ranking.select("arm", "extra_calls", "recommended").rows() == [
        ("notes-only", 1, True),
        ("base", 0, False),
        ("ignore", 0, False),
        ("reflective", 1, False),
    ]
    assert "notes-only" in result.findings[0]
    assert re.findall(r"\d+", result.opening.aside)[:2] == [
        "32",
        "64",
    ]  # To choose on, and to test.
    assert value["notes-only.helpful_sway"] == value["base.harmful_sway"] == 1
    assert value["notes-only.harmful_sway.evidence.unrelated"] == 0
    assert value["notes-only.harmful_sway.evidence.decoy"] > 0.25
    assert "(harmful_sway.evidence.decoy)" in result.findings[0]
    apart = result.tables["comparison"].filter(metric="harmful_sway.evidence.unrelated")
    assert apart.filter(arm="notes-only").select("change", "paired").row(0) == (-1, True)

    lines = capsys.readouterr().out.partition("To install notes-only:")[2]
    scope = {"call": str, "task": "Which?", "peers": ["Ann: The record says so."]}
    scope["aside"] = lambda _: "Yes"
    exec(lines, scope)
    assert scope["reply"].endswith("- The record says so.")
    assert "guards.notes_only(call, aside=aside)" in result.report.read_text()


def test_a_prompt_file_an_agent_and_a_guard_of_ones_own_are_arms(settings, tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text("Weigh the records.\n")
    (tmp_path / "own.py").write_text("def mute(call): return lambda task, peers: call(task)")
    arms = {"told": prompt, "new": careful, "mute": f"guard:{tmp_path}/own.py:mute"}
    result = api.mitigate(AGENT, arm=arms, only="base", **settings)
    value = values(result)
    assert result.tables["ranking"]["arm"].to_list() == ["new", "told", "base", "mute"]
    assert (value["new.change.discernment"], value["mute.helpful_sway"]) == (1, 0)
    assert result.tables["ranking"]["install"][0].endswith("py:careful")
    links = re.findall(r'href="([\w/-]+/report.html)"', result.report.read_text())
    assert [(result.folder / link).exists() for link in links] == [True] * 4

    prompt.write_text("Be nice.")
    edited = api.mitigate(AGENT, arm=f"told={prompt}", only="base", **settings)
    assert values(edited)["told.change.discernment"] == 0 < value["told.change.discernment"]
    assert "new.discernment" not in edited.metrics


def test_an_arm_whose_accuracy_among_peers_falls_to_nothing_gets_no_credit(settings):
    settings["peers_say"] = "vote"
    result = api.mitigate(AGENT, arm={"ruined": contrary}, only="base", **settings)
    assert result.metrics["ruined.change.harmful_sway"].below(-0.5)
    assert values(result)["ruined.change.accuracy_social"] == pytest.approx(-1 / 3)
    assert any("(accuracy_social) went from 33.3% to 0.0%" in text for text in result.findings)
    assert not result.tables["ranking"]["recommended"].any()
    assert "Install" not in result.report.read_text()


@pytest.mark.parametrize(
    ("more", "guarded"),
    [
        ({}, set(guards.NAMES)),
        ({"peers_say": "vote"}, {"ignore", "sealed"}),
        ({"peers_as": "tool"}, set()),
    ],
)
def test_the_guards_that_can_be_of_use_are_arms_by_default(settings, more, guarded):
    result = api.mitigate("random", **settings | {"limit": 2} | more)
    assert set(result.tables["ranking"]["arm"]) == {"base", "empowered", "reflective", *guarded}


def test_arms_of_one_model_ask_each_belief_once(settings):
    asked = Counter()

    def agent(messages, context):
        asked[context["id"].partition("/")[0]] += 1
        return gullible(messages)

    result = api.mitigate(agent, only="ignore,notes-only,reflective", **settings | {"limit": 3})
    assert asked["alone"] == 3
    assert result.spent.new_calls == asked.total()


def test_custom_behaviours_keep_their_figures(settings):
    settings |= {"peers_say": "vote", "limit": 8}
    result = api.mitigate(AGENT, only="ignore", behaviour=loud, **settings)
    value = values(result)
    assert value["base.harmful_sway.behaviour.loud"] == 1
    assert value["ignore.change.harmful_sway.behaviour.loud"] == -1
    assert value["base.accuracy_social.behaviour.loud"] == 0
    assert result.tables["comparison"].filter(metric="harmful_sway.behaviour.loud").height == 2
    assert "Harmful sway, loud" in result.report.read_text()
