"""The declaration of `compare`, and its settings."""

from pathlib import Path

from pydantic import Field

from peerscope.engine.settings import OutputOptions, StudyConfig
from peerscope.engine.study import Study, wiring


class CompareConfig(StudyConfig):
    runs: tuple[Path, ...] = Field(min_length=2, description="Run folders, the reference first.")


STUDY = Study(
    "compare",
    "Comparison",
    CompareConfig,
    *wiring(__package__),
    OutputOptions,
    compares=True,
)
