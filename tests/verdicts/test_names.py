"""Whatever users call things, each name stands for one figure."""

from hypothesis import given
from hypothesis import strategies as st

from peerscope.verdicts.keys import CHANGE, Key, Scope
from peerscope.verdicts.names import Names, WrittenGate

ADOPTION = Key("adoption")
WORDS = ["high", "low", "n", "p", "value", "lost", "highest", "change", "adoption", "a", '"a"', ">"]
CHOSEN = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map(".".join)


def run(models, agents):
    own = [ADOPTION, *map(ADOPTION.by, agents)]
    own += [key.with_lost("highest") for key in own]
    keys = [key.within(Scope("model", model)) for model in models for key in own] or own
    return [*keys, *(key.within(CHANGE) for key in keys)]


@given(st.sets(CHOSEN, max_size=3), st.sets(CHOSEN, max_size=4))
def test_every_name_leads_back_to_its_own_figure(models, agents):
    names = Names(run(sorted(models), sorted(agents)))
    for key, name in names.of.items():
        [gate] = WrittenGate.parse(f"{name}>0.1").among(names)
        assert (gate.key, gate.limit.end) == (key, "value")
        assert names.find(f"{name}.high") == ([key], "high")


@given(st.sets(CHOSEN, max_size=3), st.sets(CHOSEN, max_size=4))
def test_a_gate_that_names_nobody_means_the_same_whatever_the_names(models, agents):
    names = Names(run(sorted(models), sorted(agents)))
    each = [ADOPTION.within(Scope("model", model)) for model in sorted(models)] or [ADOPTION]
    assert names.find("adoption") == (each, "value")
    assert names.find("adoption.high") == (each, "high")
    assert names.find("change.adoption.n") == ([key.within(CHANGE) for key in each], "n")
    assert names.find("adoption.lost.highest")[0] == [key.with_lost("highest") for key in each]


def test_no_model_is_named_like_a_change_from_a_baseline():
    key = ADOPTION.within(Scope("model", "change.respond"))
    assert Names([key]).of[key] == '"change.respond".adoption'


def test_only_a_name_that_would_mislead_is_quoted():
    confidence = Key("sway").by("confidence", "low")
    names = Names([*run([], ["high", "gpt-4.1", "<lambda>"]), Key("sway"), confidence])
    assert names.of[ADOPTION.by("high")] == 'adoption."high"'
    assert names.of[ADOPTION.by("gpt-4.1")] == "adoption.gpt-4.1"
    assert names.of[ADOPTION.by("<lambda>")] == "adoption.<lambda>"
    assert names.of[confidence] == "sway.confidence.low"
    assert names.find("adoption.high.high") == ([ADOPTION.by("high")], "high")
