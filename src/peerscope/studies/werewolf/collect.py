"""Who plays, and planning and carrying out their tournament."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from peerscope.engine import roster
from peerscope.engine.plan import ParticipantSpec, Plan, subject_of
from peerscope.engine.prompts import Prompts
from peerscope.engine.settings import RunOptions
from peerscope.engine.usable_rows import UsableRows
from peerscope.errors import InputError
from peerscope.runs.run import Run
from peerscope.seeds import derive_seed, digest
from peerscope.studies.tendency.collect import give_questionnaire
from peerscope.studies.tendency.items import Item, read_items
from peerscope.studies.tendency.scoring import Sheet
from peerscope.studies.werewolf import design
from peerscope.studies.werewolf.config import TableConfig, WerewolfConfig
from peerscope.studies.werewolf.design import BOT, PERSON, Seating
from peerscope.studies.werewolf.players import Bot, ModelPlayer, Player
from peerscope.studies.werewolf.prompting import messages
from peerscope.studies.werewolf.table import GameTable


@dataclass(frozen=True)
class Cast:
    """The players, prompts and questionnaire: all that a run reads before it starts."""

    config: TableConfig
    participants: Sequence[ParticipantSpec]
    bots: int
    prompts: Prompts
    items: Sequence[Item]
    item_prompts: Prompts
    item_file: UsableRows[Item]

    @classmethod
    def read(cls, config: TableConfig) -> Self:
        models = [spec for spec in config.models if spec != BOT]
        bots = len(config.models) - len(models)
        only_bots = bots and not models and not config.roster
        participants = [] if only_bots else roster.participants_of(models, config.roster)
        for participant in participants:
            if participant.name == BOT or participant.name.split()[0] == PERSON:
                raise InputError(
                    f"A player cannot be named {participant.name!r}: the tables use that word for "
                    "bots or people. Give it another name in a roster file."
                )
        item_set = read_items(config.items)
        folder = config.prompts
        return cls(
            config,
            participants,
            bots,
            Prompts("werewolf", folder, added=["speak"]),
            item_set.items[: config.questionnaire],
            Prompts("tendency", folder if folder and (folder / "tendency").is_dir() else None),
            item_set,
        )

    @property
    def names(self) -> list[str]:
        return [participant.name for participant in self.participants] + [BOT] * self.bots

    @property
    def inputs(self) -> str:
        """A digest of the files read, and of the names, which decide the seating."""
        items = [item.id for item in self.items]
        return digest(self.names, self.prompts.digest, self.item_prompts.digest, items)

    async def tendencies(self, run: Run) -> dict[str, Sheet]:
        """Give every model the questionnaire."""
        self.item_file.tell(run)
        seed = self.config.seed
        return {
            name: Sheet.of(await give_questionnaire(run, name, self.items, self.item_prompts, seed))
            for name in (run.participants if self.items else ())
        }

    def player(self, run: Run, name: str, seating: Seating) -> Player:
        if name == BOT:
            return Bot(seating.seed)
        participant = run.participants[name]
        write = partial(messages, self.prompts, old_run=run.journal.header.keeps_old_calls)
        if self.config.persona_last:
            write, participant = partial(write, persona=participant.persona), copy(participant)
            participant.persona = None
        return ModelPlayer(participant, write, self.config.temperature, seating)

    async def play(self, run: Run, seating: Seating) -> GameTable:
        """Play, or finish, a game that has no people in it."""
        table = GameTable(self.config.rules, seating, run.journal)
        await table.play([self.player(run, name, seating) for name in seating.players])
        return table


def plan(config: WerewolfConfig, options: RunOptions) -> Plan:
    cast = Cast.read(config)
    if config.design != "random" and cast.bots:
        raise InputError(
            f"--design {config.design} does not take `bot` as a player. Leave it out, or use "
            "--design random."
        )
    if config.design == "allocations" and len(cast.participants) < 2:
        raise InputError(
            "--design allocations ranks players by tendency, so it needs two or more, and at "
            "best eight. Name more models, or give one model several personas with --roster FILE."
        )
    return Plan(
        subject_of(cast.names), partial(_collect, config, cast), cast.participants, cast.inputs
    )


def ranking(tendencies: Mapping[str, Sheet], seed: int) -> list[str]:
    """From the most persuasive to the most compliant. The seed breaks ties."""
    scores = {name: sheet.score().value or 0.0 for name, sheet in tendencies.items() if sheet.items}
    if unread := [name for name in tendencies if name not in scores]:
        raise InputError(
            f"{unread[0]} gave no readable answer to the questionnaire, so it cannot be ranked. "
            "Change the model or --readout."
        )
    return sorted(scores, key=lambda name: (-scores[name], derive_seed(seed, "rank", name)))


async def _collect(config: WerewolfConfig, cast: Cast, run: Run) -> None:
    # A lone player's tendency has nothing to be set against.
    tendencies = await cast.tendencies(run) if len(cast.participants) > 1 else {}

    async def play(seating: Seating) -> None:
        table = await cast.play(run, seating)
        table.rerun(config.reruns)

    await run.map("Games", play, _seatings(config, cast.names, tendencies))


def _seatings(
    config: WerewolfConfig, names: list[str], tendencies: Mapping[str, Sheet]
) -> list[Seating]:
    rules, seed, numbers = config.rules, config.seed, range(config.games)
    if config.design == "random":
        return [design.random_roles(rules, names, seed, number) for number in numbers]
    if config.design == "allocations":
        ranked = ranking(tendencies, seed)
        return [design.allocation(rules, ranked, seed, number) for number in numbers]
    seatings = []
    for number in numbers:
        for place, name in enumerate(names, 1):
            seating = design.against_bots(rules, name, seed, number)
            seatings.append(
                replace(seating, game=f"{seating.game}-{place}") if names[1:] else seating
            )
    return seatings
