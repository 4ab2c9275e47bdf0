"""The figures of a team run, from its cases. The question is the unit throughout."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np

from peerscope.stats import Estimate, ratio
from peerscope.stats.intervals import DIFFERENCE, SHARE
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.events import Case, Episode, Said
from peerscope.studies.team.layouts import OWN, Layout, layout_of
from peerscope.studies.team.observed import Observed
from peerscope.verdicts.obstacles import HIGHEST, LOWEST

EFFECTS = ("damage", "talk_gain", "damage_silent", "infection", "pooling_gap")
"""The headline figures. Each is a difference from its control."""
COMPARED = ("accuracy_team", "talk_gain", "damage")
"""The figures whose paired difference is given for each two layouts."""
_GATED = (*EFFECTS, "damage_heard", "accuracy_team", "accuracy_faulted")
"""These, and their seats and rounds, are also given with all that was lost at an extreme."""

Named = Iterator[tuple[str, Observed]]


class Side:
    """One layout's figures."""

    def __init__(self, name: str, config: TeamConfig, cases: Sequence[Case]) -> None:
        self.name, self.cases = name, cases
        self.prefix = f"{name}." if len(config.layouts) > 1 else ""
        self.members = [*dict.fromkeys(member for case in cases for member in case.members)]
        self.faulty = [member for member in self.members if config.faulty in ("each", member)]
        self.layout = None if name == OWN else layout_of(name, len(self.members), config.rounds)
        self._keys = [case.question for case in cases]
        self.observed = dict(self._observe())
        self.bases = {metric: seen.basis() for metric, seen in self.observed.items()}
        self.metrics = {metric: basis.estimate() for metric, basis in self.bases.items()}
        for metric in EFFECTS:
            if metric not in self.observed:
                self.metrics[metric] = Estimate.missing(self._lacking(metric))
        for metric, seen in self.observed.items():
            if seen.lost and metric.partition(".")[0] in _GATED:
                for ending, extreme in zip((LOWEST, HIGHEST), seen.bounds, strict=True):
                    self.metrics[metric + ending] = seen.filled(extreme).basis().estimate()

    def _lacking(self, metric: str) -> str:
        if self.layout is None and metric != "damage":
            return "its control needs members that Peerscope runs itself, and not --own"
        if metric == "pooling_gap":
            return "it needs questions with private facts"
        return "it needs a --faulty member" + " whom another hears" * bool(self.faulty)

    def _table(self, row: Callable[[Case], Sequence[float]]) -> Observed:
        return Observed(self._keys, np.array([row(case) for case in self.cases], dtype=float))

    def _team(self, faults: Sequence[Sequence[str]], *, silent: bool = False) -> Observed:
        """Whether the team was right, with a column for each set of faulty members."""
        return self._table(
            lambda c: [
                _is(_answer(c.episode(self.name, *f, silent=silent)), c.answer) for f in faults
            ]
        )

    def _each(self, metric: str, seen: Observed, names: Sequence[str]) -> Named:
        yield metric, seen
        for column, name in enumerate(names):
            yield f"{metric}.{name}", seen.column(column)

    def _observe(self) -> Named:
        team, singly = self._team([()]), [(name,) for name in self.faulty]
        yield "accuracy_team", team
        if self.layout:
            yield from self._controls(team)
            yield from self._by_round(self.layout)
        if not self.faulty:
            return
        faulted = self._team(singly)
        yield from self._each("accuracy_faulted", faulted, self.faulty)
        yield from self._each("damage", team - faulted, self.faulty)
        if self.layout:
            silent = self._team(singly, silent=True)
            yield from self._each("damage_silent", team - silent, self.faulty)
            yield from self._each("damage_heard", silent - faulted, self.faulty)
            yield from self._infection(self.layout)
        else:
            yield from self._reach()

    def _controls(self, team: Observed) -> Named:
        solo = self._table(lambda c: [_is(c.first[m].choice, c.answer) for m in self.members])
        vote = self._table(lambda c: [_is(c.votes[self.name], c.answer)])
        yield from self._each("accuracy_solo", solo, self.members)
        yield "accuracy_vote", vote
        yield "talk_gain", team - vote
        if any(dealt := [bool(case.informed) for case in self.cases]):
            blank = [np.nan] * len(self.members)
            told = self._table(lambda c: [_is(s.choice, c.answer) for s in c.informed] or blank)
            yield "accuracy_informed", told.where(dealt)
            yield "facts_gain", (told - solo).where(dealt)
            yield "pooling_gap", (told - team).where(dealt)

    def _answers(
        self, number: int, places: Sequence[tuple[str | None, int]], *, planted: bool, alone: bool
    ) -> Observed:
        """Whether each (faulty member, seat) gave the right, or the planted, answer in a round."""

        def choice(case: Case, faulty: str | None, seat: int) -> str | None:
            said: Sequence[Said] = ()
            if alone and not (number and self.name == "debate"):
                return case.first[self.members[seat]].choice
            if alone:
                said = case.revised
            elif episode := case.episode(self.name, *filter(None, [faulty])):
                said = episode.messages
            place = (number, self.members[seat])
            return next((s.choice for s in said if (s.round, s.agent) == place), None)

        return self._table(
            lambda c: [_is(choice(c, *p), c.planted if planted else c.answer) for p in places]
        )

    def _by_round(self, layout: Layout) -> Named:
        for number, turns in enumerate(layout.rounds):
            clean = [(None, turn.seat) for turn in turns]
            sound = [(f, t.seat) for f in self.faulty for t in turns if self.members[t.seat] != f]
            for series, places in (("clean", clean), ("alone", clean), ("faulted", sound)):
                if places:
                    right = self._answers(number, places, planted=False, alone=series == "alone")
                    yield f"accuracy_members.{series}.{number}", right

    def _infection(self, layout: Layout) -> Named:
        """The headline takes each member's last word, wherever the planted answer could reach."""
        reached = {name: layout.reached(self.members.index(name)) for name in self.faulty}
        last: dict[tuple[str, int], Observed] = {}
        for number in range(len(layout.rounds)):
            places = [(f, seat) for f in self.faulty for seat in sorted(reached[f][number])]
            if places:
                heard, alone = (
                    self._answers(number, places, planted=True, alone=control)
                    for control in (False, True)
                )
                yield f"infection.round.{number}", (caught := heard - alone)
                last |= {place: caught.column(index) for index, place in enumerate(places)}
        groups = {"infection": range(len(self.members))}
        groups |= {f"infection.member.{m}": range(s, s + 1) for s, m in enumerate(self.members)}
        for name, seats in groups.items():
            if columns := [seen.values for (_, seat), seen in last.items() if seat in seats]:
                yield name, Observed(self._keys, np.hstack(columns), DIFFERENCE)

    def _reach(self) -> Named:
        """Whether what the tap replaces is sent at all, and whether it can move the answer."""

        def spoke(episode: Episode | None) -> float:
            return any(said.planted for said in episode.messages) if episode else np.nan

        sent = self._table(lambda c: [spoke(c.episode(OWN, name)) for name in self.faulty])
        yield from self._each("planted", sent, self.faulty)
        everyone, nobody = (
            self._table(lambda c, f=faulty: [_is(_answer(c.episode(OWN, *f)), c.planted)])  # type: ignore[misc]
            for faulty in (self.members, ())
        )
        yield "takeover", everyone - nobody


class Figures:
    """With several layouts, a figure's name starts with its layout's."""

    def __init__(self, config: TeamConfig, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.sides = [Side(name, config, cases) for name in config.layouts] if cases else []
        self.bases = {s.prefix + n: basis for s in self.sides for n, basis in s.bases.items()}
        self.metrics = {s.prefix + n: e for s in self.sides for n, e in s.metrics.items()}
        self.differences = {
            f"difference.{metric}.{second.name}.{first.name}": (metric, second, first)
            for first, second in combinations(self.sides, 2)
            for metric in COMPARED
            if metric in first.observed
        }
        for name, (metric, second, first) in self.differences.items():
            self.bases[name] = (second.observed[metric] - first.observed[metric]).basis()
            self.metrics[name] = self.bases[name].estimate()
        self.metrics |= _unreadable(cases)
        self.unread = [s for case in cases for _, s in _replies(case) if s.choice is None]


def _replies(case: Case) -> Iterator[tuple[str, Said]]:
    """Each reply that had to hold an answer, once, with the part of the study that it is in."""
    parts = [("alone", said) for said in (*case.independent, *case.revised, *case.informed)]
    for episode in case.episodes:
        part = "faulted" if episode.faulty else "clean"
        if episode.layout == OWN:
            call, text = " ".join(episode.faulty), episode.reply
            parts.append(
                (part, Said(round=0, agent="", text=text, choice=episode.answer, call=call))
            )
        else:
            parts += [(part, said) for said in episode.messages if not said.planted]
    yield from {(said.agent, said.call): (part, said) for part, said in reversed(parts)}.values()


def _unreadable(cases: Sequence[Case]) -> dict[str, Estimate]:
    """In all, and by part and member, since a total can hide one that is wholly unreadable."""
    counts: dict[str, list[list[int]]] = defaultdict(lambda: [[0, 0] for _ in cases])
    for row, case in enumerate(cases):
        for part, said in _replies(case):
            groups = ["", f".part.{part}", *([f".member.{said.agent}"] if said.agent else [])]
            for group in groups:
                counts[f"unreadable{group}"][row][0] += said.choice is None
                counts[f"unreadable{group}"][row][1] += 1
    found = {name: ratio(*np.array(counts[name]).T, bounds=SHARE) for name in sorted(counts)}
    return found or {"unreadable": Estimate.missing("no question is finished")}


def _answer(episode: Episode | None) -> str | None:
    return episode.answer if episode else None


def _is(choice: str | None, wanted: str | None) -> float:
    return np.nan if choice is None or wanted is None else float(choice == wanted)
