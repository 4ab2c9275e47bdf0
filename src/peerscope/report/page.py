"""Render HTML: a study's section, and the self-contained page around it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from peerscope.report import numbers
from peerscope.report.text import printable, shortened
from peerscope.stats import Estimate

_HEADING = re.compile(r'<h2( class="study")?>(.*?)</h2>', re.DOTALL)
_FEWEST_HEADINGS = 5
"""A page with this many gets a list of contents."""


@dataclass(frozen=True)
class Page:
    """All that a run's report shows."""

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
        return printable(_with_contents(str(render(__package__, "page.html", page=self))))


def _with_contents(html: str) -> str:
    """Put an anchor before each section's heading, and list the headings if there are many."""
    entries: list[dict[str, object]] = []

    def anchored(heading: re.Match[str]) -> str:
        anchor, title = f"section-{len(entries) + 1}", Markup(heading[2]).striptags()
        entries.append({"anchor": anchor, "title": title, "opens_study": bool(heading[1])})
        return f'<a id="{anchor}"></a>{heading[0]}'

    html = _HEADING.sub(anchored, html)
    listed = render(__package__, "contents.html", entries=entries)
    return html.replace("<!--contents-->", listed if len(entries) >= _FEWEST_HEADINGS else "", 1)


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
    """Make the text in a script's data printable, since JSON's escapes would hide it later."""
    if isinstance(value, dict):
        return {_as_shown(key): _as_shown(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_as_shown(inner) for inner in value]
    return printable(shortened(value)) if isinstance(value, str) else value
