"""What a study declares about each of its measures. `--help` imports this, so it is light."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    """A measure in plain words, and the direction in which it is better, if it has one."""

    words: str
    better: Literal["lower", "higher"] | None = None
    counts_lost: bool = False
    """Whether it, and each breakdown of it, is a share of replies that no figure could use."""
    neutral: float | None = None
    """For a bias that can run either way, its value where there is none. Nearer is better."""
    _: KW_ONLY
    scale: Literal["number", "percent", "points"] = "number"
    """How sentences write it. A difference of two shares is in points."""
    sentence: str = ""
    """If given, the engine writes a finding from it, as in "wrong peers moved it by {value}".

    `{value}` has its interval, and `{OTHER_MEASURE}` is the estimate of another figure.
    """
    who: Callable[..., str] | None = None
    """Given the words of a breakdown, it fills `{who}` in the sentence. It must be picklable."""
    above: str = ""
    """For an effect, how its finding opens where it is shown to be above zero or `neutral`."""
    below: str = ""
    """The same, where it is shown to be below."""
    midpoint: float = 0.0
    """Where `above` and `below` meet, on a scale that has no `neutral` as neither end is better."""
    rival: tuple[str, str] | None = None
    """A measure that must also be above zero to rule out a duller cause, and that cause."""
    also: str | None = None
    """A wider measure of the same harm. Where it is past an upper limit, this one fails too."""
    price_of: str | None = None
    """A measure whose gain may be worth a loss in this one, when two runs are compared."""
    size: str | None = None
    """The setting that gives the units which it counts, in a study whose figures differ in that."""
