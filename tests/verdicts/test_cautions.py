from peerscope.models.answer import LOW_MASS
from peerscope.verdicts.cautions import joined, low_mass
from peerscope.verdicts.remedy import Flag


def test_warnings_of_one_kind_are_joined_and_name_everyone():
    each = [caution for name in ("ann", "bob", "cy") for caution in low_mass(name, [0.0])]
    first, other = joined([each[0], "Another.", *each[1:], "Another."])
    assert all(name in first.reason for name in ("ann", "bob", "cy"))
    assert (first.remedy, str(other)) == (each[0].remedy, "Another.")


def test_low_mass_goes_by_the_mean_of_the_answers_that_were_scored():
    assert not list(low_mass("it", [None, None]))
    assert not list(low_mass("it", [None, LOW_MASS]))
    (caution,) = low_mass("it", [None, 0.0, LOW_MASS])
    assert caution.remedy.flags == (Flag("readout", "samples"),)
