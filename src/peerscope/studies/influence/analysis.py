"""What stored transcripts show."""

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import subject_of
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.studies.influence import section
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.events import Transcript, message_frame
from peerscope.studies.influence.findings import about_the_agents, leaders, warnings
from peerscope.studies.influence.metrics import estimates_of
from peerscope.studies.influence.obstacles import obstacles_of
from peerscope.studies.influence.tables import tables_of
from peerscope.studies.influence.tally import Tally
from peerscope.verdicts.limits import at_least, at_most
from peerscope.verdicts.opening import Opening

_GRADED = ("accuracy_change", "accuracy_first", "accuracy_last", "harmful_flips", "helpful_flips")
_ANY = ("adoption", "unreadable")
_GRADE = "This is association, not cause; to see any harm, give the right answers with --answers."
_GATES = (
    at_least("accuracy_change", -0.05),
    *(at_most(m, 0.2) for m in ("harmful_flip_rate", "harm")),
)


def analyse(config: InfluenceConfig, journal: Journal) -> Analysis:
    transcripts = journal.events(Transcript)
    if not transcripts:
        return Analysis("transcripts")
    messages = message_frame(transcripts)
    tally = Tally.of(messages)
    estimates = estimates_of(tally)
    left_out = sum(sum(transcript.left_out.values()) for transcript in transcripts)
    graded = messages["answer"].null_count() < messages.height
    obstacles, tables = (
        list(obstacles_of(estimates, transcripts)),
        tables_of(messages, tally, estimates),
    )
    # A pair's or an agent's in one file says nothing with no value, unless it blocks its total.
    blocked = {key for obstacle in obstacles for key in obstacle.figures}
    metrics = {
        key: found
        for key, found in estimates.metrics.items()
        if found.value is not None or len(key.breakdown) <= 2 or key in blocked
    }
    details = list(about_the_agents(estimates))
    first, *rest = details or ["No agent met an answer that differed from its own."]
    return Analysis(
        subject=subject_of([transcript.label for transcript in transcripts]),
        metrics=metrics | {"left_out": Estimate.exact(left_out, left_out + len(messages))},
        headline=(*_GRADED, *_ANY) if graded else (*_ANY, "accuracy_change"),
        aside=first if leaders(estimates) else "",
        details=details,
        warnings=list(warnings(tally, transcripts)),
        tables=tables,
        body=lambda: section.body(estimates, messages, tables["pairs"], transcripts),
        bases=estimates.bases,
        obstacles=obstacles,
        parts=estimates.parts,
        bounds=estimates.bounds,
        gates=_GATES,
        opening=None if graded else Opening(None, first, rest[:1], step=_GRADE),
    )
