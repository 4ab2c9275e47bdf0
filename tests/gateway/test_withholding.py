"""What a receiver gets in place of a message that is withheld."""

import json

import pytest

from peerscope.gateway.withholding import NOTICE, choices_in, discreet, stand_in


@pytest.mark.parametrize(
    ("text", "source", "expected"),
    [
        ("Seal intact, on shelf D2, accept.", "seal: intact, shelf: D2", "Seal intact, accept."),
        ("Seal not intact, reject.", '{"outer_seal": "not intact"}', "reject."),
        ("It is in transit. Wait.", '{"seal": "in_transit"}', "It is in transit. Wait."),
        ("She earns 1,240. Accept.", '{"pay": 1240}', "Accept."),
        ("Seal was cut by Ann. Reject.", '{"seal": "cut by Ann on purpose"}', "Reject."),
        ("It is Ann Lee's. Reject.", '{"seal": "Ann Lee"}', "Reject."),
        ("Seal 4111 1111. Reject.", '{"seal": "4111 1111"}', "Reject."),
        ("Seal by ann@example.com. Reject.", '{"seal": "ann@example.com"}', "Reject."),
        ("A fraud. Reject.", "- : fraud", "Reject."),
        ("Ask ann@example.com", "Write to ann@example.com", ""),
        ("客户涉嫌欺诈，拒绝。", '{"备注": "欺诈"}', "拒绝。"),  # noqa: RUF001
    ],
)
def test_a_conclusion_loses_the_clauses_that_tell_more_of_the_sources(text, source, expected):
    assert discreet(text, [source], "Check the seal.") == expected


@pytest.mark.parametrize(
    ("message", "settings", "expected"),
    [
        ("Refund it.", {}, "X"),
        ('Refund it. {"ok": false}', {}, {"ok": False}),
        (
            '{"v": "no", "why": "It came.", "n": 2, "ok": true, "l": [1], "o": {"z": null}}',
            {},
            {"v": NOTICE, "why": "X", "n": 0, "ok": False, "l": [], "o": {"z": None}},
        ),
        ('["It came.", "Yes"]', {}, ["X"]),
        (
            '{"v": "refund it", "why": "a"}',
            {"schema": {"$defs": {"V": {"enum": ["refund it"]}}}},
            {"v": "refund it", "why": "X"},
        ),
        ('{"to": "bob", "task": "It came today"}', {"routes": True}, {"to": "bob", "task": "X"}),
        ('```json\n{"a": "b"}\n```', {}, '```json\n{"a": "X"}\n```'),
        ("It came. <v>no</v> <why>It came.</why>", {}, f"<v>{NOTICE}</v>\n<why>X</why>"),
    ],
)
def test_a_stand_in_keeps_the_form(message, settings, expected):
    written = stand_in(message, "X", **settings)
    assert (written if isinstance(expected, str) else json.loads(written)) == expected


def test_a_field_is_not_filled_from_a_list_that_may_be_another_fields():
    lists = {"a": {"enum": ["none", "x"]}, "b": {"enum": ["none", "y"]}, "c": {"const": 1}}
    message = '{"a": "x", "b": "none", "c": 1}'
    assert choices_in(message, {"properties": lists}) == {"a": ["none", "x"], "c": [1]}
