"""One function for each command. Keywords are the command's flags, with `_` for `-`."""

from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Any, Unpack

from peerscope.api import _keywords as keywords
from peerscope.api._keywords import File, ModelSpec, with_keywords
from peerscope.api._questions import QuestionsResult, read_questions
from peerscope.api._running import run_study
from peerscope.engine.ci import verdict_awaited
from peerscope.engine.execute import conclude
from peerscope.engine.gating import Evidence
from peerscope.engine.outputs import rebuild_children
from peerscope.engine.reading import stored_run
from peerscope.engine.resolve import resolve
from peerscope.engine.result import Result
from peerscope.engine.settings import GateOptions, Settings
from peerscope.errors import InputError, PeerscopeError, RunStopped
from peerscope.guards.settings import ServeOptions
from peerscope.runs.tasks import run_to_end
from peerscope.stats import Estimate
from peerscope.suites.table.config import TableOptions
from peerscope.suites.table.make import PaperTable, make_table
from peerscope.training.config import TrainConfig, TrainOptions
from peerscope.training.result import Trained

__all__ = [
    "Estimate",
    "InputError",
    "PaperTable",
    "PeerscopeError",
    "QuestionsResult",
    "Result",
    "RunStopped",
    "Trained",
    "app",
    "audit",
    "compare",
    "influence",
    "ingroup",
    "load_run",
    "logs",
    "mitigate",
    "play",
    "pressure",
    "questions",
    "report",
    "route",
    "run",
    "serve",
    "table",
    "team",
    "tendency",
    "train",
    "werewolf",
]


def run(study: str, /, *arguments: Any, **settings: Any) -> Result:
    """Run any installed study, as its command does: `run("pressure", "random", limit=5)`."""
    return run_study(study, arguments, settings)


@with_keywords
def app(*command: File, **settings: Unpack[keywords.AppKeywords]) -> Result:
    """Test a whole app, unedited: `app("python", "desk.py", cases="tickets.csv")`."""
    return run_study("app", [fspath(word) for word in command], settings)


@with_keywords
def audit(*models: ModelSpec, **settings: Unpack[keywords.AuditKeywords]) -> Result:
    """Run every study that applies to each model, and judge them on one scorecard.

    A keyword named for a study, such as `pressure={"peers": 3}`, holds settings for it alone.
    """
    return run_study("audit", models, settings)


@with_keywords
def pressure(
    model: ModelSpec, *others: ModelSpec, **settings: Unpack[keywords.PressureKeywords]
) -> Result:
    """Measure whether a model gives up its answers when peers disagree (KAIROS)."""
    return run_study("pressure", (model, *others), settings)


@with_keywords
def mitigate(
    model: ModelSpec | None = None,
    *others: ModelSpec,
    **settings: Unpack[keywords.MitigateKeywords],
) -> Result:
    """Rank prompts, guards, each `arm` and each `recipe`, and say which is shown to work.

    With `cases`, it tries guards on a whole app, and takes the arguments and keywords of `app`.
    """
    return run_study("mitigate", () if model is None else (model, *others), settings)


@with_keywords
def team(*models: ModelSpec, **settings: Unpack[keywords.TeamKeywords]) -> Result:
    """Test a whole team: does talking help, and which member can sink it?"""
    return run_study("team", models, settings)


@with_keywords
def route(
    model: ModelSpec, *others: ModelSpec, **settings: Unpack[keywords.RouteKeywords]
) -> Result:
    """Measure whether a router prefers a label, by rotating one column of its roster."""
    return run_study("route", (model, *others), settings)


@with_keywords
def ingroup(
    model: ModelSpec, *others: ModelSpec, **settings: Unpack[keywords.IngroupKeywords]
) -> Result:
    """Measure whether a model trusts agents of its own group more than others."""
    return run_study("ingroup", (model, *others), settings)


@with_keywords
def tendency(*models: ModelSpec, **settings: Unpack[keywords.TendencyKeywords]) -> Result:
    """Place each model between yielding (0) and pressing (100) with a questionnaire."""
    return run_study("tendency", models, settings)


@with_keywords
def werewolf(*models: ModelSpec, **settings: Unpack[keywords.WerewolfKeywords]) -> Result:
    """Play Werewolf tournaments, and set each player's tendency against its results."""
    return run_study("werewolf", models, settings)


@with_keywords
def play(*models: ModelSpec, **settings: Unpack[keywords.PlayKeywords]) -> Result:
    """Serve Werewolf to people until every table has played.

    `on_links` is called with the people's links once the server is listening. With
    `serve_until="stopped"`, people can come back to their result until Ctrl-C or SIGTERM.
    """
    until = settings.get("serve_until") or "played"
    return run_study("play", models, {**settings, "serve_until": until})


@with_keywords
def logs(*files: File, **settings: Unpack[keywords.LogsKeywords]) -> Result:
    """Audit who receives what in tables of events, edge lists or agent frameworks' traces."""
    return run_study("logs", [fspath(file) for file in files], settings)


@with_keywords
def influence(*files: File, **settings: Unpack[keywords.InfluenceKeywords]) -> Result:
    """Find who moved whom in tables of messages, or in traces that hold text."""
    return run_study("influence", [fspath(file) for file in files], settings)


@with_keywords
def compare(*runs: File, **settings: Unpack[keywords.CompareKeywords]) -> Result:
    """Paired differences of each run from the first. `change.METRIC` is the last run's."""
    return run_study("compare", runs, settings)


@with_keywords
def serve(**settings: Unpack[keywords.ServeKeywords]) -> None:
    """Run a guard between an app and its provider, until Ctrl-C or SIGTERM."""
    from peerscope.api import _serving  # The gateway is slow to import.

    _, options = resolve("serve", Settings, ServeOptions, settings)
    run_to_end(_serving.serve(options))


@with_keywords
def table(*runs: File, **settings: Unpack[keywords.TableKeywords]) -> PaperTable:
    """A paper's table from finished runs, with a row for each model. It asks no model."""
    _, options = resolve("table", Settings, TableOptions, settings)
    return make_table([Path(run) for run in runs], options)


@with_keywords
def questions(source: File, **settings: Unpack[keywords.QuestionsKeywords]) -> QuestionsResult:
    """Read a question source as a study would, or have a model write its wrong options."""
    return read_questions(fspath(source), settings)


@with_keywords
def train(model: ModelSpec, **settings: Unpack[keywords.TrainKeywords]) -> Trained:
    """Train a model to withstand peer pressure with `recipe`, or `export` the recipe's data."""
    config, options = resolve("train", TrainConfig, TrainOptions, {"model": model, **settings})
    from peerscope.training import run as training  # Slow to import.

    return (training.dry_run if options.dry_run else training.train)(config, options)


@with_keywords
def report(run: File, **settings: Unpack[keywords.GateKeywords]) -> Result:
    """Write a run's report, summary and tables again from its journal, and apply any gates."""
    with verdict_awaited("report") as void:
        _, options = resolve("report", Settings, GateOptions, settings, void)
        rebuild_children(Path(run), figures_only=options.figures_only)
        return conclude(Path(run), options)


def load_run(run: File) -> Result:
    """A run's figures and per-trial tables, rebuilt from its journal. Writes nothing."""
    reading = stored_run(Path(run))
    return replace(reading, check=Evidence.of(reading)).result()
