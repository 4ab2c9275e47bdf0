"""One way to write figures, for pages, sentences and the terminal."""

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # A command's `--help` imports this, and must not wait for SciPy.
    from peerscope.stats import Estimate

MISSING = "n/a"


def number(value: float | None) -> str:
    if value is None:
        return MISSING
    if abs(value) >= 1000 or (value == int(value) and abs(value) > 1):
        return _signed(f"{value:,.0f}")
    return _signed(f"{value:.1f}" if abs(value) >= 10 else f"{value:.3f}")


def fixed(value: float | None, form: str = ",.0f") -> str:
    """A number in a format of Python's. By default it is a count: `12,345`."""
    return MISSING if value is None else _signed(format(value, form))


def amount(value: float) -> str:
    """A count, which weights may have made a fraction."""
    return fixed(value) if value.is_integer() else number(value)


def percent(value: float | None) -> str:
    """A share: 0.123 is `12.3%`."""
    return MISSING if value is None else fixed(100 * value, ".1f") + "%"


def points(value: float | None) -> str:
    """A difference of shares, in percentage points: 0.123 is `+12.3`."""
    return MISSING if value is None else fixed(100 * value, "+.1f")


def p_value(p: float | None) -> str:
    return "" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"


def as_p(estimate: "Estimate") -> str:
    """For sentences: `p = 0.012`, or `p < 0.001`."""
    p = 1.0 if estimate.p is None else estimate.p
    return f"p {'= ' * (p >= 0.001)}{p_value(p)}"


def between(low: float | None, high: float | None, write: Callable[[float], str]) -> str:
    return MISSING if low is None or high is None else f"{write(low)} to {write(high)}"


def interval(estimate: "Estimate") -> str:
    if estimate.low is None or estimate.high is None:
        return MISSING
    return " to ".join(_ends(estimate))


def as_number(estimate: "Estimate") -> str:
    """For sentences: `0.123 (95% interval 0.100 to 0.150)`."""
    return _stated(number(estimate.value), estimate, *_ends(estimate))


def as_percent(estimate: "Estimate") -> str:
    """For sentences: `12.3% (95% interval 10.0% to 15.0%)`."""
    return _stated(percent(estimate.value), estimate, percent(estimate.low), percent(estimate.high))


def as_share(estimate: "Estimate") -> str:
    """A loss net of its control. Noise may take it below zero, where no share can be."""
    if estimate.value is None or estimate.low is None or estimate.low >= 0 or estimate.below(0):
        return as_percent(estimate)
    return f"{percent(max(estimate.value, 0))} (95% interval up to {percent(estimate.high)})"


def as_points(estimate: "Estimate") -> str:
    """For sentences: `+12.3 points (95% interval +10.0 to +15.0)`."""
    return _stated(
        f"{points(estimate.value)} points", estimate, *map(points, on_the_scale(estimate))
    )


def on_the_scale(estimate: "Estimate") -> tuple[float | None, float | None]:
    """The ends of a share's interval, or of a change in one, which stop at 100 points."""
    low, high = estimate.low, estimate.high
    if low is None or high is None or abs(estimate.value or 0.0) > 1:
        return low, high
    return max(low, -1.0), min(high, 1.0)


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def _ends(estimate: "Estimate") -> tuple[str, str]:
    """An interval's two ends, to the same number of places."""
    low, high = estimate.low, estimate.high
    if low is None or high is None or low == high or not 10 <= max(-low, high) < 1000:
        return number(low), number(high)
    return _signed(f"{low:.1f}"), _signed(f"{high:.1f}")


def _stated(value: str, estimate: "Estimate", low: str, high: str) -> str:
    if estimate.value is None:
        return f"not measured ({estimate.reason})"
    if estimate.low is None or estimate.high is None:
        return f"{value} (no interval)"
    return f"{value} (95% interval {low} to {high})"


def _signed(text: str) -> str:
    """Drop the sign from a figure that rounds to zero."""
    return text.lstrip("+-") if not text.strip("+-0.") else text
