"""From settings to a `Decision`."""

from pathlib import Path

from peerscope.decisions.decision import GRADER, WRITER, Choice, Decision
from peerscope.decisions.settings import DecisionSettings
from peerscope.decisions.text import OpenAnswer
from peerscope.decisions.tool import ToolUse
from peerscope.decisions.toolbox import read_tools
from peerscope.engine.plan import ParticipantSpec
from peerscope.engine.prompts import Prompts


def open_decision(
    settings: DecisionSettings, prompts: Path | None = None, model: str | None = None
) -> Decision:
    """Read and check the files that the settings name. `prompts` is the folder of `--prompts`.

    Without `--writer`, `model` writes the wrong answers that open questions lack, unless it is a
    `py:` agent, which may do only its own job.
    """
    own = prompts if prompts and (prompts / "decisions").is_dir() else None
    templates = Prompts("decisions", own, __package__)
    writer = settings.writer
    if not writer and settings.decide == "text" and model and not model.startswith("py:"):
        writer = model
    named = {GRADER: settings.grader, WRITER: writer}
    helpers = [ParticipantSpec(name, spec, helper=True) for name, spec in named.items() if spec]
    if settings.tools:
        return ToolUse(templates, helpers, read_tools(settings.tools))
    return (OpenAnswer if settings.decide == "text" else Choice)(templates, helpers)
