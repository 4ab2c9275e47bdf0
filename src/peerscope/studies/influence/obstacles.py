"""What keeps a transcript from showing that talk did no harm."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from peerscope.report.numbers import percent
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.metrics import Figures, Scope
from peerscope.verdicts.obstacles import Cause, Obstacle

_FLIPS = ("harmful_flips", "helpful_flips", "harmful_flip_rate", "helpful_flip_rate")
_ADOPTION = ("adoption", "net_adoption", "adoption_lead", "second_hand")
_READ = (
    "Give the speakers' answers with --choice-column, or use --leave-out for one that gives none. "
    "tables/answers.csv shows the rows that were not read."
)
_ANSWERS = "Give right answers with --answer-column or --answers."
_ROUNDS = "Check --episode-column and --round-column, or give transcripts in which agents reply."
_ROWS = "Mend the rows that the warnings list."


@dataclass(frozen=True)
class _Loss:
    """A share of what a figure should rest on."""

    lost: float
    of: float
    what: str
    remedy: str
    cause: Cause = Cause.LOST
    if_all: Cause | None = None
    """The cause where nothing is left, which no `--max-unreadable` allows."""

    @property
    def share(self) -> float:
        return self.lost / self.of


def obstacles_of(figures: Figures, transcripts: Sequence[Transcript]) -> Iterator[Obstacle]:
    for scope in figures.scopes:
        read = [t for t in transcripts if scope.file in (None, t.label)]
        where = " in ".join(filter(None, (scope.agent, scope.file)))
        where = f"For {where}: " if where else ""
        for metrics, losses in _losses(scope, read):
            if found := sorted((x for x in losses if x.lost), key=lambda loss: -loss.share):
                yield _obstacle([scope.name(metric) for metric in metrics], found, where)
        if scope.agent is None and _never_right(scope.held):
            yield Obstacle(
                Cause.UNABLE,
                [scope.name("accuracy_change")],
                f"{where}No first answer is right, so accuracy could not have fallen.",
                "Check that the choices and the right answers are written in one way.",
            )


def _never_right(held: pl.DataFrame) -> bool:
    return bool(held["start_read"].sum()) and not held["start_right"].sum()


def _losses(
    scope: Scope, read: Sequence[Transcript]
) -> Iterator[tuple[Sequence[str], list[_Loss]]]:
    """Figures that rest on the same messages, with each way in which they lack some."""
    held, heard = scope.held, scope.heard

    def unread(lost: float, of: float, what: str) -> _Loss:
        return _Loss(lost, of, what, _READ, Cause.UNREADABLE)

    def at(end: str, words: str) -> _Loss:
        lost, kept = (float(held[f"{end}_{part}"].sum()) for part in ("lost", "read"))
        return unread(lost, lost + kept, f"of the {words} round's messages have no readable answer")

    def episodes(lacking: float, what: str, remedy: str, if_all: Cause) -> _Loss:
        # An agent's figures are breakdowns of the totals, whose obstacles they share.
        lost = 0 if scope.agent else lacking
        return _Loss(lost, held.height, f"of the episodes {what}", remedy, if_all=if_all)

    def without(column: str) -> float:
        return float((held[column] == 0).sum())

    faulty = 0 if scope.agent else sum(sum(t.left_out.values()) for t in read)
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


def _obstacle(names: Sequence[str], losses: Sequence[_Loss], where: str) -> Obstacle:
    """Losses that are each allowed may be too much together. The largest comes first."""
    worst = losses[0]
    if worst.if_all and worst.share == 1:
        return Obstacle(worst.if_all, names, f"{where}All {worst.what}.", worst.remedy)
    reason = ", and ".join(f"{percent(loss.share)} {loss.what}" for loss in losses)
    remedy = " ".join(dict.fromkeys(loss.remedy for loss in losses))
    share = round(1 - math.prod(1 - loss.share for loss in losses), 12)
    return Obstacle(worst.cause, names, f"{where}{reason}.", remedy, share)
