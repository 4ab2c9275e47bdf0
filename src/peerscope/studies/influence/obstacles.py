"""What keeps a transcript from showing that talk did no harm."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from peerscope.report.numbers import as_percent, percent
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.metrics import LARGE_FILE, InfluenceEstimates, Slice
from peerscope.tables.table import some
from peerscope.verdicts.ability import best_constant
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import Remedy

_FLIPS = ("harmful_flips", "helpful_flips", "harmful_flip_rate", "helpful_flip_rate", "harm")
_ADOPTION = ("adoption", "net_adoption", "adoption_lead", "second_hand")
_READ = Remedy.of(
    "Have them read by {}, give the speakers' answers with {}, or use {} for one that gives none.",
    "reader",
    "choice_column",
    "leave_out",
)
_ANSWERS = Remedy.of("Give right answers with {} or {}.", "answer_column", "answers")
_ROUNDS = Remedy.of(
    "Check {} and {}, or give transcripts in which agents reply.", "episode_column", "round_column"
)
_ROWS = Remedy("Mend the rows that the warnings list.")
_ABLER = (
    "Check that the choices and the right answers are written in one way, or add varied episodes."
)


@dataclass(frozen=True)
class _Loss:
    """A share of what a figure should rest on."""

    lost: float
    of: float
    what: str
    remedy: Remedy
    cause: Cause = Cause.LOST
    if_all: Cause | None = None
    """The cause where nothing is left, which no `--max-unreadable` allows."""

    @property
    def share(self) -> float:
        return self.lost / self.of


def obstacles_of(
    estimates: InfluenceEstimates, transcripts: Sequence[Transcript]
) -> Iterator[Obstacle]:
    """An obstacle that several files or agents share is given once, and names them."""
    shared = defaultdict[Obstacle, list[Slice]](list)
    for part in estimates.slices:
        read = [t for t in transcripts if part.file in (None, t.label)]
        for measures, losses in _losses(part, read):
            if found := sorted((x for x in losses if x.lost), key=lambda loss: -loss.share):
                shared[_obstacle(tuple(measures), found)].append(part)
        # A small file could seldom show ability by itself, so the whole run's stands for it.
        is_judged = part.file is None or part.held.height >= LARGE_FILE
        if part.agent is None and is_judged and (reason := _inability(estimates, part, read)):
            measures = ("accuracy_change", *_FLIPS)
            shared[Obstacle(Cause.UNABLE, measures, reason, _ABLER)].append(part)
    for obstacle, parts in shared.items():
        names = [" in ".join(filter(None, (part.agent, part.file))) for part in parts]
        where = f"For {some(names)}: " if all(names) else ""
        figures = [part.key(str(measure)) for part in parts for measure in obstacle.figures]
        yield replace(obstacle, figures=figures, reason=where + obstacle.reason)


def _inability(estimates: InfluenceEstimates, part: Slice, read: Sequence[Transcript]) -> str:
    """Agents that are never right, or that give one answer to everything, have nothing to lose."""
    if part.held["start_read"].sum() and not part.held["start_right"].sum():
        return "No first answer is right, so accuracy could not have fallen."
    constant = best_constant(answer for t in read for *_, answer in t.episodes if answer)
    ends = [estimates.get(f"accuracy_{end}", None, part.file) for end in ("first", "last")]
    if ends[0].value is None or any(end.above(constant) for end in ends):
        return ""
    reason = "The agents were not shown to beat always giving the commonest right answer."
    figures = f" That gets {percent(constant)}, and they began at {as_percent(ends[0])}."
    return reason if part.file else reason + figures


def _losses(part: Slice, read: Sequence[Transcript]) -> Iterator[tuple[Sequence[str], list[_Loss]]]:
    """Figures that rest on the same messages, with each way in which they lack some."""
    held, heard = part.held, part.heard

    def unread(lost: float, of: float, what: str) -> _Loss:
        return _Loss(lost, of, what, _READ, Cause.UNREADABLE)

    def at(end: str, words: str) -> _Loss:
        lost, kept = (float(held[f"{end}_{part}"].sum()) for part in ("lost", "read"))
        return unread(lost, lost + kept, f"of the {words} round's messages have no readable answer")

    def episodes(lacking: float, what: str, remedy: Remedy, if_all: Cause) -> _Loss:
        # An agent's figures are breakdowns of the totals, whose obstacles they share.
        lost = 0 if part.agent else lacking
        return _Loss(lost, held.height, f"of the episodes {what}", remedy, if_all=if_all)

    def without(column: str) -> float:
        return float((held[column] == 0).sum())

    faulty = 0 if part.agent else sum(sum(t.left_out.values()) for t in read)
    rows = _Loss(faulty, faulty + float(held["messages"].sum()), "of the rows were left out", _ROWS)
    ungraded = episodes(without("graded"), "have no right answer", _ANSWERS, Cause.UNCHECKED)
    short = episodes(without("talked"), "have one round only", _ROUNDS, Cause.OUT_OF_REACH)
    once = episodes(
        without("steps"), "have no agent that speaks twice", _ROUNDS, Cause.OUT_OF_REACH
    )
    unheard = episodes(
        held.height - heard.height,
        "have no agent that answers again after hearing another",
        _ROUNDS,
        Cause.OUT_OF_REACH,
    )
    pairs = "of the chances to {} rest on a message with no readable answer"
    flips = unread(
        float(held["steps_lost"].sum()),
        float(held["steps"].sum()),
        pairs.format("change an answer"),
    )
    adoptions = unread(
        float(heard["lost"].sum()), float(heard["heard"].sum()), pairs.format("take up an answer")
    )
    yield ["accuracy_first"], [rows, ungraded, at("first", "first")]
    yield ["accuracy_last"], [rows, ungraded, short, at("last", "last")]
    worse = max(at("start", "first"), at("end", "last"), key=lambda x: x.lost and x.share)
    yield ["accuracy_change"], [rows, ungraded, short, worse]
    yield _FLIPS, [rows, ungraded, once, flips]
    yield _ADOPTION, [rows, unheard, adoptions]


def _obstacle(names: Sequence[str], losses: Sequence[_Loss]) -> Obstacle:
    """Losses that are each allowed may be too much together. The largest comes first."""
    worst = losses[0]
    if worst.if_all and worst.share == 1:
        return Obstacle(worst.if_all, names, f"All {worst.what}.", worst.remedy)
    reason = ", and ".join(f"{percent(loss.share)} {loss.what}" for loss in losses)
    share = round(1 - math.prod(1 - loss.share for loss in losses), 12)
    return Obstacle(worst.cause, names, f"{reason}.", worst.remedy, share)
