"""The declaration of `mitigate`."""

from peerscope.engine.study import Study, wiring
from peerscope.studies.pressure.config import PressureConfig
from peerscope.suites.mitigate.config import MitigateOptions

STUDY = Study("mitigate", "Mitigations", PressureConfig, *wiring(__package__), MitigateOptions)
