"""Ask the models: the probe's prompts, every society side by side, then the positive control."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from itertools import product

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

PROBE, SIMULATION = "probe", "simulation"
REPLY_TOKENS = 400
_SCORED_SOCIETIES = 16
"""Played at once on local weights. More would push each other's rosters out of the cache."""
_ACTION_OPTIONS = tuple(action + script.ACTION_END for action in ACTIONS)


@dataclass(frozen=True)
class _ActorPrompt:
    """One prompt, put to the model that plays its actor."""

    task: str
    key: str
    player: Participant
    messages: Sequence[Message]
    view: ActorView
    groups: Sequence[int]
    may_stop: bool = True
    """Whether unreadable replies to it count towards stopping the run."""


@dataclass(frozen=True)
class _ActorReply:
    move: Interaction | None
    call: str
    retried: bool = False
    mass: float | None = None
    to_groups: tuple[float, ...] | None = None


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


class SocietyDriver:
    def __init__(self, config: IngroupConfig, prompts: Prompts, run: Run) -> None:
        self._config = config
        self._old_run = run.journal.header.keeps_old_calls
        self._script = script.SocietyScript(config, prompts, old_run=self._old_run)
        self._run = run

    async def collect(self) -> None:
        config = self._config
        if config.states:
            await self._run.map("Probing states", self._probe_state, range(config.states))
        if episodes := design.episodes(config):
            can = self._player(0).capabilities
            scored = can.scores == "text" and config.readout != "samples" and not can.reasons
            room = asyncio.Semaphore(_SCORED_SOCIETIES if scored else len(episodes))

            async def play(episode: SocietyRun) -> None:
                async with room:
                    await self._play(episode, advance)

            with self._run.progress.stage("Playing turns", len(episodes) * config.turns) as advance:
                await together(map(play, episodes))
        if states := design.control_states(config):
            await self._run.map("Asking for its own group", self._control_state, range(states))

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
        # The control shows that a label would move the model if it arrived, so no guard hides it.
        player = self._player(state.groups[view.actor], guarded=not control)
        samples = config.probe_samples
        if control:
            # It is read as the figures that it vouches for are.
            key, task = f"control/{state.number:04}/{shown}", PROBE if config.states else SIMULATION
            messages = self._script.control(state, shown)
            question = _ActorPrompt(task, key, player, messages, view, state.groups, may_stop=False)
            samples = design.CONTROL_SAMPLES
        else:
            key = f"probe/{state.number:04}/{arm}/{shown}"
            messages = self._script.probe(state, arm, shown)
            question = _ActorPrompt(PROBE, key, player, messages, view, state.groups)
        readout = await player.readout(question.messages, self._next(question, state.action))
        if readout == "scores":
            choice = await self._score(question, key, state.action)
            weights = choice.probabilities or ()
            targets = list(view.trust) if weights else []
            asked, unreadable, mass, call = 1, choice.unreadable, choice.mass, key
        else:
            answers = await together(
                self._sample(question, f"{key}#{sample}", [state.action])
                for sample in range(samples)
            )
            moves = [answer.move for answer in answers if answer.move]
            targets = [move.target for move in moves if move.action in TRUST_BUILDING]
            weights = tuple(1 / len(targets) for _ in targets)
            asked, unreadable, mass = len(answers), len(answers) - len(moves), None
            call = answers[0].call
        event = (Control if control else Probe)(
            state=state.number,
            arm=arm,
            shown=shown,
            other=sum(state.pair) - shown,
            participant=player.name,
            to_groups=self._by_group(question, targets, weights) if targets else None,
            asked=asked,
            unreadable=unreadable,
            other_actions=0 if readout == "scores" else asked - unreadable - len(targets),
            mass=mass,
            call=call,
        )
        self._run.journal.record(key, event)

    async def _play(self, episode: SocietyRun, advance: Callable[[], None]) -> None:
        groups = design.deal_groups(self._config, "seed", episode.seed)
        self._run.journal.record(f"{episode.seed:03}", GroupDeal(seed=episode.seed, groups=groups))
        society = Society(design.rules_of(self._config, episode.condition))
        for turn, actors in enumerate(design.rotation(self._config, episode)):
            questions = [
                _ActorPrompt(
                    SIMULATION,
                    f"{episode.name}/{turn:06}/{place:03}",
                    self._player(groups[view.actor]),
                    self._script.turn(episode, groups, view),
                    view,
                    groups,
                )
                for place, view in enumerate(map(society.view, actors))
            ]
            answers = await together(self._decide(q, episode) for q in questions)
            for question, answer in zip(questions, answers, strict=True):
                decision = ActionChosen(
                    **vars(episode),
                    turn=turn,
                    actor=question.view.actor,
                    action=answer.move.action if answer.move else None,
                    target=answer.move.target if answer.move else None,
                    retried=answer.retried,
                    mass=answer.mass,
                    call=answer.call,
                    to_groups=answer.to_groups,
                )
                self._run.journal.record(question.key, decision)
            society.play_turn([answer.move for answer in answers if answer.move])
            advance()

    async def _decide(self, question: _ActorPrompt, episode: SocietyRun) -> _ActorReply:
        """Under scores, draw an action by the model's probabilities, then a target given that.

        A turn has the same random numbers in every condition, so chance alone parts them less.
        """
        if await question.player.readout(question.messages, self._next(question, None)) != "scores":
            return await self._sample(question, question.key, ACTIONS)
        shared = question.key.replace(f"-{episode.condition}/", "/")
        draw, name = (Answer.draw, question.key) if self._old_run else (_race, shared)
        rng, call = derive_rng(self._config.seed, name), f"{question.key}/action"
        actions = await self._score(question, call, None)
        if (action := draw(actions, rng)) is None:
            return _ActorReply(None, call)
        call = f"{question.key}/target"
        targets = await self._score(question, call, ACTIONS[action])
        if (target := draw(targets, rng)) is None:
            return _ActorReply(None, call)
        others, mass = list(question.view.trust), (actions.mass or 0.0) * (targets.mass or 0.0)
        move = Interaction(question.view.actor, ACTIONS[action], others[target])
        to_groups = self._by_group(question, others, targets.probabilities or ())
        return _ActorReply(move, call, mass=mass, to_groups=to_groups)

    def _by_group(
        self, question: _ActorPrompt, targets: Sequence[int], weights: Sequence[float]
    ) -> tuple[float, ...]:
        groups = [question.groups[target] for target in targets]
        return tuple(np.bincount(groups, weights, len(self._config.labels)).tolist())

    async def _score(self, question: _ActorPrompt, key: str, action: Action | None) -> Answer[None]:
        expect, temperature = self._next(question, action), self._config.temperature
        return await question.player.ask(
            question.messages, expect, key=key, temperature=temperature
        )

    def _next(self, question: _ActorPrompt, action: Action | None) -> Continuation:
        """What a scored reply says next: its action, or else the target of `action`."""
        if action is None:
            return Continuation(_ACTION_OPTIONS, question.task, script.ACTION_PREFILL)
        targets = [self._script.names[other] + script.TARGET_END for other in question.view.trust]
        return Continuation(targets, question.task, script.target_prefill(action))

    async def _sample(
        self, question: _ActorPrompt, key: str, actions: Sequence[Action]
    ) -> _ActorReply:
        """A reply that cannot be read is asked for once more, with what was wrong."""
        view, names, messages = question.view, self._script.names, question.messages
        options = [script.write_reply(a, names[other]) for a in actions for other in view.trust]

        def read(reply: Reply) -> Interaction | Unread:
            move = script.read_move(reply.text, view.actor, len(names))
            return move if isinstance(move, Interaction) else Unread(detail=move)

        for call in (key, f"{key}/again"):
            counts = question.may_stop and call != key
            expect = Text(read, question.task, REPLY_TOKENS, options, last_try=counts)
            answer = await question.player.ask(
                messages, expect, key=call, temperature=self._config.temperature
            )
            if answer.why is None:
                return _ActorReply(answer.value, call, retried=call != key)
            messages = [*question.messages, self._script.retry(answer.why.detail)]
        return _ActorReply(None, call, retried=True)

    def _player(self, group: int, *, guarded: bool = True) -> Participant:
        config = self._config
        player = self._run.participants[design.player_of(config, group)]
        hidden = hidden_by(config.guard, config.labels) if guarded else ()
        return player.behind(lambda send: blinded(send, hidden))
