"""The sections of the report, and the terminal's table."""

from collections.abc import Sequence

import polars as pl
from markupsafe import Markup

from peerscope.engine.result import Result
from peerscope.report import charts
from peerscope.report.breakdown import Breakdown
from peerscope.report.names import fitted
from peerscope.report.numbers import between, percent
from peerscope.report.page import render
from peerscope.report.text import shortened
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
        *((name, percent(v), between(lo, hi, percent), percent(u)) for name, v, lo, hi, u in rows),
    ]


def body(
    estimates: InfluenceEstimates,
    messages: pl.DataFrame,
    pairs: pl.DataFrame,
    transcripts: Sequence[Transcript],
) -> Markup:
    files = {_title(estimates, file): file for file in (None, *estimates.files[:_MOST_FILES])}
    return render(
        __package__,
        "influence.html",
        is_graded=estimates.get("accuracy_first").value is not None,
        files=Breakdown(files.items(), lambda file, measure: estimates.get(measure, None, file)),
        views={title: v for title, file in files.items() if (v := _view(estimates, pairs, file))},
        example=_example(messages),
        sources=[transcript.source for transcript in transcripts[:_MOST_ROWS]],
        more_files=len(estimates.files) > _MOST_FILES,
    )


def _title(estimates: InfluenceEstimates, file: str | None) -> str:
    return file or ("All files" if estimates.files else "All episodes")


def _view(
    estimates: InfluenceEstimates, pairs: pl.DataFrame, file: str | None
) -> dict[str, object] | None:
    """Who was followed in one file, or in all."""
    ranked = dict(list(estimates.by_agent("adoption", file).items())[:MOST_PAIRED])
    if not ranked:
        return None
    ahead = leaders(estimates, file)
    agents = list(dict.fromkeys([*ranked, *estimates.by_agent("unreadable", file)]))[:MOST_PAIRED]
    labelled = ((agent + " (leads)" * (agent in ahead), agent) for agent in agents)
    sums = (pairs.filter(file=file) if file else pairs).group_by("speaker", "listener")
    counts = sums.agg(pl.sum("adopted", "differed")).filter(pl.col("differed") > 0)
    taken = {(speaker, to): adopted / chances for speaker, to, adopted, chances in counts.rows()}
    return {
        "ranked": ranked,
        "agents": Breakdown(labelled, lambda agent, measure: estimates.get(measure, agent, file)),
        "pairs": charts.heat_map(
            f"{_title(estimates, file)}: how often each listener took up each speaker's answer",
            [[taken.get((speaker, listener)) for listener in agents] for speaker in ranked],
            list(ranked),
            agents,
            x_label="Listener",
            y_label="Speaker",
        ),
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
