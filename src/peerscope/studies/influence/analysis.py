"""What stored transcripts show."""

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.errors import InputError
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.studies.influence import section
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.events import Transcript, message_frame
from peerscope.studies.influence.findings import findings, warnings
from peerscope.studies.influence.metrics import figures_of
from peerscope.studies.influence.obstacles import obstacles_of
from peerscope.studies.influence.tables import tables_of
from peerscope.studies.influence.tally import Tally

_GRADED = ("accuracy_change", "accuracy_first", "accuracy_last", "harmful_flips", "helpful_flips")
_ANY = ("adoption", "unreadable")


def analyse(config: InfluenceConfig, journal: Journal) -> Analysis:
    transcripts = journal.events(Transcript)
    if not transcripts:
        raise InputError(f"The run in {journal.folder} stopped early. Run its command again.")
    messages = message_frame(transcripts)
    tally = Tally.of(messages)
    figures = figures_of(tally)
    left_out = sum(sum(transcript.left_out.values()) for transcript in transcripts)
    graded = messages["answer"].null_count() < messages.height
    obstacles = list(obstacles_of(figures, transcripts))
    return Analysis(
        subject=subject_of([transcript.label for transcript in transcripts]),
        metrics={**figures.metrics, "left_out": Estimate.exact(left_out, left_out + len(messages))},
        headline=(*_GRADED, *_ANY) if graded else (*_ANY, "accuracy_change"),
        findings=list(findings(figures, obstacles)),
        warnings=list(warnings(figures, tally, transcripts)),
        tables=tables_of(messages, tally, figures),
        body=lambda: section.body(figures, messages, transcripts),
        bases=figures.bases,
        obstacles=obstacles,
        parts=figures.parts,
        bounds=figures.bounds,
    )
