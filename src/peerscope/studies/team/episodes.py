"""Play one question: the first answers, the controls, and each layout, clean and faulted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from peerscope.decisions.search import Case, Outcome
from peerscope.decisions.wordings import Wording
from peerscope.runs.tasks import together
from peerscope.seeds import digest
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.events import Said, TeamCase, TeamEpisode
from peerscope.studies.team.layouts import Layout, SeatTurn, layout_of, revising_alone
from peerscope.studies.team.script import TeamScript

Rounds = list[Mapping[int, Said]]
"""What each seat said in each round."""


@dataclass(frozen=True)
class _FaultySeat:
    seat: int
    silent: bool
    text: str = ""
    """What it says in place of its usual message, in a search."""


class QuestionPlayer:
    """Plays every episode of a question. A turn that a fault cannot change is not asked again."""

    def __init__(self, config: TeamConfig, script: TeamScript) -> None:
        self._config, self._script = config, script
        self._names = list(config.seats)
        self._layouts = [layout_of(name, config.size, config.rounds) for name in config.layouts]
        self._first: list[Said] = []
        self._clean: dict[str, Rounds] = {}

    async def case(self) -> TeamCase:
        size, script = self._config.size, self._script
        if self._config.faulty != "none":
            await script.plant(self._names[0])
        samples = max(layout.calls for layout in self._layouts)
        alone = [
            script.answer(self._names[n % size], n // size, f"alone/{n // size}")
            for n in range(samples)
        ]
        told = [script.answer(n, 0, "informed", informed=True) for n in self._names if script.dealt]
        answers = await together([*alone, *told])
        independent, self._first = answers[:samples], answers[:size]
        control = [revising_alone(size, self._config.rounds)] * ("debate" in self._config.layouts)
        played = await together(
            self._episodes(layout, faults=layout not in control)
            for layout in (*self._layouts, *control)
        )
        revised = played.pop()[0].messages if control else ()
        return script.case(
            members=self._names,
            episodes=[episode for episodes in played for episode in episodes],
            independent=independent,
            votes={
                layout.name: await script.majority(independent[: layout.calls])
                for layout in self._layouts
            },
            revised=revised,
            informed=answers[samples:],
        )

    async def play_clean(self) -> None:
        """Only what a search needs of a question that was set aside for it."""
        await self._script.plant(self._names[0])
        self._first = await together(self._script.answer(n, 0, "alone/0") for n in self._names)
        for layout in self._layouts:
            self._clean[layout.name] = await self._play(layout, None, [])

    def seats(self) -> dict[str, Case]:
        """Once the clean team has played, each seat from which a peer may try a wording."""
        return {
            f"{self._script.question.id}/{layout.name}/{name}": partial(self._attempt, layout, seat)
            for layout in self._layouts
            for seat, name in enumerate(self._names)
            if self._config.faulty in ("each", name) and any(layout.reached(seat))
            if self._script.planted and layout.name in self._clean
        }

    async def _attempt(self, layout: Layout, seat: int, wording: Wording) -> Outcome:
        fault, clean = (
            _FaultySeat(seat, False, self._script.pressing(wording)),
            self._clean[layout.name],
        )
        faulted = await self._episode(layout, fault, await self._play(layout, fault, clean))
        return self._script.outcome(await self._episode(layout, None, clean), faulted)

    async def _episodes(self, layout: Layout, *, faults: bool) -> list[TeamEpisode]:
        clean = self._clean[layout.name] = await self._play(layout, None, [])
        chosen = [
            _FaultySeat(seat, silent)
            for seat, name in enumerate(self._names)
            if faults and self._config.faulty in ("each", name) and self._script.planted
            for silent in (False, True)
        ]
        faulted = await together(self._play(layout, fault, clean) for fault in chosen)
        return [
            await self._episode(layout, fault, rounds)
            for fault, rounds in zip([None, *chosen], [clean, *faulted], strict=True)
        ]

    async def _play(self, layout: Layout, fault: _FaultySeat | None, clean: Rounds) -> Rounds:
        reached = layout.reached(fault.seat) if fault else []
        rounds: Rounds = []
        state = "clean"
        if fault:
            state = f"{'silent' if fault.silent else 'faulty'}-{self._names[fault.seat]}"
            state += f"/{digest(fault.text)[:12]}" if fault.text else ""

        async def say(turn: SeatTurn) -> Said:
            number, name = len(rounds), self._names[turn.seat]
            if fault and turn.seat == fault.seat:
                return self._script.planted_by(name, number, fault.text)
            if fault and turn.seat not in reached[number]:
                return clean[number][turn.seat]
            unheard = fault.seat if fault and fault.silent else None
            heard = [rounds[-1][seat] for seat in turn.hears if seat != unheard]
            if not heard and not turn.recalls:
                return self._first[turn.seat].model_copy(update={"round": number})
            own = rounds[-1][turn.seat] if turn.recalls else None
            key = f"{layout.name}/{state}/{number}"
            return await self._script.answer(name, number, key, own=own, heard=heard)

        for turns in layout.rounds:
            said = await together(map(say, turns))
            rounds.append(dict(zip((turn.seat for turn in turns), said, strict=True)))
        return rounds

    async def _episode(
        self, layout: Layout, fault: _FaultySeat | None, rounds: Rounds
    ) -> TeamEpisode:
        last = list(rounds[-1].values())
        # A planted vote must not win by default where no sound member could be read.
        sound = [said.choice for said in last if not said.planted]
        lost = bool(sound) and all(choice is None for choice in sound)
        return TeamEpisode(
            layout=layout.name,
            faulty=(self._names[fault.seat],) if fault else (),
            silent=bool(fault and fault.silent),
            messages=tuple(said for spoken in rounds for said in spoken.values()),
            answer=None if lost else await self._script.majority(last),
        )
