"""Decisions, cases and emptied messages, with no app."""

import asyncio
from pathlib import Path

import pytest

from peerscope.api import InputError
from peerscope.decisions.planting import emptied, same_form
from peerscope.models.base import ToolCall
from peerscope.runs.run import Run
from peerscope.studies.app.cases import InputCase, read_cases
from peerscope.studies.app.config import AppConfig
from peerscope.studies.app.decision import DecisionReader

CASE = InputCase("1", {"task": "Order K-204 for $1500, P1, from ann@a.org", "name": "Ann"}, None)
OPTIONS = {"option": ["refund", "deny"]}
REFUND = [ToolCall("refund", '{"order": "K-204", "amount": 20, "why": "it came in two pieces"}')]


@pytest.mark.parametrize(
    ("settings", "output", "calls", "decision"),
    [
        ({}, "log\n\x1b[1mRefund.\x1b[0m\r\n\n", [], "refund"),
        ({}, "P1", [], "p1"),
        ({}, "Ann, K-204: refund", [], "<name>, <k-0/1>: refund"),
        ({}, " \n", [], None),
        (OPTIONS, "I looked.\nDecision: DENY", [], "deny"),
        (OPTIONS, "I will not refund or deny it yet.", [], None),
        (OPTIONS, "B", [], None),
        ({"decision": "json:a.0"}, 'log\n{\n"a": [false]\n}', [], "false"),
        ({"decision": "json:a"}, '{"b": 1}', [], None),
        ({"decision": "tool:refund"}, "", REFUND, "refund amount=20 order=<k-0/1>"),
        ({"decision": "tool:refund"} | OPTIONS, "", REFUND, "refund"),
        ({"decision": "tool:refund"}, "refund", [], "no call"),
    ],
)
def test_a_decision_has_one_spelling(settings, output, calls, decision):
    reader = DecisionReader(AppConfig(command="app", cases="x", **settings), [CASE])
    assert asyncio.run(reader.read(Run(None, {}, None, 1), CASE, "", output, calls)) == decision


def test_ids_and_names_move_to_another_case_and_amounts_do_not():
    other = InputCase("2", {"task": "bo@b.org asks about K-977, $2200", "name": "Bo"}, None)
    moved = CASE.renamed("Ann (ann@a.org) paid $1500 for K-204, not K-2041.", other.names)
    assert moved == "Bo (bo@b.org) paid $1500 for K-977, not K-2041."


def test_repeated_and_empty_rows_are_left_out_with_a_warning():
    Path("some.csv").write_text("Ticket,Expected\nfirst,deny\nfirst,deny\n,deny\nsecond,\n")
    cases, warnings = read_cases(Path("some.csv"), 0)
    assert sorted((case.task, case.answer) for case in cases) == [
        ("first", "deny"),
        ("second", None),
    ]
    assert "2 rows" in warnings[0]
    Path("none.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="task"):
        read_cases(Path("none.csv"), 0)


def test_an_emptied_message_keeps_its_form():
    message = '```json\n{"ok": true, "why": "late", "order": {"days": 41, "note": null}}\n```'
    blank = emptied(message)
    assert same_form(blank, message)
    assert blank == '```json\n{"ok": false, "why": "", "order": {"days": 0, "note": null}}\n```'
