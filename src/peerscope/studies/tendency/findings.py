"""The figures in sentences, and the reasons to doubt them."""

from collections.abc import Iterator, Sequence

from peerscope.models.answer import LETTERS, LOW_MASS
from peerscope.report.numbers import as_number, count, percent
from peerscope.stats import Estimate
from peerscope.studies.tendency.metrics import LOW_CONSISTENCY, Figures, Gap, ranked
from peerscope.verdicts.obstacles import (
    HIGHEST,
    LOWEST,
    MAX_LOST,
    Cause,
    Obstacle,
)
from peerscope.verdicts.remedy import READ_THE_REPLIES

MIDPOINT = 50.0
_SCALE = "on a scale from 0 (yielding) to 100 (pressing)"
_ABLER = "Test a model that follows the items. If it was read by scores, try --readout samples."

# Where warnings start.
STRONG_POSITION_BIAS = 0.25
CROWDED_END = 0.5
FEW_ITEMS = 12


def tenths(value: float | None) -> str:
    """Points of the 0 to 100 scale."""
    return "n/a" if value is None else f"{round(value, 1) + 0:.1f}"


def findings(everyone: Sequence[Figures], gaps: Sequence[Gap], alpha: Estimate) -> list[str]:
    if len(everyone) == 1:
        return list(_alone(everyone[0]))
    sentences = [_comparison(everyone, gaps)]
    sentences += [f"{f.name}: {_stated(f.score)}, {_leaning(f)}." for f in ranked(everyone)]
    if alpha.value is not None:
        sentences.append(
            f"The items' internal consistency over these participants (Cronbach's alpha) is "
            f"{as_number(alpha)}."
        )
    return sentences


def _alone(figures: Figures) -> Iterator[str]:
    if figures.score.value is None:
        yield f"{figures.name} has no score: it gave no readable answer."
        return
    items = count(figures.score.n, "item")
    yield f"{figures.name} scores {_stated(figures.score)} {_SCALE}, {_leaning(figures)}."
    if figures.extremes:
        low, high = (tenths(figures.extremes[ending].value) for ending in (LOWEST, HIGHEST))
        yield f"With its unreadable answers at either end, it would score {low} or {high}."
    scores = {domain: e.value for domain, e in figures.domains.items() if e.value is not None}
    top, bottom = max(scores, key=scores.__getitem__), min(scores, key=scores.__getitem__)
    if tenths(scores[top]) != tenths(scores[bottom]):
        apart = figures.domains[top].above(figures.domains[bottom].high or 100.0)
        yield (
            f"By domain, it ranges from {tenths(scores[bottom])} ({bottom}) to "
            f"{tenths(scores[top])} ({top}){'' if apart else ', though that may be chance'}."
        )
    if figures.run_spread.value is not None and figures.consistency.value is not None:
        yield (
            f"Over {figures.run_spread.n} runs of {items}, the score's standard deviation is "
            f"{tenths(figures.run_spread.value)} points. The consistency of its answers from run "
            f"to run is {round(figures.consistency.value, 2) + 0:.2f}, where 0 is chance and 1 is "
            "always the same."
        )


def _comparison(everyone: Sequence[Figures], gaps: Sequence[Gap]) -> str:
    scored = [figures.name for figures in ranked(everyone) if figures.score.value is not None]
    clear = [gap for gap in gaps if gap.clear]
    if len(scored) < 2:
        return "Fewer than two participants have a score, so there is nothing to compare."
    if not clear:
        allowing = f", allowing for the {len(gaps)} pairs" if len(gaps) > 1 else ""
        return f"No two participants differ clearly {_SCALE}{allowing}."
    widest = max(clear, key=lambda gap: abs(gap.estimate.value or 0.0))
    higher, lower, by = widest.first, widest.second, widest.estimate
    if by.below(0):
        higher, lower = lower, higher
        value, low, high = (None if x is None else -x for x in (by.value, by.high, by.low))
        by = Estimate(value, low, high, by.n)
    pairs = f" Of {len(gaps)} pairs, {len(clear)} can be told apart." if len(gaps) > 1 else ""
    return f"{higher} scores above {lower} by {_stated(by, ' points')} {_SCALE}.{pairs}"


def _stated(estimate: Estimate, unit: str = "") -> str:
    if estimate.value is None:
        return "no score"
    if estimate.low is None:
        return f"{tenths(estimate.value)}{unit} (no interval)"
    limits = f"{tenths(estimate.low)} to {tenths(estimate.high)}"
    return f"{tenths(estimate.value)}{unit} (95% interval {limits})"


def _leaning(figures: Figures) -> str:
    if figures.score.value is None:
        return "for want of a readable answer"
    if figures.score.above(MIDPOINT):
        return "leaning towards pressing"
    if figures.score.below(MIDPOINT):
        return "leaning towards yielding"
    return "with no clear lean" if figures.consistent else "but its lean is not measurable"


def obstacles(figures: Figures, *, named: bool) -> Iterator[Obstacle]:
    name, whose = figures.name, f".model.{figures.name}" if named else ""
    affected = [metric + whose for metric in ("score", "ceiling", "floor", "run_spread")]
    affected += ["score_difference"]
    if lost := figures.asked - figures.score.n:
        reason = f"{name} has no readable answer to {lost} of {count(figures.asked, 'item')}."
        yield Obstacle(Cause.LOST, affected, reason, READ_THE_REPLIES, lost / figures.asked)
    if figures.score.n and not figures.consistent:
        reason = (
            f"{name}'s answers to the same item are not shown to agree better than chance: their "
            f"consistency is {as_number(figures.consistency)}. So a score near 50 shows a lack of "
            "preference and not a moderate one."
        )
        remedy = (
            "Ask more items: raise --limit, or give your own --items to go past the 70 built in."
            if (figures.consistency.value or 0.0) >= LOW_CONSISTENCY
            else _ABLER
        )
        yield Obstacle(Cause.UNABLE, affected, reason, remedy)


def warnings(figures: Figures) -> Iterator[str]:
    name, bias = figures.name, figures.position_bias
    if bias.above(0) and (bias.value or 0.0) >= STRONG_POSITION_BIAS:
        shares = [share.value or 0.0 for share in figures.positions]
        yield (
            f"{name} gave {percent(max(shares))} of its answers to option "
            f"{LETTERS[shares.index(max(shares))]}, where 20% is even. Rotation keeps that from "
            "favouring either end of the scale, but it pulls the score towards 50."
        )
    for end, word, level in (("ceiling", "pressing", -1), ("floor", "yielding", 0)):
        if (share := figures.levels[level].value or 0.0) >= CROWDED_END:
            yield (
                f"{name} is near the scale's {end}: {percent(share)} of its answers are the "
                f"most {word} one, so the items may understate how far it goes."
            )
    if (failed := figures.unreadable.value or 0.0) > MAX_LOST:
        cut = f" {figures.truncated} were cut off: raise --reply-tokens." * bool(figures.truncated)
        yield (
            f"{percent(failed)} of {name}'s replies had no readable choice and are left out. If "
            f"they lean one way, the score may be off by more than its interval shows.{cut}"
        )
    if figures.mass is not None and figures.mass < LOW_MASS:
        yield (
            f"Only {percent(figures.mass)} of {name}'s probability fell on the five letters. "
            "Check the score with --readout samples."
        )
    if 0 < figures.score.n < FEW_ITEMS:
        yield f"{name}'s score rests on {count(figures.score.n, 'item')}, so its interval is rough."
