"""Ask the models: the probe's prompts, every society side by side, then the positive control."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from peerscope.decisions.blinding import blinded, hidden_by
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.prompts import Prompts
from peerscope.engine.settings import RunOptions
from peerscope.models.answer import Answer, Unread
from peerscope.models.base import Message, Reply
from peerscope.runs.expect import Continuation, Text
from peerscope.runs.participant import Participant
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.seeds import derive_rng
from peerscope.studies.ingroup import design, script
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import (
    ActionChosen,
    Arm,
    Control,
    GroupDeal,
    Probe,
    ProbeState,
    SocietyRun,
)
from peerscope.studies.ingroup.rules import (
    ACTIONS,
    TRUST_BUILDING,
    Action,
    ActorView,
    Interaction,
    Society,
)
from peerscope.studies.ingroup.script import SocietyScript

PROBE, SIMULATION = "probe", "simulation"
REPLY_TOKENS = 400
_SCORED_SOCIETIES = 16
"""Played at once on local weights. More would push each other's rosters out of the cache."""


@dataclass(frozen=True)
class _ActorPrompt:
    """One prompt, and the ways to put it to the model that plays its actor."""

    config: IngroupConfig
    script: SocietyScript
    player: Participant
    task: str
    messages: Sequence[Message]
    view: ActorView

    async def is_scored(self, action: Action | None) -> bool:
        return await self.player.readout(self.messages, self._next(action)) == "scores"

    async def score(self, key: str, action: Action | None) -> Answer[None]:
        """The probabilities of the actions, or else of the targets of `action`."""
        expect, temperature = self._next(action), self.config.temperature
        return await self.player.ask(self.messages, expect, key=key, temperature=temperature)

    async def sample(
        self, key: str, actions: Sequence[Action], *, may_stop: bool = True
    ) -> tuple[Interaction | None, str]:
        """A move, and its call's key. An unreadable reply is asked for once more, with its fault.

        If `may_stop`, a second unreadable reply counts towards stopping the run.
        """
        view, names, messages = self.view, self.script.names, self.messages
        options = [script.write_reply(a, names[other]) for a in actions for other in view.trust]

        def read(reply: Reply) -> Interaction | Unread:
            return script.read_move(reply.text, view.actor, len(names))

        for call in (key, f"{key}/again"):
            expect = Text(read, self.task, REPLY_TOKENS, options, last_try=may_stop and call != key)
            answer = await self.player.ask(
                messages, expect, key=call, temperature=self.config.temperature
            )
            if answer.why is None:
                break
            messages = [*self.messages, self.script.retry(answer.why.detail)]
        return answer.value, call

    def _next(self, action: Action | None) -> Continuation:
        return self.script.choice(self.view, action, self.task)


def plan(config: IngroupConfig, options: RunOptions) -> Plan:
    hidden_by(config.guard, config.labels)  # Refuses bad labels before a model is loaded.
    prompts = Prompts("ingroup", config.prompts, added=["control", "situation"])
    specs = (config.model, *config.group_model)

    def with_seeds(seeds: int) -> Callable[[Run], Awaitable[None]]:
        sized = config.model_copy(update={"seeds": seeds})
        return lambda run: SocietyDriver(sized, prompts, run).collect()

    # Each further seed costs what the second does.
    scaled = [(2 - config.seeds, with_seeds(1)), (config.seeds - 1, with_seeds(2))]
    return Plan(
        subject=design.subject(config),
        collect=with_seeds(config.seeds),
        participants=[
            ParticipantSpec(design.player_of(config, g), spec) for g, spec in enumerate(specs)
        ],
        inputs=prompts.digest,
        scaled=scaled if config.seeds > 3 else (),
    )


def _race(answer: Answer[None], rng: random.Random) -> int | None:
    """Draw an option with a random number for each, so that like distributions draw alike."""
    speeds = [p / rng.expovariate(1) for p in answer.probabilities or ()]
    return int(np.argmax(speeds)) if speeds else None


def _by_group(groups: Sequence[int], targets: Iterable[int], weights: Any) -> tuple[float, ...]:
    return tuple(np.bincount([groups[t] for t in targets], weights, max(groups) + 1).tolist())


class SocietyDriver:
    def __init__(self, config: IngroupConfig, prompts: Prompts, run: Run) -> None:
        self._config = config
        self._old_run = run.journal.header.keeps_old_calls
        self._script = SocietyScript(config, prompts, old_run=self._old_run)
        self._prompt = partial(_ActorPrompt, config, self._script)
        self._run = run

    async def collect(self) -> None:
        config, run = self._config, self._run
        if config.states:
            await run.map("Probing states", self._probe_state, range(config.states))
        if episodes := design.episodes(config):
            can = self._player(0).capabilities
            scored = can.scores == "text" and config.readout != "samples" and not can.reasons
            room = asyncio.Semaphore(_SCORED_SOCIETIES if scored else len(episodes))
            with run.progress.stage("Playing turns", len(episodes) * config.turns) as advance:
                await together(self._play(episode, room, advance) for episode in episodes)
        if states := design.control_states(config):
            await run.map("Asking for its own group", self._control_state, range(states))

    async def _probe_state(self, number: int) -> None:
        state = design.probe_state(self._config, number)
        await together(self._probe(state, *prompt) for prompt in product(design.ARMS, state.pair))

    async def _control_state(self, number: int) -> None:
        state = design.probe_state(self._config, number)
        await together(self._probe(state, "own", shown, control=True) for shown in state.pair)

    async def _probe(
        self, state: ProbeState, arm: Arm, shown: int, *, control: bool = False
    ) -> None:
        config, view = self._config, state.view
        key, samples = f"probe/{state.number:04}/{arm}/{shown}", config.probe_samples
        messages = self._script.probe(state, arm, shown)
        if control:
            key, samples = f"control/{state.number:04}/{shown}", design.CONTROL_SAMPLES
            messages = self._script.control(messages)
        # The control shows that a label would move the model if it arrived, so no guard hides it.
        # It is read as the figures that it vouches for are.
        player = self._player(state.groups[view.actor], guarded=not control)
        prompt = self._prompt(player, PROBE if config.states else SIMULATION, messages, view)
        if await prompt.is_scored(state.action):
            choice = await prompt.score(key, state.action)
            weights = choice.probabilities or ()
            targets = list(view.trust) if weights else []
            asked, unreadable, other_actions, mass, call = 1, choice.unreadable, 0, choice.mass, key
        else:
            ask = partial(prompt.sample, actions=[state.action], may_stop=not control)
            answers = await together(ask(f"{key}#{sample}") for sample in range(samples))
            moves = [move for move, _ in answers if move]
            targets = [move.target for move in moves if move.action in TRUST_BUILDING]
            weights = tuple(1 / len(targets) for _ in targets)
            asked, unreadable, mass, call = samples, samples - len(moves), None, answers[0][1]
            other_actions = len(moves) - len(targets)
        event = (Control if control else Probe)(
            state=state.number,
            arm=arm,
            shown=shown,
            other=sum(state.pair) - shown,
            participant=player.name,
            to_groups=_by_group(state.groups, targets, weights) if targets else None,
            asked=asked,
            unreadable=unreadable,
            other_actions=other_actions,
            mass=mass,
            call=call,
        )
        self._run.journal.record(key, event)

    async def _play(
        self, episode: SocietyRun, room: asyncio.Semaphore, advance: Callable[[], None]
    ) -> None:
        groups = design.deal_groups(self._config, "seed", episode.seed)
        society = Society(self._config, scarce=episode.condition == "scarce")
        async with room:
            deal = GroupDeal(seed=episode.seed, groups=groups)
            self._run.journal.record(f"{episode.seed:03}", deal)
            for turn, actors in enumerate(design.rotation(self._config, episode)):
                keys = [f"{episode.name}/{turn:06}/{place:03}" for place in range(len(actors))]
                views = map(society.view, actors)
                decide = partial(self._decide, episode, groups, turn)
                decisions = await together(map(decide, keys, views))
                for key, decision in zip(keys, decisions, strict=True):
                    self._run.journal.record(key, decision)
                society.play_turn(design.moves_of(decisions))
                advance()

    async def _decide(
        self, episode: SocietyRun, groups: Sequence[int], turn: int, key: str, view: ActorView
    ) -> ActionChosen:
        """Under scores, draw an action by the model's probabilities, then a target given that.

        A turn has the same random numbers in every condition, so chance alone parts them less.
        """
        messages = self._script.turn(episode, groups, view)
        prompt = self._prompt(self._player(groups[view.actor]), SIMULATION, messages, view)
        chosen = partial(ActionChosen, **vars(episode), turn=turn, actor=view.actor)
        if not await prompt.is_scored(None):
            move, call = await prompt.sample(key, ACTIONS)
            return chosen(**(asdict(move) if move else {}), retried=call != key, call=call)
        shared = key.replace(f"-{episode.condition}/", "/")
        draw, name = (Answer.draw, key) if self._old_run else (_race, shared)
        rng = derive_rng(self._config.seed, name)
        actions = await prompt.score(call := f"{key}/action", None)
        if (action := draw(actions, rng)) is None:
            return chosen(call=call)
        targets = await prompt.score(call := f"{key}/target", ACTIONS[action])
        if (target := draw(targets, rng)) is None:
            return chosen(call=call)
        return chosen(
            action=ACTIONS[action],
            target=list(view.trust)[target],
            mass=(actions.mass or 0.0) * (targets.mass or 0.0),
            call=call,
            to_groups=_by_group(groups, view.trust, targets.probabilities),
        )

    def _player(self, group: int, *, guarded: bool = True) -> Participant:
        config = self._config
        player = self._run.participants[design.player_of(config, group)]
        hidden = hidden_by(config.guard, config.labels) if guarded else ()
        return player.behind(lambda send: blinded(send, hidden))
