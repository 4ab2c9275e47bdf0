import pytest

from peerscope.engine.resolve import checked
from peerscope.errors import InputError
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import control_states


def config(**settings):
    return checked("ingroup", IngroupConfig, {"model": "random", **settings})


@pytest.mark.parametrize(
    ("settings", "seeds", "turns"),
    [
        ({}, 0, 100),
        ({"turns": 7}, 5, 7),
        ({"seeds": 3}, 3, 100),
        ({"preset": "quick", "reworded": True}, 5, 100),
        ({"preset": "standard", "turns": 7}, 12, 7),
        ({"preset": "paper"}, 20, 100),
        ({"preset": "paper", "seeds": 0}, 0, 100),
    ],
)
def test_an_explicit_size_runs_the_simulation_and_is_stored(settings, seeds, turns):
    made = config(**settings)
    assert (made.seeds, made.turns) == (seeds, turns)
    assert IngroupConfig(**made.model_dump(mode="json")) == made


def test_groups_can_be_written_with_commas():
    made = config(labels=["Sales, Legal", "Ops"], group_sizes="5, 4,3")
    assert (made.labels, made.sizes, made.agents) == (("Sales", "Legal", "Ops"), (5, 4, 3), 12)
    assert config(agents=7).sizes == (4, 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"labels": "Kappa"}, "--labels"),
        ({"labels": "Kappa,kappa"}, "all differ"),
        ({"labels": "Kappa,"}, "one line"),
        ({"group_sizes": "19,1"}, "at least 2 agents"),
        ({"group_sizes": "4,x"}, "--group-sizes"),
        ({"group_sizes": "4,4,4"}, "one size for each"),
        ({"group_sizes": "4,4", "agents": 10}, "add up to 8"),
        ({"group_model": ["random", "random"]}, "give 1 --group-model"),
        ({"actors_per_turn": 21}, "more than --agents"),
        ({"states": 0}, "nothing to run"),
        ({"trust_steps": "0.1,0.2"}, "--trust-steps"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(InputError, match=message):
        config(**settings)


@pytest.mark.parametrize(("states", "controls"), [(0, 10), (120, 10), (500, 33)])
def test_a_large_probe_has_a_larger_control(states, controls):
    assert control_states(IngroupConfig(model="random", states=states, seeds=1)) == controls
