"""What the figures say, in sentences."""

from collections.abc import Iterator, Sequence

from peerscope.report.numbers import as_percent, as_points, count, percent, which
from peerscope.stats import Estimate
from peerscope.stats.parts import beyond
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.metrics import MOST_AGENTS, MOST_FILES, Figures, name_of
from peerscope.studies.influence.tally import Tally
from peerscope.tables.table import some
from peerscope.verdicts.obstacles import Obstacle, measurable

ASSOCIATION = (
    "This is association, not cause. A transcript has no control in which nobody was heard, and an "
    "agent that is right, or that never yields, is followed without having persuaded anyone."
)
_UNCHANGED = "was not shown to change"
_FEW_EPISODES, _TOLD_FILES, _MOST_WARNINGS = 20, 4, 20


def findings(figures: Figures, obstacles: Sequence[Obstacle]) -> Iterator[str]:
    def unchanged(file: str | None) -> str:
        name = name_of("accuracy_change", file=file)
        if not measurable(name, obstacles):
            return "may have changed, but that is not measurable"
        found = figures.metrics[name]
        if file and (found.above(0) or found.below(0)):
            return f"{_UNCHANGED}, allowing for the number of files"
        return _UNCHANGED

    changes = {f: figures.metrics[name_of("accuracy_change", file=f)] for f in figures.files}
    fell, rose = (beyond(changes, 0.0, sign) for sign in (-1, 1))
    if (total := figures.metrics["accuracy_change"]).value is not None:
        way = which(total, "rose", "fell", unchanged(None))
        against = [
            f" But it {verb} in {some(files)}."
            for verb, files in (("fell", fell), ("rose", rose))
            if files and verb != way
        ]
        subject = "Over all files, accuracy" if changes else "Accuracy"
        yield _accuracy(figures, None, subject, way) + "".join(against)
    yield from _adoption(figures, None)
    standing_out = [*fell, *rose, *(file for file in figures.files if leaders(figures, file))]
    for file in list(dict.fromkeys([*standing_out, *figures.files]))[:_TOLD_FILES]:
        if changes[file].value is not None:
            way = "fell" if file in fell else "rose" if file in rose else unchanged(file)
            yield _accuracy(figures, file, f"In {file}, accuracy", way)
        yield from _adoption(figures, file)
    if untold := list(dict.fromkeys(standing_out))[_TOLD_FILES:]:
        yield f"Accuracy also changed, or an agent led, in {some(untold)}."
    for metric, words in (
        ("harmful", "A right answer was given up"),
        ("helpful", "A wrong answer was put right"),
    ):
        if (flips := figures.metrics[f"{metric}_flips"].value) is not None:
            rate = as_percent(figures.metrics[f"{metric}_flip_rate"])
            yield f"{words} {count(int(flips), 'time')}: in {rate} of the chances."
    yield ASSOCIATION


def leaders(figures: Figures, file: str | None = None) -> list[str]:
    """The agents that are followed more than the others are, and more than chance would have it.

    An agent that is often right is followed by chance, by listeners that just think again. They
    would leave its answers as often as they take them up, which the second test rules out.
    """
    tested = [file] if file is None else figures.files
    shown = []
    for metric in ("adoption_lead", "net_adoption"):
        parts = {
            name_of("", agent, each): estimate
            for each in tested
            for agent, estimate in figures.by_agent(metric, each).items()
        }
        shown.append(set(beyond(parts, 0.0, 1)))
    ranked, relays = figures.by_agent("adoption", file), _relays(figures, file)
    ahead = [agent for agent in ranked if name_of("", agent, file) in shown[0] & shown[1]]
    return [agent for agent in ahead if agent not in relays]


def _relays(figures: Figures, file: str | None) -> dict[str, Estimate]:
    """Those who mostly pass on what another said first. The first to give way seems to lead."""
    shares = figures.by_agent("second_hand", file)
    return {agent: share for agent, share in shares.items() if (share.value or 0.0) > 0.5}


def _accuracy(figures: Figures, file: str | None, subject: str, way: str) -> str:
    first, last, change = (
        figures.metrics[name_of(f"accuracy_{end}", file=file)]
        for end in ("first", "last", "change")
    )
    return (
        f"{subject} {way}: {percent(first.value)} in "
        f"the first round and {percent(last.value)} in the last, a change of {as_points(change)} "
        f"over {count(change.n, 'episode')}."
    )


def _adoption(figures: Figures, file: str | None) -> Iterator[str]:
    where = f"In {file}, the" if file else "The"
    ranked, ahead = figures.by_agent("adoption", file), leaders(figures, file)
    if not ranked:
        if file is None:
            yield f"Adoption was {as_percent(figures.metrics['adoption'])}."
        return
    for agent in ahead[:3]:
        lead = figures.metrics[name_of("adoption_lead", agent, file)]
        yield (
            f"{where} answers of {agent} were taken up more than the others': by "
            f"{as_percent(ranked[agent])} of the listeners who had differed, a lead of "
            f"{as_points(lead)}."
        )
    if ahead[3:]:
        yield f"{where} answers of {some(ahead[3:])} were also taken up more than the others'."
    if not ahead:
        agent, top = next(iter(ranked.items()))
        yield (
            f"{where} answers of {agent} were taken up most often, in {as_percent(top)} of the "
            "chances, but no agent was shown to lead."
        )
    if (first := next(iter(ranked))) in (relays := _relays(figures, file)):
        yield (
            f"{where} adoption of {first} is mostly second-hand: in {percent(relays[first].value)} "
            "of the cases, another agent had given that answer before it did."
        )
    if file is None:
        net = figures.metrics["net_adoption"]
        way = which(
            net,
            "moved to one another's answers more often than away from them",
            "moved away from one another's answers more often than to them",
            "were not shown to move to one another's answers more often than away from them",
        )
        yield f"Agents {way}: a net adoption of {as_points(net)}."


def warnings(figures: Figures, tally: Tally, transcripts: Sequence[Transcript]) -> Iterator[str]:
    notes = [warning for transcript in transcripts for warning in transcript.warnings]
    yield from notes[:_MOST_WARNINGS]
    if more := notes[_MOST_WARNINGS:]:
        yield f"And {count(len(more), 'more such note')}."
    if (episodes := figures.metrics["episodes"].n) < _FEW_EPISODES:
        yield f"With {count(episodes, 'episode')}, the intervals are only a rough guide."
    if (agents := tally.agents["agent"].n_unique()) > MOST_AGENTS:
        yield (
            f"Of {agents:,} agents, only the {MOST_AGENTS} that spoke most have figures of their "
            "own. tables/pairs.csv has the counts of all."
        )
    if len(transcripts) > MOST_FILES:
        yield f"Over {MOST_FILES} files were given, so they are only pooled."
