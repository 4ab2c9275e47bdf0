"""All that gates need of a run, kept with its result so that `Result.check` can judge more."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.outputs import Reading
from peerscope.engine.result import Verdict
from peerscope.errors import InputError
from peerscope.gates.gate import Gate
from peerscope.verdicts.obstacles import MAX_LOST

_REUSED = (
    "These answers were kept from an earlier run, and the model may have changed since. Pass "
    "fresh=True to ask it again, or reuse=True to check them as they are."
)


@dataclass(frozen=True)
class Evidence:
    analysis: Analysis
    complete: bool
    max_lost: float
    larger: str
    """A sentence on how to get a larger sample."""
    stale: bool
    """Whether it has a finished run's answers, which no gate uses unasked."""

    @classmethod
    def of(cls, reading: Reading, max_lost: float = MAX_LOST, *, stale: bool = False) -> "Evidence":
        # Without its functions, a result can still be sent to another process.
        figures = replace(reading.analysis, body=Markup, lead=None, bases={})
        return cls(figures, reading.header.finished is not None, max_lost, _larger(reading), stale)

    def verdicts(self, gates: Iterable[Gate]) -> tuple[Verdict, ...]:
        analysis = self.analysis
        return tuple(
            each.judge(analysis, self.max_lost, self.larger)
            if self.complete
            else Verdict(str(each), False, "The run is unfinished.")
            for gate in gates
            for each in gate.for_each(analysis.labels, analysis.metrics)
        )

    def __call__(self, condition: str) -> tuple[Verdict, ...]:
        """The verdicts of the gate that fails unless the condition holds."""
        gate = Gate.unless(condition)
        if self.stale:
            raise InputError(_REUSED)
        return self.verdicts([gate])


def _larger(reading: Reading) -> str:
    config = reading.study.config
    presets = [name for name in ("ci", "standard") if name in config.PRESETS]
    if presets and reading.header.config.get("preset") == "quick":
        return f"Use --preset {' or '.join(presets)}, since quick is only a first look."
    return "Raise --limit." if "limit" in config.model_fields else "Use a larger sample."
