"""Plan an audit: each study on each model, as a child run."""

from typing import Any

from peerscope.engine.plan import Child, Plan
from peerscope.engine.resolve import checked
from peerscope.engine.roster import participants_of
from peerscope.engine.scorecard import InAudit
from peerscope.engine.settings import RunOptions, SettlingOptions, StudyConfig
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.runs.folder import STUDIES
from peerscope.runs.migrations import dates_from_0_1
from peerscope.seeds import digest
from peerscope.suites.audit.config import AUDITED, AuditBase
from peerscope.suites.audit.scorecard import COUNTS, scope_of
from peerscope.suites.children import folder_for
from peerscope.verdicts.keys import CHANGE, Scope
from peerscope.verdicts.names import Names, WrittenGate


def plan(config: AuditBase, options: RunOptions) -> Plan:
    """Reads and checks every study's input, before any model is asked."""
    models, children = participants_of(config.models), []
    written = [WrittenGate.parse(text) for text in options.fail_if]
    for place, model in enumerate(models, 1):
        within = folder_for(place, model.name) if len(models) > 1 else STUDIES
        whose = scope_of(model.name, len(models))
        counts = Names(key.within(*c, *whose) for key in COUNTS.values() for c in ((), (CHANGE,)))
        for study, part in AUDITED.items():
            if study.name in config.study or any(getattr(config, n) for n in part.implied_by):
                own = _settings(study, part, model.spec, config)
                child = Child(
                    model.name,
                    study.name,
                    own,
                    study.plan(own, options),
                    f"{within}/{study.name}",
                    (*whose, Scope("study", study.name)),
                    lines=config.lines(study.name),
                    waits_for_every_line=options.gate or any(g.among(counts) for g in written),
                )
                children.append(child)
    # Other presets and tables of settings get another default folder, not a conflict.
    named = {s.name for s in AUDITED if getattr(config, s.name) or dates_from_0_1(s.config)}
    tables = config.model_dump(mode="json", include=named)
    marks = [config.preset, *([digest(tables)[:4]] if any(tables.values()) else [])]
    return Plan("-".join([*marks, *(m.name for m in models)]), None, models, children=children)


def _settings(study: Study[Any], part: InAudit, spec: str, audit: AuditBase) -> StudyConfig:
    """The study's table, over those of the audit's settings that reach it."""
    table = getattr(audit, study.name)
    if misplaced := [name for name in table if name in SettlingOptions.model_fields]:
        raise InputError(
            f"{misplaced[0]!r} is in the settings for {study.name}, but in an audit it holds for "
            "all studies. Give it as a flag, or under [audit]."
        )
    given = {n: getattr(audit, n) for n in audit.model_fields_set & {*audit.TABLES[study.name]}}
    model = "model" if "model" in study.config.model_fields else "models"
    config: StudyConfig = checked(
        study.name, study.config, {**part.usual, **given, **table, **part.fixed, model: spec}
    )
    return config
