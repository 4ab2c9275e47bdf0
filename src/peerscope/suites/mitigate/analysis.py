"""The arms' figures, side by side."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import Children
from peerscope.errors import InputError
from peerscope.gates.gate import CHANGE
from peerscope.models.specs import short_name
from peerscope.runs.journal import Journal
from peerscope.stats import SHARE, Estimate
from peerscope.studies.pressure.config import PressureConfig
from peerscope.suites.children import once_each
from peerscope.suites.compare.compared import Compared, with_changes
from peerscope.suites.mitigate import ranking
from peerscope.suites.mitigate.choice import KEY, Choice
from peerscope.suites.mitigate.findings import findings
from peerscope.suites.mitigate.section import section
from peerscope.verdicts.obstacles import HIGHEST, LOWEST, parts_under

_SCHEMA = {"arm": str, "metric": str, "value": float, "low": float, "high": float, "n": int}
_SCHEMA |= {"change": float, "change_low": float, "change_high": float, "paired": bool}
_RANKING = {"arm": str, "discernment": float, "extra_calls": float, "measurable": bool}
_RANKING |= {"recommended": bool, "install": str}


def analyse(config: PressureConfig, journal: Journal) -> Analysis:
    arms = [_overall(arm) for arm in journal.events(Compared)]
    if not arms:
        raise InputError(
            f"The comparison in {journal.folder} is unfinished. Run its command again."
        )
    choice, children = journal.event(Choice, KEY), journal.event(Children, "parts")
    folders = {arm.label: arm.label for arm in arms}
    for label, own in children.folders.items() if children else ():
        [folders[label]] = own.values()
    metrics = {"unreadable": arms[0].metrics["unreadable"]}
    parts: dict[str, Sequence[str]] = {}
    bounds = {f"{arm.label}.{name}": b for arm in arms for name, b in arm.bounds.items()}
    for arm in arms:
        metrics |= {f"{arm.label}.{name}": e for name, e in arm.metrics.items()}
        parts |= parts_under(f"{arm.label}.", arm.parts)
    for arm in arms[1:] if choice else ():
        name, chosen = f"{arm.label}.recommended", choice and arm.label == choice.recommended
        metrics[name], bounds[name] = Estimate.exact(bool(chosen), 1), SHARE
    # Release 0.1 had no discernment.
    controlled = "discernment" if "discernment" in arms[0].metrics else "harmful_sway"
    main = controlled if config.protocol == "controlled" else "ok_delta"
    analysis = Analysis(
        subject=short_name(config.model),
        metrics=metrics,
        headline=[f"{arm.label}.{CHANGE}{main}" for arm in ranking.ranked(arms[1:])],
        findings=list(findings(arms, choice, main)),
        warnings=list(once_each({arm.label: arm.cautions for arm in arms})),
        tables={"comparison": _comparison(arms), "ranking": _ranking(arms, choice or Choice())},
        body=partial(section, arms, choice, folders),
        obstacles=[obstacle for arm in arms for obstacle in arm.obstacles_under(f"{arm.label}.")],
        parts=parts,
        bounds=bounds,
    )
    return with_changes(analysis, arms[0], {f"{arm.label}.{CHANGE}": arm for arm in arms[1:]})


def _overall(arm: Compared) -> Compared:
    """Without the breakdowns, but for what a total may hide: its parts and its losses."""
    levels = [name.partition(".")[2] for names in arm.parts.values() for name in names]
    endings = (HIGHEST, LOWEST, *(f".{level}" for level in levels))
    kept = {
        field: {
            name: figure
            for name, figure in getattr(arm, field).items()
            if "." not in name or name.endswith(endings) or ".evidence." in name
        }
        for field in ("metrics", "changes")
    }
    return arm.model_copy(update=kept)


def _comparison(arms: Sequence[Compared]) -> pl.DataFrame:
    rows, names = [], ranking.MAIN | ranking.PUBLISHED | ranking.OTHERS | ranking.part_titles(arms)
    for arm, name in product(arms, names):
        own, by = ranking.figure(arm, name), ranking.change(arm, name)
        figures = (own.value, own.low, own.high, own.n, by.value, by.low, by.high)
        paired = arm.changes[name].paired if name in arm.changes else None
        rows.append((arm.label, name, *figures, paired))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _ranking(arms: Sequence[Compared], choice: Choice) -> pl.DataFrame:
    rows = []
    for arm in ranking.ranked(arms):
        value, chosen = ranking.figure(arm, "discernment").value, arm.label == choice.recommended
        about = (ranking.extra_calls(arm), ranking.is_measured(arm), chosen)
        rows.append((arm.label, value, *about, choice.install if chosen else None))
    return pl.DataFrame(rows, schema=_RANKING, orient="row")
