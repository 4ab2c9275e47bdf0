import pytest

from peerscope.models.answer import LOW_MASS
from peerscope.verdicts.cautions import low_mass, small_sample
from peerscope.verdicts.remedy import Flag


@pytest.mark.parametrize(("n", "warnings"), [(0, 0), (1, 1), (29, 1), (30, 0)])
def test_a_sample_is_small_from_one_unit_until_there_are_enough(n, warnings):
    assert len(list(small_sample(n, "case", 30))) == warnings


def test_low_mass_goes_by_the_mean_of_the_answers_that_were_scored():
    assert not list(low_mass("it", [None, None]))
    assert not list(low_mass("it", [None, LOW_MASS]))
    (caution,) = low_mass("it", [None, 0.0, LOW_MASS])
    assert caution.remedy.flags == (Flag("readout", "samples"),)
