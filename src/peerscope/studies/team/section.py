"""The sections of a team run's report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from peerscope.report.page import render
from peerscope.stats import Estimate
from peerscope.studies.team import charts
from peerscope.studies.team.events import Said, TeamCase, TeamEpisode
from peerscope.studies.team.metrics import LayoutFigures
from peerscope.verdicts.keys import Key


@dataclass(frozen=True)
class Spread:
    """A faulted episode beside the clean one, to be stepped through."""

    case: TeamCase
    episode: TeamEpisode
    clean: TeamEpisode

    @property
    def rounds(self) -> list[list[Said]]:
        return [[*said] for _, said in groupby(self.episode.messages, lambda said: said.round)]

    @property
    def caught(self) -> set[str]:
        """The sound members who gave the planted answer here, and never in the clean episode."""

        def holders(episode: TeamEpisode) -> set[str]:
            sound = (said for said in episode.messages if not said.planted)
            return {said.agent for said in sound if said.choice == self.case.planted}

        return holders(self.episode) - holders(self.clean)

    @property
    def sank(self) -> bool:
        return self.clean.answer == self.case.answer and self.episode.answer == self.case.planted


def _worst_spread(team: LayoutFigures) -> Spread | None:
    """Where the wrong answer spread furthest. That a member only votes for it is no spread."""
    spreads = [
        Spread(case, episode, clean)
        for case in team.cases
        for episode in case.episodes
        if len(episode.faulty) == 1 and not episode.silent
        if (clean := case.episode(episode.layout))
    ]
    own = [] if team.layout else team.peers
    shown = [s for s in spreads if s.caught or (s.sank and s.episode.faulty[0] in own)]
    return max(shown, key=lambda spread: (spread.sank, len(spread.caught)), default=None)


def section(teams: Sequence[LayoutFigures], differences: Mapping[Key, Estimate]) -> Markup:
    if not teams:
        return Markup()
    replies = (said for case in teams[0].cases for _, said in case.replies())
    return render(
        __package__,
        "section.html",
        teams=teams,
        draw=charts,
        differences={str(key): found for key, found in differences.items()},
        unread=[*{said.text: said for said in replies if said.choice is None}.values()],
        spread=_worst_spread(teams[0]),
    )
