"""The declaration of `audit`."""

from dataclasses import replace

from peerscope.engine.settings import SettlingOptions
from peerscope.engine.study import Study, wiring
from peerscope.suites.audit.config import AUDITED, AuditConfig
from peerscope.verdicts.keys import Scope, as_key

STUDY = Study(
    "audit",
    "Audit",
    AuditConfig,
    *wiring(__package__),
    options=SettlingOptions,
    trade_offs=[
        replace(pair, x=as_key(pair.x).within(scope), y=as_key(pair.y).within(scope))
        for study in AUDITED
        for pair in study.trade_offs
        for scope in [Scope("study", study.name)]
    ],
    gate="Each study's own conditions hold, and no line is found or not measurable.",
    gate_preset="standard",
    unit=" or ".join(study.unit for study in AUDITED),
)
