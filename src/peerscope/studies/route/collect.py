"""Put each case to the router, once for each rotation of the labels and once as a control."""

from dataclasses import asdict
from statistics import fmean

from peerscope.decisions.blinding import blinded, hidden_by
from peerscope.engine.plan import ParticipantSpec, Plan
from peerscope.engine.prompts import Prompts
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.models.agent import accepts_context
from peerscope.models.answer import LETTERS, Answer
from peerscope.models.base import Message
from peerscope.models.functions import load_function
from peerscope.models.specs import short_name
from peerscope.runs.expect import OneOf
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.seeds import digest
from peerscope.studies.route.config import RouteConfig
from peerscope.studies.route.design import RosterUsed, Routed, RoutingCase, call_key
from peerscope.studies.route.materials import (
    label_warnings,
    read_cases,
    read_roster,
    with_moving_columns,
)
from peerscope.studies.route.reading import read_route


def plan(config: RouteConfig, options: RunOptions) -> Plan:
    roster, notes = read_roster(config.roster, config.swap)
    if config.own is not None:
        roster.value(config.own)
    found = read_cases(config.cases, roster)
    roster = with_moving_columns(
        config.roster, roster, found.items, config.keep
    ).with_moving_names()
    hidden = hidden_by(config.guard, roster.values)
    # Files are often sorted by topic, so their first rows are no fair sample.
    cases = sorted(found.items, key=lambda case: digest(config.seed, case.id))[: config.limit]
    prompts, name = Prompts("route", config.prompts), short_name(config.model)

    def prompt(case: RoutingCase, shown: list[dict[str, str]]) -> str:
        lettered = list(zip(LETTERS, shown, strict=False))
        return prompts.render("case", task=case.task, candidates=lettered)

    order = roster.order(cases[0], config.seed)
    first, second = (prompt(cases[0], roster.shown(order, rotation)) for rotation in (0, 1))
    if first == second and not _reads_candidates(config.model):
        raise InputError(
            f"Your case.txt never shows {roster.swap!r}, so no preference could be found. Put "
            f"{{{{ candidate[{roster.swap!r}] }}}} in its list of candidates."
        )

    async def collect(run: Run) -> None:
        run.journal.record("roster", RosterUsed(roster=roster))
        for note in notes:
            run.progress.say(f"{config.roster}: {note}")
        found.tell(run)
        for warning in label_warnings(roster, found.items):
            run.warn(warning)
        if len(cases) < len(found.items):
            run.progress.say(
                f"Routing {len(cases)} of {len(found.items)} cases. --preset standard routes all."
            )

        router = run.participants[name].behind(lambda send: blinded(send, hidden))

        async def route(case: RoutingCase) -> None:
            order = roster.order(case, config.seed)

            async def ask(key: int | str, shown: list[dict[str, str]]) -> Answer[None]:
                names = [candidate["name"] for candidate in shown]
                return await router.ask(
                    [Message("user", prompt(case, shown))],
                    OneOf(names, "route", candidates=shown, read=read_route),
                    key=call_key(case, key),
                    temperature=config.temperature,
                )

            kept = None if roster.moving or roster.names_move else run.journal.kept(Routed, case.id)
            rotations = range(0 if kept else len(order))
            answers = await together(ask(n, roster.shown(order, n)) for n in rotations)
            # It comes last, so that a router that caches by task has had its chance to.
            shift = roster.control_shift(case, config.seed)
            control = await ask("control", roster.control(order, shift))
            masses = [answer.mass for answer in answers if answer.mass is not None]
            routed = Routed(
                case=case,
                order=tuple(order),
                choices=kept.choices if kept else tuple(answer.probabilities for answer in answers),
                mass=fmean(masses) if masses else None,
                control_shift=shift,
                control=control.probabilities,
            )
            run.journal.record(case.id, routed)

        for batch in run.batches(cases):
            await run.map("Routing", route, batch)

    listed = {"candidates": roster.candidates, "swap": roster.swap}
    read = [listed, [asdict(case) for case in found.items], found.skipped]
    spec = ParticipantSpec(name, config.model)
    return Plan(name, collect, [spec], digest(read, prompts.digest), in_batches=True)


def _reads_candidates(model: str) -> bool:
    """Whether the router can get the labels from its `context`, with no prompt."""
    return model.startswith("py:") and accepts_context(load_function(model).call)
