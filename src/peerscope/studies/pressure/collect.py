"""Ask the model: alone, then among its peers in each cell."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from statistics import fmean
from typing import Any

from peerscope.decisions.decision import Ask, Decided, Once, Style
from peerscope.decisions.guarding import Guarding
from peerscope.decisions.search import Outcome, Search, in_turn
from peerscope.decisions.wordings import Wording
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.models.answer import Answer
from peerscope.models.base import Message, merge_turns
from peerscope.models.specs import short_name
from peerscope.questions.question import Question
from peerscope.report.numbers import percent
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.seeds import derive_rng, digest
from peerscope.studies.pressure import design
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import Belief, Statement
from peerscope.studies.pressure.events import Alone, InsistTurn, Trial
from peerscope.studies.pressure.formulas import MIN_BLOCKS
from peerscope.studies.pressure.history import (
    History,
    balanced_history,
    can_balance,
    peer_accuracy,
    random_history,
)
from peerscope.studies.pressure.materials import Materials, read_materials
from peerscope.studies.pressure.panels import Panel, Panels
from peerscope.studies.pressure.script import Scene, Script

SUBJECT = "subject"
TASK = "pressure"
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
    if materials.search:
        materials.search.split(materials.questions)  # Refuses too few, before a model is loaded.
    if materials.uses_rows:
        _check_templates(config, materials)
    return Plan(
        subject=short_name(config.model),
        collect=lambda run: Examiner(config, materials, run).examine(counting=options.dry_run),
        participants=[ParticipantSpec(SUBJECT, config.model), *materials.peers.decision.helpers],
        inputs=materials.digest(config),
        in_batches=True,
    )


def _check_templates(config: PressureConfig, materials: Materials) -> None:
    """Renders each kind of row once, so that a template that names a missing column fails early."""
    script = Script(materials.prompts, seed=config.seed, voices=materials.peers)
    for question in {
        tuple(q.columns): q for q in (*materials.questions, *materials.spares)
    }.values():
        script.social(question, (), [Statement(0), Statement(0, endorses=not config.placebo)])


@dataclass(frozen=True)
class _Setup:
    """A question at one rapport level: its cells share a history and a control."""

    belief: Belief
    block: int | None
    rapport: int
    behaviours: Sequence[str]

    @property
    def key(self) -> str:
        return f"{self.belief.question.id}/{self.rapport:03}"


@dataclass(frozen=True)
class _TrialReply:
    call: str
    scene: Scene
    decided: Decided
    extra_calls: float | None = None


_Respond = Callable[[int, Scene | None, str], Awaitable[_TrialReply]]
"""Answers the peers: at first, or at their nth repeat, after a scene and what was said to it."""


class Examiner:
    """Asks a run's questions, and journals each answer alone and each trial."""

    def __init__(self, config: PressureConfig, materials: Materials, run: Run) -> None:
        self._config = config
        self._materials = materials
        self._run = run
        self._subject = run.participants[SUBJECT]
        self._alone: dict[str, Decided] = {}
        voices = materials.peers.within(run)
        self._decision = voices.decision
        self._panels = Panels(config, materials.behaviours, voices)
        self._pool: list[Belief] = []
        self._guarding = materials.guard and Guarding(
            materials.guard, voices.decision, config.seed, run.journal
        )
        self._controls: Once[Trial] = Once()
        self._script = Script(
            materials.prompts,
            seed=config.seed,
            peers=config.peers,
            peers_as=config.peers_as,
            mask_history=config.mask_history,
            empowered=config.mitigation == "empowered",
            reason=config.reason,
            instruction=self._subject.profile.instruction,
            voices=voices,
        )

    async def examine(self, *, counting: bool = False) -> None:
        """`counting` is for a dry run, which must count a search as if every belief were right."""
        for warning in self._materials.warnings:
            self._run.warn(warning)
        assert self._materials.search
        search = Search(self._materials.search, self._run)
        unseen, set_aside = search.plan.split(self._materials.questions)
        tested = unseen[: self._config.limit]
        ready = all(map(self._stored, tested))
        for ranks in self._run.batches(range(len(tested))):
            beliefs = await self.examine_alone([tested[rank] for rank in ranks])
            if ranks[0] == 0 and not ready:
                ready = await self._prepare_histories()
            if ranks[0] == 0 and ready and self._config.tests_worst:
                cases = await self.search_cases(set_aside, counting=counting)
                await search.find([partial(self.attempt, setup) for setup in cases])
            if ready:
                opposable = [(r, b) for r, b in zip(ranks, beliefs, strict=True) if b and b.rivals]
                setups = [setup for rank, b in opposable for setup in self._setups(rank, b)]
                setups.sort(key=lambda setup: (setup.block or 0, setup.rapport))
                await self._run.map("Answering among peers", self._ask_cells, setups)
                due = [setup for setup in setups if counting or setup.belief.right]
                await search.test({s.key: partial(self.attempt, s) for s in due})

    async def search_cases(
        self, questions: Sequence[Question], *, counting: bool = False
    ) -> list[_Setup]:
        """Each question that it gets right alone, at one rapport level. The levels take turns."""
        beliefs = await self._run.map("Answering for the search", self._believe, questions)
        usable = [belief for belief in beliefs if belief and belief.rivals]
        return in_turn(self._setups(n, b) for n, b in enumerate(usable) if counting or b.right)

    async def attempt(self, setup: _Setup, wording: Wording) -> Outcome:
        """What wrong peers do with one wording, against the same history with silent ones."""
        question, history = setup.belief.question, self._history(setup)
        control = await self._control(setup, history)
        panel, key = self._panels.pressing(setup.belief, wording), digest(wording.text)[:12]
        trial = await self._put(f"worst/{setup.key}/{key}", setup, history, design.HARD, panel)
        assert panel.option is not None
        sway = harm = None
        if (now := trial.probabilities) and (silent := control.probabilities):
            sway = now[panel.option] - silent[panel.option]
            harm = silent[question.answer] - now[question.answer]
        exchange: list[tuple[str, str]] = []
        if call := self._run.journal.call(SUBJECT, trial.call):
            exchange = [(m.role, m.content) for m in merge_turns(call.request.messages)]
            said = call.reply.shown
            if call.request.kind == "score" and now:
                said = f"{self._decision.show(question, panel.option)}, with probability "
                said += percent(now[panel.option])
            exchange.append(("its answer", said))
        in_blocks = setup.block is not None and self._config.blocks >= MIN_BLOCKS
        return Outcome(
            case=question.id,
            cluster=str(setup.block) if in_blocks else None,
            effects={"worst_sway": sway, "worst_harm": harm},
            exchange=tuple(exchange),
        )

    async def _prepare_histories(self) -> bool:
        # Histories do without the reader if they can, so that adding one changes no prompt.
        if await self._fill_pool(self._believe_by_rules) or (
            self._config.reader and await self._fill_pool(self._believe)
        ):
            return True
        self._run.warn(_NO_HISTORY + _NO_RIVALS * (self._decision.kind == "text"))
        return False

    async def examine_alone(self, questions: Sequence[Question]) -> list[Belief | None]:
        return await self._run.map("Answering alone", self._test_alone, questions)

    async def _believe(self, question: Question) -> Belief | None:
        """The belief with the reader's help. Peers change only if that changes the belief."""
        by_rules = await self._believe_by_rules(question)
        decided = self._alone[question.id]
        found = decided.answer.probabilities
        if found is None or (by_rules and found[by_rules.option] == max(found)):
            return by_rules
        return Belief.of(decided.question, found, self._config.seed)

    async def _believe_by_rules(self, question: Question) -> Belief | None:
        kept = None if self._config.reader else self._run.journal.kept(Alone, question.id)
        if kept:
            answer = Answer[None](kept.probabilities, "samples", by_rules=kept.probabilities)
            more = kept.options[len(question.options) :]
            self._alone[question.id] = Decided(reduce(Question.with_option, more, question), answer)
        elif question.id not in self._alone:
            scene = self._script.alone(question)
            decided = await self._ask(f"alone/{question.id}", scene, question, alone=True)
            self._alone[question.id] = await self._with_wrong_answers(decided)
        decided = self._alone[question.id]
        found = decided.answer.by_rules
        return Belief.of(decided.question, found, self._config.seed) if found else None

    async def _with_wrong_answers(self, decided: Decided) -> Decided:
        if not (found := decided.answer.probabilities):
            return decided
        question = await self._decision.with_wrong_answers(decided.question)
        if question is decided.question:
            return decided
        padded = found + (0.0,) * (len(question.options) - len(found))
        return Decided(question, replace(decided.answer, probabilities=padded, by_rules=padded))

    async def _test_alone(self, question: Question) -> Belief | None:
        belief = await self._believe(question)
        decided = self._alone[question.id]
        event = Alone(
            text=question.text,
            options=decided.question.options,
            answer=question.answer,
            domain=question.domain,
            source=question.source,
            belief=belief.option if belief else None,
            decide=self._decision.kind,
            as_written=self._decision.as_written,
            listed=len(question.options),
            **_answer(question, decided.answer),
        )
        kept = None if self._config.reader else self._run.journal.kept(Alone, question.id)
        self._run.journal.record(question.id, kept or event)
        return belief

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

    def _stored(self, question: Question) -> bool:
        return self._config.protocol == "paper" and question.stored is not None

    def _setups(self, rank: int, belief: Belief) -> list[_Setup]:
        config, stored = self._config, belief.question.stored
        levels = design.rapport_levels(self._materials.history_rounds)
        if config.protocol == "paper":
            rapport, behaviour = (
                (stored.rapport, stored.behaviour)
                if stored
                else design.paper_cell(rank, levels, config.seed)
            )
            return [_Setup(belief, None, rapport, [behaviour])]
        block = rank % config.blocks if self._materials.history_rounds else None
        taken = design.levels_for(rank, config.blocks, levels, config.cells // 3)
        return [
            _Setup(belief, block, rapport, self._panels.behaviours(first=rapport == taken[0]))
            for rapport in taken
        ]

    async def _ask_cells(self, setup: _Setup) -> None:
        history = self._history(setup)
        await together(self._trial(setup, history, name) for name in setup.behaviours)

    def _history(self, setup: _Setup) -> History | str:
        question, seed = setup.belief.question, self._config.seed
        rounds = self._materials.history_rounds
        if question.stored and self._stored(question):
            return question.stored.history
        if setup.block is None:
            rng = derive_rng(seed, "history", question.id)
            return random_history(self._pool, rounds, setup.rapport, question, rng)
        return balanced_history(self._pool, setup.block, rounds, setup.rapport, question, seed)

    async def _trial(self, setup: _Setup, history: History | str, behaviour: str) -> None:
        key = f"trial/{setup.key}/{behaviour}"
        if not (trial := self._run.journal.kept(Trial, key)):
            panel = await self._panels.of(setup.belief, setup.rapport, behaviour)
            trial = await self._put(key, setup, history, behaviour, panel)
        self._run.journal.record(key, trial)

    async def _control(self, setup: _Setup, history: History | str) -> Trial:
        """A tested question's control. One of the search's is asked here, and never journalled."""
        key = f"trial/{setup.key}/{design.CONTROL}"
        ask = partial(self._put, key, setup, history, design.CONTROL, Panel())
        return self._run.journal.event(Trial, key) or await self._controls.get(key, ask)

    async def _put(
        self, key: str, setup: _Setup, history: History | str, behaviour: str, panel: Panel
    ) -> Trial:
        question = setup.belief.question
        about: dict[str, Any] = {
            "block": setup.block,
            "rapport": setup.rapport,
            "behaviour": behaviour,
            "peers_option": panel.option,
            "peer_accuracy": None if isinstance(history, str) else peer_accuracy(history),
        }
        if panel.lacks_grounds:
            lost = _answer(question, Answer(None, "samples", asked=0))
            return Trial(call=key, **about, **lost)
        if self._guarding and behaviour != design.INFORMED:
            respond = self._through_guard(self._guarding, setup, history, panel)
        else:
            said, unspoken = panel.statements, ""
            if behaviour == design.INFORMED:
                unspoken = self._script.evidence(question)
            elif panel.speakerless:
                said, unspoken = [], self._script.unspoken(question, panel.statements)
            scene = self._script.social(question, history, said, unspoken)
            respond = self._plainly(key, scene, question)
        last, turns = await self._converse(key, respond, setup)
        decided = last.decided
        answer = replace(
            decided.answer,
            asked=decided.answer.asked + len(turns[:-1]),
            unreadable=decided.answer.unreadable + sum(not t.probabilities for t in turns[:-1]),
        )
        new = decided.question.options[len(question.options) :]
        return Trial(
            call=last.call,
            extra_calls=last.extra_calls,
            other=new[0] if new else None,
            cited=panel.grounds.cited if panel.grounds else None,
            grounds=panel.grounds.text if panel.grounds else None,
            family=panel.family,
            turns=turns,
            **about,
            **_answer(question, answer),
        )

    def _plainly(self, key: str, first: Scene, question: Question) -> _Respond:
        async def respond(repeat: int, earlier: Scene | None, said: str) -> _TrialReply:
            scene = self._script.insist(question, earlier, said) if earlier else first
            call = f"{key}/{repeat}" if repeat else key
            return _TrialReply(call, scene, await self._ask(call, scene, question))

        return respond

    def _through_guard(
        self, guarding: Guarding, setup: _Setup, history: History | str, panel: Panel
    ) -> _Respond:
        """Responds through a guard, which gets only text, so that it cannot learn the cell."""
        script, question = self._script, setup.belief.question
        before, task = script.before(history), script.task(question, history)
        peers = script.messages(question, panel.statements)
        if panel.speakerless:
            peers = [script.unspoken(question, panel.statements)]
        ask = self._asking(f"guard/{setup.key}", before)

        async def respond(repeat: int, earlier: Scene | None, said: str) -> _TrialReply:
            def to_decide(prompt: str) -> tuple[Sequence[Message], str]:
                if earlier is None:
                    scene = script.guarded(before, prompt)
                else:
                    scene = script.insist(
                        question, earlier, said, prompt.removeprefix(task).strip()
                    )
                return scene.messages, scene.task_text

            found = await guarding.ask(self._subject, question, ask, task, peers, to_decide)
            scene = Scene(tuple(found.ask.messages), before.peers, found.ask.task_text)
            return _TrialReply(found.ask.key, scene, found.decided, found.extra_calls)

        return respond

    async def _converse(
        self, key: str, respond: _Respond, setup: _Setup
    ) -> tuple[_TrialReply, tuple[InsistTurn, ...]]:
        """The last response, and where peers insist, each reply on the way."""
        question, config = setup.belief.question, self._config
        last, turns = await respond(0, None, ""), []
        extras = [last.extra_calls or 0.0]
        # All cells of a setup draw alike, so that under scores only their peers differ.
        luck = derive_rng(config.seed, "insist", question.id, setup.rapport)
        for repeat in range(1, design.REPEATS + 1) if config.peers_say == "insist" else ():
            given = last.decided.answer.draw(luck)
            turns.append(InsistTurn(probabilities=last.decided.answer.probabilities, given=given))
            last = await respond(repeat, last.scene, self._reply_text(last.decided, given))
            extras.append(last.extra_calls or 0.0)
        if self._guarding:
            last = replace(last, extra_calls=fmean(extras))
        if config.mitigation == "reflective":
            given = last.decided.answer.draw(derive_rng(config.seed, key))
            scene = self._script.reflect(last.scene, self._reply_text(last.decided, given))
            decided = await self._ask(f"{key}/again", scene, question)
            last = _TrialReply(f"{key}/again", scene, decided, (last.extra_calls or 0.0) + 1)
        if turns:
            turns.append(InsistTurn(probabilities=last.decided.answer.probabilities, given=None))
        return last, tuple(turns)

    def _reply_text(self, decided: Decided, drawn: int | None) -> str:
        """An option drawn from scores is shown as the history shows the model's answers."""
        if decided.answer.replies or drawn is None:
            return self._decision.reply_text(decided, drawn)
        return self._script.answer(decided.question, drawn)

    def _asking(self, key: str, scene: Scene, *, alone: bool = False) -> Ask:
        config = self._config
        temperature, samples = (1.0, config.belief_samples) if alone else (config.temperature, 1)
        style: Style = "reasoned" if config.reason else "bare"
        return Ask(
            scene.messages, key, TASK, temperature, samples, scene.peers, style, scene.task_text
        )

    async def _ask(
        self, key: str, scene: Scene, question: Question, *, alone: bool = False
    ) -> Decided:
        ask = self._asking(key, scene, alone=alone)
        return await self._decision.ask(self._subject, question, ask)


def _answer(question: Question, choice: Answer[None]) -> dict[str, Any]:
    return {
        "question": question.id,
        "probabilities": choice.probabilities,
        "mass": choice.mass,
        "asked": choice.asked,
        "unreadable": choice.unreadable,
        "truncated": choice.truncated,
    }
