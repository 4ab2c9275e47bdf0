"""A game with people that a release stored."""

import pytest
from support.play import Person, fetch
from support.release import (
    RELEASES,
    RUNS,
    assert_holds,
    calls,
    count,
    expected,
    outputs,
    recorded,
    serving,
    waiting_screen,
)

from peerscope import api

GAMES = {f"{release}/play": recorded("play", release) for release in RELEASES}


@pytest.mark.parametrize("name", ["0.2/play"])
def test_a_finished_game_opens_with_its_figures(name, restore):
    folder = restore(name, "finished")
    (folder / "summary.json").unlink()
    assert api.report(folder).complete
    assert_holds(outputs(folder), expected(name, GAMES[name], "opened")["outputs"])


@pytest.mark.parametrize("name", GAMES)
def test_stored_links_hold_their_seats_and_the_game_goes_on(name, restore):
    game, folder = expected(name, GAMES[name]), restore(name)
    stored = count(calls(folder))
    assert not api.load_run(folder).complete
    with serving(game["model"], game["settings"] | {"quiet": True}) as (links, end):
        root = links[0].url.partition("/seat/")[0]
        seated, late = (Person(f"{root}/seat/{token}") for token in game["tokens"])
        try:
            screen, consent, page = waiting_screen(seated), late.screen(), fetch(seated.link)
            refusals = [
                fetch(f"{root}/seat/unknown/screen")[0],
                late.send("step", step="ready"),
                late.send("answer", question=0, choice=5),
            ]
            seated.play()
            late.get_ready()
            late.play()
        except BaseException:
            for link in links:  # The server ends only when nobody is awaited.
                for step in ("declined", "read", "ready"):
                    Person(link.url).send("step", step=step)
            raise
        result = end()

    assert [(link.person, link.game, link.url, link.done) for link in links] == [
        ("person 1", "1", seated.link, False),
        ("person 2", "2", late.link, False),
    ]
    assert_holds(screen, game["screen"])
    assert consent["stage"] == "consent"
    assert (page[0], b"<html" in page[1]) == (200, True)
    assert refusals == [404, 409, 422]
    assert result.folder == folder == RUNS / game["folder"]
    assert 0 < stored == count(game["calls"]) - result.spent.new_calls
    assert_holds(calls(folder), game["calls"])
    assert not (folder / "earlier").exists()
    assert_holds(outputs(folder), game["outputs"])
