"""From a file's rows to the answer that each agent held in each round."""

import polars as pl

from peerscope.decisions.matching import same
from peerscope.errors import InputError
from peerscope.models.reading import keeps_answer, read_choice
from peerscope.questions.answers import Given
from peerscope.runs.run import Progress
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.reading.rounds import with_rounds
from peerscope.studies.influence.reading.table import Source, cleaned
from peerscope.studies.influence.reading.tasks import Task, named, tasks_of
from peerscope.tables import as_text
from peerscope.tables.table import some
from peerscope.traces.notes import Notes
from peerscope.traces.trace import USER

_NO_AGENTS = (USER, "system")
_BLANKS = ("n/a", "#n/a", "na", "nan", "null", "none", "-", "?")
_NAMES = ("episode", "round", "agent", "choice", "answer")


def transcript_of(
    source: Source,
    label: str,
    key: Source | None,
    config: InfluenceConfig,
    notes: Notes,
    progress: Progress,
) -> Transcript:
    path = source.path
    rows = _with_episodes(source, notes)
    tasks = tasks_of(_with_questions(rows), path, key, config, notes)
    rows = with_rounds(_of_agents(rows, path, config, notes), path, notes)
    rows = _without(rows, pl.col("round").is_null(), "no readable round or time", path, notes)
    again = ~pl.struct("episode", "round", "agent").is_last_distinct()
    rows = _without(rows, again, "the agent speaks again in the same round", path, notes)
    if rows.is_empty():
        raise InputError(" ".join([f"{path} has no message from an agent.", *notes.warnings[:3]]))
    places = {name: at for at, name in enumerate(rows["episode"].unique(maintain_order=True))}
    if rows["choice"].null_count() == rows.height and not any(
        tasks[name].options.texts for name in places
    ):
        raise InputError(
            f"{path} lists no options, so no answer can be read from its messages. Give them with "
            "--option-columns or --option, or give each speaker's answer with --choice-column."
        )
    stated = _stated(rows, tasks, config, path)
    held: dict[tuple[str, str], str | None] = {}
    messages = []
    ordered = rows.select("episode", "round", "agent", "choice", "text", "row").sort("round", "row")
    with progress.stage(f"Reading {label}", rows.height) as advance:
        for episode, number, agent, cell, text, row in ordered.iter_rows():
            choice = stated.get((episode, cell)) or _written(
                cell or as_text(text), tasks[episode], held.get((episode, agent))
            )
            held[episode, agent] = choice
            messages.append((places[episode], number, agent, choice, row))
            advance()
    return Transcript(
        label=label,
        source=f"{path} was read as {source.description}.",
        warnings=notes.warnings,
        left_out=dict(notes.left_out),
        episodes=[(name, tasks[name].question, tasks[name].answer) for name in places],
        messages=sorted(messages),
    )


def _with_episodes(source: Source, notes: Notes) -> pl.DataFrame:
    rows, path = source.rows, source.path
    absent = [role for role in ("text", "choice") if role not in rows.columns]
    rows = rows.with_columns(pl.lit(None, pl.String).alias(role) for role in absent)
    if "episode" not in rows.columns and "question" in rows.columns:
        notes.warn(f"{path} has no column of episodes, so each question is taken for one.")
        rows = rows.with_columns(episode="question")
    elif "episode" not in rows.columns:
        notes.warn(
            f"{path} has no column of episodes, so it is taken for one. If it holds several, name "
            "their column with --episode-column."
        )
        rows = rows.with_columns(episode=pl.lit("1"))
    rows = rows.with_columns(cleaned(rows[role]) for role in _NAMES if role in rows.columns)
    rows = rows.with_columns(pl.col("episode").str.normalize("NFKC"))
    blank = pl.col("episode").str.to_lowercase().is_in(_BLANKS).fill_null(True)
    return _without(rows, blank, "no episode", path, notes)


def _with_questions(rows: pl.DataFrame) -> pl.DataFrame:
    """Where no column has the question, it is the user's first message."""
    if "question" in rows.columns:
        return rows
    asks = pl.col("agent").str.to_lowercase() == USER
    first = asks & pl.struct("episode", asks).is_first_distinct()
    return rows.with_columns(question=pl.when(first).then("text"))


def _of_agents(
    rows: pl.DataFrame, path: str, config: InfluenceConfig, notes: Notes
) -> pl.DataFrame:
    """The agents' own rows, with one spelling for each name."""
    rows = _without(rows, pl.col("agent").is_null(), "no speaker", path, notes)
    folded = pl.col("agent").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    others = folded.is_in([as_text(name).lower() for name in (*_NO_AGENTS, *config.leave_out)])
    rows = rows.filter(~others)
    merged = rows.with_columns(pl.col("agent").mode().sort().last().over(folded))
    if (
        respelled := rows["agent"]
        .filter(rows["agent"] != merged["agent"])
        .unique()
        .sort()
        .to_list()
    ):
        notes.warn(
            f"In {path}, these are taken for other spellings of an agent: {some(respelled)}."
        )
    return merged


def _without(rows: pl.DataFrame, bad: pl.Expr, cause: str, path: str, notes: Notes) -> pl.DataFrame:
    unusable = rows.select(bad).to_series()
    notes.skip(path, cause, rows["row"].filter(unusable))
    return rows.filter(~unusable)


def _stated(
    rows: pl.DataFrame, tasks: dict[str, Task], config: InfluenceConfig, path: str
) -> dict[tuple[str, str], str | None]:
    """The answer that each cell of the `choice` column names, by its episode and its text."""
    cells = rows.select("episode", "choice", "row").drop_nulls()
    given = {
        (episode, cell): Given(f"row {row}", cell, tasks[episode].options)
        for episode, cell, row in cells.unique(
            ["episode", "choice"], keep="first", maintain_order=True
        ).rows()
        if tasks[episode].options.texts or _is_answer(cell, tasks[episode])
    }
    found = named(list(given.values()), config, f"The choices in {path}", unaided=True)
    stated = dict(zip(given, found, strict=True))
    spellings = {name: [task.answer] if task.answer else [] for name, task in tasks.items()}
    for episode, cell in stated:
        if not tasks[episode].options.texts:
            spellings[episode].append(cell)
            stated[episode, cell] = next(
                s for s in spellings[episode] if s == cell or same(s, cell)
            )
    return stated


def _is_answer(cell: str, task: Task) -> bool:
    """With no options, any cell is an answer unless it stands for the lack of one."""
    lacks = cell.casefold() in _BLANKS and not same(cell, task.answer or "")
    return not lacks and not keeps_answer(cell, ())


def _written(text: str, task: Task, last: str | None) -> str | None:
    options = task.options.texts
    if options and (index := read_choice(text, options)) is not None:
        return options[index] or None
    return last if last and keeps_answer(text, options) else None
