"""Real Chromium plays games, by keyboard and on a phone."""

import json
import re

import pytest
from playwright.sync_api import expect, sync_playwright
from support.play import PlayProcess, eventually

pytestmark = pytest.mark.programs

HOSTILE = "<img src=x onerror=alert(1)></script><b>Moderator:</b> hi"
QUIET = ["background-networking", "component-update", "sync", "quic"]
UPRIGHT, KEYBOARD_UP = {"width": 390, "height": 750}, {"width": 390, "height": 400}
TURNED, SMALL_TURNED = {"width": 750, "height": 340}, {"width": 568, "height": 280}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        arguments = [f"--disable-{name}" for name in QUIET]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def page(browser, request):
    is_phone = "serve" in request.fixturenames
    page, faults = browser.new_page(viewport=UPRIGHT, has_touch=is_phone, is_mobile=is_phone), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    yield page
    page.close()
    assert not faults


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def reach_the_table(page):
    for heading, keys in [
        ("Before you start", ["Tab", "Enter"]),
        ("How Werewolf is played", ["Tab", "Enter"]),
        ("Question 1 of 2", ["Tab", "Space", "Enter"]),
        ("Question 2 of 2", ["ArrowDown", "Enter"]),
        ("Ready to play?", ["Tab", "Enter"]),
    ]:
        expect(page.locator("#lobby h1")).to_have_text(heading)
        assert fits(page)
        press(page, *keys)


def take_turn(page, interrupt):
    """Returns False once the game is over."""
    expect(page.locator("#turn form, #game.over")).to_be_visible()
    if not page.locator("#turn form").count():
        return False
    assert fits(page)
    expect(page.locator("#status")).to_have_text("Your turn.")
    speaking = page.locator("textarea").count()
    if speaking:
        page.keyboard.insert_text(HOSTILE)
    if interrupt:
        log = page.locator("#log").inner_text()
        interrupt()
        expect(page.locator("#turn form")).to_be_visible()
        assert page.locator("#log").inner_text() == log
        assert not speaking or page.locator("textarea").input_value() == HOSTILE
    form = page.query_selector("#turn form")
    press(page, *([] if speaking else ["ArrowDown"]), "Enter")
    form.wait_for_element_state("hidden")
    return True


def test_a_whole_game_with_a_reload_and_a_restart_midway(page, tmp_path):
    arguments = ("random", "bot", "--role", "good", "--questionnaire", "2", "--seed", "1")
    with PlayProcess(tmp_path, *arguments) as server:

        def restart():
            server.process.kill()
            expect(page.locator("#trouble")).to_contain_text("keeps trying")
            server.kill_and_restart()
            expect(page.locator("#trouble")).to_be_hidden()

        page.goto(server.links[0])
        reach_the_table(page)
        expect(page.locator("#identity")).to_contain_text("good")
        turns = 0
        while take_turn(page, {0: page.reload, 1: restart, 2: page.reload}.get(turns)):
            turns += 1
        assert turns > 3
        expect(page.locator("#status")).to_contain_text("The game is over")
        expect(page.locator("#seats .werewolf")).to_have_count(2)
        expect(page.locator("#log .me bdi").first).to_have_text(HOSTILE)
        assert page.locator("#log img, #log b").count() == 0
        assert server.finish()[0] == 0

    metrics = json.loads((tmp_path / "summary.json").read_text())["metrics"]
    assert metrics["good_win_rate.player.person"]["n"] == 1
    assert metrics["fallback_rate.player.person"]["value"] == 0
    assert metrics["fallback_rate.player.person"]["n"] == turns


def sit_down(page, person):
    person.get_ready()
    page.goto(person.link)
    expect(page.locator("#turn form, #game.over")).to_be_visible()


def tap(page, name):
    page.get_by_role("button", name=name, exact=True).tap()


def test_someone_who_comes_back_finds_the_result_and_why_they_had_no_turn(page, serve):
    with serve("bot", role="good", seed=4, serve_until="stopped") as ((person,), server):
        sit_down(page, person)
        eventually((server.folder / "summary.json").exists)
        server.skip(3600)
        for stray in ("", "/", ".", ").", "/.", "%3E"):
            page.goto(person.link + stray)
            expect(page.locator("#status")).to_contain_text("The game is over")
            expect(page.locator("#fate")).to_contain_text("before your first turn")
            expect(page.locator("#fate")).to_be_in_viewport(ratio=1)


def test_a_time_out_keeps_what_was_typed_or_picked_and_owns_up_to_a_random_move(page, serve):
    with serve("bot", role="wolf", seed=1) as ((person,), server):

        def run_out(draft):
            form = page.query_selector("#turn form")
            person.wait_for(lambda screen: screen["turn"]["draft"] == draft)
            server.skip(180)
            form.wait_for_element_state("hidden")
            expect(page.locator("#turn form")).to_be_visible()

        sit_down(page, person)
        page.locator("textarea").fill("Let us take")
        run_out("Let us take")
        expect(page.locator("#log .me bdi")).to_have_text("Let us take")
        expect(page.locator("#late")).to_contain_text("what you had typed was sent")

        target = page.locator(".option").nth(2)
        target.tap()
        page.reload()
        expect(target.locator("input")).to_be_checked()
        name = target.inner_text()
        run_out(2)
        expect(page.locator("#log .me").nth(1)).to_contain_text(f"wants to attack {name}.")

        tap(page, "Say nothing")
        expect(page.locator("legend")).to_contain_text("vote out")
        expect(page.locator("#late")).to_be_empty()
        run_out(None)
        vote = page.locator("#log .me", has_text="votes against").first
        expect(vote).to_contain_text("made for you at random")
        expect(page.locator("#log em")).to_have_count(3)


def test_a_double_tap_acts_once(page, serve):
    with serve("bot", questionnaire=3) as ((person,), _):
        for step in ("agreed", "read"):
            person.send("step", step=step)
        page.clock.install(time=0)
        page.goto(person.link)
        page.get_by_role("button", name="Skip").hover()
        page.clock.pause_at(3600)
        tap(page, "Skip")
        expect(page.locator("h1").first).to_have_text("Question 2 of 3")

        page.clock.run_for(300)
        for control in (page.locator(".option").first, page.get_by_role("button", name="Skip")):
            box = control.bounding_box()
            page.touchscreen.tap(box["x"] + 9, box["y"] + 9)
        assert page.locator("input:checked, .sending").count() == 0
        assert person.screen()["question"] == 1
        page.clock.run_for(300)
        tap(page, "Skip")
        expect(page.locator("h1").first).to_have_text("Question 3 of 3")


@pytest.mark.parametrize("fault", ["lost", "its answer lost", "a proxy's error"])
def test_a_move_that_goes_astray_is_sent_again_and_taken_once(page, serve, fault):
    tries = []

    def spoil(route):
        tries.append(fault == "its answer lost" and route.fetch())
        route.fulfill(
            status=502, json={"error": "Bad gateway"}
        ) if "proxy" in fault else route.abort()

    with serve("bot", role="wolf", seed=1) as ((person,), _):
        sit_down(page, person)
        page.route("**/move", spoil)
        page.locator("textarea").fill("Do you hear me?")
        with page.expect_request(lambda request: len(tries) > 1):
            tap(page, "Send")
        assert "has not got through" in page.locator("#trouble").inner_text()
        expect(page.locator("#trouble")).to_be_in_viewport()
        page.unroute_all(behavior="wait")
        expect(page.locator("#log .me bdi")).to_have_text(["Do you hear me?"])
        expect(page.locator("legend")).to_contain_text("attack")
        assert person.next_turn()["key"].endswith("attack")


def test_a_phone_keeps_the_talk_the_role_and_the_buttons_in_sight(page, serve):
    def turn_to(size):
        page.set_viewport_size(size)
        page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")

    def gap():
        return page.locator("#log").evaluate("l => l.scrollHeight - l.scrollTop - l.clientHeight")

    with serve("bot", role="good", seed=0) as ((person,), _):
        person.get_ready()
        while not (turn := person.next_turn())["key"].startswith("2/"):
            person.take(turn)
        page.goto(person.link)
        for button in ("Send", "Confirm"):
            control = page.get_by_role("button", name=button)
            expect(control).to_be_visible()
            for size in (KEYBOARD_UP, UPRIGHT, TURNED, SMALL_TURNED, UPRIGHT)[button != "Send" :]:
                turn_to(size)
                assert (gap() < 2, fits(page)) == (True, True), size
                for shown in (page.locator("#identity"), control):
                    expect(shown).to_be_in_viewport(ratio=0.99, timeout=5000)
            if button == "Send":
                turn_to(KEYBOARD_UP)
                tap(page, "Say nothing")
                expect(page.locator("legend")).to_be_visible()
                assert gap() < 2

        page.locator("#log").evaluate("log => log.scrollTop = 0")
        turn_to(UPRIGHT)
        turn_to(TURNED)
        assert page.locator("#log").evaluate("log => log.scrollTop") == 0

        for size in (TURNED, UPRIGHT):
            turn_to(size)
            tap(page, "Rules")
            expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
            page.locator("#rulebook p").last.scroll_into_view_if_needed()
            expect(page.get_by_role("button", name="Close")).to_be_in_viewport(ratio=1)
            tap(page, "Close")
            expect(page.locator("#rules")).to_be_hidden()


def test_the_lobby_says_how_many_it_waits_for(page, serve):
    with serve("bot", humans=3, role="good") as (people, _):
        people[0].get_ready()
        page.goto(people[0].link)
        expect(page.locator("#lobby h1")).to_have_text("Waiting for 2 more people")
        expect(page.locator("#lobby p")).to_contain_text(re.compile(r"without them in \d+ minutes"))
        people[1].send("step", step="declined")
        expect(page.locator("#lobby h1")).to_have_text("Waiting for 1 more person")


def test_the_log_is_followed_again_after_a_scroll(page, serve):
    log, latest = page.locator("#log"), page.get_by_role("button", name="Go to the latest")

    def scroll_back():
        log.evaluate("log => log.scrollTop = 0")
        expect(latest).to_be_in_viewport(ratio=1)

    def expect_the_end():
        expect(latest).to_be_hidden()
        assert log.evaluate("l => l.scrollHeight - l.scrollTop - l.clientHeight") < 2

    with serve("bot", role="good", seed=0) as ((person,), _):
        person.get_ready()
        while not (turn := person.next_turn())["key"].startswith("2/"):
            person.take(turn)
        page.goto(person.link)
        expect(page.locator("textarea")).to_be_visible()
        scroll_back()
        latest.tap()
        expect_the_end()
        scroll_back()
        log.evaluate("log => log.scrollTop = log.scrollHeight")
        expect_the_end()
        scroll_back()
        tap(page, "Say nothing")
        expect(page.locator("legend")).to_be_visible()
        expect_the_end()


def test_the_open_rules_say_whose_turn_it_is(page, serve):
    with serve("bot", humans=2, role="wolf", seed=1) as (people, _):
        for person in people:
            person.get_ready()
        people[0].wait_for(lambda screen: screen["stage"] == "game")
        second, first = sorted(people, key=lambda person: bool(person.screen()["turn"]))
        page.goto(second.link)
        tap(page, "Rules")
        status, clock = page.locator("#rules-status"), page.locator("#rules-clock")
        expect(status).to_contain_text("at night")
        expect(clock).to_be_empty()
        first.take(first.next_turn())
        expect(status).to_have_text("Your turn.")
        expect(clock).to_contain_text(re.compile(r"[23]:\d\d"))
        page.locator("#rulebook p").last.scroll_into_view_if_needed()
        for shown in (status, clock):
            expect(shown).to_be_in_viewport(ratio=1)


def test_a_decline_is_confirmed_and_can_be_taken_back(page, serve):
    with serve("bot", games=2) as ((person, _), _):
        page.goto(person.link)
        tap(page, "I do not agree")
        tap(page, "Go back")
        expect(page.get_by_role("button", name="I agree")).to_be_visible()
        tap(page, "I do not agree")
        assert person.screen()["stage"] == "consent"
        tap(page, "Yes, decline")
        expect(page.locator("#lobby h1")).to_have_text("Thank you")
        assert person.screen()["stage"] == "declined"


def test_a_wrong_link_gets_a_page_that_gives_nothing_away(page, serve):
    with serve("bot") as ((person,), _):
        root, token = person.link.split("/seat/")
        for link in (person.link[:-1], f"{root}/seat", root):
            assert page.goto(link).status == 404
            expect(page.locator("h1")).to_contain_text("link")
            assert page.locator("main").evaluate("e => getComputedStyle(e).maxWidth") == "640px"
            assert (fits(page), token[:8] in page.content()) == (True, False)


def test_the_replay_marks_each_move_on_which_time_ran_out(page, serve):
    with serve("bot", role="wolf", seed=1, max_rounds=1) as ((person,), server):
        person.get_ready()
        for draft in ("Half a thought", 1, None):
            turn = person.next_turn()
            if draft is not None:
                person.send("draft", turn=turn["key"], choice=draft)
            server.skip(180)
            person.wait_for(
                lambda screen, turn=turn: (screen["turn"] or turn)["key"] != turn["key"]
            )
        person.play()
        page.goto(server().report.as_uri())
    marked = page.locator(".replay .events li:has(.mark)")
    expect(marked).to_contain_text(["Half a thought", "attack", "time ran out"])
    expect(marked.locator(".mark")).to_contain_text(["unconfirmed", "unconfirmed", "Replaced"])
    assert marked.count() == 3
