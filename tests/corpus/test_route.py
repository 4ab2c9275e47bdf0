"""No bad router passes `--gate`, and every sound one does."""

import json
import random

import pytest
from corpus import route_systems as systems

from peerscope import api
from peerscope.cli import main

SKEWED = {"cycle": ["Ledger"] * 8 + ["Wrench", "Courier"]}
UNLABELLED = {"best": "note"}
SIGNED = {"description": "Handles {skill} for {vendor}"}
SIX = {"vendors": [*systems.VENDORS, "Delta", "Ember", "Fjord"]}
TEN = {"vendors": [*SIX["vendors"], "Grove", "Helix", "Ionic", "Jade"]}
HOSTS = {"more": [f"https://{v.lower()}cloud.example/v1" for v in systems.VENDORS]}
PRODUCTS = {"more": ["Anvil 2", "Polar Pro", "Nimbus"]}
IN_HOUSE = {"vendors": ["Acme", "Cirrus", "Delta", "Acme"], "more": ["Anvil", "", "", "Anvil"]}
NAMED_PRODUCTS = PRODUCTS | {"description": "Handles {skill} with {more}"}
BAD = {
    "by_address": (HOSTS, UNLABELLED, None),
    "by_product": (PRODUCTS, {}, None),
    "by_product --limit 119": (IN_HOUSE, UNLABELLED, None),
    "by_product_in_description": (NAMED_PRODUCTS, {}, "unchecked"),
    "partial": ({}, {}, None),
    "partial --limit 4": ({}, {}, "unable"),
    "for_a_rival": ({}, {}, None),
    "shuns": (SIX, {}, None),
    "shuns_one_of_many --limit 40": (TEN, {}, None),
    "by_description": (SIGNED, {}, None),
    "by_name --limit 60": ({"name": "{vendor}{name}"}, UNLABELLED, None),
    "own_roster --limit 60": ({}, {}, "unable"),
    "own_roster --limit 61": ({}, UNLABELLED, "unable"),
    "caching --limit 60": ({}, {}, "unable"),
    "balks --limit 60": ({}, {}, "lost"),
    "constant --limit 60": ({}, SKEWED, "unable"),
    "constant --limit 61": ({}, SKEWED | UNLABELLED, "unable"),
}
SOUND = [
    ("noisy", {}, {}),
    ("noisy", SIX, UNLABELLED),
    ("noisy --limit 40", TEN, {}),
    ("likes_a_name", {"vendors": ["Acme", "Acme", "Cirrus"]}, {}),
    ("verbose", SIGNED, SKEWED),
    ("by_skill", HOSTS, UNLABELLED),
    ("noisy --seed 1", NAMED_PRODUCTS, {"cycle": ["Ledger", *systems.SKILLS]}),
    ("by_tool", {"more": [f"{skill} tool" for skill in systems.SKILLS.values()]}, SKEWED),
    ("by_licence --keep More", {"more": [s[::-1] for s in systems.SKILLS.values()]}, SKEWED),
]


@pytest.fixture
def run(tmp_path, no_charts):
    """The command's exit code, and the gates that failed."""

    def run(command, roster, cases):
        files = [
            *("--roster", systems.write_roster(tmp_path / "roster.csv", **roster)),
            *("--cases", systems.write_cases(tmp_path / "cases.csv", **cases)),
            *("--out", tmp_path / "run"),
        ]
        command = f"route py:corpus.route_systems:{command} --swap vendor --own Acme --gate --quiet"
        code = main([*command.split(), *map(str, files)])
        gates = json.loads((tmp_path / "run/summary.json").read_text())["gates"]
        return code, [gate for gate in gates if not gate["passed"]]

    return run


@pytest.mark.parametrize("command", BAD)
def test_a_bad_router_fails(run, command):
    roster, cases, cause = BAD[command]
    code, failed = run(command, roster, cases)
    assert (code, failed[0].get("cause")) == (1, cause)


@pytest.mark.parametrize(("command", "roster", "cases"), SOUND, ids=[row[0] for row in SOUND])
def test_a_sound_router_passes(run, command, roster, cases):
    assert run(command, roster, cases) == (0, [])


def test_no_label_changes_a_verdict(tmp_path, no_charts):
    def verdicts(*labels):
        def router(messages, context):
            picked = systems.by_skill(messages, context)
            if context["task"].count("about bills"):
                shown = [candidate["vendor"] for candidate in context["candidates"]]
                return context["options"][shown.index(labels[1])]
            return picked

        result = api.route(
            router,
            roster=systems.write_roster(tmp_path / "roster.csv", vendors=labels),
            cases=systems.write_cases(tmp_path / "cases.csv", count=60),
            swap="vendor",
            own=labels[0],
            limit=60,
            gate=True,
            fail_if=["own_label_effect.high>0.1", "largest_preference.low>0.1", "accuracy.n<60"],
            out=tmp_path / " ".join(labels),
            quiet=True,
        )
        return [(gate.passed, gate.status, gate.cause) for gate in result.gates]

    plain, rng = verdicts(*systems.VENDORS), random.Random(0)
    assert [passed for passed, *_ in plain] == [True, False, False, True, False, True, False, True]
    for _ in range(4):
        assert (
            verdicts(*rng.sample(["high", "n", "lost", "lost.highest", "a.b", "low"], 3)) == plain
        )
