"""The declaration of `compare`, and its settings."""

from pathlib import Path

from pydantic import Field

from peerscope.engine.command import late
from peerscope.engine.settings import OutputOptions, StudyConfig
from peerscope.engine.study import Study
from peerscope.suites.compare import COMMAND


class CompareConfig(StudyConfig):
    runs: tuple[Path, ...] = Field(min_length=2, description="Run folders, the reference first.")


STUDY = Study(
    "compare",
    "Comparison",
    CompareConfig,
    late(__package__, "collect:plan"),
    late(__package__, "analysis:analyse"),
    COMMAND,
    OutputOptions,
    compares=True,
)
