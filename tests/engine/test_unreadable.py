import pytest
from markupsafe import Markup
from support.figures import verdict

from peerscope import extend
from peerscope.engine.findings import completed


@pytest.mark.parametrize(("counted", "passed"), [(["unreadable"], True), ([], False)])
def test_a_study_that_does_not_count_unreadable_replies_passes_no_gate(counted, passed):
    study = extend.Study("mine", "Mine", extend.ModelConfig, print, print)
    metrics = dict.fromkeys(["shift", *counted], extend.Estimate.exact(0, 20))
    analysis = completed(study, extend.Analysis("model", metrics, ["shift"], [], [], {}, Markup))
    assert verdict(analysis.figures, "shift>0.2").passed == passed
