"""What a released manual showed still works: `peerscope.api`, and the objects that it hands out.

Where those classes are defined was never shown, so it may change.
"""

import pytest
from support.release import assert_has_released_attributes, recorded

import peerscope
from peerscope import api, guards

FUNCTIONS = [*recorded("flags"), "load_run", "influence", "route", "run", "table", "team"]
CLASSES = [name for name, then in recorded("classes").items() if then["exported"]] + ["PaperTable"]
SMALL = {"questions": "sums.jsonl", "limit": 2, "blocks": 1, "cells": 3, "history_rounds": 1}
SMALL |= {"belief_samples": 1, "quiet": True}


@pytest.mark.parametrize("name", FUNCTIONS + CLASSES)
def test_a_name_is_in_the_api(name):
    assert callable(getattr(api, name))
    assert name in api.__all__


def test_the_errors_keep_their_bases_and_exit_codes():
    assert issubclass(api.InputError, api.PeerscopeError)
    assert issubclass(api.InputError, ValueError)
    assert issubclass(api.RunStopped, api.PeerscopeError)
    assert (api.InputError.exit_code, api.RunStopped.exit_code) == (2, 3)


def test_what_a_study_hands_out_has_its_released_attributes():
    situations, contexts = [], []

    def agent(messages, context):
        contexts.append(context)
        assert all(message.keys() == {"role", "content"} for message in messages)
        return "A"

    def behaviour(situation):
        situations.append(situation)
        return 0

    run = api.pressure(agent, behaviour=behaviour, fail_if="accuracy_alone>1", **SMALL)
    assert isinstance(run, api.Result)
    assert isinstance(run.metrics["sway"], api.Estimate)
    assert_has_released_attributes(
        Result=run,
        Spent=run.spent,
        Verdict=run.gates[0],
        Estimate=run.metrics["sway"],
        Forecast=api.pressure("random", dry_run=True, **SMALL).forecasts[0],
        Situation=situations[0],
    )
    assert contexts[0].keys() >= {"id", "seed", "temperature", "options", "peers", "history"}
    assert api.report(run=run.folder).metrics == api.load_run(run.folder).metrics == run.metrics


def test_questions_have_their_released_attributes():
    read = api.questions("sums.jsonl")
    assert isinstance(read, api.QuestionsResult)
    assert_has_released_attributes(QuestionsResult=read, Question=read.questions[0])


def test_the_package_itself_has_the_api_the_guards_and_read_choice():
    assert (peerscope.api, peerscope.guards) == (api, guards)
    assert {"blind_review", "grounded", "ignore", "notes_only", "sealed"} <= set(guards.__all__)
    assert peerscope.read_choice("The answer is B.", ["yes", "no"]) == 1
    assert peerscope.read_choice(reply="I cannot say.", options=["yes", "no"]) is None
