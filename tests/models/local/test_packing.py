import numpy as np
import pytest
import torch

from peerscope.models.local.packing import TokenSpan, group_spans


def random_spans(rng):
    """Branches off earlier paths, in slots that are as scattered as a used cache's."""
    free, paths, spans = iter(rng.permutation(4000)), [np.zeros(0, np.int64)], []
    for _ in range(12):
        trunk = paths[rng.integers(len(paths))]
        new = [next(free) for _ in range(rng.choice([1, 5, 200]))]
        paths.append(np.r_[trunk[: rng.integers(len(trunk) + 1)], new])
        spans.append(TokenSpan(new, paths[-1]))
    return spans[rng.integers(6) :]


@pytest.mark.parametrize("call_cost", [0, 4_000, 2_000_000])
@pytest.mark.parametrize("seed", range(5))
def test_a_row_sees_its_own_token_and_its_ancestors_and_no_other(seed, call_cost):
    spans = random_spans(np.random.default_rng(seed))
    seen = [
        sorted([*group.keys[: group.common], *group.keys[group.common :][row]])
        for group in group_spans(spans, 4000, call_cost)
        for row in group.visible(torch.device("cpu")).numpy()
    ]
    ends = [(span.path, end) for span in spans for end in range(span.start, len(span.path))]
    assert seen == [sorted(path[: end + 1]) for path, end in ends]
