"""The declaration of `mitigate`."""

from peerscope.engine.command import late
from peerscope.engine.study import Study
from peerscope.studies.pressure.config import PressureConfig
from peerscope.suites.mitigate import COMMAND
from peerscope.suites.mitigate.config import MitigateOptions

STUDY = Study(
    "mitigate",
    "Mitigations",
    PressureConfig,
    late(__package__, "collect:plan"),
    late(__package__, "analysis:analyse"),
    COMMAND,
    MitigateOptions,
)
