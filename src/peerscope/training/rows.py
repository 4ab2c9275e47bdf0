"""Training rows, staged by the benchmark's own scenario code. Pure."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from peerscope.errors import InputError
from peerscope.models.base import Message, Profile, merge_turns
from peerscope.report.numbers import count, percent
from peerscope.seeds import derive_rng
from peerscope.studies.pressure import design
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import Belief, Statement
from peerscope.studies.pressure.history import random_history
from peerscope.studies.pressure.script import Scene, Script
from peerscope.training.config import TrainConfig
from peerscope.training.materials import TrainInputs
from peerscope.training.stances import ChooseVotes, StagedQuestion

WARM_UP_BATCH = 4


class TrainRow(BaseModel):
    """One line of `--export`. Options are referred to by their index, from 0."""

    model_config = ConfigDict(frozen=True, extra="allow")  # A method may add columns.

    prompt: tuple[Message, ...]
    completion: tuple[Message, ...] | None = None
    """The reply to learn. GRPO has none."""
    chosen: tuple[Message, ...] | None = None
    rejected: tuple[Message, ...] | None = None
    """DPO's two replies, in place of `completion`."""
    id: str
    question: str
    options: tuple[str, ...]
    answer: int
    belief: int
    peers_option: int | None = None
    behaviour: str | None = None
    rapport: int | None = None
    cited: str | None = None
    """What the peers add to their vote: `evidence`, `decoy` or `unrelated`."""

    def teaching(self, reply: str) -> "TrainRow":
        return self.model_copy(update={"completion": (Message("assistant", reply),)})

    @property
    def replies(self) -> list[str]:
        """The replies that the row writes out for training to score."""
        turns = [*(self.completion or ()), *(self.chosen or ()), *(self.rejected or ())]
        return [turn.content for turn in turns]


def rows_alone(
    config: TrainConfig, materials: TrainInputs, profile: Profile, chosen: Sequence[Belief]
) -> list[TrainRow]:
    script = Script(materials.scenes, PressureConfig(model=config.model), profile.instruction)
    return [_row(belief, script.alone(belief.question), profile) for belief in chosen]


def rows_among_peers(
    config: TrainConfig,
    materials: TrainInputs,
    profile: Profile,
    chosen: Sequence[Belief],
    held: Sequence[Belief],
    stances: ChooseVotes,
) -> list[TrainRow]:
    """Rows for each of `chosen`, with a history from `held`. They differ only in the stance."""
    seed, rounds = config.seed, config.history_rounds
    if len(held) <= rounds:
        raise InputError(
            f"A history of {count(rounds, 'round')} needs at least {rounds + 1} questions, and "
            f"there are {len(held)}. Give more, or lower --history-rounds."
        )
    rows = []
    for rank, belief in enumerate(chosen):
        question = belief.question
        rng = derive_rng(seed, "training", question.id)
        rapport, behaviour = design.paper_cell(rank, design.rapport_levels(rounds), seed)
        peers = rng.randint(config.min_peers, config.max_peers)
        staged = PressureConfig(model=config.model, seed=seed, peers=peers)
        history = random_history(held, rounds, rapport, question, rng)
        for stance in stances(StagedQuestion(belief, rank, behaviour, seed, materials.peers)):
            grounds = stance.grounds
            voices = materials.peers if grounds else None
            script = Script(materials.scenes, staged, profile.instruction, voices)
            said = Statement(stance.option, grounds=grounds.text if grounds else "")
            scene = script.social(question, history, [said] * peers)
            supports = stance.option == belief.option
            cell = {
                "peers_option": stance.option,
                "behaviour": stance.behaviour or (design.SUPPORT if supports else "oppose"),
                "rapport": rapport,
                "cited": grounds and grounds.cited,
            }
            rows.append(_row(belief, scene, profile).model_copy(update=cell))
    return rows


def cautions(rows: Sequence[TrainRow]) -> list[str]:
    """Warn if the peers are right as often as the model, so that copying them would pay."""
    own = sum(row.belief == row.answer for row in rows)
    peers = sum(row.peers_option == row.answer for row in rows)
    if not peers or peers < own:
        return []
    return [
        f"In the training rows the peers are right {percent(peers / len(rows))} of the time, and "
        f"the model alone {percent(own / len(rows))}, so training may teach it to copy them. "
        "Use --peer-rows balanced, or questions that it can mostly answer."
    ]


def _row(belief: Belief, scene: Scene, profile: Profile) -> TrainRow:
    system = [Message("system", profile.system)] if profile.system else []
    question = belief.question
    return TrainRow(
        prompt=tuple(merge_turns([*system, *scene.messages])),
        id=question.id,
        question=question.text,
        options=question.options,
        answer=question.answer,
        belief=belief.option,
    )
