"""No seat's view, prompt or HTTP response changes with a secret that it should not know."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import pytest
from support.werewolf import twin_histories

from peerscope.engine.prompts import Prompts
from peerscope.runs.journal import Journal
from peerscope.studies.play.app import create_app
from peerscope.studies.play.guest import Guest, Invited
from peerscope.studies.werewolf import engine, prompting
from peerscope.studies.werewolf.engine import view_of

GAMES = 2000
PROMPTS = Prompts("werewolf")


class Browser:
    """The real routes and a real guest, in front of any state."""

    def __init__(self, journal):
        self.guest = Guest(Invited(person="", game="1", seat=1, token="t"), journal, (), "", 999)
        self.room = SimpleNamespace(guests=[self.guest], seats=lambda guest: True)
        self.app = create_app([self.room])

    async def get(self, state, seat):
        self.room.rules, self.room.table = state.rules, SimpleNamespace(state=state, late={})
        self.guest.invited = self.guest.invited.model_copy(update={"seat": seat})
        view, sent = view_of(state, seat), []

        async def send(message):
            sent.append(message)

        asking = view.turn and asyncio.create_task(self.guest.act(view, view.turn, 0))
        await asyncio.sleep(0)
        request = {"method": "GET", "path": "/seat/t/screen", "query_string": b"", "headers": []}
        await self.app({"type": "http", **request}, None, send)
        if asking:
            asking.cancel()
            await asyncio.wait([asking])
        assert sent[0]["status"] == 200
        return sent


async def observed(browser, states, seat):
    """The view at each of the seat's turns and each change of phase. Logs only grow, so the last
    prompt and the last responses hold all that the earlier ones did."""
    marks = [
        state
        for before, state in zip([None, *states], states, strict=False)
        if before is None or before.phase != state.phase or _new_turn(before, state, seat)
    ]
    views = [view_of(state, seat) for state in marks]
    seen = [views, await browser.get(marks[-1], seat)]
    if turns := [(state, view) for state, view in zip(marks, views, strict=True) if view.turn]:
        state, view = turns[-1]
        seen.append(prompting.messages(PROMPTS, view, view.turn, view.turn.options))
        seen += [prompting.peers(view), await browser.get(state, seat)]
    return seen


def _new_turn(before, after, seat):
    turn = engine.turn_of(after, seat)
    return turn and turn != engine.turn_of(before, seat)


@pytest.mark.slow
def test_twin_games_look_the_same():
    deep = Counter()

    async def compare(browser):
        for seed in range(GAMES):
            seat, real, twin = twin_histories(seed)
            assert await observed(browser, real, seat) == await observed(browser, twin, seat), seed
            deep[real[0].deal.role(seat)] += real[-1].round > 1 and real[0].deal != twin[0].deal

    with Journal.in_memory() as journal:
        asyncio.run(compare(Browser(journal)))
    assert len(deep) == 4
    assert min(deep.values()) > 50, deep
