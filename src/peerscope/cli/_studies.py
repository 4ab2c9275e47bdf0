"""Make a study's command from what the study declares."""

from typing import Annotated, Any

from cyclopts import Parameter

from peerscope.cli._flags import Subcommand
from peerscope.engine.command import Command
from peerscope.engine.study import Study


def subcommand(study: Study[Any], command: Command) -> Subcommand:
    def run(*arguments: str, **settings: Any) -> int:
        from peerscope import api
        from peerscope.cli._show import show_result
        from peerscope.report.terminal import show, show_table

        result = api.run(study.name, *arguments, **settings)
        is_its_own = result.study == study.name and not result.forecasts
        if command.table and is_its_own:
            headings, *rows = command.table(result)
            show_table(headings, rows)
        code = show_result(result)
        if command.closing and is_its_own and (text := command.closing(result)):
            show(f"\n{text}")
        return code

    words = study.config.model_fields[command.takes].description
    run.__annotations__["arguments"] = Annotated[
        str, Parameter(name=command.takes.upper(), help=words)
    ]
    return Subcommand(command, run, (study.config, study.options))
