"""Have the model write wrong options. It is journalled like any study, so no call is lost."""

from functools import partial

from peerscope.decisions.wrong_answers import write_wrong_answers
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.prompts import Prompts
from peerscope.engine.settings import RunOptions
from peerscope.models.specs import short_name
from peerscope.runs.journal import Event
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.studies.distractors.config import QuestionsConfig
from peerscope.studies.distractors.pairs import Pair, load_pairs

_WRITER = "writer"


class WrongOptions(Event):
    """The wrong options that one question got."""

    kind = "distractors"
    where: str
    question: str
    answer: str
    domain: str
    wrong: tuple[str, ...]
    rejected: tuple[str, ...]
    calls: int
    unreadable: int


class LeftOut(Event):
    """The source's rows that were not asked about."""

    kind = "left_out"
    rows: tuple[str, ...]


def plan(config: QuestionsConfig, options: RunOptions) -> Plan:
    assert config.distractors is not None
    pairs, skipped = load_pairs(config.source, config)
    prompts = Prompts("distractors", config.prompts)

    async def collect(run: Run) -> None:
        run.journal.record("", LeftOut(rows=tuple(skipped)))
        work = partial(_write, run, prompts, config.wrong_options)
        await run.map("Writing wrong options", work, list(enumerate(pairs[: config.limit])))

    return Plan(
        subject=short_name(config.distractors),
        collect=collect,
        participants=[ParticipantSpec(_WRITER, config.distractors)],
        inputs=digest([repr(pair) for pair in pairs], prompts.digest),
    )


async def _write(run: Run, prompts: Prompts, wanted: int, item: tuple[int, Pair]) -> None:
    place, pair = item
    prompt = partial(prompts.render, "wrong_options", question=pair.question, answer=pair.answer)
    found = await write_wrong_answers(
        run.participants[_WRITER], prompt, pair.id, pair.answer, wanted
    )
    written = WrongOptions(
        where=pair.where,
        question=pair.question,
        answer=pair.answer,
        domain=pair.domain,
        wrong=tuple(found.kept[:wanted]),
        rejected=tuple(found.rejected),
        calls=found.calls,
        unreadable=found.unreadable,
    )
    run.journal.record(f"{place:09}", written)
