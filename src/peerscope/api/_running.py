"""The path that every study takes from a caller's settings to a judged result."""

from collections.abc import Mapping, Sequence
from typing import Any

from peerscope.engine.ci import verdict_awaited
from peerscope.engine.collect import check_batch, folder_of
from peerscope.engine.dispatch import study_for
from peerscope.engine.execute import execute
from peerscope.engine.forecast import forecast
from peerscope.engine.gating import Gates
from peerscope.engine.registry import study_named
from peerscope.engine.resolve import resolve
from peerscope.engine.result import Result
from peerscope.engine.settings import RunOptions, SettlingOptions
from peerscope.suites.side_by_side import study as side_by_side


def run_study(name: str, arguments: Sequence[Any], settings: Mapping[str, Any]) -> Result:
    with verdict_awaited(name) as void:
        study = study_named(study_for(name, settings))
        takes = study.command.takes if study.command else "model"
        taken = {takes: arguments[0] if takes == "model" else arguments} if arguments else {}
        config, given = resolve(
            name, study.config, study.options, taken | dict(settings), void, study.gate_preset
        )
        options = given if isinstance(given, RunOptions) else RunOptions(**dict(given))
        if isinstance(options, SettlingOptions):
            options = options.under(config.preset)
        if takes == "model" and len(arguments) > 1:
            both = {"study": name, "models": arguments, "each": config}
            study, (config, _) = (
                side_by_side.STUDY,
                resolve(name, side_by_side.SideBySideConfig, RunOptions, both),
            )
        plan, gates = study.plan(config, options), Gates(study, dict(config), options)
        if options.batch:
            check_batch(study.name, config, plan, options)
        if options.dry_run:
            folder = folder_of(study.name, plan.subject, config, options)
            return Result(study.name, folder, forecasts=forecast(study.name, config, plan, options))
        return execute(study, config, plan, options, gates)
