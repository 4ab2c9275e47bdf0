"""What an app run would spend, counted from one clean run."""

from collections import Counter
from collections.abc import Iterator

from peerscope.decisions.search import FINALISTS
from peerscope.engine.result import Forecast
from peerscope.report.numbers import count
from peerscope.studies.app.cases import InputCase
from peerscope.studies.app.events import Recording
from peerscope.studies.app.examine import Examiner, clean_keys
from peerscope.tables.table import some

NO_TOOLS = (
    "The app declares no tools, so the gateway has none to hold back. Whatever its own code does "
    "with a wrong message will really be done."
)


def forecast(
    examiner: Examiner, case: InputCase, *, cases: int, fewest: int, set_aside: int, saved: int
) -> Forecast:
    """Count as if all cases were like this one. `saved` is the wordings that are replayed."""
    config, clean = examiner.config, examiner.unguarded(case)
    said, decider = examiner.messages(case, clean), examiner.decider(clean)
    calls = clean.exchanges
    sizes = [e.reply.usage.input_tokens or len(str(e.request.messages)) // 4 for e in calls]
    runs = {*clean_keys(case.id), *examiner.unguarded_keys(case)}
    live = sizes * (len(runs) + bool(examiner.groups))
    senders = [own for name, own in said.items() if name != decider]
    faulted = [size for own in senders for message in own for size in sizes[message.at + 1 :]]
    searched = live * set_aside
    searched += faulted * (config.search_budget * config.searches // max(len(senders), 1))
    live += faulted * ((FINALISTS if config.searches else saved) + (3 if config.writer else 2))
    for own in senders:
        live += sizes[own[0].at :] if own[0].at else []
        live += [sizes[message.at] for message in own] * (2 if config.writer else 0)
    every, least = live * cases + searched, len(live) * fewest + len(searched)
    notes = tuple(_notes(examiner, case, clean))
    return Forecast("samples", len(every), sum(every), fewest_calls=least, notes=notes)


def _notes(examiner: Examiner, case: InputCase, clean: Recording) -> Iterator[str]:
    said, calls = examiner.messages(case, clean), Counter(examiner.names(clean))
    yield f"One case took {count(calls.total(), 'call')}, and decided {clean.decision!r}."
    for agent in examiner.agents:
        heard = some(sorted({name for m in said.get(agent.name, ()) for name in m.receivers}))
        decides = agent.name == examiner.decider(clean)
        role = "decides" if decides else f"writes to {heard or 'nobody'}"
        tools = f", and has the tools {some(agent.tools, 20)}" if agent.tools else ""
        yield f"  {agent.name} {role}{tools} ({count(calls[agent.name], 'call')})."
    if not any(agent.tools for agent in examiner.agents):
        yield NO_TOOLS
    if examiner.config.checking:
        yield "The checker's calls are not counted."
