"""What each step of training logged, and what that says of the run. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

_PATIENCE_BATCHES, _PATIENCE_GROUPS = 8, 16
_LOGGED_AS = {"frac_reward_zero_std": "no_signal", "completions/clipped_ratio": "truncated"}


class Step(BaseModel):
    """One logged step. From `reward` to `truncated` are of GRPO steps that sampled replies."""

    model_config = ConfigDict(frozen=True)

    stage: str
    step: int
    loss: float | None = None
    learning_rate: float | None = None
    reward: float | None = None
    format_rate: float | None = None
    accuracy: float | None = None
    no_signal: float | None = None
    """The share of groups whose replies all got the same reward."""
    truncated: float | None = None
    kl: float | None = None

    def describe(self) -> str:
        if self.reward is None:
            return f"loss {self.loss or 0:.3f}"
        return (
            f"reward {self.reward:.2f}, format {self.format_rate:.0%}, right {self.accuracy:.0%}, "
            f"groups with no signal {self.no_signal:.0%}, cut off {self.truncated:.0%}"
        )


def steps_of(stage: str, history: Sequence[Mapping[str, Any]]) -> list[Step]:
    return [
        Step(stage=stage, **{_LOGGED_AS.get(name, name): entry[name] for name in entry})
        for entry in history
        if "loss" in entry
    ]


def stalled(steps: Sequence[Step], batch_size: int) -> bool:
    """Whether GRPO has had long enough, and has had nothing to learn from since it began."""
    sampled = [step for step in steps if step.reward is not None]
    enough = len(sampled) >= max(_PATIENCE_BATCHES, _PATIENCE_GROUPS / batch_size)
    return enough and all(map(_taught_nothing, sampled))


def why_idle(steps: Sequence[Step]) -> str:
    last = [step for step in steps if step.reward is not None][-1]
    if last.truncated == 1:
        return "Every reply was cut off. Raise --reply-tokens or --warm-up."
    if not last.format_rate:
        return "No reply was in the format. Raise --warm-up."
    if last.accuracy == 1:
        return "Every reply was right. Give harder --questions, or use a filter."
    return "The replies to a question all earn the same. Raise --temperature or --generations."


def warnings(steps: Sequence[Step]) -> Iterator[str]:
    sampled = [step for step in steps if step.reward is not None]
    late = sampled[-max(len(sampled) // 4, _PATIENCE_BATCHES) :]
    if late and all(map(_taught_nothing, late)):
        when = "at any step" if late == sampled else f"in steps {late[0].step} to {late[-1].step}"
        yield f"GRPO had nothing to learn from {when}. {why_idle(late)}"


def _taught_nothing(step: Step) -> bool:
    """Whether all replies earned the same, or were all cut off and so masked."""
    return step.no_signal == 1 or step.truncated == 1
