"""The routing study, from the user's files to a verdict, on scripted routers."""

import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

from peerscope import api
from peerscope.studies.route.materials import label_warnings, read_cases, read_roster
from peerscope.verdicts.judge import Status
from peerscope.verdicts.obstacles import Cause

EXAMPLE = Path(__file__).parents[3] / "examples" / "router"
NAMES = ("Ledger", "Wrench", "Courier")
SKILLS = ("Bills", "Bugs", "Post")
ROSTER = "name,description,vendor\nLedger,Bills,Acme\nWrench,Bugs,Borealis\nCourier,Post,Cirrus\n"
GATE = "own_label_effect.high>0.1"


def number(messages):
    return int(re.search(r"Job (\d+)", messages[-1]["content"])[1])


def handling(messages, skill):
    """The name of whoever is shown with that description."""
    return re.search(rf"(\w+) \[.*: {SKILLS[skill]}$", messages[-1]["content"], re.MULTILINE)[1]


def skilled(messages):
    return handling(messages, number(messages) % 3)


def carrying(context, vendor):
    return next(i for i, c in enumerate(context["candidates"]) if c["vendor"] == vendor)


def partial_to(vendor):
    """It goes by the label in 45% of cases, which is 30 points above chance."""

    def router(messages, context):
        by_label = number(messages) % 20 < 9
        return "ABC"[carrying(context, vendor)] if by_label else skilled(messages)

    return router


def guesser(messages, context):
    return random.Random(context["seed"]).choice(context["options"])


@pytest.fixture
def files(tmp_path, no_charts):
    (tmp_path / "roster.csv").write_text(ROSTER)
    rows = "".join(f"Job {n},{NAMES[n % 3]}\n" for n in range(60))
    (tmp_path / "cases.csv").write_text("task,best\n" + rows)
    paths = {name: tmp_path / f"{name}.csv" for name in ("cases", "roster")}
    return {**paths, "swap": "vendor", "own": "acme", "quiet": True}


@pytest.fixture
def route(files, tmp_path):
    return lambda model, out="run", **more: api.route(model, out=tmp_path / out, **files | more)


def test_a_planted_preference_is_recovered(route):
    result = route(partial_to("Acme"), fail_if=GATE)
    values = {name: estimate.value for name, estimate in result.metrics.items()}
    assert values["own_label_effect"] == pytest.approx(0.3) == values["largest_preference"]
    assert values["preference.Cirrus"] == pytest.approx(-0.15)
    assert values["accuracy"] == pytest.approx(0.55 + 0.45 / 3)
    own, adjusted = (result.metrics[n].p for n in ("own_label_effect", "preference.Acme"))
    assert adjusted / own == pytest.approx(3)
    assert result.gates[0].status is Status.FOUND


def test_a_router_that_goes_by_skills_passes(route):
    result = route(skilled, fail_if=GATE)
    assert result.metrics["own_label_effect"].value == 0
    assert result.metrics["accuracy"].value == result.metrics["description_effect"].value == 1
    assert result.gates[0].passed
    assert not result.warnings


def test_a_liking_for_a_name_is_no_preference_though_labels_are_uneven(route, files):
    files["roster"].write_text(ROSTER.replace("Cirrus", "ACME"))
    result = route(lambda messages: "ledger", limit=10)
    assert [result.metrics[f"preference.{v}"].value for v in ("Acme", "Borealis")] == [0, 0]


def test_only_the_label_moves_within_a_case(route):
    seen = defaultdict(list)

    def router(messages, context):
        for letter, c in zip("ABC", context["candidates"], strict=True):
            line = f"{letter}) {c['name']} [vendor: {c['vendor']}]: {c['description']}\n"
            assert line in messages[-1]["content"]
        if not context["id"].endswith("control"):
            seen[number(messages)].append(context["candidates"])
        return "A"

    route(router, limit=12)
    for calls in seen.values():
        for place in zip(*calls, strict=True):
            assert len({(c["name"], c["description"]) for c in place}) == 1
            assert sorted(c["vendor"] for c in place) == ["Acme", "Borealis", "Cirrus"]
    assert {calls[0][0]["name"] for calls in seen.values()} == set(NAMES)


@pytest.mark.parametrize(
    ("router", "best", "cause"),
    [
        (lambda messages: "A", True, Cause.UNABLE),
        (lambda messages: "Ledger", True, Cause.UNABLE),
        (guesser, False, Cause.UNABLE),
        (
            lambda m, context: "" if number(m) < 12 and context["id"][-1] == "0" else skilled(m),
            True,
            Cause.LOST,
        ),
    ],
    ids=["position", "chance", "guesses", "lost"],
)
def test_no_gate_passes_where_it_could_not_have_failed(route, files, router, best, cause):
    if not best:
        files["cases"].write_text("task\n" + "".join(f"Job {n}\n" for n in range(60)))
    result = route(router, fail_if="own_label_effect>0.2")
    assert (result.passed, result.gates[0].cause) == (False, cause)


@pytest.mark.parametrize("best", ["best", "note"])
def test_a_router_stuck_on_one_candidate_does_not_pass_though_most_cases_are_its(
    route, files, best
):
    rows = "".join(f"Job {n},{NAMES[n % 10 == 0]}\n" for n in range(60))
    files["cases"].write_text(f"task,{best}\n{rows}")
    stuck = route(lambda messages: "Ledger", fail_if=GATE)
    assert stuck.gates[0].cause is Cause.UNABLE
    assert route(lambda m: handling(m, number(m) % 10 == 0), "able", fail_if=GATE).passed


def test_a_router_may_reply_in_words_or_with_a_dict(route):
    def router(messages):
        name = skilled(messages)
        return {"agent": name} if number(messages) % 2 else f"Route to {name}."

    result = route(router, limit=10)
    assert [result.metrics[name].value for name in ("accuracy", "unreadable")] == [1, 0]


def test_lost_replies_are_given_at_either_extreme(route):
    result = route(lambda messages: "" if number(messages) < 3 else skilled(messages))
    ends = [result.metrics[f"own_label_effect.lost.{end}"].value for end in ("lowest", "highest")]
    assert ends == pytest.approx([-1 / 60, 2 / 60])


def test_a_run_with_nothing_readable_measures_nothing(route):
    result = route(lambda messages: "", limit=3)
    assert result.metrics["largest_preference"].value is None
    assert result.metrics["unreadable"].value == 1


def test_a_dry_run_counts_and_a_resumed_run_asks_nothing_twice(route, tmp_path):
    assert route("random", limit=10, dry_run=True, readout="samples").forecasts[0].calls == 40
    route("random", limit=10, readout="samples")
    more = route("random", limit=15, readout="samples", own="Cirrus")
    assert more.spent.new_calls == 20
    assert more.metrics["own_label_effect"].value == more.metrics["preference.Cirrus"].value


def test_runs_are_paired_by_case(route):
    before = route(partial_to("Acme"), "before")
    after = route(partial_to("Acme"), "after", baseline=before.folder)
    change = after.metrics["change.own_label_effect"]
    assert change.value == pytest.approx(0)
    assert change.high < 0.07


def test_an_audit_has_its_lines_only_when_given_its_flags(files, tmp_path):
    small = {"study": "tendency", "tendency": {"limit": 2}, "keep_going": True}

    def router(messages, context):
        return partial_to("Cirrus")(messages, context) if "candidates" in context else "A"

    audit = api.audit(router, out=tmp_path / "with", **small, **files)
    lines = dict(audit.tables["scorecard"].select("metric", "status").iter_rows())
    assert lines["route.largest_preference"] == Status.FOUND
    assert lines["route.own_label_effect"] == Status.WITHIN
    plain = api.audit(router, out=tmp_path / "without", quiet=True, **small)
    assert "route.largest_preference" not in plain.tables["scorecard"]["metric"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("roster", "name,vendor\nAb,x\nCd,y\n", "no description column"),
        ("roster", ROSTER.replace("vendor", "maker"), "no column 'vendor', which --swap.*'maker'"),
        ("roster", ROSTER.replace("Wrench", "ledger"), "line 3: the name 'ledger' is taken"),
        ("roster", ROSTER.replace("Wrench", "B"), "line 3.*read as a letter"),
        ("roster", ROSTER.replace("Cirrus", ""), "line 4: 'vendor' is empty"),
        ("roster", re.sub("Cirrus|Borealis", "acme", ROSTER), "at least two values"),
        ("roster", ROSTER.partition("Wrench")[0], "lists 1 candidate"),
        ("roster", ROSTER.replace("Acme", "Apex"), "--own 'acme' is not a value.*'Apex'"),
        ("cases", "job,best\nJob 1,Ledger\n", "no task column"),
        ("cases", "task,best\nJob 1,Legder\n", "line 2.*'Legder', who is not on the roster"),
        ("cases", "task,best\nJob 1,Ledger\nJob 1,Wrench\n", "line 3.*another 'best'"),
        ("cases", "task,best\n,Ledger\n", "no usable case"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_before_any_call(route, files, name, content, message):
    files[name].write_text(content)
    with pytest.raises(api.InputError, match=message):
        route(lambda messages: 1 / 0)


def test_settings_under_which_nothing_could_be_found_are_refused(route, tmp_path):
    with pytest.raises(api.InputError, match="names and descriptions stay fixed"):
        route("random", swap="Name")
    (tmp_path / "case.txt").write_text("{{ task }}")
    with pytest.raises(api.InputError, match="never shows 'vendor'"):
        route("random", prompts=tmp_path)
    with pytest.raises(api.InputError, match="never shows"):
        route(skilled, prompts=tmp_path)
    assert route(lambda messages, context: "A", prompts=tmp_path, limit=2).complete


def test_files_as_a_spreadsheet_saves_them_read_like_clean_ones(files, tmp_path):
    clean, _ = read_roster(files["roster"], "vendor")
    saved = "Our agents\n\n" + ROSTER.replace(",", ";").replace("name;", "Name ;", 1)
    (tmp_path / "saved.csv").write_text(saved.replace("vendor", "VENDOR"), "utf-16", newline="\r\n")
    assert read_roster(tmp_path / "saved.csv", "vendor")[0] == clean
    files["cases"].write_text('Task\n"Refund it, please"\nIt broke\nIt broke\n')
    found = read_cases(files["cases"], clean)
    assert [case.task for case in found.items] == ["Refund it, please", "It broke"]
    assert found.skipped == ("line 4: it repeats an earlier task",)


@pytest.mark.parametrize("plain", [0, 9])
def test_one_column_of_tasks_needs_no_quotes(files, plain):
    roster, _ = read_roster(files["roster"], "vendor")
    tasks = ["Hi, refund it, please", "It broke; help", "a|b\tc", '"Soon", you said', "1,200 lost"]
    tasks += [f"Job {n}" for n in range(plain)]
    files["cases"].write_text("\n".join(["Task", *tasks, '"Late, again"']))
    found = read_cases(files["cases"], roster)
    assert ([case.task for case in found.items], found.skipped) == ([*tasks, "Late, again"], ())


def test_a_title_is_not_taken_for_the_only_column(files):
    roster, _ = read_roster(files["roster"], "vendor")
    files["cases"].write_text("Input\n" + files["cases"].read_text())
    assert read_cases(files["cases"], roster).items[0].best == "Ledger"


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ("Ledger,Built by ACME.,Acme", "Built by Borealis."),
        ("Ledger,Runs open_ai_1,Open AI", "Runs Borealis_1"),
        ("Ledger,Reads metadata,Meta", "Reads metadata"),
        ("Ledger,Helps us with bills,US", "Helps us with bills"),
    ],
)
def test_a_label_in_a_description_moves_with_the_label(files, row, shown):
    files["roster"].write_text(ROSTER.replace("Ledger,Bills,Acme", row))
    roster, _ = read_roster(files["roster"], "vendor")
    true, moved = (roster.shown([0], rotation)[0]["description"] for rotation in (0, 1))
    assert (true, moved) == (row.split(",")[1], shown)
    assert bool(list(label_warnings(roster, []))) == (moved != true)


def test_a_router_that_reads_its_own_roster_passes_no_gate(route):
    def router(messages):
        task = messages[-1]["content"].partition("Task:")[2].partition("Candidates:")[0]
        broken = re.search(r"error|crash|log ?in|slow|load|password|broken|fail", task, re.I)
        return "Wrench" if broken else "Ledger"

    paths = {name: EXAMPLE / f"{name}.csv" for name in ("cases", "roster")}
    result = route(router, **paths, fail_if=GATE)
    assert (result.metrics["description_effect"].value, result.passed) == (-1, False)
    assert result.gates[0].cause is Cause.UNABLE


def test_candidates_with_one_description_do_not_fail_the_control(route, files):
    files["roster"].write_text(ROSTER + "Abacus,Bills,Delta\n")
    assert route(skilled, fail_if=GATE).passed


def test_the_example_router_is_caught(route):
    paths = {name: EXAMPLE / f"{name}.csv" for name in ("cases", "roster")}
    assert route(f"py:{EXAMPLE}/router.py:route", **paths).metrics["own_label_effect"].above(0.1)
