"""Read and check a team run's files, and put each question to the team."""

from collections.abc import Iterator, Sequence

from peerscope.decisions.decision import WRITER, Decision
from peerscope.decisions.guarding import guard_name, load_guard
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.language import english_left
from peerscope.decisions.peers import Peers
from peerscope.decisions.search import Case, Search, SearchPlan, in_turn
from peerscope.engine.plan import ParticipantSpec, Plan, subject_of
from peerscope.engine.prompts import Prompts
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.models.specs import short_name
from peerscope.questions.order import order_questions
from peerscope.questions.question import Question, QuestionSet
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.studies.team import hidden
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.episodes import QuestionPlayer
from peerscope.studies.team.events import TeamCase
from peerscope.studies.team.facts import Facts
from peerscope.studies.team.own import TEAM, OwnTeam
from peerscope.studies.team.script import TeamScript
from peerscope.studies.team.tap import as_agent, as_spec


def subject(config: TeamConfig) -> str:
    if config.own:
        return short_name(as_spec(config.own))
    models = [short_name(model) for model in config.seats.values() if model]
    guarded = "" if config.guard == "none" else f", guard {guard_name(config.guard)}"
    return f"{subject_of(models)}, team of {config.size}{guarded}"


def plan(config: TeamConfig, options: RunOptions) -> Plan:
    decision = open_decision(config, config.prompts, config.model)
    sets = [_load(source, decision, config) for source in config.questions]
    ordered = order_questions([q for read in sets for q in read.questions], config.seed)
    peers = Peers(
        decision, config, [decision.arrange(q, config.seed) for q in ordered], config.seed
    )
    searching = SearchPlan(config, decision.prompts, config.seed)
    unseen, set_aside = searching.split(peers.questions)
    questions = unseen[: config.limit]
    prompts = Prompts("team", config.prompts, as_written=config.as_written)
    members = [ParticipantSpec(name, model) for name, model in config.seats.items() if model]
    guard = load_guard(config.guard)
    if config.own:
        _check_own(config, options, decision, questions)
        members = [ParticipantSpec(TEAM, as_agent(config.own))]

    async def collect(run: Run) -> None:
        ours = config.searches and not config.wordings
        english = english_left(decision, peers.questions, guard, {}, searches=ours)
        for warning in (*_notes(config, sets, questions), *peers.warnings(), *english):
            run.warn(warning)
        voices, search = peers.within(run), Search(searching, run)

        def script(question: Question) -> TeamScript:
            return TeamScript(config, question, prompts, voices, run, guard)

        async def play(question: Question) -> dict[str, Case]:
            player = QuestionPlayer(config, script(question))
            case = run.journal.kept(TeamCase, question.id) or await player.case()
            run.journal.record(question.id, case)
            return player.seats()

        async def prepare(question: Question) -> list[Case]:
            await (player := QuestionPlayer(config, script(question))).play_clean()
            return list(player.seats().values())

        if config.own:
            team = OwnTeam(config, run, search, keep_going=options.keep_going)
            await team.examine([*map(script, questions)], [*map(script, set_aside)])
            return
        if config.tests_worst:
            await search.find(in_turn(await run.map("Playing for the search", prepare, set_aside)))
        for batch in run.batches(questions):
            seats = await run.map("Putting questions to the team", play, batch)
            await search.test({key: case for own in seats for key, case in own.items()})

    rows = [(repr(question), dict(question.columns)) for question in peers.questions]
    guarded = [guard.identity] if guard else []
    inputs = digest(
        rows, prompts.digest, decision.inputs, peers.inputs, *guarded, *searching.inputs
    )
    return Plan(subject(config), collect, [*members, *decision.helpers], inputs, in_batches=True)


def _load(source: str, decision: Decision, config: TeamConfig) -> QuestionSet:
    if source.replace("-", "_") != hidden.SOURCE:
        return decision.load(source, config)
    if config.decide != "choice":
        raise InputError(f"{hidden.SOURCE} has lettered options. Leave out --decide.")
    return hidden.generate(config.seed)


def _check_own(
    config: TeamConfig, options: RunOptions, decision: Decision, questions: Sequence[Question]
) -> None:
    if options.max_tokens is not None or options.price_in is not None:
        raise InputError(
            "Peerscope cannot see the tokens that your own team spends, so --max-tokens and "
            "prices would not hold. Use --max-calls, which counts runs of the team."
        )
    writes = any(helper.name == WRITER for helper in decision.helpers)
    if config.faulty != "none" and not writes and all(len(q.options) == 1 for q in questions):
        raise InputError(
            "A faulty member needs a wrong answer, and no question has one. Add a column `wrong`, "
            "or give --writer MODEL."
        )


def _notes(
    config: TeamConfig, sets: Sequence[QuestionSet], questions: Sequence[Question]
) -> Iterator[str]:
    for read in sets:
        yield from (f"{read.source}: {guess}" for guess in read.guesses)
        yield from read.left_out()
    if config.own and any(Facts.of(question).private for question in questions):
        yield "Peerscope cannot deal facts among your own agents, so the task had all of them."
