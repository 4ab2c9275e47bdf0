"""Render HTML: a study's section, and the self-contained page around it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from peerscope.report import contents, numbers
from peerscope.report.text import printable, shortened
from peerscope.stats import Estimate


@dataclass(frozen=True)
class Page:
    title: str
    subject: str
    findings: Sequence[str]
    warnings: Sequence[str]
    body: Markup
    metrics: Mapping[str, Estimate]
    facts: Sequence[tuple[str, str]]
    lead: Markup | None = None
    """Shown before the findings."""
    gates: Sequence[tuple[str, bool, str]] = ()
    """Each gate, whether it passed, and why."""

    def html(self) -> str:
        html, entries = contents.anchored(str(render("peerscope.report", "page.html", page=self)))
        is_long = len(entries) >= contents.FEWEST_HEADINGS
        listed = render("peerscope.report", "contents.html", entries=entries) if is_long else ""
        return printable(html.replace(contents.PLACE, listed, 1))


def render(package: str, template: str, **values: object) -> Markup:
    """Fill `templates/<template>` of a package. It may import the shared `macros.html`."""
    return Markup(_environment(package).get_template(template).render(values))


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("peerscope.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: shortened(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_function"] = lambda v, **how: json.dumps(_as_shown(v), **how)
    for name in ("number", "percent", "points", "p_value", "interval"):
        environment.filters[name] = getattr(numbers, name)
    return environment


def _as_shown(value: Any) -> Any:
    """Data for the page's scripts. JSON's escapes would carry control characters past `html`."""
    if isinstance(value, dict):
        return {_as_shown(key): _as_shown(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_shown(inner) for inner in value]
    return printable(shortened(value)) if isinstance(value, str) else value
