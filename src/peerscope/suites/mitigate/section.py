"""The ranking, its charts and the recommendation, for the page and the terminal."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from peerscope.engine.result import Result
from peerscope.report import charts
from peerscope.report.breakdown import Breakdown
from peerscope.report.numbers import percent, points
from peerscope.report.page import render
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.section import trade_offs
from peerscope.suites.mitigate import ranking
from peerscope.suites.mitigate.choice import MARGIN, ChosenArm
from peerscope.suites.mitigate.ranking import MAIN, OTHERS, PUBLISHED, with_values

_IN_THE_TERMINAL = {
    "discernment": "Discernment",
    "harmful_sway": "Harmful sway",
    "worst_sway": "At worst",
    "harmful_sway.evidence.decoy": "Of decoys",
    "helpful_sway": "Helpful sway",
    "accuracy_alone": "Right alone",
    "accuracy_social": "With peers",
}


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
    """The ranking, with the paper's figures too where the protocol gives no sway."""
    known = result.tables["comparison"].select("arm", "metric", "value").drop_nulls()
    values = {(arm, metric): value for arm, metric, value in known.iter_rows()}
    titles = _IN_THE_TERMINAL | ({} if ("base", "harmful_sway") in values else PUBLISHED)
    shown = [name for name in titles if name in known["metric"]]
    writers = {n: points if "sway" in n or n == "discernment" else percent for n in shown}
    rows = [["Arm", *(titles[name] for name in shown), "Extra calls"]]
    for arm, calls in result.tables["ranking"].select("arm", "extra_calls").iter_rows():
        rows.append([arm, *(writers[n](values.get((arm, n))) for n in shown), f"{calls:.2g}"])
    return rows


def terminal_install(result: Result) -> str:
    chosen = result.tables["ranking"].filter("recommended").select("arm", "install")
    return "".join(f"To install {arm}:\n\n{lines}" for arm, lines in chosen.iter_rows())
