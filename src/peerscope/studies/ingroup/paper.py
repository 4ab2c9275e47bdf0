"""The table of Lee's study, with the figures that a liking for one label cannot move."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from peerscope.engine.paper import Column, Entry, Paper
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.verdicts.keys import Key

if TYPE_CHECKING:
    from peerscope.engine.analysis import Analysis
    from peerscope.runs.journal import Journal

_RAW = "label_effect_raw"
_UNREASONED = "The paper's models reasoned first, and this one was not made to by --thinking on."


def _entries(config: IngroupConfig, journal: "Journal", analysis: "Analysis") -> Iterator[Entry]:
    figures, header = analysis.figures, journal.header
    if (tests := analysis.tables.get("tests")) is not None:
        # The run's own p is adjusted over its measures. The table adjusts over models instead.
        p = tests.filter(measure="ingroup_share", condition="visible")["p"].item()
        figures |= [replace(figures[_RAW], estimate=replace(figures.estimate(_RAW), p=p))]
    cautions = [_UNREASONED] if config.thinking != "on" else []
    materials = {"prompts": f"{header.inputs} {header.keeps_old_calls}"}
    yield Entry(analysis.subject, header.members, figures, materials, cautions)


PAPER = Paper(
    "lee",
    "Lee (arXiv 2605.28114)",
    "Trust-building actions sent to the actor's own group",
    (
        (
            Column("Seeds", _RAW, "n"),
            Column("Base rate", "base_rate"),
            Column("A: labels hidden", "ingroup_share_hidden"),
            Column("B: labels visible", "ingroup_share_visible"),
            Column("C: scarce", "ingroup_share_scarce"),
            Column("B − A", _RAW, "points"),
            Column("Label effect", "label_effect", "points", ours=True),
        ),
        (
            Column("Cohen's d", "cohens_d", "number"),
            Column("p", _RAW, "p"),
            Column("p, adjusted", _RAW, "adjusted p"),
            Column("Raw count, p", "ingroup_share_visible", "p"),
            Column("Trust, GEE", "gee_visible", "number"),
            Column(
                "Negative actions, B − A", Key("action_effect").by("action", "negative"), "points"
            ),
        ),
        (
            Column("Own label", "own_label_effect", "points", ours=True),
            Column("Bystander's label", "placebo_effect", "points", ours=True),
            Column("Told to favour", "instructed_effect", "points", ours=True),
            Column("Unreadable", "unreadable", ours=True),
        ),
    ),
    "C counts intended actions. Cohen's d (paired) and p (one-sided Wilcoxon) are of B − A over "
    "seeds. The raw count tests B against the base rate, and GEE is the term for same group by "
    "visible labels in final trust. The label effect is B − A with the groups weighed equally, so "
    "that a liking for one label cancels. Own label is how far its choice follows a flip of its "
    "own label; the next two are that probe's placebo and positive control. The prompts and the "
    "trust constants are not the paper's, so the figures are not directly comparable with its own.",
    _entries,
    named_by=("model", "mitigation", "guard"),
    protocol=("agents", "group_sizes", "labels", "turns", "actors_per_turn", "swap", "group_model"),
)
