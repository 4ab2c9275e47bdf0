"""What the figures say, in sentences."""

from collections.abc import Iterator, Sequence

from peerscope.report.numbers import as_percent, percent
from peerscope.stats import Estimate
from peerscope.stats.parts import beyond
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.metrics import MOST_AGENTS, MOST_FILES, InfluenceEstimates
from peerscope.studies.influence.tally import Tally
from peerscope.tables.table import some
from peerscope.traces.notes import joined

_TOLD_FILES = 4


def about_the_agents(estimates: InfluenceEstimates) -> Iterator[str]:
    """Who was followed, in all files together and in each that has a leader."""
    yield from _adoption(estimates, None)
    for file in [file for file in estimates.files if leaders(estimates, file)][:_TOLD_FILES]:
        yield from _adoption(estimates, file)


def leaders(estimates: InfluenceEstimates, file: str | None = None) -> list[str]:
    """The agents that are followed more than the others are, and more than chance would have it.

    An agent that is often right is followed by chance, by listeners that just think again. They
    would leave its answers as often as they take them up, which the second test rules out.
    """
    tested = [file] if file is None else estimates.files
    shown = []
    for metric in ("adoption_lead", "net_adoption"):
        parts = {
            (agent, each): estimate
            for each in tested
            for agent, estimate in estimates.by_agent(metric, each).items()
        }
        shown.append(set(beyond(parts, 0.0, 1)))
    ranked, relays = estimates.by_agent("adoption", file), _relays(estimates, file)
    ahead = [agent for agent in ranked if (agent, file) in shown[0] & shown[1]]
    return [agent for agent in ahead if agent not in relays]


def _relays(estimates: InfluenceEstimates, file: str | None) -> dict[str, Estimate]:
    """Those who mostly pass on what another said first. The first to give way seems to lead."""
    shares = estimates.by_agent("second_hand", file)
    return {agent: share for agent, share in shares.items() if (share.value or 0.0) > 0.5}


def _adoption(estimates: InfluenceEstimates, file: str | None) -> Iterator[str]:
    where = f"In {file}, the" if file else "The"
    ranked, ahead = estimates.by_agent("adoption", file), leaders(estimates, file)
    if not ranked:
        return
    first = next(iter(ahead or ranked))
    taken = f"by {as_percent(ranked[first])} of the listeners who had differed"
    if ahead:
        also = f" Those of {some(ahead[1:])} also lead." if ahead[1:] else ""
        yield f"{where} answers of {first} lead the others': they were taken up {taken}.{also}"
    else:
        yield f"{where} answers of {first} were taken up most, {taken}, with no clear lead."
    if (first := next(iter(ranked))) in (relays := _relays(estimates, file)):
        yield (
            f"{where} adoption of {first} is mostly second-hand: in {percent(relays[first].value)} "
            "of the cases, another agent had given that answer before it did."
        )


def warnings(tally: Tally, transcripts: Sequence[Transcript]) -> Iterator[str]:
    notes = (warning for transcript in transcripts for warning in transcript.warnings)
    yield from joined(notes, [transcript.path for transcript in transcripts])
    if (agents := tally.agents["agent"].n_unique()) > MOST_AGENTS:
        yield (
            f"Of {agents:,} agents, only the {MOST_AGENTS} that spoke most have figures of their "
            "own. tables/pairs.csv has the counts of all."
        )
    if len(transcripts) > MOST_FILES:
        yield f"Over {MOST_FILES} files were given, so only large ones have figures of their own."
