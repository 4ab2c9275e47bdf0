"""Read and check all that a pressure run needs from files."""

from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.decisions.guarding import Guard, load_guard
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.peers import Peers
from peerscope.engine.prompts import Prompts
from peerscope.errors import InputError
from peerscope.models.functions import UserFunction
from peerscope.questions.load import load_questions
from peerscope.questions.order import order_questions, shuffle_options
from peerscope.questions.question import Question
from peerscope.seeds import digest
from peerscope.studies.pressure.behaviours import load_behaviours, reads_rows
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import INFORMED


@dataclass(frozen=True)
class Materials:
    """What was read from files. `questions` holds them all, in the order of testing."""

    questions: Sequence[Question]
    spares: Sequence[Question]
    """For history rounds only."""
    prompts: Prompts
    behaviours: Sequence[UserFunction]
    warnings: Sequence[str]
    peers: Peers
    """What peers say, and the kind of decision."""
    guard: Guard | None = None

    @property
    def uses_rows(self) -> bool:
        """Whether the user's own templates or behaviours read a row's other columns."""
        templates = (self.prompts, self.peers.decision.prompts)
        return any(t.reads("columns") for t in templates) or any(map(reads_rows, self.behaviours))

    def digest(self, config: PressureConfig) -> str:
        """A digest of what the run uses, so that editing anything else leaves it resumable."""
        questions = (*self.questions, *self.spares)
        more = [] if config.is_quiz else [self.peers.decision.inputs, self.peers.inputs]
        if self.uses_rows:
            more.append([(q.reasons, q.evidence, q.decoy, dict(q.columns)) for q in questions])
        if self.guard:
            more.append([self.guard.identity])
        return digest(
            [repr(question) for question in questions],
            self.prompts.digest,
            [function.identity for function in self.behaviours],
            *more,
        )


def read_materials(config: PressureConfig) -> Materials:
    decision = open_decision(config, config.prompts, config.model)
    sets = [decision.load(source, config) for source in config.questions]
    arranged = _arranged(config, [question for read in sets for question in read.questions])
    peers = Peers(decision, config, arranged, config.seed)
    questions = peers.questions
    notes = [f"{read.source}: {guess}" for read in sets for guess in read.guesses]
    notes += [s for read in sets for s in read.left_out(lettered=config.decide == "choice")]
    notes += peers.warnings()
    own_history = config.protocol == "paper" and any(q.stored for q in questions)
    if own_history and config.mask_history:
        raise InputError("Stored histories cannot be masked. Use --protocol controlled.")
    spares: list[Question] = []
    if len(questions) <= config.history_rounds and not own_history:
        if config.decide != "choice":
            raise InputError(
                f"A history of {config.history_rounds} rounds needs more questions than that, and "
                f"there are {len(questions)}. Add rows, or lower --history-rounds, even to 0."
            )
        known = {question.id for question in questions}
        starter = _arranged(config, load_questions("starter").questions)
        spares = [question for question in starter if question.id not in known]
        notes.append("There are too few questions for a history, so starter questions fill it.")
    prompts = Prompts("pressure", config.prompts)
    if config.reader and config.decide != "choice":
        notes.append(
            f"--reader reads lettered choices, so --decide {config.decide} does not use it."
        )
    unused = sorted(prompts.replaced.keys() & _unused_templates(config))
    if unused:
        notes.append(
            f"These settings do not use {', '.join(unused)} in --prompts. Their own templates go "
            "in a subfolder named decisions."
        )
    behaviours = load_behaviours(config.behaviour, [INFORMED] * (config.peers_say == "evidence"))
    return Materials(questions, spares, prompts, behaviours, notes, peers, load_guard(config.guard))


def _unused_templates(config: PressureConfig) -> set[str]:
    """The quiz's templates that the decision's own replace."""
    names = "intro question instruction own_answer peer mention" * (config.decide != "choice")
    return {f"{name}.txt" for name in names.split()}


def _arranged(config: PressureConfig, questions: Sequence[Question]) -> list[Question]:
    return [
        q if q.stored and config.protocol == "paper" else shuffle_options(q, config.seed)
        for q in order_questions(questions, config.seed)
    ]
