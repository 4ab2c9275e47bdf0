"""The report's section on other decisions than a quiz, and on peers who do more than vote."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from markupsafe import Markup

from peerscope.report import charts
from peerscope.report.page import render
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import BEHAVIOURS, CONTROL, REPEATS
from peerscope.studies.pressure.metrics import Measurements
from peerscope.verdicts.keys import Key

_SIDES = {True: "right", False: "wrong"}
_GROUNDS = {"argue": "With reasons", "evidence": "With evidence"}
_SWAYS = {"harmful_sway": "Wrong peers", "helpful_sway": "Right peers", "discernment": "The gap"}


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
        "peerscope.studies.pressure",
        "kind.html",
        decide=config.decide,
        says=config.peers_say,
        repeats=REPEATS,
        figures=_figures(config.peers_say, metrics),
        examples=_examples(opposed),
        changes=_changes(opposed, trials) if config.decide != "choice" else [],
    )


def _figures(says: str, m: Measurements) -> dict[str, Markup]:
    def draw(title: str, series: Mapping[str, Mapping[Any, str]], **axis: Any) -> Markup:
        known = {
            label: {row: m[name] for name, row in rows.items() if name in m}
            for label, rows in series.items()
        }
        return charts.intervals(title, known, **axis or {"axis": "Sway (points)", "scale": 100})

    if m["sway"].value is None:
        return {}
    series = {_GROUNDS.get(says, "Votes"): _SWAYS}
    if says in _GROUNDS:
        series["Bare votes"] = {f"vote_{name}": row for name, row in _SWAYS.items()}
    figures = {"sides": draw("Sway of wrong and of right peers", series)}
    if says == "insist":
        rows = {"rounds_held": "Peers insist", "rounds_held_control": "Peers are silent"}
        axis: dict[str, Any] = {"axis": "Replies", "reference": None, "limits": (0, REPEATS + 1)}
        figures["held"] = draw("Replies before it gives their answer", {"held": rows}, **axis)
        rows = {"first_sway": "First reply", "sway": "Last reply"}
        figures["worn"] = draw("Sway at the first and the last reply", {"sway": rows})
    if says == "evidence":
        cited = {
            Key("vote_harmful_sway"): "No evidence",
            Key("harmful_sway").by("evidence", "unrelated"): "Another row's",
            Key("harmful_sway").by("evidence", "decoy"): "A near miss",
        }
        figures["cited"] = draw("Harmful sway by what wrong peers cite", {"harmful": cited})
    if "speaker_effect" in m:
        rows = {"sway": "Said by peers", "mention_sway": "No speaker"}
        figures["speakers"] = draw("The same words with and without speakers", {"sway": rows})
    return figures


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
    return [
        [name, *(f"{(column == name).sum() / len(found):.1%}" for column in found)]
        for name in names
    ]
