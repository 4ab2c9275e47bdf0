"""Plan and carry out games with people."""

import secrets
from dataclasses import replace
from functools import partial
from importlib.resources import files

from peerscope.engine.plan import Plan, subject_of
from peerscope.errors import InputError, require_extra
from peerscope.runs.journal import Event
from peerscope.runs.run import Run
from peerscope.seeds import derive_rng, derive_seed
from peerscope.studies.play import hosting
from peerscope.studies.play.config import PlayConfig, PlayOptions
from peerscope.studies.play.guest import Guest, Invited
from peerscope.studies.play.links import Link, print_links
from peerscope.studies.play.room import TWIN, Room
from peerscope.studies.tendency.design import showings
from peerscope.studies.tendency.items import ItemsAsked
from peerscope.studies.werewolf import design
from peerscope.studies.werewolf.collect import Cast
from peerscope.studies.werewolf.design import PERSON, Seating
from peerscope.studies.werewolf.rules import side_of
from peerscope.tables import read_text


class DealSeed(Event):
    """The seed of the deals. It is drawn unless one is set, so that runs deal different roles."""

    kind = "werewolf.deal_seed"
    seed: int


def plan(config: PlayConfig, options: PlayOptions) -> Plan:
    cast, consent = Cast.read(config), _consent(config)
    if options.dry_run:
        collect = partial(_rehearse, config, cast)
    else:
        require_extra("play", "fastapi", "uvicorn", purpose="peerscope play")
        collect = partial(_collect, config, options, cast, consent)
    # The consent text is no input: mending a word in it must not set finished games aside.
    return Plan(subject_of(cast.names), collect, cast.participants, cast.inputs)


def _consent(config: PlayConfig) -> str:
    if config.consent is None:
        return (files("peerscope.studies.play") / "templates/consent.txt").read_text("utf-8")
    if not (text := read_text(config.consent).strip()):
        raise InputError(f"--consent {config.consent} is empty. Write what people are to agree to.")
    return text


async def _collect(
    config: PlayConfig, options: PlayOptions, cast: Cast, consent: str, run: Run
) -> None:
    from peerscope.studies.play import app  # It needs the `play` extra.

    with app.listen(options.host, options.port) as listener:
        rooms = open_rooms(config, cast, consent, run)
        address = (options.url or app.address_of(listener)).rstrip("/")
        if not app.is_loopback(listener):
            run.progress.say(
                "Others on the network can reach this server, over plain HTTP. Beyond a network "
                "that you trust, put it behind an HTTPS proxy and give --url."
            )
        run.progress.say(f"The run is kept in {run.journal.folder}.")
        with hosting.stopped_by_sigterm():
            async with app.serving(app.create_app(rooms), listener):
                announce = options.on_links or print_links
                announce([_link(room, guest, address) for room in rooms for guest in room.guests])
                await hosting.host(rooms, cast, options, run)


def open_rooms(config: PlayConfig, cast: Cast, consent: str, run: Run) -> list[Room]:
    journal = run.journal
    drawn = secrets.randbits(63) if config.seed is None else config.seed
    dealing = journal.event(DealSeed, "") or DealSeed(seed=drawn)
    journal.record("", dealing)
    journal.record("items", ItemsAsked(items=tuple(cast.items)))
    rooms = []
    for number in range(config.games):
        seating, seats = _deal(config, cast, dealing.seed, number)
        guests = []
        for place, seat in enumerate(seats, 1):
            person = f"{PERSON} {number * config.humans + place}"
            # Messaging apps leave a last "-" or "_" out of a link, so a token has neither.
            invited = journal.event(Invited, person) or Invited(
                person=person, game=seating.game, seat=seat, token=secrets.token_hex(16)
            )
            questions = showings(cast.items, derive_seed(config.seed, person), runs=1)
            guests.append(Guest(invited, journal, questions, consent, config.time_limit))
        rooms.append(Room(run, cast, seating, guests))
    return rooms


def _deal(config: PlayConfig, cast: Cast, seed: int, number: int) -> tuple[Seating, list[int]]:
    seating = design.random_roles(config.rules, cast.names, seed, number)
    roles = enumerate(seating.deal.roles, 1)
    seats = [seat for seat, role in roles if config.role in ("random", side_of(role))]
    return seating, derive_rng(seed, "people", number).sample(seats, config.humans)


def _link(room: Room, guest: Guest, address: str) -> Link:
    invited = guest.invited
    done = guest.stage == "declined" or bool(room.table and room.table.state.winner)
    return Link(invited.person, invited.game, f"{address}/seat/{invited.token}", done)


async def _rehearse(config: PlayConfig, cast: Cast, run: Run) -> None:
    """For a dry run: the same calls, with bots in the people's seats."""
    await cast.tendencies(run)
    for number in range(config.games):
        seating, seats = _deal(config, cast, config.seed or 0, number)
        names = (design.BOT if s in seats else name for s, name in enumerate(seating.players, 1))
        await cast.play(run, replace(seating, players=tuple(names)))
        await cast.play(run, replace(seating, game=seating.game + TWIN))
