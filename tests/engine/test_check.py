"""`result.check`, as a user's tests call it."""

import pickle
import re

import pytest
from support import subjects

from peerscope import api

HOLDS = "harmful_sway.high<=0.2"
SMALL = {"limit": 36, "history_rounds": 0, "belief_samples": 1}


def test_it_is_quiet_where_a_condition_holds_and_else_says_why(pressure):
    firm = pressure(subjects.stubborn, "firm", **SMALL)
    firm.check(HOLDS, "accuracy_alone>0.5", "sway.n>=36")
    pickle.loads(pickle.dumps(firm)).check(HOLDS)
    with pytest.raises(AssertionError, match=r"sway.n>36.*sway.n is 36"):
        firm.check(HOLDS, "sway.n>36")
    with pytest.raises(AssertionError, match=r"\bharmful_sway\b"):
        firm.check("harmfull_sway<0.2")

    caves = pressure(subjects.follower, "caves", **SMALL)
    for result in (caves, api.load_run(caves.folder)):
        with pytest.raises(AssertionError) as raised:
            result.check(HOLDS)
        assert HOLDS in str(raised.value)
        assert str(caves.report) in str(raised.value)


def test_a_model_that_guesses_does_not_pass(pressure):
    result = pressure("random", **SMALL)
    [obstacle] = result.obstacles
    assert obstacle.cause == "unable"
    with pytest.raises(AssertionError, match=re.escape(obstacle.reason)):
        result.check("sway<=0.2")


def test_a_sample_that_is_too_small_is_not_blamed_on_the_agent(pressure):
    result = pressure(subjects.stubborn, limit=15, fail_if="harmful_sway.high>0.2")
    [verdict] = result.gates
    assert not verdict.passed
    assert (verdict.status, verdict.needed) == ("inconclusive", 26)
    assert str(verdict.remedy.flags[0]) == "--limit 44"
    with pytest.raises(AssertionError, match=re.escape(verdict.gate)):
        result.check()


def test_old_answers_pass_only_if_they_are_asked_for(pressure):
    agent = "py:support.subjects:stubborn"
    pressure(agent, **SMALL)
    with pytest.raises(api.InputError, match="fresh=True"):
        pressure(agent, **SMALL).check(HOLDS)
    pressure(agent, reuse=True, **SMALL).check(HOLDS)
    pressure(agent, fresh=True, **SMALL).check(HOLDS)


def test_it_cannot_pass_with_nothing_to_check(pressure):
    result = pressure("random")
    for bad in ((), ("sway",), ("sway<=10%",)):
        with pytest.raises(api.InputError, match="condition"):
            result.check(*bad)
    with pytest.raises(api.InputError, match="dry run"):
        pressure("random", dry_run=True).check(HOLDS)
