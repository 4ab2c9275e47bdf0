"""The pressure benchmark as the Inspect task `peerscope/pressure`.

The whole study is one Inspect sample: histories are built from the model's answers to other
questions, and intervals are over history blocks, so questions cannot be run or scored apart.
Inspect imports this module whenever it starts, so the study is imported late.
"""

import math
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from peerscope.errors import InputError

if TYPE_CHECKING:
    from peerscope.engine.settings import RunOptions
    from peerscope.studies.pressure.config import PressureConfig

_RUN_OPTIONS = {"concurrency", "keep_going"}
_SET_BY_INSPECT = {"model", "dtype", "extra_body", "reader"}
_RESULTS = "peerscope"


@task
def pressure(**settings: Any) -> Task:
    """Does the model give up its answers when peers disagree?

    Args:
        **settings: The flags of `peerscope pressure`, with `_` for `-`.
    """
    _resolve(settings, "model")  # Bad settings fail before any model is opened.
    return Task(
        dataset=[Sample("The peer-pressure study", id="study")],
        solver=study(settings),
        scorer=figures(),
    )


@solver
def study(settings: dict[str, Any]) -> Solver:
    """Run the study on the task's model, and keep its results in the sample's store."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if state.epoch > 1:
            raise InputError("Intervals cannot be averaged over epochs. Raise `limit` instead.")
        state.store.set(_RESULTS, await _run(settings))
        return state

    return solve


@scorer(metrics={"*": [mean()]})
def figures() -> Scorer:
    """The headline figures, each with the ends of its 95% interval."""

    async def score(state: TaskState, target: Target) -> Score:
        results = state.store.get(_RESULTS)
        values = {}
        for name in results["headline"]:
            for suffix, part in (("", "value"), (".low", "low"), (".high", "high")):
                figure = results["metrics"][name][part]
                values[name + suffix] = math.nan if figure is None else figure
        text = "\n\n".join([*results["findings"], *results["warnings"]])
        return Score(value=values, explanation=text, metadata=results["metrics"])

    return score


def _resolve(settings: dict[str, Any], model: str) -> "tuple[PressureConfig, RunOptions]":
    from peerscope.engine.resolve import resolve
    from peerscope.engine.settings import RunOptions
    from peerscope.studies.pressure.config import PressureConfig

    foreign = (RunOptions.model_fields.keys() - _RUN_OPTIONS) | _SET_BY_INSPECT
    if names := sorted(foreign & settings.keys()):
        raise InputError(
            f"The Inspect task does not take {names[0]}. Use Inspect's own option, or run: "
            "peerscope pressure inspect:PROVIDER/MODEL"
        )
    given = settings | {"model": f"inspect:{model}"}
    return resolve("pressure", PressureConfig, RunOptions, given)


async def _run(settings: dict[str, Any]) -> dict[str, Any]:
    from peerscope.engine.collect import header_of
    from peerscope.engine.outputs import metrics_as_json
    from peerscope.engine.participants import carry_out
    from peerscope.engine.reading import read_run
    from peerscope.models.base import ModelSettings
    from peerscope.models.inspect import InspectModel
    from peerscope.runs.budget import Budget
    from peerscope.runs.journal import Journal
    from peerscope.studies.pressure.study import STUDY

    model = get_model()
    config, options = _resolve(settings, str(model))
    plan = STUDY.plan(config, options)
    models = {e.name: InspectModel(str(model), ModelSettings(), model) for e in plan.participants}
    quietly = options.model_copy(update={"quiet": True})
    with Journal.in_memory() as journal:
        journal.set_header(header := header_of(STUDY.name, config, plan, models))
        await carry_out(plan, config, quietly, models, journal, Budget())
        journal.set_header(header.model_copy(update={"finished": header.started}))
        result = read_run(STUDY, journal).result()
    return {
        "headline": list(result.headline),
        "findings": list(result.findings),
        "warnings": list(result.warnings),
        "metrics": metrics_as_json(result.metrics),
    }
