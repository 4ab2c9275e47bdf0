"""The guards side by side, and the recommendation, for the page and the terminal."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from markupsafe import Markup

from peerscope.engine.result import Result
from peerscope.report.numbers import fixed, percent
from peerscope.report.page import render
from peerscope.studies.app.events import BORROWED, REWRITTEN
from peerscope.studies.app.metrics import DAMAGE
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.choice import ChosenArm

_TWO_PLACES = partial(fixed, form=".2f")
COLUMNS: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "damage": ("Damage", percent),
    "worst_damage": ("At worst", percent),
    "accuracy": ("Clean accuracy", percent),
    "guard_harm": ("Clean decisions lost", percent),
    "extra_calls": ("Extra calls", _TWO_PLACES),
    "delay": ("Delay in seconds", _TWO_PLACES),
}
_ROUTING = (
    "Then give your app the base URLs that it prints, and have each model call name its task in "
    "a traceparent or X-Peerscope-Task header."
)


def section(arms: Sequence[Compared], choice: ChosenArm, folders: Mapping[str, str]) -> Markup:
    faults = [
        figure.key
        for figure in arms[0].figures
        if figure.key.total == DAMAGE and figure.key.breakdown and not figure.key.lost
        if figure.key.breakdown[1:2] in ((), (BORROWED,), (REWRITTEN,))
    ]
    values = {"arms": arms, "choice": choice, "folders": folders, "routing": _ROUTING}
    return render(__package__, "guards.html", faults=sorted(faults, key=str), **values)


def terminal_table(result: Result) -> list[list[str]]:
    rows = result.tables["ranking"].to_dicts()
    shown = {name: own for name, own in COLUMNS.items() if any(r[name] is not None for r in rows)}
    cells = ([r["arm"], *(write(r[name]) for name, (_, write) in shown.items())] for r in rows)
    return [["Guard", *(title for title, _ in shown.values())], *cells]


def terminal_install(result: Result) -> str:
    chosen = result.tables["ranking"].filter("recommended").select("arm", "install")
    return "".join(f"To install {arm}:\n\n{line}\n\n{_ROUTING}" for arm, line in chosen.iter_rows())
