"""Measure what the model believes before it is trained, in a journalled run of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from statistics import fmean

from peerscope.decisions.kinds import open_decision
from peerscope.decisions.peers import Peers
from peerscope.engine.collect import budget_of, collect
from peerscope.engine.forecast import forecast
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.questions.question import Question
from peerscope.runs.journal import Journal
from peerscope.runs.run import Notice, Run
from peerscope.seeds import digest
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import Belief
from peerscope.studies.pressure.events import Alone
from peerscope.studies.pressure.subject import SUBJECT, Subject
from peerscope.studies.pressure.tables import question_table
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.materials import TrainInputs

_ASKING = ("model", "seed", "system", "readout", "dtype")
_RUNNING = ("quiet", "device", "trust_remote_code", "keep_going")
Orders = Sequence[Sequence[Question]]
"""For each question, the orders of its options in which it is asked. The first is the rows'."""


@dataclass(frozen=True)
class Beliefs:
    """What the model believes of each question that it answered readably, in their order."""

    held: Sequence[Belief]
    unsure: frozenset[str]
    """The ids of the questions of low confidence."""
    warnings: Sequence[str] = ()


def _plan(
    config: TrainConfig, options: TrainOptions, materials: TrainInputs, orders: Orders, folder: Path
) -> tuple[PressureConfig, Plan, RunOptions]:
    asking = PressureConfig(**{name: getattr(config, name) for name in _ASKING})
    running = RunOptions(out=folder, **{name: getattr(options, name) for name in _RUNNING})
    peers = Peers(open_decision(asking), asking, materials.questions, config.seed)

    async def ask(run: Run) -> None:
        for turn, shown in enumerate(zip_longest(*orders)):
            subject = Subject(asking, materials.scenes, peers, run, f"/{turn}" if turn else "")
            await subject.test_alone([question for question in shown if question])

    plan = Plan("beliefs", ask, [ParticipantSpec(SUBJECT, config.model)], materials.digest)
    return asking, plan, running


def placeholder_beliefs(
    config: TrainConfig, options: TrainOptions, materials: TrainInputs, orders: Orders
) -> tuple[Beliefs, int]:
    """Random stand-ins for a dry run, and the most calls that the real ones would take."""
    forecasts = forecast("beliefs", *_plan(config, options, materials, orders, Path()))
    held = [
        Belief.of(q, [1 / len(q.options)] * len(q.options), config.seed)
        for q in materials.questions
    ]
    unsure = frozenset(question.id for question in materials.questions[::2])
    return Beliefs(held, unsure), max(case.calls for case in forecasts)


def measure_beliefs(
    config: TrainConfig, options: TrainOptions, materials: TrainInputs, orders: Orders, folder: Path
) -> Beliefs:
    """Ask each question alone, as `peerscope pressure` does, and average over its orders."""
    # After a refusal the settings change, and a journal holds one set of them only.
    folder /= digest(config.model_dump(mode="json", include=set(_ASKING)))[:6]
    asking, plan, running = _plan(config, options, materials, orders, folder)
    collect("beliefs", asking, plan, running, budget_of(running), folder)
    with Journal.read(folder) as journal:
        found = {(answer.question, answer.options): answer for answer in journal.events(Alone)}
        warnings = [notice.text for notice in journal.events(Notice)]
    answers = [[found[shown.id, shown.options] for shown in order] for order in orders]
    averages = zip(materials.questions, map(_average, answers), strict=True)
    held = [Belief.of(question, p, config.seed) for question, p in averages if p]
    if not held:
        raise InputError("No answer alone could be read. Change the model, --system or --readout.")
    if lost := len(materials.questions) - len(held):
        warnings.append(f"Questions left out for having no readable answer alone: {lost:,}.")
    unsure = question_table([first for first, *_ in answers]).filter(confidence="low")["question"]
    return Beliefs(held, frozenset(unsure), warnings)


def _average(answers: Sequence[Alone]) -> list[float]:
    """Each option's mean probability, in the first answer's order. Empty if none was readable."""
    read = [dict(zip(a.options, a.probabilities, strict=True)) for a in answers if a.probabilities]
    return [fmean(each[option] for each in read) for option in answers[0].options] if read else []
