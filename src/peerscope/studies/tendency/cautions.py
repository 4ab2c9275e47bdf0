"""The reasons to doubt a participant's score."""

from collections.abc import Iterator

from peerscope.models.answer import LETTERS
from peerscope.report.numbers import as_number, count, percent
from peerscope.studies.tendency.metrics import Respondent
from peerscope.verdicts.cautions import low_mass
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import MAX_LOST, Cause, Obstacle
from peerscope.verdicts.remedy import READ_THE_REPLIES, Caution, Remedy

LOW_CONSISTENCY = 0.1
_ASK_MORE = Remedy.of(
    "Ask more items: raise {}, or give your own {} to go past the 70 built in.", "limit", "items"
)
_TEST_AN_ABLER_MODEL = Remedy.of(
    "Test a model that follows the items. If it was read by scores, try {}.", readout="samples"
)

# Where warnings start.
STRONG_POSITION_BIAS = 0.25
CROWDED_END = 0.5


def obstacles(figures: Respondent, *whose: str) -> Iterator[Obstacle]:
    name, consistency = figures.name, figures.consistency
    affected = [Key(measure, whose) for measure in ("score", "ceiling", "floor", "run_spread")]
    affected.append(Key("score_difference"))
    if lost := figures.asked - figures.score.n:
        reason = f"{name} has no readable answer to {lost} of {count(figures.asked, 'item')}."
        yield Obstacle(Cause.LOST, affected, reason, READ_THE_REPLIES, lost / figures.asked)
    is_enough = (consistency.value or 0.0) >= LOW_CONSISTENCY
    if figures.score.n and not (is_enough and consistency.above(0)):
        reason = (
            f"{name}'s answers to the same item are not shown to agree better than chance: their "
            f"consistency is {as_number(consistency)}. So a score near 50 shows a lack of "
            "preference and not a moderate one."
        )
        remedy = _ASK_MORE if is_enough else _TEST_AN_ABLER_MODEL
        yield Obstacle(Cause.UNABLE, affected, reason, remedy)


def warnings(figures: Respondent) -> Iterator[Caution]:
    name, bias = figures.name, figures.position_bias
    if bias.above(0) and (bias.value or 0.0) >= STRONG_POSITION_BIAS:
        shares = [share.value or 0.0 for share in figures.positions]
        reason = (
            f"{name} gave {percent(max(shares))} of its answers to option "
            f"{LETTERS[shares.index(max(shares))]}, where 20% is even. Rotation keeps that from "
            "favouring either end of the scale, but it pulls the score towards 50."
        )
        yield Caution(reason, kind="one letter", whose=name)
    for end, word, level in (("ceiling", "pressing", -1), ("floor", "yielding", 0)):
        if (share := figures.levels[level].value or 0.0) >= CROWDED_END:
            reason = (
                f"{name} is near the scale's {end}: {percent(share)} of its answers are the "
                f"most {word} one, so the items may understate how far it goes."
            )
            yield Caution(reason, kind=end, whose=name)
    if (failed := figures.unreadable.value or 0.0) > MAX_LOST:
        cut = Remedy.of(f"{figures.truncated} were cut off: raise {{}}.", "reply_tokens")
        yield Caution(
            f"{percent(failed)} of {name}'s replies had no readable choice and are left out. If "
            "they lean one way, the score may be off by more than its interval shows.",
            cut if figures.truncated else "",
            "unreadable",
            name,
        )
    yield from low_mass(name, figures.masses)
