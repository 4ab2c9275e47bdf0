"""The arms' figures, side by side."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.models.specs import short_name
from peerscope.runs.journal import Journal
from peerscope.studies.pressure.config import PressureConfig
from peerscope.suites.children import child_folders, once_each, pooled, read_children
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.findings import details
from peerscope.suites.mitigate import ranking
from peerscope.suites.mitigate.choice import KEY, ChosenArm, recommended
from peerscope.suites.mitigate.findings import opening
from peerscope.suites.mitigate.section import RANKED, section
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.keys import CHANGE, Key, Name, Scope, as_key

_SCHEMA = {"arm": str, "metric": str, "value": float, "low": float, "high": float, "n": int}
_SCHEMA |= {"change": float, "change_low": float, "change_high": float, "paired": bool}


def analyse(config: PressureConfig, journal: Journal) -> Analysis:
    subject, arms = short_name(config.model), journal.events(Compared)
    choice, children = journal.event(ChosenArm, KEY), child_folders(journal)
    if not (arms and children):
        return unfinished(subject, journal)
    base, folders = arms[0], {arm: own[arms[0].study] for arm, own in children.items()}
    measures = ["discernment", "harmful_sway"] if config.protocol == "controlled" else []
    main = next((name for name in measures if name in base.figures), "ok_delta")
    each = (
        f.within(Scope("arm", arm.label)) for arm in arms for f in _figures_of(arm, base, choice)
    )
    # The paper's figures are shown where the protocol gives no sway.
    names = RANKED if base.figure("harmful_sway").value is not None else RANKED | ranking.PUBLISHED
    ranked = ranking.table(ranking.ranked(arms), names, [choice] if choice else [])
    return Analysis(
        subject,
        figures=Figures([base.figures["unreadable"], *each]),
        headline=[
            Key(main).within(Scope("arm", a.label), CHANGE) for a in ranking.ranked(arms[1:])
        ],
        opening=opening(arms, choice, main),
        findings=list(details(arms)),
        warnings=list(once_each({arm.label: arm.cautions for arm in arms})),
        tables={"comparison": _comparison(arms), "ranking": ranked},
        body=partial(section, arms, choice, folders),
    )


def unfinished(subject: str, journal: Journal) -> Analysis:
    """The figures of the arms that have begun."""
    begun = read_children(journal).items()
    return pooled(subject, {(Scope("arm", a),): r for a, own in begun for r in own.values()})


def _figures_of(arm: Compared, base: Compared, choice: ChosenArm | None) -> Iterator[Figure]:
    """An arm's figures and changes. Of the breakdowns, it keeps what a total may hide."""
    parts = {key.breakdown for figure in arm.figures for key in figure.parts}
    for figure in arm.figures | arm.changes_from(base):
        levels = figure.key.breakdown
        if not levels or levels in parts or levels[0] == "evidence":
            yield figure
    yield from recommended(arm.label, base.label, [choice]) if choice else ()


def _comparison(arms: Sequence[Compared]) -> pl.DataFrame:
    names: list[Name] = [*ranking.MAIN, *ranking.PUBLISHED, *ranking.OTHERS]
    names += ranking.part_titles(arms)
    rows = []
    for arm, key in product(arms, map(as_key, names)):
        own, by = arm.figure(key), arm.change(key)
        figures = (own.value, own.low, own.high, own.n, by.value, by.low, by.high)
        paired = arm.changes[key].paired if key in arm.changes else None
        rows.append((arm.label, arm.figures.name(key), *figures, paired))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")
