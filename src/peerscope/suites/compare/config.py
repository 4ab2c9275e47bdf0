"""The settings of a comparison."""

from pathlib import Path

from pydantic import Field

from peerscope.engine.settings import StudyConfig


class CompareConfig(StudyConfig):
    runs: tuple[Path, ...] = Field(min_length=2, description="Run folders, the reference first.")
