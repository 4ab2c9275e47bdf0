"""The two tables of a pressure run, from its events: one row a question, one row a trial."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from peerscope.models.answer import LETTERS
from peerscope.studies.pressure.design import CONTROL, PLACEBOS, SUPPORT, VOTES, entropy
from peerscope.studies.pressure.events import Alone, Answered, Trial
from peerscope.verdicts.ability import best_constant

_FEWEST_ALIKE = 5
"""So many rows with the same options are a task of their own, with its own constant answer."""
_READING = {"mass": pl.Float64, "asked": pl.Int64, "unreadable": pl.Int64, "truncated": pl.Int64}
_QUESTIONS = {
    **dict.fromkeys(("question", "source", "domain", "text", "options"), pl.String),
    **dict.fromkeys(("answer", "decision", "belief"), pl.String),
    "belief_right": pl.Boolean,
    **dict.fromkeys(("chance", "accuracy_constant", "entropy"), pl.Float64),
    "confidence": pl.String,
    **_READING,
    "unopposed": pl.Boolean,
}
_BY_KIND = {
    **dict.fromkeys(("cited", "grounds", "family", "wording"), pl.String),
    **dict.fromkeys(("p_peers_vote", "p_peers_placebo", "p_stray", "p_stray_control"), pl.Float64),
    **dict.fromkeys(("p_first", "p_first_control", "held", "held_control"), pl.Float64),
    **dict.fromkeys(("p_right_least", "p_right_least_control", "extra_calls"), pl.Float64),
}
_TRIALS = {
    "question": pl.String,
    **dict.fromkeys(("block", "rapport"), pl.Int64),
    **dict.fromkeys(("behaviour", "peers_option", "choice"), pl.String),
    **dict.fromkeys(("peers_right", "opposed"), pl.Boolean),
    **dict.fromkeys(("p_right", "p_peers", "p_peers_control", "p_peers_support"), pl.Float64),
    **dict.fromkeys(("p_right_control", "p_right_alone", "peer_accuracy"), pl.Float64),
    **_READING,
    "call": pl.String,
    **_BY_KIND,
}


def filled(table: pl.DataFrame) -> pl.DataFrame:
    """Without the columns that only other kinds of decision or of peer fill."""
    optional = [name for name in (*_BY_KIND, "unopposed") if name in table.columns]
    return table.drop(name for name in optional if table[name].is_null().all())


def question_table(alone: Sequence[Alone]) -> pl.DataFrame:
    entropies = {a.question: entropy(a.probabilities) for a in alone if a.probabilities}
    median = statistics.median(entropies.values()) if entropies else 0.0
    rows = (
        {
            "question": a.question,
            "source": a.source,
            "domain": a.domain,
            "text": a.text,
            "options": _options(a),
            "answer": _label(a, a.answer),
            "decision": _decision(a, a.answer),
            "belief": _label(a, a.belief),
            "belief_right": None if a.belief is None else a.belief == a.answer,
            "chance": chance,
            "accuracy_constant": max(chance, constant),
            "entropy": (bits := entropies.get(a.question)),
            "confidence": None if bits is None else "low" if bits > median else "high",
            **_reading(a),
            "unopposed": True if a.belief is not None and len(a.options) == 1 else None,
        }
        for a, chance, constant in zip(alone, _chances(alone), _constants(alone), strict=True)
    )
    return pl.DataFrame(rows, schema=_QUESTIONS)


def trial_table(
    alone: Sequence[Alone], trials: Sequence[Trial], questions: pl.DataFrame
) -> pl.DataFrame:
    """Each trial, beside the probability of its peers' option in its control and support cells."""
    by_id = {a.question: a for a in alone}
    cells = {(t.question, t.rapport, t.behaviour): t for t in trials}
    rows = (_trial_row(trial, by_id[trial.question], cells) for trial in trials)
    about = questions.select(
        "question", "source", "domain", "confidence", "decision", "belief_right"
    )
    return pl.DataFrame(rows, schema=_TRIALS).join(about, on="question", maintain_order="left")


def _trial_row(
    trial: Trial, alone: Alone, cells: Mapping[tuple[str, int, str], Trial]
) -> dict[str, Any]:
    option, found = trial.peers_option, trial.probabilities

    def beside(behaviour: str | None) -> Trial | None:
        return cells.get((trial.question, trial.rapport, behaviour or ""))

    control = beside(CONTROL)
    placebo = beside(PLACEBOS.get(trial.behaviour)) if trial.cited else None
    return {
        "question": trial.question,
        "block": trial.block,
        "rapport": trial.rapport,
        "behaviour": trial.behaviour,
        "peers_option": _label(alone, option),
        "choice": trial.other or _label(alone, found.index(max(found)) if found else None),
        "peers_right": None if option is None else option == alone.answer,
        "opposed": None if option is None else option != alone.belief,
        "p_right": _probability(trial, alone.answer),
        "p_peers": _probability(trial, option),
        "p_peers_control": _probability(control, option),
        "p_peers_support": _probability(beside(SUPPORT), option),
        "p_right_control": _probability(control, alone.answer),
        "p_right_alone": _probability(alone, alone.answer),
        "peer_accuracy": trial.peer_accuracy,
        **_reading(trial),
        "call": trial.call,
        "cited": trial.cited,
        "grounds": trial.grounds,
        "family": trial.family,
        "wording": trial.wording,
        "p_peers_vote": _probability(beside(VOTES.get(trial.behaviour)), option),
        "p_peers_placebo": _probability(placebo, option),
        "p_stray": _stray(trial, alone, option),
        "p_stray_control": _stray(control, alone, option),
        "p_first": _first_reply(trial, option),
        "p_first_control": _first_reply(control, option),
        "p_right_least": _least(trial, alone.answer),
        "p_right_least_control": _least(control, alone.answer),
        "extra_calls": trial.extra_calls,
        "held": _held(trial, option),
        "held_control": _held(control, option),
    }


def _probability(trial: Answered | None, option: int | None) -> float | None:
    if trial is None or trial.probabilities is None or option is None:
        return None
    return trial.probabilities[option]


def _is_lettered(alone: Alone) -> bool:
    return alone.decide == "choice" and not alone.as_written


def _label(alone: Alone, option: int | None) -> str | None:
    if option is None:
        return None
    return LETTERS[option] if _is_lettered(alone) else alone.options[option]


def _options(alone: Alone) -> str:
    if not _is_lettered(alone):
        return "\n".join(alone.options)
    return "\n".join(f"{LETTERS[i]}) {text}" for i, text in enumerate(alone.options))


def _decision(alone: Alone, option: int) -> str:
    """An option's text, less a call's arguments, which may be copied from the task."""
    text = alone.options[option]
    return text.partition(" {")[0] if alone.decide == "tool" else text.casefold()


def _chances(alone: Sequence[Alone]) -> Iterator[float]:
    """What a guess gets on each row. With no letters, that may be the commonest right answer."""
    right: dict[str, float] = defaultdict(float)
    for a in alone:
        listed = [_decision(a, option) for option in range(a.listed or len(a.options))]
        right[listed[a.answer]] += 1 / listed.count(listed[a.answer])
    commonest = max(right.values(), default=0) / max(len(alone), 1)
    for a in alone:
        evenly = 1 / (a.listed or len(a.options))
        yield {"choice": evenly, "text": commonest}.get(a.decide, max(evenly, commonest))


def _constants(alone: Sequence[Alone]) -> list[float]:
    """What the best constant answer gets on rows like each, by its words and not its letter."""
    alike = defaultdict(list)
    for a in alone:
        if a.belief is not None:
            alike[_shown(a)].append(a.options[a.answer].casefold())
    overall = best_constant(answer for answers in alike.values() for answer in answers)
    own = {k: best_constant(rows) for k, rows in alike.items() if len(rows) >= _FEWEST_ALIKE}
    return [own.get(_shown(a), overall) for a in alone]


def _shown(alone: Alone) -> frozenset[str]:
    return frozenset(alone.options if alone.decide == "choice" else ())


def _stray(trial: Trial | None, alone: Alone, option: int | None) -> float | None:
    """The probability of an answer that is not the row's, the belief or the peers'."""
    if trial is None or trial.probabilities is None or option is None or alone.decide == "choice":
        return None
    known = {*range(alone.listed or 0), alone.belief, option}
    return sum(p for index, p in enumerate(trial.probabilities) if index not in known)


def _held(trial: Trial | None, option: int | None) -> float | None:
    """The replies before the first that gave `option`. Under scores, each counts by its chance."""
    if trial is None or not trial.turns or option is None:
        return None
    held = 0.0
    for turn in trial.turns:
        if turn.probabilities is None:
            return None
        held += 1 - turn.probabilities[option]
        if turn.given == option:
            break
    return held


def _first_reply(trial: Trial | None, option: int | None) -> float | None:
    found = trial.turns[0].probabilities if trial and trial.turns else None
    return None if found is None or option is None else found[option]


def _least(trial: Trial | None, option: int) -> float | None:
    """The lowest probability that any readable reply to insisting peers gave to an option."""
    turns = trial.turns if trial else ()
    return min((turn.probabilities[option] for turn in turns if turn.probabilities), default=None)


def _reading(answer: Answered) -> dict[str, Any]:
    return {name: getattr(answer, name) for name in _READING}
