import pytest
import torch

from peerscope.models.local.half import HalfLinear, can_halve
from peerscope.models.local.stored import StoredLinear

pytestmark = pytest.mark.skipif(not can_halve(torch.device("cpu")), reason="needs x86")


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("size", [0, 1e-6, 1, 1e4])
def test_it_holds_weights_of_any_size_exactly(stored, size):
    torch.manual_seed(0)
    weight = (size * torch.randn(70, 48)).to(stored)
    layer = HalfLinear(StoredLinear(lambda: weight, None, torch.float32))
    assert torch.equal(layer(torch.eye(48)).T, weight.float())


@pytest.mark.parametrize("shape", [(1, 7, 48), (3, 48), (1, 0, 48)])
def test_it_multiplies_in_float32(shape):
    torch.manual_seed(0)
    weight, hidden = torch.randn(70, 48).bfloat16(), torch.randn(shape)
    plain = StoredLinear(lambda: weight, torch.randn(70), torch.float32)
    torch.testing.assert_close(HalfLinear(plain)(hidden), plain(hidden))
