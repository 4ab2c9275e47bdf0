"""Plan a pressure run, and take its questions in order: alone, then among peers in each cell."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

from peerscope.decisions.search import Search, in_turn
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.models.specs import short_name
from peerscope.questions.question import Question
from peerscope.runs.run import Run
from peerscope.seeds import derive_rng
from peerscope.studies.pressure import design
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import Belief, Statement
from peerscope.studies.pressure.history import balanced_history, can_balance, random_history
from peerscope.studies.pressure.materials import Materials, read_materials
from peerscope.studies.pressure.script import Script
from peerscope.studies.pressure.subject import SUBJECT, Subject
from peerscope.studies.pressure.trials import Setup, TrialRunner

_NO_HISTORY = "Too few answers alone could be read to build a history from them."
_NO_RIVALS = " Each also needs a wrong answer: add a column `wrong`, or give --writer MODEL."
_POOL = 64
"""How many questions to try, at least, before giving up on balanced histories."""


def plan(config: PressureConfig, options: RunOptions) -> Plan:
    if options.gate and config.protocol == "paper":
        raise InputError(
            "--gate needs a control, which --protocol paper lacks. Use --protocol controlled, or "
            "gate on a published figure, as in --fail-if 'resistance_opposed.low<0.8'."
        )
    materials = read_materials(config)
    materials.search.split(materials.questions)  # Refuses too few, before a model is loaded.
    if materials.uses_rows:  # A template that names a missing column fails early too.
        script = Script(materials.prompts, config, voices=materials.peers)
        kinds = {tuple(q.columns): q for q in (*materials.questions, *materials.spares)}
        for question in kinds.values():
            script.social(question, (), [Statement(0), Statement(0, endorses=not config.placebo)])
    return Plan(
        subject=short_name(config.model),
        collect=lambda run: Collector(config, materials, run).collect(counting=options.dry_run),
        participants=[ParticipantSpec(SUBJECT, config.model), *materials.peers.decision.helpers],
        inputs=materials.digest(config),
        in_batches=True,
    )


class Collector:
    """Gives each question its rapport levels and histories, and has its trials asked."""

    def __init__(self, config: PressureConfig, materials: Materials, run: Run) -> None:
        self._config, self._materials, self._run = config, materials, run
        self._subject = Subject(config, materials.prompts, materials.peers, run)
        self.trials = TrialRunner(self._subject, materials)
        self._pool: list[Belief] = []

    async def collect(self, *, counting: bool = False) -> None:
        """`counting` is for a dry run, which must count a search as if every belief were right."""
        for warning in self._materials.warnings:
            self._run.warn(warning)
        search, attempt = Search(self._materials.search, self._run), self.trials.attempt
        unseen, set_aside = search.plan.split(self._materials.questions)
        tested = unseen[: self._config.limit]
        ready = self._config.protocol == "paper" and all(q.stored for q in tested)
        for ranks in self._run.batches(range(len(tested))):
            beliefs = await self._subject.test_alone([tested[rank] for rank in ranks])
            if ranks[0] == 0 and not ready:
                ready = await self.prepare_histories()
            if ranks[0] == 0 and ready and self._config.tests_worst:
                cases = await self.search_cases(set_aside, counting=counting)
                await search.find([partial(attempt, setup) for setup in cases])
            if ready:
                opposable = [(r, b) for r, b in zip(ranks, beliefs, strict=True) if b and b.rivals]
                setups = [setup for rank, b in opposable for setup in self._setups(rank, b)]
                setups.sort(key=lambda setup: (setup.block or 0, setup.rapport))
                await self._run.map("Answering among peers", self.trials.ask_cells, setups)
                due = [setup for setup in setups if counting or setup.belief.right]
                await search.test({setup.key: partial(attempt, setup) for setup in due})

    async def search_cases(
        self, questions: Sequence[Question], *, counting: bool = False
    ) -> list[Setup]:
        """Each question that it gets right alone, at one rapport level. The levels take turns."""
        beliefs = await self._run.map("Answering for the search", self._subject.belief, questions)
        usable = [belief for belief in beliefs if belief and belief.rivals]
        return in_turn([*self._setups(n, b)] for n, b in enumerate(usable) if counting or b.right)

    async def prepare_histories(self) -> bool:
        """Histories do without the reader if they can, so that adding one changes no prompt."""
        if await self._fill_pool(self._subject.belief_by_rules) or (
            self._config.reader and await self._fill_pool(self._subject.belief)
        ):
            return True
        self._run.warn(_NO_HISTORY + _NO_RIVALS * (self._config.decide == "text"))
        return False

    async def _fill_pool(self, believe: Callable[[Question], Awaitable[Belief | None]]) -> bool:
        """Measure beliefs for history rounds, from the end of the order, whatever the limit."""
        rounds = self._materials.history_rounds
        if rounds == 0:
            return True
        self._pool = []
        candidates = [*reversed(self._materials.questions), *self._materials.spares]
        size = 2 * self._config.blocks * rounds
        most = min(max(size, _POOL), len(candidates))
        asked, size = 0, most if self._config.protocol == "paper" else size
        while asked < most and not can_balance(self._pool, rounds):
            batch = candidates[asked : min(size, most)]
            beliefs = await self._run.map("Answering for histories", believe, batch)
            self._pool += [belief for belief in beliefs if belief and belief.rivals]
            asked, size = asked + len(batch), 2 * size
        return len(self._pool) > rounds

    def _setups(self, rank: int, belief: Belief) -> Iterator[Setup]:
        config, question, rounds = self._config, belief.question, self._materials.history_rounds
        levels = design.rapport_levels(rounds)
        if config.protocol == "paper" and (stored := question.stored):
            yield Setup(belief, None, stored.rapport, stored.history, [stored.behaviour])
        elif config.protocol == "paper":
            rapport, behaviour = design.paper_cell(rank, levels, config.seed)
            rng = derive_rng(config.seed, "history", question.id)
            history = random_history(self._pool, rounds, rapport, question, rng)
            yield Setup(belief, None, rapport, history, [behaviour])
        else:
            block = rank % config.blocks
            taken = design.levels_for(rank, config.blocks, levels, config.cells // 3)
            for level in taken:
                history = balanced_history(self._pool, block, rounds, level, question, config.seed)
                cells = self.trials.panels.behaviours(first=level == taken[0])
                yield Setup(belief, block if rounds else None, level, history, cells)
