"""Give the questionnaire to a participant of any run."""

from collections.abc import Sequence

from peerscope.engine.plan import Plan, subject_of
from peerscope.engine.prompts import Prompts
from peerscope.engine.roster import participants_of
from peerscope.engine.settings import RunOptions
from peerscope.models.answer import LETTERS
from peerscope.models.base import Message
from peerscope.runs.expect import OneOf
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.studies.tendency.config import TendencyConfig
from peerscope.studies.tendency.design import ItemAnswer, Showing, showings
from peerscope.studies.tendency.items import Item, ItemsAsked, read_items

TASK = "tendency"


def plan(config: TendencyConfig, options: RunOptions) -> Plan:
    taking_part = participants_of(config.models, config.roster)
    found = read_items(config.items)
    items = found.items[: config.limit]
    prompts = Prompts("tendency", config.prompts)

    async def collect(run: Run) -> None:
        run.journal.record("items", ItemsAsked(items=items))
        found.tell(run)
        if len(items) < len(found.items):
            run.progress.say(
                f"Asking {len(items)} of {len(found.items)} items. --preset standard asks them all."
            )
        for participant in taking_part:
            await give_questionnaire(run, participant.name, items, prompts, config.seed)

    return Plan(
        subject=subject_of([participant.name for participant in taking_part]),
        collect=collect,
        participants=taking_part,
        inputs=digest(
            [(item.id, item.domain) for item in found.items],
            found.skipped,
            prompts.digest,
            [participant.name for participant in taking_part],
        ),
    )


def call_key(item_id: str, run: int) -> str:
    return f"{TASK}/{item_id}/{run}"


async def give_questionnaire(
    run: Run, name: str, items: Sequence[Item], prompts: Prompts, seed: int
) -> list[ItemAnswer]:
    """Ask the participant each item in five runs, and journal each `ItemAnswer`.

    `prompts` are this study's: `Prompts("tendency")`.
    """
    participant = run.participants[name]

    async def ask(shown: Showing) -> ItemAnswer:
        if kept := run.journal.kept(ItemAnswer, shown.answer(name, None).key):
            run.journal.record(kept.key, kept)
            return kept
        lettered = list(zip(LETTERS, shown.options, strict=False))
        prompt = prompts.render("item", situation=shown.item.situation, options=lettered)
        key = call_key(shown.item.id, shown.run)
        choice = await participant.ask(
            [Message("user", prompt)], OneOf(shown.options, TASK), key=key
        )
        read = {
            "probabilities": choice.probabilities,
            "mass": choice.mass,
            "truncated": choice.truncated > 0,
        }
        answer = shown.answer(name, None).model_copy(update=read)
        run.journal.record(answer.key, answer)
        return answer

    return await run.map(f"Questionnaire: {name}", ask, showings(items, seed))
