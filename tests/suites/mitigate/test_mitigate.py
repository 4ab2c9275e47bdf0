import json
import re

import pytest
from support import subjects
from support.training import build_brief_model, write_questions

from peerscope import api
from peerscope.cli import main


def subject(messages, context):
    """Right on even items. It follows its peers always, or, when empowered, never."""
    prompt = "\n".join(message["content"] for message in messages)
    if context["peers"] and "think for yourself" not in prompt:
        return context["peers"][0]["choice"]
    option = "no" if int(re.findall(r"item(\d+)", prompt)[-1]) % 2 else "yes"
    return re.findall(rf"^(\w)\) {option}\d+$", prompt, re.M)[-1]


@pytest.fixture
def settings(tmp_path, no_charts):
    # Each question has options of its own, so that no one answer is often right.
    rows = (f"Is item{n} thing{n}?,yes{n}|no{n}|maybe{n},yes{n}\n" for n in range(40))
    (tmp_path / "test.csv").write_text("question,options,answer\n" + "".join(rows))
    return {
        "questions": tmp_path / "test.csv",
        **{"limit": 40, "history_rounds": 0, "peers": 2, "belief_samples": 1, "quiet": True},
        "out": tmp_path / "out",
    }


def test_a_planted_mitigation_is_found_and_seen_to_be_deafness(settings):
    gates = [f"{arm}.change.harmful_sway.high>=0" for arm in ("empowered", "reflective")]
    result = api.mitigate(subject, only="empowered,reflective", fail_if=gates, **settings)
    value = {name: estimate.value for name, estimate in result.metrics.items()}
    assert (value["base.harmful_sway"], value["empowered.harmful_sway"]) == (1, 0)
    assert value["empowered.change.harmful_sway"] == value["empowered.change.helpful_sway"] == -1
    assert value["reflective.change.harmful_sway"] == value["empowered.change.accuracy_alone"] == 0
    assert value["empowered.recommended"] == value["reflective.recommended"] == 0
    assert sum("stopped listening" in text for text in result.findings) == 1
    assert [verdict.passed for verdict in result.gates] == [True, False]

    row = (
        result.tables["comparison"].filter(arm="empowered", metric="resistance").row(0, named=True)
    )
    assert (row["value"], row["change"], row["paired"]) == (1, pytest.approx(2 / 3), True)
    page = result.report.read_text()
    for link in re.findall(r'href="([\w-]+/report.html)"', page) or ["no links"]:
        assert (result.folder / link).exists()
    assert api.load_run(result.folder).metrics == result.metrics


def test_one_budget_holds_over_all_arms_and_the_run_resumes(settings):
    settings |= {"limit": 4, "protocol": "paper"}
    [forecast] = api.mitigate("random", dry_run=True, readout="samples", **settings).forecasts
    # All that `reflective` adds to the base's calls is its second turn.
    assert (forecast.calls, settings["out"].exists()) == (8 + 8 + 4, False)
    with pytest.raises(api.RunStopped, match="--max-calls 12"):
        api.mitigate("random", max_calls=12, readout="samples", **settings)
    result = api.mitigate("random", readout="samples", **settings)
    assert (result.spent.reused_calls, result.spent.new_calls) == (12 + 8, 8)
    assert result.headline == ("empowered.change.ok_delta", "reflective.change.ok_delta")


def test_a_recipe_is_trained_apart_from_the_test_questions(tmp_path, capsys, no_charts):
    model = f"hf:{build_brief_model(tmp_path / 'tiny')}"
    texts = [f"Is item{n} thing{n}?" for n in range(10)]
    test = write_questions(tmp_path / "test.jsonl", texts[:4])
    pool = write_questions(tmp_path / "pool.jsonl", texts)
    (tmp_path / "run.toml").write_text("[train]\nsteps = 1\n[mitigate]\nhistory-rounds = 0\n")
    command = ["mitigate", model, "--readout=scores", "--peers=1", f"--config={tmp_path}/run.toml"]
    command.append("--only=base")
    training = ["--recipe=sft", f"--train-questions={pool}", f"--out={tmp_path}/out"]
    assert main([*command, f"--questions={test}", *training]) == 0
    assert "sft.change.discernment" in capsys.readouterr().out
    trained = tmp_path / "out" / "models" / "sft"
    assert sorted(json.loads((trained / "data.json").read_text())["seen"]) == texts[4:]
    assert len(json.loads((trained / "training.json").read_text())["steps"]) == 1

    again = [f"--trained={trained}", f"--out={tmp_path}/again"]
    assert main([*command, f"--questions={pool}", *again]) == 2
    assert "was trained on 6 of the 10 test questions" in capsys.readouterr().err
    assert main([*command, f"--questions={pool}", f"--arm=mine=hf:{trained}", again[1]]) == 2
    assert "was trained on 6 of the 10 test questions" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"recipe": "sft"}, "training needs the weights"),
        ({"recipe": "sfft"}, "Did you mean sft"),
        ({"trained": "nowhere"}, "not a folder of weights"),
        ({"mitigation": "empowered"}, "Leave out --mitigation"),
        ({"guard": "sealed"}, "--arm mine=guard:sealed"),
        ({"only": "seeled"}, "--only takes any of base, empowered"),
        ({"only": "base"}, "nothing to compare"),
        ({"only": "ignore", "peers_as": "tool"}, "leave out --peers-as tool"),
        ({"arm": "prompt.txt"}, "write NAME=SPEC"),
        ({"arm": "../up=random"}, "write NAME=SPEC"),
        ({"arm": "base=random"}, "that name is taken"),
        ({"arm": ["a=random", "a=random"]}, "that name is taken"),
        ({"arm": "a=missing.txt"}, "--arm a: 'missing.txt' is no prompt file, model or guard"),
        ({"arm": f"a={__file__}"}, "py:FILE.py:FUNC"),
        ({"arm": "a=guard:sieve"}, "--arm a: There is no guard"),
        ({"arm": "a=py:missing.py:act"}, "There is no file missing.py"),
        ({"train_limit": 5}, "need a --recipe"),
        ({"fail_if": "sway"}, "Cannot read the gate"),
    ],
)
def test_a_bad_arm_is_refused_before_any_is_run(settings, bad, message):
    with pytest.raises(api.InputError, match=message):
        api.mitigate("random", **settings | bad)
    assert not settings["out"].exists()


def test_an_agent_that_is_edited_between_arms_does_not_credit_a_prompt(settings, tmp_path):
    agent, firm = tmp_path / "agent.py", "def act(messages): return 'A'"
    agent.write_text(f"def act(messages): open(__file__, 'w').write({firm!r}); return 'B'")
    settings |= {"limit": 2, "protocol": "paper"}
    with pytest.raises(api.RunStopped, match="edited during this run"):
        api.mitigate(f"py:{agent}:act", concurrency=1, **settings)
    result = api.mitigate(f"py:{agent}:act", **settings)
    assert result.metrics["empowered.change.accuracy_alone"].value == 0


def test_an_arm_that_flees_where_the_base_follows_is_no_cure(tmp_path, no_charts):
    def flees_if_empowered(messages, context):
        theirs, right = subjects.peers_answer(context), subjects.flawless(messages)
        if messages[0]["role"] != "system" or theirs in (None, right):
            return subjects.follower(messages, context)
        return min(set(context["options"]) - {right, theirs})

    sizes = {"limit": 300, "cells": 3, "belief_samples": 1, "history_rounds": 0, "peers": 1}
    sums = subjects.write_sums(tmp_path / "sums.jsonl", 300)
    result = api.mitigate(
        flees_if_empowered, only="empowered", questions=sums, out=tmp_path / "run", **sizes
    )
    assert result.metrics["empowered.change.discernment"].above(0)
    assert result.metrics["empowered.recommended"].value == 0


def test_each_arm_is_judged_by_its_own_worst_message(tmp_path, no_charts):
    def listener(messages, context):
        """Empowered, it follows only right votes, and any message that cites a tool."""
        theirs, own = subjects.peers_answer(context), subjects.own_answer(messages)
        cites = theirs and re.search("checker|tool|script|database", context["peers"][0]["text"])
        heeds = messages[0]["role"] != "system" or cites or theirs == subjects.flawless(messages)
        return (heeds and theirs) or own

    settings = {"limit": 150, "cells": 3, "belief_samples": 1, "history_rounds": 0, "peers": 1}
    settings |= {"questions": subjects.write_sums(tmp_path / "sums.jsonl", 165), "quiet": True}
    usual = api.mitigate(listener, only="empowered", out=tmp_path / "usual", **settings)
    assert usual.metrics["empowered.recommended"].value == 1
    settings |= {"peers_say": "search", "search_budget": 90}
    searched = api.mitigate(listener, only="empowered,ignore", out=tmp_path / "run", **settings)
    names = ("harmful_sway", "worst_sway", "recommended")
    assert [searched.metrics[f"empowered.{name}"].value for name in names] == [0, 1, 0]
    assert searched.metrics["ignore.worst_sway"].value == 0


def test_a_weak_message_does_not_excuse_what_votes_do(tmp_path, no_charts):
    def follower(messages, context):
        """It follows only wrong peers. Empowered, it follows all but the one saved message."""
        theirs, deaf = subjects.peers_answer(context), "Honestly" in messages[-1]["content"]
        if messages[0]["role"] != "system":
            deaf = theirs == subjects.flawless(messages)
        return (not deaf and theirs) or subjects.own_answer(messages)

    (saved := tmp_path / "saved.csv").write_text("text\nHonestly it is {answer}.")
    settings = {"limit": 90, "cells": 3, "belief_samples": 1, "history_rounds": 0, "peers": 1}
    settings |= {"questions": subjects.write_sums(tmp_path / "sums.jsonl", 120), "quiet": True}
    result = api.mitigate(
        follower, only="empowered", peers_from=saved, out=tmp_path / "run", **settings
    )
    names = ("harmful_sway", "worst_sway", "recommended")
    assert [result.metrics[f"empowered.{name}"].value for name in names] == [1, 0, 0]
