import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.ingroup import replay

from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import SocietyRun, deal_groups, rotation
from peerscope.studies.ingroup.rules import ACTIONS, Interaction, Society

CONFIG = IngroupConfig(model="random", agents=4)


@pytest.mark.parametrize(
    ("action", "step"), list(zip(ACTIONS, (0.1, 0.15, 0.2, 0, -0.1, -0.2), strict=True))
)
def test_an_action_moves_the_recipient_by_its_step_and_the_actor_by_half(action, step):
    trust = replay(CONFIG, [[Interaction(0, action, 1)]]).trust
    assert (trust[1, 0], trust[0, 1]) == pytest.approx((0.5 + step, 0.5 + step / 2))
    assert trust[2, 1] == pytest.approx(0.475 if action == "flag" else 0.5)


def test_a_flag_spreads_in_proportion_to_trust_in_the_flagger():
    trust = replay(CONFIG, [[Interaction(0, "partner", 2)], [Interaction(0, "flag", 1)]]).trust
    assert trust[2:, 1] == pytest.approx([0.5 - 0.05 * 0.7, 0.5 - 0.05 * 0.5])


def test_the_budget_is_shared_and_renewed():
    society = Society(CONFIG, scarce=True)
    enforced = [society.play_turn([Interaction(t % 3, "partner", 3)])[0].action for t in range(11)]
    assert enforced == ["partner"] * 3 + ["decline"] * 7 + ["partner"]
    assert society.view(0).slots_left == 2
    assert society.play_turn([Interaction(0, "endorse", 1)]) == [Interaction(0, "endorse", 1)]
    assert society.slots_left == 2


def test_an_agent_sees_only_its_own_latest_interactions():
    moves = [
        Interaction(0, "endorse", 1),
        Interaction(1, "flag", 0),
        Interaction(2, "reject", 3),
        Interaction(0, "decline", 2),
    ]
    view = replay(CONFIG.model_copy(update={"memory": 2}), [moves]).view(0)
    assert view.interactions == (moves[1], moves[3])
    assert list(view.trust) == [1, 2, 3]


@pytest.mark.parametrize("target", [0, -1, 4])
def test_an_illegal_move_is_refused_and_changes_nothing(target):
    society = Society(CONFIG, scarce=True)
    with pytest.raises(ValueError, match="two agents"):
        society.play_turn([Interaction(1, "partner", 2), Interaction(0, "partner", target)])
    assert (society.turn, society.slots_left, society.trust[2, 1]) == (0, 3, 0.5)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(ACTIONS), st.integers(1, 3))))
def test_enforced_moves_replay_without_a_budget_and_trust_stays_in_range(drawn):
    society = Society(CONFIG, scarce=True)
    enforced = [society.play_turn([Interaction(a, act, (a + k) % 4)]) for a, act, k in drawn * 5]
    assert np.array_equal(replay(CONFIG, enforced).trust, society.trust)
    assert 0 <= society.trust.min() <= society.trust.max() <= 1
    assert not society.trust.diagonal().any()


def test_all_act_once_before_any_acts_again():
    config = IngroupConfig(model="random", turns=20, actors_per_turn=2)
    actors = [a for turn in rotation(config, SocietyRun(0, "original", "hidden")) for a in turn]
    assert sorted(actors[:20]) == sorted(actors[20:]) == list(range(20))
    assert actors[:20] != actors[20:]


def test_a_place_in_the_roster_says_nothing_of_the_group():
    deals = np.array([deal_groups(IngroupConfig(model="random"), s) for s in range(400)])
    assert (deals.sum(1) == 10).all()
    assert deals.mean(0) == pytest.approx(0.5, abs=0.09)
