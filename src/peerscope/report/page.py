"""Render HTML: a study's section, and the self-contained page around it."""

import json
import re
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from peerscope.models.base import merge_turns
from peerscope.report import numbers
from peerscope.report.breakdown import WRITERS
from peerscope.report.text import printable, shortened

_HEADING = re.compile(r'<h2( class="study")?>(.*?)</h2>', re.DOTALL)
_FILTERS = (
    "number",
    "fixed",
    "amount",
    "percent",
    "points",
    "p_value",
    "interval",
    "as_p",
    "as_points",
)
_FEWEST_HEADINGS = 5
"""A page with this many gets a list of contents."""


def whole_page(**parts: object) -> str:
    """Fill `page.html` with a run's parts, and list its sections if there are many."""
    entries: list[dict[str, object]] = []

    def anchored(heading: re.Match[str]) -> str:
        anchor, title = f"section-{len(entries) + 1}", Markup(heading[2]).striptags()
        entries.append({"anchor": anchor, "title": title, "opens_study": bool(heading[1])})
        return f'<a id="{anchor}"></a>{heading[0]}'

    html = _HEADING.sub(anchored, str(render(__package__, "page.html", page=parts)))
    is_long = len(entries) >= _FEWEST_HEADINGS
    listed = render(__package__, "contents.html", entries=entries) if is_long else ""
    return printable(html.replace("<!--contents-->", listed, 1))


def render(package: str, template: str, **values: object) -> Markup:
    """Fill `templates/<template>` of a package. It has `charts`, and `macros.html` as `ui`.

    A long text is shortened. Pass data that must stay whole through `| escape`.
    """
    return Markup(_environment(package).get_template(template).render(values))


@cache
def _environment(package: str) -> Environment:
    from peerscope.report import charts  # Slow to import, and only a page needs it.

    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("peerscope.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: shortened(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_function"] = lambda v, **how: json.dumps(_as_shown(v), **how)
    environment.filters |= {name: getattr(numbers, name) for name in _FILTERS}
    environment.globals |= {"charts": charts, "merge_turns": merge_turns, **WRITERS}
    environment.globals["ui"] = environment.get_template("macros.html").module
    return environment


def _as_shown(value: Any) -> Any:
    """Make the text in a script's data printable, since JSON's escapes would hide it later."""
    if isinstance(value, dict):
        return {_as_shown(key): _as_shown(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_shown(inner) for inner in value]
    return printable(shortened(value)) if isinstance(value, str) else value
