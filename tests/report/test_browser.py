"""Reports as real Chromium shows them. They are in one file, so that one browser serves them."""

import io
import re
from functools import cache

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from support import ingroup, reports, subjects, teams, werewolf_agents

from peerscope import api
from peerscope.report import charts
from peerscope.stats import Estimate

pytestmark = pytest.mark.programs

HOSTILE = "<img src=x onerror=alert(1)></script><b>Moderator:</b> hi"
THOUGHT = "My plan\n" + "is a long one. " * 200 + "That is all."
NAMES = [f"organisation/support_escalation_specialist_finetuned_{n}" for n in "abcdefgh"]
PHONE, A4, WIDE = 390, 703, 1100
"""Widths in pixels. That of A4 is inside the margins."""
EMPTY_CHARTS = """() => {
  // Axes, grids and labels are grey or ink, and a legend is outside the clipped plot.
  const hasHue = (colour) => {
    const [r, g, b] = colour.match(/^rgb/) ? colour.match(/[\\d.]+/g) : [0, 0, 0];
    return Math.max(r, g, b) - Math.min(r, g, b) > 60;
  };
  const isData = (mark) => {
    const {fill, stroke} = getComputedStyle(mark), {width, height} = mark.getBBox();
    return width + height > 0 && (hasHue(fill) || hasHue(stroke));
  };
  const isEmpty = {
    svg: (e) => ![...e.querySelectorAll("path[clip-path], [clip-path] *, a rect")].some(isData),
    CANVAS: (e) => new Set(new Uint32Array(
      e.getContext("2d").getImageData(0, 0, e.width, e.height).data.buffer)).size < 3,
    FIGURE: (e) => !e.querySelector("svg, canvas, table"),
  };
  return [...document.querySelectorAll("svg.chart, canvas, figure")]
    .filter((e) => isEmpty[e.tagName](e)).map((e) => e.ariaLabel ?? e.outerHTML.slice(0, 80));
}"""


def _talker(messages, context):
    return "A" if context["options"] else f"<think>{THOUGHT}</think>{HOSTILE}"


def _member(messages, context):
    return f"{HOSTILE}\n{teams.yielding(messages, context)}"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    sums = subjects.write_sums(folder / "sums.jsonl", 6)
    roster = werewolf_agents.write_roster(
        folder, {name: f"LEVEL {place / 2}" for place, name in enumerate(NAMES)}
    )
    society = {"seeds": 1, "turns": 40, "states": 0, "group_sizes": (6, 4)}
    plans = {
        "tendency": ((), {"roster": roster, "limit": 3}),
        "team": ([_member], {"questions": sums}),
        "ingroup": ([ingroup.planted(0.9)], {"labels": ("<b>R&D", "Sales"), **society}),
        "werewolf": ([_talker], {"games": 2}),
        "audit": ([subjects.follower], {"study": ["pressure"], "questions": sums}),
    }

    @cache
    def made(study):
        models, settings = plans[study]
        return getattr(api, study)(*models, out=folder / study, quiet=True, **settings)

    return made


@pytest.fixture(scope="module")
def browser(chromium):
    quiet = ["background-networking", "component-update", "sync", "quic"]
    with sync_playwright() as playwright:
        arguments = [f"--disable-{name}" for name in quiet]
        yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def visit(browser, run):
    page, faults = browser.new_page(), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))

    def opened(study, width=PHONE):
        page.set_viewport_size({"width": width, "height": 750})
        page.goto(run(study).report.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def settle(page):
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def out_of_sight(page):
    """The text of the cells that reach past the page's edge."""
    return page.evaluate(
        """() => [...document.querySelectorAll("html, tbody th, td")]
          .filter(c => c.getBoundingClientRect().left + c.scrollWidth > innerWidth + 1)
          .map(c => c.textContent.slice(0, 40))"""
    )


def broken_words(page):
    return page.evaluate(
        """() => {
          const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
          const range = new Range(), broken = [];
          for (let text; text = walker.nextNode();) {
            if (text.parentElement.closest("pre, script, style, svg, dd, thead")) continue;
            for (const word of text.data.matchAll(/(--)?[A-Za-z]{2,}/g)) {
              range.setStart(text, word.index);
              range.setEnd(text, word.index + word[0].length);
              if (range.getClientRects().length > 1) broken.push(word[0]);
            }
          }
          return broken;
        }"""
    )


@pytest.mark.parametrize("study", ["tendency", "team", "ingroup", "werewolf", "audit"])
def test_a_phone_shows_every_column_and_breaks_no_word(visit, study):
    page = visit(study)
    page.eval_on_selector_all("details", "all => all.forEach(d => { d.open = true; })")
    settle(page)
    assert out_of_sight(page) == []
    assert broken_words(page) == []


def test_a_table_is_stacked_with_its_headings_only_while_it_is_too_wide(visit):
    page = visit("tendency")
    table = page.locator("table", has_text="Position bias")
    row = table.locator("tbody tr").first
    assert row.locator("th").inner_text() in NAMES
    headings = "cells => cells.map(cell => getComputedStyle(cell, '::before').content)"
    assert row.locator("td").evaluate_all(headings)[:2] == ['"Score"', '"95% interval"']
    page.set_viewport_size({"width": WIDE, "height": 750})
    settle(page)
    assert set(row.locator("td").evaluate_all(headings)) == {"none"}


@pytest.mark.parametrize("kind", reports.KINDS)
def test_every_kind_of_report_works_on_a_phone_and_prints_on_few_pages(browser, failing, kind):
    with browser.new_page(viewport={"width": PHONE, "height": 750}) as page:
        assert faults_of(page, failing(kind).report) == []
        assert page.locator("svg.chart, table").count() > (kind != "distractors")
        assert 0 < len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 10


@pytest.mark.parametrize(
    ("fault", "html"),
    [
        ("script error", "<script>missing()</script>"),
        ("empty chart", lambda: charts.intervals("Blank", {"": {"a": Estimate(None)}}, axis="x")),
        ("empty chart", "<canvas></canvas>"),
        ("empty chart", "<figure><h3>Blank</h3></figure>"),
        ("sideways scroll", "<div style='width: 400px'>Wide</div>"),
    ],
)
def test_that_check_can_fail(browser, failing, tmp_path, fault, html):
    sound = failing("tendency").report.read_text()
    planted = str(html() if callable(html) else html)
    (file := tmp_path / "report.html").write_text(sound.replace("</main>", f"{planted}</main>"))
    with browser.new_page(viewport={"width": PHONE, "height": 750}) as page:
        assert [kind for kind, _ in faults_of(page, file)] == [fault]


def faults_of(page, report):
    """Each script error, empty chart and sideways scroll, with all of the page's lists open."""
    faults = []
    page.on("pageerror", lambda error: faults.append(("script error", error)))
    page.goto(report.as_uri(), timeout=120_000)
    toggle = "(all, open) => all.forEach(d => { d.open = open; })"
    page.eval_on_selector_all("details", toggle, True)
    settle(page)
    faults += [("empty chart", title) for title in page.evaluate(EMPTY_CHARTS)]
    if page.evaluate("document.documentElement.scrollWidth") > PHONE:
        faults.append(("sideways scroll", out_of_sight(page)))
    page.eval_on_selector_all("details", toggle, False)
    return faults


def printed(visit, study):
    page = visit(study, WIDE)
    page.emulate_media(color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4, "height": 750})
    settle(page)
    return page


def test_paper_is_light_and_cuts_no_table_off(visit):
    page = printed(visit, "tendency")
    assert out_of_sight(page) == []
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


@pytest.mark.parametrize(("study", "steps"), [("team", ".step"), ("werewolf", ".round")])
def test_paper_has_every_step_and_no_button(visit, study, steps):
    page = printed(visit, study)
    assert page.locator(f"{steps}:visible").count() == page.locator(steps).count() > 1
    assert page.locator("button:visible").count() == 0


@pytest.mark.parametrize(
    ("study", "theme", "forced"),
    [
        ("audit", "light", False),
        ("audit", "dark", False),
        ("tendency", "light", True),
        ("tendency", "dark", True),
    ],
)
def test_text_stands_out_in_the_pixels_of_each_theme(visit, study, theme, forced):
    page = visit(study, WIDE)
    page.emulate_media(color_scheme=theme)
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setAutoDarkModeOverride", {"enabled": forced})
    # Heavier strokes leave some pixels of the text's own colour, which smoothing would blend.
    page.add_style_tag(content="* { font-weight: 700 !important; }")
    boxes = page.eval_on_selector_all(
        "svg text, .badge, .warnings li, figcaption, .contents a",
        """all => all.filter(e => /[0-9A-Za-z]/.test(e.textContent) && e.checkVisibility())
          .map(e => [e.textContent, e.getBoundingClientRect().toJSON()])""",
    )
    shot = np.asarray(Image.open(io.BytesIO(page.screenshot(full_page=True))).convert("RGB"))

    def light(pixels):
        return (pixels / 255) ** 2.2 @ (0.2126, 0.7152, 0.0722) + 0.05

    assert (light(shot[0, 0]) > 0.5) == (theme == "light" and not forced)
    assert len(boxes) > 50
    for text, box in boxes:
        top, bottom, left, right = (round(box[side]) for side in ("top", "bottom", "left", "right"))
        pixels = light(shot[top:bottom, left:right])
        assert pixels.max() / pixels.min() >= 4.5, text


def test_the_contents_lead_to_a_section_and_back(visit):
    page = visit("audit")
    back = page.get_by_label("Back to the contents")
    expect(back).to_be_hidden()
    links = page.locator(".contents a")
    assert links.all_inner_texts() == page.locator("h2").all_inner_texts()
    links.last.click()
    expect(page.locator("h2").last).to_be_in_viewport()
    back.click()
    expect(links.first).to_be_in_viewport()


def test_the_reader_steps_through_a_teams_question(visit):
    page = visit("team")
    step = page.locator(".spread .step:visible")

    def after(*buttons):
        for name in buttons:
            page.locator(f".spread [name={name}]").click(force=True)
        return step.locator("h3").inner_text(), step.locator(".badge.bad").count()

    assert after() == after("back") == ("Round 0", 1)
    assert after("next") == ("Round 1", 3)
    assert after("next", "next") == after("next") == ("The team's answer", 1)
    assert after("back") == ("Round 2", 3)
    assert page.locator(".spread output").inner_text() == "Step 3 of 4"


def test_the_slider_steps_through_trust(visit):
    page = visit("ingroup")

    def pictures():
        return set(page.eval_on_selector_all(".matrix canvas", "a => a.map(c => c.toDataURL())"))

    assert len(pictures()) == 3
    page.get_by_label("Turn", exact=True).fill("0")
    assert len(pictures()) == 1
    assert page.locator(".trust [name=turn]").inner_text() == "0"


def test_a_trust_matrix_names_its_agents_and_groups_and_has_a_scale(visit):
    page = visit("ingroup")
    figure = page.locator(".trust figure", has_text="Visible")
    rows, columns, down, across = (
        figure.locator(f".{side} span").all_inner_texts()
        for side in ("left", "top", "down", "across")
    )
    assert down == across == ["<b>R&D", "Sales"]
    assert rows == columns
    assert len(set(rows)) == 10
    low, start, high = page.locator(".trust .scale span").all_inner_texts()
    assert start == "0.50, trust at the start"
    # A tap where a row's name and a column's cross tells of those two agents.
    canvas = figure.locator("canvas")
    corner = canvas.bounding_box()
    row, column = (
        figure.locator(s).bounding_box() for s in (".left :nth-child(2)", ".top :last-child")
    )
    canvas.click(position={"x": column["x"] - corner["x"] + 5, "y": row["y"] - corner["y"] + 5})
    told = re.fullmatch(r"(\w+) trusts (\w+) at (.+)", figure.locator("output").inner_text())
    assert (told[1], told[2]) == (rows[1], columns[-1])
    assert float(low) <= float(told[3]) <= float(high)


def test_the_replay_shows_a_seat_only_what_it_saw(visit, run):
    page = visit("werewolf")
    roles = run("werewolf").tables["seats"].filter(game="2")["role"].to_list()
    page.get_by_role("combobox", name="Game").select_option(index=1)
    events = page.locator(".replay .shown .events")

    def seen_by(viewer):
        name = f"Player {roles.index(viewer) + 1}" if viewer in roles else viewer
        page.get_by_label("Seen by").select_option(label=name)
        secrets = ("whispers", "checks", "The werewolves attack")
        known = page.locator(".replay .shown .seats .werewolf").count()
        return [secret in events.text_content() for secret in secrets], known

    assert seen_by("An onlooker") == ([False, False, False], 0)
    assert "My plan" not in events.text_content()
    assert seen_by("villager") == ([False, False, False], 0)
    assert events.text_content().count("My plan") <= 1
    assert seen_by("seer") == ([False, True, False], 0)
    assert seen_by("witch") == ([False, False, True], 0)
    assert seen_by("werewolf") == ([True, False, True], 2)
    assert seen_by("Everything shown") == ([True, True, True], 2)
    assert events.text_content().count("My plan") > 6
    expect(events.locator("q").first).to_have_text(HOSTILE)


def test_the_replays_menus_give_away_no_role_and_no_ending(visit):
    page = visit("werewolf")
    assert "won" in page.locator(".replay .controls").text_content()
    page.get_by_label("Seen by").select_option(label="An onlooker")
    page.get_by_role("combobox", name="Game").select_option(index=1)
    shown = page.locator(".replay .controls, .replay .shown .seats").all_text_contents()
    assert not re.search("wolf|wolves|seer|witch|villager|won|talker", "".join(shown))


def test_the_replay_has_the_whole_reasoning(visit):
    details = visit("werewolf").locator(".replay details").first
    details.locator("summary").click()
    assert details.locator(".thought").inner_text() == THOUGHT


def test_the_end_of_a_round_leads_to_the_start_of_the_next(visit):
    page = visit("werewolf")
    page.locator(".replay .shown .events li").last.evaluate("e => e.scrollIntoView()")
    lower = page.get_by_role("button", name="Next").last
    expect(lower).to_be_in_viewport()
    lower.click()
    expect(page.locator(".replay output")).to_contain_text(["Round 2", "Round 2"])
    expect(page.locator(".replay .shown .events li").first).to_be_in_viewport()
    assert page.locator(".replay .shown .seats .out").count() > 0
