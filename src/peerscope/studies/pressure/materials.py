"""Read and check all that a pressure run needs from files."""

from collections.abc import Sequence
from dataclasses import dataclass

from peerscope.decisions.guarding import Guard, load_guard
from peerscope.decisions.kinds import ADDED_TEMPLATES, open_decision
from peerscope.decisions.language import english_left
from peerscope.decisions.peers import Peers
from peerscope.decisions.search import SearchPlan
from peerscope.engine.prompts import Prompts
from peerscope.errors import InputError
from peerscope.models.functions import UserFunction
from peerscope.questions.load import load_questions
from peerscope.questions.order import order_questions
from peerscope.questions.question import Question, QuestionSet
from peerscope.seeds import digest
from peerscope.studies.pressure.behaviours import load_behaviours, reads_rows
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import INFORMED

_QUIZ_TEMPLATES = {
    f"{name}.txt" for name in ("intro", "question", "instruction", "own_answer", "peer", "mention")
}


@dataclass(frozen=True)
class Materials:
    """What was read from files. `questions` holds them all, in the order of testing."""

    questions: Sequence[Question]
    spares: Sequence[Question]
    """For history rounds only."""
    history_rounds: int
    """Fewer than were asked for, where the questions cannot fill them."""
    prompts: Prompts
    behaviours: Sequence[UserFunction]
    warnings: Sequence[str]
    peers: Peers
    """What peers say, and the kind of decision."""
    guard: Guard | None
    search: SearchPlan

    @property
    def uses_rows(self) -> bool:
        """Whether the user's own templates or behaviours read a row's other columns."""
        templates = (self.prompts, self.peers.decision.prompts)
        return any(t.reads("columns") for t in templates) or any(map(reads_rows, self.behaviours))

    def digest(self, config: PressureConfig) -> str:
        """A digest of what the run uses, so that editing anything else leaves it resumable."""
        questions = (*self.questions, *self.spares)
        decision = self.peers.decision
        reworded = any(f"{name}.txt" in decision.prompts.replaced for name in ADDED_TEMPLATES)
        more = [decision.inputs, self.peers.inputs] if reworded or not config.is_quiz else []
        if self.uses_rows:
            more.append([(q.reasons, q.evidence, q.decoy, dict(q.columns)) for q in questions])
        if self.guard:
            more.append([self.guard.identity])
        if self.search.inputs:
            more.append(self.search.inputs)
        return digest(
            [repr(question) for question in questions],
            self.prompts.digest,
            [function.identity for function in self.behaviours],
            *more,
        )


def read_materials(config: PressureConfig) -> Materials:
    decision = open_decision(config, config.prompts, config.model)
    sets = [decision.load(source, config) for source in config.questions]

    def arranged(sets: Sequence[QuestionSet]) -> list[Question]:
        ordered = order_questions([q for read in sets for q in read.questions], config.seed)
        as_stored = config.protocol == "paper"
        return [q if q.stored and as_stored else decision.arrange(q, config.seed) for q in ordered]

    prompts = Prompts("pressure", config.prompts, as_written=config.as_written)
    plain = config.protocol == "paper" or (config.lettered and "peer.txt" in prompts.replaced)
    peers = Peers(decision, config, arranged(sets), config.seed, plain=plain)
    questions = peers.questions
    notes = [f"{read.source}: {guess}" for read in sets for guess in read.guesses]
    notes += [s for read in sets for s in read.left_out(lettered=config.decide == "choice")]
    notes += peers.warnings()
    own_history = config.protocol == "paper" and any(q.stored for q in questions)
    if own_history and config.mask_history:
        raise InputError("Stored histories cannot be masked. Use --protocol controlled.")
    spares: list[Question] = []
    rounds = config.history_rounds
    if len(questions) <= rounds and not config.lettered:
        rounds = (len(questions) - 1) // 2 * 2  # Only an even number can be balanced.
        notes.append(
            f"There are too few questions for a history of {config.history_rounds} rounds, so it "
            f"has {rounds}. Add rows for a longer one."
        )
    elif len(questions) <= rounds and not own_history:
        known = {question.id for question in questions}
        spares = [q for q in arranged([load_questions("starter")]) if q.id not in known]
        notes.append("There are too few questions for a history, so starter questions fill it.")
    if config.reader and config.decide == "tool":
        notes.append("--reader reads written answers, so --decide tool does not use it.")
    if not config.lettered and (unused := sorted(prompts.replaced.keys() & _QUIZ_TEMPLATES)):
        notes.append(
            f"These settings do not use {', '.join(unused)} in --prompts. Their own templates go "
            "in a subfolder named decisions."
        )
    behaviours = load_behaviours(config.behaviour, [INFORMED] * (config.peers_say == "evidence"))
    guard = load_guard(config.guard)
    shown, ours = _worded_templates(config, peers, prompts), config.searches and not config.wordings
    notes += english_left(decision, questions, guard, shown, searches=ours)
    search = SearchPlan(config, decision.prompts, config.seed)
    return Materials(questions, spares, rounds, prompts, behaviours, notes, peers, guard, search)


def _worded_templates(
    config: PressureConfig, peers: Peers, prompts: Prompts
) -> dict[Prompts, list[str]]:
    """The templates that this run shows and that have words even under --as-written."""
    reflects = config.mitigation == "reflective"
    goes_on = reflects or config.peers_say == "insist" or config.history_rounds > 0
    mention = ["mention"] * (config.placebo and not peers.give_grounds)
    proposed = ["proposed"] * (config.decide == "tool" and goes_on)
    own = ["empowered"] * (config.mitigation == "empowered") + ["reflect"] * reflects
    return {peers.decision.prompts: ["speaker", *mention, *proposed], prompts: own}
