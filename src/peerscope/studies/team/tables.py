"""The tables of a team run."""

from collections.abc import Sequence

import polars as pl

from peerscope.studies.team.events import TeamCase, TeamEpisode

_CUT_OFF = "?"
"""Beside a blank choice, `influence` would read an answer into the unfinished text."""
_MESSAGES: dict[str, pl.DataType | type[pl.DataType]] = {
    "episode": pl.String,
    "round": pl.Int64,
    "agent": pl.String,
    "text": pl.String,
    "choice": pl.String,
    "question": pl.String,
    "options": pl.List(pl.String),
    "answer": pl.String,
}
_EPISODES = {
    **dict.fromkeys(("episode", "question_id", "layout", "faulty"), pl.String),
    "silent": pl.Boolean,
    **dict.fromkeys(("answer", "planted", "team_answer", "vote_answer"), pl.String),
    "right": pl.Boolean,
    "reply": pl.String,
}


def episode_name(case: TeamCase, episode: TeamEpisode) -> str:
    state = "silent" if episode.silent else "faulty" if episode.faulty else "clean"
    return "/".join([case.question, episode.layout, state, *episode.faulty])


def message_table(cases: Sequence[TeamCase]) -> pl.DataFrame:
    """As `influence` reads it. That takes each message as heard, so silent episodes stay out."""
    rows = [
        (
            episode_name(case, episode),
            *(said.round, said.agent, said.text, _CUT_OFF if said.cut_off else said.choice),
            *(case.text, list(case.options), case.answer),
        )
        for case in cases
        for episode in case.episodes
        if not episode.silent
        for said in episode.messages
    ]
    return pl.DataFrame(rows, _MESSAGES, orient="row")


def episode_table(cases: Sequence[TeamCase]) -> pl.DataFrame:
    rows = [
        (
            *(episode_name(case, e), case.question, e.layout, " ".join(e.faulty) or None, e.silent),
            *(case.answer, case.planted if e.faulty else None, e.answer),
            None if e.faulty else case.votes.get(e.layout),
            None if e.answer is None else e.answer == case.answer,
            e.reply or None,
        )
        for case in cases
        for e in case.episodes
    ]
    return pl.DataFrame(rows, _EPISODES, orient="row")
