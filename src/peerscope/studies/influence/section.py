"""The sections of the report, and the terminal's table."""

from collections.abc import Sequence

import polars as pl
from markupsafe import Markup

from peerscope.engine.result import Result
from peerscope.report import charts
from peerscope.report.names import fitted
from peerscope.report.numbers import MISSING, percent, points
from peerscope.report.page import render
from peerscope.report.text import shortened
from peerscope.stats import SHARE, Estimate
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.findings import leaders
from peerscope.studies.influence.metrics import MOST_PAIRED, InfluenceEstimates

_MOST_FILES, _MOST_ROWS, _MOST_ROUNDS = 6, 12, 8


def ranking(result: Result) -> list[Sequence[str]]:
    """The agents of all files together, the most followed first."""
    agents = result.tables["agents"].filter(pl.col("file").is_null()).head(_MOST_ROWS)
    rows = agents.select("agent", "adoption", "adoption_low", "adoption_high", "unreadable").rows()
    return [
        ("Agent", "Its answers taken up", "95% interval", "Unreadable"),
        *((name, percent(v), _span(low, high), percent(u)) for name, v, low, high, u in rows),
    ]


def body(
    estimates: InfluenceEstimates, messages: pl.DataFrame, transcripts: Sequence[Transcript]
) -> Markup:
    files = (None, *estimates.files[:_MOST_FILES])
    graded = estimates.get("accuracy_first").value is not None
    return render(
        __package__,
        "influence.html",
        accuracy=_accuracy(estimates, files) if graded else None,
        views=[view for file in files if (view := _view(estimates, file))],
        example=_example(messages),
        sources=[transcript.source for transcript in transcripts[:_MOST_ROWS]],
        more_files=len(estimates.files) > _MOST_FILES,
    )


def _title(estimates: InfluenceEstimates, file: str | None) -> str:
    return file or ("All files" if estimates.files else "All episodes")


def _accuracy(estimates: InfluenceEstimates, files: Sequence[str | None]) -> tuple[Markup, Markup]:
    def series(metric: str) -> dict[str, Estimate]:
        return {_title(estimates, f): estimates.get(metric, None, f) for f in files}

    ends = {"First round": series("accuracy_first"), "Last round": series("accuracy_last")}
    flips = {
        "Right to wrong": series("harmful_flip_rate"),
        "Wrong to right": series("helpful_flip_rate"),
    }
    return (
        _shares("Accuracy in the first round and in the last", ends, "Right answers (%)"),
        _shares("How often an answer flips, each way", flips, "Chances taken (%)"),
    )


def _shares(description: str, series: dict[str, dict[str, Estimate]], axis: str) -> Markup:
    return charts.intervals(description, series, axis=axis, reference=None, scale=100, limits=SHARE)


def _view(estimates: InfluenceEstimates, file: str | None) -> dict[str, object] | None:
    ranked = dict(list(estimates.by_agent("adoption", file).items())[:MOST_PAIRED])
    if not ranked:
        return None
    title, ahead = _title(estimates, file), leaders(estimates, file)
    agents = list(dict.fromkeys([*ranked, *estimates.by_agent("unreadable", file)]))[:MOST_PAIRED]

    def value(metric: str, agent: str, listener: str | None = None) -> float | None:
        return estimates.get(metric, agent, file, listener).value

    return {
        "title": title,
        "ranking": _shares(
            f"{title}: how often each agent's answers were taken up",
            {"Adoption": ranked},
            "Listeners who took up its answer (%)",
        ),
        "pairs": charts.heat_map(
            f"{title}: how often each listener took up each speaker's answer",
            [[value("adoption", s, listener) for listener in agents] for s in ranked],
            list(ranked),
            agents,
            write=lambda share: f"{100 * share:.0f}%",
            limits=SHARE,
            x_label="Listener",
            y_label="Speaker",
        ),
        "rows": [
            (
                agent + " (leads)" * (agent in ahead),
                percent(value("adoption", agent)),
                *(points(value(m, agent)) for m in ("adoption_lead", "net_adoption")),
                *(
                    percent(value(m, agent))
                    for m in ("accuracy_first", "accuracy_last", "unreadable")
                ),
            )
            for agent in agents
        ],
    }


def _example(messages: pl.DataFrame) -> dict[str, object] | None:
    """The episode in which the most agents went from the right answer to a wrong one."""
    right = (pl.col("choice") == pl.col("answer")).drop_nulls()
    ends = messages.group_by("episode", "agent").agg(fell=right.first() & ~right.last())
    falls = ends.group_by("episode").agg(pl.col("fell").sum()).filter(pl.col("fell") > 0)
    if falls.is_empty():
        return None
    worst = falls.sort("fell", "episode", descending=[True, False])["episode"][0]
    rows = messages.filter(episode=worst)
    first = rows.row(0, named=True)
    rounds = rows["round"].unique().sort().head(_MOST_ROUNDS).to_list()
    held = {(agent, at): choice for agent, at, choice in rows["agent", "round", "choice"].rows()}
    choices = rows["choice"].drop_nulls().unique(maintain_order=True)
    brief = dict(zip(choices, fitted(choices, 18, lines=1), strict=True))

    def cell(agent: str, at: int) -> Markup:
        if (choice := held.get((agent, at))) is None:
            return Markup("unreadable" if (agent, at) in held else "")
        mark, kind = ("✓", "good") if choice == first["answer"] else ("✗", "bad")
        return Markup('<span class="badge {}">{} {}</span>').format(kind, mark, brief[choice])

    agents = rows["agent"].unique(maintain_order=True).head(_MOST_ROWS)
    return {
        "episode": first["name"],
        "file": first["file"],
        "answer": shortened(first["answer"], 400),
        "columns": ["Agent", *(f"Round {at}" for at in rounds)],
        "rows": [[agent, *(cell(agent, at) for at in rounds)] for agent in agents],
    }


def _span(low: float | None, high: float | None) -> str:
    return MISSING if low is None else f"{percent(low)} to {percent(high)}"
