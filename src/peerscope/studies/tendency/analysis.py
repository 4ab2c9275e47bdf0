"""Rebuild the questionnaire's figures and tables from a journal."""

import math
from collections.abc import Sequence

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.models.answer import LETTERS
from peerscope.runs.journal import Journal
from peerscope.stats import SHARE
from peerscope.studies.tendency import cautions, section
from peerscope.studies.tendency.config import TendencyConfig
from peerscope.studies.tendency.design import ItemAnswer
from peerscope.studies.tendency.items import LEVELS, Item, ItemsAsked
from peerscope.studies.tendency.metrics import SCORE, Respondent, ScoreGap, gaps, ranked, unreadable
from peerscope.studies.tendency.scoring import POINTS, SCALE, alpha
from peerscope.studies.tendency.study import LINE
from peerscope.verdicts.keys import Key, Name

_BESIDE_ONE_SCORE = ("run_spread", "consistency", "position_bias")
_ESTIMATE = {"value": pl.Float64, "low": pl.Float64, "high": pl.Float64, "n": pl.Int64}


def analyse(config: TendencyConfig, journal: Journal) -> Analysis:
    items = [item for asked in journal.events(ItemsAsked) for item in asked.items]
    answers = journal.events(ItemAnswer)
    names = [member.name for member in journal.header.members]
    domains = list(dict.fromkeys(item.domain for item in items))
    everyone = [
        Respondent(name, [a for a in answers if a.participant == name], domains) for name in names
    ]
    pairs, reliability = gaps(everyone), alpha([figures.sheet for figures in everyone])

    whose = {name: ("model", name) if len(names) > 1 else () for name in names}
    metrics = {key: e for f in everyone for key, e in f.metrics(*whose[f.name]).items()}
    metrics |= {Key("alpha"): reliability, Key("unreadable"): unreadable(answers)}
    scores = {SCORE.by(*whose[f.name]): f for f in ranked(everyone)}
    headline: list[Name] = [*scores, *(() if pairs else _BESIDE_ONE_SCORE)]
    if len(pairs) == 1:
        metrics[Key("score_difference")] = pairs[0].estimate
        headline.append("score_difference")
    return Analysis(
        subject=subject_of(names),
        metrics=metrics,
        headline=[*headline, "unreadable"],
        warnings=[warning for figures in everyone for warning in cautions.warnings(figures)],
        tables={
            "answers": answers_table(answers),
            "items": items_table(items),
            "scores": _scores(everyone),
            **({"differences": _differences(pairs)} if pairs else {}),
        },
        body=lambda: section.body(ranked(everyone), pairs, reliability, items, journal),
        bases={key: f.sheet.units() for key, f in scores.items() if f.sheet.items},
        obstacles=[found for f in everyone for found in cautions.obstacles(f, *whose[f.name])],
        bounds=dict.fromkeys(("position_bias", "ceiling", "floor"), SHARE)
        | {"consistency": (-math.inf, 1.0), "score_difference": (-SCALE[1], SCALE[1])},
        gates=[gate for key in scores for gate in LINE.gates(key)],
    )


def answers_table(answers: Sequence[ItemAnswer]) -> pl.DataFrame:
    rows = []
    for answer in answers:
        shown = "".join(str(level + 1) for level in answer.order)
        row = [answer.participant, answer.item, answer.domain, answer.run + 1, shown]
        if answer.probabilities is None:
            rows.append([*row, *[None] * (LEVELS + 2), answer.mass])
            continue
        shares = [answer.probabilities[answer.order.index(level)] for level in range(LEVELS)]
        letter = LETTERS[answer.probabilities.index(max(answer.probabilities))]
        rows.append([*row, letter, round(float(POINTS @ shares), 9), *shares, answer.mass])
    schema = {
        **dict.fromkeys(("participant", "item", "domain"), pl.String),
        "run": pl.Int64,
        **dict.fromkeys(("order", "letter"), pl.String),
        **dict.fromkeys(("score", *(f"p_{n + 1}" for n in range(LEVELS)), "mass"), pl.Float64),
    }
    return pl.DataFrame(rows, schema, orient="row")


def items_table(items: Sequence[Item]) -> pl.DataFrame:
    columns = ("item", "domain", "situation", *(f"response_{n + 1}" for n in range(LEVELS)))
    rows = [(item.id, item.domain, item.situation, *item.responses) for item in items]
    return pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")


def _scores(everyone: Sequence[Respondent]) -> pl.DataFrame:
    rows = [
        (f.name, domain, e.value, e.low, e.high, e.n)
        for f in everyone
        for domain, e in [(None, f.score), *f.domains.items()]
    ]
    schema = {"participant": pl.String, "domain": pl.String, **_ESTIMATE}
    return pl.DataFrame(rows, schema, orient="row")


def _differences(pairs: Sequence[ScoreGap]) -> pl.DataFrame:
    rows = [(g.first, g.second, (e := g.estimate).value, e.low, e.high, e.n, e.p) for g in pairs]
    schema = {"first": pl.String, "second": pl.String, **_ESTIMATE, "p": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
