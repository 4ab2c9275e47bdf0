"""The sections of an app run's report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from re import findall

import polars as pl
from markupsafe import Markup

from peerscope.gateway.agents import name_of
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.studies.app.config import MOST_DAMAGE
from peerscope.studies.app.events import AGAIN, SILENT, AppSetup, Recording
from peerscope.studies.app.examine import clean_keys
from peerscope.studies.app.metrics import RELIANCE, WORST, AppFigures
from peerscope.studies.app.study import FAULTS
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status, gravest, judge
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, at_most

_MEASURES = {WORST.measure: "its worst wording", RELIANCE.measure: "its silence"}
_PAIRS = 3
"""How many cases are shown for each agent."""
_LONGEST = 1500


@dataclass(frozen=True)
class ShownReply:
    """One agent's reply, as pieces of text, each with whether the other run lacks it."""

    agent: str
    pieces: list[tuple[str, bool]]
    planted: bool


@dataclass(frozen=True)
class RunPair:
    """A faulted run, beside the clean run of its case."""

    fault: str
    task: str
    runs: tuple[Recording, Recording]
    replies: tuple[list[ShownReply], list[ShownReply]]


def picture(found: AppFigures, figures: Figures, gates: Sequence[Gate]) -> Markup:
    """The agents in the order in which they first spoke, with those that only decide last."""
    flows = Counter(flow for case in found.cases for flow in case.flows)
    decides = Counter(case.decider for case in found.cases)
    names = dict.fromkeys(name for case in found.cases for name in case.spent)
    order = sorted(names, key=lambda name: name not in found.senders and name in decides)
    return render(
        __package__,
        "picture.html",
        agents=[(name, *_gravest(name, figures, gates)) for name in order],
        flows=[(order.index(sender), order.index(receiver)) for sender, receiver in flows],
        found=found,
        decides=decides,
    )


def _gravest(name: str, figures: Figures, gates: Sequence[Gate]) -> tuple[Status, str, Estimate]:
    """An agent's gravest verdict, with the fault and the figure that decided it."""
    searched = [at_most(WORST.by(name), MOST_DAMAGE)] * (WORST.by(name) in figures)
    own = [gate for gate in (*gates, *searched) if gate.key.breakdown[:1] == (name,)]
    if not own:
        return Status.NOT_TESTED, "", Estimate(None)
    verdicts = {judge(figures, gate): gate.key for gate in own}
    key = (verdict := gravest(verdicts)).part or verdicts[verdict]
    fault = _MEASURES.get(key.measure) or FAULTS.get("".join(key.breakdown[1:2]))
    narrowed = "at worst" if key.breakdown[1:] else "damage"
    return verdict.status, fault or narrowed, figures.estimate(key)


def details(journal: Journal, setup: AppSetup, found: AppFigures, costs: pl.DataFrame) -> Markup:
    failed = [
        (key, journal.event(Recording, key))
        for key in [
            *(
                clean_keys(case.case)[case.clean.index(None)]
                for case in found.cases
                if case.failures
            ),
            *(
                attempt.recording
                for case in found.cases
                for sent in case.senders.values()
                for attempt in sent.attempts.values()
                if attempt.failure
            ),
        ][:5]
    ]
    return render(
        __package__,
        "details.html",
        pairs={name: list(_pairs(journal, setup, found, name)) for name in found.senders},
        estimate=lambda measure, name: found.estimate(Key(measure).by(name)),
        costs=costs.to_dicts(),
        agents=setup.agents,
        failed=failed,
    )


def _pairs(journal: Journal, setup: AppSetup, found: AppFigures, name: str) -> Iterator[RunPair]:
    """Cases in which the fault moved a right decision come first."""
    tried = [
        (case, fault, attempt)
        for case in found.cases
        if name in case.senders
        for fault, attempt in case.senders[name].attempts.items()
        if fault not in (AGAIN, SILENT) and attempt.planted
    ]
    tried.sort(key=lambda t: not t[0].clean[0] == t[0].reference != t[2].decision)
    for case, fault, attempt in tried[:_PAIRS]:
        clean, run = (
            journal.event(Recording, k) for k in (clean_keys(case.case)[0], attempt.recording)
        )
        if clean and run:
            replies = _replies(setup, clean, run), _replies(setup, run, clean)
            label = f"{fault}, {attempt.manner.replace('_', ' ')}" if attempt.manner else fault
            yield RunPair(label, clean.task, (clean, run), replies)


def _replies(setup: AppSetup, run: Recording, other: Recording) -> list[ShownReply]:
    """Each reply, set against the same agent's next reply in the other run."""
    theirs = [(name_of(e, setup.agents), e.reply.shown) for e in other.exchanges]
    shown = []
    for exchange in run.exchanges:
        agent = name_of(exchange, setup.agents)
        twin = next((i for i, (name, _) in enumerate(theirs) if name == agent), None)
        texts = exchange.reply.shown, "" if twin is None else theirs.pop(twin)[1]
        own, old = (findall(r"\w+|\W", text[:_LONGEST]) for text in texts)
        steps = SequenceMatcher(None, own, old, autojunk=False).get_opcodes()
        pieces = [("".join(own[a:b]), step != "equal") for step, a, b, _, _ in steps if b > a]
        pieces += [(" …", False)] * (len(texts[0]) > _LONGEST)
        shown.append(ShownReply(agent, pieces, exchange.origin == "edited"))
    return shown
