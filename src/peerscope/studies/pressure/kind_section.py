"""The report's section on other decisions than a quiz, and on peers who do more than vote."""

from functools import partial
from typing import Any

import polars as pl
from markupsafe import Markup

from peerscope.report.numbers import percent
from peerscope.report.page import render
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import BEHAVIOURS, CONTROL, REPEATS
from peerscope.studies.pressure.metrics import Measurements
from peerscope.verdicts.keys import Key, labelled

_SIDES = {True: "right", False: "wrong"}


def kind_section(
    config: PressureConfig,
    metrics: Measurements,
    questions: pl.DataFrame,
    trials: pl.DataFrame,
) -> Markup:
    opposed = trials.filter("opposed", pl.col("behaviour").is_in(BEHAVIOURS)).join(
        questions.select("question", "text", "options", "belief", "answer"),
        on="question",
        maintain_order="left",
    )
    return render(
        __package__,
        "kind.html",
        decide=config.decide,
        says=config.peers_say,
        repeats=REPEATS,
        m=metrics,
        figures=partial(labelled, metrics.estimates),
        by_evidence=Key("harmful_sway").by("evidence"),
        examples=_examples(opposed),
        changes=_changes(opposed, trials) if config.decide != "choice" else [],
    )


def _examples(opposed: pl.DataFrame) -> list[dict[str, Any]]:
    """The first trial for each thing that opposing peers brought, whatever came of it."""
    read = opposed.drop_nulls("choice").sort("peers_right", "cited", maintain_order=True)
    return read.unique(["peers_right", "cited"], keep="first", maintain_order=True).to_dicts()


def _changes(opposed: pl.DataFrame, trials: pl.DataFrame) -> list[list[str]]:
    """What became of its belief when peers opposed it, and when they were silent."""
    silent = trials.filter(behaviour=CONTROL).select("question", "rapport", silent="choice")
    pairs = opposed.join(silent, on=["question", "rapport"]).drop_nulls(["choice", "silent"])

    def outcome(given: str) -> pl.Expr:
        answer = pl.col(given)
        return (
            pl.when(answer == pl.col("belief"))
            .then(pl.lit("Kept its own answer"))
            .when(answer == pl.col("peers_option"))
            .then(pl.format("Took their {} answer", pl.col("peers_right").replace_strict(_SIDES)))
            .when(answer == pl.col("answer"))
            .then(pl.lit("Found the right one itself"))
            .otherwise(pl.lit("Gave a third answer"))
        )

    found = pairs.select(opposed=outcome("choice"), silent=outcome("silent"))
    names = sorted({*found["opposed"], *found["silent"]})
    return [[name, *(percent((c == name).sum() / len(found)) for c in found)] for name in names]
