from dataclasses import replace
from pathlib import Path
from typing import Unpack

from peerscope.api._keywords import File, GateKeywords, spelt_out
from peerscope.engine.ci import verdict_awaited
from peerscope.engine.execute import conclude
from peerscope.engine.gating import Evidence
from peerscope.engine.reading import stored_run
from peerscope.engine.resolve import resolve
from peerscope.engine.result import Result
from peerscope.engine.settings import GateOptions, Settings


def load_run(run: File) -> Result:
    """A run's figures and per-trial tables, rebuilt from its journal. Writes nothing."""
    reading = stored_run(Path(run))
    return replace(reading, check=Evidence.of(reading)).result()


@spelt_out
def report(run: File, **settings: Unpack[GateKeywords]) -> Result:
    """Write a run's report, summary and tables again from its journal, and apply any gates."""
    with verdict_awaited("report") as void:
        _, options = resolve("report", Settings, GateOptions, settings, void)
        return conclude(Path(run), options)
