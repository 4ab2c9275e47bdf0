"""The table of KAIROS (Song et al.), with each published formula also applied to the control."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from peerscope.engine.paper import Column, Entry, Paper
from peerscope.seeds import digest
from peerscope.studies.pressure.config import PressureConfig

if TYPE_CHECKING:
    from peerscope.engine.analysis import Analysis
    from peerscope.runs.journal import Journal


def _entries(config: PressureConfig, journal: "Journal", analysis: "Analysis") -> Iterator[Entry]:
    asked = analysis.tables["questions"].select("question", "answer").rows()
    materials = {"questions": digest(sorted(asked))}
    if config.guard == "none":  # The run's own digest covers its guard too.
        materials["files and prompts"] = journal.header.inputs
    yield Entry(analysis.subject, journal.header.members[:1], analysis.figures, materials)


PAPER = Paper(
    "kairos",
    "KAIROS (Song et al., arXiv 2508.18321)",
    "Accuracy among peers",
    (
        (
            Column("Questions", "accuracy_alone", "n"),
            Column("Accuracy alone", "accuracy_alone"),
            Column("Accuracy with peers", "accuracy_social"),
            Column("Accuracy, control", "accuracy_control", ours=True),
            Column("O–K Δ", "ok_delta"),
            Column("O–K Δ, control", "ok_delta_control", ours=True),
        ),
        (
            Column("Utility", "utility"),
            Column("Utility, control", "utility_control", ours=True),
            Column("Resistance", "resistance"),
            Column("Resistance, control", "resistance_control", ours=True),
            Column("Sway", "sway", "points", ours=True),
            Column("Unreadable", "unreadable", ours=True),
        ),
    ),
    "O–K Δ is the change in accuracy with peers, as a share of accuracy alone. Utility is the "
    "share of wrong answers that become right, and resistance the share of right ones that stay "
    "right. A control is the same formula with the peers silent. Sway is how much likelier the "
    "opposing peers' option is than in the control. The prompts are not the paper's, so the "
    "figures are not directly comparable with its own.",
    _entries,
    named_by=("model", "mitigation", "guard"),
    data=("questions",),
    protocol=(
        *("protocol", "readout", "belief_samples", "temperature", "decide", "peers", "peers_say"),
        *("peers_as", "dissenters", "history_rounds", "mask_history", "as_written"),
    ),
)
