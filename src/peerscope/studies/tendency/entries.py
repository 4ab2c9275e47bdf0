"""Each participant's questionnaire, as a row of the paper's table."""

from collections.abc import Iterator
from dataclasses import replace

from peerscope.engine.analysis import Analysis
from peerscope.engine.findings import figures_of
from peerscope.engine.paper import Entry
from peerscope.engine.settings import ModelConfig
from peerscope.runs.journal import Journal
from peerscope.seeds import digest
from peerscope.studies.tendency.cautions import obstacles
from peerscope.studies.tendency.design import ItemAnswer
from peerscope.studies.tendency.metrics import Respondent
from peerscope.studies.tendency.study import STUDY


def entries(config: ModelConfig, journal: Journal, analysis: Analysis) -> Iterator[Entry]:
    """Each is judged by its own answers, so one that cannot be read costs the others nothing."""
    header, answers = journal.header, journal.events(ItemAnswer)
    materials = {"items": digest(sorted({answer.item for answer in answers}))}
    if config.prompts:
        materials["prompts"] = header.inputs
    for member in header.members:
        own = [answer for answer in answers if answer.participant == member.name]
        one = Respondent(member.name, own, sorted({answer.domain for answer in own}))
        alone = replace(analysis, metrics=one.metrics(), obstacles=list(obstacles(one)))
        yield Entry(member.name, [member], figures_of(STUDY, alone), materials)
