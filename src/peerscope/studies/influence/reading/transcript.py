"""From a file's rows to the answer that each agent held in each round."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from peerscope.decisions.matching import read_open, same
from peerscope.errors import InputError
from peerscope.models.reading import keeps_answer, split_reasoning
from peerscope.questions.answers import Given
from peerscope.runs.expect import OneOf, OpenText, Readable
from peerscope.runs.run import Progress, Run
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.reading.rounds import with_rounds
from peerscope.studies.influence.reading.table import MessageTable, cleaned
from peerscope.studies.influence.reading.tasks import Task, named, tasks_of
from peerscope.tables import as_text
from peerscope.tables.table import some
from peerscope.traces.notes import Notes
from peerscope.traces.trace import USER

_NO_AGENTS = (USER, "system")
_BLANKS = ("n/a", "#n/a", "na", "nan", "null", "none", "-", "?")
_NAMES = ("episode", "round", "agent", "choice", "answer")


@dataclass(frozen=True, slots=True)
class _Message:
    episode: int
    round: int
    agent: str
    row: int
    task: Task
    choice: str | None
    text: str | None
    """None where the answer comes from a column of its own."""


@dataclass(frozen=True)
class ReadTranscript:
    """A file's messages in order, each with the answer that the rules found in it."""

    about: Transcript
    """All but the messages."""
    messages: list[_Message]

    async def read_by_reader(self, run: Run) -> "ReadTranscript":
        async def read(message: _Message) -> _Message:
            if message.text is None or (not message.choice and keeps_answer(message.text)):
                return message
            key, expect = f"{self.about.label}/{message.row}", _expected(message.task)
            found = await run.read(message.agent, key, message.text, expect)
            return replace(message, choice=_as_choice(found, message.task))

        label = f"Reading {self.about.label} with the reader"
        return replace(self, messages=await run.map(label, read, self.messages))

    def transcript(self) -> Transcript:
        """One who only keeps an answer has the last, and an open answer has its first spelling."""
        held: dict[tuple[int, str], str | None] = {}
        spellings: dict[int, list[str]] = {}
        messages = []
        for said in self.messages:
            choice, task = said.choice, said.task
            if choice is None and said.text and keeps_answer(said.text):
                choice = held.get((said.episode, said.agent))
            elif choice and said.text and not task.options.texts:
                seen = spellings.setdefault(said.episode, [task.answer] if task.answer else [])
                choice = _first_spelling(choice, seen)
            held[said.episode, said.agent] = choice
            messages.append((said.episode, said.round, said.agent, choice, said.row))
        return self.about.model_copy(update={"messages": sorted(messages)})


def written_in(
    source: MessageTable,
    label: str,
    key: MessageTable | None,
    config: InfluenceConfig,
    notes: Notes,
    progress: Progress,
) -> ReadTranscript:
    path = source.path
    rows = _with_episodes(source, notes)
    tasks = tasks_of(_with_questions(rows), path, key, config, notes)
    rows = with_rounds(_of_agents(rows, path, config, notes), path, notes)
    rows = notes.without(rows, pl.col("round").is_null(), "no readable round or time", path)
    again = ~pl.struct("episode", "round", "agent").is_last_distinct()
    rows = notes.without(rows, again, "the agent speaks again in the same round", path)
    if rows.is_empty():
        raise InputError(" ".join([f"{path} has no message from an agent.", *notes.warnings[:3]]))
    places = {name: at for at, name in enumerate(rows["episode"].unique(maintain_order=True))}
    has_choices = rows["choice"].null_count() < rows.height
    stated = _stated(rows, tasks, config, path)
    messages = []
    ordered = rows.select("episode", "round", "agent", "choice", "text", "row").sort(
        "episode", "round", "row"
    )
    with progress.stage(f"Reading {label}", rows.height) as advance:
        for episode, number, agent, cell, text, row in ordered.iter_rows():
            task, choice = tasks[episode], stated.get((episode, cell))
            text = None if choice else split_reasoning(cell or as_text(text))[0]
            if text and (task.options.texts or not has_choices):
                choice = _as_choice(_expected(task).by_rules(text), task)
            messages.append(_Message(places[episode], number, agent, row, task, choice, text))
            advance()
    is_open = not (has_choices or any(tasks[name].options.texts for name in places))
    if is_open and not (config.reader or any(message.choice for message in messages)):
        raise InputError(
            f"{path} lists no options, and none of its messages ends on a plain answer. Give "
            "--reader MODEL, options with --option-columns or --option, or each speaker's answer "
            "with --choice-column."
        )
    about = Transcript(
        label=label,
        path=path,
        source=f"{path} was read as {source.description}.",
        warnings=notes.warnings,
        left_out=dict(notes.left_out),
        episodes=[(name, tasks[name].question, tasks[name].answer) for name in places],
        messages=[],
    )
    return ReadTranscript(about, messages)


def _with_episodes(source: MessageTable, notes: Notes) -> pl.DataFrame:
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
    return notes.without(rows, blank, "no episode", path)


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
    rows = notes.without(rows, pl.col("agent").is_null(), "no speaker", path)
    folded = pl.col("agent").str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    no_agent = folded.is_in([as_text(name).lower() for name in (*_NO_AGENTS, *config.leave_out)])
    rows = rows.filter(~no_agent)
    merged = rows.with_columns(pl.col("agent").mode().sort().last().over(folded))
    respelled = rows["agent"].filter(rows["agent"] != merged["agent"])
    if others := respelled.unique().sort().to_list():
        notes.warn(f"In {path}, these are taken for other spellings of an agent: {some(others)}.")
    return merged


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
            stated[episode, cell] = _first_spelling(cell, spellings[episode])
    return stated


def _is_answer(cell: str, task: Task) -> bool:
    """With no options, any cell is an answer unless it stands for the lack of one."""
    lacks = cell.casefold() in _BLANKS and not same(cell, task.answer or "")
    return not lacks and not keeps_answer(cell)


def _first_spelling(answer: str, seen: list[str]) -> str:
    """The first of `seen` that is the same answer. One that is new is added to them."""
    found = next((known for known in seen if known == answer or same(known, answer)), None)
    seen += [] if found else [answer]
    return found or answer


def _expected(task: Task) -> Readable[Any]:
    if task.options.texts:
        return OneOf(task.options.texts)
    return OpenText([task.answer] if task.answer else [], read_open)


def _as_choice(found: object, task: Task) -> str | None:
    if isinstance(found, int):
        return task.options.texts[found] or None
    return found if isinstance(found, str) else None
