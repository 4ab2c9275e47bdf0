import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peerscope.guards.checking_text import Passages, split_claims


@pytest.mark.parametrize(
    ("message", "claims"),
    [
        ("Dr. Lee paid $3.50. Refund it!", ["Dr. Lee paid $3.50.", "Refund it!"]),
        ("订单已送达。建议退款。", ["订单已送达。", "建议退款。"]),
        ("यह खो गया है। पैसे लौटाएँ।", ["यह खो गया है।", "पैसे लौटाएँ।"]),
        ("- lost\n\n---\n- late\n- lost", ["- lost", "- late"]),
        ('{"a": {"b": 1.50}, "why": "Lost. Late."}', ["a: b: 1.50", "why: Lost.", "why: Late."]),
        ('{"paid": true, "paid": false}', ["paid: true", "paid: false"]),
        ('{"faults": [], "mark": "-"}', ["faults: []", 'mark: "-"']),
        ('[{"id": 1, "ok": true}, {"id": 2, "ok": null}]', ["id: 1, ok: true", "id: 2, ok: null"]),
        ('{"cut": "of', ['{"cut": "of']),
        ("👍", ["👍"]),
        ("42", ["42"]),
        (" \n", []),
    ],
)
def test_a_message_is_split_by_its_structure(message, claims):
    assert split_claims(message) == claims


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab1 .!。订\n-(", max_size=60))
def test_no_word_escapes_the_check(message):
    kept = "".join(split_claims(message))
    assert {c for c in message if c.isalnum()} <= set(kept)


def test_sources_that_fit_are_shown_whole():
    passages = Passages(['{"id": "K1", "box": {"lost": true}}', "Paid."], 100)
    assert passages.window("anything") == "id: K1, box: (lost: true)\nPaid."


def test_a_record_is_found_whole_wherever_it_is_in_100_kb():
    orders = [{"id": f"K{n:05d}", "status": "sent", "depot": "north"} for n in range(2000)]
    passages = Passages([json.dumps({"orders": orders})], 800)
    for name in ("K00000", "K01003", "K01999"):
        window = passages.window(f"Order {name} was lost.")
        assert f"id: {name}, status: sent, depot: north" in window
        assert len(window) <= 800


def test_a_claim_that_needs_two_sources_gets_both():
    many = " ".join(f"The blender parcel was weighed at station {n}." for n in range(500))
    other = "仓库很安静。" * 2000 + "客户已经付款。"
    window = Passages([many, other], 800).window("The blender parcel was weighed, 客户已经付款")
    assert "blender parcel" in window
    assert "客户已经付款" in window


def test_the_task_picks_the_record_where_a_claim_names_none():
    lines = "\n".join(f"Order K{n:04d} is lost." for n in range(3000))
    assert "K2222" in Passages([lines], 500).window("It is lost.", "Where is K2222?")


def test_a_fact_is_never_shown_without_the_record_that_it_belongs_to():
    orders = [
        {"id": f"K{n}", "notes": "Fine. " * 90, "status": f"s{n % 2}x"} for n in range(10, 40)
    ]
    window = Passages([json.dumps(orders)], 800).window("K22 has the status s1x.")
    assert "(id: K22) status: s0x" in window
    assert all(line.startswith("(id: K") for line in window.splitlines() if "status" in line)
