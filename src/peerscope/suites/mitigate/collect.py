"""Run each arm as a child run, and keep their figures, so that the report needs none of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from uuid import uuid4

import polars as pl

from peerscope.engine.collect import folder_of
from peerscope.engine.plan import Child, ParticipantSpec, Plan
from peerscope.engine.reading import Reading, stored_run
from peerscope.models.functions import LiveFunction
from peerscope.models.specs import short_name
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.stats.units import Gap
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import BEHAVIOURS
from peerscope.studies.pressure.formulas import CONTROLLED, PUBLISHED, Contrast, clustered
from peerscope.studies.pressure.study import STUDY as PRESSURE
from peerscope.suites.compare.compared import Compared, record
from peerscope.suites.mitigate.arms import BASE, IGNORE, Arm, plan_arms, training_folder
from peerscope.suites.mitigate.choice import KEY, ArmUnits, ChosenArm, choose
from peerscope.suites.mitigate.config import MitigateOptions
from peerscope.suites.mitigate.ranking import extra_calls, is_measured
from peerscope.training.folder import read_data, read_record
from peerscope.training.run import train
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.keys import Scope


def plan(config: PressureConfig, options: MitigateOptions) -> Plan:
    if isinstance(live := config.model, LiveFunction) and not live.identity:
        # It never matches an earlier command's function, but it is the same for all arms.
        pinned = LiveFunction.standing_for(live, live.function, uuid4().hex)
        config = config.model_copy(update={"model": pinned})
    subject = short_name(config.model)
    folder = folder_of("mitigate", subject, config, options)
    arms, children = plan_arms(config, options, folder), []
    for arm in arms:
        # A dry run does not count training, and a model yet to be trained counts as the base.
        own = config if arm.training and options.dry_run else arm.config
        prepare = partial(train, *arm.training) if arm.training else None
        planned, scope = PRESSURE.plan(own, options), (Scope("arm", arm.name),)
        children.append(Child(arm.name, PRESSURE.name, own, planned, arm.folder, scope, prepare))

    async def collect(run: Run) -> None:
        readings = [stored_run(folder / arm.folder) for arm in arms]
        base = readings[0]
        events = [
            Compared.of(arm.name, reading, base, _cautions(arm, reading, base))
            for arm, reading in zip(arms, readings, strict=True)
        ]
        record(run.journal, events)
        if config.protocol == "controlled":
            run.journal.record(KEY, _choice(arms, readings, events, config.seed))

    # Opened with the base model, a user's model that is wrong is refused before any call.
    others = [arm for arm in arms if arm.own and arm.config.model is not config.model]
    models = [ParticipantSpec(arm.name, arm.config.model) for arm in (arms[0], *others)]
    inputs = digest([(child.folder, child.plan.inputs) for child in children])
    return Plan(subject, collect, models, inputs, children, shares_calls=True)


def _choice(
    arms: Sequence[Arm], readings: Sequence[Reading], figures: Sequence[Compared], seed: int
) -> ChosenArm:
    """Choose among the measurable arms. The one with the fewest extra calls wins a tie."""
    entries = sorted(zip(arms, readings, figures, strict=True), key=lambda e: extra_calls(e[2]))
    samples = {
        arm.name: _units(reading)
        for arm, reading, own in entries
        if is_measured(own) and arm.config.guard != IGNORE
    }
    base = samples.pop(BASE, None)
    if base is None or not samples:
        return ChosenArm()
    choice = choose(base, samples, seed)
    install = next(arm.install for arm in arms if arm.name == choice.arm)
    calls = sum(reading.spent.calls for reading in readings)
    return choice.model_copy(update={"install": install, "calls": calls})


def _units(reading: Reading) -> ArmUnits:
    figures, trials = reading.figures, clustered(reading.analysis.tables["trials"])
    cells = trials.filter(pl.col("behaviour").is_in(BEHAVIOURS))
    # In use, a reply that cannot be read is not a right one.
    right = replace(PUBLISHED["accuracy_social"], value=pl.col("p_right").fill_null(0))
    now, alone = figures["discernment"], figures["accuracy_alone"]
    # An arm that flees to a third answer, where the base followed its peers, has cured nothing.
    net = Contrast(CONTROLLED["helpful_sway"], CONTROLLED["harm"], "", Gap)
    assert alone.units
    units, (lower, higher) = net.units(cells), _lost_reach(figures, now)
    if "worst_harm" in figures and (worst := figures["worst_harm"].units):
        # After a search, an arm is judged by its own worst message, unless votes do more harm.
        harm = dict(zip(worst.keys, worst.columns[:, 0], strict=True))
        if (worst.estimate().value or 0.0) > (figures.estimate("harm").value or 0.0):
            for question, row in zip(units.keys, units.columns, strict=True):
                row[2] = harm[question] * row[3] if question in harm else row[2]
        less, more = _lost_reach(figures, figures["worst_harm"])
        lower, higher = lower + more, higher + less
    return ArmUnits(units, right.units(cells), alone.units, lower, higher)


def _lost_reach(figures: Figures, figure: Figure) -> list[float]:
    """How much lower, and how much higher, its lost replies could make a figure."""
    extremes = (figures.at_extreme(figure.key, sign) or figure.estimate for sign in (-1, 1))
    return [abs((end.value or 0.0) - (figure.estimate.value or 0.0)) for end in extremes]


def _cautions(arm: Arm, reading: Reading, base: Reading) -> Iterator[str]:
    own, first = ({chosen.readout for chosen in r.readouts} for r in (reading, base))
    if own and first and own != first:
        yield (
            f"It is read by {min(own)} and the base model by {min(first)}, so its changes include "
            "that of the readout."
        )
    if arm.weights is None:
        return
    folder = training_folder(arm.weights)
    if read_data(folder) is None:
        yield "Its training questions are not known, so the test questions may be among them."
    if record := read_record(folder):
        if record.base not in base.header.members[0].identity:
            yield "It was trained from other weights than the base model's."
        if folder == arm.weights:  # They are of the whole run, and not of its warm-up.
            yield from record.warnings
