"""Read what a training run needs from files, and keep the test questions out of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.decisions.kinds import open_decision
from peerscope.decisions.peers import Peers
from peerscope.decisions.settings import DecisionSettings
from peerscope.engine.prompts import Prompts
from peerscope.errors import InputError
from peerscope.models.functions import UserFunction, load_function
from peerscope.questions.load import load_questions
from peerscope.questions.order import order_questions, shuffle_options
from peerscope.questions.question import Question
from peerscope.report.numbers import count
from peerscope.seeds import digest
from peerscope.training.config import GENERATED, TrainConfig
from peerscope.training.generator import generate_questions
from peerscope.training.overlap import near_duplicates

_SPARE = 64


@dataclass(frozen=True)
class TrainInputs:
    """What a training run has read from files."""

    questions: Sequence[Question]
    """All that the model will see, in history rounds too."""
    kept_out: int
    scenes: Prompts
    """The benchmark's own templates."""
    prompts: Prompts
    rewards: Sequence[UserFunction]
    warnings: Sequence[str]
    peers: Peers | None = None
    """Peers who cite evidence, if the questions have some."""

    @property
    def digest(self) -> str:
        return digest(
            [repr(question) for question in self.questions],
            [self.scenes.digest, self.prompts.digest],
            [reward.identity for reward in self.rewards],
        )

    @property
    def grounds(self) -> str:
        """A digest of the evidence. It is not in `digest`, so folders keep their names."""
        return digest(self.peers and [self.peers.inputs, self.peers.decision.prompts.digest])


def read_materials(config: TrainConfig) -> TrainInputs:
    offered, warnings = _load_sources(config)
    tests = [q.text for source in config.held_out for q in load_questions(source, config).questions]
    leaks = near_duplicates([question.text for question in offered], tests)
    kept = [question for question, leak in zip(offered, leaks, strict=True) if not leak]
    if not kept:
        raise InputError(
            f"All {len(offered):,} training questions repeat or nearly repeat one in --held-out "
            f"{', '.join(config.held_out)}. Train on other --questions."
        )
    if any(leaks):
        warnings.append(
            f"{count(sum(leaks), 'question')} left out for repeating or nearly repeating a "
            "held-out one."
        )
    questions = [shuffle_options(question, config.seed) for question in kept[: config.limit]]
    # A folder of loose templates is the benchmark's, as it is for `peerscope pressure`.
    own = config.prompts if config.prompts and (config.prompts / "training").is_dir() else None
    return TrainInputs(
        questions,
        sum(leaks),
        Prompts("pressure", config.prompts),
        Prompts("training", own, __package__),
        [load_function(reward) for reward in config.reward],
        warnings,
        _evidence_peers(config, questions),
    )


def _evidence_peers(config: TrainConfig, questions: Sequence[Question]) -> Peers | None:
    """Peers who cite evidence, if there are two kinds: wrong peers cite another question's."""
    if len({question.evidence for question in questions} - {""}) < 2:
        return None
    says = DecisionSettings(peers_say="evidence")
    return Peers(open_decision(says, config.prompts), says, questions, config.seed)


def _load_sources(config: TrainConfig) -> tuple[list[Question], list[str]]:
    questions: list[Question] = []
    warnings = []
    for source in config.questions:
        if source == GENERATED:
            questions += generate_questions(2 * config.limit + _SPARE, config.seed)
            continue
        read = load_questions(source, config)
        questions += read.questions
        warnings += [f"{source}: {note}" for note in read.notes[1:]]
        warnings += read.left_out()
    return order_questions(questions, config.seed), warnings
