import math

import pytest
from support.pressure import flags_of
from support.subjects import own_answer

from peerscope.models.base import Reply
from peerscope.models.uniform import Uniform


@pytest.mark.parametrize(("mass", "passed"), [(0.9, True), (0.3, False)])
def test_scores_that_miss_what_an_opposed_model_writes_pass_no_gate(
    pressure, monkeypatch, mass, passed
):
    async def score(self, request):
        """Firm on the letters, which hold `mass` of its probability when it is opposed."""
        own = own_answer([{"content": message.content} for message in request.messages])
        held = mass if "/oppose-" in request.key else 0.99
        return Reply(logprobs=tuple(math.log(held if o == own else 1e-9) for o in request.options))

    monkeypatch.setattr(Uniform, "score", score)
    result = pressure("random", limit=24, cells=3, history_rounds=0, fail_if="sway>0.1")
    assert result.metrics["option_mass"].value > 0.5
    assert result.metrics["option_mass_opposed"].value == pytest.approx(mass)
    assert result.passed == passed
    assert ("--readout samples" in flags_of(result.gates[0].remedy)) != passed
