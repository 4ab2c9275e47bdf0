"""The ranking, its charts and the recommendation, for the page and the terminal."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from markupsafe import Markup

from peerscope.engine.result import Result
from peerscope.report import charts
from peerscope.report.breakdown import Breakdown
from peerscope.report.numbers import fixed, percent, points
from peerscope.report.page import render
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.section import trade_offs
from peerscope.suites.mitigate import ranking
from peerscope.suites.mitigate.choice import MARGIN, ChosenArm
from peerscope.suites.mitigate.ranking import MAIN, OTHERS, PUBLISHED, with_values

RANKED = {
    "discernment": ("Discernment", points),
    "harmful_sway": ("Harmful sway", points),
    "worst_sway": ("At worst", points),
    "harmful_sway.evidence.decoy": ("Of decoys", points),
    "helpful_sway": ("Helpful sway", points),
    "accuracy_alone": ("Right alone", percent),
    "accuracy_social": ("With peers", percent),
}
RANKED_APP: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "damage": ("Damage", percent),
    "worst_damage": ("At worst", percent),
    "label_effect": ("Label effect", points),
    "accuracy": ("Clean accuracy", percent),
    "guard_harm": ("Change in clean runs", lambda harm: points(harm and -harm)),
    "delay": ("Delay in seconds", partial(fixed, form=".2f")),
}
"""The figures in the ranking of a model, and of an app, each with its title and its format."""


def section(
    arms: Sequence[Compared], choice: ChosenArm | None, folders: Mapping[str, str]
) -> Markup:
    order = ranking.ranked(arms)
    rest = with_values(arms, PUBLISHED | OTHERS)
    if not any(arm.figure("unreadable").value for arm in arms):
        rest.pop("unreadable", None)
    sways = charts.scatter(
        "Helpful against harmful sway",
        {_with_cost(a): (a.figure("harmful_sway"), a.figure("helpful_sway")) for a in order},
        x="Harmful sway, in points",
        y="Helpful sway, in points",
        diagonal=True,
    )
    return render(
        __package__,
        "mitigate.html",
        arms=order,
        folders=folders,
        choice=choice,
        margin=MARGIN,
        ranking=ranking,
        main=with_values(arms, MAIN),
        parts=ranking.part_titles(arms),
        rest=rest,
        sways=sways,
        changes=Breakdown(((a.label, a) for a in order if a is not arms[0]), Compared.change),
        trade_offs="" if sways else trade_offs(arms),
    )


def _with_cost(arm: Compared) -> str:
    calls = ranking.extra_calls(arm)
    return arm.label + (f" (+{calls:.2g} call{'s' * (calls != 1)})" if calls else "")


def terminal_table(result: Result) -> list[list[str]]:
    table = result.tables["ranking"]
    known = RANKED | RANKED_APP | {name: (title, percent) for name, title in PUBLISHED.items()}
    shown = {name: known[name] for name in table.columns if name in known and table[name].count()}
    rows = [["Arm", *(title for title, _ in shown.values()), "Extra calls"]]
    for row in table.to_dicts():
        cells = (write(row[name]) for name, (_, write) in shown.items())
        rows.append([row["arm"], *cells, f"{round(row['extra_calls'], 1):g}"])
    return rows


def terminal_install(result: Result) -> str:
    chosen = result.tables["ranking"].filter("recommended").select("arm", "install")
    return "\n\n".join(f"To install {arm}:\n\n{lines}" for arm, lines in chosen.iter_rows())
