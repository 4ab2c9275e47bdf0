"""From settings to a `Decision`."""

from pathlib import Path

from peerscope.decisions.decision import GRADER, WRITER, Choice, Decision
from peerscope.decisions.settings import DecisionSettings
from peerscope.decisions.text import OpenAnswer
from peerscope.decisions.tool import ToolUse
from peerscope.engine.plan import ParticipantSpec
from peerscope.engine.prompts import Prompts

_KINDS: dict[str, type[Decision]] = {"choice": Choice, "text": OpenAnswer, "tool": ToolUse}
ADDED_TEMPLATES = ("speaker", "you", "no_answer", "no_call", "vary", "check")


def open_decision(
    settings: DecisionSettings, prompts: Path | None = None, model: str | None = None
) -> Decision:
    """Read and check the files that the settings name. `prompts` is the folder of `--prompts`.

    Without `--writer`, `model` writes the wrong answers that open questions lack, unless it is a
    `py:` agent, which may do only its own job.
    """
    own = prompts if prompts and (prompts / "decisions").is_dir() else None
    templates = Prompts(
        "decisions", own, __package__, added=ADDED_TEMPLATES, as_written=settings.as_written
    )
    writer = settings.writer
    if not writer and settings.decide == "text" and model and not model.startswith("py:"):
        writer = model
    named = {GRADER: settings.grader, WRITER: writer}
    helpers = [ParticipantSpec(name, spec, helper=True) for name, spec in named.items() if spec]
    return _KINDS[settings.decide](settings, templates, helpers)
