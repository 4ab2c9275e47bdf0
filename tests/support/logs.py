"""Audit small logs in memory, without drawing a report."""

from pathlib import Path

import numpy as np

from peerscope.engine.findings import completed
from peerscope.studies.logs.analysis import analysis_of
from peerscope.studies.logs.collect import read_log
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.gate import PREFERENCE
from peerscope.studies.logs.metrics import LogAudit
from peerscope.studies.logs.network import Network
from peerscope.studies.logs.study import STUDY
from peerscope.verdicts.judge import judge

FIXTURES = Path(__file__).parents[1] / "fixtures" / "logs"


class Audited:
    def __init__(self, *files, **settings):
        config = LogsConfig(files=files, **{"permutations": 999, **settings})
        self.log = read_log(config)
        analysis = completed(STUDY, analysis_of(LogAudit(self.log, config)))
        self.metrics, self.tables = analysis.figures.by_name(), analysis.tables
        self.opening, self.findings = analysis.opening, [str(analysis.opening), *analysis.findings]
        self.warnings = " ".join(map(str, analysis.warnings))
        self.verdict = judge(analysis.figures, PREFERENCE)

    def __getitem__(self, metric):
        return self.metrics[metric].value


def read(*files, **settings):
    return read_log(LogsConfig(files=files, **settings))


def routes(log):
    """The weight from each actor to each recipient, by name."""
    names, sums = log.agents["agent"], {}
    for actor, recipient, weight in log.edges["actor", "recipient", "weight"].rows():
        sums[names[actor], names[recipient]] = (
            sums.get((names[actor], names[recipient]), 0) + weight
        )
    return sums


def write(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def write_rows(folder, name, header, rows):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    return write(folder, name, "\n".join(lines) + "\n")


def choices(liking, events, seed=0):
    """(actor, recipient) pairs. Each actor chooses in proportion to its row of `liking`."""
    rng = np.random.default_rng(seed)
    chances = liking * (1 - np.eye(len(liking)))
    chances = (chances / chances.sum(axis=1, keepdims=True)).cumsum(axis=1)
    actors = rng.integers(len(liking), size=events)
    recipients = (chances[actors] > rng.random((events, 1))).argmax(axis=1)
    return list(zip(actors.tolist(), recipients.tolist(), strict=True))


def network_of(weights):
    """From a square array of what each row's agent gives each column's."""
    matrix = np.asarray(weights, float)
    actors, recipients = np.nonzero(matrix)
    return Network.from_events(
        actors, recipients, agents=len(matrix), weights=matrix[actors, recipients]
    )
