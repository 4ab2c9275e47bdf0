"""Run the app as it is and behind each guard, and choose one."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from peerscope.engine.collect import folder_of
from peerscope.engine.plan import Child, Plan
from peerscope.engine.reading import stored_run
from peerscope.engine.resolve import checked
from peerscope.errors import InputError
from peerscope.models.functions import LiveFunction
from peerscope.redaction import redact
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.studies.app.collect import subject
from peerscope.studies.app.config import FLOWS, AppConfig, GuardName
from peerscope.studies.app.study import STUDY as APP
from peerscope.suites.compare.compared import Compared, record
from peerscope.suites.mitigate.choice import KEY
from peerscope.suites.mitigate_app.choice import BLINDING, choose, judge_blinding
from peerscope.suites.mitigate_app.study import MitigateAppConfig, MitigateAppOptions
from peerscope.verdicts.keys import Scope

BASE = "base"


def plan(config: MitigateAppConfig, options: MitigateAppOptions) -> Plan:
    if config.guard != "none":
        raise InputError(f"In `mitigate`, a guard is an arm. Write --only {config.guard}.")
    folder = folder_of("mitigate_app", subject(config), config, options)
    arms = {BASE: _arm(config, "none")} | {
        name: _arm(config, name) for name in _guards(config, options.only)
    }
    children = []
    for name, own in arms.items():
        # No arm stops early, since all need the same cases.
        planned = replace(APP.plan(own, options), in_batches=False)
        children.append(Child(name, APP.name, own, planned, name, (Scope("arm", name),)))

    async def collect(run: Run) -> None:
        readings = {name: stored_run(folder / name) for name in arms}
        base = readings.pop(BASE)
        each = {BASE: base} | readings
        record(run.journal, [Compared.of(name, own, base, ()) for name, own in each.items()])
        blinded = readings.pop(BLINDING, None)
        choices = {KEY: choose(base, readings, config.seed)} if readings else {}
        choices |= {BLINDING: judge_blinding(base, blinded)} if blinded else {}
        calls = sum(own.spent.calls for own in each.values())
        for key, choice in choices.items():
            install = _serve_command(arms[choice.arm or BASE], folder / BASE / FLOWS)
            run.journal.record(key, choice.model_copy(update={"install": install, "calls": calls}))

    members = {each.name: each for child in children for each in child.plan.participants}
    inputs = digest([(child.folder, child.plan.inputs) for child in children])
    return Plan(subject(config), collect, [*members.values()], inputs, children, shares_calls=True)


def _guards(config: AppConfig, only: Sequence[str]) -> list[str]:
    """Those that the user picked, or else all that the settings allow."""
    known = get_args(GuardName)[1:]
    if unknown := [name for name in only if name not in known]:
        raise InputError(f"--only takes any of {', '.join(known)}, and not {unknown[0]!r}.")
    usual = ["verified", *["sources"] * config.forward_sources, "double-check", "ignore"]
    return list(dict.fromkeys(only or usual + [BLINDING] * bool(config.groups)))


def _arm(config: AppConfig, guard: str) -> AppConfig:
    checker = config.checker if guard == "verified" else None
    return checked("app", AppConfig, dict(config) | {"guard": guard, "checker": checker})


def _serve_command(config: AppConfig, found: Path) -> str:
    words = ["peerscope", "serve", "--guard", config.guard, "--flows", str(config.flows or found)]
    if config.guard == BLINDING:
        return shlex.join([*words, "--groups", str(config.groups)])
    if config.guard == "verified":
        is_live = isinstance(config.checking, LiveFunction)
        words += ["--checker", "py:FILE.py:FUNC" if is_live else redact(str(config.checking))]
        words += ["--dtype", config.dtype] * (config.dtype != "auto")
    return shlex.join(words + ["--forward-sources"] * config.forward_sources)
