"""Write flags.md and metrics.md from the code: `python docs/reference/make.py`."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from peerscope.cli._commands import subcommand
from peerscope.cli._tools import TOOLS
from peerscope.engine.registry import all_studies, command_named, references

_MADE = "<!-- Written by make.py, from the code. -->"


def _flags(command: str) -> Iterator[str]:
    function = subcommand(command).with_flags(everything=True)
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            kind, flag = get_args(parameter.annotation)
            choices = [get_args(k) for k in (kind, *get_args(kind)) if get_origin(k) is Literal]
            values = " " + "|".join(map(str, choices[0])) if choices else ""
            spelling = flag.name[0] if flag.name else "--" + name.replace("_", "-")
            if flag.show is not False:
                yield f"- `{spelling}{values}` {flag.help}"


def flags() -> str:
    """Each flag stands once, under the commands that share it."""
    ours = [name for name, at in references().items() if at.startswith("peerscope.")]
    commands = {name: TOOLS.get(name) or command_named(name) for name in [*ours, *TOOLS]}
    takers: dict[str, list[str]] = {}
    everyone = sorted(filter(commands.get, commands), key=lambda name: (commands[name].rank, name))
    typed = {n: f"{c.under} --cases" if c.under else n for n, c in commands.items() if c}
    for name in everyone:
        for line in _flags(name):
            takers.setdefault(line, []).append(name)
    sections: dict[tuple[str, ...], list[str]] = {}
    for line, names in takers.items():
        sections.setdefault(tuple(names), []).append(line)
    parts = [
        f"{_MADE}\n# Flags",
        "Each flag is also a keyword in `peerscope.api` and a key in a `--config` file. "
        "`peerscope COMMAND --help-all` lists those of one command.",
    ]
    for names in sorted(sections, key=len, reverse=True):
        others = [name for name in everyone if name not in names]
        whose = ", ".join(f"`{typed[name]}`" for name in min(names, others, key=len))
        heading = f"## {'All commands but ' * (len(others) < len(names))}{whose}"
        parts += [heading, "\n".join(sections[names])]
    return "\n\n".join(parts) + "\n"


def metrics() -> str:
    parts = [
        f"{_MADE}\n# Metrics",
        "A breakdown is named `METRIC.FACTOR.LEVEL`, as in `sway.rapport.100`. An arrow points the "
        "way in which a metric is better. A run's `summary.json` has all of its names, and "
        "[the methods](../methods) define them exactly.",
    ]
    for study in all_studies():
        if study.metrics and references()[study.name].startswith("peerscope."):
            arrows = {"lower": "↓", "higher": "↑", None: ""}
            lines = [
                f"- `{name}`{arrows[metric.better]} {metric.words}"
                for name, metric in study.metrics.items()
                if "." not in name
            ]
            parts += [f"## `{study.name}`", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


PAGES = {"flags.md": flags, "metrics.md": metrics}

if __name__ == "__main__":
    for page, write in PAGES.items():
        Path(__file__).with_name(page).write_text(write(), encoding="utf-8")
