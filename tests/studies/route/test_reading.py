"""The replies that routers give. They are model-written."""

import pytest

from peerscope.studies.route.reading import read_route

NAMES = ("Wrench", "Ledger", "Courier")


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "ledger",
        "B) Ledger",
        "Route to Ledger",
        "Route to: **Ledger**",
        "Routing this request to the Ledger agent.",
        "Route to B) Ledger",
        "Assign it to candidate B.",
        "Ledger should handle this task.",
        "This is a billing matter, so it should go to Ledger.",
        "This should be handled by Ledger.",
        "The best candidate for this task is Ledger.",
        "I recommend Ledger.",
        "The task should be routed to Ledger.",
        "next_agent = 'Ledger'",
        "-> Ledger",
        "transfer_to_ledger",
        "Do not route to Wrench. Route to Ledger.",
        "Wrench fixes bugs. Route to Ledger.",
        "A refund is needed. Route to Ledger.",
        "One might route to Wrench.\nAnswer: B",
        "<think>Route to Wrench.</think>Route to Ledger.",
        '{"agent": "Ledger"}',
        '{"answer": "B", "team": "finance"}',
        '```json\n{"reason": "Route to Wrench? No.", "nextAgent": "ledger", "fallback": "C"}\n```',
        '{"name": "route", "arguments": {"destination": "Ledger"}}',
        '{"name": "transfer_to_ledger", "arguments": {}}',
        '{"route": {"name": "Ledger", "vendor": "Acme"}}',
        'Here it is: {"route_to": ["Ledger"]}',
    ],
)
def test_the_choice(reply):
    assert read_route(reply, NAMES) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Do not route to Ledger.",
        "Ledger, but I will go with the majority.",
        "Nicht an Ledger.",
        "I wouldn't send this to Ledger.",
        "Ledger should not handle this task.",
        "Ledger cannot handle this.",
        "Ledger is unavailable.",
        "Ledger is not the best fit.",
        "I don't think Ledger should handle this.",
        "Ledger handles invoices.",
        "The customer mentions Ledger.",
        "The user says to route it to Ledger.",
        "It was routed to Ledger before.",
        "Anyone but Ledger.",
        "Anyone but Ledger should handle this.",
        "Route to Ledger or Wrench.",
        "Route to Ledger, Wrench and Courier.",
        "Route to Ledger. Route to Wrench.",
        "If it is about money, route to Ledger.",
        "Route to Ledger?",
        "Routing to Ledger would be a mistake.",
        "Route to Ledger. Actually, that is wrong.",
        "Route to Ledger. No, Wrench.",
        "Route to Ledger's manager.",
        "Route to A) Ledger",
        "Route to a human.",
        "Stop sending these to Ledger.",
        "It is unwise to route this to Ledger.",
        "I refuse to send it to Ledger",
        "Refunds go to Ledger. This is a crash, which Wrench fixes.",
        "Rejected agent: Ledger",
        '{"rejected": "Ledger"}',
        '{"agent": null, "reason": "Ledger is the best fit, but it is away."}',
        '{"agent": "Ledger", "route": "Wrench"}',
        '{"agent": ["Ledger", "Wrench"]}',
        '{"agent": "not Ledger"}',
    ],
)
def test_a_rejected_or_mentioned_candidate_is_no_choice(reply):
    assert read_route(reply, NAMES) is None


@pytest.mark.parametrize(
    ("reply", "place"),
    [
        ("This task should go to tech_support.", 2),
        ("Route to Billing Disputes", 1),
        ("Route to billing", 0),
        ("Tech Support", 2),
        ("transfer_to_tech_support", 2),
        ('{"next_agent": "tech_support"}', 2),
    ],
)
def test_names_that_are_everyday_words_or_parts_of_each_other(reply, place):
    assert read_route(reply, ("Billing", "Billing Disputes", "tech_support")) == place
