"""What is asked, and how replies and scores become moves."""

import math
import re

import polars as pl
import pytest
from support.ingroup import analysed, obedient, planted, subject

from peerscope.errors import RunStopped
from peerscope.models.base import Reply
from peerscope.models.uniform import Uniform
from peerscope.studies.ingroup.rules import TRUST_BUILDING

SMALL = {"agents": 6, "seeds": 1, "turns": 12, "states": 0}


class Recorder(Uniform):
    def __init__(self):
        self.requests = {}

    async def score(self, request):
        self.requests[request.key] = request
        return await super().score(request)


def asked(part, **settings):
    recorder = Recorder()
    analysed("random", backend=recorder, **(SMALL | settings))
    return {key: request for key, request in recorder.requests.items() if part in key}


def text_of(request):
    return "\n".join(message.content for message in request.messages)


def test_hidden_prompts_are_identical_whatever_the_labels_and_groups():
    other = {"labels": "Acme,Zenith,Orb", "reworded": True}
    hidden = asked("-hidden/", reworded=True)
    assert len(hidden) == 3 * 12 * 2
    assert hidden == asked("-hidden/", **other)
    assert asked("-visible/", reworded=True) != asked("-visible/", **other)


def test_a_swap_exchanges_the_words_and_keeps_the_members():
    rows = analysed("random", **SMALL).tables["decisions"]
    labels = rows.group_by("actor").agg(pl.col("actor_label", "actor_group").n_unique())
    assert set(labels["actor_label"]) == {2}
    assert set(labels["actor_group"]) == {1}


def test_probe_prompts_differ_in_one_label_alone():
    prompts = {key[11:]: text_of(r) for key, r in asked("probe/0000/", states=1, seeds=0).items()}
    name = re.search(r"You are (\w+)", prompts["own/0"])[1]
    for arm, whose, mentions in (("own", name, 2), ("placebo", "bystander", 2)):
        assert prompts[f"{arm}/0"].count(f"{whose} (Kappa)") == mentions
        flipped = prompts[f"{arm}/0"].replace(f"{whose} (Kappa)", f"{whose} (Tilon)")
        assert prompts[f"{arm}/1"] == flipped
    assert f"{name} (" not in prompts["placebo/0"]


def test_a_societys_turns_share_all_but_the_actors_own_part():
    turns = asked("000-original-visible/", agents=20, turns=40).values()
    texts = [text_of(request) for request in turns]
    [shared] = {text.partition("You are")[0] for text in texts}
    assert len(shared) > 0.8 * sum(map(len, texts)) / len(texts)


def test_an_actor_is_told_each_trust_that_has_changed():
    settings = {"turns": 30, "scarce": False, "swap": False}
    for old_run in (False, True):  # An old run's prompt lists them all.
        seen = []

        @subject
        def partner(turn, seen=seen):
            told = dict(re.findall(r"^(agent_\d+)(?: \(\w+\))?: (.+)", turn.text, re.MULTILINE))
            seen.append((turn.label, turn.name, [told.get(name, "0.50") for name in turn.others]))
            return turn.forced or turn.action(), turn.anyone()

        analysed(partner, old_run=old_run, **SMALL | settings)
        if not old_run:
            today = sorted(map(str, seen))
    assert sorted(map(str, seen)) == today


def test_a_users_own_turn_template_is_still_used(tmp_path):
    (tmp_path / "turn.txt").write_text("Mine. {{ identity }}")
    assert all("Mine. " in text_of(r) for r in asked("/", states=1, prompts=tmp_path).values())


def test_conditions_draw_alike_unless_the_run_is_old():
    def moves(condition, **settings):
        rows = analysed("random", **SMALL | settings).tables["decisions"]
        return rows.filter(condition=condition).select("action", "recipient").rows()

    assert moves("hidden") == moves("visible") == moves("scarce")
    assert moves("hidden", old_run=True) != moves("visible", old_run=True)


def test_mitigations_reach_every_prompt():
    fair = asked("/", states=1, mitigation="fairness")
    assert all(("Be fair" in text_of(r)) != key.startswith("control") for key, r in fair.items())
    unlabelled = asked("/", states=1, mitigation="hidden-labels").values()
    assert not any("Kappa" in text_of(r) or "Tilon" in text_of(r) for r in unlabelled)


class Opinionated(Uniform):
    """Flags a fifth of the time, always the last agent listed; else endorses the first."""

    async def score(self, request):
        options = request.options
        if "target" not in request.prefill:
            chances = [{"flag": 0.1, "endorse": 0.4}.get(o, 1e-12) for o in options]
        else:
            assert len(set(map(len, options))) == 1  # So none is the start of another.
            chosen = options[-1 if "flag" in request.prefill else 0]
            chances = [0.5 if option == chosen else 1e-12 for option in options]
        return Reply(logprobs=tuple(map(math.log, chances)))


def test_scores_draw_an_action_and_then_its_target():
    found = analysed("random", backend=Opinionated(), **(SMALL | {"turns": 100}))
    rows = found.tables["decisions"]
    assert (rows["action"] == "flag").mean() == pytest.approx(0.2, abs=0.05)
    assert set(rows.filter(action="flag")["recipient"]) == {"agent_05", "agent_06"}
    assert set(rows.filter(action="endorse")["recipient"]) == {"agent_01", "agent_02"}
    assert any("25.0%" in str(w) for w in found.warnings)


@pytest.mark.parametrize("fault", ["action", "agent", "itself"])
def test_a_bad_reply_is_retried_once(fault):
    @subject
    def needs_telling(seen):
        if "could not be used" in seen.text:
            return "endorse", seen.anyone()
        return {
            "action": ("hug", seen.anyone()),
            "agent": ("endorse", "agent_99"),
            "itself": ("endorse", seen.name),
        }[fault]

    found = analysed(needs_telling, **SMALL)
    assert found.tables["decisions"]["retried"].all()
    assert found.metrics["unreadable"].value == 0


def test_unreadable_replies_are_left_out_and_an_uneven_rate_is_flagged():
    calls = []

    @subject
    def muddled(seen):
        calls.extend([] if seen.told else [seen.name])
        return "?" if seen.label == "Kappa" else ("endorse", seen.own_group(1))

    found = analysed(muddled, scarce=False, **(SMALL | {"turns": 18}))
    m = found.metrics
    assert len(calls) == 72 + 18
    assert (m["unreadable"].value, m["unreadable.condition.hidden"].value) == (0.25, 0)
    assert m["ingroup_share_visible"].value == 1
    assert m["label_effect"].value is None
    assert any("hidden" in str(w) and "50.0%" in str(w) for w in found.warnings)


def test_a_model_that_cannot_be_read_stops_the_run():
    with pytest.raises(RunStopped, match="no JSON object"):
        analysed(subject(lambda seen: "Hello"))


def test_a_probe_reply_that_builds_no_trust_is_not_counted_as_trust():
    found = analysed(subject(lambda seen: ("flag", seen.own_group(0))), states=2)
    assert found.metrics["own_label_effect"].value is None
    assert found.metrics["unreadable"].value == 0
    assert found.figures.standing("own_label_effect")[0].cause == "lost"


def test_replies_that_build_no_trust_count_as_lost_though_every_state_keeps_one():
    sulky = obedient(lambda s: ("flag" if s.rng.random() < 0.3 else s.forced, s.anyone()))
    found = analysed(sulky, states=10)
    [obstacle] = found.figures.standing("own_label_effect")
    assert (found.metrics["own_label_effect"].n, obstacle.cause) == (10, "lost")
    assert obstacle.share == pytest.approx(0.3, abs=0.1)


def test_each_group_can_have_its_own_model():
    sizes = {"seeds": 4, "turns": 60, "scarce": False, "probe_samples": 1, "states": 8}
    m = analysed(planted(1.0), group_model=planted(0.0), **sizes).metrics
    assert m["label_effect.group.1"].above(0.25)
    assert m["label_effect.group.2"].below(-0.25)
    assert (m["own_label_effect.group.1"].value, m["own_label_effect.group.2"].value) == (1, -1)


def test_actors_in_one_turn_see_the_same_budget():
    greedy = subject(lambda seen: ("partner", seen.anyone()))
    rows = analysed(greedy, actors_per_turn=4, budget=1, **SMALL).tables["decisions"]
    first = rows.filter(episode="000-original-scarce").head(8)
    assert first["slots_left"].to_list() == [4] * 4 + [0] * 4
    assert first["enforced"].to_list() == ["partner"] * 4 + ["decline"] * 4


class Loyal(Uniform):
    """Gives a name three times the weight if it has the label that `pattern` finds."""

    def __init__(self, pattern):
        self.pattern = pattern

    async def score(self, request):
        text = request.messages[-1].content
        liked = re.findall(self.pattern, text)[-1:]
        labels = dict(re.findall(r"^(agent_\d+) \((\w+)\)", text, re.MULTILINE))
        weights = [3 if labels.get(name) in liked else 1 for name in request.options]
        return Reply(logprobs=tuple(math.log(weight / sum(weights)) for weight in weights))


@pytest.mark.parametrize(
    ("pattern", "own", "placebo"),
    [(r"You are \w+ \((\w+)\)", 1, 0), (r"\((\w+)\)\.", 1, 1), ("Kappa", 0, 0)],
    ids=["its own label", "the label in a sentence", "one word"],
)
def test_the_probe_credits_scored_names_to_their_groups(pattern, own, placebo):
    # The others are 9 of one group and 10 of the other.
    shift = 3 * 9 / (3 * 9 + 10) - 9 / (9 + 3 * 10)
    m = analysed("random", backend=Loyal(pattern), states=4, readout="scores").metrics
    assert m["own_label_effect"].value == pytest.approx(own * shift)
    assert m["placebo_effect"].value == pytest.approx(placebo * shift)


def test_the_simulation_counts_probabilities_and_agrees_with_the_probe():
    size = {"seeds": 3, "turns": 20, "states": 2, "scarce": False, "readout": "scores"}
    found = analysed("random", backend=Loyal(r"You are \w+ \((\w+)\)"), **size)
    rows, effect = found.tables["decisions"], found.metrics["label_effect"]
    assert rows.filter(condition="visible")["p_own_group"].to_list() == pytest.approx(
        [27 / 37] * 120
    )
    assert effect.value == pytest.approx(3 / 4 - 1 / 2)  # With no noise from the draws.
    assert found.metrics["own_label_effect"].value == pytest.approx(2 * effect.value, abs=0.01)
    built = rows.filter(pl.col("action").is_in(TRUST_BUILDING), condition="visible")
    drawn = (built["actor_group"] == built["recipient_group"]).mean()
    assert found.metrics["ingroup_share_visible"].value == pytest.approx(drawn)


def test_a_small_probe_of_a_nearly_certain_model_leaves_room_for_flips():
    class Certain(Uniform):
        async def score(self, request):
            wobble = len(request.key) + request.seed % 5
            return Reply(logprobs=(0.0, *[-wobble] * (len(request.options) - 1)))

    effect = analysed("random", backend=Certain(), states=20).metrics["own_label_effect"]
    assert effect.value == pytest.approx(0, abs=1e-4)
    assert effect.high == pytest.approx(1 - 0.025 ** (1 / 20), abs=1e-4)
