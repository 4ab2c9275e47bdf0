"""What each command does: call the API and print its result.

`peerscope.api` is imported when it is first used, so that a command's `--help` stays quick.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import peerscope
from peerscope.cli import _show
from peerscope.cli._flags import Subcommand, switch
from peerscope.cli._tools import TOOLS
from peerscope.engine.registry import study_named
from peerscope.engine.settings import GateOptions, RunOptions
from peerscope.errors import InputError
from peerscope.guards.settings import ServeOptions
from peerscope.report.terminal import show
from peerscope.studies.distractors.config import QuestionsConfig
from peerscope.suites.table.config import TableOptions
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.ranks import is_first

if TYPE_CHECKING:
    import peerscope.api

_JSON = switch("--json", "Print every question as JSON, with the answer as an index from 0.")


def subcommand(name: str) -> Subcommand | None:
    """A tool's command, or one made from what a study declares. Some studies have none."""
    if name in TOOLS:
        return Subcommand(TOOLS[name], *_FUNCTIONS[name])
    study = study_named(name)
    if (command := study.command) is None:
        return None

    def run(*arguments: str, **settings: Any) -> int:
        result = peerscope.api.run(command.under or name, *arguments, **settings)
        return _show.result(result, command if result.study == name else None)

    words = study.config.model_fields[command.takes].description
    argument = Parameter(name=command.takes.upper(), help=words)
    run.__annotations__["arguments"] = Annotated[str, argument]
    return Subcommand(command, run, (study.config, study.options))


def _questions(
    source: Annotated[str, Parameter(help="A file, hf:ORG/NAME, or a name such as starter.")],
    /,
    *,
    as_json: Annotated[bool, _JSON] = False,
    **settings: Any,
) -> int:
    return _show.questions(peerscope.api.questions(source, **settings), as_json=as_json)


def _train(
    model: Annotated[str | None, Parameter(help="hf:ORG/NAME or hf:FOLDER.")] = None,
    /,
    *,
    show_list: Annotated[bool, switch("--list", "Show the recipes.")] = False,
    **settings: Any,
) -> int:
    if show_list:
        _show.recipes()
        return 0
    if model is None:
        raise InputError("Give a model: peerscope train hf:ORG/NAME --recipe NAME. See --list.")
    trained = peerscope.api.train(model, **settings)
    if is_first():
        _show.trained(trained, model)
    return 0


def _table(
    *runs: Annotated[Path, Parameter(help="Run folders: of a study, an audit or a mitigation.")],
    **settings: Any,
) -> int:
    table = peerscope.api.table(*runs, **settings)
    if out := settings.get("out"):
        show(f"Table: {out}")
    else:
        print(table.text, end="")
    _show.warnings(table.warnings, stderr=True)
    return 0


def _serve(**settings: Any) -> int:
    peerscope.api.serve(**settings)
    return 0


def _report(run: Annotated[Path, Parameter(help="The run folder.")], /, **settings: Any) -> int:
    return _show.result(peerscope.api.report(run, **settings))


_FUNCTIONS: dict[str, Any] = {
    "questions": (_questions, [QuestionsConfig, RunOptions]),
    "train": (_train, [TrainConfig, TrainOptions]),
    "serve": (_serve, [ServeOptions]),
    "table": (_table, [TableOptions]),
    "report": (_report, [GateOptions]),
}
