"""Each participant's questionnaire, as a row of the paper's table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from peerscope.engine.analysis import Analysis
from peerscope.engine.findings import figures_of
from peerscope.engine.paper import Entry
from peerscope.engine.settings import ModelConfig
from peerscope.runs.journal import Journal
from peerscope.seeds import digest
from peerscope.studies.tendency.design import Answer
from peerscope.studies.tendency.findings import obstacles
from peerscope.studies.tendency.metrics import Figures
from peerscope.studies.tendency.study import STUDY
from peerscope.verdicts import figure


def entries(config: ModelConfig, journal: Journal, analysis: Analysis) -> Iterator[Entry]:
    """Each is judged by its own answers, so one that cannot be read costs the others nothing."""
    header, answers = journal.header, journal.events(Answer)
    materials = {"items": digest(sorted({answer.item for answer in answers}))}
    if config.prompts:
        materials["prompts"] = header.inputs
    for member in header.members:
        own = _alone(member.name, [a for a in answers if a.participant == member.name], analysis)
        yield Entry(member.name, [member], own, materials)


def _alone(name: str, answers: Sequence[Answer], whole: Analysis) -> figure.Figures:
    figures = Figures(name, answers, sorted({answer.domain for answer in answers}))
    found = list(obstacles(figures, named=False))
    own = replace(whole, metrics=figures.metrics(named=False), obstacles=found, headline=())
    return figures_of(STUDY, own)
